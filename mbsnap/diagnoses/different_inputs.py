"""Notices that the peers did not run the same commands."""

from collections.abc import Iterator

from mbsnap.diagnoses.evidence import EpisodeEvidence, Sign
from mbsnap.results.circumstances import UnlikeInput
from mbsnap.wording import cut, plural, quoted

_MOST_LISTED = 3  # in the message. The JSON report has more
_SOON = 10  # ticks, within which a command's effect is usually seen
_LONGEST_TEXT = 100  # characters


def different_inputs(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if the peers' recorded commands differ before the desync in `evidence`.

    Example: the server ran "build tower 4,7" in frame 40, and the client never did.
    """
    inputs = evidence.episode.circumstances.inputs
    if not inputs or not inputs.unlike:
        return
    listed = list(map(_told, inputs.unlike[-_MOST_LISTED:]))
    if len(inputs.unlike) > len(listed):
        listed.append("and earlier ones differ too")
    message = f"the peers ran different inputs: {'; '.join(listed)}"
    matched_at = evidence.episode.matched_at
    if matched_at is not None and (ticks := matched_at - inputs.unlike[-1].frame + 1) > _SOON:
        message += f". All that is recorded still matched {plural(ticks, 'tick')} later"
    details: dict[str, object] = {"inputs": [command._asdict() for command in inputs.unlike]}
    yield Sign(len(inputs.unlike), message, details)


def _told(command: UnlikeInput) -> str:
    """Return a clause on a command that the peers did not run alike, and on when each ran it."""
    what = f"player {command.player}'s {quoted(cut(command.text, _LONGEST_TEXT))}"
    ours, theirs = command.client_frame, command.server_frame
    if ours is None:
        return f"only the server ran {what}, in frame {theirs}"
    if theirs is None:
        return f"only the client ran {what}, in frame {ours}"
    if ours == theirs:
        return f"the client ran those of frame {ours} in another order, with {what} sooner"
    return f"the client ran {what} in frame {ours}, and the server in {theirs}"
