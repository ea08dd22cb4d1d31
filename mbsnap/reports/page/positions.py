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
        """Prepare to find the vector that says where an entity stands, for the HTML page's map.

        `pattern` is the user's --position, which the vector's path must end with. With None, the
        usual names such as Location are tried. `schema` helps to decode the values on the way to
        it, such as a struct that is stored as bytes.
        """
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
        """Return the paths inside an entity that lead to its position, for the HTML page's map.

        A sample of the `entities` is searched, and `holder` is the list, map or object that they
        are in. With --position, the result is all paths that end as it does. Otherwise it is the
        shortest to a vector of the likeliest name. It is empty if there is none.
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
        """Return False if the entities' bytes hold no name that a position vector may have.

        One quick pass can tell that, and spares decoding them. True only means that they may.
        """
        if not entities:
            return False
        start, end = entities.starts[0], entities.ends[-1]
        return range_may_hold_word(entities.codecs[0], start, end, self.names)

    def _routes_to_vectors(self, holder: Place, entities: Column, name: str) -> list[Route]:
        """Return the paths in an entity to possible positions called `name`, shortest first.

        `name` is in lower case, or "" for any. Only a sample of the `entities` is searched, and
        `holder`, the list or map that they are in, gives their type.
        """

        def is_wanted(member: str, value: Value) -> bool:
            """Return whether a struct member of this name and value may be an entity's position.

            It must have the `name` that is searched for, and be a vector with the X and Y that a
            map needs.
            """
            return name in (_ANY_NAME, fold(member)) and has_x_and_y(_coordinates(value))

        return routes_in(samples(entities, name), holder.type.item_type, self._schema, is_wanted)

    def positions(
        self, holder: Place, entities: Column, indexes: Sequence[int], routes: list[Route]
    ) -> dict[int, Position]:
        """Return where the `entities` at these indexes stand, by index, for the HTML map.

        `holder` is the list or map of the entities. `routes` are paths from an entity to its
        position vector, tried in turn. Entities that no route fits, such as a rare kind, are
        searched for new routes, which are appended to `routes`. An entity without a position is
        left out.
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
    """Return the full path of a value inside an entity, to match the user's patterns against.

    `entity` is the entity's path, and `route` the parts from there on, such as (".Location",).
    Those are all marked as members, so the result is fit only for patterns, which go by the text.
    """
    return (*entity, *(paths.Step(text, "member") for text in route))


def has_x_and_y(coordinates: Sequence[object]) -> bool:
    """Return whether a position's X and Y are known, which is all that the HTML map needs.

    `coordinates` are its X, Y and Z, with None for an unknown one.
    """
    return None not in coordinates[:2]


def _coordinates(vector: Value) -> list[object]:
    """Return a vector's X, Y and Z for the HTML page's map, with None for a missing one.

    The vector may be a struct, the text (X=1,Y=2,Z=3), or a list of two or three numbers.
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
    """Return a vector's X, Y or Z for the HTML page's map, or None if absent or no number.

    `value` is that part of the vector as the snapshot has it, or None. The result is a float, or a
    name such as "NaN" if it is not finite, since JSON has no such numbers.
    """
    if not isinstance(value, Scalar):
        return None
    number = value.value if type(value.value) is float else scalar(value, _DOUBLE).value
    return as_strict_json(number) if type(number) is float else None
