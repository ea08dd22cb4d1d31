"""Entities that a map or a JSON object holds by key, on the page's map."""

import copy

import pytest

from synthetic import encode
from synthetic.battle import find_agent, vector
from synthetic.world import find_fragment, world
from tests.support import write
from tests.support.page import (
    HOSTILE,
    agent_row,
    choose,
    data_of,
    listed,
    page_of,
    paths,
    red_pixels,
)


def by_key(payload):
    """Return a world with its entities under their ids, which the records no longer hold."""
    return payload | {
        "Entities": {entity.pop("UniqueID"): entity for entity in payload["Entities"]}
    }


def location(payload, key):
    return find_fragment(payload["Entities"][key], "Locating")["Location"]


def as_map(payload, encoder=encode.modern):
    return encoder(payload | {"Entities": encode.keyed(payload["Entities"])})


def as_legacy_map(payload):
    return as_map(payload, encode.legacy)


def as_object(payload):
    return encode.plain_json(payload)


def with_text_fragments(payload):
    def text(locating):
        axes = ",".join(f"{axis}={value:.6f}" for axis, value in locating["Location"].items())
        return f"{locating['_structType']}(Location=({axes}))"

    entities = {
        key: {"Fragments": [text(find_fragment(entity, "Locating")), "/Script/Game.Team(index=1)"]}
        for key, entity in payload["Entities"].items()
    }
    return as_object({"Entities": entities})


def with_only_positions(payload):
    return as_object(
        {"Entities": {key: {"Location": location(payload, key)} for key in payload["Entities"]}}
    )


def diff_of(folder, client, server, *flags):
    write(folder / "client", client)
    write(folder / "server", server)
    return page_of("diff", "client", "server", *flags, cwd=folder)


def drawn(html):
    """Return each entity's X by its id: on both sides if it is marked, or else the server's."""
    layer = data_of(html)["scenes"][0]["layers"].get("entities", {"rows": []})
    return {key: [state and state[1] for state in states] for key, states, *_ in layer["rows"]}


def at(x, **members):
    return {"Location": vector(x), **members}


@pytest.mark.parametrize(
    "ours, theirs",
    [
        (as_map, as_map),
        (as_legacy_map, as_legacy_map),
        (as_object, as_object),
        (as_object, as_map),
        (with_text_fragments, with_text_fragments),
        (with_only_positions, with_only_positions),
    ],
)
def test_entities_are_drawn_marked_and_labelled_by_key(show, tmp_path, ours, theirs):
    client, server = by_key(world(20)), by_key(world(20))
    location(client, 17)["X"], location(server, 17)["X"] = 600.0, 100.0
    del client["Entities"][3], server["Entities"][6]
    page = show(diff_of(tmp_path, ours(client), theirs(server)))
    assert page.inner_text("#map-summary").startswith("20 entities, 3 diverged. Drag")
    assert red_pixels(page)
    page.get_by_role("button", name="Entity 17").click()
    assert agent_row(page, "Position X") == ["600", "100"]
    assert listed(page, "#agent") == ["error changed"]
    for key, side, rule in ((3, 0, "only-on-server"), (6, 1, "only-on-client")):
        choose(page, key)
        assert agent_row(page, "Position X")[side] == "absent"
        assert listed(page, "#agent") == [f"error {rule}"]
    page.get_by_label("Search").fill("17")
    assert listed(page) == ["error changed"]


def test_a_key_ties_an_entity_to_its_agent(show, tmp_path):
    server = by_key(world(20, tasks=2))
    find_agent(client := copy.deepcopy(server), 5)["GoalIndex"] = 9
    page = show(diff_of(tmp_path, as_map(client), as_map(server)))
    choose(page, 5)
    assert page.inner_text("#agent h3") == "Entity 5: 1 finding"
    assert paths(page, "#agent")[0].endswith("TrackedAgents[UniqueID=5].GoalIndex")


def test_a_key_stays_text(show, tmp_path):
    key = f"{HOSTILE}[0]1"
    page = show(diff_of(tmp_path, *({"Units": {key: at(x)}} for x in (1, 2))))
    page.get_by_role("button", name=f"Entity {key}").click()
    assert agent_row(page, "Position X") == ["1", "2"] and page.locator("img").count() == 0


@pytest.mark.parametrize("encoder", [as_map, as_object])
def test_a_finding_carries_its_key_without_a_map(tmp_path, encoder):
    for side, x in (("client", 1.0), ("server", 2.0)):
        for name in "ab":
            write(tmp_path / side / name, encoder({"Entities": {17: at(x)}}))
    data = data_of(page_of("diff", "client", "server", cwd=tmp_path))
    assert [row[5] for row in data["findings"]] == ["17", "17"] and not data["scenes"][0]["layers"]


@pytest.mark.parametrize(
    "payload, expected",
    [
        ({"17": at(1), "18": at(2)}, {"17": [1], "18": [2]}),
        ({"Units": {"17": at(1, UniqueID=4)}}, {"17": [1]}),
        ({"Units": {"AB" * 16: at(1), "Archer_2": at(2)}}, {"AB" * 16: [1], "Archer_2": [2]}),
        ({"Hero": at(1, UniqueID=4), "Boss": at(2, UniqueID=5)}, {"Hero": [1], "Boss": [2]}),
        ({"Levels": {"1": {"Units": {"17": at(1)}}}}, {"17": [1]}),
        ({"Squads": {"1": at(9, Units=[at(1, UniqueID=4)])}}, {"4": [1]}),
        ({"SpawnPoints": {"1": at(9)}, "Units": [at(1, UniqueID=4)]}, {"4": [1]}),
        ({"Start": at(1), "End": at(2)}, {}),
        ({"Ammo": {"1": 5, "2": {"Location": "Camp"}}}, {}),
    ],
)
def test_what_is_taken_for_entities(tmp_path, payload, expected):
    assert drawn(page_of("inspect", write(tmp_path / "world", payload))) == expected


@pytest.mark.parametrize("path", ["Spot", "Units[*].Spot", "Units.*.Spot"])
def test_the_position_may_be_named(tmp_path, path):
    file = write(tmp_path / "world", {"Units": {"17": {"Spot": vector(5)}}})
    assert drawn(page_of("inspect", file, "--position", path)) == {"17": [5]}


def test_a_plain_object_is_matched_to_the_other_sides_map(tmp_path):
    client, server = ({"Entities": {"Hero": at(x), "Boss": at(5.0)}} for x in (1.0, 2.0))
    html = diff_of(tmp_path, as_object(client), as_map(server))
    assert drawn(html) == {"Hero": [1, 2], "Boss": [5]}


def test_keys_that_are_handles_are_paired_by_their_entity(tmp_path):
    def peer(first, x):
        owners = [{"UniqueID": n, "Handle": {"Index": first + n, "Serial": 1}} for n in (0, 1)]
        bodies = {f"(Index={first + n},Serial=1)": at(x + n * 10) for n in (0, 1)}
        return {"Owners": owners, "Bodies": bodies}

    html = diff_of(tmp_path, peer(1, 1), peer(2, 2), "--handle", "Owners[*].Handle")
    bodies = {"(Index=2,Serial=1)": [1, 2], "(Index=3,Serial=1)": [11, 12]}
    assert drawn(html) == bodies | {"0": [None], "1": [None]}


def test_a_checks_finding_marks_its_entity(show, tmp_path):
    write(tmp_path / "world", as_object(by_key(world(5, tasks=2))))
    sql = "select 'Entities.3.Fragments' as _path from agents limit 1"
    write(tmp_path / "mbsnap.toml", f'[[check]]\nid = "third"\nsql = "{sql}"')
    page = show(page_of("validate", "world", cwd=tmp_path))
    page.get_by_role("button", name="Entity 3").click()
    assert listed(page, "#agent") == ["error third"]
