"""The first lines of a report: what it comes to, and what it could not see."""

from typing import NamedTuple

from mbsnap.files import file_behind, frame_path
from mbsnap.findings import SEVERITIES
from mbsnap.reports import bugs
from mbsnap.reports.episodes import MOST_DIAGNOSES, capture_advice, reference_lines, stories
from mbsnap.reports.recording import recording_lines
from mbsnap.results.base import DiffResult, Result, SchemaDiffResult, WriteResult
from mbsnap.results.episodes import Episode
from mbsnap.results.inspection import RecordingResult
from mbsnap.results.timeline import TimelineResult
from mbsnap.results.triage import TriageResult
from mbsnap.wording import first_after, plural

_MOST_EARLY_ENDS = 3  # peers that a verdict names for stopping before the others
_MOST_CAVEATS = 10


class _Outcomes(NamedTuple):
    """The words with which one command's verdict begins."""

    passed: str
    passed_with_hidden: str
    failed: str


_OUTCOMES = {
    "validate": _Outcomes("Valid", "No other errors", "Invalid"),
    "inspect": _Outcomes("No errors", "No other errors", "Invalid"),
    "diff": _Outcomes("No errors", "No other differences", "Different"),
    "reconnect": _Outcomes("Nothing lost", "Nothing else lost", "State lost"),
    "schema diff": _Outcomes(
        "Old snapshots still load",
        "No new breaks; some are hidden",
        "Old snapshots will not load as they were",
    ),
    "schema generate": _Outcomes("Up to date", "No other findings", "Stale"),
}


def verdict(result: Result) -> str:
    """Return a report's first line, such as "Different: a.json against b.json (2 errors)".

    It sums up any command's outcome, and every format but JSON shows it.
    """
    if isinstance(result, TriageResult):
        # `triage` groups many matches' desyncs into bugs. Its headline counts those, so it needs no
        # totals.
        warning = "Incomplete" if result.unreadable else _warning(result)
        return _joined(warning, bugs.headline(result))
    if isinstance(result, TimelineResult):
        headline = _timeline_headline(result)
    else:
        headline = _joined(_outcome(result), _subject(result))
    totals = _totals(result)
    return f"{headline} ({', '.join(totals)})" if totals else headline


def _joined(*parts: str) -> str:
    """Join the parts of a report's first line with colons, and leave out any empty ones."""
    return ": ".join(filter(None, parts))


def _totals(result: Result) -> list[str]:
    """Return the counts that end a report's first line, such as "2 errors" and "5 hidden".

    Hidden findings are those that the user's settings excuse, and a handle is a peer's reference to
    an entity. A count of zero is left out.
    """
    counts = result.severities()
    totals = [plural(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
    if result.hidden:
        totals.append(f"{result.hidden:,} hidden")
    if isinstance(result, DiffResult) and result.dangling_handles:
        verb = "names" if result.dangling_handles == 1 else "name"
        totals.append(f"{plural(result.dangling_handles, 'handle')} {verb} no entity")
    return totals


def _warning(result: Result) -> str:
    """Return the words that begin a report if the run fails with no real fault, or else "".

    Either the only errors in its `result` say that some data went unchecked, or the user has made
    warnings fail it.
    """
    if result.is_only_unchecked and not isinstance(result, WriteResult):
        return "Not fully checked" if result.command == "validate" else "Not fully compared"
    return "Failed on warnings" if result.ok and result.failures else ""


def _outcome(result: Result) -> str:
    """Return the words that begin a report's first line, such as "Valid" or "Different".

    They depend on the command and on what it has found. `timeline` and `triage` word their own.
    """
    if result.unreadable:
        return "Incomplete" if len(result.files) > 1 else "Could not run"
    if isinstance(result, WriteResult) and (done := _what_was_written(result)):
        return _joined(_warning(result), done)
    # The run fails without a real fault: data went unchecked, or warnings count as failures.
    if warning := _warning(result):
        return warning
    outcomes = _OUTCOMES[result.command]
    if not result.ok:
        return outcomes.failed
    if result.command == "diff" and result.findings:
        return outcomes.passed  # there are other differences, though none is an error
    # The user's settings have hidden some findings, so the words must claim less.
    if result.hidden:
        return outcomes.passed_with_hidden
    if isinstance(result, SchemaDiffResult) and result.upgraded:
        return "Old snapshots load once migrated from {} to {}".format(*result.upgraded)
    return "Identical" if result.command == "diff" else outcomes.passed


def _subject(result: Result) -> str:
    """Return what a report's first line is about: a file or a pair by name, or counts of files.

    It follows the outcome, as "a.json against b.json" follows "Different".
    """
    if len(result.files) > 1:
        failed, unreadable = result.bad_files()
        noun = "snapshots" if any(map(frame_path, result.files)) else "files"
        return f"{len(result.files):,} {noun} checked, {failed:,} failed, {unreadable:,} unreadable"
    file = result.files[0] if result.files else ""
    if isinstance(result, DiffResult) and result.server_file:
        return f"{file} against {result.server_namesake or result.server_file}"
    return file


def _what_was_written(result: WriteResult) -> str:
    """Return the first words of the report of a command that writes files, such as "Migrated 3".

    `result` counts the files that needed a change, were written and were refused. The command is
    `edit`, `migrate`, which updates old snapshots, or `schema generate`. If the last wrote nothing,
    this is "", and the caller says how its check went.
    """
    if result.command == "edit":
        return "Edited" if result.changed else "Nothing to change"
    if result.command != "migrate":
        return "Written" if result.written else ""
    if result.refused:
        is_one_file = len(set(map(file_behind, result.files))) == 1  # though of many snapshots
        return "Not migrated" if is_one_file else "Not all migrated"
    if not result.changed:
        return "Already current"
    count = f" {result.changed:,}" if len(result.files) > 1 else ""
    if result.written:
        return f"Migrated{count}"
    # Nothing was written, so this run was either a check or a dry run.
    is_a_check = any(found.rule == "needs-migration" for found in result.findings)
    return "Needs migration" if is_a_check else f"Would migrate{count}"


def _timeline_headline(result: TimelineResult) -> str:
    """Return the first line of `timeline`'s report, without the counts that end it.

    It says in which frame a client first differs from the server, or that none does. A warning
    comes before that if the run was incomplete.
    """
    if result.unreadable and not result.frames:
        return "Could not run"
    warning = "Incomplete" if result.unreadable else _warning(result)
    return _joined(warning, _divergence(result) if result.episodes else _agreement(result))


def _agreement(result: TimelineResult) -> str:
    """Return the headline for a timeline in which no client differs: "No divergence in 90 frames".

    All that limits this claim follows, so that it is not trusted too far: peers that end early,
    frames not compared, members that checksums cannot judge, and unlike struct layouts.
    """
    divergence = "new divergence" if result.baselined else "divergence"
    parts = [f"No {divergence} in {plural(result.frames_compared, 'frame')}"]
    ends = [f"{peer} ends early, at frame {end}" for peer, end in result.early_ends.items()]
    parts += ends[:_MOST_EARLY_ENDS]
    if skipped := result.frames_not_compared:
        parts.append(f"{plural(skipped, 'frame')} {'was' if skipped == 1 else 'were'} not compared")
    if result.unjudged:
        parts.append(f"sums cannot judge {plural(result.unjudged, 'member')}")
    if any(found.rule == "layout-differs" for found in result.failures):
        parts.append("the peers' layouts differ")
    return "; ".join(parts)


def _divergence(result: TimelineResult) -> str:
    """Return the headline for a timeline in which a client differs: "Diverges at frame 7; ...".

    If that first desync heals and a later one lasts, it names both. Otherwise it goes on to the
    last frame that matches, and says if the user's baseline, a file of accepted findings, hid any
    up to there.
    """
    # The earliest desync, and the earliest that lasts if any does.
    first, lead = result.episodes[0], result.lead_first[0]
    if first.first_frame < lead.first_frame:
        return (
            f"Diverges at {_start_of(first)} and heals; "
            f"the first lasting divergence is at {_start_of(lead)}"
        )
    text = f"Diverges at {_start_of(lead)}; {_what_matches_before(lead)}"
    known_from = result.first_baselined_frame
    if known_from is not None and known_from <= lead.first_frame:
        return f"{text}, but for known faults"
    return text


def _start_of(episode: Episode) -> str:
    """Return where a desync begins, for a headline: "frame 7, first after Physics".

    `episode` is that desync, a run of frames in which one client differs from the server. "Physics"
    is the checkpoint, a named point in the tick, that first differs. There may be none.
    """
    return f"frame {episode.first_frame}{first_after(episode.checkpoint)}"


def _what_matches_before(episode: Episode) -> str:
    """Return a headline's clause on how far back a desync's cause can lie.

    An example is "frame 6 is the last that matches". `episode` is the desync, a run of frames in
    which one client differs from the server. For a brief one, the clause also names the frame in
    which the client agrees again.
    """
    # The frames after `matched_at` have only checksums, which cannot tell whether they agree.
    if episode.may_begin_earlier:
        since = "the start" if episode.matched_at is None else f"frame {episode.matched_at + 1}"
        return f"it may have begun as early as {since}"
    if episode.matched_at is None:
        return "no earlier frame matches"
    if episode.is_lasting or episode.healed_at is None:
        return f"frame {episode.matched_at} is the last that matches"
    return f"frame {episode.matched_at} matches, and so does {episode.healed_at}"


def remarks(result: Result) -> list[str]:
    """Return the sentences that follow a report's first line, in every format but JSON.

    Depending on the command, they give the likely causes of a desync, how each peer or match fares,
    or what a recording holds. Caveats on data that was not fully seen come last.
    """
    lines = []
    if isinstance(result, TimelineResult):
        lines = _timeline_remarks(result)
    elif isinstance(result, TriageResult):
        lines = list(bugs.remarks(result))
    elif isinstance(result, RecordingResult):
        lines = list(recording_lines(result))
    elif isinstance(result, DiffResult):
        lines = [*_who_agrees(result), *_diagnosis_lines(result)]
    caveats = result.caveats or []
    return lines + [f"Not fully seen: {caveat}" for caveat in caveats[:_MOST_CAVEATS]]


def _timeline_remarks(result: TimelineResult) -> list[str]:
    """Return the sentences that follow the first line of `timeline`'s report.

    As far as they apply, they say which peer stood in for the server, the likely causes, when each
    client differs, which peers agree with each other, and which frames to save next time.
    """
    lines = [*reference_lines(result), *stories(result)]
    # If clients desync at different times, who agrees with whom in one frame would mislead.
    begin_together = len({episode.first_frame for episode in result.episodes}) == 1
    # `groups` has the peers that agree with each other, and `followed` all the clients.
    grouped_peers = sum(map(len, result.groups or []))
    has_every_client = grouped_peers > len(result.followed)  # and the server
    if begin_together and has_every_client:
        lines += _who_agrees(result, when=f" in frame {result.first_divergent_frame}")
    return lines + capture_advice(result)


def _diagnosis_lines(result: DiffResult) -> list[str]:
    """Return a report line for each diagnosis, or likely cause, of the differences in a diff.

    If several clients were compared, each line names the file of the one that it is about.
    """
    diagnoses = result.diagnoses or []
    clients = {*result.files, *(diagnosis.file for diagnosis in diagnoses if diagnosis.file)}
    shown = diagnoses[:MOST_DIAGNOSES]
    if len(clients) > 1:
        return [f"Diagnosis: {diagnosis.file}: {diagnosis.message}" for diagnosis in shown]
    return [f"Diagnosis: {diagnosis.message}" for diagnosis in shown]


def _who_agrees(result: DiffResult, when: str = "") -> list[str]:
    """Return a report's sentences on which peers agree with each other, to show who is at fault.

    `result.groups` lists those that agree, with the server first. There is no sentence if that is
    unknown, or if a lone client agrees. `when` ends each sentence, as " in frame 7" does.
    """
    if not result.groups:
        return []
    (server, *loyal_clients), *other_groups = result.groups
    ending = f"{when} (of those that could be read)" if result.unreadable else when
    if not other_groups:
        return [f"All clients agree with the server{ending}"] if len(loyal_clients) > 1 else []
    if result.odd_one == server:
        return [f"All clients agree with each other against the server{ending}"]
    if odd := result.odd_one:
        return [f"The odd one is {odd}; the other clients agree with the server{ending}"]
    lines = [f"The server agrees with {', '.join(loyal_clients) or 'no client'}{ending}"]
    for group in other_groups:
        if len(group) > 1:
            lines.append(f"{', '.join(group)} agree with each other{when}")
    if alone := [group[0] for group in other_groups if len(group) == 1]:
        lines.append(f"No other peer agrees with {' or with '.join(alone)}{when}")
    return lines
