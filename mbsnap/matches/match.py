"""Which frames of the clients and the server belong together."""

from dataclasses import replace

from mbsnap import shortcuts
from mbsnap.errors import MbsnapError
from mbsnap.matches.frame_numbers import in_all, in_any, within
from mbsnap.matches.frames import Capture, Frame, FrameSource, side_by_side
from mbsnap.matches.peers import Peers
from mbsnap.results.circumstances import Note
from mbsnap.settings.run import Settings
from mbsnap.settings.scope import WHOLE, Span
from mbsnap.snapshot import Snapshot


class NothingInSpan(MbsnapError):
    """The peers share frames, but none of those that --frames asks for."""


class Match:
    """Every peer's frames of one kind, all numbered as the clients number theirs."""

    def __init__(self, peers: Peers, span: Span = WHOLE, shift: int = 0) -> None:
        """Work out which frames each client and the server both have, to search them for a desync.

        A client's frame N goes with the server's N + `shift`, if it is in `span`, the first and
        last frame that --frames allows. Raise MbsnapError if that leaves a client with no frame to
        compare.

        `peers` says who the server and the clients are, and supplies the frames of each.
        """
        self.peers, self.clients, self.server = peers, peers.clients, peers.server
        self.shift, self.logs = shift, peers.logs
        self.frames = peers.frames()  # by peer, under each one's own numbers

        # `ours` are the clients' frame numbers, and `theirs` the server's, counted as the clients'.
        ours = {client: sorted(self.frames[client]) for client in self.clients}
        theirs = sorted(self.frames[self.server])
        if shift:
            theirs = [number - shift for number in theirs]
        ever_shared = {client: in_all([numbers, theirs]) for client, numbers in ours.items()}
        # By client: the frames in the span that it and the server both have.
        self.shared = {client: within(numbers, span) for client, numbers in ever_shared.items()}
        for client in self.clients:
            if not self.shared[client]:
                error = self._nothing_shared(client, ours[client], theirs, span)
                if not any(self.shared.values()) and all(ever_shared.values()):
                    raise NothingInSpan(error.cause, error.file)
                raise error
        # By client: the first frame that it shares with the server, in the span or not.
        self.starts = {client: numbers[0] for client, numbers in ever_shared.items()}
        # By peer: its own first frame, in the span or not.
        self.first_frames = {client: numbers[0] for client, numbers in ours.items()}
        self.first_frames[self.server] = theirs[0]

        ours = {client: within(numbers, span) for client, numbers in ours.items()}
        # Frames that only the shift has left without a partner must not count as missing.
        theirs = _without_overhang(within(theirs, span), in_any(ours.values()), -shift)
        # By peer: the frames in the span that it has.
        self.numbers = {
            client: _without_overhang(numbers, theirs, shift) for client, numbers in ours.items()
        }
        self.numbers.setdefault(self.server, theirs)

    @property
    def source(self) -> FrameSource:
        """Return the server's frames, by the server's own frame numbers.

        All peers' frames come from one kind of file: dumps, logs or recordings. So callers also use
        the result for what depends on that kind, such as why a frame was not compared.
        """
        return self.frames[self.server]

    def pair(self, client: str, number: int) -> tuple[Frame, Frame]:
        """Return frame `number` of the client at this path, and the server's to compare it with.

        The server's has another number under --shift.
        """
        return self.frames[client][number], self.source[number + self.shift]

    def captures(
        self, client: str, number: int, checkpoint: str, further_shift: int = 0
    ) -> tuple[Capture, Capture]:
        """Return both peers' states, unread, to compare at one point of frame `number`.

        `checkpoint` names that point, or is empty for the tick's end. With a `further_shift`, the
        server's is from so many frames later, to test whether the client is just out of step.
        """
        servers_frame = self.source[number + self.shift + further_shift]
        return side_by_side(self.frames[client][number], servers_frame, checkpoint)

    def open(self, client: str, number: int, checkpoint: str, settings: Settings) -> list[Snapshot]:
        """Return the client's snapshot and the server's in frame `number`, for a report's values.

        `checkpoint` names a point in the tick, or is empty for its end. Where both surely have the
        same values, as before a desync, only the server's is read.

        `settings` say how to read the snapshots, and which schema and renames to apply.
        """
        ours, theirs = self.captures(client, number, checkpoint)
        if shortcuts.enabled and ours.surely_opens_alike(theirs, settings):
            server = theirs.open(settings)
            return [replace(server, stands_for=ours.name), server]
        return [ours.open(settings), theirs.open(settings)]

    def notes(self, client: str, first: int, last: int) -> list[Note]:
        """Return the game's remarks on a client and the server, for a page to mark.

        They are those of the client's frames `first` to `last`, in order. What both noted in the
        same frame is returned once, as the client's.
        """
        notes = []
        for peer in (client, self.server):
            shift = self.shift if peer == self.server else 0
            own_notes = self.frames[peer].notes_within(first + shift, last + shift)
            notes += [note._replace(frame=note.frame - shift) for note in own_notes]
        distinct = {(note.frame, note.text): note for note in reversed(notes)}
        return sorted(distinct.values(), key=lambda note: note.frame)

    def has(self, peer: str, number: int) -> bool:
        """Return whether `peer` has the frame `number`, so that it can be opened or compared.

        `peer` is the path of a client's or the server's file or folder. Frames are numbered as the
        clients count them, and one outside --frames gives False.
        """
        return bool(within(self.numbers[peer], (number, number)))

    def own_number(self, peer: str, number: int) -> int:
        """Return the number that a peer's own files give the frame that the clients call `number`.

        Messages about that peer use it. It differs only for the server, under --shift.
        """
        return number + self.shift if peer == self.server else number

    def _nothing_shared(
        self, client: str, ours: list[int], theirs: list[int], span: Span
    ) -> MbsnapError:
        """Return the error for a client that has no frame to compare, with the options to check.

        `ours` are its frame numbers, `theirs` the server's, and `span` the range that --frames
        allows.
        """
        if not ours and not self.source.has_file_per_frame:
            cause = (
                "it holds no frame, as it was cut off at its start, or the game never called "
                "Begin; leave it out"
            )
            return MbsnapError(cause, client)
        to_check = ["the paths", *self.source.numbering_flags]
        if span != WHOLE:
            to_check.append("--frames")
        if self.shift:
            to_check.append("--shift")
        cause = (
            f"it has no frame in common with {self.server} ({_ends(ours)}, against "
            f"{_ends(theirs)}); check {' and '.join(to_check)}"
        )
        return MbsnapError(cause, client)


def _ends(numbers: list[int]) -> str:
    """Return the first and the last of some frame numbers in words, such as `5 to 90`.

    The error for peers that share no frame quotes each one's range this way.
    """
    return f"{numbers[0]} to {numbers[-1]}" if numbers else "none"


def _without_overhang(numbers: list[int], others: list[int], shift: int) -> list[int]:
    """Return a peer's frame `numbers`, but for those that --shift has pushed past the others' ends.

    `others` are the other side's frames, and `shift` is how far this peer's were moved against
    them. Two peers that both dumped 1 to 100 must not be said to lack a frame when compared one
    frame apart.
    """
    if not shift:
        return numbers
    first, last = others[0], others[-1]
    return [
        number
        for number in numbers
        if not (first + shift <= number < first or last < number <= last + shift)
    ]
