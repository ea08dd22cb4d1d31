"""The arguments and flags of `mbsnap edit`."""

from functools import partial
from typing import Annotated

from typer import Argument, BadParameter, Option

from mbsnap.cli.flags import Flags, with_flags
from mbsnap.cli.options import Backup, Force, InPlace, Output
from mbsnap.cli.output import deliver, settings_files, sifter
from mbsnap.cli.overwrites import refuse_other_inputs
from mbsnap.files import backup_names
from mbsnap.inputs.paths import only_match
from mbsnap.settings.options import Reading
from mbsnap.values.paths import Pattern, split_assignment


@with_flags(Reading, Output)
def edit(
    file: Annotated[str, Argument(metavar="FILE", help="A snapshot or save, or -.")],
    flags: Flags,
    output: Output,
    sets: Annotated[
        list[str] | None,
        Option("--set", metavar="PATH=VALUE", help="The value is JSON or bare text. Repeatable."),
    ] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="PATH", help="A member, item or key. Repeatable.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Keep only these items of their list. Repeatable."),
    ] = None,
    out: Annotated[str | None, Option("-o", "--output", metavar="OUT", help="Write here.")] = None,
    in_place: InPlace = False,
    backup: Backup = False,
    force: Force = False,
) -> None:
    """Change or remove values, and leave every other byte as it is.

    \b
    mbsnap edit server.bin -o test.bin --set Tick=1300
    mbsnap edit server.bin -o small.bin --keep "Entities[UniqueID=7]"
    """
    from mbsnap.commands.edit import edit_file
    from mbsnap.editing.by_hand import EditRequest
    from mbsnap.editing.writing import Destination
    from mbsnap.inputs.batch import attempt

    has_one_destination = (out is not None) != in_place
    if not has_one_destination or out in ("-", ""):
        raise BadParameter("give either -o with a file's name, or --in-place")
    if backup and not in_place:
        raise BadParameter("--backup goes with --in-place")
    if not (sets or remove or keep):
        raise BadParameter("say what to change, with --set, --remove or --keep")
    request = EditRequest(
        sets=[_assignment(text) for text in sets or ()],
        removals=[Pattern(path) for path in remove or ()],
        keeps=[Pattern(path) for path in keep or ()],
    )
    # `flags` has the options for reading the file, and `output` says which reports to write.
    source, settings = only_match(file), flags.settings()
    writes = list(backup_names(source)) if backup else []
    if out:
        refuse_other_inputs({source: out}, settings_files(settings, output.baseline))
        writes.append(out)
    # `force` lets -o replace a file, and `backup` keeps the old one as FILE.bak.
    to = Destination(output=out, in_place=in_place, force=force, backup=backup)
    work = partial(attempt, "edit", edit_file, source, request, to, settings)
    deliver(work, output, sifter(output, settings), paths=[file], writes=writes)


def _assignment(text: str) -> tuple[Pattern, str]:
    """Split a value of --set, such as Tick=1300, into the path to edit and the new value's text.

    That text may be empty. Raise a usage error if there is no =.
    """
    path, value = split_assignment(text)
    if path == text:
        raise BadParameter("write it as PATH=VALUE, as in Tick=1300", param_hint="--set")
    return Pattern(path), value
