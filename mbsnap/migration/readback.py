"""Proves that edited bytes read back as the old values with just the planned edits."""

from collections.abc import Sequence
from typing import Any

from mbsnap.comparison.scalars import AUTHORITY, compare_scalars
from mbsnap.comparison.shapes import like
from mbsnap.comparison.shortcuts import pack
from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document
from mbsnap.formats.edits import Edits, ObjectEdit
from mbsnap.formats.json.writer import strict
from mbsnap.formats.table import Columns, Table
from mbsnap.formats.values import Pairs, Raw
from mbsnap.schema.spelling import column

_NO_EDIT = ObjectEdit()


class ReadBack:
    def __init__(self, old: Document) -> None:
        self.old, self.edits = old, Edits()
        self.digests: dict[int, Any] = {}

    def digest(self, table: Table) -> Any:
        """What stands for a table's decoded columns, which are then freed."""
        if id(table) not in self.digests:
            self.digests[id(table)] = _digests(table)
            table.forget()
        return self.digests[id(table)]

    def release(self) -> None:
        """Free the old source too, once it has been spliced, to make room for the new."""
        for table in self.old.spans.tables if self.old.spans else ():
            self.digest(table)
            table.source = None
        self.old.source = None

    def check(self, new: Document, edits: Edits) -> None:
        self.edits = edits
        if self.old.trailer != new.trailer or not self._matches(self.old.value, new.value):
            cause = "the migrated data did not read back as planned, so nothing was written"
            raise MbsnapError(f"{cause}; please report this", self.old.file)

    def _matches(self, old: Any, new: Any) -> bool:
        if isinstance(old, dict) and isinstance(new, dict):
            return self._members_match(old, new)
        if type(old) is Raw:
            return type(new) is Raw and old.data == new.data
        if not (isinstance(old, list | tuple | Table) and isinstance(new, list | tuple | Table)):
            return bool(pack(self.edits.strings.get(id(old), old)) == pack(new))
        if len(old) != len(new):
            return False
        if not isinstance(old, Table):
            return all(map(self._matches, old, new))
        same = self._matches(old.sample, new[0]) and _columns_match(self.digest(old), new)
        if isinstance(new, Table):
            new.forget()
        return same

    def _members_match(self, old: dict[str, Any], new: dict[str, Any]) -> bool:
        edit = self.edits.objects.get(id(old), _NO_EDIT)
        kept = {edit.renames.get(key, key): old[key] for key in old if key not in edit.removals}
        added = {insert.name: insert.value for insert in edit.inserts}
        return (
            [key for key in new if key not in added] == list(kept)
            and all(name in new and _holds(new[name], value) for name, value in added.items())
            and all(self._matches(value, new[name]) for name, value in kept.items())
        )


def _digests(values: Any) -> Any:
    if isinstance(values, Columns):
        return {key: _digests(inner) for key, inner in values.members.items()}
    return hash(pack(values))


def _columns_match(digests: Any, values: Sequence[Any]) -> bool:
    """A column with no digest is new, and must hold in every row what it holds in the first."""
    if isinstance(values[0], dict):
        known = digests or {}
        return all(_columns_match(known.get(key), column(values, key)) for key in values[0])
    return bool(
        _digests(values) == (_digests([values[0]] * len(values)) if digests is None else digests)
    )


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
