"""One screen of text for a client in which hundreds of entities differ."""

from collections.abc import Iterator
from textwrap import shorten

from mbsnap.comparison.divergence import Differences, Divergence, Suspect
from mbsnap.reports.lines import Line, table, unwrapped
from mbsnap.values.paths import short_member
from mbsnap.wording import plural

_MOST_MEMBERS = 4
_LONGEST_TITLE = 200  # characters
_LONGEST_ROW = 78  # characters in a row of the table of suspects, so that none is folded


def wide_lines(divergence: Divergence) -> Iterator[Line]:
    """Yield how many entities differ, in which members, and a table of the likeliest causes."""
    yield Line(_extent(divergence), "red")
    members = divergence.members
    count_width = len(f"{max(len(member.findings) for member in members):,}")
    for member in members[:_MOST_MEMBERS]:
        text = f"{len(member.findings):>{count_width},}  {_title(member)}"
        yield Line(text, indent=2, may_wrap=False)
    if more := members[_MOST_MEMBERS:]:
        text = f"... {len(more):,} more; --format json or html lists every finding"
        yield Line(text, "dim", indent=2)
    rows = table(["Suspect", "Member", "Difference"], list(map(_row, divergence.suspects())))
    yield from unwrapped(
        row if len(row) <= _LONGEST_ROW else row[: _LONGEST_ROW - 3] + "..." for row in rows
    )


def wide_summary(divergence: Divergence) -> Line:
    """Return one line that says how many entities differ, and which are the likeliest causes."""
    suspects = ", ".join(str(suspect.id) for suspect in divergence.suspects())
    return Line(f"{_extent(divergence)}; suspects: {suspects}", "red")


def _extent(divergence: Divergence) -> str:
    """Return words such as "400 entities differ, in 3 members"."""
    members = {differences.member for differences in divergence.members}
    entities = plural(len(divergence.entities), "entity")
    return f"{entities} differ, in {plural(len(members), 'member')}"


def _title(member: Differences) -> str:
    """Return the path of a member that differs, or the whole finding if it is in no entity."""
    first = member.findings[0]
    is_outside_records = member.depth is None
    if is_outside_records and len(member.findings) == 1:
        return shorten(f"{first.path}: {first.message}", _LONGEST_TITLE)
    return member.member if first.rule == "changed" else f"{member.member} ({first.rule})"


def _row(suspect: Suspect) -> list[str]:
    """Return a suspect's cells in the table: its id, the member that says most, and how far off."""
    found = suspect.finding
    is_whole_entity = found.steps[-1].label == suspect.id
    member = "" if is_whole_entity else short_member(found.group)
    if found.is_of_an_order:
        difference = "in another order"
    elif found.delta is not None:
        difference = f"off by {found.delta:.3g}"
    else:
        difference = found.message.removeprefix("this record is ")
    if times := suspect.times_typical:
        decimals = 1 if times < 10 else 0
        difference += f", {times:,.{decimals}f} times the typical"
    return [str(suspect.id), member, difference]
