"""Runs one job on many files. A bad file becomes a finding, and the rest go on."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from mbsnap.errors import MbsnapError, NotFound
from mbsnap.findings import Finding, unreadable
from mbsnap.results.base import Result
from mbsnap.settings.run import Settings
from mbsnap.values.model import TOO_DEEP

T = TypeVar("T")
R = TypeVar("R", bound=Result)
Job = Callable[..., Result]  # takes a file, further arguments, and the settings last
Progress = Callable[[Iterable[Any], int], Iterable[Any]]

_worker_settings: list[Settings] = []


def attempt(command: str, job: Job, file: str, *arguments: Any) -> Result:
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
    return Result(command, [found], [found.file])


def quietly(items: Iterable[T], count: int) -> Iterable[T]:
    """A Progress that shows nothing."""
    return items


def run_each(
    total: R,
    job: Job,
    work: Sequence[tuple[Any, ...]],
    settings: Settings,
    jobs: int,
    progress: Progress,
) -> R:
    """The results, added to `total` in the order of the work whatever the number of processes."""
    settings.load()
    command = total.command
    if len(work) == 1:
        total.drawn = (only := attempt(command, job, *work[0], settings)).drawn
        total.findings += only.findings
        total.add(only)
        return total
    jobs = 1 if any("-" in item for item in work) else min(processes(jobs), len(work))
    results = in_order(partial(_portable, command, job), work, settings, jobs)
    return merge(total, progress(results, len(work)))


def processes(jobs: int) -> int:
    """0 asks for one per core."""
    return jobs or os.cpu_count() or 1


def in_order(
    job: Callable[..., T], work: Iterable[tuple[Any, ...]], settings: Settings, jobs: int
) -> Generator[T, None, None]:
    """Each result, with only a little of the work begun ahead of it."""
    if (jobs := processes(jobs)) == 1:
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


def _portable(command: str, job: Job, file: str, *arguments: Any) -> Result:
    """A result that holds on to no snapshot."""
    result = attempt(command, job, file, *arguments)
    result.drawn.clear()
    return result


class UnusedPatterns:
    """The notes on patterns that match nothing. They hold only if no file used the pattern."""

    def __init__(self) -> None:
        self._notes: dict[tuple[str, str], Finding] | None = None

    def take_from(self, result: Result) -> None:
        notes = [one for one in result.findings if one.rule.startswith("unused-")]
        if notes:
            result.findings = [one for one in result.findings if not one.rule.startswith("unused-")]
        if result.caveats is not None:
            idle = {(note.rule, note.details["pattern"]): note for note in notes}
            known = idle if self._notes is None else self._notes
            self._notes = {key: one for key, one in known.items() if key in idle}

    def notes(self) -> list[Finding]:
        return list((self._notes or {}).values())


def merge(total: R, results: Iterable[Result]) -> R:
    unused = UnusedPatterns()
    for result in results:
        unused.take_from(result)
        total.findings += result.findings
        total.add(result)
    total.findings += unused.notes()
    total.caveats = total.caveats and list(dict.fromkeys(total.caveats))
    return total
