"""The moments of one recording that the page draws, for `validate` and `inspect`."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.inputs.loading import open_snapshot
from mbsnap.matches.own_faults import RULES, Fault, OwnFaults
from mbsnap.matches.recorded_values import open_frame
from mbsnap.recordings.own_past import OwnPast, Twins
from mbsnap.recordings.recording import Recording, open_recording
from mbsnap.reports.escape import visible
from mbsnap.reports.page.scenes import Scenes, no_scene
from mbsnap.results.base import Result
from mbsnap.results.inspection import RecordingResult
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot

_MOST_MOMENTS = 10  # each means reading two whole frames


def recording_scenes(
    result: Result, findings: list[Finding], settings: Settings
) -> list[dict[str, Any]]:
    """Return the maps of entities for the HTML page of a `result` about one whole recording.

    `findings` are in the page's order. A recording has many frames, so each map has a "caption"
    that says which it shows. If there can be no map, the list has one item that says why.
    """
    if isinstance(result, RecordingResult):
        return [_last_whole_frame(result, settings)]
    if not any(found.rule in RULES for found in findings):
        return [no_scene("only a moment with a fault is drawn")]
    try:
        scenes = _faulty_moments(result, findings, settings)
    except MbsnapError as error:  # the verdict did not need those frames, and so stands
        return [no_scene(f"{error.file} cannot be read: {error.cause}")]
    return scenes or [
        no_scene("no fault has both of its moments whole; the game writes those with Flush")
    ]


def _last_whole_frame(result: RecordingResult, settings: Settings) -> dict[str, Any]:
    """Return the map of the last frame whose values an inspected recording has, for the page."""
    if not result.whole_frames:
        return no_scene("no frame is whole; the game writes those with Flush")
    frame = result.whole_frames[-1]
    scenes = Scenes(result, settings, count=1)
    scene = scenes.make("", lambda: [open_snapshot(f"{result.files[0]}@{frame}", settings)], [])
    return scene | {"caption": f"Frame {frame}, the last that is whole"}


def _faulty_moments(
    result: Result, findings: list[Finding], settings: Settings
) -> list[dict[str, Any]]:
    """Return a map for each of the first moments in which `validate` has found a fault with values.

    It shows that moment in the client's place, and the one that it must equal in the server's.
    """
    recording = open_recording(result.files[0], settings.reading.max_size)
    positions: dict[Hashable, list[int]] = {}
    for position, found in enumerate(findings):
        positions.setdefault(_identity(found), []).append(position)

    def listed_errors(fault: Fault) -> list[int]:
        """Return where the page lists a fault's errors, leaving out any that a baseline hides."""
        alike = (positions.get(_identity(error)) for error in fault.errors)
        return [same.pop(0) for same in alike if same]

    with_errors = ((fault, listed_errors(fault)) for fault in _whole_faults(recording, settings))
    drawn = list(islice(((fault, own) for fault, own in with_errors if own), _MOST_MOMENTS))
    scenes, maps = Scenes(result, settings, count=len(drawn)), []
    times_named = Counter[str]()
    for fault, own in drawn:
        name = _name_of(fault.twins)
        times_named[name] += 1
        if times_named[name] > 1:
            name += f" ({times_named[name]})"
        scene = scenes.make(name, partial(_open_both, fault, settings), findings, own)
        maps.append(scene | {"caption": visible(name)})
    return maps


def _whole_faults(recording: Recording, settings: Settings) -> Iterator[Fault]:
    """Yield the faults that `validate` lists for a recording, if both their moments have values.

    Its result keeps no moments, so they are looked up again here, only as far as they are needed.
    """
    if not recording.whole_frames:
        return
    faults = OwnFaults(recording, settings)
    for twins in OwnPast(recording).twins():
        known = len(faults.listed)
        faults.judge(twins)
        yield from (fault for fault in faults.listed[known:] if fault.difference.is_whole)


def _identity(found: Finding) -> Hashable:
    """Return what tells one error of `validate` from those about other values and moments."""
    values = repr((found.client_value, found.server_value))
    return found.rule, found.frame, found.details.get("checkpoint"), found.path, values


def _name_of(twins: Twins) -> str:
    """Return a moment's name on the page, such as "Frame 41, at Move, after Rewind(40)"."""
    name = f"Frame {twins.tick}"
    if twins.checkpoint:
        name += f", at {twins.checkpoint}"
    return f"{name}, after Rewind({twins.rewind.tick})" if twins.rewind else name


def _open_both(fault: Fault, settings: Settings) -> list[Snapshot]:
    """Return a fault's later moment and its earlier one, as snapshots."""
    return [
        open_frame(fault.difference.client, settings),
        open_frame(fault.difference.server, settings),
    ]
