"""Compares two snapshots, wherever each keeps its tasks."""

from collections.abc import Iterable
from typing import Any

from mbsnap.comparison.settings import Comparison
from mbsnap.comparison.walk import Comparer
from mbsnap.findings import Finding, Report, finding
from mbsnap.massbattle.diagnosis import diagnose
from mbsnap.massbattle.search import without
from mbsnap.massbattle.tasks import TASK, struct, with_tasks
from mbsnap.schema.model import OPEN, Array
from mbsnap.schema.steps import find
from mbsnap.snapshot import RecordList, Snapshot

# These say how far a comparison can be trusted, or how the files were made; not that state differs.
CAVEAT_RULES = {"lossy-input", "pie-prefix", "locations-refilled", "unused-ignore", "unused-key"}


def diff(client: Snapshot, server: Snapshot, settings: Comparison) -> Report:
    comparer = Comparer(client, server, settings)
    report = run(comparer, "diff", client.document.value, server.document.value)
    report.facts["diagnosis"] = diagnose(comparer, report.findings)
    return report


def run(comparer: Comparer, command: str, a: Any, b: Any) -> Report:
    """Compare the two values, which are the snapshots' own or parts of them."""
    client, server, schema = comparer.client, comparer.server, comparer.schema
    ours, theirs = client.task_lists, server.task_lists
    if len(ours) == len(theirs) == 1 and _place(ours[0]) != _place(theirs[0]):
        x, y = ([one.value] if isinstance(one.value, dict) else one.value for one in ours + theirs)
        comparer.compare(x, y, Array("TArray", item=struct(schema, TASK)), theirs[0].path)
        a, b = without(a, ours[0].keys), without(b, theirs[0].keys)
        comparer.compare(a, b, server.type if theirs[0].keys else OPEN, "")
    else:
        comparer.compare(a, b, with_tasks(server.type, ours, schema), "")
    trailers = client.document.trailer, server.document.trailer
    if all(trailers) and trailers[0] != trailers[1]:
        sizes = " and ".join(f"{len(trailer):,}" for trailer in trailers)
        comparer.report("trailer-differs", "", f"the {sizes} bytes after the properties differ", {})
    caveats = _caveats(comparer)
    report = Report(
        command, comparer.finish(), comparer.hidden, {"caveats": caveats}, [client.file]
    )
    report.findings += _unused(comparer)
    return report


def _place(tasks: RecordList) -> tuple[Any, ...]:
    return isinstance(tasks.value, dict), tasks.path.lower()


def _caveats(comparer: Comparer) -> list[str]:
    snapshots = comparer.client, comparer.server
    caveats = list(dict.fromkeys(one for side in snapshots for one in side.document.caveats()))
    rounded = [snapshot.file for snapshot in snapshots if snapshot.document.has_text_structs()]
    if rounded or comparer.met_rounded:
        files = " and ".join(dict.fromkeys(rounded)) or "the input"
        caveats.append("some values are rounded text; structs have six decimals")
        message = f"values in {files} are rounded text, which hides drift; dump binary"
        comparer.report("lossy-input", "", message, {})
    return caveats


def _unused(comparer: Comparer) -> Iterable[Finding]:
    """The patterns that name nothing in either file: most likely typing errors."""

    def names_nothing(steps: list[str]) -> bool:
        sides = comparer.server, comparer.client
        return not any(any(find(side.root, steps, comparer.schema)) for side in sides)

    for pattern in comparer.settings.ignore:
        if pattern.text not in comparer.used and names_nothing(pattern.steps):
            hint = f"; **.{pattern.text} matches at any depth" * (len(pattern.steps) == 1)
            message = f"the ignore pattern {pattern.text} matches nothing{hint}"
            yield finding("unused-ignore", comparer.file, "", message)
    for pattern, member in comparer.settings.keys:
        steps = [*pattern.steps, "[*]"] if pattern.steps[-1] != "[*]" else pattern.steps
        if f"{pattern.text}={member}" not in comparer.used and names_nothing(
            [*steps, f".{member}"]
        ):
            message = f"no list at {pattern.text} has items with a member {member}"
            yield finding("unused-key", comparer.file, "", message)
