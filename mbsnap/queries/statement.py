"""What a query asks for, as DuckDB's own parser sees it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from mbsnap.errors import MbsnapError

Node = dict[str, Any]


class Needs(NamedTuple):
    """Names are in lower case."""

    tables: dict[str, str] | None  # as they are typed; None for all
    whole: frozenset[str] = frozenset()  # the tables of which every column is used
    words: str = ""  # in which any other column that is used must occur
    starred: frozenset[str] = frozenset()  # the tables of which all but the lists are used

    def column(self, table: str, name: str, is_list: bool = True) -> bool:
        is_whole = table in self.whole or (table in self.starred and not is_list)
        return self.tables is None or is_whole or name.lower() in self.words


class Statement(NamedTuple):
    needs: Needs
    by_row: frozenset[str]  # the tables whose columns are used otherwise than by name or by *
    lookups: list[tuple[str, str]]  # each table and column of a (select COLUMN from TABLE)


def parse(connection: DuckDBPyConnection, sql: str) -> Statement:
    [(text,)] = connection.execute("select json_serialize_sql(?::VARCHAR)", [sql]).fetchall()
    tree = json.loads(text)
    if tree["error"] and tree["error_type"] == "parser":
        raise MbsnapError(f"invalid SQL: {tree['error_message']}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise MbsnapError("the SQL must be one SELECT statement")
    nodes = list(_nodes(tree))
    own = {one["key"].lower() for node in nodes for one in node.get("cte_map", {}).get("map", ())}
    tables = {one["table_name"].lower(): one["table_name"] for one in _tables(tree)}
    names = {one["column_names"][-1].lower() for one in nodes if one.get("class") == "COLUMN_REF"}
    selects = [node for node in nodes if node.get("type") == "SELECT_NODE"]
    starred = (node["from_table"] for node in selects if _has_star(node))
    whole = {one["table_name"].lower() for source in starred for one in _tables(source)}
    # A table's name or alias stands for its whole row.
    by_row = {
        one["table_name"].lower()
        for one in _tables(tree)
        if (one.get("alias") or one["table_name"]).lower() in names
    }
    if any(node.get("columns") for node in nodes if node.get("class") == "STAR"):
        by_row |= whole
    lookups = [
        (node["from_table"]["table_name"], column["column_names"][0])
        for node in (one["subquery"]["node"] for one in nodes if one.get("subquery_type") == "ANY")
        if node.get("from_table", {}).get("type") == "BASE_TABLE"
        for column in _nodes(node["select_list"])
        if len(column.get("column_names", ())) == 1
    ]
    # A WITH may reuse the name of the table that it reads.
    tables = {key: name + "?" * (key in own) for key, name in tables.items()}
    needs = Needs(tables, frozenset(whole | by_row), re.sub('""', '"', sql.lower()))
    return Statement(needs, frozenset(by_row), lookups)


def _nodes(tree: object) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    for child in (
        tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    ):
        yield from _nodes(child)


def _tables(tree: object) -> Iterator[Node]:
    return (node for node in _nodes(tree) if node.get("type") == "BASE_TABLE")


def _has_star(select: Node) -> bool:
    """Outside its subqueries' own FROM."""
    parts = {key: value for key, value in select.items() if key not in ("from_table", "cte_map")}
    return any(node.get("class") in ("STAR", "POSITIONAL_REFERENCE") for node in _nodes(parts))
