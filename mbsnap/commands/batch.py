"""Runs one job on many files. A bad file becomes a finding, and the rest go on."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError, NotFound
from mbsnap.findings import Finding, Report, unreadable
from mbsnap.values.model import TOO_DEEP

T = TypeVar("T")
Job = Callable[..., Report]  # takes a file, further arguments, and the settings last
Progress = Callable[[Iterable[Any], int], Iterable[Any]]

_worker_settings: list[Settings] = []


def attempt(command: str, job: Job, file: str, *arguments: Any) -> Report:
    try:
        return job(file, *arguments)
    except NotFound:
        raise
    except MbsnapError as error:
        problem = error
    except RecursionError:
        problem = MbsnapError(TOO_DEEP)
    except MemoryError:
        problem = MbsnapError("there is not enough memory to work on it")
    found = unreadable(problem, file)
    return Report(command, [found], files=[found.file])


def run_each(
    command: str,
    job: Job,
    work: Sequence[tuple[Any, ...]],
    settings: Settings,
    jobs: int,
    progress: Progress,
) -> Report:
    """The reports, merged in the order of the work whatever the number of processes."""
    settings.load()
    if len(work) == 1:
        return attempt(command, job, *work[0], settings)
    jobs = 1 if any("-" in item for item in work) else min(jobs or os.cpu_count() or 1, len(work))
    reports = in_order(partial(_portable, command, job), work, settings, jobs)
    return merge(command, progress(reports, len(work)))


def in_order(
    job: Callable[..., T], work: Iterable[tuple[Any, ...]], settings: Settings, jobs: int
) -> Generator[T, None, None]:
    """Each result, with only a little of the work begun ahead of it."""
    if (jobs := jobs or os.cpu_count() or 1) == 1:
        yield from (_run(job, item, settings) for item in work)
        return
    from concurrent.futures import Future, ProcessPoolExecutor

    pool = ProcessPoolExecutor(min(jobs, 61), initializer=_start_worker, initargs=(settings,))
    waiting: deque[Future[T]] = deque()
    try:
        for item in work:
            waiting.append(pool.submit(_run, job, item))
            if len(waiting) > 4 * jobs:
                yield waiting.popleft().result()
        yield from (one.result() for one in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the run
    gc.disable()
    _worker_settings.append(settings)


def _run(job: Callable[..., T], item: tuple[Any, ...], settings: Settings | None = None) -> T:
    result = job(*item, settings or _worker_settings[0])
    gc.collect(0)  # its snapshots, so that memory does not grow with the work
    return result


def _portable(command: str, job: Job, file: str, *arguments: Any) -> Report:
    """A report that holds on to no snapshot."""
    report = attempt(command, job, file, *arguments)
    report.views.clear()
    return report


def is_unused(one: Finding) -> bool:
    return one.rule.startswith("unused-")


def merge(command: str, reports: Iterable[Report]) -> Report:
    """Counts add up and lists join. A pattern is unused only if no file used it."""
    merged, unused = Report(command), None
    entries: dict[str, dict[str, Any]] = {}  # of each list, by their text
    for report in reports:
        idle = {one.message: one for one in report.findings if is_unused(one)}
        if "caveats" in report.facts:
            unused = idle if unused is None else {key: unused[key] for key in unused if key in idle}
        merged.findings += [one for one in report.findings if not is_unused(one)]
        merged.hidden += report.hidden
        merged.files += report.files
        for key, fact in report.facts.items():
            if key == "diagnosis":
                fact = [{"file": report.files[0]} | entry for entry in fact]
            if isinstance(fact, list):
                merged.facts.setdefault(key, [])
                entries.setdefault(key, {}).update((repr(entry), entry) for entry in fact)
            elif isinstance(fact, int):
                merged.facts[key] = merged.facts.get(key, 0) + fact
    merged.facts |= {key: list(known.values()) for key, known in entries.items()}
    merged.findings += (unused or {}).values()
    return merged
