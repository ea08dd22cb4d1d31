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
        """Prepare to choose which frames of a match need comparing.

        By client, `surveys` has a quick first pass that shows which frames compare alike, and
        `tracks` the record of what was compared, which the scan keeps up to date. `sift` has the
        user's settings and any baseline, a file of accepted findings. `watch` has the paths of
        --watch.
        """
        self._match, self._surveys, self._tracks, self._watch = match, surveys, tracks, watch
        self._settings, self._has_baseline = sift.settings, bool(sift.baseline)

    def tasks(self, runs_ahead: bool) -> Iterator[FrameTask]:
        """Yield a job for each frame that must be compared with the server's, in order.

        A `FrameTask` has all that a process needs for that. Of a stretch, a client's frames in a
        row that compare alike, only the first is compared. `runs_ahead` says that jobs are taken
        before the earlier ones are finished, as with several processes, so that what is known of a
        client may be out of date.
        """
        match, by_frame = self._match, attrgetter("first")
        in_order = merge(*map(self._stretches_of, match.clients), key=by_frame)
        # Identical bytes need no decoding, except in the first frame if a setting such as --handle
        # can give findings even then.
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
                    # Without --all, a quick look at whether a desync goes on will do.
                    may_glance=not any(self._tracks[client].follows_to_end for client in clients),
                    must_decode=must_decode,
                    has_baseline=self._has_baseline,
                )
            must_decode = False

    def is_done(self) -> bool:
        """Return whether the scan can stop early, as no client's further frames need looking at."""
        return not any(map(self._is_wanted, self._tracks))

    def _is_wanted(self, client: str) -> bool:
        """Return whether the scan still needs a client's further frames.

        It does until the client has surely desynced for good, and to the end with --all or --watch.
        """
        return bool(self._watch) or self._tracks[client].is_followed

    def _settings_need_a_look(self) -> bool:
        """Return whether the first frame must be decoded even if both sides have the same bytes.

        Two settings can give findings even for identical snapshots: --handle, which has references
        between entities looked up, and a schema that lists C++ members without UPROPERTY, which no
        snapshot holds.
        """
        settings = self._settings
        has_unreflected = settings.schema_file and settings.schema.unreflected
        return bool(settings.comparison.handles or has_unreflected)

    def _client_task(self, stretch: _Stretch, runs_ahead: bool) -> ClientTask:
        """Return what a process needs to compare one client with the server in one frame.

        `stretch` has the client's frames in a row that compare alike, so that its first stands for
        all. A client that is already in a desync is spared the search for a cause. With
        `runs_ahead`, earlier frames may be unfinished, so that this cannot be known.
        """
        track = self._tracks[stretch.client]
        return ClientTask(
            frame=self._match.frames[stretch.client][stretch.first],
            # A client that has desynced for good gets no frames to compare, and is only watched.
            stretch=stretch.numbers if track.is_followed else (),
            is_in_episode=track.parting is not None and not runs_ahead,
        )

    def _stretches_of(self, client: str) -> Iterator[_Stretch]:
        """Yield a client's frames in stretches that compare alike, so that one stands for each.

        The survey, a quick first pass, has given each frame a mark: false if it agrees with the
        server, and equal where the same parts differ. This ends once the scan is done with the
        client.
        """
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
                if longest == BLIP + 1 and self._is_in_sync_past(client, run_start):
                    # These frames were cut short in case a desync began, but their difference has
                    # proved harmless. So one comparison can stand for all the rest.
                    longest = None

    def _is_in_sync_past(self, client: str, number: int) -> bool:
        """Return whether a client has been compared as far as frame `number`, and is now in sync.

        If so, what a quick first pass saw differ in that frame is harmless, and the frames that
        look the same can be skipped.
        """
        track = self._tracks[client]
        # `parting` is the client's current desync, if it has one.
        return bool(track.compared) and track.compared[-1] >= number and track.parting is None

    def _longest_stretch(self, client: str, differs: bool) -> int | None:
        """Return how many like frames in a row one comparison may stand for, or None for no limit.

        `differs` says that a quick first pass saw the client differ from the server in them.
        Without --all, such frames are needed only until the desync has gone on for more than `BLIP`
        frames, and so counts as lasting.
        """
        # The switch that turns off all speed-ups makes every frame count for itself.
        if not shortcuts.enabled:
            return 1
        if not differs:
            return None
        # A baseline, the user's file of accepted findings, excuses one frame's at a time.
        if self._has_baseline:
            return 1
        return None if self._tracks[client].follows_to_end else BLIP + 1
