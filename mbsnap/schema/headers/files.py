"""Finding the files of a source tree."""

import glob
import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from mbsnap.errors import MbsnapError

_SUFFIXES = (".h", ".hpp", ".cpp")
_SKIPPED_FOLDERS = {"Binaries", "DerivedDataCache", "Intermediate", "Saved", "ThirdParty"}
_MODULE_RULES = ".build.cs"


def is_source(path: str) -> bool:
    """Whether the path is a folder or a C++ file, as opposed to a schema."""
    return os.path.isdir(path) or path.lower().endswith(_SUFFIXES)


def matches(pattern: str) -> list[str]:
    """What a shell would make of it, since those of Windows leave that to the program."""
    found = [] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))
    return found or [pattern]


def find_files(sources: Sequence[str]) -> list[Path]:
    """The headers and .cpp files, each once. A header named alone brings its own .cpp."""
    found: list[Path] = []
    modules = Modules()
    for path in (Path(match) for source in sources for match in matches(source)):
        if path.is_dir():
            found += _walk(path)
        elif path.exists():
            found += [path, *modules.implementations(path)]
        else:
            raise MbsnapError("no such file or folder", str(path))
    return list({path.resolve(): path for path in found}.values())


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise MbsnapError(f"cannot be read: {error.strerror}", str(error.filename))

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(f for f in folders if f not in _SKIPPED_FOLDERS and f[0] != ".")
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if path.suffix.lower() in _SUFFIXES)


class Modules:
    """The Unreal module around a header. Each folder is listed once, whatever it holds."""

    def __init__(self) -> None:
        self._rules = cache(self._find_rules)
        self._files = cache(_files_by_name)

    def implementations(self, header: Path) -> list[Path]:
        beside = header.with_suffix(".cpp")
        if beside.is_file():
            return [beside]
        rules = self._rules(header.resolve().parent)
        return self._files(rules.parent).get(beside.name, []) if rules else []

    def package(self, header: Path) -> str:
        """Its script package, or "" when nothing tells."""
        rules = self._rules(header.resolve().parent)
        return f"/Script/{rules.name[: -len(_MODULE_RULES)]}" if rules else ""

    def _find_rules(self, folder: Path) -> Path | None:
        rules = min(folder.glob("*.[Bb]uild.cs"), default=None)
        return rules if rules or folder == folder.parent else self._rules(folder.parent)


def _files_by_name(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in _walk(folder):
        found.setdefault(path.name, []).append(path)
    return found
