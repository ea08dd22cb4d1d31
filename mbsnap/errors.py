"""The errors that stop a run, as opposed to findings."""

import os
from collections.abc import Iterable


class MbsnapError(Exception):
    """The work could not be done. The command line exits with 2.

    `cause` says what is wrong and what to do. `place` says where: a path, a byte or an option.
    """

    def __init__(self, cause: str, file: str = "", place: str = "") -> None:
        super().__init__(cause, file, place)
        self.cause = cause
        self.file = file
        self.place = place

    def __str__(self) -> str:
        """Return "file: place: cause", without the parts that are empty."""
        return ": ".join(part for part in (self.file, self.place, self.cause) if part)

    @property
    def message(self) -> str:
        """Return the place and the cause, for where the file is named already."""
        return f"{self.place}: {self.cause}" if self.place else self.cause


class NotFound(MbsnapError):
    """The file is fine, but lacks what an option asks for."""


def internal_error(error: Exception) -> MbsnapError:
    """Return what to tell the user of a fault in mbsnap itself, or raise it if they ask."""
    if os.environ.get("MBSNAP_TRACEBACK"):
        raise error
    advice = "set MBSNAP_TRACEBACK=1 for details, and please report it"
    return MbsnapError(f"internal error: {type(error).__name__}: {error}; {advice}")


def near_names(name: str, known: Iterable[str], count: int = 1) -> list[str]:
    """Return up to `count` known names that `name` may be a misspelling of, the nearest first.

    "helth" is near Health. Letter case does not count.
    """
    from difflib import get_close_matches  # only a fault needs it, so it is not loaded at the start

    by_folded = {candidate.lower(): candidate for candidate in known}
    return [by_folded[match] for match in get_close_matches(name.lower(), by_folded, count)]


def suggestion(name: str, known: Iterable[str], count: int = 1) -> str:
    """Return a clause such as "; did you mean Health?", or "" if no known name is near.

    It offers at most `count` names.
    """
    near = near_names(name, known, count)
    return f"; did you mean {' or '.join(near)}?" if near else ""
