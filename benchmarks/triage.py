"""Triage of a night with ten planted bugs, beside its timelines one after another.

    python -m benchmarks.triage
    python -m benchmarks.triage --medium dumps --groups-only --list

It needs a POSIX system, for each process's peak memory. Recordings need g++.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from synthetic.hunts import zipped
from synthetic.yardstick.cases import case
from synthetic.yardstick.media import CONFIG_NAME, write_match
from synthetic.yardstick.truths import DUMPS, MEDIA, RECORDINGS

# These faults of the siege include look-alikes. The first three each leave an entity on one side
# only, and the next two each change a player's gold.
BUGS = (
    "spawns-late",
    "fires-early",
    "spawns-twice",
    "trade-settles-late",
    "resync-skips-cache",
    "resync-loses-armour",
    "move-is-lost",
    "fused-multiply-add",
    "effect-draws-xorshift",
    "victim-from-local-generator",
)


class Run(NamedTuple):
    seconds: float
    peak_memory: int
    summary: dict


def run(folder, *arguments):
    """Run mbsnap in a process of its own, and return what that took and what it reported."""
    start, command = time.perf_counter(), [sys.executable, "-m", "mbsnap", *arguments]
    child = subprocess.Popen([*command, "--format", "json"], cwd=folder, stdout=subprocess.PIPE)
    report, usage = json.load(child.stdout), os.wait4(child.pid, 0)[2]
    return Run(time.perf_counter() - start, usage.ru_maxrss, report["summary"])


def write_night(folder, medium, seeds):
    """Write a zip for each bug and seed, and return the bug of each zip's name."""
    bug_by_name = {}
    for seed in seeds:
        for bug in BUGS:
            with tempfile.TemporaryDirectory() as scratch:
                if config := write_match(case("siege", bug, seed), medium, Path(scratch)):
                    (folder / CONFIG_NAME).write_text(config.read_text())
                    config.unlink()
                paths = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
                files = {path.relative_to(scratch).as_posix(): path.read_bytes() for path in paths}
            name = f"{bug} {seed}.zip"
            (folder / name).write_bytes(zipped(files))
            bug_by_name[name] = bug
    return bug_by_name


def print_groups(summary, bug_by_name, lists_all):
    groups = {
        group["id"]: Counter(bug_by_name[name] for name in group["matches"])
        for group in summary["bugs"]
    }
    grouped_matches = sum(bugs.total() for bugs in groups.values())
    print(f"{len(bug_by_name)} matches: {len(groups)} groups of {grouped_matches} matches")
    print(f"groups that mix two bugs: {sum(len(bugs) > 1 for bugs in groups.values())}")
    for group_id, bugs in groups.items():
        if lists_all or len(bugs) > 1:
            print(f"  {group_id}: " + ", ".join(f"{bug} {count}" for bug, count in bugs.items()))
    print(f"only blips: {len(summary['only_blips'])}, in sync: {summary['matches_in_sync']}")


def print_costs(folder, names, triage):
    timelines = sum(run(folder, "timeline", name).seconds for name in names)
    spread = run(folder, "triage", *names, "--jobs", "2").seconds
    least_memory = run(folder, "triage", *names[: len(BUGS)]).peak_memory
    print(
        f"time over the timelines': {triage.seconds / timelines:.2f}; "
        f"-j 2: {spread / timelines:.2f}"
    )
    print(f"memory over that for {len(BUGS)} matches: {triage.peak_memory / least_memory:.2f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=6, help="how many matches for each bug")
    parser.add_argument("--medium", action="append", choices=MEDIA)
    parser.add_argument("--groups-only", action="store_true", help="skip the time and memory")
    parser.add_argument("--list", action="store_true", help="show every group, not only mixed ones")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for medium in options.medium or (DUMPS, RECORDINGS):
        print(f"\n## {medium}\n")
        with tempfile.TemporaryDirectory() as folder:
            bug_by_name = write_night(Path(folder), medium, seeds)
            triage = run(folder, "triage", *bug_by_name)
            print_groups(triage.summary, bug_by_name, options.list)
            if not options.groups_only:
                print_costs(folder, list(bug_by_name), triage)


if __name__ == "__main__":
    main()
