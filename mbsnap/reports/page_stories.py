"""An episode, and a triage's bugs, as the page's script reads them."""

from typing import Any

from mbsnap.comparison.divergence import Divergence
from mbsnap.reports.bugs import marks_of, root_of
from mbsnap.reports.episodes import episode_story, note_lines
from mbsnap.reports.escape import visible
from mbsnap.reports.page_findings import listing
from mbsnap.reports.page_scenes import Scenes
from mbsnap.results.episodes import Episode
from mbsnap.results.triage import TriageResult
from mbsnap.settings.run import Settings
from mbsnap.wording import first_after

_MOST_MEMBERS = 100


def story(episode: Episode, follows_to_end: bool) -> dict[str, Any]:
    after = first_after(episode.checkpoint)
    spread = list(episode.spread.values())
    return {
        "title": visible(f"{episode.client} {episode_story(episode, follows_to_end)}{after}"),
        "diagnosis": [visible(one.message) for one in episode.diagnoses],
        "notes": list(map(visible, note_lines(episode))),
        "suspects": [visible(str(one.id)) for one in Divergence(episode.findings).suspects()],
        "spread": [
            [visible(row.member), str(row.first_frame), row.differences]
            for row in spread[:_MOST_MEMBERS]
        ],
        "spreadLeftOut": len(spread[_MOST_MEMBERS:]),
    }


def triage_data(result: TriageResult, settings: Settings) -> dict[str, Any]:
    """Each bug that occurs, with the first frame that differs in its best match."""
    scenes, bugs = Scenes(result, settings, len(result.drawn)), []
    for bug, best in ((one, one.best) for one in result.bugs if one.best):
        episode = best.episode
        findings, rows = listing(episode.findings, result)
        content = {
            "findings": rows,
            "leftOut": best.left_out,
            "scenes": [scenes.make(episode.client, result.drawn.get(bug.id), findings)],
        }
        bugs.append(
            {
                "id": visible(bug.id),
                "root": visible(root_of(bug)),
                "marks": marks_of(bug),
                "matches": list(map(visible, bug.matches)),
                "command": visible(bug.command),
                "frame": str(episode.first_frame),
                "story": story(episode, False),
                "content": content,
            }
        )
    others = [one for one in result.findings if "bug" not in one.details]
    return {"bugs": bugs, "others": listing(others, result).rows}
