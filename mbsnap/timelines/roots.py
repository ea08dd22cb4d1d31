"""The cause and root of an episode: what stays the same each time that one bug strikes."""

import re
from collections.abc import Sequence
from operator import attrgetter

from mbsnap.comparison.diagnosis import is_a_choice
from mbsnap.comparison.divergence import Divergence, is_lone, record_depth
from mbsnap.entities.positions import USUAL_NAMES
from mbsnap.findings import Finding
from mbsnap.results import Episode
from mbsnap.values.paths import ANY_ITEM, by_fragment, printed, short_member

# Which part of a vector, handle or list differs is a matter of chance.
_PART = re.compile(r"(\.([xyzw]|pitch|yaw|roll|index|serial(number)?)|\[\*])+$", re.IGNORECASE)
_ID = re.compile(r"-?\d+|[0-9a-f]{32}", re.IGNORECASE)  # as a map's key, which JSON makes a member
_MOST_RIVALS = 2
_PLACE = re.compile(f"({'|'.join(USUAL_NAMES)})$", re.IGNORECASE)


def cause_and_root(episode: Episode) -> tuple[str | None, str, str]:
    """And a qualifier, where the two alone might be another bug's as well."""
    # Almost any fault knocks a seed out of step, so any other diagnosis goes first.
    ranked = sorted(episode.diagnoses, key=lambda one: one.id == "rng-diverged")
    cause = ranked[0].id if ranked else None
    errors = episode.errors
    telling = [one for one in ranked if one.roots or "path" in (one.details or ())]
    if telling and not telling[0].roots:  # a list whose order changed before anything differed
        root = _PART.sub("", str((telling[0].details or {})["path"]))
        others = [found for one in telling for found in one.roots if one.id != "rng-diverged"]
        # Another order seldom shows in one value alone.
        rivals = others or (errors if len(errors) == 1 else [])
        return cause, root, f"or {_named(_likeliest(rivals)[:1])}" if rivals else ""
    roots = [found for one in telling if one.id == telling[0].id for found in one.roots]
    if not (likeliest := _likeliest(roots or errors)):
        return cause, "", ""
    first, *rivals = likeliest
    words = [f"or {_named(rivals)}"] * bool(rivals and not roots)
    if is_lone(first) and not roots:
        words.insert(0, first.rule.replace("-on-", " on the "))
    if printed(by_fragment(first.steps)) in episode.healed_before:  # and so may be harmless
        later = [one for one in episode.spread if one not in episode.healed_before]
        words += [f"then {short_member(_PART.sub('', one))}" for one in later[:1]]
    return cause, _member(first), ", ".join(words)


def _likeliest(findings: Sequence[Finding]) -> list[Finding]:
    """One for each member of the likeliest kind. By name, and so whichever entities were hit."""
    divergence = Divergence(list(findings))
    lone = (step.label for one in divergence.members if one.is_one_sided for step in one.records())
    lone_ids = {repr(label) for label in lone if label is not None}
    ranked = [(_rank(group, lone_ids), group[0]) for group in divergence.groups]
    best = min((rank for rank, _ in ranked), default=0)
    equals = sorted((one for rank, one in ranked if rank == best), key=attrgetter("rule"))
    members = {_member(one).lower(): one for one in equals}
    return [members[name] for name in sorted(members)]


def _named(findings: list[Finding]) -> str:
    return " or ".join(short_member(_member(one)) for one in findings[:_MOST_RIVALS])


def _member(found: Finding) -> str:
    at = record_depth(found.steps)
    steps = tuple(
        ANY_ITEM if depth == at or (step.kind == "member" and _ID.fullmatch(step.name)) else step
        for depth, step in enumerate(found.steps)
    )
    return _PART.sub("", printed(by_fragment(steps))) if steps else found.path


def _rank(group: list[Finding], lone_ids: set[str]) -> int:
    """What decides comes before what follows from decisions."""
    found = group[0]
    lone = is_lone(found)
    picks = ({repr(one.details.get(side)) for side in ("client", "server")} for one in group)
    kinds = (
        is_a_choice(found) and any(map(lone_ids.isdisjoint, picks)),  # and not forced by a death
        lone and any(one.steps[-1].name for one in group),
        found.is_of_a_seed,
        "bits" in found.details or isinstance(found.details.get("client"), bool | str),
        not lone and found.cause_rank() < 3,
        not lone and not _PLACE.search(_member(found)),
        not lone,
        True,  # such as a projectile, which has no id
    )
    return kinds.index(True)
