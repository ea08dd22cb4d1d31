"""The steps that name a list's items: by id where they have one, or else by position."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from math import isfinite
from operator import attrgetter
from typing import NamedTuple

from mbsnap.values import export_text, paths
from mbsnap.values.batches import leading_scalars
from mbsnap.values.declared import OPEN, Definitions, StructType, Type
from mbsnap.values.model import Column, Scalar, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE, short_name
from mbsnap.values.paths import Label, Step
from mbsnap.values.spelling import expand, scalar
from mbsnap.values.wire import short_type_name
from mbsnap.wording import quoted

_MOST_FRAGMENTS = 256
_STRUCT_TYPE_OF = attrgetter("struct_type")
_fragment_step = lru_cache(maxsize=1024)(paths.id_step)


class Repeat(NamedTuple):
    label: Hashable
    occurrence: int


class Steps:
    def __init__(self, name: str | None, ids: Sequence[Label]) -> None:
        self.name, self.ids = name, ids
        self.keys = numbered(_folded(ids)) if name else range(len(ids))  # what pairs the items

    @staticmethod
    def by(name: str | None, items: Column, type_: Type, schema: Definitions) -> "Steps":
        if name == STRUCT_TYPE:
            return _by_types(tuple(_type_paths(items, schema)))
        return Steps(name, _ids(items, type_, name) if name else [None] * len(items))

    def __getitem__(self, index: int) -> Step:
        label, key = self.ids[index], self.keys[index]
        if label is None or self.name is None:
            return paths.position_step(index)
        occurrence = key.occurrence if type(key) is Repeat else 1
        make = _fragment_step if self.name == STRUCT_TYPE else paths.id_step
        return make(self.name, label, occurrence)

    @cached_property
    def are_distinct(self) -> bool:
        return None not in self.ids and Repeat not in map(type, self.keys)


def item_steps(lists: Sequence[Column], type_: Type, schema: Definitions) -> list[Steps]:
    """For lists that are to be paired, so all by the same member."""

    def by(name: str | None) -> list[Steps]:
        return [Steps.by(name, items, type_, schema) for items in lists]

    if isinstance(type_, StructType) and type_.identity:
        return by(type_.identity)
    if all(known := list(map(fragment_steps, lists))):
        return list(filter(None, known))
    longest = next((items for items in reversed(lists) if len(items)), None)
    if longest is None:
        return by(None)
    first, last = longest[0], longest[len(longest) - 1]
    if (
        isinstance(first, Struct)
        and isinstance(last, Struct)
        and first.struct_type == last.struct_type
    ):
        for name in schema.identities:
            if (at := first.shape.find(name)) is not None and last.shape.find(name) is not None:
                steps = by(type_.child(first.names[at])[0])
                if all(side.are_distinct for side in steps):
                    return steps
    steps = by(STRUCT_TYPE) if _type_path(first, schema) else []
    if steps and not any(None in side.ids for side in steps):
        held = (expand(item, OPEN, schema) for items in lists for item in items)
        if any(isinstance(one, Struct) and one.names for one in held):
            return steps
    return by(None)


def fragment_steps(items: Column) -> Steps | None:
    """For instanced structs of several types, which a binary file tells without a reading."""
    if not (1 < len(items.codecs) < _MOST_FRAGMENTS and items.codecs[0].struct_type):
        return None
    steps = _by_types(tuple(map(_STRUCT_TYPE_OF, items.codecs)))
    return steps if steps.are_distinct else None


def numbered(labels: Sequence[Hashable]) -> Sequence[Hashable]:
    """Distinct keys: a label itself, or with its occurrence from the second on."""
    if len(set(labels)) == len(labels):
        return labels
    seen: Counter[Hashable] = Counter()
    result = []
    for label in labels:
        seen[label] += 1
        result.append(label if seen[label] == 1 else Repeat(label, seen[label]))
    return result


def _folded(labels: Sequence[Label]) -> Sequence[Label]:
    if str not in set(map(type, labels)):
        return labels
    return [label.lower() if type(label) is str else label for label in labels]


def _ids(items: Column, type_: Type, name: str) -> Sequence[Label]:
    member_type = type_.child(name)[1]

    def read(index: int) -> Label:
        item = items[index]
        return _id(item.get(name), member_type) if isinstance(item, Struct) else None

    found = leading_scalars(items, name)
    return [one if type(one) is int else read(index) for index, one in enumerate(found)]


def _id(value: Value | None, type_: Type) -> Label:
    if isinstance(value, Struct) and len(value.names) == 1:  # a handle, such as a gameplay tag
        return _id(value.values[0], OPEN)
    if type(value) is not Scalar:
        return None
    found = value.value if type(value.value) is int else scalar(value, type_).value
    if type(found) is float:
        return int(found) if found.is_integer() else found if isfinite(found) else quoted(found)
    if type(found) is str:
        return short_name(found)
    return found if type(found) is int else None


def _type_paths(items: Column, schema: Definitions) -> list[str | None]:
    return [
        codec.struct_type or _type_path(items[index], schema)
        for index, codec in enumerate(items.codecs)
    ]


def _type_path(item: Value, schema: Definitions) -> str | None:
    item = expand(item, OPEN, schema)
    if isinstance(item, Struct):
        return item.struct_type if item.names else "None"
    text = text_of(item)
    return text if text and (text == "None" or export_text.is_type_path(text)) else None


@lru_cache(maxsize=1024)
def _by_types(type_paths: tuple[str | None, ...]) -> Steps:
    """Entities of one archetype share these."""
    return Steps(STRUCT_TYPE, [path and short_type_name(path) for path in type_paths])
