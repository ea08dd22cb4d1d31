"""What a timeline has found in one match."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from mbsnap.findings import Diagnosis, Finding
from mbsnap.results.base import DiffResult, Opener
from mbsnap.results.episodes import Episode, Note, Spread, add_to_spread


class Followed(NamedTuple):
    """How far a client was compared."""

    frames: int
    last: int | None  # None if no frame could be


class ComparedFrame(NamedTuple):
    """One row in the table of frames."""

    number: int
    differences: int
    clients: list[str]  # those that differ


class Run(NamedTuple):
    """Frames in which one client compares alike, and as much of the first as a page shows."""

    numbers: Sequence[int]
    differences: int | None  # None when it could not be read
    findings: list[Finding]
    left_out: int  # further findings
    read: Opener | None  # None with checksums alone
    remark: str = ""  # what was compared, unless that is plain


class Lane(NamedTuple):
    """One client through a whole match, for a page."""

    client: str
    runs: list[Run]
    why_not: Callable[[int], str]  # says why a frame is in no run
    notes: list[Note]  # its recorder's, and the server's


class Seen(NamedTuple):
    """What one side holds at a watched path. The default stands for nothing there."""

    value: object = None
    text: str = "absent"


class Watched(NamedTuple):
    """What a watched path holds in one frame, on one client and on the server."""

    frame: int
    peer: str
    pattern: str
    path: str
    file: str
    client: Seen
    server: Seen
    differs: bool
    members: list[tuple[str, str]] | None = None  # of a large value: those that differ, and how

    @property
    def is_excused(self) -> bool:
        """Return whether it is a large value that differs only in what the user has hidden."""
        return self.differs and self.members == [] and Seen() not in (self.client, self.server)


class Reference(NamedTuple):
    """The peer that stands in for the server, in a match where none is named like one."""

    peer: str
    is_by_agreement: bool  # or else it is just the first by name


@dataclass
class TimelineResult(DiffResult):
    """The result of `timeline`. Its groups of peers are those of the first frame that differs."""

    episodes: list[Episode] = field(default_factory=list)  # by first frame
    follows_to_end: bool = False  # or else a client was left once an episode was seen to last
    reference: Reference | None = None
    shift: int = 0  # from a client's frame number to the server's

    # What was compared.
    numbers: Sequence[int] = ()  # of the frames that any peer has
    compared: list[int] = field(default_factory=list)  # those compared for some client
    compared_for_all: list[int] = field(default_factory=list)
    followed: dict[str, Followed] = field(default_factory=dict)  # by client
    early_ends: dict[str, int] = field(default_factory=dict)  # the last frame, by peer
    unjudged: int = 0  # members whose sums differ, perhaps only in what the user hides
    first_baselined_frame: int | None = None  # the first in which a baseline hid a finding
    has_checksums: bool = False  # so that a row may stand for many frames, and one file for all
    caveat_of_no_decoding: str | None = None  # if no frame had to be opened, and that is notable

    # For tables and the page.
    frames: list[ComparedFrame] = field(default_factory=list)
    watched: list[Watched] | None = None  # None without --watch
    lanes: Callable[[], Iterable[Lane]] = tuple

    @property
    def lead_first(self) -> list[Episode]:
        """Return the episodes with those that last before the blips."""
        return sorted(self.episodes, key=lambda episode: not episode.is_lasting)

    @property
    def frames_compared(self) -> int:
        """Return how many frames were compared for at least one client."""
        return len(self.compared)

    @property
    def frames_not_compared(self) -> int:
        """Return how many frames some peer has that were not compared for every client."""
        return len(self.numbers) - len(self.compared_for_all)

    @property
    def divergent_frames(self) -> int:
        """Return in how many frames some client was seen to differ."""
        return len(set().union(*(episode.frames for episode in self.episodes)))

    @property
    def first_divergent_frame(self) -> int | None:
        """Return the first frame in which any client differs, or None if none does."""
        return self.episodes[0].first_frame if self.episodes else None

    @property
    def first_lasting_frame(self) -> int | None:
        """Return the frame in which the first lasting episode begins, or None if all are blips."""
        return next((episode.first_frame for episode in self.episodes if episode.is_lasting), None)

    @property
    def last_matching_frame(self) -> int | None:
        """Return the last frame that agrees before the first that differs, or None if none does.

        It is of the clients that diverge first. Where none does, it is the last frame compared.
        """
        if self.episodes:
            frames = [episode.matched_at for episode in self._first_episodes]
        else:
            frames = [followed.last for followed in self.followed.values()]
        return max((frame for frame in frames if frame is not None), default=None)

    @property
    def recapture(self) -> tuple[int, int] | None:
        """Return the frames to capture again, to see the first difference; or else None."""
        for episode in self._first_episodes:
            if episode.matched_at == self.last_matching_frame:
                return episode.recapture
        return None

    @property
    def healed_frames(self) -> list[int]:
        """Return the frames in which an episode heals and no other lasts, so that all agree."""
        ends = {episode.healed_at for episode in self.episodes if episode.healed_at is not None}
        healed, begun = [], []
        to_begin = self.episodes[::-1]
        for frame in sorted(ends):
            while to_begin and to_begin[-1].first_frame <= frame:
                begun.append(to_begin.pop())
            begun = [episode for episode in begun if episode.lasts_past(frame)]
            if not begun:
                healed.append(frame)
        return healed

    @property
    def spread(self) -> list[Spread]:
        """Return each member that differs in any episode, in the order in which they began to."""
        rows = (row for episode in self.episodes for row in episode.spread.values())
        spread: dict[str, Spread] = {}
        add_to_spread(spread, sorted(rows, key=attrgetter("first_frame")))
        return list(spread.values())

    @property
    def _first_episodes(self) -> list[Episode]:
        """Return the episodes that begin in the first frame that differs, one for each client."""
        first = self.first_divergent_frame
        return [episode for episode in self.episodes if episode.first_frame == first]

    def diagnoses_of_episodes(self) -> list[Diagnosis]:
        """Return every episode's diagnoses, with those of lasting episodes first."""
        return [diagnosis for episode in self.lead_first for diagnosis in episode.diagnoses]

    def join(self, other: "TimelineResult") -> None:
        """Take in the timeline of further evidence of the same match, such as its logs."""
        ours, theirs = self.first_divergent_frame, other.first_divergent_frame
        if theirs is not None and (ours is None or theirs < ours):
            self.groups = other.groups
        self.add_counts(other)
        # A pattern that is idle there may well be meant for the main evidence.
        self.findings += [found for found in other.findings if not found.rule.startswith("unused-")]
        self.episodes = sorted([*self.episodes, *other.episodes], key=attrgetter("first_frame"))
        self.diagnoses = self.diagnoses_of_episodes()

        self.numbers = sorted({*self.numbers, *other.numbers})
        self.compared = sorted({*self.compared, *other.compared})
        self.compared_for_all = sorted({*self.compared_for_all, *other.compared_for_all})
        self.followed |= other.followed
        self.early_ends |= other.early_ends
        self.unjudged += other.unjudged
        baselined = {self.first_baselined_frame, other.first_baselined_frame}
        self.first_baselined_frame = min(
            (frame for frame in baselined if frame is not None), default=None
        )
        self.has_checksums |= other.has_checksums
        self.caveat_of_no_decoding = self.caveat_of_no_decoding or other.caveat_of_no_decoding

        self.frames = _joined_rows(self.frames, other.frames)
        own_lanes = self.lanes
        self.lanes = lambda: chain(own_lanes(), other.lanes())


def _joined_rows(*tables: list[ComparedFrame]) -> list[ComparedFrame]:
    """Return one row for each frame, with the differences that it has in all these tables."""
    joined = []
    for number, group in groupby(sorted(chain(*tables)), attrgetter("number")):
        rows = list(group)
        clients = [client for row in rows for client in row.clients]
        joined.append(ComparedFrame(number, sum(row.differences for row in rows), clients))
    return joined
