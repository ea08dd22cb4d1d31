"""Plans the options of the edit command: --set, --remove and --keep.

Every path names a place in the file as it was, so the order of the options does not matter.
"""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import Edits
from mbsnap.editing.merging import Merger
from mbsnap.editing.removal import remove_matching
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.formats.maker import Unfit
from mbsnap.snapshot import Snapshot
from mbsnap.validation.damage import refuse_damage
from mbsnap.values.canonical import as_strict_json, canonical
from mbsnap.values.declared import OPEN, ScalarType
from mbsnap.values.describe import brief
from mbsnap.values.model import List, Map, Struct, text_of
from mbsnap.values.names import first_repeat
from mbsnap.values.paths import Pattern, printed
from mbsnap.values.places import Place
from mbsnap.values.selection import follow, holders, select
from mbsnap.values.spelling import NON_FINITE
from mbsnap.values.wire import TEXT_FORMS

# The way from the root to a place. Each step is a position and a member's name, or "" for an item.
# The name is needed because all the absent members of a struct have the same position.
Address = tuple[tuple[int, str], ...]


class EditRequest(NamedTuple):
    """The options of one edit command."""

    sets: Sequence[tuple[Pattern, str]] = ()  # each path, with its new value as it was typed
    removals: Sequence[Pattern] = ()
    keeps: Sequence[Pattern] = ()  # items, whose lists lose all others


class EditPlan:
    """The edits that carry out a request, and the findings that tell the user what they did."""

    def __init__(self, snapshot: Snapshot, request: EditRequest) -> None:
        """Work out the changes that the options of `mbsnap edit`, in `request`, ask of a snapshot.

        They are collected in `self.edits` for the command to write, and nothing is written here.
        Raise an error if any option cannot be met.
        """
        self.snapshot = snapshot
        self.edits = Edits(snapshot.document)
        self._counted = CountedFindings(snapshot.file, by_fragment=True)
        self._merger = Merger(snapshot, self.edits)
        self._removed: set[Address] = set()
        self._assigned: list[Place] = []

        # Bytes that do not decode, on the way to a value that an option names, make the edit
        # unsafe.
        refuse_damage(snapshot, [*request.removals, *request.keeps, *dict(request.sets)])
        self._remove(request.removals)
        self._keep(request.keeps)
        self._assign(request.sets)
        self._merger.finish()

    def _remove(self, patterns: Sequence[Pattern]) -> None:
        """Plan to remove whatever `patterns`, the paths after --remove, match in the snapshot.

        What goes is also noted, so that a --set of it can be passed over. Raise an error for a path
        that names nothing in the file.
        """
        root, file = self.snapshot.root, self.snapshot.file
        for pattern in patterns:
            self._removed.update(map(_address, follow([root], pattern.steps, file, "--remove")))
            if not remove_matching(self._merger, self._counted, root.group, pattern):
                cause = f"{pattern.text} is not in the file, so it cannot be removed"
                raise MbsnapError(cause, file, "--remove")

    def _keep(self, patterns: Sequence[Pattern]) -> None:
        """Plan --keep: each list or map that `patterns` pick items from loses its other items.

        It lets a user cut a large file down, as with --keep "Entities[UniqueID=7]". Each list that
        shrinks is reported, and what goes is noted, so that a --set of it can be passed over.
        """
        for holder, kept in _kept_positions(self.snapshot, patterns):
            others = set(range(holder.size)) - kept
            if not others:
                continue
            self._merger.remove(holder, others)
            address = _address(holder)
            self._removed.update((*address, (position, "")) for position in others)
            message = f"keeps {len(kept):,} of {holder.size:,} items"
            self._counted.add("dropped", holder.group, [], message, [holder.row])

    def _assign(self, sets: Sequence[tuple[Pattern, str]]) -> None:
        """Plan to give new values to whatever the --set options match in the snapshot.

        `sets` has each option's path, and its value as the user typed it. Call this after --remove
        and --keep are planned, since a value that they take out is passed over.
        """
        root, file = self.snapshot.root, self.snapshot.file
        assignments = [
            (place, text)
            for pattern, text in sets
            for place in follow([root], pattern.steps, file, "--set")
        ]
        addresses = [_address(place) for place, _ in assignments]
        self._refuse_overlaps(addresses)
        for (place, text), address in zip(assignments, addresses, strict=True):
            # An address is a value's location. Skip it if it, or a container of it, is removed.
            if self._removed.isdisjoint((address, *_addresses_above(address))):
                self._merger.assign(place, _parsed(text, place))
                self._assigned.append(place)

    def _refuse_overlaps(self, addresses: Sequence[Address]) -> None:
        """Raise an error if --set names a value twice, or one that another option edits inside.

        `addresses` has the location in the file of each value that is to be set. With an overlap,
        the result would depend on the order of the options, which must not matter.
        """
        assigned = set(addresses)
        is_set_twice = len(assigned) < len(addresses)
        above_changes = (
            outer for address in assigned | self._removed for outer in _addresses_above(address)
        )
        if is_set_twice or not assigned.isdisjoint(above_changes):
            cause = "another option changes the same value; keep one"
            raise MbsnapError(cause, self.snapshot.file, "--set")

    def findings(self, after: Snapshot) -> list[Finding]:
        """Return the notes that tell the user what the edit did: each changed value, then removals.

        New values are taken from `after`, the edited file, which may hold them otherwise than they
        were typed: a 32-bit float is rounded, for one. A --set that changed nothing gets no note.
        """
        # `_assigned` has the old values that --set named. Removals may have shifted them since.
        counterparts = _Counterparts(after, self._removed)
        findings = []
        for old, new in map(counterparts.of, self._assigned):
            was = as_strict_json(canonical(old.value, old.type, after.schema))
            now = as_strict_json(canonical(new.value, new.type, after.schema))
            if repr(was) != repr(now):  # == would take -0 for 0
                message = f"{brief(old.value, old.type)} becomes {brief(new.value, new.type)}"
                findings.append(
                    finding_at("edited", after.file, old.path, message, old=was, new=now)
                )
        return [*findings, *self._counted.findings()]


class _Counterparts:
    """Finds the places of a file again after its edit, when removals may have shifted them."""

    def __init__(self, after: Snapshot, removed: Iterable[Address]) -> None:
        """Prepare to find values of the old file again in `after`, the edited one, to report them.

        `removed` has the location in the old file of all that the edit took out. A removal shifts
        the later items of its list, so their old positions must be corrected.
        """
        self._new_root = after.root
        self._known: dict[Place, tuple[Place, Place]] = {}
        self._removed_from: dict[Address, list[int]] = defaultdict(list)
        for *holder, (position, _name) in sorted(removed):
            self._removed_from[tuple(holder)].append(position)

    def of(self, place: Place) -> tuple[Place, Place]:
        """Return a value of the old file and the same one after the edit, with their locations.

        The report shows the pair as "90 becomes 50". If the edited file lacks the value at `place`,
        return that pair for the nearest container around it instead.
        """
        parent = place.parent
        if parent is None:
            return place, self._new_root
        if parent not in self._known:
            self._known[parent] = self.of(parent)
        # The container is found first, and remembered. If it is still there, look inside it.
        old_outer, new_outer = self._known[parent]
        if old_outer == parent and (found := select([new_outer], [self._new_step(parent, place)])):
            return place, found[0]
        return old_outer, new_outer

    def _new_step(self, parent: Place, place: Place) -> str:
        """Return the piece of path, such as ".Hp" or "[2]", that finds a value after the edit.

        `place` is the value in the old file, and `parent` its container there. A member keeps its
        name, while an item's index drops by the number of items that were removed before it.
        """
        if isinstance(parent.value, Struct):
            return place.path[-1].text
        position = place.group.position(place.row)
        removed_before = bisect_left(self._removed_from[_address(parent)], position)
        return f"[{position - removed_before}]"


def _address(place: Place) -> Address:
    """Return a value's location as a key: the position and member name of each step from the root.

    A list item has "" for its name. Two options that reach one value by different paths get equal
    keys, which is how overlapping options are found.
    """
    names = (group.key or "" for group in place.group.lineage()[1:])
    return tuple(zip(place.order, names, strict=True))


def _addresses_above(address: Address) -> Iterator[Address]:
    """Yield the location of each container around a value, from the root inwards.

    An address is the steps from the root to a value, so these are its shorter beginnings. They tell
    whether one option's value lies inside what another option sets or removes.
    """
    return (address[:length] for length in range(len(address)))


def _kept_positions(
    snapshot: Snapshot, patterns: Sequence[Pattern]
) -> list[tuple[Place, set[int]]]:
    """Return each list or map that --keep picks from, with the positions of items to keep.

    `patterns` are the --keep paths, which are followed from the root of `snapshot`. The caller
    removes all other items. The set is empty for a list in which nothing matches. A pattern with **
    would empty every list in the file that way, so it picks only from those that have a match.
    Raise an error if a path names something that is no item.
    """
    containers: dict[tuple[int, ...], Place] = {}  # both by the container's order in the file
    kept: dict[tuple[int, ...], set[int]] = defaultdict(set)
    for pattern in patterns:
        for item in follow([snapshot.root], pattern.steps, snapshot.file, "--keep"):
            if not (item.parent and isinstance(item.parent.value, List | Map)):
                cause = f"{printed(item.path)} is no item, such as Entities[UniqueID=7]"
                raise MbsnapError(cause, snapshot.file, "--keep")
            kept[item.order[:-1]].add(item.order[-1])
        needs_match = "**" in pattern.steps
        for group in holders(snapshot.root.group, pattern.steps[:-1]):
            for place in group.places():
                if isinstance(place.value, List | Map) and (not needs_match or place.order in kept):
                    containers[place.order] = place
    return [(place, kept[order]) for order, place in containers.items()]


def _parsed(text: str, place: Place) -> object:
    """Return the plain Python data that `text`, a value typed after --set, stands for.

    It is read as JSON, or else taken as bare text. `place` is the value that it will replace: where
    that is text, `Name=12` sets "12" and not a number.
    """
    try:
        data = json.loads(
            text,
            parse_constant=str,  # canonical data spells NaN and the infinities as words
            parse_int=_parsed_integer,
            object_pairs_hook=partial(_object_without_repeats, place=place),
        )
    except (ValueError, RecursionError):
        return text
    return text if _takes_only_text(place) and not isinstance(data, str) else data


def _parsed_integer(digits: str) -> float:
    """Return the number that a JSON integer in a --set value spells: an int, or -0.0 for "-0".

    The JSON parser calls this in place of `int`, which would lose the sign of a negative zero.
    """
    return -0.0 if digits == "-0" else int(digits)


def _object_without_repeats(members: list[tuple[str, object]], place: Place) -> dict[str, object]:
    """Return the name and value pairs of a JSON object in a --set value, as a dictionary.

    Raise Unfit if a name repeats, where the JSON parser would silently keep the last. `place` is
    the value that is being set, whose path the error shows.
    """
    if repeat := first_repeat([name for name, _ in members]):
        _position, cause = repeat
        raise Unfit(cause, place.path)
    return dict(members)


def _takes_only_text(place: Place) -> bool:
    """Return whether the value at `place`, which a --set replaces, is real text, such as "Bob".

    If so, a typed 12 becomes the text "12". Some strings do not count: "NaN" in an untyped file is
    taken for a number, and an enum can be set by its number.
    """
    value, type_ = place.value, place.type
    old_text = text_of(value)
    if old_text is None:
        return False
    # OPEN means that the schema gives no type, and TEXT_FORMS are what a file records as text.
    is_number = old_text in NON_FINITE and type_ is OPEN and value.codec.form not in TEXT_FORMS
    is_enum = value.codec.form == "enum"
    is_declared_otherwise = isinstance(type_, ScalarType) and type_.kind not in ("string", "name")
    return not (is_number or is_enum or is_declared_otherwise)
