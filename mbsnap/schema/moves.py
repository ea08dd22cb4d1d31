"""Moves and drops: the changes of layout that no redirect can state."""

from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.values.paths import ANY_ITEM, Path, Pattern, is_member_step, printed


class Move(NamedTuple):
    source: Pattern
    target: Pattern

    @staticmethod
    def of(source: str, target: str) -> "Move":
        move = Move(Pattern(source), Pattern(target))
        old, new = ([one.lower() for one in side.steps[: _anchor(side)]] for side in move)
        if not all(is_member_step(side.steps[-1]) and "*" not in side.steps[-1] for side in move):
            cause = "both paths must end in a member's name"
        elif old != new and (_wildcards(old) != _wildcards(new) or _wildcards(old) - {"[*]"}):
            cause = "the wildcards must pair in order; where the paths differ, only [*] can"
        elif old.count("[*]") != new.count("[*]"):
            cause = "both paths need as many wildcards, which pair in order"
        elif source.lower() == target.lower():
            cause = "the two paths are the same"
        else:
            return move
        raise MbsnapError(f"cannot move {source} to {target}: {cause}")

    @property
    def anchors(self) -> tuple[int, int]:
        """How many steps of each lead through its last wildcard."""
        return _anchor(self.source), _anchor(self.target)


def _anchor(pattern: Pattern) -> int:
    return max((at + 1 for at, step in enumerate(pattern.steps) if "*" in step), default=0)


def _wildcards(steps: list[str]) -> set[str]:
    return {step for step in steps if "*" in step}


def drop_pattern(text: str) -> Pattern:
    pattern = Pattern(text)
    if pattern.steps[-1] == "**" or pattern.steps[-1][1:-1].isdecimal() > is_member_step(
        pattern.steps[-1]
    ):
        advice = "name a member or a fragment, or use `mbsnap edit --remove`"
        raise MbsnapError(f"cannot drop {text}; {advice}")
    return pattern


def record_of(path: Path) -> Path:
    """The list item that it lies in, fragments apart; or the root."""
    return path[: max((at + 1 for at, step in enumerate(path) if step == ANY_ITEM), default=0)]


def move_flag(old: Path, new: Path) -> str:
    """Double quotes work in every shell."""
    return f'--move "{printed(old)}={printed(new)}"'
