"""The lines for a config that hide what a calibration has seen to differ."""

from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.commands.calibrate.calibration import Calibration
from mbsnap.commands.calibrate.variations import Variation
from mbsnap.commands.calibrate.vital_state import is_random
from mbsnap.settings.run import Settings
from mbsnap.values.names import fold
from mbsnap.values.paths import ROOT, Path, printed
from mbsnap.wording import plural

FLUSH_ADVICE = (
    "Sums cannot apply ignore_bits, ignore_order or a tolerance.",
    "Under those, a recording fails unless it is flushed at its end.",
)
_PARTS_OF_A_HANDLE = "index", "serial", "serialnumber"


class Proposal(NamedTuple):
    """One line for the config."""

    key: str  # the setting that it goes under, such as ignore, ignore_order or ignore_bits
    path: str
    comment: str = ""
    bits: int = 0  # for ignore_bits
    is_doubtful: bool = False  # it may be a desync, and so it is written only as a comment


def proposals(calibration: Calibration) -> Iterator[Proposal]:
    """Yield the config lines that hide what `calibration` saw to differ in a healthy match.

    Members come first, ignored whole or in some bits, and then lists whose order differed. A line
    is marked as doubtful if its difference behaved like a real desync.
    """
    for path, variation in calibration.outermost_members().items():
        is_doubtful = calibration.parts_for_good(path, variation)
        comment, bits = _comment(path, variation, is_doubtful), variation.flipped_bits
        if bits is None or variation.is_a_count(path[-1].name):
            yield Proposal("ignore", printed(path), comment, is_doubtful=is_doubtful)
        else:
            yield Proposal("ignore_bits", printed(path), comment, bits, is_doubtful)
    for path, variation in calibration.orders.items():
        is_doubtful = calibration.parts_for_good(path, variation)
        comment = _comment(path, variation, is_doubtful)
        yield Proposal("ignore_order", printed(path) or ROOT, comment, is_doubtful=is_doubtful)


def needs_flushes(calibration: Calibration, settings: Settings) -> bool:
    """Return whether to warn the user that the calibrated config needs recordings to be flushed.

    A recording has checksums for each tick, and full values only when the game flushes it.
    Checksums can leave out only whole members of entities. So this is True if `calibration` is of
    recordings, and it or the tolerance in `settings` hides anything else.
    """
    if not calibration.is_of_recordings:
        return False
    return bool(settings.comparison.widest_tolerance) or any(
        line.key != "ignore" or not line.path.startswith("Entities[*].")
        for line in proposals(calibration)
    )


def _comment(path: Path, variation: Variation, parts_for_good: bool) -> str:
    """Return the comment for a line that calibrate adds to the config, for the user's review.

    It says how often the member at `path` differed, by the tally in `variation`, and any reason to
    doubt the line. `parts_for_good` says that it agreed at first and then always differed.
    """
    if parts_for_good:
        return f"agrees, then differs for good from frame {variation.first_frame}, as in a desync"
    comment = plural(variation.count, "difference")
    if path and fold(path[-1].name) in _PARTS_OF_A_HANDLE:
        return f"{comment}; in a handle, this hides wrong targets"
    if variation.first_frame is not None:
        comment += f", first in frame {variation.first_frame}"
    if is_random(path):
        comment += "; random state is seldom cosmetic"
    return comment
