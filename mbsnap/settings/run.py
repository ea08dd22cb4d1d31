"""Everything that flags, the config file or the Python API can set."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mbsnap.comparison.settings import Comparison
from mbsnap.findings import Check, Finding
from mbsnap.formats.document import ReadOptions
from mbsnap.schema.load import Schema, load_schema
from mbsnap.values.paths import Pattern

if TYPE_CHECKING:
    from mbsnap.schema.moves import Move
    from mbsnap.schema.redirects import Redirects


@dataclass(frozen=True)
class Settings:
    schema_file: str | None = None
    redirect_files: tuple[str, ...] = ()
    tasks: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    comparison: Comparison = field(default_factory=Comparison)
    exclude: tuple[str, ...] = ()
    severity: dict[str, Any] = field(default_factory=dict)  # by rule; "off" hides the rule
    moves: "tuple[Move, ...]" = ()
    drops: tuple[Pattern, ...] = ()
    position: str | None = None
    checks: tuple[Check, ...] = ()
    config_file: str | None = None
    frame_pattern: str | None = None
    line_pattern: str | None = None
    limits_file: str | None = None

    @cached_property
    def schema(self) -> Schema:
        return load_schema(self.schema_file, self.limits_file)

    @cached_property
    def redirects(self) -> "Redirects | None":
        if not self.redirect_files:
            return None
        from mbsnap.schema.redirects import Redirects

        return Redirects.load(self.redirect_files, self.reading.encoding)

    def load(self) -> None:
        """Read the schema and redirects now, so that no snapshot is blamed for their faults."""
        _ = self.schema, self.redirects

    def __getstate__(self) -> dict[str, Any]:
        """A worker process loads its own schema."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def rated(self, findings: list[Finding]) -> list[Finding]:
        """The findings at the severity that the user gave their rules."""
        for one in findings if self.severity else ():
            one.severity = self.severity.get(one.rule, one.severity)
        return [one for one in findings if self.severity.get(one.rule) != "off"]
