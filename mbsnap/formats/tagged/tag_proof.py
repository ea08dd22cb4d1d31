"""Checks the tags of edited data once it is read back: their types, packages, flags and GUIDs.

Comparing the values would not show a fault in these, though the engine may refuse the file for it.
"""

from collections import defaultdict
from collections.abc import Mapping

from mbsnap.formats.patch import StructEdit
from mbsnap.formats.tagged.located_tags import tags_of
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.stream import Stream
from mbsnap.formats.tagged.tags import NATIVE, Tag
from mbsnap.values.model import Source, Struct, Value
from mbsnap.values.wire import WireType


def are_as_planned(old: Struct, new: Struct, edit: StructEdit) -> bool:
    """Return whether an edited struct's tags, the headers with its members' types, are as planned.

    `new` is the struct `old` after `edit`, read back to check the file before it is saved. Old
    members must keep their tags, but for new names. New members must have tags such as Unreal would
    write.
    """
    before, after = _tags_by_member(old), _tags_by_member(new)
    for name in before.keys() - edit.removals:
        new_name = edit.renames.get(name, name)
        old_tags, new_tags = before[name], after[new_name]
        # Before Unreal 5.4 a set optional has a second tag inside it, which an edit may add or
        # remove.
        if old_tags[0].type.name == "OptionalProperty":
            old_tags, new_tags = old_tags[:1], new_tags[:1]
        planned = [
            (
                new_name if tag.name == name else tag.name,
                _with_new_paths(tag.type, edit.type_paths),
                _fixed_fields(tag),
            )
            for tag in old_tags
        ]
        if planned != [(tag.name, tag.type, _fixed_fields(tag)) for tag in new_tags]:
            return False
    return all(_is_member_sound(after[insert.name], old.codec.source) for insert in edit.inserts)


def _tags_by_member(struct: Value) -> dict[str, list[Tag]]:
    """Return a struct's tags, or member headers, by member name, to check them after an edit.

    A member's own tag comes first. An array or optional from before Unreal 5.4 may have more inside
    it.
    """
    tags: dict[str, list[Tag]] = defaultdict(list)
    member = ""
    for tag, _, _, is_inner in tags_of(struct):
        if not is_inner:
            member = tag.name
        tags[member].append(tag)
    return tags


def _fixed_fields(tag: Tag) -> tuple[object, ...]:
    """Return the parts of a member's tag, or header, that no edit may change.

    Before an edited file is saved, they are compared with those of the same member in the original.
    """
    return tag.array_index, tag.flags, tag.struct_guid, tag.property_guid, tag.extension


def _with_new_paths(wire: WireType, new_paths: Mapping[str, str]) -> WireType:
    """Return the type `wire` as it should read after a migration has renamed structs and enums.

    The written file is checked against it. `new_paths` has a path such as /Script/Game.Health by
    each old name. The package changes only if the type names one.
    """
    package, _, name = new_paths.get(wire.name, "").rpartition(".")
    if name:
        return WireType(name, (WireType(package),) if package and wire.children else wire.children)
    return WireType(wire.name, tuple(_with_new_paths(child, new_paths) for child in wire.children))


def is_sound(new: Value, old: Source) -> bool:
    """Return whether the tags, or member headers, in a value that an edit wrote are as Unreal's.

    The engine may refuse the file otherwise. `new` is the value as read back, and `old` is the file
    before the edit, whose tags show how the engine writes them.
    """
    # An FInstancedStruct needs its type's path, and must not be written as an ordinary struct.
    if new.codec.type.struct_name == "InstancedStruct" and isinstance(new.codec, PropertyList):
        return False
    if not all(_is_member_sound(tags, old) for tags in _tags_by_member(new).values()):
        return False
    return all(is_sound(part, old) for column in new.columns for part in column)


def _is_member_sound(tags: list[Tag], old: Source) -> bool:
    """Return whether the tags (headers) of an edited member are as Unreal would write them.

    `tags` has the member's own tag first, and then any tags inside its value. In an array, those
    inner tags must repeat the member's name. Every tag must agree with the tags of its type in
    `old`, the file before the edit.
    """
    assert isinstance(old, Stream)
    if not all(_is_tag_sound(tag, old) for tag in tags):
        return False
    own = tags[0]
    return own.type.name != "ArrayProperty" or all(tag.name == own.name for tag in tags)


def _is_tag_sound(tag: Tag, old: Stream) -> bool:
    """Return whether an edit wrote `tag`, a member's header, as Unreal would write it.

    The tag's flag for a custom format (NATIVE) and its GUID must match a tag of that type in `old`,
    the file before the edit. If `old` has no such tag, the flag must suit the type, and any struct
    or enum that the tag names must keep the package that `old` gives it.
    """
    native_flag = tag.flags & NATIVE
    if alike := old.tags.of_type(tag.type):
        return any(
            other.flags & NATIVE == native_flag and other.struct_guid == tag.struct_guid
            for other in alike
        )
    should_be_native = old.dialect.new_tags and old.codec(tag.type).is_native
    return bool(native_flag) == should_be_native and all(
        old.tags.packages.get(named.name, named.package) == named.package
        for named in tag.type_names
    )
