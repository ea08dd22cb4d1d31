"""A DuckDB that holds the tables which some queries need, and can reach nothing else."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import count, repeat
from tempfile import SpooledTemporaryFile, TemporaryDirectory

import duckdb

from mbsnap import shortcuts
from mbsnap.comparison.handles import USUAL_NAMES
from mbsnap.comparison.settings import Comparison
from mbsnap.errors import MbsnapError, suggestion
from mbsnap.queries.columns import MOST_FIELDS, ColumnType
from mbsnap.queries.maps import KEY
from mbsnap.queries.results import Row
from mbsnap.queries.rows import PROVENANCE, Columns, Rows
from mbsnap.queries.statement import Needs, Statement
from mbsnap.queries.tables import OWN_TABLES, Name, declared_tables, records
from mbsnap.schema.load import Schema
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import StructType
from mbsnap.values.model import List, Value
from mbsnap.values.paths import printed
from mbsnap.values.places import Group

MEMORY = "256MB"  # past this, DuckDB works on disk
_ROWS_AT_ONCE = 8192
_BULKY = 16384  # bytes, in a member
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
}


@contextmanager
def connected(is_large: bool, output: str | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """`output` is the one file that it may write."""
    with TemporaryDirectory(prefix="mbsnap-") as folder:
        limits = {"memory_limit": MEMORY, "threads": "2"} if is_large else {}
        file, spill = (
            os.path.join(folder, "tables") if is_large else ":memory:",
            os.path.join(folder, "spill"),
        )
        with duckdb.connect(
            file, config=_SETTINGS | limits | {"temp_directory": spill}
        ) as connection:
            if output:
                connection.execute("set allowed_paths = ?", [[output]])
            connection.execute("set enable_external_access = false")
            connection.execute("set python_enable_replacements = false")
            connection.execute("set enable_progress_bar = false")
            connection.execute("set lock_configuration = true")
            yield connection


class _Table:
    def __init__(self, name: Name, spelling: str, number: int) -> None:
        self.name, self.spelling, self.number = name, spelling, number
        self.row, self.count = ColumnType(), 0
        self.row.kinds.add(dict)
        self.members: set[str] = set()  # that have been decoded
        self.chunks = SpooledTemporaryFile(1 << 23)  # noqa: SIM115


class Database:
    """Rows wait as JSON until every file has had its say on their types.

    With no query, and so with all tables, they are counted and typed but not kept.
    """

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        needs: Needs,
        schema: Schema,
        settings: Comparison,
    ) -> None:
        self.connection, self.needs, self.schema, self.settings = (
            connection,
            needs,
            schema,
            settings,
        )
        self.tables: dict[str, _Table] = {}
        connection.execute("create schema _stage")

    def add(self, snapshot: Snapshot, frame: int | None) -> None:
        rows, waiting = (
            Rows(snapshot, self.settings),
            dict[_Table, list[tuple[object, dict[str, object]]]](),
        )
        for name, group in records(snapshot, self.needs):
            for table in (self._table(name, one) for one in name.wanted_as(self.needs)):
                if group:
                    if not table.count:
                        table.row.declare(group.type, self.is_handle)
                    some, columns = self._columns(table, group, rows)
                    made = _as_rows(columns, len(some), snapshot.file, frame)
                    waiting.setdefault(table, []).extend(zip(group.orders(some), made, strict=True))
                    table.count += len(group)
        for table, ordered in waiting.items():
            ordered.sort(key=lambda pair: pair[0])  # type: ignore[arg-type, return-value]
            for at in range(0, len(ordered), _ROWS_AT_ONCE):
                chunk = [row for _, row in ordered[at : at + _ROWS_AT_ONCE]]
                table.row.absorb(chunk, snapshot.source)
                if self.needs.tables is not None:
                    table.chunks.write(_as_json(chunk).encode() + b"\n")

    def _columns(self, table: _Table, group: Group, rows: Rows) -> tuple[Sequence[int], Columns]:
        if self.needs.tables is None:
            return rows.telling_columns(group)
        every, columns = range(len(group)), rows.columns(group, partial(self._is_wanted, table))
        if self.needs.column(table.spelling.lower(), "_path"):
            columns["_path"] = list(map(printed, group.paths(every)))
        return every, columns

    def _is_wanted(self, table: _Table, name: str, sample: Value) -> bool:
        """What is costly is decoded only if the query can use it; the rest helps suggest names."""
        is_list = isinstance(sample, List)
        is_costly = len(table.members) > MOST_FIELDS or sample.end - sample.start > _BULKY
        if is_list or (is_costly and shortcuts.enabled):
            return self.needs.column(table.spelling.lower(), name, is_list)
        table.members.add(name)
        return True

    def is_handle(self, type_: StructType) -> bool:
        return bool(self.settings.handles) and tuple(type_.members) in USUAL_NAMES

    def _table(self, name: Name, spelling: str) -> _Table:
        table = self.tables.setdefault(spelling.lower(), _Table(name, spelling, len(self.tables)))
        if table.name.kind == name.kind:
            return table
        if self.needs.tables is None:
            return self._table(name, name.spellings[-1])
        raise MbsnapError(
            f"{spelling} is both a list and a struct; say {spelling}_list or {spelling}_struct"
        )

    def finish(self, snapshot: Snapshot) -> None:
        """`snapshot` is one that can suggest a name for an unknown table."""
        for name, type_, ids, key_type in declared_tables(self.schema):
            for spelling in (
                name.wanted_as(self.needs) if self.needs.tables or name.kind == "own" else ()
            ):
                table = self.tables.setdefault(
                    spelling.lower(), _Table(name, spelling, len(self.tables))
                )
                if not table.count and not table.row.fields:
                    table.row.declare(type_, self.is_handle)
                    for id_ in ids:
                        table.row.field(id_).kinds.add(int)
                    if key_type and KEY in self.needs.words:
                        table.row.field(KEY).declare(key_type, self.is_handle)
        for key, typed in (self.needs.tables or {}).items():
            if key not in self.tables and not typed.endswith("?"):
                raise self._unknown(typed, snapshot)
        for table in self.tables.values():
            self._settle(table)
            if self.needs.tables is not None:
                self._create(table)

    def listing(self) -> list[tuple[str, int, list[tuple[str, str]]]]:
        """Each table's name, its number of rows, and its columns with their types."""

        @cache
        def sql_type(structure: str) -> str:
            result = self.connection.execute("select typeof(from_json('null', ?))", [structure])
            return str(result.fetchall()[0][0])

        def columns(row: ColumnType) -> list[tuple[str, str]]:
            fields = row.fields.values()
            return [(_valid(one.name), sql_type(_as_json(one.structure()))) for one in fields]

        return [(one.spelling, one.count, columns(one.row)) for one in self.tables.values()]

    def roundings(self) -> list[str]:
        """Say which columns that are in use do not hold the files' exact values."""
        return [
            f"{table.spelling}.{column.name}{part} is a DOUBLE, so integers past 2^53 are rounded"
            for name, table in self.tables.items()
            for column in table.row.fields.values()
            for part in column.rounded()
            if self.needs.column(name, column.name)
        ]

    def _unknown(self, name: str, snapshot: Snapshot) -> MbsnapError:
        found = (one.spellings[0] for one, _ in records(snapshot, Needs(None)))
        known = {
            *found,
            *(one.name.spellings[0] for one in declared_tables(self.schema) if self.schema.file),
            *OWN_TABLES,
        }
        advice = (
            ""
            if self.schema.file
            else ". With --schema, a declared table that the file lacks is empty"
        )
        near = suggestion(name, known, 3) or "; see `mbsnap query --tables`"
        return MbsnapError(f"there is no such table{near}{advice}".replace("?.", "?"), place=name)

    def _settle(self, table: _Table) -> None:
        for name, kind in PROVENANCE.items():
            table.row.fields[name] = column = table.row.fields.pop(name, ColumnType(name, 1))
            column.kinds = {kind}
        for name, column in table.row.fields.items():
            if name not in self.needs.words:
                column.limit_maps()

    def _create(self, table: _Table) -> None:
        structure = _as_json([table.row.structure()])
        rows, name = (
            "select unnest(r) from (select unnest(from_json($1::VARCHAR, $2)) as r)",
            f"_stage.t{table.number}",
        )
        self.connection.execute(f"create table {name} as {rows}", ["[]", structure])
        with table.chunks as chunks:
            chunks.seek(0)
            for chunk in chunks:
                self.connection.execute(f"insert into {name} {rows}", [chunk.decode(), structure])
        self.connection.table(name).create_view(table.spelling)

    def run(self, sql: str, statement: Statement) -> tuple[list[str], Iterator[Row]]:
        """The result's columns and rows."""
        self._require_columns(statement)
        with self.explained():
            result = self.connection.execute(sql)
            return [column[0] for column in result.description or ()], self._rows(
                result.fetchmany(_ROWS_AT_ONCE)
            )

    def _rows(self, rows: list[Row]) -> Iterator[Row]:
        while rows:
            yield from rows
            with self.explained():
                rows = self.connection.fetchmany(_ROWS_AT_ONCE)

    def export(self, sql: str, statement: Statement, file: str) -> None:
        self._require_columns(statement)
        with self.explained():
            result = self.connection.sql(sql)
            columns = map(_for_parquet, count(1), result.columns, map(str, result.types))
            result.project(", ".join(columns)).write_parquet(file, use_tmp_file=False)

    def _require_columns(self, statement: Statement) -> None:
        """SQL would take a column that a subquery's table lacks from the outer query instead."""
        for name, column in statement.lookups:
            table = self.tables.get(name.lower())
            if (
                table
                and column.lower() not in table.row.fields
                and not (self.needs.tables or {})[name.lower()].endswith("?")
            ):
                near = suggestion(column, (one.name for one in table.row.fields.values()), 3)
                raise MbsnapError(f"{table.spelling} has no column {column}{near}{self.advice}")

    @property
    def advice(self) -> str:
        return "" if self.schema.file else " (a member that no record has needs --schema)"

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            cause = " ".join(re.split(r"\n+LINE \d+:", str(error))[0].split())
            is_name = isinstance(error, duckdb.BinderException) and re.search(
                "not found|not have", cause
            )
            raise MbsnapError(cause + (self.advice if is_name else "")) from None


def _as_json(data: object) -> str:
    return _valid(json.dumps(data, ensure_ascii=False, default=list))


def _valid(text: str) -> str:
    """DuckDB takes no lone surrogate."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _for_parquet(number: int, name: str, type_: str) -> str:
    """Parquet has no 128-bit integer, as a sum is, and DuckDB would round it to a double."""
    exact = re.sub(r'("[^"]*")|\bU?HUGEINT\b(?! )', lambda it: it[1] or "DECIMAL(38, 0)", type_)
    column = f"#{number}" if exact == type_ else f"#{number}::{exact}"
    return '{} as "{}"'.format(column, name.replace('"', '""'))


def _as_rows(
    columns: Columns, size: int, file: str, frame: int | None
) -> Sequence[dict[str, object]]:
    columns = columns | {"_file": [file] * size, "_frame": [frame] * size}
    return list(map(dict, map(zip, repeat(columns), zip(*columns.values(), strict=True))))
