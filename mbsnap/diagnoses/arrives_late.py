"""Notices a spawn or a change that one peer makes, and the other makes a few frames later."""

from collections.abc import Iterator

from mbsnap.comparison.divergence import is_lone
from mbsnap.diagnoses.evidence import EpisodeEvidence, Sign
from mbsnap.diagnoses.late_values import Lag
from mbsnap.findings import OTHER_SIDE, Finding
from mbsnap.wording import plural


def arrives_late(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if what one peer lacks as a desync begins reaches it a few frames later.

    Example: the server spawns unit 40 in frame 100, and the client in frame 102. Or the server
    pays for a trade in frame 100, and the client in 102. `evidence` has a run of frames in which a
    client differs, and can open the frames around it.
    """
    lone = (error for error in evidence.episode.errors if is_lone(error) and error.steps[-1].name)
    if not all(error.existed_before for error in lone):
        yield from _late_records(evidence)
    elif late := evidence.late_values:
        what = f"the change in {late.errors[0].path}"
        yield _sign(what, len(late.errors), late.lag, late.errors, evidence)


def _late_records(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield the diagnosis if the new entities or tasks that one peer lacks are only late."""
    surplus = evidence.surplus
    if not surplus or surplus.delay is None:
        return
    late_side = OTHER_SIDE[surplus.side]
    # A peer that is merely late in spawning cannot be ahead in random numbers.
    for diagnosis in evidence.episode.diagnoses:
        clients_lead = (diagnosis.details or {}).get("draws")
        if isinstance(clients_lead, int) and (clients_lead > 0) == (late_side == "client"):
            return
    sign = _sign(
        surplus.first_path, surplus.count, Lag(late_side, surplus.delay), surplus.errors, evidence
    )
    yield sign._replace(details={**(sign.details or {}), "fragments": surplus.fragments})


def _sign(
    first: str, count: int, lag: Lag, errors: list[Finding], evidence: EpisodeEvidence
) -> Sign:
    """Return the diagnosis for `count` records or changes, of which `first` names one.

    `lag` says which peer gets them late, and `errors` are the differences that they make in the
    first frame of `evidence`.
    """
    what = f"{first} and {count - 1:,} more reach" if count > 1 else f"{first} reaches"
    early_side, first_frame = OTHER_SIDE[lag.late_side], evidence.episode.first_frame
    when = f"{plural(lag.frames, 'frame')} after the {early_side}"
    # Where frames were left out, either change may have come in one of those.
    frames = range(first_frame - 1, first_frame + lag.frames)
    if not all(evidence.match.has(evidence.episode.client, frame) for frame in frames):
        when = f"by frame {first_frame + lag.frames}, and the {early_side} by {first_frame}"
    message = (
        f"{what} the {lag.late_side} {when}; "
        "look at what decides its tick on each: a command, a timer or a condition"
    )
    clients_delay = lag.frames if lag.late_side == "client" else -lag.frames
    return Sign(count, message, {"frames": clients_delay}, errors)
