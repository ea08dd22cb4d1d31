"""One offline page: a template, styles and a script, with the report as data for that script."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from string import Template

from mbsnap.findings import SEVERITIES
from mbsnap.reports.circumstances import fact_lines
from mbsnap.reports.episodes import stories
from mbsnap.reports.escape import visible
from mbsnap.reports.inspection import describe_file
from mbsnap.reports.next_step import lines_to_paste, step_to_share
from mbsnap.reports.page.bundle import browser_file, joined_script
from mbsnap.reports.page.report_data import report_data
from mbsnap.reports.recording import recording_lines
from mbsnap.reports.upgrade_advice import advice_of
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result
from mbsnap.results.inspection import InspectResult, RecordingResult
from mbsnap.results.timeline import TimelineResult
from mbsnap.settings.run import Settings


def render(result: Result, settings: Settings) -> str:
    """Return a command's result as one HTML page that works offline, for --format html.

    The settings say how to read and pair the snapshots, whose entities the page draws on maps.
    """
    style, script = browser_file("style.css"), joined_script()
    data = json.dumps(report_data(result, settings), separators=(",", ":"), allow_nan=False)
    counts = result.severities()
    html = Template(browser_file("template.html")).substitute(
        command=result.command,
        gravest=next((severity for severity in SEVERITIES if counts[severity]), "note"),
        verdict=escape(visible(verdict(result))),
        remarks=_remark_items(result),
        upgrade=_upgrade_section(result),
        next_step=_next_step_section(result),
        style=style,
        style_hash=_policy_hash(style),
        script=script,
        script_hash=_policy_hash(script),
        data=data.replace("<", "\\u003c"),  # so that no text can end the element
    )
    # ASCII survives a shell that re-encodes what it redirects.
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _remark_items(result: Result) -> str:
    """Return the sentences below the HTML page's headline as <li> elements.

    They remark on the command's `result`, as with a desync's likely cause, and show without a
    script. Those that the page tells again further down have the class "told", by which the script
    hides them here.
    """
    lines = remarks(result)
    if isinstance(result, InspectResult):
        lines += describe_file(result)
    told_below = _told_below(result)
    items = []
    for line in lines:
        attributes = ' class="told"' if line in told_below else ""
        items.append(f"<li{attributes}>{escape(visible(line))}</li>")
    return "".join(items)


def _told_below(result: Result) -> set[str]:
    """Return the remarks on a result that the page's cards tell in their own way.

    A timeline's cards tell each episode, and a recording's what it holds. The facts in which the
    peers differ are in no card, since they bear on every frame.
    """
    if isinstance(result, RecordingResult):
        return set(recording_lines(result))
    if not isinstance(result, TimelineResult):
        return set()
    told = set(stories(result))
    for episode in result.episodes:
        # A lone client is just called "client".
        told.difference_update(fact_lines(episode), fact_lines(episode, episode.client))
    return told


def _upgrade_section(result: Result) -> str:
    """Return the HTML of the advice on upgrades that `schema diff` gives, or "" if it has none."""
    advice, toml = advice_of(result)
    if not toml:
        return f"<p>{escape(visible(advice))}</p>" if advice else ""
    text = escape("\n".join(map(visible, toml)))
    return f"<details><summary>{escape(advice)}</summary><pre>{text}</pre></details>"


def _next_step_section(result: Result) -> str:
    """Return the HTML that says what to do next about a recorded fault, or "" if nothing is known.

    Pages get shared, so a recording goes by the path that the user gave, and not its absolute one.
    """
    step = step_to_share(result)
    if not step:
        return ""
    parts = [f"<h2>Next: {escape(visible(step.message))}</h2>"]
    if statements := lines_to_paste(step):
        code = escape("\n".join(map(visible, statements)))
        parts.append(f"<pre><code>{code}</code></pre>")
    parts += (f"<p>{escape(visible(remark))}</p>" for remark in step.remarks)
    return f'<div id="next-step">{"".join(parts)}</div>'


def _policy_hash(source: str) -> str:
    """Return the hash by which the HTML page's content security policy allows a style or a script.

    `source` is the text of that inline element. The browser refuses any that has no such hash.
    """
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
