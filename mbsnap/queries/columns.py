"""The SQL type of a column, from the schema and from all the values that it has held."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from mbsnap.queries.maps import MANY_NAMES
from mbsnap.values.declared import ArrayType, MapType, OptionalType, ScalarType, StructType, Type
from mbsnap.values.model import Source
from mbsnap.values.spelling import NON_FINITE

MOST_FIELDS = 256  # an object with more is a map, and stays JSON
_MOST_LEAVES = 4096  # in a map of records as a STRUCT; each costs DuckDB about 30 KB
_DEEPEST = 32
_DECLARED = {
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
    def __init__(self, name: str = "", depth: int = 0) -> None:
        self.name, self.depth = name or "_", depth
        self.kinds: set[type] = set()
        self.least, self.most = 0, 0
        self.fields: dict[str, ColumnType] = {}  # by lower-case name
        self.item: ColumnType | None = None

    def field(self, name: str) -> "ColumnType":
        key = name.lower() or "_"
        return self.fields.get(key) or self.fields.setdefault(key, ColumnType(name, self.depth + 1))

    def items(self) -> "ColumnType":
        self.item = self.item or ColumnType(depth=self.depth + 1)
        return self.item

    def declare(
        self, type_: Type, is_id: Callable[[StructType], bool], outer: tuple[Type, ...] = ()
    ) -> None:
        if isinstance(type_, OptionalType):
            self.declare(type_.item, is_id, outer)
        elif isinstance(type_, ScalarType) and type_.kind in _DECLARED:
            self.kinds.add(_DECLARED[type_.kind])
        elif isinstance(type_, ArrayType) and not type_.is_bytes:
            self.kinds.add(list)
            self.items().declare(type_.item, is_id, outer)
        elif isinstance(type_, MapType):
            self.kinds.add(list)
            self.items().kinds.add(dict)
            self.items().field("key").declare(type_.key, is_id, outer)
            self.items().field("value").declare(type_.value, is_id, outer)
        elif isinstance(type_, StructType) and self.depth and is_id(type_):
            self.kinds.add(int)
        elif isinstance(type_, StructType) and type_ not in outer and self.depth < _DEEPEST:
            self.kinds.add(dict)
            for member in (one for one in type_.members.values() if one.name):
                self.field(member.name).declare(member.type, is_id, (*outer, type_))

    def absorb(self, values: Sequence[Any], source: Source) -> None:
        """It respells their keys as the first file had them."""
        kinds = {float if issubclass(kind, float) else kind for kind in set(map(type, values))} - {
            type(None)
        }
        if (
            str in kinds
            and not source.records_types
            and all(one in NON_FINITE for one in values if type(one) is str)
        ):
            # A file with real floats needs no such words, but keeps them if converted from JSON.
            kinds = kinds - {str} | {_NumberWord if source.records_widths else float}
        self.kinds |= {list if kind is bytes else kind for kind in kinds}
        if int in kinds:
            numbers = [one for one in values if type(one) is int]
            self.least, self.most = min(self.least, *numbers), max(self.most, *numbers)
        if kinds & {list, bytes} and self.depth < _DEEPEST:
            lists = (one for one in values if isinstance(one, list | bytes))
            self.items().absorb(list(chain.from_iterable(lists)), source)
        if dict in kinds and self.depth < _DEEPEST:
            self._absorb_objects([one for one in values if type(one) is dict], source)

    def _absorb_objects(self, objects: list[dict[str, Any]], source: Source) -> None:
        members: dict[str, list[Any]] = defaultdict(list)
        for one in objects:
            for key, value in one.items():
                members[key].append(value)
        for key, values in members.items():
            if self.depth and len(self.fields) > MOST_FIELDS:
                return
            field = self.field(key)
            field.absorb(values, source)
            for one in objects if key != field.name else ():
                if key in one:
                    one[field.name] = one.pop(key)

    def limit_maps(self) -> int:
        """Make JSON of each map of records that is too wide. Gives the number of leaves left."""
        fields = self.fields.values()
        leaves = sum(one.limit_maps() for one in chain(fields, filter(None, [self.item])))
        is_map = len(fields) >= MANY_NAMES and all(one.kinds <= {dict} for one in fields)
        if len(fields) > MOST_FIELDS or (is_map and leaves > _MOST_LEAVES):
            self.kinds.add(list)
            return 1
        return leaves or 1

    def rounded(self) -> Iterator[str]:
        """The names of the parts that hold an integer too large for the doubles that they are."""
        if max(-self.least, self.most) > 1 << 53 and self.structure() == "DOUBLE":
            yield ""
        yield from self.item.rounded() if self.item else ()
        for field in self.fields.values():
            yield from (f".{field.name}{below}" for below in field.rounded())

    def structure(self) -> object:
        """As DuckDB's from_json takes it."""
        if (
            self.kinds == {dict}
            and self.fields
            and (len(self.fields) <= MOST_FIELDS or not self.depth)
        ):
            return {field.name: field.structure() for field in self.fields.values()}
        if self.kinds == {list} and self.item:
            return [self.item.structure()]
        if self.kinds == {int} and max(-self.least, self.most) < 1 << 127:
            if self.least >= -(1 << 63) and self.most < 1 << 63:
                return "BIGINT"
            return "UBIGINT" if self.least >= 0 and self.most < 1 << 64 else "HUGEINT"
        if self.kinds == {bool}:
            return "BOOLEAN"
        if self.kinds - {_NumberWord} and self.kinds <= {int, float, _NumberWord}:
            return "DOUBLE"
        if self.kinds == {dict} and not self.fields:
            return "VARCHAR"  # as JSON, it would seem to have any member
        return "VARCHAR" if self.kinds and self.kinds.isdisjoint((dict, list)) else "JSON"
