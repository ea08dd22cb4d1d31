"""Reads files, and writes them so that a fault leaves the whole old file or the whole new one."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from mbsnap.errors import MbsnapError
from mbsnap.zips import in_zip

MAX_SIZE = 512 << 20
CONFIG_NAME = "mbsnap.toml"
STDIN = "-"
TABLES = ".csv", ".tsv"  # the extensions of checksum logs that need no line pattern
_BUFFERS = bytearray(1 << 17), bytearray(1 << 17)  # small enough to stay in the cache


def too_large(limit: int) -> str:
    size = f"{limit >> 20} MiB" if limit % (1 << 20) == 0 else f"{limit:,} bytes"
    return f"the data is larger than the limit of {size}; raise --max-size if that is expected"


def is_folder(path: str) -> bool:
    """A zip is one, and so is a folder inside it."""
    if zipped := in_zip(path):
        return not zipped.inner or (not zipped.is_file() and bool(zipped.names()))
    return os.path.isdir(path)


def is_recording(path: str) -> bool:
    return path.lower().endswith(".mbrec")


def size_of(path: str) -> int:
    zipped = in_zip(path)
    return zipped.size() if zipped and zipped.is_file() else os.path.getsize(path)


@contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        raise MbsnapError("no such file; check the path", path) from None
    except OSError as error:
        raise MbsnapError(f"cannot read it: {error.strerror}", path) from None


def read_file(path: str, limit: int = MAX_SIZE) -> bytes:
    with reading(path):
        if path == STDIN:
            data = sys.stdin.buffer.read(limit + 1)
        elif is_folder(path):
            what = "a folder; name a file" if os.path.isdir(path) else "a zip; name a file in it"
            raise MbsnapError(f"this is {what}", path)
        elif size_of(path) > limit:
            raise MbsnapError(too_large(limit), path)
        elif zipped := in_zip(path):
            data = zipped.read()
        else:
            with open(path, "rb") as file:
                data = file.read() if os.path.isfile(path) else file.read(limit + 1)
    if len(data) > limit:
        raise MbsnapError(too_large(limit), path)
    return data


def real_path(path: str) -> str:
    """One spelling for all paths that lead to a file."""
    return os.path.normcase(os.path.realpath(path))


def same_bytes(first: str, second: str, limit: int) -> bool:
    """Whether two files are equal and not empty. One that cannot be read equals nothing."""
    ours, theirs = _BUFFERS
    try:
        if in_zip(first) or in_zip(second):
            return b"" != read_file(first, limit) == read_file(second, limit)
        with open(first, "rb", buffering=0) as a, open(second, "rb", buffering=0) as b:
            while (size := a.readinto(ours)) == b.readinto(theirs):
                if not size:
                    return a.tell() > 0
                if not ours.startswith(memoryview(theirs)[:size]):
                    break
    except (OSError, MbsnapError):
        pass
    return False


def refuse_overwrite(path: str) -> None:
    if os.path.isfile(path):
        raise MbsnapError("the file exists; pass --force to overwrite it", path)


def refuse_read_only(path: str) -> None:
    """Refuse a file that is read-only, as Perforce leaves those that are not checked out.

    The system would not: on POSIX a rename needs only a writable folder, and root may write any
    file.
    """
    if not os.path.isfile(path):
        return
    if not (os.stat(path).st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        cause = "it is read-only, so it was not replaced; check it out or make it writable"
        raise MbsnapError(cause, path)


def is_device(path: str) -> bool:
    """A pipe or a device is written to, never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def write_file(path: str, data: bytes, like: str | None = None) -> None:
    """Replace the file atomically. A new one takes the permissions of `like`, but is writable."""
    if is_device(path):
        with _writing(path), open(path, "wb") as device:
            device.write(data)
        return
    with staged(path, data, like) as (_, commit):
        commit()


@contextmanager
def staged(
    path: str, data: bytes, like: str | None = None
) -> Iterator[tuple[str, Callable[[], None]]]:
    """Put the data on disk beside `path`. Yields that file, and the call that moves it in."""
    if in_zip(path):
        raise MbsnapError("mbsnap writes neither into a zip nor over one; name another file", path)
    if is_recording(path) and os.path.exists(path):
        raise MbsnapError("mbsnap never writes over a recording; name another file", path)
    refuse_read_only(path)
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    # A dot-file, so that a folder walk passes over one that a kill left behind.
    temporary = os.path.join(folder, f".mbsnap-{os.urandom(6).hex()}.tmp")
    with _writing(path):
        try:
            os.makedirs(folder, exist_ok=True)
            with open(temporary, "xb") as file:
                if os.path.exists(target):
                    _copy_access(target, temporary)
                elif like and like != STDIN:
                    _copy_access(like, temporary, stat.S_IWUSR)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            del data
            yield temporary, lambda: _replace(temporary, target, path)
        finally:
            _remove(temporary)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.chmod(path, stat.S_IWRITE)  # Windows does not delete read-only files
        os.unlink(path)


def backup_names(path: str) -> Iterator[str]:
    """PATH.bak, PATH.2.bak and so on, up to the first that is free."""
    for number in count(1):
        yield (name := f"{path}.{number}.bak" if number > 1 else f"{path}.bak")
        if not os.path.lexists(name):
            return


@contextmanager
def backed_up(path: str, data: bytes) -> Iterator[None]:
    """Keep the file's `data` while it is replaced, and afterwards if that worked."""
    made = _back_up(path, data)
    try:
        yield
    except (MbsnapError, OSError):
        if made and _holds(path, data):
            _remove(made)
        raise
    if not made:  # another run's, which may have failed since and taken it away
        _back_up(path, data)


def _back_up(path: str, data: bytes) -> str | None:
    """The new backup, or None when one holds the data already. None is ever replaced."""
    *earlier, free = backup_names(path)
    if any(_holds(name, data) for name in earlier):
        return None
    write_file(free, data, like=path)
    return free


def _holds(path: str, data: bytes) -> bool:
    same_size = os.path.isfile(path) and os.path.getsize(path) == len(data)
    return same_size and read_file(path, len(data)) == data


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MbsnapError(f"cannot write it: {error.strerror}; nothing was changed", path) from None


def _copy_access(source: str, target: str, also: int = 0) -> None:
    status = os.stat(source)
    # Some file systems have no owners or modes, and only root may give a file away.
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(target, status.st_uid, status.st_gid)
    with suppress(OSError):
        os.chmod(target, stat.S_IMODE(status.st_mode) | also)


def _replace(temporary: str, target: str, shown: str) -> None:
    try:
        os.replace(temporary, target)
    except PermissionError as error:
        hint = "if another program has it open, close it there"
        cause = f"cannot write it: {error.strerror}; nothing was changed; {hint}"
        raise MbsnapError(cause, shown) from None
    with suppress(OSError):  # Windows cannot open a folder to flush the rename
        folder = os.open(os.path.dirname(target), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
