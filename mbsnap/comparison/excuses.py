"""Decides which differences the user has excused, and counts them for the report's verdict."""

from collections.abc import Iterable, Sequence

from mbsnap.comparison.scalars import flipped_bits
from mbsnap.comparison.settings import Comparison, HidingPatterns
from mbsnap.values.declared import Definitions, Type
from mbsnap.values.model import MAX_DEPTH, Scalar, Struct, Value
from mbsnap.values.paths import ANY_ITEM, Path, member_step, position_step
from mbsnap.values.spelling import resolve


class Excuses:
    """Applies tolerances, ignore patterns and masks of bits to the differences that are found.

    Ask only about a real difference, since each one that is excused counts as hidden.
    """

    def __init__(self, settings: Comparison, schema: Definitions) -> None:
        """Prepare to hide the differences that the user excuses, and to count them.

        `settings` have the limits for float drift, the paths and bits to ignore, and the lists that
        may have any order. `schema` gives the types of structs whose members must be checked one by
        one.
        """
        self._settings, self._schema = settings, schema
        self.patterns = HidingPatterns(settings)
        self.hidden = 0  # how many differences were excused
        self.used: set[str] = set()  # the text of each pattern that took effect

    def ignores(self, path: Path) -> bool:
        """Return whether the user ignores the difference at a path, which then goes unreported.

        If so, count it as hidden and note the patterns as used, since the report mentions both.
        """
        patterns = self.patterns.ignoring(path)
        if patterns:
            self.used.update(patterns)
            self.hidden += 1
        return bool(patterns)

    def ignores_items(self, list_path: Path, positions: Sequence[int]) -> bool:
        """Return whether the user ignores the items at all these `positions` of a list.

        The list is at `list_path`, and just those items have changed places. If all are ignored,
        the new order goes unreported, and this adds to the report's count of hidden differences.
        """
        if self.ignores((*list_path, ANY_ITEM)):
            return True
        # Nothing counts as hidden until every item is known to be.
        if not all(self.patterns.ignoring((*list_path, position_step(n))) for n in positions):
            return False
        return all(self.ignores((*list_path, position_step(n))) for n in positions)

    def allows_any_order(self, list_path: Path) -> bool:
        """Return whether the user lets this list have any order, which then goes unreported.

        If so, count it as a hidden difference. Ask only about a list whose order does differ.
        """
        patterns = self._settings.patterns_allowing_any_order(list_path)
        if patterns:
            self.used.update(patterns)
            self.hidden += 1
        return bool(patterns)

    def tolerates(self, delta: float | None, path: Path) -> bool:
        """Return whether the user's tolerance hides that the floats at `path` are `delta` apart.

        That is a limit for float drift, set by path. If so, count it as a hidden difference. A
        `delta` of None, for no measurable gap, is never hidden.
        """
        limit = self._settings.tolerance(path)
        if limit and delta is not None and abs(delta) <= limit:
            self.hidden += 1
            return True
        return False

    def shown_bits(self, one: Value, other: Value, type_: Type, path: Path) -> int | None:
        """Return the bits in which two integers at `path` differ, without those the user ignores.

        Only these are reported. It is 0, and counts as a hidden difference, if the user's mask
        hides them all. It is None if no mask covers the path, or if the values are not two
        different integers. The declared `type_` gives their width.
        """
        mask = self.patterns.mask(path)
        if mask is None or not (flips := flipped_bits(one, other, type_)):
            return None
        shown = flips & ~mask
        if not shown:
            self.hidden += 1
        return shown

    def hides_all_of(self, value: Value, type_: Type, path: Path) -> bool:
        """Return whether the user ignores all of `value`, a member that only one file has.

        It then goes unreported, and adds to the count of hidden differences. `type_` is its
        declared type. A file leaves out a struct whose members are all at their defaults, so a
        struct counts as ignored if each of its members is. Where the user ignores only some bits of
        an integer, the missing value is taken to be 0.

        `path` is where the member lies, and is what the user's ignore patterns are matched against.
        """
        if not self._settings.hides_parts:
            return False
        if self.shown_bits(value, Scalar(0), type_, path) == 0 or self.ignores(path):
            return True
        struct, type_ = resolve(value, type_, self._schema)
        if not (isinstance(struct, Struct) and struct.names and len(path) < MAX_DEPTH):
            return False
        for key, member in struct.members():
            name, member_type = type_.child(key)
            if not self.hides_all_of(member, member_type, (*path, member_step(name))):
                return False
        return True

    def hide_entity(self, fragments: Iterable[Path]) -> None:
        """Count a wholly ignored entity that one file lacks as one hidden difference.

        `fragments` are the paths of its components. The patterns that ignore them are noted as
        used, so that they are not reported as mistyped.
        """
        self.hidden += 1
        for fragment in fragments:
            self.used.update(self.patterns.ignoring(fragment))
