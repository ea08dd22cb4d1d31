"""Proves that edited bytes read back as the old values with just the planned edits."""

from typing import Any

from mbsnap.comparison.scalars import AUTHORITY, compare_scalars
from mbsnap.comparison.shapes import like
from mbsnap.comparison.shortcuts import pack, same_table
from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document
from mbsnap.formats.edits import Edits, ObjectEdit
from mbsnap.formats.json_writer import strict
from mbsnap.formats.table import Columns
from mbsnap.formats.values import Pairs, Raw

_NO_EDIT = ObjectEdit()


def check_read_back(old: Document, new: Document, edits: Edits) -> None:
    if old.trailer != new.trailer or not _matches(old.value, new.value, edits):
        cause = "the migrated data did not read back as planned, so nothing was written"
        raise MbsnapError(f"{cause}; please report this", old.file)


def _matches(old: Any, new: Any, edits: Edits) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        edit = edits.objects.get(id(old), _NO_EDIT)
        return _members_match(old, new, edit, edits) and all(
            _holds(new[insert.name], insert.value) for insert in edit.inserts
        )
    if isinstance(old, Columns) and isinstance(new, Columns):
        matches = _matches(old.sample, new.sample, edits) and _columns_match(old, new, edits)
        return len(old) == len(new) and matches
    if isinstance(old, Columns) and isinstance(new, list):  # the new rows no longer make a table
        return len(old) == len(new) and all(
            _matches(row, item, _as_sample(old.sample, row, edits))
            for row, item in zip(old, new, strict=True)
        )
    if type(old) is Raw:
        return type(new) is Raw and old.data == new.data
    if isinstance(old, list | tuple) and isinstance(new, list | tuple | Columns):
        pairs = zip(old, new, strict=False)
        return len(old) == len(new) and all(_matches(a, b, edits) for a, b in pairs)
    return bool(pack(edits.strings.get(id(old), old)) == pack(new))


def _members_match(
    old: dict[str, Any], new: dict[str, Any], edit: ObjectEdit, edits: Edits
) -> bool:
    kept = {edit.renames.get(key, key): old[key] for key in old if key not in edit.removals}
    added = {insert.name for insert in edit.inserts}
    return (
        [key for key in new if key not in added] == list(kept)
        and len(new) == len(kept) + len(added)
        and all(_matches(value, new[key], edits) for key, value in kept.items())
    )


def _as_sample(sample: dict[str, Any], row: dict[str, Any], edits: Edits) -> Edits:
    """The edits of a table's sample, keyed for another of its rows."""
    result = Edits({id(row): edits.objects.get(id(sample), _NO_EDIT)})
    for key, value in sample.items():
        if isinstance(value, dict):
            result.objects |= _as_sample(value, row[key], edits).objects
    return result


def _columns_match(old: Columns, new: Columns, edits: Edits) -> bool:
    if same_table(old, new):
        return True
    for key, column in zip(new.sample, new.decode(), strict=True):  # not kept, to save memory
        before = old.members.get(key)
        if before is None:
            same = _is_constant(column)
        elif isinstance(column, Columns):
            same = _columns_match(before, column, edits)
        else:
            same = pack(before) == pack(column)
        if not same:
            return False
    return True


def _is_constant(column: Any) -> bool:
    if isinstance(column, Columns):
        return all(map(_is_constant, column.members.values()))
    return bool(pack(column) == pack(column[:1] * len(column)))


def _holds(value: Any, default: Any) -> bool:
    """Whether a value read back is the default that was written, in the format's spelling."""
    value, default = like(value, default), like(default, value)
    if isinstance(value, dict) and isinstance(default, dict):
        return value.keys() == default.keys() and all(
            _holds(value[key], default[key]) for key in value
        )
    if isinstance(default, list | tuple):
        items = value if isinstance(value, list | tuple | Columns) else [value]
        return len(items) == len(default) and all(map(_holds, items, default))
    if isinstance(value, bytes | Pairs):
        return bool(value == default)
    return not compare_scalars(value, default, False, (AUTHORITY["tagged"], 0)) or value == strict(
        default
    )
