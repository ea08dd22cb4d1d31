"""A timeline's own part of the text report: its frames, the order of spread, watched values."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from mbsnap.results.episodes import Spread
from mbsnap.results.timeline import ComparedFrame, TimelineResult, Watched
from mbsnap.wording import plural, span_of

_RUNS, _EPISODES, _MEMBERS, _PATHS = 12, 3, 12, 20
Line = tuple[str, str, int]  # its text, style and indent


def timeline_lines(result: TimelineResult) -> Iterator[Line]:
    if result.follows_to_end and result.divergent_frames + len(result.healed_frames) > 1:
        yield from () if result.has_checksums else _runs(result.frames)
    if result.follows_to_end:
        episodes = [one for one in result.lead_first if len(one.spread) > 1]
        for one in episodes[:_EPISODES]:
            whose = f": {one.client}, from frame {one.first_frame}" * (len(result.episodes) > 1)
            yield from _spread(list(one.spread.values()), whose)
    yield from _watch(result.watched or [])


def _runs(frames: list[ComparedFrame]) -> Iterator[Line]:
    yield "", "", 0
    runs = [list(run) for _, run in groupby(frames, lambda row: bool(row.differences))]
    for index, run in enumerate(runs[:_RUNS]):
        first, last, counts = run[0].number, run[-1].number, [row.differences for row in run]
        span = span_of(first, last)
        if not counts[0]:
            yield f"{span}: {'healed' if index else 'the same'}", "green", 2
        elif len(run) == 1:
            yield f"{span}: {plural(counts[0], 'difference')}", "red", 2
        else:
            growth = f"{counts[0]:,} at first, {max(counts):,} at most, {counts[-1]:,} at last"
            yield f"{span}: differences are {growth}", "red", 2
    if len(runs) > _RUNS:
        yield f"... {len(runs) - _RUNS:,} more runs; --format json lists every frame", "dim", 2


def _spread(spread: list[Spread], whose: str) -> Iterator[Line]:
    yield "", "", 0
    yield f"Members in the order in which they began to differ{whose}", "bold", 0
    rows = [[str(row.first_frame), f"{row.differences:,}", row.member] for row in spread]
    yield from ((line, "path", 2) for line in table(["frame", "count", "member"], rows[:_MEMBERS]))
    if len(rows) > _MEMBERS:
        yield f"... {len(rows) - _MEMBERS:,} more; --format json lists all", "dim", 2


def _watch(watched: list[Watched]) -> Iterator[Line]:
    peers = list(dict.fromkeys(row.peer for row in watched))
    by_path: dict[str, dict[int, dict[str, Watched]]] = defaultdict(lambda: defaultdict(dict))
    for row in watched:
        by_path[row.path][row.frame][row.peer] = row
    for path, frames in list(by_path.items())[:_PATHS]:
        yield from (("", "", 0), (path, "path", 0))
        watched = [row for seen in frames.values() for row in seen.values()]
        if any(row.members is not None for row in watched):
            yield from ((line, "path", 2) for line in _by_member(watched, len(peers) > 1))
            continue
        rows = [
            [str(frame), next(iter(seen.values())).server.text]
            + [_marked(seen[peer]) if peer in seen else "" for peer in peers]
            for frame, seen in frames.items()
        ]
        heading = ["frame", "server", *(peers if peers[1:] else ["client"])]
        yield from ((line, "path", 2) for line in table(heading, rows))
    if len(by_path) > _PATHS:
        yield f"... {len(by_path) - _PATHS:,} more paths; --format json lists all", "dim", 0


def _by_member(watched: list[Watched], names_peers: bool) -> Iterator[str]:
    rows = []
    in_turn = sorted(watched, key=lambda one: one.peer)
    for (peer, lines), alike in groupby(in_turn, lambda one: (one.peer, differences_in(one))):
        frames = [one.frame for one in alike]
        lead = [span_of(frames[0], frames[-1]).partition(" ")[2], peer][: 1 + names_peers]
        more = [f"... {len(lines) - _MEMBERS:,} more"] * (len(lines) > _MEMBERS)
        for at, line in enumerate([*lines[:_MEMBERS], *more]):
            rows.append([*([""] * len(lead) if at else lead), line])
    return table(["frame", *["client"] * names_peers, "differences"], rows)


def differences_in(row: Watched) -> list[str]:
    if row.members:
        return [f"{member}: {how}" if member else how for member, how in row.members]
    if row.is_excused:
        return ["only hidden members differ"]
    return [f"client {row.client.text}, server {row.server.text}" if row.differs else "the same"]


def _marked(row: Watched) -> str:
    return f"{row.client.text}  * differs" if row.differs else row.client.text


def table(heading: list[str], rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    for row in (heading, *rows):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
