"""Looks through a match's folder or zip for its peers, and for whatever else may be one."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from mbsnap.files import is_folder, is_recording
from mbsnap.inputs.paths import is_excluded
from mbsnap.matches.dumps import name_within
from mbsnap.matches.peers import (
    KINDS,
    TEXTS,
    EvidenceKind,
    Holdings,
    by_kind,
    files_of,
    is_backup,
    is_log,
)
from mbsnap.matches.series_files import (
    has_no_readable_line,
    has_ticks,
    may_be_a_series,
    series_among,
    split_extension,
)
from mbsnap.settings.run import Settings
from mbsnap.wording import words_of
from mbsnap.zips import in_zip

_ARCHIVES = ".zip", ".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst"
_CLIENT = r"client[\W_]*\d*"
_CLIENT_FILE = re.compile(_CLIENT + r"\.(?:log|txt|dmp)", re.IGNORECASE)


@dataclass
class Listing:
    """What lies directly in a folder. Each such file or subfolder is an entry."""

    folder: str
    files: dict[str, list[str]]  # by entry: itself, or all that lies below it
    held: dict[str, Holdings]  # by entry, of those that hold any evidence
    kind: EvidenceKind | None  # the one that says the most, of those that two entries hold
    has_series: bool  # some entry is one file of many snapshots

    @property
    def peers(self) -> list[str]:
        """Return the paths in this folder that may be the server and clients to compare.

        Those are the files and subfolders that hold `kind`, the most telling kind of file that at
        least two of them have. Recordings of a whole match are best, then snapshots of single
        frames (dumps), then logs of checksums.
        """
        return [entry for entry, holdings in self.held.items() if self.kind in holdings]

    @property
    def subfolders(self) -> list[str]:
        """Return the folders and zips in this folder that may hold a match or a peer.

        They hold recordings, dumps, logs or archives, or failing all those, files that are named
        like series. The search for peers goes on in them.
        """
        folders = {entry: files for entry, files in self.files.items() if is_folder(entry)}
        likely = [
            entry
            for entry, files in folders.items()
            if entry in self.held or any(map(_is_archive, files))
        ]
        if likely or self.held:
            return likely
        return [entry for entry, files in folders.items() if any(map(may_be_a_series, files))]

    def taken_for_logs(self, settings: Settings) -> Iterator[str]:
        """Yield the files here that have a record for each tick, but nothing known to be state.

        They are likely telemetry, and are not compared. `settings` say how to read them.
        """
        for entry, files in self.files.items():
            if files == [entry] and entry not in self.held and has_ticks(entry, settings):
                yield entry

    def unopened(self, settings: Settings) -> Iterator[str]:
        """Yield the paths in this folder that hold no readable frames, and yet may be peers.

        Examples are `Client2.7z` and an empty `Client2/`. They are reported, lest they seem to
        agree. `settings` give the --exclude patterns, by which the user has left paths out on
        purpose.
        """
        for entry, files in self.files.items():
            if entry in self.held:
                continue
            is_spoiled = self.has_series and _may_be_a_spoiled_series(entry, settings)
            if is_spoiled or any(map(self._may_be_evidence, files)):
                yield entry
        for name in _names_in(self.folder):
            entry = os.path.join(self.folder, name)
            is_wanted = not (is_backup(name) or is_excluded(entry, settings.exclude))
            if is_wanted and entry not in self.held and _is_named_like_a_client(entry):
                yield entry
        yield from _outside_the_zip(self.folder, settings)

    def _may_be_evidence(self, file: str) -> bool:
        """Return whether a file that cannot be read as it is might hold a peer's frames.

        Such a file is reported, so that its peer does not seem to agree with the server. Examples:
        `Client2.7z`, `Client2.mbrec.part`, and `Client2.txt` among tables of checksums.
        """
        name = os.path.basename(file).lower()
        return (
            _is_archive(name)
            or ".mbrec" in name
            or (self.kind == "log" and name.endswith(TEXTS) and not name.startswith("readme"))
        )


def listing_of(folder: str, settings: Settings) -> Listing:
    """Return the files and subfolders directly in a folder or zip, to find the peers there.

    The result says which recordings, snapshot dumps or checksum logs each of those entries holds.
    Its `kind` is what to compare the peers by: recordings if at least two entries have them, else
    dumps, else logs, else None.

    `settings` say which files to skip (--exclude), and how to recognise dumps (--frame-pattern) and
    logs (--line-pattern).
    """
    files: dict[str, list[str]] = {}
    for file in files_of(folder, settings):
        name = name_within(folder, file).split(os.sep)[0]
        files.setdefault(os.path.join(folder, name), []).append(file)
    for entry in files:
        if files[entry] == [entry] and is_folder(entry):  # a zip
            files[entry] = files_of(entry, settings)
    held: dict[str, Holdings] = {}
    for entry, below in files.items():
        may_hold = below != [entry] or is_recording(entry) or is_log(entry, settings)
        if may_hold and (holdings := by_kind(entry, below, settings)):
            held[entry] = holdings
    loose_files = [entry for entry in files if files[entry] == [entry] and entry not in held]
    series = series_among(loose_files, settings, is_all_evidence=not held)
    held |= {entry: {"dumps": [entry]} for entry in series}
    held = {entry: held[entry] for entry in files if entry in held}  # in the folder's order
    counts = {kind: sum(kind in holdings for holdings in held.values()) for kind in KINDS}
    kind = next((kind for kind in KINDS if counts[kind] > 1), None)
    return Listing(folder, files, held, kind, has_series=bool(series))


def zips_with(kind: EvidenceKind, files: Iterable[str], settings: Settings) -> Iterator[str]:
    """Yield the zips among `files` that hold this `kind` of file, for a warning.

    The kind is recordings, dumps (a snapshot file per frame) or logs. The caller does not compare
    the frames in these zips, and tells the user so. A zip that is nested too deeply to look into is
    yielded too.

    `settings` say which files in a zip to skip, and how to recognise dumps and logs by name.
    """
    for file in sorted(file for file in files if file.lower().endswith(".zip")):
        if not is_folder(file) or kind in by_kind(file, files_of(file, settings), settings):
            yield file


def _may_be_a_spoiled_series(entry: str, settings: Settings) -> bool:
    """Return whether a file that lies beside peers' series, and is none itself, may be a peer's.

    Such are `Client2.msgpack` with a single snapshot, and an empty `PC2.jsonl`. `settings` say how
    to read it.
    """
    stem, _ = split_extension(os.path.basename(entry))
    is_a_clients = may_be_a_series(entry) and re.fullmatch(_CLIENT, stem, re.IGNORECASE)
    return bool(is_a_clients) or has_no_readable_line(entry, settings)


def _is_archive(file: str) -> bool:
    """Return whether a file is named like an archive, of a kind that mbsnap reads or not.

    A peer's frames may be packed in it, so it must not be passed over in silence.
    """
    return file.lower().endswith(_ARCHIVES)


def _names_in(folder: str) -> list[str]:
    """Return the names directly in a folder, those of empty subfolders included.

    The folder may lie in a zip. An empty `Client2/` matters, as a client that wrote no frame.
    """
    if zipped := in_zip(folder):
        names = {name.split("/")[0] for name in (*zipped.names(), *zipped.folder_names())}
        return sorted(names - {"", ".."})
    return sorted(os.listdir(folder))


def _is_named_like_a_client(entry: str) -> bool:
    """Return whether a path in a match's folder is named like a client's folder, log or crash dump.

    An empty `Client2/`, or a lone `Client2.dmp`, is a client that wrote no frame. It must not pass
    for one that agrees.
    """
    name = os.path.basename(entry)
    if "." in name and not is_folder(entry):
        return bool(_CLIENT_FILE.fullmatch(name))
    return "client" in words_of(name) and (bool(in_zip(entry)) or is_folder(entry))


def _outside_the_zip(folder: str, settings: Settings) -> Iterator[str]:
    """Yield what a zip holds under names like ../Client2.mbrec, which mbsnap cannot open.

    These may be peers, so they are reported as left out. A `folder` that is not in a zip has none.

    A name that an --exclude pattern in `settings` matches is passed over.
    """
    zipped = in_zip(folder)
    if not zipped:
        return
    for name in zipped.names():
        steps = name.split("/")
        if ".." in steps and not is_excluded(name, settings.exclude):
            ups = len(list(takewhile(lambda step: step == "..", steps)))
            yield os.path.join(folder, *steps[: ups + 1])
