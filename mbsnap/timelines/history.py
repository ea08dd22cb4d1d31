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

        `sift` takes out of each diff what the user has excused. With `follows_to_end`, as for
        --all, a client is still compared after it has desynced for good.
        """
        self._sift, self._follows_to_end = sift, follows_to_end
        self.tracks = {client: Track(client, follows_to_end) for client in clients}
        self.partings: list[Parting] = []  # every client's, by first frame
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

        Return each client's `Verdict`, its diff without what the user has excused, for the HTML
        page. A client is left out if it is no longer compared, or if the frame shows nothing about
        it.
        """
        verdicts = {}
        for client, compared in outcome.clients.items():
            track = self.tracks[client]
            # Workers may have gone further than the client is followed.
            if track.is_followed and (verdict := self._add_to_track(track, compared)):
                verdicts[client] = verdict
        self._add_row(outcome.number)
        self.watched += outcome.watched
        for unreadable in outcome.unreadable:
            unreadable.details["frame"] = outcome.number
            self._keep_aside(unreadable, unreadable.file)
        return verdicts

    def _add_to_track(self, track: Track, compared: ClientOutcome) -> Verdict | None:
        """Judge one client's diffs of a frame, and add that to `track`, its record so far.

        Return the `Verdict`: the diffs as one, without what the user has excused. Return None if
        the frame lacks the point in the tick at which the client differs, and so would fake a
        healing.
        """
        verdict = self._judge(compared)
        diff = verdict.diff
        self.counts.add_counts(diff)
        if diff.baselined and self.first_baselined_frame is None:
            self.first_baselined_frame = verdict.stretch[0]
        if diff.unreadable:
            self._add_unreadable(track.client, verdict)
            return verdict
        if lack := _lack_that_hides_the_episode(track, compared, diff):
            self._keep_aside(lack, lack.member)
            return None
        if parting := track.add(verdict):
            self.partings.append(parting)
        elif not verdict.errors:
            for found in diff.findings:
                self._keep_aside(found, found.member)
        return verdict

    def _judge(self, compared: ClientOutcome) -> Verdict:
        """Apply the user's severities and baseline to one client's diffs of a frame, and join them.

        There is a diff for each checkpoint, a point in the tick at which state was saved. The
        `Verdict` covers them up to the first that still has an error, and says if and where the
        client differs.
        """
        whole = DiffResult("timeline")
        for position, (checkpoint, diff) in enumerate(compared.diffs.items()):
            for found in diff.findings:
                found.details["frame"] = compared.stretch[0]
            self._sift(diff)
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

        They are still reported, on the side. Left in the diff, they would be taken for a desync.
        """
        for found in diff.findings:
            if found.rule in UNCHECKED:
                self._keep_aside(found, found.member)
        diff.findings = [found for found in diff.findings if found.rule not in UNCHECKED]

    def _add_unreadable(self, client: str, verdict: Verdict) -> None:
        """Note that a client's frame could not be read, which makes the whole run incomplete.

        `verdict` is the failed comparison. Once some client has diverged, the answer is known, so
        the frame is only listed as passed over, unless --all has asked for every frame.
        """
        is_after_divergence = self.partings and self.partings[0].frames[0] != verdict.stretch[0]
        if is_after_divergence and not self._follows_to_end:
            self.passed_over[client] += verdict.diff.unreadable
        else:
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

        It goes by each client's latest comparison. The frame is left out if no client was compared
        in it, or if it would seem to agree only because a desynced client was not.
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
    """Return a frame's `frame-missing` finding if that lack may hide a desync, or else None.

    A client that differs after the checkpoint `Combat` has not healed in a frame that stops before
    `Combat`. `track.parting` is the client's current desync, if any. `compared` has this frame's
    diffs by checkpoint (a saved point in the tick), and `diff` is all of them as one.
    """
    if not track.parting or track.parting.first.checkpoint in compared.diffs or not diff.ok:
        return None
    return next((found for found in diff.findings if found.rule == "frame-missing"), None)
