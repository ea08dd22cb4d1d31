"""What a timeline has seen so far, a frame at a time."""

from collections.abc import Sequence

from mbsnap.commands.batch import UnusedPatterns
from mbsnap.commands.sifting import Sifter
from mbsnap.findings import Finding
from mbsnap.results import UNCHECKED, ComparedFrame, DiffResult, Result, TimelineResult
from mbsnap.timelines.match import Match
from mbsnap.timelines.track import Track
from mbsnap.timelines.work import Outcome


class History:
    """Unless it is to go on, the result's counts end with the first frame that differs."""

    def __init__(self, match: Match, sift: Sifter, goes_on: bool) -> None:
        self.sift, self.unused = sift, UnusedPatterns()
        self.tracks = {client: Track(client, goes_on) for client in match.clients}
        self.result = TimelineResult("timeline", went_on=goes_on, has_checksums=match.has_checksums)
        # By client: the files that could not be read, after some client had diverged.
        self.unread: dict[str, list[Finding]] = {client: [] for client in match.clients}
        self.rows: list[ComparedFrame] = []
        self.passed_over: list[int] = []  # frames that were compared, and have no row
        self.differing: set[int] = set()
        self.others: dict[tuple[str, str], Finding] = {}  # one of each kind from other frames

    def counts(self, number: int) -> bool:
        first = self.result.first_divergent_frame
        return self.result.went_on or first is None or number == first

    def add(self, outcome: Outcome) -> dict[str, Result]:
        """Gives each client's diff, as far as it was taken in."""
        number, diffs = outcome.number, {}
        for client, numbers in outcome.stretches.items():
            track = self.tracks[client]
            if track.is_followed and (diff := self._add(track, numbers, outcome.diffs[client])):
                diffs[client] = diff
        here = [one for one in self.tracks.values() if one.stretch and one.stretch[-1] >= number]
        differing = [one.client for one in here if one.differences]
        # A dump that the diverged client lacks says nothing about it.
        is_open = any(one.episode and one.is_followed for one in self.tracks.values())
        if differing or (here and (self.result.has_checksums or not is_open)):
            self.rows.append(ComparedFrame(number, sum(one.differences for one in here), differing))
        elif here:
            self.passed_over.append(number)
        for one in outcome.unreadable:
            one.details["frame"] = number
            self.others.setdefault((one.rule, one.file), one)
        return diffs

    def _add(self, track: Track, numbers: Sequence[int], diffs: dict[str, Result]) -> Result | None:
        number, first = numbers[0], self.result.first_divergent_frame
        whole, checkpoint = self._up_to_the_fault(number, diffs)
        if counts := self.counts(number):
            self.result.add_counts(whole)
        unread = whole.unreadable
        errors = [] if unread else [one for one in whole.findings if one.severity == "error"]
        if track.episode and track.episode.checkpoint not in diffs and whole.ok:
            lack = next((one for one in whole.findings if one.rule == "frame-missing"), None)
            if lack:  # it stops short of where the episode shows, and so is no healing
                self.others.setdefault((lack.rule, lack.member), lack)
                return None
        if not unread and (episode := track.add(numbers, whole, errors, checkpoint)):
            episode.is_from_the_start = (episode.matched_at, checkpoint) == (
                None,
                next(iter(diffs)),
            )
            self.result.episodes.append(episode)
        elif unread and not counts:
            self.unread[track.client] += unread
        elif unread or not errors or first in (None, number):
            for one in whole.findings:
                self.others.setdefault((one.rule, one.file if unread else one.member), one)
        self.differing.update(numbers if errors and counts else ())
        return whole

    def _take_out_unchecked(self, diff: Result) -> None:
        """Keep apart the errors that say what went unchecked, since they begin no episode."""
        for found in diff.findings:
            if found.rule in UNCHECKED:
                self.others.setdefault((found.rule, found.member), found)
        diff.findings = [found for found in diff.findings if found.rule not in UNCHECKED]

    def _up_to_the_fault(self, number: int, diffs: dict[str, Result]) -> tuple[Result, str]:
        """A frame's checkpoints as one result, and the name of the first with an error."""
        whole = DiffResult("timeline")
        for checkpoint, diff in diffs.items():
            for one in diff.findings:
                one.details["frame"] = number
            self.sift(diff)
            self.unused.take_from(diff)
            self._take_out_unchecked(diff)
            whole.add_counts(diff)
            whole.findings += diff.findings
            if not diff.ok:
                whole.diagnoses = diff.diagnoses if isinstance(diff, DiffResult) else None
                return whole, checkpoint
        return whole, ""
