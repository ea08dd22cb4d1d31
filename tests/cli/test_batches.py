"""Folders, globs, baselines and the config file."""

import json
import tomllib

import pytest
from jsonschema import Draft202012Validator

from synthetic import encode
from synthetic.battle import agent, task, without
from tests.support import ROOT, check, refused, run, write

GOOD, BAD = [task(1)], [task(1, GoalType=9)]


@pytest.fixture
def archive(tmp_path):
    files = {"a.json": GOOD, "sub/b.json": BAD, "sub/c.json": b"{", "old/d.json": without(GOOD)}
    for name, value in (
        files | dict.fromkeys([".hidden", ".git/x", "a.json.bak", "a.json~"], b"junk")
    ).items():
        write(tmp_path / "saves" / name, value)
    return tmp_path


def totals(result):
    return [
        result.code,
        *(result.summary[f"files_{kind}"] for kind in ("checked", "failed", "unreadable")),
    ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["saves"], [2, 4, 1, 1]),
        (["saves", "--exclude", "c.json"], [1, 3, 1, 0]),
        (["saves", "--exclude", "sub"], [0, 2, 0, 0]),
        (["saves", "--exclude", "sub/*", "--exclude", "**/d.*"], [0, 1, 0, 0]),
        (["saves/**/[ab].json", "saves/a.json"], [1, 2, 1, 0]),
        (["saves/a.json", "gone.json"], [2, 2, 0, 1]),
    ],
)
def test_what_is_checked(arguments, expected, archive):
    assert totals(check("validate", *arguments, cwd=archive)) == expected


@pytest.mark.parametrize("arguments", [["saves/*.bin"], ["saves", "--exclude", "*"]])
def test_no_file_is_no_pass(arguments, archive):
    refused(run("validate", *arguments, cwd=archive), "nothing to check")


@pytest.mark.parametrize("command", [["validate"], ["migrate", "--check"], ["diff", "saves"]])
def test_jobs_change_nothing(command, archive):
    one, three = (check(*command, "saves", "--jobs", jobs, cwd=archive) for jobs in (1, 3))
    assert (one.code, one.data) == (three.code, three.data)


def test_migrate_mirrors_a_folder_and_goes_on(archive):
    assert totals(check("migrate", "saves", "-o", "out", cwd=archive)) == [2, 4, 1, 1]
    written = {
        file.relative_to(archive / "out").as_posix(): json.loads(file.read_text())
        for file in (archive / "out").rglob("*.*")
    }
    assert written == {"a.json": GOOD, "old/d.json": GOOD}


def test_files_of_one_name_do_not_collide(tmp_path):
    for number in (1, 2):
        write(tmp_path / f"{number}/save", [task(number)])
    assert run("migrate", "1/save", "2/save", "-o", "out", cwd=tmp_path).code == 0
    assert json.loads((tmp_path / "out/2/save").read_text()) == [task(2)]


def test_diff_of_two_folders(tmp_path):
    files = {
        "c/1.json": {"A": 1},
        "s/1.bin": encode.legacy({"A": 1}),
        "c/x/2": {"A": 1},
        "s/x/2": {"A": 2},
        "s/3": {},
    }
    for name, value in files.items():
        write(tmp_path / name, value)
    result = check("diff", "c", "s", cwd=tmp_path)
    assert (result.rules, totals(result)) == (["changed", "only-on-server"], [1, 3, 2, 0])


def test_diff_of_two_folders_of_one_file_each_names_both_files(tmp_path):
    write(tmp_path / "c/1.json", {"A": 1})
    write(tmp_path / "s/1.json", {"A": 2})
    shown = run("diff", "c", "s", cwd=tmp_path).out.replace("\\", "/")
    assert shown.startswith("Different: c/1.json against s/1.json")


def test_a_baseline_hides_only_what_it_had(tmp_path):
    file = write(tmp_path / "s/a.json", without(BAD))
    run("validate", "s", "--report", "json=known.json", cwd=tmp_path)
    result = check("validate", "./s", "--baseline", "known.json", cwd=tmp_path)
    assert (result.code, result.findings, result.summary["hidden"]) == (0, [], 3)
    write(file, without([*BAD, task(2, GoalType=9)]))
    result = check("validate", "s", "--baseline", "known.json", cwd=tmp_path)
    assert (result.code, result.places[-1], result.summary["hidden"]) == (
        1,
        ("schema", "[MyTaskID=2].GoalType"),
        1,
    )
    refused(run("validate", file, "--baseline", file, cwd=tmp_path), "not a report")


def test_a_baseline_never_hides_an_unreadable_file(archive):
    run("validate", "saves", "--report", "json=known.json", cwd=archive)
    assert totals(check("validate", "saves", "--baseline", "known.json", cwd=archive)) == [
        2,
        4,
        0,
        1,
    ]


CONFIG = """
ignore = ["Noise"]
exclude = ["*.md"]
[keys]
"Units" = "Name"
[tolerance]
"**" = 0.001
"**.StuckCheckTimer" = 0.5
[severity]
reordered = "off"
negative-timer = "error"
"""


def test_the_config_is_found_upward_and_flags_win(tmp_path):
    write(tmp_path / "mbsnap.toml", CONFIG.encode("utf-8-sig"))
    for name, n in (("client", 0), ("server", 1)):
        tasks = [task(1, [agent(5, StuckCheckTimer=0.25 * n - 0.25)])]
        write(
            tmp_path / "deep" / name,
            {
                "Noise": n,
                "Speed": 0.25 * n,
                "Units": [{"Name": n}, {"Name": 1 - n}],
                "Tasks": tasks,
            },
        )
    write(tmp_path / "deep/notes.md", "words")

    def paths(*flags):
        return sorted(
            one["path"].split(".")[-1]
            for one in check("diff", "client", "server", *flags, cwd=tmp_path / "deep").findings
        )

    assert paths() == ["Speed"]
    assert paths("--tolerance", 0, "--ignore", "Speed") == ["Noise", "StuckCheckTimer"]
    assert len(paths("--no-config")) == 5
    assert totals(check("validate", ".", cwd=tmp_path / "deep")) == [1, 2, 1, 0]


def test_files_in_the_config_are_beside_it(tmp_path):
    write(tmp_path / "mbsnap.toml", 'schema = "s.json"\nredirects = ["r.ini"]')
    write(tmp_path / "s.json", {"properties": {"Gold": {"type": "integer"}}})
    write(
        tmp_path / "r.ini", '[CoreRedirects]\n+PropertyRedirects=(OldName="Coins",NewName="Gold")'
    )
    write(tmp_path / "deep/save", {"Coins": "many"})
    assert check("validate", "save", cwd=tmp_path / "deep").places == [("schema", "Gold")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tolerence = 1", "did you mean tolerance"),
        ("[severity]\nreorderd = 'off'", "did you mean reordered"),
        ("[severity]\nunreadable = 'off'", "always an error"),
        ("[severity]\nmoved = 'low'", "found moved = 'low'"),
        ("tolerance = -1", "from 0 up"),
        ("ignore = ['a[']", "not a path"),
        ("schema = ", "invalid TOML"),
        ("zzz = 1", "the keys are check, drop, exclude"),
        ("schema = 2030-01-02", "schema must be a file name"),
        ("tolerance = nan", "found nan"),
        ("tolerance = true", "found True"),
        ("[tolerance]\nA = inf", "found A = inf"),
        ("[tolerance]\nA.B = 1", "each path in quotes"),
        ("exclude = ['a', 3]", "a list of globs; found 3"),
        ("ignore = ''", "a list of paths"),
        ("ignore = 'a['", "not a path"),
    ],
)
def test_a_bad_config(text, words, tmp_path):
    write(tmp_path / "mbsnap.toml", text)
    refused(run("validate", write(tmp_path / "a", GOOD), cwd=tmp_path), "mbsnap.toml", words)


def test_a_changed_bad_value_is_new_to_a_baseline(tmp_path):
    known = write(tmp_path / "known", check("validate", write(tmp_path / "a", BAD)).data)
    write(tmp_path / "a", [task(1, GoalType=8)])
    assert check("validate", tmp_path / "a", "--baseline", known).rules == ["schema"]


def test_nothing_excuses_a_migration_that_was_refused(tmp_path):
    known = write(tmp_path / "known", check("validate", write(tmp_path / "a", without(BAD))).data)
    write(tmp_path / "mbsnap.toml", "[severity]\nschema = 'off'")
    result = run("migrate", tmp_path / "a", "--in-place", "--baseline", known, cwd=tmp_path)
    assert (result.code, result.out.split(":")[0]) == (1, "Not migrated")


def test_a_commands_own_output_is_no_input(tmp_path):
    write(tmp_path / "a.json", without(GOOD))
    for _ in range(2):
        result = check("migrate", ".", "-o", "out", "--force", "--report=junit=r.xml", cwd=tmp_path)
        assert totals(result) == [0, 1, 0, 0]


def test_the_configs_excludes_hold_in_a_subfolder(archive):
    write(archive / "mbsnap.toml", 'exclude = ["saves/sub"]')
    assert totals(check("validate", ".", cwd=archive / "saves")) == [0, 2, 0, 0]


def test_many_clients_are_grouped_in_any_format(tmp_path):
    names = [f"{number:02}" for number in range(20)]
    for number, name in enumerate(names):
        write(tmp_path / name, {"Gold": number, "Speed": 1.5})
    write(tmp_path / "packed 15", encode.packed({"Gold": 15, "Speed": 1.5}))
    write(tmp_path / "near 02", {"Gold": 2, "Speed": 1.51})
    write(tmp_path / "server", {"Gold": -1, "Speed": 0.5})
    files = *names, "packed 15", "near 02", "server"
    groups = check("diff", *files, "--tolerance", 0.1, cwd=tmp_path).summary["groups"]
    assert len(groups) == 21
    assert [group for group in groups if group[1:]] == [["02", "near 02"], ["15", "packed 15"]]


@pytest.mark.parametrize("config", [None, CONFIG], ids=["none", "valid"])
def test_only_a_bad_config_costs_the_import_of_jsonschema(config, tmp_path):
    if config:
        write(tmp_path / "mbsnap.toml", config)
    file = write(tmp_path / "a", GOOD)
    result = run("validate", file, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = result.err.split()
    assert (result.code, "typer" in imported, "jsonschema" in imported) == (0, True, False)


def test_a_standard_validator_takes_the_published_config_schema():
    schema = json.loads((ROOT / "schemas/config.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(tomllib.loads(CONFIG))


def test_a_report_never_replaces_its_baseline(tmp_path):
    run("validate", write(tmp_path / "a", BAD), "--report", "json=known.json", cwd=tmp_path)
    known = (tmp_path / "known.json").read_bytes()
    flags = "--baseline", "./known.json", "--report", "json=known.json"
    refused(run("validate", "a", *flags, cwd=tmp_path), "would overwrite the baseline")
    assert (tmp_path / "known.json").read_bytes() == known


def test_a_client_that_is_named_twice_counts_once(tmp_path):
    for name, gold in (("a/1", 1), ("server/1", 2)):
        write(tmp_path / name, {"Gold": gold})
    assert check("diff", "a/1", "./a/1", "server/1", cwd=tmp_path).rules == ["changed"]
    assert check("timeline", "a", "./a", "server", cwd=tmp_path).rules == ["changed"]


@pytest.mark.parametrize("command", [("diff", "c", "s"), ("validate", "c"), ("validate", "c/*")])
def test_numbers_in_names_sort_as_numbers(command, tmp_path):
    for name in ("100.bin", "99.bin", "9.bin"):
        write(tmp_path / "c" / name, BAD)
        write(tmp_path / "s" / name, GOOD)
    files = [one["file"][2:] for one in check(*command, cwd=tmp_path).findings]
    assert files == ["9.bin", "99.bin", "100.bin"]
