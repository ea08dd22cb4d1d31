"""Flags, plain enums, unreflected members, encodings, globs and redirects, on the command line."""

import json

import pytest

from tests.support import ROOT, check, run, schema_of, write

KILN = ROOT / "tests/data/released" / "Kiln.h"


def test_what_the_header_says(tmp_path):
    out = tmp_path / "s.json"
    result = check("schema", "generate", KILN.with_name("Ki*.h"), "-o", out)
    defs = json.loads(out.read_bytes())["$defs"]
    members = defs["FKiln"]["properties"]
    assert defs["EGlaze"]["x-unreal-flags"] and members["Peak"]["x-unreal-never-saved"]
    assert (members["Shelf"]["default"], members["Floor"]["default"]) == (4, -32768)
    assert defs["FKiln"]["x-unreal-unreflected"] == ["OnFire", "Drift", "Lag"]
    notes = {one["path"]: one for one in result.findings}
    assert (notes["FHeat.Lag"]["rule"], notes["FHeat.Lag"]["line"]) == ("unreflected-member", 6)
    assert "undefined-type" not in result.rules
    assert "default" not in members["Clay"]
    advice = "could not be decoded; name the file's code page with --encoding"
    assert advice in notes["FKiln.Clay"]["message"]
    assert result.summary["files_written"] == 1
    assert check("schema", "generate", KILN, "-o", out).summary["files_written"] == 0
    assert '"default": "Grès"' in run("schema", "generate", KILN, "--encoding", "cp1252").out


def redirects(folder, *lines):
    text = "".join(f"\n+PropertyRedirects=({line})" for line in lines)
    return "--redirects", write(folder / "r.ini", f"[CoreRedirects]{text}")


def sides(folder, *names):
    text = "USTRUCT() struct FPot { UPROPERTY() int32 @ = 0; };"
    return [write(folder / f"{name}.h", text.replace("@", name)) for name in names]


@pytest.mark.parametrize(
    ("line", "new"),
    [
        ("OldName=Ox...,MatchWildcard=true", "ElkOxOx"),
        ("OldName=...Ox,MatchWildcard=true", "OxOxElk"),
        ("OldName=...xO...,MatchWildcard=true", "OElkxOx"),
        ("OldName=Ox,MatchSubstring=true", "ElkOxOx"),
    ],
)
def test_a_part_is_replaced_once(tmp_path, line, new):
    flags = redirects(tmp_path, f"{line},NewName=Elk", "OldName=A,NewName=B", "OldName=B,NewName=A")
    assert check("schema", "diff", *sides(tmp_path, "OxOxOx", new), *flags).findings == []


def test_a_chain_is_a_warning_with_the_direct_line(tmp_path):
    flags = redirects(tmp_path, "OldName=Lid,NewName=Cap", "OldName=Cap,NewName=Top")
    [found] = check("schema", "diff", *sides(tmp_path, "Lid", "Top"), *flags).findings
    assert (found["rule"], found["severity"]) == ("redirect-chain", "warning")
    assert found["redirect"] == '+PropertyRedirects=(OldName="Pot.Lid",NewName="Pot.Top")'


def test_migrate_swaps_two_members(tmp_path):
    file = write(tmp_path / "pot", {"A": 1, "B": 2, "TaskRecords": []})
    flags = redirects(tmp_path, "OldName=A,NewName=B", "OldName=B,NewName=A")
    assert run("migrate", file, "--in-place", *flags).code == 0
    assert json.loads(file.read_bytes()) == {"B": 1, "A": 2, "TaskRecords": []}


def test_migrate_ends_a_chain_at_the_declared_name(tmp_path):
    file = write(tmp_path / "pot", {"Lid": 4, "Top": 5})
    header = "USTRUCT() struct FPot { UPROPERTY() int32 Cap = 0; UPROPERTY() int32 Top = 0; };"
    flags = redirects(tmp_path, "OldName=Lid,NewName=Cap", "OldName=Cap,NewName=Top")
    run("migrate", file, "--in-place", *flags, *schema_of(tmp_path, header, "--root", "FPot"))
    assert json.loads(file.read_bytes()) == {"Cap": 4, "Top": 5}
