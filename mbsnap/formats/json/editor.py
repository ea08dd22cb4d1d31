"""Makes edits in JSON, and leaves its comments and layout as they are."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.editor import Editor
from mbsnap.formats.json.reader import JsonSource, match_next_member
from mbsnap.formats.json.style import Style, line_opening
from mbsnap.formats.patch import ListEdit, Patch, Replacement, StructEdit
from mbsnap.values.model import Struct, Value, text_of

# After a value, a comment that ends the line. Group 1 is the comma between them, if there is one.
_REMARK = re.compile(rb"[ \t]*(,?)[ \t]*(?://[^\r\n]*|/\*(?>[^\r\n]*?\*/)(?=[ \t]*[\r\n]))")
_STRING_OR_COMMENT = re.compile(rb'"(?:[^"\\]|\\.)*"|(/[/*])')  # only a comment fills the group
# One character of a string as it is written: an escaped surrogate pair, an escape, or itself.
_WRITTEN_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.|.", re.DOTALL)
_SPACE = re.compile(rb"\s*")
_SPACE_AND_COMMA = re.compile(rb"\s*,?\s*")


class _Part(NamedTuple):
    """Where one member of an object, or one item of an array, lies in the text."""

    name: str  # for errors
    lead: int  # the comma or bracket before it
    start: int  # for a member, that of its key
    end: int


class JsonEditor(Editor):
    """Edits JSON, where the work is in the commas, the white space and the comments."""

    def replaced(self, old: Value, new: Replacement) -> bytes:
        """Return the JSON to write over the value `old`, for an edit that sets it to `new.value`.

        It copies the old one's escapes, lines and spacing, so that the file changes as little as it
        can.
        """
        data = old.codec.data
        text = text_of(new.value)
        if text is not None and data.startswith(b'"', old.start):
            return _string_like(data[old.start : old.end], text)
        return _style_of_replaced(old).text(new.value)

    def struct_patches(self, struct: Struct, edit: StructEdit) -> Iterator[Patch]:
        """Yield the changes that rename, remove and add a JSON object's members as `edit` says.

        `struct` is that object as it was read, with the place of each member in the file. The rest
        of the file, with its comments and layout, stays as it is.
        """
        # Locate each member, with the comma or bracket before it, in a copy without comments.
        strict = _strict_text(struct)
        parts = []
        previous_end = struct.start
        for name, end in zip(struct.names, struct.values.ends, strict=True):
            key = match_next_member(strict, previous_end)
            assert key
            parts.append(_Part(name, _after_space(strict, previous_end), key.start(1), end))
            if name in edit.renames:
                yield Patch(key.start(1), key.end(1), json.dumps(edit.renames[name]).encode())
            previous_end = end
        # New members copy the white space of the last old one.
        if parts:
            style = Style.of(struct, parts[-1].start, value_start=struct.values.starts[-1])
        else:
            style = Style.of(struct, None)
        added = defaultdict(list)
        for insert in edit.inserts:
            position = 0 if insert.after is None else struct.names.index(insert.after) + 1
            added[position].append(style.member(insert.name, insert.value))
        removals = {position for position, name in enumerate(struct.names) if name in edit.removals}
        yield from _PartsEdit(struct, parts, removals, added, style).patches()

    def list_patches(self, items: Value, edit: ListEdit) -> Iterator[Patch]:
        """Yield the text changes that remove and add items in a JSON array, as `edit` says.

        The rest of the file, with its comments and layout, stays as it is.
        """
        # Locate each item, with the comma or bracket before it, in a copy without comments.
        strict, column = _strict_text(items), items.columns[0]
        parts = []
        previous_end = items.start
        for position, (start, end) in enumerate(zip(column.starts, column.ends, strict=True)):
            parts.append(_Part(f"item {position}", _after_space(strict, previous_end), start, end))
            previous_end = end
        # New items copy the white space of the last old one.
        style = Style.of(items, parts[-1].start if parts else None)
        added = defaultdict(list)
        for position, value in edit.inserts:
            added[position].append(style.text(value))
        yield from _PartsEdit(items, parts, edit.removals, added, style).patches()


def _style_of_replaced(old: Value) -> Style:
    """Return how a value in a JSON file is laid out: over several lines, spaced, or compact.

    An edit writes the value that replaces it in the same style.
    """
    data, source = old.codec.data, old.codec.source
    # A value that is no object or array has no layout to copy, and gets the default.
    if not old.columns:
        return Style(source)
    if data[old.start + 1] in b"\r\n":
        gap = line_opening(data, old.start) or "\n"
        first_part = _after_space(data, old.start + 1)
        return Style(source, gap, indent=line_opening(data, first_part).removeprefix(gap))
    if b", " in data[old.start : old.end]:
        return Style(source)
    return Style(source, gap="", colon=":")


def _string_like(old: bytes, text: str) -> bytes:
    """Return `text` as a JSON string, with each character written as the string `old` writes it.

    `old` is the file's JSON, with its quotes, for the string that an edit replaces. Copying its
    escapes means that a small change to a long string leaves the rest of its bytes as they were.
    """
    written = _WRITTEN_CHARACTER.findall(old[1:-1].decode("utf-8", "surrogatepass"))
    spellings = {json.loads(f'"{spelling}"', strict=False): spelling for spelling in set(written)}
    spelled = (spellings.get(character) or json.dumps(character)[1:-1] for character in text)
    return f'"{"".join(spelled)}"'.encode("utf-8", "surrogatepass")


def _strict_text(value: Value) -> bytes:
    """Return the text of a value's JSON file, with its comments and trailing commas blanked.

    Every offset is the same as in the file, so an edit can find keys and commas without tripping on
    a comment.
    """
    source = value.codec.source
    assert isinstance(source, JsonSource)
    return source.strict


def _after_space(data: bytes, at: int) -> int:
    """Return the first offset in `data` from `at` on that is not white space.

    `data` is JSON text, and this finds its next token.
    """
    space = _SPACE.match(data, at)
    return space.end() if space else at


class _PartsEdit:
    """Removes and inserts the parts of one object or array, and keeps its commas right."""

    def __init__(
        self,
        container: Value,
        parts: list[_Part],
        removals: Collection[int],
        added: Mapping[int, list[bytes]],
        style: Style,
    ) -> None:
        """Prepare to remove and insert members or items in `container`, a JSON object or array.

        `parts` has the byte range of each old member or item, and `removals` the indexes of the
        ones to remove. `added` has the JSON of the new ones, by the index that they precede.
        `style` gives the white space between them.
        """
        self._container = container
        self._data = container.codec.data
        self._parts = parts
        self._removals = removals
        self._added = added
        self._gap = style.gap.encode()
        kept = [position for position in range(len(parts)) if position not in removals]
        self._keeps_any = bool(kept)
        # Each part before this one takes its comma with it. If none stays, only the last does not.
        self._last_kept = kept[-1] if kept else len(parts) - 1

    def patches(self) -> Iterator[Patch]:
        """Yield the text changes that remove and add members or items in one JSON object or array.

        `_removals` has the indexes of the old `_parts` to remove, and `_added` the JSON of the new
        ones. Commas are kept right, and comments stay. Brackets that end up empty are closed up.
        """
        for position in sorted(self._removals):
            yield from self._remove(position)
        for previous, texts in self._added_after().items():
            text = (b"," + self._gap).join(texts)
            if previous is None:
                yield self._insert_first(text)
            else:
                yield from self._insert_after(previous, text)
        if self._parts and not self._keeps_any and not self._added:
            yield from self._close_up()

    def _remove(self, position: int) -> Iterator[Patch]:
        """Yield the changes that remove the member or item at this index from a JSON container.

        One comma goes with it, so that the JSON stays valid: the one after it, or else the one
        before. Raise if it holds a comment, which the user would lose. A part's `lead` is the
        offset of the comma or bracket before it.
        """
        data, part = self._data, self._parts[position]
        if any(_STRING_OR_COMMENT.findall(data, part.start, part.end)):
            cause = f"{part.name} has to go, and holds a comment; move the comment out of it"
            raise MbsnapError(cause)
        # While another part follows, the comma after this one goes.
        if position < self._last_kept:
            next_comma = self._parts[position + 1].lead
            yield Patch(part.start, part.end, b"")
            yield Patch(next_comma, _after_space(data, next_comma + 1), b"")
        elif not self._keeps_any:
            yield Patch(part.start, part.end, b"")
        elif data[part.lead + 1 : part.start].strip():  # a comment, which must stay
            yield Patch(part.lead, part.lead + 1, b"")
            yield Patch(part.start, part.end, b"")
        else:
            yield Patch(part.lead, part.end, b"")

    def _added_after(self) -> dict[int | None, list[bytes]]:
        """Return the JSON of the new members or items, by the index of the old one they follow.

        `_added` has them by the index that they precede, but they are written after a neighbour. An
        old one that is being removed cannot be followed, so the nearest kept one before it is. The
        key None stands for the start of the object or array.
        """
        added_after: dict[int | None, list[bytes]] = defaultdict(list)
        for position in sorted(self._added):
            kept = (
                earlier for earlier in reversed(range(position)) if earlier not in self._removals
            )
            added_after[next(kept, None)] += self._added[position]
        return added_after

    def _insert_first(self, text: bytes) -> Patch:
        """Return the change that puts `text`, new members or items, first in a JSON container.

        An edit needs this where no old one stays in front of them. If any stay behind them, a comma
        and the container's usual white space (`_gap`) follow.
        """
        at = self._parts[0].start if self._parts else self._container.start + 1
        return Patch(at, at, text + b"," + self._gap if self._keeps_any else text)

    def _insert_after(self, position: int, text: bytes) -> Iterator[Patch]:
        """Yield the changes that put `text`, new JSON members or items, after an old one.

        `position` is the old one's index. A comment at the end of its line stays with it, and the
        new text goes on the next line. `_gap` is the white space that the container has before each
        member or item.
        """
        end = self._parts[position].end
        remark = _REMARK.match(self._data, end)
        if not remark or b"\n" not in self._gap:
            yield Patch(end, end, b"," + self._gap + text)
            return
        # The comma after the last kept part goes with the removed parts that follow it.
        keeps_comma = position < self._last_kept or position == len(self._parts) - 1
        comma = remark[1] if keeps_comma else b""
        yield Patch(end, end, b"" if comma else b",")
        yield Patch(remark.end(), remark.end(), self._gap + text + comma)

    def _close_up(self) -> Iterator[Patch]:
        """Yield the changes that leave a bare {} or [] when an edit has emptied a JSON container.

        They take out the white space and any trailing comma between the brackets.
        """
        inside, first, last = self._container.start + 1, self._parts[0], self._parts[-1]
        if not self._data[inside : first.start].strip():
            yield Patch(inside, first.start, b"")
        rest = _SPACE_AND_COMMA.match(self._data, last.end)
        assert rest
        yield Patch(last.end, rest.end(), b"")


EDITOR = JsonEditor()
