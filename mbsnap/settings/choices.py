"""Makes the settings of a run from what its caller chose, and from the config for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mbsnap.comparison.settings import Comparison, tolerances
from mbsnap.findings import Check
from mbsnap.formats.document import ReadOptions
from mbsnap.schema.moves import Move, drop_pattern
from mbsnap.settings.config import read_config
from mbsnap.settings.run import Settings
from mbsnap.values.paths import Pattern, split

Pairs = Sequence[tuple[str, str]]


@dataclass
class Choices:
    """A command's flags, or a function's arguments. Each replaces the config's value."""

    config: str | None = None
    schema: str | None = None
    redirects: Sequence[str] = ()
    tasks: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    exclude: Sequence[str] = ()
    moves: Pairs = ()
    drop: Sequence[str] = ()
    tolerance: float | None = None
    ignore: Sequence[str] = ()
    handle: Sequence[str] = ()
    frame_pattern: str | None = None
    line_pattern: str | None = None
    # These two add to the config's.
    also_ignore: Sequence[str] = ()
    keys: Pairs = ()

    def settings(self) -> Settings:
        config = {} if self.config is None else read_config(self.config)
        keys = [*self.keys, *config.get("keys", {}).items()]
        for _, member in keys:
            split(member)
        comparison = Comparison(
            tolerances(config.get("tolerance", 0) if self.tolerance is None else self.tolerance),
            tuple(map(Pattern, [*(self.ignore or config.get("ignore", ())), *self.also_ignore])),
            tuple((Pattern(path), member) for path, member in keys),
            tuple(map(Pattern, self.handle or config.get("handle", ()))),
            tuple(
                (Pattern(path), int(bits)) for path, bits in config.get("ignore_bits", {}).items()
            ),
            tuple(map(Pattern, config.get("ignore_order", ()))),
            handles_may_be_absent=not self.handle,
        )
        return Settings(
            self.schema or config.get("schema"),
            tuple(self.redirects or config.get("redirects", ())),
            self.tasks,
            self.reading,
            comparison,
            tuple(self.exclude or config.get("exclude", ())),
            config.get("severity", {}),
            tuple(Move.of(*one) for one in self.moves or config.get("moves", {}).items()),
            tuple(map(drop_pattern, self.drop or config.get("drop", ()))),
            config.get("position"),
            tuple(Check(**one) for one in config.get("check", ())),
            self.config,
            self.frame_pattern,
            self.line_pattern or config.get("line_pattern"),
            limits_file=config.get("limits"),
        )
