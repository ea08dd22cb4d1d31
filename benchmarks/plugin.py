"""What the Unreal plugin's own code costs, on the stand-ins: `python -m benchmarks.plugin`.

It needs g++. The times are processor time, so they hold up on a busy machine.
"""

import subprocess
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.data import ROOT
from benchmarks.speed import judged

MODULE = ROOT / "recorder/Source/Mbsnap"
LIMITS = 10, 3  # the game thread's ratio to a plain copy: to stay within, and to aim for
RUNS = 9


def build(folder):
    """Compile the plugin's files and benchmarks/plugin.cpp into the folder, and return the program.

    It is built as for the editor, which does not compress, since the stand-ins have no real LZ4.
    """
    sources = ROOT / "benchmarks/plugin.cpp", *sorted(MODULE.glob("Private/*.cpp"))
    folders = ROOT / "recorder", MODULE / "Public", ROOT / "tests/data/unreal_stand_ins"
    flags = "-std=c++20", "-O2", "-pthread", "-DIS_MONOLITHIC=0", *(f"-I{path}" for path in folders)
    subprocess.run(["g++", *flags, *sources, "-o", folder / "plugin"], check=True)
    return folder / "plugin"


def main(folder):
    """Print the plugin's table for docs/speed.md, with the folder as scratch space."""
    program = build(folder)
    runs = [
        subprocess.run(program, cwd=folder, capture_output=True, check=True).stdout.split()
        for _ in range(RUNS)
    ]
    game_thread, copy, worker, megabytes = (
        list(map(float, row)) for row in zip(*runs, strict=True)
    )
    print(f"A plain copy of {megabytes[0]:.1f} MB takes {median(copy):.2f} ms.\n")
    print("| Each tick | ms | Range of the ratio | Ratio | Must, aim |\n|---|--:|--:|--:|---|")
    for name, times, limits in (
        ("The game thread", game_thread, LIMITS),
        ("The worker", worker, ()),
    ):
        ratios = [time / copy_time for time, copy_time in zip(times, copy, strict=True)]
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        print(f"| {name} | {median(times):.1f} | {spread} | {judged(median(ratios), limits)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
