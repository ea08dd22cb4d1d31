"""Finds the lines of a log that were meant to fit the line pattern, and do not.

LogSync: Tick=999 Sum=CD0091F2      fits
LogSync: Tick=1,000 Sum=DAB98194    a near miss: it begins alike, and has `Sum=` too
LogSync: Tick=1001 Crc=11E55231     a near miss: it begins alike, and that tick was due
LogSync: Tick=998 unit 7 has died   none: that tick's checksum was read
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

_SAMPLES = 200  # of the lines that fit
_GROUPS = "frame", "hexframe", "name", "checksum"
_LABEL = re.compile(r"[A-Za-z_]*[^A-Za-z_]*$")
_NUMBER = {
    10: re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+\b|\d{1,18}"),
    16: re.compile(r"(?:0x)?[0-9a-fA-F]{1,16}"),
}


class _Form(NamedTuple):
    """How some lines that fit are written. Each part is a regular expression."""

    start: str  # all that stands before the first group
    label: str  # what stands before the last group, such as `Sum=`, if there are several groups
    starts_with_frame: bool


def near_misses(
    lines: Sequence[str],
    unmatched: Sequence[int],
    matched: Sequence[str],
    regex: re.Pattern[str],
    ticks: Sequence[int],
    base: int,
) -> Iterator[int]:
    """Yield those of the `unmatched` positions whose lines are near misses."""
    samples = [*matched[:20], *matched[:: len(matched) // _SAMPLES + 1]]
    forms = dict.fromkeys(_form(match) for line in samples if (match := regex.search(line)))
    starts = [(form, re.compile(form.start), re.compile(form.label)) for form in forms]
    begins_like_any = re.compile("|".join(dict.fromkeys(form.start for form in forms))).match
    schedule = None
    for at in unmatched:
        if not begins_like_any(line := lines[at]):
            continue
        schedule = schedule or _Schedule(ticks)
        for form, start, label in starts:
            if not (lead := start.match(line)):
                continue
            rest = line[lead.end() :].lstrip()
            number = _NUMBER[base].match(rest) if form.starts_with_frame else None
            has_words = any(map(str.isalpha, lead[0]))  # or else any line begins like it
            if not (has_words or number):
                continue
            is_due = number and schedule.is_due(int(re.sub(r"\W", "", number[0]), base))
            if label.search(rest) or is_due:
                yield at
                break


def _form(match: re.Match[str]) -> _Form:
    groups = (group for group in _GROUPS if group in match.re.groupindex and match[group])
    in_order = sorted(groups, key=match.start)
    if not in_order:
        return _Form("(?!)", "", False)
    before_last = (
        match.string[match.end(in_order[-2]) : match.start(in_order[-1])] if in_order[1:] else ""
    )
    label = _LABEL.search(before_last)
    start = _loosely(match.string[: match.start(in_order[0])])
    return _Form(start, _loosely(label[0] if label else ""), in_order[0].endswith("frame"))


def _loosely(text: str) -> str:
    """Return a regular expression for this text with any other numbers, as in a time stamp."""
    return r"\s*\d+".join(map(re.escape, re.split(r"\s*\d+", text)))


class _Schedule:
    """The ticks at which a log has checksums."""

    def __init__(self, ticks: Sequence[int]) -> None:
        self._ticks = sorted(set(ticks))
        gaps = [later - earlier for earlier, later in pairwise(self._ticks)]
        self._step = median_low(gaps) if gaps else 1

    def is_due(self, tick: int) -> bool:
        """Return whether a checksum should have come by this tick, and has not."""
        at = bisect_right(self._ticks, tick)
        if at == 0:
            return False
        since = tick - self._ticks[at - 1]
        # A game may well say something in the tick that it does not finish.
        return since > self._step if at == len(self._ticks) else since >= self._step
