"""Reads a peer's checksums from a table, or from the lines of a game's log."""

import csv
import re
from collections import defaultdict
from io import StringIO
from itertools import chain, compress, islice, zip_longest
from operator import methodcaller

from mbsnap.commands.frame_names import compiled
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.formats.text import decode
from mbsnap.timelines.frames import in_turn
from mbsnap.timelines.logged import Column, Log
from mbsnap.wording import plural, quoted, words_of

_CLOCK = re.compile(
    r"(?:sim|simulation|server|game|current)?(?:tick|frame)s?(?:count|number|num|no|nr|index|id)?"
)
_HEADER_WITHIN = 50  # lines
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}(?:[,.'\u2019\s][0-9]{3})+")
_WHOLE = re.compile(r"(.*[0-9])[.,]00?")
_ROUNDED = re.compile(r"-?[0-9](?:[.,][0-9]+)?E\+[0-9]+")
_EXAMPLE = r'"Tick=(?P<frame>\d+) Sum=(?P<checksum>\w+)"'


def read_log(file: str, settings: Settings) -> Log:
    pattern = settings.line_pattern and _line_pattern(settings.line_pattern)
    data = read_file(file, settings.reading.max_size)
    text = decode(data, settings.reading.encoding, lenient=True).text
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    log = Log(file, is_cut=not text.endswith("\n"))
    try:
        if pattern:
            _read_lines(text, pattern, log)
        # A project's line_pattern does not keep it from reading tables too.
        if pattern and not log.columns and not file.lower().endswith((".csv", ".tsv")):
            raise MbsnapError(f"no line matches the line pattern {pattern.pattern}")
        if not log.columns:
            _read_table(text, log)
    except MbsnapError as error:
        raise MbsnapError(error.cause, file, error.place) from None
    return log


def _line_pattern(text: str) -> re.Pattern[str]:
    pattern = compiled(text, "--line-pattern")
    if not {"frame", "checksum"} <= set(pattern.groupindex):
        raise MbsnapError(f"--line-pattern needs the groups frame and checksum, as in {_EXAMPLE}")
    return pattern


def _read_lines(text: str, pattern: re.Pattern[str], log: Log) -> None:
    lines = text.split("\n")
    log.is_cut &= bool(pattern.search(lines[-1]))
    groups = ["frame", "checksum", *{"name"} & set(pattern.groupindex)]
    found = map(methodcaller("group", *groups), filter(None, map(pattern.search, lines)))
    cells = list(chain.from_iterable(found))
    frames, sums = cells[:: len(groups)], cells[1 :: len(groups)]
    try:
        ticks = list(map(int, frames))
    except (TypeError, ValueError):
        wrong = next(one for one in frames if not re.fullmatch(r"-?[0-9]{1,18}", one or ""))
        raise MbsnapError(f"the line pattern takes {quoted(wrong)[:80]} for a frame") from None
    if "name" not in groups:
        _add(log, "checksum", ticks, sums)
        return
    rows = defaultdict(list)
    for row, name in enumerate(cells[2::3]):
        rows[name or "checksum"].append(row)
    for name, some in rows.items():
        _add(log, name, [ticks[row] for row in some], [sums[row] for row in some])


def _add(log: Log, name: str, ticks: list[int], sums: list[str]) -> None:
    if not all(sums):
        ticks, sums = list(compress(ticks, sums)), list(filter(None, sums))
    if ticks:
        log.add(Column.of(name, ticks, sums))


def _read_table(text: str, log: Log) -> None:
    skipped, delimiter, names, clock = _header(text)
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
    for at, (name, cells) in enumerate(zip(in_turn(names), columns, strict=False)):
        sums = list(cells if lines is None else compress(cells, lines))
        if not names[at] and any(map(str.strip, sums)):
            log.caveats.append(f"column {at + 1} of {log.file} has no name, and was left out")
        elif at != clock:
            _add(log, name, ticks, _as_written(sums, name, ticks))
    if not log.columns:
        raise MbsnapError("the table has no row with a checksum")


def _header(text: str) -> tuple[int, str, list[str], int]:
    """How many lines it ends, the delimiter, the columns' names, and which is the tick."""
    for number, line in enumerate(islice(StringIO(text[: 1 << 20]), _HEADER_WITHIN), 1):
        for delimiter in "\t;,|" if "\0" not in line and len(line) < 1 << 17 else ():
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells]
            words = ["".join(words_of(name)) for name in names]
            clocks = [at for at, word in enumerate(words) if _CLOCK.fullmatch(word)]
            if clocks and sum(map(bool, names)) > 1:
                return number, delimiter, names, min(clocks, key=lambda at: "tick" not in words[at])
    raise MbsnapError(
        "this is no table with a tick or frame column. For a game's log, pass --line-pattern, as "
        f"in {_EXAMPLE}; for dumps, name their folders"
    )


def _ticks(
    rows: list[list[str]], cells: tuple[str, ...], heading: str, first_line: int, log: Log
) -> tuple[list[int], list[bool]]:
    """And which rows have one. Blank rows, comments, totals and repeated headers have none."""
    ticks, remarks = list(map(_tick, cells)), 0
    for at in (at for at, tick in enumerate(ticks) if tick is None):
        cell = cells[at].strip()
        if cell.lower() == heading.lower() or not "".join(rows[at]).strip():
            continue
        if not re.match("#|//", rows[at][0].strip()) and (not cell or re.search(r"\d", cell)):
            cause = f"{heading} is {quoted(cell[:40])}, which is no whole number"
            raise MbsnapError(cause, place=f"line {first_line + at}")
        remarks += 1
    if remarks:
        log.caveats.append(f"{plural(remarks, 'row')} of {log.file} had no {heading}")
    return [one for one in ticks if one is not None], [one is not None for one in ticks]


def _tick(cell: str) -> int | None:
    try:
        return int(cell if cell.isdecimal() else _plain(cell))
    except ValueError:
        return None


def _as_written(sums: list[str], name: str, ticks: list[int]) -> list[str]:
    """Without what a spreadsheet adds to a number."""
    if "".join(sums).replace("-", "").isalnum():
        return sums
    sums = list(map(_plain, sums))
    for tick, cell in compress(zip(ticks, sums, strict=True), map(_ROUNDED.fullmatch, sums)):
        cause = f"a spreadsheet has rounded this checksum to {cell}; use the game's own file"
        raise MbsnapError(cause, place=f"{name} of frame {tick}")
    return sums


def _plain(cell: str) -> str:
    cell = cell.strip().strip("'\"=+").replace("\u2212", "-")
    cell = whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell
    return re.sub(r"[^-0-9]", "", cell) if _GROUPED.fullmatch(cell) else cell.replace(",", ".")
