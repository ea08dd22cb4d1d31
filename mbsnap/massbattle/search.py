"""Finds lists of records in an envelope by their shape, since the envelope is not public."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.formats.table import Columns
from mbsnap.formats.values import Pairs
from mbsnap.paths import Pattern, join, member_step
from mbsnap.schema import spelling
from mbsnap.schema.canonical import child, item_type
from mbsnap.schema.load import Schema
from mbsnap.schema.model import OPEN, Array, Member, Struct, Type
from mbsnap.schema.steps import item_steps
from mbsnap.snapshot import RecordList

# How many items of a list are looked at. A list of entities can have 100,000.
_SAMPLE = 64


def find_records(
    root: Any, schema: Schema, fits: Callable[[set[str]], bool], word: str, path: str | None
) -> list[RecordList]:
    """The lists whose items fit, or else the empty ones with `word` in their name."""

    def is_record(value: Any) -> bool:
        return isinstance(value, dict) and fits(set(map(spelling.fold, value)))

    def holds_records(items: Any) -> bool:
        return any(
            map(is_record, [items.sample] if isinstance(items, Columns) else items[:_SAMPLE])
        )

    if path is not None:
        pattern = Pattern(path)
        every = (_named(root, *one, schema) for one in _lists(root, (), lambda _: False, None))
        if named := [one for one in every if _is(one, pattern)]:
            return named
        raise MbsnapError(f"no array is at {path}; see `mbsnap inspect`")
    if is_record(root):
        return [RecordList((), "", root)]
    lists = list(_lists(root, (), holds_records, _SAMPLE))
    found = [(keys, items) for keys, items in lists if holds_records(items)] or [
        (keys, items)
        for keys, items in lists
        if not items and (not keys or word in str(keys[-1]).lower())
    ]
    return [_named(root, keys, items, schema) for keys, items in found]


def _is(found: RecordList, pattern: Pattern) -> bool:
    by_position = "".join(
        f"[{key}]" if type(key) is int else member_step(key) for key in found.keys
    )
    return pattern.names(found.path) or pattern.names(by_position.removeprefix("."))


def _lists(
    value: Any, keys: tuple[Any, ...], stop: Callable[[Any], bool], sample: int | None
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    value = spelling.expand(value)
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(item, int | float | str):
                yield from _lists(item, (*keys, key), stop, sample)
    elif isinstance(value, list | Columns) and not isinstance(value, Pairs):
        yield keys, value
        if isinstance(value, list) and not stop(value):
            for index, item in enumerate(value[:sample]):
                if isinstance(item, dict | list | bytes):
                    yield from _lists(item, (*keys, index), stop, sample)


def _named(root: Any, keys: tuple[Any, ...], items: Any, schema: Schema) -> RecordList:
    path, value, type_ = "", root, schema.root or OPEN
    for key in keys:
        value = spelling.expand(value)
        if type(key) is int:
            type_ = item_type(type_)
            path += item_steps(value, type_, schema)[key]
        else:
            name, type_ = child(type_, key)
            path = join(path, member_step(name))
        value = value[key]
    return RecordList(keys, path, items)


def graft(type_: Type, keys: tuple[Any, ...], leaf: Type) -> Type:
    """The type with `leaf` at the end of the keys, unless a schema already says what is there."""
    if not keys:
        declared = item_type(type_) if isinstance(type_, Array) else type_
        return leaf if type(declared) is Type else type_
    key, rest = keys[0], keys[1:]
    if type(key) is int:
        array = type_ if isinstance(type_, Array) else Array("TArray")
        return replace(array, item=graft(array.item, rest, leaf))
    struct = type_ if isinstance(type_, Struct) else Struct.of({})
    member = spelling.member_of(struct, key) or Member("", optional=True)
    grafted = replace(member, type=graft(member.type, rest, leaf))
    return replace(struct, members=struct.members | {(member.name or key).lower(): grafted})


def without(value: Any, keys: tuple[Any, ...]) -> Any:
    """The envelope with the records at the keys taken out."""
    if not keys:
        return {}
    rest = spelling.expand(value).copy()
    if len(keys) == 1:
        del rest[keys[0]]
    else:
        rest[keys[0]] = without(rest[keys[0]], keys[1:])
    return rest
