"""SQL over snapshots: tables, rows, output formats, and what the SQL can reach."""

import csv
import io
import json
import math
import random

import duckdb
import pytest

from synthetic import encode
from synthetic.battle import agent, task
from synthetic.world import HEADER, as_peer, find_fragment, sparse, world
from tests.support import FIXTURES, both_ways, refused, run, schema_of, write
from tests.support.entities import HANDLE, entity, of
from tests.support.queries import checked, rows

WORLD = world(90, tasks=3)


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
        {"UniqueID": unit["UniqueID"]}
        | {key: value for key, value in find_fragment(unit, "Debuffing").items() if key[0] != "_"}
        | {"_file": str(file), "_frame": 42}
        | {"_path": f"Entities[UniqueID={unit['UniqueID']}].Fragments[_structType=Debuffing]"}
        for unit in WORLD["Entities"]
    ]
    sql = "select MyTaskID, UniqueID, ResolvedGoalLocation.X as X, StuckCheckTimer as T from agents"
    assert [tuple(row.values()) for row in rows(sql, file)] == [
        (
            record["MyTaskID"],
            unit["UniqueID"],
            unit["ResolvedGoalLocation"]["X"],
            unit["StuckCheckTimer"],
        )
        for record in WORLD["TaskRecords"]
        for unit in record["TrackedAgents"]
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
    targets = (find_fragment(unit, "Tracing")["TraceResult"]["Index"] for unit in WORLD["Entities"])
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
    not_a_number, *others = items
    assert repr(found) == repr([not_a_number | {"V": "NaN"}, *others])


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
    assert rows(sql, FIXTURES / "server.json") == [
        {name: name == "lock_configuration" for name in names}
    ]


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
    assert sorted(file.name for file in tmp_path.iterdir()) == ["dumps", "o.parquet"]


def test_other_commands_do_not_import_duckdb():
    result = run("validate", FIXTURES / "server.json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "mbsnap.cli" in result.err and "duckdb" not in result.err


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.packed, encode.modern])
def test_a_list_inside_many_records(encoder, tmp_path):
    units = [{"UniqueID": uid, "Bag": {"Items": [{"N": 2}] * (uid % 70)}} for uid in range(1, 70)]
    file = write(tmp_path / "w", encoder({"Units": units}))
    assert rows("select count(*) n, max(UniqueID) id from Items", file) == [{"n": 2415, "id": 69}]


@pytest.mark.parametrize("seed", range(4))
def test_only_unused_members_of_a_wide_record_are_skipped(seed, tmp_path):
    rng = random.Random(seed)
    record = {"Note": "-" * 20000} | {f"N{at}": rng.randrange(99) for at in range(300)}
    name = f"N{rng.randrange(260, 300)}"
    file = write(tmp_path / "w", record)
    found = both_ways(lambda: rows(f"select {name}, len(Note) n from root", file))
    assert found == ([{name: record[name], "n": 20000}],) * 2
    assert checked(tmp_path, "from root", record).findings[0]["evidence"] == record
