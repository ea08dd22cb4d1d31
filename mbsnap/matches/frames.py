"""All that a timeline needs of a peer, whether it has left dumps, a log or a recording.

A `FrameSource` is one peer's frames by number. A `Frame` is one tick. It has a `Capture` for each
point in that tick at which the game took its state: usually just one, at the end.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.results.episodes import Note
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import Diff
from mbsnap.wording import runs_of

END_OF_TICK = ""  # the name of the checkpoint that has none

# Opens a capture. The caller chooses it, so that one that meets several clients is opened once.
Read = Callable[["Capture"], Snapshot]


class Capture(ABC):
    """One peer's state at one point in a tick, not yet read."""

    name: str  # the file or frame, for reports
    has_values = False  # or else checksums alone
    glance_skips_values = False  # whether `glance` may go by checksums, though there are values

    def is_large(self) -> bool:
        """Return whether opening it takes so long that a diagnosis should try only a few."""
        return False

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        """Return its values, or raise MbsnapError if it has none.

        One of at least `lazy_from` bytes is decoded only as far as it is looked at.
        """
        raise MbsnapError("it has only checksums for this frame, and no values", self.name)

    def surely_equals(self, other: Self, settings: Settings) -> bool:
        """Return True if it can tell without decoding that both hold the same state.

        This is a shortcut. False only means that they must be compared.
        """
        return False

    def surely_opens_alike(self, server: Self, settings: Settings) -> bool:
        """Return True if it can tell without decoding that `open` gives both the same values.

        This is a shortcut. False only means that both must be opened.
        """
        return False

    def surely_differs_in_entities(self, server: Self, settings: Settings) -> bool:
        """Return True if it can tell without decoding that their values have an error in an entity.

        This is a shortcut. False only means that they must be compared.
        """
        return False

    @abstractmethod
    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return how it differs from the server's capture, in as much detail as both hold."""

    def compare_without_diagnosis(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return what `compare` finds, but perhaps with a comparer that no diagnosis could use."""
        return self.compare(server, settings, read)

    def glance(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return enough of a comparison to tell if an episode goes on, and in which members."""
        return self.compare(server, settings, read)


@dataclass(frozen=True)
class Frame:
    """One peer's state in one tick."""

    checkpoints: Mapping[str, Capture]  # by name, in the order in which they were taken
    is_partial: bool = False  # its recorder has dropped some of them

    @property
    def last_checkpoint(self) -> str:
        """Return the name of the last checkpoint, which is empty for the end of the tick."""
        return [*self.checkpoints][-1]

    @property
    def last(self) -> Capture:
        """Return the last capture, which stands for the frame as a whole."""
        return self.checkpoints[self.last_checkpoint]

    def at(self, checkpoint: str) -> Capture:
        """Return the capture at a checkpoint, or the last one if the frame lacks that."""
        return self.checkpoints.get(checkpoint) or self.last


def last_in_common(client: Frame, server: Frame) -> str:
    """Return the last checkpoint that both frames have, or the end of the tick if there is none."""
    shared = [name for name in server.checkpoints if name in client.checkpoints]
    return shared[-1] if shared else END_OF_TICK


def side_by_side(client: Frame, server: Frame, checkpoint: str) -> tuple[Capture, Capture]:
    """Return both frames' captures at a checkpoint, or at the last in common if either lacks it."""
    if checkpoint not in client.checkpoints or checkpoint not in server.checkpoints:
        checkpoint = last_in_common(client, server)
    return client.at(checkpoint), server.at(checkpoint)


def numbered_in_turn(names: Sequence[str]) -> list[str]:
    """Return the names with each repeat numbered, as in `Move`, `Hit`, `Move#2`.

    A processor may run twice in a tick, and each checkpoint needs a name of its own.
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
        """Return a survey of these frames, each beside the server's frame `shift` numbers later."""

    def cannot_judge(self, server: Self, number: int, shift: int, members: list[str]) -> bool:
        """Return whether one of these members may differ in a frame, though it had no error."""
        return False

    def notes_within(self, first: int, last: int) -> list[Note]:
        """Return what the game noted from one frame to another, both included."""
        return []

    def missing_frames(self, peer: str, runs: list[list[int]]) -> Iterator[Finding]:
        """Yield the warnings for some runs of frames that this peer lacks, and another has.

        There is one for all, since a peer that logs every other tick has thousands of gaps.
        """
        if lacking := [number for run in runs for number in run]:
            message = f"it lacks {runs_of(lacking)}"
            yield finding("frame-missing", peer, "", message, frame=lacking[0], count=len(lacking))
