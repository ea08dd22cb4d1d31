"""The places that a path pattern selects.

Here `steps` are a pattern's steps as text, such as [".Units", "[*]", ".Health"].
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import product

from mbsnap import shortcuts
from mbsnap.errors import NotFound, suggestion
from mbsnap.values import paths
from mbsnap.values.batches import FIRST_FEW, Batch, Part
from mbsnap.values.model import Column, Held, List, Map, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, is_id_key, shape_of
from mbsnap.values.places import Group, Place
from mbsnap.values.routes import fragment_step
from mbsnap.values.steps import steps_by_name

_SELECTOR = re.compile(r'\[(?P<name>[^="]+|"[^"]*")=.*\]', re.DOTALL)  # such as [UniqueID=7]

_Matches = Callable[[str], object]  # whether a pattern's step matches a printed step


def select(starts: Iterable[Place], steps: Sequence[str]) -> list[Place]:
    """Return the location of every value that a user's path pattern names, in the file's order.

    `steps` are the pattern's pieces, such as [".Units", "[*]", ".Health"]. They are followed from
    each of `starts`, which is often just the top of the file.
    """
    groups = (group for start in starts for group in matching(start.group.only(start.row), steps))
    by_order = {place.order: place for group in groups for place in group.places()}
    return [by_order[order] for order in sorted(by_order)]


def follow(starts: list[Place], steps: list[str], file: str, option: str) -> list[Place]:
    """Return the locations that a user's path names below `starts`, or raise NotFound if none.

    `steps` are the path's pieces, such as [".Units", "[*]"]. The error names the snapshot's `file`
    and the `option` that gave the path, says how far the path leads, and suggests a fix.
    """
    if places := select(starts, steps):
        return places
    followed = next(count for count in reversed(range(len(steps))) if select(starts, steps[:count]))
    reached = select(starts, steps[:followed])[0]
    missing = steps[followed].removeprefix(".")
    starts_at_root = not starts[0].path
    # The user may have typed a report's short name, such as Health.Current, for a longer path.
    meant = full_path(starts[0].group, steps) if starts_at_root else None
    if meant:
        hint = f"; did you mean {meant}?"
    else:
        present = (reached.group.step(reached.row, position) for position in range(reached.size))
        hint = suggestion(missing, (paths.printed((step,)) for step in present))
    where = paths.printed(reached.path) or "the root"
    raise NotFound(f"{where} has no {missing}{hint}", file, option)


def full_path(root: Group, steps: Sequence[str]) -> str | None:
    """Return the full path to suggest when a user typed a report's short name, or else None.

    `steps` are the pieces of what was typed, and `root` is the top of the snapshot. Health.Current
    may give Entities[*].Fragments[_structType=Health].Current. A start that picks items, such as
    Entities[UniqueID=7], is kept, and the name is looked for below it.
    """
    if steps[0] == "**":
        steps = steps[1:]
    item_steps_end = (count for count, step in enumerate(steps[:-1], 1) if step[0] == "[")
    head_length = max(item_steps_end, default=0)
    head, short_name = steps[:head_length], steps[head_length:]
    if "**" in steps or not short_name or not short_name[0].startswith("."):
        return None
    # The name's first word may be the struct type of a list's item, or else a plain member.
    as_fragment = [f"[{STRUCT_TYPE}={short_name[0].removeprefix('.')}]", *short_name[1:]]
    # The first few items of each list usually settle it, before the whole file is searched.
    for most, ending in product((FIRST_FEW, None), (as_fragment, short_name)):
        for start in matching(root, head):
            if group := next(matching(start, ["**", *ending], most), None):
                return _completed(head, group.fragment_pattern, len(ending))
    return None


def _completed(head: Sequence[str], found: paths.Path, named: int) -> str:
    """Return the path to suggest to a user who typed only the start and the end of one.

    `found` is the full path that was meant. `head` is the pieces that the user typed at its start,
    and `named` counts those typed at its end. Between the two, a member whose name looks like an
    id, such as "17", becomes a wildcard, since it is likely one of many entries.
    """
    below = found[len(head) :]
    between = (
        ".*" if step.kind == "member" and is_id_key(step.name) else step.text
        for step in below[:-named]
    )
    ending = (step.text for step in below[-named:])
    return "".join([*head, *between, *ending]).removeprefix(".")


def selects_any(root: Group, steps: Sequence[str], most: int | None = None) -> bool:
    """Return whether a user's path pattern names anything below `root`, the top of a snapshot.

    Callers use it to notice a setting that matches nothing. `steps` are the pattern's pieces, such
    as [".Units", "[*]"]. `most`, if given, limits the items looked at in each list.
    """
    return next(matching(root, steps, most), None) is not None


def without(root: Place, places: Iterable[Place]) -> Value:
    """Return a copy of a snapshot's top-level value, `root`, with the values at `places` taken out.

    A diff or `inspect` handles some parts apart, such as the list of the units' orders, and uses
    this to compare or show the rest.
    """
    return _without(root, [place.order for place in places])


def _without(place: Place, targets: list[tuple[int, ...]]) -> Value:
    """Return a copy of the value at `place` with some nested values taken out.

    A command can then compare or show just the rest. Each of `targets` is a value to take out,
    given as its position in each container from here down. If the value itself is a target, an
    empty struct is left.
    """
    value = place.value
    if not targets:
        return value
    if () in targets:
        return Struct.of({})
    removed = {target[0] for target in targets if len(target) == 1}
    changed_inside = {target[0] for target in targets} - removed
    parts = value.columns[-1].take(range(place.size))
    codecs = list(parts.codecs)
    for position in changed_inside:
        below = [target[1:] for target in targets if target[0] == position]
        # Held is a stand-in reader that returns the changed copy, and not what the file has.
        codecs[position] = Held(_without(place.child(position), below))
    parts.codecs = codecs
    return without_positions(value, removed, parts)


def without_positions(value: Value, gone: Collection[int], parts: Column | None = None) -> Value:
    """Return a copy of a struct, list or map without its contents at the positions `gone`.

    This is what a removal leaves. `parts`, if given, stands in for its members, items or map
    values, for a caller that has also changed some of those that stay.
    """
    kept = [position for position in range(len(value.columns[-1])) if position not in gone]
    rest = (value.columns[-1] if parts is None else parts).take(kept)
    if isinstance(value, Struct):
        names = tuple(value.names[position] for position in kept)
        return Struct(shape_of(names), rest, value.codec)
    if isinstance(value, Map):
        return Map(value.keys.take(kept), rest, value.codec, value.start)
    return List(rest, value.codec, value.start)


def matching(group: Group, steps: Sequence[str], most: int | None = None) -> Iterator[Group]:
    """Yield the values that a user's path pattern names inside `group`, as groups of alike values.

    `steps` are the pattern's pieces, such as [".Units", "[*]"]. Going a group at a time keeps large
    files quick. With **, which means any depth, some may repeat. With `most`, only that many items
    of each list are looked at.
    """
    if not steps:
        yield group
        return
    step, rest = steps[0], steps[1:]
    if step == "**":  # it may stand for no step at all
        yield from matching(group, rest, most)
    if not group.sample.columns:
        return
    # Before other steps, ** stays in force for the levels below.
    remaining = steps if step == "**" and rest else rest
    for child in _children(group.beginning(most), step):
        yield from matching(child, remaining, most)


def holders(group: Group, steps: Sequence[str]) -> Iterator[Group]:
    """Yield the containers that the start of a user's path leads to, as groups of alike values.

    `steps` are the path's first pieces, such as [".Units", "[*]"], and are followed from `group`.
    The results may hold what the rest of the path names, such as a member to remove. A last **
    gives the values at every depth.
    """
    if steps and steps[-1] == "**":
        return (below for start in matching(group, steps[:-1]) for below in start.walk())
    return matching(group, steps)


def _children(group: Group, step: str) -> Iterator[Group]:
    """Yield what one piece of a user's path, such as .Health or [*], names inside some containers.

    `group` is the containers, which are all alike, and the results are groups of alike values too.
    A pattern is followed by doing this for each `step` in turn.
    """
    sample = group.sample
    matches = re.compile(paths.step_regex(step), re.IGNORECASE).fullmatch
    if isinstance(sample, Struct):
        parts = [
            part
            for position, part in enumerate(group.batch.parts)
            if matches(group.step(0, position).text)
        ]
        for part in parts:
            yield from group.below(part)
        if not parts:
            # The structs lack this member, so the schema's default stands in for it.
            yield from _absent_member(group, sample, step[1:])
    elif step in ("**", "[*]"):
        yield from (child for child in group.children() if not child.part.is_key)
    elif (fragments := _fragments_at_once(group, step, matches)) is not None:
        # Items that are picked by struct type were found in all the lists at once.
        yield from fragments
    elif step[0] == "[" or isinstance(sample, Map):
        for place in group.places():
            yield from _picked_items(place, step, matches)


def _picked_items(place: Place, step: str, matches: _Matches) -> Iterator[Group]:
    """Yield the items of the list or map at `place` that a piece of a user's path picks.

    `step` is that piece, such as [3] or [UniqueID=7]. `matches` takes an item's own piece of path,
    and says whether `step` picks the item. Each item comes alone in a `Group`, values with their
    location and type, from which the caller follows the rest of the path.
    """
    holder = _named_for(step, place)
    if step[0] == "[" and step[1:-1].isdecimal():
        positions: Iterable[int] = paths.picked_positions(step, place.size)
    else:
        texts = (holder.group.step(holder.row, position).text for position in range(place.size))
        positions = [position for position, text in enumerate(texts) if matches(text)]
    for position in positions:
        yield holder.child(position).group


def _fragments_at_once(group: Group, step: str, matches: _Matches) -> list[Group] | None:
    """Return the items that a `step` such as [_structType=Health] picks in the lists of `group`.

    Each entity has such a list of structs of different types (fragments), and this shortcut follows
    a user's path through all the lists at once. `matches` tests an item's own piece of path against
    the step, and the results are groups of alike items. None means that the shortcut does not
    apply, and each list must be searched by itself.
    """
    # A # asks for a later item of the same type, as in [_structType=Health#2].
    is_by_type = paths.picks_by_type(step) and "#" not in step
    are_several_lists = isinstance(group.sample, List) and len(group) > 1
    if not (is_by_type and are_several_lists and shortcuts.enabled):
        return None
    fragments = []
    for child in group.children():
        if not isinstance(child.sample, Struct):
            return None
        if matches(fragment_step(child.sample.struct_type or "None")):
            fragments.append(child)
    # Without a wildcard, the step names only the first of a type in each list.
    owners = [child.owner(row) for child in fragments for row in range(len(child))]
    return fragments if "*" in step or len(set(owners)) == len(owners) else None


def _named_for(step: str, place: Place) -> Place:
    """Return the list at `place`, with its items named by the member that `step` picks them by.

    `step` is a piece of a user's path. For [Kind=Archer] to match, the items' own paths must use
    Kind and not their usual id. For any other piece, or for a map, return the place as it is.
    """
    value, selector = place.value, _SELECTOR.fullmatch(step)
    if not (selector and isinstance(value, List)):
        return place
    item_type, name = place.type.item_type, selector["name"].strip('"')
    if name.lower() == STRUCT_TYPE.lower():
        name = STRUCT_TYPE
    else:
        name, _ = item_type.child(name)
    return place.named_by(steps_by_name(name, value.items, item_type, place.group.schema))


def _absent_member(group: Group, sample: Struct, name: str) -> Iterator[Group]:
    """Yield the schema's default for the member `name`, as if some structs all had it.

    `group` is the structs of one shape at one path, which lack the member, and `sample` is one of
    them. The result is a group too, with the default once for each struct. A report may name a
    member that the file leaves out, and any printed path must work as an argument. Without a
    default, yield nothing.
    """
    member = group.type.member(name)
    if not (member and member.name and member.is_defaulted):
        return
    # The member is added after the real ones, so that paths can name it.
    padded = group.showing(Struct(shape_of((*sample.names, member.name)), sample.values))
    rows = range(len(group))
    defaults = Column.of([member.default_value]).take([0] * len(group))
    defaults.batches = [(rows, Batch.of([member.default_value] * len(group)))]
    yield from padded.below(Part(defaults, owners=rows, positions=len(sample.names)))
