"""What calibrate has learnt so far from the differences between two healthy peers."""

from collections import Counter, defaultdict
from typing import NamedTuple

from mbsnap.commands.calibrate.local_members import LocalMembers
from mbsnap.commands.calibrate.variations import Variation
from mbsnap.commands.calibrate.vital_state import VitalState
from mbsnap.comparison.hidden_entities import fragments_of
from mbsnap.comparison.settings import Comparison, HidingPatterns
from mbsnap.findings import Finding
from mbsnap.recordings.narrowing import Likeness
from mbsnap.values.paths import Path, without_ids_keeping_types


class OutOfSync(Exception):
    """The match has differences that no healthy one has."""

    def __init__(self, frame: int | None, faults: list[Finding]) -> None:
        """Make the error for a desync in a match that the user gave as healthy.

        It stops the `calibrate` command, whose config would otherwise ignore that desync as
        harmless. `faults` are the differences, for the user to see. `frame` is the first frame that
        has any, or None if two single snapshots were compared.
        """
        self.frame, self.faults = frame, faults


class Spawn(NamedTuple):
    """The first sight of an entity without an id that only one peer has, such as a spark."""

    finding: Finding
    frame: int | None


class Lesson(NamedTuple):
    """How the peers differ at one moment."""

    frame: int | None  # None for two single snapshots
    findings: list[Finding]
    local: LocalMembers  # of the two snapshots that the findings are from
    # How many more findings there would be, which are like one of these. They are used up.
    left_out: Counter[Likeness]


class Calibration:
    """The members, orders and handles that differ between two healthy peers."""

    def __init__(self, given: Comparison) -> None:
        """Start an empty record of what differs harmlessly between a client and the server.

        The `calibrate` command fills it from a healthy match, frame by frame, and writes a config
        that ignores those differences. `given` is the user's present options for comparing, which
        say what is ignored already.
        """
        self._hiding = HidingPatterns(given)
        self.vital = VitalState(given)
        self.members: dict[Path, Variation] = defaultdict(Variation)
        self.orders: dict[Path, Variation] = defaultdict(Variation)  # of lists
        self.spawns: dict[Path, Spawn] = {}  # by each of their fragments
        self.frames: dict[int | None, None] = {}  # all that were seen, as an ordered set
        self.caveats: dict[str, None] = {}  # as an ordered set
        self.is_of_recordings = False
        self.local_advice: list[str] = []  # lines that say how to tell a recorder the same

    def add(self, lesson: Lesson) -> None:
        """Note one more pair of snapshots' harmless differences, for the config to ignore.

        `lesson` has one frame's number and its differences between client and server. Raise
        OutOfSync if any is one that no healthy match has, such as in an id or in a unit's orders.
        """
        self.frames[lesson.frame] = None
        faults = [found for found in lesson.findings if not self._learn(found, lesson)]
        if faults:
            raise OutOfSync(lesson.frame, faults)

    def outermost_members(self) -> dict[Path, Variation]:
        """Return the members in which client and server differed, but none inside another.

        Each is its path with a tally of its differences, and gets a line in the config's ignore
        list. Ignoring `Look` hides `Look.Blend` too, so that needs no line.
        """
        return {
            path: variation
            for path, variation in self.members.items()
            if not any(path[:end] in self.members for end in range(len(path)))
        }

    def parts_for_good(self, path: Path, variation: Variation) -> bool:
        """Return whether a member agrees at first and then differs in every frame, as in a desync.

        Harmless state differs between client and server from the start, or comes and goes. So the
        config line that would ignore such a member is commented out, for the user to judge. `path`
        is the member's, and `variation` has the frames in which it differed.
        """
        if variation.first_frame is None or path in self.spawns:  # which never agreed
            return False
        frames = variation.visible_in or list(self.frames)
        first = frames.index(variation.first_frame)
        return first > 0 and variation.frames.issuperset(frames[first:])

    def _learn(self, found: Finding, lesson: Lesson) -> bool:
        """Note what the generated config must ignore to hide the difference `found`.

        That is a member, or the order of a list's items. Return False if the difference must not be
        hidden, since it is in state that has to agree, such as ids or tasks (commands to units).
        Otherwise return True, also for a mere warning. `lesson` is the comparison of client and
        server that gave `found`, and `lesson.local` turns a difference's path into a pattern for
        all entities.
        """
        is_in_tasks = self.vital.is_in_tasks(found.steps)
        if found.is_of_an_order and not is_in_tasks:
            order = self.orders[lesson.local.pattern(found.steps)]
            _add_to(order, found, lesson, is_of_order=True)
            return True
        if found.severity != "error":
            return True
        if is_in_tasks or not found.steps:
            return False
        if self._learn_spawn(found, lesson):
            return True
        members = list(lesson.local.to_hide(found))
        if any(self.vital.must_agree(found, member) for member, _ in members):
            return False
        for member, lone_value in members:
            _add_to(self.members[member], found, lesson, lone_value=lone_value)
        return True

    def _learn_spawn(self, found: Finding, lesson: Lesson) -> bool:
        """Return whether `found` reports a harmless entity that only one peer has, and note it.

        An example is a spark that just the client spawns. The entity must have no id, and hold
        nothing but fragments (its data structs). The config that `mbsnap calibrate` writes will
        then ignore those fragments' types. `lesson` is the comparison of client and server in which
        the difference `found` was seen.
        """
        last = found.steps[-1]
        if not found.rule.startswith("only-on-") or last.kind != "item" or last.name:
            return False
        entity = lesson.local.lone_item(found)
        # If its value is not at hand, go by whether the same list has had harmless ones.
        if entity is None:
            return any(spawn.finding.group == found.group for spawn in self.spawns.values())
        fragments = fragments_of(entity, lesson.local.pattern(found.steps[:-1]), self._hiding)
        for fragment in fragments:
            if not self._hiding.ignoring(fragment):
                self.spawns.setdefault(fragment, Spawn(found, lesson.frame))
                self.members[fragment].add(found, lesson.frame)
                self.members[fragment].count += lesson.left_out.pop(Likeness(fragment), 0)
        return bool(fragments)


def _add_to(
    variation: Variation,
    found: Finding,
    lesson: Lesson,
    lone_value: object = None,
    is_of_order: bool = False,
) -> None:
    """Add the difference `found` to `variation`, the tally of how one member has differed.

    The tally decides how the config that `calibrate` writes ignores that member. `lesson` is the
    comparison of client and server that gave `found`. Alike differences that were skipped to save
    time are counted in `lesson.left_out`, and that count moves into the tally too. `lone_value` is
    the member's value if just one side has it, and `is_of_order` says that only a list's order
    differs.
    """
    variation.add(found, lesson.frame, lone_value)
    if lesson.left_out:
        variation.count += lesson.left_out.pop(
            Likeness(without_ids_keeping_types(found.steps), is_of_order), 0
        )
