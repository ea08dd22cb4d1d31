"""The command line. Each command parses, calls and renders; errors become exit codes here.

A command's docstring is its text in --help. It imports its work only when it runs, so that --help
starts quickly.
"""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from mbsnap import __version__
from mbsnap.cli.command import Command
from mbsnap.cli.help import GROUPS, Commands
from mbsnap.errors import MbsnapError, internal_error

COMMANDS = tuple(name for names in GROUPS.values() for name in names)
_COULD_NOT_RUN = 2
_INTERRUPTED = 130  # as a shell gives for Ctrl+C


def _print_version(wanted: bool) -> None:
    """Print the version and exit if `wanted`, which typer sets when --version is given."""
    if wanted:
        print(f"mbsnap {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find desyncs in MassBattle, and inspect, validate, diff and migrate its snapshots.

    Exit codes: 0 nothing at or above --fail-on, 1 findings, 2 could not run.
    """


def build_app(only: str = "") -> typer.Typer:
    """Return the typer app that parses the command line and runs mbsnap's commands.

    If `only` names a command, the app has no other, so that it starts without importing the rest.
    """
    app = typer.Typer(
        cls=Commands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    names = [only] if only in COMMANDS else COMMANDS
    for name in names:
        module = import_module(f"mbsnap.cli.{name}")
        if name == "schema":
            for subcommand in module.app.registered_commands:
                subcommand.cls = Command
            app.add_typer(module.app, name=name)
        else:
            app.command(name, cls=Command)(getattr(module, name))
    return app


def main() -> None:
    """Run the command in sys.argv and exit, as the `mbsnap` program does.

    Any error becomes one line on standard error and the exit code 2, so that users see no
    traceback.
    """
    sys.setrecursionlimit(3000)  # each of a snapshot's 128 levels takes several calls
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, or started by pythonw
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    try:
        code = _run()
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = _INTERRUPTED
    except MbsnapError as error:
        code = _complain(str(error))
    except MemoryError:
        code = _complain("there is not enough memory")
    except Exception as error:
        code = _complain(str(internal_error(error)))
    gc.freeze()  # or the interpreter walks every object on its way out
    sys.exit(code)


def _run() -> int:
    """Run the command in sys.argv, and return its exit code.

    Typer ends by raising SystemExit. That is caught here so that `main` can still flush the output.
    """
    try:
        app = build_app(sys.argv[1] if len(sys.argv) > 1 else "")
        gc.freeze()  # so that no collection between files walks the modules
        # The commands expand globs themselves, and a path pattern is not one.
        app(prog_name="mbsnap", windows_expand_args=False)
    except SystemExit as stop:
        if isinstance(stop.code, int):
            return stop.code
        return _COULD_NOT_RUN if stop.code else 0
    return 0


def _complain(message: str) -> int:
    """Print why the command could not run, and return 2, the exit code that says so.

    A standard error that cannot be written to is passed over, so that the code still reaches the
    shell.
    """
    from mbsnap.cli.streams import warn

    with suppress(OSError):
        warn(message)
    return _COULD_NOT_RUN
