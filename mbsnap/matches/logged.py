"""A peer's frames as the checksums that it has logged."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Self

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.matches.frame_numbers import in_any
from mbsnap.matches.frames import Capture, Frame, FrameSource, Read, Survey
from mbsnap.matches.log_columns import LogColumn
from mbsnap.matches.log_pairs import ColumnPair, Side, frames_in_doubt
from mbsnap.matches.spreadsheets import refuse_if_altered
from mbsnap.results.base import DiffResult
from mbsnap.results.episodes import END_OF_TICK
from mbsnap.settings.run import Settings
from mbsnap.snapshot_diff import Diff
from mbsnap.values.paths import member_step

_MOST_NAMED = 5  # checksums in one message
_LineOf = Callable[[int], int]  # gives a row's line in the file


class Log(FrameSource):
    """A peer that has written one or more named checksums for its ticks into one file."""

    def __init__(self, file: str, is_cut: bool) -> None:
        """Begin an empty set of the checksums that a peer logged in `file`, for a reader to fill.

        `is_cut` says that the file's last line has no end, as after a crash, and may not be whole.
        """
        self.file, self.is_cut = file, is_cut
        self.columns: dict[str, LogColumn] = {}  # by name, in lower case
        self.caveats: list[str] = []
        self.findings: list[Finding] = []  # of what could not be read in it
        self._pairs: dict[tuple[str, str, int], ColumnPair] = {}

    def add_column(self, name: str, ticks: list[int], sums: list[str], line_of: _LineOf) -> None:
        """Add the checksum `name` from a log, with the values `sums` in `ticks`.

        An empty value is left out. `line_of` turns an index in those lists into a line number, for
        errors.
        """
        if not all(sums):
            self.add_rows(name, ticks, sums, line_of, range(len(sums)))
        elif ticks:
            # Names are matched in any case, so a second that differs only in case gets its own key.
            key = f"{name}#" if name.lower() in self.columns else name.lower()
            self.columns[key] = LogColumn.of(name, ticks, sums, line_of)

    def add_rows(
        self, name: str, ticks: list[int], sums: list[str], line_of: _LineOf, rows: Sequence[int]
    ) -> None:
        """Add the checksum `name` from just the indexes `rows` of a log's `ticks` and `sums`.

        This serves where those lists mix several checksums, or have empty values, which are left
        out. `line_of` turns an index in them into a line number, for errors.
        """
        filled = [row for row in rows if sums[row]]
        own_ticks, own_sums = [ticks[row] for row in filled], [sums[row] for row in filled]
        self.add_column(name, own_ticks, own_sums, lambda position: line_of(filled[position]))

    def __getitem__(self, number: int) -> Frame:
        """Return the checksums logged in the tick `number`, as a frame to compare with a peer's."""
        return Frame({END_OF_TICK: _LoggedTick(self, number)})

    def __iter__(self) -> Iterator[int]:
        """Return the ticks in which this peer logged any checksum, in rising order."""
        return iter(self._ticks)

    def __len__(self) -> int:
        """Return in how many ticks this peer logged any checksum."""
        return len(self._ticks)

    @cached_property
    def _ticks(self) -> list[int]:
        """Return the ticks in which this peer logged any checksum, in rising order.

        A search for desyncs takes these ticks as the peer's frames. `columns` has each named
        checksum, with its values by tick in `sums`.
        """
        return in_any([sorted(column.sums) for column in self.columns.values()])

    def pair(self, server: "Log", key: str, shift: int) -> ColumnPair:
        """Return what compares one checksum between this client's log and the server's, cached.

        `key` is the checksum's name in lower case, and the server's ticks are `shift` higher.
        """
        if (server.file, key, shift) not in self._pairs:
            self._pairs[server.file, key, shift] = ColumnPair(
                Side(self.columns[key], self.file, self.is_cut, shift=0),
                Side(server.columns[key], server.file, server.is_cut, shift),
            )
        return self._pairs[server.file, key, shift]

    def survey(self, server: Self, numbers: list[int], shift: int, settings: Settings) -> Survey:
        """Compare this client's checksum log with the server's, to find the frames that differ.

        `numbers` are the client's frames to compare, and its frame N goes with the server's N +
        `shift`. The result has the frames that could be judged, each with a mark: None if it
        agrees, or else a bit for each checksum that differs. `settings` may ignore some checksums.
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
            # Where a checksum is logged only now and then, the frames around a mismatch cannot be
            # said to agree, and are dropped from the result below.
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
        """Return the names of this log's first few checksums, for an error that none is shared."""
        return ", ".join([column.name for column in self.columns.values()][:_MOST_NAMED])

    def _columns_lacking_in(self, other: "Log", settings: Settings) -> Iterator[Finding]:
        """Yield an error for each checksum that this log has and the `other` peer's log lacks.

        It cannot be compared, so a desync in it would pass unseen. One that an --ignore pattern in
        `settings` covers is passed over.
        """
        for key, column in self.columns.items():
            if key not in other.columns and not _is_ignored(column.name, settings):
                message = f"{other.file} lacks this checksum; name it alike in both, or --ignore it"
                yield finding_at("not-compared", self.file, (member_step(column.name),), message)


class _LoggedTick(Capture):
    """A log's checksums in one tick."""

    def __init__(self, log: Log, tick: int) -> None:
        """Gather the checksums that a peer logged in one tick, to compare with another peer's."""
        self.name, self._log, self._tick = log.file, log, tick
        self._sums = {
            key: column.sums[tick] for key, column in log.columns.items() if tick in column.sums
        }

    def surely_equals(self, other: Self, settings: Settings) -> bool:
        """Return whether this peer and `other` logged the same text for this tick.

        If so, they need no comparing, whatever the `settings`, which go unused. False is not yet a
        desync, since `0x1F` and `1f` are equal checksums.
        """
        return self._sums == other._sums

    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return a diff with an error for each checksum in which this tick and `server` differ.

        Both are one tick of a peer's log. Checksums that the user's `settings` ignore are left out.
        `read`, a function that opens snapshots, is unused, as a log has none. Raise MbsnapError if
        the two ticks share no checksum, or a spreadsheet seems to have altered one.
        """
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
    """Return whether an --ignore pattern in `settings` covers the logged checksum `name`.

    That checksum may then differ freely between peers.
    """
    path = (member_step(name),)
    return any(pattern.covers(path) for pattern in settings.comparison.ignore)
