"""Layouts that the engine-written files do not show, built by hand from their description."""

import json

import pytest

from synthetic.encode import i32, string
from tests.support import run, write
from tests.support.tagged_layouts import (
    INT,
    LAYOUTS,
    LEGACY,
    MODERN,
)


def converted(folder, data):
    """Return the parsed JSON that `convert` makes of these tagged members and an end mark."""
    return json.loads(run("convert", write(folder / "body", data + string("None"))).data)


@pytest.mark.parametrize(("style", "kind", "data", "expected"), LAYOUTS)
def test_each_layout_is_decoded(style, kind, data, expected, tmp_path):
    assert converted(tmp_path, style.tag("A", kind, len(data)) + data) == {"A": expected}


@pytest.mark.parametrize("style", [LEGACY, MODERN])
@pytest.mark.parametrize(
    ("indexes", "expected"), [((0, 1), [0, 10]), ((2,), [{"key": 2, "value": 20}])]
)
def test_a_c_array_is_a_list_or_with_gaps_a_map(style, indexes, expected, tmp_path):
    tags = b"".join(style.tag("A", INT, 4, index=index) + i32(index * 10) for index in indexes)
    assert converted(tmp_path, tags) == {"A": expected}


def test_a_legacy_tag_with_an_extension_byte(tmp_path):
    assert converted(tmp_path, b"\0" + LEGACY.tag("A", INT, 4) + b"\0" + i32(5)) == {"A": 5}
