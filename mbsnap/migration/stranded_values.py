"""Finds the values that an upgrade would strand: unknown members that look like absent ones.

Once `Speed` has become `MaxSpeed` without a redirect, filling in defaults would do this:

    before  {"Speed": 600}
    after   {"Speed": 600, "MaxSpeed": 0}

The game would load the default, and lose the real value. So the file is refused instead, with the
redirect or the --move that would keep it.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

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

# What a scalar of each declared kind may be read as. Any other kind is text.
_PYTHON_TYPES = {"bool": (bool,), "int": (int,), "float": (int, float), "double": (int, float)}
_LONGEST_PATH = 16  # in steps; it ends the search of a struct that holds its own type
_SHORTEST_TELLING_NAME = 4  # a shorter one, such as X or Max, is part of too many others

_NameInRecord = tuple[Path, str]  # the list item that a member lies in, and its folded name


class _Records(NamedTuple):
    """A group of structs, with one of them and their declared type."""

    group: Group
    sample: Struct
    struct: StructType


class _Absence(NamedTuple):
    """The declared members that the structs at one path lack."""

    holder: Path
    struct: StructType
    members: tuple[Member, ...]


class _PossibleMove(NamedTuple):
    """A value that is in the unknown member `key` of some structs, and may belong elsewhere."""

    group: Group
    key: str
    old_path: Path  # that member, or one inside it
    new_path: Path


class StrandedValues:
    """Collects a file's unknown and absent members, and then reports those that may be the same."""

    def __init__(self) -> None:
        """Start to collect a file's undeclared members, and the declared ones that it lacks.

        `note` adds them as a migration walks the file. If an undeclared Speed looks like an absent
        MaxSpeed, filling in the default would lose the real value, so the user is told.
        """
        self._with_unknown_members: list[_Records] = []
        self._absences: dict[_Absence, None] = {}  # a set that keeps its order

    def note(self, group: Group, sample: Struct, struct: StructType) -> None:
        """Note the members that some structs lack or have in excess of `struct`, their type.

        `group` is the structs at one path, which all have the members of `sample`. `report` later
        matches the excess ones with the absent, to find values that were renamed or moved.
        """
        absent, unknown = mismatch(sample.names, struct)
        if unknown:
            self._with_unknown_members.append(_Records(group, sample, struct))
        if absent:
            self._absences[_Absence(group.fragment_pattern, struct, tuple(absent))] = None

    def report(self, counted: CountedFindings) -> None:
        """Add an error to `counted` for each unknown member that may have been renamed or moved.

        Such a member is not in the schema, and looks like a declared one that the file lacks.
        Filling in that one's default would lose the real value, so each error gives the redirect
        (Unreal's rename rule) or --move that would keep it. Call this once `note` has seen the
        whole file.
        """
        for group, sample, struct in self._with_unknown_members:
            for key, new_name in possible_renames(sample.names, struct).items():
                line = _redirect_line(struct, key, new_name)
                advice = f"{_advice_to_drop(group, key)}; if so, pass --redirects with {line}"
                message = f"may be the old name of {new_name}; {advice}"
                counted.add("possible-rename", group, [member_step(key)], message)
        for group, key, old_path, new_path in self._possible_moves():
            advice = f"{_advice_to_drop(group, key)}; if so, pass {move_flag(old_path, new_path)}"
            message = f"its value may belong in {printed(new_path)}; {advice}"
            counted.add("possible-move", group, [member_step(key)], message)

    def _possible_moves(self) -> Iterator[_PossibleMove]:
        """Yield each undeclared value whose name and type suit an absent member near it.

        It catches an unknown Units[*].Speed beside an absent Units[*].Motion.Speed, among the
        structs that `note` was given. The user is then told of the --move that would keep the
        value.
        """
        if not self._with_unknown_members:
            return
        # The declared members that the file lacks, with their types, by list item and name.
        vacancies = self._vacancies()
        for group, sample, struct in self._with_unknown_members:
            _absent, unknown = mismatch(sample.names, struct)
            for key in unknown:
                member_path = (*group.fragment_pattern, member_step(key))
                member = sample.values[sample.names.index(key)]
                for old_path, value in _values_within(member_path, member):
                    for new_path, declared in vacancies[_name_in_record(old_path)].items():
                        if _fits(value, declared):
                            yield _PossibleMove(group, key, old_path, new_path)
                            break

    def _vacancies(self) -> dict[_NameInRecord, dict[Path, Type]]:
        """Return the path and type of each declared member that the file lacks, nested ones too.

        They are where an undeclared value may belong. To look that up, they are keyed by the list
        item that they lie in, such as Units[*], and their own name.
        """
        vacancies: dict[_NameInRecord, dict[Path, Type]] = defaultdict(dict)
        for absence in self._absences:
            for member in absence.members:
                for path, type_ in _declared_within(absence.holder, member):
                    vacancies[_name_in_record(path)][path] = type_
        return vacancies


@lru_cache(maxsize=1024)
def possible_renames(keys: tuple[str, ...], struct: StructType) -> dict[str, str]:
    """Return each undeclared member that may be an absent one's old name, mapped to that new name.

    `keys` are a struct's member names in the file, and `struct` is its type in the schema. It
    catches a near spelling, such as Helth for Health, and a part, such as Speed for MaxSpeed, so
    that `migrate` can ask for a redirect, Unreal's rename rule, and not lose the value.
    """
    absent, unknown = mismatch(keys, struct)
    absent_names = [member.name for member in absent]
    renames = {}
    for key in unknown:
        candidates = near_names(key, absent_names)
        if not candidates and len(key) >= _SHORTEST_TELLING_NAME:
            candidates = [name for name in absent_names if key.lower() in name.lower()]
        if candidates:
            renames[key] = candidates[0]
    return renames


def _redirect_line(struct: StructType, key: str, new_name: str) -> str:
    """Return the line of Unreal's CoreRedirects that renames a struct's member `key` to `new_name`.

    An error about a possible rename shows it, for the user to copy. `key` is as the file spells it.
    """
    from mbsnap.schema.redirects import redirect_line  # not loaded by a run that has no use for it

    # JSON may have lowered the first letter, but a bool such as bAlive is declared that way.
    is_bool_name = key[0] == "b" and key[1:2].isupper()
    old_name = key if is_bool_name else key[0].upper() + key[1:]
    return redirect_line(struct.name, old_name, new_name, struct.package)


def _advice_to_drop(group: Group, key: str) -> str:
    """Return the advice 'if not, pass --drop "PATH"' for the member `key` of some structs.

    A migration's error guesses that an undeclared member was renamed or moved. This follows the
    guess, in case the member is simply obsolete. `group` is the structs, and gives the path.
    """
    return f'if not, pass --drop "{printed((*group.fragment_pattern, member_step(key)))}"'


def _name_in_record(path: Path) -> _NameInRecord:
    """Return a key that is equal for members of one name anywhere in the same list item.

    The paths Units[*].Speed and Units[*].Motion.Speed get one key, which is how an undeclared
    member is matched with the absent one that it may have moved to.
    """
    return record_of(path), fold(path[-1].name)


def _declared_within(holder: Path, member: Member) -> Iterator[tuple[Path, Type]]:
    """Yield the path and type of a declared member, and of each member nested in it.

    `holder` is the path of a struct in the file that lacks `member`. A migration looks among these
    for where an undeclared value may have moved to. An FVector and the like stay whole.
    """
    path = (*holder, member_step(member.name))
    yield path, member.type
    if isinstance(member.type, StructType) and not member.type.native and len(path) < _LONGEST_PATH:
        for inner in member.type.members.values():
            yield from _declared_within(path, inner)


def _values_within(path: Path, value: Value) -> Iterator[tuple[Path, Value]]:
    """Yield the value at `path` and each member nested in it, with their paths.

    The schema does not declare the value, so a migration checks whether any of these belongs in a
    declared member that the file lacks. An FVector and the like stay whole.
    """
    yield path, value
    if isinstance(value, Struct) and value.codec.form != "native":
        for name, inner in value.members():
            yield from _values_within((*path, member_step(name)), inner)


def _fits(value: Value, declared: Type) -> bool:
    """Return whether a value from the file could be of the schema's type `declared`.

    A --move is suggested only to a member that could hold it. The type that a binary file records
    decides, or else the value's kind, such as number, text or struct.
    """
    if value.codec.type.name:
        return not conflict(value.codec.type, wire_type(declared))
    if isinstance(declared, ScalarType):
        python_types = _PYTHON_TYPES.get(declared.kind, (str,))
        return isinstance(value, Scalar) and type(value.value) in python_types
    if isinstance(declared, StructType):
        return isinstance(value, Struct)
    return bool(value.columns)
