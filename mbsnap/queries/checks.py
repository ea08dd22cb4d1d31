"""A project's own rules: each row that a check's SQL returns is a finding."""

import re
from collections.abc import Iterator, Sequence

from mbsnap.comparison.settings import Comparison
from mbsnap.errors import MbsnapError, suggestion
from mbsnap.findings import Check, Finding, finding
from mbsnap.queries.database import Database, connected
from mbsnap.queries.results import as_json, as_text
from mbsnap.queries.statement import Needs, Statement, parse
from mbsnap.snapshot import Snapshot

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_SHOWN = 6  # columns, in a finding whose check has no message


def run_checks(
    snapshot: Snapshot, checks: Sequence[Check], settings: Comparison, frame: int | None
) -> tuple[list[Finding], bool]:
    """Return the findings, and whether the file has any table that they read."""
    check = checks[0]
    findings: list[Finding] = []
    try:
        with connected(is_large=False) as connection:
            statements = []
            for check in checks:
                statements.append(parse(connection, check.sql))
            # A finding shows no list unless its message asks for it, so * does not decode them.
            words = " ".join(["_path", *(f"{one.sql} {one.message}".lower() for one in checks)])
            tables = {
                key: name for one in statements for key, name in (one.needs.tables or {}).items()
            }
            whole = frozenset(name for one in statements for name in one.by_row)
            starred = frozenset(name for one in statements for name in one.needs.whole)
            needs = Needs(tables, whole, words, starred)
            database = Database(connection, needs, snapshot.schema, settings)
            database.add(snapshot, frame)
            has_any = bool(database.tables)
            database.finish(snapshot)
            for check, statement in zip(checks, statements, strict=True):
                findings += _findings(database, check, statement, snapshot.file)
    except MbsnapError as error:
        culprit = next(
            (one for one in checks if error.place and error.place.lower() in one.sql.lower()), check
        )
        raise MbsnapError(error.message, snapshot.file, f"check {culprit.id}") from None
    for rounding in database.roundings():
        message = f"{rounding}, and the checks did not see them; give it a type with --schema"
        findings.append(finding("not-compared", snapshot.file, "", message))
    return findings, has_any


def _findings(
    database: Database, check: Check, statement: Statement, file: str
) -> Iterator[Finding]:
    columns, rows = database.run(check.sql, statement)
    for name in _PLACEHOLDER.findall(check.message):
        if name.lower() not in map(str.lower, columns):
            near = suggestion(name, columns, 3)
            raise MbsnapError(f"its message has {{{name}}}, which is no column of its result{near}")
    return (
        _finding(check, dict(reversed(list(zip(columns, row, strict=True)))), file) for row in rows
    )


def _finding(check: Check, backwards: dict[str, object], file: str) -> Finding:
    """Of two columns with one name, as in a join, the first counts."""
    folded = {name.lower(): one for name, one in backwards.items()}
    values = {
        name: as_json(one)
        for name, one in reversed(backwards.items())
        if name not in ("_file", "_path", "_frame")
    }
    shown = [
        f"{name} = {as_text(one)}"
        for name, one in values.items()
        if not isinstance(one, dict | list)
    ]
    message = _PLACEHOLDER.sub(lambda match: as_text(folded[match[1].lower()]), check.message)
    message = message or ", ".join(shown[:_SHOWN]) or "the check returned this row"
    return Finding(
        check.id,
        check.severity,
        file,
        str(folded.get("_path") or ""),
        message,
        {"evidence": values},
    )
