"""How many of each fragment a world has, and which members take its bytes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter, sub
from typing import NamedTuple

from mbsnap.entities.search import Entities
from mbsnap.results.base import Table
from mbsnap.snapshot import Snapshot
from mbsnap.values import paths
from mbsnap.values.declared import Definitions
from mbsnap.values.model import Column, List, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Path
from mbsnap.values.places import Group
from mbsnap.values.routes import Follower, type_path
from mbsnap.values.wire import short_type_name

_STRUCT_TYPE_OF = attrgetter("struct_type")


class _Usage(NamedTuple):
    """Some values of one fragment type or member, and how many bytes they take together."""

    name: str
    values: int
    size: int


def fragment_table(snapshot: Snapshot, lists: Sequence[Entities]) -> Table:
    """Return each fragment type of these entities with its count and bytes, the largest first.

    No fragment of a binary file is opened for this, since its codec names its type.
    """
    schema = snapshot.schema
    types: list[str | None] = []
    sizes: list[int] = []
    for fragments in _fragment_lists(lists, schema):
        own_types = list(map(_STRUCT_TYPE_OF, fragments.codecs))
        if not all(own_types):
            own_types = [type_path(fragment, schema) for fragment in fragments]
        types += own_types
        sizes += map(sub, fragments.ends, fragments.starts)
    # Counting alike fragments first leaves few to be named.
    alike = Counter(zip(types, sizes, strict=True))
    usages = (
        _Usage(short_type_name(type_ or "None"), count, size * count)
        for (type_, size), count in alike.items()
    )
    return _largest_first(usages, name_key="type")


def _fragment_lists(lists: Sequence[Entities], schema: Definitions) -> Iterator[Column]:
    """Yield each list of fragments that any entity in these lists has, unread."""
    for entities in lists:
        for route in entities.fragment_lists:
            follower = Follower(route, entities.place.type.item_type, schema)
            for value in follower.column(entities.items):
                if isinstance(value, List):
                    yield value.items


def member_sizes(snapshot: Snapshot) -> Table:
    """Return each member of a snapshot with its count and bytes, the largest first.

    A member's bytes include its name or tag, and all that lies below it.
    """
    return _largest_first(_usages_below(snapshot.root.group, ()), name_key="member")


def _largest_first(usages: Iterable[_Usage], name_key: str) -> Table:
    """Return a row for each name, under `name_key`, with its usages summed: "count" and "bytes"."""
    counts, sizes = Counter[str](), Counter[str]()
    for usage in usages:
        counts[usage.name] += usage.values
        sizes[usage.name] += usage.size
    return [
        {name_key: name, "count": counts[name], "bytes": size} for name, size in sizes.most_common()
    ]


def _usages_below(group: Group, path: Path) -> Iterator[_Usage]:
    """Yield the usage of each member at any depth inside a group of values, which is at `path`."""
    sample = group.sample
    if not sample.columns:
        return
    if not isinstance(sample, Struct):
        for items in group.children():
            yield from _usages_below(items, (*path, _step_to_items(items)))
        return
    has_members_in_file = sample.end and sample.codec.form != "native"
    if not has_members_in_file:
        return
    borders = _border_sums(group, sample)
    for position, part in enumerate(group.batch.parts):
        member = (*path, group.step(0, position))
        if position != sample.shape.type_at:
            size = borders[position + 1] - borders[position]
            yield _Usage(paths.printed(member), len(group), size)
        for values in group.below(part):
            yield from _usages_below(values, member)


def _step_to_items(items: Group) -> paths.Step:
    """Return the step to a group of a list's items: by their type if they name one, or else [*]."""
    type_ = items.sample.struct_type if isinstance(items.sample, Struct) else None
    return paths.id_step(STRUCT_TYPE, short_type_name(type_)) if type_ else paths.ANY_ITEM


def _border_sums(group: Group, sample: Struct) -> list[int]:
    """Return the offsets at which a group's structs start and each member ends, each summed.

    The difference of two neighbouring sums is the size of that member in all the structs.
    """
    if offsets := group.batch.offsets:  # the structs are laid out alike, so none need be opened
        return [sum(offsets(border)) for border in _borders(sample)]
    return list(map(sum, zip(*map(_borders, group.batch), strict=True)))


def _borders(struct: Value) -> list[int]:
    """Return the offsets in its file at which a struct starts, and at which each member ends."""
    members = struct.columns[0]
    ends = (end or members[position].end for position, end in enumerate(members.ends))
    return [struct.start, *ends]
