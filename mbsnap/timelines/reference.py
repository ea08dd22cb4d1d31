"""Chooses the peer that stands in for the server, and checks the frames that a server lacks."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.inputs.batch import quietly
from mbsnap.matches.frame_numbers import in_all, within
from mbsnap.matches.match import Match
from mbsnap.matches.peers import Peers
from mbsnap.results.episodes import Episode
from mbsnap.results.timeline import Reference, TimelineResult
from mbsnap.settings.run import Settings
from mbsnap.settings.scope import Scope, Span
from mbsnap.settings.sifting import Sifter
from mbsnap.timelines.scan import scan


class _Support(NamedTuple):
    """How well the other peers agree with one. More is better."""

    agreeing: int  # how many never differ from it
    time_to_part: int  # the sum of the frames in which the rest first do


def choose_reference(peers: Peers, scope: Scope, settings: Settings) -> Reference:
    """Return the peer to compare the others with, in a match where none is named like a server.

    It is the one that most others agree with, and of those the one they agree with longest, as
    trial scans show. Of two peers it is the first. `peers` has each one's files, and `scope` the
    frames that the user asked for.

    `settings` tell the trial scans how to read the frames, and which differences count as
    disagreeing.
    """
    names = list(peers.files)
    if len(names) == 2:
        return Reference(names[0], is_by_agreement=False)
    frames = peers.frames()
    support: dict[str, _Support] = {}
    # One that left early would agree with everyone, by having seen little.
    for peer in sorted(names, key=lambda peer: len(frames[peer]), reverse=True):
        try:
            episodes = _episodes(replace(peers, server=peer), scope.span, scope.shift, settings)
        except MbsnapError:  # it has no frame in common with some other peer
            continue
        first_frames = {episode.client: episode.first_frame for episode in reversed(episodes)}
        agreeing = len(names) - 1 - len(first_frames)
        if 2 * (agreeing + 1) > len(names):  # no peer outside this group can have as many
            return Reference(peer, is_by_agreement=True)
        # Rank it by how many never differ from it, and then by how late the others first do.
        support[peer] = _Support(agreeing, sum(first_frames.values()))
    candidates = [peer for peer in names if peer in support]
    best = max(candidates, key=support.__getitem__, default=names[0])
    return Reference(best, is_by_agreement=len(set(support.values())) > 1)


def desyncs_beyond_the_server(
    match: Match, result: TimelineResult, settings: Settings
) -> Iterator[Finding]:
    """Yield an error if clients that agree with the server differ before or after its frames.

    `result` is their comparison with the server, which cannot see such a desync. Example: the
    server's dumps end with frame 500, and two clients part in frame 620.

    `match` has each peer's files and frame numbers. Those clients are compared with one of their
    own in a further scan, for which `settings` say how to read the frames and which differences
    count.
    """
    diverged = {episode.client for episode in result.episodes}
    healthy = [client for client in match.clients if client not in diverged]
    servers = match.numbers[match.server]
    for span in ((-inf, servers[0] - 1), (servers[-1] + 1, inf)):
        beyond = {client: within(match.numbers[client], span) for client in healthy}
        if not any(beyond.values()):
            continue
        # The client with the most frames there stands in for the server, in a scan of its own.
        longest = max(beyond, key=lambda client: len(beyond[client]))
        its_frames = beyond[longest]
        files = {
            client: match.peers.files[client]
            for client, frames in beyond.items()
            if in_all([frames, its_frames])
        }
        if len(files) < 2:
            continue
        peers = replace(match.peers, files=files, server=longest, has_itself_as_client=False)
        if episodes := _episodes(peers, (its_frames[0], its_frames[-1]), 0, settings):
            client, frame = episodes[0].client, episodes[0].first_frame
            message = (
                f"it differs from {longest} in frame {frame}, which {match.server} "
                f"lacks; to compare those two, pass --server {longest}"
            )
            yield finding("not-compared", client, "", message, frame=frame)


def _episodes(peers: Peers, span: Span, shift: int, settings: Settings) -> list[Episode]:
    """Return the runs of frames in which a peer differs from `peers.server`, silently.

    Callers use this scan to try out another peer as the server. `span` is the first and last frame,
    and `shift` is added to a client's frame number to get the server's. `settings` say how to read
    the frames, and their ignored paths, tolerances and severities apply. A baseline, the user's
    file of accepted findings, does not: those differences count here.
    """
    match = Match(peers, span, shift)
    return scan(match, Scope(), Sifter(settings), 1, quietly, makes_page=False).episodes
