"""Writes a command line that the user's shell reads back as it was meant."""

import os
import re
import shlex
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    """Return a command's words as one line to paste, quoted for this system's shell.

    Reports use it to offer the user the next command to run.
    """
    quote = windows_quote if os.name == "nt" else shlex.quote
    return " ".join(map(quote, words))


def windows_quote(word: str) -> str:
    """Return one argument quoted so that a suggested command can be pasted into a Windows shell.

    The result suits PowerShell, and cmd too unless either would expand a character such as $ or %.
    """
    is_plain = re.fullmatch(r"[\w.:/\\][\w.:/\\-]*|--[a-z-]+|-[a-z]|-\d+", word)
    if is_plain:
        return word
    # PowerShell takes typographic quotes for plain ones.
    is_unsafe_in_double_quotes = re.search('[$`%!"\u201c-\u201e]', word)
    if is_unsafe_in_double_quotes:
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    # A backslash at the end would escape the closing quote, unless it is doubled.
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'
