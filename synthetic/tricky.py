"""Random worlds with all that has misled a shortcut, and two healthy peers of each.

Members are left out at their defaults, ids lie in fragments, some entities have none, some
members are named like an id or a handle without being one, and handles may hold a zero.
"""

import copy

from synthetic.battle import f32
from synthetic.world import fragment

UNSET = {"Index": 0, "Serial": 0}


def tricky_world(rng, count):
    """Its handles are the targets' positions, until `as_peer` numbers them."""

    def handle():
        return {"Target": rng.randrange(count) if rng.random() < 0.6 else None}

    def entity(at):
        ident = {"UniqueID": at + 100} if at % 11 != 7 else {}
        if rng.random() < decoys:
            ident = {"Leader": {"UniqueID": rng.randrange(100, 104)}} | ident
        fragments = [
            fragment("Ident", **ident),
            fragment("Health", Current=f32(rng.uniform(1, 99)), Value=rng.randrange(3)),
            fragment("Fade", Value=rng.randrange(3), Body={"W": 1.5, "Mass": rng.randrange(3)}),
            fragment("Tracing", TraceResult=handle(), Weapon={"Serial": 77, "Damage": 3}),
            fragment(
                "Crowding", Neighbours=rng.sample(range(9), 3), SlowCausers=[handle(), handle()]
            ),
            fragment("Locating", Location={"X": rng.random(), "Y": 2.5, "Z": 0.5}),
        ]
        if rng.random() < decoys:  # a fragment of a passenger, and a handle that is not its own
            fragments.append(fragment("Cargo", Handle=handle(), Load=fragment("Health", Value=9)))
        return {"Handle": {"Target": at}, "Fragments": fragments}

    decoys = rng.choice([0, 0.1, 0.9])
    return {"Tick": 5, "Entities": [entity(at) for at in range(count)]}


def as_peer(payload, rng, is_sparse):
    """With this peer's own handles. Index 0 and serial 0 are both in use, but not together."""
    count = len(payload["Entities"])
    numbers = [(index, rng.randrange(not index, 3)) for index in rng.sample(range(count), count)]

    def local(value, in_fragment):
        if isinstance(value, list):
            return [local(one, in_fragment) for one in value]
        if not isinstance(value, dict):
            return value
        if "Target" in value:
            at = value["Target"]
            value = UNSET if at is None else dict(zip(UNSET, numbers[at], strict=True))
        in_fragment = in_fragment or "_structType" in value
        members = {name: local(one, in_fragment) for name, one in value.items()}
        is_trimmed = is_sparse and in_fragment
        return {name: one for name, one in members.items() if not is_trimmed or one not in (0, {})}

    return local(copy.deepcopy(payload), False)
