"""A shortcut for comparing two whole frames: their columns show which few rows the comparer needs.

Rows are paired by id, and each member is compared as one column of bytes. Equal rows are left out.
So are those that differ just as a stand-in does, and these are only counted. What is left of a
frame of 10,000 entities is often a handful, and the comparer then judges those as it does any.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from mbsnap.comparison.settings import Comparison
from mbsnap.findings import Finding
from mbsnap.recordings import stand_ins
from mbsnap.recordings.column_uses import Use
from mbsnap.recordings.columns import MemberColumn, TypeRows, WholeFrame
from mbsnap.recordings.layouts import ANY_ENTITY, FRAGMENTS, INTEGER_CODES, Form, Layout, path_key
from mbsnap.recordings.pairing import ColumnPairing, PairedColumn
from mbsnap.recordings.shared_ids import repeated_ids
from mbsnap.values.names import fold
from mbsnap.values.paths import Path, id_step, member_step, without_ids_keeping_types
from mbsnap.values.steps import ENTITY_ID, NO_ID


class Likeness(NamedTuple):
    """A way in which many rows can differ alike."""

    path: Path  # of the member, or of the type if the rows are on one side only
    is_of_order: bool = False  # the member is a list, with the same items in another order


@dataclass
class _Suspects:
    """Rows of one type that may differ in one way. The comparer must see some or all of them."""

    column: PairedColumn
    # Rows that are paired have the same index in both lists. Rows on one side only leave one empty.
    our_rows: list[int]
    their_rows: list[int]
    stand_ins: list[int] | None = None  # the indexes of those that will do, or None for all
    is_of_order: bool = False

    def needed(self, rows: Sequence[int]) -> Iterable[int]:
        """Return those of the indexes `rows` whose structs need the slow, full comparison.

        This object lists recorded structs of one type that may differ between the peers in the same
        way. `rows` is its `our_rows` or `their_rows`: their indexes among the client's or the
        server's structs of that type. If a few, the `stand_ins`, were chosen to represent the rest,
        only those are needed.
        """
        return map(rows.__getitem__, self.stand_ins) if self.stand_ins and rows else rows


class _RowPairing(NamedTuple):
    """Which of a type's rows on the client is which on the server, as far as ids can tell."""

    paired: tuple[list[int], list[int]]  # the two rows of one entity have the same index
    shared: tuple[list[int], list[int]]  # both sides have their id, and one has it several times
    lone: tuple[list[int], list[int]]  # the other side lacks their id


class Excerpts(NamedTuple):
    """What the comparer must see of two frames, and how many differences it will thereby miss."""

    client: WholeFrame
    server: WholeFrame
    left_out: Counter[Likeness]


def can_narrow(layouts: Iterable[Layout], settings: Comparison) -> bool:
    """Return whether two recorded frames may be cut down to the differing entities, to save time.

    `layouts` describe the struct types to compare. Each entity must compare the same without the
    others. That is not so if the user's `settings` pair them by a member of their own choosing, or
    if a struct may hold a handle, a reference to another entity.
    """
    entity_list = ANY_ENTITY[:1]
    if settings.key(entity_list) or settings.key((*ANY_ENTITY, member_step(FRAGMENTS))):
        return False
    return not any(_may_hold_a_handle(layout, settings) for layout in layouts)


def _may_hold_a_handle(layout: Layout, settings: Comparison) -> bool:
    """Return whether a recorded struct type may hold a handle, a reference to an entity.

    If so, a comparison cannot leave entities out, since a handle may refer to any of them. `layout`
    lists the type's members. It counts if one is a struct like `{Index, Serial}`, or is named by
    --handle in `settings`. A member that the game told its recorder is a handle needs no such care,
    since it is recorded as the entity's id.
    """
    for member in layout.members:
        if len(member.names) > 1 and fold(member.names[-1]).startswith("serial"):
            return True
        if any(handle.covers(layout.path_of(member)) for handle in settings.handles):
            return True
    return False


class FrameNarrower:
    """Cuts a client's whole frame and the server's down to the rows that the comparer must see."""

    def __init__(
        self,
        frames: tuple[WholeFrame, WholeFrame],
        pairing: ColumnPairing,
        differing: Collection[PairedColumn],
        settings: Comparison,
    ) -> None:
        """Find the entities' structs that may differ between a client's frame and the server's.

        Only those then need the slow, full comparison. A recording has a checksum for each struct
        type and member. `pairing` matches the client's checksums with the server's, and `differing`
        are those that are unequal in `frames`. Both frames must have the same entities, and leaving
        some entities out must not change how the rest compare (see `can_narrow`).

        `settings` say which differences the user hides. One that names a particular entity can make
        a few sampled structs unfit to stand for the rest.
        """
        self._frames, self._settings = frames, settings
        self._suspects: list[_Suspects] = []
        self._row_pairings: dict[tuple[bytes, bytes], _RowPairing] = {}  # by the two sides' ids
        self._members: dict[PairedColumn, list[PairedColumn]] = defaultdict(list)  # by type
        for column in pairing.columns:
            # Gather the members that may differ and that the user does not ignore. If a type's
            # `type_ids` differ, other entities have it, so any of its members may.
            may_differ = column in differing or column.type_ids in differing
            is_plainly_shown = column.use is not Use.hidden and not column.has_local_bits
            if column.type_ids and may_differ and is_plainly_shown:
                self._members[column.type_ids].append(column)
        # Whichever of its checksums differ, a member with local bits has one set of values.
        for column in pairing.partly_local:
            assert column.type_ids
            self._members[column.type_ids].append(column)
        self._types = [
            column
            for column in pairing.columns
            if any(column.key in frame.types for frame in frames)
            and column.is_of_a_type
            and not column.is_of_tasks
        ]
        for type_ids in self._types:
            self._suspects += self._suspects_in_type(type_ids)

    def excerpts(self) -> Excerpts:
        """Return both peers' frames, cut down to the few structs that need a full comparison.

        Each entry of `_suspects` lists structs of one type that may differ in the same way.
        `our_rows` are their indexes on the client, and `their_rows` on the server. If an entry has
        `stand_ins`, a few structs chosen to represent the rest, only those are needed. The result
        then counts the structs left out, so that totals stay right. Blobs and tasks, the state
        outside entities, stay whole.
        """
        our_rows: dict[str, set[int]] = defaultdict(set)  # by type
        their_rows: dict[str, set[int]] = defaultdict(set)
        for suspects in self._suspects:
            our_rows[suspects.column.type_key].update(suspects.needed(suspects.our_rows))
            their_rows[suspects.column.type_key].update(suspects.needed(suspects.their_rows))

        left_out = Counter[Likeness]()
        for suspects in self._suspects:
            if suspects.stand_ins:
                rows = suspects.our_rows or suspects.their_rows
                kept = (our_rows if suspects.our_rows else their_rows)[suspects.column.type_key]
                likeness = Likeness(suspects.column.path, suspects.is_of_order)
                left_out[likeness] += len(rows) - len(kept.intersection(rows))

        ours, theirs = map(_only, self._frames, (our_rows, their_rows))
        # An entity stays on both sides, even if the only struct that is kept of it is on one.
        ids: list[Sequence[int]] = [
            rows.ids for rows in (*ours.values(), *theirs.values()) if rows.layout.is_of_entities
        ]
        return Excerpts(WholeFrame(ours, ids), WholeFrame(theirs, ids), left_out)

    def keep_every_certain_row(self) -> None:
        """Make the later comparison see every struct whose difference no setting can excuse.

        To save time, two recorded frames are cut down before they are compared. Each of `_suspects`
        is a set of structs that differ in one way, of which by default only a few examples
        (`stand_ins`) are kept. That will do for counting, but the report of a desync must list each
        struct. Only the `unsure` sets, which a setting may excuse, stay cut down.
        """
        for suspects in self._suspects:
            if suspects.column.use is not Use.unsure:
                suspects.stand_ins = None

    def keep_a_row_of_every_type(self) -> None:
        """Keep one entity's struct of each type for the diff, even if the peers agree on it.

        This class cuts two recorded frames down to the structs that may differ, so types without a
        difference would vanish. `mbsnap calibrate`, which learns what differs between healthy
        peers, needs to see every type. `_suspects` lists what is kept, by its position on the
        client and on the server.
        """
        for type_ids in self._types:
            our_rows, their_rows = self._row_pairing(type_ids).paired
            if our_rows:
                self._suspects.append(_Suspects(type_ids, [our_rows[0]], [their_rows[0]]))

    def widen_for(self, findings: list[Finding], has_redirects: bool) -> bool:
        """Stop sampling each member that showed an error, and return whether there was any.

        To save time, a member that differs in many entities is first compared in only a few, the
        `stand_ins`. If a user's setting may hide its differences (`unsure`), those few will do only
        if they come out clean. `findings` is the result of comparing them. With `has_redirects`,
        members may be renamed, so any finding counts for every member. On True, the caller must
        compare again.
        """
        keys = {path_key(without_ids_keeping_types(found.steps)) for found in findings}
        was_widened = False
        for suspects in self._suspects:
            if not suspects.stand_ins or suspects.column.use is not Use.unsure:
                continue
            if any(has_redirects or key.startswith(suspects.column.key) for key in keys):
                suspects.stand_ins, was_widened = None, True
        return was_widened

    def _suspects_in_type(self, type_ids: PairedColumn) -> Iterator[_Suspects]:
        """Yield the sets of one type's structs that may differ, and so need a full comparison.

        `type_ids` stands for the type: it is the checksum of which entities have such a struct, and
        its `key` names the type. The sets are the structs with an ambiguous entity id, those that
        only the client (`ours`) or only the server has, and for each member those whose bytes
        differ. A set may name a few of its structs, the `stand_ins`, to be compared in place of
        all.
        """
        ours, theirs = (frame.types.get(type_ids.key) for frame in self._frames)
        rows = self._row_pairing(type_ids)
        yield _Suspects(type_ids, *rows.shared)  # which the comparer pairs by their content
        # The first stands in for all, unless a setting may excuse just some (`unsure`).
        for lone in _by_having_an_id(ours, rows.lone[0]):
            yield _Suspects(type_ids, lone, [], None if type_ids.use is Use.unsure else [0])
        for lone in _by_having_an_id(theirs, rows.lone[1]):
            yield _Suspects(type_ids, [], lone, None if type_ids.use is Use.unsure else [0])
        if not (ours and theirs):
            return
        for column in self._members[type_ids]:
            if column.key in ours.columns and column.key in theirs.columns:
                for suspects in _suspects_in_member(column, ours, theirs, rows):
                    if not self._stand_ins_are_typical(suspects, ours):
                        suspects.stand_ins = None
                    yield suspects

    def _row_pairing(self, type_ids: PairedColumn) -> _RowPairing:
        """Return which of the client's structs of one type is which of the server's, by entity id.

        Their values can then be compared. `type_ids`, the checksum of the type's entity ids, says
        which type. The result is cached, since many types are on the same entities.
        """
        sides = (frame.types.get(type_ids.key) for frame in self._frames)
        ours, theirs = (rows.ids if rows else array("i") for rows in sides)
        key = ours.tobytes(), theirs.tobytes()
        if key not in self._row_pairings:
            self._row_pairings[key] = _pair_rows(ours.tolist(), theirs.tolist())
        return self._row_pairings[key]

    def _stand_ins_are_typical(self, suspects: _Suspects, ours: TypeRows) -> bool:
        """Return whether a few sampled entities can be compared in place of many, to save time.

        `suspects` has the entities in which one member differs, and the sample (`stand_ins`).
        `ours` has the client's structs of that type, with their entity ids. A setting for
        particular entities can spoil a sample: if `Entities[UniqueID=7]` is ignored, sampling
        entity 7 would hide the differences of all the rest.
        """
        settings = self._settings
        # Only a member that some setting may excuse (`unsure`) is at risk.
        if not (suspects.stand_ins and suspects.column.use is Use.unsure):
            return True
        # An allowed margin for one entity's floats says nothing of another's.
        if not all(pattern.is_general for pattern, _ in settings.tolerances):
            return False
        hiding = *settings.ignore, *dict(settings.bits), *settings.any_order
        particular = [pattern for pattern in hiding if not pattern.is_general]
        entity_list, _any_item, *below = suspects.column.path
        paths = (
            (entity_list, id_step(ENTITY_ID, ours.ids[row]), *below)
            for row in suspects.needed(suspects.our_rows)
        )
        return not any(pattern.covers(path) for path in paths for pattern in particular)


def _pair_rows(our_ids: list[int], their_ids: list[int]) -> _RowPairing:
    """Match up a client's and the server's structs of one type, by entity id.

    `our_ids` has the id of each of the client's structs, and `their_ids` of the server's. Return
    positions in the two lists, in three groups: pairs, ids that both have but that are repeated or
    -1 (no id), and ids that one side lacks. A group's first struct may be compared in place of the
    rest. Each group is sorted by id, so that a full comparison would also meet that struct first.
    """
    our_row_of, their_row_of = dict(zip(our_ids, count())), dict(zip(their_ids, count()))
    on_both_sides = our_row_of.keys() & their_row_of.keys()
    ambiguous = repeated_ids(our_ids) | repeated_ids(their_ids) | {NO_ID}
    shared, paired = on_both_sides & ambiguous, sorted(on_both_sides - ambiguous)
    return _RowPairing(
        paired=(
            list(map(our_row_of.__getitem__, paired)),
            list(map(their_row_of.__getitem__, paired)),
        ),
        shared=(_rows_with(shared, our_ids), _rows_with(shared, their_ids)),
        lone=(
            _rows_with(our_row_of.keys() - on_both_sides, our_ids),
            _rows_with(their_row_of.keys() - on_both_sides, their_ids),
        ),
    )


def _rows_with(wanted: set[int], ids: list[int]) -> list[int]:
    """Return the positions in `ids` of the `wanted` entity ids, sorted by id.

    This finds the recorded structs that could not be paired with the other peer's, in the order of
    a diff.
    """
    if not wanted:
        return []
    return sorted(compress(count(), map(wanted.__contains__, ids)), key=ids.__getitem__)


def _by_having_an_id(rows: TypeRows | None, some: list[int]) -> list[list[int]]:
    """Split some recorded structs into those with an entity id and those with -1, for none.

    `rows` has all of a frame's structs of one type, or is None if there are none. `some` are the
    indexes to split, and an empty result list is left out. To save time, one struct may be compared
    in place of its whole list. A diff pairs structs without an id differently, so one kind cannot
    represent the other.
    """
    if not rows:
        return []
    with_id = [row for row in some if rows.ids[row] != NO_ID]
    without_id = [row for row in some if rows.ids[row] == NO_ID]
    return [group for group in (with_id, without_id) if group]


def _suspects_in_member(
    column: PairedColumn, ours: TypeRows, theirs: TypeRows, rows: _RowPairing
) -> Iterator[_Suspects]:
    """Yield the positions of the structs in which one member differs between the peers.

    `column` names the member. `ours` and `theirs` are the client's and the server's tables of its
    struct type, and `rows` pairs their structs by entity. Each result has positions that differ in
    one way. For numbers and merely reordered lists it also picks a few to be compared in place of
    all, which saves time. All others must be compared in full.
    """
    our_values, their_values = ours.columns[column.key], theirs.columns[column.key]
    our_cells = map(our_values.cells().__getitem__, rows.paired[0])
    their_cells = map(their_values.cells().__getitem__, rows.paired[1])
    differs = list(map(ne, our_cells, their_cells))
    our_rows, their_rows = (list(compress(side, differs)) for side in rows.paired)
    if not our_rows:
        return
    member = our_values.member
    is_integer_list = (
        member.form == Form.list and member.code in INTEGER_CODES and not member.containers
    )
    if member.width:
        chosen = stand_ins.for_numbers(our_values, our_rows, their_values, their_rows)
        yield _Suspects(column, our_rows, their_rows, chosen)
    elif is_integer_list and (column.use is Use.judged or column.why == "ignore_order"):
        # Every reordering then fares alike: no setting excuses it, or ignore_order does.
        lists = _Suspects(column, our_rows, their_rows)
        yield from _split_by_order(lists, our_values, their_values)
    else:
        yield _Suspects(column, our_rows, their_rows)


def _split_by_order(lists: _Suspects, ours: MemberColumn, theirs: MemberColumn) -> list[_Suspects]:
    """Split the entities whose integer lists differ into those only reordered, and the rest.

    `lists` has their positions in `ours` and `theirs`, the client's and the server's values of that
    member. One list can stand in for all reordered lists, which saves comparing each. An empty
    group is left out.
    """
    assert isinstance(ours.data, list) and isinstance(theirs.data, list)
    reordered = _Suspects(lists.column, [], [], stand_ins=[0], is_of_order=True)
    changed = _Suspects(lists.column, [], [])
    for our_row, their_row in zip(lists.our_rows, lists.their_rows, strict=True):
        is_reordered = stand_ins.are_reordered(
            ours.data[our_row], theirs.data[their_row], ours.member.code
        )
        group = reordered if is_reordered else changed
        group.our_rows.append(our_row)
        group.their_rows.append(their_row)
    return [group for group in (reordered, changed) if group.our_rows]


def _only(frame: WholeFrame, kept: dict[str, set[int]]) -> dict[str, TypeRows]:
    """Return a frame's table of each struct type, cut down to the entities worth comparing.

    `kept` has the positions to keep, by each type's key, and a type with none is dropped. Blobs
    and tasks, the state outside entities, stay whole.
    """
    return {
        key: rows.only(sorted(kept[key])) if rows.layout.is_of_entities else rows
        for key, rows in frame.types.items()
        if kept[key] or not rows.layout.is_of_entities
    }
