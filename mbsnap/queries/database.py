"""A DuckDB that holds the tables which some queries need, and can reach nothing else."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from operator import itemgetter
from tempfile import TemporaryDirectory

import duckdb

from mbsnap import shortcuts
from mbsnap.comparison.handles import USUAL_NAMES
from mbsnap.comparison.settings import Comparison
from mbsnap.errors import MbsnapError, suggestion
from mbsnap.queries.columns import MOST_FIELDS
from mbsnap.queries.declared_tables import DeclaredTable, declared_tables
from mbsnap.queries.maps import KEY
from mbsnap.queries.results import ResultRow
from mbsnap.queries.rows import RowMaker, TableRow, as_rows
from mbsnap.queries.staging import StagedTable, json_for_duckdb, without_surrogates
from mbsnap.queries.statement import Needs, Statement
from mbsnap.queries.table_names import OWN_TABLES, TableName
from mbsnap.queries.tables import records
from mbsnap.schema.load import Schema
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import StructType
from mbsnap.values.model import List, Value
from mbsnap.values.paths import printed
from mbsnap.values.places import Group

_MEMORY_LIMIT = "256MB"  # past this, DuckDB works on disk
_ROWS_AT_ONCE = 8192  # that are stored, or fetched, in one step
_BULKY_MEMBER = 16384  # bytes; a larger member is decoded only if the query may use it
_NO_EXTENSIONS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
}

_OrderedRow = tuple[tuple[int, ...], TableRow]  # a row, after a key that sorts it as in its file


@contextmanager
def connected(is_large: bool, output: str | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a new, empty DuckDB whose SQL can reach no file, network, extension or setting.

    `mbsnap query` and a project's own SQL validation rules run in it. With `is_large`, as for
    several snapshots, it keeps its tables in a temporary file, with a limit on memory. `output` is
    the one file that it may write.
    """
    with TemporaryDirectory(prefix="mbsnap-") as folder:
        config = _NO_EXTENSIONS | {"temp_directory": os.path.join(folder, "spill")}
        if is_large:
            config |= {"memory_limit": _MEMORY_LIMIT, "threads": "2"}
        file = os.path.join(folder, "tables") if is_large else ":memory:"
        with duckdb.connect(file, config=config) as connection:
            if output:
                connection.execute("set allowed_paths = ?", [[output]])
            connection.execute("set enable_external_access = false")
            connection.execute("set python_enable_replacements = false")
            connection.execute("set enable_progress_bar = false")
            connection.execute("set lock_configuration = true")
            yield connection


class Database:
    """The tables of some snapshots. Call `add` for each file, then `finish`, and then run SQL.

    If all tables are only to be listed, their rows are counted and typed but not kept.
    """

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        needs: Needs,
        schema: Schema,
        settings: Comparison,
    ) -> None:
        """Prepare to load snapshots as tables into the empty DuckDB at `connection`, for SQL.

        `needs` names the tables and columns that the SQL uses, so that the rest is skipped.
        `schema` gives columns their declared types. `settings` give --key, the member that
        identifies a list's items, and --handle, which lets references to entities show as their
        ids.
        """
        self.tables: dict[str, StagedTable] = {}  # by lower-case name
        self._connection, self._needs = connection, needs
        self._schema, self._settings = schema, settings
        self._is_listing = needs.tables is None
        connection.execute("create schema _stage")

    # Reading the files

    def add(self, snapshot: Snapshot, frame: int | None) -> None:
        """Gather one snapshot's structs as rows of the tables that the SQL needs, in file order.

        `frame` is the file's frame number, if known, for the column _frame. The rows only reach
        DuckDB in `finish`, since a later file may still widen a column's type.
        """
        maker = RowMaker(snapshot, self._settings)
        gathered: dict[StagedTable, list[_OrderedRow]] = defaultdict(list)
        for name, group in records(snapshot, self._needs):
            # A query may call a table by more than one name, such as Health and Health_struct.
            for spelling in name.wanted_as(self._needs):
                table = self._table_for_records(name, spelling)
                # An empty list makes a table, but no rows.
                if group is None:
                    continue
                if not table.row_count:
                    table.row_type.declare(group.type, self._is_handle)
                gathered[table] += self._rows_of(table, group, maker, frame)
                table.row_count += len(group)
        for table, ordered_rows in gathered.items():
            ordered_rows.sort(key=itemgetter(0))
            for start in range(0, len(ordered_rows), _ROWS_AT_ONCE):
                rows = [row for _order, row in ordered_rows[start : start + _ROWS_AT_ONCE]]
                table.row_type.absorb(rows, snapshot.source)
                # `query --tables` needs only the types, and not the rows.
                if not self._is_listing:
                    table.keep(rows)

    def _table(self, name: TableName, spelling: str) -> StagedTable:
        """Return the table being gathered under the SQL name `spelling`, and start it if it is new.

        All files add to the same one, whatever the letter case. `name` says what a new table stands
        for, such as the struct Health, which SQL may spell as Health or Health_struct.
        """
        key = spelling.lower()
        if key not in self.tables:
            self.tables[key] = StagedTable(name, spelling, number=len(self.tables))
        return self.tables[key]

    def _table_for_records(self, name: TableName, spelling: str) -> StagedTable:
        """Return the SQL table to add rows to, where a list and a struct type may share a name.

        `name` says where the rows come from, such as the list Health, and `spelling` is what SQL
        calls the table. If the struct type Health has that spelling already, `query --tables` gives
        the list's table a suffix, as in Health_list, and likewise the other way round. A query
        instead gets an error that asks which is meant.
        """
        table = self._table(name, spelling)
        if table.name.kind == name.kind:
            return table
        # The last spelling has the suffix. If even that is taken, a member is itself named like
        # Foo_map.
        if spelling == name.spellings[-1]:
            raise MbsnapError(f"two tables would be named {spelling}; rename one of their members")
        if self._is_listing:
            return self._table_for_records(name, name.spellings[-1])
        raise MbsnapError(
            f"{spelling} is both a list and a struct; say {spelling}_list or {spelling}_struct"
        )

    def _rows_of(
        self, table: StagedTable, group: Group, maker: RowMaker, frame: int | None
    ) -> Iterator[_OrderedRow]:
        """Return the structs in `group` as rows for the SQL `table`, each after a sort key.

        `group` is structs at one path that have the same members, and `maker` decodes those members
        into SQL columns. `frame` is the value for the column _frame. `query --tables` shows no
        rows, so it decodes only the few structs that settle the columns' types.
        """
        if self._is_listing:
            indexes, columns = maker.columns_for_types(group)
        else:
            indexes = range(len(group))
            columns = maker.columns(group, partial(self._should_decode, table))
            if self._needs.may_use_column(table.spelling.lower(), "_path"):
                columns["_path"] = list(map(printed, group.paths(indexes)))
        rows = as_rows(columns, len(indexes), maker.file, frame)
        return zip(group.orders(indexes), rows, strict=True)

    def _should_decode(self, table: StagedTable, name: str, sample: Value) -> bool:
        """Return whether the member `name` of a table's structs is worth decoding into a column.

        `sample` is one of its values, and shows the cost. A list or a bulky member is decoded only
        if the query may use it. Cheap ones always are, so that an error about a mistyped column can
        suggest them, until the table has very many.
        """
        is_list = isinstance(sample, List)
        is_table_wide = len(table.cheap_members) > MOST_FIELDS
        is_costly = is_table_wide or sample.end - sample.start > _BULKY_MEMBER
        if is_list or (is_costly and shortcuts.enabled):
            return self._needs.may_use_column(table.spelling.lower(), name, is_list)
        table.cheap_members.add(name)
        return True

    def _is_handle(self, struct: StructType) -> bool:
        """Return whether --handle is on and this struct type is a handle, a reference to an entity.

        Its member names tell. A column of handles holds the entities' ids, so its SQL type is
        integer.
        """
        return bool(self._settings.handles) and tuple(struct.members) in USUAL_NAMES

    # Creating the tables

    def finish(self, snapshot: Snapshot) -> None:
        """Create the tables in DuckDB, once all files are added, so that SQL can run.

        A table that the schema declares and no file has is empty. Raise an error if the SQL names
        any other unknown one. `snapshot` is any of the files, and serves to suggest a name in that
        error.
        """
        for declared in declared_tables(self._schema):
            # `query --tables` shows only what the files have, and mbsnap's "own" tables, such as
            # root.
            if self._needs.tables or declared.name.kind == "own":
                for spelling in declared.name.wanted_as(self._needs):
                    self._declare_if_empty(self._table(declared.name, spelling), declared)
        for key, named in (self._needs.tables or {}).items():
            # `_needs.tables` are those that the SQL names. One that its own WITH defines need not
            # exist.
            if key not in self.tables and not named.is_defined_by_query:
                raise self._unknown_table(named.typed, snapshot)
        for table in self.tables.values():
            table.settle_types(self._needs.words)
            if not self._is_listing:
                table.create(self._connection)

    def _declare_if_empty(self, table: StagedTable, declared: DeclaredTable) -> None:
        """Give a table that has no rows or columns the columns that the schema declares for it.

        `declared` has those: its struct's members, and the ids and map key from the structs around
        it. A query on something that these files happen to lack then returns nothing, and does not
        fail.
        """
        if table.row_count or table.columns:
            return
        # `_is_handle` tells which structs refer to an entity, and so show as its integer id.
        table.row_type.declare(declared.type, self._is_handle)
        for name in declared.ids:
            table.row_type.field(name).kinds.add(int)
        # The map key's column, _key, is added only if the query's text mentions it.
        if declared.key_type and KEY in self._needs.words:
            table.row_type.field(KEY).declare(declared.key_type, self._is_handle)

    def _unknown_table(self, name: str, snapshot: Snapshot) -> MbsnapError:
        """Return the error for SQL that reads from `name`, a table that does not exist.

        It suggests near names, from the tables of this snapshot and those that the schema declares.
        """
        known = {table.spellings[0] for table, _group in records(snapshot, Needs(tables=None))}
        if self._schema.file:
            known.update(table.name.spellings[0] for table in declared_tables(self._schema))
        known.update(OWN_TABLES)
        near = suggestion(name, known, 3) or "; see `mbsnap query --tables`"
        cause = f"there is no such table{near}"
        if not self._schema.file:
            cause += ". With --schema, a declared table that the file lacks is empty"
        return MbsnapError(cause.replace("?.", "?"), place=name)  # a suggestion ends its sentence

    # What the finished tables hold

    def listing(self) -> list[tuple[str, int, list[tuple[str, str]]]]:
        """Return each table's name, its number of rows, and its columns with their SQL types.

        This is what `mbsnap query --tables` shows.
        """

        @cache
        def sql_type(structure: str) -> str:
            """Return a column's SQL type, such as STRUCT(X DOUBLE), for the list of tables.

            `structure` is the type as JSON, such as {"X": "DOUBLE"}, which DuckDB's from_json
            takes.
            """
            result = self._connection.execute("select typeof(from_json('null', ?))", [structure])
            [(name,)] = result.fetchall()
            return str(name)

        tables = []
        for table in self.tables.values():
            columns = [
                (without_surrogates(column.name), sql_type(json_for_duckdb(column.structure())))
                for column in table.columns.values()
            ]
            tables.append((table.spelling, table.row_count, columns))
        return tables

    def roundings(self) -> list[str]:
        """Return a warning for each column that the SQL may use and that rounds integers.

        A column of both floats and integers is a DOUBLE, in which two ids past 2^53 may look equal.
        """
        return [
            f"{table.spelling}.{column.name}{part} is a DOUBLE, so integers past 2^53 are rounded"
            for name, table in self.tables.items()
            for column in table.columns.values()
            for part in column.rounded_parts()
            if self._needs.may_use_column(name, column.name)
        ]

    # Running SQL

    def run(self, sql: str, statement: Statement) -> tuple[list[str], Iterator[ResultRow]]:
        """Run a user's SELECT on the loaded tables, and return its column names and its rows.

        `statement` is the same SQL as parsed, and is checked for a mistyped column first. The rows
        are fetched as they are read, so read them before running anything else.
        """
        self._require_columns(statement)
        with self.explained():
            result = self._connection.execute(sql)
            names = [name for name, *_ in result.description or ()]
            return names, self._all_rows(result.fetchmany(_ROWS_AT_ONCE))

    def _all_rows(self, first_rows: list[ResultRow]) -> Iterator[ResultRow]:
        """Yield `first_rows`, fetched already, and then the rest of the last query's result.

        The rest is fetched a few thousand rows at a time, so a large result is never all in memory.
        """
        rows = first_rows
        while rows:
            yield from rows
            with self.explained():
                rows = self._connection.fetchmany(_ROWS_AT_ONCE)

    def export(self, sql: str, statement: Statement, file: str) -> None:
        """Run a user's SELECT on the loaded tables, and write its result to `file` as Parquet.

        `statement` is the same SQL as parsed, and is checked for a mistyped column first.
        """
        self._require_columns(statement)
        with self.explained():
            result = self._connection.sql(sql)
            typed_names = zip(result.columns, result.types, strict=True)
            columns = [
                _parquet_column(number, name, str(type_))
                for number, (name, type_) in enumerate(typed_names, start=1)
            ]
            result.project(", ".join(columns)).write_parquet(file, use_tmp_file=False)

    def _require_columns(self, statement: Statement) -> None:
        """Raise an error if a subquery `in (select COLUMN from TABLE)` names a missing column.

        `statement` is the user's parsed SQL. DuckDB would take a mistyped column from the outer
        query instead, and a validation rule written that way would always pass.
        """
        named_tables = self._needs.tables or {}
        for table_name, column in statement.lookups:
            table = self.tables.get(table_name.lower())
            if table is None or column.lower() in table.columns:
                continue
            # A name that the query's own WITH defines may have other columns than the file's table.
            if not named_tables[table_name.lower()].is_defined_by_query:
                near = suggestion(column, (known.name for known in table.columns.values()), 3)
                cause = f"{table.spelling} has no column {column}{near}{self._schema_advice}"
                raise MbsnapError(cause)

    @property
    def _schema_advice(self) -> str:
        """Return a hint about --schema for an error on an unknown column, or "" with a schema.

        Without a schema, a member that no file has gets no SQL column, even if its name is spelled
        right.
        """
        return "" if self._schema.file else " (a member that no record has needs --schema)"

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn any DuckDB error in the block into an MbsnapError of one line.

        The user then sees a mistake in their SQL as a message, and not as a traceback.
        """
        try:
            yield
        except duckdb.Error as error:
            without_quoted_sql = re.split(r"\n+LINE \d+:", str(error))[0]
            cause = " ".join(without_quoted_sql.split())
            # DuckDB has no class of error for an unknown name, so its words must tell.
            if isinstance(error, duckdb.BinderException) and re.search("not found|not have", cause):
                cause += self._schema_advice
            raise MbsnapError(cause) from None


def _parquet_column(number: int, name: str, sql_type: str) -> str:
    """Return the SQL that selects one column of a query's result, for writing to Parquet.

    `number` is its position from 1, and `name` and `sql_type` are as the result has them. Parquet
    has no 128-bit integer, as a sum is, and DuckDB would round it to a double. So it is cast to a
    decimal.
    """
    # A struct's field may be called HUGEINT too: in quotes, or with a space and its type after it.
    exact_type = re.sub(
        r'("[^"]*")|\bU?HUGEINT\b(?! )', lambda match: match[1] or "DECIMAL(38, 0)", sql_type
    )
    column = f"#{number}" if exact_type == sql_type else f"#{number}::{exact_type}"
    quoted_name = name.replace('"', '""')
    return f'{column} as "{quoted_name}"'
