"""A query's rows as text, JSON or CSV, a few at a time."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from io import StringIO
from itertools import chain, islice
from typing import Any

from mbsnap.values.canonical import strict
from mbsnap.wording import plural

Row = tuple[Any, ...]
_MEASURED = 1000  # rows that set the widths of a text table's columns


def as_json(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): as_json(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return strict(value) if isinstance(value, int | float | str | bytes | None) else str(value)


def as_text(value: object) -> str:
    data = as_json(value)
    return (
        "NULL"
        if data is None
        else data
        if isinstance(data, str)
        else json.dumps(data, ensure_ascii=False)
    )


def distinct_names(names: Sequence[str]) -> list[str]:
    """A join repeats some."""
    seen, keys = Counter[str](), []
    for name in names:
        keys.append(f"{name}_{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return keys


def json_lines(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    keys = distinct_names(names)
    lead = "["
    for row in rows:
        # A CI runner takes ##[ for a command.
        yield (
            lead
            + "\n"
            + json.dumps(dict(zip(keys, map(as_json, row), strict=True))).replace("##", "#\\u0023")
        )
        lead = ","
    yield "[]\n" if lead == "[" else "\n]\n"


def csv_lines(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    writer = csv.writer(line := StringIO(), lineterminator="\r\n")
    for row in chain([names], rows):
        line.seek(0)
        line.truncate()
        writer.writerow(map(_cell, row))
        yield line.getvalue()


def _cell(value: object) -> str:
    """A spreadsheet would run text that starts like a formula."""
    text = "" if value is None else as_text(value)
    is_formula = isinstance(value, str) and (
        text.lstrip()[:1] in tuple("=+-@") or text[:1] in ("\t", "\r")
    )
    return f"'{text}" if is_formula else text


def text_lines(
    names: Sequence[str], rows: Iterable[Row], visible: Callable[[str], str]
) -> Iterator[str]:
    rows = iter(rows)
    first, count = list(islice(rows, _MEASURED)), 0

    def cells(row: Sequence[object]) -> list[str]:
        return [visible(as_text(one)) for one in row]

    widths = [
        min(max(map(len, column)), 60) for column in zip(*map(cells, [names, *first]), strict=True)
    ]
    numeric = [
        all(type(row[at]) in (int, float, type(None)) for row in first) for at in range(len(names))
    ]

    def line(texts: list[str]) -> str:
        aligned = (
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(texts, widths, numeric, strict=True)
        )
        return "  ".join(aligned).rstrip() + "\n"

    yield from (line(cells(names)), line(["-" * width for width in widths]))
    for row in chain(first, rows):
        count += 1
        yield line(cells(row))
    yield f"({plural(count, 'row')})\n"
