"""Notices entities whose ids or handles are not what the comparison took them for."""

from collections.abc import Iterator

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.divergence import record_depth
from mbsnap.comparison.handles import USUAL_MEMBERS
from mbsnap.comparison.lists import KeyedLists
from mbsnap.comparison.log import CLIENT, SERVER
from mbsnap.comparison.packing import Leaves, loosened
from mbsnap.diagnoses.evidence import DiffEvidence, EpisodeEvidence, Sign
from mbsnap.diagnoses.member_roles import follows_from_a_spawn
from mbsnap.entities.search import in_each, own_handle
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.names import fold
from mbsnap.values.paths import Pattern
from mbsnap.values.steps import id_routes
from mbsnap.wording import plural

_FAR_BETTER = 4  # how many times fewer members must differ, for another id to be the better match


def _lists_of_records(evidence: DiffEvidence) -> list[KeyedLists]:
    """Return the lists that may hold entities, to check if their ids explain a desync.

    The diff in `evidence` kept them. Each entry has the client's and the server's list at one path.
    Return [] if the diff has no errors, or only errors about a whole file, as nothing needs
    explaining then.
    """
    return evidence.comparer.pairer.keyed if evidence.errors_in_members else []


def local_handles(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield the advice to pass --handle, for each list whose entities' own handles differ.

    A handle is the numbers by which others refer to an entity. Example: unit 7 has the handle 12 on
    the client and 31 on the server. Each peer numbers its own handles, so that is no desync, and
    --handle makes a diff allow for it. `evidence` has two snapshots and their differences.
    """
    comparer, errors = evidence.comparer, evidence.errors_in_members
    if comparer.handles or not (all_lists := _lists_of_records(evidence)):
        return
    last_names = {error.steps[-1].name for error in errors}
    names = {name for name in last_names if fold(name) in USUAL_MEMBERS}
    if not names:
        return
    suspects = [error for error in errors if error.steps[-1].name in names]
    for lists in all_lists:
        own = own_handle(lists.items, lists.type, comparer.schema)
        if not own:
            continue
        pattern = Pattern(in_each(lists.path, own[0]))
        handles = {error.steps[:-1] for error in suspects if pattern.covers(error.steps)}
        if handles:
            message = (
                f"each peer has its own handles, which differ for {plural(len(handles), 'entity')}"
                f'; pass --handle "{pattern.text}", or run `mbsnap calibrate`'
            )
            yield Sign(len(handles), message, {"handle": pattern.text})


def several_ids(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield the advice to pass --key, for each list with errors whose items have more than one id.

    Example: each entity has a `UniqueID` in two of its components, and the two disagree. The diff
    in `evidence` could then not pair them by id, so its errors may be false. --key says which id to
    pair by.
    """
    for lists in _lists_of_records(evidence):
        if lists.steps[SERVER].name:  # the id by which they were paired
            continue
        depth = len(lists.path)
        if not any(error.steps[:depth] == lists.path for error in evidence.errors_in_members):
            continue
        routes = id_routes(lists.items, lists.type, evidence.comparer.schema)
        if len(routes) > 1:
            list_path = in_each(lists.path, ()).removesuffix("[*]")
            first_id = "".join(routes[0]).removeprefix(".")
            message = (
                f"the items have a UniqueID in {len(routes)} places; "
                f'pick one, as in --key "{list_path}={first_id}"'
            )
            yield Sign(len(routes), message)


def ids_shifted(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis for each list whose newest entities have higher ids on one peer.

    Example: after an extra spawn took the id 40 on the client, its entities 41 and 42 are the
    server's 40 and 41. `evidence` has two snapshots and their differences.
    """
    wording = evidence.comparer.policy.wording
    for lists in _lists_of_records(evidence):
        entities = _EntitiesById(lists, evidence.comparer)
        shift = entities.shift
        if shifted := entities.shifted_ids():
            side = wording.peers[CLIENT if shift > 0 else SERVER]
            first = wording.change.format(shifted[-1], shifted[-1] - shift)
            message = (
                f"the {side} has {plural(len(shifted), 'entity')} under an id that is "
                f"{abs(shift)} higher (first: {first}); look for an extra spawn just before it, "
                "or for one that the other side lacks"
            )
            yield Sign(len(shifted), message, {"shift": shift})


def extra_spawn(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a desync begins with a spawn on one peer alone, which shifts later ids.

    Example: the client makes a second soldier, 41. The next shell is then its 42 and the server's
    41. No older record may differ in the first frame of `evidence`, as that may explain the spawn.
    """
    errors = evidence.episode.errors
    in_records = (error for error in errors if record_depth(error.steps) is not None)
    if not all(map(follows_from_a_spawn, in_records)):
        return
    surplus = evidence.surplus
    if surplus and surplus.delay is None and surplus.has_shifted_ids:
        more = f" and {surplus.count - 1:,} more" if surplus.count > 1 else ""
        message = (
            f"only the {surplus.side} makes {surplus.first_path}{more}, and its later ids are "
            "higher; look for an extra spawn there, or for one that the other side lacks"
        )
        shift = surplus.count if surplus.side == "client" else -surplus.count
        yield Sign(
            surplus.count, message, {"shift": shift, "fragments": surplus.fragments}, surplus.errors
        )


class _EntitiesById:
    """One list's entities on both sides, for trying out whether their ids have shifted."""

    def __init__(self, lists: KeyedLists, comparer: Comparer) -> None:
        """Prepare to test whether an extra spawn has shifted the ids in one peer's entity list.

        `lists` has the client's and the server's, and `comparer` has just diffed them. The `shift`
        to try is the client's highest id minus the server's.
        """
        self._lists, self._packer = lists, comparer.packer
        self._positions = [
            {id_: position for position, id_ in enumerate(steps.ids) if type(id_) is int}
            for steps in lists.steps
        ]
        ours, theirs = self._positions
        # An extra spawn moves every later id, the highest included.
        self.shift = max(ours) - max(theirs) if ours and theirs else 0

    def shifted_ids(self) -> list[int]:
        """Return the client's ids, highest first, whose entity the server has `shift` ids lower.

        They show that an extra spawn on one peer has moved all later ids. It is [] if nothing
        suggests that.
        """
        if not self.shift:
            return []
        ours, theirs = self._positions
        candidates = sorted((id_ for id_ in ours if id_ - self.shift in theirs), reverse=True)
        if not self._those_that_fit(candidates[:FIRST_FEW]):  # which spares reading them all
            return []
        shifted = self._those_that_fit(candidates)
        if len(shifted) == 1 and shifted[0] not in theirs:
            original = [shifted[0] - self.shift]
            if self._states(CLIENT, original) == self._states(SERVER, original):
                return []  # the client has merely added a copy of an entity
        return shifted

    def _those_that_fit(self, ids: list[int]) -> list[int]:
        """Return the client's `ids` whose entity the server has under `id - self.shift`.

        Those were renumbered by an extra spawn. With a shift of 1, the client's entity 41 must be
        far more like the server's 40 than like the server's 41. If the server has no 41, the
        client's 41 must equal the server's 40 in every value.
        """
        # Each has the set of an entity's values, by its id.
        ours = self._states(CLIENT, ids)
        shifted = self._states(SERVER, [id_ - self.shift for id_ in ids])
        namesakes = self._states(SERVER, ids)
        fitting = []
        for id_ in ids:
            distance = len(ours[id_] ^ shifted[id_ - self.shift])
            if id_ in namesakes:
                fits = distance * _FAR_BETTER < len(ours[id_] ^ namesakes[id_])
            else:
                fits = distance == 0
            if fits:
                fitting.append(id_)
        return fitting

    def _states(self, side: int, ids: list[int]) -> dict[int, Leaves]:
        """Return the set of values in each of these entities, by id, to spot a renumbered one.

        `side` is 0 for the client and 1 for the server, and ids that it lacks are skipped. An
        entity's own id and its references to entities are left out of its values.
        """
        lists, known = self._lists, self._positions[side]
        positions = {id_: known[id_] for id_ in ids if id_ in known}
        leaves = self._packer.leaves(
            side, lists.items[side], list(positions.values()), lists.type, lists.path
        )
        id_name = lists.steps[SERVER].name or ""
        return {id_: _without_ids(leaves[position], id_name) for id_, position in positions.items()}


def _without_ids(leaves: Leaves, id_name: str) -> Leaves:
    """Return an entity's values without its id, the member `id_name`, and its handles.

    `leaves` has those values as (path, value) pairs. Handles are references to entities, which like
    ids follow the order of spawning. The rest can show that two ids belong to the same entity.
    """
    endings = tuple(f".{name}" for name in (fold(id_name), *USUAL_MEMBERS))
    # Under --handle, a reference has already become text such as "entity 7".
    return frozenset(
        (place, value)
        for place, value in loosened(leaves)
        if not place.endswith(endings) and not str(value).startswith("entity ")
    )
