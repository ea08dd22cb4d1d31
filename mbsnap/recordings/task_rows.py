"""Puts a whole frame's tasks and tracked agents together as a dump has them, in MessagePack.

    "TaskRecords": [{"MyTaskID": 50, "TrackedAgents": [{"UniqueID": 7, "GoalIndex": 2}]}]

A recording keeps no order, so tasks and agents are sorted by their ids.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable

from mbsnap.recordings.columns import MemberColumn, TypeRows
from mbsnap.recordings.layouts import (
    AGENTS,
    ANY_AGENT,
    ANY_TASK,
    TASK_ID,
    TASK_OF_AGENT,
    Form,
    RecordedMember,
)
from mbsnap.recordings.shared_ids import repeated_ids
from mbsnap.recordings.struct_packing import Struct, list_head, packed_rows, pieces_of_struct
from mbsnap.values.steps import ENTITY_ID


def task_list(types: list[TypeRows]) -> list[bytes]:
    """Return the `TaskRecords` of a frame with these types as pieces of MessagePack, or none.

    Raise ValueError if an agent has no task, since it would otherwise go uncompared.
    """
    by_path = {rows.layout.path: rows for rows in types}
    tasks, agents = by_path.get(ANY_TASK), by_path.get(ANY_AGENT)
    agents_by_task = _agents_by_task(agents) if agents else {}
    if not agents_by_task.keys() <= set(tasks.ids if tasks else ()):
        raise ValueError(f"a tracked agent's {TASK_OF_AGENT} names no task")
    if not tasks:
        return []
    agent_lists: Struct = {}
    if agents:
        owned = {row: agents_by_task.pop(tasks.ids[row], []) for row in _rows_in_order(tasks)}
        in_rows = map(owned.__getitem__, range(len(tasks.ids)))
        agent_lists[AGENTS] = [list_head(len(own)) + b"".join(own) for own in in_rows]
    packed = _packed(tasks, TASK_ID, agent_lists)
    return [
        list_head(len(tasks.ids)),
        *(task for _, task in sorted(zip(tasks.ids, packed, strict=True))),
    ]


def _rows_in_order(tasks: TypeRows) -> Iterable[int]:
    """Return the rows of the tasks in the order in which they take the agents that name their id.

    Nothing says which of two tasks with one id has an agent, so every peer must choose the same.
    """
    rows = range(len(tasks.ids))
    if not repeated_ids(tasks.ids):
        return rows
    return sorted(rows, key=list(_packed(tasks, TASK_ID, {})).__getitem__)


def _agents_by_task(agents: TypeRows) -> dict[int, list[bytes]]:
    """Return each task's tracked agents as MessagePack, in the order of their ids, by task id."""
    owners = (column for column in agents.columns.values() if _is_task_of_agent(column.member))
    owner = next(owners, None)
    if not (owner and isinstance(owner.data, bytes)):
        raise ValueError(f"the tracked agents lack the int32 {TASK_OF_AGENT}")
    others = {key: column for key, column in agents.columns.items() if column is not owner}
    packed = _packed(agents._replace(columns=others), ENTITY_ID, {})
    by_task = defaultdict(list)
    for task_id, _, agent in sorted(zip(array("i", owner.data), agents.ids, packed, strict=True)):
        by_task[task_id].append(agent)
    return by_task


def _is_task_of_agent(member: RecordedMember) -> bool:
    """Return whether this is the member in which a tracked agent has its task's id."""
    return member.names == (TASK_OF_AGENT,) and member.code == "i"


def _packed(rows: TypeRows, id_name: str, more: Struct) -> Iterable[bytes]:
    """Return each task or agent in `rows` as MessagePack, with the members in `more` too.

    Its id is the member `id_name`, even if that was not read, since a diff pairs by it.
    """
    ids = MemberColumn(RecordedMember((id_name,), Form.value, "i", 0, 4), rows.ids.tobytes())
    before: Struct = {id_name: ids, **more}
    columns = [column for column in rows.columns.values() if column.member.names[0] not in before]
    return packed_rows(pieces_of_struct(columns, len(rows.ids), before), len(rows.ids))
