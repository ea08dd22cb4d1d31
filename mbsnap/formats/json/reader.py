"""Reads JSON one level at a time. msgspec checks the syntax and finds where each part ends."""

import json
import re
from array import array
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from operator import add

import msgspec

from mbsnap import shortcuts
from mbsnap.formats.document import Document
from mbsnap.formats.json import leniency
from mbsnap.formats.patterns import PatternSource, may_have_too_many
from mbsnap.formats.text import line_and_column
from mbsnap.values.batches import LONG_LIST, Integers
from mbsnap.values.model import (
    TOO_MANY,
    Codec,
    Column,
    List,
    Plain,
    Scalar,
    Struct,
    Value,
)
from mbsnap.values.names import Shape, first_repeat

# In the strict text: from a bracket or the end of a value, up to the next value.
NEXT_MEMBER = re.compile(rb"\s*+[,{]\s*+(%s)\s*+:\s*+" % leniency.STRING, re.DOTALL).match
_NEXT_ITEM = re.compile(rb"\s*+[,\[]\s*+").match
_CLOSE = re.compile(rb"\s*+}").fullmatch
_END_MARK_AS_NUMBERS = re.compile(rb"110,\s*+101,\s*+0\b").search
_ESCAPED_LETTER = re.compile(rb"\\(?:/|u00[3-7])").search
_SPACE = re.compile(rb"\s*+").match

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_WORDS: dict[bytes, Plain] = {b"true": True, b"false": False, b"null": None, b"-0": -0.0}
_OBJECT, _ARRAY = b"{["


def read(data: bytes) -> Document:
    """`data` is UTF-8."""
    source = JsonSource(data)
    if may_have_too_many(data, b"{[", least_size=2):
        raise source.error(0, TOO_MANY)
    if not (b"\xed" in data and re.search(leniency.SURROGATE, data)):
        with suppress(msgspec.DecodeError, RecursionError):
            return _read_root(source, data)
    try:
        return _read_root(source, strict := leniency.strict_copy(data))
    except (msgspec.DecodeError, RecursionError):
        raise source.error(*leniency.first_fault(data, strict, _first(strict))) from None


def _first(strict: bytes) -> int:
    space = _SPACE(strict)
    return space.end() if space else 0


def _read_root(source: "JsonSource", strict: bytes) -> Document:
    source.strict, start = strict, _first(strict)
    if strict[start : start + 1] not in (b"{", b"["):
        raise msgspec.DecodeError
    end = len(strict)
    while strict[end - 1] in b" \t\r\n":
        end -= 1
    return Document(source, _Json(source).read(start, end))


class JsonSource(PatternSource):
    format = "json"
    holes = rb"-?+[0-9][-+.0-9eE]{0,40}+", rb"true|false", rb'"[^"\\]*+"'
    boundary, separator = rb"(?![-+.0-9eE])", b","

    def __init__(self, data: bytes) -> None:
        super().__init__(data, "json")
        self.strict = data

    def position(self, at: int) -> str:
        return line_and_column(self.data, at)

    def may_hide_names(self, start: int, end: int) -> bool:
        """In a tagged body that is a list of numbers, or behind an escape."""
        return any(
            search(self.data, start, end) for search in (_END_MARK_AS_NUMBERS, _ESCAPED_LETTER)
        )

    def decode_column(self, packed: bytes, count: int) -> Sequence[Plain]:
        if b"-0" in packed and b'"' not in packed:  # or the sign would be lost
            packed = re.sub(rb"-0(?![.0-9eE])(?<![eE]-0)", b"-0.0", packed)
        try:
            column: list[Plain] = msgspec.json.decode(b"[%s]" % packed)
        except (msgspec.DecodeError, UnicodeDecodeError):  # 1e999, or a lone surrogate
            column = json.loads(b"[%s]" % packed)
        return column


class _Json(Codec):
    def __init__(self, source: JsonSource) -> None:
        super().__init__(source=source)
        self.strict, self.strict_view = source.strict, memoryview(source.strict)
        self.shapes: dict[tuple[str, ...], tuple[Shape, list[Codec]]] = {}

    def read(self, start: int, limit: int) -> Value:
        lead = self.data[start]
        if lead == _OBJECT:
            return self.object(start, limit)
        if lead == _ARRAY:
            return List(self.integers(start, limit) or self.items(start, limit), self, start, limit)
        return Scalar(_scalar(self.data[start:limit]), self, start, limit)

    def object(self, start: int, end: int) -> Struct:
        strict, members = self.strict, _members(self.strict_view[start:end])
        starts, ends, keys, at = [], [], [], start
        for value in members.values():
            key = NEXT_MEMBER(strict, at)
            # A key that occurs twice has only its last value here, and that leads astray.
            if not key or not strict.startswith(value, at := key.end()):
                raise self.repeated_key(start)
            keys.append(key)
            starts.append(at)
            ends.append(at := at + len(value))
        if members and not _CLOSE(strict, at, end):
            raise self.repeated_key(start)
        names = tuple(members) if strict is self.data else tuple(map(self.name, keys))
        if names not in self.shapes:
            if first_repeat(names):
                raise self.repeated_key(start)
            self.shapes[names] = Shape(names), [self] * len(names)
        shape, codecs = self.shapes[names]
        return Struct(shape, Column(codecs, starts, ends), self, start, end)

    def name(self, key: re.Match[bytes]) -> str:
        return str(_scalar(self.data[key.start(1) : key.end(1)]))

    def repeated_key(self, start: int) -> Exception:
        tokens = leniency.keys_and_brackets(self.strict, start)
        keys = [token for depth, token in tokens if depth == 1 and token[1]]
        position, cause = first_repeat(list(map(self.name, keys))) or (0, "a key occurs twice")
        return self.source.error(keys[position].start(), cause)

    def items(self, start: int, end: int) -> Column:
        strict, sizes = self.strict, list(map(len, _items(self.strict_view[start:end])))
        starts, at = array("q"), start
        for size in sizes:
            starts.append(first := _after_separator(strict, at))
            at = first + size
        return Column([self] * len(starts), starts, array("q", map(add, starts, sizes)))

    def integers(self, start: int, end: int) -> Integers | None:
        if end - start < 4 * LONG_LIST or not shortcuts.enabled:
            return None
        try:
            numbers = msgspec.json.decode(self.view[start:end], type=list[int])
        except msgspec.DecodeError:
            return None
        if len(numbers) < LONG_LIST or self.data.find(b"-0", start, end) >= 0:
            return None
        return Integers(numbers, partial(self.items, start, end))


def _after_separator(strict: bytes, at: int) -> int:
    separator = _NEXT_ITEM(strict, at)
    assert separator
    return separator.end()


def _scalar(token: bytes) -> Plain:
    if token.startswith(b'"'):
        return json.loads(token) if b"\\" in token else token[1:-1].decode("utf-8", "surrogatepass")
    if token in _WORDS:
        return _WORDS[token]
    if token.removeprefix(b"-").isdigit() and len(token) <= 300:
        return int(token)
    return float(token.partition(b"(")[0])  # Unreal may print -nan(ind)
