"""Reads checksums from a table, as a game writes it or a spreadsheet saves it."""

import csv
import re
from io import StringIO
from itertools import compress, islice, zip_longest
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.findings import finding
from mbsnap.matches.frames import numbered_in_turn
from mbsnap.matches.log_lines import EXAMPLE
from mbsnap.matches.logged import MAYBE_GROUPED, Log
from mbsnap.wording import plural, quoted, words_of

_CLOCK = re.compile(
    r"(?:sim|simulation|server|game|current)?(?:tick|frame)s?(?:count|number|num|no|nr|index|id)?"
)
_HEADER_WITHIN = 50  # lines
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[,.'\u2019\s][0-9]{3})+")
_SURELY_GROUPED = re.compile(r"\W*[1-9][0-9]{0,2}([,.])[0-9]{3}[,.][0-9]")
_COMMENT = re.compile(r"//|#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #REF! or #N/A
_TOTAL = re.compile(r"total|sum|average|mean|count|min|max", re.IGNORECASE)
_WHOLE = re.compile(r"(.*[0-9])[.,]00?")
_ROUNDED = re.compile(r"-?[0-9](?:[.,][0-9]+)?E\+[0-9]+")


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    clock: int  # the column with the tick


def read_table(text: str, log: Log) -> None:
    """Add each of the table's columns to the log, but for the tick's."""
    if not (header := find_header(text)):
        raise MbsnapError(
            "this is no table with a tick or frame column. For a game's log, pass --line-pattern, "
            f"as in {EXAMPLE}; for dumps, name their folders"
        )
    skipped, delimiter, names, clock = header
    reader = csv.reader(islice(StringIO(text), skipped, None), delimiter=delimiter, strict=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        cause = f"the table is damaged ({error})"
        raise MbsnapError(cause, place=f"line {skipped + reader.line_num}") from None
    if max(map(len, rows), default=0) > len(names):
        for line, row in enumerate(rows, skipped + 1):
            if any(map(str.strip, row[len(names) :])):
                raise MbsnapError("the row has more cells than the header", place=f"line {line}")
            del row[len(names) :]
    columns = [*zip_longest(*rows, fillvalue=""), *[("",) * len(rows)] * len(names)]
    try:
        ticks, lines = list(map(int, columns[clock])), None
    except ValueError:
        ticks, lines = _ticks(rows, columns[clock], names[clock], skipped + 1, log)
    line_numbers = range(skipped + 1, skipped + 1 + len(rows))
    line_of = (line_numbers if lines is None else list(compress(line_numbers, lines))).__getitem__
    for at, (name, cells) in enumerate(zip(numbered_in_turn(names), columns, strict=False)):
        sums = list(cells if lines is None else compress(cells, lines))
        if names[at] and at != clock:
            log.add(name, ticks, _as_written(sums, name, ticks), line_of)
        elif not names[at] and any(map(str.strip, sums)) and not _are_row_numbers(sums):
            message = f"column {at + 1} has no name, and was left out; name it in the header"
            log.findings.append(finding("not-compared", log.file, "", message, line=skipped))
    if not log.columns:
        raise MbsnapError("the table has no row with a checksum")


def _are_row_numbers(cells: list[str]) -> bool:
    """Return whether a column just counts the rows, as the one that pandas and R add."""
    numbers = [cell.strip() for cell in cells]
    return any(numbers == [*map(str, range(first, first + len(cells)))] for first in (0, 1))


def find_header(text: str) -> Header | None:
    """Return the first of the leading lines that names a tick or frame and another column."""
    for number, line in enumerate(islice(StringIO(text[: 1 << 20]), _HEADER_WITHIN), 1):
        for delimiter in "\t;,|" if "\0" not in line and len(line) < 1 << 17 else ():
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells]
            words = ["".join(words_of(name)) for name in names]
            clocks = [at for at, word in enumerate(words) if _CLOCK.fullmatch(word)]
            if clocks and sum(map(bool, names)) > 1:
                clock = min(clocks, key=lambda at: "tick" not in words[at])
                return Header(number, delimiter, names, clock)
    return None


def _ticks(
    rows: list[list[str]], cells: tuple[str, ...], heading: str, first_line: int, log: Log
) -> tuple[list[int], list[bool]]:
    """Return the ticks, and which rows have one. Blank rows, comments and totals have none."""
    ticks = list(map(_tick, cells))
    remarks, unplaced = 0, []
    for at in (at for at, tick in enumerate(ticks) if tick is None):
        cell = cells[at].strip()
        filled = sum(bool(text.strip()) for text in rows[at])
        if cell.lower() == heading.lower() or not filled:
            continue
        if _COMMENT.match(rows[at][0].strip()):
            remarks += 1
        elif not cell or re.search(r"\d", cell):
            cause = f"{heading} is {quoted(cell[:40])}, which is no whole number"
            raise MbsnapError(cause, place=f"line {first_line + at}")
        elif filled == 1 or _TOTAL.search(cell):
            remarks += 1
        else:
            unplaced.append(at)
    if remarks:
        log.caveats.append(f"{plural(remarks, 'row')} of {log.file} had no {heading}")
    if unplaced:
        line, cell = first_line + unplaced[0], quoted(cells[unplaced[0]][:40])
        message = f"line {line} has checksums, but its {heading} is {cell}; mend or delete that row"
        log.findings.append(
            finding("not-compared", log.file, "", message, line=line, count=len(unplaced))
        )
    return [one for one in ticks if one is not None], [one is not None for one in ticks]


def _tick(cell: str) -> int | None:
    try:
        return int(cell if cell.isdecimal() else _ungrouped(_trimmed(cell)))
    except ValueError:
        return None


def _as_written(sums: list[str], name: str, ticks: list[int]) -> list[str]:
    """Without what a spreadsheet adds to a number."""
    if "".join(sums).replace("-", "").isalnum():
        return sums
    cells = list(map(_trimmed, sums))
    # 1.234 may be a fraction, unless a number such as 1.234.567 shows what the point is for.
    separators = {found[1] for found in map(_SURELY_GROUPED.match, sums) if found}
    sums = [
        cell.replace(",", ".")
        if (found := MAYBE_GROUPED.fullmatch(cell)) and found[1] not in separators
        else _ungrouped(cell)
        for cell in cells
    ]
    for tick, cell in compress(zip(ticks, sums, strict=True), map(_ROUNDED.fullmatch, sums)):
        cause = f"a spreadsheet has rounded this checksum to {cell}; use the game's own file"
        raise MbsnapError(cause, place=f"{name} of frame {tick}")
    return sums


def _trimmed(cell: str) -> str:
    """Return a number without the quotes, spaces and .00 around it."""
    cell = cell.strip().strip("'\"=+").replace("\u2212", "-")
    return whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell


def _ungrouped(cell: str) -> str:
    return re.sub(r"[^-0-9]", "", cell) if _GROUPED.fullmatch(cell) else cell.replace(",", ".")
