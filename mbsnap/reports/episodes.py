"""A timeline's episodes in words. An episode is a run of frames in which one client differs."""

from collections import defaultdict
from collections.abc import Iterator

from mbsnap.files import is_recording
from mbsnap.findings import Finding
from mbsnap.reports.circumstances import event_lines, fact_lines
from mbsnap.results.episodes import BLIP, Episode
from mbsnap.results.timeline import Followed, TimelineResult
from mbsnap.values.paths import short_member
from mbsnap.wording import plural, span_of

MOST_DIAGNOSES = 10  # at the top of a report
_MOST_EPISODES = 3  # that one client's story tells


def stories(result: TimelineResult) -> list[str]:
    """Return the sentences that tell a timeline's desyncs, below the first line of its report.

    They are the facts in which the peers differ, the likely causes, what a peer's own recording
    shows, and for each client the frames in which it differs or agrees. What the games recorded
    before the first lasting desync, or else before the first of all, comes last.
    """
    return [
        *_unlike_fact_lines(result),
        *_diagnosis_lines(result)[:MOST_DIAGNOSES],
        *map(_own_fault_line, result.own_faults),
        *_client_lines(result),
        *(event_lines(result.lead_first[0]) if result.episodes else ()),
    ]


def _unlike_fact_lines(result: TimelineResult) -> Iterator[str]:
    """Yield a report line for each fact, such as the build, in which a desynced client differs."""
    with_facts = (episode for episode in result.lead_first if episode.circumstances.facts)
    for client, episode in {episode.client: episode for episode in with_facts}.items():
        yield from fact_lines(episode, client if len(result.followed) > 1 else "client")


def _own_fault_line(fault: Finding) -> str:
    """Return a report line on a `fault` that one peer's recording shows with no peer to compare.

    An example is "Client.mbrec alone shows changed-between-ticks in Vitals.Health, in frame 40 at
    Rendering; validate it for more".
    """
    checkpoint = fault.details.get("checkpoint")
    place = f"frame {fault.frame} at {checkpoint}" if checkpoint else f"frame {fault.frame}"
    member = short_member(fault.group)
    return f"{fault.file} alone shows {fault.rule} in {member}, in {place}; validate it for more"


def _diagnosis_lines(result: TimelineResult) -> list[str]:
    """Return a report line for each distinct diagnosis, or likely cause, of a timeline's desyncs.

    Brief desyncs count only if none lasts. Unless all begin together and have the same causes, a
    line names the client and frame that first show it.
    """
    episodes = [episode for episode in result.episodes if episode.is_lasting] or result.episodes
    first_showing: dict[str, Episode] = {}  # by message
    for episode in episodes:
        for diagnosis in episode.diagnoses:
            first_showing.setdefault(diagnosis.message, episode)
    begin_together = len({episode.first_frame for episode in result.episodes}) == 1
    if begin_together and len(first_showing) <= len(episodes[0].diagnoses):
        return [f"Diagnosis: {message}" for message in first_showing]
    return [
        f"Diagnosis: {episode.client}, frame {episode.first_frame}: {message}"
        for message, episode in first_showing.items()
    ]


def reference_lines(result: TimelineResult) -> list[str]:
    """Return a report line that says which peer the others were compared with, and why that one.

    The list is empty if the match has a real server, so that no peer had to stand in for it.
    """
    reference = result.reference
    if not reference:
        return []
    why = "the others agree with it most" if reference.is_by_agreement else "it is first by name"
    return [f"No peer is named like a server, so {reference.peer} stands in for one, as {why}"]


def _client_lines(result: TimelineResult) -> list[str]:
    """Return a report sentence for each client, on the frames in which it differs or agrees.

    There is none if a lone client agrees throughout, since the report's first line says that.
    """
    if not result.episodes and len(result.followed) < 2:
        return []
    by_client = defaultdict(list)
    for episode in result.episodes:
        by_client[episode.client].append(episode)
    return [
        f"{client} {client_story(by_client[client], followed, result.follows_to_end)}"
        for client, followed in result.followed.items()
    ]


def client_story(episodes: list[Episode], followed: Followed, follows_to_end: bool) -> str:
    """Return the words after a client's name in a report that say when it differs from the server.

    An example is "differs in frame 7 and heals at 8; agrees from 8 to 90". `episodes` are its runs
    of differing frames, in order, and `followed` says how far it was compared. `follows_to_end` is
    whether the run compared on to the last frame, as with --all.
    """
    if followed.last is None:
        return "could not be compared"
    if not episodes:
        return f"agrees in {plural(followed.frames, 'frame')}, up to {followed.last}"
    lasting_first = sorted(episodes, key=lambda episode: not episode.is_lasting)
    told = sorted(lasting_first[:_MOST_EPISODES], key=lambda episode: episode.first_frame)
    parts = [episode_story(episode, follows_to_end) for episode in told]
    if untold := len(episodes) - len(told):
        parts.append(f"has {plural(untold, 'more episode')}")
    healed_at = episodes[-1].healed_at
    if healed_at is not None and healed_at != followed.last:
        parts.append(f"agrees from {healed_at} to {followed.last}")
    return "; ".join(parts)


def episode_story(episode: Episode, follows_to_end: bool) -> str:
    """Return the words after a client's name in a report that tell one run of differing frames.

    An example is "differs in frame 7 and heals at 8". `follows_to_end` is whether the scan went on
    to the last frame, as with --all, or stopped once a desync had lasted more than `BLIP` frames.
    """
    first, last = episode.first_frame, episode.last_frame
    if episode.healed_at is not None:
        how = ", by a resync" if episode.is_healed_by_resync else ""
        return f"differs in {span_of(first, last)} and heals at {episode.healed_at}{how}"
    # Later frames have only checksums ("sums"), which cannot tell whether it has healed.
    if episode.may_go_on:
        return f"differs from frame {first} to {last}, and sums cannot judge what follows"
    if first == last:
        return f"differs in frame {first}, the last that was compared"
    if episode.length > BLIP and not follows_to_end:
        return f"differs from frame {first}, and still at {last}"
    return f"differs from frame {first} to the end, at {last}"


def capture_advice(result: TimelineResult) -> list[str]:
    """Return a report line on which frames to save next time, to see the values as a desync begins.

    It is about the first lasting desync, or else the first of all. The list is empty if there is no
    desync, if those values or the nearest ones are at hand, or if no frame agreed before it.
    """
    if not result.episodes:
        return []
    lead = result.lead_first[0]
    shows_values = any(error.kept_values or error.later_values for error in lead.errors)
    if not lead.recapture or (shows_values and not lead.may_begin_earlier):
        return []
    first, last = lead.recapture
    # `may_begin_earlier` says that earlier frames had only checksums ("sums"), which left it open.
    # The game's recorder writes the values of its last few frames when it is told to flush.
    frames = f"the frames before {last}" if lead.may_begin_earlier else span_of(first, last)
    if lead.may_begin_earlier or any(is_recording(found.file) for found in lead.findings):
        return [f"Only sums were kept of {frames}; for values, flush sooner or keep more frames"]
    # The first frame that differs has values, but those just before it were not saved.
    if lead.has_values:
        return [f"The dumps are sparse; capture {frames} again to find the first that differs"]
    return [f"To see the values, capture {frames}, and a few on each side"]
