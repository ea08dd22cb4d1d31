"""Turns the files, folders and globs that a user names into files."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import real_path

CONFIG_NAME = "mbsnap.toml"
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
        if os.path.isdir(path):
            inputs = [Input(file, os.path.relpath(file, path)) for file in walk(path, exclude)]
        elif not os.path.lexists(path) and (wildcard := _WILDCARD.search(path)):
            inputs = list(_matches(path, os.path.dirname(path[: wildcard.start()]), exclude))
        else:
            inputs = [Input(path, os.path.basename(path))]
        if not inputs:
            raise MbsnapError("no file matched, so there is nothing to check", path)
        own = tuple(_below(one) for one in outputs if not _below(path).startswith(_below(one)))
        for one in inputs:
            if one.file == path or not (
                _excluded(one.file, exclude) or _below(one.file).startswith(own)
            ):
                found.setdefault(real_path(one.file), one)
    if not found:
        raise MbsnapError("every file is excluded, so there is nothing to check")
    return list(found.values())


def _below(path: str) -> str:
    return os.path.join(real_path(path), "")


def is_batch(paths: Sequence[str]) -> bool:
    first = paths[0]
    pattern = not os.path.lexists(first) and _WILDCARD.search(first) is not None
    return len(paths) > 1 or pattern or os.path.isdir(first)


def _matches(pattern: str, base: str, exclude: Sequence[str]) -> Iterator[Input]:
    for match in sorted(glob.glob(pattern, recursive=True)):
        if os.path.isdir(match):
            files = walk(match, exclude)
        else:
            files = [match] if pattern.endswith(_BACKUPS) or not _skipped(match) else []
        yield from (Input(file, os.path.relpath(file, base or ".")) for file in files)


def walk(folder: str, exclude: Sequence[str]) -> list[str]:
    def fail(error: OSError) -> None:
        raise MbsnapError(f"cannot list the folder: {error.strerror}", error.filename)

    files, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "." and os.path.realpath(os.path.join(parent, name)) not in seen
        )
        files += [os.path.join(parent, name) for name in sorted(names)]
    return [file for file in files if not _skipped(file) and not _excluded(file, exclude)]


def _skipped(file: str) -> bool:
    name = os.path.basename(file)
    return name[0] == "." or name.endswith(_BACKUPS) or name == CONFIG_NAME


def _excluded(file: str, exclude: Sequence[str]) -> bool:
    """A glob excludes a file when it matches any run of whole steps in the file's path."""
    if not exclude:
        return False
    steps = os.path.normcase(os.path.normpath(file)).replace("\\", "/").split("/")
    runs = {"/".join(steps[start:end]) for end in range(len(steps) + 1) for start in range(end)}
    globs = (
        os.path.normcase(one).replace("\\", "/").removeprefix("./").rstrip("/") for one in exclude
    )
    return any(fnmatchcase(run, one.removeprefix("**/")) for one in globs for run in runs)
