"""Goes through one kind of evidence frame by frame, to find where each client differs.

Each client's source first surveys its frames. The schedule hands out those that need comparing,
and the history takes in what came of each. At the end, the partings become finished episodes.
"""

from collections.abc import Iterable
from contextlib import closing
from math import inf

from mbsnap.errors import NotFound
from mbsnap.findings import Finding, finding
from mbsnap.inputs.batch import Progress
from mbsnap.inputs.pool import in_order, processes
from mbsnap.matches.frame_numbers import in_all, in_any
from mbsnap.matches.frames import Survey
from mbsnap.matches.match import Match
from mbsnap.results.episodes import Episode
from mbsnap.results.timeline import Followed, TimelineResult
from mbsnap.settings.run import Settings
from mbsnap.settings.scope import Scope
from mbsnap.settings.sifting import Sifter
from mbsnap.timelines.comparing import compare_frame
from mbsnap.timelines.finishing import agreeing_peers, finished_episodes
from mbsnap.timelines.gaps import early_end, missing_frames
from mbsnap.timelines.history import History
from mbsnap.timelines.replay import Replay
from mbsnap.timelines.schedule import Schedule
from mbsnap.values.paths import Pattern, split


def scan(
    match: Match, scope: Scope, sift: Sifter, jobs: int, progress: Progress, makes_page: bool
) -> TimelineResult:
    """Compare a match's clients with the server frame by frame, and return where they differ.

    This is the core of the commands that hunt desyncs, `timeline` and `triage`. `scope` has the
    paths to watch, and whether to go on past a lasting desync. `sift` removes the findings that the
    user has accepted. `jobs` is the most processes to use, and `progress` shows how far it has
    come. With `makes_page`, the result also keeps what an HTML page shows of each frame.
    """
    settings = sift.settings
    if settings.schema_file or settings.limits_file or settings.redirect_files:
        settings.load()
    watch = tuple(dict.fromkeys(Pattern(path).text for path in scope.watch))
    # A quick first pass finds the frames that compare alike, so that one can stand for many.
    surveys = {
        client: match.frames[client].survey(
            match.source, match.shared[client], match.shift, settings
        )
        for client in match.clients
    }
    history = History(match.clients, sift, scope.follows_to_end)
    schedule = Schedule(match, surveys, history.tracks, sift, watch)
    replay = Replay(match, history.tracks, settings) if makes_page else None

    jobs = processes(jobs) if match.source.is_worth_workers else 1
    tasks = ((task,) for task in schedule.tasks(runs_ahead=jobs > 1))
    with closing(in_order(compare_frame, tasks, settings, jobs)) as outcomes:
        for outcome in progress(outcomes, len(in_any(match.shared.values()))):
            verdicts = history.add(outcome)
            if replay:
                replay.add(verdicts)
            if schedule.is_done():
                break
    _refuse_idle_watches(watch, match, history, settings)

    result = _what_was_compared(match, history, surveys.values())
    result.follows_to_end = scope.follows_to_end
    result.watched = history.watched if watch else None
    # Turn the running records of desyncs into finished ones, with their likely causes.
    if history.partings:
        result.episodes = finished_episodes(history.partings, match, settings)
        result.groups = agreeing_peers(result.episodes[0], match, settings)
    result.diagnoses = result.diagnoses_of_episodes()
    _add_findings(result, match, history, surveys)
    if replay:
        result.lanes, result.shift = replay.lanes, match.shift
    return result


def _refuse_idle_watches(
    watch: tuple[str, ...], match: Match, history: History, settings: Settings
) -> None:
    """Raise NotFound for a --watch path that matched nothing in any frame, with a likely fix.

    A typo would otherwise just show nothing. `watch` has the paths, and `history` is the finished
    scan's record, with the values that it has seen and the frames that it has compared.

    To suggest a path, it opens one of the server's snapshots in `match`. `settings` only say how to
    read that.
    """
    seen = {row.pattern for row in history.watched}
    idle = [pattern for pattern in watch if pattern not in seen]
    if not idle or not history.rows:
        return
    from mbsnap.values.selection import full_path

    # Look in the first frame that has values for the path that the user may have meant.
    for row in history.rows:
        for client in match.clients:
            if not match.has(client, row.number):
                continue
            ours, theirs = match.pair(client, row.number)
            if ours.last.has_values and theirs.last.has_values:
                meant = full_path(theirs.last.open(settings).root.group, split(idle[0]))
                advice = f"did you mean {meant}?" if meant else "see `mbsnap inspect`"
                cause = f"{idle[0]} matches nothing in any frame; {advice}"
                raise NotFound(cause, match.server, "--watch")
    raise NotFound("it needs values, and these frames have only checksums", match.server, "--watch")


def _what_was_compared(match: Match, history: History, surveys: Iterable[Survey]) -> TimelineResult:
    """Begin a timeline's result with how much was compared, but with no findings yet.

    Reports need these counts and the table of frames to say how far they can be trusted. `history`
    is the finished scan's record. `surveys` has the quick first pass over each client's frames, in
    the clients' order, which counts the ignored differences in frames that were then skipped.

    `match` tells which frames each peer has, compared or not, and whether they come from files with
    checksums.
    """
    compared = {client: track.compared for client, track in history.tracks.items()}
    last_frames = {peer: numbers[-1] for peer, numbers in match.numbers.items()}
    end = max(last_frames.values())
    result = TimelineResult(
        "timeline",
        numbers=in_any(match.numbers.values()),
        compared=in_any(compared.values()),
        compared_for_all=in_all(compared.values()),
        followed={
            client: Followed(len(numbers), numbers[-1] if numbers else None)
            for client, numbers in compared.items()
        },
        early_ends={
            peer: match.own_number(peer, last) for peer, last in last_frames.items() if last < end
        },
        has_checksums=not match.source.has_file_per_frame,
        first_baselined_frame=history.first_baselined_frame,
        frames=history.rows,
    )
    result.add_counts(history.counts)
    # The members whose checksums differ, but perhaps only in what the user ignores.
    unjudged = set[str]()
    for survey, followed in zip(surveys, result.followed.values(), strict=True):
        last = -inf if followed.last is None else followed.last  # a survey may have looked further
        result.hidden += sum(count for frame, count in survey.hidden.items() if frame <= last)
        unjudged |= survey.unjudged
    result.unjudged = len(unjudged)
    return result


def _add_findings(
    result: TimelineResult, match: Match, history: History, surveys: dict[str, Survey]
) -> None:
    """Fill in a timeline's findings, and its caveats: sentences on data that was not fully seen.

    `result` already has its desyncs, whose differences come first. `history`, the scan's record,
    and `surveys`, each client's quick first pass, know what went unchecked. A gap after a client
    has desynced for good changes nothing, so it is no error.

    `match` tells which frames each peer has, so that those that one lacks, and an early end, are
    reported too.
    """
    findings = [found for episode in result.episodes for found in episode.findings]
    findings += [*history.side_findings, *history.unused.notes()]
    # No snapshot had to be decoded, which the user may need to know.
    if result.caveats is None and not findings:
        result.caveat_of_no_decoding = match.source.caveat_if_none_decoded
    caveats = result.caveats or []
    of_clients = []
    for client, survey in surveys.items():
        caveats += survey.caveats
        # These are the files that could not be read after some client had already desynced.
        unread = list(map(_as_not_compared, history.passed_over[client]))
        for found in (*survey.findings, *unread, *early_end(match, client, survey.numbers)):
            if not _is_after_the_desync(found, client, result.episodes):
                of_clients.append(found)
        for found in unread:
            if _is_after_the_desync(found, client, result.episodes):
                caveats.append(f"{found.file} was passed over: {found.message}")
    # What is said of the server is said once, however many clients it has met.
    distinct = {(found.rule, found.file, found.path, found.message): found for found in of_clients}
    result.findings = [*findings, *distinct.values(), *missing_frames(match)]
    result.caveats = list(dict.fromkeys(caveats))


def _as_not_compared(unreadable: Finding) -> Finding:
    """Return the finding for an unreadable file as a `not-compared` error.

    It is for a file met after a desync was found. The scan has its answer by then, so the run
    should fail as usual, and not with exit code 2, which means that it could not be done.
    """
    message = f"{unreadable.message}; mend or --exclude this file"
    return finding("not-compared", unreadable.file, "", message, **unreadable.details)


def _is_after_the_desync(found: Finding, client: str, episodes: list[Episode]) -> bool:
    """Return whether a finding is of a frame left unchecked after the client desynced for good.

    Such a gap cannot change the answer, so it is not reported as an error. `episodes` has all
    clients' runs of frames that differ from the server's.
    """
    if found.rule != "not-compared" or found.frame is None:
        return False
    lasting = (episode for episode in episodes if episode.healed_at is None)
    return any(
        episode.client == client and episode.is_under_way_in(found.frame) for episode in lasting
    )
