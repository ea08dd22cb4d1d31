"""What players lost across a reconnect.

At a logout, AGameMode keeps a *copy* of the player's state for a while, which holds only what
CopyProperties transfers. At a login, the player gets the first copy that matches.
"""

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.log import CLIENT, DifferenceLog
from mbsnap.massbattle.tasks import is_one_record
from mbsnap.reconnects.losses import Loss, LossPolicy
from mbsnap.reconnects.player_states import is_same_player, member_of, player_states, player_type
from mbsnap.values.declared import OPEN, Member, Type
from mbsnap.values.model import Scalar, Struct, Value
from mbsnap.values.names import fold
from mbsnap.values.paths import Path, Step, member_step, position_step
from mbsnap.values.places import Place
from mbsnap.values.steps import Steps
from mbsnap.values.zero import is_zero

# The stock copy keeps these, so a change in one means that the player got no copy.
_KEPT_BY_THE_COPY = ("PlayerId", "StartTime")
# A healthy login may change these, so a player's own member of such a name is no loss.
_MAY_CHANGE = {
    "bisspectator", "bonlyspectator", "uniqueid", "playernameprivate", "bisinactive",
    "ping", "compressedping", "exactping",
}  # fmt: skip


class PlayerPolicy(LossPolicy):
    """Pairs the players from before and after a reconnect, and has a comparer name their losses."""

    def __init__(self) -> None:
        """Prepare to compare players' states from before and after a reconnect, one at a time.

        Both fields describe the player being compared, and are set anew for each.
        """
        self._was_restored = True  # whether the player got the state that the server had kept
        self._player_path: Path = ()

    def compare(self, comparer: Comparer, after: Place | None, before: Place) -> None:
        """Pair the players from before and after a reconnect, and report what each has lost.

        At a logout the server keeps a copy of the player's state, and a login gets the first copy
        that matches. `before` and `after` are where the two files keep their player states, and
        `after` is None if its file has none. A player who is gone, ambiguous or new is reported
        too. `comparer` diffs each pair, and its log takes the reports.
        """
        # To the comparer, the earlier file is the server and the later one the client.
        log, type_ = comparer.log, player_type(before, comparer.server)
        copies, returning = player_states(before), player_states(after)
        # Paths name a player by PlayerId if all have one, and otherwise by position.
        id_steps = Steps.by("PlayerId", copies, type_, comparer.schema)
        # For each returning player, the copies that match. The player gets the first.
        matches = [
            [index for index, copy in enumerate(copies) if is_same_player(player, copy)]
            for player in returning
        ]
        for index, copy in enumerate(copies):
            step = position_step(index) if None in id_steps.ids else id_steps[index]
            path = _player_path(before, step)
            who = _called(copy, path, log)
            claimants = [player for player, matched in enumerate(matches) if index in matched]
            if len(claimants) > 1:
                message = (
                    f"{len(claimants)} players match the copy of {who}; the first back takes it"
                )
                log.report("player-ambiguous", path, message)
            elif claimants and matches[claimants[0]][0] == index:
                self._compare_player(comparer, returning[claimants[0]], copy, type_, path)
            else:
                message = f"no one matches {who}: the copy expired, or the identity changed"
                log.report("player-lost", path, message)
        for index, matched in enumerate(matches):
            if after and not matched:
                path = _player_path(after, position_step(index))
                log.unpaired(CLIENT, path, returning[index], type_, "player")

    def _compare_player(
        self, comparer: Comparer, after: Value, before: Value, type_: Type, path: Path
    ) -> None:
        """Report what one player lost between the states from `before` and `after` a reconnect.

        The server should restore a copy of the state that it kept at the logout. A new PlayerId or
        StartTime shows that it did not, which gets one error. `comparer` then diffs the two as the
        schema's `type_`, and reports under `path`, the player's location in the earlier file.
        """
        changes = _changes_to_kept_members(comparer, after, before, type_, path)
        self._was_restored, self._player_path = not changes, path
        if changes:
            who = _called(before, path, comparer.log)
            causes = "the copy expired, or the mode is an AGameModeBase, which keeps none"
            message = f"{who} starts afresh ({', '.join(changes)}): {causes}"
            comparer.log.report("player-not-restored", path, message, evidence={"changes": changes})
        comparer.compare(after, before, type_, path)

    def loss(self, path: Path, is_reset: bool, was_set: bool) -> Loss | None:
        """Return how to report a player's member that a reconnect reset, or None if it is no loss.

        `is_reset` says that the member at `path` went back to its default, and `was_set` is not
        needed here. It is no loss if any login may change it, as with the ping. Nor is it if the
        player got none of their old state back, since one error covers that.
        """
        # Only a member of the state itself may change so, and not one of that name deeper inside.
        is_players_own = len(path) == len(self._player_path) + 1
        may_change = is_players_own and fold(path[-1].name) in _MAY_CHANGE
        if is_reset and self._was_restored and not may_change:
            # CopyProperties is the method by which Unreal keeps a player's state at a logout.
            return Loss("state-reset", "CopyProperties probably does not copy it")
        return None

    def member(
        self,
        comparer: Comparer,
        after: Value | None,
        before: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        """Check a member of a player's state for loss in a reconnect, unless already reported.

        A player who did not get their old state back (`_was_restored` is False) has one error that
        quotes PlayerId and StartTime, so those are then skipped. `comparer` calls this with the
        values `after` and `before`, or None if absent, of the declared `member` at `path` in the
        struct `holder`.
        """
        is_reported = not self._was_restored and (
            path[-1].name.lower().endswith(("playerid", "starttime"))
        )
        if not is_reported:
            super().member(comparer, after, before, member, holder, path)


def _player_path(players: Place, step: Step) -> Path:
    """Return the path at which to report the state that a player lost in a reconnect.

    An example is Players[PlayerId=3]. `players` is where the file keeps its player states, and
    `step` picks one. If the file is a single state, the path is empty.
    """
    return () if is_one_record(players) else (*players.path, step)


def _called(player: Value, path: Path, log: DifferenceLog) -> str:
    """Return what a message calls a player: by the name in their state, or else "this player".

    `path` is that state's location, and `log`, the report being written, quotes the name.
    """
    name = member_of(player, "PlayerNamePrivate")
    if name is None or is_zero(name):
        return "this player"
    return f"player {log.brief(name, OPEN, (*path, member_step('PlayerNamePrivate')))}"


def _changes_to_kept_members(
    comparer: Comparer, after: Value, before: Value, type_: Type, path: Path
) -> list[str]:
    """Return a phrase such as "PlayerId went from 3 to 9" for each sign of a fresh player state.

    A player who gets their old state back at a reconnect keeps PlayerId and StartTime, and the list
    is then empty. `after` and `before` are the player's states, of the schema's `type_` and at
    `path`, and `comparer` judges what is equal.
    """
    changes = []
    for name in _KEPT_BY_THE_COPY:
        old = member_of(before, name) or Scalar(0)
        new = member_of(after, name) or Scalar(0)
        _, member_type = type_.child(name)
        if not comparer.same(new, old, member_type):
            member_path = (*path, member_step(name))
            was, now = (comparer.log.brief(value, OPEN, member_path) for value in (old, new))
            changes.append(f"{name} went from {was} to {now}")
    return changes
