"""Keeps each frame's findings for a page, in memory that does not grow past a budget."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mbsnap.comparison.divergence import each_member_in_turn
from mbsnap.findings import Finding
from mbsnap.matches.frames import last_in_common
from mbsnap.matches.match import Match
from mbsnap.results.timeline import Lane, Run
from mbsnap.settings.run import Settings
from mbsnap.timelines.track import Track, Verdict
from mbsnap.wording import plural

# All in bytes of the page.
_BUDGET = 6_000_000
_ROW_OVERHEAD = 16  # what a finding takes besides its text
_LEAST_SHARE = 20_000  # for one frame: in a long match, the frames near the cause matter most


class Replay:
    """What a page shows of each frame that a scan compares."""

    def __init__(self, match: Match, tracks: dict[str, Track], settings: Settings) -> None:
        """Begin to collect what the HTML page shows of each frame of a match, within a size budget.

        `tracks` has each client's record of compared frames, which the scan keeps up to date.
        `settings` is for opening snapshots again when the page draws them.
        """
        self._match, self._tracks, self._settings = match, tracks, settings
        self._room, self._frames_left = _BUDGET, sum(map(len, match.shared.values()))
        self._runs: dict[str, list[Run]] = {client: [] for client in tracks}

    def add(self, verdicts: dict[str, Verdict]) -> None:
        """Keep how each client compares with the server in one frame, for the HTML page.

        `verdicts` has those comparisons, by client. Each is stored as a `Run`, the page's entry for
        frames in a row that share one result. `_tracks` has each client's record of desyncs. Add
        the verdicts there just before this call, since this looks there for where a desync begins.
        """
        for client, verdict in verdicts.items():
            track = self._tracks[client]
            if verdict.diff.unreadable:
                run = Run(verdict.stretch[:1], None, verdict.diff.findings, left_out=0, read=None)
            else:
                # `latest` is this verdict, cut to the frames that the track has taken in.
                run = self._run_of(track, track.latest or verdict)
            self._runs[client].append(run)

    def lanes(self) -> Iterator[Lane]:
        """Yield a lane for each client: its strip of frames in the HTML page's timeline.

        A lane has the runs of frames that were compared, a function that says why any other frame
        was not, and the notes that the game recorded along the way.
        """
        match = self._match
        for client, runs in self._runs.items():
            numbers = match.numbers[client]
            notes = match.notes(client, numbers[0], numbers[-1])
            yield Lane(client, runs, partial(self._why_not_compared, client), notes)

    def _run_of(self, track: Track, verdict: Verdict) -> Run:
        """Return what the HTML page shows of some consecutive frames of one client.

        Each of the frames compares with the server in the same way, and `verdict` is that one
        result. It was just added to `track`, the client's history so far. The `Run` has the
        findings that fit the page, and a function that opens the snapshots if they can be drawn.
        """
        number, findings = verdict.stretch[0], verdict.diff.findings
        begins_episode = track.parting is not None and track.parting.frames[0] == number
        # The report has a desync's first findings anyway, so those cost no more.
        kept = findings if begins_episode else self._as_many_as_fit(findings)
        self._frames_left -= len(verdict.stretch)

        frames = self._match.pair(track.client, number)
        # Show the saved point in the tick that differs, or else the last that both peers have.
        last_checkpoint = last_in_common(*frames)
        checkpoint = verdict.checkpoint if verdict.errors else last_checkpoint
        ours, theirs = (frame.at(checkpoint) for frame in frames)
        has_values = ours.has_values and theirs.has_values
        # Without --all, a desync's later frames get only a quick look, perhaps at checksums alone.
        was_glanced_at = bool(verdict.errors) and not (begins_episode or track.follows_to_end)
        values_went_unread = has_values and was_glanced_at and ours.glance_skips_values

        remark = _remark(checkpoint, last_checkpoint, values_went_unread, verdict.diff.baselined)
        read = None
        # Without compared values, a map would draw entities that differ as healthy.
        if has_values and not values_went_unread:
            read = partial(self._match.open, track.client, number, checkpoint, self._settings)
        left_out = len(findings) - len(kept)
        return Run(verdict.stretch, len(verdict.errors), kept, left_out, read, remark)

    def _as_many_as_fit(self, findings: list[Finding]) -> list[Finding]:
        """Return small copies of as many of one frame's findings as the HTML page has room for.

        The frame gets a share of the bytes that are left, and what it uses is deducted. This keeps
        the page of a long match, and the memory that it takes, from growing without limit.
        """
        even_share = self._room // max(self._frames_left, 1)
        share = min(max(even_share, _LEAST_SHARE), self._room)
        if not share:
            return []
        kept = []
        for found in each_member_in_turn(findings):
            texts = [found.severity, found.rule, found.file, found.path, found.message]
            size = len(json.dumps(texts)) + _ROW_OVERHEAD
            if size > share:
                break
            share -= size
            self._room -= size
            numbers = {
                key: value for key, value in found.details.items() if isinstance(value, int | float)
            }
            kept.append(replace(found, details=numbers))  # the other details may be large
        return kept

    def _why_not_compared(self, client: str, frame: int) -> str:
        """Return a few words for the HTML page on why a client was not compared in a frame.

        The page has a strip of frames for each client, and these words explain a gap in it.
        """
        for peer in (client, self._match.server):
            if not self._match.has(peer, frame):
                return f"missing from {peer}"
        track = self._tracks[client]
        # The scan stops comparing a client once it has desynced for good.
        if not track.is_followed and frame > track.compared[-1]:
            return "only --all compares it"
        # Any other reason depends on the kind of file that the server's frames come from.
        return self._match.source.why_not_compared


def _remark(
    checkpoint: str, last_checkpoint: str, values_went_unread: bool, baselined: int | None
) -> str:
    """Return the HTML page's sentences on how much of a frame was compared, or "" if all was.

    `checkpoint` names the point in the tick whose state the page shows ("" for the end), and
    `last_checkpoint` the last that both peers saved. `values_went_unread` says that checksums were
    compared in place of values. `baselined` counts the findings that the user's baseline, a file of
    accepted ones, hides.
    """
    sentences = []
    if checkpoint:
        sentences.append(f"This is the state after {checkpoint}.")
    if checkpoint != last_checkpoint:
        sentences.append("Later checkpoints were not compared.")
    if values_went_unread:
        sentences.append("Only checksums were compared; --all compares its values.")
    if baselined:
        sentences.append(f"The baseline hides {plural(baselined, 'finding')}.")
    return " ".join(sentences)
