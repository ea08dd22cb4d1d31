"""The values at a path on both sides, whatever the user has hidden."""

from collections.abc import Sequence
from functools import cache

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.settings import Comparison
from mbsnap.findings import Finding
from mbsnap.results import Seen, Watched
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical, strict
from mbsnap.values.describe import brief
from mbsnap.values.model import List
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Path, Step, brief_path, position_step, printed, split
from mbsnap.values.places import Place
from mbsnap.values.selection import select
from mbsnap.wording import quoted

_LONGEST, _LARGE = 60, "present"  # a longer value is told by the members that differ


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
    excusing = cache(lambda: Comparer(client, server, settings))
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
            row = Watched(frame, peer, pattern, path, client.file, *seen, differs)
            if any(one.text == _LARGE for one in seen):
                members = []
                if a and b and differs:
                    # Of a whole entity, what healthy peers keep to themselves would bury the rest.
                    is_hidden = any(one.covers(b.path) for one in settings.ignore)
                    members = _members(probe if is_hidden else excusing(), a, b)
                row = row._replace(members=members)
            rows.append(row)
    return rows


def _members(probe: Comparer, a: Place, b: Place) -> list[tuple[str, str]]:
    probe.differ(a.value, b.value, b.type, b.path)
    probe.settle()
    found = sorted(probe.log.finish(), key=Finding.cause_rank)
    return [
        (brief_path(one.steps[len(b.path) :]), one.message)
        for one in found
        if one.rule != "type-differs"
    ]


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
        text = text if len(text := quoted(strict(shown))) <= _LONGEST else _LARGE
    return Seen(data, text)
