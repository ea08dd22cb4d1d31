"""JSON, plain, as Unreal writes it, and as people edit it."""

import json
import re
from collections.abc import Callable
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document, Located, ReadOptions, Span, Spans
from mbsnap.formats.table import MIN_ROWS, Hole, Shapes, Table, has_plain_keys, is_flat
from mbsnap.formats.text import line_and_column
from mbsnap.formats.values import MAX_DEPTH, TOO_DEEP, Keys

GAP = re.compile(r"[ \t\r\n]*(?:(?://[^\r\n]*|/\*.*?\*/)[ \t\r\n]*)*", re.DOTALL)
_SCALAR = re.compile(
    r"(-?(?:0|[1-9][0-9]*))((?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)|(true|false|null)"
    r"|(?i:([-+]?(?:nan|inf(?:inity)?))(?:\([a-z]*\))?)"
)
_PLAIN_KEY = re.compile(r'"([^"\\\x00-\x1f]*+)": *+(?![/\s])').match
_PLAIN_COMMA = re.compile(r",[ \t\r\n]*+(?!/)").match
_WORDS = {"true": True, "false": False, "null": None}
_scan_string: Callable[[str, int], tuple[str, int]] = json.decoder.scanstring  # type: ignore[attr-defined]

# What a table's holes take: only what msgspec reads exactly as the code below does.
_NUMBER = r"-?+(?:0|[1-9][0-9]{0,17}+)(?:\.[0-9]++|)(?:[eE][-+]?+[0-9]{1,2}+|)"
_BOOL = "true|false"
_STRING = r'"[^"\\\x00-\x1f\ud800-\udfff]*+"'
_MINUS_ZERO = re.compile(r"-0(?![.0-9eE])")
_STRING_OR_MINUS_ZERO = re.compile(r'("[^"]*")|(?<![eE])-0(?![.0-9eE])')
_NOT_STRICT = re.compile(r"/[/*]|\\|,\s*}")

_SMALL_ITEM, _STREAK = 4096, 16


def read(text: str, options: ReadOptions) -> Document:
    reader = _Reader(text, options)
    value, end = reader.value(reader.skip(0), 1)
    end = reader.skip(end)
    if end < len(text):
        several = re.match(r",?\s*[{\[]", text[end : end + 80])
        raise reader.error(
            end,
            "a second JSON value starts here: the file holds several snapshots; split it"
            if several
            else f"unexpected text after the JSON value ({text[end : end + 20]!r}); remove it",
        )
    return Document("json", value, text, reader.spans)


def _integer(token: str) -> float:
    return -0.0 if token == "-0" else int(token)


class _Reader:
    def __init__(self, text: str, options: ReadOptions) -> None:
        self.text = text
        self.spans = Spans() if options.spans else None
        self.shapes = Shapes(text, "json") if options.tables else None
        self.holes: list[Hole] | None = None
        self.keys = keys = Keys()

        def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            if not pairs:
                return {}
            names, values = zip(*pairs, strict=True)
            return dict(zip(keys[names], values, strict=True))

        decoder: Any = json.JSONDecoder(object_pairs_hook=build, parse_int=_integer)
        self.scan = decoder.scan_once if options.tables and not options.spans else None

    def error(self, at: int, cause: str) -> MbsnapError:
        return MbsnapError(cause, place=line_and_column(self.text, at))

    def expected(self, at: int, what: str) -> MbsnapError:
        found = self.text[at : at + 20]
        if not found or re.fullmatch(r"[-+.\w(]{1,19}", found):
            return self.error(at, f"the JSON ends where {what} should be; the file is cut off")
        return self.error(at, f"invalid JSON: expected {what}, found {found.splitlines()[0]!r}")

    def skip(self, at: int) -> int:
        return GAP.match(self.text, at).end()  # type: ignore[union-attr]

    def value(self, at: int, depth: int) -> tuple[Any, int]:
        lead = self.text[at : at + 1]
        if lead == "{" or lead == "[":
            if depth > MAX_DEPTH:
                raise self.error(at, TOO_DEEP)
            return self.object(at, depth) if lead == "{" else self.array(at, depth)
        value: Any
        if lead == '"':
            value, end = self.string(at)
            if self.spans:
                value = self.spans.add(Located(value), at, end)
        else:
            value, end = self.scalar(at)
        if self.holes is not None:
            kind = _STRING if lead == '"' else _BOOL if lead in "tf" else _NUMBER
            self.holes.append((at, end, kind))
        return value, end

    def string(self, at: int) -> tuple[str, int]:
        try:
            return _scan_string(self.text, at + 1)
        except json.JSONDecodeError as error:
            if error.msg.startswith("Unterminated"):
                raise self.error(at, "this string never ends; the file is cut off") from None
            raise self.error(error.pos, f"invalid JSON: {error.msg.removesuffix(' at')}") from None

    def scalar(self, at: int) -> tuple[Any, int]:
        match = _SCALAR.match(self.text, at)
        if match is None:
            raise self.expected(at, "a value")
        whole, fraction, word, non_finite = match.groups()
        if word:
            return _WORDS[word], match.end()
        if fraction or non_finite or len(whole) > 300:
            return float(non_finite or match[0]), match.end()
        return _integer(whole), match.end()

    def object(self, start: int, depth: int) -> tuple[dict[str, Any], int]:
        text, keys, values, members, starts = self.text, [], [], [], []
        at = self.skip(start + 1)
        while not text.startswith("}", at):
            if plain := _PLAIN_KEY(text, at):
                key, key_end, value_start = plain[1], plain.end(1) + 1, plain.end()
            else:
                key, key_end, value_start = self.key(at)
            value, end = self.value(value_start, depth + 1)
            keys.append(key)
            starts.append(at)
            values.append(value)
            if self.spans:
                members.append(Span(key, at, key_end, value_start, end))
            at = self.after_item(end, "}")
        try:
            result = dict(zip(self.keys[tuple(keys)], values, strict=True))
        except MbsnapError as error:
            first = {key.lower(): index for index, key in reversed(list(enumerate(keys)))}
            repeat = next(index for index, key in enumerate(keys) if first[key.lower()] < index)
            raise self.error(starts[repeat], error.cause) from None
        if self.spans:
            self.spans.add(result, start, at + 1, members)
        return result, at + 1

    def key(self, at: int) -> tuple[str, int, int]:
        if not self.text.startswith('"', at):
            raise self.expected(at, "a member name in double quotes")
        key, end = self.string(at)
        colon = self.skip(end)
        if not self.text.startswith(":", colon):
            raise self.expected(colon, "':'")
        return key, end, self.skip(colon + 1)

    def after_item(self, end: int, closer: str) -> int:
        if comma := _PLAIN_COMMA(self.text, end):
            return comma.end()
        at = self.skip(end)
        if self.text.startswith(",", at):
            return self.skip(at + 1)
        if not self.text.startswith(closer, at):
            raise self.expected(at, f"',' or '{closer}'")
        return at

    def array(self, start: int, depth: int) -> tuple[Any, int]:
        text, streak = self.text, 0
        items: list[Any] = []
        at = self.skip(start + 1)
        if text[at : at + 1].isdigit() and (numbers := self.quickly(start, depth)):
            return numbers
        while not text.startswith("]", at):
            holes: list[Hole] | None = None if items else []
            self.holes = holes
            # Large items are walked, to reach the tables inside them.
            quick = self.quickly(at, depth + 1) if streak >= _STREAK else None
            item, end = quick or self.value(at, depth + 1)
            self.holes = None
            following = self.after_item(end, "]")
            if holes and (table := self.table(item, at, end, following, holes)):
                return table, self.skip(table.bounds[-1]) + 1
            items.append(item)
            streak = streak + 1 if end - at < _SMALL_ITEM else 0
            at = following
        return items, at + 1

    def quickly(self, at: int, depth: int) -> tuple[Any, int] | None:
        """One value through the standard library's scanner, if that can be trusted with it."""
        if self.scan is None:
            return None
        try:
            value, end = self.scan(self.text, at)
        except (StopIteration, ValueError, RecursionError, MbsnapError):
            self.scan = None  # each of its errors costs a pass over the text
            return None
        containers = self.text.count("{", at, end) + self.text.count("[", at, end)
        return (value, end) if depth + containers <= MAX_DEPTH else None

    def table(self, sample: Any, at: int, end: int, second: int, holes: list[Hole]) -> Table | None:
        text, separator = self.text, self.text[end:second]
        if not (self.shapes and text.startswith("{", second) and separator.strip() == ","):
            return None
        if not (is_flat(sample) and has_plain_keys(sample)) or _NOT_STRICT.search(text, at, end):
            return None
        found = self.shapes.match(sample, at, end, holes, len(text), separator)
        if found is None:
            return None
        bounds, decode = found
        if len(bounds) <= MIN_ROWS or not text.startswith("]", self.skip(bounds[-1])):
            return None
        table = Table(sample, text, bounds, holes, lambda rows: decode(_signed(rows)), separator)
        if self.spans:
            self.spans.tables.append(table)
        return table


def _signed(rows: str) -> str:
    """The rows as a list in which msgspec keeps the sign of -0."""
    if _MINUS_ZERO.search(rows):
        rows = _STRING_OR_MINUS_ZERO.sub(lambda match: match[1] or "-0.0", rows)
    return f"[{rows}]"
