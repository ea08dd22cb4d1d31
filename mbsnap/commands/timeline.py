"""timeline: the first frame at which a client and the server differ."""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any

from mbsnap.commands.batch import Progress, in_order, merge
from mbsnap.commands.frame_history import History, Sift
from mbsnap.commands.frame_replay import Replay
from mbsnap.commands.frame_work import Frame, work_on
from mbsnap.commands.frames import Match, read_frame
from mbsnap.commands.settings import Settings
from mbsnap.errors import NotFound
from mbsnap.findings import Finding, Report, finding


def timeline(
    match: Match,
    settings: Settings,
    go_on: bool,
    watch: tuple[str, ...],
    jobs: int,
    progress: Progress,
    sift: Sift,
    makes_page: bool,
) -> Report:
    if settings.schema_file or settings.redirect_files:
        settings.load()
    history = History(sift)
    replay = Replay(match, settings) if makes_page else None
    # Identical bytes need no decoding, but for once to check what the settings say of them.
    must_decode = settings.comparison.handles or (
        settings.schema_file and settings.schema.unreflected
    )

    def is_comparing() -> bool:
        return go_on or history.first is None

    def work() -> Iterator[tuple[Frame]]:
        for number in match.frames:
            is_decoded = bool(must_decode) and number == match.frames[0]
            files = match.clients_at(number), match.server[number]
            yield (Frame(number, *files, watch, is_comparing(), is_decoded),)

    with closing(in_order(work_on, work(), settings, jobs)) as outcomes:
        for frame, diffs, watched in progress(outcomes, len(match.frames)):
            if is_comparing():
                history.add(frame.number, diffs)
                if replay:
                    replay.add(frame.number, diffs)
            history.add_watched(frame.number, watched)
            if not (is_comparing() or watch):
                break
    for pattern in set(watch) - {row.pattern for _, _, row in history.watch}:
        if history.rows:
            cause = f"{pattern} matches nothing in any frame; see `mbsnap inspect`"
            raise NotFound(cause, match.server_folder, "--watch")
    report = _report(match, history, settings, go_on, bool(watch))
    if replay:
        report.views["stills"] = lambda: list(replay.stills(history.rows))
        report.views["comparison"] = lambda: settings.comparison
    return report


def _report(
    match: Match, history: History, settings: Settings, go_on: bool, is_watching: bool
) -> Report:
    divergence = merge("timeline", history.divergence.values())
    findings = [*divergence.findings, *history.others.values(), *history.totals.findings]
    listed = match.clients | {match.server_folder: match.server}
    compared = set.intersection(*(history.compared[client] for client in match.clients))
    lasts = {folder: max(frames) for folder, frames in listed.items()}
    facts: dict[str, Any] = {
        "last_matching_frame": (last := history.last_match()),
        "first_divergent_frame": (first := history.first),
        "frames_compared": len(history.rows),
        "frames_not_compared": len(set().union(*listed.values()) - compared),
        "early_ends": {
            folder: match.own_number(folder, end)
            for folder, end in lasts.items()
            if end < max(lasts.values())
        },
        "divergent_frames": sum(bool(row["differences"]) for row in history.rows),
        "healed_frames": history.healed,
        "diagnosis": divergence.facts.get("diagnosis", []),
        "caveats": [] if findings else ["every frame had identical bytes, so none was decoded"],
    } | history.totals.facts
    report = Report("timeline", [*findings, *_missing(match, listed)], history.totals.hidden, facts)
    report.sections["frames"] = lambda: history.rows
    if go_on:
        facts["spread"] = history.spread()
    if is_watching:
        report.views["watch"] = lambda: history.watch
        facts["watch"] = [
            {"frame": frame, "path": row.path, "file": row.file}
            | {"client": row.client.value, "server": row.server.value}
            for frame, _, row in history.watch
        ]
    if first is not None:
        if last is not None and first - last > 1:
            facts["recapture"] = [last + 1, first]
        _explain(report, match, history, first, settings)
    return report


def _explain(
    report: Report, match: Match, history: History, first: int, settings: Settings
) -> None:
    from mbsnap.commands.comparing import diff_peers
    from mbsnap.commands.frame_shift import diagnose_shift

    clients, twins = match.clients_at(first), match.server[first]
    for folder, diff in history.divergence.items():
        if shift := diagnose_shift(match, folder, first, diff.findings, settings):
            report.facts["diagnosis"].insert(0, shift.as_object())
    if len(clients) > 1:
        peers = clients | {match.server_folder: twins}
        folders = {read_frame(first, peers[one], settings.reading)[0]: one for one in peers}
        *files, server = folders
        facts = diff_peers(files, server, settings).facts
        report.facts["groups"] = [[folders[file] for file in group] for group in facts["groups"]]
        report.facts["odd_one"] = folders.get(facts["odd_one"])


def _missing(match: Match, listed: dict[str, dict[int, list[str]]]) -> Iterator[Finding]:
    """One warning for each run of frames that a folder lacks."""
    everyone = sorted({frame for frames in listed.values() for frame in frames})
    for folder, frames in listed.items():
        for present, group in groupby(everyone, frames.__contains__):
            if not present:
                run = [match.own_number(folder, frame) for frame in group]
                which = (
                    f"frame {run[0]}"
                    if len(run) == 1
                    else f"{len(run):,} frames, {run[0]} to {run[-1]}"
                )
                message = f"this folder lacks {which}"
                yield finding("frame-missing", folder, "", message, frame=run[0], count=len(run))
