"""Writes JSON: whole values, and edits in the style of the text around them."""

import json
import re
from collections.abc import Iterator
from math import isfinite
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document, Layout, Span
from mbsnap.formats.edits import Insert, ObjectEdit
from mbsnap.formats.json.reader import GAP
from mbsnap.formats.table import Patch

_REMARK = re.compile(r"[ \t]*(,?)[ \t]*(?://[^\r\n]*|/\*[^\r\n]*?\*/(?=[ \t]*[\r\n]))")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(/[/*])')


def strict(value: Any) -> Any:
    """A canonical value with only what strict JSON can hold."""
    if isinstance(value, float):
        return value if isfinite(value) else json.dumps(value)
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [strict(item) for item in value]
    return list(value) if isinstance(value, bytes) else value


def dumps(value: Any) -> bytes:
    """ASCII, so that no shell or code page can alter it."""
    import msgspec

    text = json.dumps(strict(value), allow_nan=False)
    try:
        text = msgspec.json.format(text, indent=2)  # many times faster than json's own indent
    except (msgspec.DecodeError, RecursionError):
        text = json.dumps(json.loads(text), indent=2)
    # A CI runner takes these for a command wherever they stand in its log.
    return (re.sub(r"##(?=(?:vso)?\[)", r"#\\u0023", text) + "\n").encode()


def string(value: str) -> str:
    return json.dumps(value)


def patches(document: Document, layout: Layout, edit: ObjectEdit) -> Iterator[Patch]:
    text, members = document.source, layout.members
    kept = [span for span in members if span.key not in edit.removals]
    for index, span in enumerate(members):
        if span.key in edit.renames:
            yield Patch(span.start, span.key_end, string(edit.renames[span.key]))
        elif span.key in edit.removals:
            followed = span.start < kept[-1].start
            yield from _removal(text, span, None if followed else members[index - 1])
    if not edit.inserts:
        return
    style = _Style(text, layout)
    spans = {span.key: span for span in members}
    for after in dict.fromkeys(insert.after for insert in edit.inserts):
        added = f",{style.gap}".join(
            style.member(new) for new in edit.inserts if new.after == after
        )
        if not members:
            yield Patch(layout.start + 1, layout.start + 1, added)
        elif after is None:
            yield Patch(members[0].start, members[0].start, f"{added},{style.gap}")
        elif (remark := _REMARK.match(text, end := spans[after].end)) and "\n" in style.gap:
            # The comment at the end of the line stays with its member.
            yield Patch(end, end, "" if remark[1] else ",")
            yield Patch(remark.end(), remark.end(), f"{style.gap}{added}{remark[1]}")
        else:
            yield Patch(end, end, f",{style.gap}{added}")


def _removal(text: str, span: Span, previous: Span | None) -> Iterator[Patch]:
    """The member and one comma go: the comma before it when `previous` is given."""
    if any(_STRING_OR_COMMENT.findall(text, span.start, span.end)):
        raise MbsnapError(f"{span.key} has to go, and holds a comment; move the comment out of it")
    comma = GAP.match(text, (previous or span).end).end()  # type: ignore[union-attr]
    if previous and not text[comma + 1 : span.start].strip():
        yield Patch(comma, span.end, "")
    else:
        yield Patch(span.start, span.end, "")
        yield Patch(comma, comma + 1 if previous else _after_space(text, comma + 1), "")


def _after_space(text: str, at: int) -> int:
    while text[at].isspace():
        at += 1
    return at


def _space_before(text: str, at: int) -> str:
    """The white space in front of a token, from its last line break."""
    start = at
    while start and text[start - 1] in " \t":
        start -= 1
    return "".join(re.findall(r"\r?\n$", text[max(start - 2, 0) : start])[:1]) + text[start:at]


class _Style:
    def __init__(self, text: str, layout: Layout) -> None:
        self.gap, self.colon, self.indent = " ", ": ", ""
        if layout.members:
            last = layout.members[-1]
            self.gap = _space_before(text, last.start)
            self.colon = ": " if text[last.value_start - 1].isspace() else ":"
            self.indent = self.gap.removeprefix(_space_before(text, layout.end - 1))

    def member(self, insert: Insert) -> str:
        value = _plain(strict(insert.value))
        if "\n" in self.gap and not self.indent.strip(" \t"):
            text = json.dumps(value, indent=self.indent, separators=(",", self.colon))
            text = text.replace("\n", self.gap)
        else:
            text = json.dumps(value, separators=("," + " " * bool(self.gap), self.colon))
        return f"{string(insert.name)}{self.colon}{text}"


def _plain(value: Any) -> Any:
    """Whole numbers as Unreal prints them, with no decimal point."""
    if isinstance(value, float) and repr(value).endswith(".0") and repr(value) != "-0.0":
        return int(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value
