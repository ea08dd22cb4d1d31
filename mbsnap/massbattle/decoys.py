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

_PLAIN_NAMES = "tasks", "taskrecords"
_BASE64_OR_HEX = re.compile(rb"[A-Za-z0-9+/_-]{100,}={0,2}")  # longer than a hash or a GUID


def doubt_about_tasks(snapshot: Snapshot) -> str | None:
    """Return why no gate should trust the array that the search found, if there is a reason."""
    if not snapshot.task_lists or snapshot.tasks_were_named:
        return None
    found = printed(snapshot.task_lists[0].path) or "the root"
    way_out = f"or pass --tasks {found} if that is the array to check"
    is_a_guess = not snapshot.schema.root and not any(map(_is_sure, snapshot.task_lists))
    for group in _groups_around_tasks(snapshot):
        if _are_listed_tasks(group):
            return f"{_path(Place(group).parent)} holds task records too; pick with --tasks PATH"
        for row, content in enumerate(_unopened(group)):
            if _mentions_tasks(content):
                return (
                    f"task records seem to be packed inside {_path(Place(group, row))}, where no "
                    f"rule can check them; dump them as an array, {way_out}"
                )
            if is_a_guess and _is_opaque(group, content):
                return (
                    f"{found} is empty, and the tasks may be among the undecoded bytes of "
                    f"{_path(Place(group, row))}; dump them as an array, {way_out}"
                )
    return None


def _path(place: Place | None) -> str:
    return printed(place.path) if place else ""


def _is_sure(tasks: Place) -> bool:
    """Whether it has records, or else a recorded item type or a name that leaves no doubt."""
    if tasks.size or not tasks.path or tasks.path[-1].name.lower() in _PLAIN_NAMES:
        return True
    return any(item.struct_name for item in tasks.value.codec.type.children)


def _groups_around_tasks(snapshot: Snapshot) -> Iterator[Group]:
    task_groups = {place.group.pattern for place in snapshot.task_lists}
    waiting = [snapshot.root.group]
    while waiting:
        group = waiting.pop()
        if group.pattern not in task_groups:
            yield group
            waiting += group.children()


def _are_listed_tasks(group: Group) -> bool:
    """The search passes over these when they lie in a map."""
    record = group.sample
    is_item = group.parent is not None and isinstance(group.parent.sample, List)
    if not (is_item and isinstance(record, Struct)):
        return False
    return all(record.shape.find(name) is not None for name in ("MyTaskID", "TrackedAgents"))


def _unopened(group: Group) -> list[bytes]:
    """Return the content of each text, byte array or raw value."""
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
    """A fragment or a log line may well hold a task id, so that alone is not enough."""
    content = content.lower()
    return b"mytaskid" in content and (b"trackedagents" in content or b"tasktype" in content)


def _is_opaque(group: Group, content: bytes) -> bool:
    is_text = isinstance(group.sample, Scalar) and isinstance(group.sample.value, str)
    return bool(_BASE64_OR_HEX.fullmatch(content) if is_text else content)
