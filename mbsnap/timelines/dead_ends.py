"""Recognises the differences in recordings that a trap cannot lead on from, and says what can.

A trap needs a described member, an entity with an id of its own, that entity in the tick before,
and a tick that writes the value. An entity that only the client has spawned lacks the first, so its
step is "break where tick 249 spawns or destroys entity 37".
"""

from collections.abc import Callable, Container
from contextlib import suppress

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.matches.recorded_passes import Difference
from mbsnap.recordings.layouts import Form
from mbsnap.recordings.member_values import MemberValues
from mbsnap.recordings.pairing import PairedColumn
from mbsnap.recordings.recording import RecordedMoment
from mbsnap.recordings.records import ResyncRecord
from mbsnap.recordings.restores import Restore
from mbsnap.recordings.sum_algebra import differ_only_without_id, named_entity
from mbsnap.results.next_step import NextStep
from mbsnap.timelines.recorded_start import entity_of
from mbsnap.values.paths import printed, short_member
from mbsnap.values.steps import NO_ID

_ADD_CHECKPOINTS = "A checkpoint after each processor narrows it down: Begin(Tick, Name)."


def dead_end(
    error: Finding,
    column: PairedColumn,
    difference: Difference,
    get_values: Callable[[str], NextStep],
) -> NextStep | None:
    """Return the step for an `error` that is in nothing that a trap could name, or else None.

    `column` is the checksum that covers the error, and `difference` has the two moments in which it
    was found. `get_values` takes the reason why their values are needed, and says how to get them.
    """
    entity = entity_of(error)
    if column.is_of_a_blob:
        # Values come first, since they tell which part of the blob differs.
        return _blob(column) if difference.is_whole else get_values("a trap cannot watch a blob")
    if column.is_of_tasks:
        return None if difference.is_whole else get_values("a trap cannot watch a task record")
    if entity is None:
        if _differs_only_without_id(error, column, difference):
            return _shared_id(NO_ID)
        return None if difference.is_whole else get_values("the sums name no entity")
    if not column.member:
        is_about_all_of_it = len(error.steps) == len(column.path)
        return _one_sided(column, entity, difference.client.tick) if is_about_all_of_it else None
    if column.member.form == Form.undescribed:
        message = f"describe the member at {_name_of(column)}, since a trap needs its name"
        return NextStep("undescribed", message)
    return _shared_id(entity) if _is_shared(entity, column, difference) else None


def lost_in_restore(restore: Restore, column: PairedColumn) -> NextStep:
    """Return the step for state that is wrong as soon as a game has restored it.

    `restore` is the game's call of `Resync` or `Rewind`, and `column` is the state's checksum.
    """
    name = "its entities" if column.is_of_entities else _name_of(column)
    call = "Resync" if isinstance(restore, ResyncRecord) else "Rewind"
    remark = f"It differs right after {call}({restore.tick}), so no tick has a write to trap."
    return NextStep("lost-in-restore", f"see how the game saves and restores {name}", [remark])


def no_tick_before() -> NextStep:
    """Return the step for a difference in a game that did not record the end of the tick before."""
    message = "record the end of each tick with Begin(Tick), and play the match again"
    remark = "A trap is set at the end of the tick before, which was not recorded."
    return NextStep("no-tick-before", message, [remark])


def new_entity(entity: int, column: PairedColumn, tick: int) -> NextStep:
    """Return the step for an entity's member that first exists in `tick`, and differs at once.

    `column` is that member's checksum.
    """
    message = f"break where tick {tick} first gives entity {entity} its {_name_of(column)}"
    remark = "A trap is set in the tick before, in which that value did not exist."
    return NextStep("new-entity", message, [remark, _ADD_CHECKPOINTS])


def is_new(entity: int, column: PairedColumn, before: Difference, now: Difference) -> bool:
    """Return whether an entity is seen to lack a struct in the moments `before`, and has it `now`.

    `column` is the checksum of a member of that struct. A whole frame shows it, and so do checksums
    if no other entity gained or lost one.
    """
    if not column.type_ids:
        return False
    for side in (before.client, before.server):
        if (ids := _ids_of_their_own(side, column)) is not None:
            return entity not in ids
    ids_before, _ = before.sums().of(column.type_ids)
    ids_now, _ = now.sums().of(column.type_ids)
    return named_entity(ids_now, ids_before, entity, entity) == entity


def _name_of(column: PairedColumn) -> str:
    """Return the short name of the type or member that a checksum covers, such as Vitals.Health."""
    return short_member(printed(column.path))


def _differs_only_without_id(error: Finding, column: PairedColumn, difference: Difference) -> bool:
    """Return whether an `error` that names no entity's id is in entities that have none, or -1.

    `column` is the checksum that covers it, in the two moments of `difference`. In whole frames,
    such an entity goes by its position.
    """
    if difference.is_whole:
        return len(error.steps) > 1 and not error.steps[1].name
    return differ_only_without_id(*difference.sums().of(column))


def _is_shared(entity: int, column: PairedColumn, difference: Difference) -> bool:
    """Return whether several structs of one type are seen to have the id `entity`.

    `column` is the checksum of one of that type's members. Only a whole frame can show this, at
    either moment of `difference`.
    """
    known = (_ids_of_their_own(side, column) for side in (difference.client, difference.server))
    return any(ids is not None and entity not in ids for ids in known)


def _ids_of_their_own(recorded: RecordedMoment, column: PairedColumn) -> Container[int] | None:
    """Return the ids that have exactly one struct of some type at one point of a recording.

    `column` is the checksum of a member of that type. Return None if that point has only checksums,
    or values that cannot be read, which is no reason to give no advice.
    """
    with suppress(MbsnapError):
        if recorded.is_whole:
            return MemberValues(recorded, [column]).entities(column)
    return None


def _one_sided(ids: PairedColumn, entity: int, tick: int) -> NextStep:
    """Return the step for an entity, or one of its structs, that only one side has in `tick`.

    `ids` is the checksum of all entities' ids, or of those that have that struct.
    """
    message = f"break where tick {tick} spawns or destroys entity {entity}"
    if not ids.is_of_entities:
        message = f"break where entity {entity} gains or loses {ids.path[-1].label} in tick {tick}"
    remark = "A trap cannot see that, since it watches only the value of a member."
    return NextStep("one-sided", message, [remark, _ADD_CHECKPOINTS])


def _shared_id(shared: int) -> NextStep:
    """Return the step for a difference in entities that all have the id `shared`, such as -1."""
    message = f"give each entity with the id {shared} its own, and play the match again"
    remark = "A trap finds its value by the id. If they are cosmetic, call SetLocal instead."
    return NextStep("shared-id", message, [remark, _ADD_CHECKPOINTS])


def _blob(column: PairedColumn) -> NextStep:
    """Return the step for a known difference in a blob: state outside entities, as plain bytes.

    `column` is its checksum.
    """
    message = f"record what differs in {column.path[0].name} with AddType, and play the match again"
    remark = "A trap cannot watch a blob, but can watch a type that has a single entity."
    return NextStep("blob", message, [remark, _ADD_CHECKPOINTS])
