"""Pairs the old and the new places of a move, by what its wildcards match.

In --move "Units[*].Hp=Stats[*].Health", the Hp of Units[UniqueID=7] belongs in Stats[UniqueID=7].
Those two records are anchors, and they get the same number. Every place below an anchor takes its
number, so a value moves to the place that has the same number as it has.
"""

from collections.abc import Iterator, Sequence

from mbsnap.editing.removal import parts_named
from mbsnap.schema.moves import Move
from mbsnap.values.paths import Path
from mbsnap.values.places import Group
from mbsnap.values.records import Numbered
from mbsnap.values.selection import holders, matching

Level = list[Numbered]  # the places that some steps lead to, each with its anchor's number


def paired_anchors(root: Group, move: Move) -> tuple[Level, Level]:
    """Return the records that a --move takes values from and gives them to, numbered to pair.

    These anchors are what its old and new path match below `root`, the top of the file, up to their
    last wildcards. In Units[*].Hp=Stats[*].Health, the unit and the stats of one id get one number.
    If both paths start alike up to there, the two results are the same list.
    """
    old_length, new_length = move.anchors
    old_steps, new_steps = move.source.steps[:old_length], move.target.steps[:new_length]
    if _lowered(old_steps) == _lowered(new_steps):
        anchors = list(_numbered_in_turn(root, old_steps))
        return anchors, anchors
    numbers: dict[tuple[str, ...], int] = {}
    old_anchors = list(_numbered_by_wildcards(root, old_steps, numbers))
    new_anchors = list(_numbered_by_wildcards(root, new_steps, numbers))
    return old_anchors, new_anchors


def _numbered_in_turn(root: Group, steps: Sequence[str]) -> Iterator[Numbered]:
    """Yield the groups of alike records that a path's steps match from `root`, numbered 0, 1, 2...

    `root` is the top of the file. A --move takes each value to the record that has its own record's
    number. These numbers serve one such as Units[*].Hp=Units[*].Health, whose values stay within
    their records.
    """
    first = 0
    for group in holders(root, steps):
        yield Numbered(group, range(first, first + len(group)))
        first += len(group)


def _numbered_by_wildcards(
    root: Group, steps: Sequence[str], numbers: dict[tuple[str, ...], int]
) -> Iterator[Numbered]:
    """Yield the groups of alike records that a path's steps match from `root`, numbered to pair.

    A number stands for what each [*] matched, so a --move pairs Units[UniqueID=7] with
    Stats[UniqueID=7]. `numbers` is shared by the move's old and new path. It has the numbers given
    out so far, by what was matched, and gains the new ones.
    """
    for group in matching(root, steps):
        keys = (_wildcard_matches(path, steps) for path in group.paths(range(len(group))))
        yield Numbered(group, [numbers.setdefault(key, len(numbers)) for key in keys])


def _wildcard_matches(path: Path, pattern_steps: Sequence[str]) -> tuple[str, ...]:
    """Return the steps of a path that stand where the pattern has [*], such as "[uniqueid=7]".

    They are in lower case. A --move pairs a record on its old path with the one on its new path
    that gives the same result.
    """
    return tuple(
        step.text.lower()
        for step, pattern_step in zip(path, pattern_steps, strict=True)
        if pattern_step == "[*]"
    )


def levels_below(anchors: Level, steps: Sequence[str]) -> list[Level]:
    """Follow a path's steps down from some records, and return what the file has at each depth.

    Entry 0 is `anchors`, the records, such as Units[*], between which a --move takes values,
    numbered so that giver and receiver match. Entry n is what lies n steps below them, each value
    with its record's number. This finds the values to move, and how much of their new path exists
    already.
    """
    levels = [anchors]
    for step in steps:
        level = [
            Numbered(part, [numbers[part.owner(row)] for row in range(len(part))])
            for group, numbers in levels[-1]
            for part in parts_named(group, step)
        ]
        levels.append(level)
    return levels


def starts_with(steps: Sequence[str], start: Sequence[str]) -> bool:
    """Return whether a path's steps begin with those of `start`, in any letter case.

    It spots a --move that wraps a value or unwraps one, such as Speed=Speed.Max.
    """
    return _lowered(steps[: len(start)]) == _lowered(start)


def _lowered(steps: Sequence[str]) -> list[str]:
    """Return the steps of a path in lower case, since Unreal's names ignore case."""
    return [step.lower() for step in steps]
