"""What each format does to have edits spliced into its bytes."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module

from mbsnap.formats.maker import Maker
from mbsnap.formats.patch import (
    Ancestors,
    ListEdit,
    Patch,
    Planned,
    Ranked,
    Replacement,
    StructEdit,
    Varying,
)
from mbsnap.values.model import Codec, Source, Struct, Value
from mbsnap.values.wire import WireType


class Editor:
    """The first three methods are each format's own. The rest matter where it records types."""

    maker = Maker

    def struct_patches(self, struct: Struct, edit: StructEdit) -> Iterator[Patch]:
        raise NotImplementedError

    def list_patches(self, items: Value, edit: ListEdit) -> Iterator[Patch]:
        raise NotImplementedError

    def replaced(self, old: Value, new: Replacement) -> bytes:
        raise NotImplementedError

    def can_change(self, container: Value) -> bool:
        """Whether it can gain or lose parts, other than by being replaced whole."""
        return True

    def with_sizes(
        self,
        patches: Iterable[Ranked],
        planned: list[Planned],
        ancestors: Callable[[], list[Ancestors]],
    ) -> Iterable[Ranked]:
        """With more patches, for the size fields that measure edited bytes."""
        return patches

    def are_tags_right(self, old: Struct, new: Struct, edit: StructEdit) -> bool:
        """Whether a struct that was read back records just the planned types."""
        return True

    def is_sound(self, new: Value, old: Source) -> bool:
        """Whether a new value that was read back records its types as the engine would."""
        return True

    def type_names(self, struct: Value) -> Iterable[tuple[str, str]]:
        """The structs and enums that it records for its members, each with any package."""
        return ()

    def number_codec(self, source: Source, wire: WireType) -> Codec:
        raise NotImplementedError

    def varying(self, number: Codec) -> Varying | None:
        """A placeholder for numbers of this type, if its bytes would stand out in a patch."""
        return None


def editor_of(source: Source) -> Editor:
    """Each is imported only when it is needed."""
    module = import_module(f"mbsnap.formats.{source.format}.editor") if source.format else None
    editor: Editor = module.EDITOR if module else Editor()
    return editor
