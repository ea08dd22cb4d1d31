"""An episode: a run of frames in which one client differs from the server."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from mbsnap.findings import Diagnosis, Finding
from mbsnap.results.circumstances import Circumstances

END_OF_TICK = ""  # the name of the checkpoint that has none
BLIP = 10  # ticks: the longest episode that does not count as lasting, if it heals


class Spread(NamedTuple):
    """How far an episode has spread into one member."""

    member: str
    first_frame: int  # in which that member differs
    differences: int  # in all frames together


def add_to_spread(spread: dict[str, Spread], more: Iterable[Spread]) -> None:
    """Add `more` differences to `spread`, the table of how far a desync has spread.

    The table has, by a struct member's path, the frame in which it first differed and a count of
    its differences. A member that is already there keeps its frame, and the counts add up.
    """
    for row in more:
        if known := spread.get(row.member):
            row = known._replace(differences=known.differences + row.differences)
        spread[row.member] = row


@dataclass(frozen=True, kw_only=True)
class Episode:
    """A run of frames in which one client differs from the server, as a scan hands it over."""

    # Whose it is.
    client: str
    owner: str  # the same for one peer's dumps and its log
    is_of_logs: bool  # whose checksums, unlike a recording's, name no member

    # When it happened.
    frames: list[int]  # those that were compared and differ, as far as it was followed
    checkpoint: str  # the first that differs in its first frame
    matched_at: int | None  # the client's last frame before it that agrees
    healed_at: int | None  # and its first after it
    may_begin_earlier: bool  # in frames that sums cannot judge
    may_go_on: bool  # in such frames
    is_lasting: bool  # or else it is a blip

    # What differs.
    findings: list[Finding]  # of its first frame
    has_values: bool  # or else that frame has checksums alone
    diagnoses: list[Diagnosis]
    spread: dict[str, Spread]  # by member, in the order in which they began to differ
    healed_before: frozenset[str]  # the members of the client's earlier episodes

    # What else is known of it.
    circumstances: Circumstances = field(default_factory=Circumstances)
    # What `validate` finds in either peer's own recording as it begins, if that was looked for.
    own_faults: list[Finding] = field(default_factory=list)

    @property
    def first_frame(self) -> int:
        """Return the first of this run of frames in which a client differs from the server."""
        return self.frames[0]

    @property
    def last_frame(self) -> int:
        """Return the last frame in which the client was seen to differ from the server.

        Reports give it as the episode's end, though the desync may go on in frames not compared.
        """
        return self.frames[-1]

    @property
    def length(self) -> int:
        """Return in how many compared frames the client was seen to differ from the server.

        Diagnoses and reports use it to tell a brief desync from a long one.
        """
        return len(self.frames)

    @property
    def errors(self) -> list[Finding]:
        """Return the differences that count as errors in the first frame of this desync.

        The search for its cause starts from these, and leaves warnings and notes aside.
        """
        return [found for found in self.findings if found.severity == "error"]

    @property
    def recapture(self) -> tuple[int, int] | None:
        """Return the first and last frame that the user should dump again to see this desync begin.

        They run from just after `matched_at`, the last frame that agreed, to the first that
        differs. It is None if the values of its very beginning are at hand, or no frame agreed
        before it.
        """
        if self.matched_at is None:
            return None
        follows_a_match = self.first_frame == self.matched_at + 1
        if follows_a_match and self.has_values:
            return None
        return self.matched_at + 1, self.first_frame

    @property
    def is_healed_by_resync(self) -> bool:
        """Return whether the client's recording has a resync just where this desync ends."""
        frame = self.circumstances.next_resync
        return frame is not None and self.may_end_by_resync_to(frame)

    def may_end_by_resync_to(self, frame: int) -> bool:
        """Return whether a resync to the state of `frame` may be what has ended this desync.

        A game may go back some ticks for it, even to before the first frame that differs.
        """
        return self.healed_at is not None and self.first_frame - BLIP <= frame <= self.healed_at

    def is_under_way_in(self, frame: int) -> bool:
        """Return whether this desync has begun by the frame, and has not yet healed in it.

        It heals at `healed_at`, where the client agrees with the server again, or never if that is
        None. Callers learn from this whether the client is out of sync in a given frame.
        """
        return self.first_frame <= frame and (self.healed_at is None or frame < self.healed_at)

    def overlaps(self, other: "Episode") -> bool:
        """Return whether either of two runs of differing frames begins while the other lasts.

        The `triage` command, which groups desyncs by cause, takes an overlap for one desync that
        shows in both a peer's checksum log and its snapshots.
        """
        return self.is_under_way_in(other.first_frame) or other.is_under_way_in(self.first_frame)
