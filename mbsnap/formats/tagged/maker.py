"""From canonical data to values of tagged binary, which must know their types."""

from copy import copy
from functools import cached_property
from typing import NamedTuple

from mbsnap.formats.maker import (
    Maker,
    Unfit,
    as_byte_string,
    as_number,
    entries_of,
    like_item,
    own_type,
    raw_bytes,
    require_exact,
    type_of,
    unfit,
)
from mbsnap.formats.tagged import containers, instanced, scalars
from mbsnap.formats.tagged.codec import Choice, TaggedCodec
from mbsnap.formats.tagged.localized import Text
from mbsnap.formats.tagged.natives import Fields
from mbsnap.formats.tagged.net_id import NetId
from mbsnap.formats.tagged.patches import is_empty, item_codec
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.stream import Stream
from mbsnap.values.canonical import canonical_column, plain, strict
from mbsnap.values.declared import EnumType, Type
from mbsnap.values.model import (
    NAME,
    Codec,
    Column,
    List,
    Map,
    Raw,
    Scalar,
    Struct,
    Value,
    from_python,
    text_of,
)
from mbsnap.values.names import ITEMS, REMOVED, STRUCT_TYPE, fold
from mbsnap.values.paths import Path, member_step, position_step
from mbsnap.values.places import Place
from mbsnap.values.wire import FIXED_ARRAY, WireType, label, short_type_name
from mbsnap.values.wire_types import wire_type

_NO_ITEMS = Column.of([])


class Slot(NamedTuple):
    """Where a value is to go."""

    codec: Codec
    like: Value | None  # what the file has in such a place
    type: Type
    path: Path


def slot_codec(holder: Value, position: int, side: int = -1) -> Codec:
    column = holder.columns[side]
    return column.codecs[position] if column.ends[position] else column[position].codec


def _struct_name(struct: Value) -> str:
    own = struct.struct_type if isinstance(struct, Struct) else None
    return short_type_name(own or struct.codec.type.struct_name).lower()


class TaggedMaker(Maker):
    def replacement(self, place: Place, data: object) -> Value:
        assert place.parent
        codec = slot_codec(place.parent.value, place.group.position(place.row))
        like = place.value if place.value.codec.source is codec.source else None
        return self.make(data, Slot(codec, like, place.group.declared, place.path))

    def new_member(self, holder: Place, name: str, data: object) -> tuple[str, Value]:
        value = holder.value
        return self.member(name, data, Slot(value.codec, value, holder.type, holder.path))

    def new_item(self, holder: Place, data: object, position: int) -> Value:
        items, path = holder.value, (*holder.path, position_step(position))
        like = like_item(data, items.columns[0])
        return self.make(data, Slot(item_codec(items), like, holder.type.item_type, path))

    @cached_property
    def known(self) -> dict[tuple[str, str], tuple[Struct, int]]:
        """A struct in the file that has each member, by the names of both."""
        known: dict[tuple[str, str], tuple[Struct, int]] = {}
        for group in self.root.group.walk():
            if isinstance(struct := group.sample, Struct) and struct.codec.source.records_types:
                for at, name in enumerate(struct.names) if _struct_name(struct) else ():
                    known.setdefault((_struct_name(struct), fold(name)), (struct, at))
        return known

    def member(
        self, name: str, data: object, holder: Slot, struct_name: str | None = None
    ) -> tuple[str, Value]:
        """A new member's spelling and value. Its type is a sibling's, or else the schema's."""
        like, stream, path = holder.like, holder.codec.source, (*holder.path, member_step(name))
        assert isinstance(stream, Stream)
        (name, type_), struct_name = (
            holder.type.child(name),
            struct_name or _struct_name(like or Scalar(0)),
        )
        at = like.shape.find(name) if isinstance(like, Struct) else None
        known = (like, at) if at is not None else self.known.get((struct_name, fold(name)))
        if known and isinstance(sibling := known[0], Struct):
            name, like = sibling.names[known[1]], sibling.values[known[1]]
            wire = slot_codec(sibling, known[1]).type
            wire = like.codec.type if like.codec.type.name == wire.name == "ArrayProperty" else wire
        elif (wire := wire_type(type_)).name.endswith("Property") or wire.name == FIXED_ARRAY:
            like, wire = None, stream.with_packages(wire)
        else:
            raise Unfit(
                "its type is not known: nothing like it is in the file; pass --schema", path
            )
        codec = (
            stream.fixed_array(wire.children[0]) if wire.name == FIXED_ARRAY else stream.codec(wire)
        )
        value = self.make(data, Slot(codec, like, type_, path))
        if wire.name == "OptionalProperty" or (wire.struct_name and like is None):
            value = copy(value)
            value.codec = Codec(value.codec.form, wire)
        return name, value

    def make(self, data: object, slot: Slot) -> Value:
        codec, like, path = slot.codec, slot.like, slot.path
        slot = slot._replace(type=own_type(data, slot.type, self.schema))
        if (raw := raw_bytes(data, path)) is not None and isinstance(data, dict):
            return Raw(str(data["$type"]), raw, codec)
        stream = codec.source
        is_opaque = like and like.codec.form in ("text", "net-id") and like.codec.source is stream
        if like and is_opaque and repr(strict(plain(like))) == repr(data):
            return like  # which knows more than its canonical form says
        assert isinstance(stream, Stream)
        if codec.type.name == "OptionalProperty":
            held = stream.codec(codec.type.children[0])
            return (
                Scalar(None, codec) if data is None else self.make(data, slot._replace(codec=held))
            )
        if codec.type.name == FIXED_ARRAY:
            return self.fixed_array(data, slot, stream.codec(codec.type.children[0]))
        layout = _layout(codec, like, stream)
        if isinstance(layout, containers.LegacyStructArray):
            item = stream.codec(layout.type.children[0])
            return List(self.column(data, item, slot), Codec(wire=layout.type))
        if isinstance(layout, containers.Array):
            return List(self.column(data, layout.item, slot), layout)
        if isinstance(layout, instanced.InstancedContainer):
            return List(self.column(data, layout.items, slot), layout)
        if isinstance(layout, containers.Keyed):
            return self.keyed(data, layout, slot)
        if isinstance(layout, PropertyList | Fields | instanced.Instanced | instanced.Holder):
            if not isinstance(data, dict):
                raise unfit(data, "an object", path)
            return self.struct(data, layout, slot)
        return _scalar(data, layout, slot)

    def column(self, data: object, codec: Codec, slot: Slot, side: int = -1) -> Column:
        if not isinstance(data, list):
            raise unfit(data, "a list", slot.path)
        likes = slot.like.columns[side] if slot.like and slot.like.columns else _NO_ITEMS
        type_ = slot.type.item_type if side else slot.type.key_type
        known = strict(list(canonical_column(likes, type_, self.schema)))
        assert isinstance(known, list)
        is_near = bool(likes) and likes[0].codec.source is codec.source
        twins = dict(zip(map(repr, known), range(len(likes) * is_near), strict=False))
        return Column.of(
            likes[twins[repr(one)]]
            if repr(one) in twins
            else self.make(
                one, Slot(codec, like_item(one, likes), type_, (*slot.path, position_step(at)))
            )
            for at, one in enumerate(data)
        )

    def fixed_array(self, data: object, slot: Slot, element: Codec) -> Value:
        if not isinstance(slot.like, Map):
            elements = self.column(data, element, slot)
            return elements[0] if len(elements) == 1 else List(elements, slot.codec)
        indexes, items = zip(*entries_of(data, slot.path), strict=True)
        return Map(
            from_python(list(indexes)).columns[0],
            self.column(list(items), element, slot),
            slot.codec,
        )

    def keyed(self, data: object, layout: containers.Keyed, slot: Slot) -> Value:
        if isinstance(data, dict) and data.keys() == {REMOVED, ITEMS}:
            slot = slot._replace(like=None)
            if data[REMOVED] == []:
                return self.keyed(data[ITEMS], layout, slot)
            removed = List(self.column(data[REMOVED], layout.key, slot, 0 if layout.value else -1))
            return Struct.of(
                {REMOVED: removed, ITEMS: self.keyed(data[ITEMS], layout, slot)}, layout
            )
        codec, start = (
            (layout, slot.like.start) if slot.like else (Codec(layout.form, layout.type), 0)
        )
        slot = slot._replace(like=None) if isinstance(slot.like, Struct) else slot
        if layout.value is None:
            return List(self.column(data, layout.key, slot), codec, start)
        entries = entries_of(data, slot.path)
        keys = self.column([key for key, _ in entries], layout.key, slot, 0)
        return Map(keys, self.column([one for _, one in entries], layout.value, slot), codec, start)

    def struct(self, data: dict[str, object], layout: TaggedCodec, slot: Slot) -> Struct:
        slot = slot._replace(codec=layout)
        if isinstance(layout, Fields):
            given = {name.lower(): one for name, one in data.items()}
            if given.keys() != set(map(str.lower, layout.shape.names)):
                raise unfit(data, f"an object with {', '.join(layout.shape.names)}", slot.path)
            members = {
                name: self.make(
                    given[name.lower()],
                    Slot(codec, None, slot.type.child(name)[1], (*slot.path, member_step(name))),
                )
                for name, codec in zip(layout.shape.names, layout.members, strict=True)
            }
            return Struct.of(members, layout)
        if isinstance(layout, PropertyList):
            name = short_type_name(layout.type.struct_name).lower()
            return Struct.of(dict(self.member(*one, slot, name) for one in data.items()), layout)
        if not data:
            return Struct.of({}, Codec("instanced", layout.type))
        if not (name := type_of(data)) or "/" not in (path := str(data[STRUCT_TYPE])):
            raise unfit(
                data, f"an object with a {STRUCT_TYPE} such as /Script/Game.Health", slot.path
            )
        body = layout.source.codec(WireType("StructProperty", (WireType(short_type_name(path)),)))
        rest = {key: one for key, one in data.items() if key != STRUCT_TYPE}
        like = (
            getattr(slot.like, "body", None)
            if slot.like and _struct_name(slot.like) == name
            else None
        )
        made = self.make(rest.get("$value", rest), slot._replace(codec=body, like=like))
        members = (
            dict(made.members())
            if isinstance(made, Struct) and "$value" not in rest
            else {"$value": made}
        )
        return Struct.of(
            {STRUCT_TYPE: Scalar(path, NAME), **members}, Codec("instanced", layout.type)
        )


def _layout(codec: Codec, like: Value | None, stream: Stream) -> Codec:
    """Of those that its type allows, the one that the file has used."""
    if isinstance(codec, instanced.Holder):
        return stream.codec(codec.type).usual
    if not isinstance(codec, Choice) or not codec.layouts:
        is_argument = like and not codec.type.name and isinstance(like.codec, scalars.Number)
        return like.codec if like and is_argument else codec
    if not (like and _shows_layout(like, codec, stream)):
        return codec.usual
    if is_empty(like) and any(part.struct_name for part in like.codec.type.children):
        return stream.codec(like.codec.type).usual
    return like.codec


def _shows_layout(like: Value, codec: Codec, stream: Stream) -> bool:
    """Whether a value of the file shows how a new one of this codec's type must be written."""
    if like.codec.source is not stream or like.codec.type.name != codec.type.name:
        return False
    if codec.type.struct_name == "InstancedStruct":  # which is never bare tags
        return False
    return isinstance(
        like.codec,
        containers.Array | containers.Keyed | Fields | PropertyList | scalars.String | NetId,
    )


def _scalar(data: object, layout: Codec, slot: Slot) -> Value:
    path, made = slot.path, Codec(layout.form, layout.type)
    if isinstance(layout, scalars.BoolInTag) or getattr(layout, "code", "") == "?":
        if not isinstance(data, bool):
            raise unfit(data, "true or false", path)
        return Scalar(data, made)
    if isinstance(layout, scalars.Number) and layout.code in "fd":
        return Scalar(float(as_number(data, layout.code == "f", path)), layout)
    if isinstance(layout, scalars.Number):
        require_exact(data, path)
        least, most = layout.bounds
        number = int(data) if isinstance(data, float) and data.is_integer() else data
        if type(number) is not int or not least <= number <= most:
            raise unfit(data, f"an integer from {least} to {most}", path)
        return Scalar(number, layout)
    if isinstance(layout, scalars.Bytes):
        return Scalar(as_byte_string(data, path), made)
    if layout.form in ("text", "net-id") and isinstance(data, dict):
        value = from_python(data)
        value.codec, value.start = (layout, slot.like.start) if slot.like else (made, 0)
        return value
    if not isinstance(data, str) or isinstance(layout, Choice | scalars.UnnamedStruct):
        is_text = layout.form in ("string", "name", "enum", "text")
        raise unfit(data, "text" if is_text else f"the raw bytes of a {label(layout.type)}", path)
    if isinstance(layout, Text):
        return Struct.of(
            {"flags": Scalar(2), "invariant": Scalar(data)} if data else {"flags": Scalar(0)}, made
        )
    if isinstance(layout, scalars.Guid) and not (
        len(data) == 32 and set(data.lower()) <= set("0123456789abcdef")
    ):
        raise unfit(data, "32 hex digits", path)
    if layout.form == "enum":
        return Scalar(_scoped(data, layout, slot), made)
    return Scalar(data, made)


def _scoped(name: str, layout: Codec, slot: Slot) -> str:
    """As its neighbours have it: EKind::Move, or Move alone."""
    if name == "None":
        return name
    recorded = "".join(short_type_name(one.name) for one in layout.type.children[:1])
    declared = slot.type.name if isinstance(slot.type, EnumType) else ""
    if (old := text_of(slot.like)) and old != "None":
        scope = old.partition("::")[0] if "::" in old else ""
    elif isinstance(slot.type, EnumType):
        scope = declared if slot.type.scoped else ""
    else:
        scope = recorded if layout.type.name == "EnumProperty" else ""
    enums = list(dict.fromkeys(filter(None, (scope, recorded, declared))))

    def spelled(flag: str) -> str:
        given, _, short = flag.strip().rpartition("::")
        if given and enums and given.lower() not in map(str.lower, enums):
            raise unfit(name, f"a value of {enums[0]}, which the file records here", slot.path)
        return "::".join(filter(None, (scope or ("" if old and old != "None" else given), short)))

    return " | ".join(map(spelled, name.split("|")))
