"""From canonical data to a value that a file can hold, checked against what it replaces."""

import re
from base64 import b64decode
from math import inf, isinf

from mbsnap.formats.file_spelling import FileSpelling
from mbsnap.values.declared import OPEN, ArrayType, Definitions, ScalarType, StructType, Type
from mbsnap.values.describe import brief
from mbsnap.values.export_text import TEXT, is_bare
from mbsnap.values.model import (
    FLOAT32,
    Column,
    List,
    Map,
    Scalar,
    Source,
    Struct,
    Value,
    from_python,
    narrow,
)
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.naming import Spell, spelling_among, spelling_at
from mbsnap.values.paths import Path, member_step, position_step
from mbsnap.values.places import Place
from mbsnap.values.spelling import NON_FINITE, as_date, resolve
from mbsnap.values.wire import short_type_name

_DATE = re.compile(r"\d{4}\.\d\d\.\d\d-\d\d\.\d\d\.\d\d")
_TIME = re.compile(r"[-+]?\d[\d.]*[-:]\d\d[-:.]\d.*")  # a date or a span, in any spelling


class Unfit(Exception):
    def __init__(self, cause: str, path: Path) -> None:
        self.cause, self.path = cause, path


def unfit(data: object, wanted: str, path: Path) -> Unfit:
    return Unfit(f"{brief(from_python(data))} does not fit: it must be {wanted}", path)


def as_number(data: object, is_narrow: bool, path: Path) -> float:
    number = NON_FINITE.get(data, data) if isinstance(data, str) else data
    if not isinstance(number, int | float) or isinstance(number, bool):
        raise unfit(data, "a number", path)
    if is_narrow and isinf(narrow(number)) and not isinstance(data, str):
        raise unfit(data, "a 32-bit float", path)
    return narrow(number) if is_narrow else number


def require_exact(data: object, path: Path) -> None:
    """For an integer's place. A tool that took it for a double may have rounded it."""
    if isinstance(data, float) and 1 << 53 <= abs(data) < inf:
        raise unfit(
            data, "an integer with all its digits, since a float this large is rounded", path
        )


def as_byte_string(data: object, path: Path) -> bytes:
    if isinstance(data, list) and all(type(one) is int and 0 <= one < 256 for one in data):
        return bytes(data)
    raise unfit(data, "a list of numbers from 0 to 255", path)


def raw_bytes(data: object, path: Path) -> bytes | None:
    """Of what convert writes for an undecoded value."""
    if not (isinstance(data, dict) and data.keys() == {"$raw", "$type"}):
        return None
    try:
        return b64decode(data["$raw"], validate=True)
    except (ValueError, TypeError):
        raise unfit(data["$raw"], "base64", path) from None


def entries_of(data: object, path: Path) -> list[tuple[object, object]]:
    """A map's keys and values, in either canonical spelling."""
    if isinstance(data, dict):
        return list(data.items())
    if isinstance(data, list) and all(
        isinstance(one, dict) and one.keys() == {"key", "value"} for one in data
    ):
        return [(one["key"], one["value"]) for one in data]
    raise unfit(data, 'an object, or a list of {"key": ..., "value": ...}', path)


def type_of(data: object) -> str:
    """An instanced struct's short name, in lower case."""
    path = data.get(STRUCT_TYPE) if isinstance(data, dict) else None
    return short_type_name(path).lower() if isinstance(path, str) else ""


def own_type(data: object, declared: Type, schema: Definitions) -> Type:
    return (
        schema.instanced(name)
        if (name := type_of(data))
        else getattr(declared, "item", declared)
        if declared.name == "TOptional"
        else declared
    )


class Maker:
    """For a format that records no types. `like` is what the file has in such a place, if any."""

    def __init__(self, root: Place, source: Source) -> None:
        self.root, self.schema = root, root.group.schema
        self.is_packed = source.records_widths
        self.spelling = FileSpelling(root.group)

    def replacement(self, place: Place, data: object) -> Value:
        assert place.parent
        is_text = place.value.codec.source is TEXT and isinstance(data, dict | list)
        like, declared = place.value if is_text else place.as_found, place.group.declared
        made = self._make(data, like, declared, place.path, spelling_at(place.group))
        if is_text:
            return made
        return self.spelling.respelled(made, declared, place.parent.value, replaces=like)

    def new_member(self, holder: Place, name: str, data: object) -> tuple[str, Value]:
        """Return its name as the file would spell it, and its value."""
        like = value if isinstance(value := holder.value, Struct) else None
        made = self._struct({name: data}, like, holder.type, holder.path, spelling_at(holder.group))
        declared = holder.type.child(name)[1]
        return made.names[0], self.spelling.respelled(made.values[0], declared, holder.value)

    def new_item(self, holder: Place, data: object, position: int) -> Value:
        like, declared = like_item(data, holder.value.columns[0]), holder.type.item_type
        path = (*holder.path, position_step(position))
        made = self._make(data, like, declared, path, spelling_at(holder.group))
        return self.spelling.respelled(made, declared, holder.value, replaces=like)

    def _make(
        self, data: object, like: Value | None, type_: Type, path: Path, spell: Spell
    ) -> Value:
        type_ = own_type(data, type_, self.schema)
        if isinstance(type_, StructType) and type_.native:
            # Either may be a list. It is made as an object, and then spelled for the file.
            if isinstance(data, list) and len(data) == len(type_.members):
                names = [member.name for member in type_.members.values()]
                data = dict(zip(names, data, strict=True))
            if isinstance(like, List):
                like = resolve(like, type_, self.schema)[0]
        if isinstance(like, Scalar) and like.value is not None and data is not None:
            return self._scalar(data, like, type_, path)
        if like and like.columns and not isinstance(data, dict | list | None):
            raise unfit(data, "an object" if isinstance(like, Struct) else "a list", path)
        if like and like.codec.source is TEXT and any(like.columns):
            _require_same_brackets(data, like, type_, path)
        if isinstance(like, Map):
            keys, values = (
                zip(*entries, strict=True) if (entries := entries_of(data, path)) else ((), ())
            )
            return Map(
                self._column(keys, like.keys, type_.key_type, path, spell),
                self._column(values, like.values, type_.item_type, path, spell),
            )
        if isinstance(data, list):
            if self.is_packed and like is None and isinstance(type_, ArrayType) and type_.is_bytes:
                return Scalar(as_byte_string(data, path))
            items = like.items if isinstance(like, List) else Column.of([])
            return List(self._column(data, items, type_.item_type, path, spell))
        if isinstance(data, dict):
            return self._struct(
                data, like if isinstance(like, Struct) else None, type_, path, spell
            )
        kind = type_.kind if isinstance(type_, ScalarType) else None
        if kind == "int":
            require_exact(data, path)
        is_narrow = kind == "float" and self.is_packed
        return Scalar(as_number(data, True, path), FLOAT32) if is_narrow else from_python(data)

    def _column(
        self, items: object, likes: Column, type_: Type, path: Path, spell: Spell
    ) -> Column:
        assert isinstance(items, list | tuple)
        return Column.of(
            self._make(one, like_item(one, likes), type_, (*path, position_step(at)), spell)
            for at, one in enumerate(items)
        )

    def _struct(
        self, data: dict[str, object], like: Struct | None, type_: Type, path: Path, spell: Spell
    ) -> Struct:
        members = {}
        spell = spelling_among(like.names, type_, spell) if like else spell
        for name, one in data.items():
            at, member = like.shape.find(name) if like else None, type_.member(name)
            key = (
                like.names[at]
                if like and at is not None
                else spell(name)
                if member and member.name
                else name
            )
            inner = type_.item_type if type_.name == "TMap" else type_.child(name)[1]
            members[key] = self._make(
                one, like and like.get(name), inner, (*path, member_step(name)), spell
            )
        return Struct.of(members)

    def _scalar(self, data: object, like: Scalar, type_: Type, path: Path) -> Value:
        """A declared type is checked when the edited file is validated."""
        was, kind = type(like.value), type_.kind if isinstance(type_, ScalarType) else None
        if was is bytes:
            return Scalar(as_byte_string(data, path))
        is_time = type_.name in ("FDateTime", "FTimespan") or (not kind and is_bare(like))
        if is_time and _TIME.fullmatch(old := str(like.value)):
            return from_python(_as_time(data, old, path))
        if kind == "int" or (was is int and not kind):
            require_exact(data, path)
        if (was in (int, float) and not kind) or kind in ("float", "double"):
            is_narrow = like.codec.form == "float32"
            number = as_number(data, is_narrow, path)
            return (
                Scalar(number, FLOAT32)
                if is_narrow
                else Scalar(float(number) if was is float else number)
            )
        if not kind and type(data) is not was and like.value not in NON_FINITE:
            raise unfit(data, "true or false" if was is bool else "text", path)
        return from_python(data)


def _require_same_brackets(data: object, like: Value, type_: Type, path: Path) -> None:
    """In a struct that is written as text, only a declared type can turn one form into another."""
    if isinstance(like, List) and isinstance(data, dict) and type_ is OPEN:
        raise unfit(data, "a list, unless --schema declares a map here", path)
    if isinstance(like, Struct) and isinstance(data, list) and not isinstance(type_, StructType):
        raise unfit(data, "an object", path)


def _as_time(data: object, old: str, path: Path) -> object:
    """Ticks are spelled as the text that they replace."""
    ticks = int(data) if isinstance(data, str) and re.fullmatch(r"-?\d{1,30}", data) else data
    if isinstance(ticks, str):
        return data
    if type(ticks) is int and _DATE.fullmatch(old) and (date := as_date(ticks)):
        return date
    raise unfit(data, f"text such as {old}", path)


def like_item(data: object, items: Column) -> Value | None:
    """A sibling that a new item can take its types from."""
    wanted = type_of(data)
    for at in range(min(len(items), 64 if wanted else 1)):
        item = items[at]
        if short_type_name((isinstance(item, Struct) and item.struct_type) or "").lower() == wanted:
            return item
    return None
