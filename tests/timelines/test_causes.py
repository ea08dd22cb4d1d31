"""Each cause leads where it was planted, and not in its near misses."""

import math
import random
from collections import Counter

import pytest

from synthetic import encode
from synthetic.battle import agent, f32, next_f32, task
from synthetic.hunts import CAUSES, hunt
from synthetic.lockstep import draw
from tests.support import check, diff, run, write
from tests.support.frames import frames

NEW = {"arrives-late", "never-matched", "iteration-order", "redistributed", "float-drift"}


def ids(result):
    return [one["id"] for one in result.summary["diagnosis"]]


@pytest.mark.parametrize("fault", [*[one for one in CAUSES if CAUSES[one] in NEW], "wrong-target"])
def test_planted_causes(fault, tmp_path):
    leading = Counter()
    for seed in range(20):
        after = 3 if fault == "late-spawn" else 0
        at, files = hunt(fault, seed, (1, after), are_twins=True, units=6)
        for name, data in files.items():
            write(tmp_path / str(seed) / name, data)
        flags = "--ignore=Camera", "--ignore=**[_structType=Visualizing]"
        result = check("timeline", tmp_path / str(seed), *flags)
        assert result.summary["first_divergent_frame"] in (at, None)  # an order may not matter
        leading.update(ids(result)[:1] if CAUSES[fault] else NEW.intersection(ids(result)))
    assert set(leading) <= {CAUSES[fault]} and leading.total() >= 18 * bool(CAUSES[fault])


def units(*uids, **members):
    return [{"UniqueID": uid, "Kind": uid * 7} | members for uid in uids]


def timeline(folder, client, server, *flags):
    for name, states in (("c", client), ("s", server)):
        for frame, state in enumerate(states):
            state = state if type(state) is dict else {"Units": state, "Gold": frame}
            write(folder / name / f"{frame}.json", state)
    return check("timeline", folder / "c", folder / "s", *flags)


ONE, TWO, THREE = units(1), units(1, 2), units(1, 2, 3)


@pytest.mark.parametrize(
    ("client", "server", "delay"),
    [
        ([ONE, ONE, ONE, TWO], [ONE, TWO, TWO, TWO], 2),
        ([ONE, TWO, TWO], [ONE, ONE, TWO], -1),
        ([ONE, ONE, TWO, THREE], [ONE, TWO, THREE, THREE], 1),  # always late
        # Both make one like record in the last frame, so the first may well have been lost.
        (
            [ONE, ONE, ONE + units(2, Kind=7)],
            [ONE, *[ONE + units(*u, Kind=7) for u in ([2], [2, 3])]],
            None,
        ),
        ([ONE, ONE, units(2)], [ONE, units(2), units(2)], 1),  # in place of another
        ([ONE, ONE, ONE], [ONE, TWO, TWO], None),  # never
        ([ONE] * 12 + [TWO], [ONE] + [TWO] * 12, None),  # too late to be the same spawn
        ([ONE, ONE, ONE], [ONE, TWO, ONE], None),  # it died instead
        ([TWO, ONE, TWO], [TWO, TWO, TWO], None),  # lost, and then restored
        ([ONE, ONE, ONE + units(2, Kind=21)], [ONE, TWO, THREE], None),  # the next took its id
        ([ONE, units(1, 3), THREE], [ONE, TWO, THREE], None),  # each side has one of its own
    ],
)
def test_arrives_late(client, server, delay, tmp_path):
    found = timeline(tmp_path, client, server).summary["episodes"][0]["diagnosis"]
    assert [one["frames"] for one in found if one["id"] == "arrives-late"] == [delay] * bool(delay)


def test_a_late_task_explains_the_missing_one(tmp_path):
    one, two = ({"TaskRecords": [task(at, [agent(at)]) for at in range(1, n)]} for n in (2, 3))
    assert ids(timeline(tmp_path, [one, one, two], [one, two, two])) == [
        "arrives-late",
        "task-missing",
    ]


@pytest.mark.parametrize(
    ("draws", "expected"), [((0, 1), "arrives-late"), ((1, 0), "rng-diverged")]
)
def test_the_late_side_cannot_be_ahead_in_draws(draws, expected, tmp_path):
    client, server = (
        [{"Seed": draw(5) if at and drawn else 5, "Units": one} for at, one in enumerate(states)]
        for drawn, states in zip(draws, ([ONE, ONE, TWO], [ONE, TWO, TWO]), strict=True)
    )
    assert ids(timeline(tmp_path, client, server))[0] == expected


@pytest.mark.parametrize(
    ("golds", "flags", "expected"),
    [
        ([7, 7, 7], (), ["never-matched"]),
        ([0, 7, 7], (), []),
        ([0, 7, 7], ("--frames", "1:"), []),
        ([7, 1, 2], (), []),
        ([1, 2, 3], (), ["frame-shift"]),
    ],
)
def test_never_matched(golds, flags, expected, tmp_path):
    client, server = ([{"Gold": one} for one in side] for side in (golds, range(5)))
    result = timeline(tmp_path, client, server, *flags)
    assert ids(result) == expected


@pytest.mark.parametrize(
    ("client_from", "server_from", "words"),
    [
        (0, 0, "the peers begin the match with different state"),
        (50, 50, "capture earlier frames"),
        (40, 50, "capture earlier frames"),
        (50, 40, "run `mbsnap reconnect`"),
    ],
)
def test_only_a_client_that_began_later_is_said_to_have_joined(
    client_from, server_from, words, tmp_path
):
    client = frames(tmp_path / "c", dict.fromkeys(range(client_from, 56), 106))
    server = frames(tmp_path / "s", dict.fromkeys(range(server_from, 56), 54))
    [diagnosis] = check("timeline", client, server).summary["diagnosis"]
    assert diagnosis["id"] == "never-matched" and words in diagnosis["message"]
    assert ("reconnect" in diagnosis["message"]) == (client_from > server_from)


def healths(*values, **first):
    records = [{"UniqueID": at, "Hp": one, "Aim": 0, "Seed": 1} for at, one in enumerate(values)]
    return {"Units": [records[0] | first, *records[1:]]}


@pytest.mark.parametrize(
    ("client", "is_order"),
    [
        (healths(10, 40, 20, 30), True),
        (healths(10, 25, 26, 39), True),
        (healths(10, 20.1, 29.7, 40.2), True),
        (healths(10, 25, 26, 40), False),
        (healths(10, 20.1, 29.7, 40.21), False),
        (healths(10, 40, 20, 30, Seed=2), False),
        (healths(10, 15, 35, 40, Aim=0.5), False),
        (healths(10, 15, 35, 40, Aim=2), False),  # the first unit hit another
    ],
)
def test_redistributed_in_one_frame(client, is_order, tmp_path):
    assert ids(diff(tmp_path, client, healths(10, 20, 30, 40))) == ["redistributed"] * is_order


def test_only_an_order_that_was_seen_is_blamed(tmp_path):
    client, server = healths(10, 40, 20, 30), healths(10, 20, 30, 40)
    [diagnosis] = diff(tmp_path, client, server).summary["diagnosis"]
    for rival in ("a loop in another order", "a choice made from local state", "a limit"):
        assert rival in diagnosis["message"]
    backwards = {"Units": client["Units"][::-1]}
    assert ids(diff(tmp_path, backwards, server)) == ["iteration-order", "redistributed"]
    # An order that has differed all along, to no effect, is no better than the rivals.
    before = healths(25, 25, 25, 25)
    clients = [{"Units": before["Units"][::-1]}] * 9 + [backwards]
    assert ids(timeline(tmp_path, clients, [before] * 9 + [server])) == ["redistributed"]


@pytest.mark.parametrize(("since", "is_order"), [(9, True), (7, True), (2, False), (0, False)])
def test_a_list_that_changed_its_order_just_before(since, is_order, tmp_path):
    client = [{"Gold": int(at == 10), "Units": TWO[:: 1 if at < since else -1]} for at in range(11)]
    result = timeline(tmp_path, client, [{"Gold": 0, "Units": TWO}] * 11)
    assert ids(result) == ["iteration-order"] * is_order


SPEED = f32(600.1)


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.unreal_json])
@pytest.mark.parametrize(
    ("speed", "x", "is_drift"),
    [
        (next_f32(SPEED, 1), 0.5, True),
        (next_f32(SPEED, 1), 0.5 + 2e-6, True),
        (next_f32(SPEED, 1), 0.6, False),
        (next_f32(SPEED, 40), 0.5 + 2e-6, False),
        (SPEED, 0.5 + 2e-6, False),
    ],
)
def test_a_float_that_has_fed_doubles(speed, x, is_drift, encoder, tmp_path):
    client, server = (encoder({"X": one, "V": v}) for one, v in ((x, speed), (0.5, SPEED)))
    found = diff(tmp_path, client, server).summary["diagnosis"]
    assert [(one["id"], one["path"].upper()) for one in found] == [("float-drift", "V")] * is_drift


def bodies(errors, count=300):
    dice = random.Random(1)
    return [
        {"UniqueID": uid, "X": 100.5 + uid + errors * 1e-2 * dice.uniform(1, 2), "Awake": True}
        | {"Angle": 0.5 + errors * 1e-6 * dice.uniform(1, 2)}
        for uid in range(count)
    ]


def test_suspects_of_a_wide_desync(tmp_path):
    client = bodies(1)
    client[200]["Angle"] += 50 * 1.5e-6  # small beside any X, but not for an angle
    client[90]["X"] += 10 * 1.5e-2
    client[250]["Awake"], client[17]["X"] = False, math.nan
    del client[299]
    files = write(tmp_path / "c/1.json", client), write(tmp_path / "s/1.json", bodies(0))
    for command in (("diff", *files), ("timeline", tmp_path / "c", tmp_path / "s")):
        suspects = check(*command).summary["suspects"]
        assert (suspects[:5], len(suspects)) == ([299, 17, 250, 200, 90], 10)
        text = run(*command).out
        assert "300 entities differ, in 4 members" in text and len(text.splitlines()) <= 24


def test_an_outlier_outranks_a_change_that_hundreds_share(tmp_path):
    client = [one | {"Awake": False} for one in bodies(1)[:200]] + bodies(1)[200:]
    client[250]["X"] += 1
    assert diff(tmp_path, client, bodies(0)).summary["suspects"][0] == 250


def test_whole_numbers_do_not_drift(tmp_path):
    assert ids(diff(tmp_path, {"Gold": 5000005.0}, {"Gold": 5000000.0})) == []


def test_a_groups_examples_are_its_worst(tmp_path):
    client = bodies(1, 20)
    client[15]["X"] += 1
    files = write(tmp_path / "c", client), write(tmp_path / "s", bodies(0, 20))
    assert "times\n  [UniqueID=15].X\n" in run("diff", *files).out


def test_suspects_among_entities_keyed_by_id(tmp_path):
    client, server = ({str(one.pop("UniqueID")): one for one in bodies(n, 20)} for n in (1, 0))
    client["12"]["Angle"] += 1e-4
    assert diff(tmp_path, {"Units": client}, {"Units": server}).summary["suspects"][0] == 12
