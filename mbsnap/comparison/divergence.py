"""Which members and entities some errors lie in, and which entities are furthest off.

A desync that has spread gives thousands of errors. If 10,000 units are each off by 0.001 and unit 7
is off by 50, the fault most likely began in unit 7, which is then the first suspect.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import nlargest
from itertools import chain, zip_longest
from math import inf, isfinite
from typing import NamedTuple

from mbsnap.findings import Finding
from mbsnap.values.names import STRUCT_TYPE, is_id_key
from mbsnap.values.paths import (
    ANY_ITEM,
    Label,
    Path,
    Step,
    grouped,
    printed,
    without_ids_keeping_types,
)
from mbsnap.values.steps import ENTITY_ID

WIDE = 100  # entities that must differ for a report to sum them up, and not list them
_MOST_SUSPECTS = 10
_OUTLIER = 10  # times the typical error, from which an error stands out
_FEWEST_FOR_A_MEDIAN = 5  # errors in a member
_SAMPLED = 100  # errors in a member, whose values show how large its values typically are
_WORST_LOOKED_AT = 100  # errors of each member. One entity may have many, in a list
_LONGEST_NUMBER = 19  # digits in a key that is given as a number


@dataclass
class Differences:
    """The errors of one rule in one member."""

    member: str  # its path, with wildcards
    findings: list[Finding]
    depth: int | None  # the index of the path's step that picks the record, or None outside any

    @property
    def is_one_sided(self) -> bool:
        """Return whether these errors are of whole entities or other items that only one file has.

        Such an item is a likelier start of a desync than one whose values differ.
        """
        return is_lone(self.findings[0])

    @cached_property
    def deltas(self) -> list[float]:
        """Return each error's client value minus its server value, or [] unless all are floats.

        Reports and diagnoses read from these how far the member has drifted.
        """
        try:
            return [error.details["delta"] for error in self.findings]  # quicker than .delta
        except KeyError:
            return []

    def floats_apart(self) -> list["Differences"]:
        """Split off the errors between two finite floats, so that their drift can be measured.

        This object holds a diff's errors in one struct member, such as every unit's Health. One NaN
        among them would keep reports from measuring the drift. Return the other errors first, and
        then those of finite floats. The result is just `[self]` if all errors are of such floats,
        or no more than half.
        """
        if self.deltas:
            return [self]
        floats = [error for error in self.findings if "ulps" in error.details]
        if len(floats) * 2 <= len(self.findings):
            return [self]
        rest = [error for error in self.findings if error.ulps is None]
        return [replace(self, findings=rest), replace(self, findings=floats)]

    def records(self) -> list[Step]:
        """Return the entity or item that each error lies in, as a step like [UniqueID=7].

        The errors are the differences found in one struct member, such as Units[*].Health. The
        steps tell which entities a desync has reached. The result is [] if that member lies in no
        list or map.
        """
        depth = self.depth
        return [] if depth is None else [error.steps[depth] for error in self.findings]


class Suspect(NamedTuple):
    """An entity in which a desync may have begun."""

    id: Label
    finding: Finding  # the one that says most
    times_typical: float | None  # its error, against that of the member in others


class Divergence:
    """The errors among some findings, sorted by member.

    `groups` has the errors of each rule and path with wildcards. `members` has the same with the
    keys of a map of records made wildcards too, and the likeliest cause comes first.
    """

    def __init__(self, findings: list[Finding]) -> None:
        """Sort a diff's errors by the member they are in, such as Units[*].Health.

        Reports and diagnoses can then treat thousands of errors as a few members. Warnings, notes
        and unreadable files are left out.
        """
        groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        for found in findings:
            if found.severity == "error" and found.rule != "unreadable":
                groups[found.rule, found.group].append(found)
        self.groups = list(groups.values())

        members: dict[tuple[str, str, int | None], Differences] = {}
        for (rule, member), errors in groups.items():
            steps = errors[0].steps
            depth = record_depth(steps)
            if depth is not None and steps[depth].kind != "item":  # a key picks the record
                member = grouped((*steps[:depth], ANY_ITEM, *steps[depth + 1 :]))
            key = rule, member, depth
            members.setdefault(key, Differences(member, [], depth)).findings.extend(errors)
        parts = (part for whole in members.values() for part in whole.floats_apart())
        self.members = sorted(parts, key=lambda part: part.findings[0].cause_rank())

    @cached_property
    def _members_of_entities(self) -> list[Differences]:
        """Return the diff's errors inside entities, grouped by member, such as Units[*].Health.

        Only those count in naming the entities that a desync has reached. An entity is any item of
        a list or map, except an order to units, which has a MyTaskID. A `depth` of None is outside
        any item.
        """
        return [
            member
            for member in self.members
            if member.depth is not None
            and member.findings[0].steps[member.depth].name != "MyTaskID"
        ]

    @cached_property
    def entities(self) -> set[Step]:
        """Return the step, such as [UniqueID=7], to each entity that has an error.

        Reports count these to say how far a desync has spread.
        """
        records = (member.records() for member in self._members_of_entities)
        return set().union(*records) - {ANY_ITEM}

    def suspects(self) -> list[Suspect]:
        """Return the few entities in which a desync most likely began, for a report to point at.

        Those that only one file has lead. Next come those with the rarest changes in values other
        than floats, and then those whose floats are furthest off.
        """
        ranking = _Ranking()
        for member in sorted(self._members_of_entities, key=_rarest_first):
            if not member.deltas:
                ranking.add_exact_changes(member)
        for outlier in _outliers(self._members_of_entities):
            ranking.add_outlier(outlier)
        return ranking.leaders()


class _Outlier(NamedTuple):
    """One of the largest errors in a member."""

    times_typical: float
    is_measured: bool  # it is a float, and the typical error is its own member's, not an estimate
    error: Finding
    depth: int  # the index of the path's step that picks the entity


class _Ranking:
    """Weighs the errors of each entity, which is known by the step that picks it."""

    def __init__(self) -> None:
        """Start an empty ranking of the entities in which a desync may have begun."""
        self._rarity: dict[Step, float] = defaultdict(float)  # higher for changes that few share
        self._excess: dict[Step, float] = {}  # its worst number, in times the typical error
        self._shown: dict[Step, tuple[Finding, int]] = {}  # its most telling error, and the depth
        self._times_typical: dict[Step, float] = {}  # of that error, if it was measured

    def add_exact_changes(self, member: Differences) -> None:
        """Rank entities higher as a desync's start, for differing in a member that is no float.

        `member` has the reported differences (errors) in that member, from all entities. The fewer
        there are, the likelier the desync began in those entities, so the more each counts. An
        entity that only one peer has (`is_one_sided`) outranks all others. The report shows an
        entity with the first difference that is added for it.
        """
        weight = inf if member.is_one_sided else 1 / len(member.findings)
        rarity, shown, depth = self._rarity, self._shown, member.depth or 0
        for entity, error in zip(member.records(), member.findings, strict=True):
            rarity[entity] += weight
            shown.setdefault(entity, (error, depth))

    def add_outlier(self, outlier: _Outlier) -> None:
        """Rank an entity as a desync's possible start, by how unusually far off a value is.

        `outlier.error` is a reported difference between client and server. `times_typical` is its
        size over the typical difference in that member, and `is_measured` says that the typical one
        is no estimate. `depth` is the index of the path's step that names the entity. Only an
        entity's first outlier counts, so add the worst first.
        """
        times, is_measured, error, depth = outlier
        entity = error.steps[depth]
        if entity in self._excess:
            return
        self._excess[entity] = times
        # A float that stands out says more than an exact change that hundreds share.
        if is_measured and times >= _OUTLIER and self._rarity[entity] < 1 / WIDE:
            self._rarity[entity], self._shown[entity] = 1 / WIDE, (error, depth)
        shown_error, _ = self._shown.setdefault(entity, (error, depth))
        if is_measured and shown_error is error:
            self._times_typical[entity] = times

    def leaders(self) -> list[Suspect]:
        """Return the few entities in which the desync most likely began, the likeliest first.

        They rank by how few others share their differences, and then by how far off their worst
        number is. Each comes with one of its errors, for the report to show. Entities without an id
        are listed only if no entity with an id differs.
        """
        # By the path step to each entity: how rare its changes are, and how far off its worst is.
        rarity, excess = self._rarity, self._excess
        with_id = [entity for entity in self._shown if entity.name]
        candidates = with_id or [entity for entity in self._shown if entity != ANY_ITEM]
        suspects = []
        for entity in nlargest(
            _MOST_SUSPECTS, candidates, key=lambda step: (rarity.get(step, 0), excess.get(step, 0))
        ):
            error, depth = self._shown[entity]
            suspects.append(Suspect(_id(error, depth), error, self._times_typical.get(entity)))
        return suspects


def _outliers(members: Sequence[Differences]) -> list[_Outlier]:
    """Return each member's largest errors, sorted by how many times its typical error they are.

    A desync likely began where one stands out: 0.5 where most are off by 0.001 comes before 20
    where most are off by 10. Each of `members` has the errors in one member of all entities. Where
    those are too few, its typical error is estimated from how far off the other members are for
    their size.
    """
    sized = [(member, _error_sizes(member)) for member in members]
    typical: dict[str, float] = {}
    shares = []  # for each member of floats, its typical error over its typical value
    for member, sizes in sized:
        if len(sizes) >= _FEWEST_FOR_A_MEDIAN and 0 < (median := _median(sizes)) < inf:
            typical[member.member] = median
            if member.deltas:
                shares.append(median / _median(list(map(_magnitude, member.findings[:_SAMPLED]))))
    share = _median(shares or [1.0])
    outliers = []
    for member, sizes in sized:
        usual = typical.get(member.member)
        for index in nlargest(_WORST_LOOKED_AT, range(len(sizes)), key=sizes.__getitem__):
            error = member.findings[index]
            times = sizes[index] / (usual or share * _magnitude(error) or 1.0)
            is_measured = usual is not None and error.delta is not None
            outliers.append(_Outlier(times, is_measured, error, member.depth or 0))
    return sorted(outliers, key=lambda outlier: -outlier.times_typical)


def _error_sizes(member: Differences) -> list[float]:
    """Return how far the client's number is from the server's, for each error in one member.

    The sizes show which entities are furthest off. An error that is not about numbers gives 0.
    """
    return list(map(abs, member.deltas) if member.deltas else map(error_of, member.findings))


def error_of(found: Finding) -> float:
    """Return how far the client's number is from the server's in a reported difference.

    Reports sort by this to show the worst first. It is infinite if one is a NaN. It is 0 if there
    are no numbers that can be near or far, as for text, flags and random seeds.
    """
    details = found.details  # this is a sort key for every finding, so it spares the properties
    if (delta := details.get("delta")) is not None:
        return float(abs(delta))
    are_numbers = {type(details.get("client")), type(details.get("server"))} <= {int, float}
    if not are_numbers or "bits" in details or found.is_of_a_seed:
        return 0
    gap: float = abs(details["client"] - details["server"])
    return gap if type(gap) is int or isfinite(gap) else inf


def _magnitude(found: Finding) -> float:
    """Return the larger absolute value of the two peers' numbers in the difference `found`.

    Callers divide by the result, to see how far off a number is for its size. So the result is 1 in
    place of 0, and also if neither value is a finite number.
    """
    values = found.client_value, found.server_value
    sizes = [abs(value) for value in values if isinstance(value, int | float) and abs(value) < inf]
    return max(sizes, default=0) or 1.0


def _median(values: list[float]) -> float:
    """Return the middle of some numbers, or the higher of the two there, as their typical size."""
    return sorted(values)[len(values) // 2]


def _rarest_first(member: Differences) -> tuple[bool, int]:
    """Return a sort key that puts the likeliest start of a desync first.

    `member` holds a diff's errors in one struct member, such as every unit's Health. Errors about
    entities that only one file has sort first, and then come the members with the fewest errors.
    """
    return not member.is_one_sided, len(member.findings)


def each_member_in_turn(findings: list[Finding]) -> Iterator[Finding]:
    """Yield the findings in turns: the first about each struct member, then the second, and so on.

    The HTML page and `triage`, which groups many matches' desyncs by cause, keep only so many, and
    a noisy member then does not crowd out a rare one. Errors come first, and among those the
    likeliest cause of a desync.
    """
    by_member = defaultdict(list)
    for found in findings:
        by_member[found.file, found.rule, without_ids_keeping_types(found.steps)].append(found)
    groups = sorted(
        by_member.values(), key=lambda group: (group[0].severity != "error", group[0].cause_rank())
    )
    return filter(None, chain.from_iterable(zip_longest(*groups)))


def is_lone(found: Finding) -> bool:
    """Return whether a difference is a whole entity or other item that only one file has.

    That points to a spawn or a death on one side. A missing member inside one does not count.
    """
    return found.rule.startswith("only-on-") and record_depth(found.steps) == len(found.steps) - 1


def record_depth(path: Path) -> int | None:
    """Return the index of the path's step that picks an entity or other item, or None.

    Reports and diagnoses use it to say in which entity a difference lies. It is 3 for
    Squads[Name=A].Units[UniqueID=7].Path[2]. The first step that picks by UniqueID wins. Without
    one, the first that picks by another id does, and failing that the first position or key.
    """
    picks = [depth for depth, step in enumerate(path) if _picks_a_record(step, depth)]
    by_id = [depth for depth in picks if path[depth].label is not None]
    by_entity_id = [depth for depth in by_id if path[depth].name.lower() == ENTITY_ID.lower()]
    return next(iter(by_entity_id or by_id or picks), None)


def _picks_a_record(step: Step, depth: int) -> bool:
    """Return whether a step of a path may pick one entity out of a list or map.

    Reports use this to say which entity a difference belongs to. [UniqueID=7] and [3] may, but not
    [_structType=Health], which picks one of an entity's components. `depth` is the step's index in
    the path. Past index 0, a member that is named like an id may too, since JSON spells a map as an
    object.
    """
    if step.name == STRUCT_TYPE:
        return False
    return step.kind != "member" or (depth > 0 and is_id_key(step.name))


def _id(found: Finding, depth: int) -> Label:
    """Return what a report calls the entity in which a difference lies, such as 7 for [UniqueID=7].

    `depth` is the index of the path's step that picks the entity. One that has no id or key is
    called by its path.
    """
    step = found.steps[depth]
    if step.kind == "item":
        return step.label if step.name else printed(found.steps[: depth + 1])
    is_number = step.name.isdecimal() and len(step.name) <= _LONGEST_NUMBER
    return int(step.name) if is_number else step.name
