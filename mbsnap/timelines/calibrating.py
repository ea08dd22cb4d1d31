"""calibrate: an mbsnap.toml from a match that is known to be in sync."""

import gc
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import tomlkit
from tomlkit.items import Array, Table

from mbsnap.commands.batch import Progress
from mbsnap.commands.settings import Settings
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.conclusion import conclude
from mbsnap.entities.calibration import Calibration, Evidence, is_random
from mbsnap.errors import MbsnapError
from mbsnap.files import is_folder, is_recording
from mbsnap.findings import Finding
from mbsnap.massbattle.compare import compare_payloads
from mbsnap.recordings.layouts import ANY_ENTITY
from mbsnap.recordings.pairing import Use
from mbsnap.recordings.sum_findings import Sums
from mbsnap.timelines.folders import Dump
from mbsnap.timelines.frames import Frame
from mbsnap.timelines.match import Match
from mbsnap.timelines.peers import Peers
from mbsnap.timelines.recorded import Recorded
from mbsnap.values.names import fold
from mbsnap.values.paths import ROOT, Path, Pattern, printed
from mbsnap.wording import plural

_EVERY_INTEGER = Pattern("**"), 0  # hides no bit, and makes each finding name its bits
_GIVEN = "from your settings"
_DANGLING = "some handles name no entity; if they name another list's, add that to handle"


class OutOfSync(Exception):
    def __init__(self, frame: int | None, faults: list[Finding]) -> None:
        self.frame, self.faults = frame, faults


def calibrate(
    client: str, server: str, settings: Settings, progress: Progress
) -> tuple[str, list[str]]:
    """The config, and warnings about it."""
    pairs: list[tuple[int | None, Frame, Frame]] = [(None, Dump([client]), Dump([server]))]
    match = None
    if is_folder(client) or is_recording(client):
        match = Match(Peers([client], server, settings))
        if match.has_checksums and not isinstance(match.frames[client], Recorded):
            raise MbsnapError("calibrate needs dumps or recordings, and this is a log", client)
        pairs = [
            (number, ours.checkpoints[name], part)
            for number in match.shared[client]
            for ours, theirs in [match.pair(client, number)]
            for name, part in theirs.checkpoints.items()
            if name in ours.checkpoints and part.has_values and ours.checkpoints[name].has_values
        ]
        if not (pairs or match.has_checksums):
            raise MbsnapError(f"it has no checkpoint in common with {server}", client)
    calibration, given = Calibration(settings.comparison), settings.comparison
    caveats: dict[str, None] = {}
    for frame, *sides in progress(pairs, len(pairs)):
        gc.collect(0)  # the last frame
        ours, theirs = (one.open(settings) for one in sides)
        calibration.survey(ours, theirs)
        comparison = replace(
            given,
            handles=(*given.handles, *map(Pattern, calibration.handles.values())),
            handles_may_be_absent=given.handles_may_be_absent or not given.handles,
            itemizes_swaps=False,
            bits=(*given.bits, _EVERY_INTEGER),
        )
        compare_payloads(comparer := Comparer(ours, theirs, comparison))
        result = conclude(comparer, "calibrate")
        if faults := calibration.add(settings.rated(result.findings), frame):
            raise OutOfSync(frame, faults)
        caveats |= dict.fromkeys(result.caveats or ())
        caveats |= dict.fromkeys([_DANGLING] * bool(result.dangling_handles))
    if match and match.has_checksums:
        _add_sums(calibration, match, client)
    warnings = [
        f"{printed(path) or ROOT} {_parting(evidence)}; check that the match was in sync"
        for path, evidence in (calibration.orders | calibration.hidden()).items()
        if calibration.parts_for_good(evidence)
    ]
    frames = len(set(calibration.frames))
    return _config(calibration, settings, frames, list(caveats)[:5]), warnings


def _add_sums(calibration: Calibration, match: Match, client: str) -> None:
    """They cover the whole match, but cannot show which bits or items of a member differ."""
    ours, theirs = match.frames[client], match.frames[match.server]
    assert isinstance(ours, Recorded) and isinstance(theirs, Recorded)
    if faults := [one for one in ours.pairing(theirs).findings if one.severity == "error"]:
        raise MbsnapError(f"{faults[0].path}: {faults[0].message}", client)
    learnt = [*calibration.members, *calibration.orders]
    differing: dict[Path, list[int]] = defaultdict(list)
    for number in match.shared[client]:
        passes, servers = (one.recording.moments_at(number) for one in (ours, theirs))
        for sides, columns in ours.differences(theirs, passes, servers).values():
            for column in (one for one in columns if one.use in (Use.judged, Use.undescribed)):
                if (
                    not (frames := differing[column.path])
                    and column.path[2:] == ()
                    and not _is_learnt(column.path, learnt)
                ):
                    raise OutOfSync(number, list(Sums(*sides).findings([column])))
                frames += [number] * (frames[-1:] != [number])
    calibration.frames = list(match.shared[client])
    for path, frames in differing.items():
        if order := calibration.orders.get(path):
            order.first_frame, order.frames = frames[0], len(frames)
        if path in calibration.members or not _is_learnt(path, learnt):
            evidence = calibration.members.setdefault(path, Evidence(len(frames), flips=None))
            evidence.first_frame, evidence.frames = frames[0], len(frames)


def _is_learnt(path: Path, learnt: list[Path]) -> bool:
    """Whether whole frames have shown what differs in it. They never excuse an entity."""
    return path != ANY_ENTITY and any(path[: len(one)] == one[: len(path)] for one in learnt)


def _config(calibration: Calibration, settings: Settings, frames: int, caveats: list[str]) -> str:
    given, document = settings.comparison, tomlkit.document()
    document.add(
        tomlkit.comment(f"What differs between two healthy peers, in {plural(frames, 'frame')}.")
    )
    document.add(tomlkit.comment("Review each line: a desync in what it hides will go unseen."))
    for caveat in caveats:
        document.add(tomlkit.comment(f"Not fully seen: {ascii(caveat)[1:-1]}"))
    document.add(tomlkit.nl())
    ignore = dict.fromkeys((one.text for one in given.ignore), _GIVEN)
    masks = {one.text: (mask, _GIVEN) for one, mask in given.bits}
    for path, evidence in calibration.hidden().items():
        if evidence.flips is None or evidence.is_a_count(path[-1].name):
            ignore[printed(path)] = _comment(calibration, path, evidence)
        else:
            known = masks.get(printed(path), (0, ""))[0]
            masks[printed(path)] = known | evidence.flips, _comment(calibration, path, evidence)
    orders = dict.fromkeys((one.text for one in given.any_order), _GIVEN)
    orders |= {
        printed(path) or ROOT: _comment(calibration, path, one)
        for path, one in calibration.orders.items()
    }
    handles = [*(one.text for one in given.handles), *calibration.handles.values()]
    values = {
        "schema": settings.schema_file,
        "redirects": list(settings.redirect_files),
        "exclude": [one for one in settings.exclude if not os.path.isabs(one)],
        "handle": handles[0] if len(handles) == 1 else handles,
        "ignore": _list(sorted(ignore.items())),
        "ignore_order": _list(orders.items()),
        "position": settings.position,
        "line_pattern": settings.line_pattern,
        "drop": [one.text for one in settings.drops],
        "moves": {old.text: new.text for old, new in settings.moves},
        "ignore_bits": _masks(masks),
        "keys": {pattern.text: member for pattern, member in reversed(given.keys)},
        "tolerance": {pattern.text: limit for pattern, limit in given.tolerances},
        "severity": settings.severity,
        "check": [one._asdict() for one in settings.checks],
    }
    document.update({key: value for key, value in values.items() if value})
    return tomlkit.dumps(document)


def _parting(evidence: Evidence) -> str:
    return f"agrees, then differs for good from frame {evidence.first_frame}, as in a desync"


def _comment(calibration: Calibration, path: Path, evidence: Evidence) -> str:
    first = "" if evidence.first_frame is None else f", first in frame {evidence.first_frame}"
    first = f"; {_parting(evidence)}" if calibration.parts_for_good(evidence) else first
    if path and fold(path[-1].name) in ("index", "serial", "serialnumber"):
        return f"{plural(evidence.count, 'difference')}; in a handle, this hides wrong targets"
    doubt = "; random state is seldom cosmetic" if is_random(path) else ""
    return plural(evidence.count, "difference") + first + doubt


def _list(commented: Iterable[tuple[str, str]]) -> Array:
    array = tomlkit.array()
    for text, comment in commented:
        array.add_line(text, comment=comment)
    array.add_line(indent="")
    return array


def _masks(masks: dict[str, tuple[int, str]]) -> Table:
    table = tomlkit.table()
    for path, (mask, comment) in masks.items():
        table.add(path, tomlkit.value(f"{mask:#x}").comment(comment))
    return table
