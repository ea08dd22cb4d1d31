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
    """Return the items as they are, for callers that want no progress bar.

    It stands in for the function that shows a bar, and so takes their `count` without using it.
    """
    return items


def attempt(command: str, job: Job, file: str, *arguments: Any) -> Result:
    """Return `job(file, *arguments)`, or if it fails, a result that calls the file unreadable.

    One bad file thus still gives a report, and stops no others. `command` names the running
    command, such as "validate", for that result. NotFound is let through, since that is the fault
    of an option and not of the file.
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
    """Run a command on many files, add each one's result to `total`, and return that.

    Each item of `work` has the arguments for one call `job(*item, settings)`, a file's name first.
    The results keep that order, however many processes `jobs` allows (0 is one per core).
    `progress` may show a bar. Only a run on a single file keeps its snapshots, for the HTML page to
    draw.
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
    """Return the result of `job(file, *arguments)`, without the snapshots kept for the HTML page.

    A worker process could not send those back. If the job fails, the result reports the file as
    unreadable, under the name of the `command` that is running.
    """
    result = attempt(command, job, file, *arguments)
    result.drawn.clear()
    return result
