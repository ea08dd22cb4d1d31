"""A timeline as the page's script reads it: frames, the order of spread, and watched values."""

import json
from collections import defaultdict
from operator import attrgetter
from typing import Any

from mbsnap.commands.settings import Settings
from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.page_findings import Listing, listing
from mbsnap.reports.page_scenes import Scenes
from mbsnap.results import FrameSummary, Result, Seen, TimelineResult, Watched

_MATCHING_MAPS = 30  # each means reading a frame that the comparison may have skipped
_MOST_MEMBERS, _MOST_PATHS = 100, 20
_WATCH_BUDGET = 2_000_000  # bytes


def timeline_data(result: TimelineResult, listed: Listing, settings: Settings) -> dict[str, Any]:
    """The page opens where the verdict's episode begins, with all the report's own findings."""
    summaries = list(result.summaries())
    first = next((one.first_frame for one in result.lead_first), None)
    opening = next((at for at, one in enumerate(summaries) if one.frame == first), 0)
    mapped = [] if first is None else _worth_a_map(summaries, opening)
    scenes = Scenes(result, settings, sum(len(summaries[at].clients) for at in mapped))
    frames = [_frame(one) for one in summaries]
    findings, rows = _with_all_of_frame(listed, summaries[opening], result)
    own = sum(_is_of_frame(one, summaries[opening].frame) for one in findings)
    shown = {opening: findings}
    for at, summary in enumerate(summaries):
        if at != opening and summary.findings:
            shown[at], frames[at]["findings"] = listing(summary.findings, result)
        left_out = summary.left_out + (len(summary.findings) - own if at == opening else 0)
        if left_out > 0:
            frames[at]["leftOut"] = left_out
    for at in mapped:
        clients = summaries[at].clients.items()
        frames[at]["scenes"] = [scenes.make(*client, shown.get(at, [])) for client in clients]
    spread = result.spread
    timeline = {
        "frames": frames,
        "opensAt": opening,
        "fromOtherFrames": len(findings) - own,
        "isCutShort": first is not None and not result.went_on,
        "spread": [
            [visible(row.member), str(row.first_frame), row.differences]
            for row in spread[:_MOST_MEMBERS]
        ],
        "spreadLeftOut": len(spread[_MOST_MEMBERS:]),
    } | _watch(result.watched or [], summaries)
    return {"findings": rows, "timeline": timeline}


def _with_all_of_frame(listed: Listing, summary: FrameSummary, result: Result) -> Listing:
    """Adds what the report omits: of a client with no error, it keeps one finding of each kind."""
    key = attrgetter("file", "rule", "path", "message")
    known = set(map(key, listed.findings))
    rest = [one for one in summary.findings if key(one) not in known]
    return listing([*listed.findings, *rest], result) if rest else listed


def _is_of_frame(one: Finding, frame: int) -> bool:
    is_of_run = one.rule.startswith(("frame-missing", "unused-"))
    return one.details.get("frame") == frame and not is_of_run


def _frame(summary: FrameSummary) -> dict[str, Any]:
    faults = {"faults": list(map(visible, summary.faults))} if summary.faults else {}
    return {"frame": str(summary.frame), "differences": summary.differences} | faults


def _worth_a_map(summaries: list[FrameSummary], opening: int) -> list[int]:
    """The frames that differ, and then the matching ones nearest to the divergence."""
    matching = [at for at, one in enumerate(summaries) if one.differences == 0]
    nearest = sorted(matching, key=lambda at: abs(at - opening))[:_MATCHING_MAPS]
    return [at for at, one in enumerate(summaries) if one.differences] + nearest


def _watch(watched: list[Watched], summaries: list[FrameSummary]) -> dict[str, Any]:
    """For each path and peer, its points: the frame, text, number and whether it differs."""
    paths: dict[str, dict[str, dict[int, list[Any]]]] = defaultdict(lambda: defaultdict(dict))
    divergence = next((one.frame for one in summaries if one.differences), 0)
    nearest = sorted(watched, key=lambda one: abs(one.frame - divergence))
    ranked = [row.path for row in watched if row.differs] + [row.path for row in nearest]
    chosen = list(dict.fromkeys(ranked))[:_MOST_PATHS]
    room, left_out = _WATCH_BUDGET, 0
    for row in nearest:
        frame = row.frame
        theirs, ours = _point(frame, row.server, False), _point(frame, row.client, row.differs)
        if room > 0 and row.path in chosen:
            room -= len(json.dumps([theirs, ours]))
            paths[row.path][""][frame], paths[row.path][row.peer][frame] = theirs, ours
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


def _point(frame: int, seen: Seen, differs: bool) -> list[Any]:
    value = seen.value
    is_number = isinstance(value, int | float) and abs(value) < 1e300
    return [str(frame), visible(seen.text), value if is_number else None, differs]
