"""The checksums in a header that --offset skips."""

import hashlib
import json
import struct
import zlib

import pytest

import mbsnap
from synthetic import encode
from synthetic.battle import battle, without
from tests.support import check, run, write

CHECKSUMS = {
    "crc": lambda data: struct.pack("<I", zlib.crc32(data)),
    "big-endian crc": lambda data: struct.pack(">I", zlib.crc32(data)),
    "adler": lambda data: struct.pack("<I", zlib.adler32(data)),
    "md5": lambda data: hashlib.md5(data).digest(),
    "sha1": lambda data: hashlib.sha1(data).digest(),
    "sha256": lambda data: hashlib.sha256(data).digest(),
}
crc = CHECKSUMS["crc"]


@pytest.mark.parametrize("checksum", CHECKSUMS.values(), ids=list(CHECKSUMS))
@pytest.mark.parametrize("encoder", [encode.plain_json, encode.packed, encode.modern])
def test_a_checksum_follows_a_migration(encoder, checksum, tmp_path):
    def saved(payload):
        data = encoder(payload)
        return b"GAME" + checksum(data) + encode.i32(len(data)) + data

    file = write(tmp_path / "save", saved(without(battle(8, 2))))
    result = check("migrate", file, "--in-place", "--offset", 8 + len(checksum(b"")))

    assert file.read_bytes() == saved(battle(8, 2))
    assert set(result.rules) == {"filled", "resized", "checksum-updated", "header-kept"}


@pytest.mark.parametrize("command", ["edit", "migrate", "convert", "api"])
def test_checksums_of_each_layer_follow_every_command(command, tmp_path):
    def header(packed):
        prefixed = zlib.decompress(packed)
        return crc(prefixed[4:]) + b"v2" + crc(packed) + crc(prefixed)

    text = b'{"Points": 0, "Unused": "some more text"}'
    packed = zlib.compress(encode.i32(len(text)) + text)
    file, out = write(tmp_path / "old", header(packed) + packed), tmp_path / "new"
    arguments = {
        "edit": (file, "--remove", "Unused"),
        "migrate": (file, "--drop", "Unused"),
        "convert": (write(tmp_path / "wanted", {"Points": 0}), "--like", file),
    }
    if command == "api":
        report = mbsnap.migrate(file, out, drop="Unused", offset=14).render()
    else:
        result = run(command, *arguments[command], "--offset", 14, "-o", out)
        report = result.out + result.err

    new = out.read_bytes()
    assert json.loads(zlib.decompress(new[14:])[4:]) == {"Points": 0}
    assert new[:14] == header(new[14:])
    assert "CRC-32 at byte 6" in report
    assert "other bytes of the skipped header were kept" in report


def test_a_checksum_follows_an_edit_that_keeps_the_size(tmp_path):
    old, new = b'{"Points": 1}', b'{"Points": 2}'
    file = write(tmp_path / "save", crc(old) + old)
    result = check("edit", file, "--in-place", "--offset", 4, "--set", "Points=2")
    assert (file.read_bytes(), result.rules) == (crc(new) + new, ["checksum-updated", "edited"])


def test_a_header_that_is_not_understood_is_kept_and_pointed_out(tmp_path):
    file = write(tmp_path / "save", b'\x9a\x01\x55\x07{"Points": 1}')
    result = check("edit", file, "--in-place", "--offset", 4, "--set", "Points=2")
    assert file.read_bytes() == b'\x9a\x01\x55\x07{"Points": 2}'
    assert result.rules == ["edited", "header-kept"]


def test_a_file_that_does_not_change_gets_no_note(tmp_path):
    data = encode.packed(battle(8, 2))
    file = write(tmp_path / "save", b"GAME" + crc(data) + data)
    result = check("migrate", file, "-o", tmp_path / "copy", "--offset", 8)
    assert (result.findings, (tmp_path / "copy").read_bytes()) == ([], file.read_bytes())
