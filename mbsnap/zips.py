"""Lets a path lead into a zip, as in Match.zip/Client1/112.bin. Nothing is unpacked to disk."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from mbsnap.errors import MbsnapError

if TYPE_CHECKING:  # zipfile is slow to import, and most runs meet no zip
    from zipfile import ZipFile, ZipInfo

_ENCRYPTED = 1  # a bit in an entry's flags
_MOST_NESTED = 512 << 20  # bytes of all the zips inside a zip, which are held in memory
_SIGNATURE = b"PK"  # how every zip starts


class _Index(NamedTuple):
    """A zip's table of contents. Names have forward slashes."""

    archive: "ZipFile"
    entries: "dict[str, ZipInfo]"  # the files, by name
    folders: list[str]
    data: bytes = b""  # all of the zip, if it lies inside another


class _Version(NamedTuple):
    """A zip on disk as it is now, so that a cache notices when the zip is replaced."""

    path: str
    modified: int
    size: int


class InZip(NamedTuple):
    """A file or folder inside a zip, which need not exist.

    `All.zip/Match.zip/Client/1.bin` is `InZip("All.zip", "Client/1.bin", nested="Match.zip")`.
    """

    archive: str  # the zip on disk
    inner: str  # with forward slashes, and empty for the whole zip
    nested: str = ""  # the zip inside the archive that `inner` lies in, if there is one

    def names(self) -> list[str]:
        """Return the files at any depth in this folder of a zip, by their paths within it.

        It lets mbsnap walk a zipped match as it would a folder on disk.
        """
        return self._below(self._index().entries)

    def folder_names(self) -> list[str]:
        """Return the folders below this one that have their own zip entries, by relative path.

        An empty folder shows in no file's name, so only this reveals a client that left no files.
        """
        return self._below(self._index().folders)

    def is_file(self) -> bool:
        """Return whether this path in a zip is a file to read, and not a folder or absent."""
        return self.inner in self._index().entries

    def entry(self) -> "ZipInfo":
        """Return the zip's directory entry for this file, which gives its size and compression.

        The file must exist. Raise MbsnapError if it is encrypted, so that no reader tries to unpack
        it.
        """
        entry = self._index().entries[self.inner]
        if entry.flag_bits & _ENCRYPTED:
            cause = "the zip is encrypted; unpack it, or zip it again without a password"
            raise MbsnapError(cause, self._path(""))
        return entry

    def size(self) -> int:
        """Return this zipped file's unpacked size in bytes, as the zip states it.

        No more than that is ever unpacked, so callers can check it against --max-size before they
        read.
        """
        return self.entry().file_size

    def read(self, most: int | None = None) -> bytes:
        """Unpack this file from its zip into memory, and return its bytes or just the first `most`.

        Users thus need not unpack a zipped match. Raise MbsnapError if the zip is damaged.
        """
        archive, entry = self._index().archive, self.entry()
        with self.explaining_errors(), self.open_archive() as file:
            archive.fp = file
            with archive.open(entry) as stream:
                # Reading past the end makes zipfile check the file's checksum.
                return stream.read(most or entry.file_size + 1)

    def open_archive(self) -> BinaryIO:
        """Open the zip that directly holds this file as plain bytes, for the caller to unpack.

        Each reader opens its own, so that worker processes share no position and Windows keeps no
        lock.
        """
        return BytesIO(self._index().data) if self.nested else open(self.archive, "rb")

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn any error in the `with` block into an MbsnapError that names this zipped file.

        Wrap code that unpacks the file in this, so that a damaged zip gives advice and no
        traceback.
        """
        with _explaining_errors(self._path(self.inner)):
            yield

    def _below(self, names: Iterable[str]) -> list[str]:
        """Return those of a zip's entry names that lie in this folder, relative to it.

        A zip lists everything flat, so this is how one folder is listed: Client/1.bin gives 1.bin.
        """
        lead = self.inner + "/" if self.inner else ""
        return [name.removeprefix(lead) for name in names if name.startswith(lead)]

    def _path(self, inner: str) -> str:
        """Return the path that a user would type for this zip's entry `inner`, for an error.

        Client/1.bin may give Match.zip/Client/1.bin. An empty `inner` gives the zip itself.
        """
        return os.path.join(self.archive, *filter(None, f"{self.nested}/{inner}".split("/")))

    def _index(self) -> _Index:
        """Return the table of contents of the zip that directly holds this file. It is cached.

        Every listing and read starts here. A zip that lies inside another is unpacked on first use.
        """
        with _explaining_errors(self.archive):
            status = os.stat(self.archive)
            version = _Version(os.path.abspath(self.archive), status.st_mtime_ns, status.st_size)
            if not self.nested:
                return _index_on_disk(version)
        unpacked = _nested_zips(version)
        if self.nested not in unpacked:
            held = sum(len(index.data) for index in unpacked.values())
            unpacked[self.nested] = self._unpack_nested(room=_MOST_NESTED - held)
        return unpacked[self.nested]

    def _unpack_nested(self, room: int) -> _Index:
        """Unpack into memory the inner zip that holds this file, and return its table of contents.

        This lets paths such as All.zip/Match.zip/1.bin be read. `room` is how many bytes of memory
        are left for such zips, and a larger one raises MbsnapError.
        """
        nested = InZip(self.archive, self.nested)
        if nested.size() > room:
            cause = f"the zips in it are larger than {_MOST_NESTED >> 20} MiB; unpack it"
            raise MbsnapError(cause, self.archive)
        data = nested.read()
        with _explaining_errors(self._path("")):
            return _read_index(BytesIO(data))._replace(data=data)


def in_zip(path: str) -> InZip | None:
    """Split a path such as Match.zip/Client1/112.bin into the zip on disk and the name inside it.

    Return None for an ordinary path, which is no zip and leads through none. Code that reads files
    asks this first, so that users need not unpack zips.
    """
    head = os.path.normpath(path)
    steps: list[str] = []
    while ".zip" in head.lower():
        if head.lower().endswith(".zip") and os.path.isfile(head):
            return _inside(head, steps) if steps or _starts_as_zip(head) else None
        head, step = os.path.split(head)
        if not step:
            break
        steps.insert(0, step)
    return None


def _inside(archive: str, steps: list[str]) -> InZip:
    """Return the file or folder that a user's path names inside the zip `archive`.

    `steps` are the path's parts after the zip, such as ["Client", "1.bin"]. One of them may be a
    further zip, which is entered too, so that a zip of zipped matches can be read.
    """
    for count, step in enumerate(steps, 1):
        if step.lower().endswith(".zip"):
            nested = InZip(archive, "/".join(steps[:count]))
            if nested.is_file() and nested.read(len(_SIGNATURE)) == _SIGNATURE:
                return InZip(archive, "/".join(steps[count:]), nested.inner)
    return InZip(archive, "/".join(steps))


def _starts_as_zip(file: str) -> bool:
    """Return whether a file named .zip starts with a zip's signature, and so counts as a folder.

    A game may well give that name to a zlib stream, which must be read as one snapshot instead.
    """
    with _explaining_errors(file), open(file, "rb") as stream:
        return stream.read(len(_SIGNATURE)) == _SIGNATURE


@lru_cache(maxsize=32)
def _index_on_disk(version: _Version) -> _Index:
    """Return the table of contents of a zip on disk, cached so that reading many frames is quick.

    `version` is the zip's path with its time and size, so a zip that is replaced is read anew.
    """
    with open(version.path, "rb") as file:
        return _read_index(file)


@lru_cache(maxsize=1)
def _nested_zips(_outer: _Version) -> dict[str, _Index]:
    """Return the cache of the zips that lie inside one zip, by name, for the caller to fill.

    `_outer` identifies that zip, and serves only as lru_cache's key. So the unpacked zips are freed
    as soon as another outer zip has its turn.
    """
    return {}


def _read_index(file: BinaryIO) -> _Index:
    """Return an open zip's table of contents, with names in one spelling for paths to look up.

    Raise ValueError if two files have one name, since either might be the one that is meant.
    """
    from zipfile import ZipFile

    index = _Index(ZipFile(file), entries={}, folders=[])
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
def _explaining_errors(path: str) -> Iterator[None]:
    """Turn any error in reading a zip into an MbsnapError about `path`, with what to do.

    Wrap calls to zipfile in this, so that the user reads "copy it again" and not a traceback.
    """
    try:
        yield
    except (MemoryError, MbsnapError):
        raise
    except NotImplementedError as error:
        cause = f"this kind of zip cannot be read ({error}); zip it again with Deflate"
        raise MbsnapError(cause, path) from None
    except PermissionError as error:
        raise MbsnapError(f"cannot read it: {error.strerror}", path) from None
    except Exception as error:  # each of zipfile's decompressors has errors of its own
        why = f" ({error})" if str(error) and "not a zip" not in str(error) else ""
        raise MbsnapError(f"the zip is damaged or cut off{why}; copy it again", path) from None
