"""What the recorder costs, and how fast an hour of it is searched: `python -m benchmarks.recorder`.

It needs g++ and LZ4's headers.
"""

import subprocess
import tempfile
from pathlib import Path

from benchmarks.data import ROOT
from benchmarks.speed import judged, measure

LIMITS = {"The game thread, with a worker": (2, 1.2), "Copy and sums inline": (5, 3)}
TIMELINE = "mbsnap timeline {}.mbrec Server.mbrec --ignore **[_structType=Part9]"


def main(folder):
    source, program = ROOT / "benchmarks/recorder.cpp", folder / "recorder"
    flags = "-std=c++17", "-O2", "-pthread", f"-I{ROOT}/recorder"
    subprocess.run(["g++", *flags, source, "-llz4", "-o", program], check=True)
    print("| Work | Time | Against | Ratio | Must, aim |\n|---|--:|--:|--:|---|")
    for line in subprocess.check_output([program, "cost"], cwd=folder, text=True).splitlines():
        name, ours, copy = line.split("\t")
        ratio = judged(float(ours) / float(copy), LIMITS.get(name, ()))
        print(f"| {name} | {ours} ms | {copy} ms | {ratio} |", flush=True)
    for peer, fault in (("Server", 0), ("Late", 107_000), ("Early", 1000)):
        subprocess.run([program, "hour", f"{peer}.mbrec", "40", str(fault)], cwd=folder, check=True)
    size = (folder / "Server.mbrec").stat().st_size / 1e6
    print(f"| Sums for an hour | {size:.1f} MB | | {judged(size, (60, 20))} |")
    for name, peer, flags, limits in (
        ("timeline, with the fault at the end", "Late", "", (15, 5)),
        ("timeline --all, with the fault at the start", "Early", " --all", ()),
    ):
        commands = TIMELINE.format(peer) + flags, f"read_all {peer}.mbrec Server.mbrec"
        runs = [[measure(command, folder) for command in commands] for _ in range(5)]
        ours, theirs = map(min, zip(*runs, strict=True))
        assert "Entities[UniqueID=37].Fragments[_structType=Part3].X" in ours[2], ours[2]
        ratio = judged(ours[0] / theirs[0], limits)
        print(f"| {name} | {ours[0]:.2f} s | {theirs[0]:.2f} s | {ratio} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
