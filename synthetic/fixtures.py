"""Writes fixtures/. Run `python -m synthetic.fixtures` after changing anything here."""

import copy
import math
from pathlib import Path

from synthetic import encode
from synthetic.battle import (
    agent,
    find_agent,
    find_task,
    next_f32,
    skirmish,
    task,
    with_entities,
    without,
)
from synthetic.lockstep import log, play
from synthetic.positional import positional
from synthetic.staged import STAGES, stages
from synthetic.upgrade import (
    FIRST_ARMY,
    FIRST_ARMY_HEADER,
    NEW_HEADER,
    OLD_HEADER,
    REDIRECTS,
    SECOND_ARMY_HEADER,
    release,
)
from synthetic.world import find_fragment, fragment

NIGHT = "extra-draw", "lost-member", None, "extra-draw", "extra-draw"
FIRST_OF_HUNT = 9
HUNT = {
    "good/client": (1, "client", 12),
    "good/server": (1, "server", 12),
    "bad/client": (2, "client", 14, "extra-draw", 11, 4),
    "bad/server": (2, "server", 14),
}


def desynced():
    client = skirmish()
    find_agent(client, 42)["GoalIndex"] = 1
    find_agent(client, 2)["StuckCheckTimer"] = next_f32(find_agent(client, 2)["StuckCheckTimer"])
    find_agent(client, 21)["ResolvedGoalLocation"]["Z"] = -0.0
    strayed = find_task(client, 3)["TrackedAgents"].pop()
    find_task(client, 4)["TrackedAgents"].append(strayed)
    find_task(client, 5)["TrackedAgents"].reverse()
    return client


def _edit(task_id=None, uid=None, drop=None, **members):
    payload = skirmish()
    record = find_agent(payload, uid) if task_id is None else find_task(payload, task_id)
    record.update(members)
    record.pop(drop, None)
    return payload


def _adding(*tasks):
    payload = skirmish()
    payload["TaskRecords"] += tasks
    return payload


def breaking_each_rule():
    def shell(task_id, executor, agents=(), **members):
        return task(task_id, agents, bMergedShell=True, ExecutorTaskID=executor, **members)

    return {
        "schema": _edit(uid=1, PathDirection=0),
        "missing-id": _edit(uid=1, drop="UniqueID"),
        "missing-member": _edit(uid=1, drop="OriginTaskID"),
        "unknown-member": _edit(uid=1, GoalIndx=0),
        "non-finite": _edit(uid=1, StuckCheckTimer=math.nan),
        "duplicate-task": _adding(task(3, [agent(60)])),
        "duplicate-agent": _edit(uid=1, UniqueID=0),
        "unset-agent": _edit(uid=1, UniqueID=-1),
        "agent-in-two-tasks": _edit(uid=1, UniqueID=10),
        "shell-has-agents": _adding(shell(12, 7, [agent(60)])),
        "shell-executor-missing": _edit(8, ExecutorTaskID=99),
        "shell-cycle": _adding(shell(12, 13), shell(13, 12)),
        "shell-chain": _edit(9, ExecutorTaskID=8),
        "origin-not-shell": _edit(uid=43, OriginTaskID=3),
        "origin-wrong-executor": _edit(8, ExecutorTaskID=3),
        "merge-on-chase": _adding(shell(12, 5)),
        "goal-index": _edit(uid=10, GoalIndex=2),
        "path-index": _adding(task(12, [agent(60, CustomPathIndex=1)], CustomPaths=[{}])),
        "chase-without-target": _edit(5, TargetUID=-1),
        "negative-timer": _edit(uid=1, StuckCheckTimer=-0.5),
    }


def player(number, **members):
    return {
        "PlayerId": 256 + number,
        "UniqueId": f"ACCOUNT-{number}",
        "PlayerNamePrivate": f"Player{number}",
        "SavedNetworkAddress": f"192.0.2.{number}",
        "StartTime": 12 * number,
        "Score": 150.0 * number,
        "Gold": 400 + number,
    } | members


def reconnects():
    before = skirmish() | {"Players": [player(1), player(2)]}
    clean = copy.deepcopy(before)
    find_task(clean, 3)["Locations"] = [find_agent(clean, 0)["ResolvedGoalLocation"]]
    faulty = copy.deepcopy(before)
    faulty["TaskRecords"].remove(find_task(faulty, 5))
    find_task(faulty, 3)["TemplateKey"] = "None"
    find_task(faulty, 7)["bSuccessFired"] = False
    find_agent(faulty, 45)["OriginTaskID"] = 0
    faulty["Players"][1]["Gold"] = 0
    return {"before": before, "after-clean": clean, "after-faulty": faulty}


def breaking_each_check():
    """A world in which each agent is an entity that its task owns, and four that are not."""

    def payload(uid=None, kind=None, **members):
        state = {"Tick": 1200, "TaskRecords": [task(3, [agent(0), agent(1)]), task(4, [agent(2)])]}
        state["Entities"] = [
            {
                "Fragments": [
                    fragment("Determinism", UniqueID=id_),
                    fragment("Health", Current=80.0, Maximum=100.0),
                    fragment("Moving", ActiveMoveToTaskID=owner),
                ]
            }
            for id_, owner in ((0, 3), (1, 3), (2, 4), (3, 0), (-1, 0), (-1, 0))
        ]
        if kind:
            find_fragment(state["Entities"][uid], kind).update(members)
        return state

    return {
        "healthy": payload(),
        "agent-without-entity": payload(1, "Determinism", UniqueID=9),
        "health-above-maximum": payload(2, "Health", Current=120.0),
        "duplicate-entity": payload(4, "Determinism", UniqueID=3),
        "task-not-owner": payload(0, "Moving", ActiveMoveToTaskID=4),
    }


# The README shows this file whole, so it leaves out each member that has its default.
SMALL = """\
{"Tick": 1200,
 "TaskRecords": [
  {"MyTaskID": 3, "TaskType": "MoveTo", "bCanInterrupt": true,
   "TrackedAgents": [
     {"UniqueID": 7, "StuckCheckTimer": 0.5},
     {"UniqueID": 8, "StuckCheckTimer": 0.25}]},
  {"MyTaskID": 4, "TaskType": "ChaseAttack", "TargetUID": 7,
   "TrackedAgents": [
     {"UniqueID": 9, "StuckCheckTimer": 1.5}]}
]}
"""


def files():
    server = skirmish()
    unmerged = server | {"TaskRecords": server["TaskRecords"][:4]}
    entities = with_entities(server)
    hurt = copy.deepcopy(entities)
    hurt["Entities"][2]["Fragments"][1]["Health"] = next_f32(87.5, -1)
    as_json = {
        "server": server,
        "client": desynced(),
        "old": without(unmerged),
        **{f"invalid/{rule}": payload for rule, payload in breaking_each_rule().items()},
        **{f"reconnect/{name}": payload for name, payload in reconnects().items()},
    }
    result = {f"{name}.json": encode.plain_json(value) for name, value in as_json.items()}
    for frame in range(1200, 1204):
        state = server | {"Tick": frame}
        result[f"timeline/server/{frame}.bin"] = encode.modern(state)
        state = copy.deepcopy(state)
        for uid in range(3 * max(frame - 1202, 0) + (frame >= 1202)):
            goal = find_agent(state, uid)["ResolvedGoalLocation"]
            goal["X"] = math.nextafter(goal["X"], math.inf)
        result[f"timeline/client/{frame}.bin"] = encode.modern(state)
    for folder, plot in HUNT.items():
        for frame, state in play(*plot, units=6):
            if frame >= FIRST_OF_HUNT:
                result[f"hunt/{folder}/{frame}.bin"] = encode.modern(state)
    for peer, fault in (("client", ("other-order", 3)), ("server", ())):
        for frame, stage, state in stages(2, peer, 3, *fault, units=4):
            if frame > 1:
                name = f"{frame}_{STAGES.index(stage) + 1}_{stage}.bin"
                result[f"stages/{peer}/{name}"] = encode.modern(state.dump())
    for number, fault in enumerate(NIGHT, 1):
        for peer, plot in (("client", (fault, 2, number % 3) if fault else ()), ("server", ())):
            for frame, stage, state in stages(number, "", 2, *plot, units=3):
                if stage == STAGES[-1]:
                    result[f"night/match{number}/{peer}/{frame}.bin"] = encode.modern(state.dump())
    for peer, fault in (("client1", HUNT["bad/client"][3:]), ("client2", ()), ("server", ())):
        result[f"logs/{peer}.log"] = log(2, peer, 30, *fault, units=6).encode()
    return result | {
        "upgrade/v1/Army.h": FIRST_ARMY_HEADER.encode(),
        "upgrade/v2/Army.h": SECOND_ARMY_HEADER.encode(),
        "upgrade/army.json": encode.plain_json(FIRST_ARMY),
        "upgrade/old.bin": encode.modern(release(3, is_new=False)),
        "upgrade/Old.h": OLD_HEADER.encode(),
        "upgrade/New.h": NEW_HEADER.encode(),
        "upgrade/renames.ini": REDIRECTS.format("Frags", "Kills").encode(),
        **{f"checks/{name}.bin": encode.modern(one) for name, one in breaking_each_check().items()},
        "small/server.json": SMALL.encode(),
        "small/client.json": SMALL.replace("0.25", "0.25000003").encode(),
        "server.unreal.json": encode.unreal_json(server),
        "server.msgpack": encode.packed(server),
        "arrays.msgpack": positional(server),
        "server.bin": encode.modern(server),
        "server.sav": encode.gvas(server),
        "entities/server.bin": encode.modern(entities),
        "entities/client.bin": encode.modern(hurt),
    }


if __name__ == "__main__":
    for name, data in files().items():
        path = Path(__file__).parent.parent / "fixtures" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
