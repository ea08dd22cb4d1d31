"""Compares maps and sets, whose entries pair by key."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from mbsnap.comparison.handles import Entity
from mbsnap.comparison.log import CLIENT, SERVER
from mbsnap.comparison.pairing import pair_keys
from mbsnap.comparison.shapes import key_from_text
from mbsnap.values.canonical import key_step
from mbsnap.values.declared import OPEN, Type
from mbsnap.values.model import Column, List, Map, Scalar, Value, text_of
from mbsnap.values.paths import Path
from mbsnap.values.spelling import resolve
from mbsnap.values.steps import numbered

if TYPE_CHECKING:
    from mbsnap.comparison.comparer import Comparer

_NULL = Scalar(None)


def compare_sets(comparer: "Comparer", a: List, b: List, type_: Type, path: Path) -> None:
    ours, theirs = (Map(one.items, Column.of([_NULL] * len(one.items))) for one in (a, b))
    compare_maps(comparer, ours, theirs, (type_.item_type, OPEN), path, is_map=False)


def compare_maps(
    comparer: "Comparer", a: Map, b: Map, types: tuple[Type, Type], path: Path, is_map: bool = True
) -> None:
    (key_type, value_type), schema, log = types, comparer.schema, comparer.log

    def entity(side: int, key: Value) -> Entity | None:
        return comparer.handles.of_key(side, key) if comparer.handles else None

    def paired_as(side: int, key: Value) -> Hashable:
        named = entity(side, key)
        return (Entity, named.token) if named else comparer.packer.pack_key(side, key, key_type)

    keys = (numbered([paired_as(side, key) for key in one.keys]) for side, one in enumerate((a, b)))
    pairs, lone = pair_keys(*keys)
    if not is_map or all(comparer.authority):  # a JSON object's order means nothing
        log.order(pairs, path)
    differing = {
        *comparer.differing(a.keys, b.keys, pairs),
        *comparer.differing(a.values, b.values, pairs),
    }
    for i, j in (pair for pair in pairs if pair in differing):
        ours, theirs = (resolve(key, key_type, schema)[0] for key in (a.keys[i], b.keys[j]))
        place = (*path, key_step(theirs, key_type, schema))
        if (x := entity(CLIENT, ours)) and (y := entity(SERVER, theirs)):
            log.entities(x, y, place)
        else:
            if is_map and (text_of(ours) is None) != (text_of(theirs) is None):
                ours, theirs = key_from_text(ours, theirs), key_from_text(theirs, ours)
            comparer.compare(ours, theirs, key_type, place)
        comparer.compare(a.values[i], b.values[j], value_type, place)
    for side, entries in enumerate((a, b)):
        for index in lone[side]:
            place = (*path, key_step(entries.keys[index], key_type, schema))
            if named := entity(side, entries.keys[index]):
                comparer.unopened.append(entries.values[index])
                log.unpaired_handle(side, place, named, "key")
            else:
                comparer.unpaired(side, place, entries.values[index], value_type, "key")
