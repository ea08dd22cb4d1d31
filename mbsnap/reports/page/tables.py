"""A small table of text, as the page's script reads it."""

from collections.abc import Sequence
from typing import Any

from mbsnap.reports.escape import visible
from mbsnap.wording import cut

_MOST_ROWS = 1000
_LONGEST_TEXT = 1000  # characters in a cell


def table_data(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[object]], left_out: int = 0
) -> dict[str, Any]:
    """Return the data for a table on the HTML page, cut so that the page stays small.

    `headings` may be empty. `left_out` counts any rows that the caller does not have. The cells go
    as text, since JavaScript would round a large number.
    """
    return {
        "title": visible(title),
        "headings": list(map(visible, headings)),
        "rows": [
            [visible(cut(str(cell), _LONGEST_TEXT)) for cell in row] for row in rows[:_MOST_ROWS]
        ],
        "leftOut": left_out + len(rows[_MOST_ROWS:]),
    }
