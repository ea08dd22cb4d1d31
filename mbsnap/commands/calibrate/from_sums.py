"""What calibrate learns from two recordings' sums.

They cover the whole match, but cannot show which bits or items of a member differ.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto

from mbsnap.commands.calibrate.calibration import Calibration, OutOfSync, Spawn
from mbsnap.commands.calibrate.variations import Variation
from mbsnap.matches.recorded_passes import Difference, RecordingPair
from mbsnap.matches.recorded_sweep import Leg, Sweep, UnequalSums
from mbsnap.recordings.moments import END_OF_TICK
from mbsnap.recordings.pairing import PairedColumn, Use
from mbsnap.recordings.sum_algebra import differ_only_without_id
from mbsnap.values.paths import Path

_TELLING = Use.judged, Use.undescribed  # the columns that no setting of the user's applies to


class _Meaning(Enum):
    """What it means for a healthy match that a column's sums differ."""

    cosmetic = auto()
    spawn = auto()  # one peer has entities without an id, of a type that the other never has
    desync = auto()


def learn_from_sums(pair: RecordingPair, numbers: list[int], calibration: Calibration) -> None:
    """Complete a calibration with the checksums in `pair`, a client's recording and the server's.

    So far it has seen only the few frames with full values. The checksums of the ticks in `numbers`
    add every tick in which its members differ, and the members that differ only in other frames.
    Raise OutOfSync for an entity on one side only, or for a blob (state outside the entities) whose
    difference no full frame explains.
    """
    learnt = calibration.members | calibration.orders
    ticks_by_path = _SumsScan(pair, calibration).ticks_by_path(numbers)
    for path, variation in learnt.items():
        within = [ticks for other, ticks in ticks_by_path.items() if _covers(path, other)]
        if within:
            variation.frames = variation.frames.union(*within)
        else:  # as for one member in a blob, of which the blob's sums say nothing
            variation.visible_in = list(calibration.frames)
    for path, ticks in ticks_by_path.items():
        if not any(_covers(path, other) or _covers(other, path) for other in learnt):
            calibration.members[path] = Variation(len(ticks), ticks, flipped_bits=None)
    calibration.frames = dict.fromkeys(numbers)


def differences_in(pair: RecordingPair, number: int) -> Iterator[Difference]:
    """Yield which checksums differ between two recordings, at each point of the tick `number`.

    `pair` is the client's recording and the server's. If a recorder has dropped some of the tick's
    points, only its end is used, so that calibrate never learns from points that were wrongly
    paired.
    """
    tick = pair.tick(number)
    for checkpoint, difference in tick.likeliest():
        # Before anything is hidden, a checkpoint of a partial tick may pair with any of its name.
        if checkpoint == END_OF_TICK or not tick.is_partial:
            yield difference


class _SumsScan:
    """Finds in which ticks each column differs, and stops at what no healthy match has."""

    def __init__(self, pair: RecordingPair, calibration: Calibration) -> None:
        """Prepare to compare the checksums in `pair`, a client's recording and the server's.

        `calibration` has the members that full frames have shown to differ harmlessly. The scan
        adds to its `spawns`, the cosmetic entities that only one side has.
        """
        self._pair, self._spawns = pair, calibration.spawns
        self._learnt = [*calibration.members, *calibration.orders]
        self._ticks_by_path: dict[Path, set[int]] = defaultdict(set)
        self._both_have: dict[PairedColumn, bool] = {}

    def ticks_by_path(self, numbers: list[int]) -> dict[Path, set[int]]:
        """Return, by member or type, the ticks in `numbers` where its checksums differ.

        Calibrate learns from this what differs between client and server over the whole match. The
        path that differs first comes first. Raise OutOfSync for a real desync.
        """
        sweep = Sweep(self._pair)
        sweep.watch([column for column in self._pair.columns.columns if column.use in _TELLING])
        for leg in sweep.legs(numbers):
            if not self._add_at_once(leg, sweep):
                for number in leg.numbers:
                    self._add_tick(number)
        return self._ticks_by_path

    def _add_at_once(self, leg: Leg, sweep: Sweep) -> bool:
        """Try to note in one go which checksums differ in `leg`, a run of ticks of two recordings.

        `sweep` compares them in bulk, which is much quicker. Return False, with nothing noted, if
        the caller must go tick by tick: they cannot be compared so, or show something new or
        harmful.
        """
        if not leg.plan:
            return False
        differences = list(sweep.differences(leg))
        if not all(map(self._is_nothing_new, differences)):
            return False
        for unequal in differences:
            self._ticks_by_path[unequal.column.path].update(unequal.ticks)
        return True

    def _is_nothing_new(self, unequal: UnequalSums) -> bool:
        """Return whether some unequal checksums only repeat a known, harmless difference.

        `unequal` has the client's and the server's checksums of one member or type, over several
        ticks. If so, calibrate can note those ticks in bulk, without looking at each.
        """
        column = unequal.column
        if column.path not in self._ticks_by_path:
            return False
        sums = set(zip(unequal.ours, unequal.theirs, strict=True))
        meanings = {self._meaning(column, ours, theirs) for ours, theirs in sums}
        is_new_spawn = _Meaning.spawn in meanings and column.path not in self._spawns
        return not is_new_spawn and _Meaning.desync not in meanings

    def _add_tick(self, number: int) -> None:
        """Note which checksums differ between client and server in the tick `number`.

        Calibrate will hide those. Also note any new kind of cosmetic entity that only one side
        spawns. Raise OutOfSync for a difference that no healthy match has.
        """
        for difference in differences_in(self._pair, number):
            columns = [column for column in difference.columns if column.use in _TELLING]
            if not columns:
                continue
            sums = difference.sums()
            for column in columns:
                meaning = self._meaning(column, *sums.of(column))
                if meaning is _Meaning.desync:
                    raise OutOfSync(number, list(sums.findings([column])))
                if meaning is _Meaning.spawn and column.path not in self._spawns:
                    self._spawns[column.path] = Spawn(next(sums.findings([column])), number)
                self._ticks_by_path[column.path].add(number)

    def _meaning(self, column: PairedColumn, ours: int, theirs: int) -> _Meaning:
        """Judge two unequal checksums as cosmetic state, a one-sided entity, or a desync.

        Calibrate hides the first two, and stops at the last. `ours` is the client's checksum and
        `theirs` the server's. `column` says what they cover: all entity ids, the ids that have one
        type, a member, or a blob of state outside the entities.
        """
        if column.is_of_entities:
            return _Meaning.desync
        if column.is_of_a_blob:
            is_explained = any(_covers(column.path, path) for path in self._learnt)
            return _Meaning.cosmetic if is_explained else _Meaning.desync
        if column.is_of_a_type and differ_only_without_id(ours, theirs):
            return _Meaning.desync if self._both_ever_have(column) else _Meaning.spawn
        return _Meaning.cosmetic  # a member, or a fragment of an entity that both have

    def _both_ever_have(self, type_ids: PairedColumn) -> bool:
        """Return whether client and server each have an entity with some type, at any time.

        If so, one on a single side is a desync, and no cosmetic effect. `type_ids` is the checksum
        column that stands for the type in both recordings. The answer is cached, since it may take
        reading them whole.
        """
        if type_ids not in self._both_have:
            client, server = self._pair.client, self._pair.server
            both_have = client.ever_has(type_ids.ours) and server.ever_has(type_ids.theirs)
            self._both_have[type_ids] = both_have
        return self._both_have[type_ids]


def _covers(outer: Path, inner: Path) -> bool:
    """Return whether the path `inner` in a snapshot is `outer` itself, or lies inside it.

    Calibrate asks this to tell whether a differing checksum belongs to a member that it knows of.
    """
    return inner[: len(outer)] == outer
