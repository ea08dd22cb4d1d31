"""calibrate hides what differed between healthy peers, and nothing else."""

import copy
import random
import struct
import tomllib

import pytest

from synthetic import encode
from synthetic.tricky import as_peer, tricky_world
from synthetic.world import find_fragment, fragment
from tests.support import check, run, write

ENCODERS = [encode.plain_json, encode.modern, encode.legacy]


def calibrated(folder, client, server):
    files = write(folder / "good-client", client), write(folder / "good-server", server)
    result = run("calibrate", *files, "--no-config")
    assert result.code == 0, result.err
    write(folder / "mbsnap.toml", result.data)
    assert check("diff", *files, "--fail-on", "warning", cwd=folder).code == 0
    return tomllib.loads(result.out)


def errors(folder, client, server):
    files = write(folder / "client", client), write(folder / "server", server)
    return [
        one["path"]
        for one in check("diff", *files, cwd=folder).findings
        if one["severity"] == "error"
    ]


def units(*members):
    return {"Entities": [{"UniqueID": uid} | one for uid, one in enumerate(members * 3)]}


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(
    ("client", "server", "ignored"),
    [
        (
            {"Fragments": [fragment("Fade", Value=0.5), fragment("Health", Value=1.0)]},
            {"Fragments": [fragment("Fade"), fragment("Health", Value=1.0)]},
            "Fragments[_structType=Fade].Value",
        ),
        ({"Body": {"W": 2.0, "Hp": 1}}, {"Body": {"W": 1.0, "Hp": 1}}, "Body.W"),
        ({"At": {"X": 1.0, "Y": 2.0}}, {"At": {"X": 1.5, "Y": 2.0}}, "At"),
    ],
)
def test_the_narrowest_member(encoder, client, server, ignored, tmp_path):
    config = calibrated(tmp_path, encoder(units(client)), encoder(units(server)))
    assert config == {"ignore": [f"Entities[*].{ignored}"]}


def test_one_key_of_a_map_and_all_of_a_set(tmp_path):
    def world(blend, seen):
        members = {"Attr": encode.keyed({"Blend": blend, "Hp": 1.0}), "Seen": encode.keyed(seen)}
        return encode.modern(units(members))

    config = calibrated(tmp_path, world(1.0, [1]), world(0.0, [2]))
    assert config == {"ignore": ['Entities[*].Attr["Blend"]', "Entities[*].Seen"]}


@pytest.mark.parametrize("key", [int, str], ids=["map", "object"])
def test_entities_that_are_held_by_id(key, tmp_path):
    def world(blend, hp, ids=(4, 5)):
        held = {key(uid): {"UniqueID": uid, "Blend": blend, "Hp": hp} for uid in ids}
        return {"Units": held} if key is str else encode.modern({"Units": encode.keyed(held)})

    calibrated(tmp_path, world(0.5, 1), world(0.25, 1))
    assert len(errors(tmp_path, world(0.5, 1, [6]), world(0.25, 2, [6]))) == 1


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_struct_that_is_left_out_at_its_default(encoder, tmp_path):
    def world(first, mass=3):
        return encoder(units(first, {"Body": {"Mass": mass}}))

    assert calibrated(tmp_path, world({"Body": {"Blend": 0.5}}), world({})) == {
        "ignore": ["Entities[*].Body.Blend"]
    }
    assert len(errors(tmp_path, world({}, mass=4), world({}))) == 3


def town(serial, target):
    def handle(index):
        return {"Index": index, "SerialNumber": serial}

    entities = [{"UniqueID": at, "Handle": handle(at), "T": handle(target)} for at in range(3)]
    buildings = [{"Handle": handle(50 + at), "HP": at} for at in range(2)]
    return {"Selected": [{"Handle": handle(1)}], "Entities": entities, "Buildings": buildings}


@pytest.mark.parametrize("encoder", ENCODERS)
def test_each_lists_own_handle(encoder, tmp_path):
    config = calibrated(tmp_path, encoder(town(2, 50)), encoder(town(1, 50)))
    assert config == {"handle": ["Entities[*].Handle", "Buildings[*].Handle"]}
    assert len(errors(tmp_path, encoder(town(2, 51)), encoder(town(1, 50)))) == 3

    write(tmp_path / "mbsnap.toml", 'handle = "Entities[*].Handle"')
    verdict = run("diff", "client", "server", cwd=tmp_path).out
    assert "(5 hidden, 5 handles name no entity)" in verdict
    assert tomllib.loads(run("calibrate", "good-client", "good-server", cwd=tmp_path).out) == config


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_permutation_hides_only_the_order(encoder, tmp_path):
    def world(*near):
        return encoder(units({"Near": [*near]}))

    assert calibrated(tmp_path, world(3, 1, 2), world(1, 2, 3)) == {
        "ignore_order": ["Entities[*].Near"]
    }
    assert errors(tmp_path, world(2, 1), world(1, 2)) == []
    assert errors(tmp_path, world(3, 1, 9), world(1, 2, 3))[0] == "Entities[UniqueID=0].Near[1]"


def test_so_does_a_swap_of_two_records(tmp_path):
    rows = [{"Slot": 1, "Count": 5}, {"Slot": 2, "Count": 6}]
    assert calibrated(tmp_path, {"Bag": rows}, {"Bag": rows[::-1]}) == {"ignore_order": ["Bag"]}


def test_members_that_part_for_good_are_left_for_the_user_to_judge(tmp_path):
    for frame in range(1, 9):
        local = {"Always": 0.5, "Blip": float(frame in (3, 8)), "Hp": float(frame >= 6)}
        write(tmp_path / f"c/{frame}", units(local))
        write(tmp_path / f"s/{frame}", units(dict.fromkeys(local, 0.0)))
    result = run("calibrate", "c", "s", cwd=tmp_path)
    [warning], [line] = (
        result.err.splitlines(),
        [one for one in result.out.splitlines() if "for good" in one],
    )
    assert result.code == 1
    assert tomllib.loads(result.out) == {"ignore": ["Entities[*].Always", "Entities[*].Blip"]}
    assert all("Entities[*].Hp" in text and "from frame 6" in text for text in (warning, line))

    write(tmp_path / "mbsnap.toml", result.out)
    assert check("timeline", "c", "s", cwd=tmp_path).summary["first_divergent_frame"] == 6
    write(tmp_path / "mbsnap.toml", result.out.replace('# "', '"'))
    assert run("timeline", "c", "s", cwd=tmp_path).code == 0


def _nudge(holder, name):
    holder[name] = holder.get(name, 0) + 1


def _retarget(handle):
    handle["Target"] = 0 if handle["Target"] is None else None


# Each changes one member of an entity. A vector or a list is one member.
MEMBERS = [
    lambda one: _nudge(find_fragment(one, "Health"), "Current"),
    lambda one: _nudge(find_fragment(one, "Health"), "Value"),
    lambda one: _nudge(find_fragment(one, "Fade"), "Value"),
    lambda one: _nudge(find_fragment(one, "Fade")["Body"], "W"),
    lambda one: _nudge(find_fragment(one, "Fade")["Body"], "Mass"),
    lambda one: _nudge(find_fragment(one, "Tracing")["Weapon"], "Damage"),
    lambda one: _nudge(find_fragment(one, "Locating")["Location"], "Y"),
    lambda one: _nudge(one["Attr"], "Blend"),
    lambda one: _nudge(one["Attr"], "Armour"),
    lambda one: find_fragment(one, "Crowding")["Neighbours"].append(77),
    lambda one: _retarget(find_fragment(one, "Tracing")["TraceResult"]),
]


@pytest.mark.parametrize(
    ("encoder", "is_sparse", "seed"),
    [
        pytest.param(encode.plain_json, False, 0, id="json"),
        pytest.param(encode.plain_json, True, 3, id="json-sparse"),
        pytest.param(encode.modern, False, 4, id="modern"),
        pytest.param(encode.modern, True, 1, id="modern-sparse"),
        pytest.param(encode.legacy, False, 2, id="legacy"),
        pytest.param(encode.legacy, True, 5, id="legacy-sparse"),
    ],
)
def test_a_change_in_any_member_that_never_differed_is_reported(encoder, is_sparse, seed, tmp_path):
    rng = random.Random(seed)
    server = tricky_world(rng, 20)
    for one in server["Entities"]:
        one["Attr"] = {"Blend": 0.5, "Armour": 2.5}
    local = rng.sample(MEMBERS[:-1], 3)

    def encoded(payload):
        peer = as_peer(payload, rng, is_sparse)
        rng.shuffle(peer["Entities"])
        if encoder is not encode.plain_json:  # JSON has no maps of its own
            for entity in peer["Entities"]:
                entity["Attr"] = encode.keyed(entity["Attr"])
        return encoder(peer)

    client = copy.deepcopy(server)
    for change in local:
        list(map(change, rng.sample(client["Entities"], rng.choice([1, 5, 20]))))
    calibrated(tmp_path, encoded(client), encoded(server))
    for number, change in enumerate(MEMBERS):
        change((broken := copy.deepcopy(server))["Entities"][rng.randrange(7)])
        assert change in local or errors(tmp_path, encoded(broken), encoded(server)), number


def test_only_a_handle_makes_a_key_local(tmp_path):
    def world(local):
        by_name = encode.keyed({"SerializeMs": local, "Health": 5.0})
        key = {"Index": 1, "SerialNumber": 2}
        by_handle = encode.Typed(
            ("MapProperty", encode.Tagged().type_of("Handle", key), ("FloatProperty",)),
            lambda tags, _: struct.pack("<2i", 0, 1) + tags.body(key) + struct.pack("<f", local),
        )
        return encode.modern(units({"Attr": by_name, "Seen": by_handle}))

    config = calibrated(tmp_path, world(1.0), world(2.0))
    assert config == {"ignore": ['Entities[*].Attr["SerializeMs"]', "Entities[*].Seen"]}
