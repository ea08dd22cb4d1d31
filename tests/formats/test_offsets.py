"""--offset skips a header only where there is one, and errors give the offset that works."""

import gzip
import json

import msgpack
import pytest

from synthetic import encode
from tests.support import check, diff, refused, run, write

CAMP = {"Minutes": 379, "Title": "camp"}
SAVE = encode.gvas(CAMP)
BODY = encode.legacy(CAMP)
GVAS_HEADER = SAVE[: SAVE.index(BODY)]
OWN_BYTES = encode.string("MY_VERSION") + b"\3\1"


@pytest.mark.parametrize(
    "plain",
    [CAMP, msgpack.packb(CAMP), SAVE, BODY, gzip.compress(SAVE), json.dumps(CAMP).encode("utf-16")],
    ids=["JSON", "MessagePack", "save", "dump", "gzip", "UTF-16"],
)
@pytest.mark.parametrize("size", [4, 900])
def test_a_file_without_the_header_is_read_whole(plain, size, tmp_path):
    result = diff(tmp_path, b"W" * size + SAVE, plain, "--offset", size)
    assert (result.code, result.findings) == (0, [])


@pytest.mark.parametrize(
    ("data", "offset"),
    [
        (msgpack.packb({"A": CAMP}), 3),
        (encode.legacy({"A": 1} | CAMP), len(encode.legacy({"A": 1} | CAMP)) - len(BODY)),
    ],
    ids=["MessagePack", "dump"],
)
def test_an_offset_that_fits_by_chance_drops_nothing(data, offset, tmp_path):
    converted = run("convert", write(tmp_path / "in", data), "--offset", offset)
    assert "A" in json.loads(converted.data)


def test_a_header_may_itself_be_tagged(tmp_path):
    header = encode.legacy({"Slot": 1})
    converted = run("convert", write(tmp_path / "in", header + BODY), "--offset", len(header))
    assert json.loads(converted.data) == CAMP


def test_edited_json_goes_back_behind_the_header(tmp_path):
    flags = "--like", write(tmp_path / "old.sav", b"WRAP" + SAVE), "--offset", 4
    edited = CAMP | {"Minutes": 5}
    written = run("convert", write(tmp_path / "new.json", edited), *flags)
    assert written.data == b"WRAP" + encode.gvas(edited)
    mistyped = write(tmp_path / "bad.json", '{"Minutes": 5 "Title": "camp at the river"}')
    refused(run("convert", mistyped, *flags), "line 1, column 15")


@pytest.mark.parametrize("before", [b"", b"\7\1Game"], ids=["bare", "wrapped"])
@pytest.mark.parametrize(
    ("own", "body"),
    [(OWN_BYTES, BODY), (b"\7" * 3000, BODY), (b"", gzip.compress(BODY))],
    ids=["short", "long", "compressed"],
)
def test_the_first_error_gives_the_offset_past_the_gvas_header(before, own, body, tmp_path):
    header = before + GVAS_HEADER + own
    file = write(tmp_path / "world.sav", header + body)
    refused(run("inspect", file), f"pass --offset {len(header)}")
    assert json.loads(run("convert", file, "--offset", len(header)).data) == CAMP


def test_no_offset_is_advised_that_skips_a_damaged_property(tmp_path):
    result = check("inspect", write(tmp_path / "world.sav", GVAS_HEADER + b"\x63" + BODY[1:]))
    refused(result, "damaged")
    assert "pass --offset" not in result.err
