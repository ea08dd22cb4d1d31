"""Decides which item of a client's list is which of the server's.

Items pair by their ids, and fragments by their types. Entities without an id pair by their content.
Any other list is either the same items in another order, or is aligned in order.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import compress, count, starmap
from operator import ne
from typing import NamedTuple

from mbsnap.comparison import recorded_rows
from mbsnap.comparison.alignment import Differing, align, with_lone
from mbsnap.comparison.content_pairing import pair_by_content, pair_equal
from mbsnap.comparison.hidden_entities import hidden_fragments
from mbsnap.comparison.log import CLIENT, SERVER
from mbsnap.comparison.packing import Leaves, Packer
from mbsnap.comparison.pairing import Pairing, in_step, pair_keys, pairing_of
from mbsnap.comparison.settings import Comparison
from mbsnap.values.batches import integers
from mbsnap.values.declared import OPEN, ScalarType, Type
from mbsnap.values.model import Column, Pair
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, printed
from mbsnap.values.steps import ENTITY_ID, Steps, item_steps, keyed_steps
from mbsnap.wording import plural

_MOST_KEYED = 16  # lists of records that are kept for diagnoses, besides the latest
_INSERTIONS_SHOWN = 5  # positions in a message


class Paired(NamedTuple):
    """How the items of a client's list and a server's pair, and what to call them."""

    steps: Sequence[Steps]  # for each side, the path step to each item
    pairing: Pairing
    may_be_reordered: bool = False  # the pairs may be out of order, which is then a warning
    why: str = ""  # a clause for the items that have no partner
    is_permuted: bool = False  # items without ids have changed places, and their order is state
    lookalikes: Sequence[int] = ()  # the server's entities without an id that may be equal


class KeyedLists(NamedTuple):
    """Two lists of records that differ, for a diagnosis to look at."""

    items: tuple[Column, Column]
    steps: Sequence[Steps]
    type: Type  # of the items
    path: Path


class ListPairer:
    """Pairs the lists of two snapshots.

    Its methods take the client's items and the server's, the items' type and the list's path.
    """

    def __init__(
        self,
        settings: Comparison,
        packer: Packer,
        differing: Differing,
        used: set[str],
        are_recorded: bool,
    ) -> None:
        """Prepare to work out which item of a client's list is which of the server's.

        `packer` makes keys from the content of items without ids, and `differing` drops the pairs
        of items whose bytes are equal. `used` collects the text of each --key that takes effect.
        `are_recorded` says that both snapshots are whole frames of recordings.

        `settings` give each --key, the member that is a list's id, and say which lists may have any
        order and which differences are hidden.
        """
        self.settings, self.packer, self.schema = settings, packer, packer.schema
        self.differing, self.used, self.are_recorded = differing, used, are_recorded
        self.met_fragments = False  # some list was paired by its items' types
        self.keyed: list[KeyedLists] = []
        self._entity_lists: set[str] = set()  # the lower-case paths of those that --handle names
        self._entity_depth = -1  # the most steps in any of those
        # Those lists are paired to read their handles, and again to be compared.
        self._known_steps: dict[tuple[Column, Column], Sequence[Steps]] = {}
        self._known_pairings: dict[tuple[Column, Column], Paired] = {}

    def add_entity_list(self, path: Path) -> None:
        """Note that the list at this path holds entities, as a user's --handle pattern has shown.

        A diff then matches its items in any order, even if they have no ids.
        """
        self._entity_lists.add(printed(path).lower())
        self._entity_depth = max(self._entity_depth, len(path))

    def holds_entities(self, path: Path) -> bool:
        """Return whether the user's --handle says that the list at this path holds entities.

        That option names where entities keep the numbers that refer to them. The list's items then
        pair in any order, and references to them can be compared.
        """
        return bool(self._entity_lists) and printed(path).lower() in self._entity_lists

    def steps(self, ours: Column, theirs: Column, type_: Type, path: Path) -> Sequence[Steps]:
        """Return the path step, such as [UniqueID=7], to each item of two lists.

        `ours` is the client's list and `theirs` the server's. Items pair by these steps, and
        reports name them so. The user's --key for the list at `path` comes before the items' own
        ids. `type_` is the items' declared type.
        """
        if steps := self._known_steps.get((ours, theirs)):
            return steps
        key = self.settings.key(path) if self.settings.keys else None
        if key and (steps := keyed_steps([ours, theirs], key.member, type_, self.schema)):
            self.used.add(key.text)
        steps = steps or self._own_steps(ours, theirs, type_, path)
        # A list of entities is asked for twice: to resolve references, and to compare it.
        if len(path) <= self._entity_depth and self.holds_entities(path):
            self._known_steps[ours, theirs] = steps
        return steps

    def _own_steps(self, ours: Column, theirs: Column, type_: Type, path: Path) -> Sequence[Steps]:
        """Return the path step to each client's and server's list item, where no --key applies.

        --key is the user's own choice of id. Without it, a step is by id, as in [UniqueID=7], or
        else by struct type or by position. Items pair by these steps, and reports name them so.
        `type_` is the items' declared type, and `path` is the list's.

        `ours` holds the client's items and `theirs` the server's, and the result has their steps in
        that order.
        """
        lists = [ours, theirs]
        # Frames of a recorded match keep their entities and components in no order.
        if self.are_recorded and recorded_rows.is_entity_list(path):
            return [recorded_rows.entity_steps(items, type_, self.packer) for items in lists]
        if self.are_recorded and recorded_rows.is_fragment_list(path):
            return [recorded_rows.fragment_steps(items, type_, self.packer) for items in lists]
        steps = item_steps(lists, type_, self.schema)
        if steps[SERVER].name == ENTITY_ID and _may_be_fragments(path):
            # A fragment (component) may repeat its entity's id, and is still known by its type.
            by_type = [Steps.by(STRUCT_TYPE, items, type_, self.schema) for items in lists]
            if all(side.are_distinct for side in by_type):
                return by_type
        return steps

    def displaced(self, ours: Column, theirs: Column, type_: Type, path: Path) -> list[int]:
        """Return where the client's and server's lists differ, if only their order does.

        Example: [1, 2, 3] and [2, 1, 3] give [0, 1]. This quick test spares lists of integers the
        slow pairing of their items, whose declared type is `type_`. It gives [] for any other
        lists, and where a setting for `path` may excuse their order or bits.
        """
        if len(ours) != len(theirs) or not (type_ is OPEN or _is_integer(type_)):
            return []
        our_numbers = integers(ours)
        their_numbers = integers(theirs) if our_numbers else ()
        if not our_numbers or sorted(our_numbers) != sorted(their_numbers):
            return []
        settings = self.settings
        may_have_any_order = settings.any_order and settings.patterns_allowing_any_order(path)
        has_hidden_bits = settings.bits and self.packer.hiding.mask((*path, ANY_ITEM)) is not None
        if may_have_any_order or has_hidden_bits:
            return []
        return list(compress(count(), map(ne, our_numbers, their_numbers)))

    def pair(
        self, ours: Column, theirs: Column, type_: Type, path: Path, is_fixed: bool = False
    ) -> Paired:
        """Return which item of the client's list at `path`, `ours`, is which of the server's.

        A diff can then compare like with like. Items pair by id or type if they have one, and else
        by content or order. `type_` is their declared type. `is_fixed` marks a C array, whose items
        pair by position unless they have ids.
        """
        if paired := self._known_pairings.get((ours, theirs)):
            return paired
        our_steps, their_steps = steps = self.steps(ours, theirs, type_, path)
        # Note for the diagnoses that there are components, or a list that may hold entities.
        if their_steps.name == STRUCT_TYPE:
            self.met_fragments = True
        elif all(step.kind == "member" for step in path) and not getattr(type_, "identity", ""):
            self._keep_for_diagnoses(KeyedLists((ours, theirs), steps, type_, path))

        # Frames of a recorded match keep their entities and fragments (components) in no order.
        if self.are_recorded:
            rows = recorded_rows.RowPairer(ours, theirs, type_, path, self.packer)
            if recorded_rows.is_fragment_list(path):
                return Paired(steps, rows.fragments(steps))
            if recorded_rows.is_entity_list(path) and not self.settings.key(path):
                return Paired(steps, rows.entities(steps))
        # `name` is the member that serves as the items' id, and `loose` the items that lack one.
        is_unordered = not their_steps.name and (
            self.holds_entities(path) or self.settings.patterns_allowing_any_order(path)
        )
        if our_steps.loose or their_steps.loose or is_unordered:
            paired = self._by_id_or_content(ours, theirs, steps, type_, path)
            if (ours, theirs) in self._known_steps:
                self._known_pairings[ours, theirs] = paired
            return paired
        if their_steps.name:
            pairing = pair_keys(our_steps.keys, their_steps.keys)
            return Paired(steps, pairing, may_be_reordered=our_steps.keys != their_steps.keys)
        if is_fixed:
            return Paired(steps, _by_position(len(ours), len(theirs)))
        return self._without_ids(ours, theirs, steps, type_, path)

    def _keep_for_diagnoses(self, lists: KeyedLists) -> None:
        """Remember a client's and a server's list in `keyed`, replacing any at that path.

        After the diff, they are searched for causes of a desync, such as ids that an extra spawn
        has shifted. Only a few are kept.
        """
        others = [known for known in self.keyed if known.path != lists.path]
        self.keyed = [*others[:_MOST_KEYED], lists]

    def _without_ids(
        self, ours: Column, theirs: Column, steps: Sequence[Steps], type_: Type, path: Path
    ) -> Paired:
        """Return which client's item (in `ours`) is which server's (in `theirs`).

        It is for a list without ids whose order matters. The two hold the same items in another
        order, or else they are aligned around insertions, so that one change gives one difference.
        `steps`, each side's path steps to its items, is passed on. `type_` is the items' declared
        type, and `path` is the list's.
        """
        if pairs := self._permutation(ours, theirs, type_, path):
            return Paired(steps, Pairing(pairs, ((), ())), is_permuted=any(starmap(ne, pairs)))
        if len(ours) == len(theirs) and self.settings.tolerances:
            # Drift that the tolerance hides could look like an insertion and a removal.
            return Paired(steps, _by_position(len(ours), len(theirs)))
        pack_ours = partial(self.packer.pack, CLIENT, type_=type_, path=path)
        pack_theirs = partial(self.packer.pack, SERVER, type_=type_, path=path)
        pairing = align(ours, theirs, pack_ours, pack_theirs, self.differing)
        return Paired(steps, pairing, why=_insertions(pairing))

    def _permutation(
        self, ours: Column, theirs: Column, type_: Type, path: Path
    ) -> list[Pair] | None:
        """Return the positions of equal items, if the list `ours` is `theirs` reordered.

        The first is the client's and the second the server's. Example: [A, B, C] against [B, C, A],
        which is reported as one change. Return None if it is no reordering, if at most one position
        differs, or if it is better to report the differences position by position. `type_` is the
        items' declared type, and `path` is the list's.
        """
        if len(ours) != len(theirs):
            return None
        unproved = self.differing(ours, theirs, in_step(len(ours)).pairs)
        if len(unproved) < 2:
            return None
        positions = [index for index, _ in unproved]
        our_items = self.packer.leaves(CLIENT, ours, positions, type_, path)
        their_items = self.packer.leaves(SERVER, theirs, positions, type_, path)
        changes = [
            our_items[index] ^ their_items[index]
            for index in positions
            if our_items[index] != their_items[index]
        ]
        if self.settings.tolerances and any(map(_has_a_float, changes)):
            return None  # two that are near may have changed places by chance
        is_swap_of_records = len(changes) == 2 and all(place for place, _ in changes[0])
        if is_swap_of_records and self.settings.itemizes_swaps:
            return None  # of just two records, it says more to name the members that differ
        equal_pairs = pair_equal(our_items, their_items, unproved)
        if our_items:  # some are left, which have no equal
            return None
        partners = {their_index: our_index for our_index, their_index in equal_pairs}
        return [(partners.get(index, index), index) for index in range(len(theirs))]

    def _by_id_or_content(
        self, ours: Column, theirs: Column, steps: Sequence[Steps], type_: Type, path: Path
    ) -> Paired:
        """Pair the items of the client's list (`ours`) with the server's, whatever their order.

        Items pair by id. One without an id, such as a projectile, pairs with the item whose content
        is most like its own. `steps` has each list's ids, `type_` is the items' declared type, and
        `path` is where the list lies in the snapshot.
        """
        our_steps, their_steps = steps
        by_key = pair_keys(*(side.keys if side.name else () for side in steps)).pairs
        pairs = [pair for pair in by_key if their_steps.ids[pair[SERVER]] is not None]
        our_rest, their_rest = _positions_without_id(our_steps), _positions_without_id(their_steps)
        in_order = list(zip(our_rest, their_rest, strict=False))
        if not self.packer.handles:  # with references to entities, equal bytes prove nothing yet
            pairs += set(in_order).difference(ours.differing(theirs, in_order))
        our_rest, their_rest = _unpaired(our_rest, their_rest, pairs)

        if our_rest and their_rest and self.settings.ignore:
            # Wholly ignored entities pair apart, or a spark might pair with a real projectile.
            our_hidden = self._hidden_entities(ours, our_rest, type_, path)
            their_hidden = self._hidden_entities(theirs, their_rest, type_, path)
            pairs += zip(our_hidden, their_hidden, strict=False)
            our_rest = sorted(set(our_rest).difference(our_hidden))
            their_rest = sorted(set(their_rest).difference(their_hidden))

        # The server's items that equal another. A reference to one may as well mean its twin.
        lookalikes = []
        if our_rest and their_rest:
            our_items = self.packer.leaves(CLIENT, ours, our_rest, type_, path)
            their_items = self.packer.leaves(SERVER, theirs, their_rest, type_, path)
            counts = Counter(their_items.values())
            lookalikes = [index for index, leaves in their_items.items() if counts[leaves] > 1]
            tolerance = self.settings.widest_tolerance
            pairs += pair_by_content(our_items, their_items, in_order, tolerance)
        pairing = pairing_of(pairs, len(ours), len(theirs))
        return Paired(steps, pairing, may_be_reordered=True, lookalikes=lookalikes)

    def _hidden_entities(
        self, items: Column, positions: list[int], type_: Type, path: Path
    ) -> list[int]:
        """Return those `positions` in the list at `path` whose entities are wholly ignored.

        They are set aside, so that a cosmetic entity does not pair with a real one. `type_` is the
        items' declared type.
        """
        return [
            index for index in positions if hidden_fragments(items[index], type_, path, self.packer)
        ]


def _positions_without_id(steps: Steps) -> list[int]:
    """Return the positions of a list's items that have no id, and so must pair by their content.

    `steps` has the `name` of the list's id member, and as `loose` the positions that lack an id. In
    a list that has no ids at all, that is every position.
    """
    return list(steps.loose if steps.name else range(len(steps.ids)))


def _unpaired(ours: list[int], theirs: list[int], pairs: list[Pair]) -> tuple[list[int], list[int]]:
    """Return those of the client's positions (`ours`) and the server's that still need a partner.

    `pairs` are the client's and server's positions of the items that have been matched so far.
    """
    our_taken, their_taken = {pair[CLIENT] for pair in pairs}, {pair[SERVER] for pair in pairs}
    return (
        [index for index in ours if index not in our_taken],
        [index for index in theirs if index not in their_taken],
    )


def _by_position(our_length: int, their_length: int) -> Pairing:
    """Return the pairing, first with first and so on, of a client's and a server's list.

    It is for lists whose items keep their places, such as C arrays. The longer one's rest has no
    partner.
    """
    shared = min(our_length, their_length)
    our_rest, their_rest = list(range(shared, our_length)), list(range(shared, their_length))
    return with_lone(our_length, their_length, our_rest, their_rest)


def _may_be_fragments(path: Path) -> bool:
    """Return whether the list at a path may hold one entity's fragments, its components.

    Those pair by type and not by id. It may if it lies directly in an entity, or its name ends in
    "fragments".
    """
    is_in_entity = len(path) > 1 and path[-2].kind == "item" and path[-2].name == ENTITY_ID
    return is_in_entity or (bool(path) and path[-1].name.lower().endswith("fragments"))


def _is_integer(type_: Type) -> bool:
    """Return whether the schema declares a plain integer, which an enum is not.

    Lists of those have a quick test for being merely in another order.
    """
    return type(type_) is ScalarType and type_.kind == "int"


def _has_a_float(leaves: Leaves) -> bool:
    """Return whether any of these (path, value) pairs from an item holds a float.

    Under a tolerance, items that differ in floats may have drifted, and not changed places.
    """
    return any(isinstance(value, float) for _, value in leaves)


def _insertions(pairing: Pairing) -> str:
    """Return a clause such as " (1 item inserted at [4])", for items that shifted those after them.

    It ends the message about an item that one file lacks. `pairing` says how the two lists' items
    were matched. It is "" unless just one list has items without a partner, and not all of those
    are at its end.
    """
    our_lone, their_lone = pairing.lone
    lone = our_lone or their_lone
    if not lone or (our_lone and their_lone) or lone[0] >= len(pairing.pairs):
        return ""
    positions = ", ".join(f"[{position}]" for position in lone[:_INSERTIONS_SHOWN])
    more = ", ..." if len(lone) > _INSERTIONS_SHOWN else ""
    return f" ({plural(len(lone), 'item')} inserted at {positions}{more})"
