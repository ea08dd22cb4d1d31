"""Moves and drops: the changes of layout that no redirect can state."""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.values.paths import ANY_ITEM, Path, Pattern, is_member_step, printed


class Move(NamedTuple):
    """A member's change of place, as in `--move "Units[*].Radius=Units[*].Shape.Radius"`."""

    source: Pattern
    target: Pattern

    @staticmethod
    def of(source: str, target: str) -> "Move":
        """Parse `--move "SOURCE=TARGET"`, which relocates a member as old files are migrated.

        Both are paths in a snapshot, such as Units[*].Radius. Raise unless they differ, and give
        each old value exactly one new location.
        """
        move = Move(Pattern(source), Pattern(target))
        cause = _why_impossible(move)
        if not cause and source.lower() == target.lower():
            cause = "the two paths are the same"
        if cause:
            raise MbsnapError(f"cannot move {source} to {target}: {cause}")
        return move

    @property
    def anchors(self) -> tuple[int, int]:
        """Return the lengths of the old and new path, up to and including the last wildcard.

        This move relocates a member in old files from `source` to `target`. A length counts pieces
        such as .Units and [*], so `Units[*].Radius=Units[*].Shape.Radius` gives (2, 2). A migration
        splits the paths there: the first part picks the items to pair, and the rest leads to the
        member inside each.
        """
        return len(_through_last_wildcard(self.source)), len(_through_last_wildcard(self.target))


def _why_impossible(move: Move) -> str:
    """Return why a user's `--move "OLD=NEW"` cannot be carried out, for an error, or "" if it can.

    The two paths must give each old value exactly one new location.
    """
    last_steps = move.source.steps[-1], move.target.steps[-1]
    if not all(is_member_step(step) and "*" not in step for step in last_steps):
        return "both paths must end in a member's name"
    old = [step.lower() for step in _through_last_wildcard(move.source)]
    new = [step.lower() for step in _through_last_wildcard(move.target)]
    wildcards_can_pair = _wildcards(old) == _wildcards(new) and _wildcards(old) <= {"[*]"}
    if old != new and not wildcards_can_pair:
        return "the wildcards must pair in order; where the paths differ, only [*] can"
    if old.count("[*]") != new.count("[*]"):
        return "both paths need as many wildcards, which pair in order"
    return ""


def _through_last_wildcard(pattern: Pattern) -> Sequence[str]:
    """Return the steps of a user's path up to and including its last wildcard, if it has any.

    `Units[*].Shape.Radius` gives those of `Units[*]`. When --move relocates a member in old files,
    that part picks the items in which to do so.
    """
    lengths = (length for length, step in enumerate(pattern.steps, 1) if "*" in step)
    return pattern.steps[: max(lengths, default=0)]


def _wildcards(steps: list[str]) -> set[str]:
    """Return the distinct wildcards, such as `[*]` or `**`, among the `steps` of a user's path.

    `--move "OLD=NEW"` relocates a member in old files. Comparing the wildcards of its two paths
    shows whether they can be paired item by item.
    """
    return {step for step in steps if "*" in step}


def drop_pattern(text: str) -> Pattern:
    """Parse the path that --drop was given, which names data for `migrate` to delete.

    A drop is for what a new release no longer has: a member, or a fragment (one struct of an
    entity's data, picked from a list by its type). So raise if the path ends in `**` or in a
    position, such as `[3]`.
    """
    pattern = Pattern(text)
    last_step = pattern.steps[-1]
    is_position = not is_member_step(last_step) and last_step[1:-1].isdecimal()
    if last_step == "**" or is_position:
        advice = "name a member or a fragment, or use `mbsnap edit --remove`"
        raise MbsnapError(f"cannot drop {text}; {advice}")
    return pattern


def record_of(path: Path) -> Path:
    """Return a path up to its last `[*]`, which is the list item that it lies in, or () if none.

    `Units[*].Shape.Radius` gives `Units[*]`. When a new release lacks a member, mbsnap seeks its
    new location only within the same list item. A step such as `[_structType=Health]` is no `[*]`,
    so a member may be found in another of the same entity's structs.
    """
    lengths = (length for length, step in enumerate(path, 1) if step == ANY_ITEM)
    return path[: max(lengths, default=0)]


def move_flag(old: Path, new: Path) -> str:
    """Return `--move "OLD=NEW"` for two paths in a snapshot, as advice that users can paste.

    Double quotes work in every shell.
    """
    return f'--move "{printed(old)}={printed(new)}"'
