"""Writes reports and progress, and turns a report into an exit code."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from io import TextIOWrapper
from typing import Any, NoReturn, TextIO

import typer

from mbsnap.cli.options import Output
from mbsnap.cli.overwrites import refuse_baseline, refuse_inputs, refuse_outputs
from mbsnap.errors import MbsnapError
from mbsnap.files import write_file
from mbsnap.reports import render
from mbsnap.reports.escape import visible
from mbsnap.results.base import Result
from mbsnap.settings.config import find_config
from mbsnap.settings.run import Settings
from mbsnap.settings.sifting import Sifter

_FAILING = {"error": {"error"}, "warning": {"error", "warning"}, "never": set()}


def sifter(output: Output, settings: Settings, kept: Collection[str] = ()) -> Sifter:
    """Its settings are the ones to compare with, since a baseline has a say in them."""
    if not output.baseline:
        return Sifter(settings, None, kept)
    from mbsnap.cli.baseline import Baseline

    baseline = Baseline(output.baseline)
    comparison = replace(settings.comparison, itemized=baseline.itemized)
    return Sifter(replace(settings, comparison=comparison), baseline.new, kept)


def settings_files(settings: Settings, baseline: str | None = None) -> list[str]:
    """What a run reads besides its snapshots."""
    named = (
        settings.schema_file,
        settings.limits_file,
        *settings.redirect_files,
        baseline,
        settings.config_file,
        find_config(),
    )
    return [file for file in named if file]


def deliver(
    work: Callable[[], Result],
    output: Output,
    settings: Settings,
    sift: Sifter | None = None,
    writes: Iterable[str] | None = None,
) -> NoReturn:
    """Do the work, once all that could stop its report has been checked, and exit.

    `writes` are the files that the work may write, if that is more than the one that -o names.
    """
    sift = sift or sifter(output, settings)
    reports, out = [file for _, file in output.files], [output.out] if output.out else []
    refuse_outputs(reports, out if writes is None else writes)
    lossy = [file for name, file in output.files if name != "json" or not output.renews_baseline]
    refuse_baseline(lossy, output.baseline)
    inputs = [*output.arguments, *out, *settings_files(settings, output.baseline)]
    refuse_inputs(reports, inputs, settings.reading)
    sift(result := work())
    refuse_inputs(reports, result.files, settings.reading)
    result.failing = failing = _FAILING["never" if result.command == "inspect" else output.fail_on]
    settings = replace(settings, position=output.position or settings.position)
    on_terminal = output.format == "text" and is_terminal(sys.stdout)
    for one in () if on_terminal else result.unreadable:
        warn(f"{one.file}: {one.message}")
    for name, file in output.files:
        write_file(file, render(name, result, settings).encode("utf-8", "backslashreplace"))
    if on_terminal:
        from mbsnap.reports.text import show

        show(result)
    elif output.format == "text":
        shown = result if _is_saved_apart() else _without_reasons(result)
        emit_text(render("text", shown, settings))
    else:
        emit(render(output.format, result, settings).encode("utf-8", "backslashreplace"))
    has_failed = any(one.severity in failing for one in result.findings)
    raise typer.Exit(2 if result.unreadable else int(has_failed))


def _is_saved_apart() -> bool:
    """Whether standard output is a file of its own, whose reader will not see standard error."""
    try:
        out, err = os.fstat(sys.stdout.fileno()), os.fstat(sys.stderr.fileno())
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(out.st_mode) and not os.path.samestat(out, err)


def _without_reasons(result: Result) -> Result:
    """Leave out why files are unreadable, since a log or a screen shows both streams."""
    findings = [
        replace(found, message="the reason is on standard error")
        if found.rule == "unreadable"
        else found
        for found in result.findings
    ]
    return replace(result, findings=findings)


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
