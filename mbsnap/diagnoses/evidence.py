"""What a diagnosis may look at, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.conclusion import is_caveat
from mbsnap.comparison.divergence import Divergence
from mbsnap.findings import Finding
from mbsnap.massbattle.battle import Battle

if TYPE_CHECKING:  # a plain diff has no match, and need not wait for these
    from mbsnap.matches.match import Match
    from mbsnap.results.episodes import Episode
    from mbsnap.settings.run import Settings


class Sign(NamedTuple):
    """What a diagnosis has seen. Its row in the table adds the id."""

    amount: int  # how many values, records or frames show it
    message: str
    details: dict[str, object] | None = None  # further keys for the JSON report
    roots: Sequence[Finding] = ()  # the findings that may be the fault itself, if it can tell


class DiffEvidence:
    """Two snapshots that have just been compared, and how they differ."""

    def __init__(self, comparer: Comparer, findings: list[Finding]) -> None:
        """Gather what diagnoses need to guess the cause of a desync between two snapshots.

        `comparer` has just diffed them and still holds both, and `findings` is all that it
        reported.
        """
        self.comparer = comparer
        # What went unchecked must not keep a diagnosis from explaining the rest.
        self.differences = [found for found in findings if not is_caveat(found)]
        self.errors = [found for found in self.differences if found.severity == "error"]
        self.divergence = Divergence(self.differences)

    @cached_property
    def errors_in_members(self) -> list[Finding]:
        """Return the diff's errors that lie inside the snapshots, with each member's together.

        Diagnoses that go by members' names use these, as an error about a whole file has none.
        """
        return [error for group in self.divergence.groups if group[0].steps for error in group]

    @cached_property
    def seed_errors(self) -> list[Finding]:
        """Return the errors in members that are named like a random stream's seed.

        Diagnoses read from them whether the peers have drawn different random numbers.
        """
        groups = (group for group in self.divergence.groups if group[0].is_of_a_seed)
        return [error for group in groups for error in group]

    @cached_property
    def client_battle(self) -> Battle:
        """Return a reader of the client's tasks (the plugin's orders) and the units in them.

        Diagnoses use it to explain differences in those, such as a missing or renumbered task.
        """
        return Battle(self.comparer.client)

    @cached_property
    def server_battle(self) -> Battle:
        """Return a reader of the server's tasks (the plugin's orders) and the units in them.

        Diagnoses use it to explain differences in those, such as a missing or renumbered task.
        """
        return Battle(self.comparer.server)


@dataclass(frozen=True)
class EpisodeEvidence:
    """An episode with the match around it, so that a diagnosis can open other frames."""

    episode: "Episode"  # whose diagnoses are still only those of its first frame's diff
    match: "Match"
    settings: "Settings"
    is_from_the_start: bool  # nothing matched before it, not even a checkpoint in its first frame
    reordered_since: dict[str, int]  # for lists whose order parted just before it: in which frame

    def shows(self, diagnosis_id: str) -> bool:
        """Return whether the diff of this desync's first frame got the diagnosis of this id.

        A diagnosis is a guess at the cause, with an id such as "float-drift". A later one asks so
        as not to blame what is already explained.
        """
        return any(diagnosis.id == diagnosis_id for diagnosis in self.episode.diagnoses)
