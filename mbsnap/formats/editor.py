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
        """Yield the byte changes that insert, rename and remove a struct's members as `edit` says.

        Each format implements this, so that an edit leaves the rest of the file's bytes as they
        were.
        """
        raise NotImplementedError

    def list_patches(self, items: Value, edit: ListEdit) -> Iterator[Patch]:
        """Yield the byte changes that insert and remove a list's items, or remove a map's entries.

        `items` is that list or map, and `edit` gives the positions and any new values. Each format
        implements this, so that an edit leaves the rest of the file's bytes as they were.
        """
        raise NotImplementedError

    def replaced(self, old: Value, new: Replacement) -> bytes:
        """Return the bytes to write over the value `old`, for an edit that sets it to `new.value`.

        `new` also has the old value's byte range, and its `codec`, the writer for its type. JSON,
        MessagePack and Unreal's binary format each implement this in their own encoding.
        """
        raise NotImplementedError

    def can_change(self, container: Value) -> bool:
        """Return whether a struct, list or map can gain or lose parts by patching the file's bytes.

        If not, an edit must replace the whole container. This default allows it. Only Unreal's
        binary format ever says no, as for a vector, whose members are fixed.
        """
        return True

    def with_sizes(
        self,
        patches: Iterable[RankedPatch],
        planned: list[Planned],
        ancestors: Callable[[], list[Ancestors]],
    ) -> Iterable[RankedPatch]:
        """Return an edit's sorted byte `patches`, with more that correct the file's size fields.

        A patch is new bytes for a range of the file. `planned` lists the edited values with the
        change to each, and `ancestors()` the containers around them, whose recorded sizes may
        change. This default, for a format without size fields, adds nothing.
        """
        return patches

    def are_tags_right(self, old: Struct, new: Struct, edit: StructEdit) -> bool:
        """Return whether an edited struct's tags, which record its members' types, are as planned.

        `new` is the struct `old` after `edit`, read back to check the file before it is saved. This
        default is for formats without tags, where nothing can be wrong.
        """
        return True

    def is_sound(self, new: Value, old: Source) -> bool:
        """Return whether a value that an edit wrote records its types as Unreal would.

        `new` is that value, read back to check the file before it is saved. `old` is the file
        before the edit, which shows how the engine records types. This default is for formats that
        record none.
        """
        return True

    def type_names(self, struct: Value) -> Iterable[tuple[str, str]]:
        """Return the name and package of each struct or enum recorded for a struct's members.

        A migration looks among them for types that were renamed. The package is empty where the
        file gives none. This default is for formats that record no types.
        """
        return ()

    def number_codec(self, source: Source, wire: WireType) -> Codec:
        """Return the reader and writer for numbers of the type `wire` in the binary file `source`.

        `wire` is a type as Unreal records it, such as FloatProperty. A migration needs this to give
        a member another number type. Only a format that records types implements it.
        """
        raise NotImplementedError

    def varying(self, number: Codec) -> Varying | None:
        """Return a placeholder number, so that one byte patch can serve many structs.

        A migration may add the same member to many structs, with a different number in each. The
        patch is made once with the placeholder, and each struct's own number then replaces the
        placeholder's bytes. `number` is the writer for that number's type. None, the default, means
        that this format cannot find those bytes again, so each struct needs its own patch.
        """
        return None


def editor_of(source: Source) -> Editor:
    """Return the editor that turns edits into byte changes for the format of the file `source`.

    Its module is imported only now that it is needed. Values that lie in no file have no format,
    and get the base class.
    """
    if not source.format:
        return Editor()
    editor: Editor = import_module(f"mbsnap.formats.{source.format}.editor").EDITOR
    return editor
