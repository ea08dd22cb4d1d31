"""A timeline's own part of the text report: its frames, the order of spread, watched values."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from mbsnap.reports.lines import Line, table, unwrapped
from mbsnap.results.episodes import Spread
from mbsnap.results.timeline import ComparedFrame, TimelineResult, Watched
from mbsnap.wording import plural, span_of

# How much the text shows. The JSON report has all.
_MOST_RUNS = 12  # of frames that differ, or that agree
_MOST_EPISODES = 3  # whose spread is listed
_MOST_MEMBERS = 12  # of one episode's spread, or of one large watched value
_MOST_PATHS = 20  # that are watched

_ByFrameAndPeer = dict[int, dict[str, Watched]]  # what one watched path holds


def timeline_lines(result: TimelineResult) -> Iterator[Line]:
    """Yield the parts of `timeline`'s text report that --all and --watch add.

    `timeline` compares a match frame by frame. --all, which is `follows_to_end`, adds which frames
    differ, and the order in which each desync reached the struct members. --watch adds a table of
    each watched value by frame.
    """
    if result.follows_to_end:
        # A list of frames is worth printing only if more than one differs or heals. With checksum
        # files it is left out, since one row may stand for many frames.
        has_a_course = result.divergent_frames + len(result.healed_frames) > 1
        if has_a_course and not result.has_checksums:
            yield from _run_lines(result.frames)
        spreading = [episode for episode in result.lead_first if len(episode.spread) > 1]
        for episode in spreading[:_MOST_EPISODES]:
            title = "Members in the order in which they began to differ"
            if len(result.episodes) > 1:
                title += f": {episode.client}, from frame {episode.first_frame}"
            yield from _spread_lines(title, list(episode.spread.values()))
    yield from _watch_lines(result.watched or [])


def _run_lines(frames: list[ComparedFrame]) -> Iterator[Line]:
    """Yield a line for each run of frames that all differ from the server's, or all agree.

    With --all, the text report shows so how a desync grows and heals, as in "frame 8: healed".
    """
    yield Line()
    runs = [list(run) for _, run in groupby(frames, lambda frame: bool(frame.differences))]
    for index, run in enumerate(runs[:_MOST_RUNS]):
        span = span_of(run[0].number, run[-1].number)
        counts = [frame.differences for frame in run]
        if not counts[0]:
            yield Line(f"{span}: {'healed' if index else 'the same'}", "green", indent=2)
        elif len(run) == 1:
            yield Line(f"{span}: {plural(counts[0], 'difference')}", "red", indent=2)
        else:
            growth = f"{counts[0]:,} at first, {max(counts):,} at most, {counts[-1]:,} at last"
            yield Line(f"{span}: differences are {growth}", "red", indent=2)
    if more := runs[_MOST_RUNS:]:
        yield Line(f"... {len(more):,} more runs; --format json lists every frame", "dim", indent=2)


def _spread_lines(title: str, spread: list[Spread]) -> Iterator[Line]:
    """Yield a table under `title` of how a desync has spread, for the text report with --all.

    Each row of `spread` is a struct member, with the frame in which it first differed and the count
    of its differences.
    """
    yield Line()
    yield Line(title, "bold")
    rows = [[str(row.first_frame), f"{row.differences:,}", row.member] for row in spread]
    yield from unwrapped(table(["frame", "count", "member"], rows[:_MOST_MEMBERS]), indent=2)
    if more := rows[_MOST_MEMBERS:]:
        yield Line(f"... {len(more):,} more; --format json lists all", "dim", indent=2)


def _watch_lines(watched: list[Watched]) -> Iterator[Line]:
    """Yield the text report's table for each path that --watch has selected, frame by frame.

    Each item of `watched` is one path in one frame, on one client and the server. A value that is
    too large to print gets a table of how it differs instead.
    """
    peers = list(dict.fromkeys(row.peer for row in watched))
    by_path: dict[str, _ByFrameAndPeer] = defaultdict(lambda: defaultdict(dict))
    for row in watched:
        by_path[row.path][row.frame][row.peer] = row
    for path, frames in list(by_path.items())[:_MOST_PATHS]:
        yield Line()
        yield Line(path, may_wrap=False)
        rows = [row for by_peer in frames.values() for row in by_peer.values()]
        # Only a value that is too large to print has a list of differing `members`.
        is_large = any(row.members is not None for row in rows)
        if is_large:
            yield from unwrapped(_difference_table(rows, names_peers=len(peers) > 1), indent=2)
        else:
            yield from unwrapped(_value_table(frames, peers), indent=2)
    if len(by_path) > _MOST_PATHS:
        yield Line(f"... {len(by_path) - _MOST_PATHS:,} more paths; --format json lists all", "dim")


def _value_table(frames: _ByFrameAndPeer, peers: list[str]) -> Iterator[str]:
    """Yield the lines of a table of one --watch value, with a row per frame and a column per peer.

    `frames` has the value by frame and then by client, and `peers` names all the clients.
    """
    rows = []
    for frame, by_peer in frames.items():
        server = next(iter(by_peer.values())).server.text
        clients = [_client_cell(by_peer[peer]) if peer in by_peer else "" for peer in peers]
        rows.append([str(frame), server, *clients])
    client_headings = peers if len(peers) > 1 else ["client"]
    return table(["frame", "server", *client_headings], rows)


def _client_cell(row: Watched) -> str:
    """Return a client's cell in a --watch table: its value, marked if the server's differs.

    `row` has what the client and the server hold in one frame, at a path that the user watches.
    """
    return f"{row.client.text}  * differs" if row.differs else row.client.text


def _difference_table(watched: list[Watched], names_peers: bool) -> Iterator[str]:
    """Yield the lines of a table of how one --watch value differs, if it is too large to print.

    `watched` has that value for each frame and client. Neighbouring frames that differ in the same
    way share their rows. With `names_peers`, a column says which client each row is about.
    """
    rows = []
    by_peer = sorted(watched, key=lambda row: row.peer)
    for (peer, differences), alike in groupby(by_peer, lambda row: (row.peer, differences_in(row))):
        frames = [row.frame for row in alike]
        _, _, span = span_of(frames[0], frames[-1]).partition(" ")
        labels = [span, peer] if names_peers else [span]
        first, *rest = differences[:_MOST_MEMBERS]
        if more := differences[_MOST_MEMBERS:]:
            rest.append(f"... {len(more):,} more")
        rows.append([*labels, first])
        rows += ([*[""] * len(labels), difference] for difference in rest)
    headings = ["frame", "client"] if names_peers else ["frame"]
    return table([*headings, "differences"], rows)


def differences_in(row: Watched) -> list[str]:
    """Return a line for each way in which a --watch value differs, or one to say that it does not.

    `row` has the client's and the server's value in one frame. The text report and the HTML page
    show these lines in place of a value that is too large to print.
    """
    if row.members:
        return [f"{member}: {how}" if member else how for member, how in row.members]
    # It differs, but only in members that the user's settings ignore.
    if row.is_excused:
        return ["only hidden members differ"]
    return [f"client {row.client.text}, server {row.server.text}" if row.differs else "the same"]
