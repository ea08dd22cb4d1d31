"""Finds a document's task records and gives them their type."""

from collections.abc import Iterable
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document
from mbsnap.massbattle.search import find_records, graft
from mbsnap.schema.load import Schema, load_schema
from mbsnap.schema.model import OPEN, Array, Struct, Type
from mbsnap.schema.spelling import member_of
from mbsnap.snapshot import RecordList, Snapshot

TASK, AGENT = "FAgentTaskSnapshotRecord", "FAgentTaskAgentStateRecord"
_SAME_HEADER = (AGENT[1:], "EBPTaskSnapshotType")
MERGE_MEMBERS = ("bMergedShell", "ExecutorTaskID", "OriginTaskID")


def struct(schema: Schema, name: str) -> Struct:
    found = schema.named(name)
    if not isinstance(found, Struct):
        raise MbsnapError(f"{name} must be a struct", schema.file)
    return found


def bind(document: Document, schema: Schema, tasks: str | None = None) -> Snapshot:
    declared = struct(schema, TASK).members.keys()

    def fit(record: dict[str, Any]) -> int:
        """An entity or fragment may well hold a task id and a goal, so those count for little."""
        shared = record.keys() & declared
        if "trackedagents" in shared or len(shared) >= 6:
            return 2
        mostly = len(shared) * 2 > len(record) and (len(shared) > 1 or "mytaskid" in shared)
        return mostly and not record.keys() & {"uniqueid", "_structtype"}

    try:
        lists = find_records(document.value, schema, fit, "task", tasks)
    except MbsnapError as error:
        raise MbsnapError(f"--tasks: {error.cause}", document.file) from None
    if document.format == "tagged" and (package := document.style.packages.get(TASK[1:])):
        for name in _SAME_HEADER:  # for the tags that migrate may add
            document.style.packages.setdefault(name, package)
    root = schema.root if schema.root and _shares_members(document.value, schema.root) else OPEN
    return Snapshot(document, schema, with_tasks(root, lists, schema), lists)


def with_tasks(root: Type, lists: Iterable[RecordList], schema: Schema) -> Type:
    task = struct(schema, TASK)
    for keys, _, value in lists:
        root = graft(root, keys, task if isinstance(value, dict) else Array("TArray", item=task))
    return root


def _shares_members(value: object, root: Type) -> bool:
    if not isinstance(root, Struct):
        return True
    return isinstance(value, dict) and (not value or any(member_of(root, key) for key in value))


def members_lacking(snapshot: Snapshot) -> list[str]:
    """The documented members that the user's own copy of the records does not have."""
    return [
        member.name
        for name in (TASK, AGENT)
        for member in struct(load_schema(), name).members.values()
        if snapshot.task_lists and not member_of(struct(snapshot.schema, name), member.name)
    ]


def require_checkable(snapshot: Snapshot) -> None:
    """A gate must not pass a file in which it found nothing to check."""
    root, lists = snapshot.schema.root, snapshot.task_lists
    if root and not _shares_members(snapshot.document.value, root):
        cause = f"it shares no member with {root.name or 'the root'} of the schema; check --schema"
    elif not root and not lists:
        cause = (
            "nothing to check: no array of task records was found. Name it with --tasks PATH, or "
            "pass a --schema that has a root"
        )
    elif len(filled := [one.path for one in lists if one.value]) > 1:
        cause = (
            f"several arrays hold task records ({', '.join(filled[:4])}); pick with --tasks PATH"
        )
    else:
        return
    raise MbsnapError(cause, snapshot.file)
