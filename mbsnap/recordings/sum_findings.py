"""Words the difference between two moments' sums as findings."""

from collections.abc import Iterator

from mbsnap.comparison.log import CLIENT, KEYS, SERVER, Wording
from mbsnap.findings import Finding, finding_at
from mbsnap.recordings.layouts import ENTITY_COUNT_COLUMN, ENTITY_IDS_COLUMN, with_id
from mbsnap.recordings.pairing import PairedColumn
from mbsnap.recordings.recording import RecordedMoment
from mbsnap.recordings.sum_algebra import WIDEST, named_entity, with_no_id
from mbsnap.recordings.sums import ABSENT
from mbsnap.values.paths import Path
from mbsnap.values.steps import NO_ID
from mbsnap.wording import plural


class SumsSideBySide:
    """A client's sums and the server's at one moment each, and what they show of entities."""

    def __init__(self, client: RecordedMoment, server: RecordedMoment, wording: Wording) -> None:
        """Read a client's and the server's checksums, to report how they differ.

        `client` and `server` each name a recording and a moment in it: the end of a tick, or a
        named point within one. The least and greatest entity id recorded there are kept too, since
        naming the entity at fault needs them. `wording` is what messages call the two sides.
        """
        self._file, self._wording = client.recording.file, wording
        self._ours = client.recording.row(client.moment)
        self._theirs = server.recording.row(server.moment)
        blocks = [
            recording.sums_of(recording.moments.block_of(moment))
            for recording, moment in (client, server)
        ]
        self._least_id = min(block.least_id for block in blocks)
        self._greatest_id = max(block.greatest_id for block in blocks)
        ids_differ = self._ours[ENTITY_IDS_COLUMN] != self._theirs[ENTITY_IDS_COLUMN]
        # The id -1 marks data of no entity. On one peer only, it could hide which entity is extra.
        if ids_differ and self._least_id <= NO_ID:
            self._look_past_rows_without_id()

    def of(self, column: PairedColumn) -> tuple[int, int]:
        """Return the client's and the server's value of one checksum, or 0 if a peer lacks it.

        This object holds both peers' checksums at one point in time, to report how they differ.
        `column` has the wanted checksum's index in the client's recording (`ours`) and in the
        server's (`theirs`).
        """
        return self._ours[column.ours], self._theirs[column.theirs]

    def findings(self, differing: list[PairedColumn]) -> Iterator[Finding]:
        """Yield the errors to report for differing checksums, naming the entity where they can.

        This is all that can be said of a frame recorded without values. A struct that one peer
        lacks is not reported if a missing entity may explain it. Nor are the members of a
        container's items, where its count differs in the same entity.
        """
        entities = next((column for column in differing if column.is_of_entities), None)
        resized = [
            self.path(column) for column in differing if column.member and column.member.is_count
        ]
        for column in differing:
            # A checksum is of a blob (state outside entities), of a struct's member (it then has
            # `type_ids`), or else of entity ids.
            if column.is_of_a_blob:
                yield self._of_blob(column)
            elif column.type_ids:
                if not (resized and _lies_inside_any(self.path(column), resized)):
                    yield self.changed("changed", column)
            elif column is entities:
                yield from self._lone_entities(entities, differing)
            elif not self._may_be_part_of(entities, column):
                yield from self._one_sided(column)

    def _lone_entities(
        self, entities: PairedColumn, differing: list[PairedColumn]
    ) -> Iterator[Finding]:
        """Yield the errors for entities on one peer only, with the fragment types that they have.

        `entities` is the checksum of all ids, and `differing` has every checksum that differs.
        """
        types = (column for column in differing if column.is_of_a_type and not column.is_of_a_blob)
        names = sorted(
            str(column.path[-1].label) for column in types if self._may_be_part_of(entities, column)
        )
        for error in self._one_sided(entities):
            error.details["fragments"] = names
            yield error

    def changed(self, rule: str, column: PairedColumn, remark: str = "") -> Finding:
        """Return the report that one checksum, `column`, differs between the client and the server.

        It names the entity if the checksums single one out, and otherwise says why not. `rule` is
        the kind of finding, such as "changed", and `remark` ends its message.
        """
        path = self.path(column)
        message = "its sums differ"
        # If the path still names no entity, say why.
        is_unnamed = path == column.path and not column.is_of_a_blob
        if is_unnamed and self._greatest_id - self._least_id > WIDEST:
            message += ", and the ids are too far apart to name one"
        elif is_unnamed:
            message += f", and do not single out {'one' if column.is_of_tasks else 'an entity'}"
        sums = [f"{side:016x}" for side in self.of(column)]
        return finding_at(rule, self._file, path, message + remark, evidence={"sums": sums})

    def path(self, column: PairedColumn) -> Path:
        """Return the path at which to report that the checksum `column` differs between peers.

        A checksum covers all entities, as in Entities[*]. If the client's and the server's values
        show that one entity would explain the difference, its id replaces the [*]. That is not done
        for the id -1, which means no id, or for a blob, which is state outside entities.
        """
        entity = None if column.is_of_a_blob else self._entity(column)
        if entity is None or entity == NO_ID:
            return column.path
        return with_id(column.path, entity)

    def _entity(self, column: PairedColumn) -> int | None:
        """Return the id of the one entity that would explain a differing checksum, or None.

        `column` says which checksum, such as that of all entities' Health. A checksum has a sum of
        hashes, and a sum of each hash times its entity's id. If only entity 37 differs, the second
        sum differs by 37 times as much as the first. So a report can name the entity without any
        values.
        """
        return named_entity(*self.of(column), self._least_id, self._greatest_id)

    def _may_be_part_of(self, entities: PairedColumn | None, type_ids: PairedColumn) -> bool:
        """Return whether a struct may be missing on one peer just because its whole entity is.

        It is then not reported separately. `type_ids` is the differing checksum of the ids that
        have that struct. `entities` is the checksum of all ids if that differs, and otherwise None.
        """
        if not entities or type_ids.is_of_tasks:
            return False
        lone_entity, its_entity = self._entity(entities), self._entity(type_ids)
        return lone_entity is None or its_entity is None or its_entity == lone_entity

    def _of_blob(self, column: PairedColumn) -> Finding:
        """Return the error for a differing checksum of a blob, game state outside entities.

        `column` says which blob's checksum that is. The error says that the blob has changed, or
        that only one peer has it if the other's checksum is 0. `ours` is the client's.
        """
        ours, theirs = self.of(column)
        if ours and theirs:
            return self.changed("changed", column)
        side = CLIENT if ours else SERVER
        message = f"this blob is on the {self._wording.sides[side]} side only"
        return finding_at(f"only-on-{KEYS[side]}", self._file, column.path, message)

    def _one_sided(self, ids: PairedColumn) -> Iterator[Finding]:
        """Yield an error for each peer that surely has entities or fragments that the other lacks.

        A fragment is one struct of an entity's data. `ids` is a checksum that differs between the
        client (`ours`) and the server: of all entity ids, or of those with one fragment type. The
        error is for the peer with more of them, or for both if they have as many.
        """
        ours, theirs = _count_after(self._ours, ids.ours), _count_after(self._theirs, ids.theirs)
        # The checksums can name an entity only if there is just one more.
        path = self.path(ids) if abs(ours - theirs) == 1 else ids.path
        noun = "record" if ids.is_of_entities or ids.is_of_tasks else "fragment"
        sides, (client, server) = self._wording.sides, self._wording.peers
        for side, surplus in ((CLIENT, ours - theirs), (SERVER, theirs - ours)):
            if surplus < 0:
                continue
            if path == ids.path:
                counts = f"{client} has {plural(ours, noun)}, {server} {theirs:,}"
                message = f"some are on the {sides[side]} side only ({counts})"
            else:
                message = f"this {noun} is on the {sides[side]} side only"
            yield finding_at(f"only-on-{KEYS[side]}", self._file, path, message)

    def _look_past_rows_without_id(self) -> None:
        """Add the id -1 to one peer's checksum of entity ids, if that reveals an extra entity.

        If two peers' sets of ids differ by just one id, that id can be worked out from their
        checksums. But -1, which marks data of no entity, counts as an id too. A client with a spark
        (-1) and the extra unit 9 differs from the server by two ids. With -1 on both sides, only 9
        is left, and the report can name it.
        """
        for row, other in ((self._ours, self._theirs), (self._theirs, self._ours)):
            ids, count = with_no_id(row[ENTITY_IDS_COLUMN]), row[ENTITY_COUNT_COLUMN] + 1
            lone = named_entity(ids, other[ENTITY_IDS_COLUMN], self._least_id, self._greatest_id)
            if abs(count - other[ENTITY_COUNT_COLUMN]) == 1 and lone not in (None, NO_ID):
                row[ENTITY_IDS_COLUMN], row[ENTITY_COUNT_COLUMN] = ids, count
                return


def _lies_inside_any(path: Path, containers: list[Path]) -> bool:
    """Return whether `path` leads to something within one of the `containers`."""
    return any(path[: len(outer)] == outer != path for outer in containers)


def _count_after(row: list[int], ids_column: int) -> int:
    """Return how many ids went into a checksum of entity ids, to say how many are missing.

    `row` has all of a peer's checksums at one point in a tick. `ids_column` is the index of the
    checksum in `row`, and the count comes right after it. If the checksum is for a struct type that
    the peer lacks, the index is `ABSENT` and the count is 0.
    """
    return 0 if ids_column == ABSENT else row[ids_column + 1]
