"""Finds the vector that is an entity's position, and reads it."""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.entities.positions import USUAL_NAMES
from mbsnap.values import export_text, paths
from mbsnap.values.canonical import as_strict_json
from mbsnap.values.declared import Definitions, ScalarType
from mbsnap.values.model import Column, List, Scalar, Struct, Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.places import Place
from mbsnap.values.routes import Follower, Route, routes_in, samples
from mbsnap.values.spelling import scalar
from mbsnap.values.word_search import range_may_hold_word

NO_POSITION: list[object] = [None] * 3

_ANY_NAME = ""
_ANY_KEY = paths.key_step("*")  # both [*] and .* match it
_DOUBLE = ScalarType("double", kind="double")


class Position(NamedTuple):
    """Where an entity stands, and the way from the entity to the vector that says so."""

    route: Route
    coordinates: list[object]  # X, Y and Z, each as `coordinate` gives it


class Locator:
    """Finds entities' positions: where the `pattern` of --position ends, or else by name.

    Without a pattern, {"Transform": {"Translation": {"X": 1, "Y": 2}}} stands at 1, 2.
    """

    def __init__(self, pattern: str | None, schema: Definitions) -> None:
        self._schema = schema
        self.names = [name.lower() for name in USUAL_NAMES]  # that the vector may have
        self._ending: paths.Pattern | None = None
        if pattern:
            steps = paths.split(pattern)
            name = paths.member_name(steps[-1])
            self.names = [fold(name) if name.isidentifier() else _ANY_NAME]
            ending = "".join(".**" if step == "**" else step for step in steps)
            self._ending = paths.Pattern(f"**{ending}")

    def routes(self, holder: Place, entities: Column) -> list[Route]:
        """Return the routes from an entity to its position, as a sample of these entities shows.

        They are all that end as the pattern does, or else the shortest to a vector of the
        likeliest name. `holder` is the list, map or object that the entities are in.
        """
        if not self._may_have_a_name(entities):
            return []
        if self._ending is None:
            for name in self.names:
                if routes := self._routes_to_vectors(holder, entities, name):
                    return [routes[0]]
            return []
        any_entity = *holder.path, paths.ANY_ITEM if isinstance(holder.value, List) else _ANY_KEY
        return [
            route
            for route in self._routes_to_vectors(holder, entities, self.names[0])
            if self._ending.names(path_along(any_entity, route))
        ]

    def _may_have_a_name(self, entities: Column) -> bool:
        """Return False if the entities' bytes hold none of the names, which one pass can tell."""
        if not entities:
            return False
        start, end = entities.starts[0], entities.ends[-1]
        return range_may_hold_word(entities.codecs[0], start, end, self.names)

    def _routes_to_vectors(self, holder: Place, entities: Column, name: str) -> list[Route]:
        """Return the routes to vectors of this name in a sample of the entities, shortest first."""

        def is_wanted(member: str, value: Value) -> bool:
            """Return whether a member has the name, and is a vector that a map can show."""
            return name in (_ANY_NAME, fold(member)) and has_x_and_y(_coordinates(value))

        return routes_in(samples(entities, name), holder.type.item_type, self._schema, is_wanted)

    def positions(
        self, holder: Place, entities: Column, indexes: Sequence[int], routes: list[Route]
    ) -> dict[int, Position]:
        """Return the position of each entity at these indexes, by the first route that it has.

        One without a position is left out. If some have none of the `routes`, as a rare kind of
        entity may not, those are searched too, and their routes are appended to that list.
        """
        positions: dict[int, Position] = {}
        unplaced = list(indexes)
        for route in routes:
            follower = Follower(route, holder.type.item_type, self._schema)
            vectors = follower.column(entities.take(unplaced))
            for index, vector in zip(unplaced, vectors, strict=True):
                if vector:
                    positions[index] = Position(route, _coordinates(vector))
            unplaced = [index for index in unplaced if index not in positions]
            if route == routes[-1]:
                further = self.routes(holder, entities.take(sorted(unplaced)))
                routes += [new for new in further if new not in routes]
        return positions


def path_along(entity: paths.Path, route: Route) -> paths.Path:
    """Return an entity's path continued along a route, in a form that only patterns need."""
    return (*entity, *(paths.Step(text, "member") for text in route))


def has_x_and_y(coordinates: Sequence[object]) -> bool:
    """Return whether the first two coordinates are known, which is all that a map needs."""
    return None not in coordinates[:2]


def _coordinates(vector: Value) -> list[object]:
    """Return a vector's X, Y and Z, each None if it has none.

    It may be a struct, the text (X=1,Y=2,Z=3), or a list of two or three numbers.
    """
    if text := text_of(vector):
        vector = export_text.parse_struct(text) or vector
    if isinstance(vector, Struct):
        return [coordinate(vector.get(axis)) for axis in "XYZ"]
    if isinstance(vector, List) and len(vector.items) == 3:
        return list(map(coordinate, vector.items))
    if isinstance(vector, List) and len(vector.items) == 2:
        return [*map(coordinate, vector.items), None]
    return NO_POSITION


def coordinate(value: Value | None) -> object:
    """Return a value as a float, as a name such as "NaN" if not finite, or None if no number."""
    if not isinstance(value, Scalar):
        return None
    number = value.value if type(value.value) is float else scalar(value, _DOUBLE).value
    return as_strict_json(number) if type(number) is float else None
