"""A peer's frames as the checksums that it has logged, and how two such peers compare."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from operator import ne
from typing import NamedTuple

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.findings import finding_at
from mbsnap.results import Result
from mbsnap.timelines.frames import Checksums, Frame, Frames, Read, Survey, unlike_passes
from mbsnap.timelines.numbers import common, together
from mbsnap.values.paths import member_step
from mbsnap.wording import plural

Logged = str | tuple[str, ...]  # several, for a tick that was run again
_SPREADSHEET_DIGITS = 15


class Column(NamedTuple):
    name: str
    sums: dict[int, Logged]  # by tick
    last_tick: int  # in the file

    @staticmethod
    def of(name: str, ticks: list[int], sums: list[str]) -> "Column":
        column = Column(name, dict(zip(ticks, sums, strict=True)), ticks[-1])
        if len(column.sums) < len(ticks):
            passes: dict[int, list[str]] = defaultdict(list)
            for tick, one in zip(ticks, sums, strict=True):
                passes[tick].append(one)
            column.sums.update((tick, tuple(all_)) for tick, all_ in passes.items() if all_[1:])
        return column


class Log(Checksums):
    def __init__(self, file: str, is_cut: bool) -> None:
        self.file, self.is_cut = file, is_cut  # its last line has no end, and so may not be whole
        self.columns: dict[str, Column] = {}  # by name, in lower case
        self.caveats: list[str] = []

    def add(self, column: Column) -> None:
        key = column.name.lower()
        self.columns[column.name + "#" if key in self.columns else key] = column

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
        caveats = [*self.caveats, *server.caveats] + [
            f"only {log.file} has {column.name}"
            for log in (self, server)
            for key, column in log.columns.items()
            if key not in self.columns or key not in server.columns
        ]
        judged, unknown = [], set[int]()
        marks, hidden = defaultdict[int, int](int), Counter[int]()
        for bit, key in enumerate(shared):
            ticks, differing = self._compared(server, key, numbers, shift)
            if _is_ignored(server.columns[key].name, settings):
                hidden.update(differing)
                continue
            judged.append(ticks)
            for tick in differing:
                marks[tick] |= 1 << bit
            if len(ticks) < len(numbers):
                unknown.update(_beside(differing, ticks, numbers))
                ours, theirs = self.columns[key].sums, server.columns[key].sums
                if gaps := sum((at in ours) != (at + shift in theirs) for at in numbers):
                    name, frames = server.columns[key].name, plural(gaps, "frame")
                    caveats.append(
                        f"in {frames}, {name} is in just one of {self.file} and {server.file}"
                    )
        numbers = together(judged or [[]])
        numbers = (
            [one for one in numbers if one in marks or one not in unknown] if unknown else numbers
        )
        if not numbers:
            raise MbsnapError(f"no checksum is left to compare with {server.file}", self.file)
        return Survey(numbers, map(marks.get, numbers), hidden, caveats)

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


def _is_ignored(name: str, settings: Settings) -> bool:
    return any(one.covers((member_step(name),)) for one in settings.comparison.ignore)


def _unlike(ours: Logged, theirs: Logged) -> tuple[str, str, str] | None:
    """Two checksums that differ, and in which pass."""
    if isinstance(ours, str) and isinstance(theirs, str):
        # Hexadecimal may be written in either case, and with or without 0x and leading zeros.
        return (
            None if ours.lower().lstrip("0x") == theirs.lower().lstrip("0x") else (ours, theirs, "")
        )
    mine, servers = ((one,) if isinstance(one, str) else one for one in (ours, theirs))
    if not (passes := unlike_passes(mine, servers, _unlike)):
        return None
    which = f" (in pass {passes[0] + 1} of the client's {len(mine)})" if mine[1:] else ""
    return mine[passes[0]], servers[passes[1]], which
