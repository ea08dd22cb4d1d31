"""Finds a document's task records and gives them their type."""

from collections.abc import Iterable

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document
from mbsnap.massbattle.decoys import doubt_about_tasks
from mbsnap.massbattle.search import SURE, find_records, graft, named_lists
from mbsnap.schema.deltas import as_saved
from mbsnap.schema.load import Schema
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN, ArrayType, StructType, Type
from mbsnap.values.model import Struct, Value
from mbsnap.values.names import fold
from mbsnap.values.paths import printed
from mbsnap.values.places import Place

TASK, AGENT = "FAgentTaskSnapshotRecord", "FAgentTaskAgentStateRecord"
MERGE_MEMBERS = ("bMergedShell", "ExecutorTaskID", "OriginTaskID")
_TELLTALES = ("MyTaskID", "TrackedAgents")


def struct(schema: Schema, name: str) -> StructType:
    found = schema.named(name)
    if not isinstance(found, StructType):
        raise MbsnapError(f"{name} must be a struct", schema.file)
    return found


def bind(
    document: Document, schema: Schema, tasks: str | None = None, as_stored: bool = False
) -> Snapshot:
    """`as_stored` leaves a save's maps and sets as the changes that they are."""
    declared = struct(schema, TASK).members.keys()
    document.source.families = [
        [TASK[1:], AGENT[1:], "EBPTaskSnapshotType"],
        schema.without_package,
    ]

    def fit(record: Struct) -> int:
        """An entity or fragment may well hold a task id and a goal, so those count for little."""
        names = set(map(fold, record.names))
        shared = names & declared
        if "trackedagents" in shared or len(shared) >= 6:
            return SURE
        mostly = len(shared) * 2 > len(names) and (len(shared) > 1 or "mytaskid" in shared)
        return int(mostly and not names & {"uniqueid", "_structtype"})

    root = schema.root if schema.root and _shares_members(document.value, schema.root) else OPEN
    root = as_saved(root) if document.source.is_save and not as_stored else root
    if tasks is None:
        untyped = Snapshot(document, schema, OPEN, []).root
        lists = find_records(
            untyped, fit, "task", TASK[1:], () if document.is_checked else _TELLTALES
        )
    else:
        try:
            lists = named_lists(Snapshot(document, schema, root, []).root, tasks)
        except MbsnapError as error:
            raise MbsnapError(f"--tasks: {error.cause}", document.file, error.place) from None
    snapshot = Snapshot(document, schema, with_tasks(root, lists, schema), [], tasks is not None)
    snapshot.task_lists = [snapshot.root.descend(place.order) for place in lists]
    return snapshot


def is_one_record(records: Place) -> bool:
    return isinstance(records.group.sample, Struct)


def with_tasks(root: Type, lists: Iterable[Place], schema: Schema) -> Type:
    task = struct(schema, TASK)
    for place in lists:
        leaf = task if is_one_record(place) else ArrayType("TArray", item=task)
        root = graft(root, place.group.lineage()[1:], leaf)
    return root


def _shares_members(value: Value, root: Type) -> bool:
    if not (isinstance(root, StructType) and root.members):
        return True
    return isinstance(value, Struct) and (not value.names or any(map(root.member, value.names)))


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
    elif len(filled := [printed(one.path) for one in lists if one.size]) > 1:
        cause = (
            f"several arrays hold task records ({', '.join(filled[:4])}); pick with --tasks PATH"
        )
    elif doubt := doubt_about_tasks(snapshot):
        cause = doubt
    else:
        return
    raise MbsnapError(cause, snapshot.file)
