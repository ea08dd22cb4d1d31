"""What a timeline is asked to look at."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from mbsnap.settings.options import Following

Span = tuple[float, float]  # a first and a last frame, both included
WHOLE: Span = -inf, inf


class Scope(NamedTuple):
    """What one scan of a match looks at. A run may scan several times, each with its own scope."""

    follows_to_end: bool = False  # past a divergence that lasts
    watch: Sequence[str] = ()  # paths whose values are shown in every frame
    span: Span = WHOLE
    shift: int = 0  # a client's frame F is paired with the server's F + shift
    server: str | None = None  # the name of the peer that is the server

    @staticmethod
    def of(options: Following) -> "Scope":
        """Return what a frame-by-frame search for desyncs should look at, by the user's options.

        That is the range of frames, in which an open end becomes infinity; the paths to show in
        each frame (`watch`); the offset from a client's frame numbers to the server's (`shift`);
        which peer is the server; and whether to go on past a lasting desync. It is kept apart from
        the options so that a run can search again with a changed copy.
        """
        first, last = options.frames
        return Scope(
            follows_to_end=options.follows_to_end,
            watch=options.watch,
            span=(-inf if first is None else first, inf if last is None else last),
            shift=options.shift,
            server=options.server_name,
        )
