"""Battles as plain dicts, with declared names."""

import copy
import random
import struct

MERGE_MEMBERS = ("OriginTaskID", "bMergedShell", "ExecutorTaskID")


def f32(number):
    return struct.unpack("<f", struct.pack("<f", number))[0]


def next_f32(number, steps=1):
    return struct.unpack(
        "<f", struct.pack("<i", struct.unpack("<i", struct.pack("<f", number))[0] + steps)
    )[0]


def vector(x=0.0, y=0.0, z=0.0):
    return {"X": x, "Y": y, "Z": z}


def agent(uid, **members):
    return {
        "UniqueID": uid,
        "ResolvedGoalLocation": vector(),
        "GoalIndex": 0,
        "StuckCheckTimer": 0.0,
        "StuckCheckStartLocation": vector(),
        "bStuckCheckStarted": False,
        "bIsSuspended": False,
        "CustomPathIndex": 0,
        "CurrentWaypointIndex": 0,
        "PathDirection": 1,
        "bWasOnInterruptedTarget": False,
        "OriginTaskID": 0,
    } | members


def task(task_id, agents=(), **members):
    return {
        "TaskType": "MoveTo",
        "MyTaskID": task_id,
        "TemplateKey": "/Game/Orders/BP_Advance.BP_Advance_C",
        "GoalType": 0,
        "Locations": [],
        "GoalActorPaths": [],
        "GoalEntityUIDs": [],
        "NavigationMode": 0,
        "FlowFieldPath": "",
        "FlowFieldLayer": {"LayerID": 0},
        "CustomPaths": [],
        "CustomPathMode": 0,
        "FailConditions": {"FailRadius": 250.0, "StuckTimeLimit": 4.0},
        "bCanInterrupt": False,
        "TargetUID": -1,
        "bBehaviorsCanInterrupt": False,
        "Visualization": {},
        "TrackedAgents": list(agents),
        "AccumulatedFailedUIDs": [],
        "bSuccessFired": False,
        "bMergedShell": False,
        "ExecutorTaskID": 0,
    } | members


def _marching(rng, uids, goal, **members):
    def near(x, y, spread):
        return vector(x + rng.uniform(-spread, spread), y + rng.uniform(-spread, spread), 90.0)

    return [
        agent(
            uid,
            ResolvedGoalLocation=near(*goal, 400),
            StuckCheckTimer=f32(rng.uniform(0.01, 2)),
            StuckCheckStartLocation=near(goal[0] - 2500, goal[1] - 900, 600),
            bStuckCheckStarted=rng.random() < 0.8,
            **members,
        )
        for uid in uids
    ]


def battle(agents, tasks, seed=1):
    """A valid battle of any size. Of each ten tasks, one is a chase and one a merged shell."""
    rng = random.Random(seed)
    is_shell = [index % 10 == 9 and agents > tasks for index in range(tasks)]
    bounds = [agents * index // tasks for index in range(tasks + 1)]
    records = []
    for index, shell in enumerate(is_shell):
        task_id, goal = index + 1, (rng.uniform(-2e4, 2e4), rng.uniform(-2e4, 2e4))
        origin = task_id if shell else 0
        troop = _marching(rng, range(bounds[index], bounds[index + 1]), goal, OriginTaskID=origin)
        if shell:
            records[-1]["TrackedAgents"] += troop
            records.append(task(task_id, bMergedShell=True, ExecutorTaskID=task_id - 1))
        elif index % 10 == 4:
            records.append(task(task_id, troop, TaskType="ChaseAttack", TargetUID=agents + index))
        else:
            records.append(task(task_id, troop, bCanInterrupt=rng.random() < 0.5))
    return {"Tick": 1200, "TaskRecords": records}


def skirmish():
    """The small battle of the fixtures: two moves, a chase, and two tasks merged into a third."""
    rng = random.Random(7)
    gate, hill = (5200, -1400), (1800, 3600)
    hunters = [agent(uid, StuckCheckTimer=f32(0.1 * (uid - 19))) for uid in (20, 21, 22)]
    merged = [
        *_marching(rng, (40, 41, 42), hill),
        *_marching(rng, (43, 44), hill, OriginTaskID=8),
        *_marching(rng, (45,), hill, OriginTaskID=9),
    ]
    towers = [f"/Game/Maps/Ford.Ford:PersistentLevel.Tower_{number}" for number in (1, 2)]
    tasks = [
        task(3, _marching(rng, range(4), gate), bCanInterrupt=True, AccumulatedFailedUIDs=[4]),
        task(
            4, _marching(rng, (10, 11), (-900, 700), GoalIndex=1), GoalType=1, GoalActorPaths=towers
        ),
        task(
            5,
            hunters,
            TaskType="ChaseAttack",
            TargetUID=900,
            TemplateKey="/Game/Orders/BP_Hunt.BP_Hunt_C",
        ),
        task(7, merged, bSuccessFired=True),
        task(
            8, bMergedShell=True, ExecutorTaskID=7, TemplateKey="/Game/Orders/BP_Flank.BP_Flank_C"
        ),
        task(9, bMergedShell=True, ExecutorTaskID=7, TemplateKey="None"),
    ]
    return {"Tick": 1200, "TaskRecords": tasks}


def find_task(payload, task_id):
    return next(one for one in payload["TaskRecords"] if one["MyTaskID"] == task_id)


def all_agents(payload):
    return [one for record in payload["TaskRecords"] for one in record["TrackedAgents"]]


def find_agent(payload, uid):
    return next(one for one in all_agents(payload) if one["UniqueID"] == uid)


def without(value, names=MERGE_MEMBERS):
    """A copy that lacks these members everywhere: by default, the layout from before merging."""
    if isinstance(value, dict):
        return {key: without(item, names) for key, item in value.items() if key not in names}
    return [without(item, names) for item in value] if isinstance(value, list) else value


def with_entities(payload):
    def entity(record):
        transform = {"Location": record["StuckCheckStartLocation"], "Yaw": f32(0.7)}
        fragments = [
            {"_structType": "/Script/Demo.PoseFragment", **transform},
            {"_structType": "/Script/Demo.HealthFragment", "Health": f32(87.5), "Team": 1},
        ]
        return {"UniqueID": record["UniqueID"], "Fragments": copy.deepcopy(fragments)}

    return payload | {"Entities": [entity(record) for record in all_agents(payload)]}
