"""Writes a match to a folder, as the files that its players would send in."""

import random

from synthetic import encode
from synthetic.yardstick.recorder import Flushing, record
from synthetic.yardstick.truths import DUMPS, RECORDINGS, SUMS

CONFIG_NAME = "mbsnap.toml"
DUMPS_BEFORE, DUMPS_AFTER = 5, 5
ENCODERS = encode.modern, encode.legacy, encode.packed, encode.unreal_json
FLUSHING = {
    # The peers exchange checksums, so the first mismatch flushes. The match ends soon after.
    RECORDINGS: Flushing(ticks_kept=8, checksum_delay=2, ticks_after=5),
    # Nothing notices the desync, and the flush at the end of the match comes too late.
    SUMS: Flushing(ticks_kept=4, checksum_delay=None, ticks_after=12),
}


def write_match(match, medium, folder):
    """Write both peers into a folder. Return the config that they need, or None for recordings."""
    folder.mkdir(parents=True, exist_ok=True)
    last_tick = max(match.server.last_passes)
    # A healthy match has no first bad tick, and is captured up to its end.
    centre = last_tick - DUMPS_AFTER if match.first_bad_tick is None else match.first_bad_tick
    if medium != DUMPS:
        record(match, folder, FLUSHING[medium], centre + FLUSHING[medium].ticks_after)
        return None
    encoder = random.Random(repr(match.server.last_passes[last_tick].rows[0])).choice(ENCODERS)
    for name, capture in match.peers().items():
        (folder / name).mkdir()
        for tick, frame in capture.last_passes.items():
            if centre - DUMPS_BEFORE <= tick <= centre + DUMPS_AFTER:
                (folder / name / f"{tick}.bin").write_bytes(encoder(frame.dump))
    (folder / CONFIG_NAME).write_text(match.config)
    return folder / CONFIG_NAME
