"""Goes through one kind of evidence frame by frame, to find where each client differs."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from heapq import merge
from itertools import groupby, islice
from math import inf
from operator import itemgetter

from mbsnap import shortcuts
from mbsnap.commands.batch import Progress, in_order
from mbsnap.commands.settings import Settings
from mbsnap.commands.sifting import Sifter
from mbsnap.errors import NotFound
from mbsnap.findings import Finding, finding
from mbsnap.results import BLIP, ComparedFrame, Followed, TimelineResult, Watched
from mbsnap.timelines.frames import Checksums, Survey
from mbsnap.timelines.gaps import early_end, missing_frames
from mbsnap.timelines.history import History
from mbsnap.timelines.match import Match
from mbsnap.timelines.numbers import common, together
from mbsnap.timelines.replay import Replay
from mbsnap.timelines.scope import Scope
from mbsnap.timelines.work import Work, work_on
from mbsnap.values.paths import Pattern, split

NONE_DECODED = "every pair of dumps had identical bytes, so none was decoded"


def scan(
    match: Match, scope: Scope, sift: Sifter, jobs: int, progress: Progress, makes_page: bool
) -> TimelineResult:
    settings, go_on = sift.settings, scope.go_on
    if settings.schema_file or settings.limits_file or settings.redirect_files:
        settings.load()
    watch = tuple(dict.fromkeys(Pattern(one).text for one in scope.watch))
    surveys = {client: _survey(match, client, settings) for client in match.clients}
    history, count = History(match, sift, go_on), len(together(match.shared.values()))
    replay = Replay(match, history.tracks, settings) if makes_page else None
    result, watched, tracks = history.result, list[Watched](), history.tracks
    # Identical bytes need no decoding, but for once to check what the settings say of them.
    must_decode = settings.comparison.handles or (
        settings.schema_file and settings.schema.unreflected
    )

    def stretches(client: str) -> Iterator[tuple[int, str, Sequence[int]]]:
        longest = 1 if sift.baseline else None if go_on else BLIP + 1
        for numbers in _stretches(surveys[client], longest):
            yield numbers[0], client, numbers
            if not (watch or tracks[client].is_followed):
                return

    def work() -> Iterator[tuple[Work]]:
        steps = groupby(merge(*map(stretches, match.clients), key=itemgetter(0)), itemgetter(0))
        for at, (number, step) in enumerate(steps):
            here = {client: numbers for _, client, numbers in step}
            followed = {one: numbers for one, numbers in here.items() if tracks[one].is_followed}
            if names := list(here if watch else followed):
                clients = {one: match.frames[one][number] for one in names}
                server = match.frames[match.server][number + match.shift]
                in_episode = [one for one in followed if tracks[one].episode and not go_on]
                flags = bool(must_decode and not at), bool(sift.baseline)
                yield (Work(number, followed, clients, server, watch, in_episode, *flags),)

    with closing(in_order(work_on, work(), settings, 1 if match.has_checksums else jobs)) as done:
        for outcome in progress(done, count):
            for client, diff in history.add(outcome).items():
                if replay:
                    replay.add(outcome.number, client, diff)
            watched += outcome.watched
            if not (watch or any(one.is_followed for one in tracks.values())):
                break
    seen = {row.pattern for row in watched}
    for pattern in (one for one in watch if one not in seen and history.rows):
        raise _never_seen(pattern, match, history.rows, settings)
    _count(match, history, surveys)
    _conclude(match, history, surveys, settings)
    result.watched = watched if watch else None
    if replay:
        result.lanes, result.shift = replay.lanes, match.shift
    return result


def _survey(match: Match, client: str, settings: Settings) -> Survey:
    """Without checksums, no frame is known to compare like another."""
    ours, numbers = match.frames[client], match.shared[client]
    if isinstance(ours, Checksums):
        return ours.survey(match.frames[match.server], numbers, match.shift, settings)
    return Survey(numbers, range(1, len(numbers) + 1))


def _stretches(survey: Survey, longest: int | None) -> Iterator[Sequence[int]]:
    """Runs of frames that compare alike. Those that differ are no longer than `longest`."""
    start = 0
    for mark, group in groupby(survey.marks):
        most = (longest if mark else None) if shortcuts.enabled else 1
        while size := len(list(islice(group, most))):
            yield survey.numbers[start : start + size]
            start += size


def _never_seen(
    pattern: str, match: Match, rows: list[ComparedFrame], settings: Settings
) -> NotFound:
    from mbsnap.values.selection import full_path

    pairs = (
        match.pair(one, row.number)
        for row in rows
        for one in match.clients
        if match.has(one, row.number)
    )
    if not (frame := next((two for one, two in pairs if one.has_values and two.has_values), None)):
        return NotFound(
            "it needs values, and these frames have only checksums", match.server, "--watch"
        )
    meant = full_path(frame.open(settings).root.group, split(pattern))
    advice = f"did you mean {meant}?" if meant else "see `mbsnap inspect`"
    cause = f"{pattern} matches nothing in any frame; {advice}"
    return NotFound(cause, match.server, "--watch")


def _count(match: Match, history: History, surveys: dict[str, Survey]) -> None:
    result, first = history.result, history.result.first_divergent_frame
    end = inf if first is None or result.went_on else first

    compared = [track.compared for track in history.tracks.values()]
    result.rows, result.differing = history.rows, history.differing
    result.compared, result.compared_for_all = together(compared), common(compared)
    if history.passed_over:
        result.compared = sorted(set(result.compared).difference(history.passed_over))
    result.numbers = together(match.numbers.values())
    result.hidden += sum(n for one in surveys.values() for at, n in one.hidden.items() if at <= end)
    result.unjudged = len(set().union(*(one.unjudged for one in surveys.values())))
    lasts = {peer: numbers[-1] for peer, numbers in match.numbers.items()}
    result.early_ends = {
        peer: match.own_number(peer, last)
        for peer, last in lasts.items()
        if last < max(lasts.values())
    }
    result.followed = {
        client: Followed(len(one.compared), one.compared[-1] if one.compared else None)
        for client, one in history.tracks.items()
    }


def _conclude(
    match: Match, history: History, surveys: dict[str, Survey], settings: Settings
) -> None:
    result = history.result
    result.diagnoses = []
    if result.episodes:
        from mbsnap.timelines.causes import explain

        explain(match, result, settings)
    findings = [found for episode in result.episodes for found in episode.findings]
    findings += [*history.others.values(), *history.unused.notes()]
    if result.caveats is None and not (findings or match.has_checksums):
        result.caveats = [NONE_DECODED]
    caveats = result.caveats or []
    of_clients = []
    for client, survey in surveys.items():
        caveats += survey.caveats
        unread = [_passed_over(found) for found in history.unread[client]]
        for found in (*survey.findings, *unread, *early_end(match, client, survey.numbers)):
            if not _is_after_the_desync(found, client, result):
                of_clients.append(found)
        for found in unread:
            if _is_after_the_desync(found, client, result):
                caveats.append(f"{found.file} was passed over: {found.message}")
    # What is said of the server is said once, however many clients it has met.
    findings += {(one.rule, one.file, one.path, one.message): one for one in of_clients}.values()
    result.findings = [*findings, *missing_frames(match)]
    result.caveats = list(dict.fromkeys(caveats))


def _passed_over(unreadable: Finding) -> Finding:
    message = f"{unreadable.message}; mend or --exclude this file"
    return finding("not-compared", unreadable.file, "", message, **unreadable.details)


def _is_after_the_desync(found: Finding, client: str, result: TimelineResult) -> bool:
    """Return whether this went unchecked where the client had already parted for good."""
    frame = found.details.get("frame")
    if found.rule != "not-compared" or frame is None:
        return False
    return any(
        episode.client == client and episode.healed_at is None and episode.first_frame <= frame
        for episode in result.episodes
    )
