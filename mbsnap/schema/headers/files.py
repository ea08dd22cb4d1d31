"""Finding the files of a source tree."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from mbsnap.errors import MbsnapError

_SUFFIXES = (".h", ".hpp", ".cpp")
_SKIPPED_FOLDERS = {"Binaries", "DerivedDataCache", "Intermediate", "Saved", "ThirdParty"}
_MODULE_RULES = ".build.cs"


def is_source(path: str) -> bool:
    """Whether the path is a folder or a C++ file, as opposed to a schema."""
    return os.path.isdir(path) or path.lower().endswith(_SUFFIXES)


def find_files(sources: Sequence[str]) -> list[Path]:
    """The headers and .cpp files, each once. A header named alone brings its own .cpp."""
    found: list[Path] = []
    for path in map(Path, sources):
        if path.is_dir():
            found += _walk(path)
        elif path.exists():
            found += [path, *_implementations(path)]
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


def _implementations(header: Path) -> list[Path]:
    beside = header.with_suffix(".cpp")
    if beside.is_file():
        return [beside]
    rules = _module_rules(header.resolve().parent)
    return [path for path in _walk(rules.parent) if path.name == beside.name] if rules else []


def package_of(header: Path) -> str:
    """The script package of the module that holds the header, or "" when nothing tells."""
    rules = _module_rules(header.resolve().parent)
    return f"/Script/{rules.name[: -len(_MODULE_RULES)]}" if rules else ""


def _module_rules(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if rules := sorted(folder.glob("*.[Bb]uild.cs")):
            return rules[0]
    return None
