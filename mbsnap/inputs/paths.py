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

_BACKUPS = (".bak", ".orig", "~")  # the endings of their names
_WILDCARD = re.compile(r"[*?[]")


class Input(NamedTuple):
    """A file to work on."""

    file: str
    relative: str  # its place in a folder that mirrors the inputs


def expand(
    paths: Sequence[str], exclude: Sequence[str], outputs: Sequence[str] = ()
) -> list[Input]:
    """Return the files for a command to work on, from the user's files, folders and globs.

    They come in order, and each once. A file that is named directly always stays, even a missing
    one, which is reported later. What a folder or glob holds is left out if a glob in `exclude`
    matches it, or if it lies at or below one of the run's own `outputs`. Raise MbsnapError rather
    than leave nothing to check.
    """
    by_real_path: dict[str, Input] = {}
    for path in paths:
        inputs = _inputs_at(path, exclude)
        if not inputs:
            raise MbsnapError("no file matched, so there is nothing to check", path)
        # An output that holds the whole path cannot count, or nothing would be left.
        own = tuple(
            prefix for prefix in map(_as_prefix, outputs) if not _as_prefix(path).startswith(prefix)
        )
        for candidate in inputs:
            file = candidate.file
            if file == path or not (is_excluded(file, exclude) or _as_prefix(file).startswith(own)):
                by_real_path.setdefault(real_path(file), candidate)
    if not by_real_path:
        raise MbsnapError("every file is excluded, so there is nothing to check")
    return list(by_real_path.values())


def is_batch(paths: Sequence[str]) -> bool:
    """Return whether a command's paths may stand for several files, as a folder or a glob does.

    `migrate`, for one, then takes -o for a folder, even if only one file turns out to match.
    """
    return len(paths) > 1 or _is_glob(paths[0]) or is_folder(paths[0])


def matches(paths: Sequence[str]) -> list[str]:
    """Return the paths with globs expanded as by a Unix shell. One that matches nothing stays.

    Windows shells leave globs to the program.
    """
    expanded = []
    for path in paths:
        matched = _glob(path) if _is_glob(path) else []
        expanded += matched or [path]
    return expanded


def only_match(path: str) -> str:
    """Return the one file that a path or glob names, for an argument that takes a single file.

    Windows shells leave globs to the program. Raise MbsnapError if it matches several.
    """
    first, *others = matches([path])
    if others:
        raise MbsnapError(f"this matches both {first} and {others[0]}; name one file", path)
    return first


def distinct(paths: Sequence[str]) -> list[str]:
    """Return the paths without those that lead to an earlier one's file or folder.

    A client or match that the user names twice, in any spelling, is thus counted once.
    """
    firsts: dict[str, str] = {}
    for path in paths:
        firsts.setdefault(real_path(path), path)
    return list(firsts.values())


def walk(folder: str, exclude: Sequence[str]) -> list[str]:
    """Return the files at any depth in a folder or zip, for a command that was given the folder.

    Files that a glob in `exclude` matches are left out. So are hidden files and folders, backups
    and mbsnap.toml, which are no snapshots.
    """
    if zipped := in_zip(folder):
        names = (name.split("/") for name in sorted(zipped.names(), key=in_natural_order))
        files = [
            os.path.join(folder, *steps)
            for steps in names
            if all(step and not step.startswith(".") for step in steps)
        ]
    else:
        files = _walk_on_disk(folder)
    return [file for file in files if not _is_skipped(file) and not is_excluded(file, exclude)]


def is_excluded(file: str, exclude: Sequence[str]) -> bool:
    """Return whether the user's --exclude globs say to skip a file.

    A glob may match any run of whole names in its path, so Scratch, *.log and Saved/Scratch each
    exclude Game/Saved/Scratch/a.log. An absolute glob is also tried on the file's absolute path.
    """
    if not exclude:
        return False
    patterns = [
        _slashed(pattern).removeprefix("./").removeprefix("**/").rstrip("/") for pattern in exclude
    ]
    steps = _slashed(os.path.normpath(file)).split("/")
    runs = {"/".join(steps[start:end]) for end in range(len(steps) + 1) for start in range(end)}
    if any(fnmatchcase(run, pattern) for pattern in patterns for run in runs):
        return True
    absolute = _slashed(os.path.abspath(file)) + "/"
    return any(fnmatchcase(absolute, f"{pattern}/*") for pattern in filter(os.path.isabs, patterns))


def in_natural_order(path: str) -> list[str | int]:
    """Return a sort key under which 99.bin comes before 100.bin, so that frames stay in order."""
    parts = re.split(r"([0-9]{1,200})", path)  # text and digits in turn
    key = [int(part) if position % 2 else part for position, part in enumerate(parts)]
    # The path itself decides between 1.bin and 01.bin. The -1 stands where a longer key has digits.
    return [*key, -1, path]


def _inputs_at(path: str, exclude: Sequence[str]) -> list[Input]:
    """Return the files that one command-line path stands for: a folder's, a glob's, or itself.

    Each comes with its path from the folder, by which `migrate -o` lays out its output. Folders are
    searched without the files that a glob in `exclude` matches.
    """
    if is_folder(path):
        return [Input(file, os.path.relpath(file, path)) for file in walk(path, exclude)]
    if _is_glob(path):
        before_the_wildcard = _WILDCARD.split(path)[0]
        base = os.path.dirname(before_the_wildcard) or "."
        return [Input(file, os.path.relpath(file, base)) for file in _globbed(path, exclude)]
    return [Input(path, os.path.basename(path))]


def _globbed(pattern: str, exclude: Sequence[str]) -> Iterator[str]:
    """Yield the files to work on for a user's glob, with those in the folders that it matches.

    In such folders, the globs in `exclude` name files to skip. Backups such as FILE.bak are left
    out, unless `pattern` asks for them by their ending.
    """
    for match in _glob(pattern):
        if is_folder(match):
            yield from walk(match, exclude)
        elif pattern.endswith(_BACKUPS) or not _is_skipped(match):
            yield match


def _glob(pattern: str) -> list[str]:
    """Return the files and folders that a glob matches, with frame 99 sorted before 100."""
    return sorted(glob.glob(pattern, recursive=True), key=in_natural_order)


def _is_glob(path: str) -> bool:
    """Return whether a user's path must be expanded as a glob.

    It must if it has a wildcard, unless it is the very name of a file, as M[1].zip may be.
    """
    return _WILDCARD.search(path) is not None and not (os.path.lexists(path) or in_zip(path))


def _walk_on_disk(folder: str) -> list[str]:
    """Return the files at any depth in a folder that the user named, outside hidden folders.

    They are sorted with numbers as numbers, so that frames come in order. Links are followed, but
    not back into a folder that has been walked.
    """

    def fail(error: OSError) -> None:
        """Raise MbsnapError for a folder that os.walk cannot list, and would pass over in silence.

        Otherwise the snapshots in it would go unchecked, and the run would seem to pass.
        """
        raise MbsnapError(f"cannot list the folder: {error.strerror}", error.filename)

    files, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = (
            name
            for name in sorted(folders, key=in_natural_order)
            if not name.startswith(".") and os.path.realpath(os.path.join(parent, name)) not in seen
        )
        files += [os.path.join(parent, name) for name in sorted(names, key=in_natural_order)]
    return files


def _is_skipped(file: str) -> bool:
    """Return whether a search of a folder should skip a file, as its name is no snapshot's.

    Such are hidden files, backups and mbsnap.toml.
    """
    name = os.path.basename(file)
    return name.startswith(".") or name.endswith(_BACKUPS) or name == CONFIG_NAME


def _as_prefix(path: str) -> str:
    """Return a path's real, absolute form with a separator at its end.

    `startswith` can then test whether one path lies in another, without taking Out2 for part of
    Out.
    """
    return os.path.join(real_path(path), "")


def _slashed(path: str) -> str:
    """Return a path with forward slashes, and in lower case where the system ignores case.

    Both files and --exclude globs are put in this form, so that they match on Windows too.
    """
    return os.path.normcase(path).replace("\\", "/")
