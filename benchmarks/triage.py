"""Triage of a night with six planted bugs, beside its timelines one after another.

    python -m benchmarks.triage [MATCHES_PER_BUG]

It needs a POSIX system, for each process's peak memory.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from synthetic.hunts import CAUSES, CONFIG, hunt, zipped

PLANTED = [fault for fault in CAUSES if fault != "bad-join"]


def timed(folder, *arguments):
    """Its seconds, peak memory and summary."""
    start, command = time.perf_counter(), [sys.executable, "-m", "mbsnap", *arguments]
    child = subprocess.Popen([*command, "--format", "json"], cwd=folder, stdout=subprocess.PIPE)
    report, usage = json.load(child.stdout), os.wait4(child.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss, report["summary"]


def main(seeds=10):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mbsnap.toml").write_text(CONFIG)
        names = {f"{one} {seed}.zip": (one, seed) for seed in range(seeds) for one in PLANTED}
        for name, (fault, seed) in names.items():
            Path(folder, name).write_bytes(zipped(hunt(fault, 100 + seed)[1]))
        timelines = sum(timed(folder, "timeline", name)[0] for name in names)
        seconds, memory, summary = timed(folder, "triage", *names)
        spread = timed(folder, "triage", *names, "--jobs", "2")[0]
        least = timed(folder, "triage", *list(names)[: len(PLANTED)])[1]
    groups = [[names[name][0] for name in one["matches"]] for one in summary["bugs"]]
    print(f"{len(names)} matches: {len(groups)} groups of {sum(map(len, groups))} matches")
    print(f"groups that mix two bugs: {sum(len(set(one)) > 1 for one in groups)}")
    print(f"only blips: {len(summary['only_blips'])}, in sync: {summary['matches_in_sync']}")
    print(f"time over the timelines': {seconds / timelines:.2f}; -j 2: {spread / timelines:.2f}")
    print(f"memory over that for {len(PLANTED)} matches: {memory / least:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
