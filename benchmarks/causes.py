"""How often `timeline` leads with the cause that was planted: `causes.py [SEEDS]`."""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import mbsnap
from synthetic.hunts import CAUSES, CONFIG, hunt


def leading(fault, seed):
    with tempfile.TemporaryDirectory() as scratch:
        files = hunt(fault, seed)[1] | {"mbsnap.toml": CONFIG.encode()}
        for name, data in files.items():
            (path := Path(scratch, name)).parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        diagnosis = mbsnap.timeline(scratch, config=Path(scratch, "mbsnap.toml")).summary[
            "diagnosis"
        ]
    return diagnosis[0]["id"] if diagnosis else None


def main(seeds=50):
    print("| Planted | Should lead | Does | None does | Another does |\n|---|---|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for fault, cause in CAUSES.items():
            counts = Counter(pool.map(leading, [fault] * seeds, range(seeds)))
            right, none = counts.pop(cause, 0) if cause else 0, counts.pop(None, 0)
            print(
                f"| {fault} | {cause} | {right} | {none} | {counts.total()} {dict(counts) or ''} |"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
