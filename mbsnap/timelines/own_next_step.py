"""Chooses what to do next about a fault that one recording shows by itself.

Entity 37's Health changes while tick 249 is rendered. Playing again with the trap
"250:37:Vitals.Health" shows each write to it from the end of tick 249 on, and so the faulty one.
"""

from mbsnap.findings import Finding
from mbsnap.matches.own_faults import Fault
from mbsnap.matches.recorded_passes import Difference
from mbsnap.recordings.pairing import ColumnPairing, PairedColumn
from mbsnap.recordings.restores import is_restored_since, last_end_before, restore_shown_by
from mbsnap.results.next_step import NextStep
from mbsnap.timelines import dead_ends
from mbsnap.timelines.recorded_start import column_of, entity_of
from mbsnap.timelines.trap_span import span_before
from mbsnap.timelines.traps import REMARKS_AFTER_A_RESTORE, remarks_on_member, trap_text

_MOST_TRIED = 10  # of one fault's errors, in search of one that a trap can watch

_BETWEEN_TICKS = (
    "Run it in gdb -x MbsnapTrap.gdb.",
    "The fault is a write whose stack is not in the simulation.",
)
_AFTER_A_REWIND = (
    "Run it in gdb -x MbsnapTrap.gdb, which shows the tick before and after Rewind.",
    "The first write that differs depends on state that the snapshot lacks.",
)


def step_for_fault(fault: Fault, pairing: ColumnPairing) -> tuple[Finding, NextStep] | None:
    """Return the one of a fault's errors that is best to go on from, and what to do about it.

    That is the first that a trap can watch, since a trap leads to a line, or else the first that
    has any step. Return None if none has. `pairing` has the recording's checksums.
    """
    leads = []
    for error in fault.errors[:_MOST_TRIED]:
        column = column_of(error, [*fault.difference.columns, *pairing.columns])
        if column and (step := _step_for(error, column, fault)):
            if step.plan == "trap":
                return error, step
            leads.append((error, step))
    return leads[0] if leads else None


def _step_for(error: Finding, column: PairedColumn, fault: Fault) -> NextStep | None:
    """Return what leads on from one `error` of a fault, or None if that is unclear.

    `column` is the checksum that covers the error.
    """
    if restore := restore_shown_by(fault.difference.client):
        return dead_ends.lost_in_restore(restore, column)
    if step := dead_ends.dead_end(error, column, fault.difference, _keep_both_moments):
        return step
    entity = entity_of(error)
    return _trap_on(entity, column, fault) if entity is not None and column.member else None


def _trap_on(entity: int, column: PairedColumn, fault: Fault) -> NextStep:
    """Return the trap on one entity's member, or what helps if the tick before cannot set it.

    `column` is the member's checksum, which differs between the two moments of `fault`.
    """
    later = fault.difference.client
    span = span_before(later)
    if not span:
        return dead_ends.no_tick_before()
    remarks = [*(_AFTER_A_REWIND if fault.twins.rewind else _BETWEEN_TICKS)]
    remarks += remarks_on_member(column)
    if is_restored_since(span.tick_before, later):
        remarks += REMARKS_AFTER_A_RESTORE
    end = last_end_before(later, span.tick_before)
    if end and dead_ends.is_new(entity, column, Difference(end, end, []), fault.difference):
        return dead_ends.new_entity(entity, column, span.tick)
    trap = trap_text(later.recording, span.tick, entity, column)
    message = "replay the match with this option, to see the writes that lead here"
    return NextStep(
        "trap", message, remarks, trap=trap, is_for_plugin=later.recording.is_from_unreal_plugin
    )


def _keep_both_moments(why: str) -> NextStep:
    """Return the step that gets the values of both of a fault's moments, which `why` calls for."""
    message = f"replay the match to get the values, since {why}"
    remark = "Keep enough ticks whole for both moments, and call Flush in OnMismatch."
    return NextStep("get-values", message, [remark])
