"""A document together with the types that apply to it."""

from dataclasses import dataclass
from functools import cached_property

from mbsnap.findings import Finding, finding
from mbsnap.formats.document import Document
from mbsnap.schema.load import Schema
from mbsnap.values.canonical import canonical_batch
from mbsnap.values.declared import Type
from mbsnap.values.model import Raw, Source
from mbsnap.values.places import Group, Place
from mbsnap.wording import plural


@dataclass
class Snapshot:
    """A file that has been read. `file`, `format` and `to_python` are public."""

    document: Document
    schema: Schema
    type: Type
    task_lists: list[Place]  # each a list, or one record when that is the whole file
    tasks_were_named: bool = False  # by the user, and not found by a search

    @property
    def file(self) -> str:
        return self.document.file

    @property
    def format(self) -> str:
        """Either "json", "msgpack" or "tagged"."""
        return self.source.format

    @property
    def source(self) -> Source:
        return self.document.source

    def to_python(self) -> object:
        """The contents in canonical form, as dicts, lists, bytes and scalars."""
        return canonical_batch(self.document.batch, self.type, self.schema)[0]

    @cached_property
    def root(self) -> Place:
        return Place(Group.root(self.document.batch, self.type, self.schema))

    @cached_property
    def raw_values(self) -> int:
        """Those that not even the schema can decode."""
        if not (self.document.raw_values and self.schema.file):
            return self.document.raw_values
        raws = (group for group in self.root.group.walk() if isinstance(group.sample, Raw))
        return sum(
            len(group) for group in raws if group.sample.codec.source is self.document.source
        )

    def unread(self) -> list[Finding]:
        message = "it seems to hold several snapshots, and only the first was read; split it"
        return (
            [finding("unread-data", self.file, "", message)]
            if self.document.has_second_body
            else []
        )

    def caveats(self) -> list[str]:
        """What reading it left unseen."""
        if not self.raw_values:
            return []
        bound = "" if self.document.is_checked else "at least "
        values = plural(self.raw_values, "value")
        return [f"{bound}{values} could not be decoded, and stayed raw bytes"]
