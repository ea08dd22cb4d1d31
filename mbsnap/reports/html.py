"""One offline page: the files in page/, and the report as data for their script."""

import json
from base64 import b64encode
from collections.abc import Collection
from hashlib import sha256
from html import escape
from string import Template
from typing import Any

from mbsnap.findings import Report
from mbsnap.reports import page
from mbsnap.reports.escape import visible
from mbsnap.reports.inspection import describe_file
from mbsnap.reports.page_findings import Listing, file_verdicts, listing
from mbsnap.reports.page_scenes import Scenes, no_scene
from mbsnap.reports.page_timeline import timeline_data
from mbsnap.reports.verdict import remarks, verdict


def render(report: Report, failing: Collection[str]) -> str:
    shown = listing(report.findings, report)
    style, script = page.source("style.css"), page.script()
    lines = remarks(report)
    if report.command == "inspect" and "format" in report.facts:
        lines += describe_file(report.facts)
    data = json.dumps(_data(report, shown), separators=(",", ":"), allow_nan=False)
    html = Template(page.source("template.html")).substitute(
        command=report.command,
        gravest=shown.findings[0].severity if shown.findings else "note",
        verdict=escape(visible(verdict(report))),
        remarks="".join(f"<li>{escape(visible(line))}</li>" for line in lines),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=data.replace("<", "\\u003c"),  # so that no text can end the element
    )
    # ASCII survives a shell that re-encodes what it redirects.
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _data(report: Report, shown: Listing) -> dict[str, Any]:
    data: dict[str, Any] = {"findings": shown.rows}
    if len(report.files) > 1:
        data["files"] = file_verdicts(report)
    if "stills" in report.views:
        return data | timeline_data(report, shown)
    clients = report.views.get("clients", dict)()
    if not clients and "snapshots" in report.views:
        clients = {"": report.views["snapshots"]}
    scenes = Scenes(report, len(clients))
    made = [scenes.make(client, read, shown.findings) for client, read in clients.items()]
    return data | {"scenes": made or [no_scene(_why_no_snapshot(report))]}


def _why_no_snapshot(report: Report) -> str:
    if report.command not in ("diff", "inspect", "reconnect", "timeline", "validate"):
        return f"{report.command} does not draw one"
    if len(report.files) > 1:
        return f"this is a batch; run {report.command} on one of its files"
    return "a snapshot could not be read"


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
