"""What the frames before and after a desync's first add to its findings and its diagnosis."""

import json

import pytest

from synthetic.world import fragment
from tests.support import check, run, write


def timeline(folder, client, server, *flags, client_from=0):
    """Compare two lists of frames, of which the client's may leave out the first few."""
    for name, states, first in (("client", client, client_from), ("server", server, 0)):
        for frame, state in list(enumerate(states))[first:]:
            write(folder / name / f"{frame}.json", state)
    return check("timeline", folder, *flags)


def ids(result):
    return [diagnosis["id"] for diagnosis in result.summary["diagnosis"]]


def entity(uid, **fragments):
    """Return an entity with a fragment for each keyword, whose value has its members."""
    return {
        "UniqueID": uid,
        "Fragments": [fragment(name, **held) for name, held in fragments.items()],
    }


def army(name, values):
    """Return a world whose entities 1, 2 and so on have these values of the member `Unit.name`."""
    return {"Entities": [entity(uid, Unit={name: held}) for uid, held in enumerate(values, 1)]}


def golds(*values):
    return [{"Gold": value} for value in values]


def test_each_finding_has_the_value_that_both_last_had(tmp_path):
    before = {"Name": "a", "Hp": 1.5, "Path": [4, 5], "Units": [{"UniqueID": 1}]}
    client = before | {"Name": "b", "Path": [4, 6], "Units": [{"UniqueID": 2}]}
    result = timeline(tmp_path, [before, client], [before, before | {"Hp": 2.5}])
    past = {
        found["path"]: found.get("before", found.get("existed_before")) for found in result.findings
    }
    assert past == {
        "Name": "a",
        "Hp": 1.5,
        "Path[1]": 5,
        "Units[UniqueID=1]": True,
        "Units[UniqueID=2]": False,
    }
    text = run("timeline", tmp_path).out
    assert 'client "b", server "a"; was "a"' in text
    assert "server side only; both had it before" in text and "client side only; it is new" in text


def test_the_value_before_is_that_of_the_checkpoint_before(tmp_path):
    for peer, last in (("client", 7), ("server", 8)):
        for name, gold in (("1", 1), ("2_1_Move", 2), ("2_2_Fight", last)):
            write(tmp_path / peer / f"{name}.json", {"Gold": gold})
    assert [found["before"] for found in check("timeline", tmp_path).findings] == [2]


def test_a_handle_before_is_the_entity_that_it_named(tmp_path):
    def world(first_index, target):
        handles = {uid: {"Index": first_index + uid, "Serial": 1} for uid in (1, 2, 3)}
        aims = {uid: {"Target": handles[target if uid == 1 else 1]} for uid in handles}
        return {"Entities": [entity(uid, Aim=aims[uid]) | {"Handle": handles[uid]} for uid in aims]}

    worlds = [world(10, 2), world(10, 3)], [world(20, 2)] * 2
    [found] = timeline(tmp_path, *worlds, "--handle", "Entities[*].Handle").findings
    assert (found["client"], found["server"], found["before"]) == (3, 2, 2)


def test_no_value_is_guessed_for_an_entity_without_an_id(tmp_path):
    def shots(*places):
        return {"Entities": [entity(1, Unit={})] + [entity(-1, Shot={"X": x}) for x in places]}

    [found] = timeline(tmp_path, [shots(1, 50), shots(51)], [shots(1, 50), shots(52)]).findings
    assert found["client"] == 51 and "before" not in found


def test_peers_have_not_agreed_on_what_a_baseline_excuses(tmp_path):
    match, baseline = tmp_path / "match", tmp_path / "known.json"
    baseline.write_text(json.dumps(timeline(match, golds(1, 2), golds(1, 3)).report))
    [found] = timeline(match, golds(1, 2, 4), golds(1, 3, 5), "--baseline", baseline).findings
    assert found["frame"] == 2 and "before" not in found


@pytest.mark.parametrize(
    ("before", "client", "server", "side"),
    [
        ([3, 4], [0, 0], [3, 4], "client"),
        ([3, 4], [3, 4], [0, 0], "server"),
        ([30, 40], [0, 0], [29, 39], "client"),  # a timer
        ([7, 8], [-1, -1], [7, 8], "client"),  # ids of other entities
        ([{"Index": 4, "Serial": 1}] * 2, [{"Index": -1, "Serial": 0}] * 2, None, "client"),
        ([0, 0], [0, 0], [3, 4], None),  # an order ran on the server alone
        ([1, 1], [0, 0], [30, 30], None),  # timers ran out, and only the server's began again
    ],
)
def test_a_default_is_blamed_only_on_a_side_that_lost_something(
    before, client, server, side, tmp_path
):
    old, ours, theirs = (army("Goal", values or before) for values in (before, client, server))
    found = timeline(tmp_path, [old, ours], [old, theirs]).summary["diagnosis"]
    sides = [diagnosis["side"] for diagnosis in found if diagnosis["id"] == "member-at-default"]
    assert sides == ([side] if side else [])


@pytest.mark.parametrize(("client_from", "is_rebuilt"), [(0, False), (2, True)])
def test_without_a_frame_before_the_side_must_have_been_rebuilt(client_from, is_rebuilt, tmp_path):
    worlds = [army("Goal", [0, 0])] * 8, [army("Goal", [3, 4])] * 8
    result = timeline(tmp_path, *worlds, client_from=client_from)
    assert ids(result) == ["never-matched", *["member-at-default"] * is_rebuilt]


@pytest.mark.parametrize(
    ("bad_from", "client_from", "ticks"),
    [(4, 3, 1), (8, 3, 5), (9, 3, None), (1, 0, None), (3, 1, None)],
)
def test_parting_soon_after_a_late_join(bad_from, client_from, ticks, tmp_path):
    client = golds(*[7] * bad_from, *[9] * (12 - bad_from))
    found = timeline(tmp_path, client, golds(*[7] * 12), client_from=client_from).summary[
        "diagnosis"
    ]
    expected = [("after-resync", ticks)] if ticks else []
    assert [(diagnosis["id"], diagnosis["frames"]) for diagnosis in found] == expected


@pytest.mark.parametrize(
    ("client", "server", "delay"),
    [
        ([80, 80, 80, 30, 30], [80, 30, 30, 30, 30], 2),
        ([80, 30, 30, 30, 30], [80, 80, 30, 30, 30], -1),
        ([80, 85, 90, 45, 50], [80, 35, 40, 45, 50], 2),  # beside an income
        ([80, 85, 90, 91, 96], [80, 81, 86, 91, 96], 2),  # which is more than the price
        ([2, 1, 0, 9, 8], [2, 9, 8, 7, 6], 2),  # a cooldown, which never agrees again
        (["idle", "idle", "run", "run"], ["idle", "run", "run", "hit"], 1),
        ([0.5, 0.5, 0.5, 9.25, 9.25], [0.5, 9.25, 9.25, 9.25, 9.25], 2),
        ([80, 80, 80, 80, 80], [80, 30, 30, 30, 30], None),  # never
        ([80, 30, 30, 80, 80], [80, 80, 80, 80, 80], None),  # one side goes back
        ([100, 100, 100, 90, 90], [100, 90, 90, 80, 80], None),  # the next hit lands on both
        ([0, 0, 0, 2, 2], [0, 1, 1, 2, 2], None),  # both are given another value
        ([10, 14, 18, 21, 22], [10, 15, 18, 18, 18], None),  # they meet by chance
        ([80] * 11 + [30], [80] + [30] * 11, None),  # too late to be the same change
    ],
)
def test_a_value_that_arrives_late(client, server, delay, tmp_path):
    client, server = (
        [{"Gold": value, "Wood": frame} for frame, value in enumerate(side)]
        for side in (client, server)
    )
    found = timeline(tmp_path, client, server).summary["episodes"][0]["diagnosis"]
    expected = [("arrives-late", delay)] if delay else []
    assert [(diagnosis["id"], diagnosis["frames"]) for diagnosis in found] == expected


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ([[50, 50], [50, 50], [40, 60]], ["arrives-late"]),
        ([[50, 50]] * 3, []),  # it ran on the server alone
        ([[50, 50], [60, 40], [60, 40]], ["redistributed"]),
    ],
)
def test_a_trade(client, expected, tmp_path):
    server = [[50, 50], [40, 60], [40, 60]]
    client, server = (
        [army("Gold", values) | {"Wood": frame} for frame, values in enumerate(side)]
        for side in (client, server)
    )
    assert ids(timeline(tmp_path, client, server))[:1] == expected


def test_a_late_trade_beside_other_income(tmp_path):
    client = [(100, 20), (140, 20), (150, 20), (170, 45), (170, 45)]
    server = [(100, 20), (90, 45), (100, 45), (170, 45), (170, 45)]
    client, server = (
        [{"Gold": gold, "Wood": wood} for gold, wood in side] for side in (client, server)
    )
    [diagnosis] = timeline(tmp_path, client, server).summary["diagnosis"]
    assert (diagnosis["id"], diagnosis["frames"], diagnosis["count"]) == ("arrives-late", 2, 2)


def spawning(*spawns):
    """Return frames in which things take their ids from one counter, and stay as they were made.

    Each of `spawns` has a frame's new things: "T" for a tank, and a digit for that gun's shell.
    """
    entities = [entity(1, Body={"Hp": 70, "Armour": 2, "Team": 1})]
    worlds = [{"Entities": entities}]
    for frame, things in enumerate(spawns):
        for thing in things:
            tank = {"Body": {"Hp": 100, "Armour": 2, "Team": 1}}
            shell = {"Flight": {"Gun": thing, "Speed": 90, "Damage": 14}}
            entities = [*entities, entity(len(entities) + 1, **(tank if thing == "T" else shell))]
        worlds.append({"Entities": entities, "Wood": frame})
    return worlds


@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [
        (["1", "2", "T", ""], ["T1", "2", "", ""], ("arrives-late", 2)),
        (["", "2", "3T", ""], ["T", "2", "3", ""], ("arrives-late", 2)),
        (["", "21", "3", ""], ["1", "2", "3", ""], ("arrives-late", 1)),
        (["", "2", "3", "4"], ["T", "2", "3", "4"], ("ids-shifted", -1)),
        (["1", "2", "3", "4"], ["", "2", "3", "4"], ("ids-shifted", 1)),
        (["1", "", "", ""], ["", "", "", ""], None),
        (["", "", "2", ""], ["T", "", "", ""], None),  # a shell took its id
    ],
)
def test_a_late_spawn_among_shells_that_share_its_counter(client, server, expected, tmp_path):
    found = timeline(tmp_path, spawning(*client), spawning(*server)).summary["episodes"][0]
    leads = [(lead["id"], lead.get("frames", lead.get("shift"))) for lead in found["diagnosis"][:1]]
    assert leads == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("name", "client_hp", "is_diagnosed"),
    [
        ("RngState", 90, True),
        ("RandomState", 93, True),  # both were hit, by other rolls
        ("RngState", 100, False),  # only one was hit, and rolled for it
        ("RandomOffset", 90, False),
    ],
)
def test_a_generator_that_is_not_unreals(name, client_hp, is_diagnosed, tmp_path):
    before = {name: 5, "Hp": 100}
    client, server = (
        {name: 0x9E3779B97F4A7C15, "Hp": client_hp},
        {name: 88172645463325252, "Hp": 90},
    )
    assert (
        ids(timeline(tmp_path, [before, client], [before, server]))
        == ["rng-diverged"] * is_diagnosed
    )


def test_triage_tells_an_early_shell_from_a_late_tank_and_a_late_shell(tmp_path):
    def with_cooldowns(worlds, cooldowns):
        guns = [entity(99, Weapon={"Cooldown": cooldown}) for cooldown in cooldowns]
        return [
            world | {"Entities": [gun, *world["Entities"]]}
            for world, gun in zip(worlds, guns, strict=True)
        ]

    steady = [5, 5, 5, 5]
    for name, thing, ours, theirs in (
        ("early-shell", "1", [2, 1, 9, 8], [2, 9, 8, 7]),
        ("late-shell", "1", steady, steady),
        ("late-tank", "T", steady, steady),
        ("late-tank-again", "T", steady, steady),
    ):
        client, server = spawning("", thing, ""), spawning(thing, "", "")
        timeline(tmp_path / name, with_cooldowns(client, ours), with_cooldowns(server, theirs))
    bugs = check("triage", "*", cwd=tmp_path).summary["bugs"]
    assert {(bug["root"], bug["qualifier"]): bug["matches"] for bug in bugs} == {
        ("Entities", "of Flight, beside Weapon.Cooldown"): ["early-shell"],
        ("Entities", "of Flight"): ["late-shell"],
        ("Entities", "of Body"): ["late-tank", "late-tank-again"],
    }


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("b50 c70", 50),
        ("a10 b50 c70", None),  # the list has shrunk
        ("a10 b50", None),  # it is as long, but has moved up
    ],
)
def test_an_item_without_an_id_must_have_kept_its_place(before, expected, tmp_path):
    def units(words):
        return {"Units": [{"Name": word[0], "Hp": int(word[1:])} for word in words.split()]}

    worlds = [units(before), units("b45 c70")], [units(before), units("b50 c70")]
    [found] = timeline(tmp_path, *worlds).findings
    assert found.get("before") == expected


def test_the_value_before_gives_away_nothing_that_is_ignored(tmp_path):
    before = {"L": [fragment("Login", Name="SECRET")]}
    worlds = [before, {"L": [{"Name": "a"}]}], [before, {"L": [{"Name": "b"}]}]
    result = timeline(tmp_path, *worlds, "--ignore", "L[_structType=Login]")
    assert result.code == 1 and "SECRET" not in result.out


PLAIN, TAGGED = entity(2, Unit={"Hp": 5}), entity(2, Unit={"Hp": 5}, Burning={})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (army("bMoving", [True] * 3), army("bMoving", [False] * 3)),
        ({"Units": {"1": {"Hp": 5}}}, {"Units": {"1": {"Hp": 5}, "7": {"Hp": 9}}}),
        (army("Hp", [5, 6]), army("Hp", [5])),
        ({"Entities": [entity(1, Unit={}), PLAIN]}, {"Entities": [entity(1, Unit={}), TAGGED]}),
        ({"Order": {}}, {"Order": {"Goal": 4}}),
    ],
)
def test_other_kinds_of_change_that_arrive_late(old, new, tmp_path):
    client, server = (
        [world | {"Wood": frame} for frame, world in enumerate(side)]
        for side in ([old, old, old, new, new], [old, new, new, new, new])
    )
    [diagnosis] = timeline(tmp_path, client, server).summary["diagnosis"]
    assert (diagnosis["id"], diagnosis["frames"]) == ("arrives-late", 2)


def test_sparse_dumps_do_not_show_how_late_a_change_is(tmp_path):
    for peer, values in (("client", (5, 5, 9)), ("server", (5, 9, 9))):
        for frame, gold in zip((8, 16, 24), values, strict=True):
            write(tmp_path / peer / f"{frame}.json", {"Gold": gold, "Wood": frame})
    assert "reaches the client by frame 24, and the server by 16" in run("timeline", tmp_path).out


def test_a_member_that_plain_records_have_lost(tmp_path):
    kept, lost = (
        {"Units": [{"UniqueID": uid, "Armour": armour} for uid in (1, 2)]} for armour in (3, 0)
    )
    [diagnosis] = timeline(tmp_path, [kept, lost], [kept, kept]).summary["diagnosis"]
    assert (diagnosis["id"], diagnosis["member"]) == ("member-at-default", "Armour")


def test_a_bad_join_is_told_even_if_it_soon_heals(tmp_path):
    client = golds(0.5, 0.5, 0.5, 0.5000000000000001, 0.5, 0.5)
    assert ids(timeline(tmp_path, client, golds(*[0.5] * 6), client_from=3))[0] == "never-matched"
