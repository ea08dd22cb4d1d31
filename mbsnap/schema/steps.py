"""What lies below a value, and the path step that names each part."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from mbsnap.formats.export_text import is_type_path
from mbsnap.formats.json.writer import strict
from mbsnap.formats.table import Columns
from mbsnap.formats.values import STRUCT_TYPE, Pairs
from mbsnap.schema import spelling
from mbsnap.schema.canonical import canonical, child, entry_types, item_type, resolve
from mbsnap.schema.load import Schema
from mbsnap.schema.model import Struct, Type
from mbsnap.schema.spelling import ABSENT
from mbsnap.values import paths

_SELECTOR = re.compile(r'\[([^="]+|"[^"]*")=.*\]', re.DOTALL)


class Place(NamedTuple):
    path: str
    value: Any
    type: Type


def ids(items: Sequence[Any], type_: Type, name: str) -> Sequence[Any]:
    """Each item's id: an integer, a float, a string, or ABSENT when it has no usable one."""
    if name == STRUCT_TYPE:
        return [_type_name(spelling.expand(item)) for item in items]
    values = spelling.column(items, name)
    if set(map(type, values)) <= {int}:
        return values
    member_type = child(type_, name)[1]
    return [_id(spelling.scalar(value, member_type)) for value in values]


def _id(value: Any) -> Any:
    if isinstance(value, dict) and len(value) == 1:  # a handle, such as a gameplay tag
        return _id(*value.values())
    if isinstance(value, float):
        return int(value) if value.is_integer() else strict(value)
    if isinstance(value, str):
        return spelling.short_name(value)
    return value if type(value) is int else ABSENT


def _type_name(item: Any) -> Any:
    if item in ({}, "None"):
        return "None"
    path = item.get(STRUCT_TYPE) if isinstance(item, dict) else is_type_path(item) and item
    return path.rpartition(".")[2].rstrip("'") if isinstance(path, str) else ABSENT


def folded(labels: Sequence[Any]) -> Sequence[Any]:
    if set(map(type, labels)) <= {int}:
        return labels
    return [label.lower() if isinstance(label, str) else label for label in labels]


def numbered(labels: Sequence[Any]) -> Sequence[Any]:
    """Distinct keys: a label itself, or with its occurrence from the second on."""
    if len(set(labels)) == len(labels):
        return labels
    seen: Counter[Any] = Counter()
    result = []
    for label in labels:
        seen[label] += 1
        result.append(label if seen[label] == 1 else Repeat(label, seen[label]))
    return result


class Repeat(NamedTuple):
    label: Any
    occurrence: int


def identity(lists: Sequence[Sequence[Any]], type_: Type, schema: Schema) -> str | None:
    """The member that identifies the items of these lists, as paths spell it."""
    if isinstance(type_, Struct) and type_.identity:
        return type_.identity
    first = next((items[0] for items in reversed(lists) if items), None)
    for name in schema.identities if isinstance(first, dict) else ():
        if (key := spelling.key_of(first, name)) and all(  # type: ignore[arg-type]
            len(set(folded(ids(items, type_, name))) - {ABSENT}) == len(items) for items in lists
        ):
            return child(type_, key)[0]
    if first is not None and _type_name(spelling.expand(first)) is not ABSENT:
        names = {name for items in lists for name in ids(items, type_, STRUCT_TYPE)}
        held = (spelling.expand(item) for items in lists for item in items)
        instanced = ABSENT not in names and any(isinstance(one, dict) and one for one in held)
        return STRUCT_TYPE if instanced else None
    return None


class Steps:
    """The steps of a list's items: by id where they have one, or else by position."""

    def __init__(self, items: Sequence[Any], type_: Type, name: str | None) -> None:
        self.name = name
        self.ids = ids(items, type_, name) if name else [ABSENT] * len(items)
        self.keys = numbered(folded(self.ids)) if name else range(len(items))

    def __getitem__(self, index: int) -> str:
        label, key = self.ids[index], self.keys[index]
        if label is ABSENT or self.name is None:
            return f"[{index}]"
        return paths.id_step(self.name, label, key.occurrence if type(key) is Repeat else 1)


def item_steps(items: Sequence[Any], type_: Type, schema: Schema) -> Steps:
    return Steps(items, type_, identity([items], type_, schema))


def key_step(key: Any, type_: Type, schema: Schema) -> str:
    plain = strict(canonical(key, type_, schema))
    return f"[{paths.quoted(plain if isinstance(plain, str) else paths.quoted(plain))}]"


def children(place: Place, schema: Schema) -> Iterator[tuple[str, Any, Type]]:
    value, type_ = resolve(place.value, place.type, schema)
    if isinstance(value, dict):
        for key, item in value.items():
            name, member_type = child(type_, key)
            yield paths.member_step(name), item, member_type
    elif isinstance(value, Pairs):
        key_type, value_type = entry_types(type_)
        for key, item in value:
            yield key_step(key, key_type, schema), item, value_type
    elif isinstance(value, list | Columns):
        steps = item_steps(value, item_type(type_), schema)
        for index, item in enumerate(value):
            yield steps[index], item, item_type(type_)


def find(place: Place, steps: Sequence[str], schema: Schema) -> Iterator[Place]:
    """Every place that the steps of a pattern lead to."""
    if not steps:
        yield place
        return
    step = steps[0]
    if step == "**":
        yield from find(place, steps[1:], schema)
    for name, value, type_ in _matching(place, step, schema):
        below = Place(paths.join(place.path, name), value, type_)
        yield from find(below, steps if step == "**" and steps[1:] else steps[1:], schema)


def _matching(place: Place, step: str, schema: Schema) -> Iterator[tuple[str, Any, Type]]:
    value, type_ = resolve(place.value, place.type, schema)
    is_list = spelling.is_list(value)
    if is_list and step[0] == ".":
        return
    if step[1:-1].isdecimal() and step[0] == "[" and not isinstance(value, dict):
        yield from islice(
            children(place, schema), position := min(int(step[1:-1]), 1 << 40), position + 1
        )
        return
    matches = re.compile(paths.step_regex(step), re.IGNORECASE).fullmatch
    if is_list and (selector := _SELECTOR.fullmatch(step)):
        name = child(item_type(type_), selector[1].strip('"'))[0]
        steps = Steps(
            value, item_type(type_), STRUCT_TYPE if name.lower() == "_structtype" else name
        )
        for index in range(len(value)):
            if matches(steps[index]):
                yield steps[index], value[index], item_type(type_)
        return
    found = [part for part in children(place, schema) if matches(part[0])]
    if not found and isinstance(value, dict) and isinstance(type_, Struct):
        # A finding may name a member that is absent and so holds its default.
        member = spelling.member_of(type_, step[1:])
        if member and member.name and member.is_defaulted:
            found = [(paths.member_step(member.name), member.default, member.type)]
    yield from found
