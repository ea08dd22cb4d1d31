"""Turns the files, folders and globs that a user names into files."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import CONFIG_NAME, is_folder, real_path
from mbsnap.zips import in_zip

_BACKUPS = (".bak", ".orig", "~")
_WILDCARD = re.compile(r"[*?[]")


class Input(NamedTuple):
    file: str
    relative: str  # its place in a folder that mirrors the inputs


def expand(
    paths: Sequence[str], exclude: Sequence[str], outputs: Sequence[str] = ()
) -> list[Input]:
    """In the order given, each file once. A path that is missing stays, to be reported.

    What a walk or a glob finds at or below one of the `outputs` is left out.
    """
    found: dict[str, Input] = {}
    for path in paths:
        if is_folder(path):
            inputs = [Input(file, os.path.relpath(file, path)) for file in walk(path, exclude)]
        elif _is_glob(path) and (wildcard := _WILDCARD.search(path)):
            inputs = list(_globbed(path, os.path.dirname(path[: wildcard.start()]), exclude))
        else:
            inputs = [Input(path, os.path.basename(path))]
        if not inputs:
            raise MbsnapError("no file matched, so there is nothing to check", path)
        own = tuple(_below(one) for one in outputs if not _below(path).startswith(_below(one)))
        for one in inputs:
            if one.file == path or not (
                is_excluded(one.file, exclude) or _below(one.file).startswith(own)
            ):
                found.setdefault(real_path(one.file), one)
    if not found:
        raise MbsnapError("every file is excluded, so there is nothing to check")
    return list(found.values())


def in_natural_order(path: str) -> list[str | int]:
    """A sort key under which 99.bin comes before 100.bin."""
    parts = re.split(r"([0-9]{1,200})", path)
    return [*(int(part) if at % 2 else part for at, part in enumerate(parts)), -1, path]


def distinct(paths: Sequence[str]) -> list[str]:
    """Each file or folder once, as it was first spelled."""
    firsts: dict[str, str] = {}
    for path in paths:
        firsts.setdefault(real_path(path), path)
    return list(firsts.values())


def _below(path: str) -> str:
    return os.path.join(real_path(path), "")


def _glob(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern, recursive=True), key=in_natural_order)


def _is_glob(path: str) -> bool:
    return _WILDCARD.search(path) is not None and not (os.path.lexists(path) or in_zip(path))


def is_batch(paths: Sequence[str]) -> bool:
    return len(paths) > 1 or _is_glob(paths[0]) or is_folder(paths[0])


def matches(paths: Sequence[str]) -> list[str]:
    """The paths as a Unix shell passes them on. Windows shells leave globs to the program."""
    found = []
    for path in paths:
        found += (_is_glob(path) and _glob(path)) or [path]
    return found


def only_match(path: str) -> str:
    first, *others = matches([path])
    if others:
        raise MbsnapError(f"this matches both {first} and {others[0]}; name one file", path)
    return first


def _globbed(pattern: str, base: str, exclude: Sequence[str]) -> Iterator[Input]:
    for match in _glob(pattern):
        if is_folder(match):
            files = walk(match, exclude)
        else:
            files = [match] if pattern.endswith(_BACKUPS) or not _skipped(match) else []
        yield from (Input(file, os.path.relpath(file, base or ".")) for file in files)


def walk(folder: str, exclude: Sequence[str]) -> list[str]:
    if zipped := in_zip(folder):
        names = (name.split("/") for name in sorted(zipped.names(), key=in_natural_order))
        files = [
            os.path.join(folder, *steps)
            for steps in names
            if not any(step[:1] in ("", ".") for step in steps)
        ]
    else:
        files = _on_disk(folder)
    return [file for file in files if not _skipped(file) and not is_excluded(file, exclude)]


def _on_disk(folder: str) -> list[str]:
    def fail(error: OSError) -> None:
        raise MbsnapError(f"cannot list the folder: {error.strerror}", error.filename)

    files, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = (
            name
            for name in sorted(folders, key=in_natural_order)
            if name[0] != "." and os.path.realpath(os.path.join(parent, name)) not in seen
        )
        files += [os.path.join(parent, name) for name in sorted(names, key=in_natural_order)]
    return files


def _skipped(file: str) -> bool:
    name = os.path.basename(file)
    return name[0] == "." or name.endswith(_BACKUPS) or name == CONFIG_NAME


def is_excluded(file: str, exclude: Sequence[str]) -> bool:
    """A glob excludes a file when it matches any run of whole steps in the file's path."""
    if not exclude:
        return False
    steps = _slashed(os.path.normpath(file)).split("/")
    runs = {"/".join(steps[start:end]) for end in range(len(steps) + 1) for start in range(end)}
    globs = [_slashed(one).removeprefix("./").removeprefix("**/").rstrip("/") for one in exclude]
    whole = _slashed(os.path.abspath(file)) + "/"
    return any(fnmatchcase(run, one) for one in globs for run in runs) or any(
        fnmatchcase(whole, f"{one}/*") for one in globs if os.path.isabs(one)
    )


def _slashed(path: str) -> str:
    return os.path.normcase(path).replace("\\", "/")
