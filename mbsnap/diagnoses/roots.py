"""Finds the root of an episode: what stays the same each time that one bug strikes.

Triage groups episodes by it, so it must not depend on which entities were hit, or on knock-on
effects.
"""

import re
from collections.abc import Sequence
from enum import IntEnum, auto
from operator import attrgetter
from typing import NamedTuple

from mbsnap.comparison.concealment import BODY, IGNORED
from mbsnap.comparison.divergence import Divergence, is_lone, record_depth
from mbsnap.comparison.packing import item_step
from mbsnap.diagnoses.member_roles import follows_from_a_spawn, is_of_a_choice
from mbsnap.entities.positions import USUAL_NAMES
from mbsnap.findings import Diagnosis, Finding
from mbsnap.results.episodes import Episode
from mbsnap.values.paths import ANY_ITEM, printed, short_member, without_ids_or_keys

# Which part of a vector, handle or list differs is a matter of chance.
_PART = re.compile(r"(\.([xyzw]|pitch|yaw|roll|index|serial(number)?)|\[\*])+$", re.IGNORECASE)
_ID = re.compile(r"-?\d+|[0-9a-f]{32}", re.IGNORECASE)  # as a map's key, which JSON makes a member
_POSITION = re.compile(f"({'|'.join(USUAL_NAMES)})$", re.IGNORECASE)
_MOST_RIVALS = 2  # that a qualifier names


class Root(NamedTuple):
    """What tells one bug from another."""

    cause: str | None  # the id of the diagnosis that leads, if there is any
    member: str  # in which the fault seems to begin
    qualifier: str = ""  # further words, where those two alone might be another bug's as well


class _Kind(IntEnum):
    """The kinds of difference, from those that decide things to those that follow from them."""

    choice = auto()  # of a target, and not forced by a death on one side
    lone_record = auto()  # an entity or task with an id, on one side only
    seed = auto()
    flag_or_name = auto()
    exact_value = auto()
    other_float = auto()
    position = auto()
    lone_without_id = auto()  # such as a projectile


def root_of(episode: Episode) -> Root:
    """Return the likely cause of a desync, and the member in which it seems to begin.

    `mbsnap triage` groups desyncs by this, as one bug. An `episode` is a run of frames in which a
    client differs. Example: a unit's `Target` differs, and so do its seed and its `Location`. The
    root is `Target`.
    """
    # Almost any fault knocks a seed out of step, so any other diagnosis goes first.
    ranked = sorted(episode.diagnoses, key=lambda diagnosis: diagnosis.id == "rng-diverged")
    cause = ranked[0].id if ranked else None
    # Some diagnoses blame certain errors, their `roots`. One of a list's order has only a path.
    pointing = [
        diagnosis for diagnosis in ranked if diagnosis.roots or _path_of(diagnosis) is not None
    ]
    if pointing and not pointing[0].roots:
        return _root_in_a_list(cause, pointing, episode.errors)

    leading = (diagnosis for diagnosis in pointing if diagnosis.id == pointing[0].id)
    named = [root for diagnosis in leading for root in diagnosis.roots]
    likeliest = _likeliest(named or episode.errors)
    if not likeliest:
        return Root(cause, "")
    first, *rivals = likeliest
    # Further words, such as "only on the client" or "or Gold", keep different bugs apart.
    words = _words_for_a_lone_record(first, pointing, episode.errors) if is_lone(first) else []
    if rivals and not named:
        words.append(f"or {_short_names(rivals)}")
    if inputs := _kinds_of_unlike_input(episode):
        words.append(inputs)
    # These say when or why the peers parted, and several bugs may share that.
    if (
        cause in ("different-inputs", "after-resync")
        and len(ranked) > 1
        and ranked[1].id != "rng-diverged"
    ):
        words.append(f"with {ranked[1].id}")
    if next_member := _member_after_a_flicker(first, episode):
        words.append(f"then {next_member}")
    return Root(cause, member_of(first), ", ".join(words))


def _words_for_a_lone_record(
    lone: Finding, pointing: list[Diagnosis], errors: list[Finding]
) -> list[str]:
    """Return the words that tell apart bugs which each begin with a record on one side only.

    Example: a shell that is fired early gives "of Flight+Pose" and "beside Weapon.Cooldown".
    `lone` is that record's error, one of the first frame's `errors`. `pointing` has the diagnoses
    that name a location, of which the first may know the record better.
    """
    leading = pointing[0] if pointing else None
    fragments = (leading.details or {}).get("fragments") if leading else None
    if not isinstance(fragments, list):
        fragments = _fragments_of(lone)
    kind = f"of {'+'.join(fragments)}" if fragments else ""
    # Which peer is late is a matter of chance.
    side = "" if leading and leading.id == "arrives-late" else lone.rule.replace("-on-", " on the ")
    others = [error for error in errors if not (is_lone(error) or follows_from_a_spawn(error))]
    beside = f"beside {_short_names(_likeliest(others)[:1])}" if others else ""
    return list(filter(None, [f"{kind} {side}".strip(), beside]))


def _fragments_of(lone: Finding) -> list[str]:
    """Return the sorted fragment types of an entity on one side only, but for those it ignores."""
    if "fragments" in lone.details:  # which checksums have given
        return list(lone.details["fragments"])
    record = lone.client_value or lone.server_value
    lists = record.values() if isinstance(record, dict) else ()
    items = (item for items in lists if isinstance(items, list) for item in items)
    shown = (item for item in items if isinstance(item, dict) and item.get(BODY) != IGNORED)
    return sorted({str(step.label) for step in map(item_step, shown) if step.name})


def _kinds_of_unlike_input(episode: Episode) -> str:
    """Return how the peers' commands differ before a desync, such as "by a late input", or ""."""
    inputs = episode.circumstances.inputs
    if not inputs or not inputs.unlike:
        return ""
    last = inputs.unlike[-1]
    if last.client_frame is None or last.server_frame is None:
        return f"by an input only on the {'server' if last.client_frame is None else 'client'}"
    return "by inputs out of order" if last.client_frame == last.server_frame else "by a late input"


def _path_of(diagnosis: Diagnosis) -> object:
    """Return the path of the member or list that a diagnosis, a guess at a cause, names, or None.

    Desyncs are grouped into bugs by where they began. This path stands for that, if the diagnosis
    blames no single difference.
    """
    return (diagnosis.details or {}).get("path")


def _root_in_a_list(cause: str | None, pointing: list[Diagnosis], errors: list[Finding]) -> Root:
    """Return what identifies the bug behind a desync that is blamed on a reordered list.

    Desyncs with equal results count as one bug. The result has `cause`, the id of the leading
    diagnosis (a guess at the cause), and the list's path. `pointing` has the diagnoses that name a
    location, and the first is about the list. The list may be reordered by coincidence, so the
    result also names a second suspect: what the other diagnoses blame, or else the only one of
    `errors`, the first frame's differences. A reordering seldom changes just one value.
    """
    # Almost any fault changes a random seed, so that diagnosis is no rival.
    others = (diagnosis for diagnosis in pointing if diagnosis.id != "rng-diverged")
    rivals = [root for diagnosis in others for root in diagnosis.roots]
    if not rivals and len(errors) == 1:
        rivals = errors
    qualifier = f"or {_short_names(_likeliest(rivals)[:1])}" if rivals else ""
    return Root(cause, _PART.sub("", str(_path_of(pointing[0]))), qualifier)


def _member_after_a_flicker(first: Finding, episode: Episode) -> str | None:
    """Return a second member to name a desync by, if the first to differ may be harmless.

    `first` is the error that seems to begin `episode`, a run of frames that differ. Its member may
    be harmless if it differed earlier and then agreed again (healed). Two unrelated bugs could then
    look alike, so this gives the episode's earliest member that never healed. Return None if there
    is none, or if the member of `first` never healed.
    """
    if printed(without_ids_or_keys(first.steps)) not in episode.healed_before:
        return None
    for member in episode.spread:  # in the order in which they began to differ
        if member not in episode.healed_before:
            return short_member(_PART.sub("", member))
    return None


def _likeliest(findings: Sequence[Finding]) -> list[Finding]:
    """Return the errors among a diff's findings that most likely caused a desync, one per member.

    `mbsnap triage` takes desyncs with the same such members for one bug. Only the likeliest kind is
    kept: a changed target, say, comes before a changed position. They are sorted by the members'
    names, so that it makes no difference which entities were hit.
    """
    divergence = Divergence(list(findings))
    if not divergence.groups:
        return []
    # The entities that only one peer has. A target that changed because of those is no cause.
    lone_ids = {
        repr(record.label)
        for member in divergence.members
        if member.is_one_sided
        for record in member.records()
        if record.label is not None
    }
    kinds = [(_kind_of(group, lone_ids), group[0]) for group in divergence.groups]
    likeliest_kind = min(kind for kind, _ in kinds)
    errors = [error for kind, error in kinds if kind == likeliest_kind]
    errors.sort(key=attrgetter("rule"))
    by_member = {member_of(error).lower(): error for error in errors}
    return [by_member[member] for member in sorted(by_member)]


def _kind_of(errors: list[Finding], lone_ids: set[str]) -> _Kind:
    """Return the kind of one member's errors, which ranks how likely they caused a desync.

    A unit that chose different targets on the two peers ranks first. That does not apply if a peer
    lacks one of those targets, since a death then forced the choice. `lone_ids` has the `repr` of
    the id of each entity that only one peer has. Likewise, a "lone" error is about a whole item
    that only one peer has.
    """
    first = errors[0]
    if is_of_a_choice(first):
        targets = ({repr(error.client_value), repr(error.server_value)} for error in errors)
        if any(map(lone_ids.isdisjoint, targets)):
            return _Kind.choice
    # Sums name only one entity, and give [*] for several.
    last_steps = (error.steps[-1] for error in errors)
    if is_lone(first) and any(step.name or step == ANY_ITEM for step in last_steps):
        return _Kind.lone_record
    if first.is_of_a_seed:
        return _Kind.seed
    if first.is_of_flag_bits or isinstance(first.client_value, bool | str):
        return _Kind.flag_or_name
    if is_lone(first):
        return _Kind.lone_without_id
    if not first.is_of_a_float:
        return _Kind.exact_value
    return _Kind.position if _POSITION.search(member_of(first)) else _Kind.other_float


def _short_names(errors: list[Finding]) -> str:
    """Return the members in which the first few `errors` lie, as `Gold or Health.Current`.

    The errors are differences between client and server. `mbsnap triage`, which groups desyncs by
    bug, lists these members as other places where a desync may have begun.
    """
    return " or ".join(short_member(member_of(error)) for error in errors[:_MOST_RIVALS])


def member_of(error: Finding) -> str:
    """Return an error's path as it would be in any entity, and without a last part such as `.X`.

    Units[UniqueID=7].Location.X gives Units[*].Location. `mbsnap triage`, which groups desyncs by
    bug, so takes them for one bug whichever entity or axis they hit.
    """
    if not error.steps:
        return error.path
    steps = list(error.steps)
    depth_of_record = record_depth(error.steps)
    for depth, step in enumerate(error.steps):
        if depth == depth_of_record or (step.kind == "member" and _ID.fullmatch(step.name)):
            steps[depth] = ANY_ITEM
    return _PART.sub("", printed(without_ids_or_keys(tuple(steps))))
