"""The HTML report, made by the command line and used in headless Chromium."""

import copy
import json
import math

import msgpack
import pytest

from synthetic.battle import (
    agent,
    find_agent,
    find_task,
    skirmish,
    task,
    vector,
)
from tests.support import FIXTURES, ROOT, fixture, run, write
from tests.support.page import (
    DESYNC,
    HOSTILE,
    agent_row,
    choose,
    data_of,
    diff_of,
    listed,
    map_centre,
    page_of,
    red_pixels,
)


def marked(html):
    """Return the rules of each agent that has findings, by its id."""
    data = data_of(html)
    return {
        uid: [data["findings"][number][1] for number in numbers]
        for uid, _, numbers in data["scenes"][0]["layers"]["agents"]["rows"]
        if numbers
    }


def test_the_page_is_the_same_ascii_bytes_every_time():
    pages = {
        run(*DESYNC, "--format", "html", cwd=FIXTURES, env={"PYTHONHASHSEED": seed}).data
        for seed in "12"
    }
    assert len(pages) == 1 and pages.pop().isascii()


@pytest.mark.parametrize("server", ["server.json", "server.unreal.json", "server.sav"])
def test_findings_are_tied_to_their_agents(server):
    expected = {"2": ["changed"], "3": ["moved"], "21": ["changed"], "42": ["changed"]}
    assert marked(page_of("diff", "client.json", server)) == expected


def test_a_lost_task_marks_its_agents():
    html = page_of("reconnect", "reconnect/before.json", "reconnect/after-faulty.json")
    assert marked(html) == {"45": ["merge-lost"]} | {
        uid: ["task-lost"] for uid in ("20", "21", "22")
    }


def test_agents_are_tied_whatever_the_envelope(tmp_path):
    client = skirmish()
    find_task(client, 3)["TrackedAgents"].append(agent(77))
    find_agent(client, 42)["GoalIndex"] = 1
    expected = {"77": ["only-on-client"], "42": ["changed"]}
    assert marked(diff_of(tmp_path, client["TaskRecords"], skirmish())) == expected
    one_record = find_task(client, 7), find_task(skirmish(), 7)
    assert marked(diff_of(tmp_path, *one_record)) == {"42": ["changed"]}


def test_the_map_has_only_the_findings_of_the_client_that_it_shows(tmp_path):
    for name, uid in (("a.json", 1), ("b.json", 10)):
        client = skirmish()
        find_agent(client, uid)["GoalIndex"] = 7
        write(tmp_path / name, client)
    html = page_of("diff", "a.json", "b.json", FIXTURES / "server.json", cwd=tmp_path)
    assert marked(html) == {"1": ["changed"]} and len(data_of(html)["findings"]) == 2


@pytest.mark.parametrize(
    "command, verdict, has_map",
    [
        ("inspect server.sav", "No errors: server.sav", True),
        ("validate server.msgpack", "Valid: server.msgpack", True),
        ("validate invalid", "20 files checked", False),
        ("validate absent.json", "Could not run: absent.json", False),
        ("diff server.bin server.json", "Identical", True),
        ("diff timeline/client timeline/server", "4 files checked, 2 failed", False),
        ("migrate old.json --check", "Needs migration: old.json", False),
        ("reconnect reconnect/before.json reconnect/after-faulty.json", "State lost", True),
        ("timeline timeline/server timeline/server", "No divergence in 4 frames", False),
    ],
)
def test_every_command_has_a_page(show, command, verdict, has_map):
    page = show(page_of(*command.split()))
    assert verdict in page.inner_text("h1")
    assert page.is_visible("#canvas") == has_map and not page.is_visible("#blocked")
    assert len(listed(page)) == len(run(*command.split(), "--format=json", cwd=FIXTURES).findings)


def test_schema_diff_has_a_page(show, tmp_path):
    old = ROOT / "schemas/massbattle.schema.json"
    new = write(tmp_path / "new.json", old.read_text("utf-8").replace("GoalIndex", "GoalSlot"))
    assert "error member-removed" in listed(show(page_of("schema", "diff", old, new)))


def test_filters_and_search_narrow_the_findings(show):
    page = show(page_of(*DESYNC))
    assert listed(page) == ["error moved", *["error changed"] * 3, "warning reordered"]
    page.get_by_label("4 errors").uncheck()
    assert listed(page) == ["warning reordered"]
    page.get_by_label("4 errors").check()
    page.get_by_label("Rule").select_option("changed")
    assert listed(page) == ["error changed"] * 3
    page.get_by_label("Search").fill("goalindex SERVER")
    assert page.inner_text("#list code").endswith("[UniqueID=42].GoalIndex")
    assert page.inner_text("#shown") == "1 finding (4 filtered out)"
    page.get_by_label("Search").fill("no such words")
    assert listed(page) == []


def test_a_finding_selects_its_agent(show):
    page = show(page_of(*DESYNC))
    page.get_by_role("button", name="Agent 3", exact=True).click()
    assert agent_row(page, "Task") == ["4", "3"] and listed(page, "#agent") == ["error moved"]
    goal = find_agent(fixture("server.json"), 3)["ResolvedGoalLocation"]
    assert list(map(float, agent_row(page, "Goal X"))) == [goal["X"]] * 2
    page.get_by_role("button", name="Agent 21").press("Enter")
    assert agent_row(page, "Goal Z") == ["-0", "0"]
    choose(page, 999)
    assert page.inner_text("#agent") == "No agent has UniqueID 999."


def test_the_map_selects_pans_and_zooms(show, tmp_path):
    goals = {1: vector(-1000), 2: vector(), 3: vector(1000), 4: vector(50)}
    server = [task(1, [agent(uid, ResolvedGoalLocation=goal) for uid, goal in goals.items()])]
    client = copy.deepcopy(server)
    client[0]["TrackedAgents"][1]["GoalIndex"] = 1
    page = show(diff_of(tmp_path, client, server))
    x, y = map_centre(page)

    def click(right, down=0):
        page.mouse.click(x + right, y + down)
        return "".join(page.locator("#agent h3").all_inner_texts())

    assert click(0) == "Agent 2: 1 finding" and listed(page, "#agent") == ["error changed"]
    assert click(100, 80) == ""
    page.mouse.down()
    page.mouse.move(x + 100, y + 160)
    page.mouse.up()
    assert click(0, 80) == "Agent 2: 1 finding"
    page.keyboard.press("0")
    page.keyboard.press("ArrowRight")
    assert click(-50) == "Agent 2: 1 finding"
    page.get_by_role("button", name="Fit").click()
    for _ in range(3):
        page.get_by_label("Zoom in").click()
    fitted = (page.locator("#canvas").bounding_box()["width"] - 72) / 2000  # pixels for a unit
    assert click(50 * 8 * fitted) == "Agent 4: 0 findings"


@pytest.mark.parametrize("scheme, red", [("light", [196, 33, 47]), ("dark", [255, 123, 130])])
def test_only_a_diverged_agent_gets_a_mark(show, scheme, red):
    for client, diverged in (("client.json", True), ("server.bin", False)):
        page = show(page_of("diff", client, "server.json"))
        page.emulate_media(color_scheme=scheme)
        assert (red_pixels(page, red) > 0) == diverged


def test_the_merge_tree_shows_both_sides_when_they_differ(show):
    tree = ["executor 7: 3 agents of its own", "shell 8: 2 agents", "shell 9: 1 agent"]
    assert show(page_of("inspect", "server.json")).inner_text("#trees").splitlines() == tree
    page = show(page_of("reconnect", "reconnect/before.json", "reconnect/after-faulty.json"))
    after, before = page.locator("#trees > div").all_inner_texts()
    assert after.startswith("after") and after.endswith("shell 9: 0 agents")
    assert before.startswith("before") and before.splitlines()[-3:] == tree


def test_snapshot_text_stays_text(show, tmp_path):
    client = skirmish()
    find_agent(client, 1)[HOSTILE] = 1
    find_task(client, 3)["FlowFieldPath"] = "</script>\ud800\u4e2d"
    write(tmp_path / "a&lt;\u00e9.json", client)
    page = show(page_of("diff", "a&lt;\u00e9.json", FIXTURES / "server.json", cwd=tmp_path))
    assert "a&lt;\u00e9.json" in page.inner_text("h1")
    assert "</script>\\ud800" in page.inner_text("#list")
    choose(page, 1)
    assert json.dumps(HOSTILE) in page.inner_text("#agent")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


def test_the_policy_forbids_the_network(tab, tmp_path):
    page = tab.context.browser.new_page()
    page.route("https://**", lambda route: route.fulfill(body="reached"))
    page.goto(write(tmp_path / "report.html", page_of(*DESYNC)).as_uri())
    attempt = (
        "fetch('https://mbsnap.invalid', {mode: 'no-cors'}).then(() => 'sent', () => 'refused')"
    )
    assert page.evaluate(attempt) == "refused"
    page.close()


def test_bad_goals_and_ids_leave_the_map_usable(show, tmp_path):
    goals = [vector(), vector(-900, -900), vector(900, 900), vector(1e20), vector(-1e20)]
    goals += [vector(math.nan), vector(0, -math.inf), vector(1e308), vector("x"), None, [1]]
    agents = [agent(uid, ResolvedGoalLocation=goal) for uid, goal in enumerate(goals)]
    agents += [agent(uid, ResolvedGoalLocation=vector(900)) for uid in (HOSTILE, 2**70, math.nan)]
    write(
        tmp_path / "bad.json",
        [task(1, [*agents, 5]), task(None, [agent(-1)]), task(3) | {"TrackedAgents": 1}],
    )
    page = show(page_of("validate", "bad.json", cwd=tmp_path))
    assert "16 agents" in page.inner_text("#map-summary")
    assert "6 with a goal that cannot be drawn" in page.inner_text("#map-summary")
    page.mouse.click(*map_centre(page))
    assert agent_row(page, "Goal X") == ["0"]
    for uid, shown in ((5, "NaN"), (8, "invalid"), (3, "100000000000000000000")):
        choose(page, uid)
        assert agent_row(page, "Goal X") == [shown]


def test_a_narrow_window_needs_no_sideways_scrolling(show):
    page = show(page_of(*DESYNC))
    page.set_viewport_size({"width": 800, "height": 700})
    page.get_by_role("button", name="Agent 42").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 800
    assert 0 <= page.locator("#agent").bounding_box()["y"] < 700


def test_every_one_of_40_000_findings_can_be_reached(show, tmp_path):
    for side, shift in (("client", 300), ("server", 0)):
        agents = [
            agent(uid, ResolvedGoalLocation=vector(uid % 200 * 50 + shift, uid // 4))
            for uid in range(40_000)
        ]
        tasks = [task(at, agents[at * 200 : at * 200 + 200]) for at in range(200)]
        write(tmp_path / f"{side}.msgpack", msgpack.packb({"TaskRecords": tasks}))
    page = show(page_of("diff", "client.msgpack", "server.msgpack", cwd=tmp_path))
    assert page.inner_text("#shown") == "1 to 100 of 40,000 findings"
    assert page.inner_text("#map-summary").startswith("40,000 agents, 40,000 diverged.")
    assert page.locator("*").count() < 2000
    page.get_by_role("button", name="Next").click()
    assert page.inner_text("#shown") == "101 to 200 of 40,000 findings"
    page.get_by_label("Page").fill("999")
    page.keyboard.press("Enter")
    assert page.inner_text("#shown") == "39,901 to 40,000 of 40,000 findings"
    page.get_by_label("Search").fill("UniqueID=31234]")
    page.get_by_role("button", name="Agent 31234").click()
    client, server = map(float, agent_row(page, "Goal X"))
    assert client - server == pytest.approx(300)
