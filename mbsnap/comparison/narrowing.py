"""A shortcut for the comparer: one pass over many records finds the members that may differ.

It reports nothing. What it cannot show to be equal it hands back, as a lead, to be compared.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from math import copysign
from operator import itemgetter, ne, not_
from typing import NamedTuple, TypeVar

from mbsnap.comparison.lists import ListPairer
from mbsnap.comparison.pairing import name_one_type, pair_members
from mbsnap.values.batches import MIN_ROWS, Batch, batches_of
from mbsnap.values.declared import OPEN, Member, ScalarType, Type
from mbsnap.values.model import Column, List, Pair, Plain, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, Step
from mbsnap.values.spelling import type_as_found
from mbsnap.values.steps import Steps, fragment_steps, item_steps
from mbsnap.values.wire import FIXED_ARRAY, conflict

LEVELS = 12  # that it descends
_LONGEST = 64  # items in a list that it descends. A longer one gets a pass of its own
_AT_ONCE = 2500  # pairs that are held open

T = TypeVar("T")
# The number of a pair of records, both values, and the steps from the records to them.
Lead = tuple[int, Value, Value, Member, Path]
_Side = tuple[Column | Batch, Sequence[int]]  # values, and which of them


class _Pairs(NamedTuple):
    """Pairs of values that lie in one batch on each side."""

    a: Batch
    b: Batch
    a_rows: Sequence[int]
    b_rows: Sequence[int]
    records: Sequence[int]  # that they are in

    def only(self, some: Sequence[int]) -> "_Pairs":
        return _Pairs(self.a, self.b, *(_picked(column, some) for column in self[2:]))


class _Level(NamedTuple):
    leads: list[Lead]  # where it puts them
    member: Member
    steps: Path | None  # None where it only matters which records may differ
    depth: int = 0

    def below(self, member: Member, step: Step) -> "_Level":
        steps = None if self.steps is None else (*self.steps, step)
        return _Level(self.leads, member, steps, self.depth + 1)

    def hand_over(self, pairs: _Pairs) -> None:
        if pairs.records:
            is_named = self.steps is not None
            ours = pairs.a.copies(pairs.a_rows) if is_named else repeat(pairs.a.sample)
            theirs = pairs.b.copies(pairs.b_rows) if is_named else repeat(pairs.b.sample)
            member, steps = repeat(self.member), repeat(self.steps or ())
            self.leads.extend(zip(pairs.records, ours, theirs, member, steps, strict=False))


class Narrower:
    def __init__(self, pairer: ListPairer, keys_may_apply: bool) -> None:
        self.pairer, self.schema, self.handles = pairer, pairer.schema, pairer.packer.handles
        self.keys_may_apply = keys_may_apply  # the user's, to lists inside the records
        self._archetypes: dict[tuple[object, ...], Steps] = {}

    def leads(self, a: Column, b: Column, pairs: Sequence[Pair], type_: Type) -> Iterator[Lead]:
        """In the order in which the comparer would come to them."""
        # A column that is already in batches has nothing more to open.
        at_once = len(pairs) if a.batches or b.batches else _AT_ONCE
        for first in range(0, len(pairs), at_once):
            ours, theirs = zip(*pairs[first : first + at_once], strict=True)
            level = _Level([], Member("", type_), ())
            self._values((a, ours), (b, theirs), range(first, first + len(ours)), level)
            yield from sorted(level.leads, key=itemgetter(0))

    def _values(self, a: _Side, b: _Side, records: Sequence[int], level: _Level) -> None:
        if level.depth and isinstance(a[0], Column) and isinstance(b[0], Column):
            every = zip(a[1], b[1], strict=True)
            unproved = [i for i, _ in self.pairer.differing(a[0], b[0], every)]
            a, b, records = (a[0], unproved), (b[0], unproved), _picked(records, unproved)
        for pairs in _in_batches(a, b, records):
            self._batches(pairs, level)

    def _batches(self, pairs: _Pairs, level: _Level) -> None:
        x, y, declared = pairs.a.sample, pairs.b.sample, level.member.type
        is_worth_it = len(pairs.records) >= MIN_ROWS and level.depth < LEVELS
        if not is_worth_it or conflict(x.codec.type, y.codec.type):
            pass
        elif isinstance(x, Scalar) and isinstance(y, Scalar):
            if self._are_as_they_seem(x, y, declared):
                ours = _picked(pairs.a.scalars(), pairs.a_rows)
                pairs = pairs.only(self._unequal(ours, _picked(pairs.b.scalars(), pairs.b_rows)))
        elif type_ := self._common_type(pairs.a, pairs.b, declared):
            if isinstance(x, List) and isinstance(y, List):
                return self._lists(pairs, type_, level)
            if isinstance(x, Struct) and isinstance(y, Struct) and self._are_plain(x, y, type_):
                return self._structs(pairs, x, y, type_, level)
        return level.hand_over(pairs)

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

    def _structs(self, pairs: _Pairs, x: Struct, y: Struct, type_: Type, level: _Level) -> None:
        (members, _), (_, declared) = pair_members(x.names, y.names, type_)
        ours, theirs = pairs.a.by_position(pairs.a_rows), pairs.b.by_position(pairs.b_rows)
        for i, j in members:
            if j != y.shape.type_at or not name_one_type(x.values[i], y.values[j]):
                self._values(ours[i], theirs[j], pairs.records, level.below(*declared[j]))

    def _lists(self, pairs: _Pairs, type_: Type, level: _Level) -> None:
        ours = _picked(pairs.a.lengths(), pairs.a_rows)
        lengths = zip(ours, _picked(pairs.b.lengths(), pairs.b_rows), strict=True)
        for (length, other), some in _grouped(pairs, lengths):
            if length == other <= _LONGEST and len(some.records) >= MIN_ROWS:
                self._lists_of_one_length(some, length, type_, level)
            else:
                level.hand_over(some)

    def _lists_of_one_length(self, pairs: _Pairs, length: int, type_: Type, level: _Level) -> None:
        """Lists whose items are equal in step are equal. Of others, only fragments pair in step."""
        x, y = pairs.a[pairs.a_rows[0]], pairs.b[pairs.b_rows[0]]
        if x.codec.signature is not y.codec.signature or pairs.b.is_uniform:  # no bytes have told
            trial = level._replace(leads=[], steps=None)
            self._items(pairs, type_, (ANY_ITEM,) * length, trial)
            hit = set(map(itemgetter(0), trial.leads))
            pairs = pairs.only([at for at, record in enumerate(pairs.records) if record in hit])
        first = next(iter(y.columns[0]), None)
        if (
            level.steps is None
            or self.keys_may_apply
            or not (isinstance(first, Struct) and first.struct_type)
            or "set" in (x.codec.form, y.codec.form)
            or {"TSet", FIXED_ARRAY} & {type_.name, x.codec.type.name, y.codec.type.name}
        ):
            level.hand_over(pairs)
            return
        lists = zip(pairs.a.copies(pairs.a_rows), pairs.b.copies(pairs.b_rows), strict=True)
        steps = (self._fragments(a.columns[0], b.columns[0], type_.item_type) for a, b in lists)
        for fragments, some in _grouped(pairs, steps):
            if fragments and len(some.records) >= MIN_ROWS:
                self._items(some, type_, tuple(map(fragments.__getitem__, range(length))), level)
            else:
                level.hand_over(some)

    def _items(self, pairs: _Pairs, type_: Type, steps: Path, level: _Level) -> None:
        ours, theirs = pairs.a.by_position(pairs.a_rows), pairs.b.by_position(pairs.b_rows)
        for step, a, b in zip(steps, ours, theirs, strict=True):
            self._values(a, b, pairs.records, level.below(Member("", type_.item_type), step))

    def _fragments(self, a: Column, b: Column, type_: Type) -> Steps | None:
        """If both lists hold the same fragments in the same order. An archetype shares these."""
        if known := self._archetypes.get(archetypes := (type_, *a.codecs, *b.codecs)):
            return known
        ours, theirs = item_steps([a, b], type_, self.schema)
        if theirs.name != STRUCT_TYPE or ours.keys != theirs.keys or not theirs.are_distinct:
            return None
        self.pairer.met_fragments = True
        if fragment_steps(a) and fragment_steps(b):  # the codecs alone have settled it
            self._archetypes[archetypes] = theirs
        return theirs


def _in_batches(a: _Side, b: _Side, records: Sequence[int]) -> Iterator[_Pairs]:
    ours, theirs = _batched(*a), _batched(*b)
    if len(ours) == len(theirs) == 1:
        yield _Pairs(ours[0][1], theirs[0][1], ours[0][2], theirs[0][2], records)
        return
    homes = {
        at: (batch, row) for ats, batch, rows in theirs for at, row in zip(ats, rows, strict=True)
    }
    for ats, batch, rows in ours:
        partners, their_rows = zip(*map(homes.__getitem__, ats), strict=True)
        mixed = _Pairs(batch, batch, rows, their_rows, _picked(records, ats))
        yield from (some._replace(b=partner) for partner, some in _grouped(mixed, partners))


def _batched(
    values: Column | Batch, rows: Sequence[int]
) -> list[tuple[Sequence[int], Batch, Sequence[int]]]:
    """For each batch: which of `rows` lie in it, and where."""
    if isinstance(values, Column):
        if len(values.batches or ()) != 1:
            batches = batches_of(values.take(rows))
            return [(ats, batch, range(len(batch))) for ats, batch in batches]
        values = batches_of(values)[0][1]
    return [(range(len(rows)), values, rows)] if rows else []


def _grouped(pairs: _Pairs, keys: Iterable[T]) -> Iterator[tuple[T, _Pairs]]:
    groups: dict[T, list[int]] = defaultdict(list)
    for at, key in enumerate(keys):
        groups[key].append(at)
    return ((key, pairs.only(some)) for key, some in groups.items())


def _picked(values: Sequence[T], rows: Sequence[int]) -> Sequence[T]:
    return values if rows == range(len(values)) else [values[row] for row in rows]
