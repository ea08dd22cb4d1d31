"""Finds the clients and the server among the paths that a user names, or inside one."""

import os
import re
from collections.abc import Sequence

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import is_folder, is_recording
from mbsnap.timelines.folders import within
from mbsnap.timelines.peers import KINDS, TEXTS, Peers, by_kind, files_of, is_log
from mbsnap.wording import words_of
from mbsnap.zips import in_zip

_SERVER_WORD = re.compile(r"(?!observer)[a-z]*server|host").fullmatch


def find_peers(paths: Sequence[str], server: str | None, settings: Settings) -> Peers:
    """One path is a match that holds them. Of several, the last is the server, unless named."""
    if len(paths) == 1:
        return in_match(paths[0], server, settings)
    at = -1 if server is None else paths.index(_the_server(paths, server, ""))
    return Peers([*paths[:at], *paths[at:][1:]], paths[at], settings)


def in_match(match: str, server: str | None, settings: Settings) -> Peers:
    if not is_folder(match) and files_of(match, settings):
        raise MbsnapError("give the clients and then the server, or a folder or zip of them", match)
    top, (peers, others) = match, held_in(match, settings)
    while not peers and len(folders := [*filter(is_folder, others)]) == 1:
        top, (peers, others) = folders[0], held_in(folders[0], settings)
    if not peers:
        wanted = "a recording, a folder of dumps or a log for each of two or more peers"
        hint = "" if settings.line_pattern else "; a game's log needs --line-pattern"
        raise MbsnapError(f"a match holds {wanted}, and this does not{hint}", top)
    # MbsnapDump.h puts a peer's other kinds of dump beside it, as in Server.Tasks.
    stems = dict(zip(peers, map(os.path.splitext, peers), strict=True))
    known = {kind for stem, kind in stems.values() if stem in peers and is_server(stem)}
    kinds = {
        one: kind if stem in peers and kind in known else "" for one, (stem, kind) in stems.items()
    }
    chosen = _the_server([one for one in peers if server or not kinds[one]], server, top)
    if not (clients := [one for one in peers if one != chosen and kinds[one] == kinds[chosen]]):
        raise MbsnapError(f"it holds no client to compare with {_name(chosen)}", top)
    found = Peers(clients, chosen, settings)
    names = {os.path.splitext(one)[0] for one in peers}  # a peer's log may lie beside its dumps
    found.left_out = [one for one in peers if kinds[one] != kinds[chosen]]
    for one in dict.fromkeys([*others, *_named_like_clients(top)]):
        if os.path.splitext(one)[0] not in names and one not in peers:
            found.left_out.append(one)
        elif one in others and is_log(one, settings):
            found.spare_logs.append(one)
    return found


def _named_like_clients(folder: str) -> list[str]:
    """A client that wrote no frame must not pass for one that agrees."""
    zipped = in_zip(folder)
    names = {one.split("/")[0] for one in zipped.names()} if zipped else os.listdir(folder)
    paths = (os.path.join(folder, one) for one in sorted(names) if "client" in words_of(one))
    return list(filter(is_folder, paths))


def held_in(folder: str, settings: Settings) -> tuple[list[str], list[str]]:
    """The peers directly in a folder, if it has two of a kind; and what else may be one."""
    below: dict[str, list[str]] = {}
    for file in files_of(folder, settings):
        name = within(folder, file).split(os.sep)[0]
        below.setdefault(os.path.join(folder, name), []).append(file)
    if not in_zip(folder):
        zips = (one for one in below if one.lower().endswith(".zip") and below[one] == [one])
        below |= {one: files_of(one, settings) for one in zips}
    held = {
        one: by_kind(one, files, settings)
        for one, files in below.items()
        if files != [one] or is_recording(one) or is_log(one, settings)
    }
    kinds = ((kind, [one for one in held if kind in held[one]]) for kind in KINDS)
    kind, peers = next((pair for pair in kinds if pair[1][1:]), (None, []))
    doubtful = (".zip", *TEXTS) if kind == "log" else (".zip",)
    others = [
        one
        for one, files in below.items()
        if held.get(one) or any(file.lower().endswith(doubtful) for file in files)
    ]
    return peers, [one for one in others if one not in peers]


def is_server(peer: str) -> bool:
    return any(map(_SERVER_WORD, words_of(_name(peer))))


def _name(peer: str) -> str:
    return os.path.basename(os.path.normpath(peer))


def _the_server(peers: Sequence[str], wanted: str | None, match: str) -> str:
    if wanted is None:
        found = list(filter(is_server, peers))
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
