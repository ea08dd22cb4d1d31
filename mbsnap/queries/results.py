"""Spells a query's result as text, JSON or CSV, a row at a time, to keep memory low."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from io import StringIO
from itertools import chain, islice
from types import NoneType
from typing import Any

from mbsnap.values.canonical import as_strict_json
from mbsnap.wording import plural

ResultRow = tuple[Any, ...]  # of a result, as DuckDB gives it

_MEASURED_ROWS = 1000  # the first ones, which set the widths of a text table's columns
_WIDEST_COLUMN = 60  # characters; a longer value pushes the rest of its row to the right


def as_json(value: object) -> object:
    """Return a value from DuckDB as data that JSON can hold. A date or the like becomes text.

    A query's output and the reports of a project's checks show their values in this form.
    """
    if isinstance(value, dict):
        return {str(key): as_json(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, int | float | str | bytes | None):
        return as_strict_json(value)
    return str(value)


def as_text(value: object) -> str:
    """Return a value from DuckDB as people read it: NULL, a string without quotes, or else JSON.

    It is the text of a cell in a query's output, or of a {placeholder} in a check's message.
    """
    data = as_json(value)
    if data is None:
        return "NULL"
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Return the column names with repeats numbered, as a join needs: Id, Id become Id, Id_1.

    A result's rows can then be dictionaries by column name, without one value hiding another.
    """
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}_{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct


def json_lines(names: Sequence[str], rows: Iterable[ResultRow]) -> Iterator[str]:
    """Yield a query's result as pieces of JSON text: a list with an object for each row.

    The column `names` are the objects' keys. A piece comes for each row, so a large result can be
    printed without being held in memory.
    """
    keys = distinct_names(names)
    is_first = True
    for row in rows:
        text = json.dumps(dict(zip(keys, map(as_json, row), strict=True)))
        text = text.replace("##", "#\\u0023")  # a CI runner takes ##[ for a command
        yield f"[\n{text}" if is_first else f",\n{text}"
        is_first = False
    yield "[]\n" if is_first else "\n]\n"


def csv_lines(names: Sequence[str], rows: Iterable[ResultRow]) -> Iterator[str]:
    """Yield a query's result as the lines of a CSV file: the column `names`, and then each row.

    They come one at a time, so a large result can be printed without being held in memory.
    """
    line = StringIO()
    writer = csv.writer(line, lineterminator="\r\n")
    for row in chain([names], rows):
        line.seek(0)
        line.truncate()
        writer.writerow(map(_csv_cell, row))
        yield line.getvalue()


def _csv_cell(value: object) -> str:
    """Return a value of a query's result as the text of a CSV cell, which is empty for NULL.

    A string that a spreadsheet would run as a formula, such as =A1, gets a ' in front.
    """
    text = "" if value is None else as_text(value)
    is_formula = isinstance(value, str) and (
        text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    )
    return f"'{text}" if is_formula else text


def text_lines(
    names: Sequence[str], rows: Iterable[ResultRow], visible: Callable[[str], str]
) -> Iterator[str]:
    """Yield a query's result as the lines of a table for people: heading, rows and their count.

    `names` are the columns', and `visible` makes a cell's text safe to print. Columns of numbers
    are aligned to the right. Only the first rows set the widths, so the rest need not be held in
    memory.
    """

    def cells(row: Sequence[object]) -> list[str]:
        """Return each value in a row of a query's result as text that is safe to print."""
        return [visible(as_text(value)) for value in row]

    rows = iter(rows)
    first_rows = list(islice(rows, _MEASURED_ROWS))
    columns = zip(*map(cells, [names, *first_rows]), strict=True)
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in columns]
    are_numbers = [
        all(type(row[index]) in (int, float, NoneType) for row in first_rows)
        for index in range(len(names))
    ]

    def line(texts: list[str]) -> str:
        """Return one line of the printed table, with each cell's text padded to its column's width.

        Numbers are aligned to the right, and all else to the left.
        """
        padded = (
            text.rjust(width) if is_number else text.ljust(width)
            for text, width, is_number in zip(texts, widths, are_numbers, strict=True)
        )
        return "  ".join(padded).rstrip() + "\n"

    yield line(cells(names))
    yield line(["-" * width for width in widths])
    count = 0
    for row in chain(first_rows, rows):
        count += 1
        yield line(cells(row))
    yield f"({plural(count, 'row')})\n"
