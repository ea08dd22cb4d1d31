"""Shortcuts only skip work: results are the same without them, and in binary as in JSON."""

import copy
import json
import math
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Scenario:
    """How the files of the two peers are made. The seed picks only their values and faults."""

    seed: int
    binary_encoder: Callable
    is_sparse: bool = False  # members that hold 0 are left out
    is_padded: bool = False  # the files are so large that they are opened lazily
    entity_count: int = 20


SCENARIOS = {
    "modern": Scenario(0, encode.modern),
    "modern-sparse-padded-long": Scenario(
        1, encode.modern, is_sparse=True, is_padded=True, entity_count=66
    ),
    "legacy-padded": Scenario(2, encode.legacy, is_padded=True),
    "legacy-sparse": Scenario(3, encode.legacy, is_sparse=True),
    "modern-padded": Scenario(4, encode.modern, is_padded=True),
    "modern-sparse-padded": Scenario(5, encode.modern, is_sparse=True, is_padded=True),
}
each_scenario = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)


def peers(scenario):
    """Return the payloads of a client with random faults and of its server."""
    rng = random.Random(scenario.seed)
    server = tricky_world(rng, scenario.entity_count)
    client = copy.deepcopy(server)
    for fault in rng.sample(FAULTS, rng.randrange(1, 4)):
        for entity in rng.sample(client["Entities"], rng.choice([1, 18])):
            fault(entity, rng)
    # Half of the time, the two peers give their entities the same handles.
    client_numbering = random.Random(scenario.seed + rng.randrange(2))
    client = as_peer(client, client_numbering, scenario.is_sparse)
    server = as_peer(server, random.Random(scenario.seed), scenario.is_sparse)
    if rng.random() < 0.4:
        rng.shuffle(client["Entities"])
    padding = PADDING if scenario.is_padded else {}
    return [client | padding, server | padding]


@cache
def encoded(scenario, encoder):
    return list(map(encoder, peers(scenario)))


def alike(scenario, folder, work):
    """Return what `work` gives for files of the two peers, which must be the same in every way."""
    results = []
    for encoder in (encode.plain_json, scenario.binary_encoder):
        for name, data in zip(("client", "server"), encoded(scenario, encoder), strict=True):
            write(folder / name, data)
        results += both_ways(work)
    assert results == results[:1] * 4
    return results[0]


@each_scenario
@pytest.mark.parametrize(
    "flags",
    [(), HANDLE, (*HANDLE, *KEY, "--ignore", "**.Current")],
    ids=["no-flags", "handle", "handle-key-ignore"],
)
def test_diff(scenario, flags, tmp_path):
    def findings():
        result = check("diff", "client", "server", *flags, cwd=tmp_path)
        keys = "rule", "path", "client", "server", "count"
        return result.summary, [[one.get(key) for key in keys] for one in result.findings]

    assert alike(scenario, tmp_path, findings)[0]["files_unreadable"] == 0


@each_scenario
def test_query(scenario, tmp_path):
    sql = """select UniqueID, Value, TraceResult from Fade join Tracing using (UniqueID)
        where UniqueID > 0 order by 1"""

    def rows():
        return json.loads(run("query", sql, "server", *HANDLE, "--format=json", cwd=tmp_path).data)

    ids = (find_fragment(one, "Ident").get("UniqueID") for one in peers(scenario)[1]["Entities"])
    assert [row["UniqueID"] for row in alike(scenario, tmp_path, rows)] == list(filter(None, ids))


@each_scenario
def test_edit(scenario, tmp_path):
    flags = "--set", "Entities[UniqueID=101].Fragments[_structType=Health].Current=0.25"
    flags += "--set", "Entities[*].Fragments[_structType=Locating].Location.Z=1.5"
    flags += "--remove", "Entities[*].Fragments[_structType=Fade].Body.W"

    def edited():
        assert run("edit", "server", "-o", "new", "--force", *flags, cwd=tmp_path).code == 0
        return json.loads(run("convert", "new", cwd=tmp_path).data)

    expected = peers(scenario)[1]
    find_fragment(expected["Entities"][1], "Health")["Current"] = 0.25
    for one in expected["Entities"]:
        find_fragment(one, "Locating")["Location"]["Z"] = 1.5
        del find_fragment(one, "Fade")["Body"]["W"]
    assert alike(scenario, tmp_path, edited) == expected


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
@pytest.mark.parametrize("has_schema", [False, True], ids=["no-schema", "schema"])
def test_narrowing_in_any_pair_of_formats(has_schema, seed, tmp_path):
    rng = random.Random(seed)
    usual = {name: value for name, (value, _) in NEAR.items()}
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
    flags = [*rng.choice([(), HANDLE]), *(schema_of(tmp_path, NEAR_HEADER) if has_schema else ())]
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
