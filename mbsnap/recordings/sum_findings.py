"""Words the difference between two moments' sums as findings."""

from collections.abc import Iterator

from mbsnap.findings import Finding, finding_at
from mbsnap.recordings.layouts import ANY_ENTITY
from mbsnap.recordings.pairing import ABSENT, Column
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.sums import WIDEST, named_entity, with_no_id
from mbsnap.values.paths import ANY_ITEM, Path, id_step
from mbsnap.values.steps import ENTITY_ID, NO_ID
from mbsnap.wording import plural

Moment = tuple[Recording, int]


class Sums:
    def __init__(self, client: Moment, server: Moment) -> None:
        self.file = client[0].file
        self.ours, self.theirs = (recording.row(moment) for recording, moment in (client, server))
        blocks = [recording.place(moment)[0] for recording, moment in (client, server)]
        self._ids = min(one.least_id for one in blocks), max(one.most_id for one in blocks)
        if self.ours[0] != self.theirs[0] and self._ids[0] <= NO_ID:
            self._look_past_rows_without_id()

    def _look_past_rows_without_id(self) -> None:
        """Count the id -1 on both sides if only one has it, and a lone entity then gets a name."""
        for row, other in ((self.ours, self.theirs), (self.theirs, self.ours)):
            ids, count = with_no_id(row[0]), row[1] + 1
            lone = named_entity(ids, other[0], *self._ids)
            if abs(count - other[1]) == 1 and lone not in (None, NO_ID):
                row[0], row[1] = ids, count
                return

    def findings(self, differing: list[Column]) -> Iterator[Finding]:
        lone = [self._entity(one) for one in differing if one.path == ANY_ENTITY]
        for column in differing:
            sums = self.ours[column.ours], self.theirs[column.theirs]
            if ANY_ITEM not in column.path and not all(sums):
                side = "client" if sums[0] else "server"
                yield finding_at(
                    f"only-on-{side}",
                    self.file,
                    column.path,
                    f"this blob is on the {side} side only",
                )
            elif column.ids is not None or ANY_ITEM not in column.path:
                yield self.changed("changed", column)
            # A lone entity's fragments are lone as well.
            elif (
                column.path == ANY_ENTITY
                or not lone
                or (None not in (lone[0], other := self._entity(column)) and other != lone[0])
            ):
                yield from self._one_sided(column)

    def changed(self, rule: str, column: Column, why: str = "") -> Finding:
        path = self.path(column)
        which = ""
        if ANY_ITEM in path:
            is_wide = self._ids[1] - self._ids[0] > WIDEST
            which = (
                ", and the ids are too far apart to name one"
                if is_wide
                else ", and do not single out an entity"
            )
        evidence = {
            "sums": [f"{self.ours[column.ours]:016x}", f"{self.theirs[column.theirs]:016x}"]
        }
        return finding_at(rule, self.file, path, f"its sums differ{which}{why}", evidence=evidence)

    def _one_sided(self, column: Column) -> Iterator[Finding]:
        sides = (self.ours, column.ours), (self.theirs, column.theirs)
        ours, theirs = (0 if at == ABSENT else row[at + 1] for row, at in sides)
        path = self.path(column) if abs(ours - theirs) == 1 else column.path
        what = "record" if column.path == ANY_ENTITY else "fragment"
        for side, lead in (("client", ours - theirs), ("server", theirs - ours)):
            if lead >= 0:
                counts = f"client has {plural(ours, what)}, server {theirs:,}"
                message = f"some are on the {side} side only ({counts})"
                message = (
                    message if path == column.path else f"this {what} is on the {side} side only"
                )
                yield finding_at(f"only-on-{side}", self.file, path, message)

    def _entity(self, column: Column) -> int | None:
        return named_entity(self.ours[column.ours], self.theirs[column.theirs], *self._ids)

    def path(self, column: Column) -> Path:
        if ANY_ITEM not in column.path or (found := self._entity(column)) in (None, NO_ID):
            return column.path
        return column.path[0], id_step(ENTITY_ID, found), *column.path[2:]
