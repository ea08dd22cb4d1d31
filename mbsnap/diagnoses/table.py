"""Every diagnosis, in the order of reports.

To add one, write a function that takes the evidence and yields a `Sign` for each thing that it
sees, and give it a row here. Say only what was seen: no diagnosis is better than a wrong one.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from mbsnap.diagnoses import defaults, entity_ids, order, start_of_match, tasks
from mbsnap.diagnoses.after_resync import after_resync
from mbsnap.diagnoses.arrives_late import arrives_late
from mbsnap.diagnoses.different_frames import different_frames
from mbsnap.diagnoses.different_inputs import different_inputs
from mbsnap.diagnoses.evidence import DiffEvidence, EpisodeEvidence, Sign
from mbsnap.diagnoses.float_drift import float_drift
from mbsnap.diagnoses.frame_shift import frame_shift
from mbsnap.diagnoses.random_streams import generator_parted, rng_diverged
from mbsnap.diagnoses.redistributed import moved_on_both, redistributed
from mbsnap.findings import Diagnosis
from mbsnap.results.base import DiffResult
from mbsnap.snapshot_diff import Diff


@dataclass(frozen=True)
class OfDiff:
    """A row for a diagnosis that two snapshots are enough for."""

    id: str
    find: Callable[[DiffEvidence], Iterable[Sign]]
    fits_a_reconnect: bool = False  # where the snapshots are one peer's, before and after
    # In an episode, where other frames are at hand, this judges it again, and may withdraw it.
    in_episode: Callable[[Diagnosis, EpisodeEvidence], Sign | None] | None = None


@dataclass(frozen=True)
class OfEpisode:
    """A row for a diagnosis that needs the frames around an episode."""

    id: str
    find: Callable[[EpisodeEvidence], Iterable[Sign]]
    unless: Collection[str] = ()  # the ids of diagnoses that rule it out, from above or the diff


def _withdrawn(_diagnosis: Diagnosis, _evidence: EpisodeEvidence) -> None:
    """Withdraw a diagnosis of two snapshots, as another row judges the same from more frames."""


# These show a fault in how the peers were compared, so there may be no desync to explain.
_NO_DESYNC = "frame-shift", "local-handles", "several-ids"

# A row can explain the rows below it, so a report leads with the first that fits.
TABLE: tuple[OfDiff | OfEpisode, ...] = (
    OfEpisode("frame-shift", frame_shift),
    OfEpisode("other-match", start_of_match.other_match, unless=["frame-shift"]),
    OfEpisode("different-inputs", different_inputs, unless=["frame-shift", "other-match"]),
    OfDiff("local-handles", entity_ids.local_handles, fits_a_reconnect=True),
    OfDiff("several-ids", entity_ids.several_ids, fits_a_reconnect=True),
    OfEpisode("never-matched", start_of_match.never_matched, unless=_NO_DESYNC),
    OfDiff(
        "member-at-default",
        defaults.in_entities,
        fits_a_reconnect=True,
        in_episode=defaults.lost_in_episode,
    ),
    OfEpisode(
        "after-resync", after_resync, unless=[*_NO_DESYNC, "different-inputs", "member-at-default"]
    ),
    OfEpisode("iteration-order", order.order_parted, unless=_NO_DESYNC),
    OfEpisode("arrives-late", arrives_late, unless=[*_NO_DESYNC, "different-inputs"]),
    OfDiff("ids-shifted", entity_ids.ids_shifted, fits_a_reconnect=True),
    OfEpisode("ids-shifted", entity_ids.extra_spawn, unless=[*_NO_DESYNC, "ids-shifted"]),
    OfDiff("iteration-order", order.redistributed_in_other_order, in_episode=_withdrawn),
    OfDiff("redistributed", redistributed, in_episode=moved_on_both),
    OfDiff("different-frames", different_frames),
    OfDiff("rng-diverged", rng_diverged),
    OfEpisode("rng-diverged", generator_parted, unless=[*_NO_DESYNC, "rng-diverged"]),
    OfDiff("float-drift", float_drift),
    OfDiff("order-only", order.order_only),
    OfDiff("task-renumbered", tasks.task_renumbered),
    OfDiff("task-missing", tasks.task_missing),
    OfDiff("merge-state", tasks.merge_state),
    OfDiff("member-at-default", defaults.in_task_records, in_episode=defaults.lost_in_episode),
)


def diagnosed(diff: Diff) -> DiffResult:
    """Return a diff's result with its diagnoses added, the guesses at a cause that reports show.

    `diff` is that result and the comparer that made it. A diff of checksums alone has no comparer
    and no values to go by, and gets none.
    """
    result, comparer = diff
    if comparer:
        result.diagnoses = diagnose_diff(DiffEvidence(comparer, result.findings))
    return result


def diagnose_diff(evidence: DiffEvidence, is_reconnect: bool = False) -> list[Diagnosis]:
    """Return the likely causes of the differences between two snapshots, the leading one first.

    Each diagnosis in `TABLE` that needs no other frames is tried on `evidence`. `is_reconnect` says
    that the snapshots are one peer's, before and after it reconnected, where fewer apply.
    """
    diagnoses = []
    for rank, row in enumerate(TABLE):
        if isinstance(row, OfDiff) and (row.fits_a_reconnect or not is_reconnect):
            diagnoses += [_as_diagnosis(sign, row.id, rank) for sign in row.find(evidence)]
    return diagnoses


def diagnose_episode(evidence: EpisodeEvidence) -> list[Diagnosis]:
    """Return the likely causes of an episode, a run of frames in which a client differs.

    `evidence` has the episode and the match around it. The diff of the episode's first frame
    already gave some causes. This judges those again, and adds the ones that need other frames,
    from `TABLE`. The result is in that table's order, where a cause may explain those after it.
    """
    diagnoses = list(_judged_again(evidence))
    for rank, row in enumerate(TABLE):
        # A row's `unless` has the ids of the diagnoses that rule it out.
        if isinstance(row, OfEpisode) and all(seen.id not in row.unless for seen in diagnoses):
            diagnoses += [_as_diagnosis(sign, row.id, rank) for sign in row.find(evidence)]
    return sorted(diagnoses, key=attrgetter("rank"))


def _judged_again(evidence: EpisodeEvidence) -> Iterator[Diagnosis]:
    """Yield the diagnoses of an episode's first frame that still hold beside the other frames."""
    for diagnosis in evidence.episode.diagnoses:
        row = TABLE[diagnosis.rank]
        if not (isinstance(row, OfDiff) and row.in_episode):
            yield diagnosis
        elif sign := row.in_episode(diagnosis, evidence):
            yield _as_diagnosis(sign, row.id, diagnosis.rank)


def _as_diagnosis(sign: Sign, diagnosis_id: str, rank: int) -> Diagnosis:
    """Return what one diagnosing function has seen, its `sign`, as an entry for the report.

    `diagnosis_id` is such as "float-drift". `rank` is its position in the table of diagnoses, by
    which reports order them.
    """
    return Diagnosis(diagnosis_id, rank, sign.amount, sign.message, sign.details, sign.roots)
