"""Decides which item of a client's list is which of the server's."""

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
from mbsnap.comparison.packing import Packer
from mbsnap.comparison.pairing import Pairing, in_step, pair_keys, pairing_of
from mbsnap.comparison.settings import Comparison
from mbsnap.values.batches import integers
from mbsnap.values.declared import OPEN, ScalarType, Type
from mbsnap.values.model import Column, Pair
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, printed
from mbsnap.values.steps import ENTITY_ID, Steps, item_steps, keyed_steps
from mbsnap.wording import plural

_MOST_KEYED = 16


class Paired(NamedTuple):
    steps: Sequence[Steps]
    pairing: Pairing
    may_be_reordered: bool = False
    why: str = ""  # a clause for the items that have no partner
    is_permuted: bool = False  # the items have no ids, so their order is state
    lookalikes: Sequence[int] = ()  # the server's entities without an id that may be equal


class KeyedLists(NamedTuple):
    """Two lists of records that differ, for a diagnosis to look at."""

    items: tuple[Column, Column]
    steps: Sequence[Steps]
    type: Type
    path: Path


class ListPairer:
    def __init__(
        self,
        settings: Comparison,
        packer: Packer,
        differing: Differing,
        used: set[str],
        are_recorded: bool,
    ) -> None:
        self.are_recorded = are_recorded  # both snapshots are whole frames of recordings
        self.settings, self.packer, self.schema = settings, packer, packer.schema
        self.differing, self.used = differing, used
        self.met_fragments = False
        self.keyed: list[KeyedLists] = []
        self.entity_lists: set[str] = set()  # the paths of those that --handle names
        self.entity_depth = -1  # the most steps in any of those
        # What was worked out for those, and is needed again.
        self._steps: dict[tuple[Column, Column], Sequence[Steps]] = {}
        self._paired: dict[tuple[Column, Column], Paired] = {}

    def holds_entities(self, path: Path) -> bool:
        return bool(self.entity_lists) and printed(path).lower() in self.entity_lists

    def steps(self, a: Column, b: Column, type_: Type, path: Path) -> Sequence[Steps]:
        """By the member that the user names, or else by the lists' own."""
        if steps := self._steps.get((a, b)):
            return steps
        key = self.settings.key(path) if self.settings.keys else None
        if key and (steps := keyed_steps([a, b], key[1], type_, self.schema)):
            self.used.add(f"{key[0].text}={key[1]}")
        steps = steps or self._own_steps(a, b, type_, path)
        if len(path) <= self.entity_depth and self.holds_entities(path):
            self._steps[a, b] = steps
        return steps

    def _own_steps(self, a: Column, b: Column, type_: Type, path: Path) -> Sequence[Steps]:
        if self.are_recorded and recorded_rows.is_entity_list(path):
            return [recorded_rows.entity_steps(side, type_, self.packer) for side in (a, b)]
        if self.are_recorded and recorded_rows.is_fragment_list(path):
            return [recorded_rows.fragment_steps(side, type_, self.packer) for side in (a, b)]
        steps = item_steps([a, b], type_, self.schema)
        if steps[1].name == ENTITY_ID and _may_be_fragments(path):
            # A fragment may repeat its entity's id, and is still known by its type.
            by_type = [Steps.by(STRUCT_TYPE, side, type_, self.schema) for side in (a, b)]
            if all(side.are_distinct for side in by_type):
                return by_type
        return steps

    def displaced(self, a: Column, b: Column, type_: Type, path: Path) -> list[int]:
        """Where the integers differ, if both lists hold just the same ones."""
        if not (len(a) == len(b) and (type_ is OPEN or _holds_integers(type_))):
            return []
        if not (ours := integers(a)) or sorted(ours) != sorted(theirs := integers(b)):
            return []
        is_excused = (self.settings.any_order and self.settings.unordered(path)) or (
            self.settings.bits and self.packer.hiding.mask((*path, ANY_ITEM)) is not None
        )
        if is_excused or self.settings.is_itemized(path):
            return []
        return list(compress(count(), map(ne, ours, theirs)))

    def pair(self, a: Column, b: Column, type_: Type, path: Path, is_fixed: bool = False) -> Paired:
        if paired := self._paired.get((a, b)):
            return paired
        ours, theirs = steps = self.steps(a, b, type_, path)
        self.met_fragments |= theirs.name == STRUCT_TYPE
        is_outermost = all(step.kind == "member" for step in path)
        if is_outermost and theirs.name != STRUCT_TYPE and not getattr(type_, "identity", ""):
            self.keyed = [one for one in self.keyed if one.path != path][:_MOST_KEYED]
            self.keyed.append(KeyedLists((a, b), steps, type_, path))
        if self.are_recorded and recorded_rows.is_fragment_list(path):
            rows = recorded_rows.RowPairer(a, b, type_, path, self.packer)
            return Paired(steps, rows.fragments(steps))
        if self.are_recorded and recorded_rows.is_entity_list(path) and not self.settings.key(path):
            rows = recorded_rows.RowPairer(a, b, type_, path, self.packer)
            return Paired(steps, rows.entities(steps))
        is_unordered = not theirs.name and (
            self.holds_entities(path) or self.settings.unordered(path)
        )
        if ours.loose or theirs.loose or is_unordered:
            paired = self._with_loose(a, b, steps, type_, path)
            self._paired |= {(a, b): paired} if (a, b) in self._steps else {}
            return paired
        if theirs.name:
            return Paired(steps, pair_keys(ours.keys, theirs.keys), ours.keys != theirs.keys)
        is_by_item = is_fixed or self.settings.is_itemized(path)
        if not is_by_item and (pairs := self._equal_pairs(a, b, type_, path)):
            return Paired(steps, Pairing(pairs, ((), ())), is_permuted=any(starmap(ne, pairs)))
        if is_fixed or (len(a) == len(b) and self.settings.tolerances):
            rests = ([*range(min(len(a), len(b)), len(side))] for side in (a, b))
            return Paired(steps, with_lone(len(a), len(b), *rests))
        pairing = align(a, b, partial(self.packer.pack, type_=type_, path=path), self.differing)
        return Paired(steps, pairing, why=_insertions(pairing))

    def _equal_pairs(self, a: Column, b: Column, type_: Type, path: Path) -> list[Pair] | None:
        """If both lists hold just the same items, in whatever order."""
        if len(a) != len(b) or len(unequal := self.differing(a, b, in_step(len(a)).pairs)) < 2:
            return None
        positions = [i for i, _ in unequal]
        mine, servers = (
            self.packer.leaves(side, items, positions, type_, path)
            for side, items in enumerate((a, b))
        )
        moved = [mine[at] ^ servers[at] for at in positions if mine[at] != servers[at]]
        if self.settings.tolerances and any(isinstance(x, float) for one in moved for _, x in one):
            return None  # two that are near may have changed places by chance
        if len(moved) == 2 and self.settings.itemizes_swaps and all(at for at, _ in moved[0]):
            return None  # of just two records, it says more to name the members that differ
        partners = {j: i for i, j in pair_equal(mine, servers, unequal)}
        return None if mine else [(partners.get(j, j), j) for j in range(len(b))]

    def _with_loose(
        self, a: Column, b: Column, steps: Sequence[Steps], type_: Type, path: Path
    ) -> Paired:
        """By id those that have one, and the others by their content."""
        loose = [list(one.loose if one.name else range(len(one.ids))) for one in steps]
        by_id = pair_keys(*(one.keys if one.name else () for one in steps)).pairs
        pairs = [(i, j) for i, j in by_id if steps[1].ids[j] is not None]
        in_order, lookalikes = list(zip(*loose, strict=False)), []
        if not self.packer.handles:  # whose translation must wait for this pairing
            pairs += set(in_order).difference(a.differing(b, in_order))
        taken = [{pair[side] for pair in pairs} for side in (0, 1)]
        rest = [[at for at in loose[side] if at not in taken[side]] for side in (0, 1)]
        if all(rest) and self.settings.ignore:
            # Or a hidden spark would pair with the projectile that the other side has left over.
            hidden = [
                dict.fromkeys(
                    at for at in some if hidden_fragments(items[at], type_, path, self.packer)
                )
                for items, some in zip((a, b), rest, strict=True)
            ]
            pairs += zip(*hidden, strict=False)
            rest = [[at for at in rest[side] if at not in hidden[side]] for side in (0, 1)]
        if all(rest):
            mine, servers = (
                self.packer.leaves(n, one, rest[n], type_, path) for n, one in enumerate((a, b))
            )
            counts = Counter(servers.values())
            lookalikes = [at for at, leaves in servers.items() if counts[leaves] > 1]
            pairs += pair_by_content(mine, servers, in_order, self.settings.widest_tolerance)
        pairing = pairing_of(pairs, len(a), len(b))
        return Paired(steps, pairing, True, lookalikes=lookalikes)


def _may_be_fragments(path: Path) -> bool:
    """Return whether a list lies directly in an entity, or is named as a list of fragments."""
    is_in_entity = len(path) > 1 and path[-2].kind == "item" and path[-2].name == ENTITY_ID
    return is_in_entity or (bool(path) and path[-1].name.lower().endswith("fragments"))


def _holds_integers(type_: Type) -> bool:
    return type(type_) is ScalarType and type_.kind == "int"


def _insertions(pairing: Pairing) -> str:
    """A clause for the items whose presence on one side moved those after them."""
    lone = pairing.lone[0] or pairing.lone[1]
    if all(pairing.lone) or not lone or lone[0] >= len(pairing.pairs):
        return ""
    positions = ", ".join(f"[{position}]" for position in lone[:5]) + (", ..." if lone[5:] else "")
    return f" ({plural(len(lone), 'item')} inserted at {positions})"
