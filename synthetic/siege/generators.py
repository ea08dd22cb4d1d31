"""Two generators that games often use. Each keeps its state as a signed integer, as a save does."""

from dataclasses import dataclass


def _signed(number, bits):
    half = 1 << (bits - 1)
    return (number + half) % (1 << bits) - half


@dataclass
class Xorshift:
    """This is Marsaglia's generator with 32 bits of state, which must not be zero."""

    state: int

    def below(self, limit):
        """Draw a whole number from 0 to `limit - 1`."""
        bits = self.state & 0xFFFFFFFF
        bits ^= (bits << 13) & 0xFFFFFFFF
        bits ^= bits >> 17
        bits ^= (bits << 5) & 0xFFFFFFFF
        self.state = _signed(bits, 32)
        return bits % limit


@dataclass
class Pcg:
    """This is O'Neill's generator with 64 bits of state and 32 of output."""

    state: int

    def below(self, limit):
        """Draw a whole number from 0 to `limit - 1`."""
        old = self.state % (1 << 64)
        self.state = _signed(old * 6364136223846793005 + 1442695040888963407, 64)
        mixed, turn = (((old >> 18) ^ old) >> 27) & 0xFFFFFFFF, old >> 59
        return ((mixed >> turn | mixed << (32 - turn)) & 0xFFFFFFFF) % limit
