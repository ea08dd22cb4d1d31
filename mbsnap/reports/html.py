"""One offline page: the files in page/, and the report as data for their script."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from string import Template
from typing import Any

from mbsnap.findings import SEVERITIES
from mbsnap.reports import page
from mbsnap.reports.episodes import stories
from mbsnap.reports.escape import visible
from mbsnap.reports.inspection import describe_file
from mbsnap.reports.page_findings import file_verdicts, listing
from mbsnap.reports.page_scenes import Scenes, no_scene
from mbsnap.reports.page_stories import triage_data
from mbsnap.reports.page_timeline import timeline_data
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result
from mbsnap.results.inspection import InspectResult
from mbsnap.results.timeline import TimelineResult
from mbsnap.results.triage import TriageResult
from mbsnap.settings.run import Settings

_TOLD = ' class="told"'


def render(result: Result, settings: Settings) -> str:
    style, script = page.source("style.css"), page.script()
    lines = remarks(result)
    if isinstance(result, InspectResult):
        lines += describe_file(result)
    told = stories(result) if isinstance(result, TimelineResult) else []  # by the lanes too
    items = (f"<li{_TOLD * (line in told)}>{escape(visible(line))}</li>" for line in lines)
    data = json.dumps(_data(result, settings), separators=(",", ":"), allow_nan=False)
    counts = result.severities()
    html = Template(page.source("template.html")).substitute(
        command=result.command,
        gravest=next((one for one in SEVERITIES if counts[one]), "note"),
        verdict=escape(visible(verdict(result))),
        remarks="".join(items),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=data.replace("<", "\\u003c"),  # so that no text can end the element
    )
    # ASCII survives a shell that re-encodes what it redirects.
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _data(result: Result, settings: Settings) -> dict[str, Any]:
    if isinstance(result, TimelineResult):
        return timeline_data(result, settings)
    if isinstance(result, TriageResult):
        return triage_data(result, settings)
    shown = listing(result.findings, result)
    data: dict[str, Any] = {"findings": shown.rows}
    if len(result.files) > 1:
        data["files"] = file_verdicts(result)
    scenes = Scenes(result, settings, len(result.drawn))
    made = [scenes.make(client, read, shown.findings) for client, read in result.drawn.items()]
    return data | {"scenes": made or [no_scene(_why_no_snapshot(result))]}


def _why_no_snapshot(result: Result) -> str:
    if result.command not in ("diff", "inspect", "reconnect", "validate"):
        return f"{result.command} does not draw one"
    if len(result.files) > 1:
        return f"this is a batch; run {result.command} on one of its files"
    return "a snapshot could not be read"


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
