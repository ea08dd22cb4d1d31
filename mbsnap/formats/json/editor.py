"""Makes edits in JSON, and leaves its comments and layout as they are."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.editor import Editor
from mbsnap.formats.json.reader import NEXT_MEMBER, JsonSource
from mbsnap.formats.json.style import Style, line_start
from mbsnap.formats.patch import ListEdit, Patch, Replacement, StructEdit
from mbsnap.values.model import Struct, Value, text_of

# A comment that ends its line.
_REMARK = re.compile(rb"[ \t]*(,?)[ \t]*(?://[^\r\n]*|/\*(?>[^\r\n]*?\*/)(?=[ \t]*[\r\n]))")
_STRING_OR_COMMENT = re.compile(rb'"(?:[^"\\]|\\.)*"|(/[/*])')
_STRING_UNIT = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.|.", re.DOTALL)
_SPACE = re.compile(rb"\s*")


class _Part(NamedTuple):
    """A member or an item."""

    name: str
    lead: int  # the comma or bracket before it
    start: int
    end: int


def replaced(old: Value, new: Replacement) -> bytes:
    data, source = old.codec.data, old.codec.source
    if (text := text_of(new.value)) is not None and data[old.start : old.start + 1] == b'"':
        return _string_like(data[old.start : old.end], text)
    if old.columns and data[old.start + 1] in b"\r\n":
        gap, first = line_start(data, old.start), _after_space(data, old.start + 1)
        indent = line_start(data, first).removeprefix(gap or "\n")
        return Style(source, gap or "\n", ": ", indent).text(new.value)
    is_spaced = b", " in data[old.start : old.end] or not old.columns
    return (Style(source) if is_spaced else Style(source, "", ":")).text(new.value)


def _string_like(old: bytes, text: str) -> bytes:
    """With each character escaped as the old string has it."""
    units = _STRING_UNIT.findall(old[1:-1].decode("utf-8", "surrogatepass"))
    known = {json.loads(f'"{unit}"', strict=False): unit for unit in set(units)}
    spelled = (known.get(char) or json.dumps(char)[1:-1] for char in text)
    return f'"{"".join(spelled)}"'.encode("utf-8", "surrogatepass")


def struct_patches(struct: Struct, edit: StructEdit) -> Iterator[Patch]:
    strict, at, parts = _strict(struct), struct.start, []
    for name, end in zip(struct.names, struct.values.ends, strict=True):
        key = NEXT_MEMBER(strict, at)
        assert key
        parts.append(_Part(name, _after_space(strict, at), key.start(1), at := end))
        if name in edit.renames:
            yield Patch(*key.span(1), json.dumps(edit.renames[name]).encode())
    last = (parts[-1].start, struct.values.starts[-1]) if parts else (None,)
    style, added = Style.of(struct, *last), defaultdict(list)
    for name, value, after, _ in edit.inserts:
        added[0 if after is None else struct.names.index(after) + 1].append(
            style.member(name, value)
        )
    removals = {at for at, name in enumerate(struct.names) if name in edit.removals}
    yield from _patches(struct, parts, removals, added, style)


def list_patches(items: Value, edit: ListEdit) -> Iterator[Patch]:
    strict, column = _strict(items), items.columns[0]
    leads = (_after_space(strict, at) for at in (items.start, *column.ends))
    parts = [
        _Part(f"item {at}", *bounds)
        for at, bounds in enumerate(zip(leads, column.starts, column.ends, strict=False))
    ]
    style, added = Style.of(items, parts[-1].start if parts else None), defaultdict(list)
    for position, value in edit.inserts:
        added[position].append(style.text(value))
    return _patches(items, parts, edit.removals, added, style)


def _strict(container: Value) -> bytes:
    source = container.codec.source
    assert isinstance(source, JsonSource)
    return source.strict


def _patches(
    container: Value,
    parts: list[_Part],
    removals: Collection[int],
    added: Mapping[int, list[bytes]],
    style: Style,
) -> Iterator[Patch]:
    """`added` is by the position that each goes before."""
    data, gap = container.codec.data, style.gap.encode()
    kept = [at for at in range(len(parts)) if at not in removals]
    last_kept = kept[-1] if kept else len(parts) - 1
    for at in sorted(removals):
        yield from _removal(data, parts[at], parts[at + 1].lead if at < last_kept else None, kept)
    following: dict[int, list[bytes]] = defaultdict(list)  # by the part that stays before them
    for position in sorted(added):
        before = next((at for at in range(position - 1, -1, -1) if at not in removals), -1)
        following[before] += added[position]
    for before, texts in following.items():
        text = (b"," + gap).join(texts)
        if before < 0:
            at = parts[0].start if parts else container.start + 1
            yield Patch(at, at, text + b"," + gap if kept else text)
        elif (remark := _REMARK.match(data, end := parts[before].end)) and b"\n" in gap:
            comma = remark[1] if before < last_kept or before == len(parts) - 1 else b""
            yield Patch(end, end, b"" if comma else b",")
            yield Patch(remark.end(), remark.end(), gap + text + comma)
        else:
            yield Patch(end, end, b"," + gap + text)
    if parts and not kept and not added:
        yield from _emptied(container, parts)


def _removal(data: bytes, part: _Part, next_comma: int | None, kept: list[int]) -> Iterator[Patch]:
    """The part and one comma go: the one after it, or else the one before."""
    if any(_STRING_OR_COMMENT.findall(data, part.start, part.end)):
        raise MbsnapError(f"{part.name} has to go, and holds a comment; move the comment out of it")
    if next_comma is not None:
        yield Patch(part.start, part.end, b"")
        yield Patch(next_comma, _after_space(data, next_comma + 1), b"")
    elif not kept:
        yield Patch(part.start, part.end, b"")
    elif data[part.lead + 1 : part.start].strip():
        yield Patch(part.lead, part.lead + 1, b"")
        yield Patch(part.start, part.end, b"")
    else:
        yield Patch(part.lead, part.end, b"")


def _emptied(container: Value, parts: list[_Part]) -> Iterator[Patch]:
    """The white space inside its brackets goes too, and so does a trailing comma."""
    data, end = container.codec.data, parts[-1].end
    if not data[container.start + 1 : parts[0].start].strip():
        yield Patch(container.start + 1, parts[0].start, b"")
    rest = re.compile(rb"\s*,?\s*").match(data, end)
    assert rest
    yield Patch(end, rest.end(), b"")


def _after_space(data: bytes, at: int) -> int:
    space = _SPACE.match(data, at)
    return space.end() if space else at


class JsonEditor(Editor):
    struct_patches = staticmethod(struct_patches)
    list_patches = staticmethod(list_patches)
    replaced = staticmethod(replaced)


EDITOR = JsonEditor()
