"""Entities on the page's map."""

import copy

import pytest

from synthetic import encode
from synthetic.battle import find_agent, vector
from synthetic.world import as_peer, find_fragment, fragment, world
from tests.support import FIXTURES, run, write
from tests.support.page import (
    HOSTILE,
    agent_row,
    choose,
    data_of,
    listed,
    map_centre,
    page_of,
    paths,
    red_pixels,
)


def location(payload, at):
    return find_fragment(payload["Entities"][at], "Locating")["Location"]


def diff_of(folder, client, server, *flags, encoder=encode.modern):
    write(folder / "client", encoder(client))
    write(folder / "server", encoder(server))
    return page_of("diff", "client", "server", *flags, cwd=folder)


def drifted(server, at):
    """Return a copy of a world in which the entity at this position has moved 500 along X."""
    client = copy.deepcopy(server)
    location(client, at)["X"] += 500
    return client


def position(page, axis="X"):
    """Return each side's coordinate of the selected entity."""
    return list(map(float, agent_row(page, f"Position {axis}")))


def test_an_entity_shows_its_findings_and_its_task(show):
    page = show(page_of("diff", "entities/client.bin", "entities/server.bin"))
    assert page.inner_text("#map-summary").startswith("15 entities, 1 diverged.") and red_pixels(
        page
    )
    choose(page, 2)
    assert page.inner_text("#agent h3") == "Entity 2: 1 finding"
    assert paths(page, "#agent") == [
        "Entities[UniqueID=2].Fragments[_structType=HealthFragment].Health"
    ]
    assert agent_row(page, "Task") == ["3", "3"]
    page.get_by_label("Show", exact=True).select_option("Agents' goals")
    assert page.inner_text("#agent h3") == "Agent 2: 1 finding"


@pytest.mark.parametrize("encoder", [encode.modern, encode.packed, encode.unreal_json])
def test_each_side_has_its_own_position(show, tmp_path, encoder):
    server = world(40)
    page = show(diff_of(tmp_path, drifted(server, 7), server, encoder=encoder))
    page.get_by_role("button", name="Entity 7").click()
    assert position(page) == [location(server, 7)["X"] + 500, location(server, 7)["X"]]
    choose(page, 8)
    assert position(page, "Y") == [location(server, 8)["Y"]]


def test_a_click_selects_the_entity_that_stands_there(show, tmp_path):
    server = world(3)
    for at, x in enumerate((-1000, 1000, 0)):
        location(server, at).update(vector(x, 0, 0))
    page = show(diff_of(tmp_path, server, server))
    page.mouse.click(*map_centre(page))
    assert page.inner_text("#agent h3") == "Entity 2: 0 findings" and not red_pixels(page)


def test_an_entity_has_the_findings_of_its_agent(show, tmp_path):
    server = world(20, tasks=2)
    find_agent(client := copy.deepcopy(server), 5)["GoalIndex"] = 9
    page = show(diff_of(tmp_path, client, server))
    assert page.inner_text("#map-summary").startswith("20 entities, 1 diverged.")
    choose(page, 5)
    assert paths(page, "#agent")[0].endswith("TrackedAgents[UniqueID=5].GoalIndex")


def test_an_entity_on_one_side_is_absent_from_the_other(show, tmp_path):
    client, server = world(10), world(10)
    xs = [str(location(server, at)["X"]) for at in (3, 6)]
    del client["Entities"][3], server["Entities"][6]
    page = show(diff_of(tmp_path, client, server))
    assert page.inner_text("#map-summary").startswith("10 entities, 2 diverged.")
    for uid, expected in ((3, ["absent", xs[0]]), (6, [xs[1], "absent"])):
        choose(page, uid)
        assert agent_row(page, "Position X") == expected


def test_an_entity_without_an_id_is_found_in_a_peers_own_order(show, tmp_path):
    payload = world(30)
    for entity in payload["Entities"][:5]:
        entity["UniqueID"] = -1
    client, server = as_peer(drifted(payload, 2), 1), as_peer(payload, 2)
    x = location(payload, 2)["X"]
    at = next(at for at in range(30) if location(server, at)["X"] == x)
    assert location(client, at)["Y"] != location(server, at)["Y"]
    flags = "--handle", "Entities[*].Handle", "--ignore", "**.LOD", "--ignore", "**.Blend"
    page = show(diff_of(tmp_path, client, server, *flags))
    page.get_by_role("button", name=f"Entities[{at}]").click()
    assert position(page) == [x + 500, x]


def test_entities_go_by_the_id_that_the_user_names(show, tmp_path):
    server = world(10)
    for entity in server["Entities"]:
        entity["Fragments"].append(fragment("Net", Tag=f"{HOSTILE}{entity['UniqueID']}"))
    client = drifted(server, 4)
    client["Entities"].reverse()
    key = "Entities=Fragments[_structType=Net].Tag"
    page = show(diff_of(tmp_path, client, server, "--key", key))
    page.get_by_role("button", name=f"Entity {HOSTILE}4").click()
    assert position(page) == [location(server, 4)["X"] + 500, location(server, 4)["X"]]
    assert page.locator("img").count() == 0


def first_spot(html):
    """Return the X, Y and Z of the first entity on a page's map."""
    return data_of(html)["scenes"][0]["layers"]["entities"]["rows"][0][1][0][1:]


@pytest.mark.parametrize(
    "path",
    [
        "Entities[*].Fragments[_structType=Locating].PreLocation",
        "Fragments[_structType=Locating].PreLocation",
        "**.prelocation",
        "Pre*",
    ],
)
def test_the_position_may_be_named(tmp_path, path):
    write(tmp_path / "world", encode.modern(payload := world(3)))
    expected = find_fragment(payload["Entities"][0], "Locating")["PreLocation"]
    html = page_of("inspect", "world", "--position", path, cwd=tmp_path)
    assert first_spot(html) == list(expected.values())
    write(tmp_path / "mbsnap.toml", f'position = "{path}"')
    assert first_spot(page_of("inspect", "world", cwd=tmp_path)) == list(expected.values())


@pytest.mark.parametrize(
    "members",
    [
        {"Position": vector(1, 2, 3)},
        {"Transform": {"Scale3D": vector(9, 9, 9), "Translation": vector(1, 2, 3)}},
        {"Location": "Camp", "Position": "(X=1.000000,Y=2.000000,Z=3.000000)"},
        {"Location": [1, 2, 3]},
    ],
)
def test_a_vector_of_a_usual_name_is_the_position(tmp_path, members):
    write(tmp_path / "world", {"Entities": [{"UniqueID": 1, **members}]})
    assert first_spot(page_of("inspect", "world", cwd=tmp_path)) == [1, 2, 3]


@pytest.mark.parametrize(
    "command, why",
    [
        ("inspect world --position Nowhere", "the position Nowhere matches no vector"),
        ("inspect world --position Yaw", "the position Yaw matches no vector"),
        ("inspect unplaced", "Location, Translation or Position; name one with --position"),
        ("inspect empty", "no list of entities"),
        ("inspect absent", "a snapshot could not be read"),
        ("diff world absent", "a snapshot could not be read"),
        ("diff . .", "this is a batch"),
    ],
)
def test_the_page_says_why_it_has_no_map(show, tmp_path, command, why):
    write(tmp_path / "in/world", encode.modern(world(3)))
    write(tmp_path / "in/unplaced", {"Entities": [{"UniqueID": 1, "Spot": vector(1, 2)}]})
    write(tmp_path / "in/empty", {"Tick": 1})
    page = show(page_of(*command.split(), cwd=tmp_path / "in"))
    assert why in page.inner_text("#no-map") and not page.is_visible("#canvas")


def test_goals_stand_in_for_positions_that_are_not_found(show):
    page = show(
        page_of("diff", "entities/client.bin", "entities/server.bin", "--position", "Nowhere")
    )
    assert page.inner_text("#no-map").startswith("No map of entities: the position Nowhere")
    assert page.inner_text("#map-summary").startswith("15 agents, 1 diverged.")


def test_an_entity_can_be_selected_without_a_map(show, tmp_path):
    client, server = ({"Entities": [{"UniqueID": 1, "Health": health}]} for health in (5, 6))
    page = show(diff_of(tmp_path, client, server, encoder=encode.packed))
    page.get_by_role("button", name="Entity 1").click()
    assert listed(page, "#agent") == ["error changed"]


def test_a_client_from_a_pipe_has_a_map():
    client = (FIXTURES / "entities/client.bin").read_bytes()
    files = "entities/client.bin", "-", "entities/server.bin"
    html = run("diff", *files, "--format=html", cwd=FIXTURES, stdin=client).data
    assert [scene["layers"]["entities"]["count"] for scene in data_of(html)["scenes"]] == [15, 15]


@pytest.mark.parametrize("encoder", [encode.modern, encode.packed])
@pytest.mark.parametrize(
    "members, flags",
    [
        ({"Transform": {"Translation": vector(11, 22, 33)}}, ()),
        ({"Location": vector(11, 22, 33)}, ()),
        ({"Location": vector(11, 22, 33)}, ("--position", "Location")),
    ],
)
def test_a_rare_kind_of_entity_has_its_own_position(show, tmp_path, encoder, members, flags):
    server = world(200)
    server["Entities"][101]["Fragments"][0] = fragment("Loot", **members)
    find_fragment((client := copy.deepcopy(server))["Entities"][101], "Team")["index"] = 7
    page = show(diff_of(tmp_path, client, server, *flags, encoder=encoder))
    assert page.inner_text("#map-summary").startswith("200 entities, 1 diverged. Drag")
    assert "Locating.Location or Loot." in page.inner_text("#legend")
    choose(page, 101)
    assert position(page, "Y") == [22, 22]


@pytest.mark.parametrize("side", [0, 1])
def test_a_list_on_one_side_marks_all_its_entities(show, tmp_path, side):
    sides = [world(5), world(5)]
    del sides[side]["Entities"]
    page = show(diff_of(tmp_path, *sides))
    assert page.inner_text("#map-summary").startswith("5 entities, 5 diverged. Drag")
    choose(page, 3)
    assert agent_row(page, "Position X")[side] == "absent" and paths(page, "#agent") == ["Entities"]


def test_a_task_list_on_one_side_is_not_counted_as_agreement(show, tmp_path):
    client, server = world(5, tasks=2), world(5, tasks=2)
    del client["TaskRecords"]
    census = show(diff_of(tmp_path, client, server)).inner_text("#map-summary")
    assert "0 diverged. Not marked: 1 error" in census


def test_the_count_owns_up_to_errors_that_mark_nothing(show, tmp_path):
    client, server = world(5), world(5)
    for entity in client["Entities"]:
        del find_fragment(entity, "Health")["Maximum"]
    page = show(diff_of(tmp_path, client, server))
    assert "0 diverged. Not marked: 1 error about no single entity." in page.inner_text(
        "#map-summary"
    )
    page.get_by_label("1 error").uncheck()
    assert "Not marked" not in page.inner_text("#map-summary")


def test_an_id_that_cannot_name_entities_is_not_denied(show, tmp_path):
    server = world(4)
    server["Entities"][3]["UniqueID"] = 2
    page = show(diff_of(tmp_path, server, server))
    choose(page, 2)
    assert page.inner_text("#agent") == "No entity goes by 2. Try a path, such as Entities[0]."
    choose(page, "Entities[3]")
    assert position(page) == [location(server, 3)["X"]]


@pytest.mark.parametrize("encoder", [encode.modern, encode.unreal_json])
def test_a_projects_own_checks_mark_their_entities(show, tmp_path, encoder):
    payload = world(10, tasks=2)
    find_fragment(payload["Entities"][4], "Health")["Current"] = 500.0
    write(tmp_path / "world", encoder(as_peer(payload, 1)))
    checks = {
        "too-healthy": "select * from Health where Current > Maximum",
        "third": "select * from agents where UniqueID = 3",
        "nowhere": "select 'no [path' as _path from agents limit 1",
    }
    toml = (f'[[check]]\nid = "{name}"\nsql = "{sql}"\n' for name, sql in checks.items())
    write(tmp_path / "mbsnap.toml", "".join(toml))
    page = show(page_of("validate", "world", cwd=tmp_path))
    assert page.inner_text("#map-summary").startswith(
        "10 entities, 2 with findings. Not marked: 1 e"
    )
    for uid, rule in ((4, "too-healthy"), (3, "third")):
        choose(page, uid)
        assert listed(page, "#agent") == [f"error {rule}"]
