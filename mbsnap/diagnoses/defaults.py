"""Notices a member that is unset throughout one side, as after a resync that does not carry it.

One record is no pattern, since most members are at their default in most records. Nor do two
snapshots show whether that side lost the values, or the other one gained them. An episode does.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from mbsnap.comparison.absences import groups_at
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.handles import numbers
from mbsnap.diagnoses.evidence import DiffEvidence, EpisodeEvidence, RecordMember, Sign
from mbsnap.findings import Diagnosis, Finding
from mbsnap.massbattle.battle import Battle
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.model import Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Path, Step, without_ids_or_keys
from mbsnap.values.places import Group
from mbsnap.values.selection import matching
from mbsnap.values.steps import NO_ID
from mbsnap.values.zero import is_zero
from mbsnap.wording import plural

_FAR_LESS = 4  # how many times less a value must move than it has dropped on the other peer

# Yields the records that may hold a member on one side: the first so many, or all for None.
_Records = Callable[[int | None], Iterable[Group]]


def in_entities(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis for each member of entities, or their fragments, that one peer has unset.

    Example: `Burning.Stacks` is 0 in every entity on the client, and not in five on the server. A
    resync may not carry it. `evidence` has two snapshots and their differences.
    """
    comparer = evidence.comparer
    # The diff has met no list that could hold entities or fragments.
    if not (comparer.pairer.keyed or comparer.pairer.met_fragments):
        return
    sides = zip(comparer.policy.wording.peers, (comparer.client, comparer.server), strict=True)
    roots = {side: snapshot.root.group for side, snapshot in sides}
    for member, errors in _errors_by_entity_member(evidence).items():
        # One entity is no pattern. An error's `count` is how many entities it stands for.
        if len(errors) == 1 and errors[0].count == 1:
            continue
        *_, holder, last = member
        name = f"{holder.label}.{last.name}" if holder.name == STRUCT_TYPE else last.name
        for side, root in roots.items():
            state = _how_unset(partial(groups_at, root, member[:-1]), last.name, comparer)
            if not state:
                continue
            count = sum({error.steps[: len(member)]: error.count for error in errors}.values())
            if count > 1:
                yield _sign(name, state, side, count, errors)


def in_task_records(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis for each member of tasks or agents that one peer always has at its default.

    Tasks are orders, and agents the units in them. Example: `GoalIndex` has its default in every
    agent on the client, and not in the server's. The snapshot that resyncs a client may not carry
    it. `evidence` has two snapshots and their differences.
    """
    server = evidence.server_battle
    battles = {"client": evidence.client_battle, "server": server}
    for member, errors in evidence.errors_by_record_member.items():
        owner = server.agent_type if member.is_of_agents else server.task_type
        declared = owner.member(member.name)
        has_a_default = declared and declared.is_defaulted and member.name != "TrackedAgents"
        if len(errors) < 2 or not has_a_default:
            continue
        for side, battle in battles.items():
            records = partial(_records_with, member, battle)
            if state := _how_unset(records, member.name, evidence.comparer):
                yield _sign(member.name, state, side, len(errors), errors)


def _sign(member: str, state: str, side: str, count: int, errors: list[Finding]) -> Sign:
    """Return the diagnosis that tells the user that one peer, `side`, has never set a member.

    `state` is "at its default", "zero", "unset" or "absent". `count` is in how many structs,
    such as entities, the member differs, and `errors` are those differences.
    """
    message = (
        f"{member} is {state} throughout the {side}, and differs in {plural(count, 'record')}; "
        f"if the {side} was just rebuilt, check that its snapshot carries it"
    )
    details: dict[str, object] = {"side": side, "member": member, "state": state}
    return Sign(count, message, details, errors)


def lost_in_episode(diagnosis: Diagnosis, evidence: EpisodeEvidence) -> Sign | None:
    """Return what a member that is unset throughout one peer says of a desync, or None if nothing.

    `diagnosis` is what the first frame of the desync in `evidence` shows by itself. It stands if
    that peer has lost what it had in the frame before. If that frame is not held, the peer must
    have just been rebuilt. Example: `Goal` is zero throughout the client, but was so on both peers
    before, so it is the server that has changed.
    """
    details = diagnosis.details or {}
    side, episode = details["side"], evidence.episode
    known = [
        error for error in diagnosis.roots if error.has_value_before or error.is_of_known_presence
    ]
    rebuilt_at = evidence.rebuilt_at if side == "client" else None
    is_just_rebuilt = rebuilt_at is not None and episode.first_frame - rebuilt_at <= 1
    if known:
        lost = [error for error in known if _is_lost_by(side, error)]
        # If the other peer soon clears it too, it was meant to be cleared.
        if len(lost) * 2 < len(known) or (not is_just_rebuilt and evidence.late_values):
            return None
        history = "though it had values just before"
    elif is_just_rebuilt:
        history = f"which was rebuilt in frame {rebuilt_at}"
    else:
        return None
    advice = "check that a resync carries it"
    if not is_just_rebuilt:
        advice += ", or look for what clears it on that side alone"
    message = (
        f"{details['member']} is {details['state']} throughout the {side}, {history}, and differs "
        f"in {plural(diagnosis.amount, 'record')}; {advice}"
    )
    return Sign(diagnosis.amount, message, details, diagnosis.roots)


def _is_lost_by(side: object, error: Finding) -> bool:
    """Return whether `side`, which has an error's value unset, has lost what the other one kept.

    The other may have gone on from it, as a timer does. But unless that has moved far less than the
    unset side has dropped, the value may merely have run out.
    """
    if error.is_of_known_presence:
        return bool(error.existed_before)
    unset, other = error.client_value, error.server_value
    if side != "client":
        unset, other = other, unset
    before = error.value_before
    if unset == before:
        return False
    if error.is_of_a_seed or not all(
        type(value) in (int, float) for value in (unset, other, before)
    ):
        return True
    return bool(abs(other - before) * _FAR_LESS <= abs(unset - before))


def _errors_by_entity_member(evidence: DiffEvidence) -> dict[Path, list[Finding]]:
    """Return the errors in entities of the diff in `evidence`, grouped by member.

    A key is the path to a direct member of a fragment, or of an entity that has none, as in
    `Entities[*].Fragments[_structType=Burning].Stacks` or `Units[*].Armour`. Errors deeper inside
    that member count as its own. Tasks and their agents are left to `in_task_records`.
    """
    members: dict[Path, list[Finding]] = defaultdict(list)
    for group in evidence.divergence.groups:
        steps = group[0].steps
        holders = [depth for depth, step in enumerate(steps[:-1]) if _is_a_holder(step)]
        is_in_a_fragment = bool(holders) and steps[holders[-1]].name == STRUCT_TYPE
        is_in_a_task = any(step.name == "MyTaskID" for step in steps)
        if (
            holders
            and steps[holders[-1] + 1].kind == "member"
            and (is_in_a_fragment or not is_in_a_task)
        ):
            members[without_ids_or_keys(steps[: holders[-1] + 2])] += group
    return members


def _is_a_holder(step: Step) -> bool:
    """Return whether a step of a path picks a fragment by its type, or a record by its id."""
    return step.kind == "item" and bool(step.name)


def _records_with(member: RecordMember, battle: Battle, most: int | None) -> Iterator[Group]:
    """Yield all of a snapshot's tasks, or all its agents, whichever `member` belongs to.

    `battle` has those: tasks are orders, and agents the units in them. They come in groups of like
    structs, to check whether any has set the member. Only the first `most` items of each list are
    taken, or all if it is None.
    """
    if not battle.place:
        return
    steps = [] if battle.is_one_task else ["[*]"]
    if member.is_of_agents:
        steps += [".TrackedAgents", "[*]"]
    yield from matching(battle.place.group.only(battle.place.row), steps, most)


def _how_unset(records: _Records, name: str, comparer: Comparer) -> str | None:
    """Return words for how the member `name` is unset in all of one peer's structs.

    A diagnosis quotes the words: "at its default", or else "zero", "unset" or "absent". Return None
    if any struct has the member set. `records(n)` yields the structs in sets of one shape, from
    only the first n items of each list, and `records(None)` yields them all. `comparer` tests
    values against the default.
    """
    state = None
    for most in (FIRST_FEW, None):  # the first few usually settle it
        for group in records(most):
            declared, values = group.type.member(name), _values_of(group, name)
            if declared and declared.is_defaulted:
                default = declared.default_value
                if not all(comparer.same(value, default, declared.type) for value in values):
                    return None
                state = "at its default"
            elif _are_unset_handles(group, name):
                state = "unset"
            elif not all(map(is_zero, values)):
                return None
            else:
                is_absent = isinstance(group.sample, Struct) and not group.sample.get(name)
                state = "absent" if is_absent and state in (None, "absent") else "zero"
    return state


def _are_unset_handles(records: Group, name: str) -> bool:
    """Return whether the member `name` refers to no entity in each of `records`, alike structs.

    A recording has such a handle as the id -1, and a dump as an index and a serial with a zero.
    """
    is_any = False
    for value in _values_of(records, name):
        pair = numbers(value)
        is_no_id = isinstance(value, Scalar) and type(value.value) is int and value.value == NO_ID
        if not (is_no_id or (pair and not all(pair))):
            return False
        is_any = True
    return is_any


def _values_of(records: Group, name: str) -> Iterator[Value]:
    """Yield the value of the member `name` in each of `records`, alike structs at one path.

    The caller checks whether all are zero or at their default, which suggests that a peer never set
    the member. To save time, a value that a whole batch of the structs shares comes only once.
    """
    for group in records.member(name):
        if group.batch.is_constant:
            yield group.batch.sample
        else:
            yield from group.batch
