"""Changes to a document, independent of its format."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mbsnap.formats.document import Document
from mbsnap.formats.patch import StructEdit
from mbsnap.values.batches import Batch, Table
from mbsnap.values.model import Scalar, Struct, Value
from mbsnap.values.places import Group, Place

NOT_EDITABLE = (
    "lies inside a byte array or a struct written as text, which cannot be edited; "
    "`convert` the file first, with its --schema and no redirects"
)


class Planned(NamedTuple):
    """An edit of one value, or of a table's sample that stands for each of its rows."""

    value: Value
    change: StructEdit | str
    table: Table | None = None

    @property
    def starts(self) -> Sequence[int]:
        return self.table.rows.offsets(self.value.start) if self.table else [self.value.start]

    @property
    def extent(self) -> tuple[int, int]:
        first, last = (self.table[0], self.table[-1]) if self.table else (self.value, self.value)
        return first.start, last.end


class Edits:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.planned: list[Planned] = []
        self._touched: list[tuple[Group, Sequence[int]]] = []

    def __bool__(self) -> bool:
        return bool(self.planned)

    def can_edit(self, value: Value) -> bool:
        """A struct that the engine serialises by hand has no room for another member."""
        if value.codec.source is not self.document.source:
            return False
        if self.document.format != "tagged" or not isinstance(value, Struct):
            return True
        from mbsnap.formats.tagged.editor import property_list

        return property_list(value) is not None

    def change(self, group: Group, edit: StructEdit, rows: Sequence[int] | None = None) -> None:
        """Every struct of the group, or some of them."""
        batch = group.batch
        if rows is None and isinstance(batch, Table):
            self.planned.append(Planned(batch.sample, edit, batch))
        else:
            self.planned += (Planned(batch[row], edit) for row in rows or range(len(group)))
        self._touched.append((group, rows or range(len(group))))

    def change_value(self, struct: Struct, edit: StructEdit) -> None:
        """A JSON object that a schema shows as a map."""
        self.planned.append(Planned(struct, edit))

    def set_text(self, place: Place, text: str) -> None:
        value = place.group.batch[place.row]
        assert isinstance(value, Scalar)
        self.planned.append(Planned(value, text))
        self._touched.append((place.group, [place.row]))

    def ancestors(self) -> Iterator[Value]:
        """What holds an edited value. A binary file has sizes in these, and only they change."""
        seen: dict[Batch, set[int]] = {}
        for group, rows in self._touched:
            while rows and group.parent is not None:
                known = seen.setdefault(group.parent.batch, set())
                group, rows = group.parent, list(set(map(group.owner, rows)) - known)
                known.update(rows)
                yield from map(group.batch.__getitem__, rows)
