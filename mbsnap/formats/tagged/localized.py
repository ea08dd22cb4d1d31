"""FText, by the history that made it."""

from functools import cached_property

from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.containers import Array
from mbsnap.formats.tagged.cursor import INT32, Misfit
from mbsnap.formats.tagged.natives import Fields
from mbsnap.formats.tagged.scalars import Number, String
from mbsnap.values.model import Column, List, Scalar, Struct, Value, text_of
from mbsnap.values.wire import UNRECORDED, WireType

_MAX_NESTING = 16
_NONE, _BASE, _TABLE = 0xFF, 0, 11  # the histories that their members give away
_CULTURE_INVARIANT = 2  # a flag


class Text(TaggedCodec):
    def __init__(self, wire: WireType, stream: TaggedSource, depth: int = 0) -> None:
        super().__init__("text", wire, stream)
        self.depth = depth

    @cached_property
    def histories(self) -> dict[int, Fields]:
        """What follows the flags and the history."""
        stream, string = self.source, String(self.source)
        if self.depth > _MAX_NESTING:
            return {}
        text = Text(UNRECORDED, stream, self.depth + 1)

        def formatted(argument: TaggedCodec) -> dict[str, TaggedCodec]:
            return {"format": text, "arguments": Array(UNRECORDED, stream, argument, False)}

        def named(integer: str) -> Fields:
            return Fields(stream, {"name": string, "value": _Argument(stream, integer, text)})

        argument = _Argument(stream, "q", text)
        number = {"value": argument, "options": _NumberOptions(stream), "culture": string}
        members: dict[int, dict[str, TaggedCodec]] = {
            _NONE: {"invariant": string},
            _BASE: dict.fromkeys(("namespace", "key", "source"), string),
            1: formatted(named("q")),
            2: formatted(argument),
            3: formatted(named("q" if stream.dialect.wide_text_integers else "i")),
            4: number,
            5: number,
            6: {"currency": string, **number},
            _TABLE: dict.fromkeys(("table", "key"), string),
        }
        return {history: Fields(stream, fields) for history, fields in members.items()}

    def read(self, start: int, limit: int) -> Value:
        cursor = self.cursor(start, limit)
        members: dict[str, Value] = {"flags": Scalar(cursor.int32())}
        if (history := cursor.byte()) not in self.histories:
            raise Misfit(f"text history {history}")
        if history not in (_NONE, _BASE, _TABLE):
            members["history"] = Scalar(history)
        if history != _NONE or (self.source.dialect.invariant_text and cursor.bool32()):
            rest = self.kind(self.histories[history].read(cursor.at, limit), Struct)
            members.update(rest.members())
            cursor.at = rest.end
        text = Struct.of(members, self)
        text.start, text.end = start, cursor.at
        return text

    def is_damage(self, start: int, limit: int) -> bool:
        return False  # some histories are not read, and later engines add to others

    def write(self, value: Value) -> bytes:
        if literal := text_of(value):
            value = Struct.of({"flags": Scalar(_CULTURE_INVARIANT), "invariant": value})
        text = Struct.of({"flags": Scalar(0)}) if literal == "" else self.kind(value, Struct)
        implied = _BASE if text.get("source") else _TABLE if text.get("table") else _NONE
        history = self.content(text.get("history") or Scalar(implied), int)
        lead = INT32.pack(self.content(text.get("flags"), int)) + bytes([history])
        if history != _NONE:
            return lead + self.histories[history].write(text)
        if not self.source.dialect.invariant_text and text.get("invariant"):
            raise self.cannot_write()
        if text.get("invariant"):
            return lead + INT32.pack(1) + self.histories[_NONE].write(text)
        return lead + (INT32.pack(0) if self.source.dialect.invariant_text else b"")


class _Argument(TaggedCodec):
    """A byte for its kind, and then a number or more text."""

    def __init__(self, stream: TaggedSource, integer: str, text: Text) -> None:
        super().__init__(source=stream)
        self.kinds: list[TaggedCodec] = [*(Number(code, stream) for code in integer + "Qfd"), text]

    def read(self, start: int, limit: int) -> Value:
        if (kind := self.cursor(start, limit).byte()) >= len(self.kinds):
            raise Misfit("unknown kind of argument")
        return self.kinds[kind].read(start + 1, limit)

    def write(self, value: Value) -> bytes:
        for kind, codec in enumerate(self.kinds):
            if codec is value.codec:
                return bytes([kind]) + codec.write(value)
        raise self.cannot_write()


class _NumberOptions(TaggedCodec):
    """A bool, and then the options if it is true."""

    def __init__(self, stream: TaggedSource) -> None:
        super().__init__(source=stream)
        codes = "iibiiii" if stream.dialect.always_sign else "ibiiii"
        self.fields = Fields(
            stream, {str(at): Number(code, stream) for at, code in enumerate(codes)}
        )

    def read(self, start: int, limit: int) -> Value:
        if not self.cursor(start, limit).bool32():
            return List(Column.of([]), self, start, start + 4)
        options = self.fields.read(start + 4, limit)
        return List(options.columns[0], self, start, options.end)

    def write(self, value: Value) -> bytes:
        items = self.kind(value, List).items
        options = (
            member.write(item) for member, item in zip(self.fields.members, items, strict=False)
        )
        return INT32.pack(bool(items)) + b"".join(options)
