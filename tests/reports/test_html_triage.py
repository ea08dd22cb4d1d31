"""A triage's page."""

from synthetic.battle import vector
from tests.support import run, write
from tests.support.frames import night
from tests.support.page import listed, page_of, paths, red_pixels, values


def test_a_triage_lists_each_bug_with_its_matches_and_first_divergence(show, tmp_path):
    page = show(page_of("triage", *night(tmp_path), cwd=tmp_path))
    assert paths(page, "#bugs") == ["Gold", "Wood"]
    assert page.inner_text("#matches").split(None, 2) == [
        "3",
        "matches",
        "gold-wide, gold-small, blip",
    ]
    assert page.inner_text("#command") == "mbsnap timeline gold-small"
    assert page.inner_text("#findings-title") == "First divergence: frame 4"
    assert paths(page) == ["Units[UniqueID=3].Gold"]
    page.get_by_role("button", name="Wood").click()
    page.locator("#suspects button").click()
    page.reload()
    assert values(page, ".differs") == [["Wood", "6", "5"]]
    page.click("#others summary")
    assert listed(page, "#others") == ["error unexplained-desync"]


def test_a_bug_that_only_heals_is_marked(show, tmp_path):
    night(tmp_path)
    page = show(page_of("triage", "blip", "wood", cwd=tmp_path))
    assert paths(page, "#bugs") == ["Wood", "Gold"]
    assert page.locator("#bug-list .label").all_inner_texts() == ["healed"]


def test_a_triage_without_bugs_lists_the_rest(show, tmp_path):
    night(tmp_path)
    write(tmp_path / "bad.zip", "x")
    page = show(page_of("triage", "fine", "bad.zip", cwd=tmp_path))
    assert page.get_by_text("this is not a zip").is_visible() and not page.is_visible("main")


def test_each_bugs_map_is_fitted_to_its_own_match(show, tmp_path):
    for member, origin in (("Gold", 0), ("Wood", 900_000)):
        for peer, amount in (("Client", 1), ("Server", 2)):
            units = [{"UniqueID": uid, "Location": vector(origin + uid * 50)} for uid in range(5)]
            units[2][member] = amount
            write(tmp_path / member / peer / "1.json", {"Units": units})
    page = show(page_of("triage", "Gold", "Wood", cwd=tmp_path))
    first_address = page.url
    for member in ("Wood", "Gold", "Wood"):
        page.get_by_role("button", name=member).click()
        assert red_pixels(page)
    page.goto(first_address.partition("#")[0] + "#")
    page.wait_for_selector("#bug-list li:first-child [aria-pressed=true]")
    assert red_pixels(page)


def test_under_a_baseline_new_bugs_lead_and_are_marked(show, tmp_path):
    night(tmp_path)
    run("triage", "gold-wide", "--report", "json=known.json", cwd=tmp_path)
    matches = "gold-wide", "gold-small", "wood"
    page = show(page_of("triage", *matches, "--baseline", "known.json", cwd=tmp_path))
    assert paths(page, "#bugs") == ["Wood", "Gold"]
    assert page.locator("#bug-list .label").all_inner_texts() == ["new", "known"]
    assert paths(page) == ["Units[UniqueID=1].Wood"]
    assert not show(page_of("triage", *matches, cwd=tmp_path)).locator(".label").count()
