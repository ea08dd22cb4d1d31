"""One screen of text for a client in which hundreds of entities differ."""

from collections.abc import Iterator
from textwrap import shorten

from mbsnap.comparison.divergence import Differences, Divergence, Suspect
from mbsnap.reports.frames import Line, table
from mbsnap.values.paths import short_member
from mbsnap.wording import plural

_MEMBERS, _WIDTH = 4, 78


def extent(divergence: Divergence) -> str:
    members = plural(len({one.member for one in divergence.members}), "member")
    return f"{plural(len(divergence.entities), 'entity')} differ, in {members}"


def wide_lines(divergence: Divergence) -> Iterator[Line]:
    yield extent(divergence), "red", 0
    members = divergence.members
    width = len(f"{max(len(one.findings) for one in members):,}")
    for one in members[:_MEMBERS]:
        yield f"{len(one.findings):>{width},}  {_title(one)}", "path", 2
    if more := members[_MEMBERS:]:
        yield f"... {len(more):,} more; --format json or html lists every finding", "dim", 2
    rows = list(map(_row, divergence.suspects()))
    for line in table(["Suspect", "Member", "Difference"], rows):
        yield line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "...", "path", 0


def _title(member: Differences) -> str:
    first = member.findings[0]
    if member.depth is None and not member.findings[1:]:
        return shorten(f"{first.path}: {first.message}", 200)
    return member.member + ("" if first.rule == "changed" else f" ({first.rule})")


def _row(suspect: Suspect) -> list[str]:
    found, times = suspect.finding, suspect.times_typical
    member = "" if found.steps[-1].label == suspect.id else short_member(found.group)
    text = found.message.removeprefix("this record is ")
    if (delta := found.details.get("delta")) is not None:
        text = f"off by {delta:.3g}"
    if "displaced" in found.details.get("evidence", ()):
        text = "in another order"
    if times:
        text += f", {times:,.{int(times < 10)}f} times the typical"
    return [str(suspect.id), member, text]
