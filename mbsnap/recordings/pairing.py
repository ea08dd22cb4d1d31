"""Pairs two recordings' columns of sums, and says what each can judge under the user's settings."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from mbsnap.comparison.log import KEYS
from mbsnap.comparison.settings import Comparison
from mbsnap.findings import Finding, finding_at
from mbsnap.recordings.layouts import ANY_ENTITY, Form, Layout, Member
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.sums import with_no_id
from mbsnap.values.paths import ANY_ITEM, Path, Pattern, printed

ABSENT = -1  # a column that a peer lacks, which reads as 0


class Use(Enum):
    judged = auto()
    hidden = auto()
    unsure = auto()  # its sums may differ in nothing but what is hidden
    undescribed = auto()


class Column(NamedTuple):
    path: Path
    ours: int
    theirs: int
    use: Use
    why: str  # the setting that makes it unsure
    ids: int | None  # of a member: the position of its type's column, which sums the ids


class Pairing:
    def __init__(
        self,
        client: Recording,
        server: Recording,
        settings: Comparison,
        severity: Mapping[str, str],
    ) -> None:
        # The members of a type are not seen while it is one-sided, so that must not pass unsaid.
        self._excuses_lone = any(
            severity.get(f"only-on-{side}", "error") != "error" for side in KEYS
        )
        self.settings, self.findings = settings, list[Finding]()
        self.ends_of_join: dict[int, float] = {}  # by shift; see timelines/passes.py
        self.columns = [Column(ANY_ENTITY, 0, 0, *self._use(ANY_ENTITY, None), None)]
        ours, theirs = _by_path(client), _by_path(server)
        for key, (layout, _) in (ours | theirs).items():
            (mine, i), (servers, j) = (side.get(key, (layout, ABSENT)) for side in (ours, theirs))
            ids = None if layout.is_blob else len(self.columns)
            if not layout.is_blob:
                self.columns.append(Column(layout.path, i, j, *self._use(layout.path, None), None))
            if ABSENT in (i, j) and not layout.is_blob:
                continue
            positions = {_key(one): at for at, one in enumerate(mine.members)}
            is_alike = _shape(mine) == _shape(servers)
            for at, member in enumerate(servers.members):
                if _key(member) in positions and (is_alike or member.form != Form.undescribed):
                    path = layout.path_of(member)
                    own = ABSENT if i == ABSENT else i + 2 + positions[_key(member)]
                    other = ABSENT if j == ABSENT else j + 2 + at
                    self.columns.append(Column(path, own, other, *self._use(path, member), ids))
            if not is_alike:
                self.findings += self._layouts_differ(mine, servers, client.file)

    def differing(self, ours: list[int], theirs: list[int]) -> list[Column]:
        """Where the entities that have a type differ, its members' sums say nothing."""
        columns = self.columns
        found = [one for one in columns if ours[one.ours] != theirs[one.theirs]]
        # The id -1 is no entity. Its rows differ under their own types, which may be hidden.
        if ours[0] != theirs[0] and (
            with_no_id(ours[0]) == theirs[0] or with_no_id(theirs[0]) == ours[0]
        ):
            del found[0]
        return [
            one
            for one in found
            if one.ids is None or ours[columns[one.ids].ours] == theirs[columns[one.ids].theirs]
        ]

    def _use(self, path: Path, member: Member | None) -> tuple[Use, str]:
        settings, form = self.settings, member.form if member else None
        if any(one.is_general and one.covers(path) for one in settings.ignore):
            return Use.hidden, ""
        if form == Form.undescribed:
            return Use.undescribed, ""
        if self._excuses_lone and not member:
            return Use.unsure, "a lowered severity"
        code = member.code if member and form != Form.text else " "
        tolerated = [pattern for pattern, limit in settings.tolerances if limit]
        for why, patterns, applies in (
            ("ignore", settings.ignore, True),
            ("ignore_bits", dict(settings.bits), code in "bBhHiIqQ"),
            ("ignore_order", settings.any_order, form == Form.list),
            ("a tolerance", tolerated, code in "fd"),
        ):
            for pattern in map(_for_any_item, patterns):
                if form == Form.blob:
                    reaches = pattern.covers(path) or any(
                        one.names(path) for one in pattern.heads()
                    )
                elif why == "ignore_order":
                    reaches = applies and pattern.names(path)
                else:
                    reaches = applies and pattern.covers(
                        (*path, ANY_ITEM) if form == Form.list else path
                    )
                if reaches:
                    return Use.unsure, why
        return Use.judged, ""

    def _layouts_differ(self, ours: Layout, theirs: Layout, file: str) -> Iterator[Finding]:
        sides = [
            {
                path_key(layout.path_of(one)): one
                for one in layout.members
                if one.form != Form.undescribed
            }
            for layout in (ours, theirs)
        ]
        is_said = False
        for key, member in (sides[0] | sides[1]).items():
            labels = [side[key].label if key in side else "no such member" for side in sides]
            if labels[0] != labels[1]:
                is_said, path = True, theirs.path_of(member)
                if self._use(path, member)[0] is not Use.hidden:
                    message = "client has {}, server {}, so it was not compared".format(*labels)
                    yield finding_at("layout-differs", file, path, f"{message}; use one build")
        if not is_said and self._use(theirs.path, None)[0] is not Use.hidden:
            sizes = f"client {ours.size} bytes, server {theirs.size}"
            message = f"its members lie at other offsets ({sizes}), so only they were compared"
            found = finding_at("layout-differs", file, theirs.path, message)
            found.severity = "warning"
            yield found


def path_key(path: Path) -> str:
    """Return what pairs a type or a member with the other peer's."""
    return printed(path).lower()


def _by_path(recording: Recording) -> dict[str, tuple[Layout, int]]:
    """Each type, and its first column."""
    return {path_key(one.path): (one, one.column) for one in recording.layouts}


def _key(member: Member) -> tuple[str, str]:
    return ".".join(member.names).lower(), member.label


def _shape(layout: Layout) -> set[tuple[object, ...]]:
    return (
        set() if layout.is_blob else {(_key(one), one.offset, one.size) for one in layout.members}
    )


def _for_any_item(pattern: Pattern) -> Pattern:
    steps = (
        ".**" if step == "**" else step if step[0] == "." or Pattern(step).is_general else "[*]"
        for step in pattern.steps
    )
    return pattern if pattern.is_general else Pattern("".join(steps))
