"""Moves, retypes and drops, in every format."""

import json
import random
import struct

import pytest

from synthetic import encode
from synthetic.encode import Tagged, i32, string
from synthetic.upgrade import MOVES, NEW_HEADER, OLD_HEADER, REDIRECTS, release
from synthetic.world import find_fragment, fragment
from tests.support import check, refused, run, schema_of, write

ENCODERS = {
    name: encode.ENCODERS[name] for name in ("json", "unreal-json", "msgpack", "legacy", "modern")
}
every_format = pytest.mark.parametrize("encoder", ENCODERS.values(), ids=list(ENCODERS))


def repeated(flag, values):
    return [word for value in values for word in (flag, value)]


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    """Return the flags that migrate a world "up" to the new release, and "down" again."""

    def towards(header, names, moves, drops):
        """Return the flags for one direction: --schema, --redirects, the moves and the drops."""
        folder = tmp_path_factory.mktemp("release")
        return (
            *schema_of(folder, header, "--root", "FWorld"),
            *("--redirects", write(folder / "r.ini", REDIRECTS.format(*names))),
            *repeated("--move", map("=".join, moves)),
            *repeated("--drop", (f"Entities[*].{name}" for name in drops)),
        )

    back = [move[::-1] for move in MOVES.items()]
    return {
        "up": towards(NEW_HEADER, ("Frags", "Kills"), MOVES.items(), ["Legacy"]),
        "down": towards(OLD_HEADER, ("Kills", "Frags"), back, ["Collider", "Morale"]),
    }


def data(file):
    return json.loads(run("convert", file).data)


@pytest.mark.parametrize("entities", [3, 60])
@pytest.mark.parametrize("name", encode.ENCODERS)
def test_a_world_goes_up_and_back(name, entities, flags, tmp_path):
    old, new = (encode.ENCODERS[name](release(entities, is_new)) for is_new in (False, True))
    file, is_binary = write(tmp_path / "world", old), name not in ("json", "unreal-json", "msgpack")
    needed = check("migrate", file, "--check", *flags["up"])
    result = check("migrate", file, "--in-place", *flags["up"])
    rules = ["dropped", "filled", "relocated", "relocated", "renamed"]
    if is_binary:
        rules.append("retyped")
    assert (result.rules, needed.rules) == (rules, ["needs-migration"] * len(rules))
    assert {note["count"] for note in result.findings} == {entities}
    assert file.read_bytes() == new if is_binary else data(file) == data(write(tmp_path / "n", new))
    again = check("migrate", file, "--check", *flags["up"])
    assert (again.code, set(again.rules)) == (0, {"unused-move", "unused-drop"})
    assert run("migrate", file, "--in-place", *flags["down"]).code == 0
    assert file.read_bytes() == old if is_binary else data(file) == data(write(tmp_path / "o", old))


@every_format
def test_a_stranded_value_gets_the_flag_to_paste(encoder, flags, tmp_path):
    file = write(tmp_path / "world", encoder(release(3, is_new=False)))
    result = check("migrate", file, "--in-place", *flags["up"][:4])
    assert (result.code, file.read_bytes()) == (1, encoder(release(3, is_new=False)))
    found = result.findings
    pasted = [
        error["message"].partition("--move ")[2]
        for error in found
        if error["rule"] == "possible-move"
    ]
    assert [text.lower() for text in pasted] == [
        f'"{old}={new}"'.lower() for old, new in MOVES.items()
    ]
    run(
        "migrate",
        file,
        "--in-place",
        *flags["up"][:4],
        *repeated("--move", (quoted[1:-1] for quoted in pasted)),
    )
    entity = json.loads(run("convert", file, *flags["up"][:2]).data)["Entities"][1]
    assert (entity["Collider"]["Radius"], "Radius" in entity) == (31.25, False)


@pytest.mark.parametrize("is_rooted", [True, False])
def test_schema_diff_suggests_the_moves_and_takes_them(is_rooted, flags, tmp_path):
    headers = write(tmp_path / "old.h", OLD_HEADER), write(tmp_path / "new.h", NEW_HEADER)
    sides = (flags["down"][1], flags["up"][1]) if is_rooted else headers
    found = check("schema", "diff", *sides).findings
    pasted = [
        change["message"].partition("--move ")[2][1:-1]
        for change in found
        if change["rule"] == "possible-move"
    ]
    assert not is_rooted or pasted == list(map("=".join, MOVES.items()))
    for moves in (pasted, map("=".join, MOVES.items())):
        places = check("schema", "diff", *sides, *repeated("--move", moves)).places
        assert [path for rule, path in places if rule == "relocated"] == [
            "FEntityRecord.Radius",
            "FTeam.Banner",
        ]
        assert [path for rule, path in places if rule == "member-removed"] == [
            "FEntityRecord.Legacy",
            "FStatistics.Frags",
        ]


HEADER = """USTRUCT() struct FBody { UPROPERTY() int32 Size = 4; UPROPERTY() int32 Mass = 9; };
    USTRUCT() struct FKit { UPROPERTY() int32 Size = 1; UPROPERTY() FString Label = "new"; };
    USTRUCT() struct FUnit { UPROPERTY() FBody Body; UPROPERTY(Transient) FKit Kit;
        UPROPERTY() TArray<FInstancedStruct> Fragments; };"""


def migrated(folder, old, *flags, header=HEADER):
    """Migrate in place, by the header's schema if there is one. Return the result and the bytes."""
    file = write(folder / "file", old)
    schema = schema_of(folder, header, "--root", "FUnit") if header else ()
    result = check("migrate", file, "--in-place", *flags, *schema)
    return result, file.read_bytes()


@every_format
@pytest.mark.parametrize(
    ("there", "rule"), [(4, "relocated"), (7, "relocated"), (8, "move-conflict")]
)
def test_both_places_hold_a_value(encoder, there, rule, tmp_path):
    old = encoder({"Size": 7, "Body": {"Size": there, "Mass": 1}, "Fragments": []})
    result, new = migrated(tmp_path, old, "--move", "Size=Body.Size")
    expected = (
        encoder({"Body": {"Size": 7, "Mass": 1}, "Fragments": []}) if rule == "relocated" else old
    )
    assert (result.rules, new) == ([rule], expected)


@every_format
def test_a_missing_fragment_is_made_from_its_defaults(encoder, tmp_path):
    body = {"Body": {"Size": 1, "Mass": 1}}
    old = encoder(body | {"Fragments": [fragment("Old", Size=7)]})
    move = "Fragments[_structType=Old].Size=Fragments[_structType=Kit].Size"
    new = migrated(tmp_path, old, "--move", move, "--drop", "Fragments[_structType=Old]")[1]
    assert new == encoder(body | {"Fragments": [fragment("Kit", Size=7, Label="new")]})


@every_format
def test_a_number_becomes_a_struct_of_its_name(encoder, tmp_path):
    rest = {"Fragments": [], "Kit": {"Size": 1, "Label": ""}}  # whose tag gives the package
    new = migrated(tmp_path, encoder({"Body": 7} | rest), "--move", "Body=Body.Size")[1]
    assert new == encoder({"Body": {"Size": 7, "Mass": 9}} | rest)
    assert migrated(tmp_path, new, "--move", "Body=Body.Size")[1] == new
    assert migrated(tmp_path, new, "--move", "Body.Size=Body", header="")[0].rules == [
        "move-conflict"
    ]


@every_format
@pytest.mark.parametrize(
    "value", [True, "é text", [{"Q": 1}, {"Q": 2}], {"X": 1.0, "Y": -0.0, "Z": 3.5}, b"\1\2"]
)
def test_any_value_moves_between_lists(encoder, value, tmp_path, monkeypatch):
    monkeypatch.setitem(encode.STRUCTS, "LongerName", "M")
    value = list(value) if isinstance(value, bytes) and "json" in encoder.__name__ else value
    old = {
        "A": [{"UniqueID": n, "M": value} for n in (1, 2)],
        "B": [{"UniqueID": n} for n in (2, 1)],
    }
    new = {
        "A": [{"UniqueID": n} for n in (1, 2)],
        "B": [{"UniqueID": n, "LongerName": value} for n in (2, 1)],
    }
    _, written = migrated(tmp_path, encoder(old), "--move", "A[*].M=B[*].LongerName", header="")
    assert written == encoder(new)


def test_a_binary_parent_needs_a_schema(tmp_path):
    file = write(tmp_path / "file", encode.modern({"Size": 1}))
    refused(run("migrate", file, "--check", "--move", "Size=Body.Size"), "--schema")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--move", "A"), "FROM=TO"),
        (("--move", "A[*].B=C.B"), "wildcards"),
        (("--move", "A.B=A[0]"), "member's name"),
        (("--drop", "A[0]"), "edit --remove"),
    ],
)
def test_a_wrong_flag(flags, words, tmp_path):
    refused(run("migrate", write(tmp_path / "file", {}), "--check", *flags), words)


def test_the_config_has_moves_and_drops(tmp_path):
    write(tmp_path / "mbsnap.toml", 'drop = ["Junk"]\n[moves]\n"A" = "B.A"')
    file = write(tmp_path / "file", '{\n  "A": 1.50, // kept\n  "Junk": [1]\n}')
    assert run("migrate", file, "--in-place", cwd=tmp_path).code == 0
    assert "// kept" in file.read_text() and '"A": 1.50' in file.read_text()
    assert data(file) == {"B": {"A": 1.5}}


CODES = {
    "int32": ("Int", "i"),
    "int64": ("Int64", "q"),
    "uint8": ("Byte", "B"),
    "float": ("Float", "f"),
    "double": ("Double", "d"),
}


def holding(style, container, number, value):
    """Return the binary member A, declared as `container`, with the value as such a number."""
    kind, data = (f"{CODES[number][0]}Property",), struct.pack("<" + CODES[number][1], value)
    name = ("NameProperty",)
    own = (*kind, ("None",)) if number == "uint8" and not style.new_tags else kind
    if container == "{} A[2]":
        return b"".join(style.tag("A", own, len(data), index=at) + data for at in (0, 1))
    kind, data = {
        "{} A": (own, data),
        "TArray<{}> A": (("ArrayProperty", kind), i32(2) + data * 2),
        "TSet<{}> A": (("SetProperty", kind), i32(0) + i32(1) + data),
        "TMap<FName, {}> A": (("MapProperty", name, kind), i32(0) + i32(1) + string("k") + data),
        "TMap<{}, FName> A": (("MapProperty", kind, name), i32(0) + i32(1) + data + string("v")),
    }[container]
    return style.tag("A", kind, len(data)) + data


@pytest.mark.parametrize("style", [Tagged(), Tagged(new_tags=True)], ids=["legacy", "modern"])
@pytest.mark.parametrize(
    "container",
    ["{} A", "{} A[2]", "TArray<{}> A", "TSet<{}> A", "TMap<FName, {}> A", "TMap<{}, FName> A"],
)
@pytest.mark.parametrize(
    ("old", "new"), [("int32", "float"), ("uint8", "int64"), ("double", "uint8")]
)
def test_retyping(style, container, old, new, tmp_path):
    header = f"USTRUCT() struct FUnit {{ UPROPERTY() {container.format(new)}; }};"
    before, after = (
        holding(style, container, number, 75) + string("None") for number in (old, new)
    )
    result, written = migrated(tmp_path, before, header=header)
    assert (result.rules, written) == (["retyped"], after)


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("int32", 2**24 + 1, "float"),
        ("double", 0.1, "float"),
        ("float", 1.5, "int32"),
        ("float", -0.0, "int32"),
        ("int32", 256, "uint8"),
    ],
)
@pytest.mark.parametrize("container", ["{} A", "TArray<{}> A"])
def test_a_number_that_would_change_is_an_error(container, old, value, new, tmp_path):
    header = f"USTRUCT() struct FUnit {{ UPROPERTY() {container.format(new)}; }};"
    before = holding(Tagged(new_tags=True), container, old, value) + string("None")
    result, written = migrated(tmp_path, before, header=header)
    assert (set(result.rules), written) == ({"schema"}, before)


@every_format
def test_edits_reach_into_byte_arrays(encoder, flags, tmp_path):
    def held(is_new):
        inner = encode.modern({"Parts": [fragment("World", **release(20, is_new))]}) + bytes(4)
        return encoder({"Data": list(inner) if "json" in encoder.__name__ else inner, "After": 1})

    header = f"""{NEW_HEADER} USTRUCT() struct FUnit {{
        UPROPERTY() TArray<uint8> Data; UPROPERTY() int32 After = 0;
        UPROPERTY(Transient) FInstancedStruct Any; }};"""
    moves = (f"**.{old}=**.{new}" for old, new in MOVES.items())
    more = *flags["up"][2:4], *repeated("--move", moves), "--drop", "**.Legacy"
    assert migrated(tmp_path, held(False), *more, header=header)[1] == held(True)


@pytest.mark.parametrize("new_name", ["Body.Size", "Unit.Body.Size", "/Script/Demo.Unit.Body.Size"])
def test_a_redirect_cannot_move(new_name, tmp_path):
    ini = write(
        tmp_path / "r.ini",
        f'[CoreRedirects]\n+PropertyRedirects=(OldName="Unit.Big",NewName="{new_name}")',
    )
    flags = "--redirects", ini, *schema_of(tmp_path, HEADER, "--root", "FUnit")
    refused(run("migrate", write(tmp_path / "file", {"Big": 1}), "--check", *flags), "--move")


def test_a_batch_sums_the_same_note(flags, tmp_path):
    for number in range(3):
        write(tmp_path / f"{number}.bin", encode.modern(release(2, False, number)))
    text = run("migrate", tmp_path, "--dry-run", *flags["up"]).out
    assert text.count("Morale") == 1 and "gets its default, 3 (6 records in 3 files)" in text


@every_format
def test_a_move_that_makes_room_is_made_once(encoder, tmp_path):
    moves, rest = ("--move", "Body.Mass=Body.Size", "--move", "Weight=Body.Mass"), {"Fragments": []}
    new = migrated(tmp_path, encoder({"Weight": 10, "Body": {"Mass": 4}} | rest), *moves)[1]
    assert new == encoder({"Body": {"Size": 4, "Mass": 10}} | rest)
    assert migrated(tmp_path, new, *moves)[1] == new


@every_format
def test_two_moves_into_one_struct_keep_the_declared_order(encoder, tmp_path):
    old = encoder({"M": 2, "S": 1, "Body": {}, "Fragments": []})
    new = migrated(tmp_path, old, "--move", "M=Body.Mass", "--move", "S=Body.Size")[1]
    assert new.lower().index(b"size") < new.lower().index(b"mass")


@pytest.mark.parametrize(
    ("target", "near"), [("Body.Sise", "Size"), ("Fragments[_structType=Kitt].Size", "Kit")]
)
def test_a_mistyped_target(target, near, tmp_path):
    result, _ = migrated(tmp_path, {"Old": 1, "Fragments": []}, "--move", f"Old={target}")
    refused(result, f"did you mean {near}?")


@pytest.mark.parametrize("encoder", [encode.unreal_json, encode.packed, encode.modern])
def test_a_drop_reaches_each_of_several_lists_of_one_size_and_shape(encoder, tmp_path):
    def squads(**more):
        units = [{"UniqueID": uid, **more} for uid in range(1000, 1450)]
        return encoder({"Squads": [{"Units": units[at : at + 150]} for at in (0, 150, 300)]})

    old, drop = write(tmp_path / "old", squads(Junk=1)), "Squads[*].Units[*].Junk"
    assert run("migrate", old, "-o", tmp_path / "new", "--drop", drop).code == 0
    assert (tmp_path / "new").read_bytes() == squads()


def irregular(entities, is_new):
    """Return a world with entities of several shapes, whose members vary in size."""
    payload, rng = release(entities, is_new), random.Random(1)
    for entity in payload["Entities"]:
        rng.shuffle(fragments := entity["Fragments"])
        for name in rng.sample(["Health", "Moving", "Debuffing", "Statistics"], rng.randrange(3)):
            fragments.remove(find_fragment(entity, name))
        find_fragment(entity, "Naming")["Callsign"] = rng.choice(
            ["", "é", "战" * rng.randrange(99)]
        )
        if rng.random() < 0.3:
            entity |= {"bElite": rng.random() < 0.5, "Motto": "x" * rng.randrange(99)}
    return payload


@pytest.mark.parametrize("encoder", [encode.legacy, encode.modern])
def test_an_irregular_world_goes_up_and_back(encoder, flags, tmp_path):
    old, new = (encoder(irregular(300, is_new)) for is_new in (False, True))
    file = write(tmp_path / "world", old)
    for way, wanted in (("up", new), ("down", old)):
        assert run("migrate", file, "--in-place", *flags[way]).code == 0
        assert file.read_bytes() == wanted


@pytest.mark.parametrize("empty", [0, 1, 19], ids=["first", "second", "last"])
def test_a_drop_reaches_legacy_lists_of_which_one_is_empty(empty, tmp_path):
    def units(**more):
        """Return 20 units with ever more slots, but for one that has none."""
        slots = [[{"Count": 1, **more}] * length for length in range(1, 21)]
        slots[empty] = []
        return encode.legacy({"Units": [{"Slots": some, "Level": 2} for some in slots]})

    old, drop = write(tmp_path / "old", units(Junk=1)), "Units[*].Slots[*].Junk"
    assert run("migrate", old, "-o", tmp_path / "new", "--drop", drop).code == 0
    assert (tmp_path / "new").read_bytes() == units()


class WithOptionals(Tagged):
    """Legacy tags, with each Spare or Reserve in an optional that is set."""

    def member(self, name, value):
        """Return a tagged member, which is wrapped in an optional if it has one of those names."""
        if name not in ("Spare", "Reserve"):
            return super().member(name, value)
        data = i32(1) + super().member("Value", value)
        return self.tag(name, ("OptionalProperty", self.type_of("Value", value)), len(data)) + data


@pytest.mark.parametrize("count", [1, 20])
def test_a_drop_reaches_records_in_a_legacy_optional_list(count, tmp_path):
    def units(**more):
        spares = ([{"Count": 1, **more}] * (at + 1) for at in range(count))
        return WithOptionals().body({"Units": [{"Spare": some} for some in spares]})

    old, drop = write(tmp_path / "old", units(Junk=1)), "Units[*].Spare[*].Junk"
    assert run("migrate", old, "-o", tmp_path / "new", "--drop", drop).code == 0
    assert (tmp_path / "new").read_bytes() == units()


@pytest.mark.parametrize(
    "held", [7, "text", True, {"Count": 1}, [{"Count": 1}], {"X": 1.0, "Y": 2.0, "Z": 3.0}], ids=str
)
def test_a_legacy_optional_moves(held, tmp_path):
    def unit(name):
        return WithOptionals().body({"Level": 2, name: held})

    old = write(tmp_path / "old", unit("Spare"))
    assert run("migrate", old, "-o", tmp_path / "new", "--move", "Spare=Reserve").code == 0
    assert (tmp_path / "new").read_bytes() == unit("Reserve")


@pytest.mark.parametrize("encoder", [encode.legacy, encode.modern, encode.packed])
def test_a_byte_array_loses_its_last_member(encoder, tmp_path):
    def unit(**members):
        return encoder({"Level": 2, "Data": encode.modern(members)})

    old = write(tmp_path / "old", unit(Junk=1))
    assert run("migrate", old, "-o", tmp_path / "new", "--drop", "Data.Junk").code == 0
    assert (tmp_path / "new").read_bytes() == unit()
