"""What a user may say about a comparison."""

from dataclasses import dataclass
from math import inf

from mbsnap.errors import MbsnapError
from mbsnap.values.paths import Path, Pattern, position_step


@dataclass(frozen=True)
class Comparison:
    tolerances: tuple[tuple[Pattern, float], ...] = ()  # the first that covers a path applies
    ignore: tuple[Pattern, ...] = ()
    keys: tuple[tuple[Pattern, str], ...] = ()

    def tolerance(self, path: Path) -> float:
        return next((limit for pattern, limit in self.tolerances if pattern.covers(path)), 0.0)

    def key(self, path: Path) -> tuple[Pattern, str] | None:
        return next(
            (
                key
                for key in self.keys
                if key[0].names(path) or key[0].names((*path, position_step(0)))
            ),
            None,
        )


def is_tolerance(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < inf


def tolerances(limits: float | dict[str, float]) -> tuple[tuple[Pattern, float], ...]:
    """The patterns with the most steps come first, so the specific wins over the general."""
    by_path = limits if isinstance(limits, dict) else {"**": limits} if limits else {}
    if not all(map(is_tolerance, by_path.values())):
        raise MbsnapError("--tolerance must be a finite number from 0 up")
    pairs = [(Pattern(path), limit) for path, limit in by_path.items()]
    return tuple(sorted(pairs, key=lambda pair: -sum(step != "**" for step in pair[0].steps)))
