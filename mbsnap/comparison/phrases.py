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
    """Return a clause such as " (delta 1.2e-07, 1 ULP)" for two floats that differ.

    `ulps` is how many steps from one float to the next lie between them.
    """
    if one == other:
        return " (the sign of zero)"
    steps = f", {plural(ulps, 'ULP')}" if ulps < _MANY_ULPS else ""
    return f" (delta {delta:.3g}{steps})"


def float_wordings(template: str) -> list[list[FloatWording]]:
    """Return the functions that word a changed float later, if its message is ever read.

    Index the result by whether the client's float has 32 bits, and then whether the server's has.
    `template` is such as "client {0}, server {1}".
    """
    return [
        [partial(_floats_differ, template, ours, theirs) for theirs in (False, True)]
        for ours in (False, True)
    ]


def _floats_differ(
    template: str, is_ours_single: bool, is_theirs_single: bool, details: dict[str, Any]
) -> str:
    """Return the message for the two floats in a finding's details, each shown at its own width."""
    ours, theirs = details["client"], details["server"]
    shown = template.format(
        brief_float(ours, is_ours_single), brief_float(theirs, is_theirs_single)
    )
    return shown + distance(ours, theirs, details["delta"], details["ulps"])


def bytes_from(data: bytes, offset: int) -> str:
    """Return the first few bytes from an offset in hex, such as "0a ff", or "" past the end."""
    return data[offset : offset + _BYTES_SHOWN].hex(" ")
