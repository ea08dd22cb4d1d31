"""How one member has differed between two healthy peers, which decides how much of it to hide."""

import re
from dataclasses import dataclass, field

from mbsnap.findings import Finding

_NAMES_FLAGS = re.compile("flag|mask|bit|state", re.IGNORECASE).search
_SMALL_COUNT = 16  # up to which a count that one side leaves out may well skip some bits


@dataclass
class Variation:
    """All the differences that one member has shown, in any entity and any frame."""

    count: int = 0
    frames: set[int] = field(default_factory=set)  # in which it differs
    visible_in: list[int | None] | None = None  # the frames that could show that, or None for all
    flipped_bits: int | None = 0  # those that differ, or None unless all its values are integers
    used_bits: int = 0  # those that are set in any of those values
    may_be_left_out: bool = False  # one side lacked it, as a file may when it is at its default

    @property
    def first_frame(self) -> int | None:
        """Return the first frame in which the tallied member differed between client and server.

        The generated config names that frame beside the line that ignores the member. It is None if
        two single snapshots were compared.
        """
        return min(self.frames, default=None)

    def add(self, found: Finding, frame: int | None, lone_value: object = None) -> None:
        """Add `found`, one client-server difference in a member, to that member's tally.

        For integers it also notes which bits differ, so that the generated config can ignore just
        those. `frame` is None for two single snapshots. `lone_value` is the member's value if just
        one side has it.
        """
        if frame is not None:
            self.frames.add(frame)
        self.count += found.count
        values = [found.details[side] for side in ("client", "server") if side in found.details]
        if lone_value is not None:
            values = [lone_value]
        flipped = found.details.get("bits")
        if len(values) == 1 and type(values[0]) is int:  # the other side's is then 0
            flipped = _as_unsigned(values[0])
            values = [flipped]
            self.may_be_left_out = True
        # Bits are tallied only while every value is an integer, and not a list's item.
        if flipped is None or self.flipped_bits is None or found.steps[-1].kind == "item":
            self.flipped_bits = None
            return
        self.flipped_bits |= flipped
        for value in values:
            self.used_bits |= int(value)

    def is_a_count(self, name: str) -> bool:
        """Return whether an integer that differs between the peers seems a count, not flags.

        It goes by the member's `name`, and by which of its bits differed and which were ever set.
        The generated config ignores all of a count, but only the differing bits of flags. A `LOD`
        of 0 to 3 differs in its lowest bits, and uses no others. Ignoring just those would not do,
        since the next match may reach 4.
        """
        flipped = self.flipped_bits or 0
        are_the_lowest = flipped & (flipped + 1) == 0
        may_skip_bits = self.may_be_left_out and flipped < _SMALL_COUNT
        has_steady_bits = self.used_bits & ~flipped != 0
        return (are_the_lowest or may_skip_bits) and not has_steady_bits and not _NAMES_FLAGS(name)


def _as_unsigned(number: int) -> int:
    """Return an integer's bits as a number from 0 up, to serve as a mask of flag bits to ignore.

    The config's `ignore_bits` takes no negative masks. A negative number gives its two's
    complement: in 32 bits if it fits in those, or else in 64.
    """
    if number >= 0:
        return number
    return number % (1 << (32 if number >= -(1 << 31) else 64))
