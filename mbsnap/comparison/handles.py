"""Entity handles, which each peer numbers in its own way, as the entities that they name."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from mbsnap.values import export_text
from mbsnap.values.canonical import plain
from mbsnap.values.describe import brief
from mbsnap.values.model import NOWHERE, Column, Pair, Scalar, Source, Struct, Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.routes import Found
from mbsnap.values.word_search import spellings

# MassAPI's spelling, and the engine's.
USUAL_NAMES = ("index", "serial"), ("index", "serialnumber")


class Entity(NamedTuple):
    """What a handle names."""

    token: Hashable  # alike on both sides for one entity
    id: object  # for reports
    text: str
    is_anonymous: bool = False  # it has no id, so only its content can pair it
    handle: Pair | None = None  # the numbers of one that names no entity


UNSET = Entity("unset", None, "unset")
NO_ENTITY = "no entity"


def numbers(
    value: Value | None, names: Sequence[tuple[str, str]] = USUAL_NAMES, least: int = 2
) -> Pair | None:
    """Of a struct with just one of these pairs of members. With `least`, zeros may be left out."""
    if not isinstance(value, Struct) or not least <= len(value.names) <= 2:
        return None
    if value.names and not any(fold(value.names[0]) in pair for pair in names):
        return None
    held = {fold(name): one.value for name, one in value.members() if type(one) is Scalar}
    return _numbers(held, names) if len(held) == len(value.names) else None


def _numbers(held: Mapping[str, object], names: Sequence[tuple[str, str]]) -> Pair | None:
    for first, second in names:
        if held.keys() <= {first, second}:
            index, serial = held.get(first, 0), held.get(second, 0)
            if type(index) is type(serial) is int:
                return index, serial
            if all(type(one) in (int, float) and one % 1 == 0 for one in (index, serial)):  # type: ignore[operator]
                return int(index), int(serial)  # type: ignore[call-overload]
    return None


def owned(pairs: Sequence[Pair | None]) -> list[Pair | None]:
    """Entities' own handles, without the unset ones: two zeros, or a zero in one that repeats."""
    halves = Counter(pair for pair in pairs if pair and not all(pair))
    return [pair if pair and any(pair) and halves[pair] < 2 else None for pair in pairs]


class Handles:
    def __init__(self) -> None:
        self.names = list(USUAL_NAMES)
        self.entities: tuple[dict[Pair, Entity], ...] = {}, {}  # the client's, and the server's
        self.sample: Found | None = None  # one of the client's own handles
        self.struct_names = {""}  # of the own handles, as binary files record them
        self._translations: dict[Source, bytes | bytearray] = {}

    def entity(self, side: int, value: Value, is_sure: bool = False) -> Entity | None:
        """None for a value that is no handle.

        One that leaves out a zero is a handle only if that `is_sure`, or if an entity owns it.
        """
        if (pair := numbers(value, self.names, least=0)) is None:
            return None
        known = self.entities[side].get(pair)
        is_typed_so = value.codec.type.struct_name in self.struct_names
        if not (is_sure or len(value.columns[0]) == 2 or (known and is_typed_so)):
            return None
        if known or not all(pair):
            return known or UNSET
        return Entity(NO_ENTITY, plain(value), f"{NO_ENTITY} {brief(value)}", handle=pair)

    def of_key(self, side: int, key: Value) -> Entity | None:
        """JSON makes text of a map's keys."""
        return self.entity(side, export_text.parse_struct(text_of(key) or "") or key)

    def in_data(self, side: int, data: object) -> Entity | None:
        """For a canonical value, or a key's text."""
        if isinstance(data, str):
            return self.of_key(side, Scalar(data)) if data[:1] == "(" else None
        if not isinstance(data, dict) or len(data) > 2:
            return None
        pair = _numbers({fold(name): one for name, one in data.items()}, self.names)
        if pair is None or (known := self.entities[side].get(pair)) or len(data) < 2:
            return pair and known
        return Entity(NO_ENTITY, data, NO_ENTITY) if all(pair) else UNSET

    @cached_property
    def are_alike(self) -> bool:
        """Whether both sides give each entity the same handle."""
        ours, theirs = ({pair: one.token for pair, one in side.items()} for side in self.entities)
        return ours == theirs

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Every handle that is set has one of these in a member's name."""
        has_lone_index = any(not serial for side in self.entities for _, serial in side)
        words = {word for names in self.names for word in names[not has_lone_index :]}
        return tuple(words - {"serialnumber"})  # which "serial" finds too

    def may_be_one(self, struct: Struct) -> bool:
        """Or an object that has handles for keys, by its members' names alone."""
        names = set(map(fold, struct.names))
        return any(names.issubset(pair) for pair in self.names) or struct.names[0][:1] == "("

    def differing(self, a: Column, b: Column, pairs: Iterable[Pair]) -> list[Pair]:
        """Equal bytes prove nothing of a handle, unless they are first translated."""
        source = next((one.source for one in a.codecs if one.source is not NOWHERE), NOWHERE)
        if source not in self._translations:
            self._translations[source] = self._translated(source)
        return a.differing(b, pairs, self._translations[source])

    def _translated(self, source: Source) -> bytes | bytearray:
        """The client's bytes with the server's handles. The rest are spoilt, and so get opened."""
        if self.are_alike:
            return source.data
        needles = spellings(self.words)
        if source.may_hide_names(0, len(source.data)) or not needles:
            return b""
        copy, lowered = bytearray(source.data), source.data.lower()
        for needle in needles:
            for mention in re.finditer(re.escape(needle), lowered):
                copy[mention.start()] = 0xFF
        ours, theirs = self.entities
        by_token = {one.token: pair for pair, one in theirs.items()}

        def translate(pair: Pair) -> Pair | None:
            if pair in ours:
                return by_token.get(ours[pair].token)
            return None if all(pair) or pair in theirs else pair

        own = self.sample
        if own and own.position is not None and source is own.holder.codec.source:
            for at, new in source.rewritten_pairs(own.holder, own.position, translate):
                copy[at : at + len(new)] = new
        return copy
