"""The triage command: from many matches to the few bugs behind them."""

import gc
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import islice
from math import inf

from mbsnap.commands.batch import Progress, attempt, in_order, processes, quietly
from mbsnap.commands.inputs import distinct, matches
from mbsnap.commands.settings import Settings
from mbsnap.commands.sifting import Sifter
from mbsnap.findings import Finding, finding
from mbsnap.results import Bug, Episode, Result, Sighting, TimelineResult, TriageResult
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.replay import each_member_in_turn
from mbsnap.timelines.roots import cause_and_root
from mbsnap.timelines.scan import timeline
from mbsnap.timelines.scope import Scope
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
    bugs = {one.id: one for one in known or ()}
    job = partial(_in_brief, scope._replace(watch=()), known is not None)
    jobs = min(processes(jobs), len(names))
    with closing(in_order(job, zip(names), settings, jobs)) as results:
        for result in progress(results, len(names)):
            total.add(result)
            for one in result.bugs:
                bugs[one.id] = _joined(bugs.get(one.id), one)
    total.bugs = sorted(bugs.values(), key=lambda one: (-len(one.matches), one.id))
    total.findings[:0] = [_finding(one, one.best, command) for one in total.bugs if one.best]
    for one in total.bugs:
        if one.best and one.best.episode.has_values:
            total.drawn[one.id] = partial(_first_frame, one.best, scope, settings)
    return total


def _first_frame(best: Sighting, scope: Scope, settings: Settings) -> list[Snapshot]:
    one, match = best.episode, scope.open([best.match], settings)
    return match.open(one.client, one.first_frame, one.checkpoint, settings)


def _joined(old: Bug | None, new: Bug) -> Bug:
    if old is None:
        return new
    best = min(filter(None, (old.best, new.best)), key=_effort)
    # As C++ spells them, if either does.
    named = min(old, new, key=lambda one: (not one.matches, one.root, one.qualifier))
    return replace(named, is_known=old.is_known, matches=[*old.matches, *new.matches], best=best)


def _effort(one: Sighting) -> tuple[bool, int, bool, int]:
    episode = one.episode
    return not episode.has_values, one.differences, bool(episode.recapture), episode.first_frame


def _finding(bug: Bug, best: Sighting, command: Callable[[str], str]) -> Finding:
    bug.command = command(best.match)
    after = first_after(bug.checkpoint)
    qualifier = f" ({bug.qualifier})" * bool(bug.qualifier)
    message = (
        f"{bug.id}{qualifier}{after}, in {plural(len(bug.matches), 'match')}; run {bug.command}"
    )
    return finding("desync", best.match, bug.root, message, bug=bug.id)


def _in_brief(scope: Scope, has_baseline: bool, name: str, settings: Settings) -> TriageResult:
    """All that is kept of one match."""

    def follow(name: str) -> Result:
        return timeline(scope.open([name], settings), scope, Sifter(settings), 1, quietly, False)

    result, brief = attempt("timeline", follow, name), TriageResult("triage", matches=1)
    if (unread := _unread(result)) or not isinstance(result, TimelineResult):
        first = unread[0]
        message = f"{first.file}: " * (first.file != name) + first.message
        brief.findings = [finding("unreadable", name, "", message)]
    else:
        _sort_out(name, result, brief, has_baseline)
    del result
    gc.collect(1)  # the program runs without automatic collection
    return brief


def _unread(result: Result) -> list[Finding]:
    """Such a file may hold the root, and what follows would pass for another bug, or for none."""
    if not isinstance(result, TimelineResult):
        return result.unreadable
    end = max((one.first_frame for one in result.episodes if one.is_lasting), default=inf)
    return result.unreadable + [one for one in result.unread if one.details["frame"] <= end]


def _sort_out(name: str, result: TimelineResult, brief: TriageResult, has_baseline: bool) -> None:
    brief.hidden, episodes = result.hidden, result.episodes
    own = {id(one) for episode in episodes for one in episode.findings}
    others = (one for one in result.findings if one.severity == "error" and id(one) not in own)
    brief.findings = list({one.rule: one for one in others}.values())
    if not (lasting := [one for one in episodes if one.is_lasting]):
        brief.caveats = [f"{name}: {one}" for one in _unseen(result)[:1]]
    if not episodes:
        brief.in_sync = int(not brief.findings)
    elif not lasting:
        blip, more = episodes[0], f" (and {len(episodes) - 1:,} more)" * (len(episodes) > 1)
        message = f"{_peer(blip)} differs in {span_of(blip.first_frame, blip.last_frame)}{more}"
        brief.findings.append(finding("healed-desync", name, "", message))
        brief.only_blips = [name]
    elif result.is_of_logs:
        message = f"{_peer(lasting[0])} differs from frame {lasting[0].first_frame}"
        brief.findings.append(found := finding("unexplained-desync", name, "", message))
        found.severity = "warning" if has_baseline else "error"  # it may well be a known bug
        brief.only_checksums = [name]
    else:
        bugs = [_bug(name, one) for one in lasting]
        bugs.sort(key=lambda one: _effort(one.best) if one.best else (), reverse=True)
        brief.bugs = list({one.id: one for one in bugs}.values())


def _unseen(result: TimelineResult) -> list[str]:
    """What keeps a match with no lasting divergence from being known to have none."""
    left = len(result.numbers) - min(one.frames for one in result.followed.values())
    caveats = [one for one in result.caveats or () if "identical bytes" not in one]
    return [f"{left:,} of its frames could not be compared"] * bool(left) + caveats


def _peer(episode: Episode) -> str:
    return os.path.basename(episode.client)


def _bug(name: str, episode: Episode) -> Bug:
    cause, root, qualifier = cause_and_root(episode)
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
    best = Sighting(name, kept, size, left_out)
    return Bug(id_, cause, root, qualifier, episode.checkpoint, [name], best)
