"""Instanced structs of a type that the schema should have and lacks. The engine drops those."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mbsnap.counted_findings import CountedFindings
from mbsnap.errors import near_names
from mbsnap.findings import Finding
from mbsnap.schema.load import Schema
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN, InstancedType, OptionalType, StructType
from mbsnap.values.export_text import is_type_path
from mbsnap.values.model import Struct, text_of
from mbsnap.values.places import Group
from mbsnap.values.wire import short_type_name

_ENGINE = "CoreUObject", "Engine", "GameplayTags"  # a schema has only a few of their structs
_MOST_GUESSES = 2  # at a type's new name by its members, and as many again by its spelling


class _Use(NamedTuple):
    """The rows of a group that name one type."""

    group: Group
    rows: Sequence[int]


def unknown_types(snapshot: Snapshot, groups: Sequence[Group]) -> list[Finding]:
    """Return a problem to report for each struct type that the file names and the schema lacks.

    An FInstancedStruct names its own type, and the game would not load one whose type is gone.
    `groups` are the sets of alike values that validation visited. /Script/Game.OldHealth is
    reported only if the schema has other structs of /Script/Game, since any other package may
    belong to a plugin.
    """
    schema = snapshot.schema
    uses: dict[str, list[_Use]] = defaultdict(list)
    for group in groups:
        for path, rows in _named_types(group, schema):
            uses[path].append(_Use(group, rows))
    unknown = [path for path in uses if schema.instanced(path) is OPEN]  # OPEN: not in the schema
    if not unknown:
        return []
    own_types = map(schema.named, schema.own)
    structs = [type_ for type_ in own_types if isinstance(type_, StructType)]
    covered = _covered_packages(schema, structs, [*uses, *snapshot.source.type_paths()])
    # A struct of the schema that the file never uses may be an unknown type's new name.
    unused = sorted(set(structs) - {group.type for group in groups}, key=lambda type_: type_.name)
    counted = CountedFindings(snapshot.file, by_fragment=True)
    for path in unknown:
        if _package(path) in covered:
            message = _message(path, uses[path][0].group, unused)
            for group, rows in uses[path]:
                counted.add("unknown-type", group, [], message, rows)
    return counted.findings()


def _covered_packages(
    schema: Schema, structs: Iterable[StructType], recorded_paths: Iterable[str]
) -> set[str]:
    """Return the packages, such as /Script/Game, of which the schema should have every struct.

    An unknown type is reported only in these. They are the packages of `structs`, which the user's
    schema defines, except the engine's own. Where the schema does not know a struct's package
    (`schema.without_package`), it is taken from `recorded_paths`, the full type paths in the
    snapshot.
    """
    declared = {
        struct.package
        for struct in structs
        if struct.package.removeprefix("/Script/") not in _ENGINE
    }
    recorded = {
        _package(path) for path in recorded_paths if short_type_name(path) in schema.without_package
    }
    return declared | recorded


def _named_types(group: Group, schema: Schema) -> Iterator[tuple[str, Sequence[int]]]:
    """Yield each type path that the values in `group` name, with the indexes of those values.

    `group` is a set of alike values. An FInstancedStruct names its own type, such as
    /Script/Game.Health, and the caller checks that the schema has it. If the schema describes the
    whole file (`schema.root`), only the values that it declares as FInstancedStructs count.
    """
    sample, declared = group.sample, group.declared
    if isinstance(declared, OptionalType):
        declared = declared.item
    holder = group.parent.declared.name if group.parent else ""
    is_declared = isinstance(declared, InstancedType) or holder == "FInstancedStructContainer"
    if isinstance(sample, Struct) and sample.struct_type and (is_declared or not schema.root):
        yield sample.struct_type, range(len(group))
    elif is_declared and text_of(sample):  # as text, one without members is its path alone
        for row, text in enumerate(map(str, group.batch.scalars())):
            if is_type_path(text):
                yield text, [row]


def _package(path: str) -> str:
    """Return the package of a type's path: /Script/Game for /Script/Game.Health.

    An unknown type is reported only if the schema has other structs of its package.
    """
    return path.rpartition(".")[0]


def _message(path: str, group: Group, candidates: Sequence[StructType]) -> str:
    """Return the message for a struct type, such as /Script/Game.Old, that the schema lacks.

    `path` is that type, and `group` holds values of it. `candidates` are the schema's structs that
    the file does not use. If one may be its new name, the message offers an Unreal redirect line.
    """
    name = short_type_name(path)
    message = f"the schema has no struct {name}, so the game would not load it"
    guesses = _new_names(name, group, candidates)
    if not guesses:
        return f"{message}; pass --redirects if it was renamed, or --drop it"
    line = f'+StructRedirects=(OldName="{path}",NewName="{_package(path)}.{guesses[0]}")'
    return f"{message}; did you mean {' or '.join(guesses)}? If so, pass --redirects with {line}"


def _new_names(name: str, group: Group, candidates: Sequence[StructType]) -> list[str]:
    """Return guesses at the new name of a struct type, `name`, that the schema lacks, best first.

    They are for a "did you mean" hint. `candidates` are the schema's structs that the file does not
    use. `group` holds values of the old type, and shows its members: for Health(Current, Maximum),
    a Vitality with both members comes before a mere HealthBar.
    """
    # A file has a struct's name without its F, and its members after _structType.
    names = [struct.name[1:] for struct in candidates]
    members = group.sample.names[1:] if isinstance(group.sample, Struct) else ()
    by_members = [
        candidate
        for candidate, struct in zip(names, candidates, strict=True)
        if members and all(map(struct.member, members))
    ]
    by_spelling = near_names(name, names, _MOST_GUESSES)
    return list(dict.fromkeys([*by_members[:_MOST_GUESSES], *by_spelling]))
