"""A value as a typed tree that fits a number of lines."""

from collections import deque
from itertools import islice
from typing import Any

from mbsnap.formats.table import Columns
from mbsnap.formats.tagged.tags import type_label
from mbsnap.formats.values import STRUCT_TYPE, Raw, Record, Single
from mbsnap.schema.canonical import resolve
from mbsnap.schema.describe import brief, type_name
from mbsnap.schema.load import Schema
from mbsnap.schema.spelling import scalar
from mbsnap.schema.steps import Place, children
from mbsnap.values.paths import join

_FEW_ITEMS = 5
_PLAIN = {bool: "bool", int: "int", float: "float", Single: "float", Raw: "raw", bytes: "bytes"}


def outline(place: Place, name: str, schema: Schema, lines: int) -> dict[str, Any]:
    """Nodes of name, type, value and children. Shallow ones are opened first."""
    root = _node(name, place, "", schema)
    waiting = deque([(root, place)])
    while waiting:
        node, place = waiting.popleft()
        value = resolve(place.value, place.type, schema)[0]
        if not isinstance(value, dict | list | Columns) or _fits_a_line(node):
            continue
        is_struct = isinstance(value, dict)
        most = (
            len(value) if is_struct and len(value) <= 200 else lines if node is root else _FEW_ITEMS
        )
        if node is not root and min(most, len(value)) > lines:
            continue
        recorded = [value.types.get(key) for key in value] if type(value) is Record else []
        for index, (step, item, type_) in enumerate(islice(children(place, schema), most)):
            label = type_label(known) if recorded and (known := recorded[index]) else ""
            below = Place("", item, type_)
            node["children"].append(_node(join("", step), below, label, schema))
            waiting.append((node["children"][-1], below))
        if len(value) > most:
            node["children"].append(
                {"name": f"... {len(value) - most:,} more", "type": "", "value": "", "children": []}
            )
        if is_struct and value:
            node["value"] = ""
        lines -= len(node["children"])
    return root


def _fits_a_line(node: dict[str, Any]) -> bool:
    """A vector stays on its member's line while that leaves room for the tree's guides."""
    return node["value"][:1] == "(" and len(node["name"] + node["type"] + node["value"]) < 66


def _node(name: str, place: Place, recorded: str, schema: Schema) -> dict[str, Any]:
    value, type_ = resolve(place.value, place.type, schema)
    label = type_name(type_) or (value.name if type(value) is Record and not recorded else recorded)
    if isinstance(value, dict) and STRUCT_TYPE in value:
        label = label or "instanced"
    label = label or _PLAIN.get(type(value), "string" if isinstance(value, str) else "")
    text = brief(value, type_)
    if isinstance(value, dict) and type_name(type_) and text.startswith("("):  # a vector
        parts = children(place, schema)
        text = brief({step[1:]: scalar(item, kind) for step, item, kind in parts})
    elif (data := value.data if type(value) is Raw else value) and isinstance(data, bytes):
        text += f": {data[:12].hex(' ')}{' ...' * (len(data) > 12)}"
    return {"name": name, "type": label, "value": text, "children": []}
