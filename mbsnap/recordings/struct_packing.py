"""Writes many recorded structs of one type as MessagePack at once, from their members' columns.

A container is recorded as a count and a list for each member of its items. `Path._Num` = [2],
`Path.X` = [1, 3] and `Path.Y` = [2, 4] become `"Path": [{"X": 1, "Y": 2}, {"X": 3, "Y": 4}]`.
"""

import struct
from array import array
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, repeat

from msgpack import Packer, packb

from mbsnap.recordings.columns import MemberColumn
from mbsnap.recordings.layouts import COUNT, ITEMS, Form

# A piece of every row of a type or an archetype: the same bytes in all, a member's values, or
# each row's own MessagePack.
Piece = bytes | MemberColumn | list[bytes]
Struct = dict[str, "Struct | Piece"]

# The byte that stands before each kind of number.
MARKERS = dict(zip("bBhHiIqQfd", b"\xd0\xcc\xd1\xcd\xd2\xce\xd3\xcf\xca\xcb", strict=True))
_AS_BOOL = b"\xc2" + b"\xc3" * 255  # for bytes.translate
_LONGEST_SHORT_LIST = 15  # items, which its first byte can count


def pieces_of_struct(
    columns: Iterable[MemberColumn], length: int, before: Struct
) -> Iterator[Piece]:
    """Return the recipe for writing `length` structs as MessagePack, given their members' columns.

    Each piece is either bytes that all share, such as a member's name, or one member's values for
    all of them, so that they can be written in bulk. Dotted member names become nested structs and
    containers. Each struct starts with the members in `before`. Raise ValueError if a container's
    members do not have as many values as it has items.
    """
    members = dict(before)
    for column in columns:
        *outer_names, name = column.member.names
        holder = members
        for outer_name in outer_names:
            inner = holder.setdefault(outer_name, {})
            assert isinstance(inner, dict), "no member has the name of a nested struct"
            holder = inner
        holder[name] = column
    return _pieces_of(members, length)


def list_head(length: int) -> bytes:
    """Return the MessagePack header for a list of `length` items, to put before packed items."""
    if length <= _LONGEST_SHORT_LIST:
        return (0x90 | length).to_bytes()
    return b"\xdd" + length.to_bytes(4)


def packed_text(data: bytes) -> bytes:
    """Return a recorded text as MessagePack, so that its frame can be opened as a snapshot.

    A byte that is not UTF-8 shows as an escape.
    """
    return bytes(packb(data.decode(errors="backslashreplace")))


def packed_rows(pieces: Iterable[Piece], length: int) -> Iterable[bytes]:
    """Return the MessagePack bytes of each of `length` structs or entities of one layout.

    Each is made by joining `pieces` in order. A piece is either bytes that are the same in all,
    such as a member's name, or a member's values, one for each struct. Building all at once makes a
    large recorded frame quick to open.
    """
    parts: list[Iterable[bytes]] = []  # each has some bytes for every row
    for has_one_size, run in groupby(pieces, _has_one_size):
        if has_one_size:
            parts.append(_interleaved(run, length))
        else:
            parts += [_varying_values(piece) for piece in run if not isinstance(piece, bytes)]
    return parts[0] if len(parts) == 1 else map(b"".join, zip(*parts, strict=True))


def _pieces_of(members: Struct, length: int) -> Iterator[Piece]:
    """Yield a struct's MessagePack in pieces, from which it is written for many entities at once.

    `members` maps each name to a nested struct, to fixed bytes, or to that member's values for all
    the `length` entities. Headers and names become bytes, and the values are passed on to be filled
    in later. A struct that has a container's count stands for that container.
    """
    count = members.get(COUNT)
    if isinstance(count, MemberColumn) and count.member.is_count:
        yield _packed_containers(members, item_counts(count), length)
        return
    yield Packer().pack_map_header(len(members))
    for name, value in members.items():
        yield packb(name)
        if isinstance(value, dict):
            yield from _pieces_of(value, length)
        else:
            yield value


def item_counts(column: MemberColumn) -> "array[int]":
    """Return how many items each container has, from the `column` of their counts."""
    assert isinstance(column.data, list)
    data = b"".join(column.data)
    return array("I", data[: len(data) - len(data) % 4])


def _packed_containers(members: Struct, counts: "array[int]", length: int) -> list[bytes]:
    """Return each of `length` containers as a MessagePack list, with as many items as it counts.

    `members` has the columns of those items. The items of all the containers are packed together,
    and then dealt out. Raise ValueError if the columns do not fit the counts.
    """
    if len(counts) != length:
        raise ValueError("a container's counts are too many or too few")
    total = sum(counts)
    item = _by_item({name: value for name, value in members.items() if name != COUNT}, total)
    alone = item[ITEMS] if item.keys() == {ITEMS} else item
    pieces = [*_pieces_of(alone, total)] if isinstance(alone, dict) else [alone]
    items = iter(packed_rows(pieces, total))
    return [list_head(count) + b"".join(islice(items, count)) for count in counts]


def _by_item(members: Struct, total: int) -> Struct:
    """Return the `members` of a container's items with a value for each of the `total` items.

    As recorded, they have a list for each entity. An inner container is left so, until its turn.
    """
    if COUNT in members:
        return members
    by_item: Struct = {}
    for name, value in members.items():
        if isinstance(value, dict):
            by_item[name] = _by_item(value, total)
            continue
        assert isinstance(value, MemberColumn) and isinstance(value.data, list)
        data = b"".join(value.data)
        if value.member.form == Form.text:
            by_item[name] = texts = list(map(packed_text, data.split(b"\0")[:-1]))
            fits = len(texts) == total
        else:
            by_item[name] = MemberColumn(value.member._replace(form=Form.value), data)
            fits = len(data) == total * struct.calcsize(value.member.code)
        if not fits:
            raise ValueError(f"{value.member.given_name} has too many or too few values")
    return by_item


def _has_one_size(piece: Piece) -> bool:
    """Return whether a `piece` of the entities' MessagePack has one size for them all.

    A piece is either bytes that all entities share, such as a member's name, or one member's values
    for them all. Shared bytes and numbers have one size, and so can be copied in bulk. Texts and
    lists do not.
    """
    if isinstance(piece, MemberColumn):
        return piece.member.width is not None
    return isinstance(piece, bytes)


def _interleaved(pieces: Iterable[Piece], length: int) -> tuple[bytes, ...]:
    """Return the MessagePack bytes of each of `length` structs or entities.

    Each result is the `pieces` in order, all of fixed size. A piece is either bytes that every
    result shares, or one member's recorded numbers, of which each result gets its own. All results
    start as copies of one template. Each byte of each member is then copied into all of them with
    one slice, which is ten times as quick as packing each value.
    """
    template = bytearray()
    byte_columns: dict[int, bytes] = {}  # by position in the template: that byte of every row
    for piece in pieces:
        if isinstance(piece, bytes):
            template += piece
            continue
        assert isinstance(piece, MemberColumn)
        member, data, width = piece.member, piece.data, piece.member.width
        assert isinstance(data, bytes) and width
        # Bytes that the game did not describe, such as padding, are shown as a uint32.
        code = "I" if member.form == Form.undescribed else member.code
        # A bool is one byte in MessagePack. A number follows a marker of its type.
        if code == "?":
            template.append(0)
            data = data.translate(_AS_BOOL)
        else:
            template += bytes([MARKERS[code]]) + bytes(struct.calcsize(code))
        for byte in range(width):  # MessagePack has the lowest byte last
            byte_columns[len(template) - 1 - byte] = data[byte::width]

    rows = template * length
    for position, byte_column in byte_columns.items():
        rows[position :: len(template)] = byte_column
    return struct.Struct(f"{len(template)}s" * length).unpack(rows)


def _varying_values(column: MemberColumn | list[bytes]) -> Iterator[bytes]:
    """Yield a recorded list or text member's value for each entity, as MessagePack.

    These vary in size, so they are packed one by one, and not in bulk like numbers.
    """
    if isinstance(column, list):  # which are packed already
        yield from column
        return
    assert isinstance(column.data, list)
    for data in column.data:
        if column.member.form == Form.list:
            yield _number_list(data, column.member.code)
        else:
            yield packed_text(data)


def _number_list(data: bytes, code: str) -> bytes:
    """Convert a recorded list of numbers to MessagePack, so that a frame can open as a snapshot.

    `data` is little-endian items of the type `code` in the struct module. Each keeps its width.
    """
    if code == "?":
        return list_head(len(data)) + data.translate(_AS_BOOL)
    length = len(data) // struct.calcsize(code)
    numbers = struct.unpack_from(f"<{length}{code}", data)
    items = map(struct.pack, repeat(f">B{code}"), repeat(MARKERS[code]), numbers)
    return list_head(length) + b"".join(items)
