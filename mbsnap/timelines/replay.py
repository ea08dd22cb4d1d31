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
from mbsnap.values.paths import with_fragments

_BUDGET = 6_000_000  # bytes of the page
_LEAST_SHARE = 20_000  # in a long match, the frames near the cause matter most


class Replay:
    def __init__(self, match: Match, settings: Settings) -> None:
        self.match, self.settings = match, settings
        self._room, self._frames_left = _BUDGET, len(match.frames)
        self._kept: dict[int, tuple[list[Finding], int]] = {}
        self._unreadable: dict[int, set[str]] = defaultdict(set)  # clients
        self._warned: dict[int, list[str]] = defaultdict(list)
        self._last = match.frames[0]

    def add(self, frame: int, diffs: dict[str, Result]) -> None:
        share = min(max(self._room // self._frames_left, _LEAST_SHARE), self._room)
        self._last, self._frames_left = frame, self._frames_left - 1
        findings = [one for diff in diffs.values() for one in diff.findings]
        for peer, diff in diffs.items():
            if diff.unreadable:
                self._unreadable[frame].add(peer)
            elif any(one.severity == "warning" and one.steps for one in diff.findings):
                self._warned[frame].append(peer)
        kept = []
        for one in _each_member_in_turn(findings) if share else ():
            size = len(json.dumps([one.severity, one.rule, one.file, one.path, one.message]))
            if size > share:
                break
            share, self._room = share - size, self._room - size
            numbers = {key: it for key, it in one.details.items() if isinstance(it, int | float)}
            kept.append(replace(one, details=numbers))  # the other details may be large
        if findings:
            self._kept[frame] = kept, len(findings) - len(kept)

    def summaries(self, rows: list[ComparedFrame]) -> Iterator[FrameSummary]:
        """Every frame that any peer has, as far as the comparison went."""
        match, compared = self.match, {row.number: row for row in rows}
        listed = match.peers
        for frame in sorted(set().union(*listed.values())):
            if frame > self._last and self._frames_left:
                return
            unreadable, row = self._unreadable.get(frame, set()), compared.get(frame)
            faults = [f"missing from {peer}" for peer in listed if frame not in listed[peer]]
            faults += ["a file is unreadable"] * bool(unreadable)
            readable = [peer for peer in match.clients_at(frame) if peer not in unreadable]
            warned = self._warned.get(frame, [])
            peers = (row.clients + warned or readable[:1]) if row else ()
            clients = {peer: partial(self._open, frame, peer) for peer in peers}
            findings, left_out = self._kept.get(frame, ([], 0))
            differences = row.differences if row else None
            yield FrameSummary(frame, differences, faults, findings, left_out, dict(clients))

    def _open(self, frame: int, peer: str) -> list[Snapshot]:
        sides = self.match.clients[peer], self.match.server
        return [side[frame].open(self.settings) for side in sides]


def _each_member_in_turn(findings: list[Finding]) -> Iterator[Finding]:
    """So that a noisy member does not crowd out a rare one. The likeliest cause leads."""
    members = defaultdict(list)
    for one in findings:
        members[one.file, one.rule, with_fragments(one.steps)].append(one)
    groups = sorted(
        members.values(), key=lambda it: (it[0].severity != "error", it[0].cause_rank())
    )
    return filter(None, chain.from_iterable(zip_longest(*groups)))
