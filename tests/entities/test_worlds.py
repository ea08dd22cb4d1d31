"""Whole worlds: members left out at their defaults, and files too large to open whole."""

import copy

import pytest

from synthetic import encode
from synthetic.battle import agent, next_f32, task, vector, without
from synthetic.world import HEADER, find_fragment, sparse, world
from tests.support import ROOT, check, diff, refused, run, schema_of, write

LARGE = world(600, tasks=3)  # over 1 MiB as binary, so it is read lazily


def path(uid, fragment, member):
    """Return the printed path to a member of an entity's fragment."""
    return f"Entities[UniqueID={uid}].Fragments[_structType={fragment}].{member}"


def changed(payload, uids, fragment, **members):
    """Return a copy of a world in which these entities' fragment has these members."""
    payload = copy.deepcopy(payload)
    for uid in uids:
        find_fragment(payload["Entities"][uid], fragment).update(members)
    return payload


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    return schema_of(tmp_path_factory.mktemp("world"), HEADER, "--root", "FWorld")


@pytest.mark.parametrize("encoder", [encode.modern, encode.legacy])
def test_health_that_fell_to_its_default(encoder, schema, tmp_path):
    server = changed(world(40), [3, 30], "Health", Current=12.5)
    files = [
        encoder(sparse(side)) for side in (changed(server, [3, 30], "Health", Current=0.0), server)
    ]
    found = diff(tmp_path, *files).findings
    assert [(entry["rule"], entry["path"], entry["server"]) for entry in found] == [
        ("only-on-server", path(uid, "Health", "Current"), 12.5) for uid in (3, 30)
    ]
    assert all(word in found[0]["message"] for word in ("Health", "12.5", "--schema"))
    typed = diff(tmp_path, *files, *schema).findings
    assert [(entry["rule"], entry["client"], entry["server"]) for entry in typed] == [
        ("changed", 0, 12.5)
    ] * 2


def test_a_member_that_only_some_records_of_the_other_side_have(tmp_path):
    client = changed(world(5), range(5), "Moving", CurrentVelocity=vector())
    server = changed(client, [1, 2], "Moving", CurrentVelocity=vector(4.0))
    found = diff(tmp_path, encode.modern(sparse(client)), encode.modern(sparse(server))).findings
    assert [(entry["path"], entry["server"]) for entry in found] == [
        (path(uid, "Moving", "CurrentVelocity"), vector(4)) for uid in (1, 2)
    ]


def test_a_member_that_one_side_lacks_everywhere_is_counted(tmp_path):
    [found] = diff(
        tmp_path, encode.modern(without(LARGE, ["Kills"])), encode.modern(LARGE)
    ).findings
    assert (found["path"], found["count"]) == ("Entities[*].Fragments[*].Kills", 600)
    assert "Statistics" in found["message"]


def test_one_record_that_has_it_is_seen_among_identical_ones(tmp_path):
    client = without(LARGE, ["Kills"])
    client["Entities"][550] = LARGE["Entities"][550]
    assert len(diff(tmp_path, encode.modern(client), encode.modern(LARGE)).findings) == 599


def test_absent_members_that_the_first_releases_baseline_counted_together_are_new(tmp_path):
    server = world(6)
    write(tmp_path / "server", encode.modern(sparse(server)))
    client = changed(server, [1, 2], "Health", Current=0.0)
    write(tmp_path / "client", encode.modern(sparse(client)))
    command, baseline = ("diff", "client", "server"), "tests/data/released/absent.baseline.json"
    result = check(*command, "--baseline", ROOT / baseline, cwd=tmp_path)
    assert (result.code, result.summary["baselined"]) == (1, 0)
    assert result.findings == check(*command, cwd=tmp_path).findings


@pytest.mark.parametrize("name", encode.ENCODERS)
@pytest.mark.parametrize("trim", [dict, sparse], ids=["whole", "sparse"])
def test_a_world_is_valid_and_a_fault_in_it_is_found(name, trim, schema, tmp_path):
    faulty = changed(world(200), [177], "Health", Maximum=float("inf"))
    result = check("validate", write(tmp_path / "w", encode.ENCODERS[name](trim(faulty))), *schema)
    errors = [
        (found["rule"], found["path"]) for found in result.findings if found["severity"] == "error"
    ]
    assert errors == [("non-finite", path(177, "Health", "Maximum"))]


def test_every_entity_different_in_one_member(tmp_path):
    client = copy.deepcopy(LARGE)
    for health in (find_fragment(entity, "Health") for entity in client["Entities"]):
        health["Current"] = next_f32(health["Current"])
    find_fragment(client["Entities"][300], "Team")["index"] = 7
    expected = [path(uid, "Health", "Current") for uid in range(600)]
    expected.insert(301, path(300, "Team", "index"))
    assert [
        found["path"]
        for found in diff(tmp_path, encode.modern(client), encode.modern(LARGE)).findings
    ] == expected


@pytest.mark.parametrize("encoder", [encode.modern, encode.unreal_json, encode.packed])
def test_a_large_file_that_is_cut_off_is_refused(encoder, tmp_path):
    data = encoder(world(1500))
    refused(diff(tmp_path, data[:-30], data), "client", "cut off")


def damaged(uid):
    """Return the large world as a binary file, with a wild size in this entity's Kills."""
    data, kills = (
        encode.modern(changed(LARGE, [uid], "Statistics", Kills=0x7ABBCCDD)),
        encode.i32(0x7ABBCCDD),
    )
    return data.replace(encode.i32(4) + b"\0" + kills, kills + b"\0" + kills)


@pytest.mark.parametrize(
    "command", ["validate", "convert", "migrate --check", "inspect --format json"]
)
def test_damage_deep_in_a_large_file(command, tmp_path):
    result = run(*command.split(), write(tmp_path / "world", damaged(590)))
    refused(result, "world", "Kills has a size of", "in Entities[590].Fragments[7]")


def test_a_diff_checks_what_it_cannot_prove_equal(tmp_path):
    refused(diff(tmp_path, damaged(590), encode.modern(LARGE)), "client", "Kills has a size of")
    fewer = LARGE | {"Entities": LARGE["Entities"][:500]}
    refused(diff(tmp_path, encode.modern(fewer), damaged(590)), "server", "Kills has a size of")


def test_inspect_says_when_it_has_not_read_everything(tmp_path):
    file = write(tmp_path / "world", encode.modern(LARGE))
    text = run("inspect", file, "--path", "Entities[UniqueID=577]").out
    callsign = find_fragment(LARGE["Entities"][577], "Naming")["Callsign"]
    assert f'Callsign: FString = "{callsign}"' in text
    assert "not read to their ends" in text
    assert "not read" not in run("inspect", write(file, encode.modern(world(20)))).out


@pytest.mark.parametrize(
    ("pattern", "unused"),
    [
        ("**.Nope", 1),
        ("**.Kills", 0),
        ("**.X", 0),
        ("**.Kills.Seed", 1),
        ("Entities[UniqueID=599]", 0),
        ("**.Rare", 0),
    ],
)
def test_ignore_patterns_in_a_large_file(pattern, unused, tmp_path):
    data = encode.modern(changed(LARGE, [590], "Team", Rare=1))
    assert diff(tmp_path, data, data, "--ignore", pattern).rules == ["unused-ignore"] * unused


def test_a_pattern_may_name_an_unset_optional_that_only_the_client_has(tmp_path):
    class WithUnset(encode.Tagged):
        """Writes None as a TOptional<int32> that is not set."""

        def member(self, name, value):
            unset = self.tag(name, ("OptionalProperty", ("IntProperty",)), 4) + bytes(4)
            return unset if value is None else super().member(name, value)

    client = WithUnset(new_tags=True).body(changed(LARGE, [590], "Team", Rare=None))
    assert diff(tmp_path, client, encode.modern(LARGE), "--ignore", "**.Rare").rules == []


def test_tasks_are_typed_in_a_large_file(tmp_path):
    client = without(LARGE, ["PathDirection"])
    assert diff(tmp_path, encode.modern(client), encode.modern(LARGE)).findings == []


def test_tasks_inside_a_byte_array_of_a_large_json_file(tmp_path):
    def payload(first, second):
        body = encode.modern({"TaskRecords": [task(1, first), task(2, second)]})
        return {"Parts": [{"Data": list(body)}], "Padding": "x" * (1 << 20)}

    one, two, three = map(agent, (1, 2, 3))
    result = diff(tmp_path, payload([one, two], [three]), payload([one], [two, three]))
    assert result.rules == ["moved"]


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.legacy, encode.modern])
@pytest.mark.parametrize("command", [["validate"], ["migrate", "--check"]])
def test_a_fragment_that_the_schema_lacks(encoder, command, tmp_path):
    payload = world(3)
    for entity in payload["Entities"]:
        entity["Fragments"].append({"_structType": "/Script/OtherPlugin.Extra"})
    flags = schema_of(tmp_path, HEADER.replace("FHealth", "FVitals"), "--root", "FWorld")
    [found] = check(*command, write(tmp_path / "old", encoder(payload)), *flags).findings
    assert (found["rule"], found["severity"], found["count"]) == ("unknown-type", "warning", 3)
    assert found["path"] == "Entities[*].Fragments[_structType=Health]"
    assert "did you mean Vitals?" in found["message"]
