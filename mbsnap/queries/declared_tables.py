"""The tables that a schema declares. One that no file has is empty, and so is no error in SQL."""

from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

from mbsnap.massbattle.tasks import AGENT, TASK, struct
from mbsnap.queries.table_names import TableName
from mbsnap.schema.load import Schema
from mbsnap.values.declared import OPEN, ArrayType, MapType, OptionalType, StructType, Type
from mbsnap.values.steps import ENTITY_ID


class DeclaredTable(NamedTuple):
    """A table that the schema has a type for."""

    name: TableName
    type: Type  # of its records
    ids: tuple[str, ...] = ()  # the columns that it gets from the records around it
    key_type: Type | None = None  # of the map that holds its records, or that may


def declared_tables(schema: Schema) -> Iterator[DeclaredTable]:
    """Yield each SQL table that a snapshot of this schema could have, with its rows' type.

    A query on a table that the files happen to lack then gives no rows, and not an error. If two
    tables have the same name, the one that is yielded first wins.
    """
    # Three tables always exist: the file's top value, MassBattle's tasks (orders such as move or
    # chase), and the agents (units) that follow them.
    root, task = schema.root or OPEN, struct(schema, TASK)
    yield DeclaredTable(TableName("root", "own"), root)
    yield DeclaredTable(TableName("tasks", "own"), task)
    yield DeclaredTable(TableName("agents", "own"), struct(schema, AGENT), ids=("MyTaskID",))

    search = _ContainerSearch(schema)
    yield from search.lists_in(root, ids=())
    yield from search.lists_in(task, ids=())
    for cpp_name in sorted(schema.own - {TASK, AGENT}):
        type_ = schema.named(cpp_name)
        if _is_record(type_):
            # Any struct of the user's schema may be part of an entity's data, and so get its id.
            # That entity may lie in a map, and so give it a key too.
            key_type = search.maps[0].key_type if search.maps else None
            yield DeclaredTable(TableName(cpp_name[1:], "struct"), type_, (ENTITY_ID,), key_type)
            yield from search.lists_in(type_, ids=(ENTITY_ID,))

    # Maps come last, so that they take no other table's name. Searching one may append more.
    for table in search.maps:
        yield table
        yield table._replace(name=TableName(table.name.plain, "list"))
        yield from search.lists_in(table.type, table.ids)


class _ContainerSearch:
    """Searches a schema's structs, each only once, for the lists and maps that hold records."""

    def __init__(self, schema: Schema) -> None:
        """Prepare to search the schema's structs for lists and maps that would be SQL tables.

        Each struct is searched only once. The tables of maps gather in `self.maps`.
        """
        self.maps: list[DeclaredTable] = []
        self._schema = schema
        self._searched: set[Type] = set()

    def lists_in(self, type_: Type, ids: tuple[str, ...]) -> Iterator[DeclaredTable]:
        """Yield a SQL table for each list of structs that is declared in `type_`, at any depth.

        `ids` names the id members of the structs around it, such as UniqueID, which become columns
        too. Tables for maps go into `self.maps` instead, so that they can be named last.
        """
        if not isinstance(type_, StructType) or type_ in self._searched:
            return
        self._searched.add(type_)
        ids += tuple(name for name in self._schema.identities if type_.member(name))
        for member in type_.members.values():
            held = member.type.item if isinstance(member.type, OptionalType) else member.type
            if isinstance(held, MapType) and _is_record(held.value):
                name = TableName(member.name, "map")
                self.maps.append(DeclaredTable(name, held.value, ids, key_type=held.key))
            elif isinstance(held, ArrayType):
                # MassBattle's tasks (orders) and agents (units) have fixed tables of their own.
                if _is_record(held.item) and held.item.name not in (TASK, AGENT):
                    yield DeclaredTable(TableName(member.name, "list"), held.item, ids)
                yield from self.lists_in(held.item, ids)
            else:
                yield from self.lists_in(held, ids)


def _is_record(type_: Type | None) -> TypeGuard[StructType]:
    """Return whether values of this declared type become rows of a SQL table of their own.

    Structs do, but for the engine's fixed ones such as FVector, which are only values in a column.
    """
    return isinstance(type_, StructType) and not type_.native
