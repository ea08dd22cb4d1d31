"""What a diagnosis may look at, and what it gives back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.conclusion import is_caveat
from mbsnap.comparison.divergence import Divergence
from mbsnap.findings import Finding
from mbsnap.massbattle.battle import Battle
from mbsnap.values.paths import Path

if TYPE_CHECKING:  # a plain diff has no match, and need not wait for these
    from mbsnap.diagnoses.late_values import LateValues
    from mbsnap.diagnoses.nearby_frames import NearbyFrames
    from mbsnap.diagnoses.spawns import Surplus
    from mbsnap.matches.match import Match
    from mbsnap.results.episodes import Episode
    from mbsnap.settings.run import Settings


LATEST_START = 1  # the highest number that the first frame of a match is taken to have


class Sign(NamedTuple):
    """What a diagnosis has seen. Its row in the table adds the id."""

    amount: int  # how many values, records or frames show it
    message: str
    details: dict[str, object] | None = None  # further keys for the JSON report
    roots: Sequence[Finding] = ()  # the findings that may be the fault itself, if it can tell


class RecordMember(NamedTuple):
    """A member of every task, or of every agent."""

    name: str
    is_of_agents: bool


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

    @cached_property
    def errors_by_record_member(self) -> dict[RecordMember, list[Finding]]:
        """Return the errors in tasks (orders) and their agents (units), by the member they are in.

        A key has the member's name, and whether it is an agent's. Only the first error in each task
        or agent is kept, so that diagnoses can count how many a member differs in.
        """
        server = self.server_battle
        if not server.place:
            return {}
        tasks_path = server.path
        # A file may hold one task by itself, and then no step picks it from a list.
        task_depth = len(tasks_path) if server.is_one_task else len(tasks_path) + 1
        agent_depth = task_depth + 2  # past TrackedAgents, and the step that picks the agent
        first_errors: dict[tuple[str, bool], dict[Path, Finding]] = defaultdict(dict)
        for error in self.errors:
            steps = error.steps
            is_in_a_task = len(steps) > task_depth and steps[: len(tasks_path)] == tasks_path
            if is_in_a_task and error.rule != "moved":
                is_in_an_agent = (
                    steps[task_depth].name == "TrackedAgents" and len(steps) > agent_depth
                )
                depth = agent_depth if is_in_an_agent else task_depth
                first_errors[steps[depth].name, is_in_an_agent].setdefault(steps[:depth], error)
        return {
            RecordMember(*member): [*errors.values()] for member, errors in first_errors.items()
        }


@dataclass(frozen=True)
class EpisodeEvidence:
    """An episode with the match around it, so that a diagnosis can open other frames."""

    episode: "Episode"  # whose diagnoses are still only those of its first frame's diff
    match: "Match"
    settings: "Settings"
    frames: "NearbyFrames"
    previous: "Episode | None"  # the same client's last one before it, with all its diagnoses
    is_from_the_start: bool  # nothing matched before it, not even a checkpoint in its first frame
    reordered_since: dict[str, int]  # for lists whose order parted just before it: in which frame

    @property
    def resynced_at(self) -> int | None:
        """Return the frame of the client's own last `Resync` before this desync, or None."""
        resync = self.episode.circumstances.last_resync
        return resync.frame if resync and resync.is_clients else None

    @property
    def joined_at(self) -> int | None:
        """Return the client's first frame if the server has earlier ones, as after a late join."""
        first = self.match.first_frames[self.episode.client]
        is_after_the_server = self.match.first_frames[self.match.server] < first
        return first if is_after_the_server and first > LATEST_START else None

    @property
    def rebuilt_at(self) -> int | None:
        """Return the frame in which the client was last given the server's state, or None.

        That is by a resync before this desync, or else, as far as can be told, by a late join.
        """
        return self.joined_at if self.resynced_at is None else self.resynced_at

    @cached_property
    def surplus(self) -> "Surplus | None":
        """Return what becomes of the new entities or tasks that only one peer has at first."""
        from mbsnap.diagnoses.spawns import follow_surplus

        return follow_surplus(self.episode.errors, self.frames) if self.episode.has_values else None

    @cached_property
    def late_values(self) -> "LateValues | None":
        """Return the changes in which this desync begins, if one peer merely makes them later."""
        from mbsnap.diagnoses.late_values import find_late_values

        is_drift = self.shows("float-drift")
        return None if is_drift else find_late_values(self.episode, self.frames)

    def shows(self, diagnosis_id: str) -> bool:
        """Return whether the diff of this desync's first frame got the diagnosis of this id.

        A diagnosis is a guess at the cause, with an id such as "float-drift". A later one asks so
        as not to blame what is already explained.
        """
        return any(diagnosis.id == diagnosis_id for diagnosis in self.episode.diagnoses)
