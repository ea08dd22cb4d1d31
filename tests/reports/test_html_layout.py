"""Long names, crowded spots and narrow windows."""

import pytest

from synthetic.battle import vector
from tests.support import write
from tests.support.page import (
    choose,
    diff_of,
    is_in_sight,
    map_centre,
    page_of,
    painted,
    scrub,
)

FOLDER = "build-machine/artifacts/nightly-soak-test/2031-04-05/match-0042-four-versus-four"


def army(*healths, spacing=100):
    """Return a world with an entity in a row for each health."""
    units = [
        {"UniqueID": uid, "Location": vector(uid * spacing), "Hp": hp}
        for uid, hp in enumerate(healths)
    ]
    return {"Entities": units}


def test_a_diffs_clients_go_by_the_part_of_their_paths_that_differs(show, tmp_path):
    files = [f"{FOLDER}/Client{number}/Saved/Snapshots/frame.json" for number in range(6)]
    for number, file in enumerate(files):
        write(tmp_path / file, army(10 + number))
    write(tmp_path / "server.json", army(5))
    page = show(page_of("diff", *files, "server.json", cwd=tmp_path))
    names = [f"\u2026/Client{number}/\u2026" for number in range(6)]
    assert page.locator("#client option").all_inner_texts() == names
    rows = page.locator("#file option").all_inner_texts()[1:]
    assert rows == [f"failed: {name} (1 error)" for name in names]
    assert FOLDER not in page.inner_text("body")
    page.get_by_label("Client", exact=True).select_option(files[4])
    choose(page, 0)
    assert page.locator("#agent thead th").all_inner_texts() == [names[4], "server"]
    assert page.locator("#agent thead th").first.get_attribute("title") == files[4]
    page.get_by_label("Search").fill(names[2])
    assert page.locator("#list li p").all_inner_texts() == ["client 12, server 5"]


def test_a_timelines_clients_do_too(show, tmp_path):
    peers = [*(f"Client{number}" for number in range(6)), "Server"]
    for number, peer in enumerate(peers):
        write(tmp_path / FOLDER / peer / "1.json", army(number))
    page = show(page_of("timeline", FOLDER, "--watch", "Entities[*].Hp", cwd=tmp_path))
    names = page.locator(".lane .name").all_inner_texts()
    assert [name[2:] for name in names] == peers[:6]
    page.locator(".lane .name").nth(3).click()
    choose(page, 0)
    assert page.locator("#agent thead th").all_inner_texts() == [names[3], "server"]
    assert page.inner_text("#frame-readout") == f"Frame 1: 1 difference ({names[3]})"
    assert FOLDER not in page.inner_text("#top")


def test_clicks_go_through_all_the_entities_on_one_spot(show, tmp_path):
    page = show(diff_of(tmp_path, army(5, 1, 2, spacing=0), army(5, 5, 5, spacing=0)))
    page.mouse.move(*map_centre(page))
    assert page.inner_text("#hover") == "Entity 1: 1 finding; click again for 2 more here"
    titles = []
    for _ in range(4):
        page.mouse.click(*map_centre(page))
        titles.append(page.inner_text("#agent h3").partition(":")[0])
    assert titles == ["Entity 1", "Entity 2", "Entity 0", "Entity 1"]


@pytest.mark.parametrize("width", [400, 800])
def test_a_narrow_window_keeps_the_map_in_sight(show, tmp_path, width):
    for frame in range(3):
        write(tmp_path / f"client/{frame}.json", army(*[frame] * 40))
        write(tmp_path / f"server/{frame}.json", army(*[0] * 40))
    page = show(page_of("timeline", "client", "server", "--all", cwd=tmp_path))
    page.set_viewport_size({"width": width, "height": 700})
    scrub(page, 2)
    painted(page)
    assert is_in_sight(page, "#canvas") and is_in_sight(page, "#frame")
    page.get_by_role("button", name="Entity 30").click()
    assert is_in_sight(page, "#canvas") and is_in_sight(page, "#values .differs")
    page.get_by_role("button", name="To the list").click()
    assert is_in_sight(page, "#list [aria-current] button")
    scrub(page, 1)
    assert is_in_sight(page, "#canvas") and is_in_sight(page, "#frame")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_maps_menus_leave_it_in_sight_in_a_narrow_window(show):
    page = show(page_of("diff", "entities/client.bin", "client.json", "entities/server.bin"))
    page.set_viewport_size({"width": 400, "height": 700})
    assert page.is_visible("#client") and is_in_sight(page, "#canvas")
    assert page.locator("#canvas").bounding_box()["height"] > 100


def test_a_narrow_window_shows_the_panel_of_a_page_without_maps(show):
    page = show(page_of("timeline", "skirmish"))
    page.set_viewport_size({"width": 400, "height": 700})
    page.locator("#suspects button").click()
    assert is_in_sight(page, "#agent h3")
