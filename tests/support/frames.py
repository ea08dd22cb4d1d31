"""Folders of per-frame dumps."""

from tests.support import write


def frames(folder, values, name="tick_{}.json"):
    for frame, value in values.items():
        write(folder / name.format(frame), value if isinstance(value, bytes) else {"Gold": value})
    return folder
