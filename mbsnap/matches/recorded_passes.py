"""Decides which moments of two recordings stand side by side in a tick, and compares their sums.

A tick has several passes when it is run again, as after a resync. A tick is partial when the
recorder has dropped some of its moments: of `Move, Move, end`, only `Move, end` may be left, and
nothing says which `Move` that is.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.matches.passes import end_of_join, passes_that_must_agree
from mbsnap.recordings.pairing import Column, Pairing, Use
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.sum_findings import Moment

_END = ""  # the checkpoint at the end of a tick


class Difference(NamedTuple):
    """A client's moment and the server's, and the columns whose sums differ between them."""

    sides: tuple[Moment, Moment]
    columns: list[Column]

    @property
    def is_whole(self) -> bool:
        return all(moment in recording.held for recording, moment in self.sides)

    @property
    def judged(self) -> list[Column]:
        """The columns that differ for certain, whatever the user hides."""
        return [column for column in self.columns if column.use is Use.judged]


# One pass against each of the other peer's that it may equal, the likeliest first.
Rivals = list[Difference]


class Tick:
    """One tick, as a client and the server have recorded it."""

    def __init__(
        self, client: tuple[Recording, int], server: tuple[Recording, int], pairing: Pairing
    ) -> None:
        (self._client, number), (self._server, servers_number) = client, server
        self._pairing, self._number, self._shift = pairing, number, servers_number - number
        self.ours = self._client.moments_at(number)
        self.theirs = self._server.moments_at(servers_number)
        self._client_is_partial = number in self._client.partial_ticks
        self._server_is_partial = servers_number in self._server.partial_ticks

    @property
    def is_partial(self) -> bool:
        return self._client_is_partial or self._server_is_partial

    @property
    def checkpoints(self) -> list[str]:
        """Those that both peers have, in the server's order."""
        return [name for name in self.theirs if name in self.ours]

    def passes(self, checkpoint: str) -> list[Rivals]:
        """Return what must agree at a checkpoint: each entry, in at least one of its rivals."""
        passes = []
        for pairs in self._pairs(checkpoint):
            rivals = [self._difference(*pair) for pair in pairs]
            if len(rivals) > 1:
                rivals.sort(key=lambda rival: (len(rival.judged), len(rival.columns)))
                rivals = [rival for rival in rivals if not rival.judged] or rivals[:1]
            passes.append(rivals)
        return passes

    def likeliest(self) -> Iterator[tuple[str, Difference]]:
        """Yield each checkpoint's passes, each against its likeliest rival."""
        for checkpoint in self.checkpoints:
            for rivals in self.passes(checkpoint):
                yield checkpoint, rivals[0]

    def can_be_judged(self) -> bool:
        """Return False for a partial tick that neither shows a difference nor has its end."""
        if self._client_is_partial and self._server_is_partial:
            return _END in self.checkpoints
        if not self.is_partial:
            return True
        whole_tick = self.theirs if self._client_is_partial else self.ours
        has_its_end = [*whole_tick][-1] in self.checkpoints
        return has_its_end or any(difference.judged for _, difference in self.likeliest())

    def _pairs(self, checkpoint: str) -> list[list[tuple[int, int]]]:
        ours, theirs = self.ours[checkpoint], self.theirs[checkpoint]
        if self._client_is_partial and self._server_is_partial:  # only the end is surely one moment
            return [[(ours[-1], theirs[-1])]] if checkpoint == _END else []
        if self._client_is_partial:
            theirs = self._server.namesakes_of(theirs[0])
            return [[(mine, other) for other in theirs] for mine in ours]
        if self._server_is_partial:
            ours = self._client.namesakes_of(ours[0])
            return [[(mine, other) for mine in ours] for other in theirs]
        has_joined_since = len(theirs) > len(ours) and self._number <= self._end_of_join()
        return [
            [(ours[mine], theirs[other]) for mine, other in pairs]
            for pairs in passes_that_must_agree(len(ours), len(theirs), has_joined_since)
        ]

    def _end_of_join(self) -> float:
        """Return the last tick that the server first ran before this client had joined."""
        known = self._pairing.ends_of_join
        if self._shift not in known:
            known[self._shift] = end_of_join(
                self._client.numbers,
                self._server.numbers[0] - self._shift,
                lambda tick: (
                    self._server.passes_through(tick + self._shift)
                    > self._client.passes_through(tick)
                ),
            )
        return known[self._shift]

    def _difference(self, ours: int, theirs: int) -> Difference:
        columns = self._pairing.differing(self._client.row(ours), self._server.row(theirs))
        return Difference(((self._client, ours), (self._server, theirs)), columns)
