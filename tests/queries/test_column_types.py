"""The SQL type of each column, and that no value is changed in silence."""

import json
import math
import random

import duckdb
import msgpack
import pytest

from synthetic import encode
from synthetic.world import fragment
from tests.support import both_ways, diff, run, schema_of, write
from tests.support.queries import columns_of, rows

UNITS = {
    "Units": [{"Id": 2**53 + 1, "V": 2**53 + 1, "_path": "mine"}, {"Id": 2, "V": 0.5, "_path": ""}]
}


def test_a_sum_stays_exact_in_parquet(tmp_path):
    sql, out = "select sum(Id), [sum(Id)] from Units", tmp_path / "out.parquet"
    assert run("query", sql, write(tmp_path / "a", UNITS), "-o", out).err == ""
    assert duckdb.read_parquet(str(out)).fetchall() == [(2**53 + 3, [2**53 + 3])]


def test_no_member_is_rounded_or_lost_in_silence(tmp_path):
    result = run("query", "from Units", write(tmp_path / "a", UNITS), "--format", "json")
    assert "Units.V is a DOUBLE" in result.err
    assert json.loads(result.data)[0].items() >= {"_path_": "mine", "_path": "Units[0]"}.items()


def test_recorded_text_stays_text(tmp_path):
    file = write(tmp_path / "a", encode.modern({"Name": "Infinity"}))
    assert "(0 rows)" in run("query", "from root where Name = 'Bob'", file).out
    assert diff(tmp_path, file.read_bytes(), '{"Name": inf}').rules == ["changed"]


def test_a_word_for_a_number_is_text_in_messagepack(tmp_path):
    file = write(tmp_path / "a", encode.packed({"U": [{"S": "NaN"}]}))
    assert rows("from U where S = 'Bob'", file) == []
    assert rows("select S, typeof(S) t from U", file) == [{"S": "NaN", "t": "VARCHAR"}]


@pytest.mark.parametrize("steps", [["b.msgpack"], ["b.json", "c.msgpack"]])
def test_converted_floats_stay_numbers(steps, tmp_path):
    file = write(
        tmp_path / "a", encode.modern({"U": [{"V": math.nan}, {"V": -math.inf}, {"V": 1.5}]})
    )
    for name in steps:
        assert run("convert", file, "-o", tmp_path / name).code == 0
        file = tmp_path / name
    found = rows("select isnan(V) n, V < 0 s from U", file)
    assert found == [{"n": True, "s": False}, {"n": False, "s": True}, {"n": False, "s": False}]


def test_the_manuals_advice_on_floats(tmp_path):
    file = write(tmp_path / "a", encode.modern({"Health": 0.1, "Hp": math.nan, "Zero": -0.0}))
    missed, found = (
        "Hp <> Hp or not (Hp >= 0) or Health = 0.1",
        "isnan(Hp) and Health = 0.1::float and signbit(Zero)",
    )
    assert "(0 rows)" in run("query", f"from root where {missed}", file).out
    assert "(1 row)" in run("query", f"from root where {found}", file).out


ODD_SCALARS = [None, True, -1, 2**63, -(2**63) - 1, 0.5, 2.0, "NaN", "7", "Bob", [], [1], {"Q": 1}]
ODD_HEADER = """
USTRUCT() struct FUnit { GENERATED_BODY() UPROPERTY() int32 Hp = 3; UPROPERTY() double V;
    UPROPERTY() TArray<int32> Stacks; UPROPERTY() FVector Goal;
    UPROPERTY() TMap<FName, int32> Ammo; };
USTRUCT() struct FOdd { GENERATED_BODY() UPROPERTY() TArray<FUnit> Units;
    UPROPERTY() TMap<int32, FUnit> ById; };"""


# What each format can hold. MessagePack has no integer below -2^63.
ODD_VALUES = {
    "json": ODD_SCALARS,
    "msgpack": [value for value in ODD_SCALARS if value != -(2**63) - 1],
    "binary": [True, -1, 2**40, 0.5, "NaN", [1], {"Q": 1}],
}
ODD_ENCODERS = {"json": encode.plain_json, "msgpack": msgpack.packb, "binary": encode.modern}


def odd_unit(uid, rng, format_name):
    """Return a unit that now and then has a value of an unexpected type, at some depth."""
    ammo = {rng.choice("abc"): 1}
    unit = {"UniqueID": uid, "Hp": 5, "V": "NaN", "Stacks": [], "Goal": [1, 2, 3, 4]}
    unit["Ammo"] = encode.keyed(ammo) if format_name == "binary" else ammo
    unit["Bag"] = {"Items": [{"N": 1}]}
    unit["Fragments"] = [fragment("Vitals", Hp=1), fragment("Tag")][: rng.randrange(1, 3)]
    if rng.random() < 0.15:
        holder = rng.choice([unit, unit["Bag"], unit["Bag"]["Items"][0], unit["Fragments"][0]])
        odd_value = rng.choice(ODD_VALUES[format_name])
        holder[rng.choice(["Hp", "V", "N", "Rare", "Stacks", "UniqueID"])] = odd_value
    return unit


@pytest.mark.parametrize(
    ("seed", "format_name", "schema", "key_type"),
    [
        (0, "json", "schema", int),
        (1, "msgpack", "no schema", str),
        (2, "binary", "schema", int),
        (3, "json", "no schema", int),
        (4, "msgpack", "schema", int),
        (5, "binary", "no schema", str),
        (6, "json", "schema", int),
        (7, "msgpack", "no schema", int),
        (8, "binary", "schema", int),
        (9, "json", "no schema", str),
        (10, "msgpack", "schema", int),
        (11, "binary", "no schema", int),
    ],
)
def test_a_few_rows_settle_the_listed_types(seed, format_name, schema, key_type, tmp_path):
    rng = random.Random(seed)
    by_id = {key_type(uid): odd_unit(uid, rng, format_name) for uid in range(rng.choice([3, 40]))}
    units = [odd_unit(uid, rng, format_name) for uid in range(60)]
    payload = {"Units": units, "ById": encode.keyed(by_id) if format_name == "binary" else by_id}
    flags = schema_of(tmp_path, ODD_HEADER, "--root", "FOdd") if schema == "schema" else ()
    file = write(tmp_path / "w", ODD_ENCODERS[format_name](payload))

    def listed():
        """Return the listed tables, but for those of empty lists with only the usual 3 columns."""
        tables = columns_of(file, *flags).items()
        return {name: list(columns.items()) for name, columns in tables if len(columns) > 3}

    quick, plain = both_ways(listed)
    assert quick == plain
    described = rows("select column_name, column_type from (describe Units)", file, *flags)
    assert quick["Units"] == [tuple(column.values()) for column in described]
