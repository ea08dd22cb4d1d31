"""The report for programs, and the one place that spells its keys.

schemas/report.schema.json describes it.
"""

from collections.abc import Iterable
from typing import Any

from mbsnap.comparison.divergence import Divergence
from mbsnap.findings import Diagnosis, Finding
from mbsnap.formats.document import Save
from mbsnap.formats.writers import Target
from mbsnap.reports.next_step import cpp_lines, step_to_share, switches
from mbsnap.results.base import DiffResult, Result, SchemaDiffResult, WriteResult
from mbsnap.results.circumstances import Circumstances
from mbsnap.results.episodes import Episode, Spread
from mbsnap.results.inspection import InspectResult, RecordingResult
from mbsnap.results.next_step import NextStep
from mbsnap.results.timeline import TimelineResult, Watched
from mbsnap.results.triage import Bug, TriageResult

REPORT_VERSION = 1
Json = dict[str, Any]


def render(result: Result) -> str:
    """Return a command's result as strict JSON for programs: summary, findings and any tables."""
    document = {
        "report_version": REPORT_VERSION,
        "command": result.command,
        "summary": summary(result),
        "findings": list(map(_finding, result.findings)),
    }
    return Target.json.dumps(document | _tables(result)).decode()


def _finding(found: Finding) -> Json:
    """Return a finding, one reported fault or difference, as an item of the report's "findings".

    The keys that every finding has come first, and then those of its own rule.
    """
    head = {"rule": found.rule, "severity": found.severity, "file": found.file, "path": found.path}
    return head | {"message": found.message} | found.details


def summary(result: Result) -> Json:
    """Return the JSON report's "summary": counts of findings and files, and the command's own keys.

    Scripts read a run's outcome from it, and the Python API offers the same dict.
    """
    counts = result.severities()
    keys: Json = {"errors": counts["error"], "warnings": counts["warning"], "notes": counts["note"]}
    keys["hidden"] = result.hidden
    if result.files:
        keys["files_checked"] = len(result.files)
        keys["files_failed"], keys["files_unreadable"] = result.bad_files()
    if isinstance(result, WriteResult):
        keys |= _writing_keys(result)
    if isinstance(result, SchemaDiffResult):
        keys |= _upgrade_keys(result)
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
    if step := step_to_share(result):
        keys["next_step"] = _next_step(step)
    return keys | _given(caveats=result.caveats, baselined=result.baselined)


def _given(**values: Any) -> Json:
    """Return the keyword arguments as a dict, without those whose value is None.

    The JSON report uses it for optional keys, which are left out where they do not apply.
    """
    return {key: value for key, value in values.items() if value is not None}


def _writing_keys(result: WriteResult) -> Json:
    """Return the JSON summary's counts of files that were changed, written and refused.

    They are for the commands that write: `migrate`, which updates old snapshots, `edit` and `schema
    generate`. Each has only the keys that apply to it.
    """
    return _given(
        files_changed=None if result.command == "schema generate" else result.changed,
        files_written=result.written,
        files_refused=result.refused if result.command == "migrate" else None,
    )


def _upgrade_keys(result: SchemaDiffResult) -> Json:
    """Return the keys that `schema diff` adds to the JSON summary, as far as they apply.

    They have the releases that the config's upgrades lead between, or an upgrade to start from.
    """
    upgraded = result.upgraded and dict(zip(("from", "to"), result.upgraded, strict=True))
    return _given(upgraded=upgraded, draft_upgrade=result.shown_draft or None)


def _inspection_keys(result: InspectResult) -> Json:
    """Return the keys that `inspect` adds to the JSON summary: a snapshot's format and contents.

    A task is an order to some agents (units), and a shell is a task whose agents were merged into
    another. "layout" says whether the structs are those of an older version.
    schemas/report.schema.json describes each key.
    """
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
    """Return the keys that `inspect` adds to the JSON summary for a recording.

    That is a peer's file of checksums for many frames, with the full values of a few "whole" ones.
    The keys list its frames, the types that it covers, and all that the game has said.
    """
    by_player, first_input, last_input = result.input_totals
    recording = {
        "version": result.version,
        "first_frame": min(result.frames, default=None),
        "last_frame": max(result.frames, default=None),
        "frames": len(result.frames),
        "checkpoints": result.checkpoints,
        "whole_frames": result.whole_frames,
        "types": result.types,
        "notes": [{"frame": note.frame, "text": note.text} for note in result.notes],
        "local": result.local,
        "facts": result.facts,
        "inputs": result.inputs,
        "input_totals": {
            "count": sum(by_player.values()),
            "first_frame": first_input,
            "last_frame": last_input,
            "players": [{"player": player, "count": count} for player, count in by_player.items()],
        },
        "resyncs": result.resyncs,
        "rewinds": result.rewinds,
        "mismatches": result.mismatches,
        "failures": result.recorder_failures,
    }
    return {"format": "recording", "recording": recording}


def _save_keys(save: Save) -> Json:
    """Return what an Unreal save game's header says, for the JSON summary of `inspect`.

    That is the build of the engine that wrote it, and the class that was saved.
    """
    engine = {"engine": save.engine, "changelist": save.changelist, "branch": save.branch}
    return engine | {"class": save.class_path}


def _diff_keys(result: DiffResult) -> Json:
    """Return the keys that a comparison of peers adds to the JSON summary, as far as they apply.

    They include the diagnoses (likely causes), the suspects (entities in which the desync may have
    begun), a count of references to no entity ("dangling_handles"), and the groups of peers that
    agree with each other, with any peer that stands alone.
    """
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
    """Return the ids of the entities in which a desync likeliest began, for a JSON summary.

    They are picked from the errors in `result`, a comparison of peers. A timeline gives those of
    its first lasting desync, or else of its first. A diff gives none if several clients differ.
    """
    if isinstance(result, TimelineResult):
        return _suspect_ids(result.lead_first[0].findings) if result.episodes else []
    files = {found.file for found in result.findings if found.severity == "error"}
    return _suspect_ids(result.findings) if len(files) == 1 else []


def _suspect_ids(findings: list[Finding]) -> list[Any]:
    """Return the ids of the few entities in which a desync likeliest began, the likeliest first.

    `findings` are one client's differences from the server. The JSON report lists the ids as
    "suspects", to tell the user where to look.
    """
    return [suspect.id for suspect in Divergence(findings).suspects()]


def _episode(episode: Episode) -> Json:
    """Return a run of frames in which one client differs from the server, for the JSON report.

    It is an item of "episodes", and says when that desync happened, its likely causes, and how it
    spread. schemas/report.schema.json describes each key.
    """
    return {
        "client": episode.client,
        "first_frame": episode.first_frame,
        **_given(checkpoint=episode.checkpoint or None),
        "last_frame": episode.last_frame,
        "healed": episode.healed_at is not None,
        **_given(healed_by_resync=episode.is_healed_by_resync or None),
        "diagnosis": list(map(_diagnosis, episode.diagnoses)),
        "suspects": _suspect_ids(episode.findings),
        "spread": _spread(episode.spread.values()),
        **_given(recapture=episode.recapture and list(episode.recapture)),
        **_circumstances(episode.circumstances),
    }


def _circumstances(around: Circumstances) -> Json:
    """Return the keys that an item of "episodes" gets from what the games told their recorders.

    Each is left out where it does not apply. The inputs that differ are in their diagnosis.
    """
    notes = [note._asdict() | {"shared": False} for note in around.lone_notes]
    notes += [note._asdict() | {"shared": True} for note in around.shared_notes]
    inputs, resync = None, around.last_resync
    if around.inputs and not around.inputs.are_peer_specific:
        inputs = {"first_frame": around.inputs.first_frame, "alike": around.inputs.alike}
    return _given(
        facts=[fact._asdict() for fact in around.facts] or None,
        inputs_compared=inputs,
        last_resync=resync and {"file": resync.file, "frame": resync.frame},
        notes=notes or None,
    )


def _spread(rows: Iterable[Spread]) -> list[Json]:
    """Return the JSON report's "spread", which shows how a desync went from member to member.

    Each row is a struct member, with the frame in which it first differed and its count of
    differences.
    """
    return [
        {"member": row.member, "first_frame": row.first_frame, "count": row.differences}
        for row in rows
    ]


def _diagnosis(diagnosis: Diagnosis) -> Json:
    """Return a diagnosis, a likely cause of a desync, as an object for the JSON report.

    The keys that every one has come first, and then those of its own kind.
    """
    keys = _given(
        file=diagnosis.file or None,
        id=diagnosis.id,
        count=diagnosis.amount,
        message=diagnosis.message,
    )
    return keys | (diagnosis.details or {})


def _timeline_keys(result: TimelineResult) -> Json:
    """Return the keys that `timeline` adds to the JSON summary.

    They say in which frames clients differ from the server, and how much was compared.
    schemas/report.schema.json describes each.
    """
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
        **_given(own_faults=list(map(_finding, result.own_faults)) or None),
    }


def _next_step(step: NextStep) -> Json:
    """Return what to do next about an error in recordings, as the JSON summary's "next_step".

    "expect" and "trap" are the recorder's options as plain text, and "cpp" has them as statements.
    For a recording of the Unreal plugin, "switches" has them for the game's command line.
    """
    return {
        "id": step.plan,
        "message": step.message,
        "remarks": list(step.remarks),
        **_given(expect=step.expect, trap=step.trap, cpp=cpp_lines(step) or None),
        **_given(switches=switches(step) if step.is_for_plugin else None),
    }


def _watched(row: Watched) -> Json:
    """Return a --watch path's value in one frame as a JSON object, for `timeline`'s report.

    `row` has that frame and path, and what one client and the server hold there. For a large value,
    "differs_in" names the members that differ.
    """
    return {
        "frame": row.frame,
        "path": row.path,
        "file": row.file,
        "client": row.client.value,
        "server": row.server.value,
        **_given(differs_in=row.members and [member for member, _ in row.members]),
    }


def _triage_keys(result: TriageResult) -> Json:
    """Return the keys that `triage` adds to the JSON summary.

    That command groups many matches' desyncs into bugs, by cause. The keys have those bugs, and how
    the other matches fared: in sync, with only brief desyncs ("blips"), with only checksums to show
    one, or not fully compared.
    """
    return {
        "bugs": list(map(_bug, result.bugs)),
        "matches_checked": result.matches,
        "matches_in_sync": result.in_sync,
        "only_blips": result.only_blips,
        "only_checksums": result.only_checksums,
        "not_compared": result.not_compared,
    }


def _bug(bug: Bug) -> Json:
    """Return a bug, a group of desyncs with one cause, as an item of `triage`'s JSON report.

    That command looks at many matches, and a later run can read its report to tell new bugs from
    known ones. schemas/report.schema.json describes each key.
    """
    return {
        "id": bug.id,
        "diagnosis": bug.cause,
        "root": bug.root,
        **_given(qualifier=bug.qualifier or None, checkpoint=bug.checkpoint or None),
        "known": bug.is_known,
        "healed": bug.is_healed,
        **_given(lasted_before=bug.has_lasted_before or None),
        "matches": bug.matches,
        "best_match": bug.best and bug.best.match,
        **_given(command=bug.command or None),
    }


def _tables(result: Result) -> Json:
    """Return the tables that follow the findings in the JSON report, by their keys.

    The kind of `result` decides which there are. A timeline has one of its frames. `inspect` has
    those that apply to the file and the options: sizes, fragments (entities' components), tasks
    (orders to units), which tasks were merged, and the values that the user picked. The result
    holds each of those as a function, so that it is made only when needed. Other commands have
    none.
    """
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
