"""Pairs the entries of two maps or sets by their keys."""

from collections.abc import Hashable, Iterator

from mbsnap.comparison.handles import Entity
from mbsnap.comparison.lists import ListPairer
from mbsnap.comparison.log import CLIENT, SERVER, DifferenceLog
from mbsnap.comparison.pairing import pair_keys
from mbsnap.comparison.shapes import key_from_text
from mbsnap.values.canonical import key_step
from mbsnap.values.declared import OPEN, Type
from mbsnap.values.model import Column, List, Map, Scalar, Value, text_of
from mbsnap.values.paths import Path
from mbsnap.values.spelling import resolve
from mbsnap.values.steps import numbered

_NULL = Scalar(None)


def as_keys(set_: List) -> Map:
    return Map(set_.items, Column.of([_NULL] * len(set_.items)))


def paired_entries(
    a: Map,
    b: Map,
    types: tuple[Type, Type | None],
    path: Path,
    pairer: ListPairer,
    log: DifferenceLog,
) -> Iterator[tuple[Value, Value, Type, Path]]:
    """The keys and values that are still to be compared. A set has no type for its values."""
    key_type, value_type, is_map, schema = types[0], types[1] or OPEN, bool(types[1]), log.schema

    def entity(side: int, key: Value) -> Entity | None:
        return log.handles.of_key(side, key) if log.handles else None

    def paired_as(side: int, key: Value) -> Hashable:
        named = entity(side, key)
        return (Entity, named.token) if named else pairer.packer.pack_key(side, key, key_type)

    keys = (numbered([paired_as(side, key) for key in one.keys]) for side, one in enumerate((a, b)))
    pairs, lone = pair_keys(*keys)
    if not is_map or (log.client.source.authority and log.server.source.authority):
        # A JSON object's order means nothing.
        log.order(pairs, path)
    differing = {
        *pairer.differing(a.keys, b.keys, pairs),
        *pairer.differing(a.values, b.values, pairs),
    }
    for i, j in (pair for pair in pairs if pair in differing):
        ours, theirs = (resolve(key, key_type, schema)[0] for key in (a.keys[i], b.keys[j]))
        place = (*path, key_step(theirs, key_type, schema))
        if (x := entity(CLIENT, ours)) and (y := entity(SERVER, theirs)):
            log.entities(x, y, place)
        else:
            if is_map and (text_of(ours) is None) != (text_of(theirs) is None):
                ours, theirs = key_from_text(ours, theirs), key_from_text(theirs, ours)
            yield ours, theirs, key_type, place
        yield a.values[i], b.values[j], value_type, place
    for side, entries in enumerate((a, b)):
        for index in lone[side]:
            place = (*path, key_step(entries.keys[index], key_type, schema))
            if named := entity(side, entries.keys[index]):
                log.unopened.append(entries.values[index])
                log.unpaired_handle(side, place, named, "key")
            else:
                log.unpaired(side, place, entries.values[index], value_type, "key")
