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
    """Return the count and bytes of each type of fragment (component) here, the largest first.

    `mbsnap inspect` shows it, to tell what fills a snapshot. `lists` are its lists of entities. No
    fragment of a binary file is decoded for this, since its type is known without that.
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
    """Yield each entity's undecoded list of fragments (components), to count and measure.

    `lists` are the lists of entities that were found in a snapshot. `schema` gives the types of the
    structs on the way from an entity to its fragments, so that their members can be read.
    """
    for entities in lists:
        for route in entities.fragment_lists:
            follower = Follower(route, entities.place.type.item_type, schema)
            for value in follower.column(entities.items):
                if isinstance(value, List):
                    yield value.items


def member_sizes(snapshot: Snapshot) -> Table:
    """Return each member of a snapshot with its count and bytes, the largest first.

    `inspect` shows this table, to tell what fills a file. A member's bytes include its name or
    header, and all that lies below it.
    """
    return _largest_first(_usages_below(snapshot.root.group, ()), name_key="member")


def _largest_first(usages: Iterable[_Usage], name_key: str) -> Table:
    """Return a table of what takes up a snapshot's bytes, with a row per name, the largest first.

    Each of `usages` is a name with a number of values and their size. A row has the name under
    `name_key`, and the sums as "count" and "bytes".
    """
    counts, sizes = Counter[str](), Counter[str]()
    for usage in usages:
        counts[usage.name] += usage.values
        sizes[usage.name] += usage.size
    return [
        {name_key: name, "count": counts[name], "bytes": size} for name, size in sizes.most_common()
    ]


def _usages_below(group: Group, path: Path) -> Iterator[_Usage]:
    """Yield the path, count and bytes of each member at any depth inside a group of like values.

    `inspect` sums these to show what fills a file. `path` is where the group lies, such as
    Units[*].
    """
    sample = group.sample
    if not sample.columns:
        return
    if not isinstance(sample, Struct):
        for items in group.children():
            yield from _usages_below(items, (*path, _step_to_items(items)))
        return
    # A struct made in memory has no bytes, and one with a fixed layout, as a vector, counts whole.
    has_members_in_file = sample.end and sample.codec.form != "native"
    if not has_members_in_file:
        return
    borders = _border_sums(group, sample)
    for position, part in enumerate(group.batch.parts):
        member = (*path, group.step(0, position))
        # The member that only names the struct's type gets no row.
        if position != sample.shape.type_at:
            size = borders[position + 1] - borders[position]
            yield _Usage(paths.printed(member), len(group), size)
        for values in group.below(part):
            yield from _usages_below(values, member)


def _step_to_items(items: Group) -> paths.Step:
    """Return the path step for `items`, alike items of a list: [_structType=Health] or [*].

    The first form is for structs that name their type. It gives each such type its own rows in
    `inspect`'s table of what takes up a file's bytes.
    """
    type_ = items.sample.struct_type if isinstance(items.sample, Struct) else None
    return paths.id_step(STRUCT_TYPE, short_type_name(type_)) if type_ else paths.ANY_ITEM


def _border_sums(group: Group, sample: Struct) -> list[int]:
    """Return many structs' summed start offsets, then each member's summed end offsets.

    `group` is the structs of one shape at one path, and `sample` is one of them. The difference of
    two neighbouring sums is the bytes that one member takes in all the structs, which the report of
    sizes shows.
    """
    if offsets := group.batch.offsets:  # the structs are laid out alike, so none need be opened
        return [sum(offsets(border)) for border in _borders(sample)]
    return list(map(sum, zip(*map(_borders, group.batch), strict=True)))


def _borders(struct: Value) -> list[int]:
    """Return the offsets in its file at which a struct starts, and at which each member ends.

    The gaps between them are the members' sizes, with their names or headers, for `inspect`'s table
    of what fills a file.
    """
    members = struct.columns[0]
    ends = (end or members[position].end for position, end in enumerate(members.ends))
    return [struct.start, *ends]
