"""Writes new JSON in the style of the JSON around it."""

import json
import re
from typing import NamedTuple

from mbsnap.values.canonical import as_strict_json, plain_leaf
from mbsnap.values.model import List, Map, Source, Struct, Value, from_python, text_of

_LONGEST_LINE = 400  # bytes to look back for a line break; minified JSON has none


def _space_before(data: bytes, at: int) -> str:
    """Return the spaces and tabs just before byte `at`, and any line break before them.

    `data` is the JSON file's text. New JSON copies this white space, so that it is indented like
    its neighbours.
    """
    start = at
    while start and data[start - 1] in b" \t":
        start -= 1
    line_break = re.search(rb"\r?\n\Z", data[max(start - 2, 0) : start])
    return ((line_break[0] if line_break else b"") + data[start:at]).decode()


def line_opening(data: bytes, at: int) -> str:
    """Return the break and indent that open the line of byte `at`, or "" if none is near.

    `data` is the JSON file's text. New or moved JSON is indented by the result, to suit the lines
    around it.
    """
    openings = re.findall(rb"\r?\n[ \t]*", data[max(at - _LONGEST_LINE, 0) : at])
    return str(openings[-1].decode()) if openings else ""


class Style(NamedTuple):
    """The white space with which one place in a JSON file is written."""

    source: Source
    gap: str = " "  # before a member or item: nothing, a space, or a line break and an indent
    colon: str = ": "
    indent: str = ""  # what each level of nesting adds to the gap

    @staticmethod
    def of(container: Value, part_start: int | None, value_start: int = 0) -> "Style":
        """Return the white space for additions to a JSON object or array, so that they blend in.

        The result has the space before each part, the colon's spacing, and the indent per level. It
        is copied from the member or item at byte `part_start`, which is None if the container is
        empty. For a member, `value_start` is where its value starts, which shows the spacing of the
        colon.
        """
        source, data = container.codec.source, container.codec.data
        if part_start is None:
            return Style(source)
        gap = _space_before(data, part_start)
        is_spaced = data[value_start - 1] in b" \t\r\n" if value_start else bool(gap)
        indent = gap.removeprefix(_space_before(data, container.end - 1))
        return Style(source, gap, ": " if is_spaced else ":", indent)

    def member(self, name: str, value: Value) -> bytes:
        """Return the JSON of a member that an edit adds to an object: name, colon and value.

        It has this style's white space, which was copied from its neighbours.
        """
        return (json.dumps(name) + self.colon).encode() + self.text(value)

    def text(self, value: Value) -> bytes:
        """Return the JSON of a value that an edit writes, laid out like the text around it.

        A value that is moved within the file keeps its own text, and is only indented anew. This
        style's `gap` is the white space before each member or item, and `indent` what each level of
        nesting adds.
        """
        # It has an offset in this very file, so it is being moved.
        if value.end and value.codec.source is self.source:
            return self._moved_text(value)
        if isinstance(value, Map):
            value = _map_as_json(value)
        if not isinstance(value, Struct | List):
            return self._leaf_text(value)
        has_own_lines = "\n" in self.gap and not self.indent.strip(" \t")
        inner = self._replace(gap=self.gap + self.indent) if has_own_lines else self
        if isinstance(value, Struct):
            brackets, parts = b"{%b}", [inner.member(*member) for member in value.members()]
        else:
            brackets, parts = b"[%b]", list(map(inner.text, value.items))
        if has_own_lines and parts:
            inner_gap = inner.gap.encode()
            return brackets % (inner_gap + (b"," + inner_gap).join(parts) + self.gap.encode())
        return brackets % (b", " if self.gap else b",").join(parts)

    def _moved_text(self, value: Value) -> bytes:
        """Return the file's own JSON for a value that an edit moves, indented for its new place.

        Reusing the text keeps its comments, and the spelling of its numbers. `gap`, the line break
        and indent at the new place, replaces the old one on each line.
        """
        text = self.source.data[value.start : value.end]
        old_opening = line_opening(self.source.data, value.start)
        if old_opening and "\n" in self.gap:
            return text.replace(old_opening.encode(), self.gap.encode())
        return text

    def _leaf_text(self, value: Value) -> bytes:
        """Return the JSON that an edit writes for a number, text, bool, null or undecoded bytes.

        Numbers come out as Unreal prints them, so 2.0 is 2.
        """
        data = as_strict_json(plain_leaf(value))
        if isinstance(data, list | dict):  # a byte array, or a raw value
            return self.text(from_python(data))
        text = json.dumps(data)
        # A whole number has no decimal point, but some readers would take -0 for 0.
        return (text if text == "-0.0" else text.removesuffix(".0")).encode()


def _map_as_json(entries: Map) -> Value:
    """Return a map as a struct or a list, since JSON has no maps and an edit must write one.

    It becomes an object if its keys are text and differ in more than letter case. Any other becomes
    a list of {"key": ..., "value": ...}.
    """
    names = [name for name in map(text_of, entries.keys) if name is not None]
    if len({name.lower() for name in names}) == len(entries.keys):
        return Struct.of(dict(zip(names, entries.values, strict=True)))
    pairs = zip(entries.keys, entries.values, strict=True)
    return List.of(Struct.of({"key": key, "value": item}) for key, item in pairs)
