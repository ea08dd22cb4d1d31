"""Turns what a scan has followed into finished episodes, each with its diagnoses."""

import gc
from bisect import bisect_left
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cache

from mbsnap.diagnoses.evidence import EpisodeEvidence
from mbsnap.diagnoses.nearby_frames import NearbyFrames
from mbsnap.diagnoses.start_of_match import has_unrelated_seeds
from mbsnap.diagnoses.table import diagnose_episode
from mbsnap.errors import MbsnapError
from mbsnap.matches.frames import Capture
from mbsnap.matches.match import Match
from mbsnap.matches.peer_groups import PeerGroups, faults_of
from mbsnap.matches.several_matches import refuse_strays
from mbsnap.results.episodes import BLIP, Episode
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.track import Parting
from mbsnap.timelines.values_before import add_values_before


def finished_episodes(partings: list[Parting], match: Match, settings: Settings) -> list[Episode]:
    """Return the desyncs that a scan has found, each ready to report and with its likely causes.

    A `Parting` is the scan's running record of frames in which one client differs from the server,
    and an `Episode` is its final form. Raise MbsnapError if one shows that its client belongs to
    another match.

    `match` has all peers' frames, which the search for causes may read and compare again under the
    user's `settings`. Those also say which files count when a client's folder is searched for
    another match's server.
    """
    # Random seeds that are far apart from the start hint at a file of another match.
    seem_unrelated: dict[str, bool] = {}
    for parting in partings:  # only a client's first episode can be from the start
        is_suspect = parting.is_from_the_start and has_unrelated_seeds(parting.first.diff.findings)
        seem_unrelated.setdefault(parting.client, is_suspect)
    refuse_strays(match, seem_unrelated, settings)
    finishers = {client: _Finisher(client, match, settings) for client in seem_unrelated}
    return [finishers[parting.client].finished(parting) for parting in partings]


class _Finisher:
    """Finishes one client's desyncs in order, since each is judged with the one before it."""

    def __init__(self, client: str, match: Match, settings: Settings) -> None:
        """Prepare to finish the desyncs of `client`, whose frames in `match` may be read again."""
        self._match, self._settings = match, settings
        self._previous: Episode | None = None
        self._witness = None
        if match.peers.kind == "recording":
            from mbsnap.timelines.circumstances import Witness  # dumps and logs need none

            self._witness = Witness(match, client)

    def finished(self, parting: Parting) -> Episode:
        """Return the client's next desync, from the scan's record of it, with its likely causes."""
        match, settings = self._match, self._settings
        episode = _undiagnosed(parting, match)
        if self._witness:
            circumstances = self._witness.circumstances(episode, self._previous)
            episode = replace(episode, circumstances=circumstances)
        frames = NearbyFrames(episode, match, settings)
        if not parting.follows_known_faults:  # since the peers did not really agree on those
            add_values_before(episode.findings, frames)
        evidence = EpisodeEvidence(
            episode,
            match,
            settings,
            frames,
            previous=self._previous,
            is_from_the_start=parting.is_from_the_start,
            reordered_since=parting.reordered_since,
        )
        capture, _ = match.captures(episode.client, episode.first_frame, episode.checkpoint)
        diagnoses = [found._replace(file=capture.name) for found in diagnose_episode(evidence)]
        self._previous = replace(episode, diagnoses=diagnoses)
        return self._previous


def _undiagnosed(parting: Parting, match: Match) -> Episode:
    """Turn a scan's running record of one client's desync into the `Episode` that reports use.

    `parting` is that record, and `match` has all peers' frames. This settles when the desync began
    and healed, and whether it counts as lasting. Its diagnoses (likely causes) are so far only
    those of its first frame's diff.
    """
    client, frames, first = parting.client, parting.frames, parting.first
    # A frame neither matches nor heals if its checksums cannot judge the members that differ.
    matched_at = _last_sure_match(parting, match)
    may_go_on = parting.healed_at is not None and _is_unjudged(parting.healed_at, parting, match)
    healed_at = None if may_go_on else parting.healed_at
    ticks = frames[-1] - frames[0] + 1  # which counts those that were not captured
    captures = match.captures(client, frames[0], first.checkpoint)
    return Episode(
        client=client,
        owner=match.peers.owners[client],
        is_of_logs=bool(match.logs),
        frames=frames,
        checkpoint=first.checkpoint,
        matched_at=matched_at,
        healed_at=healed_at,
        may_begin_earlier=matched_at != parting.matched_at,
        may_go_on=may_go_on,
        # A short one that is cut off by the match's end lasts, unless several like it healed.
        is_lasting=ticks > BLIP or (healed_at is None and not parting.is_like_blips),
        findings=first.diff.findings,
        has_values=all(capture.has_values for capture in captures),
        diagnoses=first.diff.diagnoses or [],
        spread=parting.spread,
        healed_before=parting.healed_before,
    )


def _last_sure_match(parting: Parting, match: Match) -> int | None:
    """Return the last frame before a desync in which the client surely agreed, or None.

    The report says that the desync, `parting`, began after this frame. Frames whose checksums could
    not judge the members that later differ are skipped, since it may have begun in those.

    `match` has the peers' frames. The search goes back through those that the client and the server
    both have.
    """
    if parting.matched_at is None:
        return None
    shared = match.shared[parting.client]
    for position in range(bisect_left(shared, parting.matched_at), -1, -1):
        if not _is_unjudged(shared[position], parting, match):
            return shared[position]
    return None


def _is_unjudged(number: int, parting: Parting, match: Match) -> bool:
    """Return whether frame `number`, though it showed no error, may hide part of a desync.

    `parting` is the desync, and the keys of its `spread` are the struct members that differ. If a
    frame has only checksums of those, settings such as --ignore can leave it open whether they
    agree. Such a frame must not be reported as matching or healed.
    """
    frames = match.frames[parting.client]
    return frames.cannot_judge(match.source, number, match.shift, [*parting.spread])


def agreeing_peers(episode: Episode, match: Match, settings: Settings) -> list[list[str]] | None:
    """Return the peers' names, grouped by who agrees with whom in the first frame of a desync.

    `episode` is that desync, and `match` has all peers' frames. The server's group is first.
    Reports use the groups to name the peer that is the odd one out. It is None unless several
    clients have that frame.

    `settings` say how to read the peers' states, and which differences are ignored, tolerated or
    switched off, and so do not split a group.
    """
    number, checkpoint = episode.first_frame, episode.checkpoint
    clients = [client for client in match.clients if match.has(client, number)]
    if len(clients) < 2:
        return None
    _, server = match.captures(episode.client, number, checkpoint)

    @cache
    def read_leader(leader: Capture) -> Snapshot:
        """Return the snapshot of the first peer in a group of peers that agree, opened only once.

        `leader` is that peer's stored state. Each later client may be compared with it, to see
        whether it belongs to the group.
        """
        return leader.open(settings)

    def faults(capture: Capture, leader: Capture) -> frozenset[Hashable]:
        """Return the differences between two peers' stored states, as a set that is empty if none.

        `capture` is a client's, and `leader` that of the first peer in a group of peers that agree.
        `PeerGroups` goes by these sets to choose the client's group.
        """
        if capture.surely_equals(leader, settings):
            return frozenset()
        diff = capture.compare(
            leader,
            settings,
            lambda side: read_leader(side) if side is leader else side.open(settings),
        )
        return faults_of(diff.result, settings)

    groups = PeerGroups(match.server, server, faults)
    for client in clients:
        # Free the last client's snapshot, unless it is cached as the first of a group.
        gc.collect(0)
        capture, _ = match.captures(client, number, checkpoint)
        with suppress(MbsnapError):  # which the scan has reported
            groups.add(client, capture, faults(capture, server))
    return groups.names
