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
    """Return whether `new`, read back after the edit of `old`, has the tags that it should.

    Old members must keep theirs, but for the edit's new names. New members must have sound ones.
    """
    before, after = _tags_by_member(old), _tags_by_member(new)
    for name in before.keys() - edit.removals:
        new_name = edit.renames.get(name, name)
        old_tags, new_tags = before[name], after[new_name]
        if old_tags[0].type.name == "OptionalProperty":  # it has an inner tag only while it is set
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
    """Return a struct's tags by the name of their member, whose inner tags follow its own."""
    tags: dict[str, list[Tag]] = defaultdict(list)
    member = ""
    for tag, _, _, is_inner in tags_of(struct):
        if not is_inner:
            member = tag.name
        tags[member].append(tag)
    return tags


def _fixed_fields(tag: Tag) -> tuple[object, ...]:
    """Return the fields of a tag that no edit may change, to compare them before and after one."""
    return tag.array_index, tag.flags, tag.struct_guid, tag.property_guid, tag.extension


def _with_new_paths(wire: WireType, new_paths: Mapping[str, str]) -> WireType:
    """Return a type with its structs and enums renamed, and moved if it names their packages.

    `new_paths` has a path such as /Script/Game.Health by each old name.
    """
    package, _, name = new_paths.get(wire.name, "").rpartition(".")
    if name:
        return WireType(name, (WireType(package),) if package and wire.children else wire.children)
    return WireType(wire.name, tuple(_with_new_paths(child, new_paths) for child in wire.children))


def is_sound(new: Value, old: Source) -> bool:
    """Return whether all the tags inside a new value are as the engine would write them.

    `old` is the stream before the edit, whose tags show how the engine does.
    """
    if new.codec.type.struct_name == "InstancedStruct" and isinstance(new.codec, PropertyList):
        return False  # bare tags, which the engine cannot load
    if not all(_is_member_sound(tags, old) for tags in _tags_by_member(new).values()):
        return False
    return all(is_sound(part, old) for column in new.columns for part in column)


def _is_member_sound(tags: list[Tag], old: Source) -> bool:
    """Return whether one new member's tags, its own first, agree with the stream before the edit.

    An array's inner tag must also repeat the member's name.
    """
    assert isinstance(old, Stream)
    if not all(_is_tag_sound(tag, old) for tag in tags):
        return False
    own = tags[0]
    return own.type.name != "ArrayProperty" or all(tag.name == own.name for tag in tags)


def _is_tag_sound(tag: Tag, old: Stream) -> bool:
    """Return whether a new tag says of its type what a tag in the `old` stream does.

    If none there has that type, its native flag must suit the type, and it must not put a struct
    or an enum in another package than the stream does.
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
