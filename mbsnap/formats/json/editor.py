"""Writes edits in the style of the JSON around them."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.json.reader import NEXT_MEMBER, JsonSource
from mbsnap.formats.patch import Insert, Patch, StructEdit
from mbsnap.values.canonical import plain, strict
from mbsnap.values.model import Scalar, Struct

# A comment that ends its line.
_REMARK = re.compile(rb"[ \t]*(,?)[ \t]*(?://[^\r\n]*|/\*(?>[^\r\n]*?\*/)(?=[ \t]*[\r\n]))")
_STRING_OR_COMMENT = re.compile(rb'"(?:[^"\\]|\\.)*"|(/[/*])')
_SPACE = re.compile(rb"\s*")


class _Member(NamedTuple):
    name: str
    lead: int  # the comma or bracket before it
    start: int
    key_end: int
    value_start: int
    end: int


def string(old: Scalar, text: str) -> Patch:
    return Patch(old.start, old.end, json.dumps(text).encode())


def patches(struct: Struct, edit: StructEdit) -> Iterator[Patch]:
    data, members = struct.codec.data, list(_members(struct))
    last_kept = max(
        (at for at, one in enumerate(members) if one.name not in edit.removals), default=-1
    )
    for at, member in enumerate(members):
        if member.name in edit.renames:
            new_name = json.dumps(edit.renames[member.name]).encode()
            yield Patch(member.start, member.key_end, new_name)
        elif member.name in edit.removals:
            yield from _removal(data, member, members[at + 1].lead if at < last_kept else None)
    style, ends = _Style(data, struct, members), {one.name: one.end for one in members}
    for after in dict.fromkeys(insert.after for insert in edit.inserts):
        gap = style.gap.encode()
        added = (b"," + gap).join(style.member(new) for new in edit.inserts if new.after == after)
        if not members:
            yield Patch(struct.start + 1, struct.start + 1, added)
        elif after is None:
            yield Patch(members[0].start, members[0].start, added + b"," + gap)
        elif (remark := _REMARK.match(data, end := ends[after])) and b"\n" in gap:
            yield Patch(end, end, b"" if remark[1] else b",")
            yield Patch(remark.end(), remark.end(), gap + added + remark[1])
        else:
            yield Patch(end, end, b"," + gap + added)


def _members(struct: Struct) -> Iterator[_Member]:
    source, at = struct.codec.source, struct.start
    assert isinstance(source, JsonSource)
    for name, end in zip(struct.names, struct.values.ends, strict=True):
        key = NEXT_MEMBER(source.strict, at)
        assert key
        yield _Member(name, _after_space(source.strict, at), *key.span(1), key.end(), at := end)


def _removal(data: bytes, member: _Member, next_comma: int | None) -> Iterator[Patch]:
    """The member and one comma go: the one after it, or else the one before."""
    if any(_STRING_OR_COMMENT.findall(data, member.start, member.end)):
        cause = f"{member.name} has to go, and holds a comment; move the comment out of it"
        raise MbsnapError(cause)
    if next_comma is not None:
        yield Patch(member.start, member.end, b"")
        yield Patch(next_comma, _after_space(data, next_comma + 1), b"")
    elif data[member.lead + 1 : member.start].strip():
        yield Patch(member.lead, member.lead + 1, b"")
        yield Patch(member.start, member.end, b"")
    else:
        yield Patch(member.lead, member.end, b"")


def _after_space(data: bytes, at: int) -> int:
    space = _SPACE.match(data, at)
    return space.end() if space else at


def _space_before(data: bytes, at: int) -> str:
    """The white space in front of a token, from its last line break."""
    start = at
    while start and data[start - 1] in b" \t":
        start -= 1
    line_break = re.search(rb"\r?\n\Z", data[max(start - 2, 0) : start])
    return ((line_break[0] if line_break else b"") + data[start:at]).decode()


class _Style:
    def __init__(self, data: bytes, struct: Struct, members: list[_Member]) -> None:
        self.gap, self.colon, self.indent = " ", ": ", ""
        if members:
            self.gap = _space_before(data, members[-1].start)
            self.colon = ": " if data[members[-1].value_start - 1] in b" \t\r\n" else ":"
            self.indent = self.gap.removeprefix(_space_before(data, struct.end - 1))

    def member(self, insert: Insert) -> bytes:
        value = _as_unreal_prints(strict(plain(insert.value)))
        if "\n" in self.gap and not self.indent.strip(" \t"):
            text = json.dumps(value, indent=self.indent, separators=(",", self.colon))
            text = text.replace("\n", self.gap)
        else:
            text = json.dumps(value, separators=(", " if self.gap else ",", self.colon))
        return f"{json.dumps(insert.name)}{self.colon}{text}".encode()


def _as_unreal_prints(value: object) -> object:
    """Whole numbers have no decimal point."""
    if isinstance(value, float) and repr(value).endswith(".0") and repr(value) != "-0.0":
        return int(value)
    if isinstance(value, dict):
        return {key: _as_unreal_prints(item) for key, item in value.items()}
    return list(map(_as_unreal_prints, value)) if isinstance(value, list) else value
