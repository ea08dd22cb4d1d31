"""Goes through two recordings' sums, and marks each frame with the columns that differ in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator
from itertools import groupby, pairwise
from math import inf
from operator import itemgetter

from mbsnap import shortcuts
from mbsnap.comparison.log import PADDING_OR_STATE
from mbsnap.findings import finding_at
from mbsnap.matches.frames import Survey
from mbsnap.matches.recorded_passes import Difference, Tick
from mbsnap.recordings.pairing import ABSENT, Column, Pairing, Use
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.sum_findings import Sums
from mbsnap.recordings.sums import Block
from mbsnap.values.paths import printed


class Surveyor:
    """Makes the survey of one client. Most blocks of sums compare as bytes."""

    def __init__(
        self, client: Recording, server: Recording, pairing: Pairing, numbers: list[int], shift: int
    ) -> None:
        self.ours, self.theirs, self.pairing, self.shift = client, server, pairing, shift
        partial = client.partial_ticks | {tick - shift for tick in server.partial_ticks}
        if partial:
            numbers = [at for at in numbers if at not in partial or self._tick(at).can_be_judged()]
        self.survey = Survey(numbers, self._marks())
        self.survey.findings = [*pairing.findings, *client.findings(), *server.findings()]
        self._held = {tick - shift for tick in server.held_ticks}.intersection(client.held_ticks)
        self._last_whole = self._last_whole_moment()
        # From this tick on, some moments have no whole frame after them.
        self._tail_start = min(client.ticks[self._last_whole + 1 :], default=inf)
        self._is_in_tail = False
        # A column that is not judged is of interest only until it has been remarked on.
        self._watched = dict.fromkeys(pairing.columns)
        self._runs = _runs(list(self._watched))
        self._remarked: set[Column] = set()

    def _tick(self, number: int) -> Tick:
        return Tick((self.ours, number), (self.theirs, number + self.shift), self.pairing)

    def _last_whole_moment(self) -> int:
        """Return the client's last moment whose values can be compared, or -1."""
        numbers = self._held.intersection(self.survey.numbers) if self._held else ()
        for moment in sorted(self.ours.held, reverse=True):
            if (number := self.ours.ticks[moment]) in numbers:
                for _, difference in self._tick(number).likeliest():
                    if difference.is_whole and difference.sides[0][1] == moment:
                        return moment
        return -1

    def _marks(self) -> Iterator[Hashable]:
        numbers, done = self.survey.numbers, 0
        twins = {} if self.shift or not shortcuts.enabled else _spans(self.theirs)
        for (first, last), blocks in _spans(self.ours).items() if twins else ():
            start, end = bisect_left(numbers, first), bisect_right(numbers, last)
            yield from map(self._mark, numbers[done:start])
            done, some = end, numbers[start:end]
            has_tail_start = not self._is_in_tail and self._tail_start <= last
            may_skip = self._held.isdisjoint(some) and not has_tail_start
            if may_skip and self._are_equal(blocks, twins.get((first, last), [])):
                yield from [None] * len(some)
            else:
                yield from map(self._mark, some)
        yield from map(self._mark, numbers[done:])

    def _are_equal(self, ours: list[Block], theirs: list[Block]) -> bool:
        return [block.moments for block in ours] == [block.moments for block in theirs] and all(
            block.stored(i, i + size) == twin.stored(j, j + size)
            for block, twin in zip(ours, theirs, strict=True)
            for i, j, size in self._runs
        )

    def _mark(self, number: int) -> Hashable:
        if not self._is_in_tail and number >= self._tail_start:
            self._is_in_tail = True
            self._watch_unsure_columns_again()
        tick = self._tick(number)
        mark: list[Hashable] = []
        if list(tick.ours) != list(tick.theirs):
            mark.append((*tick.ours, None, *tick.theirs))
        for checkpoint, difference in tick.likeliest():
            for column in difference.columns:
                if column.use is Use.judged:
                    mark.append((checkpoint, column.ours, column.theirs))
                elif column in self._watched:
                    self._remark_on(column, number, difference)
        return (number, *mark) if number in self._held else tuple(mark) or None

    def _watch_unsure_columns_again(self) -> None:
        unsure = (column for column in self.pairing.columns if column.use is Use.unsure)
        self._watched.update(dict.fromkeys(unsure))
        self._runs = _runs(list(self._watched))

    def _stop_watching(self, column: Column) -> None:
        del self._watched[column]
        self._runs = _runs(list(self._watched))

    def _remark_on(self, column: Column, number: int, difference: Difference) -> None:
        """Take note of a column whose sums differ, though that need not be a desync."""
        if column.use is Use.hidden:
            self.survey.hidden[number] += 1
            self._stop_watching(column)
        elif column.use is Use.undescribed:
            sums = Sums(*difference.sides)
            found = sums.changed("undescribed-bytes", column, f"; {PADDING_OR_STATE}")
            found.details["frame"] = number
            self.survey.findings.append(found)
            self._stop_watching(column)
        elif not difference.is_whole:
            self._cannot_judge(column, number, difference)

    def _cannot_judge(self, column: Column, number: int, difference: Difference) -> None:
        """A desync that lasts would show in a later whole frame. Without one, nothing is known."""
        self.survey.unjudged.add(printed(column.path))
        if difference.sides[0][1] > self._last_whole:
            message = (
                f"its sums differ, and cannot be judged under {column.why}; no later frame is "
                "whole on both peers, so Flush both when this client's match ends"
            )
            path = Sums(*difference.sides).path(column)
            self.survey.findings.append(
                finding_at("not-compared", self.ours.file, path, message, frame=number)
            )
            self._stop_watching(column)
            return
        if column not in self._remarked:
            self._remarked.add(column)
            path = Sums(*difference.sides).path(column)
            self.survey.caveats.append(
                f"sums cannot judge {printed(path)} under {column.why}; "
                f"they differ in {self.ours.file}, first in frame {number}"
            )
        if not self._is_in_tail:
            self._stop_watching(column)


def _spans(recording: Recording) -> dict[tuple[int, int], list[Block]]:
    """Ranges of ticks that do not overlap, in order, each with the blocks that reach into it."""
    ticks, ends = recording.ticks, pairwise([*recording.starts, len(recording.ticks)])
    reaches = [(min(some), max(some)) for some in (ticks[start:end] for start, end in ends)]
    spans: list[tuple[int, int, list[Block]]] = []
    for (first, last), block in sorted(
        zip(reaches, recording.blocks, strict=True), key=itemgetter(0)
    ):
        if spans and first <= spans[-1][1]:
            first, earlier_last, blocks = spans.pop()
            blocks.append(block)
            spans.append((first, max(last, earlier_last), blocks))
        else:
            spans.append((first, last, [block]))
    return {(first, last): blocks for first, last, blocks in spans}


def _runs(columns: list[Column]) -> list[tuple[int, int, int]]:
    """Columns that follow each other on both sides: the first on each, and how many."""
    beyond = 1 << 32
    pairs = [
        (beyond if one.ours == ABSENT else one.ours, beyond if one.theirs == ABSENT else one.theirs)
        for one in columns
    ]
    # A count follows its ids, and differs only if they do.
    pairs += [
        (i + 1, j + 1)
        for (i, j), one in zip(pairs, columns, strict=True)
        if one.ids is None and one.path[1:]
    ]
    groups = groupby(enumerate(sorted(pairs)), lambda one: (one[1][0] - one[0], one[1][1] - one[0]))
    return [(*run[0][1], len(run)) for run in (list(group) for _, group in groups)]
