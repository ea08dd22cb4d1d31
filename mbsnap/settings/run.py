"""The settings of a run, as the code that does the work reads them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mbsnap.comparison.settings import Comparison
from mbsnap.findings import Finding
from mbsnap.formats.document import ReadOptions
from mbsnap.schema.load import Schema, load_schema
from mbsnap.schema.moves import Move, drop_pattern
from mbsnap.settings.options import Comparing, Following, Migrating, Reading, Reporting
from mbsnap.values.paths import Pattern

if TYPE_CHECKING:
    from mbsnap.schema.redirects import Redirects


@dataclass(frozen=True, kw_only=True)
class Settings(Following, Comparing, Reading, Migrating, Reporting):
    """The value of every option in `options.py`, and what is made from those values.

    The packages that read and compare know nothing of options, so each gets a bundle of its own.
    Where a bundle has a value, read it there, since a step of the work may have adjusted it.
    """

    reading: ReadOptions = field(default_factory=ReadOptions)
    comparison: Comparison = field(default_factory=Comparison)

    @cached_property
    def schema(self) -> Schema:
        """Return the user's schema with its limits, or else the built-in one. It is read once."""
        return load_schema(self.schema_file, self.limits_file)

    @cached_property
    def redirects(self) -> "Redirects | None":
        """Return the renames in the user's ini files, or None if no such file was named."""
        if not self.redirect_files:
            return None
        from mbsnap.schema.redirects import Redirects  # most runs have no use for it

        return Redirects.load(self.redirect_files, self.reading.encoding)

    @cached_property
    def moves(self) -> tuple[Move, ...]:
        """Return the moves that `migrate` makes, in order, each as two parsed paths."""
        return tuple(Move.of(source, target) for source, target in self.move_paths)

    @cached_property
    def drops(self) -> tuple[Pattern, ...]:
        """Return the parsed paths of the members and fragments that `migrate` removes."""
        return tuple(map(drop_pattern, self.drop_paths))

    def load(self) -> None:
        """Read the schema and redirects now, so that no snapshot is blamed for their faults."""
        _ = self.schema, self.redirects

    def rated(self, findings: list[Finding]) -> list[Finding]:
        """Give findings the severities that the config sets, and return those that are not off."""
        if self.severity:
            for found in findings:
                found.severity = self.severity.get(found.rule, found.severity)
        return [found for found in findings if self.severity.get(found.rule) != "off"]

    def __getstate__(self) -> dict[str, Any]:
        """Return only the fields for pickling, since a worker process loads its own schema."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
