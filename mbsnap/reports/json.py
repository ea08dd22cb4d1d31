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
from mbsnap.results.timeline import TimelineResult
from mbsnap.results.triage import Bug, TriageResult

REPORT_VERSION = 1
Json = dict[str, Any]


def render(result: Result) -> str:
    document = {
        "report_version": REPORT_VERSION,
        "command": result.command,
        "summary": summary(result),
        "findings": list(map(as_object, result.findings)),
    }
    return Target.json.dumps(document | _tables(result)).decode()


def as_object(one: Finding) -> Json:
    head = {"rule": one.rule, "severity": one.severity, "file": one.file, "path": one.path}
    return head | {"message": one.message} | one.details


def summary(result: Result) -> Json:
    counts = result.severities()
    keys: Json = {"errors": counts["error"], "warnings": counts["warning"], "notes": counts["note"]}
    keys["hidden"] = result.hidden
    if result.files:
        keys["files_checked"] = len(result.files)
        keys["files_failed"], keys["files_unreadable"] = result.bad_files()
    if isinstance(result, WriteResult):
        keys |= _of_writing(result)
    if isinstance(result, InspectResult):
        keys |= _of_inspection(result)
    if isinstance(result, RecordingResult):
        keys |= _of_recording(result)
    if isinstance(result, TimelineResult):
        keys |= _of_timeline(result)
    if isinstance(result, TriageResult):
        keys |= _of_triage(result)
    if isinstance(result, DiffResult):
        keys |= _of_diff(result)
    return keys | _given(caveats=result.caveats, baselined=result.baselined)


def _given(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def _of_writing(result: WriteResult) -> Json:
    return _given(
        files_changed=None if result.command == "schema generate" else result.changed,
        files_written=result.written,
        files_refused=result.refused if result.command == "migrate" else None,
    )


def _of_inspection(result: InspectResult) -> Json:
    snapshot, document = result.snapshot, result.snapshot.document
    return {
        "format": snapshot.format,
        **(_of_save(document.save) if document.save else {}),
        **_given(tags=document.tags, encoding=document.encoding),
        "wrappers": document.layers,
        "trailer_bytes": len(document.trailer),
        "raw_values": snapshot.raw_values,
        "layout": None if result.is_old is None else "old" if result.is_old else "current",
        "tasks": result.tasks,
        "agents": result.agents,
        "shells": result.shells,
        "payload_bytes": len(document.source.data),
        **_given(entities=result.entities),
    }


def _of_recording(result: RecordingResult) -> Json:
    recording = {
        "version": result.version,
        "first_frame": min(result.frames, default=None),
        "last_frame": max(result.frames, default=None),
        "frames": len(result.frames),
        "checkpoints": result.checkpoints,
        "whole_frames": result.whole_frames,
        "types": result.types,
        "notes": [{"frame": one.frame, "text": one.text} for one in result.notes],
    }
    return {"format": "recording", "recording": recording}


def _of_save(save: Save) -> Json:
    engine = {"engine": save.engine, "changelist": save.changelist, "branch": save.branch}
    return engine | {"class": save.class_path}


def _of_diff(result: DiffResult) -> Json:
    keys = _given(
        diagnosis=result.diagnoses and list(map(_diagnosis, result.diagnoses)),
        suspects=_suspects(result) or None,
        server_file=result.server_file,
        dangling_handles=result.dangling_handles or None,
    )
    return keys | ({"groups": result.groups, "odd_one": result.odd_one} if result.groups else {})


def _suspects(result: DiffResult) -> list[Any]:
    """Those of one client."""
    if isinstance(result, TimelineResult):
        return _ids(result.lead_first[0].findings) if result.episodes else []
    files = {one.file for one in result.findings if one.severity == "error"}
    return _ids(result.findings) if len(files) == 1 else []


def _ids(findings: list[Finding]) -> list[Any]:
    return [one.id for one in Divergence(findings).suspects()]


def _episode(one: Episode) -> Json:
    return {
        "client": one.client,
        "first_frame": one.first_frame,
        **_given(checkpoint=one.checkpoint or None),
        "last_frame": one.last_frame,
        "healed": one.healed_at is not None,
        "diagnosis": list(map(_diagnosis, one.diagnoses)),
        "suspects": _ids(one.findings),
        "spread": _spread(one.spread.values()),
        **_given(recapture=one.recapture and list(one.recapture)),
        **_given(notes=[note._asdict() for note in one.notes] or None),
    }


def _spread(rows: Iterable[Spread]) -> list[Json]:
    return [
        {"member": one.member, "first_frame": one.first_frame, "count": one.differences}
        for one in rows
    ]


def _diagnosis(one: Diagnosis) -> Json:
    keys = _given(file=one.file or None, id=one.id, count=one.amount, message=one.message)
    return keys | (one.details or {})


def _of_timeline(result: TimelineResult) -> Json:
    checkpoint = "".join(one.checkpoint for one in result.episodes[:1])
    watch = [
        {"frame": one.frame, "path": one.path, "file": one.file}
        | {"client": one.client.value, "server": one.server.value}
        | _given(differs_in=one.members and [member for member, _ in one.members])
        for one in result.watched or ()
    ]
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
        **_given(watch=None if result.watched is None else watch),
        **_given(recapture=result.recapture and list(result.recapture)),
    }


def _of_triage(result: TriageResult) -> Json:
    return {
        "bugs": list(map(_bug, result.bugs)),
        "matches_checked": result.matches,
        "matches_in_sync": result.in_sync,
        "only_blips": result.only_blips,
        "only_checksums": result.only_checksums,
        "not_compared": result.not_compared,
    }


def _bug(one: Bug) -> Json:
    return {
        "id": one.id,
        "diagnosis": one.cause,
        "root": one.root,
        **_given(qualifier=one.qualifier or None, checkpoint=one.checkpoint or None),
        "known": one.is_known,
        "healed": one.is_healed,
        "matches": one.matches,
        "best_match": one.best and one.best.match,
        **_given(command=one.command or None),
    }


def _tables(result: Result) -> Json:
    if isinstance(result, TimelineResult):
        rows = [
            {"frame": one.number, "differences": one.differences, "clients": one.clients}
            for one in result.frames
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
    return {key: rows() for key, rows in tables.items()}
