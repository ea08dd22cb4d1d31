"""Tasks and agents in the page's panel, and what `inspect` selects."""

import copy

import pytest

from mbsnap.reports.page import values as page_values
from synthetic.battle import find_agent, find_task, skirmish, task
from synthetic.world import world
from tests.support import write
from tests.support.page import (
    DESYNC,
    HOSTILE,
    agent_row,
    choose,
    diff_of,
    is_in_sight,
    page_of,
    values,
)


@pytest.fixture
def changed_world(show, tmp_path):
    """Open the diff of a world in which agent 7 and task 2 differ, but no entity does."""
    server = world(12, tasks=3)
    client = copy.deepcopy(server)
    find_agent(client, 7)["GoalIndex"] = 5
    find_task(client, 2)["FlowFieldPath"] = HOSTILE
    return show(diff_of(tmp_path, client, server))


def test_an_entity_has_the_member_of_its_agent_that_differs(changed_world):
    changed_world.get_by_role("button", name="Entity 7").click()
    assert values(changed_world, ".differs") == [["GoalIndex", "5", "0"]]
    assert is_in_sight(changed_world, "#values .differs")
    assert ["UniqueID", "7", "7"] in values(changed_world)


def test_a_task_has_its_member_that_differs(changed_world):
    changed_world.get_by_role("button", name="Task 2").click()
    assert changed_world.inner_text("#agent h3") == "Task 2: 1 finding"
    [(name, client, server)] = values(changed_world, ".differs")
    assert (name, server) == ("FlowFieldPath", '""') and "<img src=x" in client
    assert changed_world.inner_text("#layer option:checked") == "Entities' positions"
    changed_world.reload()
    assert changed_world.inner_text("#agent h3") == "Task 2: 1 finding"


def test_a_shell_is_told_from_a_task_that_does_not_exist(show):
    page = show(page_of(*DESYNC))
    page.get_by_label("Search").fill("Task 80")
    assert page.inner_text("#search-note").strip() == "No task has the id 80."
    page.get_by_label("Search").fill("Task 8")
    assert page.inner_text("#search-note") == "Task 8 exists, and has no findings. Show Task 8"
    page.get_by_role("button", name="Show Task 8").click()
    assert ["ExecutorTaskID", "7", "7"] in values(page)
    assert agent_row(page, "Agents") == ["0", "0"]


def test_a_task_is_selected_in_a_file_without_agents(show, tmp_path):
    page = show(diff_of(tmp_path, [task(4, GoalType=1)], [task(4)]))
    page.get_by_role("button", name="Task 4").click()
    assert values(page, ".differs") == [["GoalType", "1", "0"]]
    assert is_in_sight(page, "#values .differs")


def test_a_tasks_ignored_member_stays_hidden(show, tmp_path):
    write(tmp_path / "tasks.json", {"TaskRecords": [task(4, FlowFieldPath="hunter2")]})
    html = page_of("diff", "tasks.json", "tasks.json", "--ignore=**.FlowFieldPath", cwd=tmp_path)
    assert b"hunter2" not in html and b"BP_Advance" in html


@pytest.mark.parametrize(
    ("flags", "title", "row"),
    [
        ("--agent 42", "Agent 42", ["UniqueID", "42"]),
        ("--task 8", "Task 8", ["bMergedShell", "true"]),
        ("--task 7 --agent 44", "Agent 44", ["OriginTaskID", "8"]),
        ("--task 5 --path TargetUID", "Task 5", ["TargetUID", "900"]),
        ("--path TaskRecords[MyTaskID=4].GoalType", "Task 4", ["GoalType", "1"]),
    ],
)
def test_inspect_selects_the_record_that_was_asked_for(show, flags, title, row):
    page = show(page_of("inspect", "server.json", *flags.split()))
    assert page.inner_text("#agent h3") == f"{title}: 0 findings" and row in values(page)
    page.get_by_role("button", name="Close").click()
    page.reload()
    assert not page.is_visible("#agent")


def test_inspect_has_room_for_the_values_of_its_entity(show, tmp_path, monkeypatch):
    monkeypatch.setattr(page_values, "_FIRST_UNMARKED", 2)
    write(tmp_path / "world.json", world(9))
    page = show(page_of("inspect", "world.json", "--agent", "8", cwd=tmp_path))
    assert page.inner_text("#agent h3") == "Entity 8: 0 findings"
    assert ["RandomStream.InitialSeed", "9"] in values(page)


def test_inspect_picks_the_agent_of_the_task_that_was_asked_for(show, tmp_path):
    payload = skirmish()
    find_task(payload, 5)["TrackedAgents"].append(find_agent(payload, 1) | {"PathDirection": -1})
    write(tmp_path / "twice.json", payload)
    page = show(page_of("inspect", "twice.json", "--task=5", "--agent=1", cwd=tmp_path))
    assert ["PathDirection", "-1"] in values(page)
    choose(page, 1)
    assert ["PathDirection", "1"] in values(page)


def test_inspect_selects_an_agent_whose_entity_is_gone(show, tmp_path):
    payload = world(6, tasks=2)
    del payload["Entities"][4]
    write(tmp_path / "world.json", payload)
    page = show(page_of("inspect", "world.json", "--agent", "4", cwd=tmp_path))
    assert page.inner_text("#agent h3") == "Agent 4: 0 findings"


def test_inspect_does_not_pass_the_other_records_off_as_sound(show):
    page = show(page_of("inspect", "invalid/goal-index.json", "--agent", "1"))
    assert page.inner_text("#frame-note") == "Only the findings in what was asked for are listed."
    assert not show(page_of("inspect", "invalid/goal-index.json")).is_visible("#frame-note")


def test_a_findings_button_names_what_it_selects(show):
    page = show(page_of("validate", "invalid/missing-id.json"))
    page.get_by_role("button", name="Agent ?").click()
    assert page.inner_text("#agent h3") == "Agent ?: 1 finding"
