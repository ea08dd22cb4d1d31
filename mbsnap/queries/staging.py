"""Holds a table's rows as JSON, until every file has had its say on the types of its columns."""

import json
from collections.abc import Sequence
from tempfile import SpooledTemporaryFile

from duckdb import DuckDBPyConnection

from mbsnap.queries.columns import ColumnType
from mbsnap.queries.rows import PROVENANCE, TableRow
from mbsnap.queries.table_names import TableName

_BYTES_IN_MEMORY = 1 << 23  # for each table; the rest of its rows wait on disk
# $1 is a JSON list of rows, and $2 its type.
_ROWS_FROM_JSON = "select unnest(r) from (select unnest(from_json($1::VARCHAR, $2)) as r)"


class StagedTable:
    """A table that is being gathered from the files."""

    def __init__(self, name: TableName, spelling: str, number: int) -> None:
        """Start an empty table, whose rows wait as JSON until its column types are settled.

        `name` says what it stands for, such as the struct Health, and `spelling` is what SQL calls
        it, such as Health_struct. `number` is unique to it, and names its storage in DuckDB.
        """
        self.name, self.spelling = name, spelling
        self.row_type = ColumnType()
        self.row_type.kinds.add(dict)
        self.row_count = 0
        self.cheap_members: set[str] = set()  # decoded whether the query uses them or not
        self._stored_as = f"_stage.t{number}"
        # Each line has a list of rows. It is closed by `create`.
        self._chunks = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115

    @property
    def columns(self) -> dict[str, ColumnType]:
        """Return each column's SQL type, by lower-case name, as the snapshots read so far show it.

        `query` gathers a table's rows from every snapshot before it creates the table, since a
        later file may need a wider type. Callers list the columns, or adjust them first: this is
        the table's own dictionary, so changing it changes the table that will be created.
        """
        return self.row_type.fields

    def keep(self, rows: Sequence[TableRow]) -> None:
        """Store these rows as JSON, in memory or on disk, until `create` loads them into DuckDB.

        They must wait, because a later file may still change a column's type.
        """
        self._chunks.write(json_for_duckdb(rows).encode() + b"\n")

    def settle_types(self, query_words: str) -> None:
        """Give the table's columns their final order and SQL types, once all files are in.

        _file, _path and _frame come last. An object with very many keys gets the type JSON, since a
        SQL STRUCT of them would take much memory. That is not done in a column whose name occurs in
        `query_words`, the lower-case text of the query.
        """
        for name, kind in PROVENANCE.items():
            column = self.columns.pop(name, ColumnType(name, depth=1))
            column.kinds = {kind}
            self.columns[name] = column
        for name, column in self.columns.items():
            if name not in query_words:
                column.limit_maps()

    def create(self, connection: DuckDBPyConnection) -> None:
        """Create this table in DuckDB with the rows that `keep` stored, so that SQL can read it.

        Call it once, when all files are in and the column types are final.
        """
        structure = json_for_duckdb([self.row_type.structure()])
        table = self._stored_as
        connection.execute(f"create table {table} as {_ROWS_FROM_JSON}", ["[]", structure])
        with self._chunks as chunks:
            chunks.seek(0)
            for chunk in chunks:
                rows = chunk.decode()
                connection.execute(f"insert into {table} {_ROWS_FROM_JSON}", [rows, structure])
        # The name comes from a snapshot, so it is never put into SQL text.
        connection.table(table).create_view(self.spelling)


def json_for_duckdb(data: object) -> str:
    """Return plain data as one line of JSON that DuckDB accepts. Bytes become a list of numbers.

    A table's rows and their types are both handed to DuckDB in this form.
    """
    return without_surrogates(json.dumps(data, ensure_ascii=False, default=list))


def without_surrogates(text: str) -> str:
    """Return the text with a question mark for each lone surrogate, which DuckDB would refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()
