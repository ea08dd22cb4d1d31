"""Runs one job on many files. A bad file becomes a finding, and the rest go on."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from mbsnap.errors import MbsnapError, NotFound
from mbsnap.files import STDIN
from mbsnap.findings import unreadable
from mbsnap.inputs.pool import in_order, processes
from mbsnap.results.base import Result
from mbsnap.results.merging import Total, merge
from mbsnap.settings.run import Settings
from mbsnap.values.model import TOO_DEEP

Item = TypeVar("Item")
Job = Callable[..., Result]  # takes a file's name first
# Takes items and their number, and yields the items while it shows how far they have got.
Progress = Callable[[Iterable[Any], int], Iterable[Any]]


def quietly(items: Iterable[Item], count: int) -> Iterable[Item]:
    """Return the items as they are. This is the `Progress` that shows nothing."""
    return items


def attempt(command: str, job: Job, file: str, *arguments: Any) -> Result:
    """Return `job(file, *arguments)`, or a result of `command` that says the file is unreadable.

    NotFound is let through, since that is the fault of an option and not of the file.
    """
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


def run_each(
    total: Total,
    job: Job,
    work: Sequence[tuple[Any, ...]],
    settings: Settings,
    jobs: int,
    progress: Progress,
) -> Total:
    """Add the result of `job(*item, settings)` to `total` for each item of the work, and return it.

    Each item begins with a file's name. The results keep that order, however many processes `jobs`
    allows. Only a run on a single file keeps its snapshots, for the HTML page to draw.
    """
    settings.load()
    if len(work) == 1:
        only = attempt(total.command, job, *work[0], settings)
        total.drawn = only.drawn
        total.findings += only.findings
        total.add(only)
        return total
    reads_standard_input = any(STDIN in item for item in work)  # which a worker does not have
    jobs = 1 if reads_standard_input else min(processes(jobs), len(work))
    results = in_order(partial(_without_snapshots, total.command, job), work, settings, jobs)
    return merge(total, progress(results, len(work)))


def _without_snapshots(command: str, job: Job, file: str, *arguments: Any) -> Result:
    """Attempt a job, and return a result that holds no snapshot, so that a worker can send it."""
    result = attempt(command, job, file, *arguments)
    result.drawn.clear()
    return result
