"""The first lines of a report: what it comes to, and what it could not see."""

from typing import NamedTuple

from mbsnap.findings import SEVERITIES
from mbsnap.reports import bugs
from mbsnap.reports.episodes import capture_advice, reference_lines, stories
from mbsnap.reports.recording import recording_lines
from mbsnap.results.base import DiffResult, Result, WriteResult
from mbsnap.results.inspection import RecordingResult
from mbsnap.results.timeline import TimelineResult
from mbsnap.results.triage import TriageResult
from mbsnap.wording import first_after, plural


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


def verdict(result: Result) -> str:
    if isinstance(result, TriageResult):  # whose findings are what its words count
        return _headline(result)
    counts = result.severities()
    totals = [plural(counts[kind], kind) for kind in SEVERITIES if counts[kind]]
    if result.hidden:
        totals.append(f"{result.hidden:,} hidden")
    if isinstance(result, DiffResult) and (dangling := result.dangling_handles):
        totals.append(
            f"{plural(dangling, 'handle')} {'names' if dangling == 1 else 'name'} no entity"
        )
    return _headline(result) + (f" ({', '.join(totals)})" if totals else "")


def _headline(result: Result) -> str:
    lead = "Failed on warnings: " if result.ok and result.failures else ""
    if result.is_only_unchecked and not isinstance(result, WriteResult):
        lead = "Not fully compared: " if result.command != "validate" else "Not fully checked: "
    if isinstance(result, TimelineResult):
        if result.unreadable:
            return f"Incomplete: {_timeline(result)}" if result.frames else "Could not run"
        return lead + _timeline(result)
    if isinstance(result, TriageResult):
        return ("Incomplete: " if result.unreadable else lead) + bugs.headline(result)
    if result.unreadable:
        word = "Incomplete" if len(result.files) > 1 else "Could not run"
    elif isinstance(result, WriteResult) and (done := _written(result)):
        word = lead + done
    else:
        word = lead.removesuffix(": ") or _word(result)
    subject = _subject(result)
    return f"{word}: {subject}" if subject else word


def _word(result: Result) -> str:
    words = _WORDS[result.command]
    if not result.ok:
        return words.failed
    if result.command == "diff" and (result.findings or not result.hidden):
        return words.passed if result.findings else "Identical"
    return words.passed_with_hidden if result.hidden else words.passed


def _subject(result: Result) -> str:
    if len(result.files) > 1:
        failed, unreadable = result.bad_files()
        return f"{len(result.files):,} files checked, {failed:,} failed, {unreadable:,} unreadable"
    server = result.server_file if isinstance(result, DiffResult) else None
    return "".join(result.files) + (f" against {server}" if server else "")


def _written(result: WriteResult) -> str:
    if result.command == "edit":
        return "Edited" if result.changed else "Nothing to change"
    if result.command != "migrate":
        return "Written" if result.written else ""
    if result.refused:
        return "Not migrated" if len(result.files) == 1 else "Not all migrated"
    if not result.changed:
        return "Already current"
    count = f" {result.changed:,}" if len(result.files) > 1 else ""
    if result.written:
        return f"Migrated{count}"
    needed = any(one.rule == "needs-migration" for one in result.findings)
    return "Needs migration" if needed else f"Would migrate{count}"


def _timeline(result: TimelineResult) -> str:
    new = "new " if result.baselined else ""
    if not result.episodes:
        parts = [f"No {new}divergence in {plural(result.frames_compared, 'frame')}"]
        ends = [f"{peer} ends early, at frame {end}" for peer, end in result.early_ends.items()]
        parts += ends[:3]
        if left := result.frames_not_compared:
            parts.append(f"{plural(left, 'frame')} {'was' if left == 1 else 'were'} not compared")
        if result.unjudged:
            parts.append(f"sums cannot judge {plural(result.unjudged, 'member')}")
        if any(one.rule == "layout-differs" for one in result.failures):
            parts.append("the peers' layouts differ")
        return "; ".join(parts)
    lead = result.lead_first[0]
    where = f"frame {lead.first_frame}{first_after(lead.checkpoint)}"
    if (first := result.episodes[0]).first_frame < lead.first_frame:
        blip = f"frame {first.first_frame}{first_after(first.checkpoint)}"
        return f"Diverges at {blip} and heals; the first lasting divergence is at {where}"
    if lead.may_begin_earlier:
        since = "the start" if lead.matched_at is None else f"frame {lead.matched_at + 1}"
        before = f"it may have begun as early as {since}"
    elif lead.matched_at is None:
        before = "no earlier frame matches"
    elif lead.is_lasting or lead.healed_at is None:
        before = f"frame {lead.matched_at} is the last that matches"
    else:
        before = f"frame {lead.matched_at} matches, and so does {lead.healed_at}"
    return f"Diverges at {where}; {before}" + (", but for known faults" if new else "")


def remarks(result: Result) -> list[str]:
    """Sentences for the top of a report: the diagnosis, how each peer fares, the caveats."""
    lines = []
    if isinstance(result, TimelineResult):
        lines = [*reference_lines(result), *stories(result)]
        # Of clients that part at different times, one frame's groups would mislead.
        starts = {one.first_frame for one in result.episodes}
        if (
            result.groups
            and len(starts) == 1
            and sum(map(len, result.groups)) > len(result.followed)
        ):
            lines += _peers(result.groups, result, f" in frame {result.first_divergent_frame}")
        lines += capture_advice(result)
    elif isinstance(result, TriageResult):
        lines = list(bugs.remarks(result))
    elif isinstance(result, RecordingResult):
        lines = list(recording_lines(result))
    elif isinstance(result, DiffResult):
        lines = _peers(result.groups, result) if result.groups else []
        diagnoses = result.diagnoses or []
        several = len({*result.files, *(one.file for one in diagnoses if one.file)}) > 1
        for one in diagnoses[:10]:
            lines.append(f"Diagnosis: {one.file + ': ' if several else ''}{one.message}")
    return lines + [f"Not fully seen: {caveat}" for caveat in (result.caveats or [])[:10]]


def _peers(groups: list[list[str]], result: DiffResult, when: str = "") -> list[str]:
    """The server is the first of the first group."""
    odd, rest = result.odd_one, when + " (of those that could be read)" * bool(result.unreadable)
    if len(groups) == 1:
        return [f"All clients agree with the server{rest}"] if len(groups[0]) > 2 else []
    if odd == groups[0][0]:
        return [f"All clients agree with each other against the server{rest}"]
    if odd:
        return [f"The odd one is {odd}; the other clients agree with the server{rest}"]
    (_, *loyal), *others = groups
    lines = [f"The server agrees with {', '.join(loyal) or 'no client'}{rest}"]
    lines += [f"{', '.join(one)} agree with each other{when}" for one in others if one[1:]]
    alone = [one[0] for one in others if not one[1:]]
    return lines + [f"No other peer agrees with {' or with '.join(alone)}{when}"] * bool(alone)
