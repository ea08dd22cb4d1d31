"""A result as the data that the page's script reads."""

from typing import Any

from mbsnap.files import is_recording
from mbsnap.reports.escape import visible
from mbsnap.reports.page.finding_rows import entity_and_task, file_verdicts, listing
from mbsnap.reports.page.recording_tables import recording_cards
from mbsnap.reports.page.scenes import Scenes, no_scene
from mbsnap.reports.page.stories import triage_data
from mbsnap.reports.page.timeline import timeline_data
from mbsnap.results.base import Result
from mbsnap.results.inspection import InspectResult, RecordingResult
from mbsnap.results.timeline import TimelineResult
from mbsnap.results.triage import TriageResult
from mbsnap.settings.run import Settings

_COMMANDS_WITH_MAPS = "diff", "inspect", "reconnect", "validate"  # besides timeline and triage


def report_data(result: Result, settings: Settings) -> dict[str, Any]:
    """Return all that the HTML page shows below its header, as plain data for its script.

    A timeline (one match, frame by frame) and a triage (many matches' desyncs, by cause) have forms
    of their own. Any other result has its findings, a scene (a map of the entities) for each client
    and, if it is of several files, whether each passed. The settings say how to pair and draw the
    snapshots.
    """
    if isinstance(result, TimelineResult):
        return timeline_data(result, settings)
    if isinstance(result, TriageResult):
        return triage_data(result, settings)
    listed = listing(result.findings, result)
    data: dict[str, Any] = {"findings": listed.rows}
    if len(result.files) > 1:
        data["files"] = file_verdicts(result)
    if isinstance(result, RecordingResult):
        data["cards"] = recording_cards(result)
    if _is_of_a_whole_recording(result):
        from mbsnap.reports.page.moments import recording_scenes  # no other page needs it

        return data | {"scenes": recording_scenes(result, listed.findings, settings)}
    scenes = Scenes(result, settings, count=len(result.drawn))
    if isinstance(result, InspectResult) and result.is_drilled:
        unit_id, task_id = _picked_ids(result)
        scenes.keep_values_of(unit_id, task_id)
        data["picked"] = {"id": visible(unit_id), "task": visible(task_id)}
    drawn = [scenes.make(client, read, listed.findings) for client, read in result.drawn.items()]
    data["scenes"] = drawn or [no_scene(_why_no_snapshot(result))]
    return data


def _is_of_a_whole_recording(result: Result) -> bool:
    """Return whether `inspect` or `validate` has read one recording, and not just a frame of it."""
    is_of_one_file = len(result.files) == 1 and not (result.drawn or result.unreadable)
    reads_recordings = result.command in ("inspect", "validate")
    return reads_recordings and is_of_one_file and is_recording(result.files[0])


def _picked_ids(result: InspectResult) -> tuple[str, str]:
    """Return the ids of the entity or agent and of the task that `inspect` was asked to show.

    Each is "" if there is none. The page opens with that record selected. For --path, it is the
    record in which the first match lies.
    """
    picked = result.picked
    unit_id, task_id = entity_and_task(picked.path)
    return (
        unit_id if picked.agent is None else str(picked.agent),
        task_id if picked.task is None else str(picked.task),
    )


def _why_no_snapshot(result: Result) -> str:
    """Return the reason that the HTML page prints after "No map:" if it has no snapshot to draw.

    A map shows where a snapshot's entities stand. The reason follows from which command gave the
    `result`, and on how many files.
    """
    if result.command not in _COMMANDS_WITH_MAPS:
        return f"{result.command} does not draw one"
    if len(result.files) > 1:
        return f"this is a batch; run {result.command} on one of its files"
    if result.unreadable:
        return "a snapshot could not be read"
    return f"{result.command} draws one only for a single snapshot that it is given by name"
