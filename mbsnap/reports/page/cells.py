"""What an entity or agent holds on each side, as the cells of the page's table of values.

A cell is one text where the sides agree. Otherwise it is a list of the client's text, the server's,
and whether a finding tells of that difference. A side that lacks the value has None for its text.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from mbsnap.comparison.concealment import BODY, IGNORED, Concealer
from mbsnap.comparison.handles import Handles
from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.values.canonical import Float32, canonical_column
from mbsnap.values.declared import Definitions
from mbsnap.values.describe import brief_float
from mbsnap.values.model import Column, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import id_step
from mbsnap.values.records import Sides
from mbsnap.values.steps import ENTITY_ID, NO_ID
from mbsnap.values.wire import short_type_name
from mbsnap.wording import cut, plural, quoted

_MOST_ROWS = 300  # of one record
_LONGEST_TEXT = 200  # characters in a cell
_CONTEXT = 20  # characters that two long texts keep before the first that differs
_MOST_ITEMS_IN_A_CELL = 16  # a longer list gets a row for each item
_FIRST_PORTION = 64  # records that are converted together
_PRESENT = "present"  # the text of a struct with no members, such as a tag

# The names on the way from a record to one of its values, in lower case: ("fragments", "health",
# "current"). It ties a row of the table to the findings about that value.
_Key = tuple[str, ...]


class WantedRecord(NamedTuple):
    """An entity or agent whose values the page is to hold, with the findings about it."""

    record: Sides
    findings: Sequence[Finding]


class _Leaf(NamedTuple):
    """A value that takes one row of the table, as one side has it."""

    name: str  # such as Health.Current
    key: _Key
    text: str


class Cells:
    """Makes the cells of one scene's records. Ignored values are concealed, and handles named."""

    def __init__(self, schema: Definitions, handles: Handles | None, concealer: Concealer) -> None:
        """Prepare to word the values of entities, for the HTML page's table.

        The table shows an entity's members on the client and the server. `schema` gives their
        declared names and types, so that values read alike from any file format. `handles` turns a
        peer's local references into the entities that they name, and is None without --handle.
        `concealer` blanks out the values that --ignore covers.
        """
        self._schema, self._handles, self._concealer = schema, handles, concealer

    def of(self, all_wanted: Sequence[WantedRecord]) -> Iterator[dict[str, Any]]:
        """Yield the HTML page's table of values for each wanted entity, as cells by row name.

        Each of `all_wanted` locates an entity's record in the snapshots, and has its findings. A
        cell has a value's text, or both sides' texts if they differ. Records convert far quicker
        together, but the caller may run out of room at any one. So they are read in portions that
        double, and at most about half of the work is wasted.
        """
        start, size = 0, _FIRST_PORTION
        while portion := all_wanted[start : start + size]:
            for _, of_one_type in groupby(portion, lambda wanted: wanted.record.type):
                yield from self._of_one_type(list(of_one_type))
            start, size = start + size, size * 2

    def _of_one_type(self, all_wanted: list[WantedRecord]) -> Iterator[dict[str, Any]]:
        """Yield the HTML page's table of values for each entity, as cells by row name.

        Each of `all_wanted` locates an entity's record in the snapshots, and has its findings. They
        must be of one type, so that all can be turned into plain data in one quick pass. Ignored
        values are blanked out, and a table that is too long is cut down.
        """
        values = [self._sides_to_read(wanted.record) for wanted in all_wanted]
        present = Column.of(value for sides in values for value in sides if value)
        converted = iter(canonical_column(present, all_wanted[0].record.type, self._schema))
        for wanted, sides in zip(all_wanted, values, strict=True):
            path = wanted.record.path
            data = [
                self._concealer.concealed(next(converted), path) if value else None
                for value in sides
            ]
            yield _within_limit(self._cells(data, wanted))

    def _sides_to_read(self, record: Sides) -> list[Value | None]:
        """Return an entity's struct from each snapshot, with None where a snapshot lacks it.

        `record` stands for that struct on all sides, and decodes it on demand. If the client and
        the server have the very same value, it is returned just once, so that the HTML page's table
        does not convert it twice.
        """
        values = record.values()
        # With --handle, the same bytes may refer to a different entity on each side.
        is_shared = values[0] is values[-1] and not self._handles
        return [values[0]] if is_shared else values

    def _cells(self, sides: list[object], wanted: WantedRecord) -> dict[str, Any]:
        """Return the HTML page's table of one entity's values, as cells by row name.

        `sides` has the entity's plain data in each snapshot, or None where it is absent. `wanted`
        has the entity's path and the findings about it. Where the sides agree, a cell is one text.
        Otherwise it is [client's text, server's text, whether a finding reports the difference].
        The rows are in the server's order and spelling, and those that only the client has follow.
        """
        leaves = [self._leaves_by_name(side, data) for side, data in enumerate(sides)]
        if len(leaves) == 1:
            return {visible(leaf.name): _shown(leaf.text) for leaf in leaves[0].values()}
        client, server = leaves
        depth = len(wanted.record.path)
        # The paths inside the entity that some finding reports. A new order changes no value.
        told_keys = {
            _key_of(found, depth) for found in wanted.findings if found.rule != "reordered"
        }
        cells: dict[str, Any] = {}
        for name, leaf in (server | client | server).items():
            ours, theirs = (side[name].text if name in side else None for side in leaves)
            if ours == theirs:
                cells[visible(leaf.name)] = _shown(leaf.text)
            else:
                is_told = any(all(map(_may_be_same_step, key, leaf.key)) for key in told_keys)
                cells[visible(leaf.name)] = [*_shown_apart(ours, theirs), is_told]
        return cells

    def _leaves_by_name(self, side: int, data: object) -> dict[str, _Leaf]:
        """Flatten an entity's plain data into rows of the HTML page's table of values.

        The keys are names such as health.current, in lower case so that the client's rows match the
        server's. `side` is the index of its snapshot. None, for an absent entity, gives no rows.
        """
        leaves: dict[str, _Leaf] = {}
        if data is not None:
            self._add_leaves(leaves, side, data, name="", key=())
        return leaves

    def _add_leaves(
        self, leaves: dict[str, _Leaf], side: int, data: object, name: str, key: _Key
    ) -> None:
        """Add rows of the page's table to `leaves`: one for `data`, or for each value nested in it.

        That table in the HTML report shows an entity's values. `name` is the data's path within its
        entity, such as .Health.Current. `key` is the same as a tuple in lower case, by which
        findings are matched to rows. `side` is its snapshot's index.
        """
        text = self._text(side, data)
        # It fits one cell. A whole entity that does has no name, and is called "(all)".
        if text is not None:
            name = name.removeprefix(".") or "(all)"
            leaves[name.lower()] = _Leaf(name, key, text)
        elif isinstance(data, dict):
            for member, value in data.items():
                # The member that only names the struct's type gets no row.
                if member != STRUCT_TYPE:
                    below = name + self._member_step(side, member)
                    self._add_leaves(leaves, side, value, below, (*key, member.lower()))
        elif isinstance(data, list):
            for item, below, key_step in _named_items(data, name):
                self._add_leaves(leaves, side, item, below, (*key, key_step))

    def _member_step(self, side: int, member: str) -> str:
        """Return what a member or map key adds to a row's name in the HTML page's table: ".Health".

        A key that is a handle, a peer's local reference to an entity, shows as that entity so that
        both peers' rows match. `side` is the index of the snapshot that it is from.
        """
        if self._handles and (entity := self._handles.in_data(side, member)):
            return f".{entity.text}"
        needs_quotes = "." in member or "[" in member
        return f"[{quoted(member)}]" if needs_quotes else f".{member}"

    def _text(self, side: int, data: object) -> str | None:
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
            text = self._text(side, item)
            # An item that is nested, an empty struct or ignored needs a row of its own.
            if text is None or text in (_PRESENT, IGNORED):
                return None
            texts.append(text)
        return f"[{', '.join(texts)}]"


def _named_items(items: list[object], list_name: str) -> Iterator[tuple[object, str, str]]:
    """Yield (item, row name, key) for each item of a list in the HTML table of an entity.

    `list_name` is the list's own row name. The key is the last piece of the item's row name, in
    lower case, for matching findings to rows. A fragment (an entity's component) is named by its
    type, so that Fragments[0] is just Health. Any other item is named by its UniqueID, or by its
    index if it has no id or repeats an earlier one.
    """
    taken = set()
    before_type = "" if list_name.lower() == ".fragments" else list_name
    for position, item in enumerate(items):
        # A fragment names its type in the member `STRUCT_TYPE`.
        type_path = item.get(STRUCT_TYPE) if isinstance(item, dict) else None
        if isinstance(type_path, str) and (type_name := short_type_name(type_path)) not in taken:
            taken.add(type_name)
            yield item, f"{before_type}.{type_name}", type_name.lower()
            continue
        step = _id_step(item)
        if not step or step in taken:
            step = f"[{position}]"
        taken.add(step)
        yield item, list_name + step, step.lower()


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


def _shown(text: str) -> str:
    """Return a value's text with unprintable characters escaped, cut to fit an HTML table."""
    return visible(cut(text, _LONGEST_TEXT))


def _shown_apart(ours: str | None, theirs: str | None) -> list[str | None]:
    """Return two differing texts of one value, each cut to fit the HTML page's table.

    `ours` is the client's and `theirs` the server's. None, for an absent value, stays None. Long
    texts that differ only far in are shown from just before that, or they would look alike.
    """
    pairs = zip_longest(ours or "", theirs or "")
    parting = next((index for index, (one, other) in enumerate(pairs) if one != other), 0)
    if parting < _LONGEST_TEXT:
        return [text and _shown(text) for text in (ours, theirs)]
    return [text and f"...{_shown(text[parting - _CONTEXT :])}" for text in (ours, theirs)]


def _within_limit(cells: dict[str, Any]) -> dict[str, Any]:
    """Return an entity's table of values, cut to `_MOST_ROWS` so that the HTML page stays small.

    `cells` has each row's cell by name. Differences that a finding reports are kept first, and then
    the other differences. A last row counts what was dropped.
    """
    if len(cells) <= _MOST_ROWS:
        return cells

    def rank(name: str) -> tuple[bool, bool]:
        """Return a sort key for the named row of a table that is too long, the most useful first.

        A difference that a finding reports comes first, and an equal value last. A differing cell
        is a list, whose last item says whether it is reported.
        """
        differs = isinstance(cells[name], list)
        is_told = differs and cells[name][-1]
        return not is_told, not differs

    kept = set(sorted(cells, key=rank)[:_MOST_ROWS])
    rest = plural(len(cells) - _MOST_ROWS, "more value")
    return {name: cell for name, cell in cells.items() if name in kept} | {"...": rest}


def _key_of(found: Finding, depth: int) -> _Key:
    """Return a finding's path inside its entity, such as ("health", "current").

    The HTML page's table matches this key to its rows, to show which differences are reported.
    `depth` is the length of the entity's own path. The key stops early where the table may name the
    rest differently, and then covers all below it.
    """
    key = []
    for step in found.steps[depth:]:
        if step.kind == "entry":
            break  # each side may spell a map's key in its own way
        if step.kind == "member":
            key.append(step.name.lower())
        elif step.name == STRUCT_TYPE:
            # An item that is named by its struct type, as an entity's component is.
            key.append(str(step.label).lower())
        elif step.name or found.rule == "changed":
            key.append(step.text.lower())
        else:
            break  # an item on one side only moves all those after it
    return tuple(key)


def _may_be_same_step(one: str, other: str) -> bool:
    """Return whether two parts of paths may name the same member or list item.

    `one` is from a finding's path, and `other` from that of a row in the HTML page's table of
    values, which is how the page ties the two. Equality is not enough: a finding may have
    [name=bow] for an item that the table has as [2], or the other way round.
    """
    are_items = one.startswith("[") and other.startswith("[")
    return one == other or (are_items and ("=" in one) != ("=" in other))
