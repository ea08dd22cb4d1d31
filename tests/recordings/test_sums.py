"""A timeline on recordings: what the sums say, and that whole frames say the same."""

import copy
import math
import random
import re
import tomllib

import pytest

from synthetic import encode
from tests.recordings.game import TYPES, frame, play, unit
from tests.support import both_ways, check, run, write

WORLD = {
    uid: unit(50.0 + uid, uid % 3, uid * 1.5, Links=(uid - 1, "Archer", 1, 2))
    for uid in range(30, 110)
}
HEALTH = "Entities[{}].Fragments[_structType=Vitals].Health"


def changed(**entities):
    world = copy.deepcopy(WORLD)
    for name, values in entities.items():
        world.setdefault(int(name[1:]), {}).update(values)
    return world


def test_sums_name_the_tick_entity_and_member_long_after(record):
    hurt = changed(e37={"Vitals": (1.0, 1)})
    client = record(
        "c", [WORLD] * 64 + [hurt] * 36, keep=3, more=["note 40 resync", "note 90 late"]
    )
    server = record("s", [WORLD] * 100, keep=3)
    result = check("timeline", client, server)
    assert result.places == [("changed", HEALTH.format("UniqueID=37"))]
    [episode] = result.summary["episodes"]
    assert (episode["first_frame"], episode["suspects"], episode["recapture"]) == (
        64,
        [37],
        [64, 64],
    )
    text = run("timeline", client, server).out
    assert '"resync" in frame 40, 24 ticks earlier' in text and '"late"' not in text


def fault(dice, world):
    """Changes the world, and gives each member that it changed with the ids of its entities."""
    one, other = dice.sample(sorted(world), 2)
    kind = dice.choice(
        ["one", "swap", "equal", "sign", "tag", "spawn", "death", "list", "text", "nan"]
    )
    pair = (one - one % 2, one - one % 2 + 2 - 4 * (one > 100))
    if kind in ("one", "nan"):
        world[one]["Vitals"] = math.nan if kind == "nan" else 0.25, world[one]["Vitals"][1]
        return {"Vitals].Health": [one]}
    if kind == "swap":
        world[one]["Pose"], world[other]["Pose"] = world[other]["Pose"], world[one]["Pose"]
        return {"Pose].Location.X": [one, other]}
    for uid in pair if kind in ("equal", "sign") else ():
        (health, kills), (x, y) = world[uid]["Vitals"], world[uid]["Pose"]
        world[uid] |= {"Vitals": (health, kills + 1)} if kind == "equal" else {"Pose": (x, -y)}
    if kind in ("equal", "sign"):
        return {"Vitals].Kills" if kind == "equal" else "Pose].Location.Y": list(pair)}
    if kind == "tag":
        world[one]["Dying"] = ()
        return {"Dying]": [one]}
    if kind in ("list", "text"):
        world[one]["Links"] = (
            (one - 1, "Archer", 2, 1) if kind == "list" else (one - 1, "archer", 1, 2)
        )
        return {"Links].Near" if kind == "list" else "Links].Name": [one]}
    if kind == "death":
        del world[one]
    else:
        world[one := 500] = unit()
    return {"": [one]}


def members(result):
    found = {}
    for one in result.findings:
        uid, member = re.fullmatch(
            r"Entities\[(?:UniqueID=)?(.*?)](?:.*?Type=(.*))?", one["path"]
        ).groups("")
        found.setdefault(member, set()).add(uid)
    return found


@pytest.mark.parametrize("seed", range(30))
def test_sums_and_a_full_diff_agree(seed, record):
    dice = random.Random(seed)
    expected, at = fault(dice, bad := copy.deepcopy(WORLD)), dice.randrange(1, 4)
    worlds = [dice.sample(list(one.items()), len(one)) for one in [WORLD] * at + [bad]]
    types, first = dict(dice.sample(list(TYPES.items()), len(TYPES))), 22
    client, server = (
        record("c", worlds, 1, types, first),
        record("s", [WORLD] * (at + 1), 1, first=first),
    )
    of_sums = record("sums", worlds, 0, types, first)
    whole = check("diff", f"{client}@{first + at}", f"{server}@{first + at}")
    assert members(whole) == {name: set(map(str, uids)) for name, uids in expected.items()}
    quick, plain = both_ways(lambda: check("timeline", client, server))
    assert quick.findings == plain.findings and quick.places == whole.places
    sums, plain = both_ways(lambda: check("timeline", of_sums, server))
    assert (sums.summary, sums.findings) == (plain.summary, plain.findings)
    assert (sums.summary["first_divergent_frame"], set(sums.rules)) == (
        first + at,
        set(whole.rules),
    )
    named = {name: {str(uids[0]) if len(uids) == 1 else "*"} for name, uids in expected.items()}
    assert members(sums) == named


def test_equal_changes_to_two_entities_never_name_a_third(record):
    server = {uid: unit(1.0, 0, 1.0) for uid in range(40)}
    worlds = []
    for uid in range(38):
        for change in (
            unit(-1.0, 1, -1.0),
            unit(2.0, -(2**31), 2.0),
            unit(1.0000001, 2, 1 + 2**-52),
        ):
            worlds += [server | {uid: change, uid + 2: change}, server]
    result = check("timeline", record("c", worlds), record("s", [server] * len(worlds)))
    assert len(result.findings) == 38 * 9 and set(map(frozenset, members(result).values())) == {
        frozenset("*")
    }


def test_an_entity_keeps_its_id_beside_those_without_one(record):
    types = TYPES | {"Own": ("<i", [("UniqueID", "i", 0)])}
    arrows = [(-1, unit(Own=(-1,)))] * 2
    worlds = ([*arrows, (7, unit(health, Own=(7,)))] for health in (1, 2))
    files = (record(name, [world], 1, types) for name, world in zip("cs", worlds, strict=True))
    assert check("timeline", *files).places == [("changed", HEALTH.format("UniqueID=7"))]


def test_what_diff_takes_as_equal_sums_alike(record):
    types = {"T": ("<IQB", [("F", "f", 0), ("D", "d", 4), ("B", "?", 12)])}
    nans = (0x7FC00000, 0x7FF8 << 48, 1), (0xFFC00001, (0xFFF0 << 48) + 1, 7)
    files = (
        record(name, [{1: {"T": one}}], types=types) for name, one in zip("cs", nans, strict=True)
    )
    assert check("timeline", *files).findings == []


def test_entities_without_an_id(record):
    def arrows(*places):
        return [(1, unit()), *((-1, {"Pose": (x, 0)}) for x in places)]

    server = record("s", [arrows(1, 2, 3)] * 2, 1)
    for keep in (0, 1):
        result = check("timeline", record("c", [arrows(3, 1, 2), arrows(3, 1, 2.5)], keep), server)
        assert (result.summary["first_divergent_frame"], result.rules) == (1, ["changed"])


@pytest.mark.parametrize(
    ("config", "change", "is_seen_whole"),
    [
        ('ignore_bits = { "**.Kills" = 2 }', {"Vitals": (87.0, 3)}, False),
        ('ignore_bits = { "**.Kills" = 2 }', {"Vitals": (87.0, 0)}, True),
        ("tolerance = 0.1", {"Vitals": (87.01, 1)}, False),
        ("tolerance = 0.1", {"Vitals": (88.0, 1)}, True),
        ('ignore = "Entities[UniqueID=37]"', {"Vitals": (0, 1)}, False),
        ('ignore = "Entities[UniqueID=38]"', {"Vitals": (0, 1)}, True),
        ('ignore = "**.Near[1]"', {"Links": (36, "Archer", 9, 2)}, True),
        ('ignore_order = "**.Near"', {"Links": (36, "Archer", 2, 1)}, False),
    ],
)
def test_what_sums_cannot_judge(config, change, is_seen_whole, record, tmp_path):
    write(tmp_path / "mbsnap.toml", config)
    files = record("c", [WORLD, *[changed(e37=change)] * 2], 1), record("s", [WORLD] * 3, 1)
    result, plain = both_ways(lambda: check("timeline", *files, cwd=tmp_path))
    assert (result.summary, result.findings) == (plain.summary, plain.findings)
    assert result.summary["first_divergent_frame"] == (2 if is_seen_whole else None)
    assert re.fullmatch("sums cannot judge .* first in frame 1", result.summary["caveats"][0])
    verdict = run("timeline", *files, cwd=tmp_path).out.splitlines()[0]
    assert is_seen_whole or "sums cannot judge 1 member" in verdict


def test_a_frame_that_cannot_be_judged_neither_matches_nor_heals(program, tmp_path):
    for name, health in (("c", 7.0), ("s", 100.0)):
        lines = [
            line
            for at in range(30)
            for line in [
                *frame(at, {1: unit(health if at >= 5 else 100.0)}),
                *["flush"] * (at == 12),
            ]
        ]
        play(program, tmp_path / f"{name}.mbrec", lines, keep=3)
    arguments = "timeline", "c.mbrec", "s.mbrec", "--tolerance=0.1"
    summary = check(*arguments, cwd=tmp_path).summary
    assert (summary["last_matching_frame"], summary["episodes"][0]["healed"]) == (4, False)
    assert "frame 10; it may have begun as early as frame 5" in run(*arguments, cwd=tmp_path).out


def test_an_excused_lone_entity_hides_nothing_in_silence(record, tmp_path):
    write(tmp_path / "mbsnap.toml", '[severity]\nonly-on-client = "off"')
    worlds = [changed(e7=unit(), e37={"Vitals": (0, 1)})] * 4
    summary = check(
        "timeline", record("c", worlds, 2), record("s", [WORLD] * 4, 2), cwd=tmp_path
    ).summary
    assert [(one["first_frame"], one["last_frame"]) for one in summary["episodes"]] == [(2, 3)]
    assert any("sums cannot judge" in one and "Vitals" in one for one in summary["caveats"])


def test_a_processor_that_runs_twice_in_a_tick(program, tmp_path):
    for name, kills in (("c", (0, 1, 1)), ("s", (0, 0, 0))):
        stages = zip(("Move", "Hit", "Move"), kills, strict=True)
        lines = [line for stage, one in stages for line in frame(1, {1: unit(kills=one)}, stage)]
        play(program, tmp_path / f"{name}.mbrec", [*lines, "flush"])
    assert (
        check("timeline", "c.mbrec", "s.mbrec", cwd=tmp_path).summary["first_divergent_checkpoint"]
        == "Hit"
    )
    assert check("diff", "c.mbrec@1.Move#2", "s.mbrec@1.Move#2", cwd=tmp_path).code == 1


def test_types_with_dots_in_their_names_pair_in_any_order(record):
    types = dict.fromkeys(("Combat.State", "Move.State"), ("<i", [("V", "i", 0)]))
    world = {1: {"Combat.State": (1,), "Move.State": (2,)}}
    files = record("c", [world], 0, types), record("s", [world], 0, dict(reversed(types.items())))
    assert check("timeline", *files).findings == []


def test_what_is_ignored_can_be_chosen_afterwards(record):
    files = record("c", [changed(e37={"Vitals": (0, 1), "Dying": ()})]), record("s", [WORLD])
    result = check("timeline", *files, "--ignore=**.Health", "--ignore=**[_structType=Dying]")
    assert (result.findings, result.summary["hidden"], result.summary["caveats"]) == ([], 2, [])


PADDED = {
    "Pad": ("<B3sii", [("On", "B", 0), ("Flags", "i", 8)]),
    "Look": ("<f", [("Blend", "f", 0)]),
}


def test_calibrate_learns_padding_and_not_the_member_beside_it(record, tmp_path):
    def peer(name, secret=5, keep=2):
        worlds = [
            {
                1: {
                    "Pad": (1, name.encode(), secret if at > 30 else 5, 1 + 32 * (name == "c")),
                    "Look": (ord(name) * (at < 9),),
                }
            }
            for at in range(40)
        ]
        return record(name, worlds, keep, PADDED)

    files = peer("c"), peer("s")
    assert check("timeline", *files, "--ignore=**.Flags", "--ignore=**.Blend").rules == [
        "undescribed-bytes"
    ]
    assert "undescribed-bytes" in check("diff", *(f"{one}@39" for one in files)).rules
    config = write(tmp_path / "mbsnap.toml", run("calibrate", *files).data).read_text()
    lead = "Entities[*].Fragments[_structType="
    assert tomllib.loads(config) == {
        "ignore": [f"{lead}Look].Blend", f"{lead}Pad]._undescribed_1"],
        "ignore_bits": {f"{lead}Pad].Flags": 32},
    }
    assert check("timeline", *files, cwd=tmp_path).findings == []
    [found] = check("timeline", peer("c", 6), files[1], cwd=tmp_path).findings
    assert (found["severity"], found["frame"]) == ("warning", 31)
    assert found["path"] == "Entities[UniqueID=1].Fragments[_structType=Pad]._undescribed_4"


def test_calibrate_refuses_a_lone_entity(record):
    result = run("calibrate", record("c", [WORLD, changed(e7=unit())]), record("s", [WORLD] * 2))
    assert (result.code, "not in sync at frame 1" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("layout", "code", "says"),
    [
        (("<fq", [("Health", "f", 0), ("Kills", "q", 4)]), 1, "client has int64, server int32"),
        (("<fi", [("Health", "f", 0)]), 1, "client has no such member, server int32"),
        (("<f4xi", [("Kills", "i", 8), ("Health", "f", 0)]), 0, "client 12 bytes, server 8"),
    ],
)
def test_layouts_that_differ(layout, code, says, record):
    types, server = TYPES | {"Vitals": layout}, record("s", [WORLD] * 2, 1)
    result = check("timeline", record("c", [WORLD] * 2, 1, types), server)
    assert (result.code, result.rules) == (code, ["layout-differs"]) and says in result.out
    result = check(
        "timeline", record("c", [WORLD, changed(e37={"Vitals": (0, 1)})], 1, types), server
    )
    assert result.rules == ["changed", "layout-differs"]


@pytest.mark.parametrize("keep", [0, 9])
def test_checkpoints_and_a_tick_that_is_run_again(keep, program, tmp_path):
    def lines(ticks, bad=()):
        return [
            line
            for at, tick in enumerate(ticks)
            for stage in ("Move", "Fight", "")
            for line in frame(tick, {1: unit(kills=tick + (at in bad and stage != "Move"))}, stage)
        ]

    play(program, tmp_path / "Match/Server.mbrec", [*lines([1, 2, 3, 4]), "flush"], keep=keep)
    play(program, tmp_path / "Match/A.mbrec", [*lines([1, 2, 3, 2, 3, 4], [2]), "flush"], keep=keep)
    result = check("timeline", "Match", cwd=tmp_path)
    assert [result.summary[f"first_divergent_{key}"] for key in ("frame", "checkpoint")] == [
        3,
        "Fight",
    ]
    [found] = result.findings
    assert found["file"].endswith("A.mbrec@3~1.Fight" if keep else "A.mbrec")
    if keep:
        assert check("diff", found["file"], "Match/Server.mbrec@3.Fight", cwd=tmp_path).code == 1
        assert check("diff", "Match/A.mbrec@3", "Match/Server.mbrec@3", cwd=tmp_path).code == 0


@pytest.mark.parametrize(("keep", "path"), [(0, "Rules"), (1, "Rules.Gold")])
def test_a_blob(keep, path, program, tmp_path):
    for name, gold in (("c", 1), ("s", 2)):
        blob = f"blob 0 Rules x{encode.modern({'Gold': gold}).hex()}"
        play(program, tmp_path / f"{name}.mbrec", ["begin 1", blob, "end", "flush"], keep=keep)
    assert check("timeline", "c.mbrec", "s.mbrec", cwd=tmp_path).places == [("changed", path)]


def test_a_blob_named_like_a_clock_has_no_tick_to_give(program, tmp_path):
    for name, gold in (("c", 1), ("s", 2)):
        blob = f"blob 0 TickState x{encode.modern({'Gold': gold}).hex()}"
        play(program, tmp_path / f"{name}.mbrec", ["begin 1", blob, "end", "flush"], keep=0)
    result = check("timeline", "c.mbrec", "s.mbrec", cwd=tmp_path)
    assert (result.code, result.places) == (1, [("changed", "TickState")])
    assert [one["id"] for one in result.summary["diagnosis"]] == ["never-matched"]


def test_a_shift_a_watch_and_a_late_spawn(record):
    worlds = [{1: unit(kills=at)} | ({2: unit()} if at > 4 else {}) for at in range(9)]
    server = record("s", worlds, 9)
    summary = check("timeline", record("c", worlds[1:]), server).summary
    assert [(one["id"], one["shift"]) for one in summary["diagnosis"]] == [("frame-shift", 1)]
    assert check("timeline", record("c", worlds[1:]), server, "--shift=1").code == 0
    del worlds[5][2]
    summary = check(
        "timeline", record("c", worlds, 5), server, "--watch=Entities[UniqueID=1].**.Kills"
    ).summary
    assert summary["diagnosis"][0]["id"] == "arrives-late"
    assert [row["client"] for row in summary["watch"]] == [4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("flush_at", "healed_at", "rules"),
    [(None, 99, ["not-compared"]), (60, 99, ["not-compared"]), (60, 30, []), (79, 99, [])],
)
def test_sums_that_no_later_whole_frame_can_judge(flush_at, healed_at, rules, program, tmp_path):
    for name, drift in (("c", 0.01), ("s", 0)):
        lines = []
        for at in range(80):
            lines += frame(at, {1: unit(100 + drift * (5 <= at < healed_at))})
            lines += ["flush"] if at == flush_at else []
        play(program, tmp_path / f"{name}.mbrec", lines, keep=2)
    arguments = "timeline", "c.mbrec", "s.mbrec", "--tolerance=0.1"
    result, plain = both_ways(lambda: check(*arguments, cwd=tmp_path))
    assert (result.rules, result.findings) == (rules, plain.findings)
    assert [one["frame"] for one in result.findings] == [(flush_at or 4) + 1] * len(rules)


def test_a_tolerance_is_applied_to_every_pass_of_a_tick(program, tmp_path):
    for name, passes in (("c", (150.0, 100.01)), ("s", (100.0,))):
        lines = [line for health in passes for line in frame(1, {1: unit(health)})]
        play(program, tmp_path / f"{name}.mbrec", [*lines, "flush"])
    [found] = check("timeline", "c.mbrec", "s.mbrec", "--tolerance=0.1", cwd=tmp_path).findings
    assert (found["file"], found["client"]) == ("c.mbrec@1~1", 150)


@pytest.mark.parametrize("on_server", [("A", "B"), ("A",)])
def test_types_with_one_short_name_pair_in_any_order(on_server, record):
    def peer(name, modules, value):
        types = {f"/Script/{module}.State": ("<i", [("V", "i", 0)]) for module in modules}
        return record(name, [{1: {"/Script/A.State": (value,)}}], 1, types)

    server = peer("s", on_server, 5)
    assert check("timeline", peer("c", "BA", 5), server).findings == []
    assert check("timeline", peer("c", "BA", 6), server).places == [
        ("changed", "Entities[UniqueID=1].Fragments[_structType=A_State].V")
    ]


@pytest.mark.parametrize(("first", "frame_"), [(1, 3), (2, None)])
def test_a_pass_that_only_the_server_got_wrong(first, frame_, program, tmp_path):
    """A client that joins at the resync never saw that pass."""
    passes = (1, 0), (2, 0), (3, 9), (2, 0), (3, 0), (4, 0)
    for name, ticks in (("s", passes), ("c", [(tick, 0) for tick in range(first, 5)])):
        lines = [line for tick, kills in ticks for line in frame(tick, {1: unit(kills=kills)})]
        play(program, tmp_path / f"{name}.mbrec", lines)
    summary = check("timeline", "c.mbrec", "s.mbrec", cwd=tmp_path).summary
    assert summary["first_divergent_frame"] == frame_


def test_the_end_of_a_tick_of_which_both_have_dropped_a_checkpoint(program, tmp_path):
    for name, kills in (("c", 1), ("s", 0)):
        lines = [line for tick in range(5) for line in frame(tick, {1: unit()})]
        lines += [*frame(5, {1: unit()}, "Move"), "wait", *frame(5, {1: unit(kills=kills)})]
        play(program, tmp_path / f"{name}.mbrec", lines, "stuck")
    result = check("timeline", "c.mbrec", "s.mbrec", cwd=tmp_path)
    assert (result.summary["first_divergent_frame"], "frame-missing" in result.rules) == (5, True)
