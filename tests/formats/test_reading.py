"""Files as people save them, wrapped files, and files that hold no snapshot."""

import codecs
import gzip
import json
import struct
import zlib

import lz4.block
import msgpack
import pytest
import zstandard

from synthetic import encode
from synthetic.battle import battle, task, without
from tests.support import FIXTURES, check, diff, memory_cap, refused, run, write

PACKERS = {
    3: zlib.compress,
    4: gzip.compress,
    5: lambda data: lz4.block.compress(data, store_size=False),
}
UNPACKERS = {
    3: zlib.decompress,
    4: gzip.decompress,
    5: lambda data: lz4.block.decompress(data, 4096),
}


def chunked(data, version, algorithm, pack=None):
    """A record for each 8,192 bytes, in chunks of 4,096, after the length of a saved array."""
    data, records = encode.i32(len(data)) + data, b""
    for start in range(0, len(data), 8192):
        plain = [data[at : at + 4096] for at in range(start, min(start + 8192, len(data)), 4096)]
        packed = list(map(pack or PACKERS[algorithm], plain))
        records += struct.pack("<IIq", 0x9E2A83C1, 0x22222222 * (version == 2), 4096) + bytes(
            [algorithm]
        ) * (version == 2)
        records += struct.pack("<qq", sum(map(len, packed)), sum(map(len, plain)))
        records += b"".join(
            struct.pack("<qq", len(a), len(b)) for a, b in zip(packed, plain, strict=True)
        ) + b"".join(packed)
    return records


def unchunked(data, version, algorithm):
    plain, at = b"", 0
    while at < len(data):
        assert (
            data[at : at + 16 + (version == 2)]
            == chunked(b"", version, algorithm)[: 16 + (version == 2)]
        )
        at += 32 + (version == 2)
        count = -(-struct.unpack_from("<q", data, at - 8)[0] // 4096)
        sizes, at = struct.unpack_from(f"<{2 * count}q", data, at)[::2], at + 16 * count
        for size in sizes:
            plain, at = plain + UNPACKERS[algorithm](data[at : at + size]), at + size
    assert plain[:4] == encode.i32(len(plain) - 4)
    return plain[4:]


WRAPPERS = {
    "gzip": (gzip.compress, gzip.decompress),
    "zlib": (zlib.compress, zlib.decompress),
    "zstd": (zstandard.compress, zstandard.decompress),
    **{
        f"chunked-v{v}-{a}": (
            lambda data, v=v, a=a: chunked(data, v, a),
            lambda data, v=v, a=a: unchunked(data, v, a),
        )
        for v in (1, 2)
        for a in PACKERS
    },
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_compression_is_found_and_written_back(name, tmp_path):
    (wrap, unwrap), current = WRAPPERS[name], battle(40, 2)
    file = write(tmp_path / "save", b"HEAD" + wrap(encode.legacy(without(current))))
    assert run("migrate", file, "--in-place", "--offset", 4).code == 0
    new = file.read_bytes()
    assert (new[:4], unwrap(new[4:])) == (b"HEAD", encode.legacy(current))
    assert diff(tmp_path, wrap(encode.plain_json(current)), new[4:]).findings == []
    refused(run("inspect", write(file, new[4:-3])), "cut off")


@pytest.mark.parametrize(
    ("mark", "encoding", "name", "flags"),
    [
        (codecs.BOM_UTF8, "utf-8", "战场", []),
        (codecs.BOM_UTF16_LE, "utf-16-le", "战场", []),
        (codecs.BOM_UTF16_BE, "utf-16-be", "战场", []),
        (b"", "utf-16-le", "战场", []),
        (b"", "utf-16-be", "战场", []),
        (b"", "gbk", "战场", ["--encoding", "gbk"]),
        (b"", "cp1252", "Café", ["--encoding", "cp1252"]),
        (b"", "cp1251", "Привет мир", ["--encoding", "cp1251"]),
        (b"", "cp1252", "Forêts", ["--encoding", "windows-1252"]),
    ],
)
def test_text_encodings_are_read_and_kept(mark, encoding, name, flags, tmp_path):
    def saved(value):
        return mark + encode.unreal_json(value, "\r\n").decode().encode(encoding)

    current = [task(1, FlowFieldPath=name)]
    file = write(tmp_path / "快照 é.json", saved(without(current)))
    assert json.loads(run("convert", file, *flags).data)[0]["FlowFieldPath"] == name
    assert run("migrate", file, "--in-place", *flags).code == 0
    assert file.read_bytes() == saved(current)


def test_a_pipe_gets_utf8_when_its_code_page_cannot_hold_the_text(tmp_path):
    file = write(tmp_path / "快照.json", {"名": "战\ud800"})
    for command in (
        ["inspect", file],
        ["diff", file, FIXTURES / "server.json"],
        ["validate", file],
    ):
        assert "快照" in run(*command, env={"PYTHONIOENCODING": "cp437"}).data.decode()


def test_standard_input():
    result = check(
        "diff", "-", FIXTURES / "server.json", stdin=(FIXTURES / "server.bin").read_bytes()
    )
    assert (result.code, result.findings) == (0, [])


SERVER = encode.modern(battle(4, 2))
HUGE_ARRAY = (
    encode.Tagged().tag("A", ("ArrayProperty", ("IntProperty",)), 8)
    + b"\xff\xff\xff\x7f"
    + bytes(4)
)
BAD = {
    "empty": (b"", ["empty"]),
    "blank": (b"\xef\xbb\xbf \r\n", ["empty"]),
    "cut JSON": (b'{\n "a": [1,', ["line 2, column 10", "cut off"]),
    "cut UTF-16": ('{"a": 1}'.encode("utf-16")[:-1], ["UTF-16", "cut off"]),
    "cut MessagePack": (msgpack.packb({"a": [1.5, 2.5]})[:-3], ["byte", "cut off"]),
    "cut binary": (SERVER[:-40], ["byte", "cut off"]),
    "bad JSON": (b'{"a": 1 "b": 2}', ["line 1, column 9", "expected ','"]),
    "text after JSON": (b"{} done", ["column 4", "after the JSON"]),
    "two snapshots": (b'{"a": 1}\n{"a": 2}\n', ["line 2", "several snapshots"]),
    "bytes after MessagePack": (
        msgpack.packb({"a": 1}) + b"\0",
        ["byte 4", "after the MessagePack"],
    ),
    "JSON key twice": (b'{"a": {"b": 1, "b": 2}}', ["column 16", 'duplicate key "b"']),
    "two spellings": (b'{"MyTaskID": 1, "myTaskId": 1}', ["myTaskId", "MyTaskID"]),
    "key twice, far on": (b"[" + b'{"a": [1]},' * 40 + b'{"a": 1, "a": 2}]', ["duplicate key"]),
    "MessagePack key twice": (b"\x82\xa1a\x01\xa1a\x02", ["byte 0", "duplicate key"]),
    "tag twice": (encode.Tagged().member("A", 1) + encode.legacy({"A": 2}), ["duplicate key"]),
    "LFS": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", ["Git LFS pointer"]),
    "log line": (b'[2026.01.01-10.00.00:000][  5]LogTemp: {"a": 1}', ["log line", "column 40"]),
    "Chinese log line": ('日志: {"a": 1}'.encode(), ["log line"]),
    "cut after a prefix": ((encode.i32(len(SERVER)) + SERVER)[:-9], ["length prefix", "cut off"]),
    "binary through >": ("\u201a\u00a4Tick\x04".encode("utf-16"), ["PowerShell"]),
    "prose": (b"hello", ["unknown format"]),
    "GBK or Latin": ('{"a": "战场"}'.encode("gbk"), ["--encoding"]),
    "SerializeBin": (struct.pack("<i3d", 7, 1.5, 2.5, 3.5), ["SerializeBin", "dump the payload"]),
    "own header": (b"\1\2\3\4\5\6" + SERVER, ["--offset 6"]),
    "Oodle": (b"\x8c\x06" + bytes(range(60)), ["Oodle", "dump the payload"]),
    "Oodle v1": (chunked(b"x", 1, 2, lambda data: b"\x8c\x06\xff\xff"), ["Oodle"]),
    "Oodle v2": (chunked(b"x", 2, 2, bytes), ["Oodle"]),
    "MessagePack count": (b"\xdd\x80\0\0\0", ["2,147,483,648"]),
    "binary count": (HUGE_ARRAY + encode.string("None"), ["2,147,483,647", "in A"]),
}


@pytest.mark.parametrize(("data", "words"), BAD.values(), ids=BAD)
def test_bad_input_names_the_file_place_and_cause(data, words, tmp_path):
    result = check("migrate", write(tmp_path / "bad.dat", data), "-o", tmp_path / "out")
    refused(result, "bad.dat", *words)
    assert (result.rules, (tmp_path / "out").exists()) == (["unreadable"], False)


@pytest.mark.parametrize(
    "command", ["inspect", "validate", "convert", "diff x", "reconnect x", "migrate --check"]
)
def test_a_missing_path(command):
    refused(run(*command.split(), "absent.json"), "no such file")


def nested_tags(depth):
    tagged = encode.Tagged(new_tags=True)
    size = len(tagged.tag("A", ("StructProperty", ("A",)), 0)) + 9
    tags = (
        tagged.tag("A", ("StructProperty", ("A",)), size * level + 9)
        for level in reversed(range(depth))
    )
    return b"".join(tags) + encode.string("None") * (depth + 1)


def empty_records(count):
    kind = ("ArrayProperty", ("StructProperty", ("Empty",)))
    tag = encode.Tagged(new_tags=True).tag("A", kind, 4 + 9 * count)
    return tag + encode.i32(count) + encode.string("None") * (count + 1)


def bomb(compressor):
    return b"".join(compressor.compress(bytes(1 << 24)) for _ in range(33)) + compressor.flush()


HOSTILE = {
    "deep JSON": (lambda: b"[" * 100_000, "128 levels"),
    "deep JSON after a number": (lambda: b"[1," * 200 + b"1" + b"]" * 200, "128 levels"),
    "deep MessagePack": (lambda: b"\x91" * 100_000, "128 levels"),
    "deep binary": (lambda: nested_tags(100_000), "128 levels"),
    "gzip bomb": (lambda: gzip.compress(bytes(1 << 24)) * 300, "512 MiB"),
    "zstd bomb": (lambda: bomb(zstandard.ZstdCompressor().compressobj()), "512 MiB"),
    "JSON records": (
        lambda: zstandard.compress(b"[" + b"{}," * 21_000_000 + b"{}]"),
        "20,000,000 records",
    ),
    "MessagePack records": (
        lambda: zstandard.compress(
            b"\x9f" + (b"\xdd" + (1 << 21).to_bytes(4) + b"\x80" * (1 << 21)) * 15
        ),
        "20,000,000 records",
    ),
    "binary records": (lambda: zstandard.compress(empty_records(21_000_000)), "20,000,000 records"),
    "chunked bomb": (lambda: struct.pack("<IIqqq", 0x9E2A83C1, 0, 4096, 9, 1 << 40), "512 MiB"),
}


@pytest.mark.parametrize(("make", "cause"), HOSTILE.values(), ids=HOSTILE)
def test_limits_hold_under_a_memory_cap(make, cause, tmp_path):
    refused(run("inspect", write(tmp_path / "big", make()), preexec_fn=memory_cap()), cause)


@pytest.mark.parametrize(
    "data",
    [b'{"a":' * 128 + b"1" + b"}" * 128, b"\x91" * 128 + b"\1", nested_tags(127)],
    ids=["json", "msgpack", "tagged"],
)
def test_the_deepest_allowed_nesting_works(data, tmp_path):
    file = write(tmp_path / "deep", data)
    assert run("inspect", file).code == 0
    assert diff(tmp_path, run("convert", file).data, data).findings == []


def test_a_million_empty_records_get_a_result(tmp_path):
    data = zstandard.compress(b'{"Tasks":[],"L":[' + b"{}," * 1_000_000 + b"{}]}")
    result = check("validate", write(tmp_path / "empty", data), preexec_fn=memory_cap())
    assert (result.code, result.findings) == (0, [])


def test_legacy_maps_inside_one_another_are_each_tried_once(tmp_path):
    """Each level has several possible layouts, so trying them in depth would never end."""
    body, kind = encode.legacy({"A": 1}), ("MapProperty", ("StructProperty",), ("StructProperty",))
    for _ in range(20):
        entries = encode.i32(0) + encode.i32(1) + body + bytes(32)
        body = encode.Tagged().tag("M", kind, len(entries)) + entries + encode.string("None")
    assert check("inspect", write(tmp_path / "maps", body), timeout=60).summary["raw_values"] == 20


def test_max_size():
    refused(run("validate", FIXTURES / "server.json", "--max-size", "1k"), "--max-size")


def test_a_control_byte_is_no_part_of_the_first_names_length(tmp_path):
    """With it, the length reads as 512, and one of these saves has a type's name just that far."""
    for size in range(434, 442):
        members = {"A": 1, "S": "x" * size, "Z": 2}
        file = write(tmp_path / "save", encode.gvas(members, new_tags=True))
        assert json.loads(run("convert", file).data) == members
