"""The timeline command: where each client differs from the server, and why."""

from bisect import bisect_right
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
from mbsnap.timelines.history import History
from mbsnap.timelines.match import Match
from mbsnap.timelines.numbers import common, together
from mbsnap.timelines.replay import Replay
from mbsnap.timelines.scope import Scope
from mbsnap.timelines.work import Work, work_on
from mbsnap.values.paths import Pattern, split


def timeline(
    match: Match, scope: Scope, sift: Sifter, jobs: int, progress: Progress, makes_page: bool
) -> TimelineResult:
    settings, go_on = sift.settings, scope.go_on
    if settings.schema_file or settings.redirect_files:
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
    _conclude(match, history, list(surveys.values()), settings)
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

    def counted(numbers: list[int]) -> list[int]:
        return numbers[: bisect_right(numbers, end)]

    compared = [counted(one.compared) for one in history.tracks.values()]
    result.frames = [row for row in history.rows if row.number <= end]
    result.frames_compared = len(together(compared)) - len(counted(history.passed_over))
    result.numbers = together(match.numbers.values())
    result.frames_not_compared = len(result.numbers) - len(common(compared))
    result.divergent_frames = len(history.differing) if result.went_on else int(first is not None)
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


def _conclude(match: Match, history: History, surveys: list[Survey], settings: Settings) -> None:
    result = history.result
    findings = [one for episode in result.episodes for one in episode.findings]
    findings += [*history.others.values(), *history.unused.notes()]
    findings += {
        (one.file, one.path, one.message): one for it in surveys for one in it.findings
    }.values()
    caveats = [*match.caveats, *(one for it in surveys for one in it.caveats)]
    if match.spare_logs and not result.episodes:
        caveats.append(f"the dumps were compared, but not the logs, such as {match.spare_logs[0]}")
    result.findings = findings + ([] if match.has_checksums else list(_missing(match)))
    if result.caveats is None and not (findings or match.has_checksums):
        result.caveats = ["every frame had identical bytes, so none was decoded"]
    unread = (f"{one.file} was passed over: {one.message}" for one in result.unread)
    result.caveats = list(dict.fromkeys([*(result.caveats or ()), *caveats, *unread]))
    result.diagnoses = []
    if result.episodes:
        from mbsnap.timelines.causes import explain

        explain(match, result, settings)


def _missing(match: Match) -> Iterator[Finding]:
    """One warning for each run of frames that a peer lacks."""
    everyone = together(match.numbers.values())
    for peer, numbers in match.numbers.items():
        for present, group in groupby(everyone, set(numbers).__contains__):
            if not present:
                run = [match.own_number(peer, frame) for frame in group]
                which = (
                    f"frame {run[0]}"
                    if len(run) == 1
                    else f"{len(run):,} frames, {run[0]} to {run[-1]}"
                )
                message = f"this folder lacks {which}"
                yield finding("frame-missing", peer, "", message, frame=run[0], count=len(run))
