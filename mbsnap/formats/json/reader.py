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

# These two match strict text from a bracket or the end of a value, up to the next value.
# Group 1 of the first is the member's key, with its quotes.
match_next_member = re.compile(rb"\s*+[,{]\s*+(%s)\s*+:\s*+" % leniency.STRING, re.DOTALL).match
_match_next_item = re.compile(rb"\s*+[,\[]\s*+").match
_match_object_end = re.compile(rb"\s*+}").fullmatch
_match_space = re.compile(rb"\s*+").match
_END_MARK_AS_NUMBERS = re.compile(rb"110,\s*+101,\s*+0\b")  # "ne" and a zero, the end of "None"
_ESCAPED_LETTER = re.compile(rb"\\(?:/|u00[3-7])")

# These two give the bytes of each part, without decoding it.
_split_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode

_WORDS: dict[bytes, Plain] = {b"true": True, b"false": False, b"null": None, b"-0": -0.0}
_OBJECT_LEAD, _ARRAY_LEAD = ord("{"), ord("[")
_LONGEST_INTEGER = 300  # characters; a longer one is read as a float


def read(data: bytes) -> Document:
    """Return the snapshot in UTF-8 JSON, or raise an error that says where it is invalid.

    Comments, trailing commas and bare nan are allowed, by parsing a copy with those blanked. Most
    files have none, so the text is first tried as it is.
    """
    source = JsonSource(data)
    if may_have_too_many(data, b"{[", least_size=2):
        raise source.error(0, TOO_MANY)
    # The fast parser refuses half of a UTF-16 surrogate pair, which the copy disguises too.
    has_surrogates = b"\xed" in data and re.search(leniency.SURROGATE, data)
    if not has_surrogates:
        with suppress(msgspec.DecodeError, RecursionError):
            return _read_root(source, strict=data)
    strict = leniency.strict_copy(data)
    try:
        return _read_root(source, strict)
    except (msgspec.DecodeError, RecursionError):
        raise source.error(*leniency.first_fault(data, strict, _root_start(strict))) from None


def _root_start(strict: bytes) -> int:
    """Return the offset at which parsing starts: after any white space.

    `strict` is a JSON file's text, with any comments blanked.
    """
    space = _match_space(strict)
    return space.end() if space else 0


def _read_root(source: "JsonSource", strict: bytes) -> Document:
    """Return the snapshot in the JSON file `source`, with only its top level parsed so far.

    `strict` is the file's text, or a copy with comments and the like blanked, and is kept for
    finding its structure. Raise msgspec.DecodeError unless it is one valid object or array.
    """
    source.strict = strict
    start = _root_start(strict)
    if not strict.startswith((b"{", b"["), start):
        raise msgspec.DecodeError
    end = len(strict)
    while strict[end - 1] in b" \t\r\n":  # rstrip would copy the whole file
        end -= 1
    return Document(source, _JsonCodec(source).read(start, end))


class JsonSource(PatternSource):
    """The text of a JSON file, as UTF-8."""

    format = "json"
    holes = (
        rb"-?+[0-9][-+.0-9eE]{0,40}+",
        rb"true|false",
        rb'"[^"\\]*+"',  # a string without escapes
    )
    boundary = rb"(?![-+.0-9eE])"
    separator = b","

    def __init__(self, data: bytes) -> None:
        """Hold a JSON file's UTF-8 text, from which its values are read when they are asked for."""
        super().__init__(data, "json")
        self.strict = data  # or a strict copy of it, in which each value has the same place

    def position(self, at: int) -> str:
        """Return the place of byte `at` for an error, as a line and a column."""
        return line_and_column(self.data, at)

    def may_hide_names(self, start: int, end: int) -> bool:
        """Return whether this byte range may hold a name that a plain text search would miss.

        If not, a search for a name can skip text that lacks it, unparsed. A name may have an
        escaped letter, or lie in a byte array, written as a list of numbers, that holds a binary
        struct. Such a struct ends with the word "None".
        """
        return bool(
            _END_MARK_AS_NUMBERS.search(self.data, start, end)
            or _ESCAPED_LETTER.search(self.data, start, end)
        )

    def decode_column(self, packed: bytes, count: int) -> Sequence[Plain]:
        """Return the values of the `count` JSON scalars that `packed` joins with commas.

        They are one member's values in many objects of the same shape. Decoding them as one array
        is far quicker than parsing each object.
        """
        if b"-0" in packed and b'"' not in packed:  # as an integer, -0 would lose its sign
            packed = re.sub(rb"-0(?![.0-9eE])(?<![eE]-0)", b"-0.0", packed)
        try:
            column: list[Plain] = msgspec.json.decode(b"[%s]" % packed)
        except (msgspec.DecodeError, UnicodeDecodeError):  # 1e999, or a lone surrogate
            column = json.loads(b"[%s]" % packed)
        return column


class _JsonCodec(Codec):
    """Reads any value of one JSON file, leaving the parts of a container unread."""

    def __init__(self, source: JsonSource) -> None:
        """Prepare to read the values of the JSON file `source`, each when it is asked for."""
        super().__init__(source=source)
        self._strict = source.strict
        self._strict_view = memoryview(source.strict)
        # The shape and the members' codecs that like objects share, by their keys.
        self._shapes: dict[tuple[str, ...], tuple[Shape, list[Codec]]] = {}

    def read(self, start: int, limit: int) -> Value:
        """Return the JSON value that fills the file's bytes from `start` to `limit`.

        An object's or array's parts are only located, so that a large file is parsed only where it
        is looked at.
        """
        lead = self.data[start]
        if lead == _OBJECT_LEAD:
            return self._read_object(start, limit)
        if lead == _ARRAY_LEAD:
            items = self._read_integers(start, limit) or self._read_items(start, limit)
            return List(items, self, start, limit)
        return Scalar(_decode_scalar(self.data[start:limit]), self, start, limit)

    def _read_object(self, start: int, end: int) -> Struct:
        """Return the JSON object in this byte range, with its members located but not yet parsed.

        A large file is thus parsed only where it is looked at. The parser, msgspec, gives each
        value's bytes but not their offset, so the keys are walked beside them in `_strict`, the
        file's text with any comments blanked. Raise if a key repeats.
        """
        strict = self._strict
        members = _split_object(self._strict_view[start:end])
        keys, starts, ends = [], [], []
        at = start
        for value in members.values():
            key = match_next_member(strict, at)
            # msgspec keeps only the last value of a repeated key, so the two walks then part.
            if not key or not strict.startswith(value, at := key.end()):
                raise self._repeated_key_error(start)
            keys.append(key)
            starts.append(at)
            at += len(value)
            ends.append(at)
        if members and not _match_object_end(strict, at, end):
            raise self._repeated_key_error(start)
        # A strict copy may have altered a key, so then the names come from the text itself.
        names = tuple(members) if strict is self.data else tuple(map(self._name_of, keys))
        # Objects with the same keys share one list of names (`Shape`) and of readers.
        if names not in self._shapes:
            if first_repeat(names):
                raise self._repeated_key_error(start)
            self._shapes[names] = Shape(names), [self] * len(names)
        shape, codecs = self._shapes[names]
        return Struct(shape, Column(codecs, starts, ends), self, start, end)

    def _name_of(self, key: re.Match[bytes]) -> str:
        """Return a JSON member's name as the file has it, given the match whose group 1 is its key.

        The match was made in a cleaned copy of the text, which has the same offsets but may have
        altered the key's characters.
        """
        return str(_decode_scalar(self.data[key.start(1) : key.end(1)]))

    def _repeated_key_error(self, start: int) -> Exception:
        """Return an error that points at the first repeated key of the object at `start`.

        Such a file is refused, since it is unclear which of the two values counts.
        """
        tokens = leniency.keys_and_brackets(self._strict, start)
        keys = [token for depth, token in tokens if depth == 1 and token[1]]
        position, cause = first_repeat(list(map(self._name_of, keys))) or (0, "a key occurs twice")
        return self.source.error(keys[position].start(), cause)

    def _read_items(self, start: int, end: int) -> Column:
        """Return the items of the array in this byte range, located but not yet read.

        Each is parsed only when it is asked for, so that a diff can skip those whose bytes are
        equal.
        """
        # The parser gives only the items' sizes, so offsets come from the text with comments
        # blanked.
        strict = self._strict
        sizes = list(map(len, _split_array(self._strict_view[start:end])))
        starts = array("q")
        at = start
        for size in sizes:
            separator = _match_next_item(strict, at)
            assert separator
            item_start = separator.end()
            starts.append(item_start)
            at = item_start + size
        return Column([self] * len(starts), starts, array("q", map(add, starts, sizes)))

    def _read_integers(self, start: int, end: int) -> Integers | None:
        """Return the items of the JSON array in this byte range, if it is a long one of integers.

        They are decoded in one call, which makes byte arrays quick to read. Return None for any
        other array, and for one with -0, which would lose its sign.
        """
        if end - start < 4 * LONG_LIST or not shortcuts.enabled:  # about four bytes to an item
            return None
        try:
            numbers = msgspec.json.decode(self.view[start:end], type=list[int])
        except msgspec.DecodeError:
            return None
        if len(numbers) < LONG_LIST or self.data.find(b"-0", start, end) >= 0:
            return None
        return Integers(numbers, partial(self._read_items, start, end))


def _decode_scalar(token: bytes) -> Plain:
    """Return the value that the text of one JSON scalar spells, with bare nan and inf allowed."""
    if token.startswith(b'"'):
        return json.loads(token) if b"\\" in token else token[1:-1].decode("utf-8", "surrogatepass")
    if token in _WORDS:
        return _WORDS[token]
    if token.removeprefix(b"-").isdigit() and len(token) <= _LONGEST_INTEGER:
        return int(token)
    return float(token.partition(b"(")[0])  # Unreal may print -nan(ind)
