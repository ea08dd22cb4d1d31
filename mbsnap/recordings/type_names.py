"""Gives a recording's types the names that reports use, whatever order they were added in.

`/Script/Game.Health` is `Health`. But where `/Script/A.State` and `/Script/B.State` both occur,
they are `A_State` and `B_State`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from mbsnap.recordings.layouts import ENTITIES, TASKS, Layout
from mbsnap.values.names import fold
from mbsnap.values.wire import short_type_name


def with_names(layouts: Sequence[Layout], of_other_peers: Iterable[Layout] = ()) -> list[Layout]:
    """Return a recording's types, each with a distinct name for reports and the user's patterns.

    `/Script/Game.Health` is `Health`, with its module added only if two types would clash. The
    types `of_other_peers` count for that too, so that a name means the same type on every peer.
    """
    # Names are compared through `fold`, which disregards case and Blueprint suffixes.
    full_names_by_short: dict[str, set[str]] = defaultdict(set)
    for layout in (*layouts, *of_other_peers):
        full_names_by_short[fold(_short_name(layout.full_name))].add(fold(layout.full_name))
    # A blob, state outside entities, is shown beside these lists, so cannot have their names.
    has_tasks = any(not (layout.is_of_entities or layout.is_blob) for layout in layouts)
    lists = {fold(ENTITIES), fold(TASKS)} if has_tasks else {fold(ENTITIES)}
    names: dict[Layout, str] = {}
    taken: set[str] = set()
    for layout in sorted(layouts, key=attrgetter("full_name", "is_blob")):
        wanted = _short_name(layout.full_name)
        if len(full_names_by_short[fold(wanted)]) > 1:
            wanted = _long_name(layout.full_name)
        name, number = wanted, 1
        while fold(name) in taken or (layout.is_blob and fold(name) in lists):
            number += 1
            name = f"{wanted}_{number}"
        taken.add(fold(name))
        names[layout] = name
    return [replace(layout, name=names[layout]) for layout in layouts]


def _short_name(full_name: str) -> str:
    """Return the name that reports give a recorded type, unless another type would have it too.

    That is `Health` for `/Script/Game.Health`, and `A_B` for `A.B`.
    """
    name = short_type_name(full_name) if full_name.startswith("/") else full_name.replace(".", "_")
    return name or "Unnamed"


def _long_name(full_name: str) -> str:
    """Return a type's name with its module, as `Game_Health` for `/Script/Game.Health`.

    Reports use it when two recorded types would have the same short name.
    """
    return re.sub(r"\W+", "_", full_name.removeprefix("/Script/")).strip("_") or "Unnamed"
