"""The lines that the text report is made of, and tables in plain text."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Line(NamedTuple):
    """One line of the text report. `Line()` is an empty one."""

    text: str = ""
    style: str = ""  # as rich spells it, such as "bold red". Only a terminal shows it
    indent: int = 0
    may_wrap: bool = True  # False for a path, a command or a table's row, which must stay whole


def unwrapped(texts: Iterable[str], indent: int = 0) -> Iterator[Line]:
    """Yield each text as a line of the text report that is never broken to fit the terminal.

    Wrapping would ruin a table's rows. `indent` is the number of spaces before each.
    """
    return (Line(text, indent=indent, may_wrap=False) for text in texts)


def table(heading: list[str], rows: list[list[str]]) -> Iterator[str]:
    """Yield the heading and then each row as a line with the columns lined up, for text reports."""
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    for row in (heading, *rows):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
