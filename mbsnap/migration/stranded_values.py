"""Values that an upgrade would strand: a member that is unknown here, and defaulted nearby."""

from collections import defaultdict
from collections.abc import Iterator

from mbsnap.schema.moves import move_flag, record_of
from mbsnap.values.declared import Member, ScalarType, StructType, Type, mismatch
from mbsnap.values.model import Scalar, Struct, Value
from mbsnap.values.names import fold
from mbsnap.values.paths import Path, member_step, printed
from mbsnap.values.places import Group
from mbsnap.values.wire import conflict
from mbsnap.values.wire_types import wire_type

_KINDS = {"bool": (bool,), "int": (int,), "float": (int, float), "double": (int, float)}


class StrandedValues:
    def __init__(self) -> None:
        self._unknown: list[tuple[Group, Struct, list[str]]] = []
        self._absent: dict[tuple[Path, StructType, tuple[Member, ...]], None] = {}

    def note(self, group: Group, sample: Struct, struct: StructType) -> None:
        absent, unknown = mismatch(sample.names, struct)
        if unknown:
            self._unknown.append((group, sample, unknown))
        if absent:
            self._absent[group.fragment_pattern, struct, tuple(absent)] = None

    def possible_moves(self) -> Iterator[tuple[Group, str, str]]:
        """Each unknown member that holds such a value, with the advice."""
        defaulted: dict[tuple[Path, str], dict[Path, Type]] = defaultdict(dict)
        for holder, _, members in self._absent if self._unknown else ():
            for path, type_ in (one for member in members for one in _declared(holder, member)):
                defaulted[record_of(path), fold(path[-1].name)][path] = type_
        for group, sample, names in self._unknown:
            for name in names:
                below = (*group.fragment_pattern, member_step(name))
                for path, value in _found(below, sample.values[sample.names.index(name)]):
                    places = defaulted[record_of(path), fold(path[-1].name)]
                    for new in [one for one in places if _fits(value, places[one])][:1]:
                        advice = f"if so, pass {move_flag(path, new)}"
                        yield group, name, f"its value may belong in {printed(new)}; {advice}"


def _declared(holder: Path, member: Member) -> Iterator[tuple[Path, Type]]:
    yield (path := (*holder, member_step(member.name))), member.type
    if isinstance(member.type, StructType) and not member.type.native and len(path) < 16:
        for inner in member.type.members.values():
            yield from _declared(path, inner)


def _found(path: Path, value: Value) -> Iterator[tuple[Path, Value]]:
    yield path, value
    if isinstance(value, Struct) and value.codec.form != "native":
        for name, inner in value.members():
            yield from _found((*path, member_step(name)), inner)


def _fits(value: Value, declared: Type) -> bool:
    if value.codec.type.name:
        return not conflict(value.codec.type, wire_type(declared))
    if isinstance(declared, ScalarType):
        return isinstance(value, Scalar) and type(value.value) in _KINDS.get(declared.kind, (str,))
    return isinstance(value, Struct) if isinstance(declared, StructType) else bool(value.columns)
