"""Keeps each frame's findings for a page, in memory that does not grow past a budget."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest

from mbsnap.commands.settings import Settings
from mbsnap.findings import Finding
from mbsnap.results import Lane, Result, Run
from mbsnap.timelines.frames import last_in_common
from mbsnap.timelines.match import Match
from mbsnap.timelines.track import Track
from mbsnap.values.paths import with_fragments
from mbsnap.wording import plural

_BUDGET = 6_000_000  # bytes of the page
_IDS = 16  # bytes of a finding's row
_LEAST_SHARE = 20_000  # in a long match, the frames near the cause matter most


class Replay:
    def __init__(self, match: Match, tracks: dict[str, Track], settings: Settings) -> None:
        self.match, self.tracks, self.settings = match, tracks, settings
        self._room, self._frames_left = _BUDGET, sum(map(len, match.shared.values()))
        self._runs: dict[str, list[Run]] = {client: [] for client in tracks}

    def add(self, frame: int, client: str, diff: Result) -> None:
        """Just after the client's track has taken it in."""
        track, runs = self.tracks[client], self._runs[client]
        if diff.unreadable:
            runs.append(Run([frame], None, diff.findings, 0, None))
            return
        episode, parts = track.episode, self.match.pair(client, frame)
        is_first = episode and episode.first_frame == frame  # whose findings the report has anyway
        kept = diff.findings if is_first else self._kept(diff.findings)
        self._frames_left -= len(track.stretch)
        last = last_in_common(*parts)
        checkpoint = track.checkpoint if track.differences else last
        has_values = all(one.at(checkpoint).has_values for one in parts)
        # A map would show as healthy the entities that sums cannot name.
        is_glanced = self.match.has_checksums and bool(episode) and not (is_first or track.goes_on)
        read = partial(self.match.open, client, frame, checkpoint, self.settings)
        remarks = {
            f"This is the state after {checkpoint}.": checkpoint,
            "Later checkpoints were not compared.": checkpoint != last,
            "Only checksums were compared; --all compares its values.": has_values and is_glanced,
            f"The baseline hides {plural(diff.baselined or 0, 'finding')}.": diff.baselined,
        }
        run = Run(
            track.stretch,
            track.differences,
            kept,
            len(diff.findings) - len(kept),
            read if has_values and not is_glanced else None,
            " ".join(text for text, applies in remarks.items() if applies),
        )
        runs.append(run)

    def _kept(self, findings: list[Finding]) -> list[Finding]:
        share = min(max(self._room // max(self._frames_left, 1), _LEAST_SHARE), self._room)
        kept = []
        for one in each_member_in_turn(findings) if share else ():
            size = len(json.dumps([one.severity, one.rule, one.file, one.path, one.message])) + _IDS
            if size > share:
                break
            share, self._room = share - size, self._room - size
            numbers = {key: it for key, it in one.details.items() if isinstance(it, int | float)}
            kept.append(replace(one, details=numbers))  # the other details may be large
        return kept

    def lanes(self) -> Iterator[Lane]:
        match = self.match
        has = {peer: set(numbers) for peer, numbers in match.numbers.items()}

        def why_not(client: str, frame: int) -> str:
            for peer in (client, match.server):
                if frame not in has[peer]:
                    return f"missing from {peer}"
            track = self.tracks[client]
            is_past = not track.is_followed and frame > track.compared[-1]
            why = "the peers have no checksum in common"
            why = why if match.has_checksums else "a checkpoint is missing"
            return "only --all compares it" if is_past else why

        for client, runs in self._runs.items():
            ends = match.numbers[client][0], match.numbers[client][-1]
            yield Lane(client, runs, partial(why_not, client), match.notes(client, *ends))


def each_member_in_turn(findings: list[Finding]) -> Iterator[Finding]:
    """So that a noisy member does not crowd out a rare one. The likeliest cause leads."""
    members = defaultdict(list)
    for one in findings:
        members[one.file, one.rule, with_fragments(one.steps)].append(one)
    groups = sorted(
        members.values(), key=lambda it: (it[0].severity != "error", it[0].cause_rank())
    )
    return filter(None, chain.from_iterable(zip_longest(*groups)))
