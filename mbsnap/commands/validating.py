"""validate."""

from dataclasses import replace

from mbsnap.commands.frames import frame_of
from mbsnap.commands.loading import RedirectConflict, open_snapshot
from mbsnap.commands.settings import Settings
from mbsnap.findings import Report, finding
from mbsnap.massbattle import rules
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.tasks import members_lacking, require_checkable
from mbsnap.snapshot import Snapshot
from mbsnap.unseen import unseen_members
from mbsnap.values.mentions import mentions


def validate_file(file: str, settings: Settings) -> Report:
    try:
        snapshot = open_snapshot(file, settings)
    except RedirectConflict as error:
        conflict = finding("redirect-conflict", file, error.place, error.cause)
        return Report("validate", [conflict], files=[file])
    if not settings.checks:
        return validate_snapshot(snapshot)
    from mbsnap.query.checks import run_checks

    # A dump of tasks alone has no handles, and is no reason to refuse the project's `handle`.
    has_handles = mentions(snapshot.document.value, ["serial"])
    comparison = settings.comparison if has_handles else replace(settings.comparison, handles=())
    findings, caveats, has_tables = run_checks(
        snapshot, settings.checks, comparison, frame_of(file, None)
    )
    report = validate_snapshot(snapshot, is_checked=has_tables)
    report.findings += findings
    report.facts["caveats"] += caveats
    return report


def validate_snapshot(snapshot: Snapshot, is_checked: bool = False) -> Report:
    """`is_checked` says that a project's own checks have found something to work on."""
    if snapshot.task_lists or snapshot.schema.root or not is_checked:
        require_checkable(snapshot)
    caveats = [*snapshot.caveats(), *unseen_members(snapshot)]
    if lacking := members_lacking(snapshot):
        caveats.append(f"rules that need {', '.join(lacking)} did not run: the schema lacks it")
    findings = rules.validate(Battle(snapshot))
    report = Report("validate", findings, 0, {"caveats": caveats}, [snapshot.file])
    report.views["snapshots"] = lambda: [snapshot]
    return report
