"""What an entity holds, in the page's panel."""

import copy
import json

import pytest

from mbsnap.reports.page import values as page_values
from synthetic import encode
from synthetic.battle import vector
from synthetic.world import as_peer, find_fragment, fragment, world
from tests.support import write
from tests.support.page import DESYNC, HOSTILE, choose, data_of, diff_of, page_of, values


def army(*healths, **more):
    return {
        "Entities": [
            {
                "UniqueID": uid,
                "Fragments": [
                    fragment("Locating", Location=vector(uid, 2, 3)),
                    fragment("Vitals", Health=health, Slots=[1, 2], **more),
                    fragment("Tag"),
                ],
            }
            for uid, health in enumerate(healths)
        ]
    }


def test_the_sides_stand_side_by_side_with_the_differences_marked(show, tmp_path):
    page = show(diff_of(tmp_path, army(5, 87, Name=HOSTILE), army(5, 90, Name=HOSTILE)))
    choose(page, 1)
    assert values(page) == [
        ["Health", "87", "90"],
        ["Slots", "[1, 2]", "[1, 2]"],
        ["Name", json.dumps(HOSTILE), json.dumps(HOSTILE)],
        ["UniqueID", "1", "1"],
        ["Tag", "present", "present"],
        *([f"Location.{axis}", str(at), str(at)] for at, axis in enumerate("XYZ", 1)),
    ]
    assert values(page, ".differs") == [["Health", "87", "90"]] and not page.locator("img").count()
    choose(page, 0)
    assert ["Health", "5", "5"] in values(page) and not values(page, ".differs")


@pytest.mark.parametrize("side", [0, 1])
def test_an_entity_on_one_side_has_its_values(show, tmp_path, side):
    sides = [army(5), army(5)]
    sides[side] = army(5, 87)
    page = show(diff_of(tmp_path, *sides))
    page.get_by_role("button", name="Entity 1").click()
    assert ["Health", *["87", "absent"][:: -1 if side else 1]] in values(page, ".differs")


@pytest.mark.parametrize("encoder", [encode.modern, encode.unreal_json])
def test_what_is_hidden_or_local_is_not_marked(show, tmp_path, encoder):
    find_fragment((client := copy.deepcopy(server := world(9)))["Entities"][4], "Health")[
        "Current"
    ] = 0.25
    write(tmp_path / "client", encoder(as_peer(client, 1)))
    write(tmp_path / "server", encode.modern(as_peer(server, 2)))
    flags = "--handle", "Entities[*].Handle", "--ignore", "**[_structType=Visualizing]"
    page = show(page_of("diff", "client", "server", *flags, cwd=tmp_path))
    choose(page, 4)
    assert [row[:2] for row in values(page, ".differs")] == [["Current", "0.25"]]
    assert ["Visualizing", "<ignored>", "<ignored>"] in values(page)
    assert ["Handle", "entity 4", "entity 4"] in values(page)


def test_an_agent_has_its_values_too(show):
    page = show(page_of(*DESYNC))
    choose(page, 42)
    assert values(page, ".differs") == [["GoalIndex", "1", "0"]]


def test_a_long_list_does_not_crowd_out_its_difference(show, tmp_path):
    numbers = list(range(1000))
    page = show(diff_of(tmp_path, army(1, Path=[*numbers, 7]), army(1, Path=[*numbers, 8])))
    choose(page, 0)
    assert values(page, ".differs") == [["Path[1000]", "7", "8"]] and len(values(page)) == 301


def test_values_keep_to_their_budget_and_spare_the_marked(show, tmp_path, monkeypatch):
    monkeypatch.setattr(page_values, "_FIRST_BUDGET", budget := 5000)
    html = diff_of(tmp_path, army(*[5] * 299, 6), army(*[5] * 300))
    assert (
        budget * 0.8
        < len(json.dumps(data_of(html)["scenes"][0]["values"], separators=",:"))
        < budget + 99
    )
    page = show(html)
    choose(page, 299)
    assert values(page, ".differs") == [["Health", "6", "5"]]
    choose(page, 298)
    assert not values(page) and "left out to keep the page small" in page.inner_text("#agent")


def test_items_with_an_id_stand_beside_their_own(show, tmp_path):
    items = [{"UniqueID": uid, "Count": uid} for uid in (10, 11, 12)]
    page = show(diff_of(tmp_path, army(1, Bag=items[1:]), army(1, Bag=items)))
    choose(page, 0)
    assert values(page, ".differs") == [
        ["Bag[UniqueID=10].UniqueID", "absent", "10"],
        ["Bag[UniqueID=10].Count", "absent", "10"],
    ]
    assert not values(page, ".unlike")


def test_only_the_item_that_has_a_finding_is_marked(show, tmp_path):
    write(tmp_path / "client.json", army(1, Aim=[{"At": 1.501}, {"At": 7.5}]))
    write(tmp_path / "server.json", army(1, Aim=[{"At": 1.5}, {"At": 2.5}]))
    page = show(page_of(*DESYNC, "--tolerance", "0.01", cwd=tmp_path))
    choose(page, 0)
    assert values(page, ".differs") == [["Aim[1].At", "7.5", "2.5"]]
    assert values(page, ".unlike") == [["Aim[0].At", "1.501", "1.5"]]


def test_no_difference_is_lost_in_a_long_text_or_a_dotted_key(show, tmp_path):
    sides = (army(1, Text="x" * 300 + str(n), **{"a.b": n, "a": {"b": 2}}) for n in (5, 1))
    page = show(diff_of(tmp_path, *sides))
    choose(page, 0)
    assert [[cell[-2:] for cell in row[1:]] for row in values(page, ".differs")] == [
        ["5", "1"],
        ['5"', '1"'],
    ]


def test_an_ignored_entity_is_not_said_to_be_nowhere(show, tmp_path):
    diff_of(tmp_path, army(5, 6, 7), army(5, 5))
    page = show(page_of(*DESYNC, "--ignore", "Entities[UniqueID=2]", cwd=tmp_path))
    choose(page, 2)
    assert page.inner_text("#agent") == "No entity has the id 2 on the server."
