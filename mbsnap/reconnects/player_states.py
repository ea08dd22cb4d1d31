"""Finds player states in a snapshot, and tells which player is which, as AGameMode does."""

from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.massbattle.search import find_records, named_lists
from mbsnap.massbattle.tasks import is_one_record
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import plain
from mbsnap.values.declared import OPEN, StructType, Type
from mbsnap.values.model import Column, Scalar, Struct, Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.paths import printed
from mbsnap.values.places import Place
from mbsnap.values.zero import is_zero

_MOST_ARRAYS_NAMED = 4  # in the message about several arrays of players


def find_players(snapshot: Snapshot, path: str | None) -> Place | None:
    """Return where a snapshot keeps its player states, to check what they lost in a reconnect.

    That is an array of them, the root if the file is one state, or None for neither. `path` is the
    one from --players, which replaces the search. Raise if it names no array, or if several arrays
    hold players.
    """
    try:
        if path is None:
            candidates = find_records(snapshot.root, _is_player, "player")
        else:
            candidates = named_lists(snapshot.root, path)
    except MbsnapError as error:
        raise MbsnapError(f"--players: {error.cause}", snapshot.file) from None
    filled = [place for place in candidates if place.size]
    if len(filled) > 1:
        paths = ", ".join(printed(place.path) for place in filled[:_MOST_ARRAYS_NAMED])
        cause = f"several arrays hold player states ({paths}); pick with --players"
        raise MbsnapError(cause, snapshot.file)
    if filled:
        return filled[0]
    return candidates[0] if candidates else None


def _is_player(record: Struct) -> bool:
    """Return whether a struct's members look like an APlayerState's, to find players in a snapshot.

    {"PlayerId": 3, "UniqueId": "STEAM:76"} does. {"PlayerId": 3, "UniqueID": 76} does not: an
    entity may name its player too, but its UniqueID is a number.
    """
    names = set(map(fold, record.names))
    has_a_telltale = "playernameprivate" in names or "savednetworkaddress" in names
    has_player_ids = "playerid" in names and ("uniqueid" in names or "starttime" in names)
    if not (has_a_telltale or has_player_ids):
        return False
    unique_id = record.get("UniqueId")
    is_entity = isinstance(unique_id, Scalar) and isinstance(unique_id.value, int | float)
    # A struct that names its own type is taken for a fragment, one part of an entity's data.
    is_fragment = "_structtype" in names
    return not (is_entity or is_fragment)


def player_states(players: Place | None) -> Column:
    """Return a snapshot's player states as one sequence, so that callers can treat all files alike.

    `players` is what `find_players` gave: an array of states, a single state, or None for none.
    """
    if players is None:
        return Column.of([])
    return Column.of([players.value] if is_one_record(players) else players.value.columns[0])


def player_type(players: Place, snapshot: Snapshot) -> Type:
    """Return the schema's type for the player states at `players`, or `OPEN` if it has none.

    The type's defaults tell which members a reconnect has reset. It is what the schema declares at
    that place, or else the schema's root type, provided that it shares a member with the states.

    `snapshot` is the file that holds the states. Only its schema is needed.
    """
    declared = players.type if is_one_record(players) else players.type.item_type
    names = {
        name
        for state in player_states(players)
        if isinstance(state, Struct)
        for name in state.names
    }
    for candidate in (declared, snapshot.schema.root):
        if isinstance(candidate, StructType) and any(map(candidate.member, names)):
            return candidate
    return OPEN


def member_of(value: Value, name: str) -> Value | None:
    """Return a value's member of this name, or None if it lacks one or is no struct.

    Player states are read through this, since a file may lack any of their members.
    """
    return value.get(name) if isinstance(value, Struct) else None


def is_same_player(returning: Value, kept_copy: Value) -> bool:
    """Return whether a player who logs in would get a state that the server kept at a logout.

    This pairs `returning`, a state from after a reconnect, with `kept_copy`, one from before. It
    follows AGameMode::FindInactivePlayer: a valid UniqueId decides. Without one, the network
    address and the name must both match, in any letter case.
    """
    new_id, kept_id = _net_id(returning), _net_id(kept_copy)
    if new_id.text not in ("", "invalid"):
        both_name_a_subsystem = new_id.subsystem and kept_id.subsystem
        if both_name_a_subsystem and new_id.subsystem != kept_id.subsystem:
            return False
        return new_id.text == kept_id.text
    if not _lower_text(returning, "SavedNetworkAddress"):
        return False
    return all(
        _lower_text(returning, name) == _lower_text(kept_copy, name)
        for name in ("SavedNetworkAddress", "PlayerNamePrivate")
    )


class _NetId(NamedTuple):
    """A player's UniqueId in lower case, such as "steam" and "76". Either part may be empty."""

    subsystem: str
    text: str


def _net_id(player: Value) -> _NetId:
    """Return a player state's UniqueId as its online subsystem and its id, both in lower case.

    A file may have {"Type": "STEAM", "Id": "76"}, "STEAM:76" or just "76". In one form, ids can be
    compared to recognise a player who reconnects.
    """
    unique_id = member_of(player, "UniqueId")
    if unique_id is not None and member_of(unique_id, "Id") is not None:
        subsystem = text_of(member_of(unique_id, "Type")) or ""
        return _NetId(subsystem.lower(), _lower_text(unique_id, "Id"))
    whole = _lower_text(player, "UniqueId")
    if ":" in whole and text_of(unique_id):
        subsystem, _, text = whole.partition(":")
        return _NetId(subsystem, text)
    return _NetId("", whole)


def _lower_text(record: Value, name: str) -> str:
    """Return a struct's member `name` as lower-case text, which is empty if it is absent or zero.

    Players' ids, names and addresses are compared in this form, to recognise one who reconnects.
    """
    value = member_of(record, name)
    return "" if value is None or is_zero(value) else str(plain(value)).lower()
