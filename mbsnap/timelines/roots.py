"""The cause and root of an episode: what stays the same each time that one bug strikes."""

import re
from collections.abc import Sequence

from mbsnap.comparison.diagnosis import is_a_choice
from mbsnap.comparison.divergence import Divergence, record_depth
from mbsnap.entities.positions import USUAL_NAMES
from mbsnap.findings import Finding
from mbsnap.results import Episode
from mbsnap.values.paths import ANY_ITEM, by_fragment, printed

# Which part of a vector, handle or list differs is a matter of chance.
_PART = re.compile(r"(\.([xyzw]|pitch|yaw|roll|index|serial(number)?)|\[\*])+$", re.IGNORECASE)
_PLACE = re.compile(f"({'|'.join(USUAL_NAMES)})$", re.IGNORECASE)


def cause_and_root(episode: Episode) -> tuple[str | None, str]:
    """Almost any fault knocks a seed out of step, so any other diagnosis goes first."""
    ranked = sorted(episode.diagnoses, key=lambda one: one.id == "rng-diverged")
    cause = ranked[0].id if ranked else None
    telling = [one for one in ranked if one.roots or "path" in (one.details or ())]
    if telling and not telling[0].roots:  # a list whose order changed before anything differed
        return cause, _PART.sub("", str((telling[0].details or {})["path"]))
    roots = [found for one in telling if one.id == telling[0].id for found in one.roots]
    return cause, _likeliest(roots or episode.findings)


def _likeliest(findings: Sequence[Finding]) -> str:
    """By kind and then by name, and so whichever entities were hit."""
    divergence = Divergence(list(findings))
    lone = (step.label for one in divergence.members if one.is_one_sided for step in one.records())
    lone_ids = {repr(label) for label in lone if label is not None}
    members = [(_rank(group, lone_ids), _member(group[0])) for group in divergence.groups]
    return min(members, key=lambda pair: (pair[0], pair[1].lower()), default=(0, ""))[1]


def _member(found: Finding) -> str:
    steps, at = found.steps, record_depth(found.steps)
    steps = steps if at is None else (*steps[:at], ANY_ITEM, *steps[at + 1 :])
    return _PART.sub("", printed(by_fragment(steps))) if steps else found.path


def _rank(group: list[Finding], lone_ids: set[str]) -> int:
    """What decides comes before what follows from decisions."""
    found = group[0]
    is_record = record_depth(found.steps) == len(found.steps) - 1
    is_lone = is_record and found.rule.startswith("only-on-")
    picks = ({repr(one.details.get(side)) for side in ("client", "server")} for one in group)
    kinds = (
        is_a_choice(found) and any(map(lone_ids.isdisjoint, picks)),  # and not forced by a death
        is_lone and any(one.steps[-1].name for one in group),
        found.is_of_a_seed,
        "bits" in found.details or isinstance(found.details.get("client"), bool | str),
        not is_lone and found.cause_rank() < 3,
        not is_lone and not _PLACE.search(_member(found)),
        not is_lone,
        True,  # such as a projectile, which has no id
    )
    return kinds.index(True)
