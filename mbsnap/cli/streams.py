"""Writes to standard output and standard error, be they terminals, pipes or files."""

import errno
import os
import stat
import sys
from collections.abc import Iterable
from io import TextIOWrapper
from typing import Any, TextIO

from mbsnap.errors import MbsnapError
from mbsnap.reports.escape import visible


def emit(data: bytes) -> None:
    """Write to standard output. A reader that has gone changes neither the exit code nor stderr."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Or the interpreter would fail again, when it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
            raise MbsnapError(f"cannot write to standard output: {error.strerror}") from None


def emit_text(text: str) -> None:
    """Write text for people to standard output, in its own encoding if that can hold the text."""
    emit(text.encode(_encoding_for(text, sys.stdout), "backslashreplace"))


def warn(message: str) -> None:
    """Print a message to standard error, with any control characters in it made visible."""
    line = f"mbsnap: {visible(message)}"
    if isinstance(sys.stderr, TextIOWrapper) and not is_terminal(sys.stderr):
        sys.stderr.reconfigure(encoding=_encoding_for(line, sys.stderr), errors="backslashreplace")
    print(line, file=sys.stderr)


def progress(items: Iterable[Any], count: int) -> Iterable[Any]:
    """Return the items, of which there are `count`. On a terminal, taking them moves a bar."""
    if not is_terminal(sys.stderr):
        return items
    # These are slow to import.
    from rich.console import Console
    from rich.progress import track

    return track(items, "Working", total=count, console=Console(stderr=True), transient=True)


def is_terminal(stream: TextIO) -> bool:
    """Return whether a stream is a terminal. On Windows, isatty() is true of NUL too."""
    try:
        os.get_terminal_size(stream.fileno())  # only a console has one
    except (OSError, ValueError):
        return False
    return stream.isatty()


def is_saved_apart() -> bool:
    """Return whether standard output is a file of its own, whose reader will not see stderr."""
    try:
        out, err = os.fstat(sys.stdout.fileno()), os.fstat(sys.stderr.fileno())
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(out.st_mode) and not os.path.samestat(out, err)


def _encoding_for(text: str, pipe: TextIO) -> str:
    """Return the pipe's own encoding, which its reader expects, or UTF-8 if the text needs it."""
    try:
        text.encode(pipe.encoding)
    except UnicodeEncodeError:
        return "utf-8"
    return pipe.encoding
