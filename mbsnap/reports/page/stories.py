"""An episode, and a triage's bugs, as the page's script reads them."""

from typing import Any

from mbsnap.comparison.divergence import Divergence
from mbsnap.reports.bugs import marks_of, root_of
from mbsnap.reports.circumstances import event_lines, fact_lines
from mbsnap.reports.episodes import episode_story
from mbsnap.reports.escape import visible
from mbsnap.reports.page.finding_rows import listing
from mbsnap.reports.page.scenes import Scenes
from mbsnap.reports.page.tables import table_data
from mbsnap.results.base import Result
from mbsnap.results.circumstances import UnlikeInput
from mbsnap.results.episodes import Episode
from mbsnap.results.triage import Bug, Sighting, TriageResult
from mbsnap.settings.run import Settings
from mbsnap.wording import first_after

_MOST_MEMBERS = 100  # in the order of spread


def story(episode: Episode, result: Result, follows_to_end: bool) -> dict[str, Any]:
    """Return the data for the HTML page's card on an episode, one desync of one client.

    The card has the likely causes, the entities in which the desync may have begun, what the games
    recorded before it, and the order in which members came to differ. `result` is the whole run's,
    and `follows_to_end` says that it went on comparing to the match's last frame, as with --all.
    """
    course = episode_story(episode, follows_to_end)
    suspects = Divergence(episode.findings).suspects()
    spread = list(episode.spread.values())
    return {
        "title": visible(f"{episode.client} {course}{first_after(episode.checkpoint)}"),
        "diagnosis": [visible(diagnosis.message) for diagnosis in episode.diagnoses],
        "inputs": _input_table(episode),
        "ownFaults": listing(episode.own_faults, result).rows,
        "notes": list(map(visible, event_lines(episode))),
        "suspects": [
            [visible(str(suspect.id)), visible(suspect.finding.path)] for suspect in suspects
        ],
        "spread": [
            [visible(row.member), str(row.first_frame), row.differences]
            for row in spread[:_MOST_MEMBERS]
        ],
        "spreadLeftOut": len(spread[_MOST_MEMBERS:]),
    }


def _input_table(episode: Episode) -> dict[str, Any] | None:
    """Return a table of the commands that the peers did not run alike before a desync, or None.

    There is one only beside the diagnosis that tells of them. Under another, such as a shift of all
    frames, the commands only seem to differ.
    """
    inputs = episode.circumstances.inputs
    if not (inputs and any(diagnosis.id == "different-inputs" for diagnosis in episode.diagnoses)):
        return None
    rows = list(map(_input_row, reversed(inputs.unlike)))
    headings = "Player", "Client", "Server", "Input"
    return table_data("Inputs that differ, the latest first", headings, rows)


def _input_row(command: UnlikeInput) -> tuple[int, str, str, str]:
    """Return a command's player, when the client and the server ran it, and its text."""
    ours, theirs = (
        "not run" if frame is None else f"frame {frame}"
        for frame in (command.client_frame, command.server_frame)
    )
    if command.client_frame == command.server_frame:  # so the order within that frame differs
        ours += ", sooner"
    return command.player, ours, theirs, command.text


def triage_data(result: TriageResult, settings: Settings) -> dict[str, Any]:
    """Return the data for `triage`'s HTML page: each bug that occurs, and other findings.

    That command groups many matches' desyncs by cause, into the bugs that `result` lists. A bug's
    `best` is its occurrence that is easiest to debug, or None if it no longer occurs. Each bug gets
    a map of entities, for which `settings` say where an entity keeps its position, how to pair
    entities, and what to hide.
    """
    scenes = Scenes(result, settings, count=len(result.drawn))
    new_first = sorted(result.bugs, key=lambda bug: bug.is_known)
    bugs = [_bug_data(bug, bug.best, result, scenes) for bug in new_first if bug.best]
    others = [found for found in result.findings if "bug" not in found.details]
    return {"bugs": bugs, "others": listing(others, result).rows}


def _bug_data(bug: Bug, best: Sighting, result: TriageResult, scenes: Scenes) -> dict[str, Any]:
    """Return the data for one bug, a group of desyncs with one cause, on `triage`'s page.

    `best` is its occurrence that is easiest to debug. The HTML page shows the first frame that
    differs there, with its findings and a map of entities, which `scenes` makes within the page's
    size budget. `result` is the whole triage's, and its `drawn` has a function that opens that
    frame's snapshots.
    """
    episode = best.episode
    listed = listing(episode.findings, result)
    scene = scenes.make(episode.client, result.drawn.get(bug.id), listed.findings)
    is_new = result.baselined is not None and not bug.is_known
    return {
        "id": visible(bug.id),
        "root": visible(root_of(bug)),
        "marks": ["new", *marks_of(bug)] if is_new else marks_of(bug),
        "matches": list(map(visible, bug.matches)),
        "command": visible(bug.command),
        "frame": str(episode.first_frame),
        "story": story(episode, result, follows_to_end=False),
        "facts": list(map(visible, fact_lines(episode))),
        "content": {"findings": listed.rows, "leftOut": best.left_out, "scenes": [scene]},
    }
