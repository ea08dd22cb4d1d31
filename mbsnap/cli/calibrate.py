import os
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from mbsnap.cli.options import Comparing, Exclude, FramePattern, Reading, with_option_groups
from mbsnap.cli.output import emit, emit_text, progress, warn
from mbsnap.files import CONFIG_NAME, is_folder, read_file, write_file
from mbsnap.formats.text import decode
from mbsnap.inputs.paths import only_match
from mbsnap.settings.run import Settings
from mbsnap.wording import plural

if TYPE_CHECKING:
    from mbsnap.commands.calibrate.calibration import Calibration, OutOfSync

_SHOWN = 5


@with_option_groups
def calibrate(
    client: Annotated[
        str, Argument(metavar="CLIENT", help="A snapshot, a recording, or a folder of frames.")
    ],
    server: Annotated[str, Argument(metavar="SERVER", help="The same, from the server.")],
    comparing: Comparing,
    reading: Reading,
    write: Annotated[
        bool, Option("--write", help="Add to mbsnap.toml, or create it, instead of printing.")
    ] = False,
    frame_pattern: FramePattern = None,
    exclude: Exclude = None,
) -> None:
    """Learn what differs between healthy peers, and hide it.

    \b
    mbsnap calibrate Good/Client Good/Server --write
    mbsnap calibrate client.bin server.bin --schema game.schema.json
    """
    from mbsnap.commands.calibrate import learning as calibrating
    from mbsnap.commands.calibrate.calibration import OutOfSync
    from mbsnap.commands.calibrate.config_text import (
        FLUSH_ADVICE,
        needs_flushes,
        proposals,
        refuse_changed_settings,
    )

    client, server = only_match(client), only_match(server)
    exist = all(is_folder(peer) or os.path.exists(peer) for peer in (client, server))
    if exist and is_folder(client) != is_folder(server):
        raise BadParameter("give two files or two folders")
    if write and reading.no_config:
        raise BadParameter("--write adds to the config, so it cannot go with --no-config")
    target = reading.config
    if write and target and not os.path.exists(target):
        reading = replace(reading, config=None, no_config=True)
    settings = reading.settings(comparing, exclude, frame_pattern=frame_pattern)
    if write and (config := settings.config_file):
        refuse_changed_settings(decode(read_file(config)).text, os.path.dirname(config), settings)
    try:
        calibration = calibrating.calibrate(client, server, settings, progress)
    except OutOfSync as stop:
        _say_why(stop)
        raise Exit(1) from None
    if write:
        _write(settings.config_file or target or CONFIG_NAME, calibration, settings)
    else:
        _print(calibration, settings)
    if needs_flushes(calibration, settings):
        warn(" ".join(FLUSH_ADVICE))
    doubtful = [line for line in proposals(calibration) if line.is_doubtful]
    for line in doubtful:
        warn(f"{line.path} {line.comment}; if it is harmless, remove the # before its line")
    raise Exit(1 if doubtful else 0)


def _say_why(stop: "OutOfSync") -> None:
    where = "" if stop.frame is None else f" at frame {stop.frame}"
    count = plural(len(stop.faults), "difference")
    warn(f"the match is not in sync{where}: {count} in ids, tasks, entities, the tick or a seed")
    for fault in stop.faults[:_SHOWN]:
        warn(f"{fault.path or fault.file}: {fault.message}")


def _print(calibration: "Calibration", settings: Settings) -> None:
    from mbsnap.commands.calibrate.config_text import amended

    text = decode(read_file(settings.config_file)).text if settings.config_file else ""
    emit(amended(text.replace("\r\n", "\n"), "", calibration, settings).encode())


def _write(file: str, calibration: "Calibration", settings: Settings) -> None:
    """Add to the config, in the encoding and with the line ends that it has."""
    from mbsnap.commands.calibrate.config_text import amended

    decoded = decode(read_file(file) if os.path.exists(file) else b"")
    old = decoded.text
    new = amended(old.replace("\r\n", "\n"), os.path.dirname(file), calibration, settings)
    if "\r\n" in old:
        new = new.replace("\n", "\r\n")
    if new == old:
        emit_text(f"Nothing to add to {file}\n")
        return
    write_file(file, decoded.wrapper.wrap(new.encode()))
    emit_text(f"{'Added to' if old else 'Wrote'} {file}. Review each line of it.\n")
