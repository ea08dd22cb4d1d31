"""Takes out of a result the findings that the user has excused."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from mbsnap.findings import Finding
from mbsnap.results.base import Result
from mbsnap.settings.run import Settings


class Sifter(NamedTuple):
    """Applies the config's severities and a baseline, to all but the rules that are `kept`."""

    settings: Settings
    baseline: Callable[[list[Finding]], list[Finding]] | None = None  # gives those that are new
    kept: Collection[str] = ()

    def __call__(self, result: Result) -> None:
        kept = {"unreadable", *self.kept}
        rest = [one for one in result.findings if one.rule not in kept]
        shown = self.settings.rated(rest)
        if self.baseline:
            rated, shown = len(shown), self.baseline(shown)
            result.baselined = (result.baselined or 0) + rated - len(shown)
        if len(shown) < len(rest):
            result.hidden += len(rest) - len(shown)
            result.findings = [one for one in result.findings if one.rule in kept] + shown
