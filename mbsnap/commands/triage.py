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
from mbsnap.timelines.replay import each_member_in_turn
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
    """Scan the matches at these paths or globs, and group their desyncs into bugs, for `triage`.

    The result lists the bugs, and reports each new one. `known` are the accepted bugs from
    --baseline, or None without it. `flags` are this run's options as words, for the `timeline`
    command that each bug offers. `jobs` is the most processes to use, and `progress` may show a
    bar.
    """
    settings.load()
    total = _triage_each(distinct(matches(paths)), settings, jobs, progress)
    total.bugs = sorted(_with_known(total.bugs, known or ()), key=_rank)
    of_bugs = []
    for bug in total.bugs:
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
    """Scan each match for desyncs, and return one result for `triage` with each bug in it once.

    `names` are the matches' folders or zips. A bug that several show lists them all. `jobs` is the
    most processes to use, and `progress` may show a bar.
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
    """Mark which of this run's `bugs` are among the `known` ones, which --baseline has accepted.

    A known bug that always healed does not excuse one that now lasts. Return them all, and also the
    known bugs that did not recur, so that the new report can serve as the next baseline.
    """
    by_id = {bug.id: bug for bug in bugs}
    for old in known:
        bug = by_id.setdefault(old.id, old)
        bug.is_known = old.excuses(bug.is_healed)
    return list(by_id.values())


def _without_known(bugs: list[Bug], findings: list[Finding]) -> list[Finding]:
    """Return the triage report's findings (its entries), but for those of `bugs` marked as known.

    Those were accepted with --baseline, and must not fail the run again.
    """
    known_ids = {bug.id for bug in bugs if bug.is_known}
    return [found for found in findings if found.details.get("bug") not in known_ids]


def _rank(bug: Bug) -> tuple[bool, bool, int, str]:
    """Return a sort key that puts the most urgent desync bugs first in the triage report.

    Lasting desyncs lead, then those that heal by themselves, then bugs that only the --baseline
    file has. Within each, the bug seen in the most matches comes first.
    """
    return not bug.matches, bug.is_healed, -len(bug.matches), bug.id


def _joined(old: Bug | None, new: Bug) -> Bug:
    """Merge two records of one desync bug, so that triage lists it once with the matches of both.

    `old` is None the first time that it is seen. The result keeps the example that is easier to
    debug, and counts as healed only if the desync went away by itself in both.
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
    """Return a sort key that puts first the occurrence of a bug that is easiest to debug.

    A `sighting` is the bug's desync in one match, and triage points the user to the best. That has
    real values and not just checksums, lasts, has few differences, needs no new capture, and begins
    early.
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
    """Return the `mbsnap timeline` command line that triage offers for a closer look at a bug.

    `match` is the path of a match that shows it, and `flags` are the words of this run's options.
    """
    if match.startswith("-"):  # which would be taken for a flag
        match = os.path.join(".", match)
    return command_line(["mbsnap", "timeline", match, *flags])


def _bug_finding(bug: Bug, best: Sighting) -> Finding:
    """Return the triage report's entry for a desync bug, with its match count and what to run.

    `best` is the bug's occurrence that is easiest to debug, whose match the entry names as its
    file.
    """
    qualifier = f" ({bug.qualifier})" if bug.qualifier else ""
    where = f"{first_after(bug.checkpoint)}, in {plural(len(bug.matches), 'match')}"
    message = f"{bug.id}{qualifier}{where}; run {bug.command}"
    rule = "healed-desync" if bug.is_healed else "desync"
    return finding(rule, best.match, bug.root, message, bug=bug.id)


def _open_first_frame(sighting: Sighting, settings: Settings) -> list[Snapshot]:
    """Return the client's and the server's snapshot where a desync began, for the HTML page.

    `sighting` says in which match, client and frame that was. The match is opened anew, since
    triage keeps no snapshots in memory.
    """
    episode = sighting.episode
    scope = Scope.of(settings)._replace(server=sighting.reference or settings.server_name)
    whole = open_match([sighting.match], scope, settings)
    match = next(match for match in (whole.main, *whole.others) if episode.client in match.clients)
    return match.open(episode.client, episode.first_frame, episode.checkpoint, settings)


def _triage_match(name: str, settings: Settings) -> TriageResult:
    """Scan the match in the folder or zip `name`, and return its bugs and counts for `triage`.

    Any error becomes a result that reports the match as unreadable, so that it stops no other
    match.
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
    """Run a timeline on the match at the path `name`, and return its bugs and counts for triage.

    If one of its files is unreadable, return the whole timeline result instead, from which the
    caller takes the reason.
    """
    scope, sift = Scope.of(settings)._replace(watch=()), Sifter(settings)
    timeline = scan_whole_match(open_match([name], scope, settings), scope, sift)
    sift(timeline)
    return timeline if timeline.unreadable else _in_brief(name, timeline)


def _unreadable_match(name: str, reason: Finding) -> TriageResult:
    """Return the triage result that reports the match at the path `name` as unreadable.

    `reason` is the error about the file at fault. It is restated as the whole match's, since triage
    reports by match.
    """
    message = reason.message if reason.file == name else f"{reason.file}: {reason.message}"
    return TriageResult("triage", [finding("unreadable", name, "", message)], matches=1)


def _in_brief(name: str, timeline: TimelineResult) -> TriageResult:
    """Reduce the `timeline` of the match at the path `name` to its bugs, counts and other faults.

    `triage` keeps only this of each match, so that memory lasts for many. It also notes a match
    that was not fully compared, whose desyncs all healed, or whose desync only checksum logs show.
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

    Triage lists desyncs as bugs, and these would otherwise be lost. To stay brief it keeps only the
    first of each rule, with a count of the rest.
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
    """Return the distinct bugs behind the desyncs in the `timeline` of the match at `name`.

    Triage merges them with those of other matches. A desync seen only in checksum logs gives none,
    as a bug is known by the member that differs, and logs name no member.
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

    Its id is made from the diagnosis, the member where it seems to begin, and the point in the
    frame, so triage finds the same id in other matches. `match` is this match's path, and
    `reference` is the client that stood in for its server, if one did.
    """
    cause, root, qualifier = root_of(episode)
    # Unreal's names ignore letter case, and its JSON changes it.
    identity = f"{root}{qualifier}\n{episode.checkpoint}".lower().encode(errors="backslashreplace")
    errors = episode.errors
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

    Lasting ones go first. No snapshot or recording says which member differs there, so triage
    cannot name a bug, and reports it as unexplained.
    """
    with_members = [episode for episode in timeline.episodes if not episode.is_of_logs]
    for episode in timeline.lead_first:
        if episode.is_of_logs and not any(
            episode.owner == other.owner and episode.overlaps(other) for other in with_members
        ):
            return episode
    return None


def _story(episode: Episode) -> str:
    """Return who desynced and when, such as "Client1 differs from frame 12", for a triage message.

    `episode` is a run of frames in which one client differs. If it ends, the last frame is given
    too.
    """
    peer = peer_name(episode.client)
    if episode.healed_at is None:
        return f"{peer} differs from frame {episode.first_frame}"
    return f"{peer} differs in {span_of(episode.first_frame, episode.last_frame)}"
