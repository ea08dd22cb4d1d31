"""What a timeline has seen so far, a frame at a time."""

from collections import defaultdict

from mbsnap.commands.batch import UnusedPatterns
from mbsnap.commands.sifting import Sifter
from mbsnap.findings import Finding
from mbsnap.results import ComparedFrame, Episode, Result, Spread, TimelineResult
from mbsnap.values.paths import Path, by_fragment, printed


class History:
    def __init__(self, sift: Sifter) -> None:
        self.sift, self.unused = sift, UnusedPatterns()
        self.result = TimelineResult("timeline")  # with the episodes, frames and counts so far
        self.divergence: dict[str, Result] = {}  # by client, in the first frame that differs
        self.others: dict[tuple[str, str], Finding] = {}  # one of each kind from other frames
        self.compared: dict[str, set[int]] = defaultdict(set)  # by client
        self._spread: dict[Path, list[int]] = {}  # by member: its first frame, and its count
        self._last_matches: dict[str, int] = {}
        self._lasting: dict[str, Episode] = {}

    def add(self, frame: int, diffs: dict[str, Result]) -> None:
        found = {client: self._differences(frame, client, diff) for client, diff in diffs.items()}
        counts = {client: count for client, count in found.items() if count is not None}
        for client, count in counts.items():
            self.compared[client].add(frame)
            self._follow(client, frame, bool(count))
        differing = [client for client, count in counts.items() if count]
        # A frame that the diverged client lacks says nothing about it.
        if differing or (counts and not self._lasting):
            self.result.frames.append(ComparedFrame(frame, sum(counts.values()), differing))

    def add_unreadable(self, frame: int, findings: list[Finding]) -> None:
        for one in findings:
            one.details["frame"] = frame
            self.others.setdefault((one.rule, one.file), one)

    def spread(self) -> list[Spread]:
        return [Spread(printed(member), *entry) for member, entry in self._spread.items()]

    def _follow(self, client: str, frame: int, differs: bool) -> None:
        episode = self._lasting.get(client)
        if not differs:
            self._last_matches[client] = frame
            if episode:
                self._lasting.pop(client).healed_at = frame
        elif episode:
            episode.last_frame = frame
        else:
            self._lasting[client] = Episode(client, frame, frame, self._last_matches.get(client))
            self.result.episodes.append(self._lasting[client])

    def _differences(self, frame: int, client: str, diff: Result) -> int | None:
        """None when a file cannot be read."""
        for one in diff.findings:
            one.details["frame"] = frame
        self.sift(diff)
        self.unused.take_from(diff)
        self.result.add_counts(diff)
        unread, is_first = diff.unreadable, not self.result.episodes
        errors = [] if unread else [one for one in diff.findings if one.severity == "error"]
        for one in sorted(errors, key=Finding.cause_rank):
            entry = self._spread.setdefault(by_fragment(one.steps), [frame, 0])
            entry[1] += one.details.get("count", 1)
        if is_first and errors:
            self.divergence[client] = diff
        elif is_first or unread:
            for one in diff.findings:
                self.others.setdefault((one.rule, one.file if unread else one.member), one)
        return None if unread else len(errors)
