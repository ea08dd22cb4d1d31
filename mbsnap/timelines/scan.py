"""The timeline command: where each client differs from the server, and why."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby
from math import inf

from mbsnap import shortcuts
from mbsnap.commands.batch import Progress, in_order
from mbsnap.commands.settings import Settings
from mbsnap.commands.sifting import Sifter
from mbsnap.errors import MbsnapError, NotFound
from mbsnap.findings import Finding, finding
from mbsnap.results import Followed, TimelineResult, Watched
from mbsnap.timelines.frames import Checksums, Survey
from mbsnap.timelines.history import History
from mbsnap.timelines.match import Match
from mbsnap.timelines.numbers import common, together
from mbsnap.timelines.replay import Replay
from mbsnap.timelines.work import Stretches, Work, work_on
from mbsnap.values.paths import Pattern, split


def timeline(
    match: Match,
    sift: Sifter,
    go_on: bool,
    patterns: Sequence[str],
    jobs: int,
    progress: Progress,
    makes_page: bool,
) -> TimelineResult:
    settings = sift.settings
    if settings.schema_file or settings.redirect_files:
        settings.load()
    watch = tuple(dict.fromkeys(Pattern(one).text for one in patterns))
    if watch and match.has_checksums:
        raise MbsnapError("--watch needs values, and this has only checksums", match.server)
    surveys = {client: _survey(match, client, settings) for client in match.clients}
    steps = _steps(surveys, bool(sift.baseline))
    history = History(match, sift, go_on)
    replay = Replay(match, settings, len(steps)) if makes_page else None
    result, watched, tracks = history.result, list[Watched](), history.tracks
    # Identical bytes need no decoding, but for once to check what the settings say of them.
    must_decode = settings.comparison.handles or (
        settings.schema_file and settings.schema.unreflected
    )

    def work() -> Iterator[tuple[Work]]:
        for at, (number, stretches) in enumerate(steps):
            followed = {one: it for one, it in stretches.items() if tracks[one].is_followed}
            if names := list(stretches if watch else followed):
                clients = {one: match.frames[one][number] for one in names}
                server = match.frames[match.server][number + match.shift]
                flags = bool(must_decode and not at), bool(sift.baseline)
                yield (Work(number, followed, clients, server, watch, *flags),)

    with closing(in_order(work_on, work(), settings, 1 if match.has_checksums else jobs)) as done:
        for outcome in progress(done, len(steps)):
            if (diffs := history.add(outcome)) and replay:
                replay.add(outcome.number, diffs)
            watched += outcome.watched
            if not (watch or any(one.is_followed for one in tracks.values())):
                break
    seen = {row.pattern for row in watched}
    for pattern in (one for one in watch if one not in seen and history.rows):
        raise _never_seen(pattern, match, history.rows[0].number, settings)
    _count(match, history, surveys)
    _conclude(match, history, [one for it in surveys.values() for one in it.caveats], settings)
    result.watched = watched if watch else None
    if replay:
        last = result.episodes[-1].first_frame if result.episodes and not go_on else inf
        result.summaries = lambda: replay.summaries(history.rows, last)
    return result


def _survey(match: Match, client: str, settings: Settings) -> Survey:
    """Without checksums, no frame is known to compare like another."""
    ours, numbers = match.frames[client], match.shared[client]
    if isinstance(ours, Checksums):
        return ours.survey(match.frames[match.server], numbers, match.shift, settings)
    return Survey(numbers, range(1, len(numbers) + 1))


def _steps(surveys: dict[str, Survey], has_baseline: bool) -> list[tuple[int, Stretches]]:
    """The frames that must be compared, each with those that it stands for."""
    steps: dict[int, Stretches] = defaultdict(dict)
    for client, (numbers, marks, *_) in surveys.items():
        start = 0
        for mark, group in groupby(marks):
            end = start + len(list(group))
            size = 1 if (mark and has_baseline) or not shortcuts.enabled else end - start
            for at in range(start, end, size):
                steps[numbers[at]][client] = numbers[at : at + size]
            start = end
    return sorted(steps.items())


def _never_seen(pattern: str, match: Match, number: int, settings: Settings) -> NotFound:
    from mbsnap.values.selection import full_path

    frame = match.frames[match.server][number + match.shift]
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
    result.frames_not_compared = len(together(match.numbers.values())) - len(common(compared))
    result.divergent_frames = len(history.differing) if result.went_on else int(first is not None)
    result.hidden += sum(sum(one.hidden[: len(counted(one.numbers))]) for one in surveys.values())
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


def _conclude(match: Match, history: History, caveats: list[str], settings: Settings) -> None:
    result = history.result
    findings = [one for episode in result.episodes for one in episode.findings]
    findings += [*history.others.values(), *history.unused.notes()]
    result.findings = findings + ([] if match.has_checksums else list(_missing(match)))
    if result.caveats is None and not (findings or match.has_checksums):
        result.caveats = ["every frame had identical bytes, so none was decoded"]
    unread = (f"{one.file} was passed over: {one.message}" for one in history.unread)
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
