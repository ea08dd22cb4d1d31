"""A document together with the types that apply to it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from mbsnap.formats.document import Document
from mbsnap.schema.canonical import canonical
from mbsnap.schema.load import Schema
from mbsnap.schema.model import Type
from mbsnap.schema.steps import Place


class RecordList(NamedTuple):
    keys: tuple[Any, ...]  # the keys and positions that lead to it
    path: str
    value: Any  # a list, or one record when that is the whole file


@dataclass
class Snapshot:
    """A file that has been read. `file`, `format` and `to_python` are public."""

    document: Document
    schema: Schema
    type: Type
    task_lists: list[RecordList]

    @property
    def file(self) -> str:
        return self.document.file

    @property
    def format(self) -> str:
        """Either "json", "msgpack" or "tagged"."""
        return self.document.format

    def to_python(self) -> Any:
        """The contents in canonical form, as dicts, lists, bytes and scalars."""
        return canonical(self.document.value, self.type, self.schema)

    @property
    def root(self) -> Place:
        return Place("", self.document.value, self.type)
