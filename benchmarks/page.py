"""How soon a page of 40,000 entities is usable: `python -m benchmarks.page`.

Usable means that the page has loaded through file://, has selected the entity of its first finding,
and has painted that. It needs Playwright, and Chromium on PATH or in MBSNAP_CHROMIUM.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from playwright.sync_api import sync_playwright

from synthetic import encode
from synthetic.world import find_fragment, world

ENTITIES = 40_000
RUNS = 5  # of opening each page, of which the median counts
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def timed(work, *arguments):
    """Call `work` with these arguments, and return the seconds that it took."""
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def write_page(folder):
    """Have mbsnap diff client.bin against server.bin in the folder, and write page.html there."""
    command = [sys.executable, "-m", "mbsnap", "diff", folder / "client.bin", folder / "server.bin"]
    flags = ["--no-config", "--fail-on=never", f"--report=html={folder / 'page.html'}"]
    subprocess.run([*command, *flags], stdout=subprocess.DEVNULL, check=True)


def use(page, file):
    """Open a report in a tab, select its first finding's entity, and wait for the paint."""
    page.goto(file.as_uri())
    page.locator("#list li:not(.member) button").first.click()
    page.wait_for_selector("#agent h3")
    page.evaluate(PAINTED)


def measure(browser, folder):
    """Write and open the page of the folder's two worlds, and return its figures in words."""
    making, file, times = timed(write_page, folder), folder / "page.html", []
    for _ in range(RUNS):
        with browser.new_page() as page:
            times.append(timed(use, page, file))
    size = file.stat().st_size / 1e6
    return f"written in {making:.1f} s, {size:.1f} MB, usable in {median(times):.1f} s"


def main(folder):
    """Print the figures for a world in which a few entities have moved, and then all of them."""
    payload = world(ENTITIES)
    (folder / "server.bin").write_bytes(encode.modern(payload))
    with sync_playwright() as playwright:
        executable = shutil.which(os.environ.get("MBSNAP_CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=executable)
        for diverged in (20, ENTITIES):
            for entity in payload["Entities"][:diverged]:
                find_fragment(entity, "Locating")["Location"]["X"] += 300
            (folder / "client.bin").write_bytes(encode.modern(payload))
            print(f"{diverged:,} of {ENTITIES:,} diverged: {measure(browser, folder)}")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
