"""What a user pastes into the search, and the way back from an entity to its finding."""

import pytest

from synthetic.battle import vector
from tests.support import FIXTURES, run
from tests.support.page import DESYNC, choose, diff_of, is_in_sight, page_of, painted, paths


@pytest.mark.parametrize("arguments", [("validate", "invalid"), DESYNC], ids=["validate", "diff"])
def test_every_message_finds_its_finding(show, arguments):
    page = show(page_of(*arguments))
    for found in run(*arguments, "--format=json", cwd=FIXTURES).findings:
        page.get_by_label("Search").fill(found["message"])
        assert found["path"] in paths(page), found["message"]
        assert not page.is_visible("#search-note")


def test_a_part_of_a_message_or_a_whole_row_finds_it(show):
    page = show(page_of("validate", "invalid/origin-not-shell.json"))
    row = page.locator("#list li").first.inner_text()
    for text in ("task 3 is not", "TASK 3 is not a shell", " ".join(row.split())):
        page.get_by_label("Search").fill(text)
        assert len(paths(page)) == 1 and not page.is_visible("#search-note")
    page.get_by_label("Search").fill("task 3")
    page.get_by_role("button", name="Search for the words (1 more)").click()
    assert len(paths(page)) == 1


def army(count, hp=5, hp_max=9):
    """Return a world of entities in a row."""
    units = [
        {"UniqueID": uid, "Location": vector(uid * 100.0), "Hp": hp, "HpMax": hp_max}
        for uid in range(count)
    ]
    return {"Entities": units}


@pytest.mark.parametrize("heading", ["Hp, 3 times", "error changed: Hp, 3 times"])
def test_a_heading_finds_its_group(show, tmp_path, heading):
    client = army(3, hp=4, hp_max=8)
    page = show(diff_of(tmp_path, client, army(3)))
    text = run("diff", "client.json", "server.json", cwd=tmp_path).out
    assert heading in [*page.locator("#list h3").all_inner_texts(), *text.splitlines()]
    page.get_by_label("Search").fill(heading)
    assert paths(page) == [f"Entities[UniqueID={uid}].Hp" for uid in range(3)]


@pytest.mark.parametrize("way_back", ["button", "Escape"])
@pytest.mark.parametrize("detour", ["next page", "arrow key", "scrolling"])
def test_the_way_back_to_the_list_finds_the_finding(show, tmp_path, detour, way_back):
    page = show(diff_of(tmp_path, army(250, hp=4), army(250)))
    choose(page, 7)
    if detour == "next page":
        page.get_by_role("button", name="Next").click()
    elif detour == "arrow key":
        page.get_by_role("button", name="Entity 7", exact=True).press("End")
    else:
        page.locator("#list").evaluate("list => list.scrollTop = 5000")
    if way_back == "button":
        page.get_by_role("button", name="To the list").click()
    else:
        page.locator("#canvas").press("Escape")
    assert page.evaluate("document.activeElement.textContent") == "Entity 7"
    assert is_in_sight(page, "#list [aria-current]") and page.is_visible("#agent h3")


def test_a_reload_brings_the_chosen_finding_into_view(show, tmp_path):
    page = show(diff_of(tmp_path, army(10, hp=4, hp_max=8), army(10)))
    page.get_by_role("button", name="Entity 9").last.click()
    page.reload()
    painted(page)
    assert is_in_sight(page, "#list [aria-current] >> nth=1")


def test_a_link_brings_its_finding_into_view(show, tmp_path):
    page = show(diff_of(tmp_path, army(250, hp=4), army(250)))
    page.goto(f"{page.url}#kind=entities&id=180")
    page.wait_for_selector("#agent h3")
    assert is_in_sight(page, "#list [aria-current]")
    page.reload()
    assert is_in_sight(page, "#list [aria-current]")
