"""Keeps text from a snapshot from acting on a terminal or a CI runner."""

import re

# One character of what CI runners obey: ##[ and ##vso[ anywhere, and :: at the start of a line.
_COMMAND = re.compile(r"(?<=#)#(?=(?:vso)?\[)|^(?P<indent>\s*):(?=:)")


def visible(text: str) -> str:
    r"""Return the text with escapes for whatever a terminal or a CI runner would act on.

    Reports pass a snapshot's text through this, since it may hold anything. A line break becomes
    \n, and ::error becomes \x3a:error. A lone surrogate is escaped too.
    """
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    if "##" not in text and "::" not in text:  # as in nearly all, which this spares the search
        return text
    return _COMMAND.sub(_defused, text)


def _defused(command: re.Match[str]) -> str:
    """Return the matched start of a CI command, such as ::error, with one character escaped.

    The CI runner then prints the text and does not obey it. `command` is a match of `_COMMAND`: one
    # or one colon, with any indent before the colon.
    """
    return f"{command['indent'] or ''}\\x{ord(command[0][-1]):02x}"
