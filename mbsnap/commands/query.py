"""The query command: loads the tables that some SQL needs, and runs it."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mbsnap import files
from mbsnap.formats.document import LAZY_FROM
from mbsnap.inputs.batch import Progress
from mbsnap.inputs.frame_names import frame_of
from mbsnap.inputs.loading import open_snapshot
from mbsnap.queries.database import Database, connected
from mbsnap.queries.results import Row
from mbsnap.queries.statement import Needs, Statement, parse
from mbsnap.settings.run import Settings
from mbsnap.validation.damage import refuse_damage

Result = tuple[Sequence[str], Iterator[Row]]
Warn = Callable[[str], None]


@contextmanager
def _loaded(
    sql: str | None,
    inputs: Sequence[str],
    settings: Settings,
    progress: Progress,
    warn: Warn,
    output: str | None = None,
) -> Iterator[tuple[Database, Statement]]:
    with connected(len(inputs) > 1, output) as connection:
        statement = (
            Statement(Needs(None), frozenset(), []) if sql is None else parse(connection, sql)
        )
        database = Database(connection, statement.needs, settings.schema, settings.comparison)
        for file in progress(inputs, len(inputs)) if inputs[1:] else inputs:
            snapshot = open_snapshot(file, settings, lazy_from=LAZY_FROM)
            database.add(snapshot, frame_of(file, settings.frame_pattern))
            refuse_damage(snapshot)
            for unread in snapshot.unread():
                warn(f"{file}: {unread.message}")
            if file != inputs[-1]:
                del snapshot
                gc.collect(0)
        with database.explained():
            database.finish(snapshot)
        for rounding in database.roundings():
            warn(rounding)
        yield database, statement


@contextmanager
def queried(
    sql: str,
    inputs: Sequence[str],
    settings: Settings,
    progress: Progress,
    warn: Warn,
) -> Iterator[Result]:
    with _loaded(sql, inputs, settings, progress, warn) as (database, statement):
        yield database.run(sql, statement)


def export(
    sql: str,
    inputs: Sequence[str],
    settings: Settings,
    progress: Progress,
    warn: Warn,
    output: str,
) -> None:
    with files.staged(output, b"") as (temporary, commit):
        with _loaded(sql, inputs, settings, progress, warn, temporary) as (
            database,
            statement,
        ):
            database.export(sql, statement, temporary)
        commit()


def table_list(
    inputs: Sequence[str], settings: Settings, progress: Progress
) -> list[tuple[str, int, list[tuple[str, str]]]]:
    """Each table's name, its number of rows, and its columns with their types."""
    with _loaded(None, inputs, settings, progress, lambda _: None) as (database, _):
        return database.listing()
