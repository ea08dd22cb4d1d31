"""Completes a file's data into the form that SQL sees, whichever way the file has written it.

an absent member     gets its default
a handle             becomes its entity's id, with --handle
a declared map       becomes [{"key": ..., "value": ...}, ...]
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from mbsnap.comparison.handles import NO_ENTITY, Handles
from mbsnap.comparison.settings import Comparison
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical
from mbsnap.values.declared import OPEN, MapType, Member, OptionalType, ScalarType, StructType, Type
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.steps import NO_ID

_SERVER = 1  # a side of a comparison; here both are the same file


class Completer:
    """Completes the plain data that is read from one snapshot."""

    def __init__(self, snapshot: Snapshot, settings: Comparison) -> None:
        """Prepare to put a snapshot's data into the form that SQL sees, with defaults filled in.

        `settings` say whether handles, the references to entities, become those entities' ids
        (--handle).
        """
        self._snapshot, self._schema, self._settings = snapshot, snapshot.schema, settings

    @cached_property
    def handles(self) -> Handles | None:
        """Return the lookup from a handle, a reference to an entity, to the entity itself.

        With it, SQL sees the entity's id in place of the handle, and can join on it. It is None
        unless the user passed --handle.
        """
        if not self._settings.handles:
            return None
        from mbsnap.comparison.comparer import Comparer  # slow to import, and seldom needed

        return Comparer(self._snapshot, self._snapshot, self._settings).handles

    def default_of(self, member: Member) -> object:
        """Return a member's declared default as plain data, for SQL to see where it is absent.

        Maps and references to entities inside it are not yet in their SQL form, so the caller must
        convert it like a value from the file.
        """
        return canonical(member.default_value, member.type, self._schema)

    def column(self, values: Sequence[object], type_: Type) -> Sequence[object]:
        """Return a column's plain values as SQL should see them, however the file has written them.

        `type_` is their type in the schema. Absent members get their defaults, maps become lists of
        key and value, and with --handle a reference to an entity becomes its id. Where none of
        those can occur, the values are returned without a look at them.
        """
        # A scalar needs no change, and nor does a `native` struct such as FVector.
        if isinstance(type_, ScalarType) or getattr(type_, "native", False):
            return values
        # Nor does an untyped (OPEN) value, when there is neither --handle nor a schema file.
        if not self.handles and not self._schema.file and type_ is OPEN:
            return values
        return [self._completed(value, type_) for value in values]

    def _completed(self, data: object, type_: Type) -> object:
        """Return one plain value, of the schema's `type_`, as SQL should see it at every depth.

        Absent members get their defaults, and a map becomes a list of key and value. With --handle,
        a reference to an entity becomes its id, or None if it names no entity.
        """
        if isinstance(type_, OptionalType):
            type_ = type_.item
        # The lookup is a diff's, and takes a side. Here both are this file, so _SERVER will do.
        if self.handles and (entity := self.handles.in_data(_SERVER, data)):
            if entity.token == NO_ENTITY:
                return None
            # An entity that has no id of its own shows as -1.
            return NO_ID if entity.is_anonymous else entity.id
        if isinstance(type_, MapType) and isinstance(data, dict | list):
            return self._completed_entries(data, type_)
        if isinstance(data, list):
            return [self._completed(item, type_.item_type) for item in data]
        if isinstance(data, dict):
            return self._completed_struct(data, type_)
        return data

    def _completed_entries(self, data: dict[str, Any] | list[Any], map_type: MapType) -> object:
        """Return a map as [{"key": ..., "value": ...}, ...], the one form that SQL sees.

        `data` is the map as an object or as a list of pairs. `map_type`, from the schema, has the
        types by which its keys and values are put into their SQL form too.
        """
        entries: Iterable[Iterable[object]]
        if isinstance(data, dict):
            entries = data.items()
        else:
            entries = (pair.values() for pair in data if isinstance(pair, dict))
        return [
            {
                "key": self._completed(key, map_type.key),
                "value": self._completed(value, map_type.value),
            }
            for key, value in entries
        ]

    def _completed_struct(self, data: dict[str, Any], type_: Type) -> dict[str, object]:
        """Return a struct's plain data with its absent members at their defaults, for SQL to see.

        `type_` is its type in the schema, unless the struct names its own. Each member is put into
        its SQL form in turn.
        """
        if isinstance(path := data.get(STRUCT_TYPE), str):
            type_ = self._schema.instanced(path)
        if isinstance(type_, StructType):
            data = data | {
                member.name: self.default_of(member)
                for member in type_.members.values()
                if member.is_defaulted and member.name not in data
            }
        return {name: self._completed(value, type_.child(name)[1]) for name, value in data.items()}
