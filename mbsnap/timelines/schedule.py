"""Decides which frames a scan compares next, as its history grows."""

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

from mbsnap import shortcuts
from mbsnap.matches.frames import Survey
from mbsnap.matches.match import Match
from mbsnap.results.episodes import BLIP
from mbsnap.settings.sifting import Sifter
from mbsnap.timelines.comparing import ClientTask, FrameTask
from mbsnap.timelines.track import Track


class _Stretch(NamedTuple):
    """Frames in a row in which one client compares alike, so that the first stands for all."""

    first: int
    client: str
    numbers: Sequence[int]


class Schedule:
    """The frames that are still to be compared, for the clients that are still followed."""

    def __init__(
        self,
        match: Match,
        surveys: dict[str, Survey],
        tracks: dict[str, Track],
        sift: Sifter,
        watch: tuple[str, ...],
    ) -> None:
        self._match, self._surveys, self._tracks, self._watch = match, surveys, tracks, watch
        self._settings, self._has_baseline = sift.settings, bool(sift.baseline)

    def tasks(self, runs_ahead: bool) -> Iterator[FrameTask]:
        """Yield the work for each frame in which some client's stretch begins, in order.

        `runs_ahead` says that tasks are taken before the earlier ones' outcomes are in the tracks.
        """
        match, by_frame = self._match, attrgetter("first")
        in_order = merge(*map(self._stretches_of, match.clients), key=by_frame)
        # Identical bytes need no decoding, but for once, to check what the settings say of them.
        must_decode = self._settings_need_a_look()
        for number, stretches in groupby(in_order, by_frame):
            clients = {
                stretch.client: self._client_task(stretch, runs_ahead)
                for stretch in stretches
                if self._is_wanted(stretch.client)
            }
            if clients:
                yield FrameTask(
                    number=number,
                    server=match.source[number + match.shift],
                    clients=clients,
                    watch=self._watch,
                    may_glance=not any(self._tracks[client].follows_to_end for client in clients),
                    must_decode=must_decode,
                    has_baseline=self._has_baseline,
                )
            must_decode = False

    def is_done(self) -> bool:
        """Return whether no client's further frames are wanted."""
        return not any(map(self._is_wanted, self._tracks))

    def _is_wanted(self, client: str) -> bool:
        """Return whether a client's further frames are to be compared, or at least watched."""
        return bool(self._watch) or self._tracks[client].is_followed

    def _settings_need_a_look(self) -> bool:
        """Return whether handles or a schema could give findings even for identical snapshots."""
        settings = self._settings
        has_unreflected = settings.schema_file and settings.schema.unreflected
        return bool(settings.comparison.handles or has_unreflected)

    def _client_task(self, stretch: _Stretch, runs_ahead: bool) -> ClientTask:
        """Return what is to be done with a client where this stretch begins."""
        track = self._tracks[stretch.client]
        return ClientTask(
            frame=self._match.frames[stretch.client][stretch.first],
            stretch=stretch.numbers if track.is_followed else (),
            is_in_episode=track.parting is not None and not runs_ahead,
        )

    def _stretches_of(self, client: str) -> Iterator[_Stretch]:
        """Yield a client's frames in runs that have one mark in its survey, while it is wanted."""
        survey, start = self._surveys[client], 0
        for mark, marks in groupby(survey.marks):
            run_start = survey.numbers[start]
            longest = self._longest_stretch(client, differs=bool(mark))
            while length := len(list(islice(marks, longest))):
                numbers = survey.numbers[start : start + length]
                start += length
                yield _Stretch(numbers[0], client, numbers)
                if not self._is_wanted(client):
                    return
                if longest == BLIP + 1 and self._has_passed(client, run_start):
                    longest = None  # the mark is harmless, as a checkpoint of its own is

    def _has_passed(self, client: str, number: int) -> bool:
        """Return whether a client has been compared as far as this frame, and is in no episode."""
        track = self._tracks[client]
        return bool(track.compared) and track.compared[-1] >= number and track.parting is None

    def _longest_stretch(self, client: str, differs: bool) -> int | None:
        """Return how many frames with one mark the first may stand for, or None for all."""
        if not shortcuts.enabled:
            return 1
        if not differs:
            return None
        if self._has_baseline:  # which excuses one frame's findings at a time
            return 1
        return None if self._tracks[client].follows_to_end else BLIP + 1
