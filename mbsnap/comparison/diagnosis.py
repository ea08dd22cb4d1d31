"""Says what kind of fault a diff shows, for any structs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.findings import Finding
from mbsnap.wording import plural

FEW_ULPS = 16
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLOCK = re.compile(r"(?:sim|server|current)?(?:tick|frame)s?(?:count|number|num|index|id)?")
_NOT_A_CLOCK = {"rate", "time", "ms", "interval", "delta", "per", "budget"}


class Diagnosis(NamedTuple):
    id: str
    amount: int
    message: str

    def as_object(self) -> dict[str, object]:
        return {"id": self.id, "count": self.amount, "message": self.message}


def diagnose(findings: list[Finding]) -> Iterator[Diagnosis]:
    errors = [one for one in findings if one.severity == "error"]
    if clocks := [one for one in errors if _is_clock(one)]:
        which = f"{clocks[0].path} differs ({clocks[0].message})"
        yield Diagnosis(
            "different-frames", len(clocks), f"{which}, so the files may not be comparable"
        )
    ulps = [one.details.get("ulps", 0) for one in errors]
    if ulps and min(ulps) >= 1 and max(ulps) <= FEW_ULPS:
        amount = f"{plural(len(ulps), 'value')} off by at most {plural(max(ulps), 'ULP')}"
        yield Diagnosis("float-drift", len(ulps), f"only float drift: {amount}")
    if not errors and (count := sum(one.rule == "reordered" for one in findings)):
        message = f"only order: {plural(count, 'list')} with the same items in another order"
        yield Diagnosis("order-only", count, message)


def _is_clock(found: Finding) -> bool:
    for step in found.steps:
        if step.kind != "member":
            return False
    if found.rule != "changed" or not found.steps or isinstance(found.details.get("client"), bool):
        return False
    words = set(map(str.lower, _WORDS.findall(found.steps[-1].name)))
    return any(map(_CLOCK.fullmatch, words)) and not words & _NOT_A_CLOCK
