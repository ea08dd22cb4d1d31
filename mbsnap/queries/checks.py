"""A project's own rules: each row that a check's SQL returns is a finding."""

import re
from collections.abc import Sequence

from mbsnap.comparison.settings import Comparison
from mbsnap.errors import MbsnapError, suggestion
from mbsnap.findings import Check, Finding, finding
from mbsnap.queries.database import Database, connected
from mbsnap.queries.results import ResultRow, as_json, as_text
from mbsnap.queries.rows import PROVENANCE
from mbsnap.queries.statement import NamedTable, Needs, Statement, parse
from mbsnap.snapshot import Snapshot

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")  # a column's name in a check's message
_COLUMNS_SHOWN = 6  # in a finding whose check has no message


def run_checks(
    snapshot: Snapshot, checks: Sequence[Check], settings: Comparison, frame: int | None
) -> tuple[list[Finding], bool]:
    """Run a project's SQL rules on a snapshot, for `validate`. Each row returned is a problem.

    Return those problems, and whether the file has any table that the checks read. `settings` give
    --key and --handle, and `frame` is the file's frame number, if known, for the column _frame. An
    error names the check that caused it.
    """
    findings: list[Finding] = []
    check = checks[0]  # always the one that was last worked on, for an error to name
    try:
        with connected(is_large=False) as connection:
            statements = []
            for check in checks:
                statements.append(parse(connection, check.sql))
            needs = _needs_of_all(checks, statements)
            database = Database(connection, needs, snapshot.schema, settings)
            database.add(snapshot, frame)
            has_any_table = bool(database.tables)  # before the schema adds its empty ones
            database.finish(snapshot)
            for check, statement in zip(checks, statements, strict=True):
                findings += _run_check(database, check, statement, snapshot.file)
    except MbsnapError as error:
        culprit = _check_that_names(error.place, checks) or check
        raise MbsnapError(error.message, snapshot.file, f"check {culprit.id}") from None
    # A column of both floats and huge integers rounds those, so the checks saw other values.
    for rounding in database.roundings():
        message = f"{rounding}, and the checks did not see them; give it a type with --schema"
        findings.append(finding("not-compared", snapshot.file, "", message))
    return findings, has_any_table


def _needs_of_all(checks: Sequence[Check], statements: Sequence[Statement]) -> Needs:
    """Return the tables and columns that a project's SQL checks use, to load only those.

    A check is a validation rule, and `statements` has each one's parsed SQL. In the result, `whole`
    names the tables of which every column is needed. `words` is the checks' text, in which any
    other needed column's name occurs. `starred` names the tables read with *. Their lists are
    decoded only if named, since a check's report shows no lists.
    """
    tables: dict[str, NamedTable] = {}
    for statement in statements:
        tables |= statement.needs.tables or {}
    return Needs(
        tables,
        whole=frozenset(name for statement in statements for name in statement.by_row),
        words=" ".join(["_path", *(f"{check.sql} {check.message}".lower() for check in checks)]),
        starred=frozenset(name for statement in statements for name in statement.needs.whole),
    )


def _check_that_names(table: str | None, checks: Sequence[Check]) -> Check | None:
    """Return the first check whose SQL mentions the table that an error is about, or else None.

    A check is one of a project's validation rules. The tables of all checks are loaded together, so
    this is how an error finds the check to blame. `table` is None if the error names none.
    """
    if not table:
        return None
    return next((check for check in checks if table.lower() in check.sql.lower()), None)


def _run_check(database: Database, check: Check, statement: Statement, file: str) -> list[Finding]:
    """Run one of a project's SQL checks, and return a problem to report for each row of its result.

    `database` holds the tables of the snapshot named `file`, and `statement` is the check's parsed
    SQL. Raise an error if its message has a {placeholder} that is no column of the result.
    """
    columns, rows = database.run(check.sql, statement)
    for name in _PLACEHOLDER.findall(check.message):
        if name.lower() not in map(str.lower, columns):
            near = suggestion(name, columns, 3)
            raise MbsnapError(f"its message has {{{name}}}, which is no column of its result{near}")
    return [_finding(check, columns, row, file) for row in rows]


def _finding(check: Check, columns: Sequence[str], row: ResultRow, file: str) -> Finding:
    """Return the problem to report in `file` for one row that a project's SQL check returned.

    `columns` names the row's values. They fill the {placeholders} in the check's message and are
    attached as evidence, and a column _path says where in the file the problem is.
    """
    # Of two columns with one name, as in a join, the first counts. So it is entered last.
    last_to_first = dict(zip(reversed(columns), reversed(row), strict=True))
    by_lower_name = {name.lower(): value for name, value in last_to_first.items()}
    # PROVENANCE is _file, _path and _frame, which only say where a row is from.
    evidence = {
        name: as_json(value)
        for name, value in reversed(last_to_first.items())
        if name not in PROVENANCE
    }
    message = _PLACEHOLDER.sub(lambda name: as_text(by_lower_name[name[1].lower()]), check.message)
    path = str(by_lower_name.get("_path") or "")
    return Finding(
        check.id, check.severity, file, path, message or _summary(evidence), {"evidence": evidence}
    )


def _summary(evidence: dict[str, object]) -> str:
    """Return a message such as "UniqueID = 7, Hp = -3", for a SQL check that has none of its own.

    `evidence` is the row that the check returned, by column. Its first few plain values are shown.
    """
    shown = [
        f"{name} = {as_text(value)}"
        for name, value in evidence.items()
        if not isinstance(value, dict | list)
    ]
    return ", ".join(shown[:_COLUMNS_SHOWN]) or "the check returned this row"
