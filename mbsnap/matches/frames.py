"""All that a timeline needs of a peer, whether it has left dumps, a log or a recording.

A `FrameSource` is one peer's frames by number. A `Frame` is one tick. It has a `Capture` for each
point in that tick at which the game took its state: usually just one, at the end.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.recordings.ticks import with_interludes
from mbsnap.results.circumstances import Note
from mbsnap.results.episodes import END_OF_TICK
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import Diff
from mbsnap.values.paths import Path
from mbsnap.wording import runs_of

# Opens a capture. The caller chooses it, so that one that meets several clients is opened once.
Read = Callable[["Capture"], Snapshot]


class Capture(ABC):
    """One peer's state at one point in a tick, not yet read."""

    name: str  # the file or frame, for reports
    has_values = False  # or else checksums alone
    glance_skips_values = False  # whether `glance` may go by checksums, though there are values

    def is_large(self) -> bool:
        """Return whether this saved state of a peer is slow to open.

        The test for a client that is some frames out of step then tries fewer frames. The default,
        False, suits a log's checksums.
        """
        return False

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        """Return this state of a peer as a snapshot, or raise MbsnapError if it has no values.

        This default, for checksums alone, always raises and needs neither argument. Subclasses that
        have values override it. They read by `settings`, which give the schema and renames, and
        decode a snapshot of at least `lazy_from` bytes only as far as it is looked at.
        """
        raise MbsnapError("it has only checksums for this frame, and no values", self.name)

    def open_to_look_up(self, settings: Settings, paths: Sequence[Path] | None) -> Snapshot:
        """Return this state as a snapshot in which some `paths` are to be found, reading little.

        A subclass may leave out the other members, unless `paths` is None. Raise MbsnapError if
        there are no values. `settings` give the schema and renames.
        """
        return self.open(settings, lazy_from=0)

    def surely_equals(self, other: Self, settings: Settings) -> bool:
        """Return True if this peer's state is known to equal another's without decoding either.

        The search for a desync then skips comparing them. False, the default, only means that they
        must be compared.

        `settings` are for an override that reads files, and give it the size limit and how to
        unpack them.
        """
        return False

    def surely_opens_alike(self, server: Self, settings: Settings) -> bool:
        """Return True if `open` is known to give this client and the server the same values.

        One snapshot can then serve for both. False, the default, only means that both must be
        opened.

        `settings` are those that `open` would be given. This default does not need them.
        """
        return False

    def surely_differs_in_entities(self, server: Self, settings: Settings) -> bool:
        """Return True if this client's state is known to differ from the server's in some entity.

        The check for a client that is some frames out of step can then reject the pair without
        decoding it. False, the default, only means that they must be compared.

        `settings` are for an override, which must return False if they may retype, rename or pair
        values, and so explain the difference.
        """
        return False

    @abstractmethod
    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return how this client's state at one point in a tick differs from the server's there.

        The diff has as much detail as both hold: values, or just checksums. `read` opens either
        side as a snapshot. The caller supplies it, so that the server's is opened once for all
        clients.

        `settings` have the user's rules for the diff, such as tolerances and what to ignore, which
        an override must honour.
        """

    def compare_without_diagnosis(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return how this client's state differs from the server's, when no cause is needed.

        That will do after a desync's first frame. It finds what `compare` does, but a subclass may
        open less. `settings` say which differences to hide, and `read` opens either side as a
        snapshot.
        """
        return self.compare(server, settings, read)

    def glance(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return enough of a diff with the server's state to tell if and where a desync lasts.

        A subclass may answer from checksums to save time; by default it is the full comparison.
        `settings` say which differences to hide, and `read` opens either side as a snapshot.
        """
        return self.compare(server, settings, read)


class InterludeCapture(NamedTuple):
    """A state that a game recorded with `BeginUnchanged`, and that other peers need not have."""

    follows: str | None  # the checkpoint before it, or None at the tick's start
    capture: Capture


@dataclass(frozen=True)
class Frame:
    """One peer's state in one tick."""

    checkpoints: Mapping[str, Capture]  # by name, in the order in which they were taken
    is_partial: bool = False  # its recorder has dropped some of them
    interludes: Mapping[str, InterludeCapture] = field(default_factory=dict)  # by name

    @property
    def last_checkpoint(self) -> str:
        """Return the name of the last point in this tick at which the peer saved its state.

        It is empty for the end of the tick. Comparing two peers' names shows whether their ticks
        end at the same point.
        """
        return [*self.checkpoints][-1]

    @property
    def last(self) -> Capture:
        """Return the last state that the peer saved in this tick, which stands for the frame."""
        return self.checkpoints[self.last_checkpoint]

    def at(self, checkpoint: str) -> Capture:
        """Return the state that the peer saved at a checkpoint, a named point in this tick.

        If it has none of that name, its last state stands in, so that there is something to
        compare.
        """
        if interlude := self.interludes.get(checkpoint):
            return interlude.capture
        return self.checkpoints.get(checkpoint) or self.last


def all_in_common(client: Frame, server: Frame) -> list[str]:
    """Return the names of the points in a tick at which two peers' frames can be compared.

    They come in the server's order. An interlude, a state from `BeginUnchanged`, is among them only
    if both peers have it after the same checkpoint.
    """
    shared = [name for name in server.checkpoints if name in client.checkpoints]
    interludes = {
        name: theirs.follows
        for name, theirs in server.interludes.items()
        if name in client.interludes and client.interludes[name].follows == theirs.follows
    }
    return with_interludes(shared, interludes) if shared else []


def last_in_common(client: Frame, server: Frame) -> str:
    """Return the last checkpoint, a named point in a tick, at which both peers saved their state.

    That is the latest at which the frames can be compared. With none, it is "", the end of the
    tick.

    `client` and `server` are the two peers' frames for that tick.
    """
    shared = [name for name in server.checkpoints if name in client.checkpoints]
    return shared[-1] if shared else END_OF_TICK


def side_by_side(client: Frame, server: Frame, checkpoint: str) -> tuple[Capture, Capture]:
    """Return the client's and the server's saved states to compare at a named point in one tick.

    If either frame lacks that `checkpoint`, they are from the last one that both have.
    """
    if checkpoint not in all_in_common(client, server):
        checkpoint = last_in_common(client, server)
    return client.at(checkpoint), server.at(checkpoint)


def numbered_in_turn(names: Sequence[str]) -> list[str]:
    """Return the names with each repeat numbered, as in `Move`, `Hit`, `Move#2`.

    A game may save its state twice under one name in a tick, or a table may repeat a heading, and
    each needs a name of its own to be paired with another peer's.
    """
    seen = Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name}#{seen[name]}" if seen[name] > 1 else name)
    return numbered


@dataclass
class Survey:
    """A first, quick look at all of a client's frames beside the server's.

    A timeline compares only one frame of each run that has the same mark. The marks may be worked
    out as they are taken, and the fields after them are then filled along the way.
    """

    numbers: list[int]  # the frames that can be judged
    marks: Iterable[Hashable]  # for each: false if it agrees, and equal where the same parts differ
    hidden: Counter[int] = field(default_factory=Counter)  # excused differences, by frame
    caveats: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # that belong to no one comparison
    unjudged: set[str] = field(default_factory=set)  # members that may differ only in hidden bits


class FrameSource(Mapping[int, Frame]):
    """One peer's frames by number. Every peer in a match has a source of the same class.

    The defaults suit checksums, which one file holds for the whole match.
    """

    has_file_per_frame = False  # so that a finding's file already says which frame it is of
    is_worth_workers = False  # comparing a frame takes longer than sending it to another process
    numbering_flags: Sequence[str] = ()  # those that decide which frame has which number
    why_not_compared = "the peers have no checksum in common"  # of a frame that both have
    caveat_if_none_decoded: str | None = None  # for a run that had no need to open any frame

    @abstractmethod
    def survey(self, server: Self, numbers: list[int], shift: int, settings: Settings) -> Survey:
        """Take a quick look at this client's frames, so that few need a full comparison.

        Each frame N in `numbers` is set beside frame N + `shift` of `server`, under the user's
        `settings`. The result has a mark, a hashable value, for each. A mark is false if the two
        peers agree. Frames in which the same parts differ get equal marks, and of several such
        frames in a row only one is compared.
        """

    def cannot_judge(self, server: Self, number: int, shift: int, members: list[str]) -> bool:
        """Return whether this client's `members` may differ in a frame that showed no error.

        If so, a report must not name frame `number` as the last good one. `members` are the paths
        that later desynced. `server` has the server's frames, where that frame is `number + shift`.
        This base class says False. A recording says True if such a member's checksums differ, but a
        setting such as a margin for floats may excuse the difference.
        """
        return False

    def notes_within(self, first: int, last: int) -> list[Note]:
        """Return the game's remarks from frame `first` to `last` inclusive, for a page to mark.

        Only recordings have any, such as that a player joined.
        """
        return []

    def missing_frames(self, peer: str, runs: list[list[int]]) -> Iterator[Finding]:
        """Yield a warning of the frames that the peer at the path `peer` lacks and another has.

        Each of `runs` is one gap's frame numbers. There is one warning for all, since a peer that
        logs every other tick has thousands of gaps.
        """
        if lacking := [number for run in runs for number in run]:
            message = f"it lacks {runs_of(lacking)}"
            yield finding("frame-missing", peer, "", message, frame=lacking[0], count=len(lacking))
