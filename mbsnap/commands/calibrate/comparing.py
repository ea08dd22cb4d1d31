"""Compares two healthy peers' snapshots in the way that shows calibrate the most."""

from collections import Counter
from dataclasses import replace

from mbsnap.commands.calibrate.calibration import Calibration, Lesson
from mbsnap.commands.calibrate.local_members import LocalMembers
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.conclusion import conclude
from mbsnap.massbattle.compare import compare_payloads
from mbsnap.results.base import UNCHECKED
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import Pattern

_EVERY_INTEGER = Pattern("**"), 0  # hides no bit, and makes each finding name its bits
_DANGLING = "some handles name no entity; if they name another list's, add that to handle"


def lesson_of(
    client: Snapshot,
    server: Snapshot,
    frame: int | None,
    calibration: Calibration,
    settings: Settings,
    volatile: tuple[Pattern, ...] = (),
) -> Lesson:
    """Return how a client and the server differ in one frame of a healthy match, as a `Lesson`.

    `calibration` collects such differences for a config to ignore, and the caller adds the result
    to it. Here it learns only what could not be compared, and where entities keep their handles
    (the numbers by which others refer to them). `frame` is None for two single snapshots.
    `volatile` are the paths of members known to differ, which must not be used to tell which client
    entity is which server entity.

    `settings` say how to pair items, and which differences and rules the user already hides.
    """
    calibration.vital.survey(client, server)
    given = settings.comparison
    comparison = replace(
        given,
        handles=(*given.handles, *map(Pattern, calibration.vital.handles.values())),
        handles_may_be_absent=given.handles_may_be_absent or not given.handles,
        itemizes_swaps=False,
        bits=(*given.bits, _EVERY_INTEGER),
        volatile=volatile,
    )
    comparer = Comparer(client, server, comparison)
    compare_payloads(comparer)
    result = conclude(comparer, "calibrate")
    findings = settings.rated(result.findings)

    caveats = [found.message for found in findings if found.rule in UNCHECKED]
    caveats += result.caveats or []
    if result.dangling_handles:
        caveats.append(_DANGLING)
    calibration.caveats |= dict.fromkeys(caveats)
    differences = [found for found in findings if found.rule not in UNCHECKED]
    return Lesson(frame, differences, LocalMembers(client, server), left_out=Counter())
