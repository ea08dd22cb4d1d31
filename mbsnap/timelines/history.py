"""All that a scan has seen so far, a frame at a time."""

from mbsnap.findings import Finding
from mbsnap.results.base import UNCHECKED, DiffResult, Result
from mbsnap.results.merging import UnusedPatterns
from mbsnap.results.timeline import ComparedFrame, Watched
from mbsnap.settings.sifting import Sifter
from mbsnap.timelines.comparing import ClientOutcome, FrameOutcome
from mbsnap.timelines.track import Parting, Track, Verdict


class History:
    """The state of a scan: a track for each client, and the findings that are of no episode."""

    def __init__(self, clients: list[str], sift: Sifter, follows_to_end: bool) -> None:
        """Begin the record of a frame-by-frame comparison of these clients with the server.

        `sift` takes out of each diff the findings that the user has accepted. With
        `follows_to_end`, as for --all, a client is still compared after it has desynced for good.
        """
        self._sift, self._follows_to_end = sift, follows_to_end
        self.tracks = {client: Track(client, follows_to_end) for client in clients}
        # Every client's desyncs, in the order in which they began.
        self.partings: list[Parting] = []
        self.rows: list[ComparedFrame] = []
        self.watched: list[Watched] = []
        self.counts = DiffResult("timeline")  # of what was hidden, with the caveats
        self.first_baselined_frame: int | None = None
        self.unused = UnusedPatterns()
        # By client: the files that could not be read, after some client had diverged.
        self.passed_over: dict[str, list[Finding]] = {client: [] for client in clients}
        self._side_findings: dict[tuple[str, str], Finding] = {}

    @property
    def side_findings(self) -> list[Finding]:
        """Return the findings to report beside the desyncs, such as warnings and unreadable files.

        Only the first of each rule in each member or file is kept, as they may recur in every
        frame.
        """
        return list(self._side_findings.values())

    def add(self, outcome: FrameOutcome) -> dict[str, Verdict]:
        """Record the comparison of one frame, which may begin, extend or end each client's desync.

        `outcome` has each client's diffs and any --watch values. Return each client's `Verdict`,
        its diff without the findings that the user accepts, for the HTML report. A client is left
        out if it is no longer compared, or if the frame shows nothing about it.
        """
        verdicts = {}
        for client, compared in outcome.clients.items():
            track = self.tracks[client]
            # Other processes may have compared on after the scan was done with this client.
            if track.is_followed and (verdict := self._add_to_track(track, compared)):
                verdicts[client] = verdict
        self._add_row(outcome.number)
        self.watched += outcome.watched
        # Files that --watch could not read are reported apart from any desync.
        for unreadable in outcome.unreadable:
            unreadable.details["frame"] = outcome.number
            self._keep_aside(unreadable, unreadable.file)
        return verdicts

    def _add_to_track(self, track: Track, compared: ClientOutcome) -> Verdict | None:
        """Add one client's diffs of a frame (`compared`) to `track`, its record of desyncs so far.

        Return the `Verdict`: the diffs as one, without the findings that the user accepts. Return
        None if the frame lacks the point in the tick at which the client differs, and so would seem
        to end that desync.
        """
        verdict = self._judge(compared)
        diff = verdict.diff
        self.counts.add_counts(diff)
        # Reports say if the user's baseline, a file of accepted findings, hid an earlier fault.
        if diff.baselined and self.first_baselined_frame is None:
            self.first_baselined_frame = verdict.stretch[0]
        if diff.unreadable:
            self._add_unreadable(track.client, verdict)
            return verdict
        if lack := _lack_that_hides_the_episode(track, compared, diff):
            self._keep_aside(lack, lack.member)
            return None
        # The track returns a desync only if one begins in this frame.
        if parting := track.add(verdict):
            self.partings.append(parting)
        elif not verdict.errors:
            # Warnings and notes of a frame that agrees are reported apart from any desync.
            for found in diff.findings:
                self._keep_aside(found, found.member)
        return verdict

    def _judge(self, compared: ClientOutcome) -> Verdict:
        """Join one client's diffs of a frame into a `Verdict`, which says if and where it differs.

        `compared` has the frame numbers, and a diff for each checkpoint, a point in the tick at
        which state was saved. They are joined up to the first that still has an error once the
        user's settings have been applied.
        """
        whole = DiffResult("timeline")
        for position, (checkpoint, diff) in enumerate(compared.diffs.items()):
            for found in diff.findings:
                found.details["frame"] = compared.stretch[0]
            # Apply the user's severities, and drop the findings that the user has accepted.
            self._sift(diff)
            # Notes on idle patterns and on unchecked data are reported apart from any desync.
            self.unused.take_from(diff)
            self._take_out_unchecked(diff)
            whole.add_counts(diff)
            whole.findings += diff.findings
            if errors := [found for found in diff.findings if found.severity == "error"]:
                whole.diagnoses = diff.diagnoses if isinstance(diff, DiffResult) else None
                return Verdict(compared.stretch, whole, errors, checkpoint, position == 0)
        return Verdict(compared.stretch, whole, [], checkpoint="", is_first_checkpoint=False)

    def _take_out_unchecked(self, diff: Result) -> None:
        """Move the findings that only say some data went unchecked out of a frame's diff.

        `_keep_aside` saves them to be reported apart from any desync. Left in the diff, they would
        be taken for a desync.
        """
        for found in diff.findings:
            if found.rule in UNCHECKED:
                self._keep_aside(found, found.member)
        diff.findings = [found for found in diff.findings if found.rule not in UNCHECKED]

    def _add_unreadable(self, client: str, verdict: Verdict) -> None:
        """Note that a client's frame could not be read, which makes the whole run incomplete.

        `verdict` is the failed comparison. If some client has desynced in an earlier frame, the
        scan already has its answer, so the file goes to `passed_over`, which reports treat more
        mildly. Otherwise, or if --all (`_follows_to_end`) asks for every frame, it is reported as
        unreadable.
        """
        # `partings` are the desyncs so far, the earliest first. `stretch[0]` is this frame's
        # number.
        is_after_divergence = self.partings and self.partings[0].frames[0] != verdict.stretch[0]
        if is_after_divergence and not self._follows_to_end:
            self.passed_over[client] += verdict.diff.unreadable
        else:
            # Save each for the report, once per file, as a finding that belongs to no desync.
            for found in verdict.diff.findings:
                self._keep_aside(found, found.file)

    def _keep_aside(self, found: Finding, place: str) -> None:
        """Keep a finding that belongs to no desync for the report, unless it is a repeat.

        `place` is the member's path or the file that it is about. Only the first finding of each
        rule and place is kept, since the same one may come up in every frame.
        """
        self._side_findings.setdefault((found.rule, place), found)

    def _add_row(self, number: int) -> None:
        """Add frame `number` to the report's table of frames, with who differs and how much.

        Each client's record in `tracks` has its `latest` comparison, which may stand for a
        `stretch` of several frames, and its current desync (`parting`), if any. The frame is left
        out if no client was compared in it. It is also left out if those compared all agree while
        some client is still desynced, since the table would then wrongly show a healthy frame.
        """
        errors = {
            client: len(track.latest.errors)
            for client, track in self.tracks.items()
            if track.latest and track.latest.stretch[-1] >= number
        }
        differing = [client for client, count in errors.items() if count]
        # A frame says nothing about a diverged client that lacks it, or is no longer followed.
        is_any_diverged = any(track.parting for track in self.tracks.values())
        if differing or (errors and not is_any_diverged):
            self.rows.append(ComparedFrame(number, sum(errors.values()), differing))


def _lack_that_hides_the_episode(
    track: Track, compared: ClientOutcome, diff: Result
) -> Finding | None:
    """Return the `frame-missing` finding of a frame that only seems to end a desync.

    Example: a client differs at `Combat`, a checkpoint (saved point) in the tick. A later frame
    that lacks `Combat` shows no error, but does not prove that the client agrees again. For any
    other frame, return None. `track` is the client's history, and its `parting` is the current
    desync, if any. `compared` has this frame's diffs by checkpoint, and `diff` is all of them as
    one.
    """
    if not track.parting or track.parting.first.checkpoint in compared.diffs or not diff.ok:
        return None
    return next((found for found in diff.findings if found.rule == "frame-missing"), None)
