"""Tells when the task array that was found may not be the one that matters.

In {"CompletedTasks": [], "Payload": "{\\"TaskRecords\\": [...]}"}, the search finds only the empty
list, and every rule would pass on it.
"""

import re
from collections.abc import Iterator

from mbsnap.snapshot import Snapshot
from mbsnap.values.model import List, Raw, Scalar, Struct
from mbsnap.values.paths import printed
from mbsnap.values.places import Group, Place

_UNMISTAKABLE_NAMES = "tasks", "taskrecords"
_BASE64_OR_HEX = re.compile(rb"[A-Za-z0-9+/_-]{100,}={0,2}")  # longer than a hash or a GUID


def doubt_about_tasks(snapshot: Snapshot) -> str | None:
    """Return why the array taken for a snapshot's tasks may be the wrong one, or else None.

    Tasks are the plugin's orders to units, and are found by a search. Validation would pass on the
    wrong array and prove nothing. The reason is a sentence for the user, which says where else the
    tasks may be and what to do.
    """
    if not snapshot.task_lists or snapshot.tasks_were_named:
        return None
    task_array = printed(snapshot.task_lists[0].path) or "the root"
    advice = f"dump them as an array, or pass --tasks {task_array} if that is the array to check"
    is_a_guess = not snapshot.schema.root and not any(map(_is_surely_tasks, snapshot.task_lists))
    for group in _groups_around_tasks(snapshot):
        if _are_tasks_in_a_list(group):
            other_array = Place(group).parent
            assert other_array is not None
            return f"{printed(other_array.path)} holds task records too; pick with --tasks PATH"
        for row, content in enumerate(_undecoded_contents(group)):
            if _mentions_tasks(content):
                return (
                    f"task records seem to be packed inside {printed(Place(group, row).path)}, "
                    f"where no rule can check them; {advice}"
                )
            if is_a_guess and _may_be_encoded_data(group, content):
                return (
                    f"{task_array} is empty, and the tasks may be among the undecoded bytes of "
                    f"{printed(Place(group, row).path)}; {advice}"
                )
    return None


def _is_surely_tasks(tasks: Place) -> bool:
    """Return whether a list that a search found surely holds the tasks, the orders to units.

    Validating a wrong list would prove nothing, and an empty `CompletedTasks` may be one. A list is
    sure if it has items, is the whole file, is called Tasks or TaskRecords, or records the name of
    its items' struct.
    """
    if tasks.size or not tasks.path or tasks.path[-1].name.lower() in _UNMISTAKABLE_NAMES:
        return True
    return any(item.struct_name for item in tasks.value.codec.type.children)


def _groups_around_tasks(snapshot: Snapshot) -> Iterator[Group]:
    """Yield all of a snapshot's values outside its task lists, in groups of one type and shape.

    Tasks are the plugin's orders to units. These values are searched for further ones, which
    validation would miss.
    """
    task_patterns = {place.group.pattern for place in snapshot.task_lists}
    waiting = [snapshot.root.group]
    while waiting:
        group = waiting.pop()
        if group.pattern not in task_patterns:
            yield group
            waiting += group.children()


def _are_tasks_in_a_list(group: Group) -> bool:
    """Return whether the values in `group` are list items with MyTaskID and TrackedAgents.

    `group` has values of one shape at one path, and its `sample` is one of them. Such structs look
    like tasks, the plugin's commands to units. The search for tasks skips a list that lies in a
    map, such as a map from team to tasks. The user must then be told that those tasks would go
    unchecked.
    """
    record = group.sample
    is_item = group.parent is not None and isinstance(group.parent.sample, List)
    if not (is_item and isinstance(record, Struct)):
        return False
    return all(record.shape.find(name) is not None for name in ("MyTaskID", "TrackedAgents"))


def _undecoded_contents(group: Group) -> list[bytes]:
    """Return the bytes of each value in `group` that is text, a byte array or undecoded.

    A group is values of one type, such as all of Units[*].Name. The plugin's orders to units may be
    packed inside those, where `validate` cannot check them. Any other values give [].
    """
    sample = group.sample
    if isinstance(sample, Raw):
        return [value.data for value in group.batch if isinstance(value, Raw)]
    if not (isinstance(sample, Scalar) and isinstance(sample.value, str | bytes)):
        return []
    return [
        value if isinstance(value, bytes) else str(value).encode(errors="replace")
        for value in group.batch.scalars()
    ]


def _mentions_tasks(content: bytes) -> bool:
    """Return whether undecoded bytes seem to hold tasks, the plugin's orders to units.

    No rule could check such tasks, so validation refuses to pass the file. `{"MyTaskID": 1,
    "TaskType": 0}` counts. `MyTaskID=1 failed` does not, since an entity or a log line may well
    hold a task's id alone.
    """
    content = content.lower()
    return b"mytaskid" in content and (b"trackedagents" in content or b"tasktype" in content)


def _may_be_encoded_data(group: Group, content: bytes) -> bool:
    """Return whether a value's bytes, `content`, could be encoded data that hides tasks.

    Tasks are the orders to units, and `validate` would miss encoded ones. A long text like
    "eJzLSM3JyQcA..." could be base64 or hex, and any binary value could hold them too. Ordinary
    text and empty values cannot. `group` is this value and others of its type, and its `sample`
    shows whether they are text.
    """
    if isinstance(group.sample, Scalar) and isinstance(group.sample.value, str):
        return _BASE64_OR_HEX.fullmatch(content) is not None
    return len(content) > 0
