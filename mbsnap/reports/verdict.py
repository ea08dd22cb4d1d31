"""The first lines of a report: what it comes to, and what it could not see."""

from typing import Any, NamedTuple

from mbsnap.findings import Report
from mbsnap.wording import plural


class _Words(NamedTuple):
    passed: str
    passed_with_hidden: str
    failed: str


_WORDS = {
    "validate": _Words("Valid", "No other errors", "Invalid"),
    "inspect": _Words("No errors", "No other errors", "Invalid"),
    "diff": _Words("No errors", "No other differences", "Different"),
    "reconnect": _Words("Nothing lost", "Nothing else lost", "State lost"),
    "schema diff": _Words(
        "Old snapshots still load",
        "No new breaks; some are hidden",
        "Old snapshots will not load as they were",
    ),
    "schema generate": _Words("Up to date", "No other findings", "Stale"),
}


def verdict(report: Report) -> str:
    summary = report.summary
    kinds = (kind for kind in ("error", "warning", "note") if summary[f"{kind}s"])
    totals = [plural(summary[f"{kind}s"], kind) for kind in kinds]
    if summary["hidden"]:
        totals.append(f"{summary['hidden']:,} hidden")
    if dangling := summary.get("dangling_handles"):
        totals.append(
            f"{plural(dangling, 'handle')} {'names' if dangling == 1 else 'name'} no entity"
        )
    return _headline(report, summary) + (f" ({', '.join(totals)})" if totals else "")


def _headline(report: Report, summary: dict[str, Any]) -> str:
    unread = any(one.rule == "unreadable" for one in report.findings)
    on_warnings = report.ok and bool(report.failures)
    if "first_divergent_frame" in summary:
        if unread:
            return (
                f"Incomplete: {_timeline(summary)}"
                if summary["frames_compared"]
                else "Could not run"
            )
        return f"Failed on warnings: {_timeline(summary)}" if on_warnings else _timeline(summary)
    if unread:
        word = "Incomplete" if len(report.files) > 1 else "Could not run"
    elif report.command == "edit":
        word = "Edited" if summary["files_changed"] else "Nothing to change"
        word = f"Failed on warnings: {word}" if on_warnings else word
    elif report.command == "migrate" or summary.get("files_written"):
        done = _migration(report, summary) if report.command == "migrate" else "Written"
        word = f"Failed on warnings: {done}" if on_warnings else done
    else:
        word = "Failed on warnings" if on_warnings else _word(report)
    subject = _subject(report, summary)
    return f"{word}: {subject}" if subject else word


def _word(report: Report) -> str:
    words = _WORDS[report.command]
    if not report.ok:
        return words.failed
    if report.command == "diff" and (report.findings or not report.hidden):
        return words.passed if report.findings else "Identical"
    return words.passed_with_hidden if report.hidden else words.passed


def _subject(report: Report, summary: dict[str, Any]) -> str:
    if len(report.files) > 1:
        return (
            f"{summary['files_checked']:,} files checked, {summary['files_failed']:,} failed, "
            f"{summary['files_unreadable']:,} unreadable"
        )
    against = f" against {summary['server_file']}" if "server_file" in summary else ""
    return "".join(report.files) + against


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
    new = "new " if summary.get("baselined") else ""
    if first is None:
        compared, left = plural(summary["frames_compared"], "frame"), summary["frames_not_compared"]
        ends = [
            f"{folder} ends early, at frame {frame}"
            for folder, frame in summary["early_ends"].items()
        ]
        gaps = (
            [f"{plural(left, 'frame')} {'was' if left == 1 else 'were'} not compared"]
            if left
            else []
        )
        return "; ".join([f"No {new}divergence in {compared}", *ends[:3], *gaps])
    before = (
        "no earlier frame matches" if last is None else f"frame {last} is the last that matches"
    )
    return f"Diverges at frame {first}; {before}" + (", but for known faults" if new else "")


def remarks(report: Report) -> list[str]:
    """Sentences for the top of a report: the odd peer, the diagnosis, the caveats."""
    facts = report.facts
    lines = _peers(facts["groups"], facts["odd_one"]) if "groups" in facts else []
    if len(lines) == 1 and any(one.rule == "unreadable" for one in report.findings):
        lines[0] += " (of those that could be read)"
    several = (
        len({*report.files, *(one["file"] for one in facts.get("diagnosis", ()) if "file" in one)})
        > 1
    )
    for entry in facts.get("diagnosis", ())[:10]:
        lines.append(f"Diagnosis: {entry['file'] + ': ' if several else ''}{entry['message']}")
    if "recapture" in facts:
        span = "frames {} to {}".format(*facts["recapture"])
        lines.append(f"The dumps are sparse; capture {span} again to find the first that differs")
    return lines + [f"Not fully seen: {caveat}" for caveat in facts.get("caveats", ())[:10]]


def _peers(groups: list[list[str]], odd: str | None) -> list[str]:
    """The server is the first of the first group."""
    if len(groups) == 1:
        return ["All clients agree with the server"] if len(groups[0]) > 2 else []
    if odd == groups[0][0]:
        return ["All clients agree with each other against the server"]
    if odd:
        return [f"The odd one is {odd}; the other clients agree with the server"]
    return [f"Group {number}: {', '.join(group)}" for number, group in enumerate(groups, 1)]
