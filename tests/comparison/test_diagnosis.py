"""Each diagnosis has a case that fires and a near miss that does not."""

import re

import pytest

from mbsnap.diagnoses.table import TABLE
from synthetic.battle import agent, next_f32, task
from tests.support import ROOT, diff, run


def squad(task_id=1, uids=(1, 2, 3), **members):
    """Return a task whose agents have these ids, and all have these members."""
    return task(task_id, [agent(uid, **members) for uid in uids])


def timers(*values):
    """Return a list of one task, with an agent for each of these values of a float timer."""
    return [task(1, [agent(uid, StuckCheckTimer=value) for uid, value in enumerate(values)])]


SHELL = task(2, bMergedShell=True, ExecutorTaskID=1)


@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [
        (timers(next_f32(1.0, 3), 2.0), timers(1.0, 2.0), {"float-drift": 1}),
        (timers(next_f32(1.0, 3), 2.5), timers(1.0, 2.0), {}),
        ([squad(uids=(2, 1, 3))], [squad()], {"order-only": 1}),
        ([squad(uids=(2, 1))], [squad()], {}),
        ([squad()], [squad(), squad(2, [7])], {"task-missing": 1}),
        ([squad(), task(2)], [squad(), squad(2, [7])], {}),
        ([squad(9)], [squad()], {"task-renumbered": 1}),
        ([squad(9, (1, 2))], [squad()], {"task-missing": 1}),
        ([squad(), task(2)], [squad(), SHELL], {"merge-state": 2}),
        ([squad(), SHELL | {"bSuccessFired": True}], [squad(), SHELL], {}),
        ([squad()], [squad(CurrentWaypointIndex=2)], {"member-at-default": 3}),
        (timers(0.0, 0.0, 3.0), timers(1.0, 2.0, 3.0), {}),
        ({"Sim": {"FrameNumber": 5}}, {"Sim": {"FrameNumber": 6}}, {"different-frames": 1}),
        (
            {"SuperTick": 5, "tickcount": 1},
            {"SuperTick": 6, "tickcount": 2},
            {"different-frames": 2},
        ),
        ({"bCanEverTick": True}, {"bCanEverTick": False}, {}),
        ({"Tickets": 5, "TickRate": 30}, {"Tickets": 6, "TickRate": 60}, {}),
    ],
)
def test_diagnosis(client, server, expected, tmp_path):
    diagnosis = diff(tmp_path, client, server).summary["diagnosis"]
    assert {entry["id"]: entry["count"] for entry in diagnosis} == expected
    text = run("diff", tmp_path / "client", tmp_path / "server").out
    assert text.splitlines()[1].startswith("Diagnosis") == bool(expected)


def test_the_manual_explains_every_diagnosis_and_no_other():
    manual = (ROOT / "docs/rules.md").read_text("utf-8")
    section = manual.partition("### Diagnoses")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `([a-z-]+)` \|", section, re.MULTILINE)) == {
        row.id for row in TABLE
    }
