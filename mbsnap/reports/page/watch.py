"""The values that --watch has followed, as the points of the page's charts."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from mbsnap.reports.escape import visible
from mbsnap.reports.frames import differences_in
from mbsnap.results.timeline import Seen, Watched
from mbsnap.wording import cut

_BUDGET = 2_000_000  # bytes, for all points
_MOST_PATHS = 20
_LONGEST_TEXT = 600  # characters of one point
_LARGEST_NUMBER = 1e300  # that a chart can scale without overflow
_SERVER = ""  # its name among the peers


class _Point(NamedTuple):
    """What one peer holds at a watched path in one frame."""

    frame: str
    text: str
    number: object  # for the chart's line, or None if the value is no number that it can draw
    differs: bool


_Chart = dict[str, dict[int, _Point]]  # by peer, and then by frame


def watch_data(watched: list[Watched], opening_frame: int) -> dict[str, Any]:
    """Return the data for the HTML page's charts of --watch values.

    Each of `watched` is what one path holds in one frame, on a client and on the server. Each path
    gets a chart, with a point for each peer and frame. Where not all fit, the paths that differ
    first stay, and the frames near `opening_frame`, which the page shows when it opens. The values
    left out are counted.
    """
    nearest_first = sorted(watched, key=lambda row: abs(row.frame - opening_frame))
    ranked = [row.path for row in watched if row.differs] + [row.path for row in nearest_first]
    paths = list(dict.fromkeys(ranked))[:_MOST_PATHS]
    charts: dict[str, _Chart] = defaultdict(lambda: defaultdict(dict))
    room, left_out = _BUDGET, 0
    for row in nearest_first:
        if room <= 0 or row.path not in paths:
            left_out += 1
            continue
        server, client = _point(row.frame, row.server, differs=False), _client_point(row)
        room -= len(json.dumps([server, client]))
        charts[row.path][_SERVER][row.frame] = server
        charts[row.path][row.peer][row.frame] = client
    shown = [[visible(path), _chart_rows(charts[path])] for path in paths if path in charts]
    return {"watch": shown, "watchLeftOut": left_out}


def _chart_rows(chart: _Chart) -> list[list[Any]]:
    """Return the chart of one --watch path for the HTML page's script: a line for each peer.

    Each is the peer's name and its points in the order of their frames. The server's is first.
    """
    return [
        [visible(peer), [points[frame] for frame in sorted(points)]]
        for peer, points in chart.items()
    ]


def _client_point(row: Watched) -> _Point:
    """Return a client's point in the HTML page's chart of a --watch value, for one frame.

    `row` has the client's and the server's value. For one that is too large to print, the point's
    text says which of its members differ.
    """
    # `is_excused` says that it differs only in members that the user ignores.
    point = _point(row.frame, row.client, differs=row.differs and not row.is_excused)
    if row.members or row.is_excused:
        differences = "\n".join(map(visible, differences_in(row)))
        return point._replace(text=cut(differences, _LONGEST_TEXT))
    return point


def _point(frame: int, seen: Seen, differs: bool) -> _Point:
    """Return one peer's point in the HTML page's chart of a --watch value, for one frame.

    `seen` has the value and its text, and `differs` marks it as unlike the server's. A value that
    is no number, or too large to plot, keeps only its text.
    """
    value = seen.value
    is_drawable = isinstance(value, int | float) and abs(value) < _LARGEST_NUMBER
    return _Point(str(frame), visible(seen.text), value if is_drawable else None, differs)
