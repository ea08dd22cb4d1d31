"""Finds the lines of a log that may hold a checksum which the line pattern does not read.

Where `LogSync: Tick=999 Sum=CD0091F2` fits, these are near misses:

    LogSync: Tick=1,000 Sum=DAB98194      it begins alike, and has `Sum=` too
    LogSync: Warning: Tick=1000 Sum=-5    it has both labels
    LogSync: Tick=1001 Crc=11E55231       it begins alike, has a value, and that tick was due
    LogSync: Tick=999 Sum=CD00 Sum=91F2   it fits once, and has `Sum=` twice

But `LogSync: Tick=1001 connection lost` is none.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence, Sized
from functools import cached_property
from itertools import compress, pairwise
from operator import not_
from statistics import median_low
from typing import NamedTuple

_SAMPLES = 200  # of the lines that fit
_GROUPS = "frame", "hexframe", "name", "checksum"
_LABEL = re.compile(r"[A-Za-z_]*[^A-Za-z_]*$")
_VALUE = re.compile(r"[=\d]")
_PROSE = re.compile(r"\b[A-Za-z]+,? [A-Za-z]+\b(?![=:])")
_NUMBER = {
    10: re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+\b|\d{1,18}"),
    16: re.compile(r"(?:0x)?[0-9a-fA-F]{1,16}"),
}


class _Form(NamedTuple):
    """How some lines that fit are written."""

    start: str  # a regular expression for all that stands before the first group
    label: str  # what stands before the last group, such as `Sum=`, if there are several groups
    both_labels: str  # a regular expression for `Tick=7 Sum=`, if both labels are words
    starts_with_frame: bool


def near_misses(
    lines: Sequence[str],
    by_line: Sequence[Sized],
    regex: re.Pattern[str],
    ticks: Sequence[int],
    base: int,
) -> Iterator[int]:
    """Yield the positions of the near misses, given each line's matches and the ticks in those."""
    matched = list(compress(lines, by_line))
    samples = [*matched[:20], *matched[:: len(matched) // _SAMPLES + 1]]
    forms = list(dict.fromkeys(_form(match) for line in samples if (match := regex.search(line))))
    yield from _with_a_further_checksum(lines, by_line, matched, forms[0].label)

    is_suspect = re.compile("|".join(dict.fromkeys(f"^{form.start}" for form in forms))).match
    both_labels = dict.fromkeys(form.both_labels for form in forms if form.both_labels)
    has_both_labels = re.compile("|".join(both_labels) or "(?!)").search
    schedule = _Schedule(ticks)
    # A crash may have cut off the last line, which is empty otherwise.
    for at in compress(range(len(lines) - 1), map(not_, by_line)):
        line = lines[at]
        if has_both_labels(line) or (
            is_suspect(line)
            and any(_fails_after_its_start(line, form, schedule, base) for form in forms)
        ):
            yield at


def _with_a_further_checksum(
    lines: Sequence[str], by_line: Sequence[Sized], matched: list[str], label: str
) -> Iterator[int]:
    """Yield the lines that fit, and have a checksum's label more often than they fit."""
    if any(map(str.isalpha, label)) and "\n".join(matched).count(label) > sum(map(len, by_line)):
        for at, matches in enumerate(by_line):
            if matches and lines[at].count(label) > len(matches):
                yield at


def _fails_after_its_start(line: str, form: _Form, schedule: "_Schedule", base: int) -> bool:
    if not (lead := re.match(form.start, line)):
        return False
    rest = line[lead.end() :].lstrip()
    number = _NUMBER[base].match(rest) if form.starts_with_frame else None
    if not (number or any(map(str.isalpha, lead[0]))):  # any line begins like that
        return False
    if re.search(_loosely(form.label), rest):
        return True
    if not number or _PROSE.search(rest, number.end()) or not _VALUE.search(rest, number.end()):
        return False
    return schedule.is_due(int(re.sub(r"\W", "", number[0]), base))


def _form(match: re.Match[str]) -> _Form:
    groups = (group for group in _GROUPS if group in match.re.groupindex and match[group])
    in_order = sorted(groups, key=match.start)
    if not in_order:
        return _Form("(?!)", "", "", False)
    before_last = (
        match.string[match.end(in_order[-2]) : match.start(in_order[-1])] if in_order[1:] else ""
    )
    before_first = match.string[: match.start(in_order[0])]
    first_label, label = map(_label_at_the_end_of, (before_first, before_last))
    both_labels = ""
    if all(any(map(str.isalpha, text)) for text in (first_label, label)):
        both_labels = rf"{_loosely(first_label)}\s*\d.*{_loosely(label)}"
    return _Form(_loosely(before_first), label, both_labels, in_order[0].endswith("frame"))


def _label_at_the_end_of(text: str) -> str:
    """Return its last word and what follows that, such as `Sum=`."""
    label = _LABEL.search(text[-80:])
    return label[0] if label else ""


def _loosely(text: str) -> str:
    """Return a regular expression for this text with any other numbers, as in a time stamp."""
    return r"\s*\d+".join(map(re.escape, re.split(r"\s*\d+", text)))


class _Schedule:
    """The ticks at which a log has checksums."""

    def __init__(self, ticks: Sequence[int]) -> None:
        self._as_read = ticks

    @cached_property
    def _ticks(self) -> list[int]:
        return sorted(set(self._as_read))

    @cached_property
    def _step(self) -> int:
        gaps = [later - earlier for earlier, later in pairwise(self._ticks)]
        return median_low(gaps) if gaps else 1

    def is_due(self, tick: int) -> bool:
        """Return whether a checksum should have come by this tick, and has not."""
        at = bisect_right(self._ticks, tick)
        if at == 0:
            return False
        since = tick - self._ticks[at - 1]
        # A game may well say something in the tick that it does not finish.
        return since > self._step if at == len(self._ticks) else since >= self._step
