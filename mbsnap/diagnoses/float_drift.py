"""Notices differences that are no more than floats rounded in another way.

A ULP (unit in the last place) is the step from one float to the next.
"""

from collections.abc import Iterator
from itertools import compress
from math import isclose
from typing import NamedTuple

from mbsnap.comparison.scalars import ulps_apart
from mbsnap.diagnoses.evidence import DiffEvidence, Sign
from mbsnap.findings import Finding
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.model import narrow
from mbsnap.wording import plural

FLOAT_STEP = 2.0**-23  # a 32-bit float's last bit, as a share of its value
_FEW_ULPS = 16  # the most that counts as a float's last bits
_USUAL_FACTOR = 1000  # the most that a float is taken to be multiplied by: a speed, a distance
_MOST_SEARCHED = 1000  # errors, for a 32-bit float to name


class _Drift(NamedTuple):
    """Some errors in floats, sorted into causes and effects."""

    roots: list[Finding]  # those in a float's last bits
    most_ulps: int  # of those
    knock_ons: int  # how many others are further off, but by no more than those could cause


def float_drift(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if float rounding explains every error of the diff in `evidence`.

    Each error must be in a float's last bits, or be as small as such an error could cause. Example:
    `Speed`, a 32-bit float, is off by 1 ULP, the step to the next float. `Location.X`, a double
    that Speed is added to, is then millions of its own ULPs off, but only by 0.00003.
    """
    errors = evidence.errors
    # The first few usually settle it, and there may be millions.
    if not errors or not all(error.ulps and _is_tiny(error) for error in errors[:FIRST_FEW]):
        return
    drift = _drift_in(errors)
    if not drift:
        return
    # Drift begins in a 32-bit float more often than in the doubles that it feeds.
    candidates = drift.roots[:_MOST_SEARCHED]
    roots = list(filter(_ulps_as_32_bit_floats, candidates)) or candidates
    values = plural(len(errors) - drift.knock_ons, "value")
    seen = f"{values} off by at most {plural(drift.most_ulps, 'ULP')}"
    if drift.knock_ons:
        seen += f", and {drift.knock_ons:,} more by as little as that can cause"
    path = roots[0].path
    message = f"only float drift: {seen}; look at the arithmetic behind {path}"
    yield Sign(len(errors), message, {"path": path}, roots)


def _drift_in(errors: list[Finding]) -> _Drift | None:
    """Return a summary of a diff's `errors` if float rounding explains them all, or None.

    `errors` are the reported differences between client and server. The summary lists those in a
    float's last bits, with their largest gap in ULPs, the steps from one float to the next. It also
    counts the knock-ons: differences that are further off, but small enough to result from the
    listed ones. None keeps float drift from being blamed wrongly.
    """
    ulps = [error.ulps or 0 for error in errors]
    if not min(ulps):
        return None
    if max(ulps) <= _FEW_ULPS:
        return _Drift(errors, max(ulps), knock_ons=0)
    if not all(map(_is_tiny, errors)):
        return None
    as_floats = list(map(_ulps_as_32_bit_floats, errors))
    roots = list(compress(errors, as_floats))
    knock_ons = [
        as_stored
        for as_stored, as_float in zip(ulps, as_floats, strict=True)
        if as_stored > _FEW_ULPS and not as_float
    ]
    return _Drift(roots, max(as_floats), len(knock_ons)) if roots else None


def _ulps_as_32_bit_floats(error: Finding) -> int:
    """Return how many steps (ULPs) an error's two numbers are apart as 32-bit floats, if few.

    Such an error is where drift likely began, even in a double, which may well hold a 32-bit float.
    It is 0 if they are further apart, or are no such floats.
    """
    ours, theirs = error.client_value, error.server_value
    if type(ours) not in (int, float) or type(theirs) not in (int, float):
        return 0
    are_whole_numbers = not (ours % 1 or theirs % 1)
    if are_whole_numbers and (error.ulps or 0) > _FEW_ULPS:
        return 0  # any whole number of a few digits fits a float, so that shows nothing
    if not all(isclose(narrow(number), number, rel_tol=1e-15) for number in (ours, theirs)):
        return 0
    apart = ulps_apart(narrow(ours), narrow(theirs), single=True)
    return apart if apart <= _FEW_ULPS else 0


def _is_tiny(error: Finding) -> bool:
    """Return whether `error`, a reported difference in a float, is as small as rounding.

    A larger one rules out rounding as the cause of a desync. The limit is a few of the last bits of
    the server's value. A small value gets the limit of a larger one (`_USUAL_FACTOR`), since
    another float's rounding may have been multiplied into it.
    """
    value = error.server_value
    size = abs(value) if isinstance(value, int | float) else 0
    return abs(error.delta or 0) <= _FEW_ULPS * FLOAT_STEP * max(size, _USUAL_FACTOR)
