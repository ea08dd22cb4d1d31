"""Walks two values together and reports where they differ. Only what differs is opened."""

from collections.abc import Sequence

from mbsnap import shortcuts
from mbsnap.comparison.alignment import Differing
from mbsnap.comparison.handles import Handles
from mbsnap.comparison.hidden_entities import hidden_fragments
from mbsnap.comparison.lists import ListPairer
from mbsnap.comparison.log import CLIENT, SERVER, DifferenceLog, Wording
from mbsnap.comparison.lone_records import LoneRecord, LoneRecords
from mbsnap.comparison.maps import as_keys, paired_entries
from mbsnap.comparison.narrowing import LEVELS, Narrower
from mbsnap.comparison.own_handles import read_handles
from mbsnap.comparison.packing import Packer
from mbsnap.comparison.pairing import name_one_type, pair_members
from mbsnap.comparison.recorded_rows import is_recorded
from mbsnap.comparison.scalars import Change, compare_scalars, is_rounded_text_of
from mbsnap.comparison.settings import Comparison
from mbsnap.comparison.shapes import coerce_shape
from mbsnap.formats.embedded import content_of
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import MIN_ROWS, check, sort_values
from mbsnap.values.declared import OPEN, ArrayType, Member, ScalarType, StructType, Type
from mbsnap.values.model import (
    MAX_DEPTH,
    RECORDED,
    TOO_DEEP,
    Column,
    List,
    Map,
    Raw,
    Scalar,
    Struct,
    Value,
    is_null,
)
from mbsnap.values.paths import Label, Path, Pattern
from mbsnap.values.routes import type_path
from mbsnap.values.spelling import as_bytes, resolve
from mbsnap.values.steps import Steps
from mbsnap.values.wire import FIXED_ARRAY, conflict

_NUMBERS = (int, float)


class Policy:
    """What a command makes of differences. This one reports them as they are."""

    wording = Wording()

    def member(
        self,
        comparer: "Comparer",
        a: Value | None,
        b: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        """A member that may differ, or that one side lacks. `holder` is the server's struct."""
        comparer.member(a, b, member, path)


def same(a: Value, b: Value, type_: Type, client: Snapshot, server: Snapshot) -> bool:
    return not Comparer(client, server, Comparison()).differ(a, b, type_, ())


class Comparer:
    def __init__(
        self, client: Snapshot, server: Snapshot, settings: Comparison, policy: Policy | None = None
    ) -> None:
        self.client, self.server, self.schema, self.settings = (
            client,
            server,
            server.schema,
            settings,
        )
        self.policy = policy or Policy()
        self.handles = Handles() if settings.handles else None
        self.log = DifferenceLog(client, server, settings, self.policy.wording, self.handles)
        self._pair_with(self.handles)
        self.idle_handles: list[Pattern] = []  # the patterns that match nothing
        if self.handles:
            self.idle_handles = read_handles(self.handles, (client, server), self.pairer)
            if len(self.idle_handles) == len(settings.handles):  # so their numbers must count
                self._pair_with(None)
        self.authority = client.source.authority, server.source.authority
        self.is_text_and_binary = sorted(self.authority) == [0, RECORDED]
        self.is_lazy = not (client.document.is_checked and server.document.is_checked)
        self.owner: Label = None  # the id of the record being compared
        self.lone_records = LoneRecords(self.schema)
        self.met_rounded = False

    def _pair_with(self, handles: Handles | None) -> None:
        self.handles = self.log.handles = handles
        self.differing: Differing = handles.differing if handles else Column.differing
        self.packer = Packer(self.settings, self.schema, handles)
        are_recorded = is_recorded(self.client) and is_recorded(self.server)
        self.pairer = ListPairer(
            self.settings, self.packer, self.differing, self.log.used, are_recorded
        )

    def same(self, a: Value, b: Value, type_: Type) -> bool:
        return same(a, b, type_, self.client, self.server)

    def differ(self, a: Value, b: Value, type_: Type, path: Path) -> bool:
        """For a comparer that only answers questions: this forgets what it found before."""
        self.log.findings.clear()
        self.log.absences.clear()
        self.log.lone.clear()
        self.lone_records = LoneRecords(self.schema)
        self.compare(a, b, type_, path)
        differences = (one for one in self.log.findings if one.rule != "type-differs")
        return bool(any(differences) or self.log.absences or self.lone_records)

    def settle(self) -> None:
        """Pair the records that moved, and check what was reported without being opened."""
        while self.lone_records:
            lone_records, self.lone_records = self.lone_records, LoneRecords(self.schema)
            for a, b in lone_records.moves():
                message = self.policy.wording.change.format(
                    f"has it in task {a.owner}", f"in task {b.owner}"
                )
                self.log.report("moved", b.path, message, client=a.owner, server=b.owner)
                self.owner = b.label
                self.compare(a.value, b.value, b.type, b.path)
            for side, record in lone_records.rest():
                self.log.unpaired(side, record.path, record.value, record.type, "record")
        if self.is_lazy:
            for _, batch in sort_values(range(len(self.log.unopened)), self.log.unopened):
                check(batch)

    def compare(self, a: Value, b: Value, declared: Type, path: Path) -> None:
        if a.codec.signature is not b.codec.signature and (
            labels := conflict(a.codec.type, b.codec.type)
        ):
            self.log.types_differ(labels, path)
        if type(a) is type(b) is Scalar:
            if declared is OPEN and type(a.value) in _NUMBERS and type(b.value) in _NUMBERS:
                self.scalars(a, b, OPEN, path)
                return
            if (
                type(a.value) is str
                and a.value == b.value
                and not (self.handles and a.value[-1:] == ")")
            ):
                return  # though only one file may declare it to be text
        a, type_ = resolve(a, declared, self.schema)
        b, servers_type = resolve(b, declared, self.schema)
        type_ = type_ if servers_type is OPEN else servers_type
        if (
            type(a) is not Scalar
            or type(b) is not Scalar
            or bytes in (type(a.value), type(b.value))
        ):
            if self.is_lazy and len(path) >= MAX_DEPTH and a.columns:
                raise a.codec.source.error(a.start, TOO_DEEP)
            if type(a) is not type(b) or a.codec.form == "net-id":
                a, b = coerce_shape(a, b), coerce_shape(b, a)
            if self.containers(a, b, type_, path):
                return
        if isinstance(a, Scalar) and isinstance(b, Scalar):
            self.scalars(a, b, type_, path)
        else:
            self.log.unopened += a, b
            self.log.changed(Change(a, b), type_, path)

    def scalars(self, a: Scalar, b: Scalar, type_: Type, path: Path) -> None:
        if a.codec.form == "rounded" or b.codec.form == "rounded":
            self.met_rounded = True
        if change := compare_scalars(a, b, isinstance(type_, ScalarType), self.authority):
            if self.is_text_and_binary and is_rounded_text_of(
                *((b, a) if self.authority[CLIENT] else (a, b))
            ):
                self.met_rounded = True
            else:
                self.log.changed(change, type_, path)

    def containers(self, a: Value, b: Value, type_: Type, path: Path) -> bool:
        """False when the two are not the same kind of container."""
        if isinstance(a, Struct) and isinstance(b, Struct):
            if not (self.handles and self.as_handles(self.handles, a, b, path)):
                self.structs(a, b, type_, path)
        elif isinstance(a, Map) and isinstance(b, Map):
            self.maps(a, b, (type_.key_type, type_.item_type), path)
        elif isinstance(a, Raw) and isinstance(b, Raw):
            self.raws(a, b, path)
        elif (
            (isinstance(a, Scalar) or (isinstance(type_, ArrayType) and type_.is_bytes))
            and (ours := as_bytes(a)) is not None
            and (theirs := as_bytes(b)) is not None
        ):
            self.log.blobs(ours, theirs, path)
        elif not (isinstance(a, List) and isinstance(b, List)):
            return False
        elif type_.name == "TSet" or "set" in (a.codec.form, b.codec.form):
            self.maps(as_keys(a), as_keys(b), (type_.item_type, None), path)
        else:
            is_fixed = FIXED_ARRAY in (type_.name, a.codec.type.name, b.codec.type.name)
            self.lists(a.items, b.items, type_.item_type, path, is_fixed)
        return True

    def as_handles(self, handles: Handles, a: Struct, b: Struct, path: Path) -> bool:
        """False unless they are handles, or JSON objects that have handles for keys."""
        ours, theirs = handles.entity(CLIENT, a), handles.entity(SERVER, b)
        if ours or theirs:  # only then is a lone Index a handle, with its zero left out
            ours, theirs = (
                ours or handles.entity(CLIENT, a, is_sure=True),
                theirs or handles.entity(SERVER, b, is_sure=True),
            )
        if ours and theirs:
            self.log.entities(ours, theirs, path)
            return True
        key = next(iter(a.names or b.names), "")
        if key[:1] != "(" or not handles.in_data(CLIENT, key):
            return False
        maps = (Map(Column.of(map(Scalar, one.names)), one.values) for one in (a, b))
        self.maps(next(maps), next(maps), (OPEN, OPEN), path)
        return True

    def maps(self, a: Map, b: Map, types: tuple[Type, Type | None], path: Path) -> None:
        for entry in paired_entries(a, b, types, path, self.pairer, self.log):
            self.compare(*entry)

    def raws(self, a: Raw, b: Raw, path: Path) -> None:
        if (ours := content_of(a)) != (theirs := content_of(b)):
            self.log.blobs(ours, theirs, path)
        elif a.label != b.label:
            self.log.changed(Change(a, b), OPEN, path)
        elif a.data == b.data and a.end and b.end and a.codec.signature is b.codec.signature:
            # A legacy array's count lies outside its data.
            self.log.blobs(a.codec.data[a.start : a.end], b.codec.data[b.start : b.end], path)

    def structs(self, a: Struct, b: Struct, type_: Type, path: Path) -> None:
        (pairs, lone), declared = pair_members(a.shape.names, b.shape.names, type_)
        for i, j in self.differing(a.values, b.values, pairs):
            if j != b.shape.type_at or not name_one_type(a.values[i], b.values[j]):
                member, step = declared[SERVER][j]
                self.policy.member(self, a.values[i], b.values[j], member, b, (*path, step))
        for j in lone[SERVER]:
            member, step = declared[SERVER][j]
            self.policy.member(self, None, b.values[j], member, b, (*path, step))
        for i in lone[CLIENT]:
            member, step = declared[CLIENT][i]
            self.policy.member(self, a.values[i], None, member, b, (*path, step))

    def member(self, a: Value | None, b: Value | None, member: Member, path: Path) -> None:
        if member.is_defaulted:
            a, b = a or member.default_value, b or member.default_value
        if not (a and b) and self.settings.hides_parts and self.holds_fragments(a or b):
            a, b = a or List.of([]), b or List.of([])  # each fragment can then be hidden by itself
        if a and b:
            if (
                member.refilled
                and isinstance(a, List)
                and isinstance(b, List)
                and bool(a.items) != bool(b.items)
            ):
                self.log.refilled(len(a.items), len(b.items), path)
            else:
                self.compare(a, b, member.type, path)
        elif value := a or b:
            side = CLIENT if a else SERVER
            self.log.unopened.append(value)
            # An unset TOptional is null in a binary file, and absent from Unreal's JSON.
            if not is_null(value) or self.authority[side] != RECORDED:
                self.log.absent(side, path, value, member.type)

    def holds_fragments(self, value: Value | None) -> bool:
        items = value.items if isinstance(value, List) else ()
        return 0 < len(items) < 64 and all(type_path(one, self.schema) for one in items)

    def lists(self, a: Column, b: Column, type_: Type, path: Path, is_fixed: bool = False) -> None:
        if not is_fixed and (displaced := self.pairer.displaced(a, b, type_, path)):
            self.log.permuted(a, b, type_, displaced, path)
            return
        steps, pairing, may_be_reordered, why, is_permuted, _ = self.pairer.pair(
            a, b, type_, path, is_fixed
        )
        name = steps[SERVER].name
        if may_be_reordered:
            self.log.order(pairing.pairs, path)
        elif is_permuted:
            self.log.permuted(a, b, type_, [j for i, j in pairing.pairs if i != j], path)
        owner = self.owner
        tracked = type_ if isinstance(type_, StructType) and name == type_.identity else None
        self.items(
            a, b, self.differing(a, b, pairing.pairs), type_, path, steps[SERVER], bool(tracked)
        )
        self.owner = owner
        for side, items in enumerate((a, b)):
            for index in pairing.lone[side]:
                place = (*path, steps[side][index])
                if tracked:
                    self.lone_records.add(side, LoneRecord(place, items[index], tracked, owner))
                else:
                    has_id = steps[side].ids[index] is not None
                    if not has_id and self.hides_entity(items[index], type_, path):
                        continue
                    noun = "record" if has_id else "record, which has no id," if name else "item"
                    self.log.unpaired(side, place, items[index], type_, noun, why)

    def hides_entity(self, item: Value, type_: Type, list_path: Path) -> bool:
        """Count an entity without an id as hidden, and return True, if all its fragments are."""
        if fragments := hidden_fragments(item, type_, list_path, self.packer):
            self.log.hidden += 1
            for fragment in fragments:
                self.log.used.update(self.log.hiding.ignoring(fragment))
        return bool(fragments)

    def items(
        self,
        a: Column,
        b: Column,
        pairs: Sequence[tuple[int, int]],
        type_: Type,
        path: Path,
        steps: Steps,
        tracked: bool,
    ) -> None:
        """Paired items that may differ."""
        # The narrower passes over the members between, where another policy may have a say.
        may_narrow = type(self.policy) is Policy and len(path) + LEVELS < MAX_DEPTH
        if not (may_narrow and shortcuts.enabled and len(pairs) >= MIN_ROWS):
            for i, j in pairs:
                self.owner = steps.ids[j] if tracked else self.owner
                self.compare(a[i], b[j], type_, (*path, steps[j]))
            return
        narrower = Narrower(self.pairer, self.settings.may_have_keys_below(path))
        last, record = -1, path
        for number, ours, theirs, member, below in narrower.leads(a, b, pairs, type_):
            if number != last:
                last, j = number, pairs[number][1]
                self.owner, record = steps.ids[j] if tracked else self.owner, (*path, steps[j])
            if member.refilled:
                self.member(ours, theirs, member, record + below)
            else:
                self.compare(ours, theirs, member.type, record + below)
