import os
from typing import Annotated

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
from mbsnap.files import read_file, real_path, write_file
from mbsnap.findings import Finding, finding
from mbsnap.results import Result, WriteResult

_Encoding = Annotated[
    str | None, Option(metavar="NAME", help="For source that is not Unicode: gbk, cp1252, ...")
]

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
    from mbsnap.schema import headers
    from mbsnap.schema.hand_edits import refuse_to_erase_limits
    from mbsnap.schema.headers.files import is_source

    settings = Reading(encoding=encoding, config=config, no_config=no_config).settings()
    if out and is_source(out):
        raise BadParameter("this is a folder or C++ source; name a schema file", param_hint="-o")
    if out and settings.limits_file and real_path(out) == real_path(settings.limits_file):
        raise BadParameter("this is the config's file of limits; name the schema", param_hint="-o")
    if not out or out == "-":
        if check or output != Output():
            raise BadParameter("--check and the report options need -o FILE")
        schema, notes = headers.generate(sources, root, encoding=encoding)
        for note in settings.rated(notes):
            warn(": ".join(filter(None, (note.rule, note.file, note.path, note.message))))
        emit(headers.render(schema).encode())
        return

    def work() -> Result:
        changed = False
        if check:
            findings = _check(out, sources, root, encoding)
        else:
            schema, findings = headers.generate(sources, root, encoding=encoding)
            data = headers.render(schema).encode()
            exists = os.path.isfile(out)
            if changed := not exists or read_file(out) != data:
                if exists:
                    refuse_to_erase_limits(out, settings.limits_file)
                write_file(out, data)
        return WriteResult("schema generate", findings, [out], written=int(changed))

    deliver(work, output, settings)


def _check(file: str, sources: list[str], root: str | None, encoding: str | None) -> list[Finding]:
    from mbsnap.schema import first_version, headers

    data = read_file(file).replace(b"\r\n", b"\n") if os.path.exists(file) else None
    if old := data and first_version.parse(data):
        schema, notes = headers.generate(sources, root, encoding=encoding, compared_with=old)
        current = first_version.agrees(old, schema)
    else:
        schema, notes = headers.generate(sources, root, encoding=encoding)
        current = data == headers.render(schema).encode()
    if current:
        return notes
    cause = "the file does not exist" if data is None else "the sources give a different schema"
    return [finding("stale-schema", file, "", f"{cause}; run this again without --check"), *notes]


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
    from mbsnap.schema.headers.releases import read_releases
    from mbsnap.schema.redirects import Redirects
    from mbsnap.schema.relocations import Upgrade, after_upgrade

    settings = Reading(
        redirects=redirects, encoding=encoding, config=config, no_config=no_config
    ).settings(moves=move)

    def work() -> Result:
        renames = settings.redirects or Redirects()
        schemas = read_releases(old, new, renames, encoding)
        upgrade = Upgrade(renames, settings.moves, settings.drops)
        findings = after_upgrade(compare_schemas(*schemas, renames, new), *schemas, upgrade, new)
        return Result("schema diff", list(findings), [new])

    deliver(work, output, settings)
