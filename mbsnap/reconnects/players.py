"""Player states across a reconnect, matched as AGameMode matches them."""

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.log import CLIENT, DifferenceLog
from mbsnap.errors import MbsnapError
from mbsnap.massbattle.search import find_records, named_lists
from mbsnap.massbattle.tasks import is_one_record
from mbsnap.reconnects.losses import LossPolicy
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import plain
from mbsnap.values.declared import OPEN, Member, StructType, Type
from mbsnap.values.model import Column, Scalar, Struct, Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.paths import Path, member_step, position_step, printed
from mbsnap.values.places import Place
from mbsnap.values.steps import Steps
from mbsnap.values.zero import is_zero

_KEPT_BY_THE_COPY = ("PlayerId", "StartTime")
_MAY_CHANGE = {
    "bisspectator", "bonlyspectator", "uniqueid", "playernameprivate", "bisinactive",
    "ping", "compressedping", "exactping",
}  # fmt: skip


def _is_player(record: Struct) -> bool:
    """An entity may name its player too, but its UniqueID is a number."""
    names = set(map(fold, record.names))
    if not names & {"playernameprivate", "savednetworkaddress"} and not (
        "playerid" in names and names & {"uniqueid", "starttime"}
    ):
        return False
    unique = record.get("UniqueId")
    is_entity = isinstance(unique, Scalar) and isinstance(unique.value, int | float)
    return not is_entity and "_structtype" not in names


def find_players(snapshot: Snapshot, path: str | None) -> Place | None:
    try:
        root = snapshot.root
        found = (
            find_records(root, _is_player, "player") if path is None else named_lists(root, path)
        )
    except MbsnapError as error:
        raise MbsnapError(f"--players: {error.cause}", snapshot.file) from None
    if len(filled := [one for one in found if one.size]) > 1:
        paths = ", ".join(printed(one.path) for one in filled[:4])
        raise MbsnapError(
            f"several arrays hold player states ({paths}); pick with --players", snapshot.file
        )
    return next(iter(filled or found), None)


def _records(players: Place | None) -> Column:
    if players is None:
        return Column.of([])
    return Column.of([players.value] if is_one_record(players) else players.value.columns[0])


def _member(player: Value, name: str) -> Value | None:
    return player.get(name) if isinstance(player, Struct) else None


def _text(player: Value, name: str) -> str:
    value = _member(player, name)
    return "" if value is None or is_zero(value) else str(plain(value)).lower()


def _unique_id(player: Value) -> tuple[str, str]:
    """Its subsystem, where the file names that, and the id itself."""
    value = _member(player, "UniqueId")
    if value and _member(value, "Id"):
        return (text_of(_member(value, "Type")) or "").lower(), _text(value, "Id")
    subsystem, colon, id_ = (text := _text(player, "UniqueId")).partition(":")
    return (subsystem, id_) if colon and text_of(value) else ("", text)


def _finds(new: Value, copy: Value) -> bool:
    """AGameMode::FindInactivePlayer."""
    (subsystem, id_), (copys_subsystem, copys_id) = _unique_id(new), _unique_id(copy)
    if id_ not in ("", "invalid"):
        return id_ == copys_id and (
            subsystem == copys_subsystem or not (subsystem and copys_subsystem)
        )
    names = ("SavedNetworkAddress", "PlayerNamePrivate")
    return bool(_text(new, names[0])) and all(_text(new, one) == _text(copy, one) for one in names)


def _who(player: Value, path: Path, log: DifferenceLog) -> str:
    name = _member(player, "PlayerNamePrivate")
    if not name or is_zero(name):
        return "this player"
    return f"player {log.brief(name, OPEN, (*path, member_step('PlayerNamePrivate')))}"


class PlayerPolicy(LossPolicy):
    restored = True  # whether the player being compared got the copy's state
    depth, is_own = 0, True  # of that player's path; whether a member lies directly in it

    def loss(self, name: str, reset: bool, was_set: bool) -> tuple[str, str] | None:
        if reset and self.restored and not (self.is_own and fold(name) in _MAY_CHANGE):
            return "state-reset", "CopyProperties probably does not copy it"
        return None

    def member(
        self,
        comparer: Comparer,
        a: Value | None,
        b: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        self.is_own = len(path) == self.depth + 1
        if self.restored or not path[-1].name.lower().endswith(("playerid", "starttime")):
            super().member(comparer, a, b, member, holder, path)

    def compare(self, comparer: Comparer, after: Place | None, before: Place) -> None:
        old, new, type_ = _records(before), _records(after), player_type(before, comparer.server)
        steps = Steps.by("PlayerId", old, type_, comparer.schema)
        claims = [[at for at, copy in enumerate(old) if _finds(player, copy)] for player in new]
        for index, copy in enumerate(old):
            step = position_step(index) if None in steps.ids else steps[index]
            path = () if is_one_record(before) else (*before.path, step)
            who = _who(copy, path, comparer.log)
            claimants = [at for at, copies in enumerate(claims) if index in copies]
            if len(claimants) > 1:
                message = (
                    f"{len(claimants)} players match the copy of {who}; the first back takes it"
                )
                comparer.log.report("player-ambiguous", path, message)
            elif not claimants or claims[claimants[0]][0] != index:
                message = f"no one matches {who}: the copy expired, or the identity changed"
                comparer.log.report("player-lost", path, message)
            else:
                self.player(comparer, new[claimants[0]], copy, type_, path, who)
        for index, copies in enumerate(claims):
            if after and not copies:
                path = () if is_one_record(after) else (*after.path, position_step(index))
                comparer.log.unpaired(CLIENT, path, new[index], type_, "player")

    def player(
        self, comparer: Comparer, new: Value, old: Value, type_: Type, path: Path, who: str
    ) -> None:
        changes = []
        for name in _KEPT_BY_THE_COPY:
            after, before = (_member(player, name) or Scalar(0) for player in (new, old))
            if not comparer.same(after, before, type_.child(name)[1]):
                place = (*path, member_step(name))
                was, now = (comparer.log.brief(value, OPEN, place) for value in (before, after))
                changes.append(f"{name} went from {was} to {now}")
        self.restored, self.depth = not changes, len(path)
        if changes:
            causes = "the copy expired, or the mode is an AGameModeBase, which keeps none"
            comparer.log.report(
                "player-not-restored",
                path,
                f"{who} starts afresh ({', '.join(changes)}): {causes}",
                evidence={"changes": changes},
            )
        comparer.compare(new, old, type_, path)


def player_type(players: Place, snapshot: Snapshot) -> Type:
    """What the schema declares there, or else its root."""
    declared = players.type if is_one_record(players) else players.type.item_type
    names = {
        name for player in _records(players) if isinstance(player, Struct) for name in player.names
    }
    for candidate in (declared, snapshot.schema.root):
        if isinstance(candidate, StructType) and any(map(candidate.member, names)):
            return candidate
    return OPEN
