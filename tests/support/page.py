"""Makes the HTML report, and looks at it in a browser."""

import json
import re

import pytest

from tests.support import FIXTURES, run, write

DESYNC = "diff", "client.json", "server.json"
HOSTILE = '</script><!--<script><img src=x onerror="document.title=1">$script'
MARKUP = HOSTILE.replace(" ", "/")  # as one word, which a name in a recording's script must be


def page_of(*arguments, cwd=FIXTURES):
    """Run mbsnap with these arguments, and return its HTML report as bytes."""
    return run(*arguments, "--format", "html", cwd=cwd).data


def data_of(html):
    """Return the data that a page holds for its script, which must be strict JSON."""
    text = re.search(rb'<script id="data" type="application/json">(.*?)</script>', html)[1]
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"bare {word}"))


def diff_of(folder, client, server):
    """Write two payloads into the folder as JSON, and return the page of their diff."""
    write(folder / "client.json", client)
    write(folder / "server.json", server)
    return page_of(*DESYNC, cwd=folder)


def painted(page):
    """Wait until the browser has painted what was last changed."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def listed(page, where="#list"):
    """Return the severity and rule of each finding in the list, or in another element."""
    return page.locator(f"{where} li b").all_inner_texts()


def paths(page, where="#list"):
    """Return the path of each finding in the list, or in another element."""
    return page.locator(f"{where} li code").all_inner_texts()


def agent_row(page, heading):
    """Return each side's text in a row such as "Position X", of the selected entity or agent."""
    return page.locator("#spots tr", has_text=heading).locator("td").all_inner_texts()


def values(page, which=""):
    """Return the panel's rows of values, each a name and its cells. `which` is a CSS filter."""
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    rows = page.locator(f"#values tr{which}:not(.group)").evaluate_all(cells)
    return [[name.partition("\n")[0], *texts] for name, *texts in rows]  # without the value before


def scrub(page, place):
    """Move a timeline's slider to a place, which is a frame's index among all."""
    page.get_by_role("slider").fill(str(place))


def map_centre(page):
    """Return the X and Y in the window of the middle of the map."""
    box = page.locator("#canvas").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def choose(page, uid):
    """Select an entity or agent by typing its id."""
    page.get_by_label("Select an agent").fill(str(uid))
    page.keyboard.press("Enter")
    painted(page)


def red_pixels(page, red=(196, 33, 47)):
    """Return how many pixels of the map have the colour of a mark."""
    count = """(red) => {
        const canvas = document.getElementById("canvas");
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
        const near = (at, n) => Math.abs(data[at + n] - red[n]) < 4;
        let count = 0;
        for (let at = 0; at < data.length; at += 4) {
            count += near(at, 0) && near(at, 1) && near(at, 2);
        }
        return count;
    }"""
    painted(page)
    return page.evaluate(count, list(red))


def is_in_sight(page, selector):
    """Return whether an element's top and bottom are in the window, with nothing over them."""
    is_uncovered = """node => {
        const { left, width, top, bottom } = node.getBoundingClientRect();
        const shownAt = (y) => document.elementFromPoint(left + width / 2, y);
        return [top + 2, bottom - 2].every((y) => node.contains(shownAt(y)));
    }"""
    painted(page)
    return page.locator(selector).evaluate(is_uncovered)


def table(page, title):
    """Return the cells of each row in the table whose title has this text."""
    rows = page.locator("table", has=page.locator("caption", has_text=title)).locator("tbody tr")
    return rows.evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
