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
        """Begin a history. `sift` takes out of each diff what the user has excused."""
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
        """Return the findings outside episodes: the first of each rule in each member or file."""
        return list(self._side_findings.values())

    def add(self, outcome: FrameOutcome) -> dict[str, Verdict]:
        """Take in what came of one frame, and return the verdicts that count, by client."""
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
        """Take in one client's frame, and return its verdict; or None if it shows nothing."""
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
        """Return a frame's checkpoints as one verdict, up to the first with an unexcused error."""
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
        """Keep aside a diff's errors that say what went unchecked, since they begin no episode."""
        for found in diff.findings:
            if found.rule in UNCHECKED:
                self._keep_aside(found, found.member)
        diff.findings = [found for found in diff.findings if found.rule not in UNCHECKED]

    def _add_unreadable(self, client: str, verdict: Verdict) -> None:
        """Note a frame that could not be read, which makes the whole run incomplete.

        After the first divergence it is only passed over, unless --all has asked for every frame.
        """
        is_after_divergence = self.partings and self.partings[0].frames[0] != verdict.stretch[0]
        if is_after_divergence and not self._follows_to_end:
            self.passed_over[client] += verdict.diff.unreadable
        else:
            for found in verdict.diff.findings:
                self._keep_aside(found, found.file)

    def _keep_aside(self, found: Finding, place: str) -> None:
        """Keep a finding that is of no episode, unless its rule already has one for that place."""
        self._side_findings.setdefault((found.rule, place), found)

    def _add_row(self, number: int) -> None:
        """Add a frame to the table of frames, unless it would show a healing that was not seen."""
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
    """Return a frame's `frame-missing` finding, if it agrees only for lack of a checkpoint.

    A client that differs after `Combat` has not healed in a frame that stops before `Combat`.
    """
    if not track.parting or track.parting.first.checkpoint in compared.diffs or not diff.ok:
        return None
    return next((found for found in diff.findings if found.rule == "frame-missing"), None)
