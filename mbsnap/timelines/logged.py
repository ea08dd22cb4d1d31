"""A peer's frames as the checksums that it has logged, and how two such peers compare."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress, pairwise
from operator import ne
from typing import NamedTuple

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.results import BLIP, Result
from mbsnap.timelines.frames import Checksums, Frame, Frames, Read, Survey, rival_passes
from mbsnap.timelines.numbers import common, stops_before_half, together
from mbsnap.values.paths import member_step
from mbsnap.wording import plural

Logged = str | tuple[str, ...]  # several, for a tick that was run again
MAYBE_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([,.])[0-9]{3}")  # 1.234: a fraction, or 1234
_SPREADSHEET_DIGITS = 15


class Restart(NamedTuple):
    """Where a log goes back to its earliest tick, from well past it."""

    tick: int
    line: int


class Column(NamedTuple):
    """One checksum through a log."""

    name: str
    sums: dict[int, Logged]  # by tick
    last_tick: int  # in the file
    restart: Restart | None = None

    def passes_at(self, tick: int) -> tuple[str, ...]:
        return _passes(self.sums[tick])


class Log(Checksums):
    def __init__(self, file: str, is_cut: bool) -> None:
        self.file, self.is_cut = file, is_cut  # its last line has no end, and so may not be whole
        self.columns: dict[str, Column] = {}  # by name, in lower case
        self.caveats: list[str] = []
        self.findings: list[Finding] = []  # of what could not be read in it

    def add(
        self,
        name: str,
        ticks: list[int],
        sums: list[str],
        line_of: Callable[[int], int],
        rows: Sequence[int] | None = None,
    ) -> None:
        """Add a column from the rows of `ticks` and `sums` that have a checksum: all, or `rows`."""
        if rows is not None or not all(sums):
            rows = [row for row in (range(len(sums)) if rows is None else rows) if sums[row]]
            ticks, sums = [ticks[row] for row in rows], [sums[row] for row in rows]
        if not ticks:
            return
        column = Column(name, dict(zip(ticks, sums, strict=True)), ticks[-1])
        if len(column.sums) < len(ticks):
            passes: dict[int, list[str]] = defaultdict(list)
            for tick, checksum in zip(ticks, sums, strict=True):
                passes[tick].append(checksum)
            column.sums.update((tick, tuple(all_)) for tick, all_ in passes.items() if all_[1:])
            if (at := _restart(ticks)) is not None:
                line = line_of(at if rows is None else rows[at])
                column = column._replace(restart=Restart(ticks[at], line))
        key = name.lower()
        self.columns[name + "#" if key in self.columns else key] = column

    def __getitem__(self, number: int) -> Frame:
        rows = self.columns.items()
        return _Line(self.file, {k: (c.name, c.sums[number]) for k, c in rows if number in c.sums})

    @cached_property
    def _ticks(self) -> list[int]:
        return together([sorted(one.sums) for one in self.columns.values()])

    def __iter__(self) -> Iterator[int]:
        return iter(self._ticks)

    def __len__(self) -> int:
        return len(self._ticks)

    def survey(self, server: Frames, numbers: list[int], shift: int, settings: Settings) -> Survey:
        assert isinstance(server, Log)
        shared = [key for key in server.columns if key in self.columns]
        if not shared:
            names = (
                ", ".join([one.name for one in log.columns.values()][:5]) for log in (self, server)
            )
            cause = "no checksum in common: it has {}, the server {}".format(*names)
            raise MbsnapError(cause, self.file)
        findings = [*self.findings, *server.findings]
        findings += [
            *self._unshared_columns(server, settings),
            *server._unshared_columns(self, settings),
        ]
        judged, unknown = [], set[int]()
        marks, hidden = defaultdict[int, int](int), Counter[int]()
        for bit, key in enumerate(shared):
            ticks, differing = self._compared(server, key, numbers, shift)
            if _is_ignored(server.columns[key].name, settings):
                hidden.update(differing)
                continue
            self._refuse_several_matches(server, key, ticks, shift)
            judged.append(ticks)
            for tick in differing:
                marks[tick] |= 1 << bit
            if len(ticks) < len(numbers):
                unknown.update(_beside(differing, ticks, numbers))
                findings += self._gaps_in_column(server, key, ticks, numbers, shift)
        numbers = together(judged or [[]])
        numbers = (
            [one for one in numbers if one in marks or one not in unknown] if unknown else numbers
        )
        if not numbers:
            raise MbsnapError(f"no checksum is left to compare with {server.file}", self.file)
        return Survey(
            numbers, map(marks.get, numbers), hidden, [*self.caveats, *server.caveats], findings
        )

    def _unshared_columns(self, other: "Log", settings: Settings) -> Iterator[Finding]:
        for key, column in self.columns.items():
            if key not in other.columns and not _is_ignored(column.name, settings):
                message = f"{other.file} lacks this checksum; name it alike in both, or --ignore it"
                yield finding_at("not-compared", self.file, (member_step(column.name),), message)

    def _gaps_in_column(
        self, server: "Log", key: str, compared: list[int], numbers: list[int], shift: int
    ) -> Iterator[Finding]:
        """Report the frames that both logs have, and that only one has this checksum in."""
        for log, other, offsets in ((self, server, (0, shift)), (server, self, (shift, 0))):
            own, others = log.columns[key].sums, other.columns[key].sums
            offered = [tick for tick in numbers if tick + offsets[1] in others]
            if not (lacking := [tick for tick in offered if tick + offsets[0] not in own]):
                continue
            path = (member_step(log.columns[key].name),)
            frames = plural(len(lacking), "frame")
            message = f"it lacks this checksum in {frames} where {other.file} has it"
            if not compared or stops_before_half(offered, compared[0], compared[-1]):
                message += "; log it in the same ticks on both, or --ignore it"
                yield finding_at("not-compared", log.file, path, message, frame=lacking[0])
            else:
                yield finding_at("frame-missing", log.file, path, message, frame=lacking[0])

    def _refuse_several_matches(
        self, server: "Log", key: str, ticks: list[int], shift: int
    ) -> None:
        """Stop at a log that plays its ticks again with other checksums, where the other does not.

        A game that appends to its log leaves an earlier match there, which would read as a desync.
        """
        ours, theirs = self.columns[key], server.columns[key]
        for log, column, offset in ((self, ours, 0), (server, theirs, shift)):
            if not column.restart:
                continue
            # After a rewind to a client's join, the server still has earlier ticks.
            is_at_the_start = column.restart.tick - offset <= min(
                min(ours.sums), min(theirs.sums) - shift
            )
            has_other_sums = any(len(set(_passes(sums))) > 1 for sums in column.sums.values())
            if (
                is_at_the_start
                and has_other_sums
                and any(
                    len(ours.passes_at(tick)) != len(theirs.passes_at(tick + shift))
                    for tick in ticks
                )
            ):
                cause = (
                    f"it starts over here, at frame {column.restart.tick}, and so seems to hold "
                    "several matches; cut it down to the one that the other peers' logs hold"
                )
                raise MbsnapError(cause, log.file, f"line {column.restart.line}")

    def _compared(
        self, server: "Log", key: str, numbers: list[int], shift: int
    ) -> tuple[list[int], list[int]]:
        """The ticks at which both have this checksum, and those at which it differs."""
        mine, servers = self.columns[key], server.columns[key]
        ours, theirs = mine.sums, servers.sums
        theirs = {tick - shift: one for tick, one in theirs.items()} if shift else theirs
        ticks = common([sorted(ours), sorted(theirs), numbers])
        ends = (
            (self, mine.last_tick, ours, theirs),
            (server, servers.last_tick - shift, theirs, ours),
        )
        for log, tick, cut, whole in ends:
            one, other = cut.get(tick), whole.get(tick)
            if log.is_cut and isinstance(one, str) and isinstance(other, str) and tick in ticks:
                ticks = [
                    at for at in ticks if at != tick or one == other or not other.startswith(one)
                ]
        unequal = compress(ticks, map(ne, map(ours.get, ticks), map(theirs.get, ticks)))
        return ticks, [tick for tick in unequal if _unlike(ours[tick], theirs[tick])]


def _restart(ticks: list[int]) -> int | None:
    """Return the last row at which the ticks fall back to their start, from more than a blip on."""
    found, least = None, ticks[0]
    for row, (before, tick) in enumerate(pairwise(ticks), 1):
        if tick <= least and before - tick > BLIP:
            found = row
        least = min(least, tick)
    return found


def _passes(logged: Logged) -> tuple[str, ...]:
    return (logged,) if isinstance(logged, str) else logged


def _beside(differing: list[int], ticks: list[int], numbers: list[int]) -> Iterator[int]:
    """The frames between a checksum that differs and its neighbours, which may differ as well."""
    for tick in differing:
        at = bisect_left(ticks, tick)
        start = bisect_right(numbers, ticks[at - 1] if at else tick)
        yield from numbers[
            start : bisect_left(numbers, ticks[at + 1]) if ticks[at + 1 : at + 2] else None
        ]


class _Line(Frame):
    def __init__(self, file: str, sums: dict[str, tuple[str, Logged]]) -> None:
        self.name, self._sums = file, sums

    def surely_equals(self, other: Frame, settings: Settings) -> bool:
        return isinstance(other, _Line) and self._sums == other._sums

    def compare(self, server: Frame, settings: Settings, read: Read) -> Result:
        assert isinstance(server, _Line)
        result = Result("timeline")
        shared = [key for key in server._sums if key in self._sums]
        if not shared:
            raise MbsnapError("no checksum in common in this frame", self.name)
        for key in shared:
            name, theirs = server._sums[key]
            if (found := _unlike(self._sums[key][1], theirs)) and not _is_ignored(name, settings):
                client, servers, which = found
                self._refuse_rounded(name, client, servers, server.name)
                self._refuse_ambiguous(name, client, servers, server.name)
                message = f"client {client}, server {servers}{which}"
                path, details = (member_step(name),), {"client": client, "server": servers}
                result.findings.append(finding_at("changed", self.name, path, message, **details))
        return result

    def _refuse_rounded(self, name: str, ours: str, theirs: str, server: str) -> None:
        for file, one, other in ((self.name, ours, theirs), (server, theirs, ours)):
            digits, exact = one.lstrip("-"), other.lstrip("-")
            lost = len(digits) - _SPREADSHEET_DIGITS
            is_round = lost > 0 and digits.isdecimal() and not digits[-lost:].strip("0")
            if is_round and exact.isdecimal() and abs(int(digits) - int(exact)) < 10**lost:
                cause = f"a spreadsheet has rounded {name} to {one}; use the game's own file"
                raise MbsnapError(cause, file)

    def _refuse_ambiguous(self, name: str, ours: str, theirs: str, server: str) -> None:
        for file, one, other in ((self.name, ours, theirs), (server, theirs, ours)):
            if (found := MAYBE_GROUPED.fullmatch(one)) and one.replace(found[1], "") == other:
                cause = (
                    f"{name} is {one}, which may be a fraction, or the other peer's {other} with "
                    "a thousands separator; use the game's own file"
                )
                raise MbsnapError(cause, file)


def _is_ignored(name: str, settings: Settings) -> bool:
    return any(one.covers((member_step(name),)) for one in settings.comparison.ignore)


def _unlike(ours: Logged, theirs: Logged) -> tuple[str, str, str] | None:
    """Two checksums that differ, and in which pass."""
    if isinstance(ours, str) and isinstance(theirs, str):
        return None if _digits(ours) == _digits(theirs) else (ours, theirs, "")
    mine, servers = _passes(ours), _passes(theirs)
    for at, rivals in enumerate(rival_passes(len(mine), len(servers))):
        if all(_digits(mine[at]) != _digits(servers[rival]) for rival in rivals):
            which = f" (in pass {at + 1} of the client's {len(mine)})" if mine[1:] else ""
            return mine[at], servers[rivals[-1]], which
    return None


def _digits(checksum: str) -> str:
    """Hexadecimal may be written in either case, and with or without 0x and leading zeros."""
    return checksum.lower().removeprefix("0x").lstrip("0")
