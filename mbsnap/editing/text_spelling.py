"""Spells new values as Unreal's ImportText takes them.

    {"Speed": 1.5, "Name": "Bob", "Tags": [1, 2]}  ->  (Speed=1.500000,Name="Bob",Tags=(1,2))

A value may come as JSON has it, where an enum looks like a string and a map like a struct. So
`in_text_form` first applies its declared type, and `exported` then writes the characters.
"""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from math import isfinite

from mbsnap.errors import MbsnapError
from mbsnap.formats.patch import ListEdit, StructEdit
from mbsnap.values import export_text
from mbsnap.values.declared import Definitions, EnumType, OptionalType, Type
from mbsnap.values.export_text import TEXT
from mbsnap.values.model import Codec, Column, List, Map, Scalar, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.spelling import as_date, resolve
from mbsnap.values.wire import FIXED_ARRAY, WireType

TextChange = StructEdit | ListEdit | Value  # a value replaces the old one

_C_ARRAY = Codec(wire=WireType(FIXED_ARRAY))
_UNQUOTED_TYPES = ("FDateTime", "FTimespan", "FGuid")
_ESCAPES = str.maketrans(
    {char: f"\\{code}" for code, char in export_text.ESCAPES.items()} | {'"': '\\"', "\\": "\\\\"}
)


def change_in_text_form(change: TextChange, declared: Type, schema: Definitions) -> TextChange:
    """Return the change with its new values prepared for a struct written as text, like "(X=1)".

    `change` is an edit of a struct or a list, or a value that replaces the old one. `declared` is
    the schema's type of what it changes, which decides such spellings as an enum without quotes.
    """
    if isinstance(change, StructEdit):
        members = [
            insert._replace(value=_member_in_text_form(insert.name, insert.value, declared, schema))
            for insert in change.inserts
        ]
        return replace(change, inserts=members)
    if isinstance(change, ListEdit):
        items = [
            (before, in_text_form(item, declared.item_type, schema))
            for before, item in change.inserts
        ]
        return replace(change, inserts=items)
    return in_text_form(change, declared, schema)


def in_text_form(value: Value, declared: Type, schema: Definitions) -> Value:
    """Return a new value prepared to be written in Unreal's text form, such as (X=1,Y=2).

    That form spells maps, C arrays and unquoted words such as enums in ways of their own, so those
    are marked here for the writer, `exported`. In a value from JSON, only `declared`, its type in
    the schema, tells them from structs, lists and strings.
    """
    # A value that was itself parsed from that form needs no marks.
    if value.codec.source is TEXT:
        return value
    if isinstance(value, Scalar):
        return _scalar_in_text_form(value, declared)
    value, type_ = resolve(value, declared, schema)
    if isinstance(value, Struct):
        members = {
            name: _member_in_text_form(name, member, type_, schema)
            for name, member in value.members()
        }
        return Struct.of(members, value.codec)
    if isinstance(value, Map):
        keys = (resolve(key, type_.key_type, schema)[0] for key in value.keys)
        return Map(
            _column_in_text_form(keys, type_.key_type, schema),
            _column_in_text_form(value.values, type_.item_type, schema),
        )
    if isinstance(value, List):
        codec = _C_ARRAY if type_.name == FIXED_ARRAY else value.codec
        return List(_column_in_text_form(value.items, type_.item_type, schema), codec)
    return value


def _member_in_text_form(name: str, value: Value, struct: Type, schema: Definitions) -> Value:
    """Return a new value for the member `name`, prepared to be written in text such as "(X=1,Y=2)".

    `struct` is the schema's type of the struct that holds it. That gives the member's type, which
    decides its spelling, such as an enum without quotes.
    """
    _, declared = struct.child(name)
    return in_text_form(value, declared, schema)


def _column_in_text_form(values: Iterable[Value], declared: Type, schema: Definitions) -> Column:
    """Return a list's items, or a map's keys or values, prepared for Unreal's text form of structs.

    `declared` is the schema's type of each, which decides its spelling, such as an enum without
    quotes.
    """
    return Column.of(in_text_form(value, declared, schema) for value in values)


def _scalar_in_text_form(scalar: Scalar, declared: Type) -> Value:
    """Return an enum, a date, a time span or a GUID as an unquoted word, and all else as it is.

    Unreal's text form of structs writes those bare, as in (Team=Red), and only `declared`, the
    schema's type, tells them from strings. Raise an error for a date with a fraction of a second.
    """
    type_ = declared.item if isinstance(declared, OptionalType) else declared
    content = scalar.value
    if type_.name == "FDateTime" and type(content) is int:
        content = as_date(content)
        if not content:
            raise MbsnapError("a struct that is written as text holds a date only to the second")
    is_unquoted = isinstance(type_, EnumType) or type_.name in _UNQUOTED_TYPES
    if is_unquoted and isinstance(content, str):
        return export_text.as_word(content) or scalar
    return scalar


def exported(value: Value, replaces: Value | None = None) -> str:
    """Return the value as Unreal's ImportText takes it, such as (X=1.000000,Name="Bob").

    An edit writes new values this way into a struct that the file holds as text. `replaces` is the
    old value there, if any: if that was a word without quotes, a new word gets none either.
    """
    if isinstance(value, Struct):
        members = (
            exported_member(name, member) for name, member in value.members() if name != STRUCT_TYPE
        )
        return f"{value.struct_type or ''}({','.join(members)})"
    if isinstance(value, Map):
        value = List.of(map(List.of, zip(value.keys, value.values, strict=True)))
    if isinstance(value, List):
        return f"({','.join(map(exported, value.items))})" if value.items else ""
    content = value.value if isinstance(value, Scalar) else None
    if isinstance(content, float):
        return _exported_float(content)
    if isinstance(content, int):
        return str(content)
    if not isinstance(content, str):
        raise MbsnapError("a struct that is written as text cannot hold null or raw bytes")
    if export_text.is_bare(value) or _goes_without_quotes(content, value, replaces):
        return content
    return f'"{content.translate(_ESCAPES)}"'


def exported_member(name: str, value: Value) -> str:
    """Return a member as "Name=value", or a C array as "Name[0]=first,Name[1]=second".

    That is how it stands between the brackets of a struct in Unreal's text form.
    """
    if isinstance(value, List) and value.codec.type.name == FIXED_ARRAY:
        elements = (f"{name}[{index}]={exported(item)}" for index, item in enumerate(value.items))
        return ",".join(elements)
    return f"{name}={exported(value)}"


def _exported_float(number: float) -> str:
    """Return the number with six decimals, as Unreal writes it, or more if it needs them.

    It goes into a struct that is written as text, and must read back as exactly the same number.
    """
    six_decimals = f"{number:.6f}"
    if not isfinite(number) or float(six_decimals) == number:
        return six_decimals
    return f"{Decimal(repr(number)):f}"


def _goes_without_quotes(text: str, value: Value, replaces: Value | None) -> bool:
    """Return whether `text`, the content of the new `value`, goes unquoted in a struct's text form.

    In (Team=Red,Name="Bob"), a new Team does and a new Name does not. It must be a single word, and
    either be an enum or replace an unquoted word. `replaces` is the old value, or None.
    """
    # If the old value is a word, such as a date or a GUID, the new one may be any word too.
    # Otherwise it must be an identifier or a type's path.
    if export_text.as_word(text_of(replaces) or ""):
        is_word = export_text.as_word(text) is not None
    else:
        is_word = text.isidentifier() or export_text.is_type_path(text)
    is_enum = value.codec.type.name in ("EnumProperty", "ByteProperty")
    replaces_word = replaces is not None and export_text.is_bare(replaces)
    return is_word and (is_enum or replaces_word)
