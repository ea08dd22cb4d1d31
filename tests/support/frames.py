"""Folders of per-frame dumps."""

from tests.support import write


def frames(folder, values, name="tick_{}.json"):
    for frame, value in values.items():
        write(folder / name.format(frame), value if isinstance(value, bytes) else {"Gold": value})
    return folder


def match_of(folder, faults, bad=range(2, 6), client="Client"):
    """Five frames of five units. `faults` has, by member, the ids that differ in the bad frames."""
    for frame in range(1, 6):
        for peer in (client, "Server"):
            units = [{"UniqueID": uid, "Gold": 5, "Wood": 5, "Height": 1.5} for uid in range(5)]
            for member, uids in faults.items() if peer == client and frame in bad else ():
                for uid in uids:
                    units[uid][member] += 1
            write(folder / peer / f"{frame}.json", {"Units": units})
    return folder


def night(folder):
    """The names of six matches, with two bugs among them."""
    match_of(folder / "gold-wide", {"Gold": [1, 2]})
    match_of(folder / "wood", {"Wood": [1]})
    match_of(folder / "gold-small", {"Gold": [3]}, bad=range(4, 6))
    match_of(folder / "fine", {})
    match_of(folder / "blip", {"Gold": [1]}, bad=[2])
    for peer in ("client", "server"):
        write(folder / f"logs/{peer}.csv", f"tick,sum\n1,a\n2,{peer}\n3,{peer}\n")
    return "gold-wide", "wood", "gold-small", "fine", "blip", "logs"
