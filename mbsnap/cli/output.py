"""Writes reports and progress, and turns a report into an exit code."""

import errno
import os
import sys
from collections.abc import Callable, Collection, Iterable
from importlib import import_module
from io import TextIOWrapper
from typing import Any, NoReturn, TextIO

import typer

from mbsnap.cli.config import find_config
from mbsnap.cli.options import Output
from mbsnap.cli.overwrites import refuse_baseline, refuse_inputs, refuse_outputs
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import write_file
from mbsnap.findings import Report
from mbsnap.reports.escape import visible

_FAILING = {"error": {"error"}, "warning": {"error", "warning"}, "never": set()}


def sifter(
    output: Output, settings: Settings, kept: Collection[str] = ()
) -> Callable[[Report], None]:
    """Applies the config's severities and the baseline, to all but the rules that are `kept`."""
    baseline = None
    if output.baseline:
        from mbsnap.cli.baseline import Baseline

        baseline = Baseline(output.baseline)

    def sift(report: Report) -> None:
        pinned = [one for one in report.findings if one.rule == "unreadable" or one.rule in kept]
        rest = [one for one in report.findings if one.rule != "unreadable" and one.rule not in kept]
        shown = settings.rated(rest)
        if baseline:
            rated, shown = len(shown), baseline.new(shown)
            report.facts["baselined"] = report.facts.get("baselined", 0) + rated - len(shown)
        if len(shown) < len(rest):
            report.hidden += len(rest) - len(shown)
            report.findings = pinned + shown

    return sift


def settings_files(settings: Settings, baseline: str | None = None) -> list[str]:
    """What a run reads besides its snapshots."""
    named = settings.schema_file, *settings.redirect_files, baseline, find_config()
    return [file for file in named if file]


def deliver(
    work: Callable[[], Report],
    output: Output,
    settings: Settings,
    sift: Callable[[Report], None] | None = None,
    writes: Iterable[str] | None = None,
) -> NoReturn:
    """Do the work, once all that could stop its report has been checked, and exit.

    `writes` are the files that the work may write, if that is more than the one that -o names.
    """
    sift = sift or sifter(output, settings)
    reports, out = [file for _, file in output.files], [output.out] if output.out else []
    refuse_outputs(reports, out if writes is None else writes)
    refuse_baseline(reports, output.baseline)
    inputs = [*output.arguments, *out, *settings_files(settings, output.baseline)]
    refuse_inputs(reports, inputs, settings.reading)
    report = work()
    sift(report)
    refuse_inputs(reports, report.files, settings.reading)
    failing = _FAILING["never" if report.command == "inspect" else output.fail_on]
    report.failing = failing
    report.views["position"] = lambda: output.position or settings.position
    unread = [one for one in report.findings if one.rule == "unreadable"]
    on_terminal = output.format == "text" and is_terminal(sys.stdout)
    for one in () if on_terminal else unread:
        warn(f"{one.file}: {one.message}")
    for name, file in output.files:
        write_file(file, _render(name, report, failing).encode("utf-8", "backslashreplace"))
    if on_terminal:
        from mbsnap.reports.text import show

        show(report)
    else:
        text = _render(output.format, report, failing)
        emit_text(text) if output.format == "text" else emit(
            text.encode("utf-8", "backslashreplace")
        )
    raise typer.Exit(2 if unread else int(any(one.severity in failing for one in report.findings)))


def _render(name: str, report: Report, failing: set[str]) -> str:
    return str(import_module(f"mbsnap.reports.{name}").render(report, failing))


def emit(data: bytes) -> None:
    """Write to standard output. A reader that has gone changes neither the exit code nor stderr."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
            raise MbsnapError(f"cannot write to standard output: {error.strerror}") from None


def emit_text(text: str) -> None:
    emit(text.encode(_encoding_for(text, sys.stdout), "backslashreplace"))


def warn(message: str) -> None:
    line = f"mbsnap: {visible(message)}"
    if isinstance(sys.stderr, TextIOWrapper) and not is_terminal(sys.stderr):
        sys.stderr.reconfigure(encoding=_encoding_for(line, sys.stderr), errors="backslashreplace")
    print(line, file=sys.stderr)


def _encoding_for(text: str, pipe: TextIO) -> str:
    """The pipe's own, which its reader expects, unless that cannot hold the text."""
    try:
        text.encode(pipe.encoding)
    except UnicodeEncodeError:
        return "utf-8"
    return pipe.encoding


def is_terminal(stream: TextIO) -> bool:
    """On Windows, isatty() is true of NUL too. Only a console has a size."""
    try:
        os.get_terminal_size(stream.fileno())
    except (OSError, ValueError):
        return False
    return stream.isatty()


def progress(items: Iterable[Any], count: int) -> Iterable[Any]:
    if not is_terminal(sys.stderr):
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, "Working", total=count, console=Console(stderr=True), transient=True)
