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
from mbsnap.recordings.column_uses import Use
from mbsnap.recordings.pairing import PairedColumn
from mbsnap.recordings.sum_algebra import differ_only_without_id
from mbsnap.results.episodes import END_OF_TICK
from mbsnap.values.paths import Path

_TELLING = Use.judged, Use.undescribed  # the columns that no setting of the user's applies to


class _Meaning(Enum):
    """What it means for a healthy match that a column's sums differ."""

    cosmetic = auto()
    spawn = auto()  # one peer has entities without an id, of a type that the other never has
    desync = auto()


def learn_from_sums(pair: RecordingPair, numbers: list[int], calibration: Calibration) -> None:
    """Add to `calibration` the differences that a healthy match's checksums show.

    `calibration` lists harmless differences, for a config to ignore. So far it comes only from the
    few frames with full values in `pair`, a client's recording and the server's. The checksums of
    the ticks in `numbers` show every tick in which a listed member differs, and further members to
    list. Raise OutOfSync for an entity on one side only, or for a blob (state outside the entities)
    whose difference no full frame explains.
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
    """Yield which checksums differ between two recordings, at each checkpoint of the tick `number`.

    `pair` is the client's recording and the server's, and a checkpoint is a named point in a tick
    at which the game took checksums. If a recording lacks some of them, only the tick's end is
    used, so that no member is judged to differ because the wrong points were paired.
    """
    tick = pair.tick(number)
    for checkpoint, difference in tick.likeliest():
        # Of several moments from `BeginUnchanged`, the last has all the differences.
        if interlude := tick.interludes.get(checkpoint):
            yield pair.difference(*interlude.last_pair)
        # With some missing, checkpoints that share a name cannot be told apart.
        elif checkpoint == END_OF_TICK or not tick.is_partial:
            yield difference


class _SumsScan:
    """Finds in which ticks each column differs, and stops at what no healthy match has."""

    def __init__(self, pair: RecordingPair, calibration: Calibration) -> None:
        """Prepare to find harmless differences in the per-tick checksums of a healthy match.

        `pair` is a client's recording and the server's. `calibration` collects what the generated
        config will ignore. It already has the members and list orders that differed in the few
        frames with full values. The scan adds to its `spawns`: entities, such as sparks, that only
        one side has.
        """
        self._pair, self._spawns = pair, calibration.spawns
        self._learnt = [*calibration.members, *calibration.orders]
        self._ticks_by_path: dict[Path, set[int]] = defaultdict(set)
        self._both_have: dict[PairedColumn, bool] = {}

    def ticks_by_path(self, numbers: list[int]) -> dict[Path, set[int]]:
        """Return the ticks in which the client's and the server's checksums differ, by path.

        Each key is the path of a member or a struct type, and the one that differs first comes
        first. Only the ticks in `numbers` are read. The `calibrate` command has its config ignore
        these paths, as harmless. Raise OutOfSync for a real desync.
        """
        # For speed, the sweep compares a whole run of ticks, a leg, at once. It watches only the
        # checksums that none of the user's settings affect.
        sweep = Sweep(self._pair)
        sweep.watch([column for column in self._pair.columns.columns if column.use in _TELLING])
        for leg in sweep.legs(numbers):
            if not self._add_at_once(leg, sweep):
                for number in leg.numbers:
                    self._add_tick(number)
        return self._ticks_by_path

    def _add_at_once(self, leg: Leg, sweep: Sweep) -> bool:
        """Try to note in bulk the ticks in which the client's and server's checksums differ.

        `leg` is some ticks in a row that both recorded. `sweep` compares them all at once, which is
        much quicker. The ticks are noted by member, to learn what a config should ignore. Return
        False, with nothing noted, if the caller must go tick by tick. That is so for a difference
        that has not been seen before, that means a real desync, or in ticks that were run again.
        """
        # The plan says which checksums pair up. Without one, they cannot be compared in bulk.
        if not leg.plan:
            return False
        if leg.plan.reruns:
            return sweep.surely_agrees(leg)
        differences = list(sweep.differences(leg))
        if not all(map(self._is_nothing_new, differences)):
            return False
        for unequal in differences:
            self._ticks_by_path[unequal.column.path].update(unequal.ticks)
        return True

    def _is_nothing_new(self, unequal: UnequalSums) -> bool:
        """Return whether some unequal checksums only repeat a known, harmless difference.

        `unequal` has the client's checksums (`ours`) and the server's (`theirs`) of one member or
        struct type, over several ticks. On True the caller notes those ticks in bulk, which is
        quicker than looking at each.
        """
        column = unequal.column
        if column.path not in self._ticks_by_path:
            return False
        sums = set(zip(unequal.ours, unequal.theirs, strict=True))
        meanings = {self._meaning(column, ours, theirs) for ours, theirs in sums}
        # A spawn is an entity that only one side has. The first of its kind must be noted singly.
        is_new_spawn = _Meaning.spawn in meanings and column.path not in self._spawns
        return not is_new_spawn and _Meaning.desync not in meanings

    def _add_tick(self, number: int) -> None:
        """Note which recorded checksums differ between client and server in the tick `number`.

        The match is meant to be healthy, so the generated config will ignore the members that they
        cover. Also note any new kind of harmless entity that only one side spawns, such as a spark.
        Raise OutOfSync for a difference that no healthy match has.
        """
        for difference in differences_in(self._pair, number):
            # A column is one checksum. Those that the user's settings affect are skipped.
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
        """Judge two unequal checksums as harmless state, a harmless one-sided entity, or a desync.

        The generated config will ignore the first two kinds, and a desync stops the run. `ours` is
        the client's checksum and `theirs` the server's. `column` says what they cover: all entity
        ids, the ids that have one type of data struct, a member, or a blob of state outside the
        entities.
        """
        if column.is_of_entities or column.is_of_tasks:
            return _Meaning.desync
        if column.is_of_a_blob:
            # It is harmless only if full values have shown a harmless difference inside the blob.
            is_explained = any(_covers(column.path, path) for path in self._learnt)
            return _Meaning.cosmetic if is_explained else _Meaning.desync
        # Entities without an id, such as sparks, are harmless if one side never has their type.
        if column.is_of_a_type and differ_only_without_id(ours, theirs):
            return _Meaning.desync if self._both_ever_have(column) else _Meaning.spawn
        return _Meaning.cosmetic  # a member, or a fragment of an entity that both have

    def _both_ever_have(self, type_ids: PairedColumn) -> bool:
        """Return whether client and server each have an entity with some struct type, at any tick.

        If so, such an entity on a single side is a desync, and no mere visual effect. `type_ids`
        gives the number of that type's checksum in the client's recording (`ours`) and the server's
        (`theirs`). The answer is cached, since it may take reading both whole.
        """
        if type_ids not in self._both_have:
            client, server = self._pair.client, self._pair.server
            both_have = client.ever_has(type_ids.ours) and server.ever_has(type_ids.theirs)
            self._both_have[type_ids] = both_have
        return self._both_have[type_ids]


def _covers(outer: Path, inner: Path) -> bool:
    """Return whether the path `inner` in a snapshot is `outer` itself, or lies inside it.

    This tells whether a differing checksum is explained by a member that is already known to differ
    harmlessly between client and server.
    """
    return inner[: len(outer)] == outer
