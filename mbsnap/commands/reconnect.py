"""The reconnect command: what was lost between a dump before a drop and one after the rebuild."""

from mbsnap.inputs.loading import open_snapshot
from mbsnap.reconnects.report import reconnect
from mbsnap.results.base import Result
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot


def reconnect_files(before: str, after: str, settings: Settings, players: str | None) -> Result:
    """Return what a reconnect lost between two files. `players` is the path that --players gave."""
    old, new = open_snapshot(before, settings), open_snapshot(after, settings)
    return reconnect_snapshots(old, new, settings, players)


def reconnect_snapshots(
    before: Snapshot, after: Snapshot, settings: Settings, players: str | None
) -> Result:
    """Return what a reconnect lost. `players` is the player states' path, or None to search."""
    return reconnect(before, after, settings.comparison, players)
