"""Version 1 schemas, as the first release wrote them, stay current until their sources change."""

import json
import shutil
from functools import reduce

import pytest

from mbsnap.schema.first_version import agrees
from tests.support import ROOT, check, refused, run, write

RELEASED = ROOT / "tests/data/released"
HEADER = RELEASED / "Camp.h"
ALL, ROOTED = RELEASED / "all.schema.json", RELEASED / "rooted.schema.json"
CAMP = ("$defs", "FCamp", "properties")


def checked(header, schema, *flags):
    root = ["--root", "FCamp"] if schema.name == ROOTED.name else []
    return check("schema", "generate", header, *root, "-o", schema, "--check", *flags)


def edited(folder, before, after):
    text = HEADER.read_text()
    assert text.count(before) == 1
    return write(folder / "Camp.h", text.replace(before, after))


def altered(folder, path, change):
    schema = json.loads(ALL.read_bytes())
    change(reduce(dict.get, path, schema))
    return write(folder / ALL.name, schema)


def is_stale(result):
    assert result.code == ("stale-schema" in result.rules), result.err
    return result.code == 1


@pytest.mark.parametrize("schema", [ALL, ROOTED])
def test_unchanged_sources_pass(schema):
    before = schema.read_bytes()
    assert json.loads(before)["x-unreal-schema-version"] == 1
    assert not is_stale(checked(HEADER, schema))
    assert schema.read_bytes() == before


def test_the_check_has_no_note_that_the_release_did_not_have():
    """A pipeline may fail on notes."""
    notes = checked(HEADER, ROOTED).findings
    assert [note["path"] for note in notes if note["rule"] == "unknown-default"] == ["FCamp.Unset"]


@pytest.mark.parametrize("schema", [ALL, ROOTED])
def test_diff_against_unchanged_sources_finds_nothing(schema):
    for sides in ((schema, HEADER), (HEADER, schema)):
        result = check("schema", "diff", *sides)
        assert (result.code, result.findings) == (0, [])


def test_diff_against_the_regenerated_file_has_no_error(tmp_path):
    run("schema", "generate", HEADER, "--root", "FCamp", "-o", tmp_path / "new.json")
    result = check("schema", "diff", ROOTED, tmp_path / "new.json")
    assert result.code == 0 and {one["severity"] for one in result.findings} == {"note"}


def test_diff_still_finds_a_change_between_types_that_were_undefined(tmp_path):
    result = check("schema", "diff", ROOTED, edited(tmp_path, "FBox Bounds", "FBox3f Bounds"))
    assert (result.code, result.places) == (1, [("member-retyped", "FCamp.Bounds")])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("FBanner Banner;", "FBanner Banner; UPROPERTY() FBox More;"),
        ("Horses = 2;", "Horses = 2; UPROPERTY() int32 Mules;"),
        ("UPROPERTY() int32 Unset;", ""),
        ("int32 Tents", "int64 Tents"),
        ("FBox Bounds", "FBox3f Bounds"),
        ("FUtf8String Motto", "FAnsiString Motto"),
        ("FUtf8String Motto", "FString Motto"),
        ("FInt64Point>", "FIntPoint>"),
        (": public FBox", ": public FSphere"),
        (" : public FBox", ""),
        ("Tents = 4", "Tents = 5"),
        ("Tents = 4", "Tents"),
        ("Slope = 0.f", "Slope = -0.f"),
        ("FVector(1, 2, 3)", "FVector(1, 2, 4)"),
        ("Stores.Bread = 12;", "Stores.Bread = 13;"),
        ("Stores.Bread = 12;", 'Stores.Bread = 12; Stores.Extras = {{"Salt", 1}};'),
        ("Day, Night", "Day, Night, Dawn"),
        ("Day, Night", "Day, Night = 4"),
        ("UPROPERTY() int32 Unset", "UPROPERTY(Transient) int32 Unset"),
        ("Counted at dusk", "Counted at dawn"),
        (
            "Slope = 0.f;\n    UPROPERTY() int32 Unset;",
            "Slope = 0.f;\n    // New.\n    UPROPERTY() int32 Unset;",
        ),
        (
            "float Slope = 0.f;\n    UPROPERTY() int32 Unset;",
            "int32 Unset;\n    UPROPERTY() float Slope = 0.f;",
        ),
        ("UENUM()", "USTRUCT() struct FBanner {};\nUENUM()"),
        ("UENUM()", "USTRUCT() struct FIntRect {};\nUENUM()"),
    ],
)
def test_a_real_change_is_stale(tmp_path, before, after):
    assert is_stale(checked(edited(tmp_path, before, after), ROOTED))


def test_a_new_struct_is_stale_where_the_file_would_hold_it(tmp_path):
    header = edited(tmp_path, "UENUM()", "USTRUCT() struct FNew {};\nUENUM()")
    assert is_stale(checked(header, ALL))
    assert not is_stale(checked(header, ROOTED))


def test_another_root_is_stale():
    assert is_stale(check("schema", "generate", HEADER, "-o", ROOTED, "--check"))


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ((*CAMP, "Tents"), lambda node: node.pop("default")),
        ((*CAMP, "Stores", "x-unreal-partial-default"), lambda known: known.pop("Bread")),
        (("$defs", "EWatch", "x-unreal-values"), lambda values: values.update(Night=None)),
    ],
)
def test_what_the_file_could_not_evaluate_may_be_known_now(tmp_path, path, change):
    assert not is_stale(checked(HEADER, altered(tmp_path, path, change)))


def test_a_keyword_of_a_later_release_is_tolerated():
    """No command writes one yet."""
    later = json.loads(ALL.read_bytes())
    for path in ((), ("$defs", "EWatch"), (*CAMP, "Tents"), (*CAMP, "Posts", "items")):
        reduce(dict.get, path, later)["x-unreal-later"] = True
    assert agrees(json.loads(ALL.read_bytes()), later)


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


def test_version_1_validates_and_version_3_is_refused(tmp_path):
    snapshot = write(tmp_path / "camp.json", {"Tents": "many"})
    assert "Tents" in [
        one["path"] for one in check("validate", snapshot, "--schema", ROOTED).findings
    ]
    later = altered(tmp_path, (), lambda schema: schema.update({"x-unreal-schema-version": 3}))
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


def test_the_second_releases_baseline_of_lists_in_another_order(tmp_path):
    shutil.copytree(SECOND, tmp_path, dirs_exist_ok=True)
    command = "diff", "order-client.json", "order-server.json", "--baseline"
    assert check(*command, "order.baseline.json", cwd=tmp_path).findings == []
    write(tmp_path / "today.json", check(*command[:-1], cwd=tmp_path).data)
    assert check(*command, "today.json", cwd=tmp_path).summary["baselined"] == 3
    client = tmp_path / "order-client.json"
    write(client, client.read_text().replace("3, 1, 2", "2, 3, 1"))
    assert run(*command, "order.baseline.json", cwd=tmp_path).code == 1
