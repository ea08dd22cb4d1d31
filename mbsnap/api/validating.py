"""validate."""

from mbsnap.api.loading import RedirectConflict, open_snapshot
from mbsnap.api.settings import Settings
from mbsnap.findings import Report, finding, plural
from mbsnap.massbattle import rules
from mbsnap.massbattle.tasks import require_checkable
from mbsnap.snapshot import Snapshot


def validate_file(file: str, settings: Settings) -> Report:
    try:
        snapshot = open_snapshot(file, settings)
    except RedirectConflict as error:
        conflict = finding("redirect-conflict", file, error.place, error.cause)
        return Report("validate", [conflict], files=[file])
    return validate_snapshot(snapshot)


def validate_snapshot(snapshot: Snapshot) -> Report:
    require_checkable(snapshot)
    raw = snapshot.document.raw_values
    caveats = [f"{plural(raw, 'value')} could not be decoded"] if raw else []
    report = Report("validate", rules.validate(snapshot), 0, {"caveats": caveats}, [snapshot.file])
    report.views["snapshots"] = lambda: [snapshot]
    return report
