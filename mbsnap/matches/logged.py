"""A peer's frames as the checksums that it has logged, and how two such peers compare."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from operator import ne
from typing import Self

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.matches.frame_numbers import in_all, in_any, stops_before_half
from mbsnap.matches.frames import END_OF_TICK, Capture, Frame, FrameSource, Read, Survey
from mbsnap.matches.log_columns import Column, digits_of
from mbsnap.matches.passes import end_of_join, passes_that_must_agree
from mbsnap.results.base import DiffResult
from mbsnap.settings.run import Settings
from mbsnap.snapshot_diff import Diff
from mbsnap.values.paths import member_step
from mbsnap.wording import plural

MAYBE_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([,.])[0-9]{3}")  # 1.234: a fraction, or 1234
_SPREADSHEET_DIGITS = 15


class Log(FrameSource):
    def __init__(self, file: str, is_cut: bool) -> None:
        self.file, self.is_cut = file, is_cut  # its last line has no end, and so may not be whole
        self.columns: dict[str, Column] = {}  # by name, in lower case
        self.caveats: list[str] = []
        self.findings: list[Finding] = []  # of what could not be read in it
        self._ends_of_join: dict[tuple[str, str, int], float] = {}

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
        column = Column.of(name, ticks, sums, lambda at: line_of(at if rows is None else rows[at]))
        key = name.lower()
        self.columns[name + "#" if key in self.columns else key] = column

    def __getitem__(self, number: int) -> Frame:
        return Frame({END_OF_TICK: _Line(self, number)})

    @cached_property
    def _ticks(self) -> list[int]:
        return in_any([sorted(one.sums) for one in self.columns.values()])

    def __iter__(self) -> Iterator[int]:
        return iter(self._ticks)

    def __len__(self) -> int:
        return len(self._ticks)

    def survey(self, server: Self, numbers: list[int], shift: int, settings: Settings) -> Survey:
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
            self._refuse_several_matches(server, key, shift)
            judged.append(ticks)
            for tick in differing:
                marks[tick] |= 1 << bit
            if len(ticks) < len(numbers):
                unknown.update(_beside(differing, ticks, numbers))
                findings += self._gaps_in_column(server, key, ticks, numbers, shift)
        numbers = in_any(judged or [[]])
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

    def _refuse_several_matches(self, server: "Log", key: str, shift: int) -> None:
        for log, other, offset in ((self, server, shift), (server, self, -shift)):
            column = log.columns[key]
            if column.rewind and column.starts_over(other.columns[key], offset):
                cause = (
                    f"it starts over here, at frame {column.rewind.tick}, and so seems to hold "
                    "several matches; cut it down to the one that the other peers' logs hold"
                )
                raise MbsnapError(cause, log.file, f"line {column.rewind.line}")

    def unlike(self, server: "Log", key: str, tick: int, shift: int) -> tuple[str, str, str] | None:
        """Return the two checksums that differ in a tick, and words for their pass, or None."""
        ours, theirs = (
            self.columns[key].passes_at(tick),
            server.columns[key].passes_at(tick + shift),
        )
        has_joined_since = len(theirs) > len(ours) and tick <= self._end_of_join(server, key, shift)
        for pairs in passes_that_must_agree(len(ours), len(theirs), has_joined_since):
            if all(digits_of(ours[mine]) != digits_of(theirs[other]) for mine, other in pairs):
                mine, other = pairs[-1]
                which = ""
                if len(ours) > 1:
                    which = f" (in pass {mine + 1} of the client's {len(ours)})"
                elif len(theirs) > 1:
                    which = f" (in pass {other + 1} of the server's {len(theirs)})"
                return ours[mine], theirs[other], which
        return None

    def _end_of_join(self, server: "Log", key: str, shift: int) -> float:
        if (known := (server.file, key, shift)) not in self._ends_of_join:
            ours, theirs = self.columns[key], server.columns[key]
            self._ends_of_join[known] = end_of_join(
                sorted(ours.sums),
                min(theirs.sums) - shift,
                lambda tick: len(theirs.passes_at(tick + shift)) > len(ours.passes_at(tick)),
            )
        return self._ends_of_join[known]

    def _compared(
        self, server: "Log", key: str, numbers: list[int], shift: int
    ) -> tuple[list[int], list[int]]:
        """The ticks at which both have this checksum, and those at which it differs."""
        mine, servers = self.columns[key], server.columns[key]
        ours, theirs = mine.sums, servers.sums
        theirs = {tick - shift: one for tick, one in theirs.items()} if shift else theirs
        ticks = in_all([sorted(ours), sorted(theirs), numbers])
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
        differing = []
        for tick in compress(ticks, map(ne, map(ours.get, ticks), map(theirs.get, ticks))):
            one, other = ours[tick], theirs[tick]
            if isinstance(one, str) and isinstance(other, str):
                differs = digits_of(one) != digits_of(other)
            else:
                differs = self.unlike(server, key, tick, shift) is not None
            if differs:
                differing.append(tick)
        return ticks, differing


def _beside(differing: list[int], ticks: list[int], numbers: list[int]) -> Iterator[int]:
    """The frames between a checksum that differs and its neighbours, which may differ as well."""
    for tick in differing:
        at = bisect_left(ticks, tick)
        start = bisect_right(numbers, ticks[at - 1] if at else tick)
        yield from numbers[
            start : bisect_left(numbers, ticks[at + 1]) if ticks[at + 1 : at + 2] else None
        ]


class _Line(Capture):
    """A log's checksums in one tick."""

    def __init__(self, log: Log, tick: int) -> None:
        self.name, self._log, self._tick = log.file, log, tick
        self._sums = {
            key: column.sums[tick] for key, column in log.columns.items() if tick in column.sums
        }

    def surely_equals(self, other: Self, settings: Settings) -> bool:
        return self._sums == other._sums

    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        result = DiffResult("timeline")
        shared = [key for key in server._sums if key in self._sums]
        if not shared:
            raise MbsnapError("no checksum in common in this frame", self.name)
        for key in shared:
            name = server._log.columns[key].name
            found = self._log.unlike(server._log, key, self._tick, server._tick - self._tick)
            if found and not _is_ignored(name, settings):
                client, servers, which = found
                self._refuse_rounded(name, client, servers, server.name)
                self._refuse_ambiguous(name, client, servers, server.name)
                message = f"client {client}, server {servers}{which}"
                path, details = (member_step(name),), {"client": client, "server": servers}
                result.findings.append(finding_at("changed", self.name, path, message, **details))
        return Diff(result)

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
