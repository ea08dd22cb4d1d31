"""What the plugin records of each kind of member, and what mbsnap then makes of a desync in it."""

import struct

import pytest

from tests.recordings.raw import payloads
from tests.recordings.unreal.plugin import FRAGMENT, fragments, paths, read
from tests.support import check, run, write

HOLDERS = FRAGMENT.format(2, "Holders")
[TENTH] = struct.unpack("f", struct.pack("f", 0.1))
NUMBERS = {
    "I8": -8,
    "U8": 200,
    "I16": -1600,
    "U16": 60000,
    "Stance": 300,
    "U32": 4 * 10**9,
    "Real": 0.5,
    "I64": -5 * 10**9,
    "U64": 10**19,
    "Location": {"X": 1.5, "Y": 2.5, "Z": -3.5},
    "bOff": False,
    "bOn": True,
    "bNative": [True, False, False, True],
    "bAlive": True,
}


@pytest.mark.parametrize("peer", ["Server", "Client"])
def test_every_kind_of_member_reads_the_same_from_either_peer(match, recordings, peer):
    assert match("start step record flush", peer).stdout == "1"
    entity = fragments(read(recordings / f"{peer}.mbrec@1"))[2]
    order = {"Delay": TENTH, "Target": 2}
    orders = [order, {"Delay": 1.5, "Target": -1}]
    # A tree ends in a flat value: the halves of 2**60 + 3, and the count of its children.
    leaf = {"Text": "tree\n", "Numbers": [3, 2**28, 0]}
    assert entity["Numbers"] == NUMBERS
    assert entity["Holders"] == {
        "Counts": [3, 1],
        "Empty": [],
        "Path": [{"X": 3, "Y": 0, "Z": 0.25}, {"X": 1, "Y": 0, "Z": 0.25}],
        "Causers": [3, 1],
        "Orders": [order],
        "Effects": [
            {"Socket": "hand", "Numbers": NUMBERS, "Orders": [], "Asset": "set"},
            {"Socket": "head", "Numbers": NUMBERS, "Orders": orders, "Asset": "none"},
        ],
        "Words": ["a, b", ""],
        "Queue": [{"Delay": 0, "Target": -1}, order],
        "Leader": 5,
        "Stale": -1,
        "Unset": -1,
        "Label": "Red Team",
        "Title": "sir",
        "Name": "archer",
        "Pair": ["archer", "bow"],
        "Placed": "/game/map.gate",
        "Spawned": "tower",
        "Gone": "/game/doomed.doomed",
        "Raw": "set",
        "Null": "none",
        "Interface": "set",
        "Soft": "/game/mesh.mesh",
        "SoftActor": "/game/map.map:level.gate",
        "NoSoft": "none",
        "Seen": [1, 3],
        "Weights": [{"Key": "far", "Value": "NaN"}, {"Key": "near", "Value": 2}],
        "Threats": [{"Key": -1, "Value": 1}, {"Key": -1, "Value": 3}],
        "Poses": [{"Key": 1, "Value": "idle"}, {"Key": 2, "Value": "run"}],
        "Maybe": [1.5],
        "Payload": {"Text": "order", "Numbers": [TENTH, 2]},
        "NoPayload": {"Text": "none", "Numbers": []},
        "Tree": {"Value": 1, "Children": [{"Value": 2, "Children": [leaf]}]},
    }


def test_a_frame_has_the_queried_entities_with_their_tags_and_shared_values(match, recordings):
    match("start step hurt record flush", "Client")
    entities = fragments(read(recordings / "Client.mbrec@1"))
    assert sorted(entities) == [0, 1, 2, 3, 4, 5]
    assert [entities[uid]["Tracing"]["TraceResult"] for uid in range(6)] == [1, 2, 3, 4, 5, 0]
    assert entities[3]["Team"] == {"index": 1} and "DyingTag" not in entities[3]
    assert entities[4] == {
        "Determinism": {"UniqueID": 4},
        "Health": {"Current": 98},
        "Tracing": {"TraceResult": 5},
        "Team": {"index": 2},
        "Limits": {"Speed": 600, "Spare": 0, "Config": "/game/config.config"},
        "DyingTag": {},
    }


@pytest.mark.parametrize("actions", ["flush", "", "unname step record flush"])
def test_healthy_peers_agree(hunt, actions):
    result = check(*hunt(f"step checkpoint record {actions}"))
    assert (result.code, result.findings) == (0, [])


@pytest.mark.parametrize("flush", ["flush", ""])
def test_timeline_names_the_checkpoint_entity_and_member(hunt, flush):
    arguments = hunt(f"note step hurt checkpoint record {flush}")
    result = run(*arguments)
    assert result.code == 1 and "a lag spike" in result.out
    assert result.out.startswith("Diverges at frame 2, first after Movement")
    assert paths(check(*arguments)) == [FRAGMENT.format(4, "Health") + ".Current"]


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize(
    ("fault", "from_sums", "from_values"),
    [
        ("nudge", ["Orders[*].Delay"], ["Orders[0].Delay"]),
        ("retarget", ["Effects[*].Orders[*].Target"], ["Effects[1].Orders[1].Target"]),
        ("repose", ["Poses[*].Value"], ["Poses[0].Value"]),
        ("lengthen", ["Path"], ["Path[2]"]),
        ("reword", ["Words[*]"], ["Words[0]", "Words[1]"]),
        (
            "grow",
            ["Tree.Children[*].Children[*].Numbers[*]"],
            ["Tree.Children[0].Children[0].Numbers[0]"],
        ),
    ],
)
def test_timeline_names_the_member_within_a_container(
    hunt, fault, from_sums, from_values, is_whole
):
    result = check(*hunt(f"step {fault} record {'flush' if is_whole else ''}"))
    members = from_values if is_whole else from_sums
    assert (result.code, paths(result)) == (1, [f"{HOLDERS}.{member}" for member in members])


def test_sums_see_items_move_from_one_inner_array_to_another(hunt):
    assert paths(check(*hunt("step regroup record"))) == [f"{HOLDERS}.Effects[*].Orders"]


def test_a_containers_count_is_worded_as_one(match, recordings):
    match("start step record step lengthen record", "Client")
    match("start step record step record flush")
    [found] = check("timeline", recordings).findings
    assert found["kept_values"] == {"server": "2 items"}


@pytest.mark.parametrize(
    ("fault", "setting"),
    [
        ("reverse", 'ignore_order = ["**.Path"]'),
        ("nudge", "tolerance = 0.001"),
        ("nudge", 'ignore = ["**.Orders[0].Delay"]'),
        ("lengthen", 'ignore = ["**.Path[2]"]'),
    ],
)
def test_a_setting_for_a_container_leaves_its_sums_in_doubt(match, tmp_path, fault, setting):
    write(tmp_path / "mbsnap.toml", setting)
    for flush, name, rules in (("", "Sums", {"not-compared"}), ("flush", "Values", set())):
        for peer in ("Client", "Server"):
            match(f"start step record step {fault} record {flush}", peer, MATCH=name)
        assert set(check("timeline", f"Saved/Recordings/{name}", cwd=tmp_path).rules) == rules


def test_ignoring_one_member_of_the_items_hides_no_other(hunt):
    arguments = hunt("step nudge retarget record flush")
    result = check(*arguments, "--ignore", "**.Orders[*].Delay")
    assert paths(result) == [f"{HOLDERS}.Effects[1].Orders[1].Target"]


@pytest.mark.parametrize("flush", ["flush", ""])
def test_a_local_member_of_the_items_hides_no_other(hunt, tmp_path, flush):
    (tmp_path / "Config").mkdir()
    write(tmp_path / "Config/DefaultGame.ini", "[Mbsnap]\n+Local=Holders.Orders.Delay\n")
    result = check(*hunt(f"step nudge reword record {flush}"))
    assert {path.partition(".Words[")[0] for path in paths(result)} == {HOLDERS}


def test_peers_with_unlike_ini_files_are_told_of_those(match, recordings, tmp_path):
    match("start step record")
    (tmp_path / "Config").mkdir()
    write(tmp_path / "Config/DefaultGame.ini", "[Mbsnap]\n+Local=Holders.Poses\n")
    match("start step record", "Client")
    result = check("timeline", recordings)
    assert set(result.rules) == {"local-differs"} and "[Mbsnap]" in result.findings[0]["message"]


def test_a_maps_local_values_do_not_move_its_keys(hunt, tmp_path):
    (tmp_path / "Config").mkdir()
    write(tmp_path / "Config/DefaultGame.ini", "[Mbsnap]\n+Local=Holders.Poses.Value\n")
    assert check(*hunt("step repose record")).findings == []


@pytest.mark.parametrize(("variables", "kept"), [({}, 1), ({"SHIPPING": "1"}, None)])
def test_a_member_without_uproperty_is_noticed_and_kept_unless_shipping(
    hunt, recordings, variables, kept
):
    [finding] = check(*hunt("step hide record flush", **variables)).findings
    assert finding["severity"] == "warning"
    assert finding["path"] == FRAGMENT.format(2, "Numbers") + "._undescribed_64"
    entity = read(recordings / "Client.mbrec@2")["Entities"][2]
    [numbers] = [part for part in entity["Fragments"] if part["_structType"].endswith(".Numbers")]
    assert numbers.get("_undescribed_64") == kept


def test_a_pointer_to_a_collected_object_is_not_followed(match, recordings):
    followed = match("collect follow", must_pass=False)
    assert followed.returncode != 0 and "heap-use-after-free" in followed.stderr

    match("start step record collect step record flush")
    holders = fragments(read(recordings / "Server.mbrec@2"))[2]["Holders"]
    assert (holders["Raw"], holders["Interface"], holders["Gone"]) == ("set", "set", "none")
    assert holders["Effects"][0]["Asset"] == "set"


@pytest.mark.parametrize("seed", range(4))
def test_the_shortcuts_do_not_change_a_recording(match, recordings, seed):
    """Each shuffle refills the containers, and replaces objects and a type at their addresses."""
    ticks = " ".join(f"step shuffle={seed * 100 + tick} record" for tick in range(20))
    match(f"start {ticks} flush", "Quick")
    match(f"start {ticks} flush", "Plain", COMMAND_LINE="-MbsnapNoShortcuts")
    for tag, count in (("TYPE", 10), ("SUMS", 1), ("FRAM", 20)):
        quick, plain = (payloads(recordings / f"{peer}.mbrec", tag) for peer in ("Quick", "Plain"))
        assert len(plain) == count and quick == plain, tag
