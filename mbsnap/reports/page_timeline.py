"""A timeline as the page's script reads it: frames, the order of spread, and watched values."""

import json
from collections import defaultdict
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from mbsnap.comparison.still import Still
from mbsnap.findings import Finding, Report
from mbsnap.reports.escape import visible
from mbsnap.reports.page_findings import Listing, listing
from mbsnap.reports.page_scenes import Scenes

if TYPE_CHECKING:
    from mbsnap.comparison.watch import Seen, Watched

_MATCHING_MAPS = 30  # each means reading a frame that the comparison may have skipped
_MOST_MEMBERS, _MOST_PATHS = 100, 20
_WATCH_BUDGET = 2_000_000  # bytes


def timeline_data(report: Report, listed: Listing) -> dict[str, Any]:
    """The page opens at the first divergent frame, which also has the report's own findings."""
    stills: list[Still] = report.views["stills"]()
    first = report.facts["first_divergent_frame"]
    opening = next((at for at, one in enumerate(stills) if one.frame == first), 0)
    mapped = [] if first is None else _worth_a_map(stills, opening)
    scenes = Scenes(report, sum(len(stills[at].clients) for at in mapped))
    frames = [_frame(one) for one in stills]
    findings, rows = _with_all_of_frame(listed, stills[opening], report)
    own = sum(_is_of_frame(one, stills[opening].frame) for one in findings)
    shown = {opening: findings}
    for at, still in enumerate(stills):
        if at != opening and still.findings:
            shown[at], frames[at]["findings"] = listing(still.findings, report)
        left_out = still.left_out + (len(still.findings) - own if at == opening else 0)
        if left_out > 0:
            frames[at]["leftOut"] = left_out
    for at in mapped:
        clients = stills[at].clients.items()
        frames[at]["scenes"] = [scenes.make(*client, shown.get(at, [])) for client in clients]
    spread = report.facts.get("spread", [])
    timeline = {
        "frames": frames,
        "opensAt": opening,
        "fromOtherFrames": len(findings) - own,
        "isCutShort": first is not None and "spread" not in report.facts,
        "spread": [
            [visible(row["member"]), str(row["first_frame"]), row["count"]]
            for row in spread[:_MOST_MEMBERS]
        ],
        "spreadLeftOut": len(spread[_MOST_MEMBERS:]),
    } | _watch(report.views["watch"]() if "watch" in report.views else [], stills)
    return {"findings": rows, "timeline": timeline}


def _with_all_of_frame(listed: Listing, still: Still, report: Report) -> Listing:
    """Adds what the report omits: of a client with no error, it keeps one finding of each kind."""
    key = attrgetter("file", "rule", "path", "message")
    known = set(map(key, listed.findings))
    rest = [one for one in still.findings if key(one) not in known]
    return listing([*listed.findings, *rest], report) if rest else listed


def _is_of_frame(one: Finding, frame: int) -> bool:
    is_of_run = one.rule.startswith(("frame-missing", "unused-"))
    return one.details.get("frame") == frame and not is_of_run


def _frame(still: Still) -> dict[str, Any]:
    faults = {"faults": list(map(visible, still.faults))} if still.faults else {}
    return {"frame": str(still.frame), "differences": still.differences} | faults


def _worth_a_map(stills: list[Still], opening: int) -> list[int]:
    """The frames that differ, and then the matching ones nearest to the divergence."""
    matching = [at for at, one in enumerate(stills) if one.differences == 0]
    nearest = sorted(matching, key=lambda at: abs(at - opening))[:_MATCHING_MAPS]
    return [at for at, one in enumerate(stills) if one.differences] + nearest


def _watch(watched: "list[tuple[int, str, Watched]]", stills: list[Still]) -> dict[str, Any]:
    """For each path and peer, its points: the frame, text, number and whether it differs."""
    paths: dict[str, dict[str, dict[int, list[Any]]]] = defaultdict(lambda: defaultdict(dict))
    divergence = next((one.frame for one in stills if one.differences), 0)
    nearest = sorted(watched, key=lambda one: abs(one[0] - divergence))
    ranked = [row.path for *_, row in watched if row.differs] + [row.path for *_, row in nearest]
    chosen = list(dict.fromkeys(ranked))[:_MOST_PATHS]
    room, left_out = _WATCH_BUDGET, 0
    for frame, folder, row in nearest:
        theirs, ours = _point(frame, row.server, False), _point(frame, row.client, row.differs)
        if room > 0 and row.path in chosen:
            room -= len(json.dumps([theirs, ours]))
            paths[row.path][""][frame], paths[row.path][folder][frame] = theirs, ours
        else:
            left_out += 1
    series = [
        [
            visible(path),
            [
                [visible(peer), [points[at] for at in sorted(points)]]
                for peer, points in paths[path].items()
            ],
        ]
        for path in chosen
        if path in paths
    ]
    return {"watch": series, "watchLeftOut": left_out}


def _point(frame: int, seen: "Seen", differs: bool) -> list[Any]:
    value = seen.value
    is_number = isinstance(value, int | float) and abs(value) < 1e300
    return [str(frame), visible(seen.text), value if is_number else None, differs]
