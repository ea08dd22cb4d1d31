"""Notices differences that come from the order in which a list is kept or walked."""

from collections.abc import Iterator

from mbsnap.comparison.divergence import record_depth
from mbsnap.diagnoses.evidence import DiffEvidence, EpisodeEvidence, Sign
from mbsnap.diagnoses.redistributed import redistributed
from mbsnap.values.paths import grouped, short_member
from mbsnap.wording import plural


def order_only(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a diff found no error, but some lists hold their items in another order.

    Example: the client's units are 2, 1, 3, the server's are 1, 2, 3, and each is equal. A game
    that walks them in that order may desync later.

    `evidence` is that diff's outcome, of which only the list of differences matters here.
    """
    lists = [found for found in evidence.differences if found.rule == "reordered"]
    if lists and not evidence.errors:
        message = (
            f"only order: {plural(len(lists), 'list')} with the same items in another order; "
            "check that the simulation does not walk them in that order"
        )
        yield Sign(len(lists), message)


def redistributed_in_other_order(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if an amount has gone to other items of a list that is in another order.

    Example: the client's units are 9, 4 and the server's 4, 9. On each, the first got the last
    gold. `evidence` has two snapshots and their differences.
    """
    reordered = {found.steps for found in evidence.differences if found.rule == "reordered"}
    if not reordered:
        return
    for sign in redistributed(evidence):
        steps = sign.roots[0].steps
        if (list_path := steps[: record_depth(steps)]) in reordered:
            path, member = grouped(list_path), short_member(sign.roots[0].group)
            message = (
                f"{path or 'the list'} is in another order, and {member} "
                "has gone to other items of it; look at the loops that follow that order"
            )
            yield Sign(sign.amount, message, {"path": path}, sign.roots)


def order_parted(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a list's order stopped agreeing just before a desync, or as it began.

    Example: the client's `Entities` are in another order from frame 98, and `Health` differs from
    frame 100. `evidence` has the run of frames that differ, and what came just before.
    """
    errors = evidence.episode.errors
    if len(errors) == 1 and errors[0].is_of_a_seed:
        return  # another order would change more than one random seed
    if lists := _lists_to_blame(evidence):
        # Name the list that went out of order first. The path "" is a frame's named save points.
        path = min(lists, key=lists.__getitem__)
        message = (
            f"the order of {path or 'the checkpoints'} agreed until frame {lists[path]}; "
            "look at what changes that order, and at the loops that follow it"
        )
        yield Sign(len(lists), message, {"path": path})


def _lists_to_blame(evidence: EpisodeEvidence) -> dict[str, int]:
    """Return the paths of the lists whose order may have caused the desync in `evidence`.

    Each maps to the frame in which the client's order stopped agreeing with the server's. A
    diagnosis names the earliest.
    """
    episode, reordered = evidence.episode, evidence.reordered_since
    # Best is a list whose order changed before any value differed.
    earlier = {path: frame for path, frame in reordered.items() if frame < episode.first_frame}
    if earlier:
        return earlier
    # If one side lacks an item, a new order is likely an effect: the last item takes its place.
    errors = episode.errors
    if reordered and all(error.rule in ("changed", "reordered") for error in errors):
        return reordered
    # The peers agreed before, and now differ in nothing but order.
    if episode.matched_at is not None and all(error.is_of_an_order for error in errors):
        return {error.group: episode.first_frame for error in errors}
    return {}
