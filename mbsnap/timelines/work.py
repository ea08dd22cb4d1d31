"""The work on one frame of a timeline, which another process may do."""

from functools import cache
from typing import NamedTuple

from mbsnap import shortcuts
from mbsnap.commands.batch import attempt
from mbsnap.commands.settings import Settings
from mbsnap.findings import Finding
from mbsnap.results import Result, Watched
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.frames import Frame


class Work(NamedTuple):
    number: int
    clients: dict[str, Frame]
    server: Frame
    watch: tuple[str, ...]
    must_compare: bool
    must_decode: bool  # even frames that are surely equal


class Outcome(NamedTuple):
    number: int
    diffs: dict[str, Result]  # by client
    watched: list[Watched]
    unreadable: list[Finding]  # of the frames that were to be watched


def work_on(work: Work, settings: Settings) -> Outcome:
    outcome = Outcome(work.number, {}, [], [])

    @cache
    def opened(frame: Frame) -> Snapshot:
        return frame.open(settings)

    def compare(_: str, frame: Frame) -> Result:
        may_skip = shortcuts.enabled and not work.must_decode
        if may_skip and frame.surely_equals(work.server, settings):
            return Result("timeline")
        from mbsnap.commands.comparing import diff_snapshots

        result = diff_snapshots(opened(frame), opened(work.server), settings)
        result.drawn.clear()
        return result

    def watch(_: str, frame: Frame, peer: str) -> Result:
        from mbsnap.timelines.watch import watched

        sides = opened(frame), opened(work.server)
        outcome.watched.extend(watched(work.number, peer, *sides, work.watch, settings.comparison))
        return Result("timeline")

    for peer, frame in work.clients.items():
        if work.must_compare:
            outcome.diffs[peer] = attempt("timeline", compare, frame.name, frame)
        if work.watch:
            outcome.unreadable.extend(attempt("timeline", watch, frame.name, frame, peer).findings)
    return outcome
