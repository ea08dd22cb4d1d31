"""Pairs the entries of two maps or sets by their keys."""

from collections.abc import Hashable, Iterator, Sequence

from mbsnap.comparison.handles import Entity
from mbsnap.comparison.lists import ListPairer
from mbsnap.comparison.log import CLIENT, SERVER, DifferenceLog
from mbsnap.comparison.pairing import Pairing, pair_keys
from mbsnap.comparison.shapes import key_from_text
from mbsnap.values.canonical import key_step
from mbsnap.values.declared import OPEN, Type
from mbsnap.values.model import Column, List, Map, Pair, Scalar, Value, text_of
from mbsnap.values.paths import Path
from mbsnap.values.spelling import resolve
from mbsnap.values.steps import numbered

_NULL = Scalar(None)

# What the comparer is still to compare: the client's value, the server's, their type and path.
ToCompare = tuple[Value, Value, Type, Path]


def as_keys(set_: List) -> Map:
    """Return a set as a map from each of its items to null, so that it compares as maps do."""
    return Map(set_.items, Column.of([_NULL] * len(set_.items)))


class MapEntries:
    """Pairs the entries of the client's map or set at one path with those of the server's."""

    def __init__(
        self,
        key_type: Type,
        value_type: Type | None,
        path: Path,
        pairer: ListPairer,
        log: DifferenceLog,
    ) -> None:
        """Prepare to match by key the entries of a client's and a server's map or set at `path`.

        The types are the schema's, and `value_type` is None for a set, whose items are the keys.
        `pairer` lends its tools for matching values, and `log` receives the differences.
        """
        self._key_type, self._value_type = key_type, value_type or OPEN
        self._is_set = value_type is None
        self._path, self._pairer, self._log, self._schema = path, pairer, log, log.schema

    def pairing(self, ours: Map, theirs: Map) -> Pairing:
        """Return which entries of the client's map (`ours`) and the server's have the same key.

        It gives pairs of positions, and those without a partner. Nothing is logged, so the HTML
        report can use it too.
        """
        return pair_keys(self._pairing_keys(CLIENT, ours), self._pairing_keys(SERVER, theirs))

    def to_compare(self, ours: Map, theirs: Map) -> Iterator[ToCompare]:
        """Yield what the caller must still compare in the client's map (`ours`) and the server's.

        Each is two keys or two values of matched entries whose bytes differ, with their type and
        path. On the way, this logs a difference in order, and each key that only one side has.
        """
        pairs, lone = self.pairing(ours, theirs)
        log = self._log
        # A file's `authority` is how much it knows of types, which for JSON is 0.
        is_either_json = not (log.client.source.authority and log.server.source.authority)
        if self._is_set or not is_either_json:  # a JSON object's order means nothing
            log.order(pairs, self._path)
        differing = {
            *self._pairer.differing(ours.keys, theirs.keys, pairs),
            *self._pairer.differing(ours.values, theirs.values, pairs),
        }
        for pair in filter(differing.__contains__, pairs):
            yield from self._paired_entry(ours, theirs, pair)
        for side, entries in enumerate((ours, theirs)):
            for index in lone[side]:
                self._log_lone_entry(side, entries.keys[index], entries.values[index])

    def _pairing_keys(self, side: int, entries: Map) -> Sequence[Hashable]:
        """Return a stand-in for each key of a map, by which to find it in the other file.

        That is the entity which the key refers to, or else its content however it is spelled.
        `side` is 0 for the client's map and 1 for the server's.
        """
        packer = self._pairer.packer
        return numbered(
            [
                (Entity, entity.token)
                if (entity := self._entity(side, key))
                else packer.pack_key(side, key, self._key_type)
                for key in entries.keys
            ]
        )

    def _paired_entry(self, ours: Map, theirs: Map, pair: Pair) -> Iterator[ToCompare]:
        """Yield the keys of two matched entries, then their values, each with type and path.

        `pair` has their positions in the client's map (`ours`) and the server's. Keys can match and
        still differ, such as in a float's last bits. Two that refer to entities are not yielded,
        but logged here by those entities.
        """
        our_index, their_index = pair
        our_key, _ = resolve(ours.keys[our_index], self._key_type, self._schema)
        their_key, _ = resolve(theirs.keys[their_index], self._key_type, self._schema)
        path = (*self._path, key_step(their_key, self._key_type, self._schema))
        our_entity = self._entity(CLIENT, our_key)
        if our_entity and (their_entity := self._entity(SERVER, their_key)):
            self._log.entities(our_entity, their_entity, path)
        else:
            # JSON makes text of every key, which is read back as the other file's kind of value.
            is_just_one_text = (text_of(our_key) is None) != (text_of(their_key) is None)
            if is_just_one_text and not self._is_set:
                our_key, their_key = (
                    key_from_text(our_key, their_key),
                    key_from_text(their_key, our_key),
                )
            yield our_key, their_key, self._key_type, path
        yield ours.values[our_index], theirs.values[their_index], self._value_type, path

    def _log_lone_entry(self, side: int, key: Value, value: Value) -> None:
        """Log a map's entry, `key` with its `value`, whose key the other file lacks.

        `side` is 0 if the client has it, and 1 if the server does.
        """
        path = (*self._path, key_step(key, self._key_type, self._schema))
        # A key that refers to an entity is reported as that entity. Its value goes unread, and is
        # checked for damage at the end.
        if entity := self._entity(side, key):
            self._log.unopened.append(value)
            self._log.unpaired_handle(side, path, entity, "key")
        else:
            self._log.unpaired(side, path, value, self._value_type, "key")

    def _entity(self, side: int, key: Value) -> Entity | None:
        """Return the entity that a map's key refers to, so that a diff can pair entries by it.

        Such a key is a handle, whose numbers may differ between peers. `side` is 0 for the client's
        key and 1 for the server's. Return None if the key is no handle, or if the user has not said
        with --handle where entities keep their own.
        """
        handles = self._log.handles
        return handles.of_key(side, key) if handles else None
