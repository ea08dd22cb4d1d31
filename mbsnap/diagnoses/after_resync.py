"""Notices a client that parts from the server just after it was rebuilt from a snapshot."""

from collections.abc import Iterator

from mbsnap.diagnoses.evidence import EpisodeEvidence, Sign
from mbsnap.results.episodes import Episode
from mbsnap.wording import plural

_FEW_TICKS = 5  # after a resync or a join, within which a desync is put down to it


def after_resync(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a client matches just after a resync or a late join, and soon parts.

    Example: the client is rebuilt in frame 40 and matches there, but differs in frame 41. All that
    is recorded was restored, so something that is not, such as a cache, was not. `evidence` has
    the run of frames that differ, and the match around it.
    """
    episode, rebuilt_at = evidence.episode, evidence.rebuilt_at
    if rebuilt_at is None or episode.matched_at is None or episode.matched_at < rebuilt_at:
        return
    ticks = episode.first_frame - rebuilt_at
    if not 0 < ticks <= _FEW_TICKS or _is_the_old_fault(evidence):
        return
    later = plural(ticks, "tick")
    if evidence.resynced_at is not None:
        seen = (
            f"the client matches after its resync in frame {rebuilt_at}, and parts {later} later;"
        )
    else:
        # Dumps do not say why they begin, and may just be the last few that were kept.
        seen = (
            f"the client's frames begin at {rebuilt_at}, after the server's, and it parts {later} "
            "later; if it joined then,"
        )
    message = f"{seen} look for state that the snapshot lacks, such as a cache or an order"
    yield Sign(ticks, message, {"frames": ticks})


def _is_the_old_fault(evidence: EpisodeEvidence) -> bool:
    """Return whether a desync begins as the one did that the client's last resync has ended.

    A fault that strikes in every tick, as unlike arithmetic does, strikes after each resync too.
    """
    previous = evidence.previous
    if not previous or previous.circumstances.next_resync != evidence.resynced_at:
        return False
    explained = {diagnosis.id for diagnosis in previous.diagnoses} & {
        "after-resync",
        "different-inputs",
    }
    if explained or not previous.is_healed_by_resync:
        return False
    return not _members_of(previous).isdisjoint(_members_of(evidence.episode))


def _members_of(episode: Episode) -> set[str]:
    """Return the members, as paths with wildcards, that differ in a desync's first frame."""
    return {error.group for error in episode.errors}
