"""The page and the findings agree on which entity or agent of the client is which of the server."""

import pytest

from synthetic.battle import agent, task, vector
from tests.support import write
from tests.support.page import DESYNC, data_of, page_of


def scene_of(folder, client, server, *flags):
    """Return the scene of two payloads' diff, and the rule of each of the page's findings."""
    write(folder / "client.json", client)
    write(folder / "server.json", server)
    data = data_of(page_of(*DESYNC, *flags, cwd=folder))
    return data["scenes"][0], [rule for _, rule, *_ in data["findings"]]


def agents_of(folder, client_tasks, server_tasks, *flags):
    """Return each agent on the map: its id, its goal's X on each side, and its findings' rules."""
    scene, rules = scene_of(
        folder, {"TaskRecords": client_tasks}, {"TaskRecords": server_tasks}, *flags
    )
    return [
        (id_, [state and state[1] for state in states], [rules[index] for index in findings])
        for id_, states, findings in scene["layers"]["agents"]["rows"]
    ]


def unlike_values(scene):
    """Return the cells of the entities' values in which the client and the server differ."""
    records = scene["values"]["entities"]["records"].values()
    return [cell for _, cells in records for cell in cells if isinstance(cell, list)]


def heading_to(x, unique_id, **members):
    """Return an agent whose goal has this X."""
    return agent(unique_id, ResolvedGoalLocation=vector(x), **members)


def test_a_key_pairs_entities_although_no_finding_shows_it(tmp_path):
    def peer(*names):
        units = [{"UniqueID": uid, "Name": name} for uid, name in enumerate(names)]
        return {"Units": units}

    flags = "--key", "Units=Name", "--ignore", "**.UniqueID"
    scene, rules = scene_of(tmp_path, peer("Archer", "Knight"), peer("Knight", "Archer"), *flags)
    assert "changed" not in rules and unlike_values(scene) == []
    assert [id_ for id_, *_ in scene["layers"]["entities"]["rows"]] == ["Knight", "Archer"]


def test_a_key_pairs_agents(tmp_path):
    client = [task(1, [heading_to(10, 1, GoalIndex=5), heading_to(20, 2, GoalIndex=6)])]
    server = [task(1, [heading_to(10, 2, GoalIndex=5), heading_to(20, 1, GoalIndex=6)])]
    agents = agents_of(tmp_path, client, server, "--key", "**.TrackedAgents=GoalIndex")
    assert agents == [("2", [10], ["changed"]), ("1", [20], ["changed"])]


def test_a_key_pairs_tasks(tmp_path):
    client = [task(1, [heading_to(10, 7)], TargetUID=40)]
    server = [task(2, [heading_to(11, 7)], TargetUID=40)]
    agents = agents_of(tmp_path, client, server, "--key", "TaskRecords=TargetUID")
    assert agents == [("7", [10, 11], ["changed"])]


def test_an_agent_moves_out_of_a_task_that_only_one_side_has(tmp_path):
    client = [task(1, []), task(2, [heading_to(10, 7), heading_to(20, 8)])]
    server = [task(1, [heading_to(10, 7)])]
    [(_, moved_goals, moved_rules), left_behind] = agents_of(tmp_path, client, server)
    assert moved_goals == [10, 10] and sorted(moved_rules) == ["moved", "only-on-client"]
    assert left_behind == ("8", [20, None], ["only-on-client"])


def test_an_agent_without_an_id_has_not_moved(tmp_path):
    client = [task(1, [heading_to(10, -1)]), task(2, [])]
    server = [task(1, []), task(2, [heading_to(10, -1)])]
    assert agents_of(tmp_path, client, server) == [
        ("-1", [None, 10], ["only-on-server"]),
        ("-1", [10, None], ["only-on-client"]),
    ]


@pytest.mark.parametrize("side", ["client", "server"])
def test_agents_are_marked_when_the_other_side_has_no_tasks(tmp_path, side):
    tasks = [task(1, [heading_to(10, 7)])]
    client, server = (tasks, []) if side == "client" else ([], tasks)
    [(_, _, rules)] = agents_of(tmp_path, client, server)
    assert rules == [f"only-on-{side}"]


def test_keys_that_spell_one_number_are_two_entities_of_an_object(tmp_path):
    def peer(key, x):
        return {"Units": {key: {"UniqueID": 1, "Location": vector(x)}}}

    scene, rules = scene_of(tmp_path, peer("1.000000", 10), peer("1", 20))
    assert sorted(rules) == ["only-on-client", "only-on-server"]
    rows = scene["layers"]["entities"]["rows"]
    assert [[state and state[1] for state in states] for _, states, _ in rows] == [
        [10, None],
        [None, 20],
    ]
