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
        """Return the move between two paths that a user wrote, or raise if it is not possible."""
        move = Move(Pattern(source), Pattern(target))
        cause = _why_impossible(move)
        if not cause and source.lower() == target.lower():
            cause = "the two paths are the same"
        if cause:
            raise MbsnapError(f"cannot move {source} to {target}: {cause}")
        return move

    @property
    def anchors(self) -> tuple[int, int]:
        """Return how many steps of the source, and of the target, lead through its last wildcard.

        Those steps pick the records, and the rest lead to the member inside each record.
        """
        return len(_through_last_wildcard(self.source)), len(_through_last_wildcard(self.target))


def _why_impossible(move: Move) -> str:
    """Return why a move does not give each source value one target, or "" if it does."""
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
    """Return a pattern's steps up to and including its last wildcard, or none if it has none."""
    lengths = (length for length, step in enumerate(pattern.steps, 1) if "*" in step)
    return pattern.steps[: max(lengths, default=0)]


def _wildcards(steps: list[str]) -> set[str]:
    """Return the distinct steps of a pattern that have a wildcard, such as `[*]` or `**`."""
    return {step for step in steps if "*" in step}


def drop_pattern(text: str) -> Pattern:
    """Return the pattern that --drop was given. Raise if it ends in `**` or a position, as `[3]`.

    A drop is for what a layout no longer has, which is a member or a fragment.
    """
    pattern = Pattern(text)
    last_step = pattern.steps[-1]
    is_position = not is_member_step(last_step) and last_step[1:-1].isdecimal()
    if last_step == "**" or is_position:
        advice = "name a member or a fragment, or use `mbsnap edit --remove`"
        raise MbsnapError(f"cannot drop {text}; {advice}")
    return pattern


def record_of(path: Path) -> Path:
    """Return a path up to its last `[*]`, which is the record that it lies in, or () for the root.

    A step that picks a fragment by its type is no `[*]`, so a fragment belongs to its entity.
    """
    lengths = (length for length, step in enumerate(path, 1) if step == ANY_ITEM)
    return path[: max(lengths, default=0)]


def move_flag(old: Path, new: Path) -> str:
    """Return the --move option from one path to another, in the double quotes of every shell."""
    return f'--move "{printed(old)}={printed(new)}"'
