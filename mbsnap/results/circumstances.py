"""What the games told their recorders around a desync: facts, inputs, resyncs and notes.

These are what a programmer asks about first. Were the builds the same? Did both peers run the same
commands? Had the client just been rebuilt from a snapshot?
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple


class Note(NamedTuple):
    """What a game told its recorder."""

    file: str
    frame: int
    text: str


def notes_between(notes: list[Note], first: int, last: int) -> list[Note]:
    """Return those of some sorted `notes` that lie in the frames `first` to `last`."""
    frame = attrgetter("frame")
    return notes[bisect_left(notes, first, key=frame) : bisect_right(notes, last, key=frame)]


class UnlikeFact(NamedTuple):
    """A fact about a peer, such as its build, in which a client and the server differ."""

    name: str
    client: str | None  # None if that peer does not state it
    server: str | None


class UnlikeInput(NamedTuple):
    """A player's command that a client and the server did not run alike.

    If both ran it in the same frame, they did so in another order.
    """

    player: int
    text: str
    client_frame: int | None  # None if that peer lacks it
    server_frame: int | None

    @property
    def frame(self) -> int:
        """Return the first frame in which either peer ran the command."""
        return min(frame for frame in (self.client_frame, self.server_frame) if frame is not None)


class ComparedInputs(NamedTuple):
    """How the commands that two peers ran before a desync compare."""

    first_frame: int  # from which they were compared
    alike: int  # how many both ran in the same frame
    unlike: Sequence[UnlikeInput]  # the latest of the others, in order
    # Most ticks have some on one peer only, though the frames match. Those are left out.
    are_peer_specific: bool
    stay_unlike: bool  # most of those that follow differ too, as they never do within one match
    has_gaps: bool  # a recorder has lost those of some frames


class Resync(NamedTuple):
    """A game's call of `Resync`, by which it said that its state is now the server's."""

    file: str
    frame: int
    is_clients: bool  # or else the server's, which may only arm its check


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    """All that two recordings say around one desync. Dumps and logs say none of it."""

    facts: Sequence[UnlikeFact] = ()
    inputs: ComparedInputs | None = None  # None unless both peers record them
    lone_recorder_of_inputs: str | None = None  # the file, if only one does
    last_resync: Resync | None = None  # the client's, or else the server's
    is_in_a_restore: bool = False  # the client had matched in that frame, and then restored it
    next_resync: int | None = None  # the frame of the client's first after the desync began

    lone_notes: Sequence[Note] = ()  # a few of those that only one peer has
    more_lone_notes: int = 0
    shared_notes: Sequence[Note] = ()  # of its last few ticks, and only if there is no lone one
