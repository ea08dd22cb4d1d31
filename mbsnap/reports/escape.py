"""Keeps text from a snapshot from acting on a terminal or a CI runner."""

import re

# Runners obey these anywhere in a line, or at its start.
_COMMAND = re.compile(r"(?<=#)#(?=(?:vso)?\[)|^(\s*):(?=:)")


def visible(text: str) -> str:
    """Control characters and lone surrogates as escapes."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return _COMMAND.sub(lambda match: f"{match[1] or ''}\\x{ord(match[0][-1]):02x}", text)
