"""Spreads work over several processes, and hands the results back in order."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

from mbsnap.settings.run import Settings

Outcome = TypeVar("Outcome")

_MOST_PROCESSES = 61  # in one pool, which is all that Windows allows
_AHEAD = 4  # items for each process that are begun before their results are asked for

_worker_settings: list[Settings] = []  # in a worker, the run's settings, which are sent only once


def processes(jobs: int) -> int:
    """Return how many processes a value of --jobs asks for, where 0 is one per core."""
    return jobs or os.cpu_count() or 1


def in_order(
    job: Callable[..., Outcome], work: Iterable[tuple[Any, ...]], settings: Settings, jobs: int
) -> Generator[Outcome, None, None]:
    """Yield `job(*item, settings)` for each item of `work` in order, but run them in parallel.

    This is how --jobs speeds up a run on many files: `jobs` is the most processes to use, or 0 for
    one per core. Only a little of the work is begun ahead, so a caller that closes this early
    wastes little.
    """
    jobs = processes(jobs)
    if jobs == 1:
        yield from (_run(job, item, settings) for item in work)
        return
    from concurrent.futures import Future, ProcessPoolExecutor  # slow to import

    pool = ProcessPoolExecutor(
        min(jobs, _MOST_PROCESSES), initializer=_start_worker, initargs=(settings,)
    )
    waiting: deque[Future[Outcome]] = deque()
    try:
        for item in work:
            waiting.append(pool.submit(_run, job, item))
            if len(waiting) > _AHEAD * jobs:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(settings: Settings) -> None:
    """Set up a new worker process for --jobs, and keep the run's settings in a global for its jobs.

    The settings are thus sent once, and not with every file. Ctrl+C is left to the parent.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the run
    gc.disable()  # as in the parent
    _worker_settings.append(settings)


def _run(
    job: Callable[..., Outcome], item: tuple[Any, ...], settings: Settings | None = None
) -> Outcome:
    """Return `job(*item, settings)`, one piece of a run's work, after freeing its garbage.

    Automatic collection is off, so snapshots would otherwise pile up. In a worker process
    `settings` is None, and those that the worker was started with are used.
    """
    outcome = job(*item, settings or _worker_settings[0])
    gc.collect(0)  # its snapshots, so that memory does not grow with the work
    return outcome
