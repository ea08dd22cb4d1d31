"""A timeline's episodes in words."""

from collections import defaultdict

from mbsnap.files import is_recording
from mbsnap.results.episodes import BLIP, Episode, Note
from mbsnap.results.timeline import Followed, TimelineResult
from mbsnap.wording import cut, plural, span_of

_PER_CLIENT = 3  # episodes
_NOTE_LENGTH = 200


def episode_diagnoses(result: TimelineResult) -> list[str]:
    """Blips get theirs only if nothing lasts."""
    episodes = [one for one in result.episodes if one.is_lasting] or result.episodes
    firsts: dict[str, Episode] = {}
    for episode in episodes:
        for one in episode.diagnoses:
            firsts.setdefault(one.message, episode)
    if len({one.first_frame for one in result.episodes}) == 1 and len(firsts) <= len(
        episodes[0].diagnoses
    ):
        return [f"Diagnosis: {message}" for message in firsts]
    return [
        f"Diagnosis: {at.client}, frame {at.first_frame}: {text}" for text, at in firsts.items()
    ]


def reference_lines(result: TimelineResult) -> list[str]:
    """Return the line that says which peer stands in for the server, if one does."""
    if not (reference := result.reference):
        return []
    why = "the others agree with it most" if reference.is_by_agreement else "it is first by name"
    return [f"No peer is named like a server, so {reference.peer} stands in for one, as {why}"]


def note_lines(episode: Episode, subject: str = "It") -> list[str]:
    """Return what the recorders noted near an episode, which `subject` stands for."""
    lines = []
    for one in episode.notes:
        gap = episode.first_frame - one.frame
        when = f"{plural(abs(gap), 'tick')} {'after' if gap > 0 else 'before'}"
        lines.append(f"{subject} begins {when if gap else 'in the tick of'} {noted(one)}")
    return lines


def noted(note: Note) -> str:
    return f"{cut(note.text, _NOTE_LENGTH)} ({note.file})"


def stories(result: TimelineResult) -> list[str]:
    """Return the diagnoses, the notes near the first lasting episode, and each client's story."""
    notes = []
    if result.episodes:
        lead = result.lead_first[0]
        is_first = lead.first_frame == result.first_divergent_frame
        notes = note_lines(lead, "It" if is_first else "The lasting one")
    return [*episode_diagnoses(result)[:10], *notes, *client_lines(result)]


def client_lines(result: TimelineResult) -> list[str]:
    if not result.episodes and len(result.followed) < 2:
        return []
    episodes = defaultdict(list)
    for one in result.episodes:
        episodes[one.client].append(one)
    return [
        f"{client} {client_story(episodes[client], followed, result.follows_to_end)}"
        for client, followed in result.followed.items()
    ]


def client_story(episodes: list[Episode], followed: Followed, follows_to_end: bool) -> str:
    if followed.last is None:
        return "could not be compared"
    if not episodes:
        return f"agrees in {plural(followed.frames, 'frame')}, up to {followed.last}"
    shown = sorted(episodes, key=lambda one: not one.is_lasting)[:_PER_CLIENT]
    shown.sort(key=lambda one: one.first_frame)
    parts = [episode_story(one, follows_to_end) for one in shown]
    if more := len(episodes) - len(shown):
        parts.append(f"has {plural(more, 'more episode')}")
    if (healed := episodes[-1].healed_at) is not None and healed != followed.last:
        parts.append(f"agrees from {healed} to {followed.last}")
    return "; ".join(parts)


def episode_story(one: Episode, follows_to_end: bool) -> str:
    first, last = one.first_frame, one.last_frame
    if one.healed_at is not None:
        return f"differs in {span_of(first, last)} and heals at {one.healed_at}"
    if one.may_go_on:
        return f"differs from frame {first} to {last}, and sums cannot judge what follows"
    if first == last:
        return f"differs in frame {first}, the last that was compared"
    if one.length > BLIP and not follows_to_end:
        return f"differs from frame {first}, and still at {last}"
    return f"differs from frame {first} to the end, at {last}"


def capture_advice(result: TimelineResult) -> list[str]:
    if not result.episodes or not (span := (lead := result.lead_first[0]).recapture):
        return []
    frames = f"the frames before {span[1]}" if lead.may_begin_earlier else span_of(*span)
    if lead.may_begin_earlier or any(is_recording(one.file) for one in lead.findings):
        return [f"Only sums were kept of {frames}; for values, flush sooner or keep more frames"]
    if lead.has_values:
        return [f"The dumps are sparse; capture {frames} again to find the first that differs"]
    return [f"To see the values, capture {frames}, and a few on each side"]
