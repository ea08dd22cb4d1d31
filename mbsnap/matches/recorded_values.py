"""Compares two whole frames of recordings, as far as their sums differ."""

import struct
from collections import Counter
from dataclasses import replace

from mbsnap import shortcuts
from mbsnap.comparison.settings import Comparison, HidingPatterns
from mbsnap.inputs.loading import open_snapshot
from mbsnap.recordings.columns import numbers_in, read_rows
from mbsnap.recordings.frame_paths import path_of
from mbsnap.recordings.layouts import ANY_ENTITY, Form, Layout, Member
from mbsnap.recordings.pairing import Column, Pairing, Use, path_key
from mbsnap.recordings.sum_findings import Moment
from mbsnap.recordings.whole_frames import Wanted, as_msgpack
from mbsnap.results.base import DiffResult
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import Diff, compare_snapshots


def open_moment(
    moment: Moment, settings: Settings, lazy_from: int, wanted: Wanted = lambda *_: True
) -> Snapshot:
    if settings.reading.offset:  # which is for the game's own files
        settings = replace(settings, reading=replace(settings.reading, offset=0))
    data = as_msgpack(*moment, settings.schema, wanted)
    return open_snapshot(path_of(*moment), settings, data, lazy_from)


def diff_moments(
    sides: tuple[Moment, Moment], pairing: Pairing, differing: list[Column], settings: Settings
) -> Diff:
    """Of the types whose sums differ, without what is hidden or what a peer lacks."""
    if shortcuts.enabled and (hidden := _all_excused(sides, differing, settings.comparison)):
        return Diff(DiffResult("timeline", hidden=hidden, caveats=[]))
    shown = {path_key(one.path) for one in pairing.columns if one.use in (Use.judged, Use.unsure)}
    types = {path_key(one.path[:4]) for one in differing}
    are_all_wanted = path_key(ANY_ENTITY) in types or not shortcuts.enabled

    def wanted(layout: Layout, member: Member | None) -> bool:
        key = path_key(layout.path_of(member) if member else layout.path)
        return key in shown and (bool(member) or are_all_wanted or key in types)

    client, server = (open_moment(side, settings, 0, wanted) for side in sides)
    diff = compare_snapshots(client, server, settings.comparison)
    result = diff.result
    result.findings = [one for one in result.findings if not one.rule.startswith("unused-")]
    return diff


def _all_excused(
    sides: tuple[Moment, Moment], differing: list[Column], settings: Comparison
) -> int:
    """How many numbers differ, if all do so only in hidden bits or within a tolerance; or else 0.

    Healthy peers' frames are like that, and a diff of each would take seconds.
    """
    if any(one.use is not Use.unsure for one in differing) or not all(
        pattern.is_general for pattern, _ in settings.tolerances
    ):
        return 0
    frames = [
        {
            path_key(layout.path_of(member)): (member, ids, column)
            for layout, ids, columns in read_rows(*side)
            for member, column in zip(layout.members, columns, strict=True)
        }
        for side in sides
    ]
    hidden, masks = 0, HidingPatterns(settings)
    for path in (one.path for one in differing):
        values, bits = [], []
        for member, ids, column in filter(None, (frame.get(path_key(path)) for frame in frames)):
            if member.form != Form.value or not isinstance(column, bytes):
                return 0
            unsigned = numbers_in(
                column, {1: "B", 2: "H", 4: "I", 8: "Q"}[struct.calcsize(member.code)]
            )
            is_float, kept = member.code in "fd", ~(masks.mask(path) or 0)
            numbers = numbers_in(column, member.code) if is_float else map(kept.__and__, unsigned)
            values.append(sorted(zip(ids, numbers, strict=True)))
            bits.append(Counter(zip(ids, unsigned, strict=True)))
        if len(values) != 2 or len(values[0]) != len(values[1]):
            return 0
        limit = settings.tolerance(path) if is_float else 0
        if is_float and not limit:
            return 0
        if not all(i == j and abs(a - b) <= limit for (i, a), (j, b) in zip(*values, strict=True)):
            return 0
        hidden += (bits[0] - bits[1]).total()
    return hidden
