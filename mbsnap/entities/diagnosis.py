"""Says what kind of fault a diff shows in entities."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from mbsnap.comparison.absences import groups_at
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.divergence import Divergence
from mbsnap.comparison.handles import USUAL_NAMES
from mbsnap.comparison.lists import KeyedLists
from mbsnap.comparison.packing import Leaves, loosened
from mbsnap.entities.search import in_each, own_handle
from mbsnap.findings import Diagnosis, Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.model import Struct
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import Path, Pattern, Step, by_fragment
from mbsnap.values.steps import id_routes
from mbsnap.values.zero import is_zero
from mbsnap.wording import plural

_HANDLE_MEMBERS = {name for names in USUAL_NAMES for name in names}


def diagnose_entities(comparer: Comparer, divergence: Divergence) -> Iterator[Diagnosis]:
    groups = [group for group in divergence.groups if group[0].steps]
    errors = list(chain.from_iterable(groups))
    for lists in comparer.pairer.keyed if errors else ():
        if not comparer.handles:
            yield from _local_handles(lists, errors, comparer)
        yield from _ids_shifted(lists, comparer)
        yield from _several_ids(lists, errors, comparer)
    yield from _members_at_default(groups, comparer)


def _local_handles(
    lists: KeyedLists, errors: list[Finding], comparer: Comparer
) -> Iterator[Diagnosis]:
    names = {
        name for name in {one.steps[-1].name for one in errors} if fold(name) in _HANDLE_MEMBERS
    }
    suspects = [one for one in errors if one.steps[-1].name in names] if names else []
    if suspects and (own := own_handle(lists.items, lists.type, comparer.schema)):
        pattern = Pattern(in_each(lists.path, own[0]))
        if entities := {one.steps[:-1] for one in suspects if pattern.covers(one.steps)}:
            count = plural(len(entities), "entity")
            advice = f'pass --handle "{pattern.text}", or run `mbsnap calibrate`'
            message = f"each peer has its own handles, which differ for {count}; {advice}"
            yield Diagnosis("local-handles", len(entities), message, {"handle": pattern.text})


def _several_ids(
    lists: KeyedLists, errors: list[Finding], comparer: Comparer
) -> Iterator[Diagnosis]:
    depth = len(lists.path)
    if lists.steps[1].name or not any(one.steps[:depth] == lists.path for one in errors):
        return
    if len(routes := id_routes(lists.items, lists.type, comparer.schema)) > 1:
        key = in_each(lists.path, ())[:-3] + "=" + "".join(routes[0]).removeprefix(".")
        message = (
            f'the items have a UniqueID in {len(routes)} places; pick one, as in --key "{key}"'
        )
        yield Diagnosis("several-ids", len(routes), message)


def _ids_shifted(lists: KeyedLists, comparer: Comparer) -> Iterator[Diagnosis]:
    """An extra spawn moves every later id, the highest included."""
    name = lists.steps[1].name or ""
    ours, theirs = (
        {one: at for at, one in enumerate(steps.ids) if type(one) is int} for steps in lists.steps
    )
    if not (ours and theirs and (shift := max(ours) - max(theirs))):
        return

    def contents(side: int, ids: list[int]) -> dict[int, Leaves]:
        known = (ours, theirs)[side]
        positions = {one: known[one] for one in ids if one in known}
        found = comparer.packer.leaves(
            side, lists.items[side], list(positions.values()), lists.type, lists.path
        )
        return {one: _state(found[at], name) for one, at in positions.items()}

    def are_shifted(ids: list[int]) -> list[int]:
        mine, earlier = contents(0, ids), contents(1, [one - shift for one in ids])
        namesakes = contents(1, ids)
        distances = {one: len(mine[one] ^ earlier[one - shift]) for one in ids}
        return [
            one
            for one, distance in distances.items()
            if (
                distance * 4 < len(mine[one] ^ namesakes[one]) if one in namesakes else not distance
            )
        ]

    def was_changed(id_: int) -> bool:
        """Else a mere copy of the last entity has been added."""
        return contents(0, [id_]) != contents(1, [id_])

    candidates = sorted((one for one in ours if one - shift in theirs), reverse=True)
    if (
        are_shifted(candidates[:FIRST_FEW])
        and (moved := are_shifted(candidates))
        and (len(moved) > 1 or moved[0] in theirs or was_changed(moved[0] - shift))
    ):
        later = comparer.policy.wording.peers[shift < 0]
        first = comparer.policy.wording.change.format(moved[-1], moved[-1] - shift)
        message = (
            f"the {later} has {plural(len(moved), 'entity')} under an id that is "
            f"{abs(shift)} higher (first: {first}); look for an extra spawn just before it"
        )
        yield Diagnosis("ids-shifted", len(moved), message, {"shift": shift})


def _state(leaves: Leaves, id_name: str) -> Leaves:
    """Without its id and its handles, which follow from the order of spawning."""
    endings = tuple(f".{name}" for name in (fold(id_name), *_HANDLE_MEMBERS))
    return frozenset(
        (place, value)
        for place, value in loosened(leaves)
        if not place.endswith(endings) and not str(value).startswith("entity ")
    )


def _members_at_default(groups: list[list[Finding]], comparer: Comparer) -> Iterator[Diagnosis]:
    members: dict[Path, list[Finding]] = defaultdict(list)
    for group in groups:
        steps = group[0].steps
        fragments = [at for at, step in enumerate(steps[:-1]) if _is_fragment(step)]
        if fragments:
            members[by_fragment(steps[: fragments[-1] + 2])] += group
    sides = list(
        zip(comparer.policy.wording.peers, (comparer.client, comparer.server), strict=True)
    )
    for member, found in members.items():
        for side, snapshot in sides:
            # One record is no pattern: most members are at their default in most records.
            is_alone = len(found) == 1 and found[0].details.get("count", 1) == 1
            if is_alone or not (state := _unset_throughout(snapshot, member, comparer)):
                continue
            records = {one.steps[: len(member)]: one.details.get("count", 1) for one in found}
            if (count := sum(records.values())) > 1:
                name, where = f"{member[-2].label}.{member[-1].name}", plural(count, "record")
                message = f"{name} is {state} throughout the {side}, and differs in {where}"
                message += "; check that a resync carries it"
                yield Diagnosis("member-at-default", count, message, roots=found)


def _is_fragment(step: Step) -> bool:
    return step.kind == "item" and step.name == STRUCT_TYPE


def _unset_throughout(snapshot: Snapshot, member: Path, comparer: Comparer) -> str:
    """In words, or empty if it is set anywhere."""
    name, state = member[-1].name, ""
    for most in (FIRST_FEW, None):
        for fragments in groups_at(snapshot.root.group, member[:-1], most):
            declared = fragments.type.member(name)
            values = (value for group in fragments.member(name) for value in group.batch)
            if declared and declared.is_defaulted:
                default, state = declared.default_value, "at its default"
                if not all(comparer.same(one, default, declared.type) for one in values):
                    return ""
            elif not all(map(is_zero, values)):
                return ""
            else:
                is_absent = isinstance(fragments.sample, Struct) and not fragments.sample.get(name)
                state = "absent" if is_absent and state in ("", "absent") else "zero"
    return state
