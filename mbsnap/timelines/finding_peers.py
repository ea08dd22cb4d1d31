"""Works out, from the paths that a user names, which peers are compared with which server."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mbsnap.commands.frame_names import checkpoint_of
from mbsnap.commands.inputs import distinct
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import is_folder
from mbsnap.timelines.logs import holds_checksums
from mbsnap.timelines.match_folder import Listing, listing_of
from mbsnap.timelines.peers import KINDS, Holdings, Kind, Peers, by_kind, files_of
from mbsnap.wording import words_of

_SERVER_WORD = re.compile(r"(?!observer)[a-z]*server|host").fullmatch
# A copy of Unreal's Saved folder has numbered files in these, which are no dumps.
_NO_DUMP_FOLDERS = {"savegames", "config", "logs", "crashes", "screenshots", "profiling"}


@dataclass
class Lineup:
    """All that was given of one match."""

    main: Peers  # with the kind of evidence that says the most
    others: list[Peers] = field(default_factory=list)  # such as the logs beside the dumps
    left_out: list[str] = field(default_factory=list)  # though they may be peers
    unpaired: list[str] = field(default_factory=list)  # a peer's evidence that no other has
    knows_the_server: bool = True  # or else it is just the first peer by name

    def with_server(self, peer: str) -> "Lineup":
        """Return the lineup in which another of the main peers is the server."""
        owner = self.main.owners[peer]
        others = [peers.with_server(owner) for peers in self.others]
        return replace(self, main=replace(self.main, server=peer), others=others)


def find_peers(paths: Sequence[str], server: str | None, settings: Settings) -> Lineup:
    """One path is a match that holds them. Of several, the last is the server, unless named."""
    if len(paths) == 1:
        return in_match(paths[0], server, settings)
    at = len(paths) - 1 if server is None else paths.index(_named(paths, server, ""))
    return named_peers([*paths[:at], *paths[at + 1 :]], paths[at], settings)


def named_peers(clients: Sequence[str], server: str, settings: Settings) -> Lineup:
    """Return the lineup of peers that the user has named one by one."""
    files = {peer: files_of(peer, settings) for peer in (*distinct(clients), server)}
    held = {peer: by_kind(peer, files[peer], settings) for peer in files}
    kind = next((kind for kind in KINDS if all(kind in one for one in held.values())), None)
    if kind:
        files = {peer: holdings[kind] for peer, holdings in held.items()}
    elif any(holdings and "dumps" not in holdings for holdings in held.values()):
        kinds = ", ".join(f"{peer} {' and '.join(held[peer]) or 'nothing'}" for peer in held)
        raise MbsnapError(f"the peers must hold one kind of evidence; found {kinds}")
    owners = {peer: peer for peer in files}
    main = Peers(kind or "dumps", files, server, settings, owners, server in clients)
    lineup = Lineup(main)
    _add_further_evidence(lineup, held, owners, dict.fromkeys(held, ""))
    return lineup


def in_match(match: str, server: str | None, settings: Settings) -> Lineup:
    """Return the lineup of the peers at the top of a folder or zip, or in its one subfolder."""
    if not is_folder(match) and files_of(match, settings):
        raise MbsnapError("give the clients and then the server, or a folder or zip of them", match)
    listings = [listing_of(match, settings)]
    while not listings[-1].kind and len(subfolders := listings[-1].subfolders) == 1:
        listings.append(listing_of(subfolders[0], settings))
    *above, listing = listings
    suffixes = _dump_suffixes(listing.held)
    owners = {
        entry: _owner(entry, listing) if not suffix else entry.removesuffix(suffix)
        for entry, suffix in suffixes.items()
    }
    lineup = _main_lineup(listing, server, suffixes, owners, settings)
    _add_further_evidence(lineup, listing.held, owners, suffixes)

    passed_through = {one.folder for one in listings}
    doubtful = [entry for outer in above for entry in outer.held]
    doubtful += [entry for one in listings for entry in one.unopened(settings)]
    compared = {owner for peers in (lineup.main, *lineup.others) for owner in peers.owners.values()}
    for entry in dict.fromkeys(doubtful):
        # A peer's game log may lie beside its dumps.
        if entry not in passed_through and os.path.splitext(entry)[0] not in compared:
            lineup.left_out.append(entry)
    return lineup


def _main_lineup(
    listing: Listing,
    wanted: str | None,
    suffixes: dict[str, str],
    owners: dict[str, str],
    settings: Settings,
) -> Lineup:
    if not listing.kind:
        holds = "a recording, a folder of dumps or a log for each of two or more peers"
        hint = "" if settings.line_pattern else "; a game's log needs --line-pattern"
        raise MbsnapError(f"a match holds {holds}, and this does not{hint}", listing.folder)
    candidates = [peer for peer in listing.peers if wanted or not suffixes[peer]]
    knows_the_server = wanted is not None or any(map(is_server, candidates))
    if knows_the_server:
        server = _named(candidates, wanted, listing.folder)
    elif _are_frames(listing):
        cause = "it holds one peer's frames; give the folder that holds all the peers"
        raise MbsnapError(cause, listing.folder)
    else:
        server = candidates[0]
    peers = [peer for peer in listing.peers if suffixes[peer] == suffixes[server]]
    if len(peers) < 2:
        raise MbsnapError(f"it holds no client to compare with {_name(server)}", listing.folder)
    files = {peer: listing.held[peer][listing.kind] for peer in peers}
    main = Peers(listing.kind, files, server, settings, {peer: owners[peer] for peer in peers})
    return Lineup(main, knows_the_server=knows_the_server)


def _add_further_evidence(
    lineup: Lineup, held: dict[str, Holdings], owners: dict[str, str], suffixes: dict[str, str]
) -> None:
    """Add what the entries hold besides the main evidence: to compare if two hold its like."""
    main = lineup.main
    groups: dict[tuple[Kind, str], dict[str, list[str]]] = {}
    for kind in KINDS:
        for entry, holdings in held.items():
            if kind == main.kind and entry in main.files:
                continue
            if files := list(_evidence_among(kind, holdings.get(kind, []), entry, main.settings)):
                groups.setdefault((kind, suffixes[entry]), {})[entry] = files
    alone: list[str] = []
    for (kind, _), holders in groups.items():
        if len(holders) == 1:
            alone += holders
            continue
        names = {entry: _further_name(entry, kind, holders[entry], held) for entry in holders}
        files_by_name = {names[entry]: holders[entry] for entry in holders}
        server = names[next(filter(is_server, holders), next(iter(holders)))]
        own = {names[entry]: owners[entry] for entry in holders}
        peers = Peers(kind, files_by_name, server, main.settings, own)
        lineup.others.append(peers.with_server(main.owners[main.server]))
    compared = {owner for peers in (main, *lineup.others) for owner in peers.owners.values()}
    for entry in dict.fromkeys(alone):
        (lineup.unpaired if owners[entry] in compared else lineup.left_out).append(entry)


def _evidence_among(kind: Kind, files: list[str], entry: str, settings: Settings) -> Iterator[str]:
    """Yield the files that are evidence indeed. Beside the main kind, much only looks like it."""
    if kind == "log":
        yield from (file for file in files if holds_checksums(file, settings))
    elif kind == "dumps":
        for file in files:
            if _NO_DUMP_FOLDERS.isdisjoint(
                os.path.relpath(file, os.path.dirname(entry) or ".").lower().split(os.sep)
            ):
                yield file
    else:
        yield from files


def _further_name(entry: str, kind: Kind, files: list[str], held: dict[str, Holdings]) -> str:
    """Return a name for one kind of an entry's evidence, which none of its other kinds has."""
    if len(held[entry]) == 1:
        return entry
    return files[0] if kind != "dumps" else os.path.join(entry, "")


def _dump_suffixes(entries: dict[str, Holdings]) -> dict[str, str]:
    """Return ".Tasks" for Server.Tasks, where MbsnapDump.h puts another kind of dump, or ""."""
    beside_a_peer = {}
    for entry, holdings in entries.items():
        stem, suffix = os.path.splitext(entry)
        if "dumps" in holdings and stem in entries and suffix.lower() != ".zip":
            beside_a_peer[entry] = suffix
    counts = Counter(beside_a_peer.values())
    # PC.2 beside PC is a peer of its own.
    kinds = {
        suffix
        for entry, suffix in beside_a_peer.items()
        if is_server(entry) or (counts[suffix] > 1 and not suffix[1:].isdigit())
    }
    return {
        entry: beside_a_peer[entry] if beside_a_peer.get(entry) in kinds else ""
        for entry in entries
    }


def _owner(entry: str, listing: Listing) -> str:
    """Return the peer whose entry this is: Client1, of Client1.csv and Client1.zip too."""
    is_a_file = listing.files[entry] == [entry] or entry.lower().endswith(".zip")
    return os.path.splitext(entry)[0] if is_a_file else entry


def _are_frames(listing: Listing) -> bool:
    """Return whether the subfolders are one peer's ticks, as in 112/3_Movement.bin."""
    return listing.kind == "dumps" and all(
        _name(peer).isdecimal() and checkpoint_of(listing.held[peer]["dumps"][0])
        for peer in listing.peers
    )


def is_server(peer: str) -> bool:
    return any(map(_SERVER_WORD, words_of(_name(peer))))


def _name(peer: str) -> str:
    return os.path.basename(os.path.normpath(peer))


def _named(peers: Sequence[str], wanted: str | None, match: str) -> str:
    """Return the one peer that has the wanted name, or without that, a name like a server's."""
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
        cause = f"no peer is named {wanted}; there are {names}"
    raise MbsnapError(f"{cause}; name the server with --server", match)
