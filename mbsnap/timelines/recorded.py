"""A peer's frames as a recording: sums for the whole match, and values for some frames."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from mbsnap import shortcuts
from mbsnap.commands.settings import Settings
from mbsnap.comparison.log import PADDING_OR_STATE
from mbsnap.formats.document import LAZY_FROM
from mbsnap.recordings.frame_paths import path_of
from mbsnap.recordings.pairing import ABSENT, Column, Pairing, Use
from mbsnap.recordings.recording import Passes, Recording
from mbsnap.recordings.sum_findings import Moment, Sums
from mbsnap.recordings.sums import Block
from mbsnap.results import Note, Result
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.frames import (
    Checkpoints,
    Checksums,
    Frame,
    Frames,
    Read,
    Survey,
    unlike_passes,
)
from mbsnap.values.paths import printed


class Difference(NamedTuple):
    """Of one checkpoint: the client's pass and the server's, and the columns that differ."""

    sides: tuple[Moment, Moment]
    columns: list[Column]

    @property
    def is_whole(self) -> bool:
        return all(moment in recording.held for recording, moment in self.sides)


class Recorded(Checksums):
    def __init__(self, file: str, settings: Settings) -> None:
        self.recording, self._settings = Recording(file, settings.reading.max_size), settings
        self._pairings: dict[str, Pairing] = {}

    def __getitem__(self, number: int) -> Frame:
        moments = self.recording.moments_at(number)
        parts = {name: _Moment(self, passes) for name, passes in moments.items()}
        return Checkpoints(parts) if any(parts) else parts[""]

    def __iter__(self) -> Iterator[int]:
        return iter(self.recording.numbers)

    def __len__(self) -> int:
        return len(self.recording.numbers)

    def notes_within(self, first: int, last: int) -> list[Note]:
        notes, frame = self.recording.notes, attrgetter("frame")
        return notes[bisect_left(notes, first, key=frame) : bisect_right(notes, last, key=frame)]

    def pairing(self, server: "Recorded") -> Pairing:
        if (file := server.recording.file) not in self._pairings:
            self._pairings[file] = Pairing(
                self.recording, server.recording, self._settings.comparison, self._settings.severity
            )
        return self._pairings[file]

    def differences(
        self, server: "Recorded", ours: Passes, theirs: Passes
    ) -> dict[str, Difference]:
        """Of each checkpoint that both have in a tick."""
        shared = (name for name in theirs if name in ours)
        return {name: self.difference(server, ours[name], theirs[name]) for name in shared}

    def difference(self, server: "Recorded", passes: list[int], servers: list[int]) -> Difference:
        """In the first pass that differs, or else in the last."""
        ours, theirs, pairing = self.recording, server.recording, self.pairing(server)

        def columns(one: int, other: int) -> list[Column]:
            return pairing.differing(ours.row(one), theirs.row(other))

        def differ(one: int, other: int) -> bool:
            return any(column.use is Use.judged for column in columns(one, other))

        unlike = (passes[1:] or servers[1:]) and unlike_passes(passes, servers, differ)
        at, rival = unlike if isinstance(unlike, tuple) else (-1, -1)
        one, other = passes[at], servers[rival]
        return Difference(((ours, one), (theirs, other)), columns(one, other))

    def cannot_judge(self, server: Frames, number: int, shift: int, members: list[str]) -> bool:
        assert isinstance(server, Recorded)
        ours, theirs = (
            self.recording.moments_at(number),
            server.recording.moments_at(number + shift),
        )
        unsure = (
            printed(column.path).lower()
            for found in self.differences(server, ours, theirs).values()
            for column in found.columns
            if column.use is Use.unsure and not found.is_whole
        )
        leads = tuple(path + separator for path in unsure for separator in ".[")
        return any(f"{member.lower()}.".startswith(leads) for member in members)

    def survey(self, server: Frames, numbers: list[int], shift: int, settings: Settings) -> Survey:
        assert isinstance(server, Recorded)
        ours, theirs = self.recording, server.recording
        partial = ours.partial_ticks | {tick - shift for tick in theirs.partial_ticks}
        apart = {
            at
            for at in partial
            if ours.moments_at(at).keys().isdisjoint(theirs.moments_at(at + shift))
        }
        survey = Survey([at for at in numbers if at not in apart] if apart else numbers, ())
        survey.findings = [*self.pairing(server).findings, *ours.findings(), *theirs.findings()]
        survey.marks = _Surveyor(self, server, shift, survey).marks()
        return survey


class _Surveyor:
    """Marks each frame with the columns that differ in it. Most blocks compare as bytes."""

    def __init__(self, client: Recorded, server: Recorded, shift: int, survey: Survey) -> None:
        self.client, self.server, self.shift, self.survey = client, server, shift, survey
        self.ours, self.theirs = client.recording, server.recording
        # One that is not judged is of interest only until it first differs.
        self._watched = dict.fromkeys(client.pairing(server).columns)
        self._runs = _runs(list(self._watched))

    def marks(self) -> Iterator[Hashable]:
        numbers, done = self.survey.numbers, 0
        held = set(self.ours.held_ticks).intersection(
            at - self.shift for at in self.theirs.held_ticks
        )
        twins = {} if self.shift or not shortcuts.enabled else _spans(self.theirs)
        for (first, last), blocks in _spans(self.ours).items() if twins else ():
            start, end = bisect_left(numbers, first), bisect_right(numbers, last)
            yield from (self._mark(number, held) for number in numbers[done:start])
            done, some = end, numbers[start:end]
            if held.isdisjoint(some) and self._are_equal(blocks, twins.get((first, last), [])):
                yield from [None] * len(some)
            else:
                yield from (self._mark(number, held) for number in some)
        yield from (self._mark(number, held) for number in numbers[done:])

    def _are_equal(self, ours: list[Block], theirs: list[Block]) -> bool:
        return [one.moments for one in ours] == [one.moments for one in theirs] and all(
            block.stored(i, i + size) == twin.stored(j, j + size)
            for block, twin in zip(ours, theirs, strict=True)
            for i, j, size in self._runs
        )

    def _mark(self, number: int, held: set[int]) -> Hashable:
        ours, theirs = self.ours.moments_at(number), self.theirs.moments_at(number + self.shift)
        mark: list[Hashable] = [] if list(ours) == list(theirs) else [(*ours, None, *theirs)]
        for name, found in self.client.differences(self.server, ours, theirs).items():
            mark += [(name, at.ours, at.theirs) for at in found.columns if at.use is Use.judged]
            for column in found.columns:
                is_open = column.use is Use.judged or (column.use is Use.unsure and found.is_whole)
                if not is_open and column in self._watched:
                    self._note(column, number, Sums(*found.sides))
        return (number, *mark) if number in held else tuple(mark) or None

    def _note(self, column: Column, number: int, sums: Sums) -> None:
        del self._watched[column]
        self._runs, survey, path = _runs(list(self._watched)), self.survey, printed(column.path)
        if column.use is Use.hidden:
            survey.hidden[number] += 1
        elif column.use is Use.unsure:
            survey.unjudged.add(path)
            survey.caveats.append(
                f"sums cannot judge {printed(sums.path(column))} under {column.why}; "
                f"they differ in {self.ours.file}, first in frame {number}"
            )
        else:
            found = sums.changed("undescribed-bytes", column, f"; {PADDING_OR_STATE}")
            found.details["frame"] = number
            survey.findings.append(found)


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


class _Moment(Frame):
    """A frame or one of its checkpoints, in every pass that was recorded."""

    def __init__(self, peer: Recorded, passes: list[int]) -> None:
        self.peer, self.passes, recording = peer, passes, peer.recording
        held = [one for one in passes if one in recording.held]
        self.has_values = bool(held)
        self.name = path_of(recording, held[-1]) if held else recording.file

    def is_large(self) -> bool:
        return self.has_values

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        if not self.has_values:
            return super().open(settings)
        from mbsnap.timelines.recorded_values import open_moment

        held = [one for one in self.passes if one in self.peer.recording.held]
        return open_moment((self.peer.recording, held[-1]), settings, lazy_from)

    def surely_equals(self, other: Frame, settings: Settings) -> bool:
        return False  # comparing sums is as quick

    def compare(self, server: Frame, settings: Settings, read: Read) -> Result:
        return self._compared(server, settings, {Use.judged, Use.unsure})

    def glance(self, server: Frame, settings: Settings, read: Read) -> Result:
        by_sums = self._compared(server, settings, set())
        return by_sums if by_sums.findings else self.compare(server, settings, read)

    def _compared(self, server: Frame, settings: Settings, opens_for: set[Use]) -> Result:
        assert isinstance(server, _Moment)
        sides, columns = found = self.peer.difference(server.peer, self.passes, server.passes)
        telling = [column for column in columns if column.use in opens_for]
        if telling and found.is_whole:
            from mbsnap.timelines.recorded_values import diff_moments

            return diff_moments(sides, self.peer.pairing(server.peer), telling, settings)
        judged = [column for column in columns if column.use is Use.judged]
        return Result("timeline", list(Sums(*sides).findings(judged)) if judged else [])
