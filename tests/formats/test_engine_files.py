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
    """Return what lies at a path of EXPECTED.json in a converted file.

    Such a path goes by position where `convert` has names, and takes a soft path apart.
    """
    names_key_or_value = "key" in path or "value" in path
    for step in path:
        if isinstance(value, str):
            package_asset_and_sub_path = re.match(r"([^.]*)\.?([^:]*):?(.*)", value).groups()
            value = package_asset_and_sub_path[step]
        elif isinstance(value, dict) and isinstance(step, int):
            key, item = list(value.get("$items", value).items())[step]
            is_map_entry = names_key_or_value and key not in "XYZW"
            value = {"key": key, "value": item} if is_map_entry else item
        else:
            value = value[step]
    return value


def converted(file):
    """Return the JSON that `convert` makes of a file, parsed."""
    return json.loads(run("convert", file).data)


def change_first_scalar(data):
    """Change the first scalar of converted data in place. Return its path and its old value.

    An FText's flags and a key are passed over. For a raw value, the result is its whole object.
    """
    path, value = next(
        (path, value) for path, value in leaves(data) if path[-1] not in ("flags", "key")
    )
    parent = data
    for step in path[:-1]:
        parent = parent[step]
    if path[-1] == "$raw":
        old_raw = dict(parent)
        parent["$raw"] = "AAAA" + value
        return path[:-1], old_raw
    if isinstance(value, bool):
        parent[path[-1]] = not value
    else:
        parent[path[-1]] += "x" if isinstance(value, str) else 1
    return path, value


@pytest.mark.parametrize("name", BODIES)
def test_inspect_gives_the_header_and_the_counts(name):
    file, expected = ENGINE_FILES / name, EXPECTED[name]
    summary = check("inspect", file).summary
    assert summary["trailer_bytes"] == expected["trailer_bytes"]
    assert summary["raw_values"] == expected.get("opaque_values", 0)
    for key in expected.get("header", {}).keys() & {"engine", "class", "branch", "changelist"}:
        assert summary[key] == expected["header"][key]
    assert run("inspect", file).code == 0


@pytest.mark.parametrize("name", BODIES)
def test_convert_gives_the_values_that_other_parsers_read(name):
    data, expected = converted(ENGINE_FILES / name), EXPECTED[name]
    assert len(data) == expected["top_level_tags"]
    for known in expected["values"]:
        value = known["value"]
        without_enum_name = value.split("::")[-1] if isinstance(value, str) else value
        assert follow(data, known["path"]) == without_enum_name


@pytest.mark.parametrize("name", BODIES)
def test_a_conversion_equals_its_source_until_a_value_changes(name, tmp_path):
    file = ENGINE_FILES / name
    data = converted(file)
    same = diff(tmp_path, json.dumps(data), file.read_bytes())
    assert (same.code, same.findings) == (0, [])

    path, old_value = change_first_scalar(data)
    [finding] = diff(tmp_path, json.dumps(data), file.read_bytes()).findings
    assert finding["rule"] == "changed"
    member_names = [step for step in path if isinstance(step, str)]
    assert member_names[-1] in finding["path"]
    matches = check("inspect", file, "--path", finding["path"]).report["matches"]
    assert matches[0]["value"] == old_value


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
    structs = (
        group for group in groups if type(group.sample) is Struct and edits.can_edit(group.sample)
    )
    target = pick(structs, key=lambda group: len(group.pattern))
    depth = len(target.pattern)
    number = Scalar(77, Codec(wire=WireType("IntProperty")))
    edits.change(target, StructEdit([Insert("Spliced", number, None)]), [0])
    new = splice(edits)

    tag = Tagged(new_tags=bool(re.match(r"ue5\.[4-9]", name))).member("Spliced", 77)
    assert new.count(tag) == 1
    # Take the tag out again, and undo each size before it that has grown by its length.
    restored, grown_sizes = bytearray(new.replace(tag, b"")), 0
    for at in range(new.index(tag)):
        if restored[at] != old[at]:
            [new_size] = struct.unpack_from("<i", restored, at)
            [old_size] = struct.unpack_from("<i", old, at)
            assert new_size == old_size + len(tag)
            restored[at : at + 4] = old[at : at + 4]
            grown_sizes += 1
    assert restored == old
    assert bool(grown_sizes) == bool(depth) and grown_sizes <= depth
    [finding] = diff(tmp_path, new, old).findings
    assert (finding["rule"], finding["client"]) == ("only-on-client", 77)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "wrapper" in EXPECTED[name]])
def test_chunked_files_unpack_to_their_hashes(name):
    payload, wrapper = decompress((ENGINE_FILES / name).read_bytes(), 1 << 30)
    assert hashlib.sha256(payload).hexdigest() == EXPECTED[name]["uncompressed_sha256"]
    assert decompress(wrapper.wrap(payload), 1 << 30)[0] == payload


def test_a_header_validates_and_migrates_a_real_save(tmp_path):
    def schema(members):
        """Write the schema of a save whose data has these members, and return its path."""
        header = f"""
            USTRUCT() struct FPalWorldBaseInfoSaveData {{ GENERATED_BODY() {members} }};
            UCLASS() class UMeta : public USaveGame {{ GENERATED_BODY()
                UPROPERTY() int32 Version = 0;
                UPROPERTY() FDateTime Timestamp;
                UPROPERTY() FPalWorldBaseInfoSaveData SaveData;
            }};"""
        file = write(tmp_path / "Meta.h", header)
        return write(tmp_path / "s.json", run("schema", "generate", file, "--root", "UMeta").data)

    save, out = ENGINE_FILES / "ue5.1_unicode.sav", tmp_path / "new.sav"
    names = "UPROPERTY() FString WorldName; UPROPERTY() FString HostPlayerName;"
    current = schema(names + "UPROPERTY() int32 HostPlayerLevel = 0;")
    assert check("validate", save, "--schema", current).findings == []

    newer = schema(names + "UPROPERTY() int32 HostLevel = 0; UPROPERTY() float Gravity = 0.5f;")
    line = '+PropertyRedirects=(OldName="HostPlayerLevel",NewName="HostLevel")'
    ini = write(tmp_path / "Engine.ini", f"[CoreRedirects]\n{line}\n")
    migration = check("migrate", save, "--schema", newer, "--redirects", ini, "-o", out)
    assert migration.rules == ["filled", "renamed"]
    expected = converted(save)
    expected["SaveData"] |= {
        "HostLevel": expected["SaveData"].pop("HostPlayerLevel"),
        "Gravity": 0.5,
    }
    assert converted(out) == expected
    assert check("validate", out, "--schema", newer).findings == []
