"""Writes reports and progress, and turns a report into an exit code."""

import errno
import os
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NoReturn

import typer

from mbsnap.api.settings import Settings
from mbsnap.cli.options import Output
from mbsnap.errors import MbsnapError
from mbsnap.files import write_file
from mbsnap.findings import Report
from mbsnap.reports.escape import visible

_FAILING = {"error": {"error"}, "warning": {"error", "warning"}, "never": set()}


def deliver(work: Callable[[], Report], output: Output, settings: Settings) -> NoReturn:
    """Do the work, once all that could stop its report has been checked, and exit."""
    if output.baseline:
        from mbsnap.cli.baseline import apply_baseline, read_baseline

        known = read_baseline(output.baseline)
    report = work()
    kept = settings.rated(report.findings)
    report.hidden += len(report.findings) - len(kept)
    report.findings = kept
    if output.baseline:
        apply_baseline(report, known)
    failing = _FAILING["never" if report.command == "inspect" else output.fail_on]
    unread = [one for one in report.findings if one.rule == "unreadable"]
    on_terminal = output.format == "text" and sys.stdout.isatty()
    for one in () if on_terminal else unread:
        warn(f"{one.file}: {one.message}")
    for name, file in output.files:
        _refuse_input(file, report)
        write_file(file, _render(name, report, failing).encode("utf-8", "backslashreplace"))
    if on_terminal:
        from mbsnap.reports.text import show

        show(report)
    else:
        text = _render(output.format, report, failing)
        emit(
            text.encode(
                sys.stdout.encoding if output.format == "text" else "utf-8", "backslashreplace"
            )
        )
    raise typer.Exit(2 if unread else int(any(one.severity in failing for one in report.findings)))


def _render(name: str, report: Report, failing: set[str]) -> str:
    return str(import_module(f"mbsnap.reports.{name}").render(report, failing))


def _refuse_input(file: str, report: Report) -> None:
    inputs = [*report.files, report.facts.get("server_file", "")]
    if os.path.isfile(file) and any(
        os.path.isfile(one) and os.path.samefile(one, file) for one in inputs
    ):
        raise MbsnapError("--report would overwrite this input; name another file", file)


def emit(data: bytes) -> None:
    """Write to standard output. A reader that has gone changes neither the exit code nor stderr."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
            raise MbsnapError(f"cannot write to standard output: {error.strerror}") from None


def warn(message: str) -> None:
    print(f"mbsnap: {visible(message)}", file=sys.stderr)


def progress(items: Iterable[Any], count: int) -> Iterable[Any]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, "Working", total=count, console=Console(stderr=True), transient=True)
