"""What each command hands to the output formats."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any, NamedTuple

from mbsnap.findings import Diagnosis, Finding, Severity
from mbsnap.snapshot import Snapshot
from mbsnap.values.outline import Outline

Opener = Callable[[], list[Snapshot]]  # reads one snapshot, or a client's and the server's
Rows = list[dict[str, Any]]
BLIP = 10  # ticks: the longest episode that does not count as lasting, if it heals
UNCHECKED = "not-compared", "unread-data"  # errors that show no difference, but may hide one


@dataclass
class Result:
    """What every command has. Validating has no more, and nor has a run that could not read."""

    command: str
    findings: list[Finding] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # those that were checked, a test case each
    hidden: int = 0
    caveats: list[str] | None = None  # what was not fully seen. None if nothing was looked at
    baselined: int | None = None  # None without a baseline
    failing: Collection[str] = ("error",)  # the severities that fail the run
    drawn: dict[str, Opener] = field(default_factory=dict)  # by client, for the page's maps

    @property
    def failures(self) -> list[Finding]:
        """An error counts even when the user has asked not to fail on it."""
        return [
            one for one in self.findings if one.severity == "error" or one.severity in self.failing
        ]

    @property
    def ok(self) -> bool:
        return all(one.severity != "error" for one in self.findings)

    @property
    def is_only_unchecked(self) -> bool:
        """Whether it has errors, and they all say that something went unchecked."""
        rules = {found.rule for found in self.findings if found.severity == "error"}
        return bool(rules) and rules.issubset(UNCHECKED)

    @property
    def unreadable(self) -> list[Finding]:
        return [one for one in self.findings if one.rule == "unreadable"]

    def severities(self) -> Counter[Severity]:
        return Counter(one.severity for one in self.findings)

    def bad_files(self) -> tuple[int, int]:
        """How many failed, and how many more could not be read."""
        unreadable = {one.file for one in self.unreadable}
        return len({one.file for one in self.failures} - unreadable), len(unreadable)

    def add_counts(self, other: "Result") -> None:
        self.hidden += other.hidden
        if other.caveats is not None:
            self.caveats = self.caveats or []
            self.caveats += other.caveats
        if other.baselined is not None:
            self.baselined = (self.baselined or 0) + other.baselined

    def add(self, other: "Result") -> None:
        """Take in another file's result, but for its findings."""
        self.add_counts(other)
        self.files += other.files


@dataclass
class WriteResult(Result):
    """Of migrate, edit and schema generate: numbers of files."""

    changed: int = 0
    written: int = 0
    refused: int = 0

    def add(self, other: Result) -> None:
        super().add(other)
        if isinstance(other, WriteResult):
            self.changed += other.changed
            self.written += other.written
            self.refused += other.refused


@dataclass
class DiffResult(Result):
    """Of diff and reconnect."""

    server_file: str | None = None
    diagnoses: list[Diagnosis] | None = None
    dangling_handles: int = 0
    groups: list[list[str]] | None = None  # of the peers that agree. The server leads the first

    @property
    def odd_one(self) -> str | None:
        """The peer that stands alone while all the others, at least two, agree."""
        alone = [group[0] for group in self.groups or () if len(group) == 1]
        return alone[0] if len(self.groups or ()) == 2 and len(alone) == 1 else None

    def add_counts(self, other: Result) -> None:
        super().add_counts(other)
        self.dangling_handles += other.dangling_handles if isinstance(other, DiffResult) else 0

    def add(self, other: Result) -> None:
        super().add(other)
        if isinstance(other, DiffResult) and other.diagnoses is not None:
            self.diagnoses = self.diagnoses or []
            self.diagnoses += (one._replace(file=other.files[0]) for one in other.diagnoses)


class Note(NamedTuple):
    """What a game told its recorder."""

    file: str
    frame: int
    text: str


class Spread(NamedTuple):
    member: str
    first_frame: int
    differences: int


def add_to_spread(spread: dict[str, Spread], more: list[Spread]) -> None:
    for one in more:
        known = spread.get(one.member, one._replace(differences=0))
        spread[one.member] = known._replace(differences=known.differences + one.differences)


@dataclass
class Episode:
    """A run of frames in which one client differs from the server."""

    client: str
    first_frame: int
    last_frame: int  # as far as it was followed
    matched_at: int | None  # the client's last frame before it
    healed_at: int | None = None  # and its first after it
    length: int = 0  # in frames that were compared
    checkpoint: str = ""  # the first that differs
    is_from_the_start: bool = False  # not even a checkpoint matched before it
    is_like_blips: bool = False  # several that were as long have healed, and in all its members
    healed_before: frozenset[str] = frozenset()  # the members of the client's earlier episodes
    may_begin_earlier: bool = False  # in frames that sums cannot judge
    may_go_on: bool = False  # in such frames
    has_values: bool = True  # or else its first frame has checksums alone
    is_of_logs: bool = False  # whose checksums, unlike a recording's, name no member
    owner: str = ""  # the same for one peer's dumps and its log
    findings: list[Finding] = field(default_factory=list)  # of its first frame
    diagnoses: list[Diagnosis] = field(default_factory=list)
    spread: dict[str, Spread] = field(default_factory=dict)  # by member
    notes: list[Note] = field(default_factory=list)  # near it
    reordered: dict[str, int] = field(default_factory=dict)  # lists, just before it: since when

    @property
    def errors(self) -> list[Finding]:
        return [one for one in self.findings if one.severity == "error"]

    @property
    def is_lasting(self) -> bool:
        ticks = self.last_frame - self.first_frame + 1  # which counts those that were dropped
        return ticks > BLIP or (self.healed_at is None and not self.is_like_blips)

    def overlaps(self, other: "Episode") -> bool:
        return self.lasts_past(other.first_frame) or other.lasts_past(self.first_frame)

    def lasts_past(self, frame: int) -> bool:
        return self.first_frame <= frame and (self.healed_at is None or frame < self.healed_at)

    @property
    def recapture(self) -> tuple[int, int] | None:
        """The frames among which it begins, if their values are not all at hand."""
        first, last = self.first_frame, self.matched_at
        return (
            None if last is None or (first - last == 1 and self.has_values) else (last + 1, first)
        )


class Followed(NamedTuple):
    """How far a client was compared."""

    frames: int
    last: int | None


class ComparedFrame(NamedTuple):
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
    why_not: Callable[[int], str]  # a frame is in no run
    notes: list[Note]  # its recorder's, and the server's


class Seen(NamedTuple):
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
        """Whether it is a large value that differs only in what the user has hidden."""
        return self.differs and self.members == [] and Seen() not in (self.client, self.server)


class Reference(NamedTuple):
    """The peer that stands in for the server, in a match where none is named like one."""

    peer: str
    is_by_agreement: bool  # or else it is just the first by name


@dataclass
class TimelineResult(DiffResult):
    """Its findings and diagnoses are its episodes'. Its groups are of the first frame to differ."""

    episodes: list[Episode] = field(default_factory=list)  # by first frame
    followed: dict[str, Followed] = field(default_factory=dict)  # by client
    has_checksums: bool = False
    went_on: bool = False  # or else the rows and counts end with the first frame that differs
    rows: list[ComparedFrame] = field(default_factory=list)
    compared: list[int] = field(default_factory=list)  # frames, for some client
    compared_for_all: list[int] = field(default_factory=list)
    differing: set[int] = field(default_factory=set)
    reference: Reference | None = None
    unjudged: int = 0  # members whose sums differ, perhaps only in what the user hides
    early_ends: dict[str, int] = field(default_factory=dict)  # the last frame, by peer
    watched: list[Watched] | None = None
    shift: int = 0  # from a client's frame number to the server's
    numbers: Sequence[int] = ()  # of the frames that any peer has
    lanes: Callable[[], Iterable[Lane]] = tuple

    def join(self, other: "TimelineResult") -> None:
        """Take in the timeline of further evidence of the same match, such as its logs."""
        if other.episodes and (
            not self.episodes or other.episodes[0].first_frame < self.episodes[0].first_frame
        ):
            self.groups = other.groups
        self.add_counts(other)
        # A pattern that is idle there may well be meant for the main evidence.
        self.findings += [found for found in other.findings if not found.rule.startswith("unused-")]
        self.episodes = sorted([*self.episodes, *other.episodes], key=lambda one: one.first_frame)
        self.diagnoses = [cause for episode in self.lead_first for cause in episode.diagnoses]
        self.followed |= other.followed
        self.early_ends |= other.early_ends
        self.has_checksums |= other.has_checksums
        self.unjudged += other.unjudged
        self.differing |= other.differing
        self.rows = _joined_rows(self.rows, other.rows)
        self.numbers = sorted({*self.numbers, *other.numbers})
        self.compared = sorted({*self.compared, *other.compared})
        self.compared_for_all = sorted({*self.compared_for_all, *other.compared_for_all})
        own_lanes = self.lanes
        self.lanes = lambda: chain(own_lanes(), other.lanes())

    def _counted(self, numbers: Sequence[int]) -> int:
        """Return how many of these frames count: without --all, those to the first that differs."""
        first = self.first_divergent_frame
        return len(numbers) if first is None or self.went_on else bisect_right(numbers, first)

    @property
    def frames(self) -> list[ComparedFrame]:
        return self.rows[: self._counted([row.number for row in self.rows])]

    @property
    def frames_compared(self) -> int:
        return self._counted(self.compared)

    @property
    def frames_not_compared(self) -> int:
        return len(self.numbers) - self._counted(self.compared_for_all)

    @property
    def divergent_frames(self) -> int:
        return len(self.differing) if self.went_on else min(len(self.episodes), 1)

    @property
    def first_lasting_frame(self) -> int | None:
        return next((one.first_frame for one in self.episodes if one.is_lasting), None)

    @property
    def first_divergent_frame(self) -> int | None:
        return self.episodes[0].first_frame if self.episodes else None

    @property
    def lead_first(self) -> list[Episode]:
        """Those that last come before blips."""
        return sorted(self.episodes, key=lambda one: not one.is_lasting)

    @property
    def spread(self) -> list[Spread]:
        """Over all episodes, if they were followed to the end."""
        spread: dict[str, Spread] = {}
        rows = (row for one in self.episodes for row in one.spread.values())
        add_to_spread(spread, sorted(rows, key=lambda row: row.first_frame))
        return list(spread.values()) if self.went_on else []

    @property
    def last_matching_frame(self) -> int | None:
        """Of the clients that diverge first."""
        if (first := self.first_divergent_frame) is None:
            lasts = (one.last for one in self.followed.values())
            return max((one for one in lasts if one is not None), default=None)
        before = (one.matched_at for one in self.episodes if one.first_frame == first)
        return max((frame for frame in before if frame is not None), default=None)

    @property
    def healed_frames(self) -> list[int]:
        """Those at which every client agrees again."""
        ends = sorted({one.healed_at for one in self.episodes if one.healed_at is not None})
        healed, lasting, waiting = [], [], self.episodes[::-1]
        for frame in ends:
            while waiting and waiting[-1].first_frame <= frame:
                lasting.append(waiting.pop())
            lasting = [one for one in lasting if one.lasts_past(frame)]
            healed += [] if lasting else [frame]
        return healed if self.went_on else []

    @property
    def recapture(self) -> tuple[int, int] | None:
        """The frames among which the first difference lies, if the dumps skip some."""
        first, last = self.first_divergent_frame, self.last_matching_frame
        spans = (
            one.recapture
            for one in self.episodes
            if (one.first_frame, one.matched_at) == (first, last)
        )
        return next(spans, None)


def _joined_rows(*tables: list[ComparedFrame]) -> list[ComparedFrame]:
    """Return one row for each frame, with the differences of all the tables."""
    joined = []
    for number, group in groupby(sorted(chain(*tables)), lambda row: row.number):
        rows = list(group)
        clients = [client for row in rows for client in row.clients]
        joined.append(ComparedFrame(number, sum(row.differences for row in rows), clients))
    return joined


class Sighting(NamedTuple):
    """A bug in one match."""

    match: str
    reference: str | None  # the peer that stood in for the server
    episode: Episode  # with no more findings than a page can use
    differences: int  # in its first frame
    left_out: int  # further findings


@dataclass
class Bug:
    id: str
    cause: str | None  # the id of a diagnosis
    root: str  # a member
    qualifier: str  # what else tells it from a bug with that root
    checkpoint: str
    matches: list[str] = field(default_factory=list)  # none, if only the baseline has it
    best: Sighting | None = None
    is_known: bool = False
    is_healed: bool = False  # it was only a blip, wherever it occurred
    command: str = ""  # for the best match

    def excuses(self, is_healed: bool) -> bool:
        """Return whether this bug of a baseline covers its return. A blip covers only blips."""
        return is_healed or not self.is_healed


@dataclass
class TriageResult(Result):
    bugs: list[Bug] = field(default_factory=list)  # the most frequent first
    matches: int = 0
    in_sync: int = 0
    only_blips: list[str] = field(default_factory=list)
    only_checksums: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)  # matches, in part

    def add(self, other: Result) -> None:
        """All but its bugs."""
        super().add(other)
        if isinstance(other, TriageResult):
            self.findings += other.findings
            self.matches += other.matches
            self.in_sync += other.in_sync
            self.only_blips += other.only_blips
            self.only_checksums += other.only_checksums
            self.not_compared += other.not_compared


@dataclass(kw_only=True)
class RecordingResult(Result):
    """Of inspect, on a whole recording."""

    version: int
    frames: list[int]
    checkpoints: list[str]
    whole_frames: list[int]
    types: Rows
    notes: list[Note]


@dataclass(kw_only=True)
class InspectResult(Result):
    """A table is worked out only for an output format that shows it."""

    snapshot: Snapshot
    is_old: bool | None  # its layout. None when no schema applies
    tasks: int
    agents: int
    shells: int
    is_drilled: bool  # the user asked for a task, an agent or a path
    entities: int | None = None
    outline: Callable[[], Iterable[Outline]] = tuple
    size_table: Callable[[], Rows] | None = None
    fragment_table: Callable[[], Rows] | None = None
    task_table: Callable[[], Rows] | None = None
    merge_tree: Callable[[], Rows] | None = None
    matches: Callable[[], Rows] | None = None
