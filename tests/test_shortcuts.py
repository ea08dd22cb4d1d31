"""Shortcuts only skip work: results are the same without them, and in binary as in JSON."""

import copy
import json
import math
import random
import re
from functools import cache

import pytest

from synthetic import encode
from synthetic.battle import skirmish
from synthetic.tricky import as_peer, tricky_world
from synthetic.world import find_fragment, fragment
from tests.support import both_ways, check, diff, run, schema_of, write

HANDLE = "--handle", "Entities[*].Handle"
KEY = "--key", "Entities=Fragments[_structType=Ident].UniqueID"
PADDING = {"Padding": "-" * (1 << 20)}  # from this size on, a file is opened only where needed
FAULTS = [
    lambda one, rng: find_fragment(one, "Health").update(Current=0.5),
    lambda one, rng: find_fragment(one, "Fade").update(Value=rng.randrange(3)),
    lambda one, rng: find_fragment(one, "Locating")["Location"].update(Y=-3.5),
    lambda one, rng: find_fragment(one, "Tracing").update(TraceResult={"Target": rng.randrange(9)}),
    lambda one, rng: find_fragment(one, "Tracing")["Weapon"].update(Serial=78),
    lambda one, rng: find_fragment(one, "Crowding")["Neighbours"].reverse(),
    lambda one, rng: find_fragment(one, "Crowding")["SlowCausers"].reverse(),
    lambda one, rng: find_fragment(one, "Ident").update(Leader={"UniqueID": 101}),
    lambda one, rng: one["Fragments"].reverse(),
]
seeds = pytest.mark.parametrize("seed", range(6))


def peers(seed):
    rng = random.Random(seed)
    client = copy.deepcopy(server := tricky_world(rng, 66 if seed == 1 else 20))
    for fault in rng.sample(FAULTS, rng.randrange(1, 4)):
        for one in rng.sample(client["Entities"], rng.choice([1, 18])):
            fault(one, rng)
    numbering = [random.Random(seed), random.Random(seed + rng.randrange(2))]
    ours, theirs = (as_peer(one, numbering.pop(), seed % 2) for one in (client, server))
    if rng.random() < 0.4:
        rng.shuffle(ours["Entities"])
    return [one | (PADDING if seed % 3 else {}) for one in (ours, theirs)]


@cache
def encoded(seed, encoder):
    return list(map(encoder, peers(seed)))


def alike(seed, folder, work):
    """What `work` gives for files of the two peers, which must be the same in every way."""
    results = []
    for encoder in (encode.plain_json, [encode.modern, encode.legacy][seed % 4 // 2]):
        for name, data in zip(("client", "server"), encoded(seed, encoder), strict=True):
            write(folder / name, data)
        results += both_ways(work)
    assert results == results[:1] * 4
    return results[0]


@seeds
@pytest.mark.parametrize("flags", [(), HANDLE, (*HANDLE, *KEY, "--ignore", "**.Current")], ids=len)
def test_diff(seed, flags, tmp_path):
    def findings():
        result = check("diff", "client", "server", *flags, cwd=tmp_path)
        keys = "rule", "path", "client", "server", "count"
        return result.summary, [[one.get(key) for key in keys] for one in result.findings]

    assert alike(seed, tmp_path, findings)[0]["files_unreadable"] == 0


@seeds
def test_query(seed, tmp_path):
    sql = """select UniqueID, Value, TraceResult from Fade join Tracing using (UniqueID)
        where UniqueID > 0 order by 1"""

    def rows():
        return json.loads(run("query", sql, "server", *HANDLE, "--format=json", cwd=tmp_path).data)

    ids = (find_fragment(one, "Ident").get("UniqueID") for one in peers(seed)[1]["Entities"])
    assert [row["UniqueID"] for row in alike(seed, tmp_path, rows)] == list(filter(None, ids))


@seeds
def test_edit(seed, tmp_path):
    flags = "--set", "Entities[UniqueID=101].Fragments[_structType=Health].Current=0.25"
    flags += "--set", "Entities[*].Fragments[_structType=Locating].Location.Z=1.5"
    flags += "--remove", "Entities[*].Fragments[_structType=Fade].Body.W"

    def edited():
        assert run("edit", "server", "-o", "new", "--force", *flags, cwd=tmp_path).code == 0
        return json.loads(run("convert", "new", cwd=tmp_path).data)

    expected = peers(seed)[1]
    find_fragment(expected["Entities"][1], "Health")["Current"] = 0.25
    for one in expected["Entities"]:
        find_fragment(one, "Locating")["Location"]["Z"] = 1.5
        del find_fragment(one, "Fade")["Body"]["W"]
    assert alike(seed, tmp_path, edited) == expected


def test_the_switch_is_a_variable(tmp_path):
    """Only a shortcut passes over damage that both files share."""
    data = encode.modern(
        PADDING | {"Rows": [{"A": at} for at in range(20)] + [{"B": {"A": 1, "a": 2}}]}
    )
    files = [write(tmp_path / "file", data)] * 2
    codes = [run("diff", *files, env={"MBSNAP_NO_SHORTCUTS": off}).code for off in ("", "1")]
    assert codes == [0, 2]


# A member's value on the server, and others that a client may hold, which a pass over columns
# could take for the same.
NEAR = {
    "Zero": (0.0, [-0.0]),
    "Count": (1, [2, True]),
    "Ratio": (0.1, [0.10000000149011612, math.nan]),
    "Label": ("Red", ["red", ""]),
    "Order": ([1, 2, 3], [[2, 1, 3], [3, 1, 2], [1, 2, 4], [1, 2]]),
    "Spot": ({"X": 1.5, "Y": 0.0, "Z": 2.5}, [{"X": 1.5, "Y": -0.0, "Z": 3.5}]),
    "Link": ({"Index": 1, "Serial": 1}, [{"Index": 2, "Serial": 1}]),
}
NEAR_HEADER = """USTRUCT() struct FNear { GENERATED_BODY()
    UPROPERTY() double Zero; UPROPERTY() float Ratio; UPROPERTY() TArray<int32> Order; };"""


@pytest.mark.parametrize("seed", range(24))
def test_narrowing_in_any_pair_of_formats(seed, tmp_path):
    rng, usual = random.Random(seed), {name: one for name, (one, _) in NEAR.items()}
    server = [
        {"UniqueID": at, "Handle": {"Index": at + 1, "Serial": 1}}
        | {"Fragments": [fragment("Team", Side=1), fragment("Near", **usual)]}
        for at in range(40)
    ]
    client, changed = copy.deepcopy(server), set()
    for name in rng.sample(sorted(NEAR), 3):
        value = rng.choice(NEAR[name][1])
        for one in rng.sample(client, rng.choice([1, 20, 40])):
            find_fragment(one, "Near")[name] = value
            changed.add((f"Entities[UniqueID={one['UniqueID']}]", name))
    for one in rng.sample(client, rng.choice([0, 20])):
        one["Fragments"].reverse()
    encoders = rng.choices([encode.plain_json, encode.packed, encode.modern, encode.legacy], k=2)
    files = [one({"Entities": side}) for one, side in zip(encoders, (client, server), strict=True)]
    flags = [*rng.choice([(), HANDLE]), *(schema_of(tmp_path, NEAR_HEADER) if seed % 2 else ())]
    quick, plain = both_ways(lambda: diff(tmp_path, *files, *flags).report)
    assert quick == plain
    errors = [one["path"] for one in quick["findings"] if one["severity"] == "error"]
    found = {(path.split(".")[0], re.split(r"\W", path.split(".")[2])[0]) for path in errors}
    # As a float, 0.1 is the same as its nearest, and not as a double.
    assert {one for one in found ^ changed if one[1] != "Ratio"} == set()


@pytest.mark.parametrize("has_tasks", [False, True])
def test_an_object_that_is_keyed_by_id(has_tasks, tmp_path):
    entries = {str(at): {"Rank": at, "Gear": [{"Slot": at % 3}]} for at in range(200)}
    entries["150"] |= {"TaskRecords": skirmish()["TaskRecords"]} if has_tasks else {}
    file = write(tmp_path / "keyed.json", {"Army": entries})
    quick, plain = both_ways(lambda: check("inspect", file).summary)
    assert quick == plain and bool(quick["tasks"]) == has_tasks
    write(file, file.read_text().replace('"Rank": 170', '"Rank": 1, "rank": 2'))
    assert both_ways(lambda: run("inspect", file).code) == (2, 2)
