"""The arguments and flags of `mbsnap calibrate`."""

import os
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from mbsnap.cli.flags import Flags, with_flags
from mbsnap.cli.streams import emit, emit_text, progress, warn
from mbsnap.files import CONFIG_NAME, is_folder, read_file, write_file
from mbsnap.formats.text import Decoded, decode
from mbsnap.inputs.paths import only_match
from mbsnap.settings.options import Comparing, Reading
from mbsnap.settings.run import Settings
from mbsnap.wording import plural

if TYPE_CHECKING:
    from mbsnap.commands.calibrate.calibration import Calibration, OutOfSync

_MOST_FAULTS = 5  # that are printed of a match that is out of sync


@with_flags("frame_pattern", "exclude", Comparing, Reading)
def calibrate(
    client: Annotated[
        str, Argument(metavar="CLIENT", help="A snapshot, recording, JSON Lines or folder.")
    ],
    server: Annotated[str, Argument(metavar="SERVER", help="The same, from the server.")],
    flags: Flags,
    write: Annotated[
        bool, Option("--write", help="Add to mbsnap.toml, or create it, instead of printing.")
    ] = False,
) -> None:
    """Learn what differs between healthy peers, and hide it.

    \b
    mbsnap calibrate Good/Client Good/Server --write
    mbsnap calibrate client.bin server.bin --schema game.schema.json
    """
    from mbsnap.commands.calibrate import learning
    from mbsnap.commands.calibrate.calibration import OutOfSync

    # A match without desyncs still differs in state such as animation. This makes an mbsnap.toml
    # that ignores such state. `flags` has the options for reading and comparing.
    client, server = only_match(client), only_match(server)
    both_exist = all(is_folder(peer) or os.path.exists(peer) for peer in (client, server))
    target, settings = _config_to_write(flags) if write else (None, flags.settings())
    # A folder can meet a file only if that holds many snapshots.
    are_peers = all(learning.holds_frames(peer, settings) for peer in (client, server))
    if both_exist and is_folder(client) != is_folder(server) and not are_peers:
        raise BadParameter("give two files or two folders")
    try:
        calibration = learning.calibrate(client, server, settings, progress)
    except OutOfSync as stop:
        _say_why(stop)
        raise Exit(1) from None
    _put_config(calibration, settings, target)
    _suggest_calls(calibration, prints_config=target is None)
    has_doubts = _warn_of_work_left(calibration, settings)
    raise Exit(1 if has_doubts else 0)


def _config_to_write(flags: Flags) -> tuple[str, Settings]:
    """Return the mbsnap.toml that `calibrate --write` is to write, and the run's settings.

    That command adds a healthy match's harmless differences to the file, or creates it. `flags` are
    the options that the user typed. Raise an error if one would replace a setting that the config
    has, so that this is known before the slow work.
    """
    from mbsnap.commands.calibrate.config_text import refuse_changed_settings

    if flags.typed.get("no_config"):
        raise BadParameter("--write adds to the config, so it cannot go with --no-config")
    named = flags.typed.get("config_file")
    if named and not os.path.exists(named):
        return named, flags.settings(config_file=None, no_config=True)
    settings = flags.settings()
    if file := settings.config_file:
        refuse_changed_settings(_config_text(file).text, os.path.dirname(file), settings)
    return file or CONFIG_NAME, settings


def _config_text(file: str | None) -> Decoded:
    """Return the text and encoding of the mbsnap.toml at the path `file`.

    It can then be added to, and saved in the same encoding. None stands for a config that does not
    exist yet, whose text is empty.
    """
    return decode(read_file(file) if file else b"")


def _put_config(calibration: "Calibration", settings: Settings, target: str | None) -> None:
    """Add lines to the config file `target` that hide harmless client-server differences.

    `calibration` has those differences, as learnt from a healthy match. If `target` is None, print
    the whole config instead. The file is read only now, so that edits made during a long
    calibration are kept. It also keeps its encoding and its line ends.

    The run's own `settings`, such as its schema and tolerance, go into the config too. Without a
    `target`, they also name the config file to start from, if any.
    """
    from mbsnap.commands.calibrate.config_text import amended

    is_new = target is not None and not os.path.exists(target)
    old = _config_text(None if is_new else target or settings.config_file)
    folder = os.path.dirname(target) if target else ""
    new = amended(old.text.replace("\r\n", "\n"), folder, calibration, settings)
    if target is None:
        emit(new.encode())
        return
    if "\r\n" in old.text:
        new = new.replace("\n", "\r\n")
    if new == old.text:
        emit_text(f"Nothing to add to {target}\n")
        return
    write_file(target, old.wrapper.wrap(new.encode()))
    emit_text(f"{'Added to' if old.text else 'Wrote'} {target}. Review each line of it.\n")


def _suggest_calls(calibration: "Calibration", prints_config: bool) -> None:
    """Print the calls of `SetLocal` or the ini lines that a recorded game needs, ready to paste.

    They declare what differed in the healthy match of `calibration`. If the command
    `prints_config`, they go to standard error, so that standard output stays TOML.
    """
    lines = calibration.local_advice
    if not lines:
        return
    if prints_config:
        warn(*lines)
    else:
        emit_text("".join(f"{line}\n" for line in lines))


def _warn_of_work_left(calibration: "Calibration", settings: Settings) -> bool:
    """Print what is left to do about the generated config, and return whether a line is in doubt.

    `calibration` has what differed in a healthy match, for the config to ignore. A difference that
    looks like a real desync gets only a commented-out line, for the user to judge. The result is
    then True, and the command exits with 1.

    Of `settings`, only the float tolerance matters: a recording's checksums cannot apply one, so it
    brings a warning.
    """
    from mbsnap.commands.calibrate.proposals import FLUSH_ADVICE, needs_flushes, proposals

    if needs_flushes(calibration, settings):
        warn(" ".join(FLUSH_ADVICE))
    doubtful = [line for line in proposals(calibration) if line.is_doubtful]
    for line in doubtful:
        warn(f"{line.path} {line.comment}; if it is harmless, remove the # before its line")
    return bool(doubtful)


def _say_why(stop: "OutOfSync") -> None:
    """Print that the match which the user gave as healthy has a real desync.

    The `calibrate` command then gives up on learning which differences are harmless. `stop` is the
    exception with the desync's frame and differences, of which the first few are shown.
    """
    where = "" if stop.frame is None else f" at frame {stop.frame}"
    count = plural(len(stop.faults), "difference")
    warn(f"the match is not in sync{where}: {count} in ids, tasks, entities, the tick or a seed")
    for fault in stop.faults[:_MOST_FAULTS]:
        warn(f"{fault.path or fault.file}: {fault.message}")
