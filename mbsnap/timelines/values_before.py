"""Gives the errors with which a desync begins the value on which the peers last agreed.

"client 0.0, server 500.0" does not say who is wrong. "was 0.0" shows that the server moved.
"""

from contextlib import suppress
from functools import cache, lru_cache, partial

from mbsnap.comparison.divergence import record_depth
from mbsnap.diagnoses.frame_values import FrameValues, names_one_thing
from mbsnap.diagnoses.nearby_frames import NearbyFrames
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.values.paths import ANY_ITEM, Path

_ITEMS_AT_HAND = 64  # since one item's findings come together
_ONE_SIDED = "only-on-client", "only-on-server"


def add_values_before(findings: list[Finding], frames: NearbyFrames) -> None:
    """Add to the `findings` of a desync's first frame what both peers held before, if it is known.

    It goes into each one's details and message. `frames` opens the state before that desync.
    """
    wanted = list(filter(_may_have_a_past, findings))
    paths = [found.steps for found in wanted]
    if not (wanted and (before := frames.before(paths))):
        return
    server = cache(partial(frames.servers_first, paths))

    @lru_cache(maxsize=_ITEMS_AT_HAND)
    def has_kept_its_place(item: Path) -> bool:
        """Return whether a position in the server's list holds the item that it held before."""
        return before.has_same_item(item, later=server())

    with suppress(MbsnapError):  # damage that the scan had no need to read
        for found in wanted:
            if all(map(has_kept_its_place, _items_by_position(found.steps))):
                _add_value(found, before)


def _items_by_position(path: Path) -> list[Path]:
    """Return each beginning of a path that ends in a position, such as `Units[3]`."""
    steps = enumerate(path, 1)
    return [path[:length] for length, step in steps if step.kind == "item" and not step.name]


def _may_have_a_past(found: Finding) -> bool:
    """Return whether a finding is of one value or record, which another frame may have too."""
    is_a_difference = found.rule == "changed" or found.rule in _ONE_SIDED
    # Other `evidence` stands for bytes or for a whole list, which are too long to show.
    is_too_large = found.has_evidence and not found.is_of_sums
    is_of_one_thing = ANY_ITEM not in found.steps and names_one_thing(found.steps)
    return is_a_difference and bool(found.steps) and is_of_one_thing and not is_too_large


def _add_value(found: Finding, before: FrameValues) -> None:
    """Add to one finding what the frame `before` has at its path, if that can be told in a word."""
    is_by_position = found.steps[-1].kind == "item" and not found.steps[-1].name
    if found.rule == "changed":
        if held := before.value_of(found):
            found.details["before"] = held.value
            found.message += f"; was {held.text}"
        elif _lies_in_a_new_record(found, before):
            found.details["existed_before"] = False
            found.message += "; it is new"
    elif not (is_by_position or before.is_ambiguous(found.steps)):
        existed = found.details["existed_before"] = before.has(found.steps)
        found.message += "; both had it before" if existed else "; it is new"


def _lies_in_a_new_record(found: Finding, before: FrameValues) -> bool:
    """Return whether a finding lies in a record with an id that the frame `before` lacks."""
    depth = record_depth(found.steps)
    if depth is None or found.steps[depth].label is None:
        return False
    return not before.has(found.steps[: depth + 1])
