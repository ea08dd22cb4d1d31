"""The read-back's check of what tags say besides a name and a size: types, packages and GUIDs."""

from collections import defaultdict
from collections.abc import Mapping

from mbsnap.formats.patch import StructEdit
from mbsnap.formats.tagged.patches import tags_of
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.stream import Stream
from mbsnap.formats.tagged.tags import NATIVE, Tag
from mbsnap.values.model import Source, Struct, Value
from mbsnap.values.wire import WireType


def are_as_planned(old: Struct, new: Struct, edit: StructEdit) -> bool:
    """The old members keep their tags, but for the edit's names, and new ones have sound tags."""
    before, after = _by_member(old), _by_member(new)
    for name in before.keys() - edit.removals:
        new_name = edit.renames.get(name, name)
        planned = [
            (
                new_name if tag.name == name else tag.name,
                _retyped(tag.type, edit.type_paths),
                *_rest(tag),
            )
            for tag in before[name]
        ]
        found = [(tag.name, tag.type, *_rest(tag)) for tag in after[new_name]]
        # An optional has an inner tag only while it is set.
        count = 1 if before[name][0].type.name == "OptionalProperty" else None
        if planned[:count] != found[:count]:
            return False
    return all(_are_sound(after[one.name], old.codec.source) for one in edit.inserts)


def _by_member(struct: Value) -> dict[str, list[Tag]]:
    tags: dict[str, list[Tag]] = defaultdict(list)
    name = ""
    for tag, _, _, is_inner in tags_of(struct):
        tags[name := name if is_inner else tag.name].append(tag)
    return tags


def _rest(tag: Tag) -> tuple[object, ...]:
    return tag.array_index, tag.flags, tag.struct_guid, tag.property_guid, tag.extension


def _retyped(wire: WireType, paths: Mapping[str, str]) -> WireType:
    package, _, name = paths.get(wire.name, "").rpartition(".")
    if name:
        return WireType(name, (WireType(package),) if package and wire.children else wire.children)
    return WireType(wire.name, tuple(_retyped(child, paths) for child in wire.children))


def is_sound(new: Value, old: Source) -> bool:
    """Whether all the tags inside a new value are as the engine would write them."""
    if new.codec.type.struct_name == "InstancedStruct" and isinstance(new.codec, PropertyList):
        return False  # bare tags, which the engine cannot load
    return all(_are_sound(tags, old) for tags in _by_member(new).values()) and all(
        is_sound(part, old) for column in new.columns for part in column
    )


def _are_sound(tags: list[Tag], old: Source) -> bool:
    """One member's. Each says of its type what a tag in the old file does, if any has that type."""
    assert isinstance(old, Stream)
    for tag in tags:
        said = tag.flags & NATIVE, tag.struct_guid
        if alike := old.tags.of_type(tag.type):
            is_right = any(said == (one.flags & NATIVE, one.struct_guid) for one in alike)
        else:
            is_native = old.dialect.new_tags and old.codec(tag.type).is_native
            packages = ((one.package, old.tags.packages.get(one.name)) for one in tag.type_names)
            is_right = bool(said[0]) == is_native and all(
                ours in (it, None) for it, ours in packages
            )
        if not is_right:
            return False
    is_array = tags[0].type.name == "ArrayProperty"
    return not is_array or all(tag.name == tags[0].name for tag in tags)  # as its inner tag does
