"""A peer's frames as the checksums that it has logged."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Self

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.matches.frame_numbers import in_any
from mbsnap.matches.frames import END_OF_TICK, Capture, Frame, FrameSource, Read, Survey
from mbsnap.matches.log_columns import LogColumn
from mbsnap.matches.log_pairs import ColumnPair, Side, frames_in_doubt
from mbsnap.matches.spreadsheets import refuse_if_altered
from mbsnap.results.base import DiffResult
from mbsnap.settings.run import Settings
from mbsnap.snapshot_diff import Diff
from mbsnap.values.paths import member_step

_MOST_NAMED = 5  # checksums in one message
_LineOf = Callable[[int], int]  # gives a row's line in the file


class Log(FrameSource):
    """A peer that has written one or more named checksums for its ticks into one file."""

    def __init__(self, file: str, is_cut: bool) -> None:
        """Begin an empty log. `is_cut` says that its last line has no end, and may not be whole."""
        self.file, self.is_cut = file, is_cut
        self.columns: dict[str, LogColumn] = {}  # by name, in lower case
        self.caveats: list[str] = []
        self.findings: list[Finding] = []  # of what could not be read in it
        self._pairs: dict[tuple[str, str, int], ColumnPair] = {}

    def add_column(self, name: str, ticks: list[int], sums: list[str], line_of: _LineOf) -> None:
        """Add a checksum that has these values in these ticks. An empty value is none."""
        if not all(sums):
            self.add_rows(name, ticks, sums, line_of, range(len(sums)))
        elif ticks:
            key = f"{name}#" if name.lower() in self.columns else name.lower()
            self.columns[key] = LogColumn.of(name, ticks, sums, line_of)

    def add_rows(
        self, name: str, ticks: list[int], sums: list[str], line_of: _LineOf, rows: Sequence[int]
    ) -> None:
        """Add a checksum from just these rows of `ticks` and `sums`, where they have a value."""
        filled = [row for row in rows if sums[row]]
        own_ticks, own_sums = [ticks[row] for row in filled], [sums[row] for row in filled]
        self.add_column(name, own_ticks, own_sums, lambda position: line_of(filled[position]))

    def __getitem__(self, number: int) -> Frame:
        return Frame({END_OF_TICK: _LoggedTick(self, number)})

    def __iter__(self) -> Iterator[int]:
        return iter(self._ticks)

    def __len__(self) -> int:
        return len(self._ticks)

    @cached_property
    def _ticks(self) -> list[int]:
        """Return the ticks in which it has any checksum, in order."""
        return in_any([sorted(column.sums) for column in self.columns.values()])

    def pair(self, server: "Log", key: str, shift: int) -> ColumnPair:
        """Return its column under `key` beside the server's, whose ticks are `shift` higher."""
        if (server.file, key, shift) not in self._pairs:
            self._pairs[server.file, key, shift] = ColumnPair(
                Side(self.columns[key], self.file, self.is_cut, shift=0),
                Side(server.columns[key], server.file, server.is_cut, shift),
            )
        return self._pairs[server.file, key, shift]

    def survey(self, server: Self, numbers: list[int], shift: int, settings: Settings) -> Survey:
        """Return a survey in which a frame's mark has one bit for each checksum that differs.

        Raise MbsnapError if the two logs have nothing to compare.
        """
        pairs = [self.pair(server, key, shift) for key in server.columns if key in self.columns]
        if not pairs:
            cause = f"no checksum in common: it has {self._names()}, the server {server._names()}"
            raise MbsnapError(cause, self.file)
        findings = [*self.findings, *server.findings]
        findings += self._columns_lacking_in(server, settings)
        findings += server._columns_lacking_in(self, settings)

        marks, hidden = defaultdict[int, int](int), Counter[int]()
        compared_ticks, in_doubt = [], set[int]()
        for bit, pair in enumerate(pairs):
            compared, differing = pair.compare(numbers)
            if _is_ignored(pair.name, settings):
                hidden.update(differing)
                continue
            pair.refuse_several_matches()
            compared_ticks.append(compared)
            for tick in differing:
                marks[tick] |= 1 << bit
            if len(compared) < len(numbers):
                in_doubt.update(frames_in_doubt(differing, compared, numbers))
                findings += pair.gaps(compared, numbers)

        judged = in_any(compared_ticks) if compared_ticks else []
        if in_doubt:
            judged = [tick for tick in judged if tick in marks or tick not in in_doubt]
        if not judged:
            raise MbsnapError(f"no checksum is left to compare with {server.file}", self.file)
        caveats = [*self.caveats, *server.caveats]
        return Survey(judged, map(marks.get, judged), hidden, caveats, findings)

    def _names(self) -> str:
        """Return the names of its first few checksums, for a message."""
        return ", ".join([column.name for column in self.columns.values()][:_MOST_NAMED])

    def _columns_lacking_in(self, other: "Log", settings: Settings) -> Iterator[Finding]:
        """Yield an error for each of its checksums that the other log lacks, unless ignored."""
        for key, column in self.columns.items():
            if key not in other.columns and not _is_ignored(column.name, settings):
                message = f"{other.file} lacks this checksum; name it alike in both, or --ignore it"
                yield finding_at("not-compared", self.file, (member_step(column.name),), message)


class _LoggedTick(Capture):
    """A log's checksums in one tick."""

    def __init__(self, log: Log, tick: int) -> None:
        self.name, self._log, self._tick = log.file, log, tick
        self._sums = {
            key: column.sums[tick] for key, column in log.columns.items() if tick in column.sums
        }

    def surely_equals(self, other: Self, settings: Settings) -> bool:
        """Return whether both have the same checksums in the same spelling."""
        return self._sums == other._sums

    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return a finding for each checksum that differs from the server's, and is not ignored."""
        shared = [key for key in server._sums if key in self._sums]
        if not shared:
            raise MbsnapError("no checksum in common in this frame", self.name)
        findings = []
        for key in shared:
            pair = self._log.pair(server._log, key, shift=server._tick - self._tick)
            mismatch = pair.mismatch_at(self._tick)
            if not mismatch or _is_ignored(pair.name, settings):
                continue
            ours, theirs = mismatch.client, mismatch.server
            refuse_if_altered(pair.name, ours, theirs, self.name)
            refuse_if_altered(pair.name, theirs, ours, server.name)
            path, message = (member_step(pair.name),), f"client {ours}, server {theirs}"
            message += mismatch.which_pass
            findings.append(
                finding_at("changed", self.name, path, message, client=ours, server=theirs)
            )
        return Diff(DiffResult("timeline", findings))


def _is_ignored(name: str, settings: Settings) -> bool:
    """Return whether the user's --ignore covers the checksum of that name."""
    path = (member_step(name),)
    return any(pattern.covers(path) for pattern in settings.comparison.ignore)
