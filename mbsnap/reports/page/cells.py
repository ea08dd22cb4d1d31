"""What an entity, agent or task holds on each side, as the cells of the page's table of values.

A cell is one text where the sides read alike and no finding is about it. Otherwise it is a list of
each side's text, the value that both last agreed on if that is known, and last a mark. A side that
lacks the value has None for its text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.page.row_marks import rows_named_by
from mbsnap.reports.page.units import CLIENT, SERVER, SceneSource
from mbsnap.reports.page.value_rows import ABSENT, RowMaker, ValueRow
from mbsnap.values.canonical import canonical_column
from mbsnap.values.model import Column, Value
from mbsnap.values.records import Sides
from mbsnap.wording import cut, plural

_MOST_ROWS = 300  # of one record
_LONGEST_TEXT = 200  # characters in a cell
_CONTEXT = 20  # characters that two long texts keep before the first that differs
_FIRST_PORTION = 64  # records that are converted together

# The marks, which are the rows' classes in style.css. Those that matter most come first.
_TOLD = "differs"  # a listed finding is about it
_UNLISTED = "unlike"  # the comparer finds a difference, but no finding is listed
_UNMARKED = ""  # two spellings of one value, such as a float in JSON and in 32 bits
_MARKS = _TOLD, _UNLISTED, _UNMARKED


class WantedRecord(NamedTuple):
    """An entity, agent or task whose values the page is to hold, with the findings about it."""

    record: Sides
    findings: Sequence[Finding]


class Cells:
    """Makes the cells of one scene's records. Ignored values are concealed, and handles named."""

    def __init__(self, source: SceneSource) -> None:
        """Prepare to word the values in `source`'s snapshots, for the HTML page's tables."""
        self._source = source
        self._row_maker = RowMaker(source.comparer.handles)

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
        converted = iter(canonical_column(present, all_wanted[0].record.type, self._source.schema))
        for wanted, sides in zip(all_wanted, values, strict=True):
            path = wanted.record.path
            data = [
                self._source.concealer.concealed(next(converted), path) if value else ABSENT
                for value in sides
            ]
            rows = list(self._row_maker.rows(data))
            yield _within_limit(self._cells(rows, sides, wanted))

    def _sides_to_read(self, record: Sides) -> list[Value | None]:
        """Return an entity's struct from each snapshot, with None where a snapshot lacks it.

        `record` stands for that struct on all sides, and decodes it on demand. If the client and
        the server have the very same value, it is returned just once, so that the HTML page's table
        does not convert it twice.
        """
        values = record.values()
        # With --handle, the same bytes may refer to a different entity on each side.
        is_shared = values[0] is values[-1] and not self._source.comparer.handles
        return [values[0]] if is_shared else values

    def _cells(
        self, rows: list[ValueRow], sides: list[Value | None], wanted: WantedRecord
    ) -> dict[str, Any]:
        """Return the HTML page's table of one record's values, as cells by row name.

        `rows` has its values as text, and `sides` the record itself in each snapshot, or None where
        it is absent. `wanted` has its path and the findings about it. Unlike texts alone mark no
        row, since two formats may spell one value differently.
        """
        path = wanted.record.path
        if self._source.is_compared:
            candidates = {row.name for row in rows if row.texts[CLIENT] != row.texts[SERVER]}
            told = candidates & rows_named_by(wanted.findings, path, rows) if candidates else set()
        else:
            of_members = (found for found in wanted.findings if len(found.steps) > len(path))
            candidates = told = rows_named_by(of_members, path, rows)
        unlisted = candidates - told
        if unlisted and (ours := sides[CLIENT]) and (theirs := sides[SERVER]):
            unlisted &= rows_named_by(
                self._all_differences(ours, theirs, wanted.record), path, rows
            )

        marks = dict.fromkeys(unlisted, _UNLISTED) | dict.fromkeys(told, _TOLD)
        before = self._values_before([row for row in rows if row.name in told], wanted)
        cells: dict[str, Any] = {}
        for name, _, texts in rows:
            if name in candidates:
                was = [before[name]] if name in before else []
                cells[visible(name)] = [*_shown_apart(texts), *was, marks.get(name, _UNMARKED)]
            else:
                cells[visible(name)] = _shown(texts[SERVER] or "")
        return cells

    def _values_before(self, rows: list[ValueRow], wanted: WantedRecord) -> dict[str, str]:
        """Return, by row name, the value on which both sides last agreed, where a finding has it.

        Only the findings of a desync's first frame can. A handle's is left to its message, and so
        is that of an item in a cell with a whole list.
        """
        path, texts = wanted.record.path, {}
        for found in wanted.findings:
            if found.has_value_before and not found.is_of_a_handle:
                as_deep = [row for row in rows if len(path) + len(row.key) == len(found.steps)]
                names = rows_named_by([found], path, as_deep)
                if len(names) == 1 and (text := self._row_maker.text(SERVER, found.value_before)):
                    texts[names.pop()] = _shown(text)
        return texts

    def _all_differences(self, ours: Value, theirs: Value, record: Sides) -> list[Finding]:
        """Return how the client's value of a record (`ours`) differs from the server's.

        That includes what a tolerance, a mask of bits or a baseline has kept out of the report.
        """
        differences = _differences(self._exact_comparer, ours, theirs, record)
        of_values = [found for found in differences if not found.is_of_a_handle]
        if len(of_values) == len(differences):
            return differences
        # Entities without an id pair by content, so only the run's comparer can judge a handle.
        return of_values + _differences(self._source.comparer, ours, theirs, record)

    @cached_property
    def _exact_comparer(self) -> Comparer:
        """Return a comparer like the run's, but with no tolerance, mask of bits or free order.

        It still ignores what the user does, since the table conceals that anyway.
        """
        comparer = self._source.comparer
        settings = comparer.settings
        if not (settings.tolerances or settings.bits or settings.any_order):
            return comparer  # with --handle, a new one would read every entity's handle again
        exact = replace(settings, tolerances=(), bits=(), any_order=(), hides_local=False)
        return Comparer(comparer.client, comparer.server, exact)


def _differences(comparer: Comparer, ours: Value, theirs: Value, record: Sides) -> list[Finding]:
    """Return a comparer's findings on the client's value of a record (`ours`) and the server's."""
    comparer.differ(ours, theirs, record.type, record.path)
    comparer.settle()
    return comparer.log.finish()


def _shown(text: str) -> str:
    """Return a value's text with unprintable characters escaped, cut to fit an HTML table."""
    return visible(cut(text, _LONGEST_TEXT))


def _shown_apart(texts: list[str | None]) -> list[str | None]:
    """Return each side's text of one value, cut to fit the HTML page's table.

    None, for an absent value, stays None. Long texts that differ only far in are shown from just
    before that, or they would look alike.
    """
    pairs = zip_longest(texts[CLIENT] or "", texts[SERVER] or "")
    parting = next((index for index, (one, other) in enumerate(pairs) if one != other), 0)
    if parting < _LONGEST_TEXT:
        return [text and _shown(text) for text in texts]
    return [text and f"...{_shown(text[parting - _CONTEXT :])}" for text in texts]


def _within_limit(cells: dict[str, Any]) -> dict[str, Any]:
    """Return an entity's table of values, cut to `_MOST_ROWS` so that the HTML page stays small.

    `cells` has each row's cell by name. Differences that a finding reports are kept first, and then
    the other differences. A last row counts what was dropped.
    """
    if len(cells) <= _MOST_ROWS:
        return cells

    def rank(name: str) -> int:
        """Return a sort key for the named row of a table that is too long, the best first."""
        cell = cells[name]
        return _MARKS.index(cell[-1] if isinstance(cell, list) else _UNMARKED)

    kept = set(sorted(cells, key=rank)[:_MOST_ROWS])
    rest = plural(len(cells) - _MOST_ROWS, "more value")
    return {name: cell for name, cell in cells.items() if name in kept} | {"...": rest}
