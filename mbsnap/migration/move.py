"""Moves a value to another place in its record, and makes any parent that it needs there.

With --move "Units[*].Speed=Units[*].Motion.Max":

    before  {"Units": [{"Hp": 5, "Speed": 600}]}
    after   {"Units": [{"Hp": 5, "Motion": {"Max": 600}}]}

A move may also wrap a member in a struct of the same name (Speed=Speed.Max), or unwrap one
(Speed.Max=Speed). Running a move a second time changes nothing.

The old place of a value is called its source here, and the new place its target.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from mbsnap.comparison.comparer import same
from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import NOT_EDITABLE, Edits
from mbsnap.findings import Finding, finding
from mbsnap.formats.file_spelling import FileSpelling
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.migration.move_pairing import levels_below, paired_anchors, starts_with
from mbsnap.migration.numbers import insert_numbers
from mbsnap.migration.parents import CannotMakeParent, Parents
from mbsnap.schema.moves import Move
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import Type
from mbsnap.values.describe import brief
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.naming import preceding
from mbsnap.values.paths import Pattern, is_member_step, member_name, printed
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import selects_any

_Arrivals = dict[int, Place]  # for some rows of a group, the source of the value that each gets


def plan_move(snapshot: Snapshot, move: Move, later: Sequence[Move]) -> tuple[Edits, list[Finding]]:
    """Return the edits that make one move, and the findings that report it or its conflicts.

    `later` are the moves that follow it. A move with nothing to do gets an `unused-move` finding.
    """
    # In "B=C" and then "A=B", the first makes room for the second. A file without A has had both,
    # so its B must stay.
    followers = [other for other in later if _is_same_path(other.target, move.source)]
    is_already_made = bool(followers) and not any(
        selects_any(snapshot.root.group, follower.source.steps) for follower in followers
    )
    if not is_already_made:
        is_final = not any(_is_same_path(other.source, move.target) for other in later)
        mover = _Mover(snapshot, move, is_final=is_final, makes_room=bool(followers))
        mover.plan()
        if findings := mover.counted.findings():
            return mover.edits, findings
    pattern = f"{move.source.text}={move.target.text}"
    message = f"--move {pattern} matches nothing that has to move"
    unused = finding("unused-move", snapshot.file, "", message, pattern=pattern)
    return Edits(snapshot.document), [unused]


def _is_same_path(one: Pattern, other: Pattern) -> bool:
    """Return whether two patterns are spelled the same, in any letter case."""
    return one.text.lower() == other.text.lower()


class _Mover:
    """Plans one move into `edits`, and reports it and any conflicts in `counted`."""

    def __init__(self, snapshot: Snapshot, move: Move, *, is_final: bool, makes_room: bool) -> None:
        """Pair the records that the move applies to.

        `is_final` says that no later move takes the value on, so its target must be declared.
        `makes_room` says that a later move puts another value where this one was.
        """
        self.edits = Edits(snapshot.document)
        self.counted = CountedFindings(snapshot.file, by_fragment=True)
        self._snapshot, self._move = snapshot, move
        self._is_final, self._makes_room = is_final, makes_room
        self._spelling = FileSpelling(snapshot.root.group)
        self._moved_rows: dict[Group, list[int]] = defaultdict(list)  # of the sources

        self._old_anchors, self._new_anchors = paired_anchors(snapshot.root.group, move)
        old_length, new_length = move.anchors
        self._old_steps = move.source.steps[old_length:]  # both lead on from the anchors
        self._new_steps = move.target.steps[new_length:]
        shares_anchors = self._old_anchors is self._new_anchors
        self._wraps = shares_anchors and starts_with(self._new_steps, self._old_steps)
        self._unwraps = shares_anchors and starts_with(self._old_steps, self._new_steps)

    def plan(self) -> None:
        """Find the values to move, put each in its new place, and take it out of the old one."""
        waiting = self._sources()
        if waiting:
            self._deliver(waiting)
        for source in waiting.values():
            self._conflict(source, f"nothing at {self._move.target.text} pairs with it")
        for group, rows in self._moved_rows.items():
            self._take_out(group, sorted(rows))

    def _conflict(self, source: Place, message: str) -> None:
        """Report why the value at this place cannot move. The file is then left as it is."""
        self.counted.add("move-conflict", source.group, [], message, [source.row])

    # Finding the values

    def _sources(self) -> dict[int, Place]:
        """Return the place of each value that has to move, by the number of its anchor."""
        return {
            number: Place(group, row)
            for group, numbers in levels_below(self._old_anchors, self._old_steps)[-1]
            if self._has_yet_to_move(group)
            for row, number in enumerate(numbers)
        }

    def _has_yet_to_move(self, group: Group) -> bool:
        """Return whether values at the old path must move, and are not an earlier run's result."""
        if self._wraps and isinstance(group.sample, Struct):
            inner_step = self._new_steps[len(self._old_steps)]
            return group.sample.get(member_name(inner_step)) is None
        return self._unwraps or not self._move.target.names(group.fragment_pattern)

    # Putting them in their new places

    def _deliver(self, waiting: dict[int, Place]) -> None:
        """Plan each value's new place, from as far along the new path as its record already goes.

        `waiting` has the sources by their anchors' numbers. Those without a partner are left in it.
        """
        steps = self._new_steps
        # The member that is wrapped is no parent to go into. It is replaced, in its holder.
        existing_steps = steps[: len(self._old_steps) - 1] if self._wraps else steps
        levels = levels_below(self._new_anchors, existing_steps)
        for depth in reversed(range(len(levels))):
            for group, numbers in levels[depth]:
                arrivals = {
                    row: waiting.pop(number)
                    for row, number in enumerate(numbers)
                    if number in waiting
                }
                if not arrivals:
                    continue
                if depth < len(steps):
                    self._move_into(group, arrivals, steps[depth:])
                else:
                    self._move_onto(group, arrivals)

    def _move_into(self, holder: Group, arrivals: _Arrivals, steps: Sequence[str]) -> None:
        """Plan to give rows of `holder` a new member or fragment with their arriving value inside.

        `steps` are the rest of the new path, from the holder down to the value.
        """
        sample, parents = holder.sample, Parents(holder, self._spelling)
        takes_member = isinstance(sample, Struct) and is_member_step(steps[0])
        if not (takes_member or isinstance(sample, List)):
            message = f"{printed(holder.fragment_pattern)} cannot hold a {steps[0]}"
            for source in arrivals.values():
                self._conflict(source, message)
            return
        first_holder = Place(holder, next(iter(arrivals)))
        if not self.edits.can_edit(sample):
            raise self.edits.refusal(first_holder, f"the new place {NOT_EDITABLE}")
        try:
            if self._is_final:
                parents.require_declared(holder.type, steps)
            if isinstance(sample, Struct):
                self._set_member(holder, arrivals, steps, parents)
            else:
                self._append_fragment(holder, arrivals, steps, parents)
        except CannotMakeParent as error:
            raise self.edits.refusal(first_holder, str(error)) from None

    def _append_fragment(
        self, lists: Group, arrivals: _Arrivals, steps: Sequence[str], parents: Parents
    ) -> None:
        """Plan to end each list with a new fragment, in which `steps` lead to its value."""
        for row, source in arrivals.items():
            fragment = parents.fragment_around(steps, self._take(source))
            place = Place(lists, row)
            self.edits.insert_item(place, before=place.size, item=fragment)

    def _set_member(
        self, holder: Group, arrivals: _Arrivals, steps: Sequence[str], parents: Parents
    ) -> None:
        """Plan to write the member that the first step names, in some of the structs of `holder`.

        The other steps lead from that member to the arriving value. An old member of that name is
        replaced.
        """
        sample = cast(Struct, holder.sample)
        name, member_type = holder.type.child(member_name(steps[0]))
        position = sample.shape.find(name)
        if position is None:
            key, after = parents.spell(name), preceding(sample.names, holder.type, name)
            removals = set()
        else:
            key = after = sample.names[position]
            removals = {key}

        def member_holding(value: Value) -> Insert:
            """Return the new member, with any parents that the moved value needs around it."""
            return Insert(key, parents.around(member_type, steps[1:], value), after)

        for sources, source_rows in _by_source_group(arrivals).items():
            self._require_same_format(Place(sources, next(iter(source_rows.values()))), sample)
            if parents.can_share_one_edit(member_type, steps[1:], Place(sources)):
                scalars = cast(Sequence[float], sources.batch.scalars())
                numbers = {row: scalars[source_row] for row, source_row in source_rows.items()}
                codec = sources.sample.codec
                insert_numbers(self.edits, holder, numbers, codec, member_holding, removals)
                self._moved_rows[sources] += source_rows.values()
            else:
                for row, source_row in source_rows.items():
                    insert = member_holding(self._take(Place(sources, source_row)))
                    self.edits.change(holder, StructEdit([insert], removals=removals), [row])

    def _require_same_format(self, source: Place, new_holder: Struct) -> None:
        """Raise an error if a container would move into bytes that are encoded in another way."""
        sample = source.group.sample
        if sample.columns and sample.codec.source.dialect != new_holder.codec.source.dialect:
            cause = "only a number, bool or text can move between bodies of different formats"
            raise self.edits.refusal(source, cause)

    def _move_onto(self, targets: Group, arrivals: _Arrivals) -> None:
        """Plan to replace the values that some rows of `targets` hold, where that is safe."""
        holder = targets.parent
        assert holder and isinstance(holder.sample, Struct)
        arrivals_in_holder: _Arrivals = {}
        for row, source in arrivals.items():
            target = Place(targets, row)
            if not self._may_replace(target, source):
                continue
            if self.edits.can_edit(holder.sample):
                arrivals_in_holder[targets.owner(row)] = source
            else:
                self.edits.replace(target, self._take(source))
        if arrivals_in_holder:
            last_step = self._move.target.steps[-1]
            self._set_member(
                holder, arrivals_in_holder, [last_step], Parents(holder, self._spelling)
            )

    def _may_replace(self, target: Place, source: Place) -> bool:
        """Return whether the source's value should replace the one that the target holds.

        It does if the target is at its default or equal to it. Where both values may matter, a
        conflict is reported.
        """
        if self._unwraps:
            return self._may_unwrap(target, source)
        moving, present = source.value, target.value
        if self._is_default(source.group, moving, target.type):
            # A member that is still declared gets its default back, which must not move again.
            return False
        target_path = printed(target.group.fragment_pattern)
        if self._is_still_declared(source.group) and not self._makes_room:
            cause = (
                f"it is still declared, and the file has {target_path} too, so it may be current"
            )
            self._conflict(source, f"{cause}; leave the move out, or use `mbsnap edit --set`")
            return False
        if self._is_default(target.group, present, target.type):
            return True
        if self._are_equal(present, moving, target.type):
            return True
        holdings = f"it holds {brief(moving)} and {target_path} holds {brief(present)}"
        self._conflict(source, f"{holdings}; remove the wrong one")
        return False

    def _may_unwrap(self, wrapper: Place, source: Place) -> bool:
        """Return whether the wrapper holds nothing but the source. If not, report a conflict."""
        wrapper_depth = len(wrapper.group.lineage()) - 1
        around_source = source.group.lineage()[wrapper_depth:-1]
        if all(len(group.sample.columns[0]) == 1 for group in around_source):
            return True
        self._conflict(source, f"{printed(wrapper.path)} has other members, which would be lost")
        return False

    def _is_default(self, members: Group, value: Value, type_: Type) -> bool:
        """Return whether a value of this group equals its member's known default, as a `type_`."""
        if not (members.parent and members.key):
            return False
        member = members.parent.type.member(members.key)
        if member is None or not member.is_defaulted:
            return False
        return self._are_equal(value, member.default_value, type_)

    def _are_equal(self, one: Value, other: Value, type_: Type) -> bool:
        """Return whether a diff would find no difference between two values of this type."""
        return same(one, other, type_, self._snapshot, self._snapshot)

    def _is_still_declared(self, members: Group) -> bool:
        """Return whether a current file would have this member too, according to the schema."""
        assert members.parent and members.key
        return self._snapshot.schema.saves(members.parent.type, members.key)

    # Taking them out of their old places

    def _take(self, source: Place) -> Value:
        """Return the value to write in the new place, and note that it leaves the old one."""
        self._moved_rows[source.group].append(source.row)
        return source.as_recorded

    def _take_out(self, sources: Group, rows: list[int]) -> None:
        """Plan to remove the moved values in these rows from their old structs, and report them."""
        holder = sources.parent
        assert holder and sources.key
        if not self.edits.can_edit(holder.sample):
            raise self.edits.refusal(Place(sources, rows[0]), f"the value {NOT_EDITABLE}")
        is_overwritten = self._wraps or self._unwraps
        if not is_overwritten:
            holder_rows = list(map(sources.owner, rows))
            self.edits.change(holder, StructEdit(removals={sources.key}), holder_rows)
        self.counted.add("relocated", sources, [], f"moves to {self._move.target.text}", rows)


def _by_source_group(arrivals: _Arrivals) -> dict[Group, dict[int, int]]:
    """Return for each group that values come from: the source's row, by the row that it goes to."""
    by_group: dict[Group, dict[int, int]] = defaultdict(dict)
    for row, source in arrivals.items():
        by_group[source.group][row] = source.row
    return by_group
