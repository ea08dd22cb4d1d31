"""Asks the comparer which of the client's agents is which of the server's.

It goes the way of a diff: first the agents of each two paired tasks, and then the agents that are
left over, which may have moved to another task.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.lone_records import LoneRecord, LoneRecords
from mbsnap.massbattle.battle import Battle
from mbsnap.reports.page.paired_tasks import AGENTS, PairedTask
from mbsnap.reports.page.units import CLIENT, SERVER
from mbsnap.values.model import Column
from mbsnap.values.paths import Path, Step

_NO_ITEMS = Column.of(())


class AgentAt(NamedTuple):
    """An agent as one side has it."""

    number: int  # among all of that side's agents, through its tasks in order
    path: Path  # as the findings spell it


Partners = tuple[AgentAt | None, AgentAt | None]  # the client's and the server's; None if absent


def paired_agents(
    client: Battle, server: Battle, tasks: Sequence[PairedTask], comparer: Comparer
) -> list[Partners]:
    """Return which of the client's agents (the units under orders) is which of the server's.

    Each `Battle` reads one snapshot's orders and agents, and `tasks` pairs those orders. The diff's
    `comparer` decides, so that the HTML page's map agrees with the diff. Each pair is (client's,
    server's), with None for a side that lacks the agent. Those of the client alone come last.
    """
    return _AgentPairer(client, server, comparer).partners(tasks)


class _AgentPairer:
    """Collects the comparer's pairing of two battles' agents."""

    def __init__(self, client: Battle, server: Battle, comparer: Comparer) -> None:
        """Prepare to pair the agents in a client's tasks with those in the server's, for the page.

        A task is an order, such as move, given to some agents (units), and each `Battle` reads
        those of one snapshot. `comparer` is the diff's, and decides which record is which, so that
        the HTML report's map agrees with the findings.
        """
        self._battles, self._pairer = (client, server), comparer.pairer
        self._agent_lists = [battle.tasks.member(AGENTS.name) for battle in self._battles]
        self._agents: tuple[dict[int, AgentAt], ...] = {}, {}  # each side's, by number
        self._partners: dict[int, int] = {}  # the client's number, by the server's
        # Agents without a partner in their own task, which may have moved to another.
        self._lone = LoneRecords(comparer.schema)
        self._lone_numbers: dict[int, int] = {}  # by the `id()` of each record in `_lone`

    def partners(self, tasks: Sequence[PairedTask]) -> list[Partners]:
        """Return a (client's, server's) pair for each agent, a unit that has been given a task.

        A task is a command such as to move. The HTML report's map draws each pair as one dot. A
        peer that lacks the agent has None. The pairs are sorted as the server lists its agents, and
        agents that only the client has come last.
        """
        for task in tasks:
            self._pair_agents(task)
        # An agent that is under one order on the client and another on the server is still paired.
        for ours, theirs in self._lone.moves():
            self._partners[self._lone_numbers[id(theirs)]] = self._lone_numbers[id(ours)]
        unpaired, servers = self._agents
        rows: list[Partners] = [
            (unpaired.pop(self._partners[number]) if number in self._partners else None, agent)
            for number, agent in sorted(servers.items())
        ]
        return rows + [(agent, None) for _, agent in sorted(unpaired.items())]

    def _pair_agents(self, paired_task: PairedTask) -> None:
        """Pair one task's agents on the client with those on the server, and store the pairs.

        A task is an order given to some agents (units), and the HTML report draws each pair as one
        dot. A task that one side lacks counts too, since its agents may be in another task there.
        """
        tasks, path, owner = paired_task
        lists = [self._agent_list(side, task) for side, task in enumerate(tasks)]
        if not any(lists):
            return
        type_, list_path = self._battles[SERVER].agent_type, (*path, AGENTS)
        paired = self._pairer.pair(lists[CLIENT], lists[SERVER], type_, list_path)
        # Each side numbers its agents through all its tasks, and this task's begin here.
        first_numbers = [
            0 if task is None else battle.starts[task]
            for battle, task in zip(self._battles, tasks, strict=True)
        ]

        def keep(side: int, position: int, step: Step) -> AgentAt:
            """Store one agent (a unit under an order) for pairing, and return its number and path.

            `side` indexes the client or the server, and `position` is the agent's index in its
            order's list. Its number counts through the agents of all orders. `step` ends its path,
            as [UniqueID=7] does, by which findings are later matched to it.
            """
            agent = AgentAt(first_numbers[side] + position, (*list_path, step))
            self._agents[side][agent.number] = agent
            return agent

        for ours, theirs in paired.pairing.pairs:
            step = paired.steps[SERVER][theirs]
            self._partners[keep(SERVER, theirs, step).number] = keep(CLIENT, ours, step).number
        # Agents without a partner are set aside in `_lone`, to be looked for in other tasks. That
        # works only if they are named by their own ids.
        may_have_moved = owner is not None and paired.steps[SERVER].name == type_.identity
        for side, positions in enumerate(paired.pairing.lone):
            for position in positions:
                agent = keep(side, position, paired.steps[side][position])
                if may_have_moved:
                    record = LoneRecord(agent.path, lists[side][position], type_, owner)
                    self._lone.add(side, record)
                    self._lone_numbers[id(record)] = agent.number

    def _agent_list(self, side: int, task: int | None) -> Column:
        """Return one task's list of agents, not yet decoded, to pair with the other side's.

        A task is an order given to some agents (units). `side` indexes the client or the server,
        and `task` is the task's index there. None, for a task that this side lacks, gives an empty
        list.
        """
        if task is None or not self._battles[side].agent_counts[task]:
            return _NO_ITEMS
        return self._agent_lists[side].place(task).value.columns[0]
