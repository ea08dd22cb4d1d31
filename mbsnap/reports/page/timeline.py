"""A timeline as the page's script reads it: a lane for each client, and each frame's content.

A place is a position among all the frames that any peer has. Frame numbers go to the page as text,
since JavaScript would round a large one.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from mbsnap.findings import Finding
from mbsnap.reports.circumstances import note_text
from mbsnap.reports.episodes import client_story
from mbsnap.reports.escape import visible
from mbsnap.reports.page.finding_rows import listing
from mbsnap.reports.page.scenes import Scenes
from mbsnap.reports.page.stories import story
from mbsnap.reports.page.watch import watch_data
from mbsnap.results.base import UNCHECKED
from mbsnap.results.timeline import Lane, Run, TimelineResult
from mbsnap.settings.run import Settings

_MOST_MATCHING_MAPS = 30  # each means reading a frame that the comparison may have skipped
_MOST_NOTES = 500  # in one lane

# These findings say how far the whole run can be trusted, even if they name a frame.
_RULES_OF_THE_RUN = (
    "unreadable", "frame-missing", "undescribed-bytes", "cut-off", "damaged", *UNCHECKED
)  # fmt: skip


class _ClientFrame(NamedTuple):
    """One frame of one client."""

    client: str
    frame: int


class _ClientRun(NamedTuple):
    """Frames in which one client compares alike. The page shows the first of them."""

    client: str
    run: Run

    @property
    def start(self) -> _ClientFrame:
        """Return the client's name and the first frame of this run.

        A run is frames in a row that differ from the server's in the same way, or all agree. The
        HTML report shows the first for the whole run, and checks whether a desync begins in that
        frame.
        """
        return _ClientFrame(self.client, self.run.numbers[0])


@dataclass
class _Series:
    """Frame numbers at even steps, such as 10, 20 and 30."""

    first: int
    step: int = 0
    count: int = 1


def timeline_data(result: TimelineResult, settings: Settings) -> dict[str, Any]:
    """Return the data for `timeline`'s HTML page, which its script draws.

    `result` is one match, compared frame by frame. "timeline" has a lane (a strip of frames) for
    each client, the frames' findings and maps of entities, and any --watch values. "others" has the
    findings about the whole run. For the maps, `settings` say where an entity keeps its position,
    how to pair entities, and what to hide.
    """
    lanes = list(result.lanes())
    runs = [_ClientRun(lane.client, run) for lane in lanes for run in lane.runs]
    episode_starts = [
        _ClientFrame(episode.client, episode.first_frame) for episode in result.lead_first
    ]
    # The page opens where the main desync begins, or else at the first finding.
    with_findings = [client_run.start for client_run in runs if client_run.run.findings]
    opening, *_ = *episode_starts, *with_findings, _ClientFrame(lanes[0].client, result.numbers[0])

    contents = _contents(runs, _worth_a_map(runs, episode_starts), result, settings)
    content_indexes = {run_id: index for index, run_id in enumerate(contents)}
    timeline = {
        "ticks": _as_series(result.numbers),
        "lanes": [_lane_data(lane, result, content_indexes) for lane in lanes],
        "contents": list(contents.values()),
        "shift": str(result.shift),
        "opensAt": {"client": visible(opening.client), "frame": str(opening.frame)},
        **watch_data(result.watched or [], opening.frame),
    }
    others = list(filter(_is_of_the_whole_run, result.findings))
    return {"timeline": timeline, "others": listing(others, result).rows}


def _is_of_the_whole_run(found: Finding) -> bool:
    """Return whether a finding goes at the top of `timeline`'s page, and not just under a frame.

    Those are the findings about no one frame, about a setting that had no effect, or about data
    that went unchecked. A reader of the HTML report would overlook them under a single frame.
    """
    is_of_a_setting = found.is_of_an_unused_pattern
    return found.frame is None or found.rule in _RULES_OF_THE_RUN or is_of_a_setting


def _worth_a_map(runs: list[_ClientRun], episode_starts: list[_ClientFrame]) -> list[_ClientRun]:
    """Return the runs of frames for which the HTML report draws a map of the entities.

    A run is a client's frames in a row that differ from the server in the same way, or not at all.
    Room is limited, so the most useful come first: those at `episode_starts`, where desyncs begin,
    and then the nearest. Only a limited number may be of frames that match. Without a desync, the
    result is empty.
    """
    if not episode_starts:
        return []
    episode_ranks = {start: rank for rank, start in enumerate(episode_starts)}
    first_frames = sorted(start.frame for start in episode_starts)

    def rank(client_run: _ClientRun) -> tuple[int, int]:
        """Return a sort key that gives maps first to the frames nearest a desync's start.

        It is the distance from the run's first frame to any such start. Ties go to a run that
        itself begins a desync, in the report's order of those.
        """
        start = client_run.start
        return _distance(start.frame, first_frames), episode_ranks.get(start, len(episode_ranks))

    chosen, matching = [], 0
    for client_run in sorted((each for each in runs if each.run.read), key=rank):
        if not client_run.run.differences:
            matching += 1
            if matching > _MOST_MATCHING_MAPS:
                continue
        chosen.append(client_run)
    return chosen


def _distance(frame: int, others: list[int]) -> int:
    """Return how far a frame is from the nearest of `others`, which are sorted; 0 if there is none.

    The HTML page uses it to prefer the maps and notes that are near the start of a desync.
    """
    after = bisect_left(others, frame)
    neighbours = others[max(after - 1, 0) : after + 1]
    return min((abs(frame - neighbour) for neighbour in neighbours), default=0)


def _contents(
    runs: list[_ClientRun], drawn: list[_ClientRun], result: TimelineResult, settings: Settings
) -> dict[int, dict[str, Any]]:
    """Return the findings and drawing of entities that the HTML page shows for each run.

    A run is a client's frames in a row that differ from the server's in the same way, or all agree.
    `runs` has all those of the timeline's `result`, and only those in `drawn` get a drawing (a
    scene). `drawn` has the most useful first, since the first drawings get the most room. For
    those, `settings` say where an entity keeps its position, how to pair entities, and what to
    hide. The dict is keyed by a run's `id()`, and omits runs with nothing to show.
    """
    scenes = Scenes(result, settings, count=len(drawn))
    contents: dict[int, dict[str, Any]] = {}
    for client, run in drawn:
        listed = listing(run.findings, result)
        scene = scenes.make(client, run.read, listed.findings)
        contents[id(run)] = {"findings": listed.rows, "leftOut": run.left_out, "scenes": [scene]}
    for _, run in runs:
        if id(run) not in contents and (run.findings or run.left_out):
            rows = listing(run.findings, result).rows
            contents[id(run)] = {"findings": rows, "leftOut": run.left_out, "scenes": []}
    return contents


def _as_series(numbers: Sequence[int]) -> list[list[str | int]]:
    """Return ascending frame numbers in brief: a first frame, a step and a count for each series.

    So 10, 20, 30 and 35 give ["10", "10", 3] and ["35", "0", 1].

    This keeps the HTML page of a long match small. Numbers go as text, lest JavaScript round them.
    """
    all_series: list[_Series] = []
    for number in numbers:
        last = all_series[-1] if all_series else None
        if last and last.count == 1:
            last.step = number - last.first
        if last and number == last.first + last.step * last.count:
            last.count += 1
        else:
            all_series.append(_Series(number))
    return [[str(series.first), str(series.step), series.count] for series in all_series]


def _lane_data(
    lane: Lane, result: TimelineResult, content_indexes: dict[int, int]
) -> dict[str, Any]:
    """Return the data for one client's lane, its strip of frames on `timeline`'s HTML page.

    It has a summary, the runs of frames that compare alike, the desyncs and the game's notes.
    `result`, the whole match's, gives the frame numbers, the desyncs, and how far this client was
    compared. `content_indexes` says, by a run's `id()`, where the page's list of contents has its
    findings and map.
    """

    def place(frame: int) -> int:
        """Return the index of a frame among all the match's, at which the HTML page puts a marker.

        If no peer has that frame, it is the index of the next one, or else of the last.
        """
        return min(bisect_left(result.numbers, frame), len(result.numbers) - 1)

    episodes = [episode for episode in result.episodes if episode.client == lane.client]
    first_frames = [episode.first_frame for episode in episodes]
    notes = sorted(lane.notes, key=lambda note: _distance(note.frame, first_frames))[:_MOST_NOTES]
    return {
        "client": visible(lane.client),
        "summary": client_story(episodes, result.followed[lane.client], result.follows_to_end),
        "runs": list(_run_rows(lane, result.numbers, content_indexes)),
        "episodes": [
            {
                **story(episode, result, result.follows_to_end),
                "at": place(episode.first_frame),
                "healed": None if episode.healed_at is None else place(episode.healed_at),
            }
            for episode in episodes
        ],
        "notes": sorted([place(note.frame), visible(note_text(note))] for note in notes),
    }


def _run_rows(
    lane: Lane, numbers: Sequence[int], content_indexes: dict[int, int]
) -> Iterator[list[Any]]:
    """Yield the segments of one client's strip of frames on the HTML page, for its script.

    `lane` has the client's comparisons, and the segments cover all frames in `numbers`. A gap is
    its length, and why it was not compared. A run, frames in a row that differ from the server's in
    the same way or all agree, is: its length, its number of differences, an index, whether it has
    values and not just checksums, and a remark on what was compared. The index says where the page
    keeps the run's findings and drawing, or is None. `content_indexes` has those indexes by a run's
    `id()`.
    """
    run_indexes = {frame: index for index, run in enumerate(lane.runs) for frame in run.numbers}

    def run_or_reason(frame: int) -> int | str:
        """Return the index of a frame's run of like frames, or else why it was not compared.

        Neighbouring frames with the same answer become one segment of the client's strip on the
        HTML page.
        """
        return run_indexes[frame] if frame in run_indexes else lane.why_not(frame)

    for key, frames in groupby(numbers, run_or_reason):
        length = len(list(frames))
        if isinstance(key, str):
            yield [length, visible(key)]
            continue
        run = lane.runs[key]
        state = "a file is unreadable" if run.differences is None else run.differences
        yield [length, state, content_indexes.get(id(run)), bool(run.read), visible(run.remark)]
