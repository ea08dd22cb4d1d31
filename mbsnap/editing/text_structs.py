"""Edits inside structs that are written as text. Only the characters that must change do."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import count
from math import isfinite

from mbsnap.editing.expected import item_order
from mbsnap.errors import MbsnapError
from mbsnap.formats.patch import ListEdit, StructEdit
from mbsnap.values import export_text
from mbsnap.values.export_text import Layouts, Part
from mbsnap.values.model import List, Map, Scalar, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.wire import FIXED_ARRAY

Route = tuple[int, ...]  # the positions that lead from the whole text to a value in it
Changes = dict[Route, StructEdit | ListEdit | Value]  # a value replaces the old one

_ESCAPES = str.maketrans(
    {char: f"\\{code}" for code, char in export_text.ESCAPES.items()} | {'"': '\\"', "\\": "\\\\"}
)


def edited_text(text: str, changes: Changes) -> str:
    """The text with the changes made. It is parsed again, to prove that it holds just those."""
    layouts: Layouts = {}
    old = export_text.parse(text, layouts)
    assert old
    writer = _Writer(text, layouts, changes)
    new = writer.value(Part("", 0, old, 0, len(text)), ())
    found = export_text.parse(new)
    if writer.waiting or not found or _content(found) != _content(_changed(old, (), changes)):
        raise MbsnapError("this struct is written as text, which cannot hold the change")
    return new


def exported(value: Value, like: Value | None = None) -> str:
    """As Unreal's ImportText takes it. A word has no quotes if the one it is `like` had none."""
    if isinstance(value, Struct):
        members = (_member(*one) for one in value.members() if one[0] != STRUCT_TYPE)
        return f"{value.struct_type or ''}({','.join(members)})"
    if isinstance(value, Map):
        value = List.of(map(List.of, zip(value.keys, value.values, strict=True)))
    if isinstance(value, List):
        return f"({','.join(map(exported, value.items))})" if value.items else ""
    found = value.value if isinstance(value, Scalar) else None
    if isinstance(found, float):  # six decimals as Unreal writes, and more if it needs them
        is_enough = not isfinite(found) or float(f"{found:.6f}") == found
        return f"{found:.6f}" if is_enough else f"{Decimal(repr(found)):f}"
    if isinstance(found, int):
        return str(found)
    if not isinstance(found, str):
        raise MbsnapError("a struct that is written as text cannot hold null or raw bytes")
    is_word = found.isidentifier() or export_text.is_type_path(found)
    is_enum = value.codec.type.name in ("EnumProperty", "ByteProperty")
    if export_text.is_bare(value) or (
        is_word and (is_enum or (like and export_text.is_bare(like)))
    ):
        return found
    return f'"{found.translate(_ESCAPES)}"'


def _member(name: str, value: Value) -> str:
    if isinstance(value, List) and value.codec.type.name == FIXED_ARRAY:
        return ",".join(f"{name}[{at}]={exported(one)}" for at, one in enumerate(value.items))
    return f"{name}={exported(value)}"


class _Writer:
    def __init__(self, text: str, layouts: Layouts, changes: Changes) -> None:
        self.text, self.layouts, self.waiting = text, layouts, dict(changes)
        self.touched = {route[:end] for route in changes for end in range(len(route) + 1)}

    def value(self, part: Part, route: Route) -> str:
        old, change = self.text[part.value_start : part.end], self.waiting.pop(route, None)
        if isinstance(change, Value):
            return (
                str(text_of(change)) if part.name == STRUCT_TYPE else exported(change, part.value)
            )
        if route not in self.touched:
            return old
        parts = self.layouts.get(part.value, [])
        if isinstance(part.value, Struct):
            pieces = list(self.members(part.value, parts, route, change))
        else:
            pieces = list(self.items(parts, route, change))
        path = pieces.pop(0) if parts and parts[0].name == STRUCT_TYPE else ""
        return f"{path}({','.join(pieces)})" if pieces or isinstance(part.value, Struct) else ""

    def members(
        self, struct: Struct, parts: list[Part], route: Route, change: object
    ) -> Iterator[str]:
        edit = change if isinstance(change, StructEdit) else StructEdit()
        elements = {name: count() for name in struct.names}
        lasts = {part.name: part for part in parts}
        first = STRUCT_TYPE if struct.struct_type else None

        def inserts(after: str | None) -> list[str]:
            return [_member(*one[:2]) for one in edit.inserts if (one.after or first) == after]

        yield from inserts(None)
        for part in parts:
            at, key = struct.names.index(part.name), self.text[part.start : part.value_start]
            is_element = struct.values[at] is not part.value
            below = (*route, at, next(elements[part.name])) if is_element else (*route, at)
            if part.name in edit.removals:
                self.skip((*route, at))
            else:
                name = edit.renames.get(part.name, part.name)
                yield key.replace(part.name, name, 1) + self.value(part, below)
            yield from inserts(part.name) if part is lasts[part.name] else ()

    def items(self, parts: list[Part], route: Route, change: object) -> Iterator[str]:
        edit = change if isinstance(change, ListEdit) else ListEdit()
        for at in range(len(parts) + 1):
            yield from (exported(value) for before, value in edit.inserts if before == at)
            if at in edit.removals:
                self.skip((*route, at))
            elif at < len(parts):
                yield self.value(parts[at], (*route, at))

    def skip(self, gone: Route) -> None:
        self.waiting = {at: one for at, one in self.waiting.items() if at[: len(gone)] != gone}


def _content(value: Value) -> object:
    """Without what text does not keep: quotes, and the kinds of empty and keyed containers."""
    if isinstance(value, Scalar):
        return repr(value.value)
    if isinstance(value, Struct):
        return [(name, _content(one)) for name, one in value.members()]
    rows = (list(map(_content, row)) for row in zip(*value.columns, strict=True))
    return [row if isinstance(value, Map) else row[0] for row in rows]


def _changed(old: Value, route: Route, changes: Changes) -> Value:
    """What the new text must hold."""
    change = changes.get(route)
    if isinstance(change, Value):
        return change
    parts = [
        _changed(one, (*route, at), changes)
        for column in old.columns
        for at, one in enumerate(column)
    ]
    if isinstance(old, Struct):
        edit = change if isinstance(change, StructEdit) else StructEdit()
        members = {}
        for name, one in [(None, old), *zip(old.names, parts, strict=True)]:
            if name and name not in edit.removals:
                members[edit.renames.get(name, name)] = one
            members |= {new.name: new.value for new in edit.inserts if new.after == name}
        return Struct.of(members)
    if isinstance(change, ListEdit):
        return List.of(
            parts[one] if isinstance(one, int) else one for one in item_order(len(parts), change)
        )
    return List.of(parts) if isinstance(old, List) else old
