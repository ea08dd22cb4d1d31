"""Explains a client that differs from the server in the very first frame that they share."""

from collections.abc import Iterator

from mbsnap.comparison.divergence import Divergence
from mbsnap.diagnoses.evidence import LATEST_START, EpisodeEvidence, Sign
from mbsnap.diagnoses.random_streams import draws_apart
from mbsnap.findings import Finding
from mbsnap.values.paths import ANY_ITEM

_SETTLING = 3  # frames. A client that agrees after so few has matched, if late
_MANY_MEMBERS, _MANY_RECORDS = 3, 5  # for a difference to count as wide
_VERY_MANY_MEMBERS = 8  # for it to count as wide in however few records
_MOST_SEEDS = 100  # that are looked at
_MOST_DRAWS = 1 << 24  # two unrelated seeds are so near one time in 128


def never_matched(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a client differs from its first frame on, and does not soon agree.

    Example: a client joins in frame 500, and differs from then on, since its snapshot was wrong.
    `evidence` has the run of frames that differ, and the match around it.
    """
    episode, match = evidence.episode, evidence.match
    first = episode.first_frame
    is_brief = episode.healed_at is not None and episode.length <= _SETTLING
    has_settled = is_brief and evidence.joined_at != first  # a joiner was given what it has
    # Under --frames, the first that is compared need not be the first that they share.
    if not evidence.is_from_the_start or has_settled or first != match.starts[episode.client]:
        return
    message = _where_to_look(evidence)
    # The frame has only checksums, which may cover something that is local to each peer.
    if not episode.has_values:
        message += " (if healthy peers differ in this too, pass --ignore with its name)"
    yield Sign(episode.length, message)


def _where_to_look(evidence: EpisodeEvidence) -> str:
    """Return what is known of a client that differs in the first frame that the server has too.

    Only a client whose frames begin after the server's is known to have joined. Where both begin
    together, that is the start of the match, or just of what was kept.
    """
    first = evidence.episode.first_frame
    if evidence.joined_at == first:
        return (
            f"the client differs from its first frame, {first}, so the fault is in its join or "
            "before that frame; dump both sides at the join, and run `mbsnap reconnect`"
        )
    start = "compare their settings and data, and what an earlier match may have left behind"
    if first <= LATEST_START:
        return f"the peers begin the match with different state, in frame {first}; {start}"
    return (
        f"the peers differ in {first}, the first frame that both have, so the fault is in or "
        f"before it; capture earlier frames, or if the match begins there, {start}"
    )


def other_match(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a client never agrees with the server, and seems to be of another match.

    Example: `Monday/Client1` is compared with `Tuesday/Server`, though `Monday/Server` exists.
    Unrelated random seeds are a sign too, if much else differs. `evidence` has the run of frames
    that differ, and the match around it.
    """
    from mbsnap.matches.several_matches import USE_TRIAGE, own_server  # which a diff never needs

    if not evidence.is_from_the_start:
        return
    seeds_are_unrelated = has_unrelated_seeds(evidence.episode.findings)
    # Even a healthy client differs at once if it merely numbers its entities in its own way.
    is_suspect = seeds_are_unrelated or not evidence.shows("local-handles")
    client, inputs = evidence.episode.client, evidence.episode.circumstances.inputs
    if is_suspect and (server := own_server(evidence.match, client, evidence.settings)):
        why = f"it lies beside another server, {server}"
    elif seeds_are_unrelated and _differs_widely(evidence):  # a join may have lost the seeds alone
        why = "seeds and much else are unrelated, as they may also be long after a desync"
    elif seeds_are_unrelated and inputs and inputs.stay_unlike:
        why = "the seeds are unrelated, and so are the inputs"
    else:
        return
    message = f"the client may be of a different match: no frame agrees, and {why}; {USE_TRIAGE}"
    yield Sign(1, message)


def has_unrelated_seeds(findings: list[Finding]) -> bool:
    """Return whether most random seeds that differ in a diff are too far apart for one match.

    In a client's first frame, that may mean that its files are of another match than the server's.
    A seed that a peer has merely lost, and so has at 0, does not count as unrelated.
    """
    seeds = [found for found in findings if found.is_of_a_seed][:_MOST_SEEDS]
    pairs = [(seed.client_value, seed.server_value) for seed in seeds]
    related = [pair for pair in pairs if 0 in pair or 0 < abs(draws_apart(*pair)) <= _MOST_DRAWS]
    return len(related) * 2 < len(seeds)


def _differs_widely(evidence: EpisodeEvidence) -> bool:
    """Return whether several members besides seeds differ in many entities, or very many in any.

    That is judged in the first frame of the desync in `evidence`. With unrelated seeds, it suggests
    files from two different matches.
    """
    members = Divergence(evidence.episode.findings).members
    wide = [
        member
        for member in members
        if _is_in_many_records(member.findings) and not member.findings[0].is_of_a_seed
    ]
    return len(wide) >= _MANY_MEMBERS or len(members) >= _VERY_MANY_MEMBERS


def _is_in_many_records(errors: list[Finding]) -> bool:
    """Return whether the `errors` in one member are in many entities, or in several by its sums."""
    return len(errors) >= _MANY_RECORDS or ANY_ITEM in errors[0].steps
