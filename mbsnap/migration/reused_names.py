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
    """Add an error to `counted` for each name here that is renamed away and yet still declared.

    If `redirects`, the project's renames, turn Speed into MaxSpeed and the schema has a new Speed,
    a file's Speed could be either, so `migrate` must refuse it. `group` is the alike structs or
    enum values at one path.
    """
    if isinstance(group.sample, Struct) and isinstance(group.type, StructType):
        _report_members(group, group.sample, group.type, redirects, counted)
    elif text_of(group.sample) is not None and isinstance(group.type, EnumType):
        _report_enumerators(group, group.type, redirects, counted)


def _report_members(
    group: Group, record: Struct, struct: StructType, redirects: Redirects, counted: CountedFindings
) -> None:
    """Add an error to `counted` for each member that is renamed, and yet still declared.

    Say that `redirects`, the project's renames, turn Speed into MaxSpeed, and the schema has a new
    Speed. A file with Speed may then be old or current, so the error advises on both. `group` is
    the alike structs at one path of the file, `record` is one of them, and `struct` is their type
    in the schema.
    """
    owners = (struct.name, *struct.bases) if struct.name else ()
    declared = [member.name for member in struct.members.values() if member.name]
    present = {struct.child(key)[0] for key in record.names}
    for old, new, is_swap in redirects.reused_members(owners, declared):
        # A record with both names is current, unless the old layout had both as well.
        if old not in present or (new in present and not is_swap):
            continue
        # Where the old layout had both names too, as in a swap, the user must edit by hand.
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
    """Add an error to `counted` for enum values whose name is renamed away and yet still declared.

    `redirects` are the project's renames. If they turn Idle into Resting and the enum has a new
    Idle, a file's Idle could have its old meaning or its new one, so `migrate` must not guess.
    `group` is the values at one path, and `enum` is their type in the schema.
    """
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
    """Return the bare, lower-case names in an enum's value: "EAim::Up | Left" gives up and left.

    In that form they can be compared with the old names among a project's renames.
    """
    return [short_name(flag.strip()).lower() for flag in text.split("|")]
