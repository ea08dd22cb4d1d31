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
        """Return whether both peers have the values of their moments, and not just the sums."""
        return self.client.is_whole and self.server.is_whole

    @property
    def judged(self) -> list[PairedColumn]:
        """Return the columns that differ for certain, whatever the user hides."""
        return [column for column in self.columns if column.use is Use.judged]

    def sums(self) -> SumsSideBySide:
        """Return both moments' sums, which can word the columns that differ as findings."""
        return SumsSideBySide(self.client, self.server)


# One pass against each of the other peer's that it may equal, the likeliest first.
Rivals = list[Difference]


class RecordingPair:
    """A client's recording beside the server's. Ticks are numbered as the client numbers them."""

    def __init__(
        self, client: Recording, server: Recording, columns: ColumnPairing, shift: int
    ) -> None:
        """Pair the client's tick N with the server's N + `shift`."""
        self.client, self.server, self.columns, self.shift = client, server, columns, shift

    def tick(self, number: int) -> "Tick":
        """Return one tick, as both peers have recorded it."""
        return Tick(self, number)

    @cached_property
    def partial_ticks(self) -> set[int]:
        """Return the ticks of which either recorder may have dropped some moments."""
        return self.client.partial_ticks | {tick - self.shift for tick in self.server.partial_ticks}

    @cached_property
    def whole_ticks(self) -> set[int]:
        """Return the ticks in which each peer has at least one whole frame."""
        servers = {tick - self.shift for tick in self.server.whole_ticks}
        return servers.intersection(self.client.whole_ticks)

    @cached_property
    def end_of_join(self) -> float:
        """Return the last tick that the server first ran before the client joined, or -infinity."""
        ours, theirs = self.client.moments, self.server.moments
        return end_of_join(
            ours.ticks,
            theirs.ticks[0] - self.shift,
            lambda tick: theirs.times_run(tick + self.shift) > ours.times_run(tick),
        )

    @cached_property
    def swap_finder(self) -> SwapFinder:
        """Return what looks in whole frames for the differences that their sums cannot show."""
        return SwapFinder(self.columns, SHOWN)

    def difference(self, ours: int, theirs: int) -> Difference:
        """Return how the sums differ between a moment of the client's and one of the server's."""
        columns = self.columns.differing(self.client.row(ours), self.server.row(theirs))
        return Difference(
            RecordedMoment(self.client, ours), RecordedMoment(self.server, theirs), columns
        )


class Tick:
    """One tick, as a client and the server have recorded it."""

    def __init__(self, pair: RecordingPair, number: int) -> None:
        self._pair, self._number = pair, number
        # Each peer's moments by checkpoint, one for each pass.
        self.ours = pair.client.moments.passes(number)
        self.theirs = pair.server.moments.passes(number + pair.shift)
        self._client_is_partial = number in pair.client.partial_ticks
        self._server_is_partial = number + pair.shift in pair.server.partial_ticks

    @property
    def is_partial(self) -> bool:
        """Return whether either recorder may have dropped some of its moments."""
        return self._client_is_partial or self._server_is_partial

    @property
    def checkpoints(self) -> list[str]:
        """Return the checkpoints that both peers have, in the server's order."""
        return [name for name in self.theirs if name in self.ours]

    @property
    def unlike_checkpoints(self) -> Hashable:
        """Return both peers' checkpoints if they differ in names or in order, or else None."""
        ours, theirs = tuple(self.ours), tuple(self.theirs)
        return None if ours == theirs else (ours, theirs)

    def passes(self, checkpoint: str) -> list[Rivals]:
        """Return what must agree at a checkpoint: each entry, in at least one of its rivals."""
        passes = []
        for pairs in self._moments_to_compare(checkpoint):
            rivals = [self._pair.difference(ours, theirs) for ours, theirs in pairs]
            if len(rivals) > 1:
                rivals.sort(key=lambda rival: (len(rival.judged), len(rival.columns)))
                rivals = [rival for rival in rivals if not rival.judged] or [rivals[0]]
            passes.append(rivals)
        return passes

    def likeliest(self) -> Iterator[tuple[str, Difference]]:
        """Yield each pass of each checkpoint, by that one's name, against its likeliest rival."""
        for checkpoint in self.checkpoints:
            for rivals in self.passes(checkpoint):
                yield checkpoint, rivals[0]

    def can_be_judged(self) -> bool:
        """Return False for a partial tick that neither shows a difference nor has its end."""
        if self._client_is_partial and self._server_is_partial:
            return END_OF_TICK in self.checkpoints
        if not self.is_partial:
            return True
        complete_tick = self.theirs if self._client_is_partial else self.ours
        has_its_end = [*complete_tick][-1] in self.checkpoints
        return has_its_end or any(difference.judged for _, difference in self.likeliest())

    def _moments_to_compare(self, checkpoint: str) -> list[list[PassPair]]:
        """Return groups of (client's moment, server's moment). One pair of each must be equal."""
        ours, theirs = self.ours[checkpoint], self.theirs[checkpoint]
        if self._client_is_partial and self._server_is_partial:  # only the end is surely one moment
            return [[(ours[-1], theirs[-1])]] if checkpoint == END_OF_TICK else []
        if self._client_is_partial:
            theirs = self._pair.server.moments.namesakes_of(theirs[0])
            return [[(our_moment, their_moment) for their_moment in theirs] for our_moment in ours]
        if self._server_is_partial:
            ours = self._pair.client.moments.namesakes_of(ours[0])
            return [[(our_moment, their_moment) for our_moment in ours] for their_moment in theirs]
        has_joined_since = len(theirs) > len(ours) and self._number <= self._pair.end_of_join
        return [
            [(ours[our_pass], theirs[their_pass]) for our_pass, their_pass in pairs]
            for pairs in passes_that_must_agree(len(ours), len(theirs), has_joined_since)
        ]
