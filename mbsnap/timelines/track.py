"""One client through a match: its episodes, and what came just before each."""

from collections.abc import Sequence

from mbsnap.findings import Finding
from mbsnap.results import BLIP, DiffResult, Episode, Result, Spread, add_to_spread
from mbsnap.values.paths import by_fragment, printed

JUST_BEFORE = 5  # frames
_SEVERAL = 3


class Track:
    def __init__(self, client: str, goes_on: bool) -> None:
        self.client, self.goes_on = client, goes_on
        self.compared: list[int] = []
        self.episode: Episode | None = None  # the one that it is in
        self._lengths = [0] * _SEVERAL  # of its longest episodes that healed
        self._healed = frozenset[str]()  # their members, and those of the shorter ones
        self.stretch: Sequence[int] = ()  # the frames last added
        self.differences = 0  # in each of them
        self.checkpoint = ""  # that has those
        # By list: how many frames had been compared when it was first, and last, in another order.
        self._disorder: dict[str, list[int]] = {}

    @property
    def is_followed(self) -> bool:
        return self.goes_on or not (self.episode and self.episode.length > BLIP)

    def add(
        self, numbers: Sequence[int], diff: Result, errors: list[Finding], checkpoint: str
    ) -> Episode | None:
        """Frames that all compare as `diff` does. Gives the episode that they begin, if they do."""
        count, begun = len(self.compared), None
        for one in (one for one in diff.findings if one.rule == "reordered"):
            self._disorder.setdefault(one.group, [count, count])[1] = count
        if not errors and self.episode:
            self._lengths = sorted([*self._lengths, self.episode.length])[-_SEVERAL:]
            self._healed = self._healed.union(self.episode.spread)
            self.episode.healed_at, self.episode = numbers[0], None
        elif errors:
            if not self.episode:
                self.episode = begun = self._begin(numbers[0], diff, checkpoint)
            numbers = numbers if self.goes_on else numbers[: BLIP + 1 - self.episode.length]
            self.episode.last_frame = numbers[-1]
            self.episode.length += len(numbers)
            add_to_spread(self.episode.spread, spread_of(errors, numbers))
            is_short = self.episode.length <= self._lengths[0]
            self.episode.is_like_blips = is_short and self._healed.issuperset(self.episode.spread)
        self.compared += numbers
        self.stretch, self.differences, self.checkpoint = numbers, len(errors), checkpoint
        return begun

    def _begin(self, number: int, diff: Result, checkpoint: str) -> Episode:
        count = len(self.compared)
        episode = Episode(self.client, number, number, self.compared[-1] if count else None)
        episode.findings, episode.checkpoint = diff.findings, checkpoint
        episode.healed_before = self._healed
        episode.diagnoses = list(diff.diagnoses or ()) if isinstance(diff, DiffResult) else []
        episode.reordered = {
            path: [*self.compared[first : first + 1], number][0]
            for path, (first, last) in self._disorder.items()
            if first >= max(count - JUST_BEFORE, 1) and last >= count - 1
        }
        return episode


def spread_of(errors: list[Finding], numbers: Sequence[int]) -> list[Spread]:
    """For frames that each have these errors. The likeliest cause leads."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for one in errors:
        groups.setdefault((one.rule, one.group), []).append(one)
    return [
        Spread(
            printed(by_fragment(group[0].steps)),
            numbers[0],
            sum(one.details.get("count", 1) for one in group) * len(numbers),
        )
        for group in sorted(groups.values(), key=lambda group: group[0].cause_rank())
    ]
