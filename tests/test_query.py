"""SQL over snapshots, and a project's own checks."""

import csv
import io
import json
import math

import duckdb
import pytest

from synthetic import encode
from synthetic.battle import agent, skirmish, task
from synthetic.world import HEADER, as_peer, find_fragment, fragment, sparse, world
from tests.support import FIXTURES, check, diff, refused, run, schema_of, write
from tests.test_entities import HANDLE, entity, of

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
        assert run("convert", file, "-o", file := tmp_path / name).code == 0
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
