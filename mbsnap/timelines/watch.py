"""The values at a path on both sides, whatever the user has hidden."""

from collections.abc import Sequence
from functools import cache
from textwrap import shorten

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.settings import Comparison
from mbsnap.results import Seen, Watched
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical, strict
from mbsnap.values.describe import brief
from mbsnap.values.model import List
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Path, Step, position_step, printed, split
from mbsnap.values.places import Place
from mbsnap.values.selection import select
from mbsnap.wording import quoted


class _Names:
    """Paths that agree on both sides, even where entities without an id are reordered."""

    def __init__(self, probe: Comparer) -> None:
        self.probe = probe
        self._partners = cache(self._find_partners)

    def of(self, place: Place, side: int) -> str:
        path = place.path
        at = next((at for at, step in enumerate(path) if step.kind == "item"), None)
        if not side and at is not None and not path[at].name:
            partner = self._partners(path[:at]).get(place.order[at])
            step = (
                position_step(partner) if partner is not None else Step(f"{path[at].text}!", "item")
            )
            path = (*path[:at], step, *path[at + 1 :])
        return printed(path).lower()

    def _find_partners(self, path: Path) -> dict[int, int]:
        ours, theirs = (
            select([side.root], [step.text for step in path])
            for side in (self.probe.client, self.probe.server)
        )
        if not (ours and theirs and isinstance(theirs[0].value, List)):
            return {}
        a, b = ours[0].value.columns[0], theirs[0].value.columns[0]
        paired = self.probe.pairer.pair(a, b, theirs[0].type.item_type, path)
        return dict(paired.pairing.pairs if paired.may_be_reordered else enumerate(range(len(a))))


def watched(
    frame: int,
    peer: str,
    client: Snapshot,
    server: Snapshot,
    patterns: Sequence[str],
    settings: Comparison,
) -> list[Watched]:
    probe = Comparer(client, server, Comparison(keys=settings.keys, handles=settings.handles))
    rows, names = [], _Names(probe)
    for pattern in patterns:
        ours, theirs = (
            {names.of(place, side): place for place in select([snapshot.root], split(pattern))}
            for side, snapshot in enumerate((client, server))
        )
        for key, place in (ours | theirs).items():
            a, b = ours.get(key), theirs.get(key)
            differs = not (a and b) or probe.differ(a.value, b.value, b.type, b.path)
            path = printed(place.path)
            seen = _seen(0, a, probe), _seen(1, b, probe)
            rows.append(Watched(frame, peer, pattern, path, client.file, *seen, differs))
    return rows


def _seen(side: int, place: Place | None, probe: Comparer) -> Seen:
    if place is None:
        return Seen()
    if entity := probe.handles and probe.handles.entity(side, place.value):
        return Seen(entity.id, entity.text)
    data, text = canonical(place.value, place.type, probe.schema), brief(place.value, place.type)
    if isinstance(data, dict | list) and text[0] != "(":
        shown = (
            {key: one for key, one in data.items() if key != STRUCT_TYPE}
            if isinstance(data, dict)
            else data
        )
        text = shorten(quoted(strict(shown)), 120, placeholder=" ...")
    return Seen(data, text)
