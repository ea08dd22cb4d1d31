"""Turns what a record holds on each side into the rows of the page's table of values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mbsnap.comparison.concealment import BODY, IGNORED
from mbsnap.comparison.handles import Handles
from mbsnap.values.canonical import Float32, as_strict_json
from mbsnap.values.describe import brief_float
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import id_step
from mbsnap.values.steps import ENTITY_ID, NO_ID
from mbsnap.values.wire import short_type_name
from mbsnap.wording import plural, quoted

ABSENT = object()  # stands for the data of a side that lacks a value, since None is JSON's null

_MOST_ITEMS_IN_A_CELL = 16  # a longer list gets a row for each item
_PRESENT = "present"  # the text of a struct with no members, such as a tag

# The names on the way from a record to one of its values, in lower case: ("fragments", "health",
# "current"). It ties a row of the table to the findings about that value.
RowKey = tuple[str, ...]


class ValueRow(NamedTuple):
    """A value that takes one row of the table."""

    name: str  # such as Health.Current
    key: RowKey
    texts: list[str | None]  # on each side, or None where it is absent


class _Child(NamedTuple):
    """A member, item or map entry, as one side has it."""

    data: object
    name: str  # from the record on, such as .Health.Current
    key_step: str  # what it adds to its holder's key


class RowMaker:
    """Lays out a record's sides in the same rows, so that like stands beside like."""

    def __init__(self, handles: Handles | None) -> None:
        """Prepare to word the values of entities, agents and tasks for the HTML page's table.

        `handles` turns a peer's local references into the entities that they name, and is None
        without --handle.
        """
        self._handles = handles

    def rows(self, sides: Sequence[object], name: str = "", key: RowKey = ()) -> Iterator[ValueRow]:
        """Yield one row for a value, or else a row for each value that is nested in it.

        `sides` has it as plain data in each snapshot, or ABSENT. `name` and `key` say where it lies
        in its record. The rows are in the server's order and spelling, and those that only the
        client has follow.
        """
        own_name = name.removeprefix(".") or "(all)"
        texts = [
            None if data is ABSENT else self.text(side, data) for side, data in enumerate(sides)
        ]
        present = [side for side, data in enumerate(sides) if data is not ABSENT]
        if all(texts[side] is not None for side in present):
            yield ValueRow(own_name, key, texts)
            return
        children = [self._children(side, data, name) for side, data in enumerate(sides)]
        # An empty list beside a full one would otherwise have no row to show that it is there.
        if not all(children[side] for side in present):
            yield ValueRow(own_name, key, list(map(_in_brief, sides, texts)))
        for folded_name, child in (children[-1] | children[0] | children[-1]).items():
            below = [own[folded_name].data if folded_name in own else ABSENT for own in children]
            yield from self.rows(below, child.name, (*key, child.key_step))

    def _children(self, side: int, data: object, name: str) -> dict[str, _Child]:
        """Return what a struct, list or map holds, by the name of each one's row in lower case.

        `name` is that of `data` itself, and `side` is the index of its snapshot. A scalar, a handle
        and an ignored value hold nothing.
        """
        children: list[_Child] = []
        if isinstance(data, list):
            children = self._entries(side, data, name) or list(_items(data, name))
        elif isinstance(data, dict) and self.text(side, data) is None:
            children = [
                _Child(value, name + self._member_step(side, member), member.lower())
                for member, value in data.items()
                if member != STRUCT_TYPE
            ]
        return {child.name.lower(): child for child in children}

    def _entries(self, side: int, items: list[object], name: str) -> list[_Child]:
        """Return a map's values, named by their keys, or [] if these `items` are not a map's.

        As plain data, a map whose keys are no text is a list such as [{"key": 3, "value": 10}].
        Named by key, its rows line up in any order, and with those of JSON's {"3": 10}.
        """
        entries = []
        for item in items:
            if not (isinstance(item, dict) and item.keys() == {"key", "value"}):
                return []
            key = item["key"]
            if not isinstance(key, str):
                key = self.text(side, key) or quoted(as_strict_json(key))
            entries.append(_Child(item["value"], name + self._member_step(side, key), key.lower()))
        has_distinct_keys = len({entry.key_step for entry in entries}) == len(entries)
        return entries if has_distinct_keys else []

    def _member_step(self, side: int, member: str) -> str:
        """Return what a member or map key adds to a row's name in the HTML page's table: ".Health".

        A key that is a handle, a peer's local reference to an entity, shows as that entity so that
        both peers' rows match. `side` is the index of the snapshot that it is from.
        """
        if self._handles and (entity := self._handles.in_data(side, member)):
            return f".{entity.text}"
        needs_quotes = "." in member or "[" in member
        return f"[{quoted(member)}]" if needs_quotes else f".{member}"

    def text(self, side: int, data: object) -> str | None:
        """Return a value as one cell's text for the page's table, or None if it fits none.

        That table in the HTML report shows an entity's values. `data` is one of them as plain
        Python data, in which a struct is a dict. A struct with members or a long list takes several
        rows. A handle, a peer's local reference, shows as the entity that it names in the snapshot
        with the index `side`.
        """
        if isinstance(data, float):
            return brief_float(data, isinstance(data, Float32))
        if type(data) is int:
            return str(data)
        # --ignore has blanked it out. A blanked component keeps its type, with the mark in `BODY`.
        if data == IGNORED or (isinstance(data, dict) and data.get(BODY) == IGNORED):
            return IGNORED
        if isinstance(data, dict):
            if self._handles and (entity := self._handles.in_data(side, data)):
                return entity.text
            # A struct with nothing but its type's name, such as a tag, reads "present".
            has_members = bool(data.keys() - {STRUCT_TYPE})
            return None if has_members else _PRESENT
        if isinstance(data, list):
            return self._list_text(side, data)
        if isinstance(data, bytes):
            return data.hex(" ") or "no bytes"
        return quoted(data)

    def _list_text(self, side: int, items: list[object]) -> str | None:
        """Return a short list of simple values as one cell of the HTML page's table, as [1, 2].

        Any other list gives None, and gets a row for each item. `side` is the index of its
        snapshot, in which any references to entities are looked up.
        """
        if len(items) > _MOST_ITEMS_IN_A_CELL:
            return None
        texts = []
        for item in items:
            text = self.text(side, item)
            # An item that is nested, an empty struct or ignored needs a row of its own.
            if text is None or text in (_PRESENT, IGNORED):
                return None
            texts.append(text)
        return f"[{', '.join(texts)}]"


def _in_brief(data: object, text: str | None) -> str | None:
    """Return how much a list or struct holds, as in "1 item", or else the value's own `text`."""
    if isinstance(data, list):
        return plural(len(data), "item") if data else "no items"
    if isinstance(data, dict) and text in (None, _PRESENT):
        count = len(data.keys() - {STRUCT_TYPE})
        return plural(count, "member") if count else "no members"
    return text


def _items(items: list[object], list_name: str) -> Iterator[_Child]:
    """Yield a list's items, each with the name of its row in the HTML table of an entity.

    `list_name` is the list's own. A fragment (an entity's component) is named by its type, so that
    Fragments[0] is just Health. Any other item is named by its UniqueID, or by its index if it has
    no id or repeats an earlier one.
    """
    taken = set()
    before_type = "" if list_name.lower() == ".fragments" else list_name
    for position, item in enumerate(items):
        # A fragment names its type in the member `STRUCT_TYPE`.
        type_path = item.get(STRUCT_TYPE) if isinstance(item, dict) else None
        if isinstance(type_path, str) and (type_name := short_type_name(type_path)) not in taken:
            taken.add(type_name)
            yield _Child(item, f"{before_type}.{type_name}", type_name.lower())
            continue
        step = _id_step(item)
        if not step or step in taken:
            step = f"[{position}]"
        taken.add(step)
        yield _Child(item, list_name + step, step.lower())


def _id_step(item: object) -> str:
    """Return the part of a path that names a list's item by its id, such as [UniqueID=7].

    `item` is plain data, and the result is "" if it has no id. The HTML page's table names rows
    this way, so that both peers' items line up in any order.
    """
    if isinstance(item, dict):
        for name, value in item.items():
            if name.lower() == ENTITY_ID.lower() and type(value) is int and value != NO_ID:
                return id_step(ENTITY_ID, value).text
    return ""
