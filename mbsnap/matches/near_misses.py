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

_FIRST_SAMPLES, _SPREAD_SAMPLES = 20, 200  # of the lines that fit, to learn how they are written
_GROUPS = "frame", "hexframe", "name", "checksum"
_LABEL = re.compile(r"[A-Za-z_]*[^A-Za-z_]*$")
_LONGEST_LABEL = 80  # characters
_VALUE = re.compile(r"[=\d]")
_PROSE = re.compile(r"\b[A-Za-z]+,? [A-Za-z]+\b(?![=:])")  # two plain words in a row
_NUMBER = {  # by base
    10: re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+\b|\d{1,18}"),
    16: re.compile(r"(?:0x)?[0-9a-fA-F]{1,16}"),
}
_NOTHING = "(?!)"  # a regular expression that never matches


class _Form(NamedTuple):
    """How some lines that fit are written."""

    start: str  # a regular expression for all that stands before the first group
    label: str  # what stands before the last group, such as `Sum=`, if there are several groups
    both_labels: str  # a regular expression for `Tick=7 Sum=`, if both labels are words
    starts_with_frame: bool


class _LoggedTicks:
    """The ticks at which a log has checksums. They are only sorted if a line is in doubt."""

    def __init__(self, ticks: Sequence[int]) -> None:
        """Keep the ticks of a log's checksums, in any order, to tell later where one is missing."""
        self._as_read = ticks

    @cached_property
    def _ticks(self) -> list[int]:
        """Return the distinct ticks at which a log has checksums, in rising order.

        A gap among them suggests a checksum line that the user's pattern has missed.
        """
        return sorted(set(self._as_read))

    @cached_property
    def _usual_step(self) -> int:
        """Return how many ticks usually lie between a log's checksums, to spot a longer gap."""
        gaps = [later - earlier for earlier, later in pairwise(self._ticks)]
        return median_low(gaps) if gaps else 1

    def is_due(self, tick: int) -> bool:
        """Return whether a checksum is overdue at `tick`, going by the log's usual spacing.

        If the log has one every 10 ticks, and has 20 and 40, then one is due from 30 to 39. A line
        about such a tick which --line-pattern does not fit may be the missing checksum.
        """
        earlier = bisect_right(self._ticks, tick)
        if earlier == 0:
            return False
        since = tick - self._ticks[earlier - 1]
        if earlier == len(self._ticks):  # a game may say something in a tick that it never ends
            return since > self._usual_step
        return since >= self._usual_step


def near_misses(
    lines: Sequence[str],
    by_line: Sequence[Sized],
    regex: re.Pattern[str],
    ticks: Sequence[int],
    base: int,
) -> Iterator[int]:
    """Yield the indexes of a log's lines that may hold a checksum which `regex` missed.

    `regex` is the user's --line-pattern. Skipped lines could hide a desync, so the user is told of
    them. `by_line` has the regex's matches in each of `lines`, and `ticks` has the frame numbers
    that were read. `base` is the number base, such as 10, in which the log writes those.
    """
    # Learn from some matching lines how they are worded: their start, and labels like `Sum=`. A
    # line that is worded alike and does not match is suspect.
    fitting = list(compress(lines, by_line))
    samples = [*fitting[:_FIRST_SAMPLES], *fitting[:: len(fitting) // _SPREAD_SAMPLES + 1]]
    forms = list(dict.fromkeys(map(_form_of, filter(None, map(regex.search, samples)))))
    yield from _with_a_further_checksum(lines, by_line, fitting, forms[0].label)
    if len(fitting) == len(lines) - 1 and not by_line[-1]:
        return  # every whole line fits, as in a log that has nothing but checksums

    begins_alike = re.compile("|".join(dict.fromkeys(f"^{form.start}" for form in forms))).match
    both_labels = dict.fromkeys(form.both_labels for form in forms if form.both_labels)
    has_both_labels = re.compile("|".join(both_labels) or _NOTHING).search
    logged = _LoggedTicks(ticks)
    # A crash may have cut off the last line, which is empty otherwise.
    unfitting = compress(range(len(lines) - 1), map(not_, by_line))
    for position in unfitting:
        line = lines[position]
        if has_both_labels(line) or (
            begins_alike(line) and any(_is_meant_as(form, line, logged, base) for form in forms)
        ):
            yield position


def _with_a_further_checksum(
    lines: Sequence[str], by_line: Sequence[Sized], fitting: list[str], label: str
) -> Iterator[int]:
    """Yield the index of each log line with more checksums than --line-pattern has read.

    `label` is the text that precedes a checksum, such as `Sum=`, and `by_line` has the pattern's
    matches in each of `lines`. A line is yielded if it has some matches, but more labels. `fitting`
    is all the lines with a match. Counting their labels in one go usually shows that no line has
    too many.
    """
    if not _has_a_word(label) or "\n".join(fitting).count(label) <= sum(map(len, by_line)):
        return
    for position, matches in enumerate(by_line):
        if matches and lines[position].count(label) > len(matches):
            yield position


def _is_meant_as(form: _Form, line: str, logged: _LoggedTicks, base: int) -> bool:
    """Return whether a log line that --line-pattern misses seems meant as a checksum line.

    The user is told of such lines. `form` is the wording of lines that do fit, and the line must
    begin alike. It must also have their label, such as `Sum=`, or else a value in a tick whose
    checksum is missing. `logged` has the ticks that do have checksums. `base` is 10, or 16 if the
    log writes ticks in hex.
    """
    start = re.match(form.start, line)
    if not start:
        return False
    rest = line[start.end() :].lstrip()
    tick = _NUMBER[base].match(rest) if form.starts_with_frame else None
    if not (tick or _has_a_word(start[0])):  # any line begins like that
        return False
    if re.search(_with_any_numbers(form.label), rest):
        return True
    if not tick or _PROSE.search(rest, tick.end()) or not _VALUE.search(rest, tick.end()):
        return False
    return logged.is_due(int(re.sub(r"\W", "", tick[0]), base))


def _form_of(match: re.Match[str]) -> _Form:
    """Return the wording of a log line that --line-pattern fits: its start, and labels like `Sum=`.

    Lines that are worded alike and do not fit can then be reported as checksums that were missed.

    `match` is the pattern's match on that line, whose groups locate the frame and the checksum.
    """
    groups = [group for group in _GROUPS if group in match.re.groupindex and match[group]]
    if not groups:
        return _Form(_NOTHING, label="", both_labels="", starts_with_frame=False)
    groups.sort(key=match.start)
    line = match.string
    before_first = line[: match.start(groups[0])]
    before_last = line[match.end(groups[-2]) : match.start(groups[-1])] if len(groups) > 1 else ""
    first_label, label = _label_at_the_end_of(before_first), _label_at_the_end_of(before_last)
    both_labels = ""
    if _has_a_word(first_label) and _has_a_word(label):
        both_labels = rf"{_with_any_numbers(first_label)}\s*\d.*{_with_any_numbers(label)}"
    return _Form(_with_any_numbers(before_first), label, both_labels, groups[0].endswith("frame"))


def _label_at_the_end_of(text: str) -> str:
    """Return a text's last word and what follows that, such as `Sum=`.

    The text stands before a value in a log line, so this is the label by which to spot similar
    lines.
    """
    label = _LABEL.search(text[-_LONGEST_LABEL:])
    return label[0] if label else ""


def _has_a_word(text: str) -> bool:
    """Return whether a text has any letter, and so says more than punctuation does.

    Only such a label, like `Sum=` and unlike `: `, can mark a log line as one with a checksum.
    """
    return any(map(str.isalpha, text))


def _with_any_numbers(text: str) -> str:
    """Return a regular expression for this text with any other numbers, as in a time stamp.

    It finds log lines that are worded like a known checksum line.
    """
    return r"\s*\d+".join(map(re.escape, re.split(r"\s*\d+", text)))
