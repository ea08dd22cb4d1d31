"""Explains a client that differs from the server in the very first frame that they share."""

from collections.abc import Iterator

from mbsnap.comparison.divergence import Divergence
from mbsnap.diagnoses.evidence import EpisodeEvidence, Sign
from mbsnap.diagnoses.random_streams import draws_apart

_SETTLING = 3  # frames. A client that agrees after so few has matched, if late
_MANY_MEMBERS, _MANY_RECORDS = 3, 5  # for a difference to count as wide
_MOST_SEEDS = 100  # that are looked at
_MOST_DRAWS = 1 << 24  # two unrelated seeds are so near one time in 128


def never_matched(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a client differs from its first frame on, and does not soon agree.

    Example: a client joins in frame 500, and differs from then on, since its snapshot was wrong.
    `evidence` has the run of frames that differ, and the match around it.
    """
    episode, match = evidence.episode, evidence.match
    first = episode.first_frame
    has_settled = episode.healed_at is not None and episode.length <= _SETTLING
    # Under --frames, the first that is compared need not be the first that they share.
    if not evidence.is_from_the_start or has_settled or first != match.starts[episode.client]:
        return
    if first == min(match.frames[episode.client]):
        which = "its first frame"
    else:
        which = "the first frame that the server has too"
    message = (
        f"the client differs from {which}, {first}, so the fault is in its join or before that "
        "frame; dump both sides at the join, and run `mbsnap reconnect`"
    )
    # The frame has only checksums, which may cover something that is local to each peer.
    if not episode.has_values:
        message += " (if healthy peers differ in this too, pass --ignore with its name)"
    yield Sign(episode.length, message)


def other_match(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a client never agrees with the server, and seems to be of another match.

    Example: `Monday/Client1` is compared with `Tuesday/Server`, though `Monday/Server` exists.
    Unrelated random seeds are a sign too, if much else differs. `evidence` has the run of frames
    that differ, and the match around it.
    """
    from mbsnap.matches.several_matches import USE_TRIAGE, own_server  # which a diff never needs

    if not evidence.is_from_the_start:
        return
    seeds_are_unrelated = has_unrelated_seeds(evidence)
    # Even a healthy client differs at once if it merely numbers its entities in its own way.
    is_suspect = seeds_are_unrelated or not evidence.shows("local-handles")
    client = evidence.episode.client
    if is_suspect and (server := own_server(evidence.match, client, evidence.settings)):
        why = f"it lies beside another server, {server}"
    elif seeds_are_unrelated and _differs_widely(evidence):  # a join may have lost the seeds alone
        why = "seeds and much else are unrelated, as they may also be long after a desync"
    else:
        return
    message = f"the client may be of a different match: no frame agrees, and {why}; {USE_TRIAGE}"
    yield Sign(1, message)


def has_unrelated_seeds(evidence: EpisodeEvidence) -> bool:
    """Return whether, from the start, most differing random seeds are too far apart for one match.

    The client's files may then be of another match than the server's. `evidence` has the run of
    frames that differ. Seeds that a peer has merely lost, and so has at their default, do not count
    as unrelated.
    """
    if not evidence.is_from_the_start or evidence.shows("member-at-default"):
        return False
    seeds = [found for found in evidence.episode.findings if found.is_of_a_seed][:_MOST_SEEDS]
    distances = (abs(draws_apart(seed.client_value, seed.server_value)) for seed in seeds)
    near = [distance for distance in distances if 0 < distance <= _MOST_DRAWS]
    return len(near) * 2 < len(seeds)


def _differs_widely(evidence: EpisodeEvidence) -> bool:
    """Return whether several members besides random seeds each differ in many entities.

    That is judged in the first frame of the desync in `evidence`. With unrelated seeds, it suggests
    files from two different matches.
    """
    wide = [
        member
        for member in Divergence(evidence.episode.findings).members
        if len(member.findings) >= _MANY_RECORDS and not member.findings[0].is_of_a_seed
    ]
    return len(wide) >= _MANY_MEMBERS
