"""Maps of records become tables, however a format spells them."""

import json

import pytest

from synthetic import encode
from synthetic.world import fragment
from tests.support import both_ways, refused, run, schema_of, write
from tests.support.queries import checked, columns_of, rows


def soldier(number):
    fragments = [fragment("Vitals", Hp=number * 10), fragment("Tag")]
    return {"UniqueID": 100 + number, "Rank": number, "Fragments": fragments}


def each_spelling(keys, texts):
    """Yield files with one map of soldiers: as a TMap, a MessagePack map and an object."""
    soldiers = list(map(soldier, range(len(keys))))
    by_key, by_text = (dict(zip(side, soldiers, strict=True)) for side in (keys, texts))
    yield encode.modern({"Army": encode.keyed(by_key)})
    yield encode.legacy({"Army": encode.keyed(by_key)})
    yield encode.packed({"Army": by_key})
    yield encode.packed({"Army": by_text})
    yield encode.plain_json({"Army": by_text})


ARMY_HEADER = """
USTRUCT() struct FVitals { GENERATED_BODY() UPROPERTY() int32 Hp; };
USTRUCT() struct FSoldier { GENERATED_BODY() UPROPERTY() int32 UniqueID; UPROPERTY() int32 Rank;
    UPROPERTY() TArray<FInstancedStruct> Fragments; };
USTRUCT() struct FSave { GENERATED_BODY() UPROPERTY() TMap<KEY, FSoldier> Army; };"""


@pytest.mark.parametrize("has_schema", [False, True])
@pytest.mark.parametrize(
    ("cpp", "keys"),
    [
        ("int32", [7, -2]),
        ("FString", [f"Orc's {letter}" for letter in "abcdefgh"]),
        ("FString", ["0123456789ABCDEF0123456789ABCDEF", "00000000-0000-0000-0000-00000000000a"]),
    ],
)
def test_a_map_of_records_is_a_table_in_every_format(cpp, keys, has_schema, tmp_path):
    header = ARMY_HEADER.replace("KEY", cpp)
    flags = schema_of(tmp_path, header, "--root", "FSave") if has_schema else ()
    sql = "select _key, Rank, Vitals.UniqueID, Hp from Army join Vitals using (_key) order by Rank"
    listed = []
    for data in each_spelling(keys, list(map(str, keys))):
        file = write(tmp_path / "w", data)
        assert rows(sql, file, *flags) == [
            {"_key": key, "Rank": at, "UniqueID": 100 + at, "Hp": at * 10}
            for at, key in enumerate(keys)
        ]
        listed.append(columns_of(file, *flags) | {"root": None})
    assert listed == listed[:1] * 5


def test_a_struct_as_a_key(tmp_path):
    def write_map(tags, name):
        parts = ({"Index": 4, "Serial": 1}, soldier(1))
        return encode.i32(0) + encode.i32(1) + b"".join(map(tags.body, parts))

    kinds = (encode.Tagged().type_of(name, {}) for name in ("Handle", "Soldier"))
    army = encode.Typed(("MapProperty", *kinds), write_map)
    binary = write(tmp_path / "a", encode.modern({"Army": army}))
    pairs = write(tmp_path / "b", run("convert", binary).data)
    text = write(tmp_path / "c", {"Army": {"(Index=4,Serial=1)": soldier(1)}})
    sql = "select _key.Index, Rank, Hp from Army join Vitals using (_key, _file)"
    assert rows(sql, binary, pairs, text) == [{"Index": 4, "Rank": 1, "Hp": 10}] * 3
    assert rows("select key.Index, value.Rank from Army", pairs) == [{"Index": 4, "Rank": 1}]


@pytest.mark.parametrize(
    ("held", "count"),
    [
        ({"Red": {"N": 1}, "Blue": {"N": 2}}, None),
        ({name: {"N": 1} for name in "abcdefg"}, None),
        ({name: {name: 1} for name in "abcdefgh"}, None),
        ({"1": {"N": 1}, "2": 5}, None),
        ({name: {"N": 1, name: 2} for name in "abcdefgh"}, 8),
        ({"1": {"N": 1}, "2": {"M": 1}, "3": None}, 2),
    ],
)
def test_which_objects_are_maps(held, count, tmp_path):
    file = write(tmp_path / "w", {"Teams": held})
    assert ("Teams" in columns_of(file)) == bool(count)
    assert not count or rows("select count(*) n from Teams", file) == [{"n": count}]
    assert rows("select Teams from root", file) == [{"Teams": held}]


def test_a_map_leaves_other_tables_and_columns_as_they_are(tmp_path):
    payload = {"Army": {"5": soldier(2)}, "Vitals": {"1": {"Pulse": 60}}, "Agents": {"1": {"N": 3}}}
    file = write(tmp_path / "w", payload)
    assert rows('select Army."5".Rank from root', file) == [{"Rank": 2}]
    assert rows("select count(*) n from Fragments", file) == [{"n": 2}]
    assert rows("select Hp, Vitals._path, Pulse, N from Vitals, Vitals_map, Agents_map", file) == [
        {"Hp": 20, "_path": "Army.5.Fragments[_structType=Vitals]", "Pulse": 60, "N": 3}
    ]
    whole = write(tmp_path / "whole", payload["Army"])
    assert rows('select "5".Rank, _key from root, root_map', whole) == [{"Rank": 2, "_key": 5}]


def test_a_map_inside_a_map(tmp_path):
    army = {str(uid): {"Bag": {"1": {"N": uid, "_key": "mine"}}} for uid in range(70)}
    sql = "select _outer_key, _key, _key_ from Bag where N = 66"
    found = both_ways(lambda: rows(sql, write(tmp_path / "w", {"Army": army})))
    assert found == ([{"_outer_key": 66, "_key": 1, "_key_": "mine"}],) * 2


def test_a_check_on_a_map(tmp_path):
    sql, payload = "from Army where Rank > 1", {"Army": {"5": soldier(2), "6": soldier(1)}}
    assert checked(tmp_path, sql, payload).places == [("own-rule", "Army.5")]
    flags = schema_of(tmp_path, ARMY_HEADER.replace("KEY", "FName"), "--root", "FSave")
    sql = "from Army join Vitals using (_key) where _key = 'Bob' and Rank > Hp"
    assert checked(tmp_path, sql, {"Army": {}}, *flags).code == 0


def test_wide_objects_fit_in_an_archives_memory(tmp_path):
    army = {str(uid): {f"Stat{at}": uid for at in range(60)} for uid in range(250)}
    files = [write(tmp_path / name, {"Tick": 1, "Army": army}) for name in "ab"]
    assert rows("select sum(Stat59) n from Army", *files) == [{"n": 249 * 250}]
    assert [json.loads(row["Army"]) for row in rows("from root", *files)] == [army] * 2
    assert rows('select Army."7".Stat3 from root', files[0]) == [{"Stat3": 7}]


def test_a_listing_says_when_even_the_suffixed_name_is_taken(tmp_path):
    payload = {"Foo_map": [{"A": 1}], "Foo": {"1": {"A": 1}}, "X": {"Foo": [{"B": 1}]}}
    file = write(tmp_path / "snapshot.json", payload)
    refused(run("query", "--tables", file), "Foo_map", "two tables")
