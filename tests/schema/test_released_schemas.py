"""Schemas that earlier releases wrote still load. Version 1 cannot be checked or compared."""

import json
import shlex
import shutil

import pytest

from tests.support import ROOT, check, refused, run, write

RELEASED = ROOT / "tests/data/released"
HEADER = RELEASED / "Camp.h"
ALL, ROOTED = RELEASED / "all.schema.json", RELEASED / "rooted.schema.json"

# Each version 1 schema, with the arguments that generated it.
VERSION_1 = pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ("all.schema.json", ["Camp.h"]),
        ("rooted.schema.json", ["Camp.h", "--root", "FCamp"]),
        ("kiln.schema.json", ["Kiln.h", "--encoding", "cp1252"]),
    ],
)


@pytest.fixture
def project(tmp_path):
    """A copy of the released headers and schemas."""
    return shutil.copytree(RELEASED, tmp_path / "project")


def checked(header, schema):
    return check("schema", "generate", header, "-o", schema, "--check")


def edited(folder, before, after):
    text = HEADER.read_text()
    assert text.count(before) == 1
    return write(folder / "Camp.h", text.replace(before, after))


def is_stale(result):
    assert result.code == ("stale-schema" in result.rules), result.err
    return result.code == 1


@VERSION_1
def test_check_gives_the_command_that_renews_version_1(project, schema, arguments):
    checking = "schema", "generate", *arguments, "-o", schema, "--check"
    result = check(*checking, cwd=project)
    [stale] = [finding for finding in result.findings if finding["severity"] == "error"]
    assert (result.code, stale["rule"], stale["file"]) == (1, "stale-schema", schema)
    assert "version 1" in stale["message"]
    assert (project / schema).read_bytes() == (RELEASED / schema).read_bytes()

    command = shlex.split(stale["message"].partition("generate it again: mbsnap ")[2])
    assert run(*command, cwd=project).code == 0
    assert run(*checking, cwd=project).code == 0
    comparing = "schema", "diff", schema, arguments[0], "--encoding", "cp1252"
    assert check(*comparing, cwd=project).findings == []


@VERSION_1
def test_diff_refuses_version_1_on_either_side(project, schema, arguments):
    run("schema", "generate", *arguments, "-o", "today.json", cwd=project)
    root = "--root FCamp " if "--root" in arguments else ""
    command = f"mbsnap schema generate SOURCE {root}-o {schema}"
    for other in (arguments[0], "today.json", schema):
        for sides in ((schema, other), (other, schema)):
            result = run("schema", "diff", *sides, "--fail-on", "never", cwd=project)
            refused(result, f"{schema}: ", "version 1", "its own release", command)
            assert result.out == ""


def test_diff_compares_a_schema_that_has_no_version(tmp_path):
    def by_hand(name, *members):
        properties = {member: {"type": "integer"} for member in members}
        return write(tmp_path / name, {"$defs": {"FPot": {"properties": properties}}})

    old, new = by_hand("old.json", "Lid", "Base"), by_hand("new.json", "Base")
    assert check("schema", "diff", old, old).findings == []
    assert check("schema", "diff", old, new).places == [("member-removed", "FPot.Lid")]


def test_deeply_nested_containers_are_not_taken_for_version_1(tmp_path):
    """They get only the keywords that version 1 gave to every container."""
    header = edited(tmp_path, "TArray<FTransform3f>", "TSet<TMap<FName, TSet<int32>>>")
    file = tmp_path / "s.json"
    run("schema", "generate", header, "-o", file)
    assert not is_stale(checked(header, file))
    assert check("schema", "diff", file, header).findings == []


def test_version_1_validates_snapshots(tmp_path):
    snapshot = write(tmp_path / "camp.json", {"Tents": "many"})
    assert ("schema", "Tents") in check("validate", snapshot, "--schema", ROOTED).places


def test_version_1_migrates_snapshots(tmp_path):
    snapshot = write(tmp_path / "camp.json", {"Slope": 0.5})
    output = tmp_path / "migrated.json"
    run("migrate", snapshot, "-o", output, "--schema", ROOTED)
    assert json.loads(output.read_bytes())["Tents"] == 4


def test_version_1_gives_diff_the_width_of_a_float(tmp_path):
    client = write(tmp_path / "client.json", {"Tents": 4, "Slope": 0.1})
    server = write(tmp_path / "server.json", {"Tents": 5, "Slope": 0.10000000149011612})
    assert check("diff", client, server, "--schema", ROOTED).places == [("changed", "Tents")]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[1]",
        '{"x-unreal-schema-version": 1}',
        '{"x-unreal-schema-version": 1, "$defs": 3}',
        '{"x-unreal-schema-version": 1, "$defs": {"FCamp": {"x-unreal-open": true}}}',
    ],
)
def test_a_damaged_file_is_stale(tmp_path, text):
    assert is_stale(checked(HEADER, write(tmp_path / "s.json", text)))


def test_version_2_is_written_and_is_compared_by_bytes(tmp_path):
    file = write(tmp_path / "s.json", ALL.read_bytes())
    run("schema", "generate", HEADER, "-o", file)
    assert json.loads(file.read_bytes())["x-unreal-schema-version"] == 2
    assert not is_stale(checked(HEADER, file))
    assert is_stale(checked(edited(tmp_path, "int32 Unset", "int32 Unset = 1"), file))
    assert is_stale(checked(HEADER, write(file, file.read_bytes() + b"\n")))


def test_version_3_is_refused(tmp_path):
    snapshot = write(tmp_path / "camp.json", {"Tents": 4})
    schema = json.loads(ALL.read_bytes()) | {"x-unreal-schema-version": 3}
    later = write(tmp_path / "later.json", schema)
    refused(run("validate", snapshot, "--schema", later), "a later mbsnap")
    refused(run("schema", "diff", later, HEADER), "a later mbsnap")
    assert is_stale(checked(HEADER, later))


SECOND = RELEASED / "second"  # what the second release wrote, from fixtures/upgrade and /hunt


def test_the_second_releases_schema_is_current():
    flags = "--root", "FWorld", "-o", SECOND / "new.schema.json", "--check"
    assert not is_stale(check("schema", "generate", SECOND / "New.h", *flags))


def test_the_second_releases_config_and_baseline_still_hide():
    hunt, config = ROOT / "fixtures/hunt", SECOND / "calibrated.toml"
    assert run("timeline", "good/client", "good/server", "--config", config, cwd=hunt).code == 0
    command = "diff", "bad/client/14.bin", "bad/server/14.bin", "--handle", "Entities[*].Handle"
    command += "--ignore", "**[_structType=Visualizing]"
    assert run(*command, cwd=hunt).code == 1
    assert check(*command, "--baseline", SECOND / "diff.baseline.json", cwd=hunt).findings == []


def test_reordered_lists_that_the_second_releases_baseline_had_by_item_are_new(tmp_path):
    shutil.copytree(SECOND, tmp_path, dirs_exist_ok=True)
    command = "diff", "order-client.json", "order-server.json", "--baseline"
    result = check(*command, "order.baseline.json", cwd=tmp_path)
    assert (result.code, len(result.findings), result.summary["baselined"]) == (1, 3, 0)
    write(tmp_path / "today.json", check(*command[:-1], cwd=tmp_path).data)
    assert check(*command, "today.json", cwd=tmp_path).summary["baselined"] == 3
    client = tmp_path / "order-client.json"
    write(client, client.read_text().replace("3, 1, 2", "2, 3, 1"))
    assert run(*command, "today.json", cwd=tmp_path).code == 1
