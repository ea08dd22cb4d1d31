"""The timeline command: opens all that was given of a match, scans it, and joins the results."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mbsnap.commands.batch import Progress, quietly
from mbsnap.commands.settings import Settings
from mbsnap.commands.sifting import Sifter
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.results import Reference, TimelineResult
from mbsnap.timelines.finding_peers import Lineup, find_peers
from mbsnap.timelines.match import Match, NothingInSpan
from mbsnap.timelines.mixed import refuse_whole_matches
from mbsnap.timelines.peers import Peers
from mbsnap.timelines.scan import scan
from mbsnap.timelines.scope import Scope


@dataclass
class WholeMatch:
    """A match that is ready to be scanned."""

    main: Match
    others: list[Match] = field(default_factory=list)  # such as the logs beside the dumps
    not_compared: list[Finding] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    reference: Reference | None = None  # if no peer is named like a server

    @property
    def logs(self) -> list[str]:
        return [file for match in (self.main, *self.others) for file in match.logs]


def open_match(paths: Sequence[str], scope: Scope, settings: Settings) -> WholeMatch:
    """Find the peers at these paths, and pair their frames."""
    try:
        lineup = find_peers(paths, scope.server, settings)
        if not lineup.knows_the_server:
            refuse_whole_matches(paths, settings)
        reference = None if lineup.knows_the_server else _reference(lineup, scope, settings)
        if reference:
            lineup = lineup.with_server(reference.peer)
        whole = WholeMatch(Match(lineup.main, scope.span, scope.shift), reference=reference)
    except MbsnapError:
        refuse_whole_matches(paths, settings)
        raise
    for peers in lineup.others:
        try:
            whole.others.append(Match(peers, scope.span, scope.shift))
        except NothingInSpan:
            continue
        except MbsnapError as error:
            whole.not_compared.append(_could_not_compare(peers, error))
    whole.not_compared += map(_left_out, lineup.left_out)
    whole.caveats = [
        f"no other peer has evidence like that in {entry}" for entry in lineup.unpaired
    ]
    return whole


def timeline(
    whole: WholeMatch, scope: Scope, sift: Sifter, jobs: int, progress: Progress, makes_page: bool
) -> TimelineResult:
    """Return where each client differs from the server, and why."""
    result = scan(whole.main, scope, sift, jobs, progress, makes_page)
    # Watched paths and handles are those of the main evidence.
    comparison = replace(sift.settings.comparison, handles_may_be_absent=True)
    lenient = sift._replace(settings=replace(sift.settings, comparison=comparison))
    for match in whole.others:
        try:
            other = scan(match, scope._replace(watch=()), lenient, jobs, progress, makes_page)
        except MbsnapError as error:
            result.findings.append(_could_not_compare(match.peers, error))
        else:
            result.join(other)
    result.findings += whole.not_compared
    result.caveats = list(dict.fromkeys([*(result.caveats or ()), *whole.caveats]))
    result.reference = whole.reference
    return result


def _reference(lineup: Lineup, scope: Scope, settings: Settings) -> Reference:
    """Return the peer that most others agree with, and of those the one they agree with longest."""
    peers = list(lineup.main.files)
    if len(peers) == 2:
        return Reference(peers[0], is_by_agreement=False)
    scope = scope._replace(go_on=False, watch=())
    scores: dict[str, tuple[int, int]] = {}
    for peer in peers:
        try:
            match = Match(lineup.with_server(peer).main, scope.span, scope.shift)
        except MbsnapError:  # it has no frame in common with some other peer
            continue
        result = scan(match, scope, Sifter(settings), 1, quietly, makes_page=False)
        first_frames = {one.client: one.first_frame for one in reversed(result.episodes)}
        agreeing = len(match.clients) - len(first_frames)
        if 2 * (agreeing + 1) > len(peers):  # no other peer can have as many
            return Reference(peer, is_by_agreement=True)
        scores[peer] = agreeing, sum(first_frames.values())
    best = max(scores, key=scores.__getitem__, default=peers[0])
    return Reference(best, is_by_agreement=len(set(scores.values())) > 1)


def _left_out(entry: str) -> Finding:
    message = (
        "it may be a peer, and was left out; put its recording, dumps or log beside the other "
        "peers', or --exclude it"
    )
    return finding("not-compared", entry, "", message)


def _could_not_compare(peers: Peers, error: MbsnapError) -> Finding:
    what = {"recording": "recordings", "dumps": "dumps", "log": "logs"}[peers.kind]
    cause = f"{error.place}: {error.cause}" if error.place else error.cause
    message = f"the {what} were not compared: {cause}"
    return finding("not-compared", error.file or peers.server, "", message)
