"""The functions that the package exports."""

import os
from collections.abc import Iterable, Mapping

from mbsnap.commands.comparing import diff_snapshots
from mbsnap.commands.loading import open_snapshot
from mbsnap.commands.migrating import migrate_file
from mbsnap.commands.settings import Settings
from mbsnap.commands.validating import validate_snapshot
from mbsnap.commands.writing import Destination
from mbsnap.comparison.settings import Comparison, tolerances
from mbsnap.files import MAX_SIZE
from mbsnap.findings import Report
from mbsnap.formats.document import LAZY_FROM, ReadOptions
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import Pattern

StrPath = str | os.PathLike[str]


def _settings(
    schema: StrPath | None, redirects: Iterable[StrPath], tasks: str | None, reading: ReadOptions
) -> Settings:
    files = (redirects,) if isinstance(redirects, str | os.PathLike) else redirects
    return Settings(
        os.fspath(schema) if schema else None,
        tuple(os.fspath(one) for one in files),
        tasks,
        reading,
    )


def load(
    path: StrPath,
    *,
    schema: StrPath | None = None,
    redirects: Iterable[StrPath] = (),
    tasks: str | None = None,
    encoding: str | None = None,
    offset: int = 0,
    max_size: int = MAX_SIZE,
) -> Snapshot:
    """Read a snapshot in any format. Raises MbsnapError when it cannot be read."""
    reading = ReadOptions(encoding, offset, max_size)
    return open_snapshot(os.fspath(path), _settings(schema, redirects, tasks, reading))


def _loaded(source: Snapshot | StrPath, like: Snapshot | StrPath | None = None) -> Snapshot:
    """With `like`, the other file of a diff."""
    if isinstance(source, Snapshot):
        return source
    settings = Settings(like.schema.file or None if isinstance(like, Snapshot) else None)
    return open_snapshot(os.fspath(source), settings, lazy_from=None if like is None else LAZY_FROM)


def validate(snapshot: Snapshot | StrPath) -> Report:
    """Check the schema and every rule. Raises MbsnapError when there is nothing to check."""
    return validate_snapshot(_loaded(snapshot))


def diff(
    client: Snapshot | StrPath,
    server: Snapshot | StrPath,
    *,
    tolerance: float = 0.0,
    ignore: Iterable[str] = (),
    keys: Mapping[str, str] | None = None,
) -> Report:
    """Compare two snapshots. `keys` maps a list's path to the member that pairs its items."""
    comparison = Comparison(
        tolerances(tolerance),
        tuple(map(Pattern, (ignore,) if isinstance(ignore, str) else ignore)),
        tuple((Pattern(path), member) for path, member in (keys or {}).items()),
    )
    snapshots = _loaded(client, server), _loaded(server, client)
    return diff_snapshots(*snapshots, Settings(comparison=comparison))


def migrate(
    path: StrPath,
    output: StrPath | None = None,
    *,
    in_place: bool = False,
    force: bool = False,
    backup: bool = False,
    schema: StrPath | None = None,
    redirects: Iterable[StrPath] = (),
    tasks: str | None = None,
    encoding: str | None = None,
    offset: int = 0,
    max_size: int = MAX_SIZE,
) -> Report:
    """Bring a file up to date. With neither `output` nor `in_place`, write nothing."""
    if output is not None and in_place:
        raise ValueError("give either output or in_place")
    to = Destination(None if output is None else os.fspath(output), in_place, force, backup)
    settings = _settings(schema, redirects, tasks, ReadOptions(encoding, offset, max_size))
    return migrate_file(os.fspath(path), to, settings)
