"""Which of an entity's values the page marks. Only what the comparer finds to differ may be."""

import copy

import pytest

from synthetic import encode
from synthetic.battle import vector
from synthetic.world import HEADER, find_fragment, sparse, world
from tests.support import run, schema_of, write
from tests.support.page import choose, diff_of, page_of, values


def marked(page):
    """Return the names of all the panel's rows that are red or in italics."""
    return page.locator("#agent :is(.differs, .unlike) th").all_inner_texts()


def open_diff(show, folder, client, server, *flags):
    """Open the page of two files' diff, and select entity 1."""
    write(folder / "client", client)
    write(folder / "server", server)
    page = show(page_of("diff", "client", "server", *flags, cwd=folder))
    choose(page, 1)
    return page


def holding(**members):
    """Return a world whose one entity has these members."""
    return {"Entities": [{"UniqueID": 1, "Location": vector(), **members}]}


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.unreal_json, encode.packed])
def test_another_format_of_one_world_has_no_marks(show, tmp_path, encoder):
    page = open_diff(show, tmp_path, encoder(world(3)), encode.modern(world(3)))
    assert page.inner_text("h1").startswith("Identical")
    assert len(values(page)) > 20 and marked(page) == []


def test_members_left_out_at_their_default_have_no_marks(show, tmp_path):
    files = encode.modern(sparse(world(3))), encode.modern(world(3))
    page = open_diff(show, tmp_path, *files, *schema_of(tmp_path, HEADER))
    assert page.inner_text("h1").startswith("Identical")
    assert any("absent" in row for row in values(page)) and marked(page) == []


def test_beside_a_real_difference_only_that_is_marked(show, tmp_path):
    server = world(3)
    for entity in server["Entities"]:
        find_fragment(entity, "Locating")["Location"] = vector(0.1, 0.2, 0.3)
    client = copy.deepcopy(server)
    find_fragment(client["Entities"][1], "Statistics")["Kills"] = 77
    client["Entities"][1]["Fragments"].reverse()
    page = open_diff(show, tmp_path, client, encode.Tagged(new_tags=True, real="f").body(server))
    assert marked(page) == ["Kills"]


def test_only_the_entry_of_a_map_that_differs_is_marked(show, tmp_path):
    server = encode.modern(holding(Ammo=encode.keyed({3: 10, 4: 20})))
    page = open_diff(show, tmp_path, holding(Ammo={"4": 21, "3": 10}), server)
    assert values(page, ".differs") == [["4", "21", "20"]] and marked(page) == ["4"]


ITEM = {"Index": 4}


@pytest.mark.parametrize(
    ("full", "empty", "rows"),
    [
        ([ITEM], [], [["Bag", "1 item", "no items"], ["Bag[0].Index", "4", "absent"]]),
        ([7], [], [["Bag", "[7]", "[]"]]),
        ([ITEM], None, [["Bag", "1 item", "null"], ["Bag[0].Index", "4", "absent"]]),
        (ITEM, {}, [["Bag", "1 member", "no members"], ["Index", "4", "absent"]]),
        (list(range(17)), list(range(16)), [["Bag[16]", "16", "absent"]]),
    ],
)
@pytest.mark.parametrize("is_clients", [True, False])
def test_a_container_stands_beside_its_smaller_twin(show, tmp_path, full, empty, rows, is_clients):
    sides = [holding(Bag=full), holding(Bag=empty)]
    if not is_clients:
        sides.reverse()
        rows = [[name, right, left] for name, left, right in rows]
    page = show(diff_of(tmp_path, *sides))
    choose(page, 1)
    assert values(page, ".differs") == rows and not values(page, ".unlike")


def test_a_fault_in_one_snapshot_marks_its_member(show):
    page = show(page_of("validate", "invalid/goal-index.json"))
    page.locator("#list button").first.click()
    assert marked(page) == ["GoalIndex"]


def test_entities_in_a_set_are_paired_as_the_findings_pair_them(show, tmp_path):
    def army(*healths):
        units = [
            {"UniqueID": uid, "Location": vector(uid * 100.0), "Hp": hp} for uid, hp in healths
        ]
        return encode.modern({"Entities": encode.keyed(units)})

    page = open_diff(show, tmp_path, army((1, 4), (2, 5)), army((1, 5), (2, 5)))
    assert page.inner_text("#map-summary").startswith("3 entities, 2 diverged.")
    assert page.inner_text("#agent h3") == "Entity 1: 1 finding, on the client side only"
    assert ["Hp", "4", "absent"] in values(page, ".differs")
    choose(page, 1)
    assert page.inner_text("#agent h3") == "Entity 1: 1 finding, on the server side only"
    choose(page, 2)
    assert ["Hp", "5", "5"] in values(page) and marked(page) == []


def test_hidden_bits_and_what_a_baseline_hides_are_in_italics(show, tmp_path):
    write(tmp_path / "mbsnap.toml", 'ignore_bits = { "**.Flags" = 0x30 }')
    write(tmp_path / "server", server := holding(Flags=0, Hp=5, Gold=1))
    write(tmp_path / "client", holding(Flags=0x10, Hp=4, Gold=1))
    run("diff", "client", "server", "--report", "json=known.json", cwd=tmp_path)
    client = holding(Flags=0x10, Hp=4, Gold=2)
    page = open_diff(show, tmp_path, client, server, "--baseline", "known.json")
    assert values(page, ".differs") == [["Gold", "2", "1"]]
    assert values(page, ".unlike") == [["Flags", "16", "0"], ["Hp", "4", "5"]]


@pytest.mark.parametrize("setting", ['ignore = ["**.Look*"]', 'ignore_bits = { "**.Look*" = 3 }'])
def test_what_is_hidden_does_not_change_whose_handle_is_whose(show, tmp_path, setting):
    def peer(*arrows):
        """Return a world whose entity 1 aims at the arrow with Damage 7. Arrows have no id."""
        entities = [
            {"UniqueID": -1, "Handle": {"Index": index, "Serial": 1}, "Damage": damage}
            | dict.fromkeys(("LookA", "LookB", "LookC"), look)
            for index, (damage, look) in enumerate(arrows, 2)
        ]
        [target] = (arrow["Handle"] for arrow in entities if arrow["Damage"] == 7)
        archer = holding(Handle={"Index": 1, "Serial": 1}, Target=target)
        return {"Entities": [*archer["Entities"], *entities]}

    write(tmp_path / "mbsnap.toml", setting)
    sides = peer((7, 1), (8, 2)), peer((8, 1), (7, 2))
    page = open_diff(show, tmp_path, *sides, "--handle=Entities[*].Handle")
    assert ["Target", "Entities[1]", "Entities[2]"] in values(page) and marked(page) == []
