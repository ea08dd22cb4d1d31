import os
import sys
from typing import Annotated

from typer import Argument, BadParameter, Option

from mbsnap.cli.options import Force, Reading, with_option_groups
from mbsnap.cli.output import emit, is_terminal, settings_files, warn
from mbsnap.cli.overwrites import refuse_other_inputs
from mbsnap.files import refuse_overwrite, write_file
from mbsnap.formats.writers import Target
from mbsnap.inputs.paths import only_match


@with_option_groups
def convert(
    file: Annotated[str, Argument(metavar="FILE", help="A snapshot or save, or -.")],
    reading: Reading,
    to: Annotated[
        Target | None, Option(help="JSON, unless -o ends in .msgpack or .mpk.", show_default=False)
    ] = None,
    out: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="Write here, not to standard output."),
    ] = None,
    like: Annotated[
        str | None,
        Option(
            metavar="ORIGINAL", help="Write in this file's format, keeping its unchanged bytes."
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Write JSON or MessagePack, or write edited JSON back.

    \b
    mbsnap convert server.bin
    mbsnap convert server.json --to msgpack -o server.msgpack
    mbsnap convert edited.json --like server.sav -o edited.sav
    """
    from mbsnap.inputs.loading import open_snapshot

    out = None if out == "-" else out
    target = to or Target.for_file(out or "")
    if like and to:
        raise BadParameter("--like gives the format, so leave --to out")
    if (target.is_binary or like) and not out and is_terminal(sys.stdout):
        what = "the output may be" if like else f"{target.label} is"
        raise BadParameter(f"{what} binary; give -o FILE")
    if out and (os.path.isdir(out) or not os.path.basename(out)):
        raise BadParameter("this is a folder; name a file", param_hint="-o")
    if out and not force:
        refuse_overwrite(out)
    file, settings = only_match(file), reading.settings()
    if out:
        refuse_other_inputs({file: out}, settings_files(settings))
    if like:
        from mbsnap.commands.edit import written_like

        data, notes = written_like(file, only_match(like), settings)
        for note in notes:
            warn(f"{out or like}: {note}")
    else:
        snapshot = open_snapshot(file, settings)
        for unread in snapshot.unread():
            warn(f"{file}: {unread.message}")
        if snapshot.document.has_text_structs():
            warn(f"{file}: some structs are text with six decimals; the output is no more exact")
        if out and out.lower().endswith((".sav", ".bin")):
            advice = "pass --like ORIGINAL for that"
            warn(f"{out} will hold {target.label}, which the game cannot load; {advice}")
        data = target.dumps(snapshot.to_python())
    if out:
        write_file(out, data)
    else:
        emit(data)
