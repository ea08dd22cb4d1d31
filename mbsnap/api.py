"""The functions that the package exports. Each takes its command's own path to the result."""

import os
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from math import inf
from typing import Any

from mbsnap import reports
from mbsnap.commands import timeline as whole_match
from mbsnap.commands.diff import diff_snapshots
from mbsnap.commands.migrate import BLOCKING, migrate_file
from mbsnap.commands.pasting import command_line
from mbsnap.commands.triage import triage as find_bugs
from mbsnap.commands.validate import validate_file, validate_snapshot
from mbsnap.commands.writing import Destination
from mbsnap.errors import MbsnapError
from mbsnap.files import MAX_SIZE
from mbsnap.findings import Finding
from mbsnap.formats.document import LAZY_FROM, ReadOptions
from mbsnap.inputs.batch import quietly
from mbsnap.inputs.loading import open_snapshot
from mbsnap.inputs.paths import expand
from mbsnap.reconnects.report import reconnect as find_losses
from mbsnap.reports.json import summary
from mbsnap.results.base import Result
from mbsnap.settings.choices import Choices
from mbsnap.settings.run import Settings
from mbsnap.settings.scope import WHOLE, Scope, Span
from mbsnap.settings.sifting import Sifter
from mbsnap.snapshot import Snapshot

StrPath = str | os.PathLike[str]
Several = StrPath | Iterable[StrPath]


class Report:
    """What a function found."""

    def __init__(self, result: Result, sift: Sifter) -> None:
        sift(result)
        self._result, self._settings = result, sift.settings

    @property
    def findings(self) -> list[Finding]:
        return self._result.findings

    @findings.setter
    def findings(self, findings: list[Finding]) -> None:
        self._result.findings = findings

    @property
    def summary(self) -> dict[str, Any]:
        """That of the JSON report."""
        return summary(self._result)

    @property
    def ok(self) -> bool:
        """True when no finding is an error."""
        return self._result.ok

    def render(self, format: str = "text") -> str:
        """As the command's --format would print it."""
        if format not in list(reports.Format):
            raise ValueError(f"the format must be one of {', '.join(reports.Format)}")
        return reports.render(format, self._result, self._settings)

    def __eq__(self, other: object) -> bool:
        ours = self.summary, self.findings
        return isinstance(other, Report) and ours == (other.summary, other.findings)

    def __repr__(self) -> str:
        return f"Report({self.summary})"


def load(
    path: StrPath,
    *,
    config: StrPath | None = None,
    schema: StrPath | None = None,
    redirects: Several = (),
    tasks: str | None = None,
    encoding: str | None = None,
    offset: int = 0,
    max_size: int = MAX_SIZE,
) -> Snapshot:
    """Read a snapshot in any format. Raises MbsnapError when it cannot be read."""
    reading = ReadOptions(encoding, offset, max_size)
    choices = Choices(_text(config), _text(schema), _texts(redirects), tasks, reading)
    return open_snapshot(os.fspath(path), choices.settings())


def validate(snapshot: Snapshot | StrPath, *, config: StrPath | None = None) -> Report:
    """Check the schema, every rule and the config's checks. Raises MbsnapError if none applies."""
    settings = _settings(Choices(_text(config)), snapshot)
    if isinstance(snapshot, Snapshot):
        return Report(validate_snapshot(snapshot, settings), Sifter(settings))
    return Report(validate_file(os.fspath(snapshot), settings), Sifter(settings))


def diff(
    client: Snapshot | StrPath,
    server: Snapshot | StrPath,
    *,
    config: StrPath | None = None,
    tolerance: float | None = None,
    ignore: Iterable[str] = (),
    keys: Mapping[str, str] | None = None,
    handle: Iterable[str] = (),
) -> Report:
    """Compare two snapshots. `keys` maps a list's path to the member that pairs its items."""
    settings = _settings(_comparing(config, tolerance, ignore, keys, handle), client, server)
    ours, theirs = _opened(client, settings, LAZY_FROM), _opened(server, settings, LAZY_FROM)
    return Report(diff_snapshots(ours, theirs, settings), Sifter(settings))


def reconnect(
    before: Snapshot | StrPath,
    after: Snapshot | StrPath,
    *,
    config: StrPath | None = None,
    tolerance: float | None = None,
    ignore: Iterable[str] = (),
    keys: Mapping[str, str] | None = None,
    handle: Iterable[str] = (),
    players: str | None = None,
) -> Report:
    """Show what a reconnect lost, of tasks, entities and players."""
    settings = _settings(_comparing(config, tolerance, ignore, keys, handle), before, after)
    old, new = _opened(before, settings), _opened(after, settings)
    return Report(find_losses(old, new, settings.comparison, players), Sifter(settings))


def timeline(
    clients: Several,
    server: StrPath | None = None,
    *,
    config: StrPath | None = None,
    schema: StrPath | None = None,
    tolerance: float | None = None,
    ignore: Iterable[str] = (),
    keys: Mapping[str, str] | None = None,
    handle: Iterable[str] = (),
    all: bool = False,
    watch: Iterable[str] = (),
    frames: tuple[int | None, int | None] = (None, None),
    shift: int = 0,
    frame_pattern: str | None = None,
    line_pattern: str | None = None,
    server_name: str | None = None,
) -> Report:
    """Find where each client differs from the server, and why. One path alone is a whole match."""
    if not (paths := _texts(clients)):
        raise ValueError("give at least one client's folder")
    scope = Scope(all, _texts(watch), _span(frames), shift, server_name)
    choices = _comparing(config, tolerance, ignore, keys, handle)
    choices.schema = _text(schema)
    choices.frame_pattern, choices.line_pattern = frame_pattern, line_pattern
    sift = Sifter(choices.settings())
    paths += _texts(() if server is None else server)
    match = whole_match.open_match(paths, scope, sift.settings)
    return Report(whole_match.timeline(match, scope, sift, 1, quietly, True), sift)


def triage(
    matches: Several,
    *,
    config: StrPath | None = None,
    schema: StrPath | None = None,
    tolerance: float | None = None,
    ignore: Iterable[str] = (),
    keys: Mapping[str, str] | None = None,
    handle: Iterable[str] = (),
    all: bool = False,
    frames: tuple[int | None, int | None] = (None, None),
    shift: int = 0,
    frame_pattern: str | None = None,
    line_pattern: str | None = None,
    server_name: str | None = None,
) -> Report:
    """Group matches by the bugs behind them. One that cannot be read is a finding."""
    if not (paths := _texts(matches)):
        raise ValueError("give at least one match")
    scope = Scope(all, (), _span(frames), shift, server_name)
    choices = _comparing(config, tolerance, ignore, keys, handle)
    choices.schema = _text(schema)
    choices.frame_pattern, choices.line_pattern = frame_pattern, line_pattern
    names = "config", "schema", "tolerance", "ignore", "handle", "frame_pattern", "line_pattern"
    options = {name: getattr(choices, name) for name in names} | {
        "no_config": config is None,
        "key": ["=".join(pair) for pair in choices.keys],
        "all": all,
        "frames": scope.span != WHOLE and ":".join(str(n).replace("None", "") for n in frames),
        "shift": shift or None,
        "server": server_name,
    }
    settings, command = choices.settings(), partial(command_line, "timeline", options)
    return Report(find_bugs(paths, scope, settings, command), Sifter(settings))


def query(
    sql: str,
    *files: Several,
    config: StrPath | None = None,
    schema: StrPath | None = None,
    keys: Mapping[str, str] | None = None,
    handle: Iterable[str] = (),
    frame_pattern: str | None = None,
) -> list[dict[str, Any]]:
    """Run a SELECT on files, folders or globs. What could not be seen is given as warnings."""
    from mbsnap.commands.query import queried
    from mbsnap.queries.results import distinct_names

    if not (names := [name for some in files for name in _texts(some)]):
        raise ValueError("give at least one file")
    choices = _comparing(config, None, (), keys, handle)
    choices.schema, choices.frame_pattern = _text(schema), frame_pattern
    settings = choices.settings()
    inputs = [one.file for one in expand(names, settings.exclude)]
    with queried(sql, inputs, settings, quietly, warnings.warn) as (heads, rows):
        columns = distinct_names(heads)
        return [dict(zip(columns, row, strict=True)) for row in rows]


def migrate(
    path: StrPath,
    output: StrPath | None = None,
    *,
    in_place: bool = False,
    force: bool = False,
    backup: bool = False,
    config: StrPath | None = None,
    schema: StrPath | None = None,
    redirects: Several = (),
    moves: Mapping[str, str] | None = None,
    drop: Iterable[str] = (),
    tasks: str | None = None,
    encoding: str | None = None,
    offset: int = 0,
    max_size: int = MAX_SIZE,
) -> Report:
    """Bring a file up to date. With neither `output` nor `in_place`, write nothing."""
    if output is not None and in_place:
        raise ValueError("give either output or in_place")
    reading = ReadOptions(encoding, offset, max_size)
    choices = Choices(_text(config), _text(schema), _texts(redirects), tasks, reading)
    choices.moves, choices.drop = list((moves or {}).items()), _texts(drop)
    settings, to = choices.settings(), Destination(_text(output), in_place, force, backup)
    return Report(migrate_file(os.fspath(path), to, settings), Sifter(settings, kept=BLOCKING))


def _comparing(
    config: StrPath | None,
    tolerance: float | None,
    ignore: Iterable[str],
    keys: Mapping[str, str] | None,
    handle: Iterable[str],
) -> Choices:
    return Choices(
        _text(config),
        tolerance=tolerance,
        ignore=_texts(ignore),
        handle=_texts(handle),
        keys=list((keys or {}).items()),
    )


def _span(frames: tuple[int | None, int | None]) -> Span:
    if not (isinstance(frames, tuple | list) and len(frames) == 2):
        raise ValueError("give frames as (first, last); either may be None")
    return -inf if frames[0] is None else frames[0], inf if frames[1] is None else frames[1]


def _settings(choices: Choices, *sources: Snapshot | StrPath) -> Settings:
    """A path is read with the schema of a snapshot beside it."""
    loaded = [one for one in sources if isinstance(one, Snapshot)]
    choices.schema = next((one.schema.file for one in loaded if one.schema.file), None)
    settings = choices.settings()
    if loaded and settings.schema_file and not choices.schema:
        cause = "it was loaded without the config's schema; give `load` the config too"
        raise MbsnapError(cause, loaded[0].file)
    for snapshot in loaded:
        if settings.limits_file and not snapshot.schema.limits_file:
            cause = "it was loaded without the config's limits; give `load` the config too"
            raise MbsnapError(cause, snapshot.file)
    return settings


def _opened(
    source: Snapshot | StrPath, settings: Settings, lazy_from: int | None = None
) -> Snapshot:
    if isinstance(source, Snapshot):
        return source
    return open_snapshot(os.fspath(source), settings, lazy_from=lazy_from)


def _text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _texts(some: Several) -> list[str]:
    """One alone stands for a list of one."""
    return [os.fspath(one) for one in ([some] if isinstance(some, str | os.PathLike) else some)]
