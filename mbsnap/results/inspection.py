"""What `inspect` has found in a snapshot or a recording."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from mbsnap.results.base import Result, Table
from mbsnap.results.circumstances import Note
from mbsnap.snapshot import Snapshot
from mbsnap.values.outline import Outline
from mbsnap.values.paths import Path


class InputTotals(NamedTuple):
    """How many commands a recorded game has executed in the whole match, and when."""

    by_player: dict[int, int]
    first_frame: int | None
    last_frame: int | None


@dataclass(kw_only=True)
class RecordingResult(Result):
    """The result of `inspect` on a whole recording."""

    version: int
    frames: list[int]
    checkpoints: list[str]
    whole_frames: list[int]
    types: Table
    local: Table  # the state that the game has declared local
    facts: dict[str, str]
    recorder_failures: Table  # why the recorder could not do as the game asked
    input_totals: InputTotals
    # What happened in the frames that the user has asked for.
    inputs: Table  # only the latest, since an hour may have a million
    notes: list[Note]
    resyncs: list[int]
    rewinds: list[int]
    mismatches: Table


class Picked(NamedTuple):
    """What the user asked `inspect` to show, which a page opens at."""

    task: int | None = None  # a MyTaskID
    agent: int | None = None  # a UniqueID
    path: Path = ()  # of the first value that is shown


@dataclass(kw_only=True)
class InspectResult(Result):
    """The result of `inspect` on a snapshot. A table is made only if a report shows it."""

    snapshot: Snapshot
    is_old: bool | None  # its layout. None when no schema applies
    tasks: int
    agents: int
    shells: int
    is_drilled: bool  # the user asked for a task, an agent or a path
    picked: Picked = Picked()  # noqa: RUF009
    entities: int | None = None
    outline: Callable[[], Iterable[Outline]] = tuple
    size_table: Callable[[], Table] | None = None
    fragment_table: Callable[[], Table] | None = None
    task_table: Callable[[], Table] | None = None
    merge_tree: Callable[[], Table] | None = None
    matches: Callable[[], Table] | None = None
