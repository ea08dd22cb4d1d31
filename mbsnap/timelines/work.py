"""The work on one frame of a timeline, which another process may do."""

from collections.abc import Iterator, Sequence
from functools import cache
from operator import methodcaller
from typing import NamedTuple

from mbsnap import shortcuts
from mbsnap.commands.batch import attempt
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.results import UNCHECKED, Result, Watched
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.frames import Frame, Read, last_in_common

# By client: the frame, and those after it that are known to compare just as it does.
Stretches = dict[str, Sequence[int]]


class Work(NamedTuple):
    number: int
    stretches: Stretches  # of the clients to compare
    clients: dict[str, Frame]
    server: Frame
    watch: tuple[str, ...]
    in_episode: list[str]  # the clients that are compared only to see whether they heal
    must_decode: bool  # even frames that are surely equal
    may_be_excused: bool  # by a baseline, so that a checkpoint with errors is no place to stop


class Outcome(NamedTuple):
    number: int
    stretches: Stretches
    diffs: dict[str, dict[str, Result]]  # by client and checkpoint
    watched: list[Watched]
    unreadable: list[Finding]  # of the frames that were to be watched


def work_on(work: Work, settings: Settings) -> Outcome:
    outcome = Outcome(work.number, work.stretches, {}, [], [])
    opened = methodcaller("open", settings)
    of_server: Read = cache(opened)
    servers = work.server.checkpoints.values()

    def watch(_: str, frames: list[Frame], peer: str, read: Read) -> Result:
        from mbsnap.timelines.watch import watched

        sides = read(frames[0]), read(frames[1])
        outcome.watched.extend(watched(work.number, peer, *sides, work.watch, settings.comparison))
        return Result("timeline")

    for peer, frame in work.clients.items():
        of_client: Read = cache(opened)

        def read(one: Frame, of_client: Read = of_client) -> Snapshot:
            return of_server(one) if one is work.server or one in servers else of_client(one)

        if peer in work.stretches:
            outcome.diffs[peer] = dict(_diffs(peer, work, settings, read))
        if not work.watch:
            continue
        checkpoint = last_in_common(frame, work.server)
        frames = [frame.at(checkpoint), work.server.at(checkpoint)]
        if all(one.has_values for one in frames):
            watching = attempt("timeline", watch, frames[0].name, frames, peer, read)
            outcome.unreadable.extend(watching.findings)
    return outcome


def _diffs(peer: str, work: Work, settings: Settings, read: Read) -> Iterator[tuple[str, Result]]:
    """Of each checkpoint, up to the first that differs."""
    frame = work.clients[peer]
    ours, theirs = frame.checkpoints, work.server.checkpoints
    shared = [name for name in theirs if name in ours]

    def compare(_: str, name: str) -> Result:
        if not shared:
            names = (", ".join(name or "(none)" for name in [*one][:5]) for one in (ours, theirs))
            raise MbsnapError("no checkpoint in common: it has {}, the server {}".format(*names))
        may_skip = shortcuts.enabled and not work.must_decode
        if may_skip and ours[name].surely_equals(theirs[name], settings):
            return Result("timeline")
        how = ours[name].glance if peer in work.in_episode else ours[name].compare
        return how(theirs[name], settings, read)

    for name in shared or [""]:
        result = attempt("timeline", compare, frame.at(name).name, name)
        if shared[:1] == [name]:
            result.findings += _unlike_checkpoints(work.number, frame, work.server)
        yield name, result
        differences = (found for found in result.findings if found.rule not in UNCHECKED)
        severities = (settings.severity.get(found.rule, found.severity) for found in differences)
        if "error" in severities and not work.may_be_excused:
            return


def _unlike_checkpoints(number: int, client: Frame, server: Frame) -> Iterator[Finding]:
    for one, other in ((client, server), (server, client)):
        if lacked := [name or "(end)" for name in other.checkpoints if name not in one.checkpoints]:
            message = f"frame {number} lacks the checkpoint {', '.join(lacked[:5])}"
            yield finding("frame-missing", one.name, "", message)
    own_last, servers_last = [*client.checkpoints][-1], [*server.checkpoints][-1]
    is_partial = client.is_partial or server.is_partial
    if (
        own_last not in server.checkpoints
        and servers_last not in client.checkpoints
        and not is_partial
    ):
        message = (
            f"frame {number} ends with {own_last or '(end)'}, and the server's with "
            f"{servers_last or '(end)'}; give a checkpoint one name on all peers"
        )
        yield finding("not-compared", client.name, "", message)
    ours = [name for name in client.checkpoints if name in server.checkpoints]
    if ours != (theirs := [name for name in server.checkpoints if name in client.checkpoints]):
        orders = f"client {', '.join(ours)}; server {', '.join(theirs)}"
        yield finding("reordered", client.name, "", f"the checkpoints' order differs: {orders}")
