"""Undoes what a spreadsheet does to the numbers in a table, or refuses where it cannot."""

import re
from itertools import compress

from mbsnap.errors import MbsnapError

_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[,.'\u2019\s][0-9]{3})+")  # 1,234,567
_MAYBE_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(?P<separator>[,.])[0-9]{3}")  # 1.234, or 1234?
_SURELY_GROUPED = re.compile(r"\W*[1-9][0-9]{0,2}(?P<separator>[,.])[0-9]{3}[,.][0-9]")
_WHOLE = re.compile(r"(?P<number>.*[0-9])[.,]00?")  # 17.00
_SCIENTIFIC = re.compile(r"-?[0-9](?:[.,][0-9]+)?E\+[0-9]+")  # 1.23E+18
_DIGITS_KEPT = 15  # of a number in a cell. The rest become zeros


def whole_number_in(cell: str) -> int | None:
    """Return the whole number in a cell, even if written as `1,200` or `1200.00`; or else None.

    This reads the ticks in a table of checksums that a spreadsheet has saved.
    """
    try:
        return int(cell if cell.isdecimal() else _ungrouped(_trimmed(cell)))
    except ValueError:
        return None


def as_the_game_wrote(cells: list[str], name: str, ticks: list[int]) -> list[str]:
    """Return a column of checksums without the quotes and separators a spreadsheet adds.

    They would otherwise read as a desync. `cells` has the column's text, one for each of `ticks`.
    Raise MbsnapError if the spreadsheet has rounded one. The column's `name` and the tick are for
    that error.
    """
    if "".join(cells).replace("-", "").isalnum():  # the usual case, in which nothing was added
        return cells
    # 1.234 may be a fraction, unless a number such as 1.234.567 shows what the point is for.
    separators = {sure["separator"] for sure in map(_SURELY_GROUPED.match, cells) if sure}
    sums = []
    for cell in map(_trimmed, cells):
        doubtful = _MAYBE_GROUPED.fullmatch(cell)
        is_fraction = doubtful and doubtful["separator"] not in separators
        sums.append(cell.replace(",", ".") if is_fraction else _ungrouped(cell))
    for tick, cell in compress(zip(ticks, sums, strict=True), map(_SCIENTIFIC.fullmatch, sums)):
        cause = f"a spreadsheet has rounded this checksum to {cell}; use the game's own file"
        raise MbsnapError(cause, place=f"{name} of frame {tick}")
    return sums


def refuse_if_altered(name: str, checksum: str, other: str, file: str) -> None:
    """Raise MbsnapError if `checksum` may just be the `other` peer's, altered by a spreadsheet.

    Examples: 12345678901234500 for 12345678901234567, and 1.234 for 1234. Neither shows a desync.
    The checksum's `name` and its `file` are for the error.
    """
    digits, exact = checksum.lstrip("-"), other.lstrip("-")
    lost = len(digits) - _DIGITS_KEPT
    ends_in_zeros = lost > 0 and digits.isdecimal() and not digits[-lost:].strip("0")
    if ends_in_zeros and exact.isdecimal() and abs(int(digits) - int(exact)) < 10**lost:
        cause = f"a spreadsheet has rounded {name} to {checksum}; use the game's own file"
        raise MbsnapError(cause, file)
    doubtful = _MAYBE_GROUPED.fullmatch(checksum)
    if doubtful and checksum.replace(doubtful["separator"], "") == other:
        cause = (
            f"{name} is {checksum}, which may be a fraction, or the other peer's {other} with "
            "a thousands separator; use the game's own file"
        )
        raise MbsnapError(cause, file)


def _trimmed(cell: str) -> str:
    """Return a table cell's number without the quotes, spaces and .00 that a spreadsheet adds."""
    cell = cell.strip().strip("'\"=+").replace("\u2212", "-")
    whole = _WHOLE.fullmatch(cell)
    return whole["number"] if whole else cell


def _ungrouped(cell: str) -> str:
    """Return a number without its thousands separators, or else with a point for a comma.

    Spreadsheets write `1,234,567` or `1,5` by locale, and peers' checksums must compare alike.
    """
    return re.sub(r"[^-0-9]", "", cell) if _GROUPED.fullmatch(cell) else cell.replace(",", ".")
