"""Edits tagged binary, where each value records its type and its size."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from mbsnap.errors import MbsnapError
from mbsnap.formats.editor import Editor
from mbsnap.formats.patch import ListEdit, Patch, Replacement, StructEdit, Varying
from mbsnap.formats.tagged import sizes, tag_proof
from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.containers import Array, SetOrMap
from mbsnap.formats.tagged.cursor import INT32, pack_string
from mbsnap.formats.tagged.legacy_containers import ArrayWithInnerTag
from mbsnap.formats.tagged.located_tags import property_list, tags_of
from mbsnap.formats.tagged.maker import TaggedMaker
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.scalars import BoolInTag, NumberCodec
from mbsnap.formats.tagged.slots import item_codec
from mbsnap.formats.tagged.stream import Stream
from mbsnap.formats.tagged.tags import Tag
from mbsnap.values.model import Codec, Source, Struct, Value
from mbsnap.values.wire import WireType

_PLACEHOLDER = b"\xa5\x5a\xc3\x3c" * 2  # unlike any bytes of a tag
_SHORTEST_PLACEHOLDER = 4  # bytes; fewer might occur in a patch by chance


class TaggedEditor(Editor):
    """Edits tagged binary, and writes new tags in the stream's own dialect."""

    maker = TaggedMaker
    with_sizes = staticmethod(sizes.with_sizes)
    are_tags_right = staticmethod(tag_proof.are_as_planned)
    is_sound = staticmethod(tag_proof.is_sound)

    def can_change(self, container: Value) -> bool:
        """Return whether a container can gain or lose parts by patching the file's bytes.

        If not, an edit replaces it whole. An ordinary struct, an array, a set and a map can. A
        struct with a fixed layout, such as a vector, cannot, and neither can a set or map that
        lists keys to remove from its default.
        """
        if property_list(container) is not None or isinstance(container.codec, Array):
            return True
        # One with removed keys is read as a Struct of those keys and its entries.
        return isinstance(container.codec, SetOrMap) and not isinstance(container, Struct)

    def replaced(self, old: Value, new: Replacement) -> bytes:
        """Return the bytes to write over the value `old`, for an edit that sets it to `new.value`.

        `new` also has the old value's offset, and its `codec`, the writer for its type. Unreal
        keeps a bool inside its tag, the header before a member, so for a bool the result is that
        one byte of the tag.
        """
        codec, source = new.codec, new.codec.source
        assert isinstance(codec, TaggedCodec) and isinstance(source, Stream)
        if isinstance(codec, BoolInTag):
            return codec.rewritten_byte(new.start, new.value)
        # Before Unreal 5.4, an array of structs repeats its member's name in a second tag inside
        # it. The writer takes that name from `source`.
        if isinstance(old.codec, ArrayWithInnerTag):
            source.member_name = old.codec.inner_tag.name
        # Nor does such a file name the structs in a set or map, so `codec` only guesses at their
        # layout. The writer that the new value was made with may know them from the schema.
        made_with = new.value.codec
        if codec.guessed and isinstance(made_with, SetOrMap) and made_with.source is source:
            return made_with.write(new.value)
        return codec.write(new.value)

    def struct_patches(self, struct: Struct, edit: StructEdit) -> Iterator[Patch]:
        """Yield the byte changes that remove, rename and insert a struct's members as `edit` says.

        Each member has a tag before it with its name and type, where renamed structs and enums are
        corrected too. The sizes around the struct are corrected later.
        """
        # `body` is the struct itself, or the content of an FInstancedStruct.
        body = property_list(struct)
        assert body and isinstance(body.codec, PropertyList)
        member_ends: dict[str | None, int] = {None: body.start}
        if struct.names:  # an instanced struct's first member is its path, which has no tag
            member_ends[struct.names[0]] = body.start
        member = ""
        # An inner tag is a second one inside an array or optional from before Unreal 5.4.
        for tag, start, end, is_inner in tags_of(struct):
            if not is_inner:
                member = tag.name
                member_ends[member] = end
            if member in edit.removals:
                if not is_inner:
                    yield Patch(start, end, b"")
                continue
            # An array's inner tag repeats the member's name, and so is renamed with it.
            if member in edit.renames and tag.name == member:
                yield Patch(start, start + tag.name_end, pack_string(edit.renames[member]))
            if edit.type_paths:
                yield from _type_name_patches(tag, start, edit.type_paths)
        for insert in edit.inserts:
            at = member_ends[insert.after]
            yield Patch(at, at, _new_member(body.codec, insert.name, insert.value), insert.varying)

    def list_patches(self, items: Value, edit: ListEdit) -> Iterator[Patch]:
        """Yield the byte changes that remove and insert parts of `items`, an array, a set or a map.

        `edit` gives their positions and any new values. The container's count is corrected too, and
        the sizes around it later.
        """
        starts = [*items.columns[0].starts, items.end]
        count = len(items.columns[0]) + len(edit.inserts) - len(edit.removals)
        # An array starts with its count. A set or a map has it just before its entries.
        count_at = items.start if isinstance(items.codec, Array) else starts[0] - INT32.size
        yield Patch(count_at, count_at + INT32.size, INT32.pack(count))
        for position in edit.removals:
            yield Patch(starts[position], starts[position + 1], b"")
        for position, value in edit.inserts:
            yield Patch(starts[position], starts[position], item_codec(items).write(value))

    def type_names(self, struct: Value) -> Iterable[tuple[str, str]]:
        """Return the name and package of each struct or enum recorded for a struct's members.

        A migration looks among them for types that were renamed. Before Unreal 5.4, the package is
        empty.
        """
        tags = (tag for tag, _, _, _ in tags_of(struct))
        return ((named.name, named.package) for tag in tags for named in tag.type_names)

    def number_codec(self, source: Source, wire: WireType) -> Codec:
        """Return the reader and writer for numbers of the type `wire` in the binary file `source`.

        `wire` is a type as Unreal records it, such as FloatProperty. A migration needs this to give
        a member another number type.
        """
        assert isinstance(source, TaggedSource)
        return source.layouts(wire)[0]

    def varying(self, number: Codec) -> Varying | None:
        """Return a placeholder number, so one byte patch can serve many structs in a migration.

        Each struct gains the same member, but with a value of its own. The patch is made once with
        the placeholder, whose bytes are then replaced for each struct. `number` is the writer for
        the member's type. Return None unless that is a number of four bytes or more, since a
        shorter placeholder might occur elsewhere in the patch by chance.
        """
        if not isinstance(number, NumberCodec) or number.packing.size < _SHORTEST_PLACEHOLDER:
            return None
        varying = Varying(number.packing.unpack_from(_PLACEHOLDER)[0], number)
        varying.pack = number.packing.pack
        return varying


@lru_cache(maxsize=64)
def _new_member(struct: PropertyList, name: str, value: Value) -> bytes:
    """Return the bytes of a member that an edit adds: its tag (name, type and size) and its value.

    `struct` is the writer for the struct that gains it. An error names the member. It is cached
    because a migration inserts the same default into many structs.
    """
    try:
        return struct.write_member(name, value)
    except MbsnapError as error:
        raise MbsnapError(f"the value of {name}: {error.cause}") from None


def _type_name_patches(tag: Tag, tag_start: int, new_paths: Mapping[str, str]) -> Iterator[Patch]:
    """Yield the byte changes that rename the structs and enums in a member's type, for a migration.

    `tag` is the header that records the type, at byte `tag_start`. `new_paths` has a path such as
    /Script/Game.Health by each old name. A package is written only where the tag has one.
    """
    for old in tag.type_names:
        if old.name not in new_paths:
            continue
        package, _, name = new_paths[old.name].rpartition(".")
        yield Patch(tag_start + old.start, tag_start + old.end, pack_string(name))
        if package and old.package:
            start = tag_start + old.end + INT32.size  # after the count of the name's children
            yield Patch(start, start + len(pack_string(old.package)), pack_string(package))


EDITOR = TaggedEditor()
