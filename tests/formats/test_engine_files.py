"""Files that the engine wrote, against values that other parsers read from them."""

import hashlib
import json
import re
import struct

import pytest

import mbsnap
from mbsnap.editing.edits import Edits
from mbsnap.editing.splice import splice
from mbsnap.formats.compression import decompress
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.values.model import Codec, Scalar, Struct
from mbsnap.values.wire import WireType
from synthetic.encode import Tagged
from tests.support import ENGINE_FILES, check, diff, needs_engine_files, run, write
from tests.support.engine_files import BODIES, EXPECTED, leaves

pytestmark = needs_engine_files


def follow(value, path):
    """EXPECTED.json goes by position where convert has names, and has soft paths in parts."""
    for step in path:
        if isinstance(value, str):
            value = re.match(r"([^.]*)\.?([^:]*):?(.*)", value).groups()[step]
        elif isinstance(value, dict) and isinstance(step, int):
            key, item = list(value.get("$items", value).items())[step]
            value = (
                {"key": key, "value": item}
                if {"key", "value"} & set(path) and key not in "XYZW"
                else item
            )
        else:
            value = value[step]
    return value


@pytest.mark.parametrize("name", BODIES)
def test_reads_converts_and_diffs(name, tmp_path):
    file, expected = ENGINE_FILES / name, EXPECTED[name]
    summary = check("inspect", file).summary
    assert summary["trailer_bytes"] == expected["trailer_bytes"]
    assert summary["raw_values"] == expected.get("opaque_values", 0)
    for key in expected.get("header", {}).keys() & {"engine", "class", "branch", "changelist"}:
        assert summary[key] == expected["header"][key]
    assert run("inspect", file).code == 0

    converted = json.loads(run("convert", file).data)
    assert len(converted) == expected["top_level_tags"]
    for known in expected["values"]:
        value = known["value"]
        assert follow(converted, known["path"]) == (
            value.split("::")[-1] if isinstance(value, str) else value
        )

    same = diff(tmp_path, json.dumps(converted), file.read_bytes())
    assert (same.code, same.findings) == (0, [])

    path, value = next(leaf for leaf in leaves(converted) if leaf[0][-1] not in ("flags", "key"))
    parent = converted
    for step in path[:-1]:
        parent = parent[step]
    if path[-1] == "$raw":
        parent["$raw"], path, value = "AAAA" + value, path[:-1], dict(parent)
    elif isinstance(value, bool):
        parent[path[-1]] = not value
    else:
        parent[path[-1]] += "x" if isinstance(value, str) else 1
    [found] = diff(tmp_path, json.dumps(converted), file.read_bytes()).findings
    assert found["rule"] == "changed"
    assert [step for step in path if isinstance(step, str)][-1] in found["path"]
    assert check("inspect", file, "--path", found["path"]).report["matches"][0]["value"] == value


@pytest.mark.parametrize("name", ["ue4.27_maps.sav", "ue5.4_enum-map.sav", "ue5.1_unicode.sav"])
def test_converts_to_msgpack(name, tmp_path):
    assert run("convert", ENGINE_FILES / name, "-o", tmp_path / "out.msgpack").code == 0
    assert check("diff", tmp_path / "out.msgpack", ENGINE_FILES / name).findings == []


@pytest.mark.parametrize("name", BODIES)
def test_the_encoder_writes_what_was_read(name):
    document = mbsnap.load(ENGINE_FILES / name).document
    root = document.value
    assert root.codec.write(root) == document.source.data[root.start : root.end]


@pytest.mark.parametrize("pick", [min, max], ids=["root", "deepest"])
@pytest.mark.parametrize("name", BODIES)
def test_a_splice_changes_only_the_tag_and_the_enclosing_sizes(name, pick, tmp_path):
    old = (ENGINE_FILES / name).read_bytes()
    snapshot = mbsnap.load(ENGINE_FILES / name)
    edits = Edits(snapshot.document)
    groups = snapshot.root.group.walk()
    structs = (one for one in groups if type(one.sample) is Struct and edits.can_edit(one.sample))
    target = pick(structs, key=lambda group: len(group.pattern))
    number, depth = Scalar(77, Codec(wire=WireType("IntProperty"))), len(target.pattern)
    edits.change(target, StructEdit([Insert("Spliced", number, None)]), [0])
    new = splice(edits)

    tag = Tagged(new_tags=bool(re.match(r"ue5\.[4-9]", name))).member("Spliced", 77)
    assert new.count(tag) == 1
    restored, sizes = bytearray(new.replace(tag, b"")), 0
    for at in range(new.index(tag)):
        if restored[at] != old[at]:
            assert struct.unpack_from("<i", restored, at)[0] == struct.unpack_from("<i", old, at)[
                0
            ] + len(tag)
            restored[at : at + 4], sizes = old[at : at + 4], sizes + 1
    assert restored == old
    assert bool(sizes) == bool(depth) and sizes <= depth
    [found] = diff(tmp_path, new, old).findings
    assert (found["rule"], found["client"]) == ("only-on-client", 77)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "wrapper" in EXPECTED[name]])
def test_chunked_files_unpack_to_their_hashes(name):
    payload, wrapper = decompress((ENGINE_FILES / name).read_bytes(), 1 << 30)
    assert hashlib.sha256(payload).hexdigest() == EXPECTED[name]["uncompressed_sha256"]
    assert decompress(wrapper.wrap(payload), 1 << 30)[0] == payload


def test_a_header_validates_and_migrates_a_real_save(tmp_path):
    def schema(members):
        header = f"""
            USTRUCT() struct FPalWorldBaseInfoSaveData {{ GENERATED_BODY() {members} }};
            UCLASS() class UMeta : public USaveGame {{ GENERATED_BODY()
                UPROPERTY() int32 Version = 0;
                UPROPERTY() FDateTime Timestamp;
                UPROPERTY() FPalWorldBaseInfoSaveData SaveData;
            }};"""
        write(tmp_path / "Meta.h", header)
        return write(
            tmp_path / "s.json",
            run("schema", "generate", tmp_path / "Meta.h", "--root", "UMeta").data,
        )

    save, out = ENGINE_FILES / "ue5.1_unicode.sav", tmp_path / "new.sav"
    names = "UPROPERTY() FString WorldName; UPROPERTY() FString HostPlayerName;"
    assert (
        check(
            "validate", save, "--schema", schema(names + "UPROPERTY() int32 HostPlayerLevel = 0;")
        ).findings
        == []
    )

    newer = schema(names + "UPROPERTY() int32 HostLevel = 0; UPROPERTY() float Gravity = 0.5f;")
    line = '+PropertyRedirects=(OldName="HostPlayerLevel",NewName="HostLevel")'
    ini = write(tmp_path / "Engine.ini", f"[CoreRedirects]\n{line}\n")
    assert check("migrate", save, "--schema", newer, "--redirects", ini, "-o", out).rules == [
        "filled",
        "renamed",
    ]
    expected = json.loads(run("convert", save).data)
    expected["SaveData"] |= {
        "HostLevel": expected["SaveData"].pop("HostPlayerLevel"),
        "Gravity": 0.5,
    }
    assert json.loads(run("convert", out).data) == expected
    assert check("validate", out, "--schema", newer).findings == []
