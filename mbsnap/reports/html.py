"""One offline page: the files in page/, and the report as data for their script."""

import json
from base64 import b64encode
from collections.abc import Collection
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from mbsnap.findings import Finding, Report
from mbsnap.massbattle.scene import scene
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import described, gravest_first
from mbsnap.reports.inspection import describe_file
from mbsnap.reports.verdict import remarks, verdict

_SCRIPTS = ("dom", "findings", "drawing", "map", "agent", "merges", "timeline", "main")


def render(report: Report, failing: Collection[str]) -> str:
    findings = gravest_first(report.findings)
    style, script = _source("style.css"), "\n".join(_source(f"{name}.js") for name in _SCRIPTS)
    lines = remarks(report)
    if report.command == "inspect" and "format" in report.facts:
        lines += describe_file(report.facts)
    data = json.dumps(_data(report, findings), separators=(",", ":"), allow_nan=False)
    page = Template(_source("template.html")).substitute(
        command=report.command,
        gravest=findings[0].severity if findings else "note",
        verdict=escape(visible(verdict(report))),
        remarks="".join(f"<li>{escape(visible(line))}</li>" for line in lines),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=data.replace("<", "\\u003c"),  # so that no text can end the element
    )
    # ASCII survives a shell that re-encodes what it redirects.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _data(report: Report, findings: list[Finding]) -> dict[str, Any]:
    data: dict[str, Any] = {"findings": [_row(one, report) for one in findings]}
    if "snapshots" in report.views:
        snapshots = report.views["snapshots"]()
        names = ["after", "before"] if report.command == "reconnect" else ["client", "server"]
        data["sides"] = [
            {"name": name if len(snapshots) == 2 else "", "file": visible(snapshot.file)}
            for name, snapshot in zip(names, snapshots, strict=False)
        ]
        data |= scene(snapshots, findings)
    if "frames" in report.sections:
        frames = report.sections["frames"]()
        data["frames"] = [[str(row["frame"]), row["differences"]] for row in frames]
    return data


def _row(one: Finding, report: Report) -> list[str]:
    """The file is left out when the verdict names it."""
    file = "" if [one.file] == report.files else one.file
    if "line" in one.details:
        file = f"{one.file}:{one.details['line']}"
    return [one.severity, one.rule, visible(file), visible(one.path), visible(described(one))]


def _source(name: str) -> str:
    return (files("mbsnap.reports") / "page" / name).read_text("ascii")


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
