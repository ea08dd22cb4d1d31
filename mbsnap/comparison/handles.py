"""Entity handles, which each peer numbers in its own way, as the entities that they name.

Unit 7 may have the handle {"Index": 3, "Serial": 1} on the client, and {"Index": 9, "Serial": 4} on
the server. Two targets that hold those handles are equal. Two that hold the same numbers are not.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeGuard

from mbsnap.values import export_text
from mbsnap.values.canonical import plain
from mbsnap.values.describe import brief
from mbsnap.values.model import NOWHERE, Column, Pair, Scalar, Source, Struct, Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.routes import Found
from mbsnap.values.word_search import encoded_words

# The names of a handle's two members, in lower case: MassAPI's spelling, and the engine's.
USUAL_NAMES = ("index", "serial"), ("index", "serialnumber")
USUAL_MEMBERS = frozenset(name for names in USUAL_NAMES for name in names)
_SPOILT = 0xFF  # a byte that no member's name has


class Entity(NamedTuple):
    """What a handle names."""

    token: Hashable  # alike on both sides for one entity
    id: object  # for reports
    text: str  # for messages
    is_anonymous: bool = False  # it has no id, so only its content can pair it
    handle: Pair | None = None  # the numbers of a handle that names no entity

    @property
    def stand_in(self) -> str:
        """Return the text that takes a handle's place where records are matched by content.

        Entities without an id all get the same, since they are yet to be paired.
        """
        return "an entity" if self.is_anonymous else f"entity {self.token}"


UNSET = Entity("unset", None, "unset")
NO_ENTITY = "no entity"  # the token of a handle that is set, and that no entity owns


def numbers(
    value: Value | None, names: Sequence[tuple[str, str]] = USUAL_NAMES, least: int = 2
) -> Pair | None:
    """Return the index and serial of a struct shaped like an entity handle, or else None.

    A handle, such as {"Index": 3, "Serial": 1}, refers to an entity, which these numbers look up.
    `names` has the (index, serial) member names to accept, in lower case. The members must be
    integers. `least` is how many of the two must be present, and an absent one counts as 0.
    """
    if not isinstance(value, Struct) or not least <= len(value.names) <= 2:
        return None
    if value.names and not any(fold(value.names[0]) in pair for pair in names):
        return None  # which spares most structs the reading of their members
    scalars = {fold(name): held.value for name, held in value.members() if type(held) is Scalar}
    return _index_and_serial(scalars, names) if len(scalars) == len(value.names) else None


def _index_and_serial(
    members: Mapping[str, object], names: Sequence[tuple[str, str]]
) -> Pair | None:
    """Return the two numbers by which a struct refers to an entity, or None if it is no handle.

    `members` has its values by lower-case name. They must be whole numbers, named as one of the
    pairs in `names`, such as ("index", "serial"). A member that is left out is 0.
    """
    for index_name, serial_name in names:
        if members.keys() <= {index_name, serial_name}:
            index, serial = members.get(index_name, 0), members.get(serial_name, 0)
            if type(index) is type(serial) is int:
                return index, serial
            if _is_whole(index) and _is_whole(serial):
                return int(index), int(serial)
    return None


def _is_whole(number: object) -> TypeGuard[float]:
    """Return whether something is a number such as 3 or 3.0. A bool is not.

    A reference to an entity (a handle) must hold such numbers, which a file may spell as floats.
    """
    return type(number) is int or (type(number) is float and number.is_integer())


def owned(pairs: Sequence[Pair | None]) -> list[Pair | None]:
    """Return the (index, serial) of each entity's own handle, with None for those that are unset.

    `pairs` has those numbers, by which others refer to it, as they were read. An unset handle must
    not be taken to name the entity. (0, 0) is always unset. One with a single zero, such as (0, 5),
    is unset if it is repeated among `pairs`.
    """
    with_a_zero = Counter(pair for pair in pairs if pair and not all(pair))
    return [pair if pair and any(pair) and with_a_zero[pair] < 2 else None for pair in pairs]


class Handles:
    """Knows which entity owns each handle on each side. `read_handles` fills it in.

    A `side` is 0 for the client and 1 for the server.
    """

    def __init__(self) -> None:
        """Start an empty table from handles, the numbers that refer to entities, to those entities.

        Each peer picks its own numbers, so a diff needs the table to compare references.
        `read_handles` fills it in.
        """
        self.names = list(USUAL_NAMES)  # and any others that the entities' own handles have
        self.entities: tuple[dict[Pair, Entity], ...] = {}, {}  # for each side, by their handles
        self.sample: Found | None = None  # one of the client's own handles
        self.struct_names = {""}  # the types of the own handles, as binary files record them
        self._translations: dict[Source, bytes | bytearray] = {}

    def entity(self, side: int, value: Value, is_sure: bool = False) -> Entity | None:
        """Return the entity that a value refers to, or None if the value is no entity handle.

        A handle is a reference by index and serial. Each peer picks its own, so `side` says whose
        it is: 0 for the client, 1 for the server. The result is UNSET for a null reference, and a
        placeholder if no entity has those numbers. A struct that leaves out a zero, such as
        {"Index": 3}, counts as a handle only if an entity owns it, or if the caller `is_sure` that
        it is one.
        """
        pair = numbers(value, self.names, least=0)
        if pair is None:
            return None
        owner = self.entities[side].get(pair)
        has_both_members = len(value.columns[0]) == 2
        has_a_handles_type = value.codec.type.struct_name in self.struct_names
        if not (is_sure or has_both_members or (owner and has_a_handles_type)):
            return None
        if owner:
            return owner
        if not all(pair):
            return UNSET
        return Entity(NO_ENTITY, plain(value), f"{NO_ENTITY} {brief(value)}", handle=pair)

    def of_key(self, side: int, key: Value) -> Entity | None:
        """Return the entity that a map's key refers to, or None if the key is no entity handle.

        Such keys pair by entity, as each peer has its own numbers. `side` is 0 for the client and 1
        for the server. The key may be text such as "(Index=3,Serial=1)", since JSON has no other
        keys.
        """
        return self.entity(side, export_text.parse_struct(text_of(key) or "") or key)

    def in_data(self, side: int, data: object) -> Entity | None:
        """Return the entity that Python data refers to, or None if the data is no entity handle.

        It may be a dict such as {"Index": 3, "Serial": 1}, or that struct as text. Each peer has
        its own numbers, so `side` says whose these are: 0 for the client, 1 for the server.
        """
        if isinstance(data, str):
            return self.of_key(side, Scalar(data)) if data.startswith("(") else None
        if not isinstance(data, dict) or len(data) > 2:
            return None
        pair = _index_and_serial({fold(name): held for name, held in data.items()}, self.names)
        if pair is None:
            return None
        if owner := self.entities[side].get(pair):
            return owner
        if len(data) < 2:
            return None
        return Entity(NO_ENTITY, data, NO_ENTITY) if all(pair) else UNSET

    @cached_property
    def are_alike(self) -> bool:
        """Return whether the client and the server refer to each entity by the same handle numbers.

        If so, equal bytes still prove references equal, and none needs translating.
        """
        ours, theirs = (
            {pair: entity.token for pair, entity in side.items()} for side in self.entities
        )
        return ours == theirs

    @cached_property
    def _words(self) -> tuple[str, ...]:
        """Return words such as "serial", by which a search of a file's bytes finds entity handles.

        A handle refers to an entity by two members, whose names are in `self.names`. One of the
        words is in a member's name in each handle that is set.
        """
        words = {serial_name for _, serial_name in self.names}
        may_lack_serial = any(not serial for side in self.entities for _, serial in side)
        if may_lack_serial:  # since a file may leave out a zero
            words |= {index_name for index_name, _ in self.names}
        return tuple(words - {"serialnumber"})  # which "serial" finds too

    def may_be_one(self, struct: Struct) -> bool:
        """Return whether a struct's member names fit an entity handle, or a map keyed by handles.

        A handle, such as {"Index": 3, "Serial": 1}, refers to an entity. Such a struct must be
        compared by the entities that it refers to, and not member by member.
        """
        names = set(map(fold, struct.names))
        # JSON has such a map as an object with names like "(Index=3,Serial=1)".
        return any(map(names.issubset, self.names)) or struct.names[0].startswith("(")

    def differing(self, ours: Column, theirs: Column, pairs: Iterable[Pair]) -> list[Pair]:
        """Return those pairs of a position in `ours` and one in `theirs` whose values may differ.

        The rest have equal bytes, and need not be decoded. But client and server refer to an entity
        by different numbers (handles), so the client's bytes (`ours`) are first translated to the
        server's numbers.
        """
        sources = (codec.source for codec in ours.codecs if codec.source is not NOWHERE)
        source = next(sources, NOWHERE)
        if source not in self._translations:
            self._translations[source] = self._translated(source)
        return ours.differing(theirs, pairs, self._translations[source])

    def _translated(self, source: Source) -> bytes | bytearray:
        """Return the bytes of the client's file, `source`, fit to compare with the server's.

        Peers refer to an entity by different numbers, its handle, so each handle is given the
        server's numbers. Where that fails, a byte of a handle's member name is overwritten. The
        struct around it then cannot pass as equal by its bytes, and gets decoded. If handles cannot
        be found by their members' names, the result is empty, and everything gets decoded.
        """
        if self.are_alike:  # both peers happen to use the same numbers
            return source.data
        needles = encoded_words(self._words)
        if source.may_hide_names(0, len(source.data)) or not needles:
            return b""
        copy, lowered = bytearray(source.data), source.data.lower()
        for needle in needles:
            for mention in re.finditer(re.escape(needle), lowered):
                copy[mention.start()] = _SPOILT
        for offset, patch in self._patches(source):
            copy[offset : offset + len(patch)] = patch
        return copy

    def _patches(self, source: Source) -> Iterable[tuple[int, bytes]]:
        """Return the (offset, bytes) edits that give the client's handles the server's numbers.

        A handle refers to an entity by numbers that each peer picks. After the edits, references to
        one entity have equal bytes in both files. `source` is the client's file. Its handles are
        found by looking like `self.sample`, an example handle. If no example was read from
        `source`, there are no edits.
        """
        sample = self.sample
        if not sample or sample.position is None or source is not sample.holder.codec.source:
            return ()
        ours, theirs = self.entities
        their_handles = {entity.token: pair for pair, entity in theirs.items()}

        def translate(pair: Pair) -> Pair | None:
            """Return the server's (index, serial) for the entity that the client calls `pair`.

            Such a pair is a handle, and rewriting it lets references compare as bytes. An unset
            one, with a zero, stays as it is. None means that the server has no match, so the handle
            is not rewritten.
            """
            if pair in ours:
                return their_handles.get(ours[pair].token)
            is_unset_on_both = not all(pair) and pair not in theirs
            return pair if is_unset_on_both else None

        return source.rewritten_pairs(sample.holder, sample.position, translate)
