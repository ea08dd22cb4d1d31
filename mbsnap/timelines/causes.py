"""Says why each episode began, from the frames around it, and which peers share the first."""

import gc
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache

from mbsnap.commands.peer_groups import PeerGroups, faults_of
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.findings import Diagnosis, causes_first
from mbsnap.results import Episode, Note, TimelineResult
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.frames import Checksums, Frame
from mbsnap.timelines.late import diagnose_late
from mbsnap.timelines.match import Match
from mbsnap.timelines.mixed import diagnose_other_match, refuse_strays
from mbsnap.timelines.shift import diagnose_shift

_NO_DESYNC = {"frame-shift", "local-handles", "several-ids"}  # but a fault in the comparison
_SETTLING = 3  # frames. A client that agrees after so few has matched, if late
_NOTES_BEFORE, _MOST_NOTES = 300, 3  # ticks, and notes on each side


def explain(match: Match, result: TimelineResult, settings: Settings) -> None:
    refuse_strays(match, result.episodes, settings)
    for episode in result.episodes:
        frames = match.pair(episode.client, episode.first_frame, episode.checkpoint)
        _take_back_unjudged(match, episode)
        episode.owner, episode.is_of_logs = match.peers.owners[episode.client], bool(match.logs)
        episode.notes = _notes_near(match, episode)
        episode.has_values = all(one.has_values for one in frames)
        found = episode.diagnoses
        found += filter(None, [diagnose_shift(match, episode, settings)])
        if not any(one.id == "frame-shift" for one in found):
            found += [*diagnose_other_match(match, episode, settings)]
        if _NO_DESYNC.isdisjoint(one.id for one in found):
            found += [*_never_matched(match, episode), *_order_changed(episode)]
            found += filter(None, [diagnose_late(match, episode, settings)])
        episode.diagnoses = [one._replace(file=frames[0].name) for one in causes_first(found)]
    result.diagnoses = [one for episode in result.lead_first for one in episode.diagnoses]
    first = result.episodes[0]
    if len(clients := [one for one in match.clients if match.has(one, first.first_frame)]) > 1:
        result.groups = _groups(match, clients, first, settings)


def _take_back_unjudged(match: Match, episode: Episode) -> None:
    """A frame neither matches nor heals while sums cannot judge the episode's members."""
    ours, shared = match.frames[episode.client], match.shared[episode.client]
    if not isinstance(ours, Checksums):
        return

    def is_unjudged(number: int) -> bool:
        return ours.cannot_judge(match.frames[match.server], number, match.shift, [*episode.spread])

    if episode.matched_at is not None and is_unjudged(episode.matched_at):
        earlier = reversed(range(bisect_left(shared, episode.matched_at)))
        episode.matched_at = next(
            (shared[at] for at in earlier if not is_unjudged(shared[at])), None
        )
        episode.may_begin_earlier = True
    if episode.healed_at is not None and is_unjudged(episode.healed_at):
        episode.healed_at, episode.may_go_on = None, True


def _notes_near(match: Match, episode: Episode) -> list[Note]:
    """The last few before it, and the first few while it lasts."""
    first, end = episode.first_frame, episode.healed_at or episode.last_frame
    notes = match.notes(episode.client, first - _NOTES_BEFORE, end)
    before = [one for one in notes if one.frame <= first]
    return before[-_MOST_NOTES:] + notes[len(before) :][:_MOST_NOTES]


def _never_matched(match: Match, episode: Episode) -> Iterator[Diagnosis]:
    first = episode.first_frame
    is_brief = episode.healed_at is not None and episode.length <= _SETTLING
    if episode.is_from_the_start and not is_brief and first == match.starts[episode.client]:
        is_its_first = first == min(match.frames[episode.client])
        which = "its first frame" if is_its_first else "the first frame that the server has too"
        message = (
            f"the client differs from {which}, {first}, so the fault is in its join or before that "
            "frame; dump both sides at the join, and run `mbsnap reconnect`"
        )
        if not episode.has_values:
            message += " (if healthy peers differ in this too, pass --ignore with its name)"
        yield Diagnosis("never-matched", episode.length, message)


def _order_changed(episode: Episode) -> Iterator[Diagnosis]:
    if any(one.id == "iteration-order" for one in episode.diagnoses):
        return
    errors = episode.errors
    if len(errors) == 1 and errors[0].is_of_a_seed:
        return  # another order would show in what the draws were for
    lists = {path: at for path, at in episode.reordered.items() if at < episode.first_frame}
    # In the same frame, it may be an effect: the last item takes the place of one that is removed.
    if not lists and all(one.rule in ("changed", "reordered") for one in errors):
        lists = episode.reordered
    if not lists and episode.matched_at is not None:
        are_orders = all("displaced" in one.details.get("evidence", ()) for one in errors)
        lists = {one.group: episode.first_frame for one in errors} if are_orders else {}
    for path, frame in sorted(lists.items(), key=lambda pair: pair[1])[:1]:
        message = (
            f"the order of {path or 'the checkpoints'} agreed until frame {frame}; "
            "look at what changes that order, and at the loops that follow it"
        )
        yield Diagnosis("iteration-order", len(lists), message, {"path": path})


def _groups(
    match: Match, clients: list[str], first: Episode, settings: Settings
) -> list[list[str]]:
    """The peers that agree where this episode begins. The server leads the first group."""
    pairs = {one: match.pair(one, first.first_frame, first.checkpoint) for one in clients}
    server = pairs[first.client][1]

    @cache
    def read(frame: Frame) -> Snapshot:
        return frame.open(settings)

    def faults(frame: Frame, other: Frame) -> frozenset[Hashable]:
        if frame.surely_equals(other, settings):
            return frozenset()
        diff = frame.compare(
            other, settings, lambda one: read(one) if one is other else one.open(settings)
        )
        return faults_of(diff, settings)

    groups = PeerGroups(match.server, server, faults)
    for client, (frame, _) in pairs.items():
        gc.collect(0)  # the last client, unless it leads a group
        with suppress(MbsnapError):  # which the scan has reported
            groups.add(client, frame, faults(frame, server))
    return groups.names
