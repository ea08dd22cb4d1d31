"""SQL over snapshots, and a project's own checks."""

import csv
import io
import json
import math
import random

import duckdb
import msgpack
import pytest

from synthetic import encode
from synthetic.battle import agent, skirmish, task
from synthetic.world import HEADER, as_peer, find_fragment, fragment, sparse, world
from tests.support import FIXTURES, both_ways, check, diff, refused, run, schema_of, write
from tests.support.entities import HANDLE, entity, of

WORLD = world(90, tasks=3)


def rows(sql, *arguments, **options):
    result = run("query", sql, *arguments, "--format", "json", **options)
    assert result.code == 0, result.err
    return json.loads(result.data, parse_constant=pytest.fail)


@pytest.mark.parametrize("name", encode.ENCODERS)
def test_every_format_gives_the_same_rows(name, tmp_path):
    file = write(tmp_path / "match3_0042.dump", encode.ENCODERS[name](WORLD))
    flags = schema_of(
        tmp_path,
        HEADER.replace("int32 Tick = 0;", "int32 Tick = 0; UPROPERTY() int32 Unused = 7;"),
        "--root",
        "FWorld",
    )
    assert rows("select * from Debuffing", file, *flags) == [
        {"UniqueID": one["UniqueID"]}
        | {key: value for key, value in find_fragment(one, "Debuffing").items() if key[0] != "_"}
        | {"_file": str(file), "_frame": 42}
        | {"_path": f"Entities[UniqueID={one['UniqueID']}].Fragments[_structType=Debuffing]"}
        for one in WORLD["Entities"]
    ]
    sql = "select MyTaskID, UniqueID, ResolvedGoalLocation.X as X, StuckCheckTimer as T from agents"
    assert [tuple(row.values()) for row in rows(sql, file)] == [
        (
            record["MyTaskID"],
            one["UniqueID"],
            one["ResolvedGoalLocation"]["X"],
            one["StuckCheckTimer"],
        )
        for record in WORLD["TaskRecords"]
        for one in record["TrackedAgents"]
    ]
    sql = "select Tick, Unused, len(Entities) as n from root"
    assert rows(sql, file, *flags) == [{"Tick": 1200, "Unused": 7, "n": 90}]


def test_files_of_several_formats_and_spellings_are_one_table(tmp_path):
    for frame, name in enumerate(encode.ENCODERS):
        write(tmp_path / f"{frame}.x", encode.ENCODERS[name](WORLD))
    sql = "select count(distinct _frame) files, count(Location.X) n from Locating"
    assert rows(sql, tmp_path) == [{"files": 7, "n": 630}]


def test_an_id_inside_a_fragment_reaches_its_neighbours(tmp_path):
    file = write(tmp_path / "w", encode.modern(as_peer(WORLD, 2)))
    sql = "select UniqueID, TraceResult from Tracing order by UniqueID"
    targets = (find_fragment(one, "Tracing")["TraceResult"]["Index"] for one in WORLD["Entities"])
    assert rows(sql, file, *HANDLE) == [
        {"UniqueID": uid, "TraceResult": index - 1 if index else None}
        for uid, index in enumerate(targets)
    ]


def test_an_absent_member_is_its_default_or_null(tmp_path):
    file, sql = (
        write(tmp_path / "w", encode.modern(sparse(WORLD))),
        "select distinct Maximum from Health order by 1",
    )
    assert rows(sql, file) == [{"Maximum": 150}, {"Maximum": None}]
    assert rows(sql, file, *schema_of(tmp_path, HEADER, "--root", "FWorld")) == [
        {"Maximum": 100},
        {"Maximum": 150},
    ]


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.packed, encode.modern])
def test_awkward_numbers_survive(encoder, tmp_path):
    items = [
        {"V": number, "Big": 2**62 + 1 + at} for at, number in enumerate((math.nan, -0.0, 1.5))
    ]
    found = rows("select V, Big from A", write(tmp_path / "w", encoder({"A": items})))
    assert repr(found) == repr(
        [one | {"V": "NaN"} if at == 0 else one for at, one in enumerate(items)]
    )


def test_the_tables_of_a_file():
    listed = json.loads(
        run("query", "--tables", FIXTURES / "entities/server.bin", "--format", "json").data
    )
    assert {row["table"] for row in listed} == {
        "root",
        "tasks",
        "agents",
        "Entities",
        "PoseFragment",
        "HealthFragment",
    }
    assert {"table": "HealthFragment", "column": "Health", "type": "DOUBLE"} in listed
    text = run("query", "--tables", FIXTURES / "entities/server.bin").out
    assert "agents (15 rows)" in text and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    "payload", [[task(3, [agent(5)])], task(3, [agent(5)]), {"A": {"B": [task(3, [agent(5)])]}}]
)
def test_tasks_wherever_they_are(payload, tmp_path):
    sql = "select tasks.MyTaskID, UniqueID from tasks join agents using (MyTaskID)"
    assert rows(sql, write(tmp_path / "w", payload)) == [{"MyTaskID": 3, "UniqueID": 5}]


def test_a_list_and_a_struct_of_one_name(tmp_path):
    file = write(
        tmp_path / "w", of(entity(1, 1)) | {"Vitals": [{"Pulse": 2}], "Agents": [{"N": 3}]}
    )
    refused(run("query", "from Vitals", file), "Vitals_list or Vitals_struct")
    sql = "select Hp, Pulse, N from Vitals_struct, Vitals_list, Agents_list"
    assert rows(sql, file) == [{"Hp": 50, "Pulse": 2, "N": 3}]


def test_text_stays_text(tmp_path):
    name, texts = "x\"'); drop table A; --", ["=1+1", "-2", "@a", "'; select 1", "\x1b[2J##[error]"]
    file = write(tmp_path / "w", {"A": [{name: text, "N": -2} for text in texts]})
    sql = "select * exclude (_file, _path, _frame) from A"
    assert rows(sql, file) == [{name: text, "N": -2} for text in texts]
    table = list(csv.reader(io.StringIO(run("query", sql, file, "--format", "csv").out)))
    assert table[:4] == [[name, "N"], ["'=1+1", "-2"], ["'-2", "-2"], ["'@a", "-2"]]
    shown = run("query", sql, file).out
    assert "\x1b" not in shown and "##[" not in shown


@pytest.mark.parametrize(
    "sql",
    [
        "from read_text('{}')",
        "from '{}'",
        "copy (select 1) to '{}'",
        "select 1; select 2",
        "set enable_external_access = true",
        "install httpfs",
        "attach '{}'",
    ],
)
def test_sql_reaches_only_the_snapshots(sql, tmp_path):
    secret = write(tmp_path / "secret.csv", "a\nhidden")
    result = run("query", sql.format(secret.as_posix()), FIXTURES / "server.json")
    assert (result.code, result.out, secret.read_text()) == (2, "", "a\nhidden")


def test_the_settings_are_locked():
    names = (
        "enable_external_access",
        "autoload_known_extensions",
        "autoinstall_known_extensions",
        "lock_configuration",
    )
    sql = "select " + ", ".join(f"current_setting('{name}') as {name}" for name in names)
    assert rows(sql, FIXTURES / "server.json") == [{name: name[0] == "l" for name in names}]


def test_parquet(tmp_path):
    for frame in (1, 2):
        write(tmp_path / f"dumps/{frame}.bin", encode.modern(WORLD))
    command = "query", "from Locating;", tmp_path / "dumps", "-o", (out := tmp_path / "o.parquet")
    assert run(*command).code == 0
    first = find_fragment(WORLD["Entities"][0], "Locating")["Location"]
    read = duckdb.execute(
        "select _frame, Location from read_parquet(?) where UniqueID = 0", [str(out)]
    )
    assert read.fetchall() == [(1, first), (2, first)]
    refused(run(*command), "--force")
    refused(run("query", "select error('no')", tmp_path / "dumps", "-o", out, "--force"), "no")
    assert sorted(one.name for one in tmp_path.iterdir()) == ["dumps", "o.parquet"]


def checked(folder, sql, payload, *flags, more=""):
    write(folder / "mbsnap.toml", f'[[check]]\nid = "own-rule"\nsql = """{sql}"""\n{more}')
    return check("validate", write(folder / "w", payload), *flags, cwd=folder)


HURT = of(entity(1, 1, hp=-3), entity(2, 2), entity(None, 3))


def test_a_check_alone_validates_a_file_with_no_tasks(tmp_path):
    result = checked(
        tmp_path, "from Vitals where Hp < 0", HURT, more='message = "{uniqueid} has {Hp}"'
    )
    [found] = result.findings
    assert (result.code, found["rule"], found["message"]) == (1, "own-rule", "1 has -3")
    assert found["path"] == "Entities[UniqueID=1].Fragments[_structType=Vitals]"
    assert checked(tmp_path, "from Vitals where Hp < -5", HURT).code == 0
    assert (
        checked(
            tmp_path, "from Vitals where Hp < 0", HURT, more='[severity]\nown-rule = "note"'
        ).code
        == 0
    )


def test_checks_with_a_baseline_and_every_report(tmp_path):
    sql = "from Vitals where Hp < 0"
    baseline = "--baseline", write(tmp_path / "known", checked(tmp_path, sql, HURT).data)
    assert checked(tmp_path, sql, HURT, *baseline).code == 0
    worse = of(entity(1, 1, hp=-3), entity(2, 2, hp=-1))
    assert len(checked(tmp_path, sql, worse, *baseline).findings) == 1
    for name in ("text", "junit", "github", "markdown", "html"):
        assert "own-rule" in run("validate", "w", "--format", name, cwd=tmp_path).out


def test_an_entity_with_no_id_does_not_blind_not_in(tmp_path):
    sql = "from agents where UniqueID not in (select UniqueID from Entities)"
    assert checked(tmp_path, sql, HURT | {"Tasks": [task(1, [agent(2), agent(9)])]}).rules == [
        "own-rule"
    ]


@pytest.mark.parametrize(
    ("sql", "more", "words"),
    [
        ("from Vital", "", "did you mean Vitals?"),
        ("from Shields", "", "--schema"),
        ("from Vitals where Hpp < 0", "", '"Hp"'),
        ("from Vitals where Hp not in (select Hp from Tracing)", "", "Tracing has no column Hp"),
        ("from Vitals where false", 'message = "{Hq}"', "{Hq}"),
        ("selec", "", "invalid SQL"),
        ("from agents", "", "nothing to check"),
    ],
)
def test_a_check_never_passes_by_accident(sql, more, words, tmp_path):
    refused(checked(tmp_path, sql, HURT, more=more), words)


def test_a_declared_table_that_the_file_lacks_is_empty(tmp_path):
    flags = schema_of(tmp_path, HEADER, "--root", "FWorld")
    payload = {
        "Tick": 1,
        "Entities": [
            {
                "UniqueID": 1,
                "Handle": {"Index": 1, "Serial": 1},
                "Fragments": [fragment("Team", index=0)],
            }
        ],
    }
    assert (
        checked(tmp_path, "select UniqueID from Health where Current < 0", payload, *flags).findings
        == []
    )
    sql = "from agents where UniqueID not in (select UniqueID from Entities)"
    assert (
        checked(tmp_path, sql, skirmish() | {"Entities": []}, *flags).rules.count("own-rule") == 15
    )


@pytest.mark.parametrize(
    "config",
    ['[[check]]\nid = "a"', '[[check]]\nid = "changed"\nsql = "from root"', '[check]\nid = "a"'],
)
def test_a_wrong_check(config, tmp_path):
    write(tmp_path / "mbsnap.toml", config)
    refused(run("validate", FIXTURES / "server.json", cwd=tmp_path), "mbsnap.toml", "check")


def test_other_commands_do_not_import_duckdb():
    result = run("validate", FIXTURES / "server.json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "mbsnap.cli" in result.err and "duckdb" not in result.err


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.packed, encode.modern])
def test_a_list_inside_many_records(encoder, tmp_path):
    units = [{"UniqueID": uid, "Bag": {"Items": [{"N": 2}] * (uid % 70)}} for uid in range(1, 70)]
    file = write(tmp_path / "w", encoder({"Units": units}))
    assert rows("select count(*) n, max(UniqueID) id from Items", file) == [{"n": 2415, "id": 69}]


def test_a_check_on_whole_rows_sees_their_lists(tmp_path):
    result = checked(
        tmp_path, "from A where len(columns('Sta.*')) > 1", {"A": [{"Stacks": [1, 2]}]}
    )
    assert result.rules == ["own-rule"]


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


def columns_of(*arguments):
    tables = {}
    for row in rows("--tables", *arguments):
        tables.setdefault(row["table"], {})[row["column"]] = row["type"]
    return tables


ODD_SCALARS = [None, True, -1, 2**63, -(2**63) - 1, 0.5, 2.0, "NaN", "7", "Bob", [], [1], {"Q": 1}]
ODD_HEADER = """
USTRUCT() struct FUnit { GENERATED_BODY() UPROPERTY() int32 Hp = 3; UPROPERTY() double V;
    UPROPERTY() TArray<int32> Stacks; UPROPERTY() FVector Goal;
    UPROPERTY() TMap<FName, int32> Ammo; };
USTRUCT() struct FOdd { GENERATED_BODY() UPROPERTY() TArray<FUnit> Units;
    UPROPERTY() TMap<int32, FUnit> ById; };"""


@pytest.mark.parametrize("seed", range(12))
def test_a_few_rows_settle_the_listed_types(seed, tmp_path):
    rng, encoder = random.Random(seed), [encode.plain_json, msgpack.packb, encode.modern][seed % 3]
    is_binary = encoder is encode.modern
    odd = [one for one in ODD_SCALARS if seed % 3 == 0 or one != -(2**63) - 1]
    odd = [True, -1, 2**40, 0.5, "NaN", [1], {"Q": 1}] if is_binary else odd

    def unit(uid):
        ammo = {rng.choice("abc"): 1}
        one = {"UniqueID": uid, "Hp": 5, "V": "NaN", "Stacks": [], "Goal": [1, 2, 3, 4]}
        one |= {"Ammo": encode.keyed(ammo) if is_binary else ammo, "Bag": {"Items": [{"N": 1}]}}
        one["Fragments"] = [fragment("Vitals", Hp=1), fragment("Tag")][: rng.randrange(1, 3)]
        if rng.random() < 0.15:
            holder = rng.choice([one, one["Bag"], one["Bag"]["Items"][0], one["Fragments"][0]])
            holder[rng.choice(["Hp", "V", "N", "Rare", "Stacks", "UniqueID"])] = rng.choice(odd)
        return one

    by_id = {uid: unit(uid) for uid in range(rng.choice([3, 40]))}
    by_id = {str(uid): one for uid, one in by_id.items()} if seed % 4 == 1 else by_id
    units = [unit(uid) for uid in range(60)]
    payload = {"Units": units, "ById": encode.keyed(by_id) if is_binary else by_id}
    flags = schema_of(tmp_path, ODD_HEADER, "--root", "FOdd") if seed % 2 == 0 else ()
    file = write(tmp_path / "w", encoder(payload))

    def listed():
        """Without the tables of empty lists, which have only the three usual columns."""
        tables = columns_of(file, *flags).items()
        return {name: list(columns.items()) for name, columns in tables if len(columns) > 3}

    quick, plain = both_ways(listed)
    assert quick == plain
    described = rows("select column_name, column_type from (describe Units)", file, *flags)
    assert quick["Units"] == [tuple(one.values()) for one in described]


def soldier(number):
    fragments = [fragment("Vitals", Hp=number * 10), fragment("Tag")]
    return {"UniqueID": 100 + number, "Rank": number, "Fragments": fragments}


def each_spelling(keys, texts):
    """Of a map of soldiers: as a TMap, as a MessagePack map, and as an object."""
    soldiers = list(map(soldier, range(len(keys))))
    by_key, by_text = (dict(zip(side, soldiers, strict=True)) for side in (keys, texts))
    yield from (one({"Army": encode.keyed(by_key)}) for one in (encode.modern, encode.legacy))
    yield from (encode.packed({"Army": one}) for one in (by_key, by_text))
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


@pytest.mark.parametrize("seed", range(4))
def test_only_unused_members_of_a_wide_record_are_skipped(seed, tmp_path):
    rng = random.Random(seed)
    record = {"Note": "-" * 20000} | {f"N{at}": rng.randrange(99) for at in range(300)}
    name = f"N{rng.randrange(260, 300)}"
    file = write(tmp_path / "w", record)
    found = both_ways(lambda: rows(f"select {name}, len(Note) n from root", file))
    assert found == ([{name: record[name], "n": 20000}],) * 2
    assert checked(tmp_path, "from root", record).findings[0]["evidence"] == record
