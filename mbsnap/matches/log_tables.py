"""Reads checksums from a table, as a game writes it or a spreadsheet saves it."""

import csv
import re
from collections.abc import Sequence
from io import StringIO
from itertools import compress, islice, zip_longest
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.findings import finding
from mbsnap.matches.frames import numbered_in_turn
from mbsnap.matches.log_lines import EXAMPLE
from mbsnap.matches.logged import Log
from mbsnap.matches.spreadsheets import as_the_game_wrote, whole_number_in
from mbsnap.wording import plural, quoted, words_of

_CLOCK = re.compile(
    r"(?:sim|simulation|server|game|current)?(?:tick|frame)s?(?:count|number|num|no|nr|index|id)?"
)
_DELIMITERS = "\t;,|"
_HEADER_WITHIN = 50  # lines
_MOST_SEARCHED = 1 << 20  # characters, for the header
_LONGEST_HEADER = 1 << 17  # characters, which is the csv module's limit for a cell
_COMMENT = re.compile(r"//|#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #REF! or #N/A
_TOTAL = re.compile(r"total|sum|average|mean|count|min|max", re.IGNORECASE)


class Header(NamedTuple):
    """The line of a table that names its columns."""

    line: int  # counted from 1
    delimiter: str
    names: list[str]
    clock: int  # the position of the column with the tick


def read_table(text: str, log: Log) -> None:
    """Read a peer's checksums from the `text` of a CSV or similar table into `log`.

    Each named column but the tick's is one checksum, to compare with other peers'. Raise
    MbsnapError if it is no such table.
    """
    header = find_header(text)
    if not header:
        raise MbsnapError(
            "this is no table with a tick or frame column. For a game's log, pass --line-pattern, "
            f"as in {EXAMPLE}; for dumps, name their folders"
        )
    rows = _rows_below(header, text)
    columns = list(zip_longest(*rows, fillvalue=""))
    columns += [("",) * len(rows)] * (len(header.names) - len(columns))  # that no row reaches
    lines: Sequence[int] = range(header.line + 1, header.line + 1 + len(rows))
    try:
        ticks = list(map(int, columns[header.clock]))
    except ValueError:  # some row is no plain row of checksums
        maybe_ticks = list(map(whole_number_in, columns[header.clock]))
        _check_rows_without_ticks(rows, maybe_ticks, header, log)
        has_tick = [tick is not None for tick in maybe_ticks]
        ticks = [tick for tick in maybe_ticks if tick is not None]
        lines = list(compress(lines, has_tick))
        columns = [tuple(compress(cells, has_tick)) for cells in columns]

    for position, name in enumerate(numbered_in_turn(header.names)):
        cells = list(columns[position])
        if not header.names[position]:
            if any(map(str.strip, cells)) and not _are_row_numbers(cells):
                message = (
                    f"column {position + 1} has no name, and was left out; name it in the header"
                )
                log.findings.append(
                    finding("not-compared", log.file, "", message, line=header.line)
                )
        elif position != header.clock:
            log.add_column(name, ticks, as_the_game_wrote(cells, name, ticks), lines.__getitem__)
    if not log.columns:
        raise MbsnapError("the table has no row with a checksum")


def find_header(text: str) -> Header | None:
    """Return the header line of a table of checksums, or None if the text has none near its start.

    It is the first to name a tick or frame and another column, as `Tick;Units;Rng` does, even below
    a few lines of remarks. It tells such a table from other files, and gives the delimiter.
    """
    leading_lines = islice(StringIO(text[:_MOST_SEARCHED]), _HEADER_WITHIN)
    for number, line in enumerate(leading_lines, 1):
        if "\0" in line or len(line) >= _LONGEST_HEADER:
            continue
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells]
            clock = _clock_among(names)
            if clock is not None and len(list(filter(None, names))) > 1:
                return Header(number, delimiter, names, clock)
    return None


def _clock_among(names: list[str]) -> int | None:
    """Return which of a checksum table's column names holds the frame number, or None if none does.

    A name like `Tick` or `SimTickCount` is preferred to one like `Frame`.
    """
    words = ["".join(words_of(name)) for name in names]
    clocks = [position for position, word in enumerate(words) if _CLOCK.fullmatch(word)]
    return min(clocks, key=lambda position: "tick" not in words[position], default=None)


def _rows_below(header: Header, text: str) -> list[list[str]]:
    """Return the cells of each row below the header, in the `text` of a table of checksums.

    Raise MbsnapError for a damaged row, or one with more cells than the header has names for.
    """
    lines = islice(StringIO(text), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, strict=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        cause = f"the table is damaged ({error})"
        raise MbsnapError(cause, place=f"line {header.line + reader.line_num}") from None
    width = len(header.names)
    if max(map(len, rows), default=0) > width:
        for line, row in enumerate(rows, header.line + 1):
            if any(map(str.strip, row[width:])):
                raise MbsnapError("the row has more cells than the header", place=f"line {line}")
            del row[width:]
    return rows


def _check_rows_without_ticks(
    rows: list[list[str]], ticks: list[int | None], header: Header, log: Log
) -> None:
    """Make sure that no checksum is silently lost in the rows of a table that have no tick.

    `ticks` has each row's, or None. Blank rows and repeated headers are passed over, and comments
    and totals become a caveat in `log`. A row with checksums becomes a finding there, or raises
    MbsnapError if its tick is blank or a bad number.
    """
    heading = header.names[header.clock]
    remarks = 0
    unplaced: dict[int, str] = {}  # what stands for the tick, by line
    for line, (row, tick) in enumerate(zip(rows, ticks, strict=True), header.line + 1):
        if tick is not None:
            continue
        cell = row[header.clock] if header.clock < len(row) else ""
        text = cell.strip()
        filled = [other for other in row if other.strip()]
        if not filled or text.lower() == heading.lower():
            continue
        if _COMMENT.match(row[0].strip()):
            remarks += 1
        elif not text or re.search(r"\d", text):
            cause = f"{heading} is {quoted(text[:40])}, which is no whole number"
            raise MbsnapError(cause, place=f"line {line}")
        elif len(filled) == 1 or _TOTAL.search(text):
            remarks += 1
        else:
            unplaced[line] = cell
    if remarks:
        log.caveats.append(f"{plural(remarks, 'row')} of {log.file} had no {heading}")
    if unplaced:
        line = min(unplaced)
        shown = quoted(unplaced[line][:40])
        message = (
            f"line {line} has checksums, but its {heading} is {shown}; mend or delete that row"
        )
        log.findings.append(
            finding("not-compared", log.file, "", message, line=line, count=len(unplaced))
        )


def _are_row_numbers(cells: list[str]) -> bool:
    """Return whether a column just counts the rows from 0 or 1, as those that pandas and R add.

    Such a column has no name, but holds no checksum, so the user need not be told that it is left
    out.
    """
    numbers = [cell.strip() for cell in cells]
    return any(numbers == [*map(str, range(first, first + len(cells)))] for first in (0, 1))
