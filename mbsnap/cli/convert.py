import os
import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, BadParameter, Option

from mbsnap.cli.options import Force, Reading, with_option_groups
from mbsnap.cli.output import emit, is_terminal, settings_files, warn
from mbsnap.cli.overwrites import refuse_other_inputs
from mbsnap.commands.inputs import only_match
from mbsnap.files import refuse_overwrite, write_file


class Target(StrEnum):
    json = "json"
    msgpack = "msgpack"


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
    force: Force = False,
) -> None:
    """Write a file as canonical JSON or MessagePack.

    \b
    mbsnap convert server.bin
    mbsnap convert server.json --to msgpack -o server.msgpack
    """
    from mbsnap.commands.loading import open_snapshot
    from mbsnap.formats.json import writer as json_writer
    from mbsnap.formats.msgpack import writer as msgpack_writer

    out = None if out == "-" else out
    packed = (
        to == Target.msgpack
        if to
        else os.path.splitext(out or "")[1].lower() in (".msgpack", ".mpk")
    )
    if packed and not out and is_terminal(sys.stdout):
        raise BadParameter("MessagePack is binary; give -o FILE, or pipe it")
    if out and (os.path.isdir(out) or not os.path.basename(out)):
        raise BadParameter("this is a folder; name a file", param_hint="-o")
    if out and not force:
        refuse_overwrite(out)
    file, settings = only_match(file), reading.settings()
    if out:
        refuse_other_inputs({file: out}, settings_files(settings))
    snapshot = open_snapshot(file, settings)
    if snapshot.document.has_text_structs():
        warn(f"{file}: some structs are text with six decimals; the output is no more exact")
    data = (msgpack_writer if packed else json_writer).dumps(snapshot.to_python())
    if out:
        write_file(out, data)
    else:
        emit(data)
