"""Takes out of a result the findings that the user has excused."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from mbsnap.findings import Finding
from mbsnap.results.base import Result
from mbsnap.settings.run import Settings


class Sifter(NamedTuple):
    """Applies the config's severities and a baseline to a result, when it is called with one."""

    settings: Settings
    baseline: Callable[[list[Finding]], list[Finding]] | None = None  # returns those that are new
    kept: Collection[str] = ()  # the rules that nothing may excuse, besides `unreadable`

    def __call__(self, result: Result) -> None:
        """Remove from a command's result the findings (reported faults) that the user has excused.

        The config's [severity] table regrades them or turns them off, and a baseline, an accepted
        earlier report, hides those that it has. The result counts what was hidden. Unreadable files
        and the rules in `kept` always stay.
        """
        kept = {"unreadable", *self.kept}
        excusable = [found for found in result.findings if found.rule not in kept]
        shown = self.settings.rated(excusable)
        if self.baseline:
            new = self.baseline(shown)
            result.baselined = (result.baselined or 0) + len(shown) - len(new)
            shown = new
        if len(shown) < len(excusable):
            result.hidden += len(excusable) - len(shown)
            result.findings = [found for found in result.findings if found.rule in kept] + shown
