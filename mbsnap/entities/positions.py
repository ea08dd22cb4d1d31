"""Where entities stand."""

from collections.abc import Sequence

from mbsnap.entities.search import Entities
from mbsnap.values import export_text, paths
from mbsnap.values.canonical import strict
from mbsnap.values.declared import Definitions, ScalarType
from mbsnap.values.model import Column, List, Scalar, Struct, Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.routes import Follower, Route, routes_in, samples
from mbsnap.values.spelling import scalar

USUAL_NAMES = "Location", "Translation", "Position"
NOWHERE: list[object] = [None] * 3

_DOUBLE = ScalarType("double", kind="double")


def position_routes(
    entities: Entities, items: Column, pattern: str | None, schema: Definitions
) -> list[Route]:
    """The vectors whose paths end as the pattern does, or else the nearest of a usual name."""

    def vectors(name: str | None) -> list[Route]:
        def wanted(key: str, value: Value) -> bool:
            return name in (None, fold(key)) and None not in _coordinates(value)[:2]

        some = samples(items, name or "")
        return routes_in(some, entities.place.type.item_type, schema, wanted)

    if not pattern:
        return next(filter(None, (vectors(name.lower())[:1] for name in USUAL_NAMES)), [])
    steps = paths.split(pattern)
    ending = paths.Pattern("**" + "".join(".**" if one == "**" else one for one in steps))
    name = paths.member_name(steps[-1])
    item = *entities.place.path, paths.ANY_ITEM
    return [
        route
        for route in vectors(fold(name) if name.isidentifier() else None)
        if ending.names((*item, *(paths.Step(text, "member") for text in route)))
    ]


def positions(
    entities: Entities,
    indexes: Sequence[int],
    routes: list[Route],
    pattern: str | None,
    schema: Definitions,
) -> dict[int, list[object]]:
    """Each by the first route that it has. `routes` gains those of other kinds of entity."""
    found: dict[int, list[object]] = {}
    for route in routes:
        rest = [at for at in indexes if at not in found]
        follower = Follower(route, entities.place.type.item_type, schema)
        values = zip(rest, follower.column(entities.items.take(rest)), strict=True)
        found |= {at: _coordinates(value) for at, value in values if value}
        if route == routes[-1]:
            others = entities.items.take(sorted(at for at in rest if at not in found))
            more = position_routes(entities, others, pattern, schema)
            routes += [one for one in more if one not in routes]
    return found


def _coordinates(vector: Value) -> list[object]:
    if text := text_of(vector):
        vector = export_text.parse_struct(text) or vector
    if isinstance(vector, Struct):
        return [_number(vector.get(axis)) for axis in "XYZ"]
    if isinstance(vector, List) and len(vector.items) in (2, 3):
        return [*map(_number, vector.items), None][:3]
    return NOWHERE


def _number(value: Value | None) -> object:
    """A number, the name of a non-finite one, or None for any other value."""
    if not isinstance(value, Scalar):
        return None
    number = value.value if type(value.value) is float else scalar(value, _DOUBLE).value
    return strict(number) if type(number) is float else None
