"""What calibrate learns from two recordings' sums.

They cover the whole match, but cannot show which bits or items of a member differ.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Self

from mbsnap.commands.calibrate.calibration import Calibration, Evidence, OutOfSync, Spawn
from mbsnap.errors import MbsnapError
from mbsnap.formats.document import LAZY_FROM
from mbsnap.matches.frames import Capture, Read
from mbsnap.matches.match import Match
from mbsnap.matches.recorded import Recorded
from mbsnap.matches.recorded_passes import Difference
from mbsnap.matches.recorded_values import open_moment
from mbsnap.recordings.frame_paths import path_of
from mbsnap.recordings.layouts import ANY_ENTITY
from mbsnap.recordings.pairing import Column, Use
from mbsnap.recordings.sum_findings import Moment, Sums
from mbsnap.recordings.sums import differ_only_without_id
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import Diff, compare_snapshots
from mbsnap.timelines.gaps import EVERY_FRAME_PARTIAL
from mbsnap.values.paths import Path, Pattern, printed


class _WholeMoment(Capture):
    has_values = True

    def __init__(self, moment: Moment) -> None:
        self._moment, self.name = moment, path_of(*moment)

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        return open_moment(self._moment, settings, lazy_from)

    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        return compare_snapshots(read(self), read(server), settings.comparison)


class RecordedMatch:
    """The recordings of one client and the server."""

    def __init__(self, match: Match) -> None:
        [client] = match.clients
        ours, theirs = match.frames[client], match.frames[match.server]
        assert isinstance(ours, Recorded) and isinstance(theirs, Recorded)
        self._client, self._server, self._pairing = ours, theirs, ours.pairing(theirs)
        self._both_have: dict[Column, bool] = {}
        for found in self._pairing.findings:
            if found.severity == "error":
                raise MbsnapError(f"{found.path}: {found.message}", client)
        partial = ours.recording.partial_ticks | theirs.recording.partial_ticks
        self._numbers = [
            number
            for number in match.shared[client]
            if number not in partial or "" in ours.tick(number, theirs, number).checkpoints
        ]
        if not self._numbers:
            raise MbsnapError(EVERY_FRAME_PARTIAL, client)

    def _differences(self, numbers: list[int]) -> Iterator[tuple[int, Difference]]:
        for number in numbers:
            tick = self._client.tick(number, self._server, number)
            for checkpoint, difference in tick.likeliest():
                # Before anything is hidden, a checkpoint of a partial tick may pair with any.
                if not (checkpoint and tick.is_partial):
                    yield number, difference

    def whole_moments(self) -> Iterator[tuple[int, Capture, Capture, tuple[Pattern, ...]]]:
        """Yield each frame that both hold whole, with the members whose sums differ in it."""
        held = set(self._client.recording.held_ticks)
        for number, difference in self._differences([at for at in self._numbers if at in held]):
            if difference.is_whole:
                members = (column for column in difference.columns if column.ids is not None)
                volatile = tuple(Pattern(printed(column.path)) for column in members)
                ours, theirs = map(_WholeMoment, difference.sides)
                yield number, ours, theirs, volatile

    def add_sums(self, calibration: Calibration) -> None:
        """Add what differs only outside the whole frames, and say when the rest differs too."""
        learnt = calibration.members | calibration.orders
        differing: dict[Path, set[int]] = defaultdict(set)
        for number, difference in self._differences(self._numbers):
            for column in difference.columns:
                if column.use in (Use.judged, Use.undescribed):
                    if column.ids is None:
                        self._check_one_sided(column, number, difference, calibration)
                    differing[column.path].add(number)
        for path, evidence in learnt.items():
            # The sums of a blob say nothing of one member in it.
            if within := [frames for other, frames in differing.items() if _covers(path, other)]:
                evidence.frames = evidence.frames.union(*within)
            else:
                evidence.among = list(calibration.frames)
        for path, frames in differing.items():
            if not any(_covers(path, other) or _covers(other, path) for other in learnt):
                calibration.members[path] = Evidence(len(frames), set(frames), flips=None)
        calibration.frames = dict.fromkeys(self._numbers)
        calibration.is_of_recordings = True

    def _check_one_sided(
        self, column: Column, number: int, difference: Difference, calibration: Calibration
    ) -> None:
        """Raise OutOfSync for an entity on one side only, or a blob that no frame explains."""
        sums = Sums(*difference.sides)
        if column.path == ANY_ENTITY:
            is_cosmetic = False
        elif len(column.path) == 1:
            learnt = calibration.members | calibration.orders
            is_cosmetic = any(_covers(column.path, path) for path in learnt)
        elif differ_only_without_id(sums.ours[column.ours], sums.theirs[column.theirs]):
            is_cosmetic = not self._both_ever_have(column)
            if is_cosmetic and column.path not in calibration.spawns:
                calibration.spawns[column.path] = Spawn(next(sums.findings([column])), number)
        else:
            is_cosmetic = True  # a fragment of an entity that both have
        if not is_cosmetic:
            raise OutOfSync(number, list(sums.findings([column])))

    def _both_ever_have(self, column: Column) -> bool:
        """Return whether each peer has the type at some moment. Finding out reads every block."""
        if column not in self._both_have:
            ours, theirs = self._client.recording, self._server.recording
            self._both_have[column] = ours.ever_has(column.ours) and theirs.ever_has(column.theirs)
        return self._both_have[column]


def _covers(outer: Path, inner: Path) -> bool:
    return inner[: len(outer)] == outer
