from typing import Annotated

from typer import Argument, BadParameter, Option

from mbsnap.cli.options import Backup, Force, InPlace, Output, Reading, with_option_groups
from mbsnap.cli.output import deliver, settings_files
from mbsnap.cli.overwrites import refuse_other_inputs
from mbsnap.files import backup_names
from mbsnap.inputs.paths import only_match
from mbsnap.values.paths import Pattern, split_assignment


@with_option_groups
def edit(
    file: Annotated[str, Argument(metavar="FILE", help="A snapshot or save, or -.")],
    reading: Reading,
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
    from mbsnap.commands.writing import Destination
    from mbsnap.editing.by_hand import Request
    from mbsnap.inputs.batch import attempt

    if (out is not None) == in_place or out in ("-", ""):
        raise BadParameter("give either -o with a file's name, or --in-place")
    if backup and not in_place:
        raise BadParameter("--backup goes with --in-place")
    if not (sets or remove or keep):
        raise BadParameter("say what to change, with --set, --remove or --keep")
    pairs = list(map(split_assignment, sets or ()))
    if any(path == text for (path, _), text in zip(pairs, sets or (), strict=True)):
        raise BadParameter("write it as PATH=VALUE, as in Tick=1300", param_hint="--set")
    request = Request(
        [(Pattern(path), value) for path, value in pairs],
        *([*map(Pattern, paths or ())] for paths in (remove, keep)),
    )
    file, settings = only_match(file), reading.settings()
    if out:
        refuse_other_inputs({file: out}, settings_files(settings, output.baseline))
    to, writes = Destination(out, in_place, force, backup), [*filter(None, [out])]
    writes += backup_names(file) if backup else ()
    deliver(
        lambda: attempt("edit", edit_file, file, request, to, settings),
        output,
        settings,
        writes=writes,
    )
