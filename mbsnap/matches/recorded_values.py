"""Compares two whole frames of recordings, as far as their sums differ."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from mbsnap import shortcuts
from mbsnap.comparison.comparer import Policy
from mbsnap.findings import Finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.inputs.loading import open_snapshot
from mbsnap.matches.recorded_passes import Difference
from mbsnap.recordings.column_uses import SHOWN
from mbsnap.recordings.columns import WholeFrame, read_frame
from mbsnap.recordings.frame_paths import path_of
from mbsnap.recordings.layouts import ANY_ENTITY, Form
from mbsnap.recordings.local_state import exemptions_of
from mbsnap.recordings.narrowing import FrameNarrower, can_narrow
from mbsnap.recordings.pairing import ColumnPairing
from mbsnap.recordings.recording import RecordedMoment, Recording
from mbsnap.recordings.whole_frames import all_text_of, as_msgpack
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import Diff, compare_snapshots
from mbsnap.values.paths import Path, grouped
from mbsnap.values.steps import NO_ID

Frames = tuple[WholeFrame, WholeFrame]  # the client's and the server's


def open_frame(
    recorded: RecordedMoment,
    settings: Settings,
    lazy_from: int = LAZY_FROM,
    part: WholeFrame | None = None,
) -> Snapshot:
    """Return the values at one point of a recording as a snapshot, ready to be compared.

    `recorded` is the recording and the point in it. `part`, if given, is some of the values,
    already read, and the snapshot then has only those. A snapshot of at least `lazy_from` bytes is
    decoded only as far as it is looked at.

    `settings` give the size limit, the schema that types the values, and any renames to apply.
    """
    if settings.reading.offset:  # --offset skips bytes in the game's own files, not in this one
        settings = replace(settings, reading=replace(settings.reading, offset=0))
    frame = part or read_frame(recorded)
    data = as_msgpack(frame, recorded.recording, settings.schema)
    snapshot = open_snapshot(path_of(recorded), settings, data, lazy_from, all_text_of(frame))
    snapshot.exemptions = exemptions_of(recorded.recording)
    return snapshot


def open_types_at(paths: Sequence[Path], recorded: RecordedMoment, settings: Settings) -> Snapshot:
    """Return one point of a recording as a snapshot of just the members in which `paths` lie.

    It still has every entity. `settings` give the size limit, and the schema that types the values.
    """
    keys = {grouped(path).lower() for path in paths}
    wanted = set()
    for layout in recorded.recording.layouts:
        for key in (layout.key, *layout.member_keys):
            if any(other.startswith(key) for other in keys):
                wanted.add(key)
    return open_frame(recorded, settings, lazy_from=0, part=read_frame(recorded, wanted))


def diff_frames(
    difference: Difference,
    pairing: ColumnPairing,
    settings: Settings,
    is_for_diagnosis: bool,
    policy: Policy | None = None,
) -> Diff:
    """Return how a client's recorded values differ from the server's, reading little.

    `difference` has the two frames and their unequal checksums. As a rule, only struct types with
    an unequal checksum are compared. `pairing` matches the client's checksums with the server's,
    and says which the user ignores. For speed, the diff may hold only the entities that differ. But
    if it `is_for_diagnosis` of a cause and finds a difference, it holds the compared types of all
    entities.

    `settings` give the schema and renames for reading values, and say how to pair list items and
    which differences to hide. A `policy` may word the findings in its own way.
    """
    compare = partial(_diff, difference=difference, settings=settings, policy=policy)
    # If an entity is on one peer only, or speed-ups are off, every type is read.
    if not shortcuts.enabled or pairing.entities_may_differ(difference.columns):
        every_type = {column.type_key for column in pairing.columns}
        return compare(_read_types(every_type, difference, pairing))

    types = {column.type_key for column in difference.columns}
    frames, diff = _read_types(types, difference, pairing), None
    layouts = [rows.layout for frame in frames for rows in frame.types.values()]
    # Try just the entities that differ, unless a sure (`judged`) desync is to be diagnosed.
    needs_all_entities = is_for_diagnosis and difference.judged
    if not needs_all_entities and can_narrow(layouts, settings.comparison):
        narrower = FrameNarrower(frames, pairing, set(difference.columns), settings.comparison)
        diff = _narrowed_diff(narrower, compare, settings, is_for_diagnosis)
    diff = diff or compare(frames)

    if any(map(_names_an_entity_by_position, diff.result.findings)):
        # An entity without an id is named by its position, which counts such entities of the unread
        # types too. So read those as well.
        with_those = types | _types_with_rows_without_id(difference, pairing)
        if with_those != types:
            return compare(_read_types(with_those, difference, pairing))
    return diff


def _read_types(types: set[str], difference: Difference, pairing: ColumnPairing) -> Frames:
    """Read just some types from the client's and the server's recorded frame, to compare them.

    `types` are their lower-case paths, and `difference` says which two frames. Members that
    `pairing` marks as ignored or as possible padding are not read. Nor is one with local bits, if
    its checksums show that the other bits agree.
    """
    differing = {column.key for column in difference.columns}
    agreeing = {
        column.key
        for column in pairing.partly_local
        if differing.isdisjoint((column.key, column.type_key))
    }
    wanted = {
        column.key for column in pairing.columns if column.use in SHOWN and column.type_key in types
    }
    wanted -= agreeing
    return (
        read_frame(difference.client, wanted, pairing.hidden_as_local),
        read_frame(difference.server, wanted, pairing.hidden_as_local),
    )


def _types_with_rows_without_id(difference: Difference, pairing: ColumnPairing) -> set[str]:
    """Return the lower-case paths of the struct types that an entity without an id has.

    Such an entity is recorded with the id -1, and reports name it by its position. Entities of
    these types count towards that position, so the caller must load them all. `difference` says
    which recorded frame of each peer to search. `pairing` matches up the peers' types, and those
    that it marks as ignored are left out.
    """
    shown = {
        column.key for column in pairing.columns if column.is_of_a_type and column.use in SHOWN
    }
    frames = read_frame(difference.client, shown), read_frame(difference.server, shown)
    return {key for frame in frames for key, rows in frame.types.items() if NO_ID in rows.ids}


def _narrowed_diff(
    narrower: FrameNarrower,
    compare: Callable[[Frames], Diff],
    settings: Settings,
    is_for_diagnosis: bool,
) -> Diff | None:
    """Return a quick diff of two recorded frames, made from only the structs that differ.

    `narrower` picks those structs. `compare` makes the diff of a part of the client's frame and of
    the server's. Return None if the other entities are needed too. They are if there are findings
    and a cause is to be sought (`is_for_diagnosis`), or if a finding names an entity by its
    position, for lack of an id.

    `settings` say whether the user renames members, by which findings may name them otherwise.
    """
    # Keep every sure difference, but just a few to stand in for those that settings may excuse.
    narrower.keep_every_certain_row()
    client, server, left_out = narrower.excerpts()
    diff = compare((client, server))
    if diff.result.findings and is_for_diagnosis:
        return None
    # If those few were not excused, compare all that they stood for. Redirects rename members.
    if narrower.widen_for(diff.result.findings, has_redirects=bool(settings.redirect_files)):
        client, server, left_out = narrower.excerpts()
        diff = compare((client, server))
    if any(map(_names_an_entity_by_position, diff.result.findings)):
        return None
    diff.result.hidden += left_out.total()  # excused, like the few that stood in for them
    return diff


def _names_an_entity_by_position(found: Finding) -> bool:
    """Return whether a reported difference is in an entity without an id, such as `Entities[3]`.

    That position counts the entities before it, and so is wrong if a frame was read only in part.
    """
    path = found.steps
    return len(path) > 1 and path[0] == ANY_ENTITY[0] and not path[1].name


def _diff(
    frames: Frames, difference: Difference, settings: Settings, policy: Policy | None
) -> Diff:
    """Return the diff of a client's recorded frame and the server's.

    `frames` has the two, perhaps with only some of their struct types or entities, to save time.
    `difference` says from which recording and which point in a tick each comes. Warnings that a
    user's pattern, as for --ignore, matched nothing are dropped.

    `settings` give the schema and renames for reading values, and say how to pair list items and
    which differences to hide. A `policy` may word the findings in its own way.
    """
    client = open_frame(difference.client, settings, lazy_from=0, part=frames[0])
    server = open_frame(difference.server, settings, lazy_from=0, part=frames[1])
    diff = compare_snapshots(client, server, settings.comparison, policy)
    # A pattern that matches nothing here may well match what was left out.
    findings = diff.result.findings
    diff.result.findings = [found for found in findings if not found.is_of_an_unused_pattern]
    _mark_handles(diff.result.findings, difference.server.recording)
    return diff


def _mark_handles(findings: list[Finding], recording: Recording) -> None:
    """Mark those `findings` that are of a handle, which a `recording` holds as a plain id."""
    members = (pair for layout in recording.layouts for pair in layout.stored_members.items())
    if handles := {key for key, member in members if member.form == Form.handle}:
        for found in findings:
            if found.rule == "changed" and found.group.lower() in handles:
                found.details["is_handle"] = True
