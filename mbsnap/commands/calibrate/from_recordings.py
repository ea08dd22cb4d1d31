"""What calibrate learns from two recordings: first from their whole frames, then from their sums.

Only values show which bits of a member differ, or that a list is just in another order. The sums
say which frames and types are worth opening for that.
"""

import gc
from collections.abc import Iterator

from mbsnap import shortcuts
from mbsnap.commands.calibrate.calibration import Calibration, Lesson, OutOfSync
from mbsnap.commands.calibrate.comparing import lesson_of
from mbsnap.commands.calibrate.from_sums import differences_in, learn_from_sums
from mbsnap.commands.calibrate.local_calls import local_advice
from mbsnap.errors import MbsnapError
from mbsnap.inputs.batch import Progress
from mbsnap.matches.match import Match
from mbsnap.matches.recorded import Recorded
from mbsnap.matches.recorded_passes import Difference, RecordingPair
from mbsnap.matches.recorded_values import open_frame
from mbsnap.recordings.column_uses import SHOWN, Use
from mbsnap.recordings.columns import WholeFrame, read_frame
from mbsnap.recordings.narrowing import FrameNarrower, can_narrow
from mbsnap.recordings.shared_ids import SwapFinder
from mbsnap.results.episodes import END_OF_TICK
from mbsnap.settings.run import Settings
from mbsnap.timelines.gaps import EVERY_FRAME_PARTIAL
from mbsnap.values.paths import Pattern, printed


def learn_from_recordings(match: Match, settings: Settings, progress: Progress) -> Calibration:
    """Return what differs harmlessly between the recordings of a match's one client and its server.

    The `calibrate` command turns that into a config of differences to ignore. A recording has
    checksums for every tick and full values for a few, and both are used. `progress` may show a
    bar. Raise OutOfSync for a desync, and MbsnapError if they cannot be compared.

    `settings` give the schema for the values, and say how to pair items and which differences the
    user already hides.
    """
    [client] = match.clients
    # The client's recording, and the server's.
    ours, theirs = match.frames[client], match.source
    assert isinstance(ours, Recorded) and isinstance(theirs, Recorded)
    pair = ours.beside(theirs, shift=0)
    for found in pair.columns.findings:
        if found.rule == "layout-differs" and found.severity == "error":
            raise MbsnapError(f"{found.path}: {found.message}", client)
    # A tick that was recorded only in part is of use only if both sides have its end.
    numbers = [
        number
        for number in match.shared[client]
        if number not in pair.partial_ticks or END_OF_TICK in pair.tick(number).checkpoints
    ]
    if not numbers:
        raise MbsnapError(EVERY_FRAME_PARTIAL, client)

    calibration = Calibration(settings.comparison)
    calibration.is_of_recordings = True
    for found in pair.columns.findings:
        if found.rule == "local-differs":
            calibration.caveats[f"{found.path}: {found.message}"] = None
    learner, whole = _FrameLearner(pair, calibration, settings), list(_whole_frames(pair, numbers))
    for number, difference in progress(whole, len(whole)):
        gc.collect(0)  # the last frame's snapshots
        learner.learn(number, difference)
    learn_from_sums(pair, numbers, calibration)
    calibration.local_advice = local_advice(pair, numbers, calibration, settings.comparison)
    return calibration


def _whole_frames(pair: RecordingPair, numbers: list[int]) -> Iterator[tuple[int, Difference]]:
    """Yield the points in the ticks `numbers` at which client and server both recorded full values.

    `pair` is their two recordings. Most points have only checksums, but only values show how a
    member differs, and so how much of it a config should ignore. Each comes as its tick's number
    and a `Difference`, which locates it in both recordings and lists the unequal checksums.
    """
    for number in filter(pair.whole_ticks.__contains__, numbers):
        for difference in differences_in(pair, number):
            if difference.is_whole:
                yield number, difference


class _FrameLearner:
    """Teaches a calibration what differs in whole frames, and opens as little of them as it can."""

    def __init__(self, pair: RecordingPair, calibration: Calibration, settings: Settings) -> None:
        """Prepare to compare the fully saved frames in `pair`, client's and server's recordings.

        Their harmless differences are added to `calibration`, from which a config that ignores them
        is made. This also decides whether the recordings and `settings` allow the shortcut of
        comparing only a few entities of each frame.
        """
        self._pairing, self._calibration, self._settings = pair.columns, calibration, settings
        self._swap_finder = SwapFinder(pair.columns, (*SHOWN, Use.undescribed))
        self._layouts = [*pair.client.layouts, *pair.server.layouts]
        self._may_narrow = (
            shortcuts.enabled
            and not pair.columns.has_unlike_layouts  # or a member may be on one side, with no sums
            and can_narrow(self._layouts, settings.comparison)
        )
        # A caveat names the schema's unrecorded members, of every type that a frame has.
        self._needs_every_type = bool(settings.schema_file and settings.schema.unreflected)

    def learn(self, number: int, difference: Difference) -> None:
        """Note how client and server differ in one fully recorded frame, for the config to ignore.

        `number` is its tick, and `difference` locates it in both recordings and lists the unequal
        checksums. Raise OutOfSync for a real desync.
        """
        # For speed, compare just a few typical entities, if both sides have the same entity ids.
        if self._may_narrow and not self._pairing.entities_may_differ(difference.columns):
            try:
                self._learn_from_excerpts(number, difference)
                return
            except OutOfSync:
                pass  # it will be raised again, with every fault and not just their stand-ins
        frames = read_frame(difference.client), read_frame(difference.server)
        self._calibration.add(self._lesson(number, difference, *frames))

    def _learn_from_excerpts(self, number: int, difference: Difference) -> None:
        """Note a recorded frame's harmless differences, by comparing only a few typical entities.

        That finds the same members for the config to ignore as the whole frame would, far more
        quickly. `number` is the tick. `difference` locates the frame in the client's recording and
        the server's, and its `columns`, the unequal checksums, say which struct types to read.
        """
        # Entities that share an id can swap values without changing any checksum.
        swapped = self._swap_finder.types_with_unlike_rows(difference.client, difference.server)
        differing = {*difference.columns, *swapped}
        types = {column.type_key for column in differing if column.use is not Use.hidden}
        # A blob (state outside the entities) is always read. It may hold units' orders and
        # references to entities, which count even where it does not differ.
        wanted = {
            key
            for layout in self._layouts
            if layout.key in types or layout.is_blob or self._needs_every_type
            for key in (layout.key, *layout.member_keys)
        }
        if not wanted:
            self._calibration.frames[number] = None
            return

        frames = read_frame(difference.client, wanted), read_frame(difference.server, wanted)
        narrower = FrameNarrower(frames, self._pairing, differing, self._settings.comparison)
        # The remark on C++ members that are never saved must cover types without a difference too.
        if self._needs_every_type:
            narrower.keep_a_row_of_every_type()
        lesson = self._lesson_of_excerpts(number, difference, narrower)
        # If a setting such as a tolerance did not hide the typical values, compare the rest too.
        if narrower.widen_for(lesson.findings, has_redirects=bool(self._settings.redirect_files)):
            lesson = self._lesson_of_excerpts(number, difference, narrower)
        self._calibration.add(lesson)

    def _lesson_of_excerpts(
        self, number: int, difference: Difference, narrower: FrameNarrower
    ) -> Lesson:
        """Return how client and server differ in a few entities that stand for a whole frame.

        That saves time in learning what a config should ignore. `narrower` holds both peers'
        frames, and leaves out the entities that are equal, or that differ just as a kept one does.
        The `Lesson` has the differences, and counts of those left out. `number` is the tick, and
        `difference` locates the frame in both recordings.
        """
        client, server, left_out = narrower.excerpts()
        lesson = self._lesson(number, difference, client, server)
        # A pattern that matches nothing here may well match what was left out.
        findings = [found for found in lesson.findings if not found.is_of_an_unused_pattern]
        return lesson._replace(findings=findings, left_out=left_out)

    def _lesson(
        self, number: int, difference: Difference, client: WholeFrame, server: WholeFrame
    ) -> Lesson:
        """Open a recorded frame of `client` and `server` as snapshots, and return how they differ.

        Each may be all of its frame or a part. The `Lesson` lists the differences, from which a
        config of paths to ignore is made. `number` is the tick. `difference` locates the frame in
        both recordings and lists the members with unequal checksums. As those differ anyway, they
        are not used to tell which client entity is which server entity.
        """
        ours = open_frame(difference.client, self._settings, part=client)
        theirs = open_frame(difference.server, self._settings, part=server)
        members = (column for column in difference.columns if column.type_ids)
        volatile = tuple(Pattern(printed(column.path)) for column in members)
        return lesson_of(ours, theirs, number, self._calibration, self._settings, volatile)
