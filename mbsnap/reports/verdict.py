"""The first lines of a report: what it comes to, and what it could not see."""

from typing import Any

from mbsnap.findings import Report
from mbsnap.wording import plural

_WORDS = {  # for no errors, and for errors
    "validate": ("Valid", "Invalid"),
    "inspect": ("No errors", "Invalid"),
    "diff": ("No errors", "Different"),
    "reconnect": ("Nothing lost", "State lost"),
    "schema diff": ("Old snapshots still load", "Old snapshots will not load as they were"),
    "schema generate": ("Up to date", "Stale"),
}


def verdict(report: Report) -> str:
    summary = report.summary
    totals = [
        plural(summary[f"{kind}s"], kind)
        for kind in ("error", "warning", "note")
        if summary[f"{kind}s"]
    ]
    totals += [f"{summary['hidden']:,} hidden"] * bool(summary["hidden"])
    return _headline(report, summary) + (f" ({', '.join(totals)})" if totals else "")


def _headline(report: Report, summary: dict[str, Any]) -> str:
    unread = any(one.rule == "unreadable" for one in report.findings)
    subject = report.files[0] if len(report.files) == 1 else ""
    if len(report.files) > 1:
        subject = (
            f"{summary['files_checked']:,} files checked, {summary['files_failed']:,} failed, "
            f"{summary['files_unreadable']:,} unreadable"
        )
    elif "server_file" in summary:
        subject += f" against {summary['server_file']}"
    if "first_divergent_frame" in summary:
        nothing = unread and not summary["frames_compared"]
        return "Could not run" if nothing else "Incomplete: " * unread + _timeline(summary)
    if unread:
        word = "Incomplete" if len(report.files) > 1 else "Could not run"
    elif report.command == "migrate":
        word = _migration(report, summary)
    elif report.command == "diff" and not report.findings and not summary["hidden"]:
        word = "Identical"
    elif report.command == "diff" and report.ok:
        word = "No errors" if report.findings else "No other differences"
    else:
        word = _WORDS.get(report.command, ("Done", "Failed"))[not report.ok]
    return f"{word}: {subject}" if subject else word


def _migration(report: Report, summary: dict[str, Any]) -> str:
    if summary.get("files_refused"):
        return "Not migrated" if len(report.files) == 1 else "Not all migrated"
    if not summary.get("files_changed"):
        return "Already current"
    count = f" {summary['files_changed']:,}" if len(report.files) > 1 else ""
    if summary.get("files_written"):
        return f"Migrated{count}"
    needed = any(one.rule == "needs-migration" for one in report.findings)
    return "Needs migration" if needed else f"Would migrate{count}"


def _timeline(summary: dict[str, Any]) -> str:
    first, last = summary["first_divergent_frame"], summary["last_matching_frame"]
    if first is None:
        return f"No divergence in {plural(summary['frames_compared'], 'frame')}"
    before = (
        "no earlier frame matches" if last is None else f"frame {last} is the last that matches"
    )
    return f"Diverges at frame {first}; {before}"


def remarks(report: Report) -> list[str]:
    """Sentences for the top of a report: the odd peer, the diagnosis, the caveats."""
    facts = report.facts
    lines = _peers(facts["groups"], facts["odd_one"]) if "groups" in facts else []
    several = len({entry.get("file") for entry in facts.get("diagnosis", ())}) > 1
    for entry in facts.get("diagnosis", ())[:10]:
        lines.append(f"Diagnosis: {entry['file'] + ': ' if several else ''}{entry['message']}")
    return lines + [f"Not fully seen: {caveat}" for caveat in facts.get("caveats", ())[:10]]


def _peers(groups: list[list[str]], odd: str | None) -> list[str]:
    """The server is the first of the first group."""
    if len(groups) == 1:
        return ["All clients agree with the server"] * (len(groups[0]) > 2)
    if odd == groups[0][0]:
        return ["All clients agree with each other against the server"]
    if odd:
        return [f"The odd one is {odd}; the other clients agree with the server"]
    return [f"Group {number}: {', '.join(group)}" for number, group in enumerate(groups, 1)]
