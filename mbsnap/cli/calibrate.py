import os
from typing import Annotated

from typer import Argument, BadParameter, Exit

from mbsnap.cli.options import Comparing, Exclude, FramePattern, Reading, with_option_groups
from mbsnap.cli.output import emit, progress, warn
from mbsnap.commands.inputs import only_match
from mbsnap.files import is_folder
from mbsnap.wording import plural

_SHOWN = 5


@with_option_groups
def calibrate(
    client: Annotated[
        str, Argument(metavar="CLIENT", help="A snapshot, a recording, or a folder of frames.")
    ],
    server: Annotated[str, Argument(metavar="SERVER", help="The same, from the server.")],
    comparing: Comparing,
    reading: Reading,
    frame_pattern: FramePattern = None,
    exclude: Exclude = None,
) -> None:
    """Print a config that hides what differs between healthy peers.

    \b
    mbsnap calibrate Good/Client Good/Server > mbsnap.toml
    mbsnap calibrate client.bin server.bin --schema game.schema.json
    """
    from mbsnap.timelines import calibrating

    client, server = only_match(client), only_match(server)
    exist = all(is_folder(one) or os.path.exists(one) for one in (client, server))
    if exist and is_folder(client) != is_folder(server):
        raise BadParameter("give two files or two folders")
    settings = reading.settings(comparing, exclude, frame_pattern=frame_pattern)
    try:
        config, warnings = calibrating.calibrate(client, server, settings, progress)
    except calibrating.OutOfSync as stop:
        where = "" if stop.frame is None else f" at frame {stop.frame}"
        count = plural(len(stop.faults), "difference")
        warn(
            f"the match is not in sync{where}: {count} in ids, tasks, entities, the tick or a seed"
        )
        for one in stop.faults[:_SHOWN]:
            warn(f"{one.path or one.file}: {one.message}")
        raise Exit(1) from None
    emit(config.encode())
    for warning in warnings:
        warn(warning)
