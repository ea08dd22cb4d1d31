"""Desynced matches whose cause is known, at random ticks and in random entities."""

import io
import random
import zipfile

from synthetic import encode
from synthetic.lockstep import SPAWN_EVERY
from synthetic.staged import STAGES, stages

# The diagnosis that should lead, by fault.
CAUSES = {
    "late-spawn": "arrives-late",
    "bad-join": "never-matched",
    "other-order": "redistributed",
    "last-bit": "float-drift",
    "extra-draw": "rng-diverged",
    "lost-member": "member-at-default",
    "wrong-target": None,
}
CONFIG = """
handle = "Entities[*].Handle"
ignore = ["Camera", "**[_structType=RenderingTag]", "**[_structType=Visualizing]"]
ignore_order = ["Entities"]
ignore_bits = { "**.Flags" = 0x30 }
"""


def hunt(fault, seed, frames=(3, 12), are_twins=False, units=12):
    """The tick of the fault, and each file's bytes for so many frames before and after it.

    Twins have the same handles, order and looks, and so need no config.
    """
    dice = random.Random(f"{fault} {seed}")
    at = dice.randrange(1, 5) * SPAWN_EVERY if fault == "late-spawn" else dice.randrange(4, 24)
    *_, (_, _, state) = stages(seed, "", at, units=units)
    uid = dice.choice([one.uid for _, one in state.units() if one.uid < units])
    planted = (
        dice.choice(["lost-member", "extra-draw", "last-bit"]) if fault == "bad-join" else fault
    )
    encoder, files = dice.choice([encode.modern, encode.legacy, encode.unreal_json]), {}
    for peer, plot in (("Server", ()), ("Client", (planted, at, uid))):
        first = at if plot and fault == "bad-join" else at - frames[0]
        name = "" if are_twins else peer
        for frame, stage, state in stages(seed, name, at + frames[1], *plot, units=units):
            if stage == STAGES[-1] and frame >= first:
                files[f"{peer}/{frame}.bin"] = encoder(state.dump())
    return at, files


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """The same bytes every time."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()
