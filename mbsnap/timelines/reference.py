"""Chooses the peer that stands in for the server, and checks the frames that a server lacks."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from mbsnap.commands.batch import quietly
from mbsnap.commands.settings import Settings
from mbsnap.commands.sifting import Sifter
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.results import Episode, Reference, TimelineResult
from mbsnap.timelines.match import Match
from mbsnap.timelines.numbers import Span, common, within
from mbsnap.timelines.peers import Peers
from mbsnap.timelines.scan import scan
from mbsnap.timelines.scope import Scope


def choose_reference(peers: Peers, scope: Scope, settings: Settings) -> Reference:
    """Return the peer that most others agree with, and of those the one they agree with longest."""
    names = list(peers.files)
    if len(names) == 2:
        return Reference(names[0], is_by_agreement=False)
    frames = peers.frames()
    scores: dict[str, tuple[int, int]] = {}
    # One that left early would agree with everyone, by having seen little.
    for peer in sorted(names, key=lambda peer: -len(frames[peer])):
        try:
            episodes = _episodes(replace(peers, server=peer), scope.span, scope.shift, settings)
        except MbsnapError:  # it has no frame in common with some other peer
            continue
        first_frames = {episode.client: episode.first_frame for episode in reversed(episodes)}
        agreeing = len(names) - 1 - len(first_frames)
        if 2 * (agreeing + 1) > len(names):  # no peer outside this group can have as many
            return Reference(peer, is_by_agreement=True)
        scores[peer] = agreeing, sum(first_frames.values())
    best = max(filter(scores.__contains__, names), key=scores.__getitem__, default=names[0])
    return Reference(best, is_by_agreement=len(set(scores.values())) > 1)


def desyncs_beyond_the_server(
    match: Match, result: TimelineResult, settings: Settings
) -> Iterator[Finding]:
    """Yield an error if clients that agree with the server differ before or after its frames."""
    diverged = {episode.client for episode in result.episodes}
    servers = match.numbers[match.server]
    for span in ((-inf, servers[0] - 1), (servers[-1] + 1, inf)):
        beyond = {
            client: frames
            for client in match.clients
            if client not in diverged and (frames := within(match.numbers[client], span))
        }
        if len(beyond) < 2:
            continue
        longest = max(beyond, key=lambda client: len(beyond[client]))
        files = {
            client: match.peers.files[client]
            for client, frames in beyond.items()
            if common([frames, beyond[longest]])
        }
        if len(files) < 2:
            continue
        peers = replace(match.peers, files=files, server=longest, has_itself_as_client=False)
        for episode in _episodes(peers, (beyond[longest][0], beyond[longest][-1]), 0, settings)[:1]:
            message = (
                f"it differs from {longest} in frame {episode.first_frame}, which {match.server} "
                f"lacks; to compare those two, pass --server {longest}"
            )
            yield finding("not-compared", episode.client, "", message, frame=episode.first_frame)


def _episodes(peers: Peers, span: Span, shift: int, settings: Settings) -> list[Episode]:
    match = Match(peers, span, shift)
    return scan(match, Scope(), Sifter(settings), 1, quietly, makes_page=False).episodes
