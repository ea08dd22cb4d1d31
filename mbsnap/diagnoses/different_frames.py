"""Notices two snapshots that were taken in different ticks."""

from collections.abc import Iterator

from mbsnap.diagnoses.evidence import DiffEvidence, Sign
from mbsnap.diagnoses.member_roles import is_of_a_clock


def different_frames(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if two snapshots are of different ticks, as all else then differs too.

    Example: `SimTick` is 1201 on the client, and 1200 on the server. `evidence` has their
    differences.
    """
    groups = (group for group in evidence.divergence.groups if is_of_a_clock(group[0]))
    clocks = [error for group in groups for error in group]
    if clocks:
        message = (
            f"{clocks[0].path} differs ({clocks[0].message}), so the files may not be comparable; "
            "check that both sides dump at the same tick"
        )
        yield Sign(len(clocks), message)
