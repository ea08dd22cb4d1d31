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

        `surveys` has, by client, a quick first pass over the frames. It shows which agree with the
        server and which differ in the same parts, so that one frame can stand for many. `tracks`
        has each client's results so far, which the caller keeps up to date. `sift` has the user's
        settings and any baseline, a file of accepted findings. `watch` has the paths of --watch,
        whose values the user wants to see.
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

        `stretch` is frames in a row in which that client agrees with the server, or differs in the
        same parts. Only the first is compared. The search for a cause is skipped if the client is
        known to be in a desync already. `runs_ahead` says that earlier frames may still be being
        compared, and then the search is never skipped.
        """
        track = self._tracks[stretch.client]
        return ClientTask(
            frame=self._match.frames[stretch.client][stretch.first],
            # A client that has desynced for good gets no frames to compare, and is only watched.
            stretch=stretch.numbers if track.is_followed else (),
            is_in_episode=track.parting is not None and not runs_ahead,
        )

    def _stretches_of(self, client: str) -> Iterator[_Stretch]:
        """Yield a client's frames in stretches, of which only the first frame needs comparing.

        A quick first pass, the survey, has given each frame a mark. The mark is false if the frame
        agrees with the server's, and two marks are equal if the same parts differ. A stretch is
        frames in a row with one mark. Stop as soon as the search for desyncs needs no more of this
        client's frames.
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
        """Return whether a client has been compared as far as frame `number`, and is in sync.

        A quick first pass marks the frames that seem to differ. If the client is in sync after the
        full comparison of frame `number`, the difference seen there was harmless. The following
        frames that look the same can then be skipped.
        """
        track = self._tracks[client]
        # `parting` is the client's current desync, if it has one.
        return bool(track.compared) and track.compared[-1] >= number and track.parting is None

    def _longest_stretch(self, client: str, differs: bool) -> int | None:
        """Return how many of a client's frames in a row may share one comparison's result.

        None means no limit. These are frames that a quick first pass could not tell apart, and
        `differs` says that it saw the client differ from the server in them. Without --all,
        differing frames are needed only until the desync has gone on for more than `BLIP` frames,
        and so counts as lasting.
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
