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
    """Yield the lines for mbsnap.toml that ignore what differed in a healthy match.

    `calibration` has a tally of those client-server differences for each path. Members come first,
    ignored whole or in some bits, and then lists whose order differed. A line is marked as doubtful
    if its member agreed at first and then always differed, as in a real desync.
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
    """Return whether to warn that the generated config ignores things which checksums cannot.

    A recording of a match has checksums for each tick, and full values only where the game flushes
    (saves) them. Checksums can leave out only whole members of entities, so any other rule needs
    those values. `calibration` has the harmless differences that the config will ignore, and
    `settings` may add a tolerance for floats. Without recordings, the answer is False.
    """
    if not calibration.is_of_recordings:
        return False
    return bool(settings.comparison.widest_tolerance) or any(
        line.key != "ignore" or not line.path.startswith("Entities[*].")
        for line in proposals(calibration)
    )


def _comment(path: Path, variation: Variation, parts_for_good: bool) -> str:
    """Return the comment for a generated config line that ignores a member, for the user's review.

    It says how often the member at `path` differed between client and server, by the tally in
    `variation`, and any reason to doubt the line. `parts_for_good` says that it agreed at first and
    then always differed.
    """
    if parts_for_good:
        return f"agrees, then differs for good from frame {variation.first_frame}, as in a desync"
    comment = plural(variation.count, "difference")
    # A member named Index or Serial may be part of a handle, a reference to an entity.
    if path and fold(path[-1].name) in _PARTS_OF_A_HANDLE:
        return f"{comment}; in a handle, this hides wrong targets"
    if variation.first_frame is not None:
        comment += f", first in frame {variation.first_frame}"
    if is_random(path):
        comment += "; random state is seldom cosmetic"
    return comment
