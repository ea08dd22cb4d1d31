"""Values that an upgrade would strand: unknown members that look like absent ones.

Filling the absent member would put its default beside the real value, and the game would load the
default.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from mbsnap.counted_findings import CountedFindings
from mbsnap.errors import near_names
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
        self._unknown: list[tuple[Group, Struct, StructType]] = []
        self._absent: dict[tuple[Path, StructType, tuple[Member, ...]], None] = {}

    def note(self, group: Group, sample: Struct, struct: StructType) -> None:
        absent, unknown = mismatch(sample.names, struct)
        if unknown:
            self._unknown.append((group, sample, struct))
        if absent:
            self._absent[group.fragment_pattern, struct, tuple(absent)] = None

    def report(self, counted: CountedFindings) -> None:
        """Add a finding for each such member, once the whole file has been noted."""
        for group, sample, struct in self._unknown:
            for key, new_name in possible_renames(sample.names, struct).items():
                line = _redirect_line(struct, key, new_name)
                advice = f"{_if_obsolete(group, key)}; if so, pass --redirects with {line}"
                message = f"may be the old name of {new_name}; {advice}"
                counted.add("possible-rename", group, [member_step(key)], message)
        for group, key, old, new in self._possible_moves():
            advice = f"{_if_obsolete(group, key)}; if so, pass {move_flag(old, new)}"
            message = f"its value may belong in {printed(new)}; {advice}"
            counted.add("possible-move", group, [member_step(key)], message)

    def _possible_moves(self) -> Iterator[tuple[Group, str, Path, Path]]:
        """Yield each unknown member that holds such a value, with the old and the new path."""
        defaulted: dict[tuple[Path, str], dict[Path, Type]] = defaultdict(dict)
        for holder, _, members in self._absent if self._unknown else ():
            for path, type_ in (one for member in members for one in _declared(holder, member)):
                defaulted[record_of(path), fold(path[-1].name)][path] = type_
        for group, sample, struct in self._unknown:
            for name in mismatch(sample.names, struct)[1]:
                below = (*group.fragment_pattern, member_step(name))
                for path, value in _found(below, sample.values[sample.names.index(name)]):
                    places = defaulted[record_of(path), fold(path[-1].name)]
                    for new in [one for one in places if _fits(value, places[one])][:1]:
                        yield group, name, path, new


@lru_cache(maxsize=1024)
def possible_renames(keys: tuple[str, ...], struct: StructType) -> dict[str, str]:
    """Return each unknown key that is like an absent member's name, with that name."""
    absent, unknown = mismatch(keys, struct)
    lacking = [member.name for member in absent]
    renames = {}
    for key in unknown:
        containing = [name for name in lacking if len(key) > 3 and key.lower() in name.lower()]
        if candidates := near_names(key, lacking) or containing:
            renames[key] = candidates[0]
    return renames


def _redirect_line(struct: StructType, key: str, new_name: str) -> str:
    from mbsnap.schema.redirects import redirect_line

    is_bool_name = key[0] == "b" and key[1:2].isupper()
    old_name = key if is_bool_name else key[0].upper() + key[1:]
    return redirect_line(struct.name, old_name, new_name, struct.package)


def _if_obsolete(group: Group, key: str) -> str:
    return f'if not, pass --drop "{printed((*group.fragment_pattern, member_step(key)))}"'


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
