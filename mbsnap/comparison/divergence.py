"""Which members and entities some errors lie in, and which entities are furthest off."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import nlargest
from math import inf, isfinite
from typing import NamedTuple

from mbsnap.findings import Finding
from mbsnap.values.names import STRUCT_TYPE, is_id_key
from mbsnap.values.paths import ANY_ITEM, Label, Path, Step, grouped, printed
from mbsnap.values.steps import ENTITY_ID

WIDE = 100  # entities
MOST_SUSPECTS = 10
_OUTLIER = 10  # times the typical error
_FEWEST_FOR_A_MEDIAN = 5
_WORST_LOOKED_AT = 100  # of each member. One entity may have many, in a list


@dataclass
class Differences:
    """The errors of one rule in one member."""

    member: str
    findings: list[Finding]
    depth: int | None  # of the step that picks the record

    @property
    def is_one_sided(self) -> bool:
        return is_lone(self.findings[0])

    @cached_property
    def deltas(self) -> list[float]:
        """Empty unless all are finite floats."""
        try:
            return [one.details["delta"] for one in self.findings]
        except KeyError:
            return []

    def floats_apart(self) -> list["Differences"]:
        """One NaN must not turn all the member's differences into exact changes."""
        floats = [] if self.deltas else [one for one in self.findings if "ulps" in one.details]
        if len(floats) * 2 <= len(self.findings):
            return [self]
        rest = [one for one in self.findings if "ulps" not in one.details]
        return [replace(self, findings=rest), replace(self, findings=floats)]

    def records(self) -> list[Step]:
        return [] if (at := self.depth) is None else [one.steps[at] for one in self.findings]


class Suspect(NamedTuple):
    id: Label
    finding: Finding  # the one that says most
    times_typical: float | None  # its error, against that of the member in others


class Divergence:
    def __init__(self, findings: list[Finding]) -> None:
        groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        for one in findings:
            if one.severity == "error" and one.rule != "unreadable":
                groups[one.rule, one.group].append(one)
        self.groups = list(groups.values())  # in which the keys of maps are still apart
        members: dict[tuple[str, str, int | None], Differences] = {}
        for (rule, member), group in groups.items():
            steps = group[0].steps
            if (at := record_depth(steps)) is not None and steps[at].kind != "item":
                member = grouped((*steps[:at], ANY_ITEM, *steps[at + 1 :]))
            members.setdefault((rule, member, at), Differences(member, [], at)).findings += group
        parts = (part for one in members.values() for part in one.floats_apart())
        self.members = sorted(parts, key=lambda one: one.findings[0].cause_rank())

    @cached_property
    def _of_entities(self) -> list[Differences]:
        picks = ((one, one.findings[0].steps[one.depth or 0 :][:1]) for one in self.members)
        return [one for one, step in picks if one.depth is not None and step[0].name != "MyTaskID"]

    @cached_property
    def entities(self) -> set[Step]:
        return set().union(*(one.records() for one in self._of_entities)) - {ANY_ITEM}

    def suspects(self) -> list[Suspect]:
        """Those on one side only, those with the rarest exact changes, then by their floats."""
        rarity: dict[Step, float] = defaultdict(float)
        shown: dict[Step, tuple[Finding, int]] = {}
        for member in sorted(self._of_entities, key=_rarest_first):
            if not member.deltas:
                weight = inf if member.is_one_sided else 1 / len(member.findings)
                for step, one in zip(member.records(), member.findings, strict=True):
                    rarity[step] += weight
                    shown.setdefault(step, (one, member.depth or 0))
        excess: dict[Step, float] = {}
        ratios: dict[Step, float | None] = {}
        for times, is_measured, one, depth in self._outliers():
            if (step := one.steps[depth]) not in excess:
                excess[step] = times
                # It says more than a change that hundreds share.
                if is_measured and times >= _OUTLIER and rarity[step] < 1 / WIDE:
                    rarity[step], shown[step] = 1 / WIDE, (one, depth)
                if shown.setdefault(step, (one, depth))[0] is one and is_measured:
                    ratios[step] = times
        candidates = [step for step in shown if step.name] or [*filter(ANY_ITEM.__ne__, shown)]
        ranked = nlargest(
            MOST_SUSPECTS, candidates, key=lambda step: (rarity.get(step, 0), excess.get(step, 0))
        )
        return [Suspect(_id(*shown[step]), shown[step][0], ratios.get(step)) for step in ranked]

    def _outliers(self) -> list[tuple[float, bool, Finding, int]]:
        """The worst numbers first, with how many times the typical error each is off."""
        typical: dict[str, float] = {}
        shares = []
        errors = [
            (one, list(map(abs, one.deltas) if one.deltas else map(error_of, one.findings)))
            for one in self._of_entities
        ]
        for member, sizes in errors:
            if len(sizes) >= _FEWEST_FOR_A_MEDIAN and 0 < (median := _median(sizes)) < inf:
                typical[member.member] = median
                if member.deltas:
                    shares.append(median / _median(list(map(_magnitude, member.findings[:100]))))
        # A member that few entities differ in has no typical error, but what the others suggest.
        share, found = _median(shares or [1.0]), []
        for member, sizes in errors:
            usual = typical.get(member.member)
            for at in nlargest(_WORST_LOOKED_AT, range(len(sizes)), key=sizes.__getitem__):
                one = member.findings[at]
                times = sizes[at] / (usual or share * _magnitude(one) or 1.0)
                found.append(
                    (times, bool(usual and "delta" in one.details), one, member.depth or 0)
                )
        return sorted(found, key=lambda entry: -entry[0])


def error_of(found: Finding) -> float:
    """How far apart its two numbers are, or 0 if it has none that can be near or far."""
    details = found.details
    if (delta := details.get("delta")) is not None:
        return float(abs(delta))
    ours, theirs = details.get("client"), details.get("server")
    if {type(ours), type(theirs)} <= {int, float} and "bits" not in details:
        gap = abs(details["client"] - details["server"])
        return 0 if found.is_of_a_seed else gap if type(gap) is int or isfinite(gap) else inf
    return 0


def _magnitude(found: Finding) -> float:
    values = (found.details.get(side) for side in ("client", "server"))
    sizes = [abs(one) for one in values if isinstance(one, int | float) and abs(one) < inf]
    return max(sizes, default=0) or 1.0


def _median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]


def _rarest_first(member: Differences) -> tuple[bool, int]:
    return not member.is_one_sided, len(member.findings)


def is_lone(found: Finding) -> bool:
    """Whether a whole record is on one side only."""
    return found.rule.startswith("only-on-") and record_depth(found.steps) == len(found.steps) - 1


def record_depth(path: Path) -> int | None:
    """By preference an entity's id, any other id, or else the first position or key."""
    picks = [
        at
        for at, step in enumerate(path)
        if step.name != STRUCT_TYPE and (step.kind != "member" or (at and is_id_key(step.name)))
    ]
    named = [at for at in picks if path[at].label is not None]
    entities = [at for at in named if path[at].name.lower() == ENTITY_ID.lower()]
    return next(iter(entities or named or picks), None)


def _id(found: Finding, depth: int) -> Label:
    step = found.steps[depth]
    if step.kind == "item":
        return step.label if step.name else printed(found.steps[: depth + 1])
    return int(step.name) if step.name.isdecimal() and len(step.name) < 20 else step.name
