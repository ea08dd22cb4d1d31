"""The values at a path on both sides, whatever the user has hidden."""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.settings import Comparison
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical
from mbsnap.values.describe import brief
from mbsnap.values.paths import printed, split
from mbsnap.values.places import Place
from mbsnap.values.selection import select


class Seen(NamedTuple):
    value: object = None
    text: str = "absent"


class Watched(NamedTuple):
    pattern: str
    path: str
    file: str
    client: Seen
    server: Seen
    differs: bool


def watched(
    client: Snapshot, server: Snapshot, patterns: Sequence[str], settings: Comparison
) -> list[Watched]:
    probe = Comparer(client, server, Comparison(keys=settings.keys, handles=settings.handles))
    rows = []
    for pattern in patterns:
        ours, theirs = (
            {printed(place.path).lower(): place for place in select([side.root], split(pattern))}
            for side in (client, server)
        )
        for key, place in (ours | theirs).items():
            a, b = ours.get(key), theirs.get(key)
            differs = not (a and b) or probe.differ(a.value, b.value, b.type, b.path)
            seen = _seen(0, a, probe), _seen(1, b, probe)
            rows.append(Watched(pattern, printed(place.path), client.file, *seen, differs))
    return rows


def _seen(side: int, place: Place | None, probe: Comparer) -> Seen:
    if place is None:
        return Seen()
    if entity := probe.handles and probe.handles.entity(side, place.value):
        return Seen(entity.id, entity.text)
    return Seen(canonical(place.value, place.type, probe.schema), brief(place.value, place.type))
