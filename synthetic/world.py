"""Worlds: entities with instanced fragments, and the header that declares them.

The fragments' names are those that add-ons use. Their types and defaults are our own inventions.
"""

import random

from synthetic.battle import battle, f32, vector
from synthetic.encode import PACKAGE

HEADER = """
USTRUCT() struct FEntityHandle { GENERATED_BODY()
    UPROPERTY() int32 Index = 0;
    UPROPERTY() int32 Serial = 0;
};
USTRUCT() struct FDrawStream { GENERATED_BODY()
    UPROPERTY() int32 InitialSeed = 0;
    UPROPERTY() int32 Seed = 0;
};
USTRUCT() struct FLocating { GENERATED_BODY()
    UPROPERTY() FVector Location = FVector::ZeroVector;
    UPROPERTY() FVector PreLocation = FVector::ZeroVector;
};
USTRUCT() struct FRotating { GENERATED_BODY()
    UPROPERTY() float Yaw = 0;
};
USTRUCT() struct FHealth { GENERATED_BODY()
    UPROPERTY() float Current = 0;
    UPROPERTY() float Maximum = 100;
};
USTRUCT() struct FTeam { GENERATED_BODY()
    UPROPERTY() int32 index = 0;
};
USTRUCT() struct FMoving { GENERATED_BODY()
    UPROPERTY() FVector CurrentVelocity = FVector::ZeroVector;
    UPROPERTY() bool bMovingToGoal = false;
    UPROPERTY() int32 ActiveMoveToTaskID = 0;
};
USTRUCT() struct FTracing { GENERATED_BODY()
    UPROPERTY() FEntityHandle TraceResult;
};
USTRUCT() struct FDebuffing { GENERATED_BODY()
    UPROPERTY() TArray<FEntityHandle> SlowCausers;
    UPROPERTY() TArray<int32> Stacks;
};
USTRUCT() struct FStatistics { GENERATED_BODY()
    UPROPERTY() int32 Kills = 0;
    UPROPERTY() FDrawStream RandomStream;
};
USTRUCT() struct FNaming { GENERATED_BODY()
    UPROPERTY() FString Callsign;
    UPROPERTY() FString Mesh;
};
USTRUCT() struct FAgentTag { GENERATED_BODY() };
USTRUCT() struct FDyingTag { GENERATED_BODY() };
USTRUCT() struct FEntityRecord { GENERATED_BODY()
    UPROPERTY() int32 UniqueID = -1;
    UPROPERTY() FEntityHandle Handle;
    UPROPERTY() TArray<FInstancedStruct> Fragments;
};
USTRUCT() struct FWorld { GENERATED_BODY()
    UPROPERTY() int32 Tick = 0;
    UPROPERTY() TArray<FEntityRecord> Entities;
};
"""
_DEFAULTS = {
    "UniqueID": -1,
    "Maximum": 100.0,
    "CurrentVelocity": vector(),
    "TraceResult": {"Index": 0, "Serial": 0},
}
_UNITS = ("Archer", "Pikeman", "Catapult", "Knight_Heavy", "Scout")


def fragment(name, **members):
    return {"_structType": f"{PACKAGE}.{name}", **members}


def find_fragment(entity, name):
    return next(one for one in entity["Fragments"] if one["_structType"].endswith(f".{name}"))


def _entity(rng, uid, count):
    def handle(chance=1.0):
        is_set = rng.random() < chance
        return {
            "Index": rng.randrange(1, count + 1) * is_set,
            "Serial": rng.randrange(1, 9) * is_set,
        }

    x, y, unit = rng.uniform(-2e4, 2e4), rng.uniform(-2e4, 2e4), rng.choice(_UNITS)
    moving = rng.random() < 0.7
    velocity = vector(rng.uniform(-300, 300), rng.uniform(-300, 300)) if moving else vector()
    fragments = [
        fragment("Locating", Location=vector(x, y, 90.0), PreLocation=vector(x - 3.5, y, 90.0)),
        fragment("Rotating", Yaw=f32(rng.uniform(-180, 180))),
        fragment("Health", Current=f32(rng.uniform(1, 100)), Maximum=rng.choice([100.0, 150.0])),
        fragment("Team", index=uid % 2),
        fragment(
            "Moving",
            CurrentVelocity=velocity,
            bMovingToGoal=moving,
            ActiveMoveToTaskID=rng.randrange(50),
        ),
        fragment("Tracing", TraceResult=handle(0.6)),
        fragment(
            "Debuffing",
            SlowCausers=[handle() for _ in range(rng.choice([0, 0, 0, 1, 2, 5]))],
            Stacks=[rng.randrange(9) for _ in range(rng.randrange(7))],
        ),
        fragment(
            "Statistics",
            Kills=rng.randrange(4),
            RandomStream={"InitialSeed": uid + 1, "Seed": rng.randrange(1, 1 << 31)},
        ),
        fragment(
            "Naming",
            Callsign=f"{unit} {rng.randrange(10 ** rng.randrange(1, 6))}",
            Mesh=f"/Game/Units/{unit}.{unit}",
        ),
        fragment("AgentTag"),
    ]
    if rng.random() < 0.05:
        fragments.append(fragment("DyingTag"))
    return {"UniqueID": uid, "Handle": {"Index": uid + 1, "Serial": 1}, "Fragments": fragments}


def world(entities, seed=1, tasks=0):
    rng = random.Random(seed)
    payload = battle(entities, tasks, seed) if tasks else {"Tick": 1200}
    return payload | {"Entities": [_entity(rng, uid, entities) for uid in range(entities)]}


def as_peer(payload, peer):
    """With each id inside a fragment, and with this peer's own handles, order and animation."""
    rng, count = random.Random(peer), len(payload["Entities"])
    indexes = rng.sample(range(1, 2 * count), count)

    def local(value):
        if isinstance(value, list):
            return list(map(local, value))
        if not isinstance(value, dict):
            return value
        if value.get("Serial"):
            return {"Index": indexes[value["Index"] - 1], "Serial": peer}
        return {name: local(item) for name, item in value.items()}

    entities = local(payload["Entities"])
    for one in entities:
        one["Fragments"] += [
            fragment("Determinism", UniqueID=one.pop("UniqueID")),
            fragment("Visualizing", LOD=rng.randrange(4), Blend=rng.random()),
        ]
    rng.shuffle(entities)
    return payload | {"Entities": entities}


def sparse(payload):
    """As Unreal 5.8 writes it: a fragment leaves out the members that are at their default."""

    def trimmed(one):
        return {name: value for name, value in one.items() if _is_set(name, value)}

    entities = [
        one | {"Fragments": list(map(trimmed, one["Fragments"]))} for one in payload["Entities"]
    ]
    return payload | {"Entities": entities}


def _is_set(name, value):
    return value != _DEFAULTS[name] if name in _DEFAULTS else bool(value)
