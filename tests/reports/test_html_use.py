"""Searching, pointing and resizing, as a user does."""

import math

import pytest

from synthetic.battle import skirmish, vector
from synthetic.world import fragment, world
from tests.support.page import choose, diff_of, painted, paths, values


def crowd(healths, count=100, side=10):
    entities = [
        {
            "UniqueID": uid,
            "Fragments": [
                fragment("Locating", Location=vector(uid % side * 100, uid // side * 100)),
                fragment("Vitals", Health=healths.get(uid, 100)),
            ],
        }
        for uid in range(count)
    ]
    return {"Entities": entities}


@pytest.fixture
def search(show, tmp_path):
    """Gives the ids that a search finds, and the page's note on it."""
    client = crowd({2: 50, 5: 87, 21: 5, 30: 987})
    client["Entities"][9]["Fragments"].reverse()
    page = show(diff_of(tmp_path, client, crowd({})))

    def search(text=None):
        if text is not None:
            page.get_by_label("Search").fill(text)
        ids = sorted(int(path.split("=")[1].split("]")[0]) for path in paths(page))
        return ids, "".join(page.locator("#search-note:visible").all_inner_texts()).strip()

    search.page = page
    return search


def test_text_on_the_screen_is_found(search):
    assert search("Vitals.Health") == ([2, 5, 21, 30], "")
    assert search("Entity 5 health") == ([5], "")
    assert search("warning") == ([9], "")
    assert search("UniqueID=2") == search("[UniqueID=2") == ([2], "")
    assert search("(a+b\\") == ([], "")


def test_the_page_says_how_it_read_a_number(search):
    note = "Entity 87 exists, and has no findings. So 87 was read as a value. Show Entity 87"
    assert search("87") == ([5], note)
    assert search("987") == ([30], "No entity has the id 987. So 987 was read as a value.")
    assert search("5") == ([5], "5 was read as an id. Search for the value (1 more)")
    search.page.get_by_role("button", name="Search for the value").click()
    assert search()[0] == [5, 21]


def test_a_healthy_id_is_told_from_one_that_does_not_exist(search):
    assert search("Entity 400") == ([], "No entity has the id 400.")
    assert search("Entity 40") == ([], "Entity 40 exists, and has no findings. Show Entity 40")
    search.page.get_by_role("button", name="Show Entity 40").click()
    assert ["Health", "100", "100"] in values(search.page)


def test_the_ring_of_a_mark_in_a_crowd_belongs_to_it(show, tmp_path):
    middle = 101 * 50 + 50
    page = show(diff_of(tmp_path, *(crowd(healths, 101**2, 101) for healths in ({middle: 1}, {}))))
    box, name = page.locator("#canvas").bounding_box(), f"Entity {middle}: 1 finding"
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for angle in range(0, 360, 45):
        spot = x + 7 * math.cos(math.radians(angle)), y + 7 * math.sin(math.radians(angle))
        page.mouse.move(*spot)
        assert page.inner_text("#hover") == name
        page.mouse.click(*spot)
        assert page.inner_text("#agent h3") == name
        page.get_by_role("button", name="Close").click()
    choose(page, 0)  # the map goes there, and near enough to tell the neighbours apart
    for right, uid in ((0, 0), (20, 1)):
        page.mouse.move(x + right, y)
        assert page.inner_text("#hover") == f"Entity {uid}: 0 findings"


@pytest.mark.parametrize("make", [skirmish, lambda: world(50, tasks=3)])
def test_a_missing_task_is_called_a_task(show, tmp_path, make):
    client, server = make(), make()
    server["TaskRecords"][0]["MyTaskID"] = 40
    del client["TaskRecords"][0]
    page = show(diff_of(tmp_path, client, server))
    assert page.locator("#list button").all_inner_texts() == ["Task 40"]
    page.click("#list button")
    assert page.inner_text("#agent h3") == "Task 40: 1 finding, on the server side only"
    server["TaskRecords"][0]["TrackedAgents"] = []
    assert show(diff_of(tmp_path, client, server)).inner_text("#list button") == "Task 40"


def test_the_list_fills_a_tall_window(show, tmp_path):
    page = show(diff_of(tmp_path, crowd(dict.fromkeys(range(99), 1)), crowd({})))
    for height in (700, 1600):
        page.set_viewport_size({"width": 1400, "height": height})
        box = page.locator("#list").bounding_box()
        assert height - 80 < box["y"] + box["height"] < height


def test_no_number_breaks_in_a_window_of_400_pixels(show, tmp_path):
    numbers = -1.2345678901234567e-05, -123456.78901234567
    page = show(diff_of(tmp_path, *(crowd({1: number}) for number in numbers)))
    page.set_viewport_size({"width": 400, "height": 700})
    page.get_by_role("button", name="Entity 1").click()
    painted(page)
    for number in map(repr, numbers):
        lines = "all => all.map(node => node.getClientRects().length)"
        assert page.get_by_text(number, exact=True).evaluate_all(lines) == [1, 1, 1]
    assert page.locator("#panel").evaluate("it => it.scrollWidth <= it.clientWidth")
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 400]
