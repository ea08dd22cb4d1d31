"""Edits inside structs that are written as text. Only the characters that must change do.

Setting Hp to 5 and removing the first tag leaves the spelling of Speed alone:

    before  (Speed=1.5,Hp=90,Tags=(A,B))
    after   (Speed=1.5,Hp=5,Tags=(B))
"""

from collections.abc import Iterator
from itertools import count

from mbsnap.editing.expected import item_order
from mbsnap.editing.text_spelling import TextChange, exported, exported_member
from mbsnap.errors import MbsnapError
from mbsnap.formats.patch import ListEdit, StructEdit
from mbsnap.values import export_text
from mbsnap.values.export_text import PartsByValue, TextPart
from mbsnap.values.model import List, Map, Scalar, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE

TextRoute = tuple[int, ...]  # the positions that lead from the whole text to a value in it
Changes = dict[TextRoute, TextChange]


def edited_text(text: str, changes: Changes) -> str:
    """Return a struct's text, such as "(X=1,Y=2)", with the changes made and the rest as it was.

    Unreal stores some structs as such strings, and this is how an edit reaches inside one.
    `changes` has each new value or edit, under the positions that lead down to what it changes. The
    result is parsed again, and an error is raised unless it holds just those changes.
    """
    # A typed struct without members may be just its type's path, such as /Script/Game.Tag.
    is_path_alone = not text.endswith(")")
    text = export_text.with_brackets(text)
    # The parser fills this with where each container's parts lie in the text.
    layouts: PartsByValue = {}
    old = export_text.parse(text, layouts)
    assert old

    writer = _Writer(text, layouts, changes)
    new_text = writer.write(TextPart("", 0, old, 0, len(text)), ())

    new = export_text.parse(new_text)
    if writer.has_missed_any or not new or _content(new) != _content(_expected(old, (), changes)):
        raise MbsnapError("this struct is written as text, which cannot hold the change")
    return new_text.removesuffix("()") if is_path_alone else new_text


class _Writer:
    """Writes a struct's new text, and copies from the old text all that has no change."""

    def __init__(self, text: str, layouts: PartsByValue, changes: Changes) -> None:
        """Prepare to rewrite just the changed parts of `text`, a struct such as "(X=1,Y=2)".

        `layouts` says for each parsed container where its members or items lie in the text.
        `changes` has each new value or edit, under the positions that lead down to what it changes.
        """
        self._text, self._layouts = text, layouts
        self._waiting = dict(changes)
        self._removed: set[TextRoute] = set()
        self._changed_or_above = {outer for route in changes for outer in _routes_down_to(route)}

    @property
    def has_missed_any(self) -> bool:
        """Return whether `write` has left any change unmade, other than inside a removed part.

        `write` rewrites a struct's text, such as "(X=1,Y=2)". `_waiting` has the changes that it
        never reached, and `_removed` the parts that it left out, each as positions from the top. On
        True the caller refuses the edit, which would otherwise lose a change silently.
        """
        return any(self._removed.isdisjoint(_routes_down_to(route)) for route in self._waiting)

    def write(self, part: TextPart, route: TextRoute) -> str:
        """Return the new text of one value in a struct such as "(X=1,Y=2)", with its changes made.

        `part` is the old value and where it lies in the old text. `route` is the positions that
        lead down to it, by which its changes are looked up. A value without any is copied as it
        was.
        """
        change = self._waiting.pop(route, None)
        if isinstance(change, Value):
            # A struct's type, such as /Script/Game.Aim, stands unquoted in front of its brackets.
            if part.name == STRUCT_TYPE:
                return str(text_of(change))
            return exported(change, replaces=part.value)
        if route not in self._changed_or_above:
            return self._text[part.value_start : part.end]

        inner_parts = self._layouts.get(part.value, [])
        if isinstance(part.value, Struct):
            struct_edit = change if isinstance(change, StructEdit) else StructEdit()
            pieces = list(self._members(part.value, inner_parts, route, struct_edit))
            has_type_path = inner_parts and inner_parts[0].name == STRUCT_TYPE
            type_path = pieces.pop(0) if has_type_path else ""
            return f"{type_path}({','.join(pieces)})"
        list_edit = change if isinstance(change, ListEdit) else ListEdit()
        pieces = list(self._items(inner_parts, route, list_edit))
        return f"({','.join(pieces)})" if pieces else ""  # an empty list is written as nothing

    def _members(
        self, struct: Struct, parts: list[TextPart], route: TextRoute, edit: StructEdit
    ) -> Iterator[str]:
        """Yield each member as text, like "Hp=5", for a struct like "(Hp=9,X=1)" after `edit`.

        The caller joins them. A type name such as /Script/Game.Aim comes first, if the struct has
        one. `parts` say where the old members lie in the text, with one for each element of a C
        array. `route` is the positions that lead from the outermost struct down to this one.
        Changes inside its members are looked up by that.
        """
        element_indexes = {name: count() for name in struct.names}
        last_parts = {part.name: part for part in parts}
        yield from _members_inserted_after(None, struct, edit)
        for part in parts:
            position = struct.names.index(part.name)
            if part.name in edit.removals:
                self._removed.add((*route, position))
            else:
                part_route = (*route, position)
                # A part that is not its member's whole value is one element of a C array.
                is_element = struct.values[position] is not part.value
                if is_element:
                    part_route = (*part_route, next(element_indexes[part.name]))
                label = self._text[part.start : part.value_start]  # such as "Hp=" or "Slots[1]="
                new_name = edit.renames.get(part.name, part.name)
                yield label.replace(part.name, new_name, 1) + self.write(part, part_route)
            if part is last_parts[part.name]:
                yield from _members_inserted_after(part.name, struct, edit)

    def _items(self, parts: list[TextPart], route: TextRoute, edit: ListEdit) -> Iterator[str]:
        """Yield the text of each item that a list such as "(A,B)" has after `edit`, to be joined.

        `parts` say where the old items lie in the text. `route` is the positions that lead down to
        the list, by which changes inside its items are looked up.
        """
        # Noted so that a change inside a removed item does not count as missed.
        self._removed.update((*route, position) for position in edit.removals)
        for item in item_order(len(parts), edit):
            if isinstance(item, int):
                yield self.write(parts[item], (*route, item))
            else:
                yield exported(item)


def _members_inserted_after(name: str | None, struct: Struct, edit: StructEdit) -> list[str]:
    """Return the text, such as "Hp=5", of each member that `edit` adds after the member `name`.

    With None for `name`, return those that come first. `struct` is the old struct, whose text is
    being rewritten member by member.
    """
    first = STRUCT_TYPE if struct.struct_type else None  # nothing can precede the type's path
    return [
        exported_member(insert.name, insert.value)
        for insert in edit.inserts
        if (insert.after or first) == name
    ]


def _routes_down_to(route: TextRoute) -> Iterator[TextRoute]:
    """Yield each beginning of a route: (2, 0) gives (), (2,) and (2, 0).

    A route is the positions that lead down to a value in a struct's text. So these name the value
    and all containers around it, which must be rewritten if it changes.
    """
    return (route[:length] for length in range(len(route) + 1))


def _content(value: Value) -> object:
    """Return a value as nested lists, so that edited text can be compared with what was intended.

    They leave out the distinctions that a struct's text form does not keep: quotes, the kind of an
    empty container, and a map against a list of pairs.
    """
    if isinstance(value, Scalar):
        return repr(value.value)
    if isinstance(value, Struct):
        return [(name, _content(member)) for name, member in value.members()]
    if isinstance(value, Map):
        entries = zip(value.keys, value.values, strict=True)
        return [[_content(key), _content(item)] for key, item in entries]
    return [_content(item) for column in value.columns for item in column]


def _expected(old: Value, route: TextRoute, changes: Changes) -> Value:
    """Return what the changes should make of `old`, a value parsed from a struct's text.

    This works on values and not on characters, so that it can check the rewritten text. `route` is
    the positions that lead down to `old`, and `changes` are keyed by such routes.
    """
    change = changes.get(route)
    if isinstance(change, Value):
        return change
    parts = [
        _expected(part, (*route, position), changes)
        for column in old.columns
        for position, part in enumerate(column)
    ]
    if isinstance(old, Struct):
        edit = change if isinstance(change, StructEdit) else StructEdit()
        return _edited_struct(old.names, parts, edit)
    if isinstance(change, ListEdit):
        order = item_order(len(parts), change)
        return List.of(parts[item] if isinstance(item, int) else item for item in order)
    return List.of(parts) if isinstance(old, List) else old


def _edited_struct(names: tuple[str, ...], values: list[Value], edit: StructEdit) -> Struct:
    """Return what a struct with these member names and values should be after `edit`.

    The edit adds, removes and renames members. A file may hold a struct as text, such as (X=1,Y=2).
    Once that text is rewritten, it is checked against this result.
    """
    members = {insert.name: insert.value for insert in edit.inserts if insert.after is None}
    for name, value in zip(names, values, strict=True):
        if name not in edit.removals:
            members[edit.renames.get(name, name)] = value
        members |= {insert.name: insert.value for insert in edit.inserts if insert.after == name}
    return Struct.of(members)
