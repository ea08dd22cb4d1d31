"""All that a timeline needs of a peer: its frames' numbers, and a way to open each."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from mbsnap.commands.settings import Settings
from mbsnap.formats.document import LAZY_FROM
from mbsnap.snapshot import Snapshot


class Frame(ABC):
    """One peer's state in one frame, not yet read. It may be sent to another process."""

    name: str  # for reports

    @property
    @abstractmethod
    def size(self) -> int:
        """Roughly, in bytes."""

    @abstractmethod
    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot: ...

    @abstractmethod
    def surely_equals(self, other: "Frame", settings: Settings) -> bool:
        """Told without decoding either. False only means that they must be compared."""


Frames = Mapping[int, Frame]  # one peer's, by number
