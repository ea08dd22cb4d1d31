"""A shortcut for the comparer: one pass over many records finds the members that may differ.

Say that 10,000 entities each differ in Health.Current. The comparer would open every entity and
every fragment to find that. The narrower reads each member as a column, drops those that it can
prove equal, and hands back the 10,000 pairs of floats as leads.

It reports nothing, and it gives up wherever comparing takes more than looking inside. What it
cannot show to be equal becomes a lead, for the comparer to decide.
"""

from collections.abc import Iterator, Sequence
from itertools import compress, count, repeat
from math import copysign
from operator import itemgetter, ne, not_
from typing import NamedTuple

from mbsnap.comparison.lists import ListPairer
from mbsnap.comparison.paired_batches import PairedBatches, Selection, in_batches, picked
from mbsnap.comparison.pairing import name_one_type, pair_members
from mbsnap.values.batches import MIN_ROWS
from mbsnap.values.declared import OPEN, Member, ScalarType, Type
from mbsnap.values.model import Column, List, Pair, Plain, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, Step
from mbsnap.values.spelling import type_as_found
from mbsnap.values.steps import Steps, fragment_steps, item_steps
from mbsnap.values.wire import FIXED_ARRAY, conflict

LEVELS = 12  # how far below a record the narrower descends
_LONGEST = 64  # items in a list that it descends into. A longer one gets a pass of its own
_AT_ONCE = 2500  # pairs of records that are held open at a time, to bound the memory

# Two values that may differ: the number of their pair of records, the client's value, the server's,
# their member, and the steps from the records to them. It is a plain tuple so that zip can make it.
Lead = tuple[int, Value, Value, Member, Path]
_record_of = itemgetter(0)


class _Level(NamedTuple):
    """The place inside the records that the narrower has come to."""

    leads: list[Lead]  # where the leads of all levels are collected
    member: Member
    steps: Path | None  # from a record to here. None if it only matters which records may differ
    depth: int = 0

    def below(self, member: Member, step: Step) -> "_Level":
        """Return the state of a quick search for differences, one step deeper inside the structs.

        `step` leads there, and `member` declares the values there. What may differ is still
        collected in the same list, `leads`. A search that keeps no path has None for `steps`.
        """
        steps = None if self.steps is None else (*self.steps, step)
        return _Level(self.leads, member, steps, self.depth + 1)

    def hand_over(self, pairs: PairedBatches) -> None:
        """Leave these pairs of a client's and a server's value for the full, slow comparison.

        A quick search through the items of a list does so with whatever it cannot prove equal. Each
        pair is added to `self.leads` as a tuple. That has the number of the list item that the
        values lie in, the two values, their member in the schema, and the path from the item to
        them.
        """
        if not pairs.records:
            return
        # Without a path, the caller only asks which items may differ. One example value, the
        # `sample`, then fills every lead, which spares decoding the real ones.
        needs_values = self.steps is not None
        ours = pairs.ours.copies(pairs.our_rows) if needs_values else repeat(pairs.ours.sample)
        theirs = (
            pairs.theirs.copies(pairs.their_rows) if needs_values else repeat(pairs.theirs.sample)
        )
        member, steps = repeat(self.member), repeat(self.steps or ())
        self.leads.extend(zip(pairs.records, ours, theirs, member, steps, strict=False))


class Narrower:
    """Finds the values that may differ inside the paired records of two lists."""

    def __init__(self, pairer: ListPairer, keys_may_apply: bool) -> None:
        """Prepare a quick bulk search for the values that may differ among many paired structs.

        `pairer` lends the schema and the test for equal bytes. `keys_may_apply` says that the user
        may have chosen an id (--key) for a list inside the structs, so inner lists must be left to
        the full comparison.
        """
        self._pairer, self._schema, self._handles = pairer, pairer.schema, pairer.packer.handles
        self._keys_may_apply = keys_may_apply
        # The path steps to an entity's components, cached for each combination of their types.
        self._archetypes: dict[tuple[object, ...], Steps] = {}

    def leads(
        self, ours: Column, theirs: Column, pairs: Sequence[Pair], type_: Type
    ) -> Iterator[Lead]:
        """Yield the values that may differ inside many paired items, so a diff can skip the rest.

        Each of `pairs` is a position in the client's list (`ours`) and one in the server's, and
        `type_` is the items' declared type. A result, or lead, has the index of its pair, the two
        values, their declaration and the path to them. They come in the order in which a full
        comparison would meet them.
        """
        # Working in chunks bounds the memory, unless a list is already held in bulk form.
        at_once = len(pairs) if ours.batches or theirs.batches else _AT_ONCE
        for first in range(0, len(pairs), at_once):
            our_indexes, their_indexes = zip(*pairs[first : first + at_once], strict=True)
            records = range(first, first + len(our_indexes))
            level = _Level(leads=[], member=Member("", type_), steps=())
            self._values((ours, our_indexes), (theirs, their_indexes), records, level)
            yield from sorted(level.leads, key=_record_of)

    def _values(
        self, ours: Selection, theirs: Selection, records: Sequence[int], level: _Level
    ) -> None:
        """Find which of many pairs of values may differ, for a full comparison to decide later.

        `ours` and `theirs` are the client's and the server's values, each with the indexes to use.
        `records` numbers the list item that each pair lies in. `level` has the path from those
        items to the values, and its list `leads` gets the pairs that may differ. Pairs with equal
        bytes are dropped. The rest are sorted by type and member names, so that each such set is
        searched in bulk.
        """
        (our_values, our_indexes), (their_values, their_indexes) = ours, theirs
        # At the top, the comparer has already dropped the records whose bytes are equal.
        if level.depth and isinstance(our_values, Column) and isinstance(their_values, Column):
            every_pair = zip(our_indexes, their_indexes, strict=True)
            differing = self._pairer.differing(our_values, their_values, every_pair)
            unproved = [index for index, _ in differing]  # such columns are in step with `records`
            ours, theirs = (our_values, unproved), (their_values, unproved)
            records = picked(records, unproved)
        for pairs in in_batches(ours, theirs, records):
            self._batches(pairs, level)

    def _batches(self, pairs: PairedBatches, level: _Level) -> None:
        """Find what may differ in many pairs of values, so that a diff can skip the rest.

        Each of `pairs` is a client's value and the server's, and all pairs have one type and shape.
        `level` has their declaration, their depth, and `leads`, the list to which the possible
        differences are added. Scalars are compared in bulk, and structs and lists are searched
        inside. Where that is unsafe or saves no time, the pairs are added whole, for the full
        comparison to decide.
        """
        # One value from each side shows the type and shape of all.
        ours, theirs, declared = pairs.ours.sample, pairs.theirs.sample, level.member.type
        is_worth_it = len(pairs.records) >= MIN_ROWS and level.depth < LEVELS
        if not is_worth_it or conflict(ours.codec.type, theirs.codec.type):
            level.hand_over(pairs)
            return
        if isinstance(ours, Scalar) and isinstance(theirs, Scalar):
            if _is_equality_enough(ours, theirs, declared):
                pairs = self._unequal_scalars(pairs)
            level.hand_over(pairs)
            return
        type_ = self._common_type(pairs, declared)
        if type_ and isinstance(ours, List) and isinstance(theirs, List):
            self._lists(pairs, type_, level)
        elif (
            type_
            and isinstance(ours, Struct)
            and isinstance(theirs, Struct)
            and self._are_plain(ours, theirs, type_)
        ):
            self._structs(pairs, ours, theirs, type_, level)
        else:
            level.hand_over(pairs)

    def _common_type(self, pairs: PairedBatches, declared: Type) -> Type | None:
        """Return the one type by which many pairs of values can be compared in bulk, or None.

        `pairs` has the client's alike values (`ours`) and the server's (`theirs`). `declared` is
        their type in the schema, which a value that names its own type refines. Return None if
        either side's values must first be converted, as a struct written as text must.
        """
        our_type = type_as_found(pairs.ours, declared, self._schema)
        their_type = type_as_found(pairs.theirs, declared, self._schema)
        if not (our_type and their_type):
            return None
        return our_type if their_type is OPEN else their_type

    def _unequal_scalars(self, pairs: PairedBatches) -> PairedBatches:
        """Return those pairs of a client's and a server's scalar that a diff must still look at.

        They are the unequal ones, and those that may differ though Python finds them equal: 0 and
        -0, or text that may refer to an entity by numbers that each peer picks (a handle).
        """
        ours = picked(pairs.ours.scalars(), pairs.our_rows)
        theirs = picked(pairs.theirs.scalars(), pairs.their_rows)
        everyone = range(len(ours))
        unproved = set(compress(everyone, map(ne, ours, theirs)))
        if isinstance(ours[0], str) and self._handles:  # a struct as text may hold a handle
            unproved.update(index for index in everyone if str(ours[index]).endswith(")"))
        unproved.update(_zeros_of_unlike_sign(ours, theirs))
        return pairs if len(unproved) == len(everyone) else pairs.only(sorted(unproved))

    def _are_plain(self, ours: Struct, theirs: Struct, type_: Type) -> bool:
        """Return whether client's and server's structs like these compare member by member.

        Only then can many be searched in bulk. They cannot if one has a member that the other
        lacks, or if they are players' online ids or references to entities (handles), which have
        rules of their own. `ours` is an example of the client's, `theirs` of the server's, and
        `type_` is their declared type.
        """
        has_lone_members = any(pair_members(ours.names, theirs.names, type_).pairing.lone)
        if has_lone_members or ours.codec.form == "net-id":
            return False
        handles = self._handles
        return not (handles and (handles.may_be_one(ours) or handles.may_be_one(theirs)))

    def _structs(
        self, pairs: PairedBatches, ours: Struct, theirs: Struct, type_: Type, level: _Level
    ) -> None:
        """Search many pairs of structs, member by member, for values that may differ.

        This quick search spares a diff the values that are surely equal. The rest are added to
        `level.leads`, for the full comparison to decide. `level` also has the path to the structs.
        Each of `pairs` is a client's struct and a server's, of the declared `type_`. `ours` and
        `theirs` are one example from each side, and show which members all have.
        """
        (members, _), (_, declared) = pair_members(ours.names, theirs.names, type_)
        our_members = pairs.ours.by_position(pairs.our_rows)
        their_members = pairs.theirs.by_position(pairs.their_rows)
        for our_index, their_index in members:
            # The member that names the struct's type may differ in its package alone.
            is_type_path = their_index == theirs.shape.type_at
            if is_type_path and name_one_type(ours.values[our_index], theirs.values[their_index]):
                continue
            below = level.below(*declared[their_index])
            self._values(our_members[our_index], their_members[their_index], pairs.records, below)

    def _lists(self, pairs: PairedBatches, type_: Type, level: _Level) -> None:
        """Collect what may differ in many pairs of a client's and a server's list.

        This is part of a quick bulk search, which drops what it can prove equal. `level` has the
        search's current path, and in `level.leads` the values left for the full comparison to
        decide. Short lists of equal length are searched inside, and other lists are added to the
        leads whole. `type_` is the lists' declared type.
        """
        our_lengths = picked(pairs.ours.lengths(), pairs.our_rows)
        their_lengths = picked(pairs.theirs.lengths(), pairs.their_rows)
        lengths = zip(our_lengths, their_lengths, strict=True)
        for (our_length, their_length), group in pairs.grouped_by(lengths):
            if our_length == their_length <= _LONGEST and len(group.records) >= MIN_ROWS:
                self._lists_of_one_length(group, our_length, type_, level)
            else:
                level.hand_over(group)

    def _lists_of_one_length(
        self, pairs: PairedBatches, length: int, type_: Type, level: _Level
    ) -> None:
        """Search many pairs of lists, all of `length` items, for values that may differ.

        Each of `pairs` is a client's list and a server's, of the declared `type_`. `level` has the
        path to them, and `level.leads` collects what the full comparison must decide. Lists that
        are equal item by item are dropped. Lists of an entity's fragments (components) are searched
        inside. Any others are collected whole, since their items must first be paired.
        """
        ours, theirs = pairs.ours[pairs.our_rows[0]], pairs.theirs[pairs.their_rows[0]]
        # Lists stored alike may have been sifted by their bytes already. If not, a trial search,
        # which keeps no paths, finds those with any item that may differ.
        bytes_have_told = (
            ours.codec.signature is theirs.codec.signature and not pairs.theirs.is_uniform
        )
        if not bytes_have_told:
            trial = level._replace(leads=[], steps=None)
            self._items(pairs, type_, (ANY_ITEM,) * length, trial)
            unproved = set(map(_record_of, trial.leads))
            pairs = pairs.only([*compress(count(), map(unproved.__contains__, pairs.records))])
        if (
            # A trial need go no deeper, and a user's --key may pair the items in another way.
            level.steps is None
            or self._keys_may_apply
            or not _may_be_fragments(ours, theirs, type_)
        ):
            level.hand_over(pairs)
        else:
            self._fragment_lists(pairs, length, type_, level)

    def _fragment_lists(
        self, pairs: PairedBatches, length: int, type_: Type, level: _Level
    ) -> None:
        """Find in bulk what may differ in many entities' lists of `length` fragments.

        Fragments are components, each of its own struct type. `pairs` has each entity's list on the
        client and on the server, and `type_` is the lists' declared type. `level` is where the
        search stands, and its `leads` collect the values that need the slow, full comparison. Lists
        with the same types in the same order are searched together. The rest go into `leads` whole.
        """
        our_lists = pairs.ours.copies(pairs.our_rows)
        their_lists = pairs.theirs.copies(pairs.their_rows)
        steps_of_each = (
            self._fragment_steps(ours.columns[0], theirs.columns[0], type_.item_type)
            for ours, theirs in zip(our_lists, their_lists, strict=True)
        )
        for steps, group in pairs.grouped_by(steps_of_each):
            if steps and len(group.records) >= MIN_ROWS:
                self._items(group, type_, tuple(map(steps.__getitem__, range(length))), level)
            else:
                level.hand_over(group)

    def _items(self, pairs: PairedBatches, type_: Type, steps: Path, level: _Level) -> None:
        """Collect in `level.leads` what may differ in many pairs of lists, position by position.

        `pairs` has the client's lists and the server's, and `level` is how far the search has come.
        All first items are searched at once, then all second ones, which is quicker than list by
        list. `steps` has the path step for each position, and `type_` is the lists' declared type.
        """
        our_items = pairs.ours.by_position(pairs.our_rows)
        their_items = pairs.theirs.by_position(pairs.their_rows)
        item = Member("", type_.item_type)
        for step, ours, theirs in zip(steps, our_items, their_items, strict=True):
            self._values(ours, theirs, pairs.records, level.below(item, step))

    def _fragment_steps(self, ours: Column, theirs: Column, type_: Type) -> Steps | None:
        """Return the path steps, such as [_structType=Health], to one entity's fragments.

        Fragments are its components, and `ours` and `theirs` are the client's and the server's
        lists of them, declared as `type_`. It is None unless both have distinct types in the same
        order, and so can be compared by position. Where the file's own tags name the types, lists
        of the same types get the very same object, by which the caller groups them. It also notes
        that fragments were met, for the diagnoses that need some.
        """
        # A codec reads one type, so lists with the same codecs can share an answer.
        archetype = (type_, *ours.codecs, *theirs.codecs)
        if known := self._archetypes.get(archetype):
            return known
        our_steps, their_steps = item_steps([ours, theirs], type_, self._schema)
        are_in_step = their_steps.name == STRUCT_TYPE and our_steps.keys == their_steps.keys
        if not (are_in_step and their_steps.are_distinct):
            return None
        self._pairer.met_fragments = True
        if fragment_steps(ours) and fragment_steps(theirs):  # the codecs alone have settled it
            self._archetypes[archetype] = their_steps
        return their_steps


def _is_equality_enough(ours: Scalar, theirs: Scalar, declared: Type) -> bool:
    """Return whether Python's == can prove scalars like `ours` and `theirs` equal.

    They are examples of the client's and the server's values. On True, thousands can be compared at
    once. It is False for bytes, which may hold encoded values, for a bool against a number, and for
    a float that was rounded as text. It is also False if just one side is a double, and the
    schema's type, `declared`, is some other type.
    """
    forms, kinds = (ours.codec.form, theirs.codec.form), (type(ours.value), type(theirs.value))
    if bytes in kinds or kinds.count(bool) == 1 or "rounded" in forms:
        return False
    is_declared_double = isinstance(declared, ScalarType) and declared.kind == "double"
    return forms.count("double") != 1 or declared is OPEN or is_declared_double


def _zeros_of_unlike_sign(ours: Sequence[Plain], theirs: Sequence[Plain]) -> list[int]:
    """Return the indexes at which one side has 0 and the other -0, equal to Python.

    A diff is exact to the bit, so a bulk comparison of the client's values (`ours`) and the
    server's (`theirs`) must keep these.
    """
    if not (0 in ours and float in {*map(type, ours), *map(type, theirs)}):
        return []
    return [
        index
        for index in compress(count(), map(not_, ours))
        if ours[index] == theirs[index] == 0
        and copysign(1, ours[index]) != copysign(1, theirs[index])  # type: ignore[arg-type]
    ]


def _may_be_fragments(ours: Value, theirs: Value, type_: Type) -> bool:
    """Return whether a client's list and the server's may hold an entity's components.

    Components (fragments) pair by their struct type, so many such lists can be searched for
    differences at once. The server's list, `theirs`, must begin with a struct that names its type.
    Neither list may be a set or a C array, whether its file says so or `type_`, the declared type,
    does.
    """
    first = next(iter(theirs.columns[0]), None)
    if not (isinstance(first, Struct) and first.struct_type):
        return False
    type_names = {type_.name, ours.codec.type.name, theirs.codec.type.name}
    is_set = "set" in (ours.codec.form, theirs.codec.form) or "TSet" in type_names
    return not is_set and FIXED_ARRAY not in type_names
