"""The work on one frame of a timeline, which another process may do."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from mbsnap import shortcuts
from mbsnap.commands.batch import attempt
from mbsnap.commands.frames import read_frame
from mbsnap.commands.settings import Settings
from mbsnap.files import same_bytes
from mbsnap.findings import Report
from mbsnap.formats.document import LAZY_FROM

if TYPE_CHECKING:
    from mbsnap.snapshot import Snapshot


class Frame(NamedTuple):
    number: int
    clients: dict[str, list[str]]  # its files, by folder
    server: list[str]
    watch: tuple[str, ...] = ()
    must_compare: bool = True
    must_decode: bool = False  # even files that have the same bytes


class Outcome(NamedTuple):
    frame: Frame
    diffs: dict[str, Report]  # by folder
    watched: dict[str, Report]


def open_frame(
    number: int, files: list[str], settings: Settings, lazy_from: int = LAZY_FROM
) -> "Snapshot":
    from mbsnap.commands.loading import open_snapshot

    file, data = read_frame(number, files, settings.reading)
    return open_snapshot(file, settings, data, lazy_from)


def work_on(frame: Frame, settings: Settings) -> Outcome:
    @cache
    def opened(*files: str) -> "Snapshot":
        return open_frame(frame.number, list(files), settings)

    def compare(_: str, files: list[str]) -> Report:
        if shortcuts.enabled and not frame.must_decode and _have_same_bytes(frame, files, settings):
            return Report("timeline")
        from mbsnap.commands.comparing import diff_snapshots

        report = diff_snapshots(opened(*files), opened(*frame.server), settings)
        report.views.clear()
        return report

    def watch(_: str, files: list[str]) -> Report:
        from mbsnap.comparison.watch import watched

        rows = watched(opened(*files), opened(*frame.server), frame.watch, settings.comparison)
        return Report("timeline", facts={"watch": rows})

    def each(job: Callable[..., Report], is_wanted: Any) -> dict[str, Report]:
        clients = frame.clients.items() if is_wanted else ()
        return {folder: attempt("timeline", job, files[0], files) for folder, files in clients}

    return Outcome(frame, each(compare, frame.must_compare), each(watch, frame.watch))


def _have_same_bytes(frame: Frame, files: list[str], settings: Settings) -> bool:
    if len(files) == len(frame.server) == 1:
        return same_bytes(files[0], frame.server[0])
    ours, theirs = (
        read_frame(frame.number, one, settings.reading) for one in (files, frame.server)
    )
    return bool(ours[1]) and ours[1] == theirs[1]
