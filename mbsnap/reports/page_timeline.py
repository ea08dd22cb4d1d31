"""A timeline as the page's script reads it: a lane for each client, and the watched values.

A place is a position among all the frames that any peer has.
"""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from mbsnap.reports.episodes import client_story, note_text
from mbsnap.reports.escape import visible
from mbsnap.reports.frames import differences_in
from mbsnap.reports.page_findings import listing
from mbsnap.reports.page_scenes import Scenes
from mbsnap.reports.page_stories import story
from mbsnap.results.base import UNCHECKED
from mbsnap.results.timeline import Lane, Run, Seen, TimelineResult, Watched
from mbsnap.settings.run import Settings
from mbsnap.wording import cut

_MATCHING_MAPS = 30  # each means reading a frame that the comparison may have skipped
_MOST_NOTES, _MOST_PATHS = 500, 20
_WATCH_BUDGET, _LONGEST_POINT = 2_000_000, 600  # bytes
_OF_THE_RUN = "unreadable", "frame-missing", "undescribed-bytes", "cut-off", "damaged", *UNCHECKED


def timeline_data(result: TimelineResult, settings: Settings) -> dict[str, Any]:
    """The page opens where the verdict's episode begins, or else at the first finding."""
    lanes = list(result.lanes())
    runs = [(lane.client, run) for lane in lanes for run in lane.runs]
    leads = [(one.client, one.first_frame) for one in result.lead_first]
    found = [(client, run.numbers[0]) for client, run in runs if run.findings]
    client, frame = next(iter(leads or found), (lanes[0].client, result.numbers[0]))
    mapped = _worth_a_map(runs, leads)
    scenes = Scenes(result, settings, len(mapped))

    def content(run: Run, drawn_for: str | None = None) -> dict[str, Any]:
        findings, rows = listing(run.findings, result)
        made = [] if drawn_for is None else [scenes.make(drawn_for, run.read, findings)]
        return {"findings": rows, "leftOut": run.left_out, "scenes": made}

    contents = {id(run): content(run, peer) for peer, run in mapped}
    for _, run in runs:
        if id(run) not in contents and (run.findings or run.left_out):
            contents[id(run)] = content(run)
    numbers = {key: at for at, key in enumerate(contents)}
    timeline = {
        "ticks": _in_steps(result.numbers),
        "lanes": [_lane(one, result, numbers) for one in lanes],
        "contents": list(contents.values()),
        "shift": str(result.shift),
        "opensAt": {"client": visible(client), "frame": str(frame)},
    } | _watch(result.watched or [], frame)
    # An unreadable frame is in its lane too, where it could be overlooked.
    others = [
        one
        for one in result.findings
        if "frame" not in one.details or one.rule in _OF_THE_RUN or one.rule.startswith("unused-")
    ]
    return {"timeline": timeline, "others": listing(others, result).rows}


def _worth_a_map(
    runs: list[tuple[str, Run]], leads: list[tuple[str, int]]
) -> list[tuple[str, Run]]:
    """The first frames of episodes, and then those nearest to one."""
    ranks, starts = {one: at for at, one in enumerate(leads)}, sorted(at for _, at in leads)

    def rank(pair: tuple[str, Run]) -> tuple[int, int]:
        frame = pair[1].numbers[0]
        return _distance(frame, starts), ranks.get((pair[0], frame), len(ranks))

    ranked = sorted((pair for pair in runs if pair[1].read), key=rank) if leads else []
    spare = {
        id(run) for _, run in [pair for pair in ranked if not pair[1].differences][_MATCHING_MAPS:]
    }
    return [pair for pair in ranked if id(pair[1]) not in spare]


def _distance(frame: int, starts: list[int]) -> int:
    at = bisect_left(starts, frame)
    return min((abs(frame - one) for one in starts[max(at - 1, 0) : at + 1]), default=0)


def _in_steps(numbers: Sequence[int]) -> list[list[Any]]:
    """Each a first frame, a step and a count. Frames are text, as JavaScript rounds large ones."""
    runs: list[list[int]] = []
    for number in numbers:
        first, step, count = runs[-1] if runs else (0, 0, 0)
        if count == 1 or (count and number == first + step * count):
            runs[-1] = [first, step or number - first, count + 1]
        else:
            runs.append([number, 0, 1])
    return [[str(first), str(step), count] for first, step, count in runs]


def _lane(lane: Lane, result: TimelineResult, contents: dict[int, int]) -> dict[str, Any]:
    def place(frame: int) -> int:
        return min(bisect_left(result.numbers, frame), len(result.numbers) - 1)

    episodes = [one for one in result.episodes if one.client == lane.client]
    starts = [one.first_frame for one in episodes]
    notes = sorted(lane.notes, key=lambda one: _distance(one.frame, starts))[:_MOST_NOTES]
    return {
        "client": visible(lane.client),
        "summary": client_story(episodes, result.followed[lane.client], result.follows_to_end),
        "runs": list(_runs(lane, result.numbers, contents)),
        "episodes": [
            story(one, result.follows_to_end)
            | {"at": place(one.first_frame)}
            | {"healed": None if one.healed_at is None else place(one.healed_at)}
            for one in episodes
        ],
        "notes": sorted([place(one.frame), visible(note_text(one))] for one in notes),
    }


def _runs(lane: Lane, numbers: Sequence[int], contents: dict[int, int]) -> Iterator[list[Any]]:
    """Each a length, and then either why it is a gap, or its differences and the rest."""
    owners = {number: at for at, run in enumerate(lane.runs) for number in run.numbers}
    for key, some in groupby(numbers, lambda at: owners[at] if at in owners else lane.why_not(at)):
        length = len(list(some))
        if isinstance(key, str):
            yield [length, visible(key)]
        else:
            run = lane.runs[key]
            state = "a file is unreadable" if run.differences is None else run.differences
            yield [length, state, contents.get(id(run)), bool(run.read), visible(run.remark)]


def _watch(watched: list[Watched], divergence: int) -> dict[str, Any]:
    """For each path and peer, its points: the frame, text, number and whether it differs."""
    paths: dict[str, dict[str, dict[int, list[Any]]]] = defaultdict(lambda: defaultdict(dict))
    nearest = sorted(watched, key=lambda one: abs(one.frame - divergence))
    ranked = [row.path for row in watched if row.differs] + [row.path for row in nearest]
    chosen = list(dict.fromkeys(ranked))[:_MOST_PATHS]
    room, left_out = _WATCH_BUDGET, 0
    for row in nearest:
        frame = row.frame
        theirs, ours = (
            _point(frame, row.server, False),
            _point(frame, row.client, row.differs and not row.is_excused),
        )
        if row.members or row.is_excused:
            ours[1] = cut("\n".join(map(visible, differences_in(row))), _LONGEST_POINT)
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
