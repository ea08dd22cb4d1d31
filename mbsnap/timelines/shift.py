"""Finds out whether a client is merely some frames ahead of the server, or behind it."""

import gc
from bisect import bisect_left
from itertools import islice

from mbsnap.commands.settings import Settings
from mbsnap.comparison.comparer import Comparer, Policy
from mbsnap.comparison.diagnosis import is_clock
from mbsnap.errors import MbsnapError
from mbsnap.findings import Diagnosis, Finding
from mbsnap.massbattle.compare import compare_payloads
from mbsnap.results import Episode
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.frames import side_by_side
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


def diagnose_shift(match: Match, episode: Episode, settings: Settings) -> Diagnosis | None:
    if episode.length == 1 and episode.healed_at is not None:
        return None
    peer, frame, findings = episode.client, episode.first_frame, episode.findings
    ours, servers = match.numbers[peer], match.numbers[match.server]

    opened: dict[str, Snapshot] = {}  # the client's frames, each of which meets several

    def clocks(number: int, shift: int) -> list[Finding] | None:
        """The ticks that differ, or None if anything else does."""
        gc.collect(0)
        shifted = match.frames[match.server][number + shift + match.shift]
        mine, theirs = side_by_side(match.frames[peer][number], shifted, episode.checkpoint)
        try:
            if mine.has_values and theirs.has_values:
                if mine.name not in opened:
                    opened[mine.name] = mine.open(settings, lazy_from=0)
                server = theirs.open(settings, lazy_from=0)
                comparer = Comparer(opened[mine.name], server, settings.comparison, _Impatient())
                compare_payloads(comparer)
                comparer.settle()
                found = comparer.log.finish()
            else:
                found = mine.compare(theirs, settings, lambda one: one.open(settings)).findings
        except (_Differs, MbsnapError):
            return None
        return None if any(map(_is_state, found)) else list(filter(is_clock, found))

    def on_server(number: int) -> bool:
        return match.has(match.server, number)

    ticks = [(one.details["client"], one.details["server"]) for one in findings if is_clock(one)]
    leads = [one - other for one, other in ticks if type(one) is type(other) is int]
    is_first = frame == match.shared[peer][0]
    # After frames that matched, a peer can only have stalled or skipped.
    reach = _REACH if is_first and not match.frames[peer][frame].is_large() else 1
    at = bisect_left(servers, frame)
    near = sorted((one - frame for one in servers[max(at - reach, 0) : at + reach + 1]), key=abs)
    only_ticks = not any(map(_is_state, findings))
    for shift in dict.fromkeys(leads if only_ticks else leads + near):
        if not shift or not on_server(frame + shift):
            continue
        if (differing := clocks(frame, shift)) is None or (only_ticks and differing):
            continue
        # One frame may agree by chance, as when a single change comes late.
        after = islice(ours, bisect_left(ours, frame) + 1, None)
        later = list(islice((one for one in after if on_server(one + shift)), 2))
        if any(clocks(one, shift) is None for one in later) or not (later or is_first):
            continue
        if later and on_server(later[0]) and clocks(later[0], 0) == []:
            continue
        total, count = match.shift + shift, 1 + len(later)
        flags = " ".join([f"--shift {total}", *(f"--ignore {one.path}" for one in differing)])
        sum_ = f"N {'-' if total < 0 else '+'} {abs(total)}"
        message = (
            f"the client's frame N is the server's {sum_}, in {plural(count, 'frame')} "
            f"from {frame}; pass {flags}"
        )
        return Diagnosis("frame-shift", count, message, {"shift": total})
    return None
