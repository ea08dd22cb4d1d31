"""The command line. Each command parses, calls and renders; errors become exit codes here."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from mbsnap import __version__
from mbsnap.cli.command import Command, CommandWithoutMap
from mbsnap.cli.help import GROUPS, Commands
from mbsnap.errors import MbsnapError, internal_error

COMMANDS = tuple(name for names in GROUPS.values() for name in names)
_DRAW_A_MAP = ("inspect", "validate", "diff", "timeline", "triage", "reconnect")
_INTERRUPTED = 130


def _print_version(wanted: bool) -> None:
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
    """With `only`, the other commands are left out, which saves their imports."""
    app = typer.Typer(
        cls=Commands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [only] if only in COMMANDS else COMMANDS:
        module = import_module(f"mbsnap.cli.{name}")
        kind = Command if name in _DRAW_A_MAP else CommandWithoutMap
        if name == "schema":
            for subcommand in module.app.registered_commands:
                subcommand.cls = kind
            app.add_typer(module.app, name=name)
        else:
            app.command(name, cls=kind)(getattr(module, name))
    return app


def main() -> None:
    sys.setrecursionlimit(3000)  # each of 128 levels takes several calls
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
    gc.freeze()  # or the interpreter walks them all on its way out
    sys.exit(code)


def _run() -> int:
    try:
        app = build_app(sys.argv[1] if sys.argv[1:] else "")
        gc.freeze()  # so that no collection between files walks the modules
        # The commands expand globs themselves, and a path pattern is not one.
        app(prog_name="mbsnap", windows_expand_args=False)
    except SystemExit as stop:
        if isinstance(stop.code, int):
            return stop.code
        return 2 if stop.code else 0
    return 0


def _complain(message: str) -> int:
    from mbsnap.cli.output import warn

    with suppress(OSError):
        warn(message)
    return 2
