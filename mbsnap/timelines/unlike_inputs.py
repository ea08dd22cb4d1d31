"""Compares the commands that a client and the server ran before a desync.

The server ran "build tower 4,7" in tick 40, and the client in tick 42. No fault in the simulation
is then needed to explain why the two differ from tick 40 on.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from math import inf
from operator import attrgetter
from typing import NamedTuple

from mbsnap.recordings.moments import Moments
from mbsnap.recordings.recording import RecordedMoment, Recording
from mbsnap.recordings.records import InputRecord
from mbsnap.recordings.restores import restore_shown_by
from mbsnap.results.circumstances import ComparedInputs, UnlikeInput

_LONGEST_DELAY = 64  # ticks between two like commands, for them to count as one that ran late
_TICKS_AT_ONCE = 1024  # whose commands are held in memory
_SEVERAL = 3  # commands, from which it says something that they all differ
_MOST_KEPT = 100  # unlike commands, of which the latest are kept
_MANY_TICKS = 10  # with unlike commands and no effect, from which that may be the game's habit


class _Command(NamedTuple):
    """A player's command, whenever it ran."""

    player: int
    text: str


class _Tick(NamedTuple):
    """The commands that each peer ran in one tick, in order."""

    frame: int
    client: list[_Command]
    server: list[_Command]


class _Totals(NamedTuple):
    """Counts of all the ticks with commands that were compared, up to one of them."""

    frame: float = -inf
    ticks: int = 0
    alike_commands: int = 0
    client_only_ticks: int = 0  # in which the client ran a command that the server did not
    server_only_ticks: int = 0

    def after(self, tick: _Tick) -> "_Totals":
        """Return these counts with one more tick."""
        ours, theirs = Counter(tick.client), Counter(tick.server)
        return _Totals(
            tick.frame,
            self.ticks + 1,
            self.alike_commands + (ours & theirs).total(),
            self.client_only_ticks + bool(ours - theirs),
            self.server_only_ticks + bool(theirs - ours),
        )

    def is_a_habit(self, ticks: int) -> bool:
        """Return whether so many of these `ticks` show how a game records, and not a fault."""
        return ticks > max(_MANY_TICKS, self.ticks / 2)


class InputComparer:
    """Compares one client's commands with the server's, up to each of its desyncs in turn.

    It goes on from where the last desync began, so that many desyncs cost no more than one.
    """

    def __init__(self, shift: int) -> None:
        """Prepare to compare the commands of a client's tick N and the server's N + `shift`."""
        self._shift = shift
        self._first_frame = self._next_frame = 0
        self._last_starts: tuple[RecordedMoment, RecordedMoment] | None = None
        self._totals = [_Totals()]  # after each tick, so that a rollback can undo some
        self._unlike: list[_Tick] = []

    def up_to(
        self, client: RecordedMoment, server: RecordedMoment, first_frame: int, agreed_at: float
    ) -> ComparedInputs:
        """Return how the peers' commands compare, from `first_frame` to the start of a desync.

        `client` and `server` are the points in their recordings at which that desync begins. The
        one before it healed in the frame `agreed_at`, which settles any command that was only late.
        """
        self._go_back(client, server, first_frame)
        bad_frame = client.tick
        for tick in self._ticks(client, server, self._next_frame, bad_frame):
            self._totals.append(self._totals[-1].after(tick))
            if tick.client != tick.server:
                self._unlike.append(tick)
        self._next_frame = max(self._next_frame, bad_frame + 1)

        totals = self._totals[-1]
        has_own_on_client = totals.is_a_habit(totals.client_only_ticks)
        has_own_on_server = totals.is_a_habit(totals.server_only_ticks)
        # A command that one peer seems to lack may still have run, after the desync began.
        later = []
        if self._unlike:
            later = list(self._ticks(client, server, bad_frame + 1, bad_frame + _LONGEST_DELAY))
        unlike = []
        for command in _unlike_inputs([*self._unlike[-_MOST_KEPT:], *later]):
            frames = command.client_frame, command.server_frame
            is_settled = all(frame is not None and frame <= agreed_at for frame in frames)
            is_own = has_own_on_client and command.client_frame is not None
            is_own |= has_own_on_server and command.server_frame is not None
            if command.frame <= bad_frame and not (is_settled or is_own):
                unlike.append(command)
        has_gaps = client.recording.may_lack_events(first_frame, bad_frame)
        has_gaps |= server.recording.may_lack_events(first_frame + self._shift, server.tick)
        return ComparedInputs(
            first_frame,
            totals.alike_commands,
            unlike[-_MOST_KEPT:],
            are_peer_specific=has_own_on_client or has_own_on_server,
            stay_unlike=_are_unrelated(later),
            has_gaps=has_gaps,
        )

    def _go_back(self, client: RecordedMoment, server: RecordedMoment, first_frame: int) -> None:
        """Forget the ticks that no longer count for a desync that begins at `client` and `server`.

        All do if its `first_frame` is a new one. Otherwise those do that a peer has run again.
        """
        if self._last_starts and first_frame == self._first_frame:
            our_last, their_last = self._last_starts
            kept = min(_rewound_to(our_last, client), _rewound_to(their_last, server) - self._shift)
            self._next_frame = max(int(min(self._next_frame, kept + 1)), first_frame)
        else:
            self._first_frame = self._next_frame = first_frame
            self._totals, self._unlike = [_Totals()], []
        self._last_starts = client, server
        while self._totals[-1].frame >= self._next_frame:
            self._totals.pop()
        while self._unlike and self._unlike[-1].frame >= self._next_frame:
            self._unlike.pop()

    def _ticks(
        self, client: RecordedMoment, server: RecordedMoment, first: int, last: int
    ) -> Iterator[_Tick]:
        """Yield each tick from `first` to `last` in which a peer ran a command, in order.

        `client` and `server` are the points in their recordings at which a desync begins. A tick
        is left out if either recorder may have lost its commands.
        """
        shift = self._shift
        while True:
            start = min(_next_busy(client, first, 0), _next_busy(server, first, shift))
            if start > last:
                return
            end = min(int(start) + _TICKS_AT_ONCE - 1, last)
            ours, theirs = _by_frame(client, first, end, 0), _by_frame(server, first, end, shift)
            for frame in sorted(ours.keys() | theirs.keys()):
                if client.recording.may_lack_events(frame, frame):
                    continue
                if server.recording.may_lack_events(frame + shift, frame + shift):
                    continue
                yield _Tick(frame, _commands(ours[frame], client), _commands(theirs[frame], server))
            first = end + 1


def _are_unrelated(ticks: list[_Tick]) -> bool:
    """Return whether both peers have run several commands in some `ticks`, and mostly others."""
    ours = {command for tick in ticks for command in tick.client}
    theirs = {command for tick in ticks for command in tick.server}
    fewest = min(len(ours), len(theirs))
    return fewest >= _SEVERAL and len(ours & theirs) * 2 < fewest


def _rewound_to(earlier: RecordedMoment, later: RecordedMoment) -> float:
    """Return the lowest tick to which a game went back between two points, or infinity if none."""
    serial_of, rewinds = later.recording.moments.serial_of, later.recording.rewinds
    first, end = (
        bisect_right(rewinds, serial_of(point.moment), key=attrgetter("next_serial"))
        for point in (earlier, later)
    )
    return min((rewind.tick for rewind in rewinds[first:end]), default=inf)


def _next_busy(peer: RecordedMoment, frame: float, shift: int) -> float:
    """Return the first frame from `frame` on in which a peer ran a command, or infinity if none.

    The peer's ticks are `shift` higher than the frames.
    """
    return peer.recording.inputs.next_tick(frame + shift) - shift


def _by_frame(
    peer: RecordedMoment, first: int, last: int, shift: int
) -> dict[int, list[InputRecord]]:
    """Return a peer's recorded commands in the frames `first` to `last`, by frame.

    The peer's ticks are `shift` higher than the frames. A frame without any gives an empty list.
    """
    by_frame = defaultdict(list)
    for record in peer.recording.inputs.between(first + shift, last + shift):
        by_frame[record.tick - shift].append(record)
    return by_frame


def _commands(records: list[InputRecord], desync: RecordedMoment) -> list[_Command]:
    """Return the commands that count among a peer's `records` of one tick.

    A game that goes back, as in a rollback, runs a tick several times. Only the run that leads to
    the `desync`, a point in the same recording, or follows from it, has anything to do with it.
    """
    if not records:
        return []
    moments, tick = desync.recording.moments, records[0].tick
    after, until = -inf, inf  # the serials between which that run lies
    if ends := _ends_of_runs(tick, desync.recording):
        if tick < desync.tick:
            run = max(bisect_right(ends, desync.moment) - 1, 0)
        else:
            run = min(bisect_left(ends, desync.moment), len(ends) - 1)
        if run > 0:
            after = _last_serial_of_run(ends[run - 1], moments)
        if run < len(ends) - 1:
            until = _last_serial_of_run(ends[run], moments)
    return [
        _Command(record.player, record.text)
        for record in records
        if after < record.next_serial <= until
    ]


def _last_serial_of_run(end: int, moments: Moments) -> int:
    """Return the highest next serial of a command in the run of a tick that has the moment `end`.

    A game may record its commands just after the tick's end, unless the same tick follows at once.
    """
    is_repeated_at_once = moments.tick_of(end + 1) == moments.tick_of(end)
    return moments.serial_of(end) + (0 if is_repeated_at_once else 1)


def _ends_of_runs(tick: int, recording: Recording) -> list[int]:
    """Return the last moment of each run through a tick in a recording.

    A game may also record a tick's end just after restoring it, and that is no run.
    """
    *_, ends = [[], *recording.moments.passes(tick).values()]
    return [end for end in ends if not restore_shown_by(RecordedMoment(recording, end))]


def _unlike_inputs(ticks: list[_Tick]) -> list[UnlikeInput]:
    """Return the commands in some `ticks` that one peer lacks, or ran at another time, in order."""
    unlike = []
    # The frames in which only the client, or only the server, has run each command.
    on_client: dict[_Command, deque[int]] = defaultdict(deque)
    on_server: dict[_Command, deque[int]] = defaultdict(deque)
    for frame, ours, theirs in ticks:
        if ours != theirs and sorted(ours) == sorted(theirs):
            first_apart = next(own for own, other in zip(ours, theirs, strict=True) if own != other)
            unlike.append(UnlikeInput(*first_apart, frame, frame))
        for command in (Counter(ours) - Counter(theirs)).elements():
            on_client[command].append(frame)
        for command in (Counter(theirs) - Counter(ours)).elements():
            on_server[command].append(frame)
    for command in on_client | on_server:
        unlike += _paired_in_turn(command, on_client[command], on_server[command])
    return sorted(unlike, key=attrgetter("frame"))


def _paired_in_turn(command: _Command, ours: deque[int], theirs: deque[int]) -> list[UnlikeInput]:
    """Pair the frames in which only the client ran a command with those in which the server did.

    `ours` and `theirs` have those frames in order, and are used up. A frame that has no partner
    nearby gives a command that the other peer lacks.
    """
    unlike = []
    while ours or theirs:
        if ours and theirs and abs(ours[0] - theirs[0]) <= _LONGEST_DELAY:
            unlike.append(UnlikeInput(*command, ours.popleft(), theirs.popleft()))
        elif not theirs or (ours and ours[0] < theirs[0]):
            unlike.append(UnlikeInput(*command, ours.popleft(), None))
        else:
            unlike.append(UnlikeInput(*command, None, theirs.popleft()))
    return unlike
