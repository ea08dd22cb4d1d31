"""validate."""

from mbsnap.commands.loading import RedirectConflict, open_snapshot
from mbsnap.commands.settings import Settings
from mbsnap.findings import Report, finding
from mbsnap.massbattle import rules
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.tasks import members_lacking, require_checkable
from mbsnap.snapshot import Snapshot
from mbsnap.unseen import unseen_members


def validate_file(file: str, settings: Settings) -> Report:
    try:
        snapshot = open_snapshot(file, settings)
    except RedirectConflict as error:
        conflict = finding("redirect-conflict", file, error.place, error.cause)
        return Report("validate", [conflict], files=[file])
    return validate_snapshot(snapshot)


def validate_snapshot(snapshot: Snapshot) -> Report:
    require_checkable(snapshot)
    caveats = [*snapshot.caveats(), *unseen_members(snapshot)]
    if lacking := members_lacking(snapshot):
        caveats.append(f"rules that need {', '.join(lacking)} did not run: the schema lacks it")
    findings = rules.validate(Battle(snapshot))
    report = Report("validate", findings, 0, {"caveats": caveats}, [snapshot.file])
    report.views["snapshots"] = lambda: [snapshot]
    return report
