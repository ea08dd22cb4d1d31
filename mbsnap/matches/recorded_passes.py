"""Decides which moments of two recordings stand side by side in a tick, and compares their sums.

A tick has several passes when it is run again, as after a resync. A tick is partial when the
recorder has dropped some of its moments: of `Move, Move, end`, only `Move, end` may be left, and
nothing says which `Move` that is.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

from mbsnap.matches.passes import PassPair, end_of_join, passes_that_must_agree
from mbsnap.recordings.moments import END_OF_TICK
from mbsnap.recordings.pairing import SHOWN, ColumnPairing, PairedColumn, Use
from mbsnap.recordings.recording import RecordedMoment, Recording
from mbsnap.recordings.shared_ids import SwapFinder
from mbsnap.recordings.sum_findings import SumsSideBySide


class Difference(NamedTuple):
    """A client's moment and the server's, and the columns whose sums differ between them."""

    client: RecordedMoment
    server: RecordedMoment
    columns: list[PairedColumn]

    @property
    def is_whole(self) -> bool:
        """Return whether both peers recorded values here, and not just checksums to compare."""
        return self.client.is_whole and self.server.is_whole

    @property
    def judged(self) -> list[PairedColumn]:
        """Return the unequal checksums that prove a desync, as no setting can excuse them."""
        return [column for column in self.columns if column.use is Use.judged]

    def sums(self) -> SumsSideBySide:
        """Return the client's and the server's checksums at these two recorded points.

        The result words their differences as errors, and works out which entity is at fault.
        """
        return SumsSideBySide(self.client, self.server)


# One pass against each of the other peer's that it may equal, the likeliest first.
Rivals = list[Difference]


class RecordingPair:
    """A client's recording beside the server's. Ticks are numbered as the client numbers them."""

    def __init__(
        self, client: Recording, server: Recording, columns: ColumnPairing, shift: int
    ) -> None:
        """Prepare to compare two recordings, the client's tick N with the server's N + `shift`.

        `columns` says which of the client's checksums is which of the server's.
        """
        self.client, self.server, self.columns, self.shift = client, server, columns, shift

    def tick(self, number: int) -> "Tick":
        """Return the client's tick `number` beside the server's, to compare the states in them."""
        return Tick(self, number)

    @cached_property
    def partial_ticks(self) -> set[int]:
        """Return the ticks of which either peer's recorder may have dropped some recorded states.

        They are in the client's numbers; the server's are `shift` higher. These need care, lest a
        lost state read as a desync.
        """
        return self.client.partial_ticks | {tick - self.shift for tick in self.server.partial_ticks}

    @cached_property
    def whole_ticks(self) -> set[int]:
        """Return the ticks in which both peers recorded values, and not just checksums.

        They are in the client's numbers. Only in these can the values themselves be compared.
        """
        servers = {tick - self.shift for tick in self.server.whole_ticks}
        return servers.intersection(self.client.whole_ticks)

    @cached_property
    def end_of_join(self) -> float:
        """Return the last tick that the server ran before the client joined, and then ran again.

        Up to there, the client need not match the server's earlier runs. It is -inf for a client
        that did not join so.
        """
        ours, theirs = self.client.moments, self.server.moments
        return end_of_join(
            ours.ticks,
            theirs.ticks[0] - self.shift,
            lambda tick: theirs.times_run(tick + self.shift) > ours.times_run(tick),
        )

    @cached_property
    def swap_finder(self) -> SwapFinder:
        """Return what checks two recorded frames' values for a desync that checksums cannot show.

        That is a swap of values between structs that share an entity id. Only the `SHOWN` members
        count: those that are neither ignored nor padding.
        """
        return SwapFinder(self.columns, SHOWN)

    def difference(self, ours: int, theirs: int) -> Difference:
        """Return which checksums differ between the peers' recordings at one point of each.

        `ours` is the index of a state in the client's recording, and `theirs` in the server's. This
        is how a desync is found without reading any values.
        """
        columns = self.columns.differing(self.client.row(ours), self.server.row(theirs))
        return Difference(
            RecordedMoment(self.client, ours), RecordedMoment(self.server, theirs), columns
        )


class Tick:
    """One tick, as a client and the server have recorded it."""

    def __init__(self, pair: RecordingPair, number: int) -> None:
        """Look up the client's tick `number` in a `pair` of recordings, beside the server's.

        Their states can then be paired and compared. A peer's tick is partial if its recorder may
        have dropped some of them.
        """
        self._pair, self._number = pair, number
        # The indexes of the client's states and the server's, by the name of their point in the
        # tick, with one for each time that the tick was run.
        self.ours = pair.client.moments.passes(number)
        self.theirs = pair.server.moments.passes(number + pair.shift)
        self._client_is_partial = number in pair.client.partial_ticks
        self._server_is_partial = number + pair.shift in pair.server.partial_ticks

    @property
    def is_partial(self) -> bool:
        """Return whether either peer's recorder may have dropped some of this tick's saved states.

        It is then uncertain which of the client's remaining states goes with which of the server's.
        """
        return self._client_is_partial or self._server_is_partial

    @property
    def checkpoints(self) -> list[str]:
        """Return the named points in this tick that both peers recorded, and so can be compared.

        `ours` has the client's and `theirs` the server's. They are in the server's order, and "" is
        the end of the tick.
        """
        return [name for name in self.theirs if name in self.ours]

    @property
    def unlike_checkpoints(self) -> Hashable:
        """Return the client's and the server's checkpoint names in this tick, or None if alike.

        A checkpoint is a named point at which the game recorded its state, and their order counts
        too. A tick in which these differ is looked at more closely, even if its checksums agree.
        """
        ours, theirs = tuple(self.ours), tuple(self.theirs)
        return None if ours == theirs else (ours, theirs)

    def passes(self, checkpoint: str) -> list[Rivals]:
        """Return how the peers' checksums differ at a named point in this tick, for each run of it.

        After a resync, or if a recorder dropped states, a run may belong with any of several of the
        other peer's, its rivals. So each entry lists a difference per rival, and at least one must
        agree. The likeliest comes first, and those that surely differ are dropped unless none would
        be left.
        """
        passes = []
        for pairs in self._moments_to_compare(checkpoint):
            rivals = [self._pair.difference(ours, theirs) for ours, theirs in pairs]
            if len(rivals) > 1:
                # `columns` are all unequal checksums, and `judged` those that no setting excuses.
                rivals.sort(key=lambda rival: (len(rival.judged), len(rival.columns)))
                rivals = [rival for rival in rivals if not rival.judged] or [rivals[0]]
            passes.append(rivals)
        return passes

    def likeliest(self) -> Iterator[tuple[str, Difference]]:
        """Yield the name of each point recorded in this tick, with how the peers' checksums differ.

        A tick that was run again yields one for each run, set against the other peer's run that
        fits best, so that a resync is not taken for a desync.
        """
        for checkpoint in self.checkpoints:
            for rivals in self.passes(checkpoint):
                yield checkpoint, rivals[0]

    def can_be_judged(self) -> bool:
        """Return whether enough of this tick was recorded to say if client and server agree in it.

        A peer is partial if its recorder dropped some checkpoints, the named points at which it
        saves state. If one is, it must have kept the last, or a sure (`judged`) difference must
        show anyway. If both are, both must have the end of the tick. `ours` has the client's
        checkpoints.
        """
        if self._client_is_partial and self._server_is_partial:
            return END_OF_TICK in self.checkpoints
        if not self.is_partial:
            return True
        complete_tick = self.theirs if self._client_is_partial else self.ours
        has_its_end = [*complete_tick][-1] in self.checkpoints
        return has_its_end or any(difference.judged for _, difference in self.likeliest())

    def _moments_to_compare(self, checkpoint: str) -> list[list[PassPair]]:
        """Return which states to compare at a named point in this tick, as groups of pairs.

        A pair is an index in the client's recording (`ours`) and one in the server's, and one pair
        of each group must be equal. There is a choice when the tick was run again, or when a peer
        is partial, as its recorder dropped some of the tick.
        """
        ours, theirs = self.ours[checkpoint], self.theirs[checkpoint]
        if self._client_is_partial and self._server_is_partial:  # only the end is surely one moment
            return [[(ours[-1], theirs[-1])]] if checkpoint == END_OF_TICK else []
        # What a partial peer kept may be any of the other's states of that name.
        if self._client_is_partial:
            theirs = self._pair.server.moments.namesakes_of(theirs[0])
            return [[(our_moment, their_moment) for their_moment in theirs] for our_moment in ours]
        if self._server_is_partial:
            ours = self._pair.client.moments.namesakes_of(ours[0])
            return [[(our_moment, their_moment) for our_moment in ours] for their_moment in theirs]
        # A client that joined late need not match the server's runs from before it joined.
        has_joined_since = len(theirs) > len(ours) and self._number <= self._pair.end_of_join
        return [
            [(ours[our_pass], theirs[their_pass]) for our_pass, their_pass in pairs]
            for pairs in passes_that_must_agree(len(ours), len(theirs), has_joined_since)
        ]
