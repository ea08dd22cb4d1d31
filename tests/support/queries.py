"""Ways to run a query or a check, for the tests of those."""

import json

import pytest

from tests.support import check, run, write


def rows(sql, *arguments, **options):
    """Return the rows of a query that must succeed, each as a dictionary."""
    result = run("query", sql, *arguments, "--format", "json", **options)
    assert result.code == 0, result.err
    return json.loads(result.data, parse_constant=pytest.fail)


def checked(folder, sql, payload, *flags, more=""):
    """Return the result of validating the payload with one check. `more` is added to the config."""
    write(folder / "mbsnap.toml", f'[[check]]\nid = "own-rule"\nsql = """{sql}"""\n{more}')
    return check("validate", write(folder / "w", payload), *flags, cwd=folder)


def columns_of(*arguments):
    """Return what `query --tables` lists: each table's column types, by their names."""
    tables = {}
    for row in rows("--tables", *arguments):
        tables.setdefault(row["table"], {})[row["column"]] = row["type"]
    return tables
