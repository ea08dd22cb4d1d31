"""A match's peers, and what each of them holds: a recording, dumps or a checksum log."""

import os
from collections.abc import Sequence
from typing import Literal

from mbsnap.commands.frame_names import moment_of
from mbsnap.commands.inputs import distinct, walk
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import STDIN, is_folder, is_recording
from mbsnap.timelines.folders import dumps_in
from mbsnap.timelines.frames import Frames
from mbsnap.zips import in_zip

Kind = Literal["recording", "dumps", "log"]
KINDS: tuple[Kind, ...] = "recording", "dumps", "log"  # those that say the most first
TABLES, TEXTS = (".csv", ".tsv"), (".log", ".txt")
_NO_DUMPS = (*TABLES, ".log", ".mbrec", ".png", ".jpg", ".bmp", ".mp4", ".dmp", ".html", ".ini")


class Peers:
    def __init__(self, clients: Sequence[str], server: str, settings: Settings) -> None:
        self.clients, self.server, self.settings = distinct(clients), server, settings
        self.left_out: list[str] = []  # of a match's folder, though they may be peers
        self._files = {name: files_of(name, settings) for name in (*self.clients, server)}
        held = {name: by_kind(name, files, settings) for name, files in self._files.items()}
        shared = [kind for kind in KINDS if all(kind in one for one in held.values())]
        self.spare_logs = held[server]["log"] if "log" in shared else []
        if shared:
            self._files = {name: one[shared[0]] for name, one in held.items()}
        elif any(one and "dumps" not in one for one in held.values()):
            kinds = ", ".join(f"{name} {' and '.join(held[name]) or 'nothing'}" for name in held)
            raise MbsnapError(f"the peers must hold one kind of evidence; found {kinds}")
        self.kind: Kind = shared[0] if shared else "dumps"

    @property
    def logs(self) -> list[str]:
        return [files[0] for files in self._files.values() if self.kind == "log"]

    def frames(self) -> dict[str, Frames]:
        settings = self.settings
        if self.kind == "dumps":
            return dumps_in(self._files, settings.frame_pattern, settings.reading.max_size)
        for name, files in (pair for pair in self._files.items() if pair[1][1:]):
            cause = f"it holds both {files[0]} and {files[1]}; name one, or --exclude one"
            raise MbsnapError(cause, name)
        if self.kind == "log":
            from mbsnap.timelines.logs import read_log

            return {name: read_log(file, settings) for name, [file] in self._files.items()}
        from mbsnap.timelines.recorded import Recorded

        return {name: Recorded(file, settings) for name, [file] in self._files.items()}


def files_of(peer: str, settings: Settings) -> list[str]:
    if is_folder(peer):
        return walk(peer, settings.exclude)
    zipped = in_zip(peer)
    if not (zipped.is_file() if zipped else os.path.exists(peer) or peer == STDIN):
        raise MbsnapError("no such folder or file; check the path", peer)
    if peer.lower().endswith(".zip"):
        raise MbsnapError("this is not a zip, or its start is damaged; copy it again", peer)
    return [peer]


def by_kind(peer: str, files: list[str], settings: Settings) -> dict[Kind, list[str]]:
    """A file that is a peer by itself is a recording or a log, whatever its name."""
    if files == [peer]:
        return {"recording" if is_recording(peer) else "log": files}
    logs = [file for file in files if is_log(file, settings)]
    others = (file for file in files if not file.lower().endswith(_NO_DUMPS))
    dumps = [file for file in others if moment_of(file, settings.frame_pattern)]
    found = [*filter(is_recording, files)], [] if dumps == logs[:1] else dumps, logs
    return {kind: some for kind, some in zip(KINDS, found, strict=True) if some}


def is_log(file: str, settings: Settings) -> bool:
    return file.lower().endswith(TABLES + TEXTS if settings.line_pattern else TABLES)
