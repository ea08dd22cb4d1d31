"""The layouts that a value of each type may have.

A tag does not always settle the layout: legacy maps do not name their structs, and a stream with
no header does not give its vector width. So each type has a list of candidates, the likeliest
first, and the reader takes the first that uses up exactly the tag's size.
"""

import struct
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, Protocol

from mbsnap.formats.document import Spans
from mbsnap.formats.tagged import natives
from mbsnap.formats.tagged.cursor import DAMAGED, Cursor, Undecodable
from mbsnap.formats.tagged.header import Style
from mbsnap.formats.tagged.rows import Slot
from mbsnap.formats.tagged.tags import CONTAINERS
from mbsnap.formats.tagged.text_property import read_text
from mbsnap.formats.values import (
    ITEMS,
    REMOVED,
    Double,
    Enumerator,
    Name,
    Node,
    Pairs,
    Raw,
    Record,
    Set,
    Single,
    String,
    Ticks,
)

Decoder = Callable[[], Any]

OBJECTS = {f"{kind}Property" for kind in ("Object", "Class", "WeakObject", "Interface")}
SOFT_PATHS = {"SoftObjectProperty", "SoftClassProperty", "SoftObjectPath", "SoftClassPath"}
_UNNAMED = Node("StructProperty")
_UNNAMED_SIZES = (24, 16, 12, 8, 4, 32)  # of the engine's usual native structs
_MAX_CANDIDATES = 64


class Structs(Protocol):
    """The reader's side: whatever holds tags of its own."""

    style: Style
    spans: Spans | None
    slots: list[Slot] | None

    def property_list(self, name: str) -> Record: ...
    def instanced(self, versioned: bool) -> Record: ...
    def legacy_struct_array(self, count: int) -> Any: ...
    def items(self, decode: Decoder, count: int) -> Any: ...
    def tagged_value(self) -> Any: ...


class Decoders(dict[Node, list[Decoder]]):
    def __init__(self, cursor: Cursor, structs: Structs) -> None:
        self.cursor = cursor
        self.structs = structs
        self.style = structs.style

    def __missing__(self, node: Node) -> list[Decoder]:
        if node.name in CONTAINERS:
            complete = len(node.children) == CONTAINERS[node.name]
            found = self.container(node.name, node.children) if complete else []
        elif node.name == "StructProperty":
            found = self.struct(node.children[0].name if node.children else "")
        else:
            found = self.scalar(node)
        self[node] = found[:_MAX_CANDIDATES]
        return self[node]

    def scalar(self, node: Node) -> list[Decoder]:
        cursor, kind = self.cursor, node.name
        enumerator = self.text(Enumerator)
        if kind == "EnumProperty" or (kind == "ByteProperty" and node.children):
            return [enumerator]
        if kind in natives.NUMBERS:
            return [self.number(natives.NUMBERS[kind]), *[enumerator] * (kind == "ByteProperty")]
        if kind in OBJECTS or kind == "NameProperty":
            return [self.text(Name)]
        if kind in SOFT_PATHS:
            return self.soft_paths()
        name = self.text(Name)

        def delegate() -> dict[str, Name]:
            return {"Object": name(), "Function": name()}

        def delegates() -> list[Any]:
            return [delegate() for _ in range(self.count())]

        others: dict[str, Decoder] = {
            "BoolProperty": lambda: cursor.byte() != 0,
            "StrProperty": self.text(String),
            "TextProperty": lambda: read_text(cursor, self.style),
            "DelegateProperty": delegate,
            "MulticastDelegateProperty": delegates,
            "MulticastInlineDelegateProperty": delegates,
            "MulticastSparseDelegateProperty": delegates,
            "FieldPathProperty": lambda: {"Path": self.names(), "Owner": name()},
        }
        return [others[kind]] if kind in others else []

    def number(self, code: str) -> Decoder:
        cursor, structs, layout = self.cursor, self.structs, struct.Struct("<" + code)

        def decode() -> Any:
            if structs.slots is not None:
                structs.slots.append(Slot(cursor.at, code))
            number = layout.unpack(cursor.take(layout.size))[0]
            return Single(number) if code == "f" else Double(number) if code == "d" else number

        return decode

    def text(self, kind: type[String]) -> Decoder:
        cursor, spans = self.cursor, self.structs.spans

        def decode() -> Any:
            start, value = cursor.at, kind(cursor.string())
            return spans.add(value, start, cursor.at) if spans else value

        return decode

    def names(self) -> list[Name]:
        return [Name(self.cursor.string()) for _ in range(self.count())]

    def soft_paths(self) -> list[Decoder]:
        cursor = self.cursor

        def sub_path() -> str:
            count = cursor.int32()  # 5.6 writes UTF-8 with no terminator
            data = cursor.take(count if count >= 0 else -2 * count)
            try:
                text = data.decode("utf-8" if count >= 0 else "utf-16-le", "surrogatepass")
            except UnicodeDecodeError:
                raise Undecodable("a sub-path is not text") from None
            return text.removesuffix("\0")

        def path(strings: int) -> Name:
            first = cursor.string()
            asset = cursor.string() if strings == 3 else "None"
            sub = sub_path() if strings > 1 else ""
            return Name(first + f".{asset}" * (asset not in ("None", "")) + f":{sub}" * bool(sub))

        order = dict.fromkeys([self.style.soft_path_strings, 3, 2, 1])
        return [partial(path, strings) for strings in order]

    def struct(self, name: str) -> list[Decoder]:
        cursor, structs = self.cursor, self.structs
        tagged = partial(structs.property_list, name)
        if name in natives.NATIVES:
            reals = self.style.reals if natives.REAL in natives.codes(name) else "d"
            return [*(partial(self.native, name, real) for real in reals), tagged]
        if name in SOFT_PATHS:
            return [*self.soft_paths(), tagged]
        if name == "InstancedStruct":
            return [partial(structs.instanced, False), partial(structs.instanced, True), tagged]
        if name in ("DateTime", "Timespan"):
            return [lambda: Ticks.from_bytes(cursor.take(8), "little", signed=True), tagged]
        if name == "Guid":
            return [lambda: Name(cursor.guid()), tagged]
        return [self.names, tagged] if name == "GameplayTagContainer" else [tagged]

    def native(self, name: str, real: str) -> Record:
        at, codes = self.cursor.at, natives.codes(name)
        value = natives.unpack(name, real, self.cursor.take(natives.size(name, real)))
        if natives.REAL in codes:
            self.style.real = real
        if self.structs.slots is not None:
            for code in codes.replace(natives.REAL, real):
                self.structs.slots.append(Slot(at, code))
                at += struct.calcsize(code)
        return value

    def element(self, node: Node, is_key: bool) -> list[Decoder]:
        if node != _UNNAMED:
            return self[node]
        if is_key:
            return [*self[node], self.struct("Guid")[0]]
        return [*self[node], *self.struct("InstancedStruct")[:2]]

    def unnamed(self, size: int) -> Raw:
        """Size alone cannot tell a vector from a rotator, so it stays raw; a schema can tell."""
        return Raw("struct", self.cursor.take(size))

    def container(self, kind: str, children: tuple[Node, ...]) -> list[Decoder]:
        item, legacy = children[0], not self.style.new_tags
        if kind == "OptionalProperty":
            held = [self.structs.tagged_value] if legacy else self[item]
            return [partial(self.optional, decode) for decode in held]
        if kind == "SetProperty":
            return [partial(self.keyed, key, None) for key in self.element(item, True)]
        if kind == "MapProperty":
            pairs = [*product(self.element(children[1], False), self.element(item, True))]
            # Never with a guessed key: guessing at both sizes would fit almost anything.
            if children[1] == _UNNAMED:
                pairs += product(
                    [partial(self.unnamed, size) for size in _UNNAMED_SIZES], self[item]
                )
            return [partial(self.keyed, key, value) for value, key in pairs]
        if legacy and item.name == "StructProperty" and self.style.ue4 >= 500:
            return [lambda: self.structs.legacy_struct_array(self.count(certain=True))]
        arrays: list[Decoder] = [partial(self.array, decode) for decode in self[item]]
        if item == Node("ByteProperty"):
            arrays[0] = lambda: self.cursor.take(self.count(certain=True))
        return arrays

    def count(self, certain: bool = False) -> int:
        """`certain` says that a count must stand here, so a wild one is damage and not a misfit."""
        cursor = self.cursor
        count = cursor.int32()
        if 0 <= count <= cursor.end - cursor.at:
            return count
        cause = f"a count of {count % (1 << 32):,} is more than the remaining bytes can hold"
        cursor.at -= 4
        raise cursor.error(f"{cause}; {DAMAGED}") if certain else Undecodable(cause)

    def optional(self, decode: Decoder) -> Any:
        return decode() if self.cursor.bool32() else None

    def array(self, decode: Decoder) -> Any:
        return self.structs.items(decode, self.count(certain=True))

    def keyed(self, key: Decoder, value: Decoder | None) -> Any:
        cursor = self.cursor
        if cursor.data.startswith(b"\xff\xff\xff\xff", cursor.at):  # replaces the default whole
            cursor.take(4)
            removed = []
        else:
            removed = [key() for _ in range(self.count(certain=True))]
        entries = range(self.count(certain=not removed))
        items = Pairs((key(), value()) for _ in entries) if value else Set(key() for _ in entries)
        return {REMOVED: removed, ITEMS: items} if removed else items
