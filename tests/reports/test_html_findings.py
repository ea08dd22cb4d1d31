"""Finding one's way through the page's findings."""

import msgpack

from synthetic.battle import all_agents, battle, find_agent, skirmish
from tests.support import FIXTURES, write
from tests.support.page import (
    DESYNC,
    agent_row,
    choose,
    data_of,
    diff_of,
    listed,
    page_of,
    painted,
    paths,
    red_pixels,
)


def noisy(agents):
    """Every agent differs in one member, by a float that has 20 among its digits."""
    client, server = battle(agents, 3), battle(agents, 3)
    for record in all_agents(client):
        record["ResolvedGoalLocation"]["Z"] = 1203.205
    return client, server


def focused(page):
    """Return the id, or else the text, of the element that has the keyboard."""
    return page.evaluate("document.activeElement.id || document.activeElement.textContent")


def test_an_id_finds_only_that_agent(show, tmp_path):
    client, server = noisy(300)
    find_agent(client, 20)["GoalIndex"] = 4321
    find_agent(client, 7)["GoalIndex"] = 20
    page = show(diff_of(tmp_path, client, server))
    for query in ("20", "Agent 20", " entity  20 "):
        page.get_by_label("Search").fill(query)
        assert ["[UniqueID=20]" in path for path in paths(page)] == [True, True]
    for query, count in (("Agent 4321", 0), ("4321", 1), ("432", 0), ("client 20", 3)):
        page.get_by_label("Search").fill(query)
        assert len(listed(page)) == count


def ids(html):
    """Return the entity and the task of each finding, by its path."""
    return {row[3]: row[5:7] for row in data_of(html)["findings"]}


def test_a_finding_carries_its_entity_and_task():
    found = ids(page_of(*DESYNC))
    assert found["TaskRecords[MyTaskID=7].TrackedAgents[UniqueID=42].GoalIndex"] == ["42", "7"]


def test_a_checks_finding_carries_them_too_and_needs_no_map(show, tmp_path):
    sql = "select * from agents where UniqueID in (2, 42)"
    write(tmp_path / "mbsnap.toml", f'[[check]]\nid = "chosen"\nsql = "{sql}"')
    html = page_of("validate", FIXTURES / "server.json", FIXTURES / "server.bin", cwd=tmp_path)
    assert sorted(ids(html).values()) == [["2", "3"], ["42", "7"]]
    page = show(html)
    for query in ("Agent 42", "task 7"):
        page.get_by_label("Search").fill(query)
        assert paths(page) == ["TaskRecords[MyTaskID=7].TrackedAgents[UniqueID=42]"] * 2


def test_text_that_only_looks_like_an_id_names_no_entity(tmp_path):
    sides = ({"Notes": {"[UniqueID=5]": value}, "Ammo": {"3": value}} for value in (1, 2))
    assert list(ids(diff_of(tmp_path, *sides)).values()) == [["", ""]] * 2


def test_a_task_has_the_agent_that_moved_into_it(show):
    page = show(page_of(*DESYNC))
    page.get_by_label("Search").fill("Task 4")
    assert paths(page) == ["TaskRecords[MyTaskID=3].TrackedAgents[UniqueID=3]"]


def test_counts_and_marks_follow_the_filters(show):
    page = show(page_of(*DESYNC))
    whole = red_pixels(page)
    page.get_by_label("Search").fill("Agent 42")
    assert page.locator("#severities label:visible").all_inner_texts() == [
        " 1 error",
        " 0 warnings",
    ]
    assert "changed (1)" in page.inner_text("#rule") and "moved (0)" in page.inner_text("#rule")
    assert "1 diverged (3 more filtered out)" in page.inner_text("#map-summary")
    assert 0 < red_pixels(page) < whole
    page.get_by_label("1 error").uncheck()
    assert "0 diverged" in page.inner_text("#map-summary") and red_pixels(page) == 0


def test_a_noisy_member_does_not_bury_a_rare_one(show, tmp_path):
    client, server = noisy(5000)
    find_agent(client, 4999)["StuckCheckTimer"] = 77.5
    write(tmp_path / "client", msgpack.packb(client))
    write(tmp_path / "server", msgpack.packb(server))
    page = show(page_of("diff", "client", "server", cwd=tmp_path))
    headings = page.locator("#list h3").all_inner_texts()
    assert headings == ["ResolvedGoalLocation.Z, 5,000 times", "StuckCheckTimer"]
    assert len(listed(page)) == 6 and page.inner_text("#shown") == "6 shown of 5,001 findings"
    choose(page, 3000)
    assert "[UniqueID=3000]" in page.inner_text("#list [aria-current]")
    page.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Show all 5,000").click()
    assert page.inner_text("#shown") == "1 to 100 of 5,000 findings (1 filtered out)"
    page.get_by_role("button", name="Back to all members").click()
    assert len(listed(page)) == 6


def test_a_batch_lists_its_files_to_choose_from(show, tmp_path):
    payload = battle(200, 2)
    write(tmp_path / "in/good.json", payload)
    write(tmp_path / "in/broken.json", "{")
    for record in all_agents(payload):
        record["GoalIndex"] = "x"
    write(tmp_path / "in/noisy.json", payload)
    page = show(page_of("validate", "broken.json", "good.json", "noisy.json", cwd=tmp_path / "in"))
    files = page.get_by_label("File", exact=True)
    assert [text.partition(" (")[0] for text in files.locator("option").all_inner_texts()] == [
        "All 3 files",
        "unreadable: broken.json",
        "failed: noisy.json",
        "passed: good.json",
    ]
    for file, rules in (("broken", {"error unreadable"}), ("noisy", {"error schema"})):
        files.select_option(f"{file}.json")
        assert set(listed(page)) == rules
    files.select_option("good.json")
    assert listed(page) == []


def test_an_agent_shows_its_findings_on_every_client(show, tmp_path):
    for name, uid in (("a.json", 1), ("b.json", 10)):
        client = skirmish()
        find_agent(client, uid)["ResolvedGoalLocation"]["X"] = 123.0
        write(tmp_path / name, client)
    page = show(page_of("diff", "a.json", "b.json", FIXTURES / "server.json", cwd=tmp_path))
    choose(page, 10)
    assert page.inner_text("#agent h3") == "Agent 10: 1 finding"
    page.get_by_role("button", name="Switch to b.json").click()
    assert page.inner_text("#agent thead th") == "b.json" and agent_row(page, "Goal X")[0] == "123"
    page.get_by_label("Client").select_option("a.json")
    assert agent_row(page, "Goal X")[0] != "123"
    page.get_by_role("button", name="Agent 10").click()
    assert page.get_by_label("Client").input_value() == "b.json"


def test_the_keyboard_goes_to_the_map_and_back(show, tmp_path):
    page = show(diff_of(tmp_path, *noisy(90)))
    page.get_by_label("Rule").focus()
    for key in ("Tab", *["ArrowDown"] * 30):
        page.keyboard.press(key)
    name = focused(page)
    assert name == page.locator("#list button").nth(30).inner_text()
    page.keyboard.press("Enter")
    assert focused(page) == "canvas" and page.inner_text("#agent h3") == f"{name}: 1 finding"
    assert page.locator("#list [aria-current] button").all_inner_texts() == [name]
    page.keyboard.press("Escape")
    assert focused(page) == name
    page.keyboard.press("Tab")
    assert focused(page) == "find-agent"


def test_the_maps_controls_take_the_keyboard(show):
    page = show(page_of(*DESYNC))
    page.get_by_label("Select an agent").click()
    page.keyboard.type("42\n")
    assert page.inner_text("#agent h3") == "Agent 42: 1 finding"
    for expected in ("zoom-in", "zoom-out", "fit", "canvas", "To the list (Esc)", "Close"):
        page.keyboard.press("Tab")
        assert focused(page) == expected
    page.keyboard.press("Enter")
    assert not page.is_visible("#agent")


def test_a_narrow_window_has_the_findings_first(show):
    page = show(page_of(*DESYNC))
    page.set_viewport_size({"width": 900, "height": 700})
    first, canvas = (page.locator(part).first.bounding_box() for part in ("#list li", "#canvas"))
    assert first["y"] < 350 and first["y"] < canvas["y"]


def test_going_back_restores_both_the_filters_and_the_list(show):
    page = show(page_of(*DESYNC))
    page.get_by_label("1 warning").uncheck()
    page.get_by_label("Rule").select_option("changed")
    page.get_by_label("Search").fill("GoalIndex")
    page.goto("about:blank")
    page.go_back()
    painted(page)
    assert page.get_by_label("Search").input_value() == "GoalIndex"
    assert page.get_by_label("Rule").input_value() == "changed"
    assert not page.get_by_label("warning").is_checked() and listed(page) == ["error changed"]
