"""The SQL type of a column, from the schema and from all the values that it has held.

1, 2            BIGINT
1, 2.5, "NaN"   DOUBLE
{"X": 1.5}      STRUCT(X DOUBLE)
1, [2]          JSON, since no one type holds both
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from types import NoneType
from typing import Any

from mbsnap.queries.maps import MANY_NAMES
from mbsnap.values.declared import ArrayType, MapType, OptionalType, ScalarType, StructType, Type
from mbsnap.values.model import Source
from mbsnap.values.spelling import NON_FINITE

MOST_FIELDS = 256  # an object with more is a map, and stays JSON
_MOST_LEAVES = 4096  # in a map of records as a STRUCT; each costs DuckDB about 30 KB
_DEEPEST = 32  # levels of nesting that get types of their own
_LARGEST_EXACT_IN_DOUBLE = 1 << 53
_PYTHON_TYPES = {  # by a scalar's declared kind
    "bool": bool,
    "flag": bool,
    "int": int,
    "float": float,
    "double": float,
    "string": str,
    "name": str,
}


class _NumberWord:
    """The kind of a word such as "NaN" that is a number among numbers, and otherwise text."""


class ColumnType:
    """What is known so far of the type of a column, of a part of one, or of a table's whole row.

    `kinds` are the Python types that it has held. Objects have their members' types in `fields`,
    and lists that of their items in `item`.
    """

    def __init__(self, name: str = "", depth: int = 0) -> None:
        """Start to work out the SQL type of the column or nested field `name`, with no values seen.

        `depth` is how deeply it is nested: 0 for a table's whole row, 1 for a column, and so on.
        """
        self.name, self.depth = name or "_", depth
        self.kinds: set[type] = set()
        self.fields: dict[str, ColumnType] = {}  # by lower-case name
        self.item: ColumnType | None = None
        self._least, self._most = 0, 0  # of its integers

    def field(self, name: str) -> "ColumnType":
        """Return what is known of the SQL type of the member `name`, adding it if it is new.

        The fields of a table's row are its columns. Letter case is ignored, as it is in SQL.
        """
        key = name.lower() or "_"
        if key not in self.fields:
            self.fields[key] = ColumnType(name, self.depth + 1)
        return self.fields[key]

    def item_type(self) -> "ColumnType":
        """Return what is known of the SQL type of the items in this column's lists.

        The first call makes a blank one, which the schema and the files' values then fill in.
        """
        if self.item is None:
            self.item = ColumnType(depth=self.depth + 1)
        return self.item

    # Learning

    def declare(
        self, type_: Type, is_handle: Callable[[StructType], bool], outer: tuple[Type, ...] = ()
    ) -> None:
        """Take in the schema's `type_`, so that this column has a SQL type even without values.

        The Python types that its values would have are added to `kinds`. `is_handle` tells which
        structs refer to an entity, and so are shown as its integer id. `outer` has the structs
        around this one, so that a type which holds itself comes to an end.
        """
        if isinstance(type_, OptionalType):
            self.declare(type_.item, is_handle, outer)
        elif isinstance(type_, ScalarType) and type_.kind in _PYTHON_TYPES:
            self.kinds.add(_PYTHON_TYPES[type_.kind])
        elif isinstance(type_, ArrayType) and not type_.is_bytes:
            self.kinds.add(list)
            self.item_type().declare(type_.item, is_handle, outer)
        elif isinstance(type_, MapType):
            self.kinds.add(list)
            entry = self.item_type()
            entry.kinds.add(dict)
            entry.field("key").declare(type_.key, is_handle, outer)
            entry.field("value").declare(type_.value, is_handle, outer)
        elif isinstance(type_, StructType):
            self._declare_struct(type_, is_handle, outer)

    def _declare_struct(
        self, struct: StructType, is_handle: Callable[[StructType], bool], outer: tuple[Type, ...]
    ) -> None:
        """Give this column a field for each member of a schema's struct, so SQL can name them all.

        A struct that `is_handle` accepts refers to an entity, and becomes its integer id instead.
        `outer` has the structs around this one, so that a type which holds itself comes to an end.
        """
        # Depth 0 is a table's whole row, which must keep its members as columns.
        if self.depth > 0 and is_handle(struct):
            self.kinds.add(int)
        elif struct not in outer and self.depth < _DEEPEST:
            self.kinds.add(dict)
            for member in struct.members.values():
                if member.name:
                    self.field(member.name).declare(member.type, is_handle, (*outer, struct))

    def absorb(self, values: Sequence[Any], source: Source) -> None:
        """Widen this column's SQL type until it can hold these plain values too.

        Every file's values pass through here before the table is created. `source` is the data that
        they were read from, whose format says whether "NaN" is a number. The keys of objects among
        them are changed in place, to the letter case that came first.
        """
        kinds = _kinds_of(values, source)
        self.kinds |= kinds
        if int in kinds:
            integers = [value for value in values if type(value) is int]
            self._least, self._most = min(self._least, *integers), max(self._most, *integers)
        if self.depth >= _DEEPEST:
            return
        if list in kinds:
            lists = (value for value in values if isinstance(value, list | bytes))
            self.item_type().absorb(list(chain.from_iterable(lists)), source)
        if dict in kinds:
            self._absorb_objects([value for value in values if type(value) is dict], source)

    def _absorb_objects(self, objects: list[dict[str, Any]], source: Source) -> None:
        """Widen the SQL type of each of this column's fields to hold the members of these objects.

        Their keys are changed in place to the fields' letter case, so that "hp" and "Hp" load into
        one field. `source` is the data that they were read from, whose format says if "NaN" is a
        number.
        """
        values_by_key: dict[str, list[Any]] = defaultdict(list)
        for members in objects:
            for key, value in members.items():
                values_by_key[key].append(value)
        for key, values in values_by_key.items():
            if self._has_too_many_fields:
                return
            field = self.field(key)
            field.absorb(values, source)
            if key != field.name:
                for members in objects:
                    if key in members:
                        members[field.name] = members.pop(key)

    @property
    def _has_too_many_fields(self) -> bool:
        """Return whether this column's objects are too wide for a SQL STRUCT, and so stay JSON.

        Such an object is taken for a map. A table's own row, at depth 0, may have any number of
        columns.
        """
        return self.depth > 0 and len(self.fields) > MOST_FIELDS

    def limit_maps(self) -> int:
        """Give the type JSON to each map in this column that is too wide for a SQL STRUCT.

        That saves memory. Return how many leaves the type still has, for the recursion: a leaf is a
        part without parts of its own, and DuckDB needs memory for each. An object of 8 or more
        members that are all objects, such as {"Bob": {...}, "Eve": {...}}, is a map.
        """
        fields = self.fields.values()
        leaves = sum(field.limit_maps() for field in fields)
        if self.item:
            leaves += self.item.limit_maps()
        is_map = len(fields) >= MANY_NAMES and all(field.kinds <= {dict} for field in fields)
        if len(fields) > MOST_FIELDS or (is_map and leaves > _MOST_LEAVES):
            self.kinds.add(list)  # what is both an object and a list can only be JSON
            return 1
        return leaves or 1

    # The result

    def rounded_parts(self) -> Iterator[str]:
        """Yield the path of each DOUBLE in this column that has an integer too large for one.

        The user is warned of those, since SQL sees them rounded. A path is such as ".Stats.Id", and
        empty for the column itself.
        """
        if self._largest_magnitude > _LARGEST_EXACT_IN_DOUBLE and self.structure() == "DOUBLE":
            yield ""
        if self.item:
            yield from self.item.rounded_parts()
        for field in self.fields.values():
            yield from (f".{field.name}{below}" for below in field.rounded_parts())

    def structure(self) -> object:
        """Return the SQL type that holds all values seen, such as "BIGINT" or {"Xs": ["DOUBLE"]}.

        That is the form in which DuckDB's from_json takes it, to load the rows. Values that no one
        type holds, such as numbers and lists, give "JSON". It goes by `kinds`, the Python types
        seen, and by the types of objects' `fields` and lists' `item`.
        """
        if self.kinds == {dict} and not self.fields:
            # These objects were all empty. As JSON, the column would seem to have any member.
            return "VARCHAR"
        if self.kinds == {dict} and not self._has_too_many_fields:
            return {field.name: field.structure() for field in self.fields.values()}
        if self.kinds == {list} and self.item:
            return [self.item.structure()]
        if not self.kinds or dict in self.kinds or list in self.kinds:
            return "JSON"
        return self._scalar_type()

    def _scalar_type(self) -> str:
        """Return the SQL type, such as "BIGINT", for a column that has held nothing but scalars.

        It goes by the Python types and the range of integers seen so far. Integers among floats
        give DOUBLE, and any other mix gives VARCHAR.
        """
        if self.kinds == {bool}:
            return "BOOLEAN"
        if self.kinds == {int} and self._largest_magnitude < 1 << 127:
            if self._least >= -(1 << 63) and self._most < 1 << 63:
                return "BIGINT"
            return "UBIGINT" if self._least >= 0 and self._most < 1 << 64 else "HUGEINT"
        # A _NumberWord is a string such as "NaN", which counts as a number among numbers.
        has_numbers = int in self.kinds or float in self.kinds
        if has_numbers and self.kinds <= {int, float, _NumberWord}:
            return "DOUBLE"
        return "VARCHAR"

    @property
    def _largest_magnitude(self) -> int:
        """Return the largest absolute value among the integers that this column has held.

        It tells whether a SQL type can hold them all exactly.
        """
        return max(-self._least, self._most)


def _kinds_of(values: Sequence[Any], source: Source) -> set[type]:
    """Return the Python types among a column's values, from which its SQL type is chosen.

    Null is left out, and bytes count as a list. Strings that are all words such as "NaN" count as
    numbers if `source`, the data that they were read from, is JSON, which has no other way to write
    those.
    """
    kinds: set[type] = set()
    for kind in set(map(type, values)) - {NoneType}:
        if issubclass(kind, float):
            kinds.add(float)
        elif kind is bytes:
            kinds.add(list)
        elif kind is str and not source.records_types and _are_all_number_words(values):
            # MessagePack has real floats (`records_widths`), but keeps such words if converted from
            # JSON. There they are a _NumberWord: a number among numbers, and otherwise text.
            kinds.add(_NumberWord if source.records_widths else float)
        else:
            kinds.add(kind)
    return kinds


def _are_all_number_words(values: Sequence[Any]) -> bool:
    """Return whether each string among the values spells NaN or an infinity.

    JSON can write those floats only as strings, which should not make a column of numbers text.
    """
    return all(value in NON_FINITE for value in values if type(value) is str)
