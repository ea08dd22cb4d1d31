"""The triage command: from many matches to the few bugs behind them."""

import gc
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import islice

from mbsnap.commands.timeline import open_match, scan_whole_match
from mbsnap.comparison.divergence import each_member_in_turn
from mbsnap.diagnoses.roots import root_of
from mbsnap.errors import NotFound, internal_error
from mbsnap.findings import Finding, finding, unreadable
from mbsnap.inputs.batch import Progress, attempt, quietly
from mbsnap.inputs.paths import distinct, matches
from mbsnap.inputs.pool import in_order, processes
from mbsnap.matches.lineup import peer_name
from mbsnap.results.base import UNCHECKED, Result
from mbsnap.results.episodes import Episode
from mbsnap.results.timeline import TimelineResult
from mbsnap.results.triage import Bug, Sighting, TriageResult
from mbsnap.settings.run import Settings
from mbsnap.settings.scope import Scope
from mbsnap.settings.sifting import Sifter
from mbsnap.shell import command_line
from mbsnap.snapshot import Snapshot
from mbsnap.wording import first_after, plural, span_of

_MOST_FINDINGS = 1000  # that are kept of a bug's best match


def find_bugs(
    paths: Sequence[str],
    settings: Settings,
    *,
    flags: Sequence[str],
    known: Sequence[Bug] | None = None,
    jobs: int = 1,
    progress: Progress = quietly,
) -> TriageResult:
    """Scan the matches at these paths or globs, and group their desyncs by cause, into bugs.

    This is the `triage` command. The result lists the bugs, and reports each new one. `known` are
    the accepted bugs of an earlier report (--baseline), or None. `flags` are this run's options as
    words, for the command line that each bug offers for a closer look. `jobs` is the most processes
    to use, and `progress` may show a bar.

    `settings` apply to every match. They say which files and frames to look at, how to read them,
    and which differences to hide.
    """
    settings.load()
    total = _triage_each(distinct(matches(paths)), settings, jobs, progress)
    total.bugs = sorted(_with_known(total.bugs, known or ()), key=_rank)
    of_bugs = []
    for bug in total.bugs:
        # Its best example. A bug that is known only from the earlier report has none.
        if bug.best:
            bug.command = _timeline_command(bug.best.match, flags)
            of_bugs.append(_bug_finding(bug, bug.best))
            if bug.best.episode.has_values:
                total.drawn[bug.id] = partial(_open_first_frame, bug.best, settings)
    total.findings = of_bugs + total.findings
    if known is not None:
        sift = Sifter(settings, baseline=partial(_without_known, total.bugs))
        sift(total)
    return total


def _triage_each(
    names: list[str], settings: Settings, jobs: int, progress: Progress
) -> TriageResult:
    """Scan each match for desyncs, and return one result that lists each bug behind them once.

    This is how `triage` reduces many matches to a few bugs. `names` are the matches' folders or
    zips, and a bug lists all that show it. `jobs` is the most processes to use, and `progress` may
    show a bar.

    `settings` say which files and frames of each match to look at, how to read them, and which
    differences to hide.
    """
    total = TriageResult("triage", caveats=[])
    bugs: dict[str, Bug] = {}
    work = [(name,) for name in names]
    jobs = min(processes(jobs), len(names))
    with closing(in_order(_triage_match, work, settings, jobs)) as results:
        for result in progress(results, len(names)):
            total.add(result)
            for bug in result.bugs:
                bugs[bug.id] = _joined(bugs.get(bug.id), bug)
    total.bugs = list(bugs.values())
    return total


def _with_known(bugs: list[Bug], known: Iterable[Bug]) -> list[Bug]:
    """Mark which of this run's desync `bugs` are among the `known`, so that only new ones fail.

    Those come from the baseline, an earlier report that the user has accepted. A known bug whose
    desyncs always went away by themselves does not excuse one that now lasts. Return all the bugs,
    with the known ones that did not recur, so that the new report can be the next baseline.
    """
    by_id = {bug.id: bug for bug in bugs}
    for old in known:
        bug = by_id.setdefault(old.id, old)
        bug.is_known = old.excuses(bug.is_healed)
        bug.has_lasted_before = bug.is_healed and old.excuses(is_healed=False)
    return list(by_id.values())


def _without_known(bugs: list[Bug], findings: list[Finding]) -> list[Finding]:
    """Return a report's findings (its entries), but for those about desync `bugs` marked as known.

    Such bugs are in an earlier report that the user has accepted (--baseline), and must not fail
    the run again.
    """
    known_ids = {bug.id for bug in bugs if bug.is_known}
    return [found for found in findings if found.details.get("bug") not in known_ids]


def _rank(bug: Bug) -> tuple[bool, bool, int, str]:
    """Return a sort key that puts the most urgent desync bugs first in a report on many matches.

    Lasting desyncs lead, then those that go away by themselves, then bugs that are known only from
    an earlier report (--baseline). Within each, the bug seen in the most matches comes first.
    """
    return not bug.matches, bug.is_healed, -len(bug.matches), bug.id


def _joined(old: Bug | None, new: Bug) -> Bug:
    """Merge two records of one desync bug, so that it is listed once with all its matches.

    `old` is the record so far, or None the first time that the bug is seen, and `new` is the one to
    add. The result keeps the example that is easier to debug, and counts as healed only if the
    desync went away by itself in both.
    """
    if old is None:
        return new
    # Capitals sort first, so this is the spelling of C++ if either has it.
    named = min(old, new, key=lambda bug: (bug.root, bug.qualifier))
    return replace(
        named,
        is_healed=old.is_healed and new.is_healed,
        matches=list(dict.fromkeys([*old.matches, *new.matches])),
        best=min(filter(None, (old.best, new.best)), key=_effort),
    )


def _effort(sighting: Sighting) -> tuple[bool, bool, int, bool, int]:
    """Return a sort key that puts first the occurrence of a desync bug that is easiest to debug.

    A `sighting` is the bug in one match, with its `episode`, the run of frames that differ. The
    report points the user to the best one. That has real values and not just checksums, lasts, has
    few differences, need not be captured again, and begins early.
    """
    episode = sighting.episode
    return (
        not episode.has_values,
        not episode.is_lasting,
        sighting.differences,
        bool(episode.recapture),
        episode.first_frame,
    )


def _timeline_command(match: str, flags: Sequence[str]) -> str:
    """Return the command line that a report offers for a frame-by-frame look at a desync bug.

    `match` is the path of a match that shows it, and `flags` are the words of this run's options.
    """
    if match.startswith("-"):  # which would be taken for a flag
        match = os.path.join(".", match)
    return command_line(["mbsnap", "timeline", match, *flags])


def _bug_finding(bug: Bug, best: Sighting) -> Finding:
    """Return the report's entry for a bug, the one cause that desyncs in several matches may share.

    It says how many matches show the bug, and which command looks closer. `best` is the occurrence
    that is easiest to debug, whose match the entry names as its file. A bug whose desyncs all went
    away by themselves is reported as `healed-desync`.
    """
    qualifier = f" ({bug.qualifier})" if bug.qualifier else ""
    where = f"{first_after(bug.checkpoint)}, in {plural(len(bug.matches), 'match')}"
    message = f"{bug.id}{qualifier}{where}; run {bug.command}"
    rule = "healed-desync" if bug.is_healed else "desync"
    return finding(rule, best.match, bug.root, message, bug=bug.id)


def _open_first_frame(sighting: Sighting, settings: Settings) -> list[Snapshot]:
    """Return the client's and the server's snapshot where a desync began, for the HTML report.

    `sighting` says in which match, client and frame that was, and which client stood in for the
    server, if any. The match is opened anew, since a run on many keeps no snapshots in memory.

    `settings` are those of the scan that found the desync, so that the files are found, paired and
    read in the same way.
    """
    episode = sighting.episode
    scope = Scope.of(settings)._replace(server=sighting.reference or settings.server_name)
    whole = open_match([sighting.match], scope, settings)
    match = next(match for match in (whole.main, *whole.others) if episode.client in match.clients)
    return match.open(episode.client, episode.first_frame, episode.checkpoint, settings)


def _triage_match(name: str, settings: Settings) -> TriageResult:
    """Scan the match in the folder or zip `name`, and return its desync bugs and counts.

    It is one of many, whose bugs are then merged. So any error becomes a result that reports this
    match as unreadable, and stops no other.

    `settings` say which of its files and frames to look at, how to read them, and which differences
    to hide.
    """
    try:
        result = attempt("timeline", _follow, name, settings)
    except NotFound as error:  # an option that does not fit this match
        result = _unreadable_match(name, unreadable(error, name))
    except Exception as error:
        result = _unreadable_match(name, unreadable(internal_error(error), name))
    if not isinstance(result, TriageResult):
        result = _unreadable_match(name, result.unreadable[0])
    gc.collect(1)  # the program runs without automatic collection
    return result


def _follow(name: str, settings: Settings) -> Result:
    """Search the match at the path `name` frame by frame, and return its desync bugs and counts.

    The `triage` command merges these over many matches. If one of the match's files is unreadable,
    return the search's full result instead, from which the caller takes the reason.

    `settings` say which files and frames to look at, how to read them, and which differences to
    hide. Their --watch, which shows chosen values in every frame, is not used.
    """
    scope, sift = Scope.of(settings)._replace(watch=()), Sifter(settings)
    whole = open_match([name], scope, settings)
    timeline = scan_whole_match(whole, scope, sift)
    sift(timeline)
    if timeline.unreadable:
        return timeline
    for match in whole.of_recordings:
        from mbsnap.timelines.on_one_machine import add_own_faults  # dumps and logs need none

        episodes = [episode for episode in timeline.episodes if episode.client in match.clients]
        add_own_faults(episodes, match, settings)
    return _in_brief(name, timeline)


def _unreadable_match(name: str, reason: Finding) -> TriageResult:
    """Return a result that says the match at the path `name` could not be searched for desyncs.

    `reason` is the error about the file at fault. It is restated as the whole match's, since the
    `triage` command goes through many matches and reports by match.
    """
    message = reason.message if reason.file == name else f"{reason.file}: {reason.message}"
    return TriageResult("triage", [finding("unreadable", name, "", message)], matches=1)


def _in_brief(name: str, timeline: TimelineResult) -> TriageResult:
    """Reduce the result of one match's search for desyncs to its bugs, counts and other faults.

    `timeline` is that result, and `name` is the match's path. A run on many matches keeps only this
    of each, to save memory. It also notes a match that was not fully compared, whose desyncs all
    went away by themselves (blips), or whose desync only checksum logs show.
    """
    brief = TriageResult(
        "triage",
        _findings_of_no_bug(timeline),
        hidden=timeline.hidden,
        bugs=_bugs_in(name, timeline),
        matches=1,
        in_sync=int(timeline.ok),
    )
    if any(found.rule in UNCHECKED and found.severity == "error" for found in brief.findings):
        brief.not_compared = [name]
    if not any(episode.is_lasting for episode in timeline.episodes):
        brief.caveats = [f"{name}: {timeline.caveats[0]}"] if timeline.caveats else []
        brief.only_blips = [name] if timeline.episodes else []
    if unexplained := _first_unexplained(timeline):
        brief.findings.append(finding("unexplained-desync", name, "", _story(unexplained)))
        brief.only_checksums = [name]
    return brief


def _findings_of_no_bug(timeline: TimelineResult) -> list[Finding]:
    """Return a match's errors and warnings that are part of no desync, such as a missing frame.

    `timeline` is the result of searching that match, and its episodes are the desyncs. The report
    on many matches lists those as bugs, and would otherwise lose the rest. To stay brief it keeps
    only the first fault of each rule, with a count of the others.
    """
    of_bugs = {id(error) for episode in timeline.episodes for error in episode.errors}
    groups: dict[tuple[str, str], list[Finding]] = {}
    for found in timeline.findings:
        if found.severity != "note" and id(found) not in of_bugs:
            groups.setdefault((found.rule, found.severity), []).append(found)
    return [
        replace(first, message=f"{first.message} (and {len(more):,} more)") if more else first
        for first, *more in groups.values()
    ]


def _bugs_in(name: str, timeline: TimelineResult) -> list[Bug]:
    """Return the distinct bugs behind one match's desyncs, to merge with other matches' bugs.

    `name` is the match's path, and `timeline` lists its desyncs as episodes, runs of differing
    frames. One that only checksum logs show gives no bug, as a bug is known by the member that
    differs, and logs name no member.
    """
    reference = timeline.reference.peer if timeline.reference else None
    bugs: dict[str, Bug] = {}
    for episode in timeline.episodes:
        if not episode.is_of_logs:
            bug = _bug_of(episode, name, reference)
            bugs[bug.id] = _joined(bugs.get(bug.id), bug)
    return list(bugs.values())


def _bug_of(episode: Episode, match: str, reference: str | None) -> Bug:
    """Return the bug behind an episode, a run of frames in which a client differs from the server.

    Its id is made from the likely cause, the member where it seems to begin (`root`), and the named
    point in the frame (`checkpoint`). So the same bug gets the same id in other matches, and is
    listed once. `match` is this match's path, and `reference` is the client that stood in for its
    server, if one did.
    """
    cause, root, qualifier = root_of(episode)
    # A write while rendering and a bad restore are two bugs, even if both are in one member.
    if own_rules := sorted({fault.rule for fault in episode.own_faults}):
        qualifier = f"{qualifier} with {' and '.join(own_rules)}".lstrip()
    # Unreal's names ignore letter case, and its JSON changes it.
    identity = f"{root}{qualifier}\n{episode.checkpoint}".lower().encode(errors="backslashreplace")
    errors = episode.errors
    # The example keeps only some of its differences, to save memory over many matches.
    kept = replace(
        episode,
        findings=list(islice(each_member_in_turn(errors), _MOST_FINDINGS)),
        diagnoses=[diagnosis._replace(roots=()) for diagnosis in episode.diagnoses],
    )
    sighting = Sighting(
        match=match,
        reference=reference,
        episode=kept,
        differences=sum(error.count for error in errors),
        left_out=len(errors) - len(kept.findings),
    )
    return Bug(
        id=f"{cause or 'undiagnosed'}-{sha256(identity).hexdigest()[:8]}",
        cause=cause,
        root=root,
        qualifier=qualifier,
        checkpoint=episode.checkpoint,
        matches=[match],
        best=sighting,
        is_healed=not episode.is_lasting,
    )


def _first_unexplained(timeline: TimelineResult) -> Episode | None:
    """Return a match's first desync that only checksum logs show, or None if it has none.

    `timeline` lists the match's desyncs as episodes, runs of frames in which a client differs, and
    lasting ones are tried first. A log has only a hash for each frame. So unless a snapshot or
    recording shows the same desync, no member can be named as its bug, and it is reported as
    unexplained.
    """
    with_members = [episode for episode in timeline.episodes if not episode.is_of_logs]
    for episode in timeline.lead_first:
        if episode.is_of_logs and not any(
            episode.owner == other.owner and episode.overlaps(other) for other in with_members
        ):
            return episode
    return None


def _story(episode: Episode) -> str:
    """Return who desynced and when, such as "Client1 differs from frame 12", for a report.

    `episode` is a run of frames in which one client differs. If it ends, the last frame is given
    too.
    """
    peer = peer_name(episode.client)
    if episode.healed_at is None:
        return f"{peer} differs from frame {episode.first_frame}"
    return f"{peer} differs in {span_of(episode.first_frame, episode.last_frame)}"
