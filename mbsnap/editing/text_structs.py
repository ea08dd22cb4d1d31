"""Edits inside structs that are written as text. Only the characters that must change do."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import count
from math import isfinite

from mbsnap.editing.expected import item_order
from mbsnap.errors import MbsnapError
from mbsnap.formats.patch import ListEdit, StructEdit
from mbsnap.values import export_text
from mbsnap.values.declared import Definitions, EnumType, OptionalType, Type
from mbsnap.values.export_text import TEXT, Layouts, Part
from mbsnap.values.model import Codec, Column, List, Map, Scalar, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.spelling import as_date, resolve
from mbsnap.values.wire import FIXED_ARRAY, WireType

Route = tuple[int, ...]  # the positions that lead from the whole text to a value in it
Change = StructEdit | ListEdit | Value  # a value replaces the old one
Changes = dict[Route, Change]

_C_ARRAY = Codec(wire=WireType(FIXED_ARRAY))
_ESCAPES = str.maketrans(
    {char: f"\\{code}" for code, char in export_text.ESCAPES.items()} | {'"': '\\"', "\\": "\\\\"}
)


def edited_text(text: str, changes: Changes) -> str:
    """The text with the changes made. It is parsed again, to prove that it holds just those."""
    layouts: Layouts = {}
    is_path_alone, text = not text.endswith(")"), export_text.with_brackets(text)
    old = export_text.parse(text, layouts)
    assert old
    writer = _Writer(text, layouts, changes)
    new = writer.value(Part("", 0, old, 0, len(text)), ())
    found = export_text.parse(new)
    if (
        writer.has_missed_any
        or not found
        or _content(found) != _content(_changed(old, (), changes))
    ):
        raise MbsnapError("this struct is written as text, which cannot hold the change")
    return new.removesuffix("()") if is_path_alone else new


def spelled_change(change: Change, declared: Type, schema: Definitions) -> Change:
    """With each new value spelled. `declared` is the type of what it changes."""
    if isinstance(change, StructEdit):
        members = [
            one._replace(value=spelled(one.value, declared.child(one.name)[1], schema))
            for one in change.inserts
        ]
        return replace(change, inserts=members)
    if isinstance(change, ListEdit):
        items = [(at, spelled(one, declared.item_type, schema)) for at, one in change.inserts]
        return replace(change, inserts=items)
    return spelled(change, declared, schema)


def spelled(value: Value, declared: Type, schema: Definitions) -> Value:
    """A new value may come as JSON has it. Only its type tells a map from a struct, for one."""

    def each(values: Iterable[Value], type_: Type) -> Column:
        return Column.of(spelled(one, type_, schema) for one in values)

    if value.codec.source is TEXT:
        return value
    if isinstance(value, Scalar):
        return _spelled_scalar(value, declared)
    value, type_ = resolve(value, declared, schema)
    if isinstance(value, Struct):
        members = {key: spelled(one, type_.child(key)[1], schema) for key, one in value.members()}
        return Struct.of(members, value.codec)
    if isinstance(value, Map):
        keys = (resolve(key, type_.key_type, schema)[0] for key in value.keys)
        return Map(each(keys, type_.key_type), each(value.values, type_.item_type))
    if isinstance(value, List):
        codec = _C_ARRAY if type_.name == FIXED_ARRAY else value.codec
        return List(each(value.items, type_.item_type), codec)
    return value


def _spelled_scalar(value: Scalar, declared: Type) -> Value:
    type_, found = declared.item if isinstance(declared, OptionalType) else declared, value.value
    if type_.name == "FDateTime" and type(found) is int and not (found := as_date(found)):
        raise MbsnapError("a struct that is written as text holds a date only to the second")
    is_word = isinstance(type_, EnumType) or type_.name in ("FDateTime", "FTimespan", "FGuid")
    return (is_word and isinstance(found, str) and export_text.as_word(found)) or value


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
    if export_text.as_word(text_of(like) or ""):  # a date or a GUID, say, but no INVTEXT("")
        is_word = export_text.as_word(found) is not None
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
        self.removed: set[Route] = set()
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
                self.removed.add((*route, at))
            else:
                name = edit.renames.get(part.name, part.name)
                yield key.replace(part.name, name, 1) + self.value(part, below)
            yield from inserts(part.name) if part is lasts[part.name] else ()

    def items(self, parts: list[Part], route: Route, change: object) -> Iterator[str]:
        edit = change if isinstance(change, ListEdit) else ListEdit()
        self.removed.update((*route, at) for at in edit.removals)
        for one in item_order(len(parts), edit):
            yield self.value(parts[one], (*route, one)) if isinstance(one, int) else exported(one)

    @property
    def has_missed_any(self) -> bool:
        """A change in a part that is removed does not count."""
        return any(
            self.removed.isdisjoint(route[: end + 1] for end in range(len(route)))
            for route in self.waiting
        )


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
