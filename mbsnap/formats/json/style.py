"""Writes new JSON in the style of the JSON around it."""

import json
import re
from typing import NamedTuple

from mbsnap.values.canonical import plain_leaf, strict
from mbsnap.values.model import List, Map, Source, Struct, Value, from_python, text_of


def space_before(data: bytes, at: int) -> str:
    """The white space in front of a token, from its last line break."""
    start = at
    while start and data[start - 1] in b" \t":
        start -= 1
    line_break = re.search(rb"\r?\n\Z", data[max(start - 2, 0) : start])
    return ((line_break[0] if line_break else b"") + data[start:at]).decode()


def line_start(data: bytes, at: int) -> str:
    """The line break and indent of the line that a token is on, if that is near."""
    lines = re.findall(rb"\r?\n[ \t]*", data[max(at - 400, 0) : at])
    return str(lines[-1].decode()) if lines else ""


class Style(NamedTuple):
    source: Source
    gap: str = " "  # before a member or item
    colon: str = ": "
    indent: str = ""

    @staticmethod
    def of(container: Value, first: int | None, value_start: int = 0) -> "Style":
        """`first` is where one of its members or items starts, if it has any."""
        source, data = container.codec.source, container.codec.data
        if first is None:
            return Style(source)
        gap = space_before(data, first)
        is_spaced = data[value_start - 1] in b" \t\r\n" if value_start else bool(gap)
        indent = gap.removeprefix(space_before(data, container.end - 1))
        return Style(source, gap, ": " if is_spaced else ":", indent)

    def member(self, name: str, value: Value) -> bytes:
        return (json.dumps(name) + self.colon).encode() + self.text(value)

    def text(self, value: Value) -> bytes:
        """What the file holds already keeps its own text."""
        if value.end and value.codec.source is self.source:
            text, lead = (
                self.source.data[value.start : value.end],
                line_start(self.source.data, value.start),
            )
            is_indented = lead and "\n" in self.gap
            return text.replace(lead.encode(), self.gap.encode()) if is_indented else text
        if isinstance(value, Map):
            value = _as_json(value)
        is_lined = "\n" in self.gap and not self.indent.strip(" \t")
        inner = self._replace(gap=self.gap + self.indent) if is_lined else self
        if isinstance(value, Struct):
            brackets, parts = b"{}", [inner.member(*member) for member in value.members()]
        elif isinstance(value, List):
            brackets, parts = b"[]", list(map(inner.text, value.items))
        elif isinstance(data := strict(plain_leaf(value)), list | dict):
            return self.text(from_python(data))
        else:  # as Unreal prints it: a whole number has no decimal point
            return (
                json.dumps(data).encode()
                if repr(data) == "-0.0"
                else json.dumps(data).removesuffix(".0").encode()
            )
        if is_lined and parts:
            body = inner.gap.encode() + f",{inner.gap}".encode().join(parts) + self.gap.encode()
        else:
            body = (b", " if self.gap else b",").join(parts)
        return brackets[:1] + body + brackets[1:]


def _as_json(entries: Map) -> Value:
    names = [name for name in map(text_of, entries.keys) if name is not None]
    if len({name.lower() for name in names}) == len(entries.keys):
        return Struct.of(dict(zip(names, entries.values, strict=True)))
    pairs = zip(entries.keys, entries.values, strict=True)
    return List.of(Struct.of({"key": key, "value": item}) for key, item in pairs)
