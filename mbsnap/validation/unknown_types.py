"""Instanced structs of a type that the schema should have and lacks. The engine drops those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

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


def unknown_types(snapshot: Snapshot, groups: Sequence[Group]) -> list[Finding]:
    schema, counted = snapshot.schema, CountedFindings(snapshot.file, by_fragment=True)
    by_path: dict[str, list[tuple[Group, Sequence[int]]]] = defaultdict(list)
    for group in groups:
        for path, rows in _types(group, schema):
            by_path[path].append((group, rows))
    if not (unknown := [path for path in by_path if schema.instanced(path) is OPEN]):
        return []
    # Headers that lie in no module have no package, so the file's own word on them counts.
    known = [*by_path, *snapshot.source.type_paths()]
    covered = {_package(one) for one in known if short_type_name(one) in schema.without_package}
    structs = [one for name in schema.own if isinstance(one := schema.named(name), StructType)]
    covered |= {
        one.package for one in structs if one.package.removeprefix("/Script/") not in _ENGINE
    }
    unused = set(structs) - {group.type for group in groups}
    for path in (one for one in unknown if _package(one) in covered):
        message = _message(path, by_path[path][0][0], sorted(unused, key=lambda one: one.name))
        for group, rows in by_path[path]:
            counted.add("unknown-type", group, [], message, rows)
    return counted.findings()


def _types(group: Group, schema: Schema) -> Iterator[tuple[str, Sequence[int]]]:
    """With a root, a schema has every struct only where it declares an instanced one."""
    sample, declared = group.sample, group.declared
    declared = declared.item if isinstance(declared, OptionalType) else declared
    holder = group.parent.declared.name if group.parent else ""
    is_declared = isinstance(declared, InstancedType) or holder == "FInstancedStructContainer"
    if isinstance(sample, Struct) and sample.struct_type and (is_declared or not schema.root):
        yield sample.struct_type, range(len(group))
    elif is_declared and text_of(sample):  # as text, one without members is its path alone
        for row, text in enumerate(map(str, group.batch.scalars())):
            yield from [(text, [row])] if is_type_path(text) else ()


def _package(path: str) -> str:
    return path.rpartition(".")[0]


def _message(path: str, group: Group, candidates: Sequence[StructType]) -> str:
    name, names = short_type_name(path), [one.name[1:] for one in candidates]
    members = group.sample.names[1:] if isinstance(group.sample, Struct) else ()
    alike = [one.name[1:] for one in candidates if members and all(map(one.member, members))]
    message = f"the schema has no struct {name}, so the game would not load it"
    if near := list(dict.fromkeys([*alike[:2], *near_names(name, names, 2)])):
        line = f'+StructRedirects=(OldName="{path}",NewName="{_package(path)}.{near[0]}")'
        return f"{message}; did you mean {' or '.join(near)}? If so, pass --redirects with {line}"
    return f"{message}; pass --redirects if it was renamed, or --drop it"
