"""What a timeline has found in one match."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from mbsnap.findings import Diagnosis, Finding
from mbsnap.results.base import DiffResult, Opener
from mbsnap.results.circumstances import Note
from mbsnap.results.episodes import Episode, Spread, add_to_spread
from mbsnap.results.next_step import NextStep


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
        """Return whether this --watch value differs only in members that the user ignores.

        Reports then say so, and show no difference. It applies to a value that both sides have and
        that is too large to print, for which `members` lists the differences that are not ignored.
        An empty `Seen()` stands for a side that lacks the value.
        """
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
    next_step: NextStep | None = None  # for a desync in recordings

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
    def own_faults(self) -> list[Finding]:
        """Return what `validate` finds in a peer's own recording as the leading desync begins."""
        return [fault for episode in self.episodes for fault in episode.own_faults]

    @property
    def lead_first(self) -> list[Episode]:
        """Return the episodes, the runs of frames in which a client differs, lasting ones first.

        Reports lead with the first of these, since a desync that soon heals matters less.
        """
        return sorted(self.episodes, key=lambda episode: not episode.is_lasting)

    @property
    def frames_compared(self) -> int:
        """Return how many frames were compared with the server's for at least one client.

        Reports quote it, as in "No divergence in 90 frames".
        """
        return len(self.compared)

    @property
    def frames_not_compared(self) -> int:
        """Return how many frames some peer has that were not compared for every client.

        Reports give it so that "no divergence" does not claim more than was checked.
        """
        return len(self.numbers) - len(self.compared_for_all)

    @property
    def divergent_frames(self) -> int:
        """Return in how many frames some client was seen to differ from the server, for reports.

        An episode is one client's run of such frames. A frame that is in several counts once.
        """
        return len(set().union(*(episode.frames for episode in self.episodes)))

    @property
    def first_divergent_frame(self) -> int | None:
        """Return the first frame in which any client differs from the server, or None if none does.

        Reports give it as the start of the desync. `episodes`, the runs of such frames, are sorted.
        """
        return self.episodes[0].first_frame if self.episodes else None

    @property
    def first_lasting_frame(self) -> int | None:
        """Return the frame in which the first lasting desync begins, or None if there is none.

        The JSON report gives it beside the first frame that differs, which may belong to a blip: a
        desync that heals within a few ticks.
        """
        return next((episode.first_frame for episode in self.episodes if episode.is_lasting), None)

    @property
    def last_matching_frame(self) -> int | None:
        """Return the last frame that agrees with the server before the first desync, for reports.

        It is of the clients that diverge first, and None if no earlier frame of theirs agrees. If
        no client diverges, it is the last frame compared.
        """
        if self.episodes:
            frames = [episode.matched_at for episode in self._first_episodes]
        else:
            frames = [followed.last for followed in self.followed.values()]
        return max((frame for frame in frames if frame is not None), default=None)

    @property
    def recapture(self) -> tuple[int, int] | None:
        """Return the first and last frame that the user should dump again to see the first desync.

        The JSON report gives this advice. It is None if no client differs, if the values with which
        the desync began are at hand, or if no frame agreed before it.
        """
        for episode in self._first_episodes:
            # Of the clients that diverge first, go by the one that was last seen to agree.
            if episode.matched_at == self.last_matching_frame:
                return episode.recapture
        return None

    @property
    def healed_frames(self) -> list[int]:
        """Return the frames in which all clients agree with the server again, for reports.

        In each, an episode (one client's run of differing frames) ends while no other goes on.
        """
        ends = {episode.healed_at for episode in self.episodes if episode.healed_at is not None}
        healed, begun = [], []
        to_begin = self.episodes[::-1]
        for frame in sorted(ends):
            while to_begin and to_begin[-1].first_frame <= frame:
                begun.append(to_begin.pop())
            begun = [episode for episode in begun if episode.is_under_way_in(frame)]
            if not begun:
                healed.append(frame)
        return healed

    @property
    def spread(self) -> list[Spread]:
        """Return each struct member that ever differs, with its first such frame and a count.

        The earliest comes first, so the JSON report shows how the desyncs spread through the state.
        """
        rows = (row for episode in self.episodes for row in episode.spread.values())
        spread: dict[str, Spread] = {}
        add_to_spread(spread, sorted(rows, key=attrgetter("first_frame")))
        return list(spread.values())

    @property
    def _first_episodes(self) -> list[Episode]:
        """Return the earliest runs of frames in which a client differs, one for each such client.

        Several clients may diverge in one frame, and what is said of the first desync covers all.
        """
        first = self.first_divergent_frame
        return [episode for episode in self.episodes if episode.first_frame == first]

    def diagnoses_of_episodes(self) -> list[Diagnosis]:
        """Return the likely causes found for all the match's desyncs, as one list for the report.

        Those of lasting desyncs come before those of brief ones, which matter less.
        """
        return [diagnosis for episode in self.lead_first for diagnosis in episode.diagnoses]

    def join(self, other: "TimelineResult") -> None:
        """Merge in the result of comparing another kind of file from the same match.

        A match may have a snapshot file per frame, recordings of many frames, and checksum logs.
        Each kind is scanned alone, and this adds the desyncs, findings and counts of `other` to
        this result, so that one report has all.
        """
        ours, theirs = self.first_divergent_frame, other.first_divergent_frame
        # `groups`, which peers agree with which, is of the earliest frame that differs.
        if theirs is not None and (ours is None or theirs < ours):
            self.groups = other.groups
        self.add_counts(other)
        # A user's pattern that matches nothing in `other` may well be meant for this result's
        # files.
        self.findings += [found for found in other.findings if not found.is_of_an_unused_pattern]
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
    """Merge tables of compared frames into one, with a row for each frame number, in order.

    A match's snapshots and its checksum logs each give a table, but the report has only one. A
    merged row adds up the differences, and lists the differing clients of all.
    """
    joined = []
    for number, group in groupby(sorted(chain(*tables)), attrgetter("number")):
        rows = list(group)
        clients = [client for row in rows for client in row.clients]
        joined.append(ComparedFrame(number, sum(row.differences for row in rows), clients))
    return joined
