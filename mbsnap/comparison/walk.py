"""Walks two values together and reports where they differ."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from mbsnap.comparison import explain, shapes, shortcuts
from mbsnap.comparison.scalars import AUTHORITY, Change, compare_scalars, differ_only_by_pie_prefix
from mbsnap.comparison.settings import Comparison
from mbsnap.findings import RULES, Finding, Tally, finding, plural
from mbsnap.formats.table import Columns
from mbsnap.formats.values import Pairs, Raw, Rounded, Set
from mbsnap.paths import generic, join, member_step
from mbsnap.schema import spelling
from mbsnap.schema.canonical import canonical, child, entry_types, item_type, resolve
from mbsnap.schema.describe import brief
from mbsnap.schema.model import OPEN, UNKNOWN, Array, Enum, Member, Scalar, Struct, Type
from mbsnap.schema.spelling import ABSENT
from mbsnap.schema.steps import Steps, identity, key_step, numbered
from mbsnap.snapshot import Snapshot

_CONTAINERS = (dict, list, Columns, bytes, Raw)
_UNTYPED = Member("")


class _Stray(NamedTuple):
    """A record with no partner in its list. It may have one in another."""

    path: str
    value: Any
    type: Struct
    owner: Any  # the id of the record that holds it
    implied: bool  # its owner has no partner either, and that finding covers it


class Comparer:
    """The client's values are `a` throughout, and the server's `b`."""

    sides = ("client", "server")
    change_wording = "client {0}, server {1}"

    def __init__(self, client: Snapshot, server: Snapshot, settings: Comparison) -> None:
        self.client, self.server, self.settings = client, server, settings
        self.schema, self.file = server.schema, client.file
        self.authority = AUTHORITY[client.format], AUTHORITY[server.format]
        self.findings: list[Finding] = []
        self.tally = Tally()
        self.hidden = 0
        self.used: set[str] = set()  # the patterns that took effect
        self.owner: Any = ABSENT
        self.explained = 0
        self.met_rounded = False
        self.strays: tuple[dict[Any, list[_Stray]], ...] = {}, {}

    def finish(self) -> list[Finding]:
        while any(self.strays):
            self.settle_strays()
        return self.findings + self.tally.findings()

    def same(self, a: Any, b: Any, type_: Type) -> bool:
        probe = Comparer(self.client, self.server, Comparison())
        probe.compare(a, b, type_, "")
        return not probe.finish()

    def ignores(self, path: str) -> bool:
        patterns = [pattern.text for pattern in self.settings.ignore if pattern.covers(path)]
        self.used.update(patterns)
        self.hidden += bool(patterns)
        return bool(patterns)

    def report(self, rule: str, path: str, message: str, details: dict[str, Any]) -> None:
        if not (self.settings.ignore and self.ignores(path)):
            self.findings.append(Finding(rule, RULES[rule], self.file, path, message, details))

    def compare(self, a: Any, b: Any, type_: Type, path: str) -> None:
        a, a_type = resolve(a, type_, self.schema)
        b, b_type = resolve(b, type_, self.schema)
        type_ = b_type if b_type is not OPEN else a_type
        if isinstance(a, _CONTAINERS) or isinstance(b, _CONTAINERS):
            if type(a) is not type(b):
                a, b = shapes.like(a, b), shapes.like(b, a)
            if self.containers(a, b, type_, path):
                return
            change = (
                Change(a, b) if isinstance(a, _CONTAINERS) or isinstance(b, _CONTAINERS) else None
            )
            change = change or compare_scalars(a, b, OPEN, self.authority)
        else:
            self.met_rounded |= type(a) is Rounded or type(b) is Rounded
            typed = type_ if isinstance(type_, Scalar | Enum) else OPEN
            change = compare_scalars(a, b, typed, self.authority)
        if change:
            self.changed(change, type_, path)

    def containers(self, a: Any, b: Any, type_: Type, path: str) -> bool:
        """False when the two are not the same kind of container."""
        if isinstance(a, dict) and isinstance(b, dict):
            self.records(a, b, type_, path)
        elif isinstance(a, Pairs) or isinstance(b, Pairs):
            if type(a) is not type(b):
                return False
            self.keyed(
                a, b, *entry_types(type_), path, ordered=self.authority[0] * self.authority[1] > 0
            )
        elif type(a) is Raw and type(b) is Raw:
            self.blobs(a.data, b.data, path)
            if a.data == b.data and a.type != b.type:
                self.changed(Change(a, b), OPEN, path)
        elif (type(a) is bytes or spelling.is_bytes(type_)) and None not in (
            data := [spelling.as_bytes(a), spelling.as_bytes(b)]
        ):
            self.blobs(*data, path)  # type: ignore[arg-type,call-arg]
        elif not (isinstance(a, list | Columns) and isinstance(b, list | Columns)):
            return False
        elif type_.name == "TSet" or Set in (type(a), type(b)):
            as_keys = ([(item, None) for item in items] for items in (a, b))
            self.keyed(*as_keys, item_type(type_), OPEN, path, ordered=True)  # type: ignore[arg-type,misc]
        elif not shortcuts.same_table(a, b):
            self.lists(a, b, item_type(type_), path)
        return True

    def changed(self, change: Change, type_: Type, path: str) -> None:
        a, b, tolerable, delta, ulps = change
        if tolerable and self.settings.tolerances:
            limit = self.settings.tolerance(path)
            if limit and delta is not None and abs(delta) <= limit:
                self.hidden += 1
                return
        message = self.change_wording.format(brief(a, type_), brief(b, type_))
        details = self.values(a, b, type_)
        if delta is not None:
            distance = "" if ulps is None else f", {plural(ulps, 'ULP')}"
            message += (
                " (the sign of zero)" if ulps == 0 == delta else f" (delta {delta:.3g}{distance})"
            )
            details |= {"delta": delta} if ulps is None else {"delta": delta, "ulps": ulps}
        pie = differ_only_by_pie_prefix(a, b)
        message += "; only the editor's prefix differs" * pie
        self.report("pie-prefix" if pie else "changed", path, message, details)

    def values(self, a: Any, b: Any, type_: Type) -> dict[str, Any]:
        if isinstance(a, int | float) and isinstance(b, int | float):
            return {"client": a, "server": b}
        sides = {"client": a, "server": b}
        return {side: canonical(value, type_, self.schema) for side, value in sides.items()}

    def blobs(self, a: bytes, b: bytes, path: str) -> None:
        if a == b:
            return
        block = next(
            at for at in range(0, len(a) + 4096, 4096) if a[at : at + 4096] != b[at : at + 4096]
        )
        offset = next(at for at in range(block, block + 4096) if a[at : at + 1] != b[at : at + 1])
        shown = [data[offset : offset + 8].hex(" ") for data in (a, b)]
        message = f"the bytes first differ at offset {offset:,}: " + ", ".join(
            f"{side} {text or 'ends'} (of {len(data):,})"
            for side, text, data in zip(self.sides, shown, (a, b), strict=True)
        )
        self.report(
            "changed", path, message, {"client": shown[0], "server": shown[1], "offset": offset}
        )

    def records(self, a: dict[str, Any], b: dict[str, Any], type_: Type, path: str) -> None:
        for key_a, key_b, member, step in _pair_members(tuple(a), tuple(b), type_):
            x, y = a.get(key_a, ABSENT), b.get(key_b, ABSENT)
            kind = type(x)
            if kind is type(y) and not isinstance(x, _CONTAINERS) and x == y:
                if x or not isinstance(x, float) or repr(x) == repr(y):
                    continue
            elif kind is dict and shortcuts.pack(x) == shortcuts.pack(y):
                continue
            self.member(x, y, member, join(path, step))

    def member(self, a: Any, b: Any, member: Member, path: str) -> None:
        if member.default is not UNKNOWN and not member.required:
            a, b = (member.default if value is ABSENT else value for value in (a, b))
        if a is ABSENT or b is ABSENT:
            side = int(a is ABSENT)
            first = self.only(side, path, (a, b)[side], member.type, "member")
            if not self.ignores(path):
                self.tally.add(generic(path), first)
        elif (
            member.refilled
            and all(isinstance(x, list | Columns) for x in (a, b))
            and bool(a) != bool(b)
        ):
            self.refilled(len(a), len(b), path)
        else:
            self.compare(a, b, member.type, path)

    def refilled(self, client: int, server: int, path: str) -> None:
        message = f"empty on the {self.sides[client > 0]} side only, as after a rebuild"
        self.report("locations-refilled", path, message, {"client": client, "server": server})

    def only(self, side: int, path: str, value: Any, type_: Type, what: str) -> Finding:
        name = ("client", "server")[side]
        value, type_ = resolve(value, type_, self.schema)
        described = f": {brief(value, type_)}" if what == "item" else ""
        message = f"this {what} is on the {self.sides[side]} side only{described}"
        small = not isinstance(value, _CONTAINERS) and value is not None
        details = {name: canonical(value, type_, self.schema)} if small else {}
        return finding(f"only-on-{name}", self.file, path, message, **details)

    def unpaired(
        self, side: int, path: str, value: Any, type_: Type, what: str, why: str = ""
    ) -> None:
        lone = self.only(side, path, value, type_, what)
        self.report(lone.rule, path, lone.message + why, lone.details)

    def key_member(self, a: Sequence[Any], b: Sequence[Any], type_: Type, path: str) -> str | None:
        if self.settings.keys and (key := self.settings.key(path)):
            for item in (items[0] for items in (b, a) if items):
                if isinstance(item, dict) and (name := spelling.key_of(item, key[1])):
                    self.used.add(f"{key[0].text}={key[1]}")
                    return child(type_, name)[0]
        return identity([a, b], type_, self.schema)

    def lists(self, a: Sequence[Any], b: Sequence[Any], type_: Type, path: str) -> None:
        name = self.key_member(a, b, type_, path)
        steps = Steps(a, type_, name), Steps(b, type_, name)
        pairs, lone = _pair(steps[0].keys, steps[1].keys)
        self.order(pairs, path)
        owner, start = self.owner, len(self.findings)
        tracked = isinstance(type_, Struct) and name == type_.identity
        for _, j, x, y in shortcuts.differing(a, b, pairs):
            if tracked:
                self.owner = steps[1].ids[j]
            self.compare(x, y, type_, path + steps[1][j])
        self.owner = owner
        why = ""
        if (
            name is None
            and type_ is OPEN
            and len(self.findings) > start + 1
            and self.explained < 20
        ):
            why, self.explained = explain.shift(a, b), self.explained + 1
        for side, items in enumerate((a, b)):
            for index in lone[side]:
                place, label = path + steps[side][index], steps[side].ids[index]
                if tracked and isinstance(type_, Struct):
                    self.stray(side, label, _Stray(place, items[index], type_, owner, False))
                else:
                    self.unpaired(
                        side, place, items[index], type_, "record" if name else "item", why
                    )

    def order(self, pairs: list[tuple[int, int]], path: str) -> None:
        positions = [i for i, _ in pairs]
        if positions != (ordered := sorted(positions)):
            count = sum(map(int.__ne__, positions, ordered))
            self.report(
                "reordered", path, f"the same items in another order; {count:,} are displaced", {}
            )

    def keyed(self, a: Any, b: Any, key_type: Type, type_: Type, path: str, ordered: bool) -> None:
        def prints(entries: Any) -> Sequence[Any]:
            keys = (resolve(key, key_type, self.schema)[0] for key, _ in entries)
            return numbered(list(map(shapes.fingerprint, keys)))

        pairs, lone = _pair(prints(a), prints(b))
        if ordered:
            self.order(pairs, path)
        for _, _, (key_a, x), (key_b, y) in shortcuts.differing(a, b, pairs):
            place = path + key_step(key_b, key_type, self.schema)
            if isinstance(key_a, str) == isinstance(key_b, str):  # JSON makes text of every key
                self.compare(key_a, key_b, key_type, place)
            self.compare(x, y, type_, place)
        for side, entries in enumerate((a, b)):
            for key, value in (entries[index] for index in lone[side]):
                self.unpaired(
                    side, path + key_step(key, key_type, self.schema), value, type_, "key"
                )

    def stray(self, side: int, label: Any, stray: _Stray) -> None:
        """Hold a record back, with those inside it, until all lists have been paired."""
        unset = spelling.member_of(stray.type, stray.type.identity).default  # type: ignore[union-attr]
        movable = label not in (ABSENT, unset) and stray.owner is not ABSENT
        key = (stray.type.name, label) if movable else (side, stray.path)
        self.strays[side].setdefault(key, []).append(stray)
        for member in stray.type.members.values():
            item = member.type.item if isinstance(member.type, Array) else None
            if isinstance(item, Struct) and item.identity and not movable:
                items = spelling.lookup(stray.value, member.name)
                if isinstance(items, list | Columns):
                    steps = Steps(items, item, item.identity)
                    path = stray.path + member_step(member.name)
                    for index, value in enumerate(items):
                        inner = _Stray(path + steps[index], value, item, label, True)
                        self.stray(side, steps.ids[index], inner)

    def settle_strays(self) -> None:
        (clients, servers), self.strays = self.strays, ({}, {})
        for key, candidates in servers.items():
            while candidates and clients.get(key):
                a, b = clients[key].pop(0), candidates.pop(0)
                client, server = self.sides
                message = f"is in task {a.owner} on the {client} side, and in {b.owner} on the {server} side"
                self.report("moved", b.path, message, {"client": a.owner, "server": b.owner})
                self.owner = key[1]
                self.compare(a.value, b.value, b.type, b.path)
        for side, strays in enumerate((clients, servers)):
            for stray in (one for group in strays.values() for one in group if not one.implied):
                self.unpaired(side, stray.path, stray.value, stray.type, "record")


def _pair(a: Sequence[Any], b: Sequence[Any]) -> tuple[list[tuple[int, int]], list[list[int]]]:
    """The pairs of positions with one key, in the server's order, and each side's leftovers."""
    unmatched = {key: index for index, key in enumerate(a)}
    pairs, lone = [], []
    for j, key in enumerate(b):
        if key in unmatched:
            pairs.append((unmatched.pop(key), j))
        else:
            lone.append(j)
    return pairs, [list(unmatched.values()), lone]


@lru_cache(maxsize=1024)
def _pair_members(
    a: tuple[str, ...], b: tuple[str, ...], type_: Type
) -> list[tuple[Any, Any, Member, str]]:
    """Each member's key on either side, or None, with its declaration and its path step."""
    unmatched = {key.lower(): key for key in a}
    partners = {key: unmatched.pop(key.lower(), None) for key in b}
    # Only one side may have a Blueprint suffix: two suffixes are two members.
    suffixed = {spelling.fold(key): key for key in unmatched}
    for key in [key for key, partner in partners.items() if partner is None]:
        twin = suffixed.get(key.lower(), spelling.fold(key))
        partners[key] = unmatched.pop(twin, None)
    pairs = [(key_a, key_b, key_b) for key_b, key_a in partners.items()]
    return [
        (
            key_a,
            key_b,
            spelling.member_of(type_, key) or _UNTYPED,
            member_step(child(type_, key)[0]),
        )
        for key_a, key_b, key in [*pairs, *((key, None, key) for key in unmatched.values())]
    ]
