"""Gives a recording's types the names that reports use, whatever order they were added in.

`/Script/Game.Health` is `Health`. But where `/Script/A.State` and `/Script/B.State` both occur,
they are `A_State` and `B_State`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mbsnap.recordings.layouts import ENTITIES, Layout
from mbsnap.values.names import fold
from mbsnap.values.wire import short_type_name


def with_names(layouts: Sequence[Layout], of_other_peers: Iterable[Layout] = ()) -> list[Layout]:
    """Return the layouts with distinct names, which mean the same type on the other peers."""
    namesakes: dict[str, set[str]] = defaultdict(set)
    for layout in (*layouts, *of_other_peers):
        namesakes[fold(_short(layout.full_name))].add(fold(layout.full_name))
    names: dict[int, str] = {}  # by the layout's first column
    taken: set[str] = set()
    for layout in sorted(layouts, key=lambda layout: (layout.full_name, layout.is_blob)):
        wanted = _short(layout.full_name)
        if len(namesakes[fold(wanted)]) > 1:
            wanted = _long(layout.full_name)
        name, number = wanted, 1
        # A blob stands beside the list of entities.
        while fold(name) in taken or (layout.is_blob and fold(name) == fold(ENTITIES)):
            number += 1
            name = f"{wanted}_{number}"
        taken.add(fold(name))
        names[layout.column] = name
    return [layout._replace(name=names[layout.column]) for layout in layouts]


def _short(full_name: str) -> str:
    name = short_type_name(full_name) if full_name.startswith("/") else full_name.replace(".", "_")
    return name or "Unnamed"


def _long(full_name: str) -> str:
    return re.sub(r"\W+", "_", full_name.removeprefix("/Script/")).strip("_") or "Unnamed"
