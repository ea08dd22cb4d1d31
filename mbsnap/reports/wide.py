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
    """Yield the text report's summary of a client in which too many entities differ to list.

    `divergence` has its errors, sorted by struct member. The lines say how many entities differ, in
    which members, and in which entities the desync likeliest began.
    """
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
    """Return one line on a client in which too many entities differ to list.

    `divergence` has its errors, sorted by struct member. The line counts those entities, and names
    the suspects: the few in which the desync likeliest began. The text report gives only the first
    such client a longer summary.
    """
    suspects = ", ".join(str(suspect.id) for suspect in divergence.suspects())
    return Line(f"{_extent(divergence)}; suspects: {suspects}", "red")


def _extent(divergence: Divergence) -> str:
    """Return words such as "400 entities differ, in 3 members", to begin a large desync's summary.

    `divergence` has one client's errors, sorted by the struct member that they are in.
    """
    members = {differences.member for differences in divergence.members}
    entities = plural(len(divergence.entities), "entity")
    return f"{entities} differ, in {plural(len(members), 'member')}"


def _title(member: Differences) -> str:
    """Return the label for one struct member's errors, in the summary of a large desync.

    It is the member's path, with the rule unless that is "changed". A lone error outside any
    entity, as in the tick, is given in full.
    """
    first = member.findings[0]
    is_outside_records = member.depth is None
    if is_outside_records and len(member.findings) == 1:
        return shorten(f"{first.path}: {first.message}", _LONGEST_TITLE)
    return member.member if first.rule == "changed" else f"{member.member} ({first.rule})"


def _row(suspect: Suspect) -> list[str]:
    """Return a row of the table of suspects, the entities in which a large desync likeliest began.

    The cells are the entity's id, the member of its most telling difference, and how far off that
    is, also against the same member's typical error in other entities.
    """
    found = suspect.finding
    # The finding's path ends at the entity itself, so there is no member to name.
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
