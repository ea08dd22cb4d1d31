"""Pairs two recordings' columns of sums, and says what each can judge under the user's settings."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from operator import ne
from typing import NamedTuple

from mbsnap.comparison.settings import Comparison
from mbsnap.findings import Finding, finding_at
from mbsnap.recordings.column_uses import ColumnUses, Use
from mbsnap.recordings.layouts import (
    ANY_ENTITY,
    ANY_TASK,
    ENTITY_IDS_COLUMN,
    Form,
    Layout,
    RecordedMember,
    path_key,
)
from mbsnap.recordings.local_state import LocalStateOfPair
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.sum_algebra import with_no_id
from mbsnap.recordings.sums import ABSENT, ColumnRun
from mbsnap.values.paths import Path


@dataclass(frozen=True, eq=False)
class PairedColumn:
    """A column of sums on the client and its like on the server.

    It sums one of four things: the ids of all entities, the ids that have a type, a member of a
    type, or a blob.
    """

    path: Path
    ours: int  # its number in the client's recording, or ABSENT
    theirs: int
    use: Use
    why: str  # the setting that makes it unsure, or else empty
    member: RecordedMember | None = None  # as the server describes it. None for a column of ids
    type_ids: "PairedColumn | None" = None  # for a member of a type: the column of that type's ids
    has_local_bits: bool = False  # it is one of a member's `_PartlyLocal` columns
    omitted_bits: int = 0  # a mask of the local bits, if it is the one that leaves them out

    @property
    def is_of_entities(self) -> bool:
        """Return whether this is the checksum of all entities' ids, which shows a missing one."""
        return self.path == ANY_ENTITY

    @property
    def is_of_a_type(self) -> bool:
        """Return whether this is the checksum of the ids of the entities that have one struct type.

        If it differs, an entity has that struct on one peer only. The other checksums are of a
        member's values, or of all entities' ids.
        """
        return self.member is None and not self.is_of_entities

    @property
    def is_of_a_blob(self) -> bool:
        """Return whether this is the checksum of a blob: game state that lies outside all entities.

        A difference in it can therefore not be traced to an entity.
        """
        return self.member is not None and self.member.form == Form.blob

    @property
    def is_of_tasks(self) -> bool:
        """Return whether this is a checksum of MassBattle's tasks, or of the agents they track.

        Their ids are then those of tasks or agents, and say nothing of which entities exist.
        """
        return self.path[: len(ANY_TASK)] == ANY_TASK

    @property
    def holds_numbers(self) -> bool:
        """Return whether this is the checksum of a member that is a single number, bool or handle.

        A handle is a reference to an entity, recorded as its id. Such a checksum that differs
        proves that the values do, whereas two unlike texts may still count as equal.
        """
        return self.member is not None and self.member.form in (Form.value, Form.handle)

    @cached_property
    def key(self) -> str:
        """Return the lower-case path of the type or member that this checksum covers.

        A recorded frame keeps the values under the same key, so this leads from a checksum to them.
        """
        return path_key(self.path)

    @property
    def type_key(self) -> str:
        """Return the lower-case path of the recorded type that this checksum belongs to.

        When the checksum differs, this says which type's values to read from a frame. A member's
        checksum takes the path from `type_ids`, the checksum of the ids of the entities that have
        its struct. Any other checksum uses its own path.
        """
        return (self.type_ids or self).key


class _PartlyLocal(NamedTuple):
    """The three meanings that the sums of a member with some local bits can have.

    With `SetLocal("Vitals.Flags", 0x30)`, a recorder sums `Flags` twice: with all its bits, and
    without those two. The second sum is 0 until the game has made that call.
    """

    shared_bits: PairedColumn  # the second sums differ
    local_bits: PairedColumn  # only the first do, which is hidden
    any_bits: PairedColumn  # the first differ, and a peer lacks the second, which is unsure


class ColumnPairing:
    """Which column of a client's sums is which of the server's. They are paired by name."""

    def __init__(
        self,
        client: Recording,
        server: Recording,
        settings: Comparison,
        severity: Mapping[str, str],
    ) -> None:
        """Match each checksum in a client's recording with the server's of the same name.

        Peers may store these columns in different orders. Each pair also notes whether the user's
        settings could excuse a difference in it, and types that the peers describe differently
        become `findings`. `severity` is the level that the user gave each rule, if any.
        """
        self._uses, self._file = ColumnUses(settings, severity), client.file
        self.findings: list[Finding] = []  # of types that the peers describe differently
        self.has_unlike_layouts = False  # even where the user ignores that
        self._local, self._hides_local = LocalStateOfPair(client, server), settings.hides_local
        # The keys of the types and members that are hidden since a peer has declared them local.
        self.hidden_as_local = self._local.whole if settings.hides_local else set()
        # For each member with some local bits, the column that stands for its values.
        self.partly_local: list[PairedColumn] = []
        self._with_shared_bits: list[_PartlyLocal] = []
        # The first checksum is of all entities' ids. Each struct type's follow.
        self.entities = self._column(ANY_ENTITY, ENTITY_IDS_COLUMN, ENTITY_IDS_COLUMN)
        self._compares_entities = self._local.count_entities_alike
        self.columns = [self.entities] if self._compares_entities else []
        ours = {layout.key: layout for layout in client.layouts}
        theirs = {layout.key: layout for layout in server.layouts}
        for key, layout in (ours | theirs).items():
            self._add_type(layout, ours.get(key), theirs.get(key))
        self.findings += [
            found for found in self._local.findings() if not self._uses.ignores(found.steps)
        ]
        self._our_numbers = [column.ours for column in self.columns]
        self._their_numbers = [column.theirs for column in self.columns]

    def differing(self, ours: Sequence[int], theirs: Sequence[int]) -> list[PairedColumn]:
        """Return the checksums that differ, given all the client's (`ours`) and the server's.

        Both lists are from one point in time. The result tells which struct types and members have
        desynced. Each struct type also has `type_ids`, a checksum of the ids of the entities that
        have the struct. If that differs, the members were summed over different entities, so their
        checksums prove nothing and are left out.
        """
        our_sums = map(ours.__getitem__, self._our_numbers)
        their_sums = map(theirs.__getitem__, self._their_numbers)
        unequal = dict.fromkeys(compress(self.columns, map(ne, our_sums, their_sums)))
        # The checksums of all ids may be unequal just by the id -1, which is no entity.
        if not entities_differ(ours[ENTITY_IDS_COLUMN], theirs[ENTITY_IDS_COLUMN]):
            unequal.pop(self.entities, None)
        # A member with local bits keeps only the one of its columns that tells what has happened.
        for shared_bits, local_bits, any_bits in self._with_shared_bits:
            both_have_shared_bits = ours[shared_bits.ours] and theirs[shared_bits.theirs]
            unequal.pop(any_bits if both_have_shared_bits else shared_bits, None)
            if shared_bits in unequal or any_bits in unequal:
                unequal.pop(local_bits, None)
        return [column for column in unequal if column.type_ids not in unequal]

    def is_shown_though_local(self, column: PairedColumn) -> bool:
        """Return whether a checksum covers local state, which the user has asked to see."""
        keys = {column.key, column.type_key}
        return not self._hides_local and bool(keys & (self._local.whole | self._local.partly))

    def entities_may_differ(self, differing: Collection[PairedColumn]) -> bool:
        """Return whether one peer may have an entity that the other lacks, by unequal checksums.

        `differing` has those, from one point in time. Usually the checksum of all entity ids tells.
        But it leaves out local types, which the user may ask to see, or peers may not agree on.
        """
        if self.entities in differing or not self._compares_entities:
            return True
        shown_local = self._local.whole - self.hidden_as_local
        return any(column.is_of_a_type and column.key in shown_local for column in differing)

    @cached_property
    def by_numbers(self) -> Mapping[tuple[int, int], list[PairedColumn]]:
        """Return the paired checksums by their column numbers in the client's and server's file.

        Comparing the files' raw bytes gives only those numbers, and this leads back to the member.
        Only a member with local bits can have two entries under the same numbers.
        """
        by_numbers = defaultdict(list)
        for column in self.columns:
            by_numbers[column.ours, column.theirs].append(column)
        return by_numbers

    def _column(
        self,
        path: Path,
        ours: int,
        theirs: int,
        member: RecordedMember | None = None,
        type_ids: PairedColumn | None = None,
    ) -> PairedColumn:
        """Return an object that links a client's checksum to the server's of the same thing.

        The object also says whether a setting could excuse a difference. `ours` and `theirs` are
        the checksum's index among the client's checksums and among the server's. `path` names what
        was summed. For a struct's member, `member` describes it, and `type_ids` is the checksum of
        the ids of the entities with that struct. A checksum of entity ids has neither.
        """
        column = PairedColumn(path, ours, theirs, *self._uses.of(path, member), member, type_ids)
        if self.hidden_as_local and self.hidden_as_local & {column.key, column.type_key}:
            return replace(column, use=Use.hidden, why="")
        return column

    def _add_type(self, layout: Layout, ours: Layout | None, theirs: Layout | None) -> None:
        """Add the checksums of one recorded type to those compared between the peers.

        `ours` and `theirs` are the client's and the server's description of the type, or None for a
        peer that lacks it. `layout` is one that is not None. A blob, state outside entities, has a
        single checksum. Any other type is a struct of an entity's data. It has a checksum over the
        ids of the entities that carry it, and a checksum for each member.
        """
        if layout.is_blob:
            blob = self._column(
                layout.path,
                ours=ours.member_columns[0] if ours else ABSENT,
                theirs=theirs.member_columns[0] if theirs else ABSENT,
                member=layout.members[0],
            )
            self.columns.append(blob)
            return
        type_ids = self._column(
            layout.path,
            ours=ours.ids_column if ours else ABSENT,
            theirs=theirs.ids_column if theirs else ABSENT,
        )
        self.columns.append(type_ids)
        if ours and theirs:
            self._add_members(ours, theirs, type_ids)

    def _add_members(self, ours: Layout, theirs: Layout, type_ids: PairedColumn) -> None:
        """Add the checksum of each member that both peers' struct type has to those compared.

        `ours` and `theirs` are the client's and the server's description of the type, and
        `type_ids` is the checksum of its entities' ids. If the descriptions differ, `findings`
        tells the user so.
        """
        is_alike = _shape(ours) == _shape(theirs)
        our_numbers = dict(zip(map(_name_and_kind, ours.members), ours.member_columns, strict=True))
        for member, their_number in zip(theirs.members, theirs.member_columns, strict=True):
            our_number = our_numbers.get(_name_and_kind(member))
            # In another layout, the undescribed bytes at one offset are not the same thing.
            if our_number is not None and (is_alike or member.form != Form.undescribed):
                path = theirs.path_of(member)
                self._add_member(self._column(path, our_number, their_number, member, type_ids))
        if not is_alike:
            self.has_unlike_layouts = True
            if theirs.key not in self.hidden_as_local:
                self.findings += self._layout_findings(ours, theirs)

    def _add_member(self, column: PairedColumn) -> None:
        """Add a member's checksum, `column`, to those compared, and any that omits its local bits.

        Where both peers have that second checksum, it judges the member's other bits. Elsewhere a
        difference is in doubt until the values are seen, as when the user ignores some bits.
        """
        has_local_bits = self._local.partly and column.key in self._local.partly
        if not (has_local_bits and self._hides_local) or column.use is Use.hidden:
            self.columns.append(column)
            return
        column = replace(column, has_local_bits=True)
        shared = self._local.shared_bits(column.key)
        why = "a SetLocal that came later" if shared else "local bits that only one peer declares"
        any_bits = replace(column, use=Use.unsure, why=why)
        self.partly_local.append(any_bits)
        if not (shared and shared.cover_the_match):
            self.columns.append(any_bits)
        if shared:
            use, why = self._uses.of(column.path, column.member, shared.local_mask)
            shared_bits = replace(
                column,
                ours=shared.ours,
                theirs=shared.theirs,
                use=use,
                why=why,
                omitted_bits=shared.local_mask,
            )
            local_bits = replace(column, use=Use.hidden, why="")
            self.columns += shared_bits, local_bits
            self._with_shared_bits.append(_PartlyLocal(shared_bits, local_bits, any_bits))

    def _layout_findings(self, ours: Layout, theirs: Layout) -> Iterator[Finding]:
        """Yield what to tell the user about a type that client and server describe differently.

        `ours` is the client's description of the struct, and `theirs` the server's. A member that
        one lacks or has with another data type cannot be compared, and is an error unless the user
        ignores it or it is local. If only offsets differ, there is one warning.
        """
        our_members, their_members = _described_members(ours), _described_members(theirs)
        kinds_differ = False
        for key, member in (our_members | their_members).items():
            our_label = our_members[key].label if key in our_members else "no such member"
            their_label = their_members[key].label if key in their_members else "no such member"
            if our_label == their_label:
                continue
            kinds_differ, path = True, theirs.path_of(member)
            if not (self._uses.ignores(path) or key in self.hidden_as_local):
                message = (
                    f"client has {our_label}, server {their_label}, so it was not compared; "
                    "use one build"
                )
                yield finding_at("layout-differs", self._file, path, message)
        if not kinds_differ and not self._uses.ignores(theirs.path):
            sizes = f"client {ours.size} bytes, server {theirs.size}"
            message = f"its members lie at other offsets ({sizes}), so only they were compared"
            warning = finding_at("layout-differs", self._file, theirs.path, message)
            warning.severity = "warning"
            yield warning


@lru_cache(maxsize=64)
def entities_differ(ours: int, theirs: int) -> bool:
    """Return whether two peers' checksums of all entity ids show that their entities differ.

    `ours` is the client's and `theirs` the server's. It is False if only the id -1 sets them apart,
    since that marks data of no entity. Such data is reported under its own struct type, which the
    user may ignore.
    """
    return ours != theirs and with_no_id(ours) != theirs and with_no_id(theirs) != ours


def column_runs(columns: Iterable[PairedColumn]) -> list[ColumnRun]:
    """Return these checksums as few ranges of columns that are adjacent in both peers' recordings.

    A whole range can be compared as one slice of bytes, which is far quicker than a column at a
    time. Each of `columns` has its number in the client's recording (`ours`) and the server's, or
    `ABSENT` where a peer lacks it.
    """
    numbers = []
    for column in columns:
        numbers.append((column.ours, column.theirs))
        # After the checksum of a type's entity ids comes their count. It differs only if they do,
        # and leaving it out would break the range.
        if column.is_of_a_type and ABSENT not in numbers[-1]:
            numbers.append((column.ours + 1, column.theirs + 1))
    runs: list[ColumnRun] = []
    for ours, theirs in sorted(numbers):
        last = runs[-1] if runs else ColumnRun(ABSENT, ABSENT, 0)
        follows_last = (ours, theirs) == (last.ours + last.length, last.theirs + last.length)
        if follows_last and ABSENT not in (last.ours, last.theirs):
            runs[-1] = last._replace(length=last.length + 1)
        else:
            runs.append(ColumnRun(ours, theirs, 1))
    return runs


def _name_and_kind(member: RecordedMember) -> tuple[str, str]:
    """Return a recorded struct member's dotted name in lower case, and its data type in words.

    Two peers' checksums of a member are compared only if both of these agree.
    """
    return ".".join(member.names).lower(), member.label


def _shape(layout: Layout) -> set[tuple[object, ...]]:
    """Return the name, data type, offset and size of each member of a recorded type.

    These are all equal in one build of a game, so comparing them shows peers with different builds.
    """
    return {(_name_and_kind(member), member.offset, member.size) for member in layout.members}


def _described_members(layout: Layout) -> dict[str, RecordedMember]:
    """Return a recorded type's named members by lower-case path, for comparing two peers' builds.

    Bytes that the game did not describe to its recorder, such as padding, are left out.
    """
    members = zip(layout.member_keys, layout.members, strict=True)
    return {key: member for key, member in members if member.form != Form.undescribed}
