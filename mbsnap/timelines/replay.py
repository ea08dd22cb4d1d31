"""Keeps each frame's findings for a page, in memory that does not grow past a budget."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest

from mbsnap.commands.settings import Settings
from mbsnap.findings import Finding
from mbsnap.results import ComparedFrame, FrameSummary, Result
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.match import Match
from mbsnap.timelines.numbers import together
from mbsnap.values.paths import with_fragments

_BUDGET = 6_000_000  # bytes of the page
_LEAST_SHARE = 20_000  # in a long match, the frames near the cause matter most


class Replay:
    def __init__(self, match: Match, settings: Settings, frames: int) -> None:
        self.match, self.settings = match, settings
        self._room, self._frames_left = _BUDGET, frames
        self._kept: dict[int, tuple[list[Finding], int]] = {}
        self._unreadable: dict[int, set[str]] = defaultdict(set)  # clients
        self._warned: dict[int, list[str]] = defaultdict(list)
        self._files: dict[tuple[int, str], str] = {}  # of the checkpoint that differs

    def add(self, frame: int, diffs: dict[str, Result]) -> None:
        share = min(max(self._room // max(self._frames_left, 1), _LEAST_SHARE), self._room)
        self._frames_left -= 1
        findings = [one for diff in diffs.values() for one in diff.findings]
        for peer, diff in diffs.items():
            if diff.unreadable:
                self._unreadable[frame].add(peer)
            elif not diff.ok:
                self._files[frame, peer] = diff.failures[0].file
            elif any(one.severity == "warning" and one.steps for one in diff.findings):
                self._warned[frame].append(peer)
        kept = []
        for one in each_member_in_turn(findings) if share else ():
            size = len(json.dumps([one.severity, one.rule, one.file, one.path, one.message]))
            if size > share:
                break
            share, self._room = share - size, self._room - size
            numbers = {key: it for key, it in one.details.items() if isinstance(it, int | float)}
            kept.append(replace(one, details=numbers))  # the other details may be large
        if findings:
            self._kept[frame] = kept, len(findings) - len(kept)

    def summaries(self, rows: list[ComparedFrame], last: float) -> Iterator[FrameSummary]:
        """Every frame that any peer has, up to the last. Of checksums, those that were compared."""
        match, compared = self.match, {row.number: row for row in rows}
        for frame in compared if match.has_checksums else together(match.numbers.values()):
            if frame > last:
                return
            unreadable, row = self._unreadable.get(frame, set()), compared.get(frame)
            absent = [peer for peer in match.numbers if not match.has(peer, frame)]
            faults = [f"missing from {peer}" for peer in absent]
            faults += ["a file is unreadable"] * bool(unreadable)
            readable = [peer for peer in match.clients if peer not in (*absent, *unreadable)]
            warned = self._warned.get(frame, [])
            peers = (row.clients + warned or readable[:1]) if row else ()
            clients = {peer: partial(self._open, frame, peer) for peer in peers}
            findings, left_out = self._kept.get(frame, ([], 0))
            differences = row.differences if row else None
            yield FrameSummary(frame, differences, faults, findings, left_out, dict(clients))

    def _open(self, frame: int, peer: str) -> list[Snapshot]:
        parts = self.match.pair(peer, frame)[0].checkpoints.items()
        file = self._files.get((frame, peer))
        checkpoint = next((name for name, part in parts if part.name == file), None)
        return [side.open(self.settings) for side in self.match.pair(peer, frame, checkpoint)]


def each_member_in_turn(findings: list[Finding]) -> Iterator[Finding]:
    """So that a noisy member does not crowd out a rare one. The likeliest cause leads."""
    members = defaultdict(list)
    for one in findings:
        members[one.file, one.rule, with_fragments(one.steps)].append(one)
    groups = sorted(
        members.values(), key=lambda it: (it[0].severity != "error", it[0].cause_rank())
    )
    return filter(None, chain.from_iterable(zip_longest(*groups)))
