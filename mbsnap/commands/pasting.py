"""Writes a command line that the user's shell reads back as it was meant."""

import os
import re
import shlex
from collections.abc import Mapping


def command_line(command: str, options: Mapping[str, object], path: str) -> str:
    """An option that is None, False or empty is left out, and a list is repeated."""
    words = ["mbsnap", command, os.path.join(".", path) if path.startswith("-") else path]
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words += [flag] if value is True else [flag, str(value)]
    return " ".join(map(windows_quote if os.name == "nt" else shlex.quote, words))


def windows_quote(word: str) -> str:
    """For PowerShell, and for cmd too unless the word holds what either would expand."""
    if re.fullmatch(r"[\w.:/\\][\w.:/\\-]*|--[a-z-]+|-\d+", word):
        return word
    if re.search('[$`%!"\u201c-\u201e]', word):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'
