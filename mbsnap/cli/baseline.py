"""--baseline: hides what an earlier JSON report already had."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.findings import Finding
from mbsnap.formats.text import decode
from mbsnap.reports.json import as_object
from mbsnap.results.triage import Bug
from mbsnap.values.canonical import strict

_VALUES = ("client", "server", "found", "old", "new", "frame", "evidence")
_POSITION = re.compile(r"\[\d+]")


@lru_cache(maxsize=1024)
def _same_file(file: str, folder: str) -> str:
    return os.path.normcase(os.path.normpath(os.path.join(folder, file.replace("\\", "/"))))


def _identity(one: dict[str, Any]) -> tuple[Any, ...]:
    """Not the message, whose wording may change from one release to the next."""
    sides = [side for side in ("client", "server") if side in one]
    if len(sides) == 1 and isinstance(one[sides[0]], dict) and "count" not in one:
        one = one | {sides[0]: None}  # a record on one side only is known by its id or digest
    values = json.dumps(strict([one.get(key) for key in _VALUES]))
    return one["rule"], _same_file(one["file"], os.getcwd()), one["path"].lower(), values


def _identities(one: Finding) -> Iterator[tuple[Any, ...]]:
    yield _identity(found := as_object(one))
    yield _identity(found | {"evidence": None})  # which the first release did not record
    if one.rule.startswith("only-on-") and "count" in one.details:
        # The first release counted absent members together, and gave no values of structs.
        for path in (one.path, one.member):
            yield _identity({"rule": one.rule, "file": one.file, "path": path})


def _itemized_lists(findings: list[dict[str, Any]]) -> frozenset[str]:
    """Up to the second release, a list in another order gave findings at its items."""
    paths = [one["path"].lower() for one in findings]
    lists = {path[: step.start()] for path in paths for step in _POSITION.finditer(path)}
    permuted = (one for one in findings if "displaced" in (one.get("evidence") or ()))
    return frozenset(lists - {one["path"].lower() for one in permuted})


def _report(file: str) -> Any:
    data = read_file(file)
    try:
        return json.loads(decode(data)[0])
    except (ValueError, MbsnapError) as error:
        cause = f"the baseline is not a report in JSON ({error}); make one with --format json"
        raise MbsnapError(cause, file) from None


def known_bugs(file: str) -> list[Bug]:
    """Those of an earlier triage. Its findings lack the ones that it knew in its turn."""
    report = _report(file)
    try:
        return [_bug(**one) for one in report["summary"]["bugs"]]
    except (KeyError, TypeError):
        cause = "the baseline has no summary.bugs; make one with `mbsnap triage --format json`"
        raise MbsnapError(cause, file) from None


def _bug(id: str, diagnosis: str | None = None, **more: object) -> Bug:
    root, qualifier, checkpoint = (
        str(more.get(key, "")) for key in ("root", "qualifier", "checkpoint")
    )
    is_healed = more.get("healed") is True
    return Bug(str(id), diagnosis, root, qualifier, checkpoint, is_known=True, is_healed=is_healed)


class Baseline:
    def __init__(self, file: str) -> None:
        self._known: Counter[tuple[Any, ...]] = Counter()
        self._places: dict[tuple[Any, ...], set[str]] = defaultdict(set)  # where all are named
        report = _report(file)
        try:
            self.itemized = _itemized_lists(findings := report["findings"])
            for one in findings:
                self._known[_identity(one)] += one.get("count", 1)
                if len(one.get("places", ())) == one.get("count"):
                    self._places[_identity(one)].update(map(str.lower, one["places"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            cause = "the baseline is not a report; make one with --format json"
            raise MbsnapError(cause, file) from None

    def new(self, findings: list[Finding]) -> list[Finding]:
        """Each old finding excuses one. A fault that has spread to more records is new."""
        new = []
        for one in findings:
            count, places = (
                one.details.get("count", 1),
                set(map(str.lower, one.details.get("places", ()))),
            )
            excuses = (key for key in _identities(one) if places <= self._places.get(key, places))
            if known := next((key for key in excuses if self._known[key] >= count), None):
                self._known[known] -= count
            else:
                new.append(one)
        return new
