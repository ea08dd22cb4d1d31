"""Reads a peer's checksums from a table, or from the lines of a game's log."""

from mbsnap.errors import MbsnapError
from mbsnap.files import TABLES, read_file
from mbsnap.formats.text import decode
from mbsnap.matches.log_lines import LinePattern, read_lines
from mbsnap.matches.log_tables import find_header, read_table
from mbsnap.matches.logged import Log
from mbsnap.settings.run import Settings


def read_log(file: str, settings: Settings) -> Log:
    """Return the checksums that a peer logged in a file, by tick, to compare with another's.

    They are read by the user's --line-pattern if that finds any, and otherwise as a table such as
    CSV.

    `settings` give that pattern, and the file's encoding and size limit.
    """
    pattern = LinePattern(settings.line_pattern) if settings.line_pattern else None
    text = _text_of(file, settings)
    log = Log(file, is_cut=not text.endswith("\n"))
    try:
        if pattern:
            read_lines(text, pattern, log)
        # A project's line_pattern does not keep it from reading tables too.
        if pattern and not log.columns and not file.lower().endswith(TABLES):
            raise MbsnapError(f"no line matches the line pattern {settings.line_pattern}")
        if not log.columns:
            read_table(text, log)
    except MbsnapError as error:
        raise MbsnapError(error.cause, file, error.place) from None
    return log


def holds_checksums(file: str, settings: Settings) -> bool:
    """Return whether a file that is named like a log has a table or any line of checksums.

    The other files in a peer's folder are then not taken for its log.

    `settings` give the file's encoding and size limit, and any --line-pattern that a line of
    checksums must fit.
    """
    try:
        text = _text_of(file, settings)
    except MbsnapError:
        return True  # so that reading it says what is wrong
    if settings.line_pattern:
        search = LinePattern(settings.line_pattern).regex.search
        if any(map(search, text.split("\n"))):
            return True
    return file.lower().endswith(TABLES) and find_header(text) is not None


def _text_of(file: str, settings: Settings) -> str:
    """Return the text of a peer's checksum log, with every line ended by a plain line feed.

    `settings` give the encoding and size limit. A few stray bytes do not make it unreadable.
    """
    data = read_file(file, settings.reading.max_size)
    text = decode(data, settings.reading.encoding, lenient=True).text
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
