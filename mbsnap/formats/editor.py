"""What each format does to have edits spliced into its bytes."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module

from mbsnap.formats.maker import Maker
from mbsnap.formats.patch import (
    Ancestors,
    ListEdit,
    Patch,
    Planned,
    RankedPatch,
    Replacement,
    StructEdit,
    Varying,
)
from mbsnap.values.model import Codec, Source, Struct, Value
from mbsnap.values.wire import WireType


class Editor:
    """Turns edits of values into patches of bytes, for one format.

    Every format has its own `struct_patches`, `list_patches` and `replaced`. The other methods
    matter only to a format that records types and sizes, and here they do nothing.
    """

    maker = Maker  # builds the new values that this format can write

    def struct_patches(self, struct: Struct, edit: StructEdit) -> Iterator[Patch]:
        """Yield the patches that insert, rename and remove a struct's members as the edit says."""
        raise NotImplementedError

    def list_patches(self, items: Value, edit: ListEdit) -> Iterator[Patch]:
        """Yield the patches that insert and remove a list's items, or remove a map's entries."""
        raise NotImplementedError

    def replaced(self, old: Value, new: Replacement) -> bytes:
        """Return the bytes of the new value, to stand in the file where the old one does."""
        raise NotImplementedError

    def can_change(self, container: Value) -> bool:
        """Return whether a container can gain or lose parts without being replaced whole."""
        return True

    def with_sizes(
        self,
        patches: Iterable[RankedPatch],
        planned: list[Planned],
        ancestors: Callable[[], list[Ancestors]],
    ) -> Iterable[RankedPatch]:
        """Return the patches in order, with more for the size fields that measure edited bytes.

        `planned` has the changes that the patches make, and `ancestors` gives the values that
        hold those. A format without size fields has nothing to add.
        """
        return patches

    def are_tags_right(self, old: Struct, new: Struct, edit: StructEdit) -> bool:
        """Return whether `new`, read back after the edit of `old`, records the planned types."""
        return True

    def is_sound(self, new: Value, old: Source) -> bool:
        """Return whether a new value, once read back, records its types as the engine would.

        `old` is the file before the edit, which shows how the engine records them.
        """
        return True

    def type_names(self, struct: Value) -> Iterable[tuple[str, str]]:
        """Return the name and the package of each struct or enum that a struct's members record.

        The package is empty where the file gives none.
        """
        return ()

    def number_codec(self, source: Source, wire: WireType) -> Codec:
        """Return the codec with which a binary source writes numbers of the type `wire`."""
        raise NotImplementedError

    def varying(self, number: Codec) -> Varying | None:
        """Return a placeholder for this codec's numbers, so that one patch can serve many structs.

        Return None if its bytes would not stand out in a patch. Each struct then needs its own.
        """
        return None


def editor_of(source: Source) -> Editor:
    """Return the editor for a source's format, which is imported only now that it is needed.

    Values that lie in no file have no format, and get the base class.
    """
    if not source.format:
        return Editor()
    editor: Editor = import_module(f"mbsnap.formats.{source.format}.editor").EDITOR
    return editor
