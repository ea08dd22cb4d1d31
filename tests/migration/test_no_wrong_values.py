"""migrate neither replaces a value with a default, nor calls a file current that would not load."""

import json
import re
import shlex
import struct

import pytest

import mbsnap
from synthetic import encode
from synthetic.battle import all_agents, skirmish
from synthetic.encode import Tagged, Typed, i32, string
from synthetic.world import fragment
from tests.support import check, run, schema_of, write

TURN = {"Pitch": 0.0, "Yaw": 90.0, "Roll": 0.0}
FORMATS = ["json", "unreal-json", "msgpack", "legacy", "modern"]
every_format = pytest.mark.parametrize(
    "encoder", [encode.ENCODERS[name] for name in FORMATS], ids=FORMATS
)
untyped_formats = pytest.mark.parametrize("encoder", [encode.plain_json, encode.packed])
binary_formats = pytest.mark.parametrize("encoder", [encode.legacy, encode.modern])


def header(members, before=""):
    """Return a header whose FSave has the members, split at ";", after the text `before`."""
    declarations = "".join(f"UPROPERTY() {member};" for member in members.split(";"))
    return f"{before} USTRUCT() struct FSave {{ {declarations} }};"


def schema(folder, members, before=""):
    """Return the flags for a schema whose root has these members; see `header`."""
    return schema_of(folder, header(members, before), "--root", "FSave")


def redirects(folder, *lines):
    return "--redirects", write(folder / "r.ini", "\n".join(["[CoreRedirects]", *lines]))


def rename(old, new):
    return f'+PropertyRedirects=(OldName="{old}",NewName="{new}")'


def migrated(folder, old, *flags):
    """Return what a file becomes, which must then be current."""
    file = write(folder / "save", old)
    result = run("migrate", file, "--in-place", *flags)
    assert result.code == 0, result.out
    assert run("migrate", file, "--check", *flags).code == 0
    return file.read_bytes()


def refusal(folder, old, *flags):
    """Return the one error that makes every way of migrating leave the file alone."""
    file = write(folder / "save", old)
    for way in (["--check"], ["--dry-run"], ["-o", folder / "out"], ["--in-place"]):
        result = check("migrate", file, *way, *flags)
        assert result.code == 1, result.out
    assert (file.read_bytes(), (folder / "out").exists()) == (old, False)
    [error] = result.findings
    assert error["severity"] == "error"
    return error


def advised(error, flag):
    """Return the flag and its value, as the message has them."""
    return shlex.split(re.search(f'{flag} "[^"]*"', error["message"])[0])


class TestDrops:
    """A drop never removes a member that a current file has."""

    @every_format
    def test_a_declared_member_is_kept(self, encoder, tmp_path):
        old = encoder({"Ammo": 7})
        flags = "--drop", "Ammo", *schema(tmp_path, "int32 Ammo = 30")
        assert migrated(tmp_path, old, *flags) == old
        [note] = check("migrate", tmp_path / "save", "--check", *flags).findings
        assert (note["rule"], "declares" in note["message"]) == ("unused-drop", True)

    @every_format
    def test_a_wildcard_drops_a_name_only_where_it_is_not_declared(self, encoder, tmp_path):
        gun = "USTRUCT() struct FGun { UPROPERTY() int32 Ammo = 30; };"
        flags = "--drop", "**.Ammo", *schema(tmp_path, "FGun Gun", gun)
        old = encoder({"Ammo": 1, "Gun": {"Ammo": 7}})
        assert migrated(tmp_path, old, *flags) == encoder({"Gun": {"Ammo": 7}})

    def test_the_built_in_schema_declares_too(self, tmp_path):
        file = write(tmp_path / "save", old := encode.packed(skirmish()))
        mbsnap.migrate(file, in_place=True, drop="**.StuckCheckTimer")
        assert file.read_bytes() == old

    def test_a_deprecated_member_is_dropped(self, tmp_path):
        flags = "--drop", "Ammo", *schema(tmp_path, "int32 Tick = 0; int32 Ammo_DEPRECATED = 30")
        assert json.loads(migrated(tmp_path, {"Tick": 1, "Ammo": 7}, *flags)) == {"Tick": 1}

    def test_schema_diff_counts_on_no_drop_that_migrate_would_not_make(self, tmp_path):
        for name, members in {"old": "int32 Ammo = 1;", "new": "int32 Heat = 1;"}.items():
            gun = f"USTRUCT() struct FGun {{ UPROPERTY() {members} }};"
            schema(tmp_path / name, "FGun Gun", gun)
        sides = tmp_path / "old/schema.json", tmp_path / "new/schema.json"
        for drop, rule in {"Gun": "member-removed", "Gun.Ammo": "dropped"}.items():
            config = write(tmp_path / "mbsnap.toml", f'drop = ["{drop}"]')
            assert (rule, "FGun.Ammo") in check("schema", "diff", *sides, "--config", config).places


class TestOtherTypes:
    """A value of another type is refused, and not filled up with the new type's defaults."""

    @untyped_formats
    @pytest.mark.parametrize(
        ("declared", "held"),
        [
            ("FQuat R = FQuat::Identity", TURN),
            ("FTransform R", TURN),
            ("FVector R = FVector::ZeroVector", {"X": 0.0, "Y": 0.0, "Z": 0.6, "W": 0.8}),
            ("FQuat R = FQuat::Identity", "(Pitch=0.000000,Yaw=90.000000,Roll=0.000000)"),
            ("TArray<FQuat> R", [TURN]),
        ],
    )
    def test_members_show_another_struct(self, encoder, declared, held, tmp_path):
        error = refusal(tmp_path, encoder({"R": held}), *schema(tmp_path, declared))
        assert (error["rule"], error["path"][0]) == ("schema", "R")
        assert "another type" in error["message"]

    @binary_formats
    @pytest.mark.parametrize(
        ("declared", "held", "recorded"),
        [
            ("FQuat R", {"X": 1.0, "Y": 2.0, "Z": 3.0}, "Vector"),
            ("TArray<FQuat> R", [{"X": 1.0, "Y": 2.0, "Z": 3.0}], "TArray<Vector>"),
            ("TSet<int32> R", [1, 2], "TArray<int32>"),
            ("FName R", "text", "FString"),
        ],
    )
    def test_a_tag_shows_another_type(self, encoder, declared, held, recorded, tmp_path):
        error = refusal(tmp_path, encoder({"R": held}), *schema(tmp_path, declared))
        assert (error["rule"], error["path"]) == ("schema", "R")
        assert f"holds {recorded}," in error["message"]

    @untyped_formats
    def test_the_advised_edit_settles_it(self, encoder, tmp_path):
        flags, turn = schema(tmp_path, "FQuat R = FQuat::Identity"), dict.fromkeys("XYZW", 0.5)
        file = write(tmp_path / "save", encoder({"R": TURN}))
        assert run("edit", file, "--in-place", "--set", f"R={json.dumps(turn)}", *flags).code == 0
        assert migrated(tmp_path, file.read_bytes(), *flags) == encoder({"R": turn})

    @binary_formats
    def test_the_advised_edits_settle_a_tag(self, encoder, tmp_path):
        flags = schema(tmp_path, "int32 Tick = 0; FName R")
        file = write(tmp_path / "save", encoder({"Tick": 1, "R": "a"}))
        for change in (["--remove", "R"], ["--set", "R=a"]):
            assert run("edit", file, "--in-place", *change, *flags).code == 0
        name = Typed(("NameProperty",), lambda tags, member: string("a"))
        assert migrated(tmp_path, file.read_bytes(), *flags) == encoder({"Tick": 1, "R": name})

    @untyped_formats
    def test_a_vector_that_only_lacks_a_member_is_filled(self, encoder, tmp_path):
        flags = schema(tmp_path, "FVector R = FVector(0, 0, 4.5)")
        new = migrated(tmp_path, encoder({"R": {"X": 1.5, "Y": 2.5}}), *flags)
        assert new == encoder({"R": {"X": 1.5, "Y": 2.5, "Z": 4.5}})


class TestReusedNames:
    """A name that is both redirected and declared leaves open which layout a file has."""

    MEMBERS = "int32 MaxSpeed = 0; int32 Speed = 0"

    @pytest.fixture
    def flags(self, tmp_path):
        renames = redirects(tmp_path, rename("Save.Speed", "MaxSpeed"))
        return *schema(tmp_path, self.MEMBERS), *renames

    @every_format
    def test_a_file_of_either_layout_needs_a_move(self, encoder, flags, tmp_path):
        old = encoder({"Speed": 600})
        error = refusal(tmp_path, old, *flags)
        assert (error["rule"], error["path"]) == ("redirect-conflict", "Speed")
        migrated(tmp_path, old, *flags, *advised(error, "--move"))
        new = run("convert", tmp_path / "save", *flags).data
        assert json.loads(new) == {"MaxSpeed": 600, "Speed": 0}

    @every_format
    def test_a_file_with_both_names_is_current(self, encoder, flags, tmp_path):
        current = encoder({"MaxSpeed": 0, "Speed": 5})
        assert migrated(tmp_path, current, *flags) == current

    @every_format
    def test_a_move_does_not_empty_a_member_of_a_current_file(self, encoder, flags, tmp_path):
        current = encoder({"MaxSpeed": 0, "Speed": 5})
        error = refusal(tmp_path, current, *flags, "--move", "Speed=MaxSpeed")
        assert error["rule"] == "move-conflict"

    def test_a_swap_of_declared_names_cannot_be_told_either(self, tmp_path):
        swap = redirects(tmp_path, rename("Speed", "MaxSpeed"), rename("MaxSpeed", "Speed"))
        file = write(tmp_path / "save", {"MaxSpeed": 1, "Speed": 2})
        result = check("migrate", file, "--check", *schema(tmp_path, self.MEMBERS), *swap)
        assert result.rules == ["redirect-conflict"] * 2

    def test_a_reused_enumerator(self, tmp_path):
        enum = "UENUM() enum class EGait : uint8 { Walk, Sprint, Run };"
        line = '+EnumRedirects=(OldName="EGait",ValueChanges=(("Run","Sprint")))'
        flags = *schema(tmp_path, "EGait Gait = EGait::Walk", enum), *redirects(tmp_path, line)
        assert refusal(tmp_path, b'{"Gait": "Run"}', *flags)["rule"] == "redirect-conflict"
        assert migrated(tmp_path, b'{"Gait": "Sprint"}', *flags) == b'{"Gait": "Sprint"}'

    def test_schema_diff_says_so_until_a_move_settles_it(self, flags, tmp_path):
        old, new = schema(tmp_path / "old", "int32 Speed = 0")[1], flags[1]
        command = "schema", "diff", old, new, *flags[2:]
        assert ("redirect-conflict", "FSave.Speed") in check(*command).places
        assert run(*command, "--move", "Speed=MaxSpeed").code == 0
        assert run("schema", "diff", new, new, *flags[2:]).code == 0


class TestLikelyOldNames:
    """An unknown member that looks like an absent one is refused, with advice that works."""

    @staticmethod
    def with_old_name(name):
        """Return a skirmish in which each agent's bIsSuspended has this name, and is true."""
        payload = skirmish()
        for agent in all_agents(payload):
            members = [(name if key == "bIsSuspended" else key, agent[key]) for key in agent]
            agent.clear()
            agent.update(members, **{name: True})
        return payload

    @every_format
    def test_the_advised_redirect_settles_it(self, encoder, tmp_path):
        old = encoder(self.with_old_name("IsSuspended"))
        error = refusal(tmp_path, old)
        assert error["rule"] == "possible-rename"
        flags = redirects(tmp_path, error["message"].partition("--redirects with ")[2])
        assert migrated(tmp_path, old, *flags) == encoder(self.with_old_name("bIsSuspended"))

    @every_format
    def test_the_advised_drop_settles_it(self, encoder, tmp_path):
        old, current = encoder(self.with_old_name("IsSuspended")), skirmish()
        for agent in all_agents(current):
            agent["bIsSuspended"] = False
        drop = advised(refusal(tmp_path, old), "--drop")
        assert migrated(tmp_path, old, *drop) == encoder(current)

    @every_format
    def test_in_a_fragment(self, encoder, tmp_path):
        kit = "USTRUCT() struct FKit { UPROPERTY() int32 Armour = 1; };"
        flags = schema(tmp_path, "TArray<FInstancedStruct> Fragments", kit)
        old = encoder({"Fragments": [fragment("Kit", Armor=7)]})
        assert refusal(tmp_path, old, *flags)["rule"] == "possible-rename"

    def test_no_severity_lets_it_pass(self, tmp_path):
        config = write(tmp_path / "mbsnap.toml", '[severity]\npossible-rename = "off"')
        file = write(tmp_path / "save", old := encode.packed(self.with_old_name("IsSuspended")))
        for way in ("--in-place", "--check"):
            assert run("migrate", file, way, "--config", config).code == 1
        assert not mbsnap.migrate(file, in_place=True, config=config).ok
        assert file.read_bytes() == old


def native(name, code, *numbers):
    """Return an engine struct of this name, whose numbers are packed by a struct module code."""
    kind = "StructProperty", (name, ("/Script/CoreUObject",))
    return Typed(kind, lambda tags, member: struct.pack(f"<{code}", *numbers))


def c_array(tags, value):
    """Return the member P as a C array that holds the value twice."""
    data = value.write(tags, "P")
    return b"".join(tags.tag("P", value.kind, len(data), index=at) + data for at in (0, 1))


def optional(tags, value):
    """Return the member P as an optional that is set to the value."""
    data = i32(1) + (value.write(tags, "P") if tags.new_tags else tags.member("Value", value))
    return tags.tag("P", ("OptionalProperty", value.kind), len(data)) + data


HOLDERS = {
    "{} P": lambda tags, value: tags.member("P", value),
    "TArray<{}> P": lambda tags, value: tags.member("P", [value, value]),
    "{} P[2]": c_array,
    "{} P[3]": lambda tags, value: tags.member("P", value),  # only its first element
    "TOptional<{}> P": optional,
}
WIDTHS = {
    "Vector": (native("Vector", "3d", 1.5, -0.0, 3), native("Vector3f", "3f", 1.5, -0.0, 3)),
    "Rotator": (native("Rotator", "3d", 0, 90, 0), native("Rotator3f", "3f", 0, 90, 0)),
    "Box": (native("Box", "6d?", *range(6), True), native("Box3f", "6f?", *range(6), True)),
    "IntPoint": (native("Int64Point", "2q", 1, -2), native("IntPoint", "2i", 1, -2)),
}


@pytest.mark.parametrize("tags", [Tagged(), Tagged(new_tags=True)], ids=["legacy", "modern"])
class TestStructWidths:
    """The engine's structs change their width, as from FVector to FVector3f, but no value."""

    @pytest.mark.parametrize("holder", HOLDERS)
    @pytest.mark.parametrize("pair", WIDTHS.values(), ids=list(WIDTHS))
    def test_a_struct_is_retyped_both_ways(self, pair, holder, tags, tmp_path):
        for old, new in (pair, pair[::-1]):
            flags = schema(tmp_path, holder.format(f"F{new.kind[1][0]}"))
            before, after = (HOLDERS[holder](tags, side) + string("None") for side in (old, new))
            assert migrated(tmp_path, before, *flags) == after

    def test_a_vector_that_would_be_rounded_is_an_error(self, tags, tmp_path):
        old = tags.body({"P": native("Vector", "3d", 0.1, 2, 3)})
        error = refusal(tmp_path, old, *schema(tmp_path, "FVector3f P"))
        assert (error["rule"], "cannot hold 0.1 exactly" in error["message"]) == ("schema", True)

    def test_a_transform_that_omits_its_scale(self, tags, tmp_path):
        parts = {
            "Rotation": native("Quat", "4d", 0, 0, 1, 0),
            "Translation": native("Vector", "3d", 4, 5, 6),
        }
        kind = "StructProperty", ("Transform", ("/Script/CoreUObject",))
        old = tags.body({"P": Typed(kind, lambda tags, member: tags.body(parts))})
        new = tags.body({"P": native("Transform3f", "10f", 0, 0, 1, 0, 4, 5, 6, 1, 1, 1)})
        assert migrated(tmp_path, old, *schema(tmp_path, "FTransform3f P")) == new

    def test_the_values_of_a_map(self, tags, tmp_path):
        old, new = (tags.body({"P": encode.keyed({"a": side})}) for side in WIDTHS["Vector"])
        flags = schema(tmp_path, "TMap<FString, FVector3f> P")
        if tags.new_tags:
            assert migrated(tmp_path, old, *flags) == new
        else:  # whose tag does not say what the bytes were
            assert refusal(tmp_path, old, *flags)["rule"] == "schema"
