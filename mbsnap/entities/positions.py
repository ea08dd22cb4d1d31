"""Finds the vector that is an entity's position, and reads it, for the HTML report's map."""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.values import export_text, paths
from mbsnap.values.canonical import strict
from mbsnap.values.declared import Definitions, ScalarType
from mbsnap.values.model import Column, List, Scalar, Struct, Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.places import Place
from mbsnap.values.routes import Follower, Route, routes_in, samples
from mbsnap.values.spelling import scalar

USUAL_NAMES = "Location", "Translation", "Position"
NO_POSITION: list[object] = [None] * 3

_DOUBLE = ScalarType("double", kind="double")
_ANY_KEY = paths.key_step("*")  # both [*] and .* match it


class Position(NamedTuple):
    route: Route
    coordinates: list[object]


class Locator:
    """`holder` is a list, map or object of entities throughout, and `items` are some of them."""

    def __init__(self, pattern: str | None, schema: Definitions) -> None:
        self.schema = schema
        self.names = [name.lower() for name in USUAL_NAMES]  # an empty one stands for any
        self._ending: paths.Pattern | None = None
        if pattern:
            steps = paths.split(pattern)
            name = paths.member_name(steps[-1])
            self.names = [fold(name) if name.isidentifier() else ""]
            text = "".join(".**" if one == "**" else one for one in steps)
            self._ending = paths.Pattern(f"**{text}")

    def routes(self, holder: Place, items: Column) -> list[Route]:
        """The vectors whose paths end as the pattern does, or else the nearest of a usual name."""
        found = (self._vectors(holder, items, name) for name in self.names)
        if not self._ending:
            return next(filter(None, found), [])[:1]
        item = *holder.path, paths.ANY_ITEM if isinstance(holder.value, List) else _ANY_KEY
        return [
            route
            for route in next(found)
            if self._ending.names((*item, *(paths.Step(text, "member") for text in route)))
        ]

    def _vectors(self, holder: Place, items: Column, name: str) -> list[Route]:
        def wanted(key: str, value: Value) -> bool:
            return name in ("", fold(key)) and None not in _coordinates(value)[:2]

        return routes_in(samples(items, name), holder.type.item_type, self.schema, wanted)

    def positions(
        self, holder: Place, items: Column, indexes: Sequence[int], routes: list[Route]
    ) -> dict[int, Position]:
        """Each by the first route that it has. `routes` gains those of other kinds of entity."""
        found: dict[int, Position] = {}
        for route in routes:
            rest = [at for at in indexes if at not in found]
            follower = Follower(route, holder.type.item_type, self.schema)
            values = zip(rest, follower.column(items.take(rest)), strict=True)
            found |= {at: Position(route, _coordinates(value)) for at, value in values if value}
            if route == routes[-1]:
                others = items.take(sorted(at for at in rest if at not in found))
                routes += [one for one in self.routes(holder, others) if one not in routes]
        return found


def _coordinates(vector: Value) -> list[object]:
    if text := text_of(vector):
        vector = export_text.parse_struct(text) or vector
    if isinstance(vector, Struct):
        return [_number(vector.get(axis)) for axis in "XYZ"]
    if isinstance(vector, List) and len(vector.items) in (2, 3):
        return [*map(_number, vector.items), None][:3]
    return NO_POSITION


def _number(value: Value | None) -> object:
    """A number, the name of a non-finite one, or None for any other value."""
    if not isinstance(value, Scalar):
        return None
    number = value.value if type(value.value) is float else scalar(value, _DOUBLE).value
    return strict(number) if type(number) is float else None
