"""Explains, with DeepDiff, why a list with no ids differs at many positions."""

from collections.abc import Sequence
from typing import Any

from mbsnap.comparison.shortcuts import pack
from mbsnap.findings import plural

_LONGEST = 500


def shift(client: Sequence[Any], server: Sequence[Any]) -> str:
    """A clause that names the items whose presence on one side moved all after them."""
    if len(client) == len(server) or max(len(client), len(server)) > _LONGEST:
        return ""
    longer, shorter = sorted(
        ([pack(item) for item in items] for items in (client, server)), key=len
    )[::-1]
    if longer[: len(shorter)] == shorter:
        return ""
    from deepdiff import DeepDiff

    # Packed bytes in place of the values, because DeepDiff takes -0 for 0 and NaN for a change.
    tree = DeepDiff([item.hex() for item in shorter], [item.hex() for item in longer], view="tree")
    if tree.keys() != {"iterable_item_added"}:
        return ""
    added = sorted(level.path(output_format="list")[0] for level in tree["iterable_item_added"])
    positions = ", ".join(f"[{position}]" for position in added[:5])
    return f"; the lists agree but for {plural(len(added), 'item')} inserted at {positions}"
