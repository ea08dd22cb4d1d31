"""The plugin records tasks and their agents as rows, under the paths that dumps give them."""

import pytest

from tests.recordings.unreal.plugin import FRAGMENT, paths, read
from tests.support import check, run, write

TASK, AGENT = "TaskRecords[MyTaskID={}]", "TrackedAgents[UniqueID={}]"
HURT = FRAGMENT.format(4, "Health") + ".Current"


@pytest.mark.parametrize("peer", ["Server", "Client"])
def test_a_frame_has_valid_task_records_and_they_are_no_entities(match, recordings, peer):
    match("start step record flush", peer)
    frame = read(recordings / f"{peer}.mbrec@1")
    assert [entity["UniqueID"] for entity in frame["Entities"]] == [0, 1, 2, 3, 4, 5]
    chase, move, idle = frame["TaskRecords"]
    assert [task["MyTaskID"] for task in (chase, move, idle)] == [-7, 50, 60]
    assert (chase["TaskType"], chase["TargetUID"], idle["TrackedAgents"]) == ("ChaseAttack", 5, [])
    assert [agent["UniqueID"] for agent in move["TrackedAgents"]] == [2, 3]
    assert move["Locations"] == [{"X": 1, "Y": 2, "Z": 3}, {"X": 4, "Y": 5, "Z": 6}]
    assert move["GoalActorPaths"] == ["/Game/Map.Gate"]
    assert move["CustomPaths"] == [{"Points": [{"X": 7, "Y": 8, "Z": 9}]}, {"Points": []}]
    assert check("validate", recordings / f"{peer}.mbrec@1").findings == []


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize(
    ("fault", "from_sums", "from_values"),
    [
        (
            "skip-goal",
            ("changed", f"TaskRecords[*].{AGENT.format(3)}.GoalIndex"),
            ("changed", f"{TASK.format(50)}.{AGENT.format(3)}.GoalIndex"),
        ),
        (
            "succeed",
            ("changed", f"{TASK.format(50)}.bSuccessFired"),
            ("changed", f"{TASK.format(50)}.bSuccessFired"),
        ),
        (
            "move-goal",
            ("changed", f"{TASK.format(50)}.Locations[*].Y"),
            ("changed", f"{TASK.format(50)}.Locations[1].Y"),
        ),
        ("lose-task", ("only-on-server", TASK.format(60)), ("only-on-server", TASK.format(60))),
        (
            "lose-agent",
            ("only-on-server", f"TaskRecords[*].{AGENT.format(3)}"),
            ("only-on-server", f"{TASK.format(50)}.{AGENT.format(3)}"),
        ),
        (
            "hand-over",
            ("changed", f"TaskRecords[*].{AGENT.format(4)}._TaskID"),
            ("moved", f"{TASK.format(-7)}.{AGENT.format(4)}"),
        ),
    ],
)
def test_timeline_names_the_task_or_agent(hunt, fault, from_sums, from_values, is_whole):
    result = check(*hunt(f"step {fault} record {'flush' if is_whole else ''}"))
    assert (result.code, result.places) == (1, [from_values if is_whole else from_sums])


@pytest.mark.parametrize("flush", ["flush", ""])
def test_a_task_and_an_entity_can_differ_at_once(hunt, flush):
    result = check(*hunt(f"step hurt lose-task record {flush}"))
    assert sorted(paths(result)) == [HURT, TASK.format(60)]


def test_a_far_task_id_does_not_keep_sums_from_naming_entities_and_agents(hunt):
    result = check(*hunt("step hurt skip-goal succeed record", before="far-task"))
    agent = f"TaskRecords[*].{AGENT.format(3)}.GoalIndex"
    assert sorted(paths(result)) == [HURT, agent, "TaskRecords[*].bSuccessFired"]


@pytest.mark.parametrize("change", ["no-tasks", "repeat-task-id", "track-twice", "in-editor"])
def test_healthy_peers_with_odd_tasks_have_equal_frames(hunt, recordings, change):
    assert check(*hunt("flush", before=change)).findings == []
    assert (
        check("diff", recordings / "Client.mbrec@1", recordings / "Server.mbrec@1").findings == []
    )


def test_peers_in_one_editor_have_equal_checksums_though_their_paths_have_prefixes(match):
    actions = "start in-editor " + "step record failed " * 6
    server, client = (match(actions, peer).stdout for peer in ("Server", "Client"))
    assert "1:" in server and client == server


@pytest.mark.parametrize(
    ("flush", "ini", "rules"),
    [
        ("flush", "", ["locations-refilled"]),
        ("", "", ["changed"]),
        ("", "[Mbsnap]\n+Local=TaskRecords.Locations\n", []),
    ],
)
def test_only_values_or_local_state_excuse_locations_that_one_peer_lacks(
    hunt, tmp_path, flush, ini, rules
):
    (tmp_path / "Config").mkdir()
    write(tmp_path / "Config/DefaultGame.ini", ini)
    assert check(*hunt(f"step lose-goals record {flush}")).rules == rules


def test_whole_frames_show_an_agents_two_tasks_swap_its_state(hunt):
    result = check(*hunt("step resume-other record flush", before="track-twice"))
    assert paths(result) == [f"{TASK.format(n)}.{AGENT.format(3)}.bIsSuspended" for n in (50, 60)]


@pytest.mark.parametrize(
    ("fault", "place"),
    [
        ("succeed", "TaskRecords.bSuccessFired of task 50"),
        ("skip-goal", "TrackedAgents.GoalIndex of agent 3"),
        ("hurt", "Health.Current of entity 4"),
    ],
)
def test_inspect_does_not_call_tasks_and_agents_entities(match, recordings, fault, place):
    match(f"start step record {fault} unchanged", "Client")
    shown = run("inspect", recordings / "Client.mbrec").out
    for count in ("TaskRecords: 3 tasks", "TrackedAgents: 3 agents", "Health: 6 entities"):
        assert f"{count} at the end" in shown
    assert place in shown
    assert place in run("inspect", recordings / "Client.mbrec", "--format", "html").out


@pytest.mark.parametrize("flush", ["flush", ""])
def test_a_pattern_for_dumps_hides_a_member_of_the_agents(hunt, flush):
    arguments = hunt(f"step skip-goal succeed record {flush}")
    result = check(*arguments, "--ignore", "TaskRecords[*].TrackedAgents[*].GoalIndex")
    assert paths(result) == [f"{TASK.format(50)}.bSuccessFired"]


@pytest.mark.parametrize("flush", ["flush", ""])
def test_calibrate_does_not_take_a_tasks_desync_for_harmless(hunt, recordings, flush):
    hunt(f"step skip-goal record {flush}")
    result = run("calibrate", "Client.mbrec", "Server.mbrec", cwd=recordings)
    assert result.code == 1 and "not in sync" in result.err and "GoalIndex" in result.err
