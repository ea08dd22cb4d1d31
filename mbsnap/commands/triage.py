"""The triage command: from many matches to the few bugs behind them."""

import gc
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import islice

from mbsnap.commands.timeline import open_match, scan_whole_match
from mbsnap.diagnoses.roots import root_of
from mbsnap.errors import NotFound, internal_error
from mbsnap.findings import Finding, finding
from mbsnap.findings import unreadable as unreadable_file
from mbsnap.inputs.batch import Progress, attempt, in_order, processes, quietly
from mbsnap.inputs.paths import distinct, matches
from mbsnap.matches.lineup import peer_name
from mbsnap.results.base import UNCHECKED, Result
from mbsnap.results.episodes import Episode
from mbsnap.results.timeline import TimelineResult
from mbsnap.results.triage import Bug, Sighting, TriageResult
from mbsnap.settings.run import Settings
from mbsnap.settings.scope import Scope
from mbsnap.settings.sifting import Sifter
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.replay import each_member_in_turn
from mbsnap.wording import first_after, plural, span_of

_MOST_FINDINGS = 1000  # that are kept of a bug's best match


def triage(
    paths: Sequence[str],
    scope: Scope,
    settings: Settings,
    command: Callable[[str], str],  # the one that follows a match
    known: Sequence[Bug] | None = None,
    jobs: int = 1,
    progress: Progress = quietly,
) -> TriageResult:
    settings.load()
    names, total = distinct(matches(paths)), TriageResult("triage", caveats=[])
    bugs: dict[str, Bug] = {}
    job = partial(_in_brief, scope._replace(watch=()))
    jobs = min(processes(jobs), len(names))
    with closing(in_order(job, zip(names), settings, jobs)) as results:
        for result in progress(results, len(names)):
            total.add(result)
            for one in result.bugs:
                bugs[one.id] = _joined(bugs.get(one.id), one)
    for old in known or ():
        bug = bugs.setdefault(old.id, old)
        bug.is_known = old.excuses(bug.is_healed)
    total.bugs = sorted(bugs.values(), key=_rank)
    total.findings[:0] = [_finding(one, one.best, command) for one in total.bugs if one.best]
    for one in total.bugs:
        if one.best and one.best.episode.has_values:
            total.drawn[one.id] = partial(_first_frame, one.best, scope, settings)
    return total


def _first_frame(best: Sighting, scope: Scope, settings: Settings) -> list[Snapshot]:
    episode = best.episode
    whole = open_match(
        [best.match], scope._replace(server=best.reference or scope.server), settings
    )
    match = next(match for match in (whole.main, *whole.others) if episode.client in match.clients)
    return match.open(episode.client, episode.first_frame, episode.checkpoint, settings)


def _rank(bug: Bug) -> tuple[bool, bool, int, str]:
    """Order the bugs: lasting ones, then blips, then those that only the baseline has."""
    return not bug.matches, bug.is_healed, -len(bug.matches), bug.id


def _joined(old: Bug | None, new: Bug) -> Bug:
    if old is None:
        return new
    best = min(filter(None, (old.best, new.best)), key=_effort)
    # As C++ spells them, if either does.
    named = min(old, new, key=lambda one: (one.root, one.qualifier))
    return replace(
        named,
        is_healed=old.is_healed and new.is_healed,
        matches=list(dict.fromkeys([*old.matches, *new.matches])),
        best=best,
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


def _finding(bug: Bug, best: Sighting, command: Callable[[str], str]) -> Finding:
    bug.command = command(best.match)
    after = first_after(bug.checkpoint)
    qualifier = f" ({bug.qualifier})" * bool(bug.qualifier)
    message = (
        f"{bug.id}{qualifier}{after}, in {plural(len(bug.matches), 'match')}; run {bug.command}"
    )
    rule = "healed-desync" if bug.is_healed else "desync"
    return finding(rule, best.match, bug.root, message, bug=bug.id)


def _in_brief(scope: Scope, name: str, settings: Settings) -> TriageResult:
    """Return all that is kept of one match. Whatever goes wrong with it costs no other match."""
    brief = TriageResult("triage", matches=1)

    def follow(name: str) -> Result:
        sift = Sifter(settings)
        result = scan_whole_match(
            open_match([name], scope, settings), scope, sift, 1, quietly, False
        )
        sift(result)
        if not result.unreadable:
            _sort_out(name, result, brief)
        return result

    try:
        unreadable = attempt("timeline", follow, name).unreadable
    except NotFound as error:  # an option that does not fit this match
        unreadable = [unreadable_file(error, name)]
    except Exception as error:
        unreadable = [unreadable_file(internal_error(error), name)]
    if unreadable:
        first = unreadable[0]
        message = first.message if first.file == name else f"{first.file}: {first.message}"
        brief = TriageResult("triage", [finding("unreadable", name, "", message)], matches=1)
    gc.collect(1)  # the program runs without automatic collection
    return brief


def _sort_out(name: str, result: TimelineResult, brief: TriageResult) -> None:
    """Fill in the brief of a match from its timeline."""
    episodes = result.episodes
    brief.hidden, brief.findings = result.hidden, _carried(result)
    if any(found.rule in UNCHECKED and found.severity == "error" for found in brief.findings):
        brief.not_compared = [name]
    if not any(episode.is_lasting for episode in episodes):
        caveats = result.caveats or []
        brief.caveats = [f"{name}: {caveat}" for caveat in caveats[:1]]
        brief.only_blips = [name] if episodes else []
    brief.in_sync = int(result.ok)

    with_members = [episode for episode in episodes if not episode.is_of_logs]
    bugs: dict[str, Bug] = {}
    for episode in with_members:
        bug = _bug(name, result.reference and result.reference.peer, episode)
        bugs[bug.id] = _joined(bugs.get(bug.id), bug)
    brief.bugs = list(bugs.values())
    for logged in (episode for episode in result.lead_first if episode.is_of_logs):
        if not any(logged.owner == seen.owner and logged.overlaps(seen) for seen in with_members):
            brief.findings.append(finding("unexplained-desync", name, "", _story(logged)))
            brief.only_checksums = [name]
            break


def _carried(result: TimelineResult) -> list[Finding]:
    """Return the errors and warnings that no bug stands for, one of each rule in each match."""
    of_bugs = {id(error) for episode in result.episodes for error in episode.errors}
    groups: dict[tuple[str, str], list[Finding]] = {}
    for found in result.findings:
        if found.severity != "note" and id(found) not in of_bugs:
            groups.setdefault((found.rule, found.severity), []).append(found)
    return [
        replace(first, message=f"{first.message} (and {len(more):,} more)") if more else first
        for first, *more in groups.values()
    ]


def _story(episode: Episode) -> str:
    peer = peer_name(episode.client)
    if episode.healed_at is None:
        return f"{peer} differs from frame {episode.first_frame}"
    return f"{peer} differs in {span_of(episode.first_frame, episode.last_frame)}"


def _bug(name: str, reference: str | None, episode: Episode) -> Bug:
    cause, root, qualifier = root_of(episode)
    # Unreal's names ignore letter case, and its JSON changes it.
    identity = f"{root}{qualifier}\n{episode.checkpoint}".lower().encode(errors="backslashreplace")
    id_ = f"{cause or 'undiagnosed'}-{sha256(identity).hexdigest()[:8]}"
    errors = episode.errors
    kept = replace(
        episode,
        findings=list(islice(each_member_in_turn(errors), _MOST_FINDINGS)),
        diagnoses=[one._replace(roots=()) for one in episode.diagnoses],
    )
    left_out = len(errors) - len(kept.findings)
    size = sum(one.details.get("count", 1) for one in errors)
    best = Sighting(name, reference, kept, size, left_out)
    is_healed = not episode.is_lasting
    return Bug(id_, cause, root, qualifier, episode.checkpoint, [name], best, is_healed=is_healed)
