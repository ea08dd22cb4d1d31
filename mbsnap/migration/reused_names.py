"""Finds the names that a redirect gives up and the schema declares again.

With `Speed` redirected to `MaxSpeed`, and a new `Speed` beside that, {"Speed": 600} is either an
old file's top speed or a current file that omits `MaxSpeed`. Nothing in the file tells which.
"""

from mbsnap.counted_findings import CountedFindings
from mbsnap.schema.moves import move_flag
from mbsnap.schema.redirects import Redirects
from mbsnap.values.declared import EnumType, StructType
from mbsnap.values.model import Struct, text_of
from mbsnap.values.names import short_name
from mbsnap.values.paths import member_step
from mbsnap.values.places import Group

_EITHER = "{old} is redirected to {new} but is also declared, so the file may be of either layout"
_BY_HAND = "correct any old file with `mbsnap edit --set`, and then remove the redirect"


def report_reused_names(group: Group, redirects: Redirects, counted: CountedFindings) -> None:
    """Add a conflict for each member or enum value here that is both redirected and declared."""
    if isinstance(group.sample, Struct) and isinstance(group.type, StructType):
        _report_members(group, group.sample, group.type, redirects, counted)
    elif text_of(group.sample) is not None and isinstance(group.type, EnumType):
        _report_enumerators(group, group.type, redirects, counted)


def _report_members(
    group: Group, record: Struct, struct: StructType, redirects: Redirects, counted: CountedFindings
) -> None:
    """Add a conflict for each reused member name that leaves open whether these structs are old.

    `record` is one of the group's structs, which all have the same members.
    """
    owners = (struct.name, *struct.bases) if struct.name else ()
    declared = [member.name for member in struct.members.values() if member.name]
    present = {struct.child(key)[0] for key in record.names}
    for old, new, is_swap in redirects.reused_members(owners, declared):
        # A record with both names is current, unless the old layout had both as well.
        if old not in present or (new in present and not is_swap):
            continue
        if is_swap:
            advice = _BY_HAND
        else:
            holder = group.fragment_pattern
            flag = move_flag((*holder, member_step(old)), (*holder, member_step(new)))
            advice = f"if it is current, remove the redirect; if it is old, pass {flag}"
        message = f"{_EITHER.format(old=old, new=new)}; {advice}"
        counted.add("redirect-conflict", group, [member_step(old)], message)


def _report_enumerators(
    group: Group, enum: EnumType, redirects: Redirects, counted: CountedFindings
) -> None:
    """Add a conflict for the group's enum values that use a name both redirected and declared."""
    for old, new, _is_swap in redirects.reused_enumerators(enum.name, list(enum.values)):
        rows = [
            row
            for row, text in enumerate(group.batch.scalars())
            if old.lower() in _enumerators_in(str(text))
        ]
        if rows:
            message = f"{_EITHER.format(old=old, new=new)}; {_BY_HAND}"
            counted.add("redirect-conflict", group, [], message, rows)


def _enumerators_in(text: str) -> list[str]:
    """Return the short names in an enum's value, in lower case: "EAim::Up | Left" has two."""
    return [short_name(flag.strip()).lower() for flag in text.split("|")]
