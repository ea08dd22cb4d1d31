"""The frames around the start of an episode, as far as the peers hold their values."""

import gc
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from mbsnap.diagnoses.frame_values import FrameValues
from mbsnap.errors import MbsnapError
from mbsnap.matches.frames import Capture, all_in_common
from mbsnap.matches.match import Match
from mbsnap.results.episodes import Episode
from mbsnap.settings.run import Settings
from mbsnap.values.paths import Path

_LONGEST_DELAY = 8  # ticks, after which a change no longer counts as the same one
_Seen = TypeVar("_Seen")


class NearbyFrames:
    """Opens the frames around an episode's start. None is kept, since each may be a whole world."""

    def __init__(self, episode: Episode, match: Match, settings: Settings) -> None:
        """Prepare to open the frames of `match` around a desync, under the user's `settings`."""
        self._episode, self._match, self._settings = episode, match, settings

    def before(self, paths: list[Path] | None) -> FrameValues | None:
        """Return the last state on which the peers agreed, or None if neither holds its values.

        It may have only the members at `paths`, and has them all if that is None.
        """
        for capture in self._last_agreed:
            with suppress(MbsnapError):  # the scan has not needed to read it, so it may be damaged
                return self._opened(capture, paths)
        return None

    def servers_first(self, paths: list[Path]) -> FrameValues:
        """Return the server's state as the desync begins, or raise MbsnapError if it has no values.

        It may have only the members at `paths`.
        """
        episode = self._episode
        _, server = self._match.captures(episode.client, episode.first_frame, episode.checkpoint)
        return self._opened(server, paths)

    def from_the_start(
        self, paths: list[Path] | None, look: Callable[[FrameValues, FrameValues], _Seen]
    ) -> Iterator[tuple[int, _Seen]]:
        """Yield the desync's first frame and the next few, by number, with what `look` sees.

        That gets the client's frame and the server's, and must keep neither. They may have only
        the members at `paths`, and have them all if that is None. The frames end where a peer
        lacks the values, or before a resync, which brings the client all that it lacks.
        """
        episode, match = self._episode, self._match
        end = episode.first_frame + _LONGEST_DELAY + 1
        if episode.circumstances.next_resync is not None:
            end = min(end, episode.circumstances.next_resync)
        if episode.healed_at is not None:  # one frame more shows what is usual
            end = min(end, episode.healed_at + 2)
        shared = match.shared[episode.client]
        for number in shared[bisect_left(shared, episode.first_frame) : bisect_left(shared, end)]:
            gc.collect(0)  # frees the last frame's snapshots
            try:
                ours, theirs = match.captures(episode.client, number, episode.checkpoint)
                seen = look(self._opened(ours, paths), self._opened(theirs, paths))
            except MbsnapError:  # it has only checksums, or cannot be read
                return
            yield number, seen

    @cached_property
    def _last_agreed(self) -> list[Capture]:
        """Return the server's and the client's last state before the desync, if they have values.

        That is at the checkpoint before the one that differs, or else in the last frame that
        matches.
        """
        episode, match = self._episode, self._match
        if episode.circumstances.is_in_a_restore:  # so the server still has what both had
            _, server = match.captures(episode.client, episode.first_frame, episode.checkpoint)
            return [server] if server.has_values else []
        number: int | None = episode.first_frame
        shared = all_in_common(*match.pair(episode.client, episode.first_frame))
        earlier = shared[: shared.index(episode.checkpoint)] if episode.checkpoint in shared else []
        if not earlier and (number := episode.matched_at) is not None:
            earlier = all_in_common(*match.pair(episode.client, number))
        if number is None or not earlier:
            return []
        ours, theirs = match.captures(episode.client, number, earlier[-1])
        return [capture for capture in (theirs, ours) if capture.has_values]

    def _opened(self, capture: Capture, paths: list[Path] | None) -> FrameValues:
        """Return a peer's state, to look up `paths` in, or any path if that is None."""
        return FrameValues(
            capture.open_to_look_up(self._settings, paths), self._settings.comparison
        )
