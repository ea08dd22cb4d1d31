"""Which frames of the clients and the server belong together."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from mbsnap.commands.inputs import distinct
from mbsnap.errors import MbsnapError
from mbsnap.timelines.folders import frames_in
from mbsnap.timelines.frames import Frame, Frames


class Match(NamedTuple):
    """Every peer's frames, all numbered as the clients number theirs."""

    clients: dict[str, Frames]  # by name
    server_name: str
    server: Frames
    frames: list[int]  # those that the server and any client have
    shift: int

    @staticmethod
    def of(
        clients: Sequence[str],
        server: str,
        pattern: str | None,
        exclude: Sequence[str],
        span: tuple[float, float] = (-inf, inf),
        shift: int = 0,
    ) -> "Match":
        def listed(peer: str, offset: int) -> dict[int, Frame]:
            frames = frames_in(peer, pattern, exclude).items()
            return {at - offset: one for at, one in frames if span[0] <= at - offset <= span[1]}

        ours, theirs = {peer: listed(peer, 0) for peer in distinct(clients)}, listed(server, shift)
        for peer in (peer for peer in ours if ours[peer].keys().isdisjoint(theirs)):
            flags = [
                "--frame-pattern",
                *["--frames"] * (span != (-inf, inf)),
                *["--shift"] * bool(shift),
            ]
            advice = f"check the folders and {' and '.join(flags)}"
            raise MbsnapError(f"it has no frame in common with {server}; {advice}", peer)
        # What the shift pushes past the other side's end is not missing there.
        first, last = min(map(min, ours.values())), max(map(max, ours.values()))
        theirs = {
            at: one
            for at, one in theirs.items()
            if not (first - shift <= at < first or last < at <= last - shift)
        }
        start, end = min(theirs), max(theirs)
        for listing in ours.values():
            for at in [
                at for at in listing if start + shift <= at < start or end < at <= end + shift
            ]:
                del listing[at]
        frames = sorted(theirs.keys() & set().union(*ours.values()))
        return Match(dict(ours), server, theirs, frames, shift)

    @property
    def peers(self) -> dict[str, Frames]:
        return self.clients | {self.server_name: self.server}

    def clients_at(self, number: int) -> dict[str, Frame]:
        return {peer: frames[number] for peer, frames in self.clients.items() if number in frames}

    def own_number(self, peer: str, number: int) -> int:
        return number + self.shift if peer == self.server_name else number
