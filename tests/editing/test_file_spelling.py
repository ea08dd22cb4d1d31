"""A new value in JSON or MessagePack is spelled as the file's others are."""

import json

import msgpack
import pytest

from tests.support import run, schema_of, write
from tests.support.editing import edited, like

HEADER = """
UENUM() enum class EGait : uint8 { Walk, Run, Sprint };
USTRUCT() struct FLeg {
    UPROPERTY() int32 Steps = 0;
    UPROPERTY() FVector To = FVector(4, 5, 6);
    UPROPERTY() EGait Gait = EGait::Run;
};
USTRUCT() struct FTrip {
    UPROPERTY() FVector Home = FVector::ZeroVector;
    UPROPERTY() EGait Gait = EGait::Walk;
    UPROPERTY() FRotator Facing = FRotator(0, 90, 0);
    UPROPERTY() FLeg First;
    UPROPERTY() TArray<FVector> Stops;
    UPROPERTY() TArray<uint8> Notes;
    UPROPERTY() TArray<uint8> Map;
};"""
LISTED = {
    "Home": [1, 2, 3],
    "Gait": 2,
    "Facing": [0, 90, 0],
    "First": {"Steps": 0, "To": [4, 5, 6], "Gait": 1},
    "Stops": [],
    "Notes": [],
    "Map": [],
}
NAMED = LISTED | {
    "Home": {"X": 1, "Y": 2, "Z": 3},
    "Gait": "Sprint",
    "Facing": {"Pitch": 0, "Yaw": 90, "Roll": 0},
    "First": {"Steps": 0, "To": {"X": 4, "Y": 5, "Z": 6}, "Gait": "Run"},
}
both_formats = pytest.mark.parametrize(
    ("dumps", "loads"),
    [(json.dumps, json.loads), (msgpack.packb, msgpack.unpackb)],
    ids=["json", "msgpack"],
)
both_spellings = pytest.mark.parametrize("trip", [LISTED, NAMED], ids=["listed", "named"])


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    return schema_of(tmp_path_factory.mktemp("schema"), HEADER, "--root", "FTrip")


def migrated(folder, old, *flags):
    """Return the bytes that a successful migration in place leaves."""
    result = run("migrate", write(folder / "trip", old), "--in-place", *flags)
    assert result.code == 0, result.out
    return (folder / "trip").read_bytes()


def start_of(trip):
    """Return an old trip, with only the members that show how the file spells values."""
    return {"Home": trip["Home"], "Gait": trip["Gait"]}


@both_formats
@both_spellings
def test_filled_members(trip, dumps, loads, schema, tmp_path):
    assert loads(migrated(tmp_path, dumps(start_of(trip)), *schema)) == trip


@both_formats
@both_spellings
def test_a_struct_that_a_move_makes(trip, dumps, loads, schema, tmp_path):
    old = dumps(start_of(trip) | {"Steps": 0})
    assert loads(migrated(tmp_path, old, "--move", "Steps=First.Steps", *schema)) == trip


@both_formats
@both_spellings
@pytest.mark.parametrize("typed", [LISTED, NAMED], ids=["typed listed", "typed named"])
def test_values_that_are_set(typed, trip, dumps, loads, schema, tmp_path):
    old = trip | {"Gait": trip["First"]["Gait"]}
    del old["Facing"]
    values = {"Gait": typed["Gait"], "Facing": typed["Facing"], "Stops": [typed["Home"]] * 2}
    values["First.To"] = typed["Home"]
    sets = [f"--set={path}={json.dumps(value)}" for path, value in values.items()]

    new = loads(edited(tmp_path, dumps(old), *sets, *schema)[1])

    first = trip["First"] | {"To": trip["Home"]}
    assert new == trip | {"Stops": [trip["Home"]] * 2, "First": first}


@both_formats
def test_convert_like(dumps, loads, schema, tmp_path):
    old = dumps(LISTED | {"Stops": [[7, 8, 9]]})
    wanted = NAMED | {"Stops": [{"X": 7, "Y": 8, "Z": 9}, NAMED["Home"]]}
    assert loads(like(tmp_path, old, wanted, *schema)) == LISTED | {"Stops": [[7, 8, 9], [1, 2, 3]]}


@pytest.mark.parametrize(("notes", "filled"), [(b"\1", b""), ([1], [])])
def test_a_byte_array(notes, filled, schema, tmp_path):
    new = migrated(tmp_path, msgpack.packb({"Notes": notes}), *schema)
    assert msgpack.unpackb(new)["Map"] == filled


def test_the_built_in_records(tmp_path):
    agent = {"UniqueID": 42, "ResolvedGoalLocation": [100, 200.5, 0]}
    old = [{"TaskType": 0, "MyTaskID": 7, "TrackedAgents": [agent]}, {"MyTaskID": 8}]
    first, second = msgpack.unpackb(migrated(tmp_path, msgpack.packb(old)))
    assert (first["TrackedAgents"][0]["StuckCheckStartLocation"], second["TaskType"]) == (
        [0] * 3,
        0,
    )
