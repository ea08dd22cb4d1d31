"""Which frames of the clients and the server belong together."""

from collections.abc import Sequence

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.results import Note
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.frames import Checksums, Frame, side_by_side
from mbsnap.timelines.numbers import WHOLE, Span, common, together, within
from mbsnap.timelines.peers import Peers


class NothingInSpan(MbsnapError):
    """The peers share frames, but none of those that --frames asks for."""


class Match:
    """Every peer's frames, all numbered as the clients number theirs."""

    def __init__(self, peers: Peers, span: Span = WHOLE, shift: int = 0) -> None:
        self.peers, self.clients, self.server = peers, peers.clients, peers.server
        self.frames, self.shift, self.logs = peers.frames(), shift, peers.logs
        self.has_checksums = isinstance(self.frames[self.server], Checksums)
        ours = {client: sorted(self.frames[client]) for client in self.clients}
        theirs = sorted(self.frames[self.server])
        theirs = [number - shift for number in theirs] if shift else theirs
        shared = {client: common([numbers, theirs]) for client, numbers in ours.items()}
        self.shared = {client: within(numbers, span) for client, numbers in shared.items()}
        for client in (client for client, numbers in self.shared.items() if not numbers):
            error = self._apart(client, ours[client], theirs, span)
            if not any(self.shared.values()) and all(shared.values()):
                raise NothingInSpan(error.cause, error.file)
            raise error
        self.starts = {client: numbers[0] for client, numbers in shared.items()}  # span or not
        ours = {client: within(numbers, span) for client, numbers in ours.items()}
        # What the shift pushes past the other side's end is not missing there.
        theirs = _but_for_overhang(within(theirs, span), together(ours.values()), -shift)
        self.numbers = {name: _but_for_overhang(one, theirs, shift) for name, one in ours.items()}
        self.numbers.setdefault(self.server, theirs)

    def pair(self, client: str, number: int, checkpoint: str | None = None) -> list[Frame]:
        """The client's frame and the server's, or what they have of one checkpoint."""
        frames = [self.frames[client][number], self.frames[self.server][number + self.shift]]
        return frames if checkpoint is None else side_by_side(frames[0], frames[1], checkpoint)

    def open(self, client: str, number: int, checkpoint: str, settings: Settings) -> list[Snapshot]:
        return [side.open(settings) for side in self.pair(client, number, checkpoint)]

    def notes(self, client: str, first: int, last: int) -> list[Note]:
        """In order, and once where the client and the server have noted the same."""
        peers = ((self.frames[one], self.own_number(one, 0)) for one in (client, self.server))
        notes = [
            one._replace(frame=one.frame - shift)
            for frames, shift in peers
            if isinstance(frames, Checksums)
            for one in frames.notes_within(first + shift, last + shift)
        ]
        return sorted({one[1:]: one for one in reversed(notes)}.values(), key=lambda one: one.frame)

    def has(self, peer: str, number: int) -> bool:
        return within(self.numbers[peer], (number, number)) != []

    def own_number(self, peer: str, number: int) -> int:
        return number + self.shift if peer == self.server else number

    def _apart(self, client: str, ours: list[int], theirs: list[int], span: Span) -> MbsnapError:
        if self.has_checksums and not ours:
            return MbsnapError(
                "it holds no frame, as it was cut off at its start; leave it out", client
            )
        flags = ["--frame-pattern"] * (not self.has_checksums)
        flags += ["--frames"] * (span != WHOLE) + ["--shift"] * bool(self.shift)
        spans = [f"{one[0]} to {one[-1]}" if one else "none" for one in (ours, theirs)]
        advice = " and ".join(["check the paths", *flags])
        cause = f"it has no frame in common with {self.server} ({spans[0]}, against {spans[1]})"
        return MbsnapError(f"{cause}; {advice}", client)


def _but_for_overhang(numbers: list[int], others: Sequence[int], shift: int) -> list[int]:
    first, last = others[0], others[-1]
    if not shift:
        return numbers
    return [at for at in numbers if not (first + shift <= at < first or last < at <= last + shift)]
