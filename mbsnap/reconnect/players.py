"""Player states across a reconnect, matched as AGameMode matches them."""

from collections.abc import Sequence
from typing import Any

from mbsnap.comparison.ledger import CLIENT
from mbsnap.errors import MbsnapError
from mbsnap.formats.values import Raw
from mbsnap.massbattle.search import find_records
from mbsnap.reconnect.losses import LossComparer, is_zero
from mbsnap.schema.canonical import child, item_type
from mbsnap.schema.describe import brief
from mbsnap.schema.model import OPEN, Member, Struct, Type
from mbsnap.schema.spelling import ABSENT, fold, lookup, member_of
from mbsnap.schema.steps import Steps, ids
from mbsnap.snapshot import RecordList, Snapshot

_KEPT_BY_THE_COPY = ("PlayerId", "StartTime")
_MAY_CHANGE = {
    "bisspectator", "bonlyspectator", "uniqueid", "playernameprivate", "bisinactive",
    "ping", "compressedping", "exactping",
}  # fmt: skip


def _is_player(record: dict[str, Any]) -> bool:
    """An entity may name its player too, but its UniqueID is a number."""
    if isinstance(record.get("uniqueid"), int | float) or "_structtype" in record:
        return False
    return bool(record.keys() & {"playernameprivate", "savednetworkaddress"}) or (
        "playerid" in record and bool(record.keys() & {"uniqueid", "starttime"})
    )


def find_players(snapshot: Snapshot, path: str | None) -> RecordList | None:
    try:
        found = find_records(snapshot.document.value, snapshot.schema, _is_player, "player", path)
    except MbsnapError as error:
        raise MbsnapError(f"--players: {error.cause}", snapshot.file) from None
    if len(filled := [one.path for one in found if one.value]) > 1:
        cause = f"several arrays hold player states ({', '.join(filled[:4])}); pick with --players"
        raise MbsnapError(cause, snapshot.file)
    return next((one for one in found if one.value), found[0] if found else None)


def _records(players: RecordList | None) -> Sequence[Any]:
    value = players.value if players else []
    return [value] if isinstance(value, dict) else list(value)


def _text(player: Any, name: str) -> str:
    value = lookup(player, name)
    if value is ABSENT or is_zero(value):
        return ""
    return value.data.hex() if type(value) is Raw else str(value).lower()


def _finds(new: Any, copy: Any) -> bool:
    """AGameMode::FindInactivePlayer."""
    if (unique := _text(new, "UniqueId")) not in ("", "invalid"):
        return unique == _text(copy, "UniqueId")
    names = ("SavedNetworkAddress", "PlayerNamePrivate")
    return bool(_text(new, names[0])) and all(_text(new, one) == _text(copy, one) for one in names)


class PlayerComparer(LossComparer):
    restored = True

    def loss(self, name: str, reset: bool, was_set: bool) -> tuple[str, str] | None:
        if reset and self.restored and fold(name) not in _MAY_CHANGE:
            return "state-reset", "CopyProperties probably does not copy it"
        return None

    def players(self, after: RecordList | None, before: RecordList) -> None:
        old, new = _records(before), _records(after)
        type_ = self.player_type(before)
        name = "PlayerId" if ABSENT not in ids(old, type_, "PlayerId") else None
        steps = Steps(old, type_, name)
        claims = [[at for at, copy in enumerate(old) if _finds(player, copy)] for player in new]
        for index, copy in enumerate(old):
            path = "" if isinstance(before.value, dict) else before.path + steps[index]
            who = (
                f"player {brief(lookup(copy, 'PlayerNamePrivate'))}"
                if _text(copy, "PlayerNamePrivate")
                else "this player"
            )
            claimants = [at for at, copies in enumerate(claims) if index in copies]
            if len(claimants) > 1:
                message = (
                    f"{len(claimants)} players match the copy of {who}; the first back takes it"
                )
                self.report("player-ambiguous", path, message, {})
            elif not claimants or claims[claimants[0]][0] != index:
                message = f"no one matches {who}: the copy expired, or the identity changed"
                self.report("player-lost", path, message, {})
            else:
                self.player(new[claimants[0]], copy, type_, path, who)
        for index, copies in enumerate(claims):
            if after and not copies:
                path = "" if isinstance(after.value, dict) else f"{after.path}[{index}]"
                self.unpaired(CLIENT, path, new[index], type_, "player")

    def player(self, new: Any, old: Any, type_: Type, path: str, who: str) -> None:
        def number(player: Any, name: str) -> Any:
            return 0 if (value := lookup(player, name)) is ABSENT else value

        changes = [
            f"{name} went from {brief(before)} to {brief(after)}"
            for name in _KEPT_BY_THE_COPY
            if not self.same(
                after := number(new, name), before := number(old, name), child(type_, name)[1]
            )
        ]
        self.restored = not changes
        if changes:
            causes = "the copy expired, or the mode is an AGameModeBase, which keeps none"
            self.report(
                "player-not-restored",
                path,
                f"{who} starts afresh ({', '.join(changes)}): {causes}",
                {},
            )
        self.records(new, old, type_, path)

    def member(self, a: Any, b: Any, member: Member, path: str) -> None:
        if self.restored or not path.lower().endswith(("playerid", "starttime")):
            super().member(a, b, member, path)

    def player_type(self, players: RecordList) -> Type:
        """What the schema declares there, or else its root."""
        type_ = self.server.type
        for key in players.keys:
            type_ = item_type(type_) if type(key) is int else child(type_, key)[1]
        declared = type_ if isinstance(players.value, dict) else item_type(type_)
        keys = {key for player in _records(players) if isinstance(player, dict) for key in player}
        for candidate in (declared, self.schema.root):
            if isinstance(candidate, Struct) and any(member_of(candidate, key) for key in keys):
                return candidate
        return OPEN
