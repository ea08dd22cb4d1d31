import os
from typing import Annotated

from typer import Argument, BadParameter, Option

from mbsnap.cli.options import (
    Backup,
    Exclude,
    Force,
    InPlace,
    Jobs,
    Moves,
    Output,
    Reading,
    with_option_groups,
)
from mbsnap.cli.output import deliver, progress, settings_files, sifter
from mbsnap.cli.overwrites import refuse_other_inputs
from mbsnap.files import backup_names
from mbsnap.results.base import WriteResult


@with_option_groups
def migrate(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders, globs, or -.")],
    reading: Reading,
    output: Output,
    out: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="Write here; a folder for several inputs."),
    ] = None,
    in_place: InPlace = False,
    check: Annotated[bool, Option("--check", help="Exit 1 if a file would change.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Report what would change.")] = False,
    move: Moves = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Remove obsolete members or fragments. Repeatable."),
    ] = None,
    backup: Backup = False,
    force: Force = False,
    exclude: Exclude = None,
    jobs: Jobs = 1,
) -> None:
    """Bring old snapshots up to date, and change nothing else.

    \b
    mbsnap migrate old.json -o new.json
    mbsnap migrate Archive --in-place --backup
    mbsnap migrate Archive --check --redirects DefaultEngine.ini
    mbsnap migrate old.bin -o new.bin --move "Units[*].Size=Units[*].Body.Size"
    """
    from mbsnap.commands.migrate import BLOCKING, STRANDED, migrate_file, mirror
    from mbsnap.commands.writing import Destination
    from mbsnap.inputs.batch import run_each
    from mbsnap.inputs.paths import expand, is_batch

    if sum([out is not None, in_place, check, dry_run]) != 1:
        raise BadParameter("give exactly one of -o OUT, --in-place, --check and --dry-run")
    if backup and not in_place:
        raise BadParameter("--backup goes with --in-place")
    if out in ("-", ""):
        raise BadParameter("-o names a file or folder; standard output carries the report")
    settings = reading.settings(exclude=exclude, moves=move, drops=drop)
    inputs = expand(paths, settings.exclude, [*output.own_files(), *filter(None, [out])])
    outputs = [out] * len(inputs)
    if out and (is_batch(paths) or os.path.isdir(out) or out.endswith(("/", os.sep))):
        outputs = [*mirror(inputs, out)]
    work = [
        (one.file, Destination(target, in_place, force, backup, check))
        for one, target in zip(inputs, outputs, strict=True)
    ]
    targets = {file: to.output for file, to in work if to.output}
    refuse_other_inputs(targets, settings_files(settings, output.baseline))
    backups = [name for one in inputs if backup for name in backup_names(one.file)]
    # A file that had to be left alone is a failure, whatever excuses its faults.
    sift = sifter(output, settings, STRANDED if check else BLOCKING)
    deliver(
        lambda: run_each(WriteResult("migrate"), migrate_file, work, settings, jobs, progress),
        output,
        settings,
        sift,
        [*targets.values(), *backups],
    )
