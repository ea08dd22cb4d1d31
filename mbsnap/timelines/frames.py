"""All that a timeline needs of a peer: its frames' numbers, and a way to compare each."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.results import Note, Result
from mbsnap.snapshot import Snapshot

Read = Callable[["Frame"], Snapshot]


class Frame(ABC):
    """One peer's state in one frame, not yet read."""

    name: str  # for reports
    has_values = False  # or else checksums alone
    is_partial = False  # its recorder has dropped some of its tick

    def is_large(self) -> bool:
        return False

    @property
    def checkpoints(self) -> Mapping[str, "Frame"]:
        """By name, in their order. The one without a name is the end of the tick."""
        return {"": self}

    def at(self, checkpoint: str) -> "Frame":
        """Return that checkpoint, or its last if it lacks that one."""
        return self.checkpoints.get(checkpoint) or [*self.checkpoints.values()][-1]

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        raise MbsnapError("it has only checksums for this frame, and no values", self.name)

    @abstractmethod
    def surely_equals(self, other: "Frame", settings: Settings) -> bool:
        """Told without decoding either. False only means that they must be compared."""

    def compare(self, server: "Frame", settings: Settings, read: Read) -> Result:
        from mbsnap.commands.comparing import diff_snapshots

        result = diff_snapshots(read(self), read(server), settings)
        result.drawn.clear()
        return result

    def glance(self, server: "Frame", settings: Settings, read: Read) -> Result:
        """Enough of a comparison to tell whether an episode goes on, and in which members."""
        return self.compare(server, settings, read)


class Checkpoints(Frame):
    """A frame that was taken at several points in its tick. As a whole, it is the last."""

    def __init__(self, parts: Mapping[str, Frame]) -> None:
        self._parts, self._last = parts, [*parts.values()][-1]
        self.name, self.has_values = self._last.name, self._last.has_values
        self.is_partial = self._last.is_partial

    def is_large(self) -> bool:
        return self._last.is_large()

    @property
    def checkpoints(self) -> Mapping[str, Frame]:
        return self._parts

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        return self._last.open(settings, lazy_from)

    def surely_equals(self, other: Frame, settings: Settings) -> bool:
        theirs = other.checkpoints
        return list(self._parts) == list(theirs) and all(
            part.surely_equals(theirs[name], settings) for name, part in self._parts.items()
        )


def last_in_common(client: Frame, server: Frame) -> str:
    """The checkpoint at which two whole frames stand side by side."""
    return next(
        (name for name in reversed([*server.checkpoints]) if name in client.checkpoints), ""
    )


def side_by_side(client: Frame, server: Frame, checkpoint: str) -> list[Frame]:
    """Return both frames at that checkpoint, or at the last in common if either lacks it."""
    if checkpoint not in client.checkpoints or checkpoint not in server.checkpoints:
        checkpoint = last_in_common(client, server)
    return [client.at(checkpoint), server.at(checkpoint)]


def in_turn(names: Sequence[str]) -> list[str]:
    """Distinct names for checkpoints, as a processor may run twice in a tick."""
    counts = (names[: at + 1].count(name) for at, name in enumerate(names))
    return [f"{name}#{n}" if n > 1 else name for name, n in zip(names, counts, strict=True)]


Frames = Mapping[int, Frame]  # one peer's, by number


@dataclass
class Survey:
    """What checksums tell of a whole match. The rest may fill as the marks are taken."""

    numbers: list[int]  # the frames that they can judge
    marks: Iterable[Hashable]  # false where they agree, and equal where the same ones differ
    hidden: Counter[int] = field(default_factory=Counter)  # excused differences, by frame
    caveats: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # of no one frame
    unjudged: set[str] = field(default_factory=set)  # members


class Checksums(Mapping[int, Frame]):
    """A peer that has checksums for its frames. They are too many to compare one by one."""

    @abstractmethod
    def survey(
        self, server: Frames, numbers: list[int], shift: int, settings: Settings
    ) -> Survey: ...

    def cannot_judge(self, server: Frames, number: int, shift: int, members: list[str]) -> bool:
        """Whether one of these members may differ in a frame that had no error."""
        return False

    def notes_within(self, first: int, last: int) -> list[Note]:
        return []

    def explained_gaps(self) -> list[tuple[float, float]]:
        """Return the ranges of frames that the peer itself has reported as lost."""
        return []
