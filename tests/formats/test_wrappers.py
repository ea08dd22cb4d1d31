"""What the compression tools write is read, and what a wrapper carries outlives a migration."""

import gzip
import shutil
import struct
import subprocess
import zlib

import lz4.block
import lz4.frame
import pytest
import zstandard

from synthetic import encode
from synthetic.battle import battle, without
from tests.support import check, memory_cap, refused, run, write

OLD = encode.legacy(without(battle(40, 2)))  # it lacks some members
NEW = encode.legacy(battle(40, 2))  # which `migrate` adds


def migrated(folder, data):
    """Return the bytes of a file with this data, once `migrate` has rewritten it in place."""
    file = write(folder / "save", data)
    assert run("migrate", file, "--in-place").code == 0
    return file.read_bytes()


def gzip_member(header, data):
    """Return the data as one gzip member with exactly this header."""
    return header + zlib.compress(data, wbits=-15) + struct.pack("<II", zlib.crc32(data), len(data))


def skippable(number, data):
    """Return a frame of zstd or LZ4 that holds no payload. `number`, 0 to 15, ends its magic."""
    return struct.pack("<II", 0x184D2A50 + number, len(data)) + data


def test_every_gzip_header_and_the_padding_are_kept(tmp_path):
    # The first has an extra field, a name, a comment and a checksum. The second has only a name.
    first = b"\x1f\x8b\x08\x1f\1\2\3\4\0\x0b" + b"\x07\0Lv\3\0a\0b" + b"level.sav\0round 3\0"
    first += struct.pack("<H", zlib.crc32(first) & 0xFFFF)
    second = b"\x1f\x8b\x08\x08\5\6\7\x08\0\3rest.sav\0"
    new = migrated(
        tmp_path, gzip_member(first, OLD[:500]) + gzip_member(second, OLD[500:]) + bytes(700)
    )
    assert new == gzip_member(first, NEW[:500]) + gzip_member(second, NEW[500:]) + bytes(700)
    assert gzip.decompress(new) == NEW


def test_bgzip_members_state_their_new_sizes(tmp_path):
    def block(data):
        """Return the data as a bgzip member, whose header gives its own size less one."""
        start = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
        return gzip_member(start + struct.pack("<H", len(gzip_member(start, data)) + 1), data)

    assert migrated(tmp_path, block(OLD) + block(b"")) == block(NEW) + block(b"")


def pzstd_frames(data):
    """Return the data as pzstd writes it: zstd frames, each after a skippable one with its size."""
    frames = map(zstandard.compress, (data[:900], data[900:]))
    return b"".join(skippable(0, encode.i32(len(frame))) + frame for frame in frames)


def seekable(data):
    """Return the data as two zstd frames, and then the table of their sizes for seeking."""
    frames = [(zstandard.compress(part), len(part)) for part in (data[:900], data[900:])]
    table = b"".join(struct.pack("<II", len(frame), size) for frame, size in frames)
    footer = struct.pack("<IBI", 2, 0, 0x8F92EAB1)
    return b"".join(frame for frame, _ in frames) + skippable(14, table + footer)


def legacy_lz4(data):
    """Return the data as one frame of LZ4's first format."""
    block = lz4.block.compress(data, store_size=False)
    return b"\x02\x21\x4c\x18" + encode.i32(len(block)) + block


FORMS = {
    "zstd notes": lambda data: (
        skippable(3, b"a") + zstandard.compress(data) + skippable(0, b"four")
    ),
    "zstd checksum": zstandard.ZstdCompressor(write_checksum=True).compress,
    "pzstd": pzstd_frames,
    "seekable zstd": seekable,
    "LZ4": lz4.frame.compress,
    "LZ4 options": lambda data: (
        skippable(1, b"note")
        + lz4.frame.compress(data, content_checksum=True, block_checksum=True, store_size=False)
    ),
    "legacy LZ4": lambda data: legacy_lz4(data[:900]) + legacy_lz4(data[900:]),
    "two kinds": lambda data: zstandard.compress(data[:900]) + lz4.frame.compress(data[900:]),
    "small zlib window": lambda data: zlib.compress(data, 9, 12),
}


@pytest.mark.parametrize("wrap", FORMS.values(), ids=FORMS)
def test_frames_are_written_back_as_they_were(wrap, tmp_path):
    assert migrated(tmp_path, wrap(OLD)) == wrap(NEW)
    refused(run("inspect", write(tmp_path / "cut", wrap(OLD)[:-2])), "cut off")
    refused(run("inspect", write(tmp_path / "big", wrap(OLD)), "--max-size", "9k"), "--max-size")
    refused(run("inspect", write(tmp_path / "more", wrap(OLD) + b"other data")), "damaged")


@pytest.mark.parametrize(
    "command", ["gzip -9", "zstd --long=30", "pzstd -p2", "lz4 -BD -B4", "lz4 -l"]
)
def test_a_tool_reads_back_what_it_wrote(command, tmp_path):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not on PATH")

    def tool(data, *flags):
        """Return what the compression tool writes when it is given this data."""
        words = [*command.split(), "-c", *flags]
        return subprocess.run(words, input=data, capture_output=True, check=True).stdout

    assert tool(migrated(tmp_path, tool(OLD)), "-d") == NEW


def test_an_lz4_bomb_stops_at_the_limit(tmp_path):
    bomb = write(tmp_path / "bomb", lz4.frame.compress(bytes(1 << 24)) * 200)
    refused(run("inspect", bomb, preexec_fn=memory_cap()), "512 MiB")


@pytest.mark.parametrize(
    "body",
    [NEW, encode.gvas(battle(4, 2)), b'{"A": [{"B": 1}]}', *(wrap(NEW) for wrap in FORMS.values())],
    ids=["tagged", "save", "JSON", *FORMS],
)
def test_the_advised_offset_works(body, tmp_path):
    file = write(tmp_path / "save", b"\7\1x\x9cGame\1" + body)
    refused(run("inspect", file), "pass --offset 9")
    refused(run("inspect", file, "--offset", 1), "pass --offset 9")
    assert check("inspect", file, "--offset", 9).code == 0


def early_int(name, value):
    """Return an int32 member of an early save, whose tag has no flag for a property's GUID."""
    return encode.string(name) + encode.string("IntProperty") + struct.pack("<3i", 4, 0, value)


EARLY = encode.string("Slot_C") + early_int("Gold", 9) + early_int("Day", 2) + encode.string("None")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (EARLY, "before the GVAS header"),
        (b"\1\2\3" + NEW[:-60], "unknown format"),
        (b"\1\2\3" + zlib.compress(b"\1\2 no snapshot"), "unknown format"),
        (b"\1\2\3" + encode.string("None"), "unknown format"),
        (encode.i32(len(NEW)) + NEW[:-60], "cut off"),
        (gzip.compress(b"\1\2\3" + NEW), "unpack the file first"),
    ],
    ids=["before GVAS", "cut", "compressed junk", "end mark", "cut after a prefix", "inside gzip"],
)
def test_no_offset_is_advised_that_would_fail(data, cause, tmp_path):
    result = run("inspect", write(tmp_path / "save", data))
    refused(result, cause)
    assert "pass --offset" not in result.err
