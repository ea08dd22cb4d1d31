"""What a difference in a column of sums means under the user's settings."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from mbsnap.comparison.log import KEYS
from mbsnap.comparison.settings import Comparison
from mbsnap.recordings.layouts import (
    FLOAT_CODES,
    INTEGER_CODES,
    Form,
    RecordedMember,
)
from mbsnap.recordings.records import ALL_BITS
from mbsnap.values.paths import ANY_ITEM, Path, Pattern


class Use(Enum):
    """What it means if a column's sums differ."""

    judged = auto()  # a difference, for certain
    hidden = auto()  # nothing, since the user ignores the whole member, or the game calls it local
    unsure = auto()  # perhaps nothing, since a setting such as a tolerance hides some differences
    undescribed = auto()  # a warning, since the bytes may be padding


SHOWN = Use.judged, Use.unsure  # the columns whose values a timeline compares


class UseAndReason(NamedTuple):
    """What a difference in a column means, and which setting makes that unsure, if one does."""

    use: Use
    why: str = ""


class ColumnUses:
    """Works out from the user's settings what a difference in each column's sums would mean."""

    def __init__(self, settings: Comparison, severity: Mapping[str, str]) -> None:
        """Keep the user's settings that can make a differing checksum less than a sure desync.

        Each checksum is later sorted by these into ignored, in doubt until values are seen, or a
        desync. `settings` have the paths to ignore and the tolerances. `severity` is the level that
        the user gave each rule, if any. A checksum covers all entities, so patterns that name one
        entity are widened to any.
        """
        self._general_ignores = [pattern for pattern in settings.ignore if pattern.is_general]
        # A struct's members go unchecked while some entity has it on one peer only. So note if the
        # user has made that less than an error, as it must still be mentioned.
        self._excuses_lone_records = any(
            severity.get(f"only-on-{side}", "error") != "error" for side in KEYS
        )
        self._ignore = _for_any_item(settings.ignore)
        self._bits = _for_any_item(dict(settings.bits))
        self._masks = list(dict(settings.bits).values())  # one for each of those
        self._any_order = _for_any_item(settings.any_order)
        self._tolerated = _for_any_item(pattern for pattern, limit in settings.tolerances if limit)

    def ignores(self, path: Path) -> bool:
        """Return whether the user ignores the recorded type or member at `path` in every entity."""
        return any(pattern.covers(path) for pattern in self._general_ignores)

    def of(self, path: Path, member: RecordedMember | None, local_mask: int = 0) -> UseAndReason:
        """Return what a difference in one checksum means under the user's settings, and why.

        The checksum is of the struct member `member`, whose path in a frame is `path`. If `member`
        is None, the checksum is of the ids of the entities at `path`. The result is `judged` for a
        certain desync, `hidden` if the user ignores it, or `undescribed` for bytes that may be
        padding. It is `unsure` if a setting may excuse the difference, and then names that setting.
        Only the values can settle an unsure difference. `local_mask` has the member's bits that the
        checksum leaves out.
        """
        if self.ignores(path):
            return UseAndReason(Use.hidden)
        if not member:
            # The user has made an entity or struct on one peer only less than an error.
            if self._excuses_lone_records:
                return UseAndReason(Use.unsure, "a lowered severity")
            why = "ignore" if _any_covers(self._ignore, path) else ""
        elif member.form == Form.undescribed:
            return UseAndReason(Use.undescribed)
        elif member.form == Form.blob:
            # A blob is state outside entities, with one checksum for all of it.
            why = self._setting_inside_blob(path)
        else:
            why = self._setting_for_member(path, member, local_mask)
        return UseAndReason(Use.unsure if why else Use.judged, why)

    def _setting_for_member(self, path: Path, member: RecordedMember, local_mask: int) -> str:
        """Return the name of a setting that may excuse a difference in the member at `path`, or "".

        The user may ignore a member, some of its bits or a list's order, or allow floats a margin
        (a tolerance). A checksum can apply none of those, so under one it is no proof of a desync.
        But it makes no difference that the user ignores bits of `local_mask`, which it leaves out.
        """
        is_list, holds_numbers = member.form == Form.list, member.form != Form.text
        value_path = (*path, ANY_ITEM) if is_list else path
        if _any_covers(self._ignore, value_path):
            return "ignore"
        summed_bits = member.every_bit & ~local_mask if local_mask else ALL_BITS
        masks = zip(self._bits, self._masks, strict=True)
        masking = [pattern for pattern, mask in masks if mask & summed_bits]
        if holds_numbers and member.code in INTEGER_CODES and _any_covers(masking, value_path):
            return "ignore_bits"
        lists = _lists_that_order(path, member)
        if any(pattern.names(ordering) for pattern in self._any_order for ordering in lists):
            return "ignore_order"
        if (
            holds_numbers
            and member.code in FLOAT_CODES
            and _any_covers(self._tolerated, value_path)
        ):
            return "a tolerance"
        return ""

    def _setting_inside_blob(self, path: Path) -> str:
        """Return the name of a setting that may excuse a difference in the blob at `path`, or "".

        A blob is state outside entities, with one checksum for all of it. If the user ignores any
        part, or allows its floats a margin, that checksum is no proof of a desync.
        """
        by_name = {
            "ignore": self._ignore,
            "ignore_bits": self._bits,
            "ignore_order": self._any_order,
            "a tolerance": self._tolerated,
        }
        for name, patterns in by_name.items():
            heads = (head for pattern in patterns for head in pattern.heads())
            if _any_covers(patterns, path) or any(head.names(path) for head in heads):
                return name
        return ""


def _lists_that_order(path: Path, member: RecordedMember) -> list[Path]:
    """Return the paths of the lists whose order goes into the checksum of the member at `path`.

    Those are the containers that it lies in, or else the member itself if it is a list.
    """
    if not member.containers:
        return [path] if member.form == Form.list else []
    type_path = path[: -len(member.steps_to(len(member.names)))]
    depths = member.containers[:-1] if member.is_count else member.containers
    return [(*type_path, *member.steps_to(depth)) for depth in depths]


def _any_covers(patterns: Sequence[Pattern], path: Path) -> bool:
    """Return whether one of the user's patterns applies to a path, by naming it or a parent.

    This tells whether a setting such as --ignore bears on a recorded member.
    """
    return any(pattern.covers(path) for pattern in patterns)


def _for_any_item(patterns: Iterable[Pattern]) -> list[Pattern]:
    """Return the user's path patterns with [*] in place of each id or position.

    `Entities[UniqueID=7].**.Near[1]` becomes `Entities[*].**.Near[*]`. A recorded checksum covers
    all entities, so a setting for any one of them may bear on it.
    """

    def widened(step: str) -> str:
        """Return one step of a path pattern, with [*] in place of a step like [3] or [UniqueID=7].

        It comes as text with any leading dot, so that the steps join into a pattern for all
        entities.
        """
        if step == "**":
            return ".**"
        return step if step[0] == "." or Pattern(step).is_general else "[*]"

    return [
        pattern if pattern.is_general else Pattern("".join(map(widened, pattern.steps)))
        for pattern in patterns
    ]
