"""--set, --remove and --keep. Every path names a place in the file as it was."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.editing.edits import Edits
from mbsnap.editing.merging import Merger
from mbsnap.editing.naming import preceding
from mbsnap.editing.removal import remove_matching
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.snapshot import Snapshot
from mbsnap.tally import Tally
from mbsnap.validation.damage import refuse_damage
from mbsnap.values.declared import ScalarType
from mbsnap.values.describe import brief
from mbsnap.values.model import List, Map, Scalar, Struct, from_python
from mbsnap.values.paths import Pattern, printed
from mbsnap.values.places import Place
from mbsnap.values.selection import follow, holders


class Request(NamedTuple):
    sets: Sequence[tuple[Pattern, str]] = ()
    removals: Sequence[Pattern] = ()
    keeps: Sequence[Pattern] = ()


def plan_request(snapshot: Snapshot, request: Request) -> tuple[Edits, list[Finding]]:
    edits, tally = Edits(snapshot.document), Tally(snapshot.file, by_fragment=True)
    root, file = snapshot.root, snapshot.file
    gone: set[tuple[int, ...]] = set()
    refuse_damage(snapshot, [*request.removals, *request.keeps, *dict(request.sets)])
    for pattern in request.removals:
        gone |= {place.order for place in follow([root], pattern.steps, file, "--remove")}
        if not remove_matching(edits, tally, root.group, pattern):
            raise MbsnapError(
                f"{pattern.text} is not in the file, so it cannot be removed", file, "--remove"
            )
    for holder, kept in _kept(snapshot, request.keeps):
        if others := set(range(holder.size)) - kept:
            edits.remove(holder, others)
            gone |= {(*order, at) for order in [holder.order] for at in others}
            tally.add(
                "dropped",
                holder.group,
                [],
                f"keeps {len(kept):,} of {holder.size:,} items",
                [holder.row],
            )
    merger, findings = Merger(snapshot, edits), []
    chosen = [
        (place, text)
        for pattern, text in request.sets
        for place in follow([root], pattern.steps, file, "--set")
    ]
    orders = [(place.order, place.path[-1:]) for place, _ in chosen]
    taken = {order for order, _ in orders}
    if len(set(orders)) < len(orders) or any(
        order[:end] in taken for order in taken | gone for end in range(len(order))
    ):
        raise MbsnapError("another option changes the same value; keep one", file, "--set")
    for (place, text), (order, _) in zip(chosen, orders, strict=True):
        if not any(order[: end + 1] in gone for end in range(len(order))):
            findings += _set(merger, place, text)
    return edits, [*findings, *tally.findings()]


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


def _set(merger: Merger, place: Place, text: str) -> list[Finding]:
    old, parent = merger.data_at(place), place.parent
    new = _parsed(text, place, old)
    position = place.group.position(place.row)
    if parent and isinstance(holder := parent.value, Struct) and position >= len(holder.names):
        name = place.path[-1].name  # of a member that is left out at its default
        merger.add_member(parent, name, new, preceding(holder.names, parent.type, name))
    else:
        merger.merge(place, old, new)
    if repr(old) == repr(new) or (type(old) is float and repr(old) == f"{new}.0"):
        return []
    message = f"{brief(place.value, place.type)} becomes {brief(from_python(new))}"
    return [finding_at("edited", merger.snapshot.file, place.path, message, old=old, new=new)]


def _parsed(text: str, place: Place, old: object) -> object:
    """JSON, or else bare text. Where text belongs, 12 is text too."""
    try:
        data = json.loads(
            text, parse_constant=str, parse_int=lambda one: -0.0 if one == "-0" else int(one)
        )
    except (ValueError, RecursionError):
        return text
    value, type_ = place.value, place.type
    is_text = isinstance(old, str) and isinstance(value, Scalar) and isinstance(value.value, str)
    is_enum = value.codec.form == "enum" or (
        isinstance(type_, ScalarType) and type_.kind not in ("string", "name")
    )
    return text if is_text and not is_enum and not isinstance(data, str) else data
