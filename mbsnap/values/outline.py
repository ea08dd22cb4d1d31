"""A value as a typed tree that fits a number of lines."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from mbsnap.values import paths, wire
from mbsnap.values.describe import brief, type_name
from mbsnap.values.model import Raw, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.places import Place
from mbsnap.wording import plural

_FEW_ITEMS = 5  # that an inner list or map shows
_MOST_MEMBERS = 200  # a struct or a list of fragments with more is cut short, as a list is
_MOST_BYTES = 12  # that are shown in hex
_LINE = 66  # characters, leaving room for the tree's guides
_PYTHON_TYPE_NAMES = {bool: "bool", int: "int", float: "float", str: "string", bytes: "bytes"}


@dataclass
class Outline:
    """One line of the tree that `inspect` shows, with the lines below it."""

    name: str
    type: str = ""
    value: str = ""
    children: list["Outline"] = field(default_factory=list)


def outline(place: Place, name: str, lines: int, target: Callable[[Value], str]) -> Outline:
    """Return the tree that `inspect` prints for the value at `place`, in about `lines` lines.

    `name` is its title. Shallow values are expanded first. `target` gives the name of the entity
    that a value refers to, or "" if none; a reference shows that name and is not expanded.
    """
    root = _node(name, place)
    waiting = deque([(root, place)])
    while waiting:
        node, place = waiting.popleft()
        value, size = place.value, place.size
        if referent := target(value):
            node.value += f" -> {referent}"
            continue
        is_root = node is root
        shown = size if _is_shown_whole(place) else min(size, lines if is_root else _FEW_ITEMS)
        if _is_short_vector(node) or (shown > lines and not is_root):
            continue
        for child in _first_children(place, shown):
            child_node = _node(paths.printed(child.path[-1:]), child)
            node.children.append(child_node)
            waiting.append((child_node, child))
        if size > shown:
            node.children.append(Outline(f"... {size - shown:,} more"))
        if isinstance(value, Struct) and size:
            node.value = ""  # its members now say it all
        lines -= len(node.children)
    return root


def _is_shown_whole(place: Place) -> bool:
    """Return whether `inspect` lists all that the value at `place` holds, not just a few.

    It lists all of a struct's members, unless there are very many. The same goes for a list in
    which each item is known by its struct type, as in [_structType=Health], since such items are
    like an entity's members.
    """
    size = place.size
    if size > _MOST_MEMBERS:
        return False
    if isinstance(place.value, Struct):
        return True
    return size > 0 and place.group.step(place.row, 0).name == STRUCT_TYPE


def _first_children(place: Place, count: int) -> Iterator[Place]:
    """Yield the first `count` members or items of the value at `place`, for `inspect` to list.

    The member _structType is skipped, since the value's own line already shows that type.
    """
    value = place.value
    type_position = value.shape.type_at if isinstance(value, Struct) else None
    return (place.child(position) for position in range(count) if position != type_position)


def _is_short_vector(node: Outline) -> bool:
    """Return whether a line of `inspect`'s tree shows a whole vector, as (X=1.0, Y=2.0), and fits.

    Its members then need no lines of their own.
    """
    return node.value.startswith("(") and len(node.name + node.type + node.value) < _LINE


def _node(name: str, place: Place) -> Outline:
    """Return the line of `inspect`'s tree for the value at `place`, labelled `name`.

    It has the value's type and a short form of the value. The caller adds the lines below it.
    """
    value = place.value
    if isinstance(value, Struct) and value.struct_type:
        members = len(value.names) - 1  # without _structType, which is shown as the line's type
        text = f"an object with {plural(members, 'member')}" if members else ""
    else:
        text = brief(value, place.type)
    data = value.data if isinstance(value, Raw) else getattr(value, "value", None)
    if data and isinstance(data, bytes):
        more = " ..." if len(data) > _MOST_BYTES else ""
        text += f": {data[:_MOST_BYTES].hex(' ')}{more}"
    return Outline(name, type_name(place.type) or _recorded_type_name(value), text)


def _recorded_type_name(value: Value) -> str:
    """Return the value's type as its file shows it, or "" if it does not.

    `inspect` falls back on this where the schema gives no type.
    """
    if isinstance(value, Struct) and value.struct_type:
        return wire.short_type_name(value.struct_type)
    if value.codec.type.name:
        return wire.label(value.codec.type)
    if isinstance(value, Scalar):
        is_double = value.codec.form == "double"
        return "double" if is_double else _PYTHON_TYPE_NAMES.get(type(value.value), "")
    return "raw" if isinstance(value, Raw) else ""
