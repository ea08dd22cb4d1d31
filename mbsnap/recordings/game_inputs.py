"""The commands that a game says it executed. An hour has up to a million, so they stay on disk."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from mbsnap.recordings.record_file import RecordFile, RecordPlace
from mbsnap.recordings.records import InputRecord

_STRETCH = 1024  # inputs that share one entry of the index
_STRETCHES_AT_HAND = 4


@dataclass(slots=True)
class _Stretch:
    """A part of the file with some inputs in a row. Other records may lie between them."""

    start: int  # the byte at which the first input's record starts
    last_start: int  # and the last one's
    least_tick: int
    greatest_tick: int


class GameInputs:
    """An index of one recording's inputs, which reads them from the file when they are wanted."""

    def __init__(self, record_file: RecordFile) -> None:
        """Begin an empty index of the players' commands in a recording, for `add` to fill."""
        self.count_by_player = Counter[int]()
        self._record_file = record_file
        self._stretches: list[_Stretch] = []
        self._at_hand: dict[int, list[InputRecord]] = {}  # the last that were read, by their start
        self._count = 0

    def __len__(self) -> int:
        """Return how many commands the game recorded, from all players."""
        return self._count

    def add(self, place: RecordPlace, record: InputRecord) -> None:
        """Index the recording's next command, `record`, which lies at `place` in the file."""
        if self._count % _STRETCH == 0:
            self._stretches.append(_Stretch(place.start, place.start, record.tick, record.tick))
        stretch = self._stretches[-1]
        stretch.last_start = place.start
        stretch.least_tick = min(stretch.least_tick, record.tick)
        stretch.greatest_tick = max(stretch.greatest_tick, record.tick)
        self.count_by_player[record.player] += 1
        self._count += 1

    @property
    def tick_range(self) -> tuple[int, int] | None:
        """Return the lowest and the highest tick that has a command, or None if there is none."""
        if not self._stretches:
            return None
        least = min(stretch.least_tick for stretch in self._stretches)
        return least, max(stretch.greatest_tick for stretch in self._stretches)

    def between(self, first: float = -inf, last: float = inf) -> Iterator[InputRecord]:
        """Yield the commands of the ticks from `first` to `last`, in the order of execution.

        Only the parts of the file that have such ticks are read.
        """
        for stretch in self._stretches:
            yield from self._read(stretch, first, last)

    def next_tick(self, first: float) -> float:
        """Return the lowest tick from `first` on that has a command, or infinity if none has."""
        lowest = inf
        for stretch in self._stretches:
            if stretch.least_tick >= first:
                lowest = min(lowest, stretch.least_tick)
            else:
                ticks = (record.tick for record in self._read(stretch, first, lowest))
                lowest = min(ticks, default=lowest)
        return lowest

    def latest(self, count: int, first: float, last: float) -> list[InputRecord]:
        """Return the last `count` commands of the ticks from `first` to `last`, in their order.

        There may be fewer. The file is read backwards, and only as far as is needed.
        """
        latest: list[InputRecord] = []
        for stretch in reversed(self._stretches):
            if len(latest) >= count:
                break
            latest[:0] = self._read(stretch, first, last)
        return latest[-count:]

    def _read(self, stretch: _Stretch, first: float, last: float) -> list[InputRecord]:
        """Return the commands of the ticks from `first` to `last` in one indexed part of the file.

        That part is read again, unless it has no such tick.
        """
        if last < stretch.least_tick or stretch.greatest_tick < first:
            return []
        # Each of many desyncs asks for a few ticks, and so for the same parts as the last one did.
        if stretch.start not in self._at_hand:
            if len(self._at_hand) == _STRETCHES_AT_HAND:
                del self._at_hand[next(iter(self._at_hand))]
            payloads = self._record_file.payloads_with_tag(
                b"INPT", stretch.start, stretch.last_start
            )
            self._at_hand[stretch.start] = list(map(InputRecord.read, payloads))
        return [found for found in self._at_hand[stretch.start] if first <= found.tick <= last]
