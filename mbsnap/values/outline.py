"""A value as a typed tree that fits a number of lines."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from mbsnap.values import paths, wire
from mbsnap.values.describe import brief, type_name
from mbsnap.values.model import Raw, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.places import Place
from mbsnap.wording import plural

_FEW_ITEMS = 5
_PLAIN = {bool: "bool", int: "int", float: "float", str: "string", bytes: "bytes"}


@dataclass
class Outline:
    name: str
    type: str = ""
    value: str = ""
    children: list["Outline"] = field(default_factory=list)


def outline(place: Place, name: str, lines: int, target: Callable[[Value], str]) -> Outline:
    """Shallow values are opened first. `target` says what a value refers to, if anything."""
    root = _node(name, place)
    waiting = deque([(root, place)])
    while waiting:
        node, place = waiting.popleft()
        value, size = place.value, place.size
        if named := target(value):
            node.value += f" -> {named}"
            continue
        is_struct = isinstance(value, Struct)
        is_whole = size <= 200 and (is_struct or _holds_fragments(place))
        most = size if is_whole else lines if node is root else _FEW_ITEMS
        if _fits_a_line(node) or (node is not root and min(most, size) > lines):
            continue
        type_at = value.shape.type_at if isinstance(value, Struct) else None
        for child in (place.child(at) for at in range(min(most, size)) if at != type_at):
            node.children.append(_node(paths.printed(child.path[-1:]), child))
            waiting.append((node.children[-1], child))
        if size > most:
            node.children.append(Outline(f"... {size - most:,} more"))
        if is_struct and size:
            node.value = ""
        lines -= len(node.children)
    return root


def _holds_fragments(place: Place) -> bool:
    return bool(place.size) and place.group.step(place.row, 0).name == STRUCT_TYPE


def _fits_a_line(node: Outline) -> bool:
    """A vector stays on its member's line while that leaves room for the tree's guides."""
    return node.value[:1] == "(" and len(node.name + node.type + node.value) < 66


def _node(name: str, place: Place) -> Outline:
    value = place.value
    text = brief(value, place.type)
    if isinstance(value, Struct) and value.struct_type:  # which the label gives
        text = f"an object with {plural(len(value.names) - 1, 'member')}" if value.names[1:] else ""
    data = value.data if isinstance(value, Raw) else getattr(value, "value", None)
    if data and isinstance(data, bytes):
        text += f": {data[:12].hex(' ')}{' ...' if len(data) > 12 else ''}"
    return Outline(name, type_name(place.type) or _recorded(value), text)


def _recorded(value: Value) -> str:
    if isinstance(value, Struct) and value.struct_type:
        return wire.short_type_name(value.struct_type)
    if value.codec.type.name:
        return wire.label(value.codec.type)
    if isinstance(value, Scalar):
        return "double" if value.codec.form == "double" else _PLAIN.get(type(value.value), "")
    return "raw" if isinstance(value, Raw) else ""
