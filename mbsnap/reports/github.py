"""GitHub Actions annotations."""

import os

from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import described, gravest_first
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result
from mbsnap.wording import plural

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST = 1000
_DATA = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_PROPERTY = _DATA | {ord(":"): "%3A", ord(","): "%2C"}


def render(result: Result) -> str:
    lines = list(map(_annotation, gravest_first(result.findings)[:_MOST]))
    if len(result.findings) > _MOST:
        lines.append(
            f"{plural(len(result.findings) - _MOST, 'more finding')}; --format json lists all"
        )
    return "".join(
        f"{line}\n" for line in [*lines, *map(visible, [verdict(result), *remarks(result)])]
    )


def _annotation(one: Finding) -> str:
    properties = {
        "file": one.file.replace(os.sep, "/"),
        "line": one.details.get("line"),
        "title": one.rule,
    }
    listed = ",".join(
        f"{key}={visible(str(value).translate(_PROPERTY))}"
        for key, value in properties.items()
        if value
    )
    message = f"{one.path}{': ' * bool(one.path)}{described(one)}"
    return f"::{_LEVELS[one.severity]} {listed}::{visible(message.translate(_DATA))}"
