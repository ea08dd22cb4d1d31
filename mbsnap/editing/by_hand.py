"""--set, --remove and --keep. Every path names a place in the file as it was."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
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
from mbsnap.values.canonical import canonical, strict
from mbsnap.values.declared import OPEN, ScalarType
from mbsnap.values.describe import brief
from mbsnap.values.model import List, Map, Struct, text_of
from mbsnap.values.names import first_repeat
from mbsnap.values.paths import Pattern, printed
from mbsnap.values.places import Place
from mbsnap.values.selection import follow, holders, select
from mbsnap.values.spelling import NON_FINITE
from mbsnap.values.wire import TEXT_FORMS

# The way to a place. Absent members all have the same position, so each step has its name too.
Address = tuple[tuple[int, str], ...]


class Request(NamedTuple):
    sets: Sequence[tuple[Pattern, str]] = ()
    removals: Sequence[Pattern] = ()
    keeps: Sequence[Pattern] = ()


class Plan:
    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        self.snapshot, self.edits = snapshot, Edits(snapshot.document)
        self._counted = CountedFindings(snapshot.file, by_fragment=True)
        self._merger = Merger(snapshot, self.edits)
        self._gone: set[Address] = set()
        self._set: list[Place] = []
        refuse_damage(snapshot, [*request.removals, *request.keeps, *dict(request.sets)])
        self._remove(request.removals)
        self._keep(request.keeps)
        self._assign(request.sets)
        self._merger.finish()

    def _remove(self, patterns: Sequence[Pattern]) -> None:
        root, file = self.snapshot.root, self.snapshot.file
        for pattern in patterns:
            self._gone |= set(map(_address, follow([root], pattern.steps, file, "--remove")))
            if not remove_matching(self._merger, self._counted, root.group, pattern):
                cause = f"{pattern.text} is not in the file, so it cannot be removed"
                raise MbsnapError(cause, file, "--remove")

    def _keep(self, patterns: Sequence[Pattern]) -> None:
        for holder, kept in _kept(self.snapshot, patterns):
            if others := set(range(holder.size)) - kept:
                self._merger.remove(holder, others)
                self._gone |= {(*way, (at, "")) for way in [_address(holder)] for at in others}
                message = f"keeps {len(kept):,} of {holder.size:,} items"
                self._counted.add("dropped", holder.group, [], message, [holder.row])

    def _assign(self, sets: Sequence[tuple[Pattern, str]]) -> None:
        root, file = self.snapshot.root, self.snapshot.file
        chosen = [
            (place, text)
            for pattern, text in sets
            for place in follow([root], pattern.steps, file, "--set")
        ]
        ways = [_address(place) for place, _ in chosen]
        if len(taken := set(ways)) < len(ways) or any(
            way[:end] in taken for way in taken | self._gone for end in range(len(way))
        ):
            raise MbsnapError("another option changes the same value; keep one", file, "--set")
        for (place, text), way in zip(chosen, ways, strict=True):
            if not any(way[: end + 1] in self._gone for end in range(len(way))):
                self._merger.assign(place, _parsed(text, place))
                self._set.append(place)

    def findings(self, after: Snapshot) -> list[Finding]:
        """Each new value is as the edited file holds it, which may not be as it was typed."""
        removed: dict[Address, list[int]] = defaultdict(list)
        for way in sorted(self._gone):
            removed[way[:-1]].append(way[-1][0])

        @cache
        def pair(place: Place) -> tuple[Place, Place]:
            """It and what it became; or the nearest above it that is still there."""
            if not (parent := place.parent):
                return place, after.root
            old, new = pair(parent)
            at = place.group.position(place.row)
            step = f"[{at - bisect_left(removed[_address(parent)], at)}]"
            step = place.path[-1].text if isinstance(parent.value, Struct) else step
            found = select([new], [step]) if old == parent else []
            return (place, found[0]) if found else (old, new)

        findings = []
        for old, new in map(pair, self._set):
            was, now = (strict(canonical(one.value, one.type, after.schema)) for one in (old, new))
            if repr(was) != repr(now):
                message = f"{brief(old.value, old.type)} becomes {brief(new.value, new.type)}"
                findings.append(
                    finding_at("edited", after.file, old.path, message, old=was, new=now)
                )
        return [*findings, *self._counted.findings()]


def _address(place: Place) -> Address:
    names = (group.key or "" for group in place.group.lineage()[1:])
    return tuple(zip(place.order, names, strict=True))


def _kept(snapshot: Snapshot, patterns: Sequence[Pattern]) -> list[tuple[Place, set[int]]]:
    """Each list that a pattern picks from, with the positions that any of them names."""
    lists: dict[tuple[int, ...], Place] = {}
    kept: dict[tuple[int, ...], set[int]] = defaultdict(set)
    for pattern in patterns:
        for place in follow([snapshot.root], pattern.steps, snapshot.file, "--keep"):
            if not (place.parent and isinstance(place.parent.value, List | Map)):
                cause = f"{printed(place.path)} is no item, such as Entities[UniqueID=7]"
                raise MbsnapError(cause, snapshot.file, "--keep")
            kept[place.order[:-1]].add(place.order[-1])
        places = (
            one
            for group in holders(snapshot.root.group, pattern.steps[:-1])
            for one in group.places()
        )
        lists |= {
            one.order: one
            for one in places
            if isinstance(one.value, List | Map)
            and ("**" not in pattern.steps or one.order in kept)
        }
    return [(place, kept[order]) for order, place in lists.items()]


def _object(members: list[tuple[str, object]], place: Place) -> dict[str, object]:
    if repeat := first_repeat([name for name, _ in members]):
        raise Unfit(repeat[1], place.path)
    return dict(members)


def _parsed(text: str, place: Place) -> object:
    """JSON, or else bare text. Where text belongs, 12 is text too."""
    try:
        data = json.loads(
            text,
            parse_constant=str,
            parse_int=lambda one: -0.0 if one == "-0" else int(one),
            object_pairs_hook=partial(_object, place=place),
        )
    except (ValueError, RecursionError):
        return text
    value, type_ = place.value, place.type
    old = text_of(value)
    is_number = old in NON_FINITE and type_ is OPEN and value.codec.form not in TEXT_FORMS
    is_text = old is not None and not is_number
    is_enum = value.codec.form == "enum" or (
        isinstance(type_, ScalarType) and type_.kind not in ("string", "name")
    )
    return text if is_text and not is_enum and not isinstance(data, str) else data
