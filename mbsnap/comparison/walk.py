"""Walks two values together and reports where they differ."""

from collections.abc import Sequence
from typing import Any

from mbsnap.comparison import explain, shapes, shortcuts
from mbsnap.comparison.ledger import CLIENT, CONTAINERS, SERVER, Ledger
from mbsnap.comparison.pairing import pair_keys, pair_members
from mbsnap.comparison.scalars import AUTHORITY, Change, compare_scalars, is_rounded_text_of
from mbsnap.comparison.settings import Comparison
from mbsnap.comparison.strays import Stray, Strays
from mbsnap.findings import Finding
from mbsnap.formats.table import Columns
from mbsnap.formats.values import Pairs, Raw, Rounded, Set
from mbsnap.schema import spelling
from mbsnap.schema.canonical import child, entry_types, item_type, resolve
from mbsnap.schema.model import OPEN, Enum, Member, Scalar, Struct, Type
from mbsnap.schema.spelling import ABSENT
from mbsnap.schema.steps import Steps, identity, key_step, numbered
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import join

_MOST_EXPLAINED = 20  # DeepDiff is slow, and a report shows no more than this


class Comparer(Ledger):
    def __init__(self, client: Snapshot, server: Snapshot, settings: Comparison) -> None:
        super().__init__(client, server, settings)
        self.authority = AUTHORITY[client.format], AUTHORITY[server.format]
        self.owner: Any = ABSENT  # the id of the record being compared
        self.explained = 0
        self.met_rounded = False
        self.strays = Strays()

    def finish(self) -> list[Finding]:
        while self.strays:
            strays, self.strays = self.strays, Strays()
            for a, b in strays.moves():
                message = self.change_wording.format(
                    f"has it in task {a.owner}", f"in task {b.owner}"
                )
                self.report("moved", b.path, message, {"client": a.owner, "server": b.owner})
                self.owner = b.label
                self.compare(a.value, b.value, b.type, b.path)
            for side, stray in strays.rest():
                self.unpaired(side, stray.path, stray.value, stray.type, "record")
        return self.findings + self.tally.findings()

    def same(self, a: Any, b: Any, type_: Type) -> bool:
        probe = Comparer(self.client, self.server, Comparison())
        probe.compare(a, b, type_, "")
        return not probe.finish()

    def compare(self, a: Any, b: Any, type_: Type, path: str) -> None:
        if isinstance(a, str) and a == b:  # though only one file may declare it to be text
            return
        if isinstance(type_, Scalar | Enum):
            a, b = spelling.scalar(a, type_), spelling.scalar(b, type_)
        else:
            (a, a_type), (b, b_type) = (
                resolve(a, type_, self.schema),
                resolve(b, type_, self.schema),
            )
            type_ = b_type if b_type is not OPEN else a_type
        if isinstance(a, CONTAINERS) or isinstance(b, CONTAINERS):
            if type(a) is not type(b):
                a, b = shapes.like(a, b), shapes.like(b, a)
            if self.containers(a, b, type_, path):
                return
        self.met_rounded |= type(a) is Rounded or type(b) is Rounded
        if change := compare_scalars(a, b, isinstance(type_, Scalar | Enum), self.authority):
            text, exact = (b, a) if self.authority[CLIENT] else (a, b)
            if sorted(self.authority) == [0, AUTHORITY["tagged"]] and is_rounded_text_of(
                text, exact
            ):
                self.met_rounded = True
            else:
                self.changed(change, type_, path)

    def containers(self, a: Any, b: Any, type_: Type, path: str) -> bool:
        """False when the two are not the same kind of container."""
        if isinstance(a, dict) and isinstance(b, dict):
            self.records(a, b, type_, path)
        elif isinstance(a, Pairs) or isinstance(b, Pairs):
            if type(a) is not type(b):
                return False
            # A JSON object's order means nothing.
            self.keyed(a, b, entry_types(type_), path, ordered=all(self.authority))
        elif type(a) is Raw and type(b) is Raw:
            self.blobs(a.data, b.data, path)
            if a.data == b.data and a.type != b.type:
                self.changed(Change(a, b), OPEN, path)
        elif (
            (type(a) is bytes or spelling.is_bytes(type_))
            and (ours := spelling.as_bytes(a)) is not None
            and (theirs := spelling.as_bytes(b)) is not None
        ):
            self.blobs(ours, theirs, path)
        elif not (isinstance(a, list | Columns) and isinstance(b, list | Columns)):
            return False
        elif type_.name == "TSet" or Set in (type(a), type(b)):
            a, b = ([(item, None) for item in items] for items in (a, b))
            self.keyed(a, b, (item_type(type_), OPEN), path, ordered=True)
        elif not shortcuts.same_table(a, b):
            self.lists(a, b, item_type(type_), path)
        return True

    def records(self, a: dict[str, Any], b: dict[str, Any], type_: Type, path: str) -> None:
        for key_a, key_b, member, step in pair_members(tuple(a), tuple(b), type_):
            x, y = a.get(key_a, ABSENT), b.get(key_b, ABSENT)
            if x is not y and not shortcuts.identical(x, y):
                self.member(x, y, member, join(path, step))

    def member(self, a: Any, b: Any, member: Member, path: str) -> None:
        if a is ABSENT or b is ABSENT:
            if not member.is_defaulted:
                side, value = (SERVER, b) if a is ABSENT else (CLIENT, a)
                # An unset TOptional is null in a binary file, and absent from Unreal's JSON.
                if value is not None or self.authority[side] != AUTHORITY["tagged"]:
                    self.unpaired(side, path, value, member.type, "member")
                return
            a, b = (member.default if value is ABSENT else value for value in (a, b))
        lists = member.refilled and isinstance(a, list | Columns) and isinstance(b, list | Columns)
        if lists and bool(a) != bool(b):
            self.refilled(len(a), len(b), path)
        else:
            self.compare(a, b, member.type, path)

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
        pairs, lone = pair_keys(steps[CLIENT].keys, steps[SERVER].keys)
        self.order(pairs, path)
        owner, start = self.owner, len(self.findings)
        tracked = type_ if isinstance(type_, Struct) and name == type_.identity else None
        for j, x, y in shortcuts.differing(a, b, pairs):
            if tracked:
                self.owner = steps[SERVER].ids[j]
            self.compare(x, y, type_, path + steps[SERVER][j])
        self.owner, why = owner, ""
        shifted = not name and any(lone) and len(self.findings) > start + 1
        if shifted and not isinstance(type_, Struct) and self.explained < _MOST_EXPLAINED:
            why, self.explained = explain.shift(a, b), self.explained + 1
        for side, items in enumerate((a, b)):
            for index in lone[side]:
                place, item = path + steps[side][index], items[index]
                if tracked:
                    self.strays.add(
                        side, Stray(steps[side].ids[index], place, item, tracked, owner)
                    )
                else:
                    self.unpaired(side, place, item, type_, "record" if name else "item", why)

    def keyed(self, a: Any, b: Any, types: tuple[Type, Type], path: str, ordered: bool) -> None:
        """A map's or set's entries, paired by key."""
        key_type, type_ = types

        def prints(entries: Any) -> Sequence[Any]:
            keys = (resolve(key, key_type, self.schema)[0] for key, _ in entries)
            return numbered(list(map(shapes.fingerprint, keys)))

        pairs, lone = pair_keys(prints(a), prints(b))
        if ordered:
            self.order(pairs, path)
        for _, (key_a, x), (key_b, y) in shortcuts.differing(a, b, pairs):
            place = path + key_step(key_b, key_type, self.schema)
            if isinstance(key_a, str) == isinstance(key_b, str):  # JSON makes text of every key
                self.compare(key_a, key_b, key_type, place)
            self.compare(x, y, type_, place)
        for side, entries in enumerate((a, b)):
            for key, value in (entries[index] for index in lone[side]):
                place = path + key_step(key, key_type, self.schema)
                self.unpaired(side, place, value, type_, "key")
