"""Adds what calibrate has learnt to the text of a config, and keeps all that it has."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import Array, InlineTable

from mbsnap.commands.calibrate.calibration import Calibration, Evidence, is_random
from mbsnap.comparison.settings import tolerances
from mbsnap.errors import MbsnapError
from mbsnap.settings.run import Settings
from mbsnap.values.names import fold
from mbsnap.values.paths import ROOT, Path, printed
from mbsnap.wording import plural

_GIVEN = "from your settings"
_REVIEW = "Review each line: a desync in what it hides will go unseen."
_MOST_CAVEATS = 5
FLUSH_ADVICE = (
    "Sums cannot apply ignore_bits, ignore_order or a tolerance.",
    "Under those, a recording fails unless it is flushed at its end.",
)


class Proposal(NamedTuple):
    """One line for the config."""

    key: str  # ignore, ignore_order or ignore_bits
    path: str
    comment: str
    bits: int = 0
    is_doubtful: bool = False  # it may be a desync, and so it is only a comment


def proposals(calibration: Calibration) -> Iterator[Proposal]:
    """Yield the lines that hide what has differed."""
    for path, evidence in calibration.hidden().items():
        is_doubtful = calibration.parts_for_good(path, evidence)
        comment = _comment(path, evidence, is_doubtful)
        if evidence.flips is None or evidence.is_a_count(path[-1].name):
            yield Proposal("ignore", printed(path), comment, is_doubtful=is_doubtful)
        else:
            yield Proposal("ignore_bits", printed(path), comment, evidence.flips, is_doubtful)
    for path, evidence in calibration.orders.items():
        is_doubtful = calibration.parts_for_good(path, evidence)
        comment = _comment(path, evidence, is_doubtful)
        yield Proposal("ignore_order", printed(path) or ROOT, comment, is_doubtful=is_doubtful)


def needs_flushes(calibration: Calibration, settings: Settings) -> bool:
    """Return whether it is of recordings, and hides something that their sums cannot leave out."""
    hides_parts = any(
        line.key != "ignore" or not line.path.startswith("Entities[*].")
        for line in proposals(calibration)
    )
    return calibration.is_of_recordings and (
        hides_parts or bool(settings.comparison.widest_tolerance)
    )


def refuse_changed_settings(text: str, folder: str, settings: Settings) -> None:
    """Stop if a flag has set aside a setting of the config, which writing would then replace."""
    before, after = tomlkit.parse(text), tomlkit.parse(text)
    _set_files(after, folder, settings)
    _set_pairing_and_tolerance(after, settings)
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
    """Return a config's text with the calibration in it. File names in it start from `folder`."""
    document, given = tomlkit.parse(text), settings.comparison
    _set_files(document, folder, settings)
    handles = [*(pattern.text for pattern in given.handles), *calibration.handles.values()]
    if len(handles) == 1 and "handle" not in document:
        document["handle"] = handles[0]
    else:
        _extend(document, "handle", [Proposal("handle", handle, "") for handle in handles], text)
    lines = [Proposal("ignore", pattern.text, _GIVEN) for pattern in given.ignore]
    lines += proposals(calibration)
    _extend(document, "ignore", sorted(line for line in lines if line.key == "ignore"), text)
    _extend(document, "ignore_order", [line for line in lines if line.key == "ignore_order"], text)
    for line in lines:
        if line.key == "ignore_bits":
            _add_bits(document, line, text)
    _set_pairing_and_tolerance(document, settings)
    return _heading(calibration, settings, text) + tomlkit.dumps(document)


def _heading(calibration: Calibration, settings: Settings, text: str) -> str:
    """Return the comments for the top, but for those that the text has."""
    frames = plural(len(calibration.frames), "frame")
    lines = (
        []
        if _REVIEW in text
        else [f"What differs between two healthy peers, in {frames}.", _REVIEW]
    )
    for caveat in list(calibration.caveats)[:_MOST_CAVEATS]:
        lines.append(f"Not fully seen: {ascii(caveat)[1:-1]}")
    if needs_flushes(calibration, settings):
        lines += FLUSH_ADVICE
    heading = "".join(f"# {line}\n" for line in lines if line not in text)
    return heading + "\n" if heading and not text.startswith("\n") else heading


def _set_files(document: dict[str, Any], folder: str, settings: Settings) -> None:
    """Name the files that the run has used, unless the config's names lead to them already."""

    def seen_from_folder(file: str) -> str:
        is_as_given = os.path.isabs(file) or not folder
        return file if is_as_given else os.path.relpath(file, folder).replace(os.sep, "/")

    used: dict[str, Sequence[str | None]] = {
        "schema": [settings.schema_file],
        "limits": [settings.limits_file],
        "redirects": settings.redirect_files,
    }
    for key, files in used.items():
        wanted = [os.path.abspath(file) for file in files if file]
        named = [
            os.path.abspath(os.path.join(folder, name.replace("\\", os.sep)))
            for name in _listed(document, key)
        ]
        if wanted != named:
            names = [seen_from_folder(file) for file in files if file]
            document[key] = names if key == "redirects" else names[0]
    globs = [glob for glob in settings.exclude if not os.path.isabs(glob)]
    _extend(document, "exclude", [Proposal("exclude", glob, "") for glob in globs], "")


def _set_pairing_and_tolerance(document: dict[str, Any], settings: Settings) -> None:
    given = settings.comparison
    keys = {pattern.text: member for pattern, member in reversed(given.keys)}  # flags win
    for pattern, member in keys.items():
        if document.get("keys", {}).get(pattern) != member:
            document.setdefault("keys", tomlkit.table())[pattern] = member
    limits = {pattern.text: limit for pattern, limit in given.tolerances}
    if limits != {
        pattern.text: limit for pattern, limit in tolerances(document.get("tolerance", 0))
    }:
        document["tolerance"] = limits


def _listed(document: dict[str, Any], key: str) -> list[str]:
    value = document.get(key, [])
    return [value] if isinstance(value, str) else list(value)


def _extend(document: dict[str, Any], key: str, lines: list[Proposal], text: str) -> None:
    """Add to a list the lines that it lacks. A doubtful one becomes a comment, once."""
    known = _listed(document, key)
    new = {
        line.path: line
        for line in lines
        if line.path not in known and not (line.is_doubtful and f"# {_toml(line.path)}," in text)
    }
    if not new:
        return
    # The list is spelled anew up to its bracket, so that its own comments and layout stay.
    old = document[key].as_string() if isinstance(document.get(key), Array) else ""
    rows = ["[", *(f"    {_toml(item)}," for item in known)]
    if "#" in old:
        rows = [_with_last_comma(old[:-1].rstrip())]
    for line in new.values():
        row = f"{_toml(line.path)}," + (f" # {line.comment}" if line.comment else "")
        rows.append(f"    # {row}" if line.is_doubtful else f"    {row}")
    document[key] = tomlkit.array("\n".join([*rows, "]"]))


def _with_last_comma(opened: str) -> str:
    """Return the text of a list without its closing bracket, so that another item may follow."""
    try:
        tomlkit.array(f'{opened}\n""]')
    except ValueError:
        return f"{opened}\n    ,"
    return opened


def _add_bits(document: tomlkit.TOMLDocument, line: Proposal, text: str) -> None:
    table = document.setdefault("ignore_bits", tomlkit.table())
    mask = tomlkit.value(f"{table.get(line.path, 0) | line.bits:#x}")
    has_room_for_comments = not isinstance(table, InlineTable)
    if line.is_doubtful:
        setting = f"{_toml(line.path)} = {mask.as_string()}"
        if f"# {setting}" not in text:
            holder = table if has_room_for_comments else document
            holder.add(tomlkit.comment(f"{setting} # {line.comment}"))
    elif line.path in table or not has_room_for_comments:
        table[line.path] = mask
    else:
        table[line.path] = mask.comment(line.comment)


def _toml(text: str) -> str:
    return tomlkit.string(text).as_string()


def _comment(path: Path, evidence: Evidence, parts_for_good: bool) -> str:
    count = plural(evidence.count, "difference")
    if parts_for_good:
        return f"agrees, then differs for good from frame {evidence.first_frame}, as in a desync"
    if path and fold(path[-1].name) in ("index", "serial", "serialnumber"):
        return f"{count}; in a handle, this hides wrong targets"
    first = "" if evidence.first_frame is None else f", first in frame {evidence.first_frame}"
    doubt = "; random state is seldom cosmetic" if is_random(path) else ""
    return count + first + doubt
