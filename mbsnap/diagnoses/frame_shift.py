"""Notices a client that is merely some frames ahead of the server, or behind it."""

import gc
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from mbsnap import shortcuts
from mbsnap.comparison.comparer import Comparer, Policy
from mbsnap.diagnoses.evidence import EpisodeEvidence, Sign
from mbsnap.diagnoses.member_roles import is_of_a_clock
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.massbattle.compare import compare_payloads
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import Member
from mbsnap.values.model import Struct, Value
from mbsnap.values.paths import Path
from mbsnap.wording import plural

_REACH = 10  # how many of the server's frames are tried in each direction, unless they are large
_CONFIRMING = 2  # further frames that must agree, since one may do so by chance


def frame_shift(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield the advice to pass --shift, if a client only numbers its frames differently.

    Example: the client dumps before it counts the tick, and the server after. The client's frames
    7, 8 and 9 are then the server's 8, 9 and 10. `evidence` has the episode, a run of frames in
    which the client differs, and the match, whose other frames are opened to test a shift.
    """
    episode = evidence.episode
    # One differing frame, after which the peers agree again, is no shift.
    if episode.length == 1 and episode.healed_at is not None:
        return
    # In a world that stands still, a command that runs late shifts all that follows from it.
    inputs = episode.circumstances.inputs
    if episode.matched_at is not None and inputs and inputs.unlike:
        return
    trial = _ShiftTrial(evidence)
    for shift in trial.likely_shifts():
        # None if the shifted frames differ in state, or else their differing tick counters.
        clocks = trial.differing_clocks(episode.first_frame, shift)
        if clocks is None or (clocks and trial.only_clocks_differ):
            continue
        if frames := trial.frames_that_confirm(shift):
            total = evidence.match.shift + shift
            flags = [f"--shift {total}", *(f"--ignore {clock.path}" for clock in clocks)]
            advice = f"pass {' '.join(flags)}"
            if episode.matched_at is not None:
                advice = f"look for a tick that was skipped or counted twice, or {advice}"
            message = (
                f"the client's frame N is the server's N {'-' if total < 0 else '+'} {abs(total)}, "
                f"in {plural(frames, 'frame')} from {episode.first_frame}; {advice}"
            )
            yield Sign(frames, message, {"shift": total})
            return


class _ShiftTrial:
    """Compares the frames at the start of an episode with the server's frames near them."""

    def __init__(self, evidence: EpisodeEvidence) -> None:
        """Prepare to test whether a client that differs is merely some frames off from the server.

        `evidence` has the run of frames in which it differs (the episode), and the match's other
        frames.
        """
        self._episode, self._match = evidence.episode, evidence.match
        self._settings = evidence.settings
        self._client, self._frame = self._episode.client, self._episode.first_frame
        self._is_first_shared = self._frame == self._match.shared[self._client][0]
        self._opened: dict[str, Snapshot] = {}  # the client's, each of which meets several
        self.only_clocks_differ = not any(map(_is_in_state, self._episode.findings))

    def likely_shifts(self) -> list[int]:
        """Return by how many frames the client may be off from the server, the likeliest first.

        Each is added to a client's frame to get the server's to try. Those that the snapshots' own
        tick counters suggest come first, and then the nearest frames.
        """
        clocks = filter(is_of_a_clock, self._episode.findings)
        shifts = [
            clock.client_value - clock.server_value
            for clock in clocks
            if type(clock.client_value) is int and type(clock.server_value) is int
        ]
        if not self.only_clocks_differ:
            # After frames that matched, a peer can only have stalled or skipped one.
            is_large = self._match.frames[self._client][self._frame].last.is_large()
            reach = _REACH if self._is_first_shared and not is_large else 1
            servers = self._match.numbers[self._match.server]
            middle = bisect_left(servers, self._frame)
            near = servers[max(middle - reach, 0) : middle + reach + 1]
            shifts += sorted((number - self._frame for number in near), key=abs)
        distinct = dict.fromkeys(shifts)
        return [shift for shift in distinct if shift and self._server_has(self._frame + shift)]

    def frames_that_confirm(self, shift: int) -> int:
        """Return how many frames show that the client's frame N is the server's N + `shift`.

        A client that is merely some frames ahead or behind looks like a desync. The caller has
        found that the first differing frame agrees under the shift, but that may be chance, so the
        next few are tried. Return 0 if one of those differs under the shift, or the first of them
        agrees without it too.
        """
        ours = self._match.numbers[self._client]
        following = islice(ours, bisect_left(ours, self._frame) + 1, None)
        comparable = (number for number in following if self._server_has(number + shift))
        later = list(islice(comparable, _CONFIRMING))
        if not later:
            return 1 if self._is_first_shared else 0
        if any(self.differing_clocks(number, shift) is None for number in later):
            return 0
        if self._server_has(later[0]) and self.differing_clocks(later[0], shift=0) == []:
            return 0  # a single change came late, and the peers are in step again
        return 1 + len(later)

    def differing_clocks(self, number: int, shift: int) -> list[Finding] | None:
        """Test whether the client's frame `number` equals the server's frame `shift` later.

        If so, return the differences in their tick counters, which may be none, and which the user
        would have to ignore. Return None if anything else differs, or a frame cannot be read.
        """
        gc.collect(0)  # frees the server's snapshot from the previous test
        try:
            findings = self._compare(number, shift)
        except (_StateDiffers, MbsnapError):
            return None
        if any(map(_is_in_state, findings)):
            return None
        return list(filter(is_of_a_clock, findings))

    def _compare(self, number: int, shift: int) -> list[Finding]:
        """Return how the client's frame `number` differs from the server's `shift` later.

        This tests whether the client is merely off by that many frames. So it may raise
        _StateDiffers to stop early, once more than a tick counter differs.
        """
        settings = self._settings
        ours, theirs = self._match.captures(self._client, number, self._episode.checkpoint, shift)
        # A frame may have only checksums, and then those are compared.
        if not (ours.has_values and theirs.has_values):
            return ours.compare(theirs, settings, lambda side: side.open(settings)).result.findings
        # Checksums may prove a difference without decoding either frame.
        if shortcuts.enabled and ours.surely_differs_in_entities(theirs, settings):
            raise _StateDiffers
        if ours.name not in self._opened:
            self._opened[ours.name] = ours.open(settings, lazy_from=0)
        server = theirs.open(settings, lazy_from=0)
        comparer = Comparer(self._opened[ours.name], server, settings.comparison, _Impatient())
        compare_payloads(comparer)
        comparer.settle()
        return comparer.log.finish()

    def _server_has(self, number: int) -> bool:
        """Return whether the server has the frame of that number, to try a client's against."""
        return self._match.has(self._match.server, number)


class _StateDiffers(Exception):
    """Raised to end a comparison once it is clear that two frames differ."""


class _Impatient(Policy):
    """Makes a comparer stop at its first error in anything but the tick, which saves time."""

    def member(
        self,
        comparer: Comparer,
        ours: Value | None,
        theirs: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        """Compare a struct's member, and raise _StateDiffers if more than a tick differs.

        One difference shows that two frames are unequal, so the rest need not be read. `comparer`
        is the running diff, which compares the member and logs what differs. `ours` is the client's
        value at `path` and `theirs` the server's, or None if missing. `member` is its declaration,
        and `holder`, the struct, is not used.
        """
        comparer.member(ours, theirs, member, path)
        findings = comparer.log.findings
        if findings and _is_in_state(findings[-1]):
            raise _StateDiffers


def _is_in_state(found: Finding) -> bool:
    """Return whether a reported difference is an error in the game's state, not just in its tick.

    Frames that differ only in their tick counters still show a client that is merely some frames
    off.
    """
    return found.severity == "error" and not is_of_a_clock(found)
