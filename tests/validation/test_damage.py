"""A wrong size or count never changes a result in silence. A game's own struct is no damage."""

import random
import re
import struct
from unittest import mock

import pytest

from synthetic import encode
from synthetic.encode import Tagged, Typed, i32, keyed
from synthetic.world import fragment
from tests.support import check, refused, run, write

CONFIG = '[[check]]\nid = "too-healthy"\nsql = "select * from Health where Current > Maximum"'
COMMANDS = [
    ("validate", "world"),
    ("query", "select UniqueID, Current from Health", "world"),
    ("query", "select UniqueID, Power from Buffs", "world"),
    ("edit", "world", "-o", "new", "--force", "--set", "Entities[*].**.Current=1"),
]


def entity(uid):
    buffs = [{"Power": uid}, {"Power": 7}]
    fragments = [
        fragment("Ident", UniqueID=uid, Callsign="Scout"),
        fragment("AgentTag"),
        fragment("Health", Current=120.0 if uid == 1 else 50.0, Maximum=100.0),
        fragment("Buffing", Buffs=buffs, Stacks=[1, 2], Shield={"Current": 2.0}),
    ]
    return {"Fragments": fragments, "Parts": keyed({4: {"Current": 3.0}, 5: {"Current": 4.0}})}


def with_fields(encoder, payload):
    """Return the payload's bytes, and the offset of each size, count and length in them."""

    def encoded(flipped):
        """Return the bytes with a bit flipped in int32 number `flipped`, and the int32 count."""
        calls = iter(range(1 << 20))

        def marked_i32(number):
            return i32(number ^ 1 if next(calls) == flipped else number)

        with mock.patch.object(encode, "i32", marked_i32):
            return encoder(payload), next(calls)

    data, count = encoded(None)
    changes = (zip(data, encoded(call)[0], strict=True) for call in range(count))
    fields = {at for pairs in changes for at, (old, new) in enumerate(pairs) if old != new}
    is_legacy = encoder is encode.legacy  # whose tags have an array index after the size
    return data, sorted(
        at for at in fields if not (is_legacy and data[: at - 4].endswith(b"Property\0"))
    )


@pytest.mark.parametrize(("encoder", "seed"), [(encode.modern, 0), (encode.legacy, 1)])
def test_any_one_size_or_count(encoder, seed, tmp_path):
    payload = {"Camera": {"Current": 1.0}, "Entities": [entity(0), entity(1)], "Tick": 1}
    data, fields = with_fields(encoder, payload)
    write(tmp_path / "mbsnap.toml", CONFIG)

    def result(command):
        """Return the command's output, or None if it refused the file or called it damaged."""
        done = run(*command, cwd=tmp_path)
        return None if done.code == 2 or "error damaged" in done.out else done.out

    write(tmp_path / "world", data)
    rng, before = random.Random(seed), {command: result(command) for command in COMMANDS}
    assert None not in before.values()
    # The first entity is much like the second.
    first, second = (match.start() for match in re.finditer(b"Callsign", data))
    for at in (at for at in fields if not first < at < second or rng.random() < 0.1):
        [old] = struct.unpack_from("<i", data, at)
        new = rng.choice([old + 1, old - 1, 0, old * 2, old + 9, old ^ 256])
        write(tmp_path / "world", data[:at] + i32(new) + data[at + 4 :])
        for command in rng.sample(COMMANDS, 2):
            assert result(command) in (before[command], None), (at, old, new, command)


@pytest.mark.parametrize(
    ("encoder", "before", "old", "new"),
    [
        (encode.legacy, rb"Parts\0.*?StructProperty\0.{5}", 2, 4),
        (encode.legacy, rb"Shield\0.{4}StructProperty\0", 52, 0),
        (encode.modern, rb"Shield\0.{8}/Script/Demo\0.{4}", 52, 0),
        (encode.modern, rb"Parts\0.*?Entry\0.{4}", 13, 22),
    ],
    ids=["a map's count", "a legacy last struct", "a last struct", "a package's length"],
)
def test_damage_that_looks_like_another_layout(encoder, before, old, new, tmp_path):
    data = encoder({"Entities": [entity(0), entity(1)], "Tick": 1})
    at = re.search(before, data, re.DOTALL).end()
    assert data[at : at + 4] == i32(old)
    result = check("validate", write(tmp_path / "world", data[:at] + i32(new) + data[at + 4 :]))
    assert result.rules in (["damaged"], ["unreadable"])


def with_a_wrong_size():
    data = bytearray(encode.modern({"Tick": 1, "Entities": list(map(entity, range(3)))}))
    data[data.rindex(b"AgentTag\0") + 9] += 1
    return bytes(data)


def test_what_each_command_makes_of_it(tmp_path):
    write(tmp_path / "world", with_a_wrong_size())
    write(tmp_path / "mbsnap.toml", CONFIG)
    result = check("validate", "world", cwd=tmp_path)
    assert (result.code, result.places[0]) == (1, ("damaged", "Entities[2].Fragments"))
    for command in COMMANDS[1:]:
        refused(run(*command, cwd=tmp_path), "world", "Entities[2].Fragments", "damaged")
    result = check("migrate", "world", "--in-place", "--drop", "**.Stacks", cwd=tmp_path)
    assert (result.code, result.rules) == (1, ["damaged"])
    assert (tmp_path / "world").read_bytes() == with_a_wrong_size()
    assert run("edit", "world", "--in-place", "--remove", "Entities[2]", cwd=tmp_path).code == 0
    assert check("validate", "world", cwd=tmp_path).rules == ["too-healthy"]


def test_damage_inside_a_byte_array(tmp_path):
    file = write(tmp_path / "world", encode.modern({"Data": with_a_wrong_size()}))
    refused(run("query", "from Health", file), "Data.Entities[2].Fragments", "damaged")


@pytest.mark.parametrize("encoder", [encode.modern, encode.legacy])
@pytest.mark.parametrize(
    "write_own",
    [
        lambda tags, _: bytes(range(20)),
        lambda tags, _: b"",
        lambda tags, _: i32(3) + tags.body({"A": 1}),
        lambda tags, _: tags.body({"A": 1}) + i32(3),
        lambda tags, _: tags.body({"A": 1}) + encode.string("None"),
    ],
    ids=["bytes", "nothing", "before tags", "after tags", "a name after tags"],
)
def test_a_games_own_struct(encoder, write_own, tmp_path):
    own = Typed(Tagged().type_of("Own", {}), write_own)
    members = {"One": own, "Map": keyed({1: own, 2: own})}
    members |= {"List": [own, own]} if write_own(Tagged(), "") else {}
    write(tmp_path / "world", encoder({"Entities": [entity(0) | members]}))
    write(tmp_path / "mbsnap.toml", CONFIG)
    assert [run(*command, cwd=tmp_path).code for command in COMMANDS] == [0] * 4


@pytest.mark.parametrize("encoder", [encode.modern, encode.legacy])
@pytest.mark.parametrize(
    ("kind", "data"),
    [
        (("ObjectProperty",), i32(7)),
        (("ObjectProperty",), encode.string("Level") + encode.string("Path.A")),
        (("SoftObjectProperty",), i32(12)),
        (("ArrayProperty", ("ObjectProperty",)), i32(2) + i32(7) + i32(9)),
        (("MapProperty", ("IntProperty",), ("ObjectProperty",)), i32(0) + i32(1) + i32(4) + i32(7)),
        (("DelegateProperty",), i32(70) + encode.string("OnHit")),
        (("MulticastInlineDelegateProperty",), i32(1) + i32(70) + encode.string("OnHit")),
    ],
    ids=["index", "two strings", "soft", "array", "map", "delegate", "multicast"],
)
def test_a_games_own_object_references(encoder, kind, data, tmp_path):
    write(
        tmp_path / "world",
        encoder({"Entities": [entity(0) | {"To": Typed(kind, lambda *_: data)}]}),
    )
    write(tmp_path / "mbsnap.toml", CONFIG)
    assert [run(*command, cwd=tmp_path).code for command in COMMANDS] == [0] * 4
    assert check("inspect", "world", cwd=tmp_path).summary["raw_values"] == 1
