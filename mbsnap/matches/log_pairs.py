"""Compares one checksum between a client's log and the server's."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from operator import ne
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.matches.frame_numbers import in_all, stops_before_half
from mbsnap.matches.log_columns import LogColumn, Logged, digits_of
from mbsnap.matches.passes import end_of_join, passes_that_must_agree
from mbsnap.values.paths import member_step
from mbsnap.wording import plural


class Side(NamedTuple):
    """One peer's column of a checksum."""

    column: LogColumn
    file: str
    is_cut: bool  # the file's last line has no end, and so may not be whole
    shift: int  # from a client's tick to this peer's

    def has(self, tick: int) -> bool:
        """Return whether this peer logged the checksum in a tick, so that it can be compared there.

        `tick` is the client's number, which --shift may set apart from the server's.
        """
        return tick + self.shift in self.column.sums

    def logged_at(self, tick: int) -> Logged | None:
        """Return the checksum that this peer logged in a tick, or None if it logged none.

        A tick that was run again gives a tuple of checksums. `tick` is counted as the client
        counts, so the same number serves for both peers in spite of --shift.
        """
        return self.column.sums.get(tick + self.shift)

    def passes_at(self, tick: int) -> tuple[str, ...]:
        """Return this peer's logged checksum for each time that it ran a tick, which may be never.

        `tick` is the client's number, so that both peers can be asked alike in spite of --shift.
        """
        return self.column.passes_at(tick + self.shift)


class Mismatch(NamedTuple):
    """Two checksums that should be equal, and are not."""

    client: str
    server: str
    which_pass: str  # words for a message, if the tick was run more than once


class ColumnPair:
    """One checksum as a client and the server have logged it. Ticks are the client's."""

    def __init__(self, client: Side, server: Side) -> None:
        """Prepare to compare one named checksum, between the client's log and the server's.

        `client` and `server` each have that peer's logged values of it (`column`), and the log's
        file name.
        """
        self.client, self.server = client, server
        self.name = server.column.name

    def compare(self, numbers: list[int]) -> tuple[list[int], list[int]]:
        """Return the ticks in which both logs have this checksum, and those where it differs.

        Only the sorted ticks `numbers` are looked at, as the client numbers them. A last value that
        a crash has cut short is left out, since it is no desync.
        """
        ours, theirs = self.client.column.sums, self.server.column.sums
        if shift := self.server.shift:
            theirs = {tick - shift: logged for tick, logged in theirs.items()}
        ticks = in_all([sorted(ours), sorted(theirs), numbers])
        if cut_ticks := set(self._cut_ticks()):
            ticks = [tick for tick in ticks if tick not in cut_ticks]
        # Equal text is the usual case, and `map` passes over that quickly.
        unlike_in_text = compress(ticks, map(ne, map(ours.get, ticks), map(theirs.get, ticks)))
        differing = []
        for tick in unlike_in_text:
            own, servers = ours[tick], theirs[tick]
            if isinstance(own, str) and isinstance(servers, str):
                differs = digits_of(own) != digits_of(servers)
            else:
                # A tick that was run again has several values, whose runs must be paired.
                differs = self.mismatch_at(tick) is not None
            if differs:
                differing.append(tick)
        return ticks, differing

    def mismatch_at(self, tick: int) -> Mismatch | None:
        """Return both peers' values of this checksum if they differ in a tick, or None.

        Both logs must have the tick. If it was run again, as after a resync, each run (pass) is
        checked, and the result says which one differs, for the report.
        """
        ours, theirs = self.client.passes_at(tick), self.server.passes_at(tick)
        # A client that joined late need not match the server's runs from before it joined.
        has_joined_since = len(theirs) > len(ours) and tick <= self._end_of_join
        for pairs in passes_that_must_agree(len(ours), len(theirs), has_joined_since):
            if all(digits_of(ours[own]) != digits_of(theirs[servers]) for own, servers in pairs):
                own, servers = pairs[-1]
                which_pass = ""
                if len(ours) > 1:
                    which_pass = f" (in pass {own + 1} of the client's {len(ours)})"
                elif len(theirs) > 1:
                    which_pass = f" (in pass {servers + 1} of the server's {len(theirs)})"
                return Mismatch(ours[own], theirs[servers], which_pass)
        return None

    def gaps(self, compared: list[int], numbers: list[int]) -> Iterator[Finding]:
        """Yield a report for each peer whose log lacks this checksum where the other has it.

        `numbers` are the frames that both logs have, and `compared` those with it on both sides. If
        too little was compared to rule out a desync, the rule is `not-compared`, and otherwise
        `frame-missing`.
        """
        for side, other in self._both_ways():
            offered = list(filter(other.has, numbers))
            lacking = [tick for tick in offered if not side.has(tick)]
            if not lacking:
                continue
            rule, frames = "frame-missing", plural(len(lacking), "frame")
            message = f"it lacks this checksum in {frames} where {other.file} has it"
            if not compared or stops_before_half(offered, compared[0], compared[-1]):
                rule = "not-compared"
                message += "; log it in the same ticks on both, or --ignore it"
            path = (member_step(side.column.name),)
            yield finding_at(rule, side.file, path, message, frame=lacking[0])

    def refuse_several_matches(self) -> None:
        """Raise MbsnapError if either peer's log goes back to its start, and so holds two matches.

        The earlier match's checksums would otherwise read as a desync.
        """
        for side, other in self._both_ways():
            rewind = side.column.rewind
            if rewind and side.column.starts_over(other.column, other.shift - side.shift):
                cause = (
                    f"it starts over here, at frame {rewind.tick}, and so seems to hold "
                    "several matches; cut it down to the one that the other peers' logs hold"
                )
                raise MbsnapError(cause, side.file, f"line {rewind.line}")

    def _both_ways(self) -> list[tuple[Side, Side]]:
        """Return (client, server) and (server, client), for checks of either peer's log."""
        return [(self.client, self.server), (self.server, self.client)]

    def _cut_ticks(self) -> Iterator[int]:
        """Yield the last tick of a log that a crash has cut off in the middle of its checksum.

        Example: it ends with `Sum=CD00`, where the other has `Sum=CD0091F2`. That is no desync.
        """
        for side, other in self._both_ways():
            tick = side.column.last_tick - side.shift
            last, whole = side.logged_at(tick), other.logged_at(tick)
            if side.is_cut and isinstance(last, str) and isinstance(whole, str):
                is_a_beginning = last != whole and whole.startswith(last)
                if is_a_beginning:
                    yield tick

    @cached_property
    def _end_of_join(self) -> float:
        """Return the last tick that the server ran both before and after this client joined.

        Example: at tick 50 the server goes back to 45 to let a client in, and runs 45 to 49 again.
        The result is then 49. Up to there, the client need not match the checksums of the server's
        earlier run. The result is -inf if the server repeated no ticks for the client's join.
        """
        return end_of_join(
            sorted(self.client.column.sums),
            min(self.server.column.sums) - self.server.shift,
            lambda tick: len(self.server.passes_at(tick)) > len(self.client.passes_at(tick)),
        )


def frames_in_doubt(differing: list[int], compared: list[int], numbers: list[int]) -> Iterator[int]:
    """Yield the frames around each mismatch of a logged checksum, which cannot be said to agree.

    It was `compared` in some of the frames `numbers`, and is unequal in `differing`. Example: it is
    logged every tenth tick, and differs in 30. Then 21 to 39 may differ too, though every other
    checksum agrees in them.
    """
    for tick in differing:
        position = bisect_left(compared, tick)
        previous = compared[position - 1] if position else tick
        is_last = position + 1 == len(compared)
        end = len(numbers) if is_last else bisect_left(numbers, compared[position + 1])
        yield from numbers[bisect_right(numbers, previous) : end]
