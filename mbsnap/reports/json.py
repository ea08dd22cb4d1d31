"""The report for programs, and the one place that spells its keys.

schemas/report.schema.json describes it.
"""

from collections.abc import Iterable
from typing import Any

from mbsnap.comparison.divergence import Divergence
from mbsnap.findings import Diagnosis, Finding
from mbsnap.formats.document import Save
from mbsnap.formats.writers import Target
from mbsnap.results.base import DiffResult, Result, WriteResult
from mbsnap.results.episodes import Episode, Spread
from mbsnap.results.inspection import InspectResult, RecordingResult
from mbsnap.results.timeline import TimelineResult, Watched
from mbsnap.results.triage import Bug, TriageResult

REPORT_VERSION = 1
Json = dict[str, Any]


def render(result: Result) -> str:
    """Return the whole report as strict JSON: its summary, every finding, and any tables."""
    document = {
        "report_version": REPORT_VERSION,
        "command": result.command,
        "summary": summary(result),
        "findings": list(map(_finding, result.findings)),
    }
    return Target.json.dumps(document | _tables(result)).decode()


def _finding(found: Finding) -> Json:
    """Return a finding as a JSON object: the keys that every finding has, and then its details."""
    head = {"rule": found.rule, "severity": found.severity, "file": found.file, "path": found.path}
    return head | {"message": found.message} | found.details


def summary(result: Result) -> Json:
    """Return the report's "summary": counts of findings and files, and the command's own keys."""
    counts = result.severities()
    keys: Json = {"errors": counts["error"], "warnings": counts["warning"], "notes": counts["note"]}
    keys["hidden"] = result.hidden
    if result.files:
        keys["files_checked"] = len(result.files)
        keys["files_failed"], keys["files_unreadable"] = result.bad_files()
    if isinstance(result, WriteResult):
        keys |= _writing_keys(result)
    if isinstance(result, InspectResult):
        keys |= _inspection_keys(result)
    if isinstance(result, RecordingResult):
        keys |= _recording_keys(result)
    if isinstance(result, TimelineResult):
        keys |= _timeline_keys(result)
    if isinstance(result, TriageResult):
        keys |= _triage_keys(result)
    if isinstance(result, DiffResult):
        keys |= _diff_keys(result)
    return keys | _given(caveats=result.caveats, baselined=result.baselined)


def _given(**values: Any) -> Json:
    """Return these keys without those whose value is None, which the report leaves out."""
    return {key: value for key, value in values.items() if value is not None}


def _writing_keys(result: WriteResult) -> Json:
    """Return the summary's counts of files, as far as they apply to this command that writes."""
    return _given(
        files_changed=None if result.command == "schema generate" else result.changed,
        files_written=result.written,
        files_refused=result.refused if result.command == "migrate" else None,
    )


def _inspection_keys(result: InspectResult) -> Json:
    """Return the summary's keys on an inspected snapshot: its format, and what it holds."""
    snapshot, document = result.snapshot, result.snapshot.document
    layout = None
    if result.is_old is not None:
        layout = "old" if result.is_old else "current"
    return {
        "format": snapshot.format,
        **(_save_keys(document.save) if document.save else {}),
        **_given(tags=document.tags, encoding=document.encoding),
        "wrappers": document.layers,
        "trailer_bytes": len(document.trailer),
        "raw_values": snapshot.raw_values,
        "layout": layout,
        "tasks": result.tasks,
        "agents": result.agents,
        "shells": result.shells,
        "payload_bytes": len(document.source.data),
        **_given(entities=result.entities),
    }


def _recording_keys(result: RecordingResult) -> Json:
    """Return the summary's keys on an inspected recording: its frames, types and notes."""
    recording = {
        "version": result.version,
        "first_frame": min(result.frames, default=None),
        "last_frame": max(result.frames, default=None),
        "frames": len(result.frames),
        "checkpoints": result.checkpoints,
        "whole_frames": result.whole_frames,
        "types": result.types,
        "notes": [{"frame": note.frame, "text": note.text} for note in result.notes],
    }
    return {"format": "recording", "recording": recording}


def _save_keys(save: Save) -> Json:
    """Return the summary's keys from a save's header: the engine that wrote it, and its class."""
    engine = {"engine": save.engine, "changelist": save.changelist, "branch": save.branch}
    return engine | {"class": save.class_path}


def _diff_keys(result: DiffResult) -> Json:
    """Return the summary's keys on a comparison: diagnoses, suspects, and which peers agree."""
    keys = _given(
        diagnosis=result.diagnoses and list(map(_diagnosis, result.diagnoses)),
        suspects=_suspects(result) or None,
        server_file=result.server_file,
        dangling_handles=result.dangling_handles or None,
    )
    if result.groups:
        keys |= {"groups": result.groups, "odd_one": result.odd_one}
    return keys


def _suspects(result: DiffResult) -> list[Any]:
    """Return the ids of the entities likeliest to be the cause, or none if several clients differ.

    A timeline gives those of the episode that its verdict leads with.
    """
    if isinstance(result, TimelineResult):
        return _suspect_ids(result.lead_first[0].findings) if result.episodes else []
    files = {found.file for found in result.findings if found.severity == "error"}
    return _suspect_ids(result.findings) if len(files) == 1 else []


def _suspect_ids(findings: list[Finding]) -> list[Any]:
    """Return the ids of the entities that these findings put under most suspicion, worst first."""
    return [suspect.id for suspect in Divergence(findings).suspects()]


def _episode(episode: Episode) -> Json:
    """Return a run of frames in which one client differs, as an item of "episodes"."""
    return {
        "client": episode.client,
        "first_frame": episode.first_frame,
        **_given(checkpoint=episode.checkpoint or None),
        "last_frame": episode.last_frame,
        "healed": episode.healed_at is not None,
        "diagnosis": list(map(_diagnosis, episode.diagnoses)),
        "suspects": _suspect_ids(episode.findings),
        "spread": _spread(episode.spread.values()),
        **_given(recapture=episode.recapture and list(episode.recapture)),
        **_given(notes=[note._asdict() for note in episode.notes] or None),
    }


def _spread(rows: Iterable[Spread]) -> list[Json]:
    """Return the members that began to differ, each with its first frame and its count."""
    return [
        {"member": row.member, "first_frame": row.first_frame, "count": row.differences}
        for row in rows
    ]


def _diagnosis(diagnosis: Diagnosis) -> Json:
    """Return a diagnosis as a JSON object: the keys that every one has, and then its details."""
    keys = _given(
        file=diagnosis.file or None,
        id=diagnosis.id,
        count=diagnosis.amount,
        message=diagnosis.message,
    )
    return keys | (diagnosis.details or {})


def _timeline_keys(result: TimelineResult) -> Json:
    """Return the summary's keys on a timeline: where it diverges, and how much was compared."""
    checkpoint = result.episodes[0].checkpoint if result.episodes else ""
    watch = None if result.watched is None else list(map(_watched, result.watched))
    return {
        "last_matching_frame": result.last_matching_frame,
        "first_divergent_frame": result.first_divergent_frame,
        **_given(first_divergent_checkpoint=checkpoint or None),
        **_given(first_lasting_frame=result.first_lasting_frame),
        **_given(reference=result.reference and result.reference.peer),
        "episodes": list(map(_episode, result.episodes)),
        "frames_compared": result.frames_compared,
        "frames_not_compared": result.frames_not_compared,
        "early_ends": result.early_ends,
        "divergent_frames": result.divergent_frames,
        "healed_frames": result.healed_frames,
        **_given(spread=_spread(result.spread) if result.follows_to_end else None),
        **_given(watch=watch),
        **_given(recapture=result.recapture and list(result.recapture)),
    }


def _watched(row: Watched) -> Json:
    """Return what a watched path holds in one frame, on a client and on the server."""
    return {
        "frame": row.frame,
        "path": row.path,
        "file": row.file,
        "client": row.client.value,
        "server": row.server.value,
        **_given(differs_in=row.members and [member for member, _ in row.members]),
    }


def _triage_keys(result: TriageResult) -> Json:
    """Return the summary's keys on a triage: its bugs, and how the matches without one fared."""
    return {
        "bugs": list(map(_bug, result.bugs)),
        "matches_checked": result.matches,
        "matches_in_sync": result.in_sync,
        "only_blips": result.only_blips,
        "only_checksums": result.only_checksums,
        "not_compared": result.not_compared,
    }


def _bug(bug: Bug) -> Json:
    """Return a bug of a triage as an item of "bugs", which a later run can use as its baseline."""
    return {
        "id": bug.id,
        "diagnosis": bug.cause,
        "root": bug.root,
        **_given(qualifier=bug.qualifier or None, checkpoint=bug.checkpoint or None),
        "known": bug.is_known,
        "healed": bug.is_healed,
        "matches": bug.matches,
        "best_match": bug.best and bug.best.match,
        **_given(command=bug.command or None),
    }


def _tables(result: Result) -> Json:
    """Return the tables that follow the findings: a timeline's frames, or those of `inspect`."""
    if isinstance(result, TimelineResult):
        rows = [
            {"frame": frame.number, "differences": frame.differences, "clients": frame.clients}
            for frame in result.frames
        ]
        return {"frames": rows}
    if not isinstance(result, InspectResult):
        return {}
    tables = _given(
        sizes=result.size_table,
        fragments=result.fragment_table,
        tasks=result.task_table,
        merge_tree=result.merge_tree,
        matches=result.matches,
    )
    return {key: make_table() for key, make_table in tables.items()}
