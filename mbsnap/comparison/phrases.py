"""The parts of messages that say how far apart two values are."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mbsnap.values.describe import brief_float
from mbsnap.wording import plural

_MANY_ULPS = 10**6  # past this the count tells a reader nothing
_BYTES_SHOWN = 8

FloatWording = Callable[[dict[str, Any]], str]  # makes a message from a finding's details


def distance(one: object, other: object, delta: float | None, ulps: int) -> str:
    """Return a clause such as " (delta 1.2e-07, 1 ULP)", for the message about two unequal floats.

    `delta` is `one` minus `other`, and `ulps` is how many steps from one float to the next lie
    between them.
    """
    if one == other:
        return " (the sign of zero)"
    steps = f", {plural(ulps, 'ULP')}" if ulps < _MANY_ULPS else ""
    return f" (delta {delta:.3g}{steps})"


def float_wordings(template: str) -> list[list[FloatWording]]:
    """Return the functions that word a changed float later, if its message is ever read.

    Drift changes millions of floats, and wording them all would be slow. Index the result by
    whether the client's float has 32 bits, and then whether the server's has. `template` is such as
    "client {0}, server {1}".
    """
    return [
        [partial(_floats_differ, template, ours, theirs) for theirs in (False, True)]
        for ours in (False, True)
    ]


def _floats_differ(
    template: str, is_ours_single: bool, is_theirs_single: bool, details: dict[str, Any]
) -> str:
    """Return the message for two floats that differ, with both values and their distance.

    `details` has the values as "client" and "server", their difference as "delta", and as "ulps"
    how many steps from one float to the next lie between them. `template` is such as "client {0},
    server {1}". `is_ours_single` and `is_theirs_single` say whether the client's and the server's
    are 32-bit floats, which show fewer digits.
    """
    ours, theirs = details["client"], details["server"]
    shown = template.format(
        brief_float(ours, is_ours_single), brief_float(theirs, is_theirs_single)
    )
    return shown + distance(ours, theirs, details["delta"], details["ulps"])


def bytes_from(data: bytes, offset: int) -> str:
    """Return the first few bytes from an offset in hex, such as "0a ff", or "" past the end.

    A message shows them where two runs of bytes begin to differ.
    """
    return data[offset : offset + _BYTES_SHOWN].hex(" ")
