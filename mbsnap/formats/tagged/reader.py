"""Property lists: a save's body, a headerless dump, or a byte array that holds one."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document, ReadOptions, Span, Spans
from mbsnap.formats.table import MIN_ROWS
from mbsnap.formats.tagged.cursor import DAMAGED, Cursor, Undecodable
from mbsnap.formats.tagged.decoders import Decoder, Decoders
from mbsnap.formats.tagged.header import MAGIC, Style, read_header
from mbsnap.formats.tagged.rows import Slot, as_table
from mbsnap.formats.tagged.tags import (
    TRUE,
    KnownTags,
    Tag,
    read_tag,
    starts_property_list,
    type_label,
)
from mbsnap.formats.values import (
    MAX_DEPTH,
    STRUCT_TYPE,
    TOO_DEEP,
    Keys,
    Name,
    Node,
    Pairs,
    Raw,
    Record,
    record,
)
from mbsnap.values.paths import join, member_step

_EDITOR_MARK = b"\xab\xab\xab\xab"


def body_start(data: bytes, at: int = 0) -> int | None:
    """Where the property list begins: here, or after an object's control bytes."""
    control = {b"\0": 1, b"\x02": 2}.get(data[at : at + 1], 0)
    return next((at + skip for skip in (0, control) if starts_property_list(data, at + skip)), None)


def is_tagged(data: bytes) -> bool:
    return data.startswith(MAGIC) or body_start(data) is not None


def read(data: bytes, options: ReadOptions) -> Document:
    cursor = Cursor(data)
    style, facts = read_header(cursor) if data.startswith(MAGIC) else (None, {})
    start = body_start(data, cursor.at)
    if start is None:
        raise cursor.error(
            f"no tagged properties follow the GVAS header: {DAMAGED}, or the game puts bytes of "
            "its own here (skip them and the header with --offset)"
        )
    cursor.at = start
    reader = _Reader(cursor, style or _detect_style(data, start), options)
    value = reader.property_list(facts.get("class", ""))
    facts["tags"] = "5.4+" if reader.style.new_tags else "legacy"
    trailer = data[cursor.at :]
    document = Document(
        "tagged", value, data, reader.spans, reader.style, facts, trailer, reader.raws
    )
    document.has_second_body = is_tagged(trailer) or is_tagged(trailer[4:])
    return document


def _detect_style(data: bytes, start: int) -> Style:
    """The tag style under which the top-level list holds together longest."""

    def reach(style: Style) -> tuple[bool, int]:
        cursor, tags = Cursor(data, start), 0
        try:
            while tag := read_tag(cursor, style, cursor.string):
                cursor.take(tag.size)
                tags += starts_property_list(data, cursor.at)
        except Undecodable as error:
            return False, 2 * tags + ("has a size" in str(error))
        return True, tags

    return max((Style(ue5=ue5) for ue5 in (1009, 1012, 1011)), key=reach)


class _Reader:
    def __init__(self, cursor: Cursor, style: Style, options: ReadOptions) -> None:
        self.cursor = cursor
        self.style = style
        self.spans = Spans() if options.spans else None
        self.tables = options.tables
        self.slots: list[Slot] | None = None
        self.decoders = Decoders(cursor, self)
        self.keys = Keys()
        self.next_tag: Callable[[], Tag | None] = KnownTags(cursor, style).read
        if options.spans:  # each tag's type names are needed
            self.next_tag = partial(read_tag, cursor, style, self.type_name)
        self.path: list[str | int] = []
        self.echo: tuple[int, int] | None = None
        self.raws = 0

    def property_list(self, name: str) -> Record:
        cursor, spans, start = self.cursor, self.spans, self.cursor.at
        if not starts_property_list(cursor.data, start):
            raise Undecodable("not a property list")
        if len(self.path) >= MAX_DEPTH:
            raise cursor.error(TOO_DEEP)
        tags, values, members = [], [], []
        while True:
            at = cursor.at
            try:
                tag = self.next_tag()
            except Undecodable as error:
                cursor.at = at
                raise self.placed(cursor.error(f"{error}; {DAMAGED}")) from None
            if tag is None:
                break
            value_start, self.echo = cursor.at, None
            self.path.append(tag.name)
            values.append(self.value(tag))
            self.path.pop()
            tags.append(tag)
            if spans:
                echo = self.echo if tag.type.name == "ArrayProperty" else None
                members.append(Span(tag.name, at, tag.name_end, value_start, cursor.at, echo))
        try:
            result = record(name, self.gather(tags, values), {tag.name: tag.type for tag in tags})
        except MbsnapError as error:
            raise self.placed(cursor.error(error.cause)) from None
        if spans:
            spans.add(result, start, cursor.at, members)
        return result

    def gather(self, tags: list[Tag], values: list[Any]) -> Any:
        """A C array has a tag per element, and may leave out those that are at their default."""
        arrays: dict[str, dict[int, Any]] = {tag.name: {} for tag in tags if tag.array_index}
        if not arrays:
            return zip(self.keys[tuple(tag.name for tag in tags)], values, strict=True)
        self.slots = None
        members = []
        for tag, value in zip(tags, values, strict=True):
            elements = arrays.get(tag.name)
            if not elements or tag.array_index in elements:
                members.append((tag.name, value))
            if elements is not None:
                elements[tag.array_index] = value
        names = self.keys[tuple(name for name, _ in members)]
        whole = {
            name: list(elements.values())
            if list(elements) == list(range(len(elements)))
            else Pairs(elements.items())
            for name, elements in arrays.items()
        }
        return [
            (name, whole.get(name, value)) for name, (_, value) in zip(names, members, strict=True)
        ]

    def placed(self, error: MbsnapError) -> MbsnapError:
        if self.path and ", in " not in error.place:
            steps = (
                f"[{step}]" if type(step) is int else member_step(step) for step in self.path[:12]
            )
            error.place += f", in {join('', ''.join(steps))}"
        return error

    def type_name(self) -> str:
        start, name = self.cursor.at, self.cursor.string()
        if self.spans:
            self.spans.type_names.append((name, start, self.cursor.at))
        return name

    def value(self, tag: Tag) -> Any:
        if tag.type.name != "BoolProperty" or tag.size or tag.skipped:
            candidates = [] if tag.skipped else self.decoders[tag.type]
            return self.sized(candidates, tag.type, tag.size, tag.size_at)
        byte = self.cursor.data[tag.truth_at]
        truths = bytes([byte & ~TRUE, byte | TRUE] if self.style.new_tags else [0, byte or 1])
        if self.slots is not None:
            self.slots.append(Slot(tag.truth_at, "B", truths))
        return byte == truths[1]

    def sized(self, candidates: list[Decoder], node: Node, size: int, size_at: int) -> Any:
        """The value by the first layout that fills its size exactly, or else its bytes."""
        cursor, spans, style = self.cursor, self.spans, self.style
        start, outer_end, depth = cursor.at, cursor.end, len(self.path)
        raws, real, slots = self.raws, style.real, len(self.slots or ())
        cursor.end = end = start + size
        if spans:
            spans.sizes.append((size_at, start, end))
            marks = len(spans.sizes), len(spans.type_names), len(spans.tables)
        try:
            for decode in candidates:
                try:
                    value = decode()
                    if cursor.at == end:
                        if type(value) is Pairs and value and type(value[0][1]) is Raw:
                            self.raws += 1
                        return value
                except Undecodable as error:
                    if node.name == "StrProperty" and "are needed" in str(error):
                        raise cursor.error(f"in a string, {error}; {DAMAGED}") from None
                cursor.at, self.raws, style.real = start, raws, real
                del self.path[depth:]
                if self.slots:
                    del self.slots[slots:]
                if spans:
                    del spans.sizes[marks[0] :], spans.type_names[marks[1] :]
                    del spans.tables[marks[2] :]
            self.raws += 1
            return Raw(type_label(node), cursor.take(size))
        except MbsnapError as error:
            raise self.placed(error) from None
        finally:
            cursor.end = outer_end

    def inner_tag(self) -> Tag:
        tag = self.next_tag()
        if tag is None:
            raise Undecodable("no inner tag")
        return tag

    def tagged_value(self) -> Any:
        if len(self.path) >= MAX_DEPTH:
            raise self.cursor.error(TOO_DEEP)
        self.path.append(0)
        value = self.value(self.inner_tag())
        self.path.pop()
        return value

    def legacy_struct_array(self, count: int) -> Any:
        start, tag = self.cursor.at, self.inner_tag()
        candidates: list[Decoder] = [
            partial(self.items, one, count) for one in self.decoders[tag.type]
        ]
        value = self.sized(candidates, Node("ArrayProperty", (tag.type,)), tag.size, tag.size_at)
        self.echo = start, tag.name_end
        return value

    def items(self, decode: Decoder, count: int) -> Any:
        cursor, items = self.cursor, []
        start = cursor.at
        self.path.append(0)
        for index in range(count):
            self.path[-1] = index
            slots: list[Slot] | None = (
                [] if not index and self.tables and count >= MIN_ROWS else None
            )
            self.slots = slots
            items.append(decode())
            size, self.slots = cursor.at - start, None
            if slots and start + size * count == cursor.end:
                table = as_table(cursor.data, items[0], start, size, count, slots)
                if table:
                    if self.spans:
                        self.spans.tables.append(table)
                    cursor.at = cursor.end
                    self.path.pop()
                    return table
        self.path.pop()
        return items

    def instanced(self, versioned: bool) -> Record:
        cursor, spans = self.cursor, self.spans
        if versioned:
            cursor.take(4 * cursor.data.startswith(_EDITOR_MARK, cursor.at))
            if cursor.byte():
                raise Undecodable("unknown instanced struct version")
        start, path = cursor.at, Name(cursor.string())
        size_at, size = cursor.at, cursor.int32()
        if path in ("", "None") and size == 0:
            return record("InstancedStruct", {}, {})
        if "/" not in path or not 0 <= size <= cursor.end - cursor.at:
            raise Undecodable("not an instanced struct")
        if len(self.path) >= MAX_DEPTH:
            raise cursor.error(TOO_DEEP)
        node = Node("StructProperty", (Node(path.rpartition(".")[2]),))
        self.path.append(STRUCT_TYPE)
        body = self.sized(self.decoders[node], node, size, size_at)
        self.path.pop()
        has_members = type(body) is Record and STRUCT_TYPE not in body
        members, types = (body, body.types) if has_members else ({"$value": body}, {})
        result = record(node.children[0].name, {STRUCT_TYPE: path, **members}, types)
        if spans:
            spans.add(path, start, size_at)
            if id(body) in spans.layouts and has_members:
                spans.add(result, *spans.of(body)[1:])
        return result
