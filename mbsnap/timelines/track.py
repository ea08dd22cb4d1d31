"""Follows one client through a match, and notes where it parts from the server and heals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mbsnap.findings import Finding
from mbsnap.results.base import DiffResult
from mbsnap.results.episodes import BLIP, Spread, add_to_spread
from mbsnap.values.paths import printed, without_ids_or_keys

_JUST_BEFORE = 5  # frames: how long before an episode a list's order may part, and be blamed
_SEVERAL = 3  # how many blips make a pattern


class Verdict(NamedTuple):
    """How a client compares in a stretch of frames, after the user's settings have been applied."""

    stretch: Sequence[int]
    diff: DiffResult  # of all its checkpoints, up to the first with an error
    errors: list[Finding]
    checkpoint: str  # the one with the errors, or empty
    is_first_checkpoint: bool  # so that nothing in the frame agreed before it


@dataclass(kw_only=True)
class Parting:
    """An episode while the scan is still following it."""

    client: str
    first: Verdict  # of its first frame
    matched_at: int | None  # the client's last frame before it
    follows_known_faults: bool  # that frame matches only because a baseline excuses its errors
    healed_before: frozenset[str]  # the members of the client's earlier episodes
    reordered_since: dict[str, int]  # for lists whose order parted just before it: in which frame

    frames: list[int] = field(default_factory=list)
    spread: dict[str, Spread] = field(default_factory=dict)
    healed_at: int | None = None
    is_like_blips: bool = False  # several that were as long have healed, and in all its members

    @property
    def is_from_the_start(self) -> bool:
        """Return whether nothing matched before it, not even a checkpoint in its first frame."""
        return self.matched_at is None and self.first.is_first_checkpoint


@dataclass
class _Disorder:
    """When a list was first and last in another order, as positions among the compared frames."""

    first: int
    last: int


class Track:
    """One client's way through a match so far."""

    def __init__(self, client: str, follows_to_end: bool) -> None:
        """Begin the record of how one client compares with the server, with no frame seen yet.

        With `follows_to_end`, as for --all, it is still compared after it has desynced for good.
        """
        self.client, self.follows_to_end = client, follows_to_end
        self.compared: list[int] = []  # frame numbers
        self.latest: Verdict | None = None  # as far as its stretch was taken in
        self.parting: Parting | None = None  # the episode that it is in
        self._longest_healed = [0] * _SEVERAL  # lengths of episodes, the shortest first
        self._healed_members = frozenset[str]()
        self._disorder: dict[str, _Disorder] = {}  # by the list's path

    @property
    def is_followed(self) -> bool:
        """Return whether the scan should go on comparing this client with the server.

        To save time it stops once `parting`, the client's current desync, has more than `BLIP`
        frames and so surely lasts. With `follows_to_end`, as for --all, it never stops.
        """
        is_lasting = self.parting is not None and len(self.parting.frames) > BLIP
        return self.follows_to_end or not is_lasting

    def add(self, verdict: Verdict) -> Parting | None:
        """Record the client's next comparison with the server, to begin, extend or end a desync.

        `verdict` has the errors, if any, of a stretch of frames that compare alike. Return the
        `Parting`, the record of a desync, if a new one begins here, and otherwise None.
        """
        # Lists in another order are remembered, as they may explain a later desync.
        self._note_disorder(verdict.diff.findings)
        begun = None
        if verdict.errors:
            if not self.parting:
                self.parting = begun = self._begin(verdict)
            # Without --all, take only enough frames to show that it lasts: more than `BLIP`.
            if not self.follows_to_end:
                wanted = BLIP + 1 - len(self.parting.frames)
                verdict = verdict._replace(stretch=verdict.stretch[:wanted])
            self._prolong(self.parting, verdict)
        elif self.parting:
            self._heal(self.parting, verdict.stretch[0])
        self.compared += verdict.stretch
        self.latest = verdict
        return begun

    def _note_disorder(self, findings: list[Finding]) -> None:
        """Note which lists are in another order than the server's in the frame that is being added.

        `findings` are that frame's. A new order is only a warning, but if a desync follows soon
        after, its diagnosis may blame that list.
        """
        position = len(self.compared)
        for found in findings:
            if found.rule == "reordered":
                self._disorder.setdefault(
                    found.group, _Disorder(position, position)
                ).last = position

    def _begin(self, verdict: Verdict) -> Parting:
        """Return a new `Parting`, the record of a run of frames in which this client differs.

        `verdict` is the comparison of its first frame with the server's. For the later search for a
        cause, it notes the last frame that agreed, the members that have differed and healed
        before, and the lists whose order has only just come to differ.
        """
        position = len(self.compared)
        reordered_since = {}
        # `_disorder` has, for each list, the indexes in `compared` of the first and last frame in
        # which its order was unlike the server's.
        for path, disorder in self._disorder.items():
            # A list that was never in the same order says nothing about this desync.
            has_just_parted = disorder.first >= max(position - _JUST_BEFORE, 1)
            if has_just_parted and disorder.last >= position - 1:
                is_earlier = disorder.first < position
                reordered_since[path] = (
                    self.compared[disorder.first] if is_earlier else verdict.stretch[0]
                )
        return Parting(
            client=self.client,
            first=verdict,
            matched_at=self.compared[-1] if self.compared else None,
            follows_known_faults=bool(self.latest and self.latest.diff.baselined),
            healed_before=self._healed_members,
            reordered_since=reordered_since,
        )

    def _prolong(self, parting: Parting, verdict: Verdict) -> None:
        """Add further differing frames to `parting`, the record of the client's current desync.

        `verdict` has those frames and their errors. `is_like_blips` stays True while several
        earlier desyncs were at least as long and healed, and all the differing members have healed
        before. Such a desync is not called lasting just because the match ends first.
        """
        parting.frames += verdict.stretch
        # `spread` counts the desync's differences by struct member.
        add_to_spread(parting.spread, _spread_of(verdict))
        is_as_short = len(parting.frames) <= self._longest_healed[0]
        parting.is_like_blips = is_as_short and self._healed_members.issuperset(parting.spread)

    def _heal(self, parting: Parting, frame: int) -> None:
        """End `parting`, the client's current desync, as it agrees with the server in this frame.

        Its length and the members that differed are remembered, to recognize later ones like it.
        """
        parting.healed_at = frame
        self._longest_healed = sorted([*self._longest_healed, len(parting.frames)])[-_SEVERAL:]
        self._healed_members = self._healed_members.union(parting.spread)
        self.parting = None


def _spread_of(verdict: Verdict) -> list[Spread]:
    """Return each struct member that differs, with its first frame and number of errors.

    `verdict` has some frames in a row (`stretch`) that all differ in the same way, and the errors
    of one of them. So each error counts once for every frame. The results add up to the report's
    table of how a desync spreads. The likeliest cause comes first.
    """
    by_member: dict[tuple[str, str], list[Finding]] = {}
    for error in verdict.errors:
        by_member.setdefault((error.rule, error.group), []).append(error)
    return [
        Spread(
            member=printed(without_ids_or_keys(errors[0].steps)),
            first_frame=verdict.stretch[0],
            differences=sum(error.count for error in errors) * len(verdict.stretch),
        )
        for errors in sorted(by_member.values(), key=lambda errors: errors[0].cause_rank())
    ]
