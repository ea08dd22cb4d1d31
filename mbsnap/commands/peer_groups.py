"""Sorts a match's peers into groups that agree with each other."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from mbsnap.commands.settings import Settings
from mbsnap.comparison.conclusion import is_caveat
from mbsnap.results import Result

State = TypeVar("State")
_ALWAYS_TRIED = 8  # groups. To try them all would take the square of the clients' number


def faults_of(diff: Result, settings: Settings) -> frozenset[Hashable]:
    """What differs, whichever file it is in."""
    found = (one for one in settings.rated(diff.findings) if not is_caveat(one))
    return frozenset((one.rule, one.steps, repr(one.details)) for one in found)


class PeerGroups(Generic[State]):
    """The server leads the first group. Only each group's first state is kept."""

    def __init__(self, name: str, server: State, differ: Callable[[State, State], object]) -> None:
        self.names, self._leaders, self._differ = [[name]], [server], differ
        self._by_clue: dict[int, int] = {}

    def add(self, name: str, state: State, faults: frozenset[Hashable], *clues: Hashable) -> None:
        """Its peers most likely have its `faults` against the server, or another of its clues."""
        number = 0
        if faults:
            hashes = list(map(hash, (faults, *clues)))
            likely = [self._by_clue[one] for one in hashes if one in self._by_clue]
            for number in sorted({*range(1, len(self.names))[:_ALWAYS_TRIED], *likely}):
                if not self._differ(state, self._leaders[number]):
                    break
            else:
                number = len(self.names)
                self.names.append([])
                self._leaders.append(state)
            self._by_clue.update(dict.fromkeys(hashes, number))
        self.names[number].append(name)
