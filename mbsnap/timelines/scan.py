"""The timeline command: the first frame at which a client and the server differ."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby

from mbsnap.commands.batch import Progress, in_order, merge
from mbsnap.commands.settings import Settings
from mbsnap.commands.sifting import Sifter
from mbsnap.errors import NotFound
from mbsnap.findings import Finding, finding
from mbsnap.results import DiffResult, TimelineResult, Watched
from mbsnap.timelines.history import History
from mbsnap.timelines.match import Match
from mbsnap.timelines.replay import Replay
from mbsnap.timelines.work import Work, work_on
from mbsnap.values.paths import Pattern, split


def timeline(
    match: Match,
    settings: Settings,
    go_on: bool,
    patterns: Sequence[str],
    jobs: int,
    progress: Progress,
    sift: Sifter,
    makes_page: bool,
) -> TimelineResult:
    if settings.schema_file or settings.redirect_files:
        settings.load()
    watch = tuple(dict.fromkeys(Pattern(one).text for one in patterns))
    history, replay = History(sift), Replay(match, settings) if makes_page else None
    result, watched = history.result, list[Watched]()
    # Identical bytes need no decoding, but for once to check what the settings say of them.
    must_decode = settings.comparison.handles or (
        settings.schema_file and settings.schema.unreflected
    )

    def is_comparing() -> bool:
        return go_on or not result.episodes

    def work() -> Iterator[tuple[Work]]:
        for number in match.frames:
            is_decoded = bool(must_decode) and number == match.frames[0]
            frames = match.clients_at(number), match.server[number]
            yield (Work(number, *frames, watch, is_comparing(), is_decoded),)

    with closing(in_order(work_on, work(), settings, jobs)) as outcomes:
        for outcome in progress(outcomes, len(match.frames)):
            if is_comparing():
                history.add(outcome.number, outcome.diffs)
                if replay:
                    replay.add(outcome.number, outcome.diffs)
            watched += outcome.watched
            history.add_unreadable(outcome.number, outcome.unreadable)
            if not (is_comparing() or watch):
                break
    seen = {row.pattern for row in watched}
    for pattern in (one for one in watch if one not in seen and result.frames):
        raise _never_seen(pattern, match, result.frames[0].number, settings)
    _conclude(match, history, settings)
    result.spread, result.watched = history.spread() if go_on else None, watched if watch else None
    if replay:
        result.summaries = lambda: replay.summaries(result.frames)
    return result


def _never_seen(pattern: str, match: Match, number: int, settings: Settings) -> NotFound:
    from mbsnap.values.selection import full_path

    meant = full_path(match.server[number].open(settings).root.group, split(pattern))
    advice = f"did you mean {meant}?" if meant else "see `mbsnap inspect`"
    cause = f"{pattern} matches nothing in any frame; {advice}"
    return NotFound(cause, match.server_name, "--watch")


def _conclude(match: Match, history: History, settings: Settings) -> None:
    result, divergence = history.result, merge(DiffResult(""), history.divergence.values())
    findings = [*divergence.findings, *history.others.values(), *history.unused.notes()]
    result.findings, result.diagnoses = [*findings, *_missing(match)], divergence.diagnoses or []
    if result.caveats is None and not findings:
        result.caveats = ["every frame had identical bytes, so none was decoded"]
    result.caveats = list(dict.fromkeys(result.caveats or ()))
    compared = set.intersection(*(history.compared[client] for client in match.clients))
    result.frames_not_compared = len(set().union(*match.peers.values()) - compared)
    lasts = {peer: max(frames) for peer, frames in match.peers.items()}
    result.early_ends = {
        peer: match.own_number(peer, end)
        for peer, end in lasts.items()
        if end < max(lasts.values())
    }
    if (first := result.first_divergent_frame) is None:
        return
    from mbsnap.commands.comparing import diff_peers
    from mbsnap.timelines.shift import diagnose_shift

    for client, diff in history.divergence.items():
        if shift := diagnose_shift(match, client, first, diff.findings, settings):
            result.diagnoses.insert(0, shift)
    if len(clients := list(match.clients_at(first))) > 1:
        result.groups = diff_peers(
            clients,
            match.server_name,
            settings,
            lambda peer, how: match.peers[peer][first].open(how),
        ).groups


def _missing(match: Match) -> Iterator[Finding]:
    """One warning for each run of frames that a peer lacks."""
    everyone = sorted({frame for frames in match.peers.values() for frame in frames})
    for peer, frames in match.peers.items():
        for present, group in groupby(everyone, frames.__contains__):
            if not present:
                run = [match.own_number(peer, frame) for frame in group]
                which = (
                    f"frame {run[0]}"
                    if len(run) == 1
                    else f"{len(run):,} frames, {run[0]} to {run[-1]}"
                )
                message = f"this folder lacks {which}"
                yield finding("frame-missing", peer, "", message, frame=run[0], count=len(run))
