"""Finds a match's peers among the paths that a user names, and what each of them holds."""

import os
import re
from collections.abc import Sequence

from mbsnap.commands.frame_names import moment_of
from mbsnap.commands.inputs import distinct, walk
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import STDIN, is_folder
from mbsnap.timelines.folders import dumps_in
from mbsnap.timelines.frames import Frames
from mbsnap.wording import words_of
from mbsnap.zips import in_zip

_TABLES, _TEXTS = (".csv", ".tsv"), (".log", ".txt")
_SERVER_WORD = re.compile(r"(?!observer)[a-z]*server|host").fullmatch


class Peers:
    def __init__(self, clients: Sequence[str], server: str, settings: Settings) -> None:
        self.clients, self.server, self.settings = distinct(clients), server, settings
        self._files = {name: _files_of(name, settings) for name in (*self.clients, server)}
        self.logs = {name: _log_of(name, found, settings) for name, found in self._files.items()}

    @staticmethod
    def of(paths: Sequence[str], server: str | None, settings: Settings) -> "Peers":
        """One path is a match that holds them. Of several, the last is the server, unless named."""
        if len(paths) == 1:
            return _in_match(paths[0], server, settings)
        at = -1 if server is None else paths.index(_the_server(paths, server, ""))
        return Peers([*paths[:at], *paths[at:][1:]], paths[at], settings)

    def frames(self) -> dict[str, Frames]:
        settings = self.settings
        if not any(self.logs.values()):
            return dumps_in(self._files, settings.frame_pattern, settings.reading.max_size)
        for name in (name for name, log in self.logs.items() if not log):
            cause = "it holds no checksum log, and another peer is one; give one kind for all"
            raise MbsnapError(cause, name)
        from mbsnap.timelines.logs import read_log

        return {name: read_log(log, settings) for name, log in self.logs.items()}


def _files_of(peer: str, settings: Settings) -> list[str]:
    if is_folder(peer):
        return walk(peer, settings.exclude)
    zipped = in_zip(peer)
    if not (zipped.is_file() if zipped else os.path.exists(peer) or peer == STDIN):
        raise MbsnapError("no such folder, zip or log; check the path", peer)
    if peer.lower().endswith(".zip"):
        raise MbsnapError("this is not a zip, or its start is damaged; copy it again", peer)
    return [peer]


def _log_of(peer: str, files: list[str], settings: Settings) -> str:
    """The peer itself if it is a file, or the one log in a folder without dumps; or else empty."""
    if files == [peer]:
        return peer
    logs = [] if _has_dumps(files, settings) else [one for one in files if _is_log(one, settings)]
    if logs[1:]:
        raise MbsnapError(
            f"it holds both {logs[0]} and {logs[1]}; name one, or --exclude one", peer
        )
    return "".join(logs)


def _is_log(file: str, settings: Settings) -> bool:
    return file.lower().endswith(_TABLES + _TEXTS if settings.line_pattern else _TABLES)


def _has_dumps(files: list[str], settings: Settings) -> bool:
    """Dumps may be named .txt, but then each has a number."""
    numbered = (file for file in files if moment_of(file, settings.frame_pattern))
    return any(at or not _is_log(file, settings) for at, file in enumerate(numbered))


def _in_match(match: str, server: str | None, settings: Settings) -> Peers:
    if (files := _files_of(match, settings)) == [match]:
        raise MbsnapError("give the clients and then the server, or a folder or zip of them", match)
    top, peers = match, _held(match, files, settings)
    while len(peers) == 1 and (below := _held(peers[0], _files_of(peers[0], settings), settings)):
        top, peers = peers[0], below
    if not peers[1:]:
        wanted = "a folder of dumps, a zip or a log for each of two or more peers"
        hint = "" if settings.line_pattern else "; a game's log needs --line-pattern"
        raise MbsnapError(f"a match holds {wanted}, and this does not{hint}", top)
    # MbsnapDump.h puts a peer's other kinds of dump beside it, as in Server.Tasks.
    kinds = {one: _kind(one, peers) for one in peers}
    usual = [one for one in peers if server is not None or not kinds[one]]
    chosen = _the_server(usual, server, top)
    if not (clients := [one for one in peers if one != chosen and kinds[one] == kinds[chosen]]):
        raise MbsnapError(f"it holds no client to compare with {_name(chosen)}", top)
    return Peers(clients, chosen, settings)


def _held(folder: str, files: list[str], settings: Settings) -> list[str]:
    """What lies directly in the folder and may be a peer. Dumps say more than logs beside them."""
    below: dict[str, list[str]] = {}
    for file in files if files != [folder] else ():
        name = file[len(folder) :].lstrip(os.sep).split(os.sep)[0]
        below.setdefault(os.path.join(folder, name), []).append(file)
    if not in_zip(folder):
        zips = (one for one in below if one.lower().endswith(".zip") and below[one] == [one])
        below |= {one: _files_of(one, settings) for one in zips}
    dumps = [one for one, held in below.items() if held != [one] and _has_dumps(held, settings)]
    logs = [one for one, held in below.items() if any(_is_log(file, settings) for file in held)]
    zips = (one for one, held in below.items() if any(it.lower().endswith(".zip") for it in held))
    return dumps if dumps[1:] or (dumps and not logs[1:]) else logs or list(zips)


def _kind(peer: str, peers: list[str]) -> str:
    stem, kind = os.path.splitext(peer)
    return kind if stem in peers else ""


def _name(peer: str) -> str:
    return os.path.basename(os.path.normpath(peer))


def _the_server(peers: Sequence[str], wanted: str | None, match: str) -> str:
    if wanted is None:
        found = [one for one in peers if any(map(_SERVER_WORD, words_of(_name(one))))]
    else:
        found = [one for one in peers if wanted == one or wanted.lower() == _name(one).lower()]
        stems = {one: os.path.splitext(_name(one))[0].lower() for one in peers}
        found = found or [one for one, stem in stems.items() if stem == wanted.lower()]
    if len(found) == 1:
        return found[0]
    names = ", ".join(map(_name, (found or peers)[:8]))
    if found:
        cause = f"more than one peer may be the server ({names})"
    else:
        cause = f"no peer is named {wanted or 'like server or host'}; there are {names}"
    raise MbsnapError(f"{cause}; name the server with --server", match)
