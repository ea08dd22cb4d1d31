"""How many of each fragment a world has, and which members take its bytes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter, sub
from typing import Any

from mbsnap.entities.search import Entities
from mbsnap.snapshot import Snapshot
from mbsnap.values import paths
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Path
from mbsnap.values.places import Group
from mbsnap.values.routes import Follower, type_path
from mbsnap.values.wire import short_type_name

_STRUCT_TYPE_OF = attrgetter("struct_type")


def fragment_table(snapshot: Snapshot, lists: Sequence[Entities]) -> list[dict[str, Any]]:
    """The largest first. No fragment of a binary file is opened for this."""
    schema = snapshot.schema
    types: list[str | None] = []
    lengths: list[int] = []
    for entities in lists:
        for route in entities.fragment_lists:
            follower = Follower(route, entities.place.type.item_type, schema)
            for held in follower.column(entities.items):
                if isinstance(held, List):
                    items, names = held.items, list(map(_STRUCT_TYPE_OF, held.items.codecs))
                    if not all(names):
                        names = [type_path(item, schema) for item in items]
                    types += names
                    lengths += map(sub, items.ends, items.starts)
    counts, sizes = Counter[str](), Counter[str]()
    for (path, size), count in Counter(zip(types, lengths, strict=True)).items():
        counts[name := short_type_name(path or "None")] += count
        sizes[name] += size * count
    return [
        {"type": name, "count": counts[name], "bytes": size} for name, size in sizes.most_common()
    ]


def member_sizes(snapshot: Snapshot) -> list[dict[str, Any]]:
    """The largest first. Each with its name or tag, and with all that lies below it."""
    counts, sizes = Counter[str](), Counter[str]()
    for path, count, size in _members(snapshot.root.group, ()):
        counts[name := paths.printed(path)] += count
        sizes[name] += size
    return [
        {"member": name, "count": counts[name], "bytes": size} for name, size in sizes.most_common()
    ]


def _members(group: Group, path: Path) -> Iterator[tuple[Path, int, int]]:
    sample = group.sample
    if not isinstance(sample, Struct):
        for child in group.children():
            inner = child.sample.struct_type if isinstance(child.sample, Struct) else None
            step = paths.id_step(STRUCT_TYPE, short_type_name(inner)) if inner else paths.ANY_ITEM
            yield from _members(child, (*path, step)) if child.sample.columns else ()
    elif sample.end and sample.codec.form != "native":
        borders = _border_sums(group, sample)
        for at, part in enumerate(group.batch.parts):
            below = (*path, group.step(0, at))
            if at != sample.shape.type_at:
                yield below, len(group), borders[at + 1] - borders[at]
            for child in group.below(part):
                yield from _members(child, below) if child.sample.columns else ()


def _border_sums(group: Group, sample: Struct) -> list[int]:
    """Where the structs start, and where each member ends, summed over the group."""
    if offsets := group.batch.offsets:
        return [sum(offsets(at)) for at in _borders(sample)]
    return list(map(sum, zip(*map(_borders, group.batch), strict=True)))


def _borders(struct: Value) -> list[int]:
    members = struct.columns[0]
    return [struct.start, *(end or members[at].end for at, end in enumerate(members.ends))]
