"""Works out, from the paths that a user names, which peers are compared with which server."""

import os
from collections import Counter
from collections.abc import Sequence

from mbsnap.errors import MbsnapError
from mbsnap.files import is_folder
from mbsnap.inputs.frame_names import checkpoint_of
from mbsnap.inputs.paths import distinct
from mbsnap.matches.further_evidence import Entry, add_further_evidence
from mbsnap.matches.lineup import Lineup, is_server, peer_name
from mbsnap.matches.match_folder import Listing, listing_of, zips_with
from mbsnap.matches.peers import KINDS, Holdings, Peers, by_kind, files_of
from mbsnap.settings.run import Settings


def find_peers(paths: Sequence[str], server: str | None, settings: Settings) -> Lineup:
    """One path is a match that holds them. Of several, the last is the server, unless named."""
    if len(paths) == 1:
        return in_match(paths[0], server, settings)
    at = len(paths) - 1 if server is None else paths.index(_named(paths, server, ""))
    return named_peers([*paths[:at], *paths[at + 1 :]], paths[at], settings)


def named_peers(clients: Sequence[str], server: str, settings: Settings) -> Lineup:
    """Return the lineup of peers that the user has named one by one."""
    files = all_files = {peer: files_of(peer, settings) for peer in (*distinct(clients), server)}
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
    add_further_evidence(lineup, [Entry(peer, held[peer], peer, "") for peer in held])
    _leave_out_zipped_frames(lineup, all_files)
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
    entries = [
        Entry(path, held, owners[path], suffixes[path]) for path, held in listing.held.items()
    ]
    add_further_evidence(lineup, entries)
    _leave_out_zipped_frames(lineup, listing.files)

    passed_through = {one.folder for one in listings}
    doubtful = [entry for outer in above for entry in outer.held]
    doubtful += [entry for one in listings for entry in one.unopened(settings)]
    for entry in dict.fromkeys(doubtful):
        # A peer's game log may lie beside its dumps.
        if entry not in passed_through and os.path.splitext(entry)[0] not in lineup.owners:
            lineup.leave_out(entry)
    return lineup


def _leave_out_zipped_frames(lineup: Lineup, files: dict[str, list[str]]) -> None:
    """Report a zip in a peer's folder that holds more evidence like the peer's own."""
    main = lineup.main
    for peer, own in main.files.items():
        for archive in zips_with(main.kind, set(files[peer]).difference(own), main.settings):
            lineup.leave_out(archive)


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
        raise MbsnapError(f"it holds no client to compare with {peer_name(server)}", listing.folder)
    files = {peer: listing.held[peer][listing.kind] for peer in peers}
    main = Peers(listing.kind, files, server, settings, {peer: owners[peer] for peer in peers})
    return Lineup(main, knows_the_server=knows_the_server)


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
        peer_name(peer).isdecimal() and checkpoint_of(listing.held[peer]["dumps"][0])
        for peer in listing.peers
    )


def _named(peers: Sequence[str], wanted: str | None, match: str) -> str:
    """Return the one peer that has the wanted name, or without that, a name like a server's."""
    if wanted is None:
        found = list(filter(is_server, peers))
    else:
        found = [one for one in peers if wanted == one or wanted.lower() == peer_name(one).lower()]
        stems = {one: os.path.splitext(peer_name(one))[0].lower() for one in peers}
        found = found or [one for one, stem in stems.items() if stem == wanted.lower()]
    if len(found) == 1:
        return found[0]
    names = ", ".join(map(peer_name, (found or peers)[:8]))
    if found:
        cause = f"more than one peer may be the server ({names})"
    else:
        cause = f"no peer is named {wanted}; there are {names}"
    raise MbsnapError(f"{cause}; name the server with --server", match)
