"""Adds what calibrate has learnt to the text of a config, and keeps all that it has."""

import os
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.items import Array, InlineTable

from mbsnap.commands.calibrate.calibration import Calibration
from mbsnap.commands.calibrate.proposals import (
    FLUSH_ADVICE,
    Proposal,
    needs_flushes,
    proposals,
)
from mbsnap.comparison.settings import tolerances
from mbsnap.errors import MbsnapError
from mbsnap.settings.run import Settings
from mbsnap.wording import plural

_GIVEN = "from your settings"
_REVIEW = "Review each line: a desync in what it hides will go unseen."
_MOST_CAVEATS = 5  # in the heading

_Config = dict[str, Any]  # a tomlkit document, which keeps its comments and layout when changed


def refuse_changed_settings(text: str, folder: str, settings: Settings) -> None:
    """Raise MbsnapError if `calibrate --write` would replace a setting that the config already has.

    That command adds harmless differences to mbsnap.toml, and saves the run's `settings` with them.
    So a flag such as --schema would overwrite the user's own value. `text` is the config, and
    `folder` is where it lies.
    """
    before, after = tomlkit.parse(text), tomlkit.parse(text)
    _set_files(after, folder, settings)
    _set_keys_and_tolerance(after, settings)
    changed = [
        key
        for key in ("schema", "redirects", "tolerance")
        if before.get(key) and before[key] != after[key]
    ]
    if any(after["keys"][path] != key for path, key in before.get("keys", {}).items()):
        changed.append("keys")
    if changed:
        cause = f"--write would replace its {changed[0]}; leave out that flag, or edit the config"
        raise MbsnapError(cause, settings.config_file or "")


def amended(text: str, folder: str, calibration: Calibration, settings: Settings) -> str:
    """Return an mbsnap.toml's `text` with lines added that ignore a healthy match's differences.

    `calibration` has those client-server differences, and the members that hold entities' handles
    (the numbers by which others refer to them). The run's own `settings`, such as its schema, are
    added too, so that later commands compare alike. File names are written relative to `folder`,
    where the config lies.
    """
    config, given = tomlkit.parse(text), settings.comparison
    _set_files(config, folder, settings)
    handles = [*(pattern.text for pattern in given.handles), *calibration.vital.handles.values()]
    if len(handles) == 1 and "handle" not in config:
        config["handle"] = handles[0]
    else:
        _extend(config, "handle", [Proposal("handle", handle) for handle in handles], text)
    lines = [Proposal("ignore", pattern.text, _GIVEN) for pattern in given.ignore]
    lines += proposals(calibration)
    _extend(config, "ignore", sorted(line for line in lines if line.key == "ignore"), text)
    _extend(config, "ignore_order", [line for line in lines if line.key == "ignore_order"], text)
    for line in lines:
        if line.key == "ignore_bits":
            _add_bits(config, line, text)
    _set_keys_and_tolerance(config, settings)
    return _heading(calibration, settings, text) + tomlkit.dumps(config)


def _heading(calibration: Calibration, settings: Settings, old_text: str) -> str:
    """Return the comment lines for the top of a generated mbsnap.toml, to guide its review.

    `calibration` has the healthy match's differences that the config ignores. The lines say how
    many frames those come from, and what could not be compared. They also warn if ignoring them, or
    a float tolerance in `settings`, needs full values where a recording may have only checksums.
    For recordings, they end with the game's calls that would do the config's work. Lines that the
    config's `old_text` has are left out, so a second run repeats none.
    """
    lines: list[str] = []
    if _REVIEW not in old_text:
        frames = plural(len(calibration.frames), "frame")
        lines += f"What differs between two healthy peers, in {frames}.", _REVIEW
    for caveat in list(calibration.caveats)[:_MOST_CAVEATS]:
        escaped = ascii(caveat)[1:-1]  # so that no line break in it can end the comment
        lines.append(f"Not fully seen: {escaped}")
    if needs_flushes(calibration, settings):
        lines += FLUSH_ADVICE
    lines += calibration.local_advice
    heading = "".join(f"# {line}\n" for line in lines if line not in old_text)
    return heading + "\n" if heading and not old_text.startswith("\n") else heading


def _set_files(config: _Config, folder: str, settings: Settings) -> None:
    """Write the names of the files that this run's `settings` use into a parsed mbsnap.toml.

    They are the schema, the limits (extra constraints on values) and the redirects (Unreal's
    renames), and the --exclude globs are added too. Later commands then read snapshots as this run
    did. Names are written relative to `folder`, where the config lies. One that already leads to
    the right file stays as it is spelled.
    """
    used: dict[str, Sequence[str | None]] = {
        "schema": [settings.schema_file],
        "limits": [settings.limits_file],
        "redirects": settings.redirect_files,
    }
    for key, files_or_none in used.items():
        files = [file for file in files_or_none if file]
        named = [os.path.join(folder, name.replace("\\", os.sep)) for name in _listed(config, key)]
        if list(map(os.path.abspath, files)) != list(map(os.path.abspath, named)):
            names = [_seen_from(folder, file) for file in files]
            config[key] = names if key == "redirects" else names[0]
    globs = [Proposal("exclude", glob) for glob in settings.exclude if not os.path.isabs(glob)]
    _extend(config, "exclude", globs, old_text="")


def _seen_from(folder: str, file: str) -> str:
    """Return a file's name as an mbsnap.toml in `folder` must spell it: relative to itself.

    `file` is named from the working folder. An absolute name stays as it is.
    """
    if os.path.isabs(file) or not folder:
        return file
    return os.path.relpath(file, folder).replace(os.sep, "/")


def _set_keys_and_tolerance(config: _Config, settings: Settings) -> None:
    """Copy the run's --key and --tolerance from `settings` into a parsed mbsnap.toml.

    The first names the member by which a list's items are paired, and the second is how far floats
    may differ. Other values for them in the config are replaced. The differences that the config
    ignores were found under these options, so later runs must use them too.
    """
    given = settings.comparison
    keys = {pattern.text: member for pattern, member in reversed(given.keys)}  # flags win
    for pattern, member in keys.items():
        if config.get("keys", {}).get(pattern) != member:
            config.setdefault("keys", tomlkit.table())[pattern] = member
    limits = {pattern.text: limit for pattern, limit in given.tolerances}
    old_limits = {pattern.text: limit for pattern, limit in tolerances(config.get("tolerance", 0))}
    if limits != old_limits:
        config["tolerance"] = limits


def _listed(config: _Config, key: str) -> list[str]:
    """Return the value under `key` in a parsed mbsnap.toml as a list, empty if it is absent.

    Users may write one string in place of a list, and callers need not care which they did.
    """
    value = config.get(key, [])
    return [value] if isinstance(value, str) else list(value)


def _extend(config: _Config, key: str, lines: list[Proposal], old_text: str) -> None:
    """Add paths to the list under `key`, such as "ignore", in a parsed mbsnap.toml.

    Each of the `lines` has a path and a comment, and gets a row of its own if the list lacks that
    path. A doubtful one, which may hide a real desync, is added commented out for the user to
    judge, unless `old_text`, the config before this run, has that comment already.
    """
    known = _listed(config, key)
    new = {
        line.path: line
        for line in lines
        if line.path not in known
        and not (line.is_doubtful and f"# {_quoted(line.path)}," in old_text)
    }
    if not new:
        return
    old_list = config[key].as_string() if isinstance(config.get(key), Array) else ""
    if "#" in old_list:  # keep its comments and layout
        rows = [_with_last_comma(old_list.removesuffix("]").rstrip())]
    else:
        rows = ["[", *(f"    {_quoted(item)}," for item in known)]
    for line in new.values():
        row = f"{_quoted(line.path)},"
        if line.comment:
            row += f" # {line.comment}"
        rows.append(f"    # {row}" if line.is_doubtful else f"    {row}")
    config[key] = tomlkit.array("\n".join([*rows, "]"]))


def _with_last_comma(open_list: str) -> str:
    """Return `open_list`, a TOML list's text without its `]`, with any comma it needs.

    Items can then be appended to a list in the user's mbsnap.toml as text, which keeps its comments
    and layout.
    """
    try:
        tomlkit.array(f'{open_list}\n""]')
    except ValueError:  # its last item has no comma, and may have a comment after it
        return f"{open_list}\n    ,"
    return open_list


def _add_bits(config: tomlkit.TOMLDocument, line: Proposal, old_text: str) -> None:
    """Make a parsed mbsnap.toml ignore some flag bits of an integer, in its table [ignore_bits].

    `line` has the integer's path, the bits that differed in a healthy match, and a comment. The
    bits join any that are ignored there already. A doubtful line, which may hide a real desync, is
    added only as a comment, unless `old_text`, the config before this run, has that comment
    already.
    """
    table = config.setdefault("ignore_bits", tomlkit.table())
    mask = tomlkit.value(f"{table.get(line.path, 0) | line.bits:#x}")
    has_room_for_comments = not isinstance(table, InlineTable)
    if line.is_doubtful:
        setting = f"{_quoted(line.path)} = {mask.as_string()}"
        if f"# {setting}" not in old_text:
            holder = table if has_room_for_comments else config
            holder.add(tomlkit.comment(f"{setting} # {line.comment}"))
    elif line.path in table or not has_room_for_comments:
        table[line.path] = mask
    else:
        table[line.path] = mask.comment(line.comment)


def _quoted(text: str) -> str:
    """Return a text as a quoted and escaped TOML string, to write a path into the config."""
    return tomlkit.string(text).as_string()
