"""Notices paths that belong to different matches, between which everything would differ."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice

from mbsnap.errors import MbsnapError
from mbsnap.files import is_folder, real_path
from mbsnap.matches.finding_peers import in_match
from mbsnap.matches.lineup import is_server
from mbsnap.matches.match import Match
from mbsnap.matches.match_folder import listing_of
from mbsnap.settings.run import Settings

USE_TRIAGE = "`mbsnap triage` takes several matches, each a folder or zip"


def refuse_whole_matches(paths: Sequence[str], settings: Settings) -> None:
    """Raise MbsnapError if the paths are several matches, lie in several, or hold several.

    Example: `mbsnap timeline Monday Tuesday`, where each folder has a server of its own.
    """
    if len(paths) > 1:
        parents = dict.fromkeys(map(_parent, paths))
        if two := _two_matches_among(paths, settings) or _two_matches_among(parents, settings):
            raise _different_matches(*two)
    elif is_folder(folder := paths[0]):
        two = _two_matches_among(listing_of(folder, settings).subfolders, settings)
        if two:
            each = os.path.join(folder, "*.zip" if two[0].lower().endswith(".zip") else "*")
            cause = f"it holds several matches; give them to `mbsnap triage` as {each}"
            raise MbsnapError(cause, folder)


def refuse_strays(match: Match, seem_unrelated: dict[str, bool], settings: Settings) -> None:
    """Raise MbsnapError if the clients are from several folders, and one belongs to another match.

    `seem_unrelated` has each client that differs from the server, and whether its seeds are unlike
    the server's. A client is a stray if it has a server beside it, and either its seeds are unlike
    or that server was given too, and differs as well.
    """
    if len(set(map(_real_folder, match.clients))) < 2:
        return
    differing = set(map(real_path, seem_unrelated))
    for client, has_unrelated_seeds in seem_unrelated.items():
        server = own_server(match, client, settings)
        if server and (has_unrelated_seeds or real_path(server) in differing):
            raise _different_matches(_parent(server), _parent(match.server))


def own_server(match: Match, client: str, settings: Settings) -> str | None:
    """Return the server that lies beside a client, if that is not the match's. Or else None."""
    if is_server(client) or _real_folder(client) == _real_folder(match.server):
        return None
    server = _server_in(_parent(client), settings)
    return None if server and real_path(server) == real_path(match.server) else server


def _two_matches_among(paths: Iterable[str], settings: Settings) -> tuple[str, str] | None:
    """Return the first two of these paths that each hold a match with a server, or None."""
    matches = list(islice((path for path in paths if _server_in(path, settings)), 2))
    return (matches[0], matches[1]) if len(matches) == 2 else None


def _server_in(folder: str, settings: Settings) -> str | None:
    """Return the peer that is named like a server in a match's folder or zip, or else None."""
    if not is_folder(folder):
        return None
    try:
        lineup = in_match(folder, None, settings)
    except MbsnapError:
        return None
    return lineup.main.server if lineup.knows_the_server else None


def _parent(peer: str) -> str:
    """Return the folder that a peer lies in, spelled as the user did, for a message."""
    return os.path.dirname(os.path.normpath(peer)) or "."


def _real_folder(peer: str) -> str:
    """Return the folder that a peer lies in, in a spelling that can be compared."""
    return os.path.dirname(real_path(peer))


def _different_matches(one: str, other: str) -> MbsnapError:
    """Return the error for a timeline that was given peers from these two matches."""
    cause = f"{one} and {other} are different matches, and a timeline is of one"
    return MbsnapError(f"{cause}; {USE_TRIAGE}")
