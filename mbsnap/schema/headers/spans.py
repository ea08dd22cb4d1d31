"""Stretches of a text: blanking them out, and finding those that lie around a position."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

TextSpan = tuple[int, int]  # a start and an end, as in a slice


def blank(text: str, spans: list[TextSpan]) -> str:
    """Return the text with spaces in place of each (start, end) span.

    This hides parts of C++, such as comments, from a search, while the rest keeps its positions.
    """
    pieces, copied_to = [], 0
    for start, end in sorted(spans):
        if end > copied_to:
            start = max(start, copied_to)  # spans may overlap
            pieces += [text[copied_to:start], " " * (end - start)]
            copied_to = end
    return "".join([*pieces, text[copied_to:]])


def has_balanced_brackets(code: str) -> bool:
    """Return whether the code closes as many braces and parentheses as it opens.

    An #if's branch or a macro's text that does not is only a piece of a declaration or block.
    """
    return code.count("{") == code.count("}") and code.count("(") == code.count(")")


@dataclass(eq=False)
class Region:
    """A labelled stretch of C++, such as an #if's branch with its condition, or a named block."""

    label: str
    start: int
    end: int = 0  # set when its end is found
    outer: "Region | None" = None  # the region directly around it, which Nesting sets

    def holds(self, position: int) -> bool:
        """Return whether an offset in a C++ file lies in this block or #if branch."""
        return self.start <= position < self.end


class Nesting:
    """Regions that lie inside one another, arranged so that they can be found by position."""

    def __init__(self, regions: Iterable[Region]) -> None:
        """Arrange stretches of a C++ file, such as blocks or #if branches, for lookup by position.

        They are sorted by start, and each one's `outer` is set to the one directly around it.
        """
        self._regions = sorted(regions, key=lambda region: region.start)
        self._starts = [region.start for region in self._regions]
        still_open: list[Region] = []
        for region in self._regions:
            while still_open and not still_open[-1].holds(region.start):
                still_open.pop()
            region.outer = still_open[-1] if still_open else None
            still_open.append(region)

    def around(self, position: int) -> list[Region]:
        """Return the stretches of a C++ file that enclose the offset `position`, outermost first.

        This tells which #if branches, or which namespaces and types, a declaration lies in.
        """
        started = bisect_right(self._starts, position)
        region = self._regions[started - 1] if started else None
        holding = []
        while region:
            if region.holds(position):
                holding.append(region)
            region = region.outer
        return holding[::-1]

    def touching(self, start: int, end: int) -> list[Region]:
        """Return the stretches of a C++ file that hold any offset from `start` through `end`.

        This tells which #if branches decide some part of a declaration.
        """
        first, last = bisect_right(self._starts, start), bisect_right(self._starts, end)
        return self.around(start) + self._regions[first:last]
