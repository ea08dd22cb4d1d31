"""--baseline: hides what an earlier JSON report already had."""

import json
import os
from collections import Counter
from functools import lru_cache
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.findings import Report
from mbsnap.formats.json_writer import strict
from mbsnap.formats.text import decode
from mbsnap.reports.json import as_object


@lru_cache(maxsize=1024)
def _same_file(file: str) -> str:
    return os.path.normcase(os.path.abspath(file.replace("\\", "/")))


def _identity(one: dict[str, Any]) -> tuple[Any, ...]:
    """Not the message, whose wording may change from one release to the next."""
    values = json.dumps(strict([one.get("client"), one.get("server"), one.get("frame")]))
    return one["rule"], _same_file(one["file"]), one["path"].lower(), values


def read_baseline(file: str) -> Counter[tuple[Any, ...]]:
    known: Counter[tuple[Any, ...]] = Counter()
    data = read_file(file)
    try:
        for one in json.loads(decode(data)[0])["findings"]:
            known[_identity(one)] += one.get("count", 1)
    except (ValueError, KeyError, TypeError, AttributeError, MbsnapError):
        raise MbsnapError(
            "the baseline is not a report; make one with --format json", file
        ) from None
    return known


def apply_baseline(report: Report, known: Counter[tuple[Any, ...]]) -> None:
    """A fault that has spread to more records is new. An unreadable file is never hidden."""
    new = []
    for one in report.findings:
        identity, count = _identity(as_object(one)), one.details.get("count", 1)
        if known[identity] >= count and one.rule != "unreadable":
            known[identity] -= count
        else:
            new.append(one)
    report.facts["baselined"] = len(report.findings) - len(new)
    report.hidden += report.facts["baselined"]
    report.findings = new
