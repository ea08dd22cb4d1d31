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
    """Return the bugs behind the matches at these paths or globs, with a finding for each new one.

    `flags` are this run's options, for the `timeline` command that each bug offers. `known` are the
    bugs of a baseline, or None without one. `jobs` is the most processes to use.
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
    """Return the sum of the results of the matches at `names`, with each bug in it once."""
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
    """Mark the bugs that a baseline excuses, and return them all with those that only it has."""
    by_id = {bug.id: bug for bug in bugs}
    for old in known:
        bug = by_id.setdefault(old.id, old)
        bug.is_known = old.excuses(bug.is_healed)
    return list(by_id.values())


def _without_known(bugs: list[Bug], findings: list[Finding]) -> list[Finding]:
    """Return the findings, but for those that stand for a bug which is marked as known."""
    known_ids = {bug.id for bug in bugs if bug.is_known}
    return [found for found in findings if found.details.get("bug") not in known_ids]


def _rank(bug: Bug) -> tuple[bool, bool, int, str]:
    """Return a sort key: lasting bugs, blips, then the baseline's; each the most frequent first."""
    return not bug.matches, bug.is_healed, -len(bug.matches), bug.id


def _joined(old: Bug | None, new: Bug) -> Bug:
    """Return one bug for two with the same id, with the matches of both. `old` may be None."""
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
    """Return a sort key under which the match that is easiest to debug comes first."""
    episode = sighting.episode
    return (
        not episode.has_values,
        not episode.is_lasting,
        sighting.differences,
        bool(episode.recapture),
        episode.first_frame,
    )


def _timeline_command(match: str, flags: Sequence[str]) -> str:
    """Return the command that follows one match with these flags, for the user to paste."""
    if match.startswith("-"):  # which would be taken for a flag
        match = os.path.join(".", match)
    return command_line(["mbsnap", "timeline", match, *flags])


def _bug_finding(bug: Bug, best: Sighting) -> Finding:
    """Return the finding that stands for a bug, in the match where it is `best` seen."""
    qualifier = f" ({bug.qualifier})" if bug.qualifier else ""
    where = f"{first_after(bug.checkpoint)}, in {plural(len(bug.matches), 'match')}"
    message = f"{bug.id}{qualifier}{where}; run {bug.command}"
    rule = "healed-desync" if bug.is_healed else "desync"
    return finding(rule, best.match, bug.root, message, bug=bug.id)


def _open_first_frame(sighting: Sighting, settings: Settings) -> list[Snapshot]:
    """Return the client's and the server's snapshot where a bug began, for the page to draw."""
    episode = sighting.episode
    scope = Scope.of(settings)._replace(server=sighting.reference or settings.server_name)
    whole = open_match([sighting.match], scope, settings)
    match = next(match for match in (whole.main, *whole.others) if episode.client in match.clients)
    return match.open(episode.client, episode.first_frame, episode.checkpoint, settings)


def _triage_match(name: str, settings: Settings) -> TriageResult:
    """Return all that is kept of the match at `name`. What goes wrong with it costs no other."""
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
    """Return the triage of the match at `name`, or its timeline if part of it is unreadable."""
    scope, sift = Scope.of(settings)._replace(watch=()), Sifter(settings)
    timeline = scan_whole_match(open_match([name], scope, settings), scope, sift)
    sift(timeline)
    return timeline if timeline.unreadable else _in_brief(name, timeline)


def _unreadable_match(name: str, reason: Finding) -> TriageResult:
    """Return the result of a match that cannot be read, given the finding for the file at fault."""
    message = reason.message if reason.file == name else f"{reason.file}: {reason.message}"
    return TriageResult("triage", [finding("unreadable", name, "", message)], matches=1)


def _in_brief(name: str, timeline: TimelineResult) -> TriageResult:
    """Return the bugs and counts of the match at `name`, which is all that is kept of its scan."""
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
    """Return a match's errors and warnings that no bug stands for: the first of each rule."""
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
    """Return the distinct bugs in the match at `name`. Logs give none, as they name no member."""
    reference = timeline.reference.peer if timeline.reference else None
    bugs: dict[str, Bug] = {}
    for episode in timeline.episodes:
        if not episode.is_of_logs:
            bug = _bug_of(episode, name, reference)
            bugs[bug.id] = _joined(bugs.get(bug.id), bug)
    return list(bugs.values())


def _bug_of(episode: Episode, match: str, reference: str | None) -> Bug:
    """Return the bug that an episode shows. Its id is the same in any match with the same root.

    `reference` is the peer that stood in for the match's server, if one did.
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
    """Return the leading episode that only checksum logs show, or None if there is none."""
    with_members = [episode for episode in timeline.episodes if not episode.is_of_logs]
    for episode in timeline.lead_first:
        if episode.is_of_logs and not any(
            episode.owner == other.owner and episode.overlaps(other) for other in with_members
        ):
            return episode
    return None


def _story(episode: Episode) -> str:
    """Return who differs and when, such as "Client1 differs from frame 12"."""
    peer = peer_name(episode.client)
    if episode.healed_at is None:
        return f"{peer} differs from frame {episode.first_frame}"
    return f"{peer} differs in {span_of(episode.first_frame, episode.last_frame)}"
