"""Lets a path lead into a zip, as in Match.zip/Client1/112.bin. Nothing is unpacked to disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from mbsnap.errors import MbsnapError

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

DAMAGED = "the zip is damaged or cut off"
_ENCRYPTED = 1


class _Index(NamedTuple):
    archive: "ZipFile"
    entries: "dict[str, ZipInfo]"  # by name, with forward slashes


class InZip(NamedTuple):
    archive: str
    inner: str  # with forward slashes, and empty for the whole zip

    def names(self) -> list[str]:
        """Of the files at any depth in this folder, as seen from it."""
        lead = self.inner + "/" if self.inner else ""
        return [name[len(lead) :] for name in self._index().entries if name.startswith(lead)]

    def is_file(self) -> bool:
        return self.inner in self._index().entries

    def size(self) -> int:
        """As the zip states it. No more than that is ever unpacked."""
        entry = self._index().entries[self.inner]
        if entry.flag_bits & _ENCRYPTED:
            cause = "the zip is encrypted; unpack it, or zip it again without a password"
            raise MbsnapError(cause, self.archive)
        return entry.file_size

    def read(self) -> bytes:
        archive, entries = self._index()
        size, path = self.size(), os.path.join(self.archive, *self.inner.split("/"))
        # Opened for each read, so that workers share no position and Windows keeps no lock.
        with (
            _explained(path),
            open(self.archive, "rb") as archive.fp,
            archive.open(entries[self.inner]) as entry,
        ):
            return entry.read(size + 1)

    def _index(self) -> _Index:
        with _explained(self.archive):
            status = os.stat(self.archive)
            return _read_index(os.path.abspath(self.archive), status.st_mtime_ns, status.st_size)


def in_zip(path: str) -> InZip | None:
    """None unless the path is a zip, or leads through one."""
    head, steps = os.path.normpath(path), list[str]()
    while ".zip" in head.lower():
        if head.lower().endswith(".zip") and os.path.isfile(head):
            return None if not steps and _is_snapshot(head) else InZip(head, "/".join(steps))
        head, step = os.path.split(head)
        steps.insert(0, step)
        if not step:
            break
    return None


def _is_snapshot(file: str) -> bool:
    """A game may well call a zlib or gzip stream .zip."""
    with _explained(file), open(file, "rb") as stream:
        return stream.read(2) != b"PK"


@lru_cache(maxsize=32)
def _read_index(path: str, *_version: int) -> _Index:
    from zipfile import ZipFile

    with open(path, "rb") as file:
        archive = ZipFile(file)
    entries = {}
    for entry in archive.infolist():
        # Windows PowerShell writes backslashes.
        name = entry.filename.replace("\\", "/").removeprefix("./").lstrip("/")
        if name in entries:
            raise ValueError(f"it holds {name} twice")
        if name and not name.endswith("/"):
            entries[name] = entry
    return _Index(archive, entries)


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
        raise MbsnapError(f"{DAMAGED}{why}; copy it again", path) from None
