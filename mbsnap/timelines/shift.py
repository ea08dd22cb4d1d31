"""Finds out whether a client is merely some frames ahead of the server, or behind it."""

import gc
from bisect import bisect_left
from functools import cache

from mbsnap.commands.settings import Settings
from mbsnap.comparison.comparer import Comparer, Policy
from mbsnap.comparison.diagnosis import is_clock
from mbsnap.errors import MbsnapError
from mbsnap.findings import Diagnosis, Finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.massbattle.compare import compare_payloads
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.match import Match
from mbsnap.values.declared import Member
from mbsnap.values.model import Struct, Value
from mbsnap.values.paths import Path
from mbsnap.wording import plural

_REACH = 10  # of the server's frames in each direction, unless they are large


class _Differs(Exception):
    pass


class _Impatient(Policy):
    """Stops at the first error in anything but the tick."""

    def member(
        self,
        comparer: Comparer,
        a: Value | None,
        b: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        comparer.member(a, b, member, path)
        if any(map(_is_state, comparer.log.findings[-1:])):
            raise _Differs


def _is_state(found: Finding) -> bool:
    return found.severity == "error" and not is_clock(found)


def diagnose_shift(
    match: Match, peer: str, frame: int, findings: list[Finding], settings: Settings
) -> Diagnosis | None:
    """`findings` are those of the first frame at which this client differs."""
    frames, servers = match.clients[peer], sorted(match.server)

    @cache
    def client(number: int) -> Snapshot:
        return frames[number].open(settings, lazy_from=0)

    def clocks(number: int, shift: int) -> list[Finding] | None:
        """The ticks that differ, or None if anything else does."""
        gc.collect(0)
        try:
            server = match.server[number + shift].open(settings, lazy_from=0)
            comparer = Comparer(client(number), server, settings.comparison, _Impatient())
            compare_payloads(comparer)
            comparer.settle()
        except (_Differs, MbsnapError):
            return None
        found = comparer.log.finish()
        return None if any(map(_is_state, found)) else list(filter(is_clock, found))

    ticks = [(one.details["client"], one.details["server"]) for one in findings if is_clock(one)]
    leads = [ours - theirs for ours, theirs in ticks if type(ours) is type(theirs) is int]
    is_first = frame == min(frames.keys() & match.server.keys())
    # After frames that matched, a peer can only have stalled or skipped.
    reach = _REACH if is_first and frames[frame].size < LAZY_FROM else 1
    at = bisect_left(servers, frame)
    near = sorted((one - frame for one in servers[max(at - reach, 0) : at + reach + 1]), key=abs)
    only_ticks = not any(map(_is_state, findings))
    for shift in dict.fromkeys(leads if only_ticks else leads + near):
        if not shift or frame + shift not in match.server:
            continue
        if (differing := clocks(frame, shift)) is None or (only_ticks and differing):
            continue
        # One frame may agree by chance, as when a single change comes late.
        later = [one for one in sorted(frames) if one > frame and one + shift in match.server][:2]
        if any(clocks(one, shift) is None for one in later) or not (later or is_first):
            continue
        if later and later[0] in match.server and clocks(later[0], 0) == []:
            continue
        total, count = match.shift + shift, 1 + len(later)
        flags = " ".join([f"--shift {total}", *(f"--ignore {one.path}" for one in differing)])
        sum_ = f"N {'-' if total < 0 else '+'} {abs(total)}"
        message = (
            f"the client's frame N is the server's {sum_}, in {plural(count, 'frame')} "
            f"from {frame}; pass {flags}"
        )
        return Diagnosis("frame-shift", count, message, {"shift": total}, frames[frame].name)
    return None
