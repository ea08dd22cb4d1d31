"""Turns a whole frame of a recording into MessagePack, which every command can read.

    {"Entities": [{"UniqueID": 7, "Fragments": [{"_structType": ..., "Health": 90.5}]}], ...}

`TaskRecords` and blobs stand beside `Entities`. Each number keeps its own width, so all rows of a
type have one shape, and most have one size.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from itertools import compress, count
from operator import not_

from msgpack import Packer, packb

from mbsnap import shortcuts
from mbsnap.errors import MbsnapError
from mbsnap.files import too_large
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import ReadOptions
from mbsnap.recordings.archetypes import Archetype, large_archetypes
from mbsnap.recordings.columns import MemberColumn, TypeRows, WholeFrame
from mbsnap.recordings.layouts import (
    AGENTS,
    ENTITIES,
    FRAGMENTS,
    TASK_ID,
    TASKS,
    Form,
    RecordedMember,
)
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.struct_packing import (
    MARKERS,
    Piece,
    item_counts,
    list_head,
    packed_rows,
    packed_text,
    pieces_of_struct,
)
from mbsnap.recordings.task_rows import task_list
from mbsnap.values.canonical import canonical_batch
from mbsnap.values.declared import OPEN, Definitions
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.steps import ENTITY_ID, NO_ID

_BEFORE_ID: bytes = b"\x82" + packb(ENTITY_ID)
_AFTER_ID: bytes = packb(FRAGMENTS)
_PACKED_ID = struct.Struct(">Bi")  # with its marker
_ID_MEMBER = RecordedMember((ENTITY_ID,), Form.value, code="i", offset=0, size=4)


def as_msgpack(frame: WholeFrame, recording: Recording, schema: Definitions) -> bytes:
    """Convert a frame that was read from this recording to MessagePack, to be opened as a snapshot.

    The schema helps to decode its blobs, the state outside entities. Raise MbsnapError if the names
    that each fragment (a struct of an entity's data) repeats would pass the recording's size limit.
    """
    types = sorted(frame.types.values(), key=lambda rows: rows.layout.name)
    if sum(map(_size_of_names, types)) > recording.limit:
        raise MbsnapError(too_large(recording.limit), recording.file)
    fragment_types = [rows for rows in types if rows.layout.is_of_entities]
    try:
        members = {ENTITIES: _entity_list(fragment_types, frame.other_ids)}
        if tasks := task_list(types):
            members[TASKS] = tasks
    except ValueError as error:
        raise MbsnapError(f"a whole frame is damaged: {error}", recording.file) from None
    for rows in types:
        if rows.layout.is_blob and rows.ids:
            members[rows.layout.name] = [_blob(rows, schema)]
    pieces = [Packer().pack_map_header(len(members))]
    for name, its_pieces in members.items():
        pieces += packb(name), *its_pieces
    return b"".join(pieces)


def all_text_of(frame: WholeFrame) -> bytes | None:
    """Return all member names, type names and strings in a recorded frame, in lower case.

    They are joined by spaces, and are those of the snapshot that the frame opens as. A search can
    skip that snapshot if its word is not in the result. Return None if the frame has a blob, state
    kept as plain bytes, whose names only decoding can tell.
    """
    names = {ENTITIES, ENTITY_ID, FRAGMENTS, STRUCT_TYPE}
    texts: list[bytes] = []
    for rows in frame.types.values():
        if rows.layout.is_blob:
            return None
        names.update([_type_path(rows)] if rows.layout.is_of_entities else [TASKS, AGENTS, TASK_ID])
        for column in rows.columns.values():
            names.update(column.member.names)
            if column.member.form == Form.text and isinstance(column.data, list):
                texts += map(packed_text, set(column.data))
    return b" ".join([*map(str.encode, names), *texts]).lower()


def _type_path(rows: TypeRows) -> str:
    """Return the `_structType` of the structs in one recorded table: `/Script/Recorded.Health`.

    With a path in Unreal's style, a recorded frame reads like any other snapshot.
    """
    return f"/Script/Recorded.{rows.layout.name}"


def _size_of_names(rows: TypeRows) -> int:
    """Return about how many bytes the names in these structs would take as MessagePack.

    `rows` are a recorded frame's structs of one type. In MessagePack, every struct repeats its
    type's and members' names, so a small frame can grow huge. The caller checks the result against
    the size limit before it converts the frame.
    """
    names = (name for column in rows.columns.values() for name in column.member.names)
    size = len(rows.ids) * (len(rows.layout.name) + sum(map(len, names)))
    # Each item of a container repeats the names of its own members.
    for column in rows.columns.values():
        if column.member.is_count:
            container = column.member.names[:-1]
            members = (other.member.names for other in rows.columns.values())
            inside = (names[-1] for names in members if names[: len(container)] == container)
            size += sum(item_counts(column)) * sum(map(len, inside))
    return size


def _entity_list(types: list[TypeRows], other_ids: Iterable[Iterable[int]]) -> list[bytes]:
    """Return a recorded frame's `Entities` list as pieces of MessagePack to join, sorted by id.

    `types` has a table for each type of fragment, a struct of an entity's data. Nothing says which
    fragments of a repeated id belong together, so they are all one entity's. Each with the id -1 is
    an entity by itself, at the end. `other_ids` are ids from types that were not read, whose
    entities are listed even without fragments.
    """
    entities: dict[int, bytes] = {}
    # For speed, pack each large archetype (entities with the same types) all at once.
    if shortcuts.enabled:
        for archetype in large_archetypes(types):
            entities.update(zip(archetype.ids, _packed_entities(archetype), strict=True))
    fragments = _fragments_by_id(types, but_for=entities.keys())
    without_id = [_entity(NO_ID, [fragment]) for fragment in fragments.pop(NO_ID, [])]
    for entity_id in set(fragments).union(*other_ids) - entities.keys() - {NO_ID}:
        entities[entity_id] = _entity(entity_id, fragments.get(entity_id, []))
    with_id = map(entities.__getitem__, sorted(entities))
    return [list_head(len(entities) + len(without_id)), *with_id, *without_id]


def _fragments_by_id(types: list[TypeRows], but_for: Set[int]) -> dict[int, list[bytes]]:
    """Return each entity's fragments as MessagePack, by its id, from every fragment type's table.

    A fragment is one struct of an entity's data. A recording stores them by type, and a snapshot by
    entity. The ids in `but_for` are left out, since those entities have been converted already.
    """
    fragments = defaultdict(list)
    rows_left: dict[bytes, list[int]] = {}  # for each distinct column of ids
    for rows in types:
        if but_for:
            ids = rows.ids.tobytes()
            if ids not in rows_left:
                is_left = map(not_, map(but_for.__contains__, rows.ids))
                rows_left[ids] = list(compress(count(), is_left))
            rows = rows.only(rows_left[ids])
        if not rows.ids:
            continue
        packed: Iterable[tuple[int, bytes]]
        packed = zip(rows.ids, packed_rows(_fragment_pieces(rows), len(rows.ids)), strict=True)
        if len(set(rows.ids)) < len(rows.ids):
            packed = sorted(packed)  # so that the order in which a peer added them does not count
        for entity_id, fragment in packed:
            fragments[entity_id].append(fragment)
    return fragments


def _entity(entity_id: int, fragments: list[bytes]) -> bytes:
    """Return one item of a snapshot's `Entities` as MessagePack: its `UniqueID` and `Fragments`.

    Each of `fragments`, the structs that hold the entity's data, is MessagePack already.
    """
    packed_id = _PACKED_ID.pack(MARKERS["i"], entity_id)
    return b"".join([_BEFORE_ID, packed_id, _AFTER_ID, list_head(len(fragments)), *fragments])


def _packed_entities(archetype: Archetype) -> Iterable[bytes]:
    """Return as MessagePack each entity of an archetype, a group with the same struct types.

    Each has its id and a list of its structs (fragments), as in a snapshot. They all have one
    shape, so `pieces` describes it once, which is much quicker than packing each entity.
    """
    ids = MemberColumn(_ID_MEMBER, archetype.ids.tobytes())
    pieces: list[Piece] = [_BEFORE_ID, ids, _AFTER_ID, list_head(len(archetype.types))]
    for rows in archetype.types:
        pieces += _fragment_pieces(rows)
    return packed_rows(pieces, len(archetype.ids))


def _fragment_pieces(rows: TypeRows) -> Iterator[Piece]:
    """Return the recipe for writing all the structs in one type's recorded table as MessagePack.

    Each struct (fragment) starts by naming its type.
    """
    type_name = {STRUCT_TYPE: packb(_type_path(rows))}
    return pieces_of_struct(rows.columns.values(), len(rows.ids), type_name)


def _blob(rows: TypeRows, schema: Definitions) -> bytes:
    """Return a recorded blob, game state outside entities, as MessagePack for a frame's snapshot.

    `rows` holds its bytes, and the schema helps to decode them. If the game added it more than
    once, the result is a list.
    """
    [column] = rows.columns.values()
    assert isinstance(column.data, list)
    blobs = [_decoded_blob(data, schema) for data in column.data]
    return blobs[0] if len(blobs) == 1 else list_head(len(blobs)) + b"".join(blobs)


def _decoded_blob(data: bytes, schema: Definitions) -> bytes:
    """Return the bytes of a recorded blob, game state outside entities, as MessagePack.

    If they are a snapshot throughout, they are decoded with the schema's help, so that a diff can
    name the member that differs. Otherwise they stay raw bytes.
    """
    from mbsnap.formats.writers import Target  # which only a frame with a blob must wait for

    try:
        document = read_document("", ReadOptions(), data)
        # Decoding would lose any bytes after the snapshot's end, unless they are just zeros.
        if not any(document.trailer):
            return Target.msgpack.dumps(canonical_batch(document.batch, OPEN, schema)[0])
    except MbsnapError:
        pass
    return bytes(packb(data))
