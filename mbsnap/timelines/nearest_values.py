"""Gives values to the errors that only sums have shown, as far as the recordings allow.

    The peers that have the frame   What an error gains
    One                             Its value, and the other's if that can be worked out from sums
    Neither                         Both values in the first later frame that both have whole

The later values also serve where the other's cannot be worked out, or the sums name no entity.
This runs after the diagnoses, and adds only keys that no baseline reads. So it changes what a
report shows, and never what it decides.
"""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from mbsnap.findings import OTHER_SIDE, Finding, KeptValues, LaterValues, MemberValue, Side
from mbsnap.matches.recorded_passes import Difference
from mbsnap.recordings.layouts import RecordedMember, with_id
from mbsnap.recordings.member_values import MemberValues, decoded
from mbsnap.recordings.nearby_values import value_with_hash
from mbsnap.recordings.pairing import PairedColumn
from mbsnap.recordings.sum_algebra import hash_of_value, other_peers_hash
from mbsnap.settings.run import Settings
from mbsnap.timelines.recorded_start import RecordedStart, column_of, entity_of
from mbsnap.timelines.value_wording import PEERS, SideNames, kept_clause, later_clause
from mbsnap.values.paths import printed


class _Lack(NamedTuple):
    """An error that sums have shown in one member, and that lacks the values."""

    error: Finding
    entity: int | None  # if the sums name one
    column: PairedColumn
    member: RecordedMember

    def stored_in(self, frame: MemberValues, entity: int) -> bytes | None:
        """Return an entity's value of this member in a frame as bytes, with local bits cleared.

        It is None if the frame lacks that entity, or has several with its id.
        """
        stored = frame.stored(self.column, entity)
        if stored is None or not self.column.omitted_bits:
            return stored
        shared_bits = int.from_bytes(stored, "little") & ~self.column.omitted_bits
        return shared_bits.to_bytes(len(stored), "little")


def add_nearest_values(start: RecordedStart, settings: Settings) -> None:
    """Add the values that can be had to each error with which a desync begins, if it has none.

    `start` has the desync, and its first moment in two recordings. The values go into each error's
    details and message. Only members of which the user's `settings` hide nothing get any.
    """
    errors, difference = start.episode.errors, start.difference
    add_kept_values(errors, difference, settings, PEERS)
    lacks = _lacks(errors, difference, settings)
    still_lacking = [lack for lack in lacks if not lack.error.has_worked_out_value]
    if still_lacking and (later := _first_whole_moment_after(start)):
        _add_later_values(later, still_lacking)


def add_kept_values(
    errors: list[Finding], difference: Difference, settings: Settings, names: SideNames
) -> None:
    """Give errors that name an entity the value of the one side that has their frame whole, if any.

    `difference` has the two moments in which they were found, and `names` says what messages call
    those. The other side's value is added too, where one that is near the first fits its checksums.
    Only members of which the user's `settings` hide nothing get any.
    """
    keeper: Side = "client" if difference.client.is_whole else "server"
    kept = difference.client if keeper == "client" else difference.server
    lacks = [lack for lack in _lacks(errors, difference, settings) if lack.entity is not None]
    if not (lacks and kept.is_whole):
        return
    columns = [lack.column for lack in lacks]
    frame, sums = MemberValues(kept, columns), difference.sums()
    moment_before = kept._replace(moment=kept.moment - 1)
    frame_before = MemberValues(moment_before, columns) if moment_before.is_whole else None
    for lack in lacks:
        if values := _kept_values(lack, keeper, frame, frame_before, sums.of(lack.column)):
            lack.error.details["kept_values"] = values
            lack.error.message += f"; {kept_clause(values, lack.member, names)}"


def _lacks(errors: list[Finding], difference: Difference, settings: Settings) -> list[_Lack]:
    """Return those of the `errors` between two moments, `difference`, that lack and may get values.

    They must be in a member of an entity's struct, of which the user's `settings` hide nothing.
    A blob's are left out, and so are those about a one-sided entity.
    """
    # Sums go by the recorded names, so they miss a pattern that ignores a member by its new name.
    may_be_ignored = bool(settings.redirect_files and settings.comparison.ignore)
    if difference.is_whole or may_be_ignored:
        return []
    judged = difference.judged
    lacks = []
    for error in errors:
        column = column_of(error, judged)
        if column and column.member and not column.is_of_a_blob:
            lacks.append(_Lack(error, _row_id(error, column), column, column.member))
    return lacks


def _row_id(error: Finding, column: PairedColumn) -> int | None:
    """Return the id of the entity, task or agent that the sums in `column` name for an error."""
    if not column.is_of_tasks:
        return entity_of(error)
    return next((step.label for step in error.steps if step.name and type(step.label) is int), None)


def _kept_values(
    lack: _Lack,
    keeper: Side,
    frame: MemberValues,
    frame_before: MemberValues | None,
    sums: tuple[int, int],
) -> KeptValues | None:
    """Return the value that the peer `keeper` has for an error, and the other's if it can be told.

    `lack` is that error. `frame` has the keeper's values, and `frame_before` those of its moment
    before, if they were kept. `sums` are the client's and the server's checksum of the member.
    Return None unless exactly one entity in the frame has the id that the error names.
    """
    entity, member = lack.entity, lack.member
    if entity is None or (known := lack.stored_in(frame, entity)) is None:
        return None
    own_sums, other_sums = sums if keeper == "client" else reversed(sums)
    others_hash = other_peers_hash(hash_of_value(entity, member, known), own_sums, other_sums)
    before = lack.stored_in(frame_before, entity) if frame_before else None
    fitting = value_with_hash(others_hash, entity, member, known, before)

    values = KeptValues()
    values[keeper] = decoded(member, known)
    if fitting is not None:
        other = OTHER_SIDE[keeper]
        values[other], values["worked_out"] = decoded(member, fitting), other
    if lack.column.omitted_bits:
        values["local_bits"] = lack.column.omitted_bits
    return values


def _first_whole_moment_after(start: RecordedStart) -> Difference | None:
    """Return the peers' moments in the first frame after a desync's start that both have whole.

    That is at the desync's own checkpoint if the frame has it, and else at its last. Return None
    if there is no such frame before the desync heals, since values after that say nothing of it.
    """
    episode, pair, first = start
    ticks = pair.client.whole_ticks
    end = len(ticks) if episode.healed_at is None else bisect_left(ticks, episode.healed_at)
    later_ticks = ticks[bisect_right(ticks, episode.first_frame) : end]
    for tick in filter(pair.whole_ticks.__contains__, later_ticks):
        # A game that went back may have recorded a higher tick before the desync began.
        by_checkpoint = {
            checkpoint: later
            for checkpoint, later in pair.tick(tick).likeliest()
            if later.is_whole and later.client.moment > first.client.moment
        }
        if by_checkpoint:
            return by_checkpoint.get(episode.checkpoint) or [*by_checkpoint.values()][-1]
    return None


def _add_later_values(later: Difference, lacks: list[_Lack]) -> None:
    """Give errors both peers' values of their member in a later frame, which both have whole.

    `later` has the peers' moments there. An error that names no entity gets the values of the
    entity with the lowest id among those in which the member differs by then.
    """
    columns = [lack.column for lack in lacks]
    frames = MemberValues(later.client, columns), MemberValues(later.server, columns)
    for lack in lacks:
        entity = _first_to_differ(lack, *frames) if lack.entity is None else lack.entity
        if entity is None or not (both := _values_in_both(lack, entity, *frames)):
            continue
        values = LaterValues(
            frame=later.client.tick,
            path=printed(with_id(lack.column.path, entity)),
            client=both[0],
            server=both[1],
        )
        if lack.column.omitted_bits:
            values["local_bits"] = lack.column.omitted_bits
        example = entity if lack.entity is None else None
        lack.error.details["later_values"] = values
        lack.error.message += f"; {later_clause(values, lack.member, example)}"


def _first_to_differ(lack: _Lack, client: MemberValues, server: MemberValues) -> int | None:
    """Return the lowest id of an entity whose member differs between two frames, or None.

    `lack` says which member. Values are compared by their hashes, in which all NaNs are alike.
    """
    for entity in sorted(client.entities(lack.column)):
        ours, theirs = lack.stored_in(client, entity), lack.stored_in(server, entity)
        if ours is None or theirs is None or ours == theirs:
            continue
        if hash_of_value(entity, lack.member, ours) != hash_of_value(entity, lack.member, theirs):
            return entity
    return None


def _values_in_both(
    lack: _Lack, entity: int, client: MemberValues, server: MemberValues
) -> tuple[MemberValue, MemberValue] | None:
    """Return an entity's member in the client's frame and the server's, or None if one lacks it.

    `lack` says which member.
    """
    ours, theirs = lack.stored_in(client, entity), lack.stored_in(server, entity)
    if ours is None or theirs is None:
        return None
    return decoded(lack.member, ours), decoded(lack.member, theirs)
