"""What an entity or agent holds on each side, as the cells of the page's table."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from mbsnap.comparison.concealment import BODY, IGNORED, Concealer
from mbsnap.comparison.handles import Handles
from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.values.canonical import Float32, canonical_column
from mbsnap.values.declared import Definitions
from mbsnap.values.describe import brief_float
from mbsnap.values.model import Column
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import id_step
from mbsnap.values.records import Sides
from mbsnap.values.steps import ENTITY_ID
from mbsnap.values.wire import short_type_name
from mbsnap.wording import cut, plural, quoted

_MOST_ROWS, _LONGEST, _SHORT_LIST = 300, 200, 16
_PRESENT = "present"  # of a struct with no members, such as a tag
_AT_ONCE = 32  # records. They convert far quicker together
Key = tuple[str, ...]  # the names on the way to a value, in lower case


class Wanted(NamedTuple):
    sides: Sides
    findings: Sequence[Finding]


class _Leaf(NamedTuple):
    name: str
    key: Key
    text: str


class Cells:
    """A cell is one text for all sides, or else the client's, the server's, and whether a finding
    tells of the difference."""

    def __init__(self, schema: Definitions, handles: Handles | None, concealer: Concealer) -> None:
        self.schema, self.handles, self.concealer = schema, handles, concealer

    def of(self, wanted: Sequence[Wanted]) -> Iterator[dict[str, Any]]:
        """For each of one layer's records, its cells by name."""
        for start in range(0, len(wanted), _AT_ONCE):
            some = wanted[start : start + _AT_ONCE]
            for type_, alike in groupby(some, lambda one: one.sides.type):
                held = [(one, one.sides.values()) for one in alike]
                values = Column.of(value for _, sides in held for value in sides if value)
                data = iter(canonical_column(values, type_, self.schema))
                for one, sides in held:
                    path = one.sides.path
                    shown = [
                        value and self.concealer.concealed(next(data), path) for value in sides
                    ]
                    yield self._rows(shown, one)

    def _rows(self, sides: list[object], wanted: Wanted) -> dict[str, Any]:
        leaves = [
            {} if data is None else {one.name.lower(): one for one in self._leaves(side, data)}
            for side, data in enumerate(sides)
        ]
        depth = len(wanted.sides.path)
        keys = {_key(one, depth) for one in wanted.findings if one.rule != "reordered"}
        rows: dict[str, Any] = {}
        for name, leaf in (leaves[-1] | leaves[0] | leaves[-1]).items():
            texts = [side[name].text if name in side else None for side in leaves]
            shown = _shown(texts)
            if texts[0] == texts[-1]:
                rows[visible(leaf.name)] = shown[0]
            else:
                is_told = any(all(map(_may_be_same, key, leaf.key)) for key in keys)
                rows[visible(leaf.name)] = [*shown, is_told]
        if len(rows) <= _MOST_ROWS:
            return rows
        ranks = {name: cell[2] + 1 for name, cell in rows.items() if isinstance(cell, list)}
        kept = set(sorted(rows, key=lambda name: -ranks.get(name, 0))[:_MOST_ROWS])
        rest = plural(len(rows) - _MOST_ROWS, "more value")
        return {name: cell for name, cell in rows.items() if name in kept} | {"...": rest}

    def _leaves(self, side: int, data: object, name: str = "", key: Key = ()) -> Iterator[_Leaf]:
        if (text := self._text(side, data)) is not None:
            yield _Leaf(name.removeprefix(".") or "(all)", key, text)
        elif isinstance(data, dict):
            for member, value in data.items():
                entity = self.handles and self.handles.in_data(side, member)
                if member != STRUCT_TYPE:
                    step = f"[{quoted(member)}]" if {*member} & {*".["} else f".{member}"
                    below = f"{name}.{entity.text}" if entity else name + step
                    yield from self._leaves(side, value, below, (*key, member.lower()))
        elif isinstance(data, list):
            seen = set()
            for at, item in enumerate(data):
                kind = item.get(STRUCT_TYPE) if isinstance(item, dict) else None
                if isinstance(kind, str) and (kind := short_type_name(kind)) not in seen:
                    seen.add(kind)
                    below = f"{name * (name.lower() != '.fragments')}.{kind}"
                    yield from self._leaves(side, item, below, (*key, kind.lower()))
                else:
                    step = _id_step(item)
                    seen.add(step := step if step and step not in seen else f"[{at}]")
                    yield from self._leaves(side, item, name + step, (*key, step.lower()))

    def _text(self, side: int, data: object) -> str | None:
        """None for what takes several rows."""
        if data == IGNORED or (isinstance(data, dict) and data.get(BODY) == IGNORED):
            return IGNORED
        if isinstance(data, float):
            return brief_float(data, isinstance(data, Float32))
        if isinstance(data, dict):
            entity = self.handles and self.handles.in_data(side, data)
            empty = None if data.keys() - {STRUCT_TYPE} else _PRESENT
            return entity.text if entity else empty
        if isinstance(data, list):
            texts = [self._text(side, one) for one in data[: _SHORT_LIST + 1]]
            is_short = len(texts) <= _SHORT_LIST and {None, _PRESENT, IGNORED}.isdisjoint(texts)
            return f"[{', '.join(map(str, texts))}]" if is_short else None
        if isinstance(data, bytes):
            return data.hex(" ") or "no bytes"
        return str(data) if type(data) is int else quoted(data)


def _shown(texts: list[str | None]) -> list[str | None]:
    """Long texts that differ are shown from just before they part."""
    pairs = zip_longest(texts[0] or "", texts[-1] or "") if texts[0] != texts[-1] else ()
    alike = next((at for at, (ours, theirs) in enumerate(pairs) if ours != theirs), 0)
    start = alike - _LONGEST // 10 if alike >= _LONGEST else 0
    return [one and visible("..." * bool(start) + cut(one[start:], _LONGEST)) for one in texts]


def _id_step(item: object) -> str:
    members = item.items() if isinstance(item, dict) else ()
    ids = (id_ for name, id_ in members if name.lower() == ENTITY_ID.lower() and type(id_) is int)
    return next((id_step(ENTITY_ID, id_).text for id_ in ids if id_ != -1), "")


def _key(found: Finding, depth: int) -> Key:
    """Up to a map's key, which each side may spell in its own way."""
    key = []
    for step in found.steps[depth:]:
        if step.kind == "entry":
            break
        if step.kind == "member" or step.name == STRUCT_TYPE:
            key.append(str(step.name if step.kind == "member" else step.label).lower())
        elif step.name or found.rule == "changed":
            key.append(step.text.lower())
        else:
            break  # an item on one side only moves all those after it
    return tuple(key)


def _may_be_same(ours: str, theirs: str) -> bool:
    """A finding may name by id an item that the table has by position, or the other way."""
    return ours == theirs or (ours[:1] == theirs[:1] == "[" and ("=" in ours) != ("=" in theirs))
