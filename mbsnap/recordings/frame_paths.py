"""Paths that name one frame of a recording: Server.mbrec@112, or Server.mbrec@112~2.Movement."""

import re

from mbsnap.errors import MbsnapError
from mbsnap.recordings.recording import Recording, open_recording
from mbsnap.wording import runs_of

_PATH = re.compile(
    r"(.*?\.mbrec)(?:@(-?[0-9]{1,19})(?:~([1-9][0-9]{0,8}))?(?:\.(.*))?)?",
    re.IGNORECASE | re.DOTALL,
)


def path_of(recording: Recording, moment: int) -> str:
    moments = recording.moments_at(tick := recording.ticks[moment])
    checkpoint, passes = next(pair for pair in moments.items() if moment in pair[1])
    which = f"~{passes.index(moment) + 1}" if passes[1:] else ""
    return f"{recording.file}@{tick}{which}{'.' * bool(checkpoint)}{checkpoint}"


def moment_at(path: str, limit: int) -> tuple[Recording, int] | None:
    """None if the path names no recording. Without more, a tick is its last that is held."""
    if not (found := _PATH.fullmatch(path)):
        return None
    file, tick, which, checkpoint = found.groups()
    recording = open_recording(file, limit)
    held = recording.held_ticks
    holds = f"it holds {runs_of(held)} whole" if held else "it holds no whole frame, only sums"
    if tick is None:
        example = f", as in {file}@{held[-1]}" if held else ""
        raise MbsnapError(f"this is a recording, so name one frame{example}; {holds}", file)
    moments = recording.moments_at(int(tick))
    if moments and checkpoint is not None and checkpoint not in moments:
        cause = (
            f"it has no checkpoint {checkpoint}, but {', '.join(filter(None, moments)) or 'none'}"
        )
        raise MbsnapError(cause, file, f"frame {tick}")
    passes = moments.get([*moments, ""][len(moments) - 1] if checkpoint is None else checkpoint, [])
    passes = passes[int(which) - 1 :][:1] if which else passes
    if not (whole := [one for one in passes if one in recording.held]):
        why = "only its sums were kept" if passes else "it was not recorded"
        raise MbsnapError(f"this frame is not held, as {why}; {holds}", file, f"frame {tick}")
    return recording, whole[-1]
