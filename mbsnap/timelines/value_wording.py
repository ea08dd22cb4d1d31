"""Words the values that an error in the sums has gained, and says where each came from."""

import json
from collections.abc import Mapping
from math import isfinite
from typing import NamedTuple

from mbsnap.comparison.phrases import distance
from mbsnap.comparison.scalars import ulps_apart
from mbsnap.findings import OTHER_SIDE, KeptValues, LaterValues, MemberValue, Side
from mbsnap.recordings.layouts import RecordedMember
from mbsnap.values.describe import brief_float
from mbsnap.wording import cut, quoted

_LONGEST = 100  # characters of a text or a list


class SideNames(NamedTuple):
    """What a message calls the two sides of a comparison, which code calls client and server."""

    both: str  # takes the client's value, and then the server's
    labels: Mapping[Side, str]  # each stands before a value
    values: Mapping[Side, str]  # each stands for a value


PEERS = SideNames(
    both="client {0}, server {1}",
    labels={"client": "client", "server": "server"},
    values={"client": "the client's", "server": "the server's"},
)
MOMENTS = SideNames(  # of one recording
    both="before {1}, after {0}",
    labels={"client": "after", "server": "before"},
    values={"client": "the value after", "server": "the value before"},
)


def kept_clause(values: KeptValues, member: RecordedMember, names: SideNames) -> str:
    """Return the end of an error's message, with a struct member's values in the error's frame.

    An example is "client 3, server 4; the client's is worked out from sums". With the value of
    just one side, it is such as "server 4, and the client's was not kept". `names` has those words.
    """
    masked = _without(values.get("local_bits"))
    if "worked_out" in values:
        both = _side_by_side(values["client"], values["server"], member, names)
        return f"{both}{masked}; {names.values[values['worked_out']]} is worked out from sums"
    keeper: Side = "client" if "client" in values else "server"
    kept = f"{names.labels[keeper]} {_brief(values[keeper], member)}{masked}"
    return f"{kept}, and {names.values[OTHER_SIDE[keeper]]} was not kept"


def later_clause(values: LaterValues, member: RecordedMember, example: int | None) -> str:
    """Return the end of an error's message, with a struct member's values in a later frame.

    An example is "later, in frame 81: client 3, server 4". `example` is the id of the entity that
    the values are of, if the error itself names none.
    """
    whose = "" if example is None else f", for example in entity {example}"
    both = _side_by_side(values["client"], values["server"], member, PEERS)
    return f"later, in frame {values['frame']}{whose}: {both}{_without(values.get('local_bits'))}"


def _without(local_bits: int | None) -> str:
    """Return the words that follow values from which the mask `local_bits` was cleared, if any.

    A debugger shows those bits too, so its numbers may be others.
    """
    return f" (without the local bits {local_bits:#x})" if local_bits else ""


def _side_by_side(
    client: MemberValue, server: MemberValue, member: RecordedMember, names: SideNames
) -> str:
    """Return both sides' values of a struct's member as a diff words them: "client 3, server 4".

    `names` says what the sides are called. For two floats, it adds how far apart they are.
    """
    ours, theirs = _brief(client, member), _brief(server, member)
    text = names.both.format(ours, theirs)
    if not (isinstance(client, float) and isinstance(server, float)):
        return text
    if ours == theirs or not (isfinite(client) and isfinite(server)):
        return text
    ulps = ulps_apart(client, server, single=member.code == "f")
    return text + distance(client, server, client - server, ulps)


def _brief(value: MemberValue, member: RecordedMember) -> str:
    """Return a value of a struct's member for a message. A long text or list is cut short."""
    if isinstance(value, str):
        return quoted(cut(value, _LONGEST))
    if isinstance(value, list):
        items = ", ".join(_brief(item, member) for item in value[:_LONGEST])
        return cut(f"[{items}]", _LONGEST)
    if isinstance(value, float):
        return brief_float(value, is_narrow=member.code == "f")
    return json.dumps(value)
