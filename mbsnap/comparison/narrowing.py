"""A shortcut for the comparer: one pass over many records finds the members that may differ.

It reports nothing. What it cannot show to be equal it hands back, as a lead, to be compared.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from math import copysign
from operator import ne, not_
from typing import NamedTuple, TypeVar

from mbsnap.comparison.lists import ListPairer
from mbsnap.comparison.pairing import name_one_type, pair_members
from mbsnap.values.batches import MIN_ROWS, Batch, batches_of
from mbsnap.values.declared import OPEN, Member, ScalarType, Type
from mbsnap.values.model import Column, List, Pair, Plain, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Path
from mbsnap.values.spelling import type_as_found
from mbsnap.values.steps import fragment_steps, item_steps
from mbsnap.values.wire import FIXED_ARRAY, conflict

LEVELS = 12  # that it descends
_LONGEST = 64  # items in a list that it descends. A longer one gets a pass of its own
_AT_ONCE = 2500  # pairs that are held open

T = TypeVar("T")
Lead = tuple[Value, Value, Member, Path]  # both values, and the steps from the record to them
Leads = dict[int, list[Lead]]  # by the number of the pair, each in the comparer's order


class _Rows(NamedTuple):
    """One side of some pairs."""

    batch: Batch
    rows: Sequence[int]

    def only(self, numbers: Sequence[int]) -> "_Rows":
        return _Rows(self.batch, _picked(self.rows, numbers))


class _Level(NamedTuple):
    member: Member
    steps: Path | None  # None where it only matters which pairs may differ
    depth: int = 0

    def below(self, member: Member, steps: Path | None) -> "_Level":
        return _Level(member, steps, self.depth + 1)


class Narrower:
    def __init__(self, pairer: ListPairer, keys_may_apply: bool) -> None:
        self.pairer, self.schema, self.handles = pairer, pairer.schema, pairer.packer.handles
        self.keys_may_apply = keys_may_apply  # the user's, to lists inside the records
        self._archetypes: dict[tuple[object, ...], Path] = {}

    def leads(
        self, a: Column, b: Column, pairs: Sequence[Pair], type_: Type
    ) -> Iterator[tuple[int, list[Lead]]]:
        """In the order of the pairs, each after the server's position."""
        # A column that is already in batches has nothing more to open.
        at_once = len(pairs) if a.batches or b.batches else _AT_ONCE
        for first in range(0, len(pairs), at_once):
            ours, theirs = zip(*pairs[first : first + at_once], strict=True)
            found = self._sorted((a, ours), (b, theirs), _Level(Member("", type_), ()))
            yield from ((theirs[number], found[number]) for number in sorted(found))

    def _sorted(
        self,
        a: tuple[Column | Batch, Sequence[int]],
        b: tuple[Column | Batch, Sequence[int]],
        level: _Level,
    ) -> Leads:
        (ours, our_rows), (theirs, their_rows) = a, b
        numbers: Sequence[int] = range(len(our_rows))
        if level.depth and isinstance(ours, Column) and isinstance(theirs, Column):
            unproved = self.pairer.differing(ours, theirs, zip(numbers, numbers, strict=True))
            numbers = our_rows = their_rows = [i for i, _ in unproved]
        found: Leads = {}
        for some, x, y in _alike(_batched(ours, our_rows), _batched(theirs, their_rows)):
            found |= _renumbered(self._batches(x, y, level), _picked(numbers, some))
        return found

    def _batches(self, a: _Rows, b: _Rows, level: _Level) -> Leads:
        x, y, declared = a.batch.sample, b.batch.sample, level.member.type
        hits: Sequence[int] = range(len(a.rows))
        if len(hits) < MIN_ROWS or level.depth >= LEVELS or conflict(x.codec.type, y.codec.type):
            pass
        elif isinstance(x, Scalar) and isinstance(y, Scalar):
            if self._are_as_they_seem(x, y, declared):
                hits = self._unequal(*(_picked(one.batch.scalars(), one.rows) for one in (a, b)))
        elif type_ := self._common_type(a.batch, b.batch, declared):
            if isinstance(x, List) and isinstance(y, List):
                return self._lists(a, b, type_, level)
            if isinstance(x, Struct) and isinstance(y, Struct) and self._are_plain(x, y, type_):
                return self._structs(a, b, x, y, type_, level)
        return _whole(a, b, hits, level)

    def _common_type(self, a: Batch, b: Batch, declared: Type) -> Type | None:
        """None where the comparer would first respell either side."""
        ours, theirs = (type_as_found(one, declared, self.schema) for one in (a, b))
        return ours and theirs and (ours if theirs is OPEN else theirs)

    def _are_as_they_seem(self, a: Scalar, b: Scalar, declared: Type) -> bool:
        """Whether scalars like these are the same if Python takes them for equal."""
        forms, kinds = (a.codec.form, b.codec.form), (type(a.value), type(b.value))
        if bytes in kinds or kinds.count(bool) == 1 or "rounded" in forms:
            return False
        is_double = isinstance(declared, ScalarType) and declared.kind == "double"
        return forms.count("double") != 1 or declared is OPEN or is_double

    def _unequal(self, a: Sequence[Plain], b: Sequence[Plain]) -> Sequence[int]:
        everyone = range(len(a))
        hits = set(compress(everyone, map(ne, a, b)))
        if isinstance(a[0], str) and self.handles:  # a struct as text may hold one
            hits.update(at for at in everyone if str(a[at])[-1:] == ")")
        if 0 in a and float in {*map(type, a), *map(type, b)}:  # Python takes -0 for 0
            zeros = (at for at in compress(everyone, map(not_, a)) if a[at] == b[at] == 0)
            hits.update(at for at in zeros if copysign(1, a[at]) != copysign(1, b[at]))  # type: ignore[arg-type]
        return sorted(hits)

    def _are_plain(self, a: Struct, b: Struct, type_: Type) -> bool:
        """Whether comparing them is no more than comparing their members."""
        return not (
            any(pair_members(a.names, b.names, type_).pairing.lone)
            or a.codec.form == "net-id"
            or (self.handles and (self.handles.may_be_one(a) or self.handles.may_be_one(b)))
        )

    def _structs(
        self, a: _Rows, b: _Rows, x: Struct, y: Struct, type_: Type, level: _Level
    ) -> Leads:
        (pairs, _), (_, declared) = pair_members(x.names, y.names, type_)
        ours, theirs = a.batch.by_position(a.rows), b.batch.by_position(b.rows)
        found: Leads = {}
        for i, j in pairs:
            if j != y.shape.type_at or not name_one_type(x.values[i], y.values[j]):
                member, step = declared[j]
                steps = None if level.steps is None else (*level.steps, step)
                _extend(found, self._sorted(ours[i], theirs[j], level.below(member, steps)).items())
        return found

    def _lists(self, a: _Rows, b: _Rows, type_: Type, level: _Level) -> Leads:
        by_lengths: dict[tuple[int, ...], list[int]] = defaultdict(list)
        lengths = (_picked(one.batch.lengths(), one.rows) for one in (a, b))
        for number, both in enumerate(zip(*lengths, strict=True)):
            by_lengths[both].append(number)
        found: Leads = {}
        for (ours, theirs), numbers in by_lengths.items():
            if ours == theirs <= _LONGEST and len(numbers) >= MIN_ROWS:
                below = self._items(a.only(numbers), b.only(numbers), type_, level)
                found |= _renumbered(below, numbers)
            else:
                found |= _whole(a, b, numbers, level)
        return found

    def _items(self, a: _Rows, b: _Rows, type_: Type, level: _Level) -> Leads:
        """Of lists of one length. Where they differ, only fragments surely pair by position."""
        x, y = a.batch[a.rows[0]], b.batch[b.rows[0]]
        is_ordinary = "set" not in (x.codec.form, y.codec.form) and not (
            {"TSet", FIXED_ARRAY} & {type_.name, x.codec.type.name, y.codec.type.name}
        )
        first = next(iter(y.columns[0]), None)
        are_fragments = isinstance(first, Struct) and first.struct_type and is_ordinary
        keeps_leads = are_fragments and level.steps is not None and not self.keys_may_apply
        if x.codec.signature is y.codec.signature and not (keeps_leads or b.batch.is_uniform):
            return _whole(a, b, range(len(a.rows)), level)  # their bytes are known to differ
        item = level.below(Member("", type_.item_type), () if keeps_leads else None)
        sides = zip(a.batch.by_position(a.rows), b.batch.by_position(b.rows), strict=True)
        by_position = [self._sorted(ours, theirs, item) for ours, theirs in sides]
        hits = sorted(set().union(*by_position))
        if level.steps is None or not keeps_leads:
            return _whole(a, b, hits, level)
        found: Leads = {}
        differing = [(at, leads) for at, leads in enumerate(by_position) if leads]
        for number in hits:
            x, y = a.batch[a.rows[number]], b.batch[b.rows[number]]
            if fragments := self._fragments(x.columns[0], y.columns[0], type_.item_type):
                found[number] = [
                    (left, right, member, (*level.steps, fragments[at], *steps))
                    for at, leads in differing
                    if number in leads
                    for left, right, member, steps in leads[number]
                ]
            else:
                found[number] = [(x, y, level.member, level.steps)]
        return found

    def _fragments(self, a: Column, b: Column, type_: Type) -> Path:
        """A step for each item, if both lists hold the same fragments in the same order."""
        archetypes = type_, *a.codecs, *b.codecs
        if known := self._archetypes.get(archetypes):
            return known
        ours, theirs = item_steps([a, b], type_, self.schema)
        if theirs.name != STRUCT_TYPE or ours.keys != theirs.keys:
            return ()
        self.pairer.met_fragments = True
        steps = tuple(map(theirs.__getitem__, range(len(b))))
        if fragment_steps(a) and fragment_steps(b):  # the codecs alone have settled it
            self._archetypes[archetypes] = steps
        return steps


def _whole(a: _Rows, b: _Rows, numbers: Sequence[int], level: _Level) -> Leads:
    """These pairs as leads themselves."""
    if level.steps is None:
        return {number: [] for number in numbers}
    values = (
        (one.batch.copies(_picked(one.rows, numbers)) for one in (a, b)) if numbers else ((), ())
    )
    leads = zip(*values, repeat(level.member), repeat(level.steps))
    return {number: [lead] for number, lead in zip(numbers, leads, strict=True)}


def _batched(values: Column | Batch, rows: Sequence[int]) -> list[tuple[Sequence[int], _Rows]]:
    """Some of the values in batches, each after the numbers of its rows among `rows`."""
    if isinstance(values, Column):
        if len(values.batches or ()) != 1:
            batches = batches_of(values if rows == range(len(values)) else values.take(rows))
            return [(numbers, _Rows(batch, range(len(batch)))) for numbers, batch in batches]
        values = batches_of(values)[0][1]
    return [(range(len(rows)), _Rows(values, rows))] if rows else []


def _alike(
    *sides: list[tuple[Sequence[int], _Rows]],
) -> Iterator[tuple[Sequence[int], _Rows, _Rows]]:
    """The pairs whose values lie in one batch on each side."""
    ours, theirs = sides
    if len(ours) == len(theirs) == 1:
        yield ours[0][0], ours[0][1], theirs[0][1]
        return
    homes = {
        number: (home, at)
        for home, (numbers, _) in enumerate(theirs)
        for at, number in enumerate(numbers)
    }
    for numbers, a in ours:
        by_home: dict[int, list[int]] = defaultdict(list)
        for at, number in enumerate(numbers):
            by_home[homes[number][0]].append(at)
        for home, ats in by_home.items():
            some = _picked(numbers, ats)
            yield some, a.only(ats), theirs[home][1].only([homes[number][1] for number in some])


def _picked(values: Sequence[T], rows: Sequence[int]) -> Sequence[T]:
    return values if rows == range(len(values)) else [values[row] for row in rows]


def _renumbered(leads: Leads, numbers: Sequence[int]) -> Leads:
    return leads if isinstance(numbers, range) else {numbers[at]: one for at, one in leads.items()}


def _extend(found: Leads, more: Iterable[tuple[int, list[Lead]]]) -> None:
    for number, leads in more:
        found[number] = found[number] + leads if number in found else leads
