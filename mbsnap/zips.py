"""Lets a path lead into a zip, as in Match.zip/Client1/112.bin. Nothing is unpacked to disk."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from mbsnap.errors import MbsnapError

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_ENCRYPTED = 1
_MOST_NESTED = 512 << 20  # bytes of the zips in a zip, which are held in memory


class _Index(NamedTuple):
    archive: "ZipFile"
    entries: "dict[str, ZipInfo]"  # the files by name, with forward slashes
    folders: list[str]
    size: int


class InZip(NamedTuple):
    archive: str  # the zip on disk
    inner: str  # with forward slashes, and empty for the whole zip
    nested: str = ""  # the zip inside the archive that `inner` lies in, if there is one

    def names(self) -> list[str]:
        """Of the files at any depth in this folder, as seen from it."""
        return self._below(self._index().entries)

    def folder_names(self) -> list[str]:
        """Return the folders that the zip lists by themselves, as it must an empty one."""
        return self._below(self._index().folders)

    def _below(self, names: Iterable[str]) -> list[str]:
        lead = self.inner + "/" if self.inner else ""
        return [name[len(lead) :] for name in names if name.startswith(lead)]

    def is_file(self) -> bool:
        return self.inner in self._index().entries

    def size(self) -> int:
        """As the zip states it. No more than that is ever unpacked."""
        entry = self._index().entries[self.inner]
        if entry.flag_bits & _ENCRYPTED:
            cause = "the zip is encrypted; unpack it, or zip it again without a password"
            raise MbsnapError(cause, self._path(""))
        return entry.file_size

    def read(self, most: int | None = None) -> bytes:
        """Return the file's bytes, or just so many of its first."""
        index, size = self._index(), self.size()
        with _explained(self._path(self.inner)), ExitStack() as stack:
            if not self.nested:
                # Opened for each read, so that workers share no position and Windows keeps no lock.
                index.archive.fp = stack.enter_context(open(self.archive, "rb"))
            with index.archive.open(index.entries[self.inner]) as entry:
                return entry.read(most or size + 1)

    def _path(self, inner: str) -> str:
        return os.path.join(self.archive, *filter(None, f"{self.nested}/{inner}".split("/")))

    def _index(self) -> _Index:
        with _explained(self.archive):
            status = os.stat(self.archive)
            version = os.path.abspath(self.archive), status.st_mtime_ns, status.st_size
            if not self.nested:
                return _read_index(*version)
        unpacked = _nested_zips(*version)
        if self.nested not in unpacked:
            outer = InZip(self.archive, self.nested)
            if outer.size() + sum(index.size for index in unpacked.values()) > _MOST_NESTED:
                cause = f"the zips in it are larger than {_MOST_NESTED >> 20} MiB; unpack it"
                raise MbsnapError(cause, self.archive)
            data = outer.read()
            with _explained(self._path("")):
                unpacked[self.nested] = _index_of(BytesIO(data), len(data))
        return unpacked[self.nested]


def in_zip(path: str) -> InZip | None:
    """None unless the path is a zip, or leads through one."""
    head, steps = os.path.normpath(path), list[str]()
    while ".zip" in head.lower():
        if head.lower().endswith(".zip") and os.path.isfile(head):
            return None if not steps and _is_snapshot(head) else _inside(head, steps)
        head, step = os.path.split(head)
        steps.insert(0, step)
        if not step:
            break
    return None


def _inside(archive: str, steps: list[str]) -> InZip:
    """Follow the steps into a zip, and on into a zip that it holds, but no deeper."""
    for count, step in enumerate(steps, 1):
        if step.lower().endswith(".zip"):
            nested = InZip(archive, "/".join(steps[:count]))
            if nested.is_file() and nested.read(2) == b"PK":
                return InZip(archive, "/".join(steps[count:]), nested.inner)
    return InZip(archive, "/".join(steps))


def _is_snapshot(file: str) -> bool:
    """A game may well call a zlib or gzip stream .zip."""
    with _explained(file), open(file, "rb") as stream:
        return stream.read(2) != b"PK"


@lru_cache(maxsize=32)
def _read_index(path: str, _modified: int, size: int) -> _Index:
    with open(path, "rb") as file:
        return _index_of(file, size)


@lru_cache(maxsize=1)
def _nested_zips(*_outer_version: object) -> dict[str, _Index]:
    """Return where the zips inside one zip are kept in memory, until another zip has its turn."""
    return {}


def _index_of(file: BinaryIO, size: int) -> _Index:
    from zipfile import ZipFile

    index = _Index(ZipFile(file), {}, [], size)
    for entry in index.archive.infolist():
        # Windows PowerShell writes backslashes.
        name = entry.filename.replace("\\", "/").removeprefix("./").lstrip("/")
        if name in index.entries:
            raise ValueError(f"it holds {name} twice")
        if name.endswith("/"):
            index.folders.append(name)
        elif name:
            index.entries[name] = entry
    return index


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except NotImplementedError as error:
        cause = f"this kind of zip cannot be read ({error}); zip it again with Deflate"
        raise MbsnapError(cause, path) from None
    except PermissionError as error:
        raise MbsnapError(f"cannot read it: {error.strerror}", path) from None
    except Exception as error:  # each of zipfile's decompressors has errors of its own
        why = f" ({error})" if str(error) and "not a zip" not in str(error) else ""
        raise MbsnapError(f"the zip is damaged or cut off{why}; copy it again", path) from None
