"""One frame of a timeline, as much of it as a page shows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from mbsnap.findings import Finding

if TYPE_CHECKING:
    from mbsnap.snapshot import Snapshot

Opener = Callable[[], list["Snapshot"]]  # reads a client and the server


class Still(NamedTuple):
    frame: int
    differences: int | None  # None when it was not compared
    faults: list[str]  # why a peer has no part in it
    findings: list[Finding]
    left_out: int  # further findings
    clients: dict[str, Opener]  # by folder: those that differ, or else one that matches
