"""What to do next about a desync in recordings, or a fault that one shows by itself."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Plan = Literal[
    "trap",  # replay, and watch the writes to one value
    "get-values",  # replay, so that both peers have the frame whole
    "different-inputs",
    "lost-in-restore",
    "earlier-frames",  # compare the frames that the user left out
    "never-matched",
    "no-tick-before",
    "new-entity",
    "one-sided",
    "shared-id",
    "blob",
    "undescribed",
]


class NextStep(NamedTuple):
    """The one thing that is likeliest to lead from a desync to the faulty line."""

    plan: Plan
    message: str  # what to do, as a short line
    remarks: Sequence[str] = ()  # how, and what to mind: a short sentence each
    trap: str | None = None  # the text for `Options.Trap`
    expect: str | None = None  # the recording for `Options.Expect`, by the path that the user gave
    # A game runs in a folder of its own, and so needs this. But it tells the user's folder names.
    absolute_expect: str | None = None
    is_for_plugin: bool = False  # the Unreal plugin takes the options as switches of the game
