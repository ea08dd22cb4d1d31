"""Compares two snapshots, wherever each keeps its tasks."""

from collections.abc import Sequence

from mbsnap.comparison.comparer import Comparer
from mbsnap.massbattle.tasks import TASK, is_one_record, struct, with_tasks
from mbsnap.schema.deltas import as_saved
from mbsnap.values.declared import OPEN, ArrayType
from mbsnap.values.model import List
from mbsnap.values.paths import printed
from mbsnap.values.places import Place
from mbsnap.values.selection import without


def compare_payloads(
    comparer: Comparer, left_out: tuple[Sequence[Place], Sequence[Place]] = ((), ())
) -> None:
    """`left_out` are places on each side that the caller compares by itself."""
    client, server, schema = comparer.client, comparer.server, comparer.schema
    ours, theirs = client.task_lists, server.task_lists
    root = as_saved(server.type) if client.source.is_save else server.type
    type_ = with_tasks(root, ours, schema)
    if len(ours) == len(theirs) == 1 and _address(ours[0]) != _address(theirs[0]):
        a, b = (List.of([one.value]) if is_one_record(one) else one.value for one in ours + theirs)
        comparer.compare(a, b, ArrayType("TArray", item=struct(schema, TASK)), theirs[0].path)
        _report_addresses(comparer, ours[0], theirs[0])
        left_out = [*left_out[0], *ours], [*left_out[1], *theirs]
        type_ = root if theirs[0].path else OPEN
    comparer.compare(
        without(client.root, left_out[0]), without(server.root, left_out[1]), type_, ()
    )


def _report_addresses(comparer: Comparer, ours: Place, theirs: Place) -> None:
    """Whose tasks they are may be part of the state. A file of tasks alone cannot say."""
    client, server = (printed(place.path) for place in (ours, theirs))
    if client.lower() != server.lower():
        shown = comparer.policy.wording.change.format(client or "the root", server or "the root")
        message = f"the tasks are in different places ({shown}), and were compared all the same"
        sides = (comparer.client, ours), (comparer.server, theirs)
        is_alone = any(not without(side.root, [tasks]).columns[0] for side, tasks in sides)
        found = comparer.log.report(
            "task-array-differs", theirs.path, message, client=client, server=server
        )
        if found and is_alone:
            found.severity = "note"


def _address(tasks: Place) -> tuple[bool, str]:
    return is_one_record(tasks), printed(tasks.path).lower()
