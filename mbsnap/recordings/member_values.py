"""Looks up single values in a whole frame, without turning the frame into a snapshot."""

import struct
from collections.abc import Iterable

from mbsnap.findings import MemberValue
from mbsnap.recordings.columns import read_frame
from mbsnap.recordings.layouts import Form, RecordedMember
from mbsnap.recordings.pairing import PairedColumn
from mbsnap.recordings.recording import RecordedMoment
from mbsnap.recordings.shared_ids import repeated_ids
from mbsnap.values.steps import NO_ID
from mbsnap.wording import plural


class MemberValues:
    """Some members of one whole frame, by entity."""

    def __init__(self, recorded: RecordedMoment, columns: Iterable[PairedColumn]) -> None:
        """Read the members that the checksums `columns` cover, at one point of a recording.

        That point, `recorded`, must have values and not just checksums.
        """
        wanted = {key for column in columns for key in (column.type_key, column.key)}
        self._types = read_frame(recorded, wanted).types
        self._rows_by_type: dict[str, dict[int, int]] = {}

    def entities(self, column: PairedColumn) -> dict[int, int]:
        """Return the ids of the entities that have the member of `column`, each with its row.

        An id that stands for several entities is left out, since it does not pick one value.
        """
        key = column.type_key
        if key not in self._rows_by_type:
            ids = self._types[key].ids if key in self._types else ()
            shared = repeated_ids(ids) | {NO_ID}
            rows = {entity: row for row, entity in enumerate(ids) if entity not in shared}
            self._rows_by_type[key] = rows
        return self._rows_by_type[key]

    def stored(self, column: PairedColumn, entity: int) -> bytes | None:
        """Return the bytes of one entity's member, which `column` names, or None if it has none."""
        row = self.entities(column).get(entity)
        if row is None:
            return None
        data = self._types[column.type_key].columns[column.key].only([row]).data
        return data[0] if isinstance(data, list) else data


def decoded(member: RecordedMember, stored: bytes) -> MemberValue:
    """Return the number, bool, text or list that a recording has `stored` for a struct's member.

    A handle, which is a reference to an entity, gives that entity's id. A member of a container's
    items gives its value in each, and the container's count gives words such as "2 items".
    """
    if member.is_count:
        counts = struct.unpack_from(f"<{len(stored) // 4}i", stored)
        return ", ".join(plural(count, "item") for count in counts)
    if member.form == Form.text and member.containers:
        stored = b", ".join(stored.split(b"\0")[:-1])
    if member.form == Form.text:
        return stored.decode(errors="backslashreplace")
    count = len(stored) // struct.calcsize(member.code)
    items: list[bool | int | float] = list(struct.unpack_from(f"<{count}{member.code}", stored))
    return items if member.form == Form.list else items[0]
