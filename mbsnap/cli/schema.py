"""The commands `mbsnap schema generate` and `mbsnap schema diff`.

They import the header parser only when they run, so that other commands start quickly.
"""

import json
import os
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from typer import Argument, BadParameter, Option, Typer

from mbsnap.cli.options import (
    ConfigFile,
    Moves,
    NoConfig,
    Output,
    Reading,
    RedirectFiles,
    with_option_groups,
)
from mbsnap.cli.output import deliver, emit, warn
from mbsnap.commands.pasting import windows_quote
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file, real_path, write_file
from mbsnap.findings import Finding, finding
from mbsnap.results.base import Result, WriteResult

_Encoding = Annotated[
    str | None, Option(metavar="NAME", help="For source that is not Unicode: gbk, cp1252, ...")
]

_IS_VERSION_1 = "an earlier mbsnap generated this schema (version 1)"

app = Typer(
    help="Generate schemas from Unreal headers, and compare them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
@with_option_groups
def generate(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Source folders or headers.")],
    output: Output,
    root: Annotated[
        str | None, Option(metavar="NAME", help="The USTRUCT or UCLASS that a file holds.")
    ] = None,
    out: Annotated[
        str | None,
        Option("-o", "--output", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing; exit 1 if FILE is missing or stale.")
    ] = False,
    encoding: _Encoding = None,
    config: ConfigFile = None,
    no_config: NoConfig = False,
) -> None:
    """Make a JSON Schema from the USTRUCTs and UENUMs in C++ source.

    \b
    mbsnap schema generate Source --root FEntitySnapshotPayload -o s.json
    mbsnap schema generate Source -o game.schema.json --check
    """
    settings = Reading(encoding=encoding, config=config, no_config=no_config).settings()
    recipe = _Recipe(sources, root, encoding)
    if out:
        _refuse_to_overwrite_inputs(out, settings.limits_file)
    if not out or out == "-":
        if check or output != Output():
            raise BadParameter("--check and the report options need -o FILE")
        _print_schema(recipe, settings.rated)
    elif check:
        deliver(lambda: _check_schema(recipe, out), output, settings)
    else:
        deliver(lambda: _write_schema(recipe, out, settings.limits_file), output, settings)


class _Recipe(NamedTuple):
    """The arguments of `schema generate` that decide what the schema holds."""

    sources: list[str]
    root: str | None
    encoding: str | None

    def generate(self) -> tuple[bytes, list[Finding]]:
        """Return the bytes of the schema file, and notes on what the sources leave unknown."""
        from mbsnap.schema import headers

        schema, notes = headers.generate(self.sources, self.root, encoding=self.encoding)
        return headers.render(schema).encode(), notes

    def command(self, file: str) -> str:
        """Return the command that writes this schema to `file`, quoted for the user's shell."""
        words = ["mbsnap", "schema", "generate", *self.sources]
        if self.root:
            words += ["--root", self.root]
        if self.encoding:
            words += ["--encoding", self.encoding]
        quote = windows_quote if os.name == "nt" else shlex.quote
        return " ".join(map(quote, [*words, "-o", file]))


def _refuse_to_overwrite_inputs(out: str, limits_file: str | None) -> None:
    """Raise a usage error if `out`, which -o names, is C++ source or the file of limits."""
    from mbsnap.schema.headers.files import is_source

    if is_source(out):
        raise BadParameter("this is a folder or C++ source; name a schema file", param_hint="-o")
    if limits_file and real_path(out) == real_path(limits_file):
        raise BadParameter("this is the config's file of limits; name the schema", param_hint="-o")


def _print_schema(recipe: _Recipe, rated: Callable[[list[Finding]], Iterable[Finding]]) -> None:
    """Print the schema to standard output, and its notes to standard error.

    `rated` applies the config's severities, which may turn a note off.
    """
    data, notes = recipe.generate()
    for note in rated(notes):
        warn(": ".join(filter(None, (note.rule, note.file, note.path, note.message))))
    emit(data)


def _write_schema(recipe: _Recipe, file: str, limits_file: str | None) -> WriteResult:
    """Write the schema to `file`, unless it is there already, and return the notes to report."""
    from mbsnap.schema.hand_edits import refuse_to_erase_limits

    data, notes = recipe.generate()
    if os.path.isfile(file):
        if read_file(file) == data:
            return WriteResult("schema generate", notes, [file], written=0)
        refuse_to_erase_limits(file, limits_file)
    write_file(file, data)
    return WriteResult("schema generate", notes, [file], written=1)


def _check_schema(recipe: _Recipe, file: str) -> WriteResult:
    """Return the report of --check: `stale-schema` unless `file` holds the schema, then notes."""
    stored = read_file(file).replace(b"\r\n", b"\n") if os.path.exists(file) else None
    data, findings = recipe.generate()
    if stored != data:
        findings.insert(0, finding("stale-schema", file, "", _why_stale(stored, recipe, file)))
    return WriteResult("schema generate", findings, [file], written=0)


def _why_stale(stored: bytes | None, recipe: _Recipe, file: str) -> str:
    """Return the message for a stale schema file, whose bytes are `stored` (None if missing)."""
    from mbsnap.schema.store import is_version_1

    if stored is None:
        return "the file does not exist; run this again without --check"
    with suppress(ValueError, RecursionError):  # it may not be JSON at all
        if is_version_1(json.loads(stored)):
            advice = f"generate it again: {recipe.command(file)}"
            return f"{_IS_VERSION_1}, so it cannot be checked; {advice}"
    return "the sources give a different schema; run this again without --check"


@app.command()
@with_option_groups
def diff(
    old: Annotated[str, Argument(metavar="OLD", help="A schema file, source folder or header.")],
    new: Annotated[str, Argument(metavar="NEW", help="The same, for the later release.")],
    output: Output,
    redirects: RedirectFiles = None,
    move: Moves = None,
    encoding: _Encoding = None,
    config: ConfigFile = None,
    no_config: NoConfig = False,
) -> None:
    """Find out whether snapshots written under OLD still load under NEW.

    \b
    mbsnap schema diff v1.schema.json Source
    mbsnap schema diff v1/Source v2/Source --redirects DefaultEngine.ini
    """
    from mbsnap.schema.evolution import compare_schemas
    from mbsnap.schema.headers.releases import read_release, schemas_to_compare
    from mbsnap.schema.redirects import Redirects
    from mbsnap.schema.relocations import Upgrade, after_upgrade

    settings = Reading(
        redirects=redirects, encoding=encoding, config=config, no_config=no_config
    ).settings(moves=move)

    def work() -> Result:
        """Return the changes between the releases, given the redirects, moves and drops."""
        renames = settings.redirects or Redirects()
        releases = read_release(old), read_release(new)
        for release in releases:
            if release.schema:
                _refuse_version_1(release.schema, release.path, encoding)
        schemas = schemas_to_compare(*releases, renames, encoding)
        upgrade = Upgrade(renames, settings.moves, settings.drops)
        changes = compare_schemas(*schemas, renames, file=new)
        findings = after_upgrade(changes, *schemas, upgrade, file=new)
        return Result("schema diff", list(findings), [new])

    deliver(work, output, settings)


def _refuse_version_1(schema: dict[str, Any], file: str, encoding: str | None) -> None:
    """Raise an error if mbsnap's first release generated the schema in `file`.

    That release knew fewer types and defaults, so a comparison would invent some changes and miss
    others. This is no finding, since a baseline or a severity could turn a finding into a pass.
    """
    from mbsnap.schema.store import is_version_1
    from mbsnap.schema.vocabulary import ref_target

    if is_version_1(schema):
        command = _Recipe(["SOURCE"], root=ref_target(schema), encoding=encoding).command(file)
        advice = f"generate it again from the source of its own release: {command}"
        raise MbsnapError(f"{_IS_VERSION_1}, so it cannot be compared; {advice}", file)
