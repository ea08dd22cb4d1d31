"""Edits tagged binary, where each value records its type and its size."""

from collections.abc import Iterable

from mbsnap.formats.editor import Editor
from mbsnap.formats.patch import Varying
from mbsnap.formats.tagged import patches, sizes, tag_proof
from mbsnap.formats.tagged.codec import TaggedSource
from mbsnap.formats.tagged.maker import TaggedMaker
from mbsnap.formats.tagged.scalars import Number
from mbsnap.values.model import Codec, Source, Value
from mbsnap.values.wire import WireType

_PLACEHOLDER = b"\xa5\x5a\xc3\x3c" * 2


class TaggedEditor(Editor):
    maker = TaggedMaker
    struct_patches = staticmethod(patches.struct_patches)
    list_patches = staticmethod(patches.list_patches)
    replaced = staticmethod(patches.replaced)
    can_change = staticmethod(patches.can_change)
    with_sizes = staticmethod(sizes.with_sizes)
    are_tags_right = staticmethod(tag_proof.are_as_planned)
    is_sound = staticmethod(tag_proof.is_sound)

    def type_names(self, struct: Value) -> Iterable[tuple[str, str]]:
        tags = (placed[0] for placed in patches.tags_of(struct))
        return ((one.name, one.package) for tag in tags for one in tag.type_names)

    def number_codec(self, source: Source, wire: WireType) -> Codec:
        assert isinstance(source, TaggedSource)
        return source.layouts(wire)[0]

    def varying(self, number: Codec) -> Varying | None:
        if not isinstance(number, Number) or number.layout.size < 4:
            return None
        varying = Varying(number.layout.unpack_from(_PLACEHOLDER)[0], number)
        varying.pack = number.layout.pack
        return varying


EDITOR = TaggedEditor()
