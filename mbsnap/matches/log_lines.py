"""Reads checksums from the lines of a game's log, by the user's pattern."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from operator import itemgetter

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.inputs.frame_names import compiled
from mbsnap.matches.logged import Log
from mbsnap.matches.near_misses import near_misses
from mbsnap.wording import cut, plural, quoted

EXAMPLE = r'"Tick=(?P<frame>\d+) Sum=(?P<checksum>\w+)"'
_LEADING_FLAGS = re.compile(r"\A(?:\(\?[a-zA-Z]+\))+")
# What follows a match that stops in the middle of a number or word, as \d+ does in 12AB or 1.5.
_REST = r"(?=(?P<rest_of_word>\w|\.\d|,\d{3}\b|-[0-9a-fA-F]{4})|)"

Groups = tuple[str, ...]  # what each group took in one match


class LinePattern:
    """The user's pattern, and where its groups are among a match's."""

    def __init__(self, text: str) -> None:
        """Compile --line-pattern, the user's regular expression for checksum lines in a game's log.

        A group is appended that notices when a match stops in the middle of a number or word. Raise
        MbsnapError if it lacks a group for the frame or the checksum.
        """
        given = compiled(text, "--line-pattern")
        clocks = {"frame", "hexframe"} & set(given.groupindex)
        if len(clocks) != 1 or "checksum" not in given.groupindex:
            cause = f"needs the groups frame (or hexframe) and checksum, as in {EXAMPLE}"
            raise MbsnapError(f"--line-pattern {cause}")
        [self.clock] = clocks  # the name of the group with the tick
        self.base = 16 if self.clock == "hexframe" else 10
        body = _LEADING_FLAGS.sub("", text)
        if given.flags & re.VERBOSE:
            body += "\n"  # in case it ends in a comment
        self.regex = re.compile(f"(?:{body}){_REST}", given.flags)

    def cells(self, group: str, matches: Sequence[Groups]) -> list[str]:
        """Return what a named group of --line-pattern, such as "checksum", took in each match.

        `matches` are tuples from `findall` over a log. The text is empty where the group took no
        part.
        """
        return list(map(itemgetter(self.regex.groupindex[group] - 1), matches))


def read_lines(text: str, pattern: LinePattern, log: Log) -> None:
    """Read the checksums from a game log's `text` into `log`, by the user's --line-pattern.

    Each name of a checksum becomes a column of values by tick, and every match in a line counts.
    Lines that may hold a checksum which the pattern does not read are reported in the log's
    findings.
    """
    lines = text.split("\n")
    # A last line that was cut off matters only if it holds a checksum.
    log.is_cut &= bool(pattern.regex.search(lines[-1]))
    by_line = list(map(pattern.regex.findall, lines))
    matches = list(chain.from_iterable(by_line))
    if not matches:
        return
    skipped, ticks = _ticks(pattern.cells(pattern.clock, matches), pattern.base)
    sums = pattern.cells("checksum", matches)
    if early := len(list(filter(None, sums[:skipped]))):
        log.caveats.append(f"{plural(early, 'checksum')} in {log.file} came before any frame")
    del sums[:skipped]

    def line_of(row: int) -> int:
        """Return the log's line number for the checksum at index `row`, for an error message."""
        return bisect_right(list(accumulate(map(len, by_line))), skipped + row) + 1

    if "name" in pattern.regex.groupindex:
        rows_by_name = defaultdict(list)
        for row, name in enumerate(pattern.cells("name", matches[skipped:])):
            rows_by_name[name or "checksum"].append(row)
        for name, rows in rows_by_name.items():
            log.add_rows(name, ticks, sums, line_of, rows)
    else:
        log.add_column("checksum", ticks, sums, line_of)

    unread = set(near_misses(lines, by_line, pattern.regex, ticks, pattern.base))
    # This group, which mbsnap adds, shows that a match stopped within a number or word.
    if any(pattern.cells("rest_of_word", matches)):
        unread.update(_lines_cut_short(lines, by_line, pattern))
    if unread:
        log.findings.append(_not_read(sorted(unread), lines, log.file))


def _ticks(frames: list[str], base: int) -> tuple[int, list[int]]:
    """Return how many of a log's first matches have no frame, and the frames of the rest.

    `frames` has the text of the frame (tick) number in each match of --line-pattern, in `base` 10
    or 16. A match whose text is empty belongs to the frame of the match before it. Raise
    MbsnapError for a text that is no number.
    """
    skipped = next((row for row, frame in enumerate(frames) if frame), len(frames))
    if not all(frames):
        frames = frames[skipped:]
        for row, frame in enumerate(frames):
            frames[row] = frame or frames[row - 1]
    try:
        if base == 10:  # `map` is quicker, over a million lines
            return skipped, list(map(int, frames))
        return skipped, [int(frame, base) for frame in frames]
    except ValueError:
        wrong = next(frame for frame in frames if not _is_number(frame, base))
        hint = "; name the group hexframe if that is hexadecimal" if _is_number(wrong, 16) else ""
        cause = f"the line pattern takes {quoted(wrong)[:80]} for a frame{hint}"
        raise MbsnapError(cause) from None


def _is_number(text: str, base: int) -> bool:
    """Return whether a text is a whole number in this base.

    When a log's frame numbers cannot all be parsed, this finds the bad one for the error message.
    It also tells whether that one would parse as hexadecimal.
    """
    try:
        int(text, base)
    except ValueError:
        return False
    return True


def _lines_cut_short(
    lines: list[str], by_line: list[list[Groups]], pattern: LinePattern
) -> Iterator[int]:
    """Yield the indexes of log lines where --line-pattern takes just part of a frame or checksum.

    `by_line` has the pattern's matches in each line. Example: a group for decimal digits takes `12`
    of `Sum=12AB`, and would miss a change in `AB`.
    """
    for position, matches in enumerate(by_line):
        if not any(groups[-1] for groups in matches):  # the last group is rest_of_word
            continue
        for match in pattern.regex.finditer(lines[position]):
            ends = match.end("checksum"), match.end(pattern.clock)
            if match["rest_of_word"] and match.end() in ends:
                yield position
                break


def _not_read(positions: list[int], lines: list[str], file: str) -> Finding:
    """Return the report that --line-pattern may have missed checksums in the log `file`.

    `positions` are the indexes of the doubtful `lines`. The first is quoted, to help mend the
    pattern.
    """
    first = positions[0]
    more = f" and {len(positions) - 1:,} more" if len(positions) > 1 else ""
    message = (
        f"the line pattern does not read all of line {first + 1}{more}, which may hold a checksum: "
        f"{quoted(cut(lines[first].strip(), 120))}; change --line-pattern to fit"
    )
    return finding("not-compared", file, "", message, line=first + 1, count=len(positions))
