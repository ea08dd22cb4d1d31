"""What `inspect` has found in a snapshot or a recording."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mbsnap.results.base import Result, Table
from mbsnap.results.episodes import Note
from mbsnap.snapshot import Snapshot
from mbsnap.values.outline import Outline


@dataclass(kw_only=True)
class RecordingResult(Result):
    """The result of `inspect` on a whole recording."""

    version: int
    frames: list[int]
    checkpoints: list[str]
    whole_frames: list[int]
    types: Table
    notes: list[Note]


@dataclass(kw_only=True)
class InspectResult(Result):
    """The result of `inspect` on a snapshot. A table is made only if a report shows it."""

    snapshot: Snapshot
    is_old: bool | None  # its layout. None when no schema applies
    tasks: int
    agents: int
    shells: int
    is_drilled: bool  # the user asked for a task, an agent or a path
    entities: int | None = None
    outline: Callable[[], Iterable[Outline]] = tuple
    size_table: Callable[[], Table] | None = None
    fragment_table: Callable[[], Table] | None = None
    task_table: Callable[[], Table] | None = None
    merge_tree: Callable[[], Table] | None = None
    matches: Callable[[], Table] | None = None
