"""Words differences as findings, and hides those that the user has excused."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from mbsnap.comparison.absences import Layouts
from mbsnap.comparison.concealment import IGNORED, Concealer
from mbsnap.comparison.evidence import digest, locate
from mbsnap.comparison.handles import NO_ENTITY, UNSET, Entity, Handles
from mbsnap.comparison.scalars import Change, differ_only_by_pie_prefix, flipped_bits
from mbsnap.comparison.settings import Comparison, HidingPatterns
from mbsnap.comparison.shapes import fingerprint
from mbsnap.findings import Finding, finding_at, worded_later
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import integers
from mbsnap.values.canonical import canonical, canonical_column
from mbsnap.values.declared import OPEN, Type
from mbsnap.values.describe import brief, brief_float
from mbsnap.values.model import MAX_DEPTH, Column, Pair, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, UNDESCRIBED
from mbsnap.values.paths import (
    ANY_ITEM,
    Path,
    by_fragment,
    general,
    member_step,
    position_step,
    printed,
    with_fragments,
)
from mbsnap.values.spelling import resolve
from mbsnap.wording import plural

CLIENT, SERVER = 0, 1
KEYS = "client", "server"  # in rule ids and reports, whatever a message calls the sides
PADDING_OR_STATE = "this is padding, or a member that was not described to the recorder"
_BLOCK = 4096
_MOST_RECORDS, _LARGEST_RECORD = 1000, 65536  # on one side only, whose values are given
_SHORT_LIST = 16  # items that a message shows
_MANY_ULPS = 10**6  # past this the count tells a reader nothing


class Wording(NamedTuple):
    sides: tuple[str, str] = KEYS
    change: str = "client {0}, server {1}"
    peers: tuple[str, str] = KEYS  # the sides as nouns


class Absence(NamedTuple):
    path: Path
    value: Value
    type: Type


class _Lone(NamedTuple):
    found: Finding
    side: int
    value: Value
    type: Type


def _is_spelled_out(value: Value) -> bool:
    """Whether a brief description may give what it holds, and not just its type or size."""
    if isinstance(value, Struct):
        return not value.struct_type and all(isinstance(held, Scalar) for held in value.values)
    return isinstance(value, Scalar)


def _distance(ours: object, theirs: object, delta: float | None, ulps: int) -> str:
    steps = f", {plural(ulps, 'ULP')}" if ulps < _MANY_ULPS else ""
    return " (the sign of zero)" if ours == theirs else f" (delta {delta:.3g}{steps})"


def _floats_differ(wording: str, are_narrow: tuple[bool, bool], details: dict[str, Any]) -> str:
    x, y, delta, ulps = (details[key] for key in (*KEYS, "delta", "ulps"))
    return wording.format(*map(brief_float, (x, y), are_narrow)) + _distance(x, y, delta, ulps)


class DifferenceLog:
    """The client's values are `a` throughout, and the server's `b`."""

    def __init__(
        self,
        client: Snapshot,
        server: Snapshot,
        settings: Comparison,
        wording: Wording,
        handles: Handles | None,
    ) -> None:
        self.handles, self.hiding = handles, HidingPatterns(settings)
        self.concealer = Concealer(settings.ignore)
        self.client, self.server, self.settings, self.wording = client, server, settings, wording
        self.schema, self.file = server.schema, client.file
        self.findings: list[Finding] = []
        self.absences: dict[tuple[int, Path], list[Absence]] = defaultdict(list)
        self.lone: list[_Lone] = []
        self.retyped: set[Path] = set()
        self.hidden = 0
        self.unopened: list[Value] = []  # without a partner, and so not read
        self.dangling = 0  # handles that name no entity on either side
        self.dangling_at: tuple[list[tuple[Path, Pair]], ...] = [], []  # the same, for each side
        self.used: set[str] = set()  # the patterns that took effect
        self._float_wordings = [  # by whether each side's float has 32 bits
            [partial(_floats_differ, wording.change, (ours, theirs)) for theirs in (False, True)]
            for ours in (False, True)
        ]

    def report(self, rule: str, path: Path, message: str, **details: object) -> Finding | None:
        if self.settings.ignore and self._ignores(path):
            return None
        self.findings.append(found := finding_at(rule, self.file, path, message, **details))
        return found

    def _ignores(self, path: Path) -> bool:
        if patterns := self.hiding.ignoring(path):
            self.used.update(patterns)
            self.hidden += 1
        return bool(patterns)

    def _ignores_items(self, path: Path, positions: list[int]) -> bool:
        if self._ignores((*path, ANY_ITEM)):
            return True
        # Nothing counts as hidden until every item is known to be.
        if not all(self.hiding.ignoring((*path, position_step(at))) for at in positions):
            return False
        return all(self._ignores((*path, position_step(at))) for at in positions)

    def brief(self, value: Value, type_: Type, path: Path) -> str:
        """Describe a value for a message, without anything in it that is ignored."""
        if self.concealer and _is_spelled_out(value):
            data = canonical(value, type_, self.schema)
            if (shown := self.concealer.concealed(data, path)) is not data:
                return IGNORED if shown == IGNORED else "an object with ignored members"
        return brief(value, type_)

    def changed(self, change: Change, type_: Type, path: Path) -> None:
        a, b, tolerable, delta, ulps = change
        if tolerable and self.settings.tolerances:
            limit = self.settings.tolerance(path)
            if limit and delta is not None and abs(delta) <= limit:
                self.hidden += 1
                return
        bits = self._shown_bits(a, b, type_, path) if self.settings.bits and not tolerable else None
        if bits == 0 or (self.settings.ignore and self._ignores(path)):
            return
        if (
            ulps is not None
            and type(a) is type(b) is Scalar
            and type(a.value) is type(b.value) is float
        ):
            floats = {"client": a.value, "server": b.value, "delta": delta, "ulps": ulps}
            word = self._float_wordings[a.codec.form == "float32"][b.codec.form == "float32"]
            self.findings.append(worded_later("changed", self.file, path, word, floats))
            return
        rule, details = "changed", self.values(a, b, type_)
        message = self.wording.change.format(self.brief(a, type_, path), self.brief(b, type_, path))
        if path and path[-1].name.startswith(UNDESCRIBED):
            rule, message = "undescribed-bytes", f"{message}; {PADDING_OR_STATE}"
        elif bits:
            message += f" (in the bits {bits:#x})"
            details["bits"] = bits
        elif ulps is not None:
            message += _distance(details["client"], details["server"], delta, ulps)
            details["delta"], details["ulps"] = delta, ulps
        elif delta is not None:
            message += f" (delta {delta:.3g})"
            details["delta"] = delta
        elif differ_only_by_pie_prefix(a, b):
            rule, message = "pie-prefix", f"{message}; only the editor's prefix differs"
        self.findings.append(finding_at(rule, self.file, path, message, **details))

    def _shown_bits(self, a: Value, b: Value, type_: Type, path: Path) -> int | None:
        """Of an integer that has hidden bits: the others that differ."""
        mask = self.hiding.mask(path)
        if mask is None or not (flips := flipped_bits(a, b, type_)):
            return None
        self.hidden += not flips & ~mask
        return flips & ~mask

    def entities(self, a: Entity, b: Entity, path: Path) -> None:
        """What two handles name."""
        if a.token != b.token:
            message = self.wording.change.format(a.text, b.text)
            self.report("changed", path, message, client=a.id, server=b.id, is_handle=True)
        elif a.token == NO_ENTITY:
            differs = fingerprint(a.id) != fingerprint(b.id)
            self.hidden += differs
            # Equal numbers say nothing, unless the peers number their entities alike.
            is_unseen = differs or not (self.handles and self.handles.are_alike)
            if is_unseen and not self.hiding.ignoring(path):
                self.dangling += 1
                for dangling, entity in zip(self.dangling_at, (a, b), strict=True):
                    if entity.handle:
                        dangling.append((path, entity.handle))

    def values(self, a: Value, b: Value, type_: Type) -> dict[str, Any]:
        if type(a) is type(b) is Scalar and type(a.value) is not str and type(b.value) is not str:
            return {"client": a.value, "server": b.value}
        return {
            "client": canonical(a, type_, self.schema),
            "server": canonical(b, type_, self.schema),
        }

    def blobs(self, a: bytes, b: bytes, path: Path) -> None:
        if a == b:
            return
        offset, evidence = locate(a, b)
        ours, theirs = (data[offset : offset + 8].hex(" ") for data in (a, b))
        shown = f"{ours or 'ends'} (of {len(a):,})", f"{theirs or 'ends'} (of {len(b):,})"
        message = f"bytes first differ at offset {offset:,}: {self.wording.change.format(*shown)}"
        self.report(
            "changed", path, message, client=ours, server=theirs, offset=offset, evidence=evidence
        )

    def types_differ(self, labels: tuple[str, str], path: Path) -> None:
        """Once for a member, however many records and items it has."""
        member = by_fragment(path)
        while member and member[-1].kind != "member":
            member = member[:-1]
        if member not in self.retyped and not self._ignores(path):
            self.retyped.add(member)
            what = "type" if path else "save class"
            message = f"the recorded {what} differs: {self.wording.change.format(*labels)}"
            self.report("type-differs", member, message, client=labels[0], server=labels[1])

    def refilled(self, client: int, server: int, path: Path) -> None:
        empty = self.wording.sides[SERVER if client else CLIENT]
        message = f"empty on the {empty} side only, as after a rebuild"
        self.report("locations-refilled", path, message, client=client, server=server)

    def order(self, pairs: Sequence[tuple[int, int]], path: Path) -> None:
        positions = [i for i, _ in pairs]
        if positions == (ordered := sorted(positions)):
            return
        if excuses := self.settings.unordered(path):
            self.used.update(excuses)
            self.hidden += 1
        else:
            count = sum(map(int.__ne__, positions, ordered))
            message = f"the same items in another order; {count:,} are displaced"
            self.report("reordered", path, message, evidence={"displaced": count})

    def permuted(self, a: Column, b: Column, type_: Type, positions: list[int], path: Path) -> None:
        """Two lists whose items have no ids, and are the same but for their order."""
        if self.settings.ignore and self._ignores_items(path, positions):
            return
        displaced = len(positions)
        ours, theirs = (
            list((type_ is OPEN and integers(items)) or canonical_column(items, type_, self.schema))
            for items in (a, b)
        )
        kinds = set(map(type, ours))
        shown_ours, shown_theirs = (self.concealer.concealed(side, path) for side in (ours, theirs))
        is_whole = shown_ours is ours and shown_theirs is theirs
        if is_whole and len(ours) <= _SHORT_LIST and kinds.isdisjoint((dict, list)):
            if kinds == {int} and not getattr(type_, "labels", None):
                shown = ": " + self.wording.change.format(ours, theirs)
            else:
                lists = (
                    ", ".join(brief(resolve(one, type_, self.schema)[0], type_) for one in items)
                    for items in (a, b)
                )
                shown = ": " + self.wording.change.format(*(f"[{items}]" for items in lists))
            details = {"client": ours, "server": theirs, "evidence": {"displaced": displaced}}
        else:
            shown, orders = (
                f"; {displaced:,} are displaced",
                repr((shown_ours, shown_theirs)).encode(),
            )
            details = {"evidence": {"displaced": displaced, "digest": digest(orders)}}
        self.report("changed", path, f"the same items in another order{shown}", **details)

    def unpaired(
        self, side: int, path: Path, value: Value, type_: Type, noun: str, why: str = ""
    ) -> None:
        """An item, record or key that one side lacks."""
        self.unopened.append(value)
        if self.settings.ignore and self._ignores(path):
            return
        value, type_ = resolve(value, type_, self.schema)
        if noun == "item" and (entity := self.handles and self.handles.entity(side, value)):
            self.unpaired_handle(side, path, entity, noun, why)
            return
        shown = f": {self.brief(value, type_, path)}" if noun == "item" else ""
        message = f"this {noun} is on the {self.wording.sides[side]} side only{shown}{why}"
        is_small = isinstance(value, Scalar) and type(value.value) is not bytes
        details = {KEYS[side]: canonical(value, type_, self.schema)} if is_small else {}
        if not is_small and noun != "record":  # which its id does not identify
            data = self.concealer.concealed(canonical(value, type_, self.schema), path)
            details["evidence"] = {"digest": digest(repr(data).encode())}
        found = self.report(f"only-on-{KEYS[side]}", path, message, **details)
        is_small = isinstance(value, Struct) and value.end - value.start <= _LARGEST_RECORD
        if found and is_small and len(self.lone) < _MOST_RECORDS:
            self.lone.append(_Lone(found, side, value, type_))

    def unpaired_handle(
        self, side: int, path: Path, entity: Entity, noun: str, why: str = ""
    ) -> None:
        message = f"this {noun} is on the {self.wording.sides[side]} side only: {entity.text}{why}"
        self.report(f"only-on-{KEYS[side]}", path, message, **{KEYS[side]: entity.id})

    def absent(self, side: int, path: Path, value: Value, type_: Type) -> None:
        """A member that only this side's record has. For bits and handles, the other's is 0."""
        if self.handles and self.handles.entity(side, value) is UNSET:
            return
        if not self._hides_all_of(value, type_, path):
            self.absences[side, by_fragment(path)].append(Absence(path, value, type_))

    def _hides_all_of(self, value: Value, type_: Type, path: Path) -> bool:
        """A struct is left out once all its members are at their defaults, so each counts alone."""
        if not self.settings.hides_parts:
            return False
        if self._shown_bits(value, Scalar(0), type_, path) == 0 or self._ignores(path):
            return True
        struct, type_ = resolve(value, type_, self.schema)
        if not (isinstance(struct, Struct) and struct.names and len(path) < MAX_DEPTH):
            return False
        members = ((one, *type_.child(key)) for key, one in struct.members())
        return all(
            self._hides_all_of(one, held, (*path, member_step(name))) for one, name, held in members
        )

    def finish(self) -> list[Finding]:
        alike = groupby(self.lone, lambda one: (one.side, id(one.type)))
        for some in (list(group) for _, group in alike):
            values = Column.of(one.value for one in some)
            for one, data in zip(
                some, canonical_column(values, some[0].type, self.schema), strict=True
            ):
                one.found.details[KEYS[one.side]] = data
        findings = [*self.findings, *self._absent_members()]
        if self.concealer:
            for found in findings:
                self._conceal_values(found)
        return findings

    def _conceal_values(self, found: Finding) -> None:
        for key in KEYS:
            if isinstance(data := found.details.get(key), dict | list | str):
                found.details[key] = self.concealer.concealed(data, found.steps)

    def _absent_members(self) -> Iterator[Finding]:
        """One finding for a member that a side's layout lacks, or else one for each record."""
        layouts = Layouts(self.client, self.server)
        for (side, pattern), absences in self.absences.items():
            types = [
                step.label for step in pattern if step.kind == "item" and step.name == STRUCT_TYPE
            ]
            rule, owner = f"only-on-{KEYS[side]}", f" of {types[-1]}" if types else ""
            message = f"this member{owner} is on the {self.wording.sides[side]} side only"
            advice = (
                ""
                if self.schema.file
                else "; if it was left out at its default, --schema would give the value"
            )
            if len(absences) > 1 and layouts.differ(side, pattern):
                paths = {with_fragments(one.path) for one in absences}
                path, text = (
                    paths.pop() if len(paths) == 1 else pattern,
                    message + (advice if types else ""),
                )
                whole = finding_at(rule, self.file, path, text, count=len(absences))
                whole.path = printed(general(path))  # by which baselines know it
                yield whole
                continue
            for path, found, declared in absences:
                value, type_ = resolve(found, declared, self.schema)
                is_small = value.end - value.start <= _BLOCK
                details = {KEYS[side]: canonical(value, type_, self.schema)} if is_small else {}
                shown = f"{message}: {self.brief(value, type_, path)}{advice}"
                if entity := self.handles and self.handles.entity(side, value):
                    details, shown = {KEYS[side]: entity.id}, f"{message}: {entity.text}{advice}"
                yield finding_at(rule, self.file, path, shown, **details, count=1)
