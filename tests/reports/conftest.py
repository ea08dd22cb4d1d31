"""The browser that the tests of the page share, and a game that writes recordings for them."""

import os
import shutil

import pytest

from tests.recordings.conftest import program, record  # noqa: F401
from tests.support import write
from tests.support.page import painted

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="package")
def tab():
    """Yield a browser tab. Tests share it, since opening one takes longer than most of them do."""
    missing = pytest.fail if os.environ.get("MBSNAP_REQUIRE_TOOLS") == "1" else pytest.skip
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    names = [os.environ.get("MBSNAP_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    if not (executable := next(filter(None, map(shutil.which, names)), None)):
        missing("no Chromium on PATH; install it, or set MBSNAP_CHROMIUM")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=executable, args=QUIET).new_page()
        page.set_default_timeout(15_000)
        yield page


@pytest.fixture
def show(tab, tmp_path):
    """Yield a way to open a report. A request, error or policy violation fails the test."""
    file, problems = tmp_path / "report.html", []
    listeners = {
        "request": lambda request: request.url == file.as_uri() or problems.append(request.url),
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
    }
    tab.set_viewport_size({"width": 1280, "height": 900})
    tab.emulate_media(color_scheme="light")
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(html):
        """Open this page in the tab, and return the tab."""
        tab.goto(write(file, html).as_uri())
        painted(tab)
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []
