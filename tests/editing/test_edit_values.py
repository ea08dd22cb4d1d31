"""New values are stored exactly and in the file's own way, or else refused."""

import json
import struct
import zlib

import pytest

from synthetic import encode
from synthetic.encode import Typed, i32, keyed, string
from synthetic.engines import ENGINES
from synthetic.world import fragment
from tests.support import (
    ENGINE_FILES,
    check,
    diff,
    needs_engine_files,
    refused,
    run,
    schema_of,
    write,
)
from tests.support.editing import edited, like

TICKS = 638400000000000123


def refusal(folder, old, *flags):
    """Return the result of an edit in place, which must leave the file as it was."""
    file = write(folder / "old", old)
    result = run("edit", file, "--in-place", *flags)
    assert file.read_bytes() == (
        old if isinstance(old, bytes) else json.dumps(old, indent=1).encode()
    )
    return result


def test_an_id_that_only_refers_to_an_entity(tmp_path):
    def world(hp):
        """Return entity 1, an entity that only follows entity 2, and entity 2 with this HP."""
        entities = [
            ({"UniqueID": 1}, 101),
            ({"Leader": {"UniqueID": 2}}, 100),
            ({"UniqueID": 2}, hp),
        ]
        return {
            "Entities": [
                {"Fragments": [fragment("Ident", **ident), fragment("V", HP=points)]}
                for ident, points in entities
            ]
        }

    flag = "Entities[UniqueID=2].Fragments[_structType=V].HP=1"
    assert edited(tmp_path, encode.modern(world(102)), "--set", flag)[1] == encode.modern(world(1))


@pytest.mark.parametrize(
    "spell",
    [
        lambda sub: string("/Game/Map") + string("Map") + i32(len(sub)) + sub.encode(),
        lambda sub: string("/Game/Map") + string("Map") + string(sub),
        lambda sub: string("/Game/Map.Map") + string(sub),
    ],
    ids=["5.6", "5.1", "4.27"],
)
def test_a_soft_path_is_spelled_as_the_old_one(spell, tmp_path):
    def dump(sub):
        return encode.modern({"To": Typed(("SoftObjectProperty",), lambda *_: spell(sub))})

    assert edited(tmp_path, dump("A"), "--set", "To=/Game/Map.Map:Longer")[1] == dump("Longer")


@pytest.mark.parametrize(
    "flag",
    [
        'Ammo={"Rocket":1,"rocket":2}',
        'Ammo={"A":1,"A":2}',
        "Ids=[1,1]",
        "Ids[0]=2",
        'Tags=["a","A"]',
    ],
)
def test_equal_keys_are_never_written(flag, tmp_path):
    old = {"Ammo": keyed({"Rocket": 3}), "Ids": keyed([1, 2]), "Tags": keyed(["a"])}
    refused(refusal(tmp_path, encode.modern(old), "--set", flag), flag[:3], "key")


def test_equal_keys_are_not_written_by_like_or_by_a_redirect(tmp_path):
    files = (
        write(tmp_path / "new", {"Ids": [1, 1]}),
        write(tmp_path / "old", encode.modern({"Ids": keyed([1])})),
    )
    refused(run("convert", files[0], "--like", files[1]), "key 1 twice")
    header = """UENUM() enum class EKind : uint8 { New };
        USTRUCT() struct FRoot { GENERATED_BODY() UPROPERTY() TSet<EKind> Kinds; };"""
    line = '+EnumRedirects=(OldName="EKind",ValueChanges=(("Old","New")))'
    flags = (
        *schema_of(tmp_path, header, "--root", "FRoot"),
        "--redirects",
        write(tmp_path / "r.ini", f"[CoreRedirects]\n{line}"),
    )
    refused(
        run("migrate", write(tmp_path / "old", {"Kinds": ["Old", "New"]}), "--in-place", *flags),
        "twice",
    )


@pytest.mark.parametrize("encoder", [encode.modern, encode.legacy, encode.packed])
def test_several_changes_to_one_map(encoder, tmp_path):
    def held(entries):
        return encoder({"Ammo": entries if encoder is encode.packed else keyed(entries)})

    flags = "--remove", 'Ammo["1"]', "--remove", 'Ammo["3"]', "--set", 'Ammo["2"]=200'
    assert edited(tmp_path, held({1: 10, 2: 20, 3: 30}), *flags)[1] == held({2: 200})


@pytest.mark.parametrize("encoder", [encode.modern, encode.legacy])
def test_an_enum_takes_only_its_own_values(encoder, tmp_path):
    old = encoder({"TaskType": "Wait"})
    refused(refusal(tmp_path, old, "--set", "TaskType=EOther::Run"), "EBPTaskSnapshotType")
    result, new = edited(tmp_path, old, "--set", "TaskType=ebptasksnapshottype::Run")
    assert (new, result.findings[0]["new"]) == (encoder({"TaskType": "Run"}), "Run")


@pytest.mark.parametrize("encoder", [encode.modern, encode.plain_json, encode.packed])
def test_an_integer_that_went_through_a_double(encoder, tmp_path):
    old = encoder({"When": TICKS, "All": [TICKS, TICKS + 10**6], "Gold": 1})
    rounded = {"When": float(TICKS), "All": [float(TICKS), float(TICKS + 10**6)], "Gold": 1}
    assert like(tmp_path, old, rounded) == old
    other = write(tmp_path / "other", rounded | {"When": 7e17})
    refused(run("convert", other, "--like", tmp_path / "old"), "When", "all its digits")
    refused(refusal(tmp_path, old, "--set", "When=7e17"), "all its digits")


def test_a_note_gives_the_value_as_stored(tmp_path):
    result, new = edited(
        tmp_path, '{"Speed": "NaN", "Name": "12"}', "--set", "Speed=2.5", "--set", "Name=13"
    )
    assert (new, [note["new"] for note in result.findings]) == (
        b'{"Speed": 2.5, "Name": "13"}',
        [2.5, "13"],
    )
    old = encode.modern({"Rows": [{"Health": 1.0}, {"Health": 1.0}]})
    result, _ = edited(tmp_path, old, "--remove", "Rows[0]", "--set", "Rows[1].Health=16777217")
    assert (result.findings[0]["new"], result.findings[0]["message"]) == (
        16777216,
        "1.0 becomes 16777216.0",
    )


@pytest.mark.parametrize("code", ["<i", "<q", "<3sxq"])
@pytest.mark.parametrize("command", ["edit", "migrate", "convert"])
def test_sizes_in_a_skipped_header_follow_the_data(command, code, tmp_path):
    def header(packed, plain):
        lead = [b"abc"] if "s" in code else []
        return struct.pack(code, *lead, len(plain)) + i32(7) + i32(len(packed))

    plain = b'{"Points": 0, "Unused": "some more text"}'
    old = header(packed := zlib.compress(plain), plain) + packed
    file, offset = write(tmp_path / "old", old), len(old) - len(packed)
    arguments = {
        "edit": (file, "--remove", "Unused"),
        "migrate": (file, "--drop", "Unused"),
        "convert": (write(tmp_path / "wanted", {"Points": 0}), "--like", file),
    }
    result = run(command, *arguments[command], "--offset", offset, "-o", tmp_path / "new")
    new = (tmp_path / "new").read_bytes()
    assert new[:offset] == header(new[offset:], b'{"Points": 0}')
    assert f"from {len(plain)} to 13" in result.out + result.err


@pytest.mark.parametrize(
    "header",
    [
        lambda size: i32(size) + b"\1" + i32(size) + b"abc",
        lambda size: i32(size) + i32(1),  # 256 again at byte 3
        lambda size: struct.pack("<qi", size, 1),  # and at byte 7
    ],
    ids=["an unaligned one too", "int32", "int64"],
)
def test_each_size_follows_and_nothing_that_overlaps_one(header, tmp_path):
    old, new = (b'{"N": %d}' % number + b" " * 248 for number in (1, 100))
    flags = "--offset", len(header(0)), "--set", "N=100"
    assert edited(tmp_path, header(256) + old, *flags)[1] == header(258) + new


SAVE = """
USTRUCT() struct FKit { GENERATED_BODY() UPROPERTY() TSet<int32> Slots = {1, 2}; };
UCLASS() class USlot : public USaveGame { GENERATED_BODY()
    UPROPERTY() int32 Gold = 0;
    UPROPERTY() TMap<FString, int32> Ammo = {{TEXT("Bullet"), 30}, {TEXT("Shell"), 5}};
    UPROPERTY() FKit Kit;
};"""


def save(**members):
    """Return a save of engine 5.6 that has Gold and these members."""
    engine = ENGINES["5.6"]
    return engine.file(engine.body({"Gold": 5} | members)[:-9])


def ammo(entries, *removed):
    """Return the map Ammo as a save holds it: entries that are added, and keys that are removed."""
    return keyed(entries, removed, like={"": 0})


@pytest.fixture
def saves(tmp_path):
    """Return the flags for a schema in which a map and a set have class defaults."""
    write(tmp_path / "Demo/Demo.Build.cs", "")
    return schema_of(tmp_path / "Demo", SAVE, "--root", "USlot")


@pytest.mark.parametrize(
    ("old", "flags", "new"),
    [
        ({}, ["--set=Ammo={}"], {"Ammo": ammo({}, "Bullet", "Shell")}),
        ({}, ['--set=Ammo["Shell"]=6'], {"Ammo": ammo({"Shell": 6})}),
        ({}, ["--set=Kit.Slots=[2,3]"], {"Kit": {"Slots": keyed([3], [1])}}),
        (
            {"Ammo": ammo({"Rocket": 3})},
            ['--remove=Ammo["Bullet"]'],
            {"Ammo": ammo({"Rocket": 3}, "Bullet")},
        ),
        (
            {"Ammo": ammo({"Rocket": 3}, "Bullet")},
            ["--set=Ammo[*]=5"],
            {"Ammo": ammo({"Rocket": 5}, "Bullet")},
        ),
        (
            {"Ammo": ammo({"Rocket": 3})},
            ['--remove=Ammo["Rocket"]', '--set=Ammo["Bullet"]=3'],
            {"Ammo": ammo({"Bullet": 3})},
        ),
        (
            {"Kit": {"Slots": keyed([3, 4])}},
            ["--remove=Kit.Slots[0]", "--remove=Kit.Slots[2]"],
            {"Kit": {"Slots": keyed([4], [1])}},
        ),
        (
            {"Ammo": ammo({"Rocket": 3})},
            ['--keep=Ammo["Rocket"]', '--set=Ammo["Rocket"]=4'],
            {"Ammo": ammo({"Rocket": 4}, "Bullet", "Shell")},
        ),
    ],
)
def test_a_saves_map_is_a_change_to_its_default(old, flags, new, saves, tmp_path):
    assert edited(tmp_path, save(**old), *flags, *saves)[1] == save(**new)


def test_a_saves_map_reads_as_the_game_would_load_it(saves, tmp_path):
    delta = save(Ammo=ammo({"Rocket": 3}, "shell"))
    loaded = {"Gold": 5, "Ammo": {"Bullet": 30, "Rocket": 3}}
    assert diff(tmp_path, loaded, delta, *saves).findings == []
    assert diff(tmp_path, delta, loaded, *saves).findings == []
    assert json.loads(run("convert", tmp_path / "client", *saves).data) == loaded
    assert like(tmp_path, delta, loaded, *saves) == delta
    as_stored = run("convert", tmp_path / "client").data
    assert diff(tmp_path, as_stored, delta, *saves).findings == []
    assert diff(tmp_path, delta, save(Ammo=ammo({"Rocket": 3})), *saves).rules == ["only-on-server"]
    dump = encode.modern({"Gold": 5, "Ammo": ammo({"Rocket": 3})})
    assert diff(tmp_path, dump, loaded, *saves).places == [("only-on-server", 'Ammo["Bullet"]')]


def test_migrate_fills_a_saves_map_with_an_empty_change(saves, tmp_path):
    file = write(tmp_path / "save", save())
    assert run("migrate", file, "--in-place", *saves).code == 0
    assert file.read_bytes() == save(Ammo=ammo({}), Kit={"Slots": keyed([], like=[0])})


def test_a_map_that_is_left_out_loses_no_key(saves, tmp_path):
    refused(refusal(tmp_path, save(), "--remove", 'Ammo["Bullet"]', *saves), "Ammo", "--set")


@pytest.mark.parametrize(
    "flag",
    [
        'Ammo=[{"key":"x","value":1},{"key":"X","value":2}]',
        'Ammo={"$removed":["Shell"],"$items":[{"key":"x","value":1},{"key":"X","value":2}]}',
        "Kit.Slots=[5,5]",
        "Kit.Slots=[1,1,2]",
        "Kit.Slots[0]=2",
    ],
)
@pytest.mark.parametrize("old", [{}, {"Ammo": ammo({"Rocket": 3}), "Kit": {"Slots": keyed([3])}}])
def test_a_change_to_a_default_does_not_merge_equal_keys(old, flag, saves, tmp_path):
    refused(refusal(tmp_path, save(**old), "--set", flag, *saves), flag[:3], "twice")


@pytest.mark.parametrize(
    ("drops", "new"),
    [
        (['Ammo["Rocket"]'], ammo({"Mine": 1}, "Shell")),
        (['Ammo["Rocket"]', 'Ammo["Bullet"]'], ammo({"Mine": 1}, "Bullet", "Shell")),
        (["Ammo[*]"], ammo({}, "Bullet", "Shell")),
    ],
)
def test_migrate_drops_what_the_game_would_load(drops, new, saves, tmp_path):
    kit = {"Slots": keyed([3])}
    file = write(tmp_path / "save", save(Ammo=ammo({"Rocket": 3, "Mine": 1}, "Shell"), Kit=kit))
    flags = *saves, *(f"--drop={drop}" for drop in drops)
    assert set(check("migrate", file, "--in-place", *flags).rules) == {"dropped"}
    assert file.read_bytes() == save(Ammo=new, Kit=kit)
    assert check("migrate", file, "--check", *flags).code == 0


def test_changes_in_and_beside_an_entry(tmp_path):
    header = """USTRUCT() struct FEntry { GENERATED_BODY() UPROPERTY() int32 N = 0; };
    UCLASS() class USlot : public USaveGame { GENERATED_BODY()
        UPROPERTY() int32 Gold = 0;
        UPROPERTY() TMap<FString, FEntry> Bags = {{TEXT("A"), FEntry()}};
    };"""
    schema = schema_of(tmp_path, header, "--root", "USlot")
    old = save(Bags=keyed({"B": {"N": 1, "Old": 2}, "C": {"N": 3}}))
    flags = "--remove", 'Bags["B"].Old', *schema
    assert edited(tmp_path, old, *flags)[1] == save(Bags=keyed({"B": {"N": 1}, "C": {"N": 3}}))
    new = edited(tmp_path, old, *flags, "--remove", 'Bags["C"]', "--set", 'Bags["B"].N=7')[1]
    assert new == save(Bags=keyed({"B": {"N": 7}}))


ABSENT = """
USTRUCT() struct FIn { GENERATED_BODY() UPROPERTY() int32 N = 0; UPROPERTY() int32 K = 0; };
USTRUCT() struct FRoot { GENERATED_BODY()
    UPROPERTY() int32 Lives = 3;
    UPROPERTY() FIn A;
    UPROPERTY() FIn B;
    UPROPERTY() TArray<FIn> L;
};"""


@pytest.mark.parametrize(
    ("flags", "new"),
    [
        (["--set=A.N=1", "--set=Lives=2"], {"A": {"N": 1, "K": 0}, "Lives": 2}),
        (["--set=A.N=1", "--set=B.N=2"], {"A": {"N": 1, "K": 0}, "B": {"N": 2, "K": 0}}),
        (["--remove=L[*].N", "--set=L[1].K=2"], {"L": [{"K": 1}, {"K": 2}]}),
    ],
)
def test_absent_members_are_not_one_place(flags, new, tmp_path):
    old, schema = {"L": [{"N": 1, "K": 1}, {}]}, schema_of(tmp_path, ABSENT, "--root", "FRoot")
    assert json.loads(edited(tmp_path, old, *flags, *schema)[1]) == old | new
    refused(refusal(tmp_path, old, "--set=A.N=1", "--set=A={}", *schema), "same value")


def test_large_integers_that_went_through_doubles(tmp_path):
    def dump(times, named, by_time):
        records = [{"At": time} for time in times]
        return encode.modern({"L": times, "R": records, "M": keyed(named), "K": keyed(by_time)})

    a, b, c = TICKS, TICKS + 1000, TICKS + 5000
    wanted = {
        "L": [float(b), float(c)],
        "R": [{"At": float(b)}, {"At": float(c)}],
        "M": {"a": float(a), "new": 1},
        "K": [{"key": float(a), "value": 2}, {"key": 3, "value": 4}],
    }
    new = like(tmp_path, dump([a, b, c], {"a": a}, {a: 1}), wanted)
    assert new == dump([b, c], {"a": a, "new": 1}, {a: 2, 3: 4})
    twins = write(tmp_path / "old", encode.modern({"L": [a, a + 1]}))
    refused(run("convert", write(tmp_path / "new", {"L": [float(a)]}), "--like", twins), "rounded")


@needs_engine_files
def test_instanced_structs_that_the_engine_wrote(tmp_path):
    old = (ENGINE_FILES / "ue5_headerless_instanced.bin").read_bytes()
    data = json.loads(run("convert", write(tmp_path / "old", old)).data)
    first, second = data["CustomPayload"].values()
    assert [payload["_structType"] for payload in (first, second)] == list(data["CustomPayload"])
    assert (first["m_SlotName"], second["m_MapName"]) == ("G1R-002", "MainMap")
    assert check("inspect", tmp_path / "old").summary["raw_values"] == 0
    assert (diff(tmp_path, data, old).findings, like(tmp_path, old, data)) == ([], old)

    # The map's tag, the instanced struct and the string's tag each measure the longer text.
    expected, at = (
        bytearray(old.replace(string("MainMap"), string("MainMap_2"))),
        old.index(string("MainMap")),
    )
    path = string(second["_structType"])
    for size_at in (old.index(b"StructUtils\0") + 16, old.rindex(path) + len(path), at - 5):
        expected[size_at : size_at + 4] = i32(struct.unpack_from("<i", old, size_at)[0] + 2)
    assert edited(tmp_path, old, "--set", "**.m_MapName=MainMap_2")[1] == expected

    without = like(tmp_path, old, {"CustomPayload": {first["_structType"]: first}})
    header = f"USTRUCT() struct FSaveGamePublicData {{ GENERATED_BODY() {_declared(second)} }};"
    assert like(tmp_path, without, data, *schema_of(tmp_path, header)) == old


def _declared(members):
    """Return the C++ declarations for the members of the engine-written instanced struct."""

    def cpp(name, value):
        """Return the C++ type of a member, by its name or else by its value."""
        kinds = {bool: "bool", int: "int32", float: "double", str: "FString", list: "TArray<uint8>"}
        is_object = name.endswith(("Preset", "Settings"))
        if name == "m_Date":
            return "FDateTime"
        return "UObject*" if is_object else kinds[type(value)]

    return " ".join(
        f"UPROPERTY() {cpp(name, value)} {name};"
        for name, value in members.items()
        if name != "_structType"
    )


@pytest.mark.parametrize("encoder", [encode.modern, encode.legacy])
@pytest.mark.parametrize("ids", [[1, 2, 3], [0, 2], [2], [5, 1, 6, 2, 7]])
def test_a_set_gains_and_loses_items(encoder, ids, tmp_path):
    def held(some):
        return encoder({"Box": {"Ids": keyed(some)}})

    assert edited(tmp_path, held([1, 2]), f"--set=Box.Ids={ids}")[1] == held(ids)
