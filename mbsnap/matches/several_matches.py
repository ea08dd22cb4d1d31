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
    """Raise MbsnapError if the paths given to `timeline` are, lie in, or hold several matches.

    Everything would differ between those. Example: `mbsnap timeline Monday Tuesday`, where each
    folder has a server of its own. That command searches one match for a desync, so the error
    points to `triage`, which takes many.

    `settings` say which files to skip, and which count as a peer's snapshots or logs.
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
    """Raise MbsnapError if a client in `match` seems to be from a different battle.

    Its differences would otherwise be reported as a desync. `seem_unrelated` maps the path of each
    differing client to whether its random seeds are unlike the server's. Only clients from several
    folders are checked. A client is refused if its folder has another server, and either the
    client's seeds are unlike, or that server was itself compared as a client and differs too.

    `settings` serve the search for that server: they say which files to skip, and which count as a
    peer's snapshots or logs.
    """
    if len(set(map(_real_folder, match.clients))) < 2:
        return
    differing = set(map(real_path, seem_unrelated))
    for client, has_unrelated_seeds in seem_unrelated.items():
        server = own_server(match, client, settings)
        if server and (has_unrelated_seeds or real_path(server) in differing):
            raise _different_matches(_parent(server), _parent(match.server))


def own_server(match: Match, client: str, settings: Settings) -> str | None:
    """Return the path of another server in a client's folder, or None if there is none.

    One that is not the server of `match` suggests that the client is from a different match.

    `client` is the path of one of the match's clients. `settings` say which files to skip, and
    which count as a peer's snapshots or logs.
    """
    if is_server(client) or _real_folder(client) == _real_folder(match.server):
        return None
    server = _server_in(_parent(client), settings)
    return None if server and real_path(server) == real_path(match.server) else server


def _two_matches_among(paths: Iterable[str], settings: Settings) -> tuple[str, str] | None:
    """Return the first two of these paths that each hold a match with a server, or None.

    Two are enough to tell the user that the search for a desync was given more than one match.

    `settings` say which files to skip, and which count as a peer's snapshots or logs.
    """
    matches = list(islice((path for path in paths if _server_in(path, settings)), 2))
    return (matches[0], matches[1]) if len(matches) == 2 else None


def _server_in(folder: str, settings: Settings) -> str | None:
    """Return the path of the peer named like a server in a folder or zip of peers, or else None.

    A folder with its own server is a match by itself, which shows when the user has mixed up
    several.

    `settings` say which files to skip, and which count as a peer's snapshots or logs.
    """
    if not is_folder(folder):
        return None
    try:
        lineup = in_match(folder, None, settings)
    except MbsnapError:
        return None
    return lineup.main.server if lineup.knows_the_server else None


def _parent(peer: str) -> str:
    """Return the folder that the path `peer` lies in, spelled as the user did, for a message."""
    return os.path.dirname(os.path.normpath(peer)) or "."


def _real_folder(peer: str) -> str:
    """Return the resolved folder of the path `peer`, to tell whether two peers lie side by side."""
    return os.path.dirname(real_path(peer))


def _different_matches(one: str, other: str) -> MbsnapError:
    """Return the error for a desync search that was given peers from two matches.

    `one` and `other` are the paths of those matches' folders. Everything would differ between them,
    so it points to `triage`, which takes many matches.
    """
    cause = f"{one} and {other} are different matches, and a timeline is of one"
    return MbsnapError(f"{cause}; {USE_TRIAGE}")
