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
from mbsnap.matches.series_files import split_extension
from mbsnap.settings.run import Settings

_MOST_NAMED = 8  # peers in one message


def find_peers(paths: Sequence[str], server: str | None, settings: Settings) -> Lineup:
    """Work out which clients to search for a desync, and against which server, from `paths`.

    One path is a folder or zip that holds them all. Of several, the last is the server, unless
    `server`, the value of --server, names another. The result also says what was left out.

    `settings` say which files to skip, and how to recognise snapshots and logs. The result keeps
    them for reading those files.
    """
    if len(paths) == 1:
        return in_match(paths[0], server, settings)
    clients = list(paths)
    position = -1 if server is None else clients.index(_the_server(paths, server, match=""))
    server_path = clients.pop(position)
    return named_peers(clients, server_path, settings)


def named_peers(clients: Sequence[str], server: str, settings: Settings) -> Lineup:
    """Return which files to compare, for clients and a server whose paths the user gave one by one.

    The richest kind of evidence that all have is the main one: recordings, else snapshot dumps,
    else checksum logs. Raise MbsnapError if they have no kind in common.

    `settings` say which files to skip, and how to recognise dumps and logs. The result keeps them
    for reading those files.
    """
    all_files = {peer: files_of(peer, settings) for peer in (*distinct(clients), server)}
    held = {peer: by_kind(peer, files, settings) for peer, files in all_files.items()}
    shared_kinds = [kind for kind in KINDS if all(kind in holdings for holdings in held.values())]
    if shared_kinds:
        kind = shared_kinds[0]
        files = {peer: holdings[kind] for peer, holdings in held.items()}
    elif any(holdings and "dumps" not in holdings for holdings in held.values()):
        kinds = ", ".join(f"{peer} {' and '.join(held[peer]) or 'nothing'}" for peer in held)
        raise MbsnapError(f"the peers must hold one kind of evidence; found {kinds}")
    else:  # some folder has no frames, and pairing the dumps will say which
        kind, files = "dumps", all_files
    # Each path is a peer of its own. Also compare their other kinds of file, and report zips inside
    # their folders, which are not read.
    owners = {peer: peer for peer in files}
    lineup = Lineup(Peers(kind, files, server, settings, owners, server in clients))
    add_further_evidence(lineup, [Entry(peer, held[peer], owner=peer, suffix="") for peer in held])
    _leave_out_zipped_frames(lineup, all_files)
    return lineup


def in_match(match: str, server: str | None, settings: Settings) -> Lineup:
    """Find the server and clients in `match`, a folder or zip, and return which files to compare.

    They lie at its top, or in its one subfolder. `server` is the name that the user has given for
    the server, if any. The result also reports what may be a peer and was left out.

    `settings` say which files to skip, and how to recognise snapshots and logs. The result keeps
    them for reading those files.
    """
    if not is_folder(match) and files_of(match, settings):
        raise MbsnapError("give the clients and then the server, or a folder or zip of them", match)
    listings = [listing_of(match, settings)]
    while not listings[-1].kind and len(subfolders := listings[-1].subfolders) == 1:
        listings.append(listing_of(subfolders[0], settings))
    listing = listings[-1]
    # `Server.Tasks` holds more of `Server`'s snapshots, so work out whose each path is.
    suffixes = _dump_suffixes(listing.held)
    entries = {
        path: Entry(path, holdings, _owner(path, suffixes[path], listing), suffixes[path])
        for path, holdings in listing.held.items()
    }
    lineup = _main_lineup(listing, entries, server, settings)
    add_further_evidence(lineup, list(entries.values()))
    _leave_out_zipped_frames(lineup, listing.files)
    _leave_out_possible_peers(lineup, listings, settings)
    return lineup


def _main_lineup(
    listing: Listing, entries: dict[str, Entry], wanted: str | None, settings: Settings
) -> Lineup:
    """Return which of a folder's files or subfolders is the server, and which are clients.

    `listing` is the folder's contents, and only its richest kind of evidence counts: recordings,
    else dumps, else logs. `entries` gives each path's peer and files. The server is the peer that
    --server names (`wanted`), or else the one named like a server. Failing that it is the first,
    and the result marks that as a guess. Raise MbsnapError if there are no two peers to compare.

    The result keeps `settings` for reading the peers' files. Here they only decide whether an error
    suggests --line-pattern.
    """
    if not listing.kind:
        holds = "a recording, a folder of dumps or a log for each of two or more peers"
        hint = "" if settings.line_pattern else "; a game's log needs --line-pattern"
        raise MbsnapError(f"a match holds {holds}, and this does not{hint}", listing.folder)
    # A folder with a suffix, like `Server.Tasks`, has a peer's extra snapshots. Only folders with
    # the same suffix are compared with each other.
    candidates = [peer for peer in listing.peers if wanted or not entries[peer].suffix]
    knows_the_server = wanted is not None or any(map(is_server, candidates))
    if knows_the_server:
        server = _the_server(candidates, wanted, listing.folder)
    elif _subfolders_are_ticks(listing):
        cause = "it holds one peer's frames; give the folder that holds all the peers"
        raise MbsnapError(cause, listing.folder)
    else:
        server = candidates[0]
    peers = [peer for peer in listing.peers if entries[peer].suffix == entries[server].suffix]
    if len(peers) < 2:
        raise MbsnapError(f"it holds no client to compare with {peer_name(server)}", listing.folder)
    files = {peer: entries[peer].holdings[listing.kind] for peer in peers}
    owners = {peer: entries[peer].owner for peer in peers}
    main = Peers(listing.kind, files, server, settings, owners)
    return Lineup(main, knows_the_server=knows_the_server)


def _leave_out_zipped_frames(lineup: Lineup, all_files: dict[str, list[str]]) -> None:
    """Report each zip inside a peer's folder that may hold more of its frames, which go uncompared.

    Otherwise a desync in there would pass unseen. `lineup` says which files are compared, and takes
    the reports. `all_files` has every file of each peer.
    """
    main = lineup.main
    for peer, compared in main.files.items():
        rest = set(all_files[peer]).difference(compared)
        for archive in zips_with(main.kind, rest, main.settings):
            lineup.leave_out(archive)


def _leave_out_possible_peers(lineup: Lineup, listings: list[Listing], settings: Settings) -> None:
    """Report the files and folders that may be peers and go uncompared, lest a desync pass unseen.

    `listings` has the contents of each folder from the one that the user named down to the peers'.
    `lineup` says which peers are compared, and takes the reports.

    `settings` give the --exclude patterns, by which the user has left paths out on purpose.
    """
    # These are frames in the folders above the peers', and what cannot be read, like a .7z.
    doubtful = [entry for outer in listings[:-1] for entry in outer.held]
    doubtful += [entry for listing in listings for entry in listing.unopened(settings)]
    passed_through = {listing.folder for listing in listings}
    for entry in dict.fromkeys(doubtful):
        is_a_peers_own = os.path.splitext(entry)[0] in lineup.owners  # as Client1.log may be
        if entry not in passed_through and not is_a_peers_own:
            lineup.leave_out(entry)
    for listing in listings:
        for entry in listing.taken_for_logs(settings):
            caveat = f"{entry} was taken for a log and passed over; if it is a peer, name it"
            lineup.caveats.append(caveat)


def _dump_suffixes(entries: dict[str, Holdings]) -> dict[str, str]:
    """Return for each path in a match's folder the suffix that marks a peer's extra dumps, or "".

    MbsnapDump.h puts a second kind of snapshot in `Server.Tasks`, beside `Server`, and that must
    not be taken for another peer. But `PC.2` beside `PC` is one. `entries` has each path's files by
    kind.
    """
    beside_a_peer = {}
    in_lower_case = set(map(str.lower, entries))
    for entry, holdings in entries.items():
        stem, suffix = split_extension(entry)
        if "dumps" in holdings and stem.lower() in in_lower_case and suffix.lower() != ".zip":
            beside_a_peer[entry] = suffix
    counts = Counter(beside_a_peer.values())
    # A suffix marks extra snapshots if the server has it, or several do and it is no number.
    kinds_of_dump = {
        suffix
        for entry, suffix in beside_a_peer.items()
        if is_server(entry) or (counts[suffix] > 1 and not suffix.removeprefix(".").isdigit())
    }
    further = {entry: suffix for entry, suffix in beside_a_peer.items() if suffix in kinds_of_dump}
    return {entry: further.get(entry, "") for entry in entries}


def _owner(entry: str, suffix: str, listing: Listing) -> str:
    """Return the peer that owns `entry`, a path in a match's folder, to group its files.

    That is Client1 for Client1.csv, and for Client1.Tasks too if `suffix`, which marks a folder of
    extra dumps, is ".Tasks". `listing`, the folder's contents, tells files from subfolders.
    """
    if suffix:
        stem = entry.removesuffix(suffix).lower()
        return next(peer for peer in listing.held if peer.lower() == stem)
    is_a_file = listing.files[entry] == [entry] or entry.lower().endswith(".zip")
    return split_extension(entry)[0] if is_a_file else entry


def _subfolders_are_ticks(listing: Listing) -> bool:
    """Return whether a listed folder's subfolders are one peer's ticks, as in 112/3_Movement.bin.

    The user has then named one peer and not a match, and the ticks must not be compared as peers.
    """
    return listing.kind == "dumps" and all(
        peer_name(peer).isdecimal() and checkpoint_of(listing.held[peer]["dumps"][0])
        for peer in listing.peers
    )


def _the_server(peers: Sequence[str], wanted: str | None, match: str) -> str:
    """Return which of the peers' paths is the server, against which the others are compared.

    It has the name `wanted` by --server, or for None a name like a server's. If there is none or
    there are several, raise MbsnapError about `match`, the folder that holds them.
    """
    fitting = list(filter(is_server, peers)) if wanted is None else _peers_named(wanted, peers)
    if len(fitting) == 1:
        return fitting[0]
    names = ", ".join(map(peer_name, (fitting or peers)[:_MOST_NAMED]))
    if fitting:
        cause = f"more than one peer may be the server ({names})"
    else:
        cause = f"no peer is named {wanted}; there are {names}"
    raise MbsnapError(f"{cause}; name the server with --server", match)


def _peers_named(wanted: str, peers: Sequence[str]) -> list[str]:
    """Return the peers' paths that `wanted`, the value of --server, may mean.

    `wanted` may be a peer's whole path, or its name in any letter case. If no peer fits so, try the
    names without their extensions.
    """
    names = {peer: peer_name(peer).lower() for peer in peers}
    exact = [peer for peer in peers if wanted == peer or wanted.lower() == names[peer]]
    return exact or [peer for peer in names if split_extension(names[peer])[0] == wanted.lower()]
