"""Finds lists of records in an envelope by their shape, since the envelope is not public."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.formats.table import Columns
from mbsnap.formats.values import Pairs, Raw
from mbsnap.schema import spelling
from mbsnap.schema.canonical import child, item_type
from mbsnap.schema.load import Schema
from mbsnap.schema.model import OPEN, Array, Member, Struct, Type
from mbsnap.schema.steps import item_steps
from mbsnap.snapshot import RecordList
from mbsnap.values.paths import Pattern, join, member_step

# How many items of a list are looked at first. A list of entities can have 100,000.
_SAMPLE = 64

Fit = Callable[[dict[str, Any]], int]  # how well a record with folded keys fits; 0 is not at all


def find_records(
    root: Any, schema: Schema, fit: Fit, word: str, path: str | None
) -> list[RecordList]:
    """The lists whose items fit best, or else the empty ones with `word` in their name."""

    def score(value: Any) -> int:
        if isinstance(value, dict):
            return fit({spelling.fold(key): item for key, item in value.items()})
        items = [value.sample] if isinstance(value, Columns) else value[:_SAMPLE]
        return max((score(item) for item in items if isinstance(item, dict)), default=0)

    if path is not None:
        pattern = Pattern(path)
        every = (
            _named(root, *one, schema)
            for one in _values(root, (), None)
            if spelling.is_list(one[1])
        )
        if named := [one for one in every if _is(one, pattern)]:
            return named
        raise MbsnapError(f"no array is at {path}; see `mbsnap inspect`")
    for sample in (_SAMPLE, None):
        values = list(_values(root, (), sample))
        places = [
            (score(value), keys, value)
            for keys, value in values
            if spelling.is_list(value) or (not keys and isinstance(value, dict))
        ]
        if best := max((one[0] for one in places), default=0):
            return [
                _named(root, keys, value, schema) for rank, keys, value in places if rank == best
            ]
    # An empty list stands for the records only when nothing else in the file might.
    named_so = [(keys, value) for keys, value in values if not keys or _has_word(keys[-1], word)]
    if any(value is None or type(value) is Raw for _, value in named_so) or any(
        isinstance(value, dict) and score(value) for _, value in values
    ):
        return []
    return [_named(root, keys, value, schema) for keys, value in named_so if value == []]


def _has_word(key: Any, word: str) -> bool:
    return word in str(key).lower() and not str(key).lower().endswith("ids")


def _is(found: RecordList, pattern: Pattern) -> bool:
    by_position = "".join(
        f"[{key}]" if type(key) is int else member_step(key) for key in found.keys
    )
    return pattern.names(found.path) or pattern.names(by_position.removeprefix("."))


def _values(
    value: Any, keys: tuple[Any, ...], sample: int | None
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each value that is no plain scalar. One inside a map has no path that could be edited."""
    value = spelling.expand(value)
    yield keys, value
    if isinstance(value, Pairs):
        below = (one for _, item in value[:sample] for _, one in _values(item, (), sample))
        yield from (((*keys, 0), one) for one in below if isinstance(one, dict))
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value[:sample]):
            if not isinstance(item, int | float | str):
                yield from _values(item, (*keys, key), sample)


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
