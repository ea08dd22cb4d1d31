"""Small worlds whose entities have handles."""

from synthetic.world import fragment

HANDLE = "--handle", "Entities[*].Handle"


def handle(index, serial=1):
    return {"Index": index, "Serial": serial if index else 0}


def entity(uid, index, *fragments, target=0, hp=50):
    own = [] if uid is None else [fragment("Determinism", UniqueID=uid)]
    rest = fragment("Vitals", Hp=hp), fragment("Tracing", TraceResult=handle(target)), *fragments
    return {"Handle": handle(index), "Fragments": [*own, *rest]}


def of(*entities):
    return {"Entities": list(entities)}


def at(uid, rest):
    return f"Entities[UniqueID={uid}].Fragments[_structType={rest.replace('.', '].', 1)}"
