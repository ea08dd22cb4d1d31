"""After migrate, each value that a file had is still there, unless the user said otherwise.

Each seed makes a random struct, and a random change to each member for the next release. Some of
the changes are described to migrate, and some are not. The expected values come from that plan.
"""

import json
import random
import struct
from dataclasses import dataclass, field

import msgpack
import pytest

from synthetic import encode
from synthetic.encode import Typed
from tests.support import check, run, schema_of, write

# No two are alike, so that only a change of ours makes one look like another's old name.
NAMES = ["Ammo", "Fuel", "Rank", "Gold", "Luck", "Size", "Wind", "Heat", "Crew", "Pity", "Jobs"]
NAMES += ["Zoom", "Vibe", "Tusk", "Quay", "Echo"]
DEFAULTS = {
    "int32": "-1",
    "double": "-1",
    "FString": '"default"',
    "FVector": "FVector(-1, -1, -1)",
    "FVector3f": "FVector3f(-1, -1, -1)",
    "FRotator": "FRotator(-1, -1, -1)",
    "FQuat": "FQuat::Identity",
}
RETYPES = {"int32": "double", "FVector": "FVector3f"}
DESCRIBED = ["keep", "add", "remove", "drop", "needless drop", "rename", "move", "retype"]


@dataclass
class Plan:
    """Two releases of FUnit, and what becomes of each old member."""

    old: dict = field(default_factory=dict)  # the type of each member
    new: dict = field(default_factory=lambda: {"Body": "FBody"})
    body: dict = field(default_factory=lambda: {"Mass": "int32"})
    fates: dict = field(default_factory=dict)  # each old member's new path, or None if dropped
    redirects: list = field(default_factory=list)
    flags: list = field(default_factory=list)

    def add(self, change, name, other_name, kind):
        """Add a member of type `kind` that undergoes one change. A rename gives `other_name`."""
        if change != "add":
            self.old[name], self.fates[name] = kind, (name,)
        if change in ("keep", "add", "needless drop"):
            self.new[name] = kind
        if change in ("drop", "needless drop"):
            self.flags += ["--drop", f"Units[*].{name}"]
        if change in ("rename", "reuse"):
            self.new[other_name], self.fates[name] = kind, (other_name,)
            self.redirects.append(
                f'+PropertyRedirects=(OldName="Unit.{name}",NewName={other_name})'
            )
        if change in ("move", "untold move"):
            self.body[name], self.fates[name] = kind, ("Body", name)
        match change:
            case "drop":
                self.fates[name] = None
            case "move":
                self.flags += ["--move", f"Units[*].{name}=Units[*].Body.{name}"]
            case "retype":
                self.new[name] = RETYPES.get(kind, kind)
            case "reuse":
                self.new[name] = kind
            case "respell":
                self.new[f"{name}s"], self.fates[name] = kind, (f"{name}s",)
            case "other type":
                self.old[name], self.new[name] = "FRotator", "FQuat"

    def header(self):
        """Return the C++ header of the new release."""

        def members(types):
            """Return the declarations of members with these types, each with its default."""
            return "".join(
                f"UPROPERTY() {kind} {name} = {DEFAULTS[kind]};"
                if kind in DEFAULTS
                else f"UPROPERTY() {kind} {name};"
                for name, kind in types.items()
            )

        return f"""
            USTRUCT() struct FBody {{ {members(self.body)} }};
            USTRUCT() struct FUnit {{ {members(self.new)} }};
            USTRUCT() struct FSave {{ UPROPERTY() TArray<FUnit> Units; }};"""


def random_value(rng, kind):
    """Return a value of this C++ type that is no default, and that a float holds exactly."""
    number = rng.randrange(2, 9999)
    if kind in ("FVector", "FRotator"):
        names = "XYZ" if kind == "FVector" else ["Pitch", "Yaw", "Roll"]
        return {name: rng.randrange(1, 999) / 4 for name in names}
    return {"int32": number, "double": number + 0.5, "FString": f"text {number}"}[kind]


def stored(value, spelling):
    """Return a member's value as the encoder must be given it."""
    if not isinstance(value, dict):
        return value
    if spelling == "listed" and "X" in value:
        return list(value.values())
    if spelling == "binary" and "Yaw" in value:
        kind = "StructProperty", ("Rotator", ("/Script/CoreUObject",))
        return Typed(kind, lambda tags, name: struct.pack("<3d", *value.values()))
    return value


def converted(file, schema):
    return json.loads(run("convert", file, *schema).data)


# How each is written and spelled, and a reader that shares no code with mbsnap if there is one.
FORMATS = {
    "json": (encode.plain_json, "named", json.loads),
    "msgpack": (encode.packed, "named", msgpack.unpackb),
    "listed msgpack": (encode.packed, "listed", msgpack.unpackb),
    "legacy": (encode.legacy, "binary", None),
    "modern": (encode.modern, "binary", None),
}


# After one of these changes, migrate cannot know where the value belongs. Other seeds get none.
SEEDS_BY_UNDESCRIBED_CHANGE = {
    "respell": (0, 12, 24),
    "untold move": (3, 15, 27),
    "reuse": (6, 18, 30),
    "other type": (9, 21),
}
UNDESCRIBED_BY_SEED = {
    seed: change for change, seeds in SEEDS_BY_UNDESCRIBED_CHANGE.items() for seed in seeds
}
SCENARIOS = [(seed, UNDESCRIBED_BY_SEED.get(seed)) for seed in range(32)]


@pytest.mark.parametrize(("seed", "undescribed"), SCENARIOS)
def test_no_value_is_lost(seed, undescribed, tmp_path):
    rng, plan = random.Random(seed), Plan()
    changes = rng.choices(DESCRIBED, k=rng.randrange(2, 7))
    must_refuse = undescribed is not None
    if must_refuse:
        changes.append(undescribed)
    rng.shuffle(changes)
    names = iter(rng.sample(NAMES, len(NAMES)))
    for change in changes:
        kind = rng.choice(["int32", "double", "FString", "FVector", "FRotator"])
        plan.add(change, next(names), next(names), kind)
    units = [
        {name: random_value(rng, kind) for name, kind in plan.old.items()}
        for _ in range(rng.choice([1, 3, 40]))  # long lists take the fast paths
    ]
    write(tmp_path / "Demo.Build.cs", "")
    schema = schema_of(tmp_path, plan.header(), "--root", "FSave")
    ini = write(tmp_path / "r.ini", "\n".join(["[CoreRedirects]", *plan.redirects]))
    flags = *schema, "--redirects", ini, *plan.flags

    for format_name, (encoder, spelling, loads) in FORMATS.items():
        records = [
            {"Body": {"Mass": 5}} | {name: stored(value, spelling) for name, value in unit.items()}
            for unit in units
        ]
        file = write(tmp_path / "save", old := encoder({"Units": records}))
        result = check("migrate", file, "--in-place", *flags)
        context = format_name, changes, result.findings
        assert result.code == int(must_refuse), context
        assert run("migrate", file, "--check", *flags).code == result.code, context
        if must_refuse:
            assert file.read_bytes() == old, context
            continue
        new = loads(file.read_bytes()) if loads else converted(file, schema)
        for unit, record in zip(units, new["Units"], strict=True):
            assert record["Body"]["Mass"] == 5, context
            for name, path in plan.fates.items():
                if path is None:
                    assert name not in record, context
                    continue
                holder = record["Body"] if len(path) > 1 else record
                expected = stored(unit[name], spelling) if loads else unit[name]
                assert holder[path[-1]] == expected, context
