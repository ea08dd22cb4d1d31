"""Moves a value to another place in its record, and makes any parent that it needs there."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from mbsnap.comparison.comparer import same
from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import NOT_EDITABLE, Edits
from mbsnap.editing.removal import parts_named
from mbsnap.findings import Finding, finding
from mbsnap.formats.file_spelling import FileSpelling
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.migration.numbers import insert_numbers
from mbsnap.migration.parents import Parents, UnknownType
from mbsnap.schema.moves import Move
from mbsnap.snapshot import Snapshot
from mbsnap.values.describe import brief
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.naming import preceding
from mbsnap.values.paths import Pattern, is_member_step, member_name, printed
from mbsnap.values.places import Group, Place
from mbsnap.values.records import Numbered
from mbsnap.values.selection import holders, matching, selects_any

Level = list[Numbered]  # the places that some steps lead to. A number stands for one move


class _Source(NamedTuple):
    group: Group
    row: int


def plan_move(snapshot: Snapshot, move: Move, later: Sequence[Move]) -> tuple[Edits, list[Finding]]:
    # A move that makes room for a later one has been made, if that one has.
    followers = [one.source.steps for one in later if _is_same(one.target, move.source)]
    if not followers or any(selects_any(snapshot.root.group, steps) for steps in followers):
        is_final = not any(_is_same(one.source, move.target) for one in later)
        mover = _Mover(snapshot, move, is_final, makes_room=bool(followers))
        if findings := mover.counted.findings():
            return mover.edits, findings
    pattern = f"{move.source.text}={move.target.text}"
    message = f"--move {pattern} matches nothing that has to move"
    note = finding("unused-move", snapshot.file, "", message, pattern=pattern)
    return Edits(snapshot.document), [note]


def _is_same(a: Pattern, b: Pattern) -> bool:
    return a.text.lower() == b.text.lower()


class _Mover:
    def __init__(self, snapshot: Snapshot, move: Move, is_final: bool, makes_room: bool) -> None:
        self.snapshot, self.move = snapshot, move
        self.is_final, self.makes_room = is_final, makes_room
        self.spelling = FileSpelling(snapshot.root.group)
        self.edits, self.counted = (
            Edits(snapshot.document),
            CountedFindings(snapshot.file, by_fragment=True),
        )
        old, new = (side.steps[count:] for side, count in zip(move, move.anchors, strict=True))
        sources, targets = self.anchors()
        # A member may become a struct that holds it, or the other way round.
        self.wraps = sources is targets and _starts_with(new, old)
        self.unwraps = sources is targets and _starts_with(old, new)
        self.waiting = {
            number: _Source(group, row)
            for group, numbers in _levels(sources, old)[-1]
            if self.is_old(group, new[len(old) :])
            for row, number in enumerate(numbers)
        }
        self.moved: dict[Group, list[int]] = defaultdict(list)
        levels = (
            _levels(targets, new[: len(old) - 1] if self.wraps else new) if self.waiting else []
        )
        for depth, level in reversed(list(enumerate(levels))):
            for group, numbers in level:
                rows = {
                    row: self.waiting.pop(one)
                    for row, one in enumerate(numbers)
                    if one in self.waiting
                }
                if rows and depth < len(new):
                    self.into(group, rows, new[depth:])
                elif rows:
                    self.onto(group, rows)
        for source in self.waiting.values():
            self.conflict(source, f"nothing at {move.target.text} pairs with it")
        for group, taken in self.moved.items():
            self.take_out(group, taken)

    def anchors(self) -> tuple[Level, Level]:
        """What the wildcards match in each path, numbered alike where they pair."""
        old, new = (
            side.steps[:count] for side, count in zip(self.move, self.move.anchors, strict=True)
        )
        root, level, count = self.snapshot.root.group, [], 0
        if [*map(str.lower, old)] == [*map(str.lower, new)]:
            for group in holders(root, old):
                level.append(Numbered(group, range(count, count := count + len(group))))
            return level, level
        known: dict[tuple[str, ...], int] = {}

        def numbered(steps: list[str]) -> Iterator[Numbered]:
            for group in matching(root, steps):
                keys = (
                    tuple(
                        step.text.lower()
                        for step, own in zip(path, steps, strict=True)
                        if own == "[*]"
                    )
                    for path in group.paths(range(len(group)))
                )
                yield Numbered(group, [known.setdefault(key, len(known)) for key in keys])

        return list(numbered(old)), list(numbered(new))

    def is_old(self, group: Group, inner: Sequence[str]) -> bool:
        """Not what an earlier run has moved there, so that a second run changes nothing."""
        if self.wraps and isinstance(group.sample, Struct):
            return group.sample.get(member_name(inner[0])) is None
        return self.unwraps or not self.move.target.names(group.fragment_pattern)

    def conflict(self, source: _Source, message: str) -> None:
        self.counted.add("move-conflict", source.group, [], message, [source.row])

    def into(self, holder: Group, rows: dict[int, _Source], steps: Sequence[str]) -> None:
        """The first of the steps leads to nothing yet."""
        sample, parents = holder.sample, Parents(holder, self.spelling)
        is_member = isinstance(sample, Struct) and is_member_step(steps[0])
        if not (is_member or isinstance(sample, List)):
            for source in rows.values():
                self.conflict(
                    source, f"{printed(holder.fragment_pattern)} cannot hold a {steps[0]}"
                )
            return
        if not self.edits.can_edit(sample):
            raise self.edits.refusal(
                Place(holder, next(iter(rows))), f"the new place {NOT_EDITABLE}"
            )
        try:
            if self.is_final:
                parents.require_declared(holder.type, steps)
            if isinstance(sample, Struct):
                self.insert(holder, sample, rows, steps, parents)
            else:
                for row, source in rows.items():
                    item = parents.item(steps, self.taken(source))
                    place = Place(holder, row)
                    self.edits.insert_item(place, place.size, item)
        except UnknownType as error:
            raise self.edits.refusal(Place(holder, next(iter(rows))), str(error)) from None

    def insert(
        self,
        holder: Group,
        sample: Struct,
        rows: dict[int, _Source],
        steps: Sequence[str],
        parents: Parents,
    ) -> None:
        name, type_ = holder.type.child(member_name(steps[0]))
        position = sample.shape.find(name)
        key = parents.spell(name) if position is None else sample.names[position]
        after = preceding(sample.names, holder.type, name) if position is None else key
        removals = set() if position is None else {key}

        def insert(leaf: Value) -> Insert:
            return Insert(key, parents.around(type_, steps[1:], leaf), after)

        by_group: dict[Group, dict[int, int]] = defaultdict(dict)
        for row, source in rows.items():
            by_group[source.group][row] = source.row
        for group, some in by_group.items():
            if (
                group.sample.columns
                and group.sample.codec.source.dialect != sample.codec.source.dialect
            ):
                cause = "only a number, bool or text can move between bodies of different formats"
                raise self.edits.refusal(Place(group, next(iter(some.values()))), cause)
            if parents.takes_any_number(type_, steps[1:], Place(group)):
                found = group.batch.scalars()
                numbers = {row: found[at] for row, at in some.items()}
                insert_numbers(self.edits, holder, numbers, group.sample.codec, insert, removals)  # type: ignore[arg-type]
                self.moved[group] += some.values()
            else:
                for row, at in some.items():
                    inserts = [insert(self.taken(_Source(group, at)))]
                    self.edits.change(holder, StructEdit(inserts, removals=removals), [row])

    def onto(self, target: Group, rows: dict[int, _Source]) -> None:
        """Both places hold a value. The new one must be at its default, or equal to the old."""
        holder, free = target.parent, {}
        assert holder and isinstance(holder.sample, Struct)
        for row, source in rows.items():
            place = Place(target, row)
            if self.may_replace(place, source):
                if self.edits.can_edit(holder.sample):
                    free[target.owner(row)] = source
                else:
                    self.edits.replace(place, self.taken(source))
        if free:
            parents = Parents(holder, self.spelling)
            self.insert(holder, holder.sample, free, self.move.target.steps[-1:], parents)

    def may_replace(self, place: Place, source: _Source) -> bool:
        old, new = Place(*source).value, place.value
        if self.unwraps:
            around = Place(*source).group.lineage()[len(place.group.lineage()) - 1 : -1]
            if all(len(one.sample.columns[0]) == 1 for one in around):
                return True
            self.conflict(source, f"{printed(place.path)} has other members, which would be lost")
            return False
        is_same = partial(same, type_=place.type, client=self.snapshot, server=self.snapshot)
        if _is_default(source.group, old, is_same):
            # A member that is still declared gets its default back, which must not move again.
            return False
        target = printed(place.group.fragment_pattern)
        if self.is_still_saved(source.group) and not self.makes_room:
            cause = f"it is still declared, and the file has {target} too, so it may be current"
            self.conflict(source, f"{cause}; leave the move out, or use `mbsnap edit --set`")
            return False
        if _is_default(place.group, new, is_same) or is_same(new, old):
            return True
        holdings = f"it holds {brief(old)} and {target} holds {brief(new)}"
        self.conflict(source, f"{holdings}; remove the wrong one")
        return False

    def is_still_saved(self, member: Group) -> bool:
        assert member.parent and member.key
        return self.snapshot.schema.saves(member.parent.type, member.key)

    def taken(self, source: _Source) -> Value:
        self.moved[source.group].append(source.row)
        return Place(*source).as_recorded

    def take_out(self, group: Group, rows: list[int]) -> None:
        holder, rows = group.parent, sorted(rows)
        assert holder and group.key
        if not self.edits.can_edit(holder.sample):
            raise self.edits.refusal(Place(group, rows[0]), f"the value {NOT_EDITABLE}")
        if not (self.wraps or self.unwraps):
            self.edits.change(
                holder, StructEdit(removals={group.key}), list(map(group.owner, rows))
            )
        self.counted.add("relocated", group, [], f"moves to {self.move.target.text}", rows)


def _is_default(group: Group, value: Value, is_same: Callable[[Value, Value], bool]) -> bool:
    member = group.parent.type.member(group.key) if group.parent and group.key else None
    return bool(member and member.is_defaulted and is_same(value, member.default_value))


def _starts_with(steps: Sequence[str], start: Sequence[str]) -> bool:
    return [*map(str.lower, steps[: len(start)])] == [*map(str.lower, start)]


def _levels(start: Level, steps: Sequence[str]) -> list[Level]:
    levels = [start]
    for step in steps:
        parts = (
            (part, numbers) for group, numbers in levels[-1] for part in parts_named(group, step)
        )
        levels.append(
            [
                Numbered(part, [numbers[part.owner(row)] for row in range(len(part))])
                for part, numbers in parts
            ]
        )
    return levels
