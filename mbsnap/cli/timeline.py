from typing import Annotated

from typer import Argument, BadParameter, Option

from mbsnap.cli.options import Comparing, Exclude, Output, Reading, with_option_groups
from mbsnap.cli.output import deliver, progress, sifter
from mbsnap.commands.inputs import matches
from mbsnap.files import real_path


@with_option_groups
def timeline(
    folders: Annotated[
        list[str], Argument(metavar="CLIENT_DIR... SERVER_DIR", help="Folders of per-frame dumps.")
    ],
    comparing: Comparing,
    reading: Reading,
    output: Output,
    go_on: Annotated[
        bool, Option("--all", help="Go on after the first divergence: its spread, and any healing.")
    ] = False,
    frame_pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="Finds the frame number in a file name, with one group."),
    ] = None,
    exclude: Exclude = None,
) -> None:
    """Find the first frame at which a client differs from the server.

    \b
    mbsnap timeline Dumps/Client1 Dumps/Server
    mbsnap timeline Client1 Client2 Server --all --report html=desync.html
    """
    from mbsnap.commands.timeline import timeline as scan

    *clients, server = matches(folders)
    clients = [one for one in clients if one in folders or real_path(one) != real_path(server)]
    if not clients:
        raise BadParameter("give one or more clients' folders and then the server's")
    settings = reading.settings(comparing, exclude)
    sift = sifter(output, settings)
    deliver(
        lambda: scan(clients, server, settings, frame_pattern, go_on, progress, sift),
        output,
        settings,
        sift,
    )
