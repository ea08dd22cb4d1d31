"""Entities with the id -1 or a repeated id, in recordings and in dumps."""

import json
import tomllib

import pytest

from synthetic.world import fragment
from tests.support import check, diff, run, write

TYPES = {
    "Unit": ("<i", [("Hp", "i", 0)]),
    "Shot": ("<ii", [("Flags", "i", 0), ("Damage", "i", 4)]),
    "Spark": ("<i", [("Age", "i", 0)]),
}
UNIT, SPARKS = (1, {"Unit": (50,)}), "--ignore=Entities[*].Fragments[_structType=Spark]"


def shots(uid, *rows):
    return [UNIT, *((uid, {"Shot": row}) for row in rows)]


@pytest.mark.parametrize("uid", [-1, 1, 7])
def test_a_swap_that_cancels_in_the_sums(uid, record):
    before, after = shots(uid, (1, 5), (2, 99)), shots(uid, (1, 99), (2, 5))
    client, server = record("c", [before, after], 2, TYPES), record("s", [before] * 2, 2, TYPES)
    result = check("timeline", client, server)
    assert result.summary["first_divergent_frame"] == 1
    assert result.places == check("diff", f"{client}@1", f"{server}@1").places


@pytest.mark.parametrize("uid", [-1, 1, 7])
def test_calibrate_pairs_rows_by_the_members_that_agree(uid, record, tmp_path):
    client = record("c", [shots(uid, (0x20, 5), (1, 9))] * 2, 2, TYPES)
    server = record("s", [shots(uid, (0, 5), (1, 9))] * 2, 2, TYPES)
    result = run("calibrate", client, server)
    flags = "Entities[*].Fragments[_structType=Shot].Flags"
    assert tomllib.loads(result.out) == {"ignore_bits": {flags: 0x20}}
    assert "unless it is flushed" in result.out and "unless it is flushed" in result.err

    write(tmp_path / "mbsnap.toml", result.out)
    bad = record("c", [shots(uid, (0x20, 5), (1, 9)), shots(uid, (0x20, 13), (1, 9))], 2, TYPES)
    [found] = check("timeline", bad, server, cwd=tmp_path).findings
    assert (found["frame"], found["client"], found["server"]) == (1, 13, 5)


def test_the_rows_of_a_repeated_id_are_one_entitys(record):
    file = record("s", [shots(7, (1, 5), (2, 9))], 1, TYPES)
    entities = json.loads(run("convert", f"{file}@0").data)["Entities"]
    assert [(one["UniqueID"], len(one["Fragments"])) for one in entities] == [(1, 1), (7, 2)]
    query = "select sum(Damage) as total from Shot where UniqueID = 7"
    assert "14" in run("query", query, f"{file}@0").out


@pytest.mark.parametrize("keep", [0, 1, 3])
def test_an_entity_whose_fragments_are_all_hidden(keep, record):
    sparkling = [UNIT, (-1, {"Spark": (3,)})]
    client, server = (
        record("c", [[UNIT], sparkling, sparkling], keep, TYPES),
        record("s", [[UNIT]] * 3, keep, TYPES),
    )
    assert check("timeline", client, server).summary["first_divergent_frame"] == 1
    assert check("timeline", client, server, SPARKS).findings == []
    result = run("calibrate", client, server)
    assert (result.code, tomllib.loads(result.out)) == (0, {"ignore": [SPARKS.partition("=")[2]]})


def test_hidden_sparks_do_not_keep_sums_from_naming_a_lone_entity(record):
    client = record("c", [[UNIT, (-1, {"Spark": (3,)}), (9, {"Unit": (1,)})]], 0, TYPES)
    result = check("timeline", client, record("s", [[UNIT]], 0, TYPES), SPARKS)
    assert result.places == [("only-on-client", "Entities[UniqueID=9]")]


@pytest.mark.parametrize("keep", [0, 2])
def test_calibrate_refuses_a_lone_shot_where_both_have_shots(keep, record):
    one, none = shots(-1, (1, 5)), [UNIT]
    result = run(
        "calibrate", record("c", [one, one], keep, TYPES), record("s", [one, none], keep, TYPES)
    )
    assert (result.code, result.out) == (1, "") and "not in sync at frame 1" in result.err


def entity(uid, *fragments, **members):
    return {"UniqueID": uid, "Fragments": list(fragments)} | members


@pytest.mark.parametrize(
    ("extra", "rules"),
    [
        (entity(-1, fragment("Spark", Age=1)), []),
        (entity(9, fragment("Spark", Age=1)), ["only-on-client"]),
        (entity(-1, fragment("Spark", Age=1), fragment("Shot", Damage=1)), ["only-on-client"]),
        (entity(-1, fragment("Spark", Age=1), Hp=5), ["only-on-client"]),
    ],
)
def test_the_same_in_dumps(extra, rules, tmp_path):
    units = [entity(uid, fragment("Unit", Hp=50)) for uid in (1, 2)]
    assert diff(tmp_path, {"Entities": [*units, extra]}, {"Entities": units}, SPARKS).rules == rules
    calibrated = run("calibrate", tmp_path / "client", tmp_path / "server")
    assert calibrated.code == (extra["UniqueID"] != -1 or "Hp" in extra)


def test_a_fragment_that_repeats_its_entitys_id_goes_by_its_type(record, tmp_path):
    own = ("<ii", [("UniqueID", "i", 0), ("Value", "i", 4)])
    worlds = ([{7: {"Health": (7, value), "Ammo": (7, 5)}}] for value in (6, 5))
    files = (
        record(name, one, 1, {"Health": own, "Ammo": own})
        for name, one in zip("cs", worlds, strict=True)
    )
    places = [("changed", "Entities[UniqueID=7].Fragments[_structType=Health].Value")]
    assert check("timeline", *files).places == places
    dumps = (
        {"Entities": [entity(7, fragment("Health", UniqueID=7, Value=value))]} for value in (6, 5)
    )
    assert diff(tmp_path, *dumps).places == places


@pytest.mark.parametrize(("other", "code"), [("Spark", 0), ("Shot", 1)])
def test_calibrate_judges_a_lone_entity_after_a_thousand_lone_fragments(other, code, tmp_path):
    """Only the first thousand findings hold their values, so calibrate must look this one up."""
    shot = entity(-1, fragment("Shot", Damage=1))
    units = [entity(number, fragment("Unit", Hp=50)) for number in range(1001)]
    dressed = [entity(number, fragment("Unit", Hp=50), fragment("Look")) for number in range(1001)]
    client = write(tmp_path / "client", {"Entities": [*dressed, shot, entity(-1, fragment(other))]})
    server = write(tmp_path / "server", {"Entities": [*units, shot]})
    result = run("calibrate", client, server)
    assert (result.code, "_structType=Spark" in result.out) == (code, code == 0)
