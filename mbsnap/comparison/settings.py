"""What a user may say about a comparison."""

from dataclasses import dataclass
from functools import reduce
from math import inf
from operator import or_

from mbsnap.errors import MbsnapError
from mbsnap.values.paths import Path, Pattern, position_step, printed, with_fragments


@dataclass(frozen=True)
class Comparison:
    tolerances: tuple[tuple[Pattern, float], ...] = ()  # the first that covers a path applies
    ignore: tuple[Pattern, ...] = ()
    keys: tuple[tuple[Pattern, str], ...] = ()
    handles: tuple[Pattern, ...] = ()  # each entity's own
    bits: tuple[tuple[Pattern, int], ...] = ()  # to hide
    any_order: tuple[Pattern, ...] = ()  # lists whose order each peer may choose
    handles_may_be_absent: bool = False  # a project's config serves files without entities too
    itemizes_swaps: bool = True  # calibrate must know them for a matter of order
    itemized: frozenset[str] = frozenset()  # lists, in lower case, that a baseline knows by item
    volatile: tuple[Pattern, ...] = ()  # members that differ anyway, and so mislead a pairing

    @property
    def widest_tolerance(self) -> float:
        return max((limit for _, limit in self.tolerances), default=0.0)

    @property
    def hides_parts(self) -> bool:
        return bool(self.ignore or self.bits)

    def tolerance(self, path: Path) -> float:
        return next((limit for pattern, limit in self.tolerances if pattern.covers(path)), 0.0)

    def unordered(self, path: Path) -> list[str]:
        """The patterns that let this list have any order."""
        return [one.text for one in self.any_order if one.names(path)]

    def is_itemized(self, path: Path) -> bool:
        return bool(self.itemized) and printed(path).lower() in self.itemized

    def may_have_keys_below(self, path: Path) -> bool:
        return any("**" in one.steps or len(one.steps) > len(path) for one, _ in self.keys)

    def key(self, path: Path) -> tuple[Pattern, str] | None:
        return next(
            (
                key
                for key in self.keys
                if key[0].names(path) or key[0].names((*path, position_step(0)))
            ),
            None,
        )


class HidingPatterns:
    """Which patterns cover a path. That is worked out once for each member."""

    def __init__(self, settings: Comparison) -> None:
        self.settings, self._masks = settings, dict(settings.bits)
        patterns = *settings.ignore, *self._masks
        self._specific = [one for one in patterns if not one.is_general]
        self._general = [one for one in patterns if one.is_general]
        self._known: dict[Path, list[Pattern]] = {}

    def _covering(self, path: Path) -> list[Pattern]:
        if (member := with_fragments(path)) not in self._known:
            self._known[member] = [one for one in self._general if one.covers(member)]
        return self._known[member] + [one for one in self._specific if one.covers(path)]

    def ignoring(self, path: Path) -> list[str]:
        covering = self._covering(path) if self.settings.ignore else ()
        return [one.text for one in covering if one not in self._masks]

    def mask(self, path: Path) -> int | None:
        covering = self._covering(path) if self._masks else ()
        masks = [self._masks[one] for one in covering if one in self._masks]
        return reduce(or_, masks) if masks else None


def is_tolerance(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < inf


def tolerances(limits: float | dict[str, float]) -> tuple[tuple[Pattern, float], ...]:
    """The patterns with the most steps come first, so the specific wins over the general."""
    by_path = limits if isinstance(limits, dict) else {"**": limits} if limits else {}
    if not all(map(is_tolerance, by_path.values())):
        raise MbsnapError("--tolerance must be a finite number from 0 up")
    pairs = [(Pattern(path), limit) for path, limit in by_path.items()]
    return tuple(sorted(pairs, key=lambda pair: -sum(step != "**" for step in pair[0].steps)))
