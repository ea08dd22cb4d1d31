"""Reads checksums from the lines of a game's log, by the user's pattern."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import itemgetter

from mbsnap.errors import MbsnapError
from mbsnap.findings import finding
from mbsnap.inputs.frame_names import compiled
from mbsnap.matches.logged import Log
from mbsnap.matches.near_misses import near_misses
from mbsnap.wording import cut, plural, quoted

EXAMPLE = r'"Tick=(?P<frame>\d+) Sum=(?P<checksum>\w+)"'
_LEADING_FLAGS = re.compile(r"\A(?:\(\?[a-zA-Z]+\))+")
# What follows a match that stops in the middle of a number or word, as \d+ does in 12AB or 1.5.
_REST = r"(?=(?P<rest_of_word>\w|\.\d|,\d{3}\b|-[0-9a-fA-F]{4})|)"

Found = tuple[str, ...]  # the groups of one match


class LinePattern:
    """The user's pattern, and where its groups are among a match's."""

    def __init__(self, text: str) -> None:
        given = compiled(text, "--line-pattern")
        clocks = {"frame", "hexframe"} & set(given.groupindex)
        if len(clocks) != 1 or "checksum" not in given.groupindex:
            cause = f"needs the groups frame (or hexframe) and checksum, as in {EXAMPLE}"
            raise MbsnapError(f"--line-pattern {cause}")
        [self.clock] = clocks
        self.base = 16 if self.clock == "hexframe" else 10
        end = "\n" if given.flags & re.VERBOSE else ""  # of a comment
        self.regex = re.compile(f"(?:{_LEADING_FLAGS.sub('', text)}{end}){_REST}", given.flags)

    def cells(self, group: str, matches: Sequence[Found]) -> list[str]:
        """Return what a group took in each match, which is empty where it took no part."""
        return list(map(itemgetter(self.regex.groupindex[group] - 1), matches))


def read_lines(text: str, pattern: LinePattern, log: Log) -> None:
    """Add a column to the log for each name of a checksum. Every match in a line counts."""
    lines = text.split("\n")
    log.is_cut &= bool(pattern.regex.search(lines[-1]))
    by_line = list(map(pattern.regex.findall, lines))
    if not (matches := list(chain.from_iterable(by_line))):
        return
    first, ticks = _ticks(pattern.cells(pattern.clock, matches), pattern.base)
    sums = pattern.cells("checksum", matches)
    if early := sum(map(bool, sums[:first])):
        log.caveats.append(f"{plural(early, 'checksum')} in {log.file} came before any frame")
    del sums[:first]

    def line_of(row: int) -> int:
        return bisect_right(list(accumulate(map(len, by_line))), first + row) + 1

    if "name" in pattern.regex.groupindex:
        rows = defaultdict(list)
        for row, name in enumerate(pattern.cells("name", matches[first:])):
            rows[name or "checksum"].append(row)
        for name, some in rows.items():
            log.add(name, ticks, sums, line_of, some)
    else:
        log.add("checksum", ticks, sums, line_of)

    unread = set(near_misses(lines, by_line, pattern.regex, ticks, pattern.base))
    if any(pattern.cells("rest_of_word", matches)):
        unread.update(_cut_short(lines, by_line, pattern))
    if unread:
        _report(sorted(unread), lines, log)


def _ticks(frames: list[str], base: int) -> tuple[int, list[int]]:
    """Return how many matches come before any frame, and the last frame seen at the rest."""
    first = next((at for at, frame in enumerate(frames) if frame), len(frames))
    if not all(frames):
        frames = frames[first:]
        for at, frame in enumerate(frames):
            frames[at] = frame or frames[at - 1]
    try:
        return first, list(map(int, frames)) if base == 10 else [int(at, base) for at in frames]
    except ValueError:
        wrong = next(frame for frame in frames if not _is_number(frame, base))
        hint = "; name the group hexframe if that is hexadecimal" if _is_number(wrong, 16) else ""
        raise MbsnapError(
            f"the line pattern takes {quoted(wrong)[:80]} for a frame{hint}"
        ) from None


def _is_number(text: str, base: int) -> bool:
    try:
        int(text, base)
    except ValueError:
        return False
    return True


def _cut_short(lines: list[str], by_line: list[list[Found]], pattern: LinePattern) -> list[int]:
    """Return the lines of whose frame or checksum the pattern takes only the start."""

    def stops_inside(match: re.Match[str]) -> bool:
        ends = match.end("checksum"), match.end(pattern.clock)
        return bool(match["rest_of_word"]) and match.end() in ends

    suspects = (at for at, found in enumerate(by_line) if any(groups[-1] for groups in found))
    return [at for at in suspects if any(map(stops_inside, pattern.regex.finditer(lines[at])))]


def _report(unread: list[int], lines: list[str], log: Log) -> None:
    line = unread[0] + 1
    more = f" and {len(unread) - 1:,} more" if len(unread) > 1 else ""
    message = (
        f"the line pattern does not read all of line {line}{more}, which may hold a checksum: "
        f"{quoted(cut(lines[unread[0]].strip(), 120))}; change --line-pattern to fit"
    )
    log.findings.append(
        finding("not-compared", log.file, "", message, line=line, count=len(unread))
    )
