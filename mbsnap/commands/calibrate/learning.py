"""calibrate: learns what differs between the peers of a match that is known to be in sync."""

import gc
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mbsnap.commands.calibrate.calibration import Calibration, OutOfSync
from mbsnap.commands.calibrate.from_sums import RecordedMatch
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.conclusion import conclude
from mbsnap.errors import MbsnapError
from mbsnap.files import is_folder, is_recording
from mbsnap.inputs.batch import Progress
from mbsnap.massbattle.compare import compare_payloads
from mbsnap.matches.dumps import Dump
from mbsnap.matches.finding_peers import named_peers
from mbsnap.matches.frames import Capture
from mbsnap.matches.match import Match
from mbsnap.results.base import UNCHECKED
from mbsnap.settings.run import Settings
from mbsnap.values.paths import Pattern, printed, split
from mbsnap.values.selection import selects_any

_EVERY_INTEGER = Pattern("**"), 0  # hides no bit, and makes each finding name its bits
_DANGLING = "some handles name no entity; if they name another list's, add that to handle"


class _Pair(NamedTuple):
    """The client's values and the server's, at one moment."""

    frame: int | None
    client: Capture
    server: Capture
    volatile: tuple[Pattern, ...] = ()  # the members whose sums differ there


def calibrate(client: str, server: str, settings: Settings, progress: Progress) -> Calibration:
    """Return what differs between two files or folders. Raises OutOfSync for a desync."""
    recorded = None
    if is_folder(client) or is_recording(client):
        match = Match(named_peers([client], server, settings).main)
        if match.logs:
            raise MbsnapError("calibrate needs dumps or recordings, and this is a log", client)
        if match.peers.kind == "recording":
            recorded = RecordedMatch(match)
            pairs = [_Pair(*moment) for moment in recorded.whole_moments()]
        elif not (pairs := list(_dumps(match))):
            raise MbsnapError(f"it has no checkpoint in common with {server}", client)
    else:
        pairs = [_Pair(None, Dump([client]), Dump([server]))]
    calibration = Calibration(settings.comparison)
    for pair in progress(pairs, len(pairs)):
        gc.collect(0)  # the last frame
        _learn_from(pair, calibration, settings)
    if recorded:
        recorded.add_sums(calibration)
    else:
        _refuse_spawns_that_both_have(calibration, pairs, settings)
    return calibration


def _dumps(match: Match) -> Iterator[_Pair]:
    [client] = match.clients
    for number in match.shared[client]:
        ours, theirs = (frame.checkpoints for frame in match.pair(client, number))
        yield from (_Pair(number, ours[name], theirs[name]) for name in theirs if name in ours)


def _learn_from(pair: _Pair, calibration: Calibration, settings: Settings) -> None:
    ours, theirs = pair.client.open(settings), pair.server.open(settings)
    calibration.survey(ours, theirs)
    given = settings.comparison
    comparison = replace(
        given,
        handles=(*given.handles, *map(Pattern, calibration.handles.values())),
        handles_may_be_absent=given.handles_may_be_absent or not given.handles,
        itemizes_swaps=False,
        bits=(*given.bits, _EVERY_INTEGER),
        volatile=pair.volatile,
    )
    compare_payloads(comparer := Comparer(ours, theirs, comparison))
    result = conclude(comparer, "calibrate")
    findings = settings.rated(result.findings)
    calibration.add([found for found in findings if found.rule not in UNCHECKED], pair.frame)
    caveats = [found.message for found in findings if found.rule in UNCHECKED]
    caveats += result.caveats or []
    if result.dangling_handles:
        caveats.append(_DANGLING)
    calibration.caveats |= dict.fromkeys(caveats)


def _refuse_spawns_that_both_have(
    calibration: Calibration, pairs: list[_Pair], settings: Settings
) -> None:
    """An entity without an id is cosmetic only if the other peer never has its fragments."""
    for pair in pairs if calibration.spawns else ():
        gc.collect(0)
        others = {"only-on-client": pair.server, "only-on-server": pair.client}
        for rule, frame in others.items():
            spawns = {
                path: one for path, one in calibration.spawns.items() if one.finding.rule == rule
            }
            root = frame.open(settings).root.group if spawns else None
            for fragment, spawn in spawns.items():
                if root and selects_any(root, split(printed(fragment))):
                    raise OutOfSync(spawn.frame, [spawn.finding])
