"""Says which rows of a record's table of values some findings are about."""

from collections.abc import Iterable, Sequence

from mbsnap.findings import Finding
from mbsnap.reports.page.units import ONE_SIDED_RULES
from mbsnap.reports.page.value_rows import RowKey, ValueRow
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path

_RULES_OF_NO_VALUE = "moved", "type-differs"


def rows_named_by(findings: Iterable[Finding], record: Path, rows: Sequence[ValueRow]) -> set[str]:
    """Return the names of those `rows` that any of the `findings` is about.

    `record` is the path of the entity, agent or task whose values they are. Findings about other
    records count for nothing, such as those that an entity shares with its agent.
    """
    names: set[str] = set()
    for found in findings:
        if found.rule in _RULES_OF_NO_VALUE or not _is_about(found, record):
            continue
        key = _key_of(found, depth=len(record))
        if found.rule == "reordered":  # it shows only in a cell that has the whole list
            names.update(row.name for row in rows if row.key == key)
        else:
            names.update(_rows_at(key, rows))
    return names


def _is_about(found: Finding, record: Path) -> bool:
    """Return whether a finding lies in the list of records that the path `record` leads into."""
    return all(
        step.kind == "item" or step.name.lower() == own.name.lower()
        for step, own in zip(record[:-1], found.steps, strict=False)
    )


def _rows_at(key: RowKey, rows: Sequence[ValueRow]) -> list[str]:
    """Return the names of the rows that hold the value with this key, or that lie inside it.

    The table may name a map's entry otherwise than a finding does, as when its key is a handle. So
    if no row fits, those of the nearest holder stand in, but never those of the whole record.
    """
    names = [row.name for row in rows if all(map(_may_be_same_step, key, row.key))]
    return names if names or len(key) <= 1 else _rows_at(key[:-1], rows)


def _key_of(found: Finding, depth: int) -> RowKey:
    """Return a finding's path inside its entity, such as ("health", "current").

    The HTML page's table matches this key to its rows, to show which differences are reported.
    `depth` is the length of the entity's own path. The key stops early where the table may name the
    rest differently, and then covers all below it.
    """
    key = []
    for step in found.steps[depth:]:
        if step.kind != "item":
            key.append(step.name.lower())
        elif step.name == STRUCT_TYPE:
            # An item that is named by its struct type, as an entity's component is.
            key.append(str(step.label).lower())
        elif step == ANY_ITEM:
            break
        elif step.name or found.rule not in ONE_SIDED_RULES or step is not found.steps[-1]:
            key.append(step.text.lower())
        else:
            break  # an item on one side only moves all those after it
    return tuple(key)


def _may_be_same_step(one: str, other: str) -> bool:
    """Return whether two parts of paths may name the same member or list item.

    `one` is from a finding's path, and `other` from that of a row in the HTML page's table of
    values, which is how the page ties the two. Equality is not enough: a finding may have
    [name=bow] for an item that the table has as [2], or the other way round.
    """
    are_items = one.startswith("[") and other.startswith("[")
    return one == other or (are_items and ("=" in one) != ("=" in other))
