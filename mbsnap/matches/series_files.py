"""Tells a peer's series, a file of many snapshots, from other files such as a log in JSON Lines.

{"Tick": 7, "Entities": [{"UniqueID": 1}]} is a game's state, and {"tick": 7, "fps": 60} is not.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mbsnap.entities.search import find_entities
from mbsnap.errors import MbsnapError
from mbsnap.files import PACKED_EXTENSION, is_json_lines
from mbsnap.formats.document import LAZY_FROM
from mbsnap.formats.text import decode
from mbsnap.inputs.loading import open_snapshot
from mbsnap.inputs.series.detect import as_series, series_in
from mbsnap.inputs.series.parts import Series
from mbsnap.settings.run import Settings
from mbsnap.values.clocks import tick_of
from mbsnap.values.declared import OPEN
from mbsnap.values.model import Struct

_MAY_BE_A_SERIES = re.compile(
    rf"\.(?:jsonl|ndjson|json|msgpack|mpack|mpk|mp|bin|dat){PACKED_EXTENSION}$", re.IGNORECASE
)
_MOST_LOOKED_AT = 3  # snapshots at a file's start, since the first may be damaged


class _Look(NamedTuple):
    """What the first snapshot of a series shows."""

    members: frozenset[str]  # of its root, in lower case
    is_state: bool  # it has tasks or entities, or is of the schema's root type
    has_tick: bool
    size: int  # in bytes


def may_be_a_series(file: str) -> bool:
    """Return whether a file in a match's folder is named as a series might be. It is not opened."""
    return _MAY_BE_A_SERIES.search(file) is not None


def peers_series(file: str, settings: Settings) -> Series | None:
    """Return a peer's file as a series, or None if it is none. `settings` say how to read it.

    JSON Lines count even with one line, which is all that a client may have written.
    """
    if is_json_lines(file):
        return as_series(file, settings.reading)
    return series_in(file, settings.reading)


def is_given_as_series(file: str, settings: Settings) -> bool:
    """Return whether a file that the user has named as a peer is a series, and no checksum log.

    A log may be in JSON Lines too. It is one if the --line-pattern in `settings` fits its first
    lines, or is given at all for a file that has no game's state.
    """
    series = peers_series(file, settings)
    if not settings.line_pattern:
        return bool(series or is_json_lines(file))
    from mbsnap.matches.log_lines import LinePattern  # which a match without logs never needs

    if not series or not holds_state(file, settings):
        return False
    search = LinePattern(settings.line_pattern).regex.search
    return not any(search(decode(data, lenient=True).text) for data in _first_pieces(series))


def holds_state(file: str, settings: Settings) -> bool:
    """Return whether a file is a series with tasks, with entities, or of the schema's root type.

    `settings` give the schema, and say how to read the file.
    """
    look = _first_look(file, settings)
    return look is not None and look.is_state


def has_ticks(file: str, settings: Settings) -> bool:
    """Return whether a file is a series of records with a tick. `settings` say how to read it."""
    look = _first_look(file, settings)
    return look is not None and look.has_tick


def series_among(files: Iterable[str], settings: Settings, *, is_all_evidence: bool) -> list[str]:
    """Return those of the `files` in a match's folder that are peers' series.

    They are the ones that hold a game's state, and any with the same members, as when a client's
    first snapshots are still empty. If none does and the folder has no other evidence, which
    `is_all_evidence` says, they are the largest alike ones that have ticks. `settings` say how to
    read them.
    """
    looks = {file: look for file in files if (look := _first_look(file, settings))}
    shapes = [look.members for look in looks.values() if look.is_state]
    if not shapes and is_all_evidence:
        counts = Counter(look.members for look in looks.values() if look.has_tick)
        shared = [look for look in looks.values() if counts[look.members] > 1]
        shapes = [max(shared, key=lambda look: look.size).members] if shared else []
    return [file for file, look in looks.items() if look.members in shapes]


def has_no_readable_line(file: str, settings: Settings) -> bool:
    """Return whether a file is named as JSON Lines, but is empty or begins with damage.

    It may then be a peer's. `settings` say how to read it.
    """
    return is_json_lines(file) and not _first_look(file, settings)


def split_extension(path: str) -> tuple[str, str]:
    """Return a path without its extension, and that extension, which may be one like .jsonl.gz."""
    extension = _MAY_BE_A_SERIES.search(path)
    return (path[: extension.start()], extension[0]) if extension else os.path.splitext(path)


def _first_look(file: str, settings: Settings) -> _Look | None:
    """Return what the first snapshot that opens shows of a series, or None for any other file.

    `settings` give the schema, and say how to read the file.
    """
    series = peers_series(file, settings) if may_be_a_series(file) else None
    if not series:
        return None
    for data in _first_pieces(series):
        with suppress(MbsnapError):
            snapshot = open_snapshot("", settings, data, LAZY_FROM)
            root = snapshot.document.value
            is_typed = snapshot.type is not OPEN
            return _Look(
                members=frozenset(map(str.lower, root.names) if isinstance(root, Struct) else ()),
                is_state=bool(snapshot.task_lists or is_typed or find_entities(snapshot)),
                has_tick=tick_of(root) is not None,
                size=len(data),
            )
    return None


def _first_pieces(series: Series) -> Iterator[bytes]:
    """Yield the bytes of a series' first few snapshots, as far as they can be found."""
    with suppress(MbsnapError):
        for piece in islice(series.pieces(), _MOST_LOOKED_AT):
            yield series.splitter.mark + piece.data
