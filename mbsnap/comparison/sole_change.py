"""A shortcut for two binary records whose bytes differ in one number or vector alone.

All else in them is then the same, so only the server's is opened, and nothing needs pairing.
"""

from bisect import bisect_left
from typing import NamedTuple

from mbsnap.values.declared import Definitions, Type
from mbsnap.values.model import Column, List, Struct, Value
from mbsnap.values.paths import Step, member_step
from mbsnap.values.spelling import resolve
from mbsnap.values.steps import fragment_steps


class SoleChange(NamedTuple):
    a: Value
    b: Value
    type: Type
    steps: list[Step]


def sole_change(
    ours: Column,
    i: int,
    theirs: Column,
    j: int,
    type_: Type,
    schema: Definitions,
    usual_route: dict[int, int],
) -> SoleChange | None:
    """`usual_route` has the position, at each depth, that led to the last change."""
    shift, start, end = ours.starts[i] - theirs.starts[j], theirs.starts[j], theirs.ends[j]
    source, codec = ours.codecs[i].source, theirs.codecs[j]
    if ours.codecs[i].signature is not codec.signature or ours.ends[i] - end != shift:
        return None
    matches, view = source.data.startswith, codec.view

    def differs_before(at: int) -> bool:
        return not matches(view[start:at], start + shift)

    value = theirs[j]
    steps: list[Step] = []
    while not value.codec.size:
        usual, type_ = resolve(value, type_, schema)
        if usual is not value or not value.columns:
            return None
        column, at = value.columns[0], usual_route.get(len(steps), 0)
        starts, ends = column.starts, column.ends
        if at >= len(ends) or matches(view[starts[at] : ends[at]], starts[at] + shift):
            at = min(bisect_left(ends, True, key=differs_before), len(ends) - 1)
            if at < 0 or not ends[at]:
                return None
            usual_route[len(steps)] = at
        if isinstance(value, Struct) and at != value.shape.type_at:
            name, type_ = type_.child(value.shape.names[at])
            steps.append(member_step(name))
        elif isinstance(value, List) and (fragments := fragment_steps(column)):
            steps.append(fragments[at])
            type_ = type_.item_type
        else:
            return None
        value = column[at]
    wire = value.codec.type
    if wire.name in ("", "BoolProperty"):  # a bool lies in its tag
        return None
    if differs_before(value.start) or not matches(view[value.end : end], value.end + shift):
        return None
    return SoleChange(
        source.read_as(wire, value.start + shift, value.end + shift), value, type_, steps
    )
