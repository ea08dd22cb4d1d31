import math

import pytest

from synthetic import encode
from synthetic.battle import battle, find_agent
from tests.support import check, refused, run, write
from tests.support.frames import frames


def test_names_the_frame_agent_and_member(tmp_path):
    for frame in range(5, 15):
        state = battle(100, 4, seed=frame)
        write(tmp_path / f"server/match2_{frame}.bin", encode.modern(state))
        for uid in range(60, 60 + frame - 8):
            goal = find_agent(state, uid)["ResolvedGoalLocation"]
            goal["Y"] = math.nextafter(goal["Y"], 0)
        write(tmp_path / f"client/{frame:04}.json", encode.unreal_json(state))
    result = check("timeline", tmp_path / "client", tmp_path / "server")
    assert (
        result.code,
        result.summary["last_matching_frame"],
        result.summary["first_divergent_frame"],
    ) == (1, 8, 9)
    assert result.places == [
        ("changed", "TaskRecords[MyTaskID=3].TrackedAgents[UniqueID=60].ResolvedGoalLocation.Y")
    ]
    spread = check("timeline", tmp_path / "client", tmp_path / "server", "--all").report["frames"]
    assert [row["differences"] for row in spread] == [0, 0, 0, 0, 1, 2, 3, 4, 5, 6]


def test_a_resync_does_not_hide_the_first_fault(tmp_path):
    folders = (
        frames(tmp_path / "c", {1: 0, 2: 9, 3: 0, 4: 0}),
        frames(tmp_path / "s", dict.fromkeys((1, 2, 3, 4), 0)),
    )
    summary = check("timeline", *folders, "--all").summary
    assert (
        summary["last_matching_frame"],
        summary["first_divergent_frame"],
        summary["healed_frames"],
    ) == (1, 2, [3])
    assert "frames 3 to 4: healed" in run("timeline", *folders, "--all").out


def test_the_earliest_of_several_clients(tmp_path):
    folders = [
        frames(tmp_path / name, values)
        for name, values in {"a": {1: 0, 2: 5}, "b": {1: 5, 2: 5}, "s": {1: 0, 2: 0}}.items()
    ]
    result = check("timeline", *folders)
    assert (result.summary["last_matching_frame"], result.summary["first_divergent_frame"]) == (
        None,
        1,
    )
    files = tmp_path / "b/tick_1.json", tmp_path / "a/tick_2.json"
    assert [one["file"] for one in result.findings] == list(map(str, files))


def test_a_missing_frame_warns_and_identical_bytes_are_not_decoded(tmp_path):
    client = frames(tmp_path / "c", {1: b"not a snapshot", 3: 0})
    result = check("timeline", client, frames(tmp_path / "s", {1: b"not a snapshot", 2: 0, 3: 0}))
    assert (result.code, result.rules, result.findings[0]["frame"]) == (0, ["frame-missing"], 2)
    assert (result.summary["last_matching_frame"], result.summary["first_divergent_frame"]) == (
        3,
        None,
    )


def test_binary_wins_over_text_of_the_same_stem(tmp_path):
    client = frames(tmp_path / "c", {1: 9})
    write(client / "tick_1.dat", encode.legacy({"Gold": 0}))
    assert check("timeline", client, frames(tmp_path / "s", {1: 0})).code == 0


def test_a_repeated_number_points_at_frame_pattern(tmp_path):
    folders = [
        frames(tmp_path / name, {1: 0, 2: gold}, "f{}_peer7.json")
        for name, gold in (("c", 1), ("s", 0))
    ]
    refused(run("timeline", *folders), "--frame-pattern")
    assert (
        check("timeline", *folders, "--frame-pattern", r"f(\d+)").summary["first_divergent_frame"]
        == 2
    )


@pytest.mark.parametrize(
    ("client", "cause"), [({7: 0}, "no frame in common"), ({1: b"{"}, "cut off")]
)
def test_cannot_run(client, cause, tmp_path):
    refused(run("timeline", frames(tmp_path / "c", client), frames(tmp_path / "s", {1: 0})), cause)


def test_a_baseline_lets_the_scan_reach_a_new_fault(tmp_path):
    folders = frames(tmp_path / "c", {1: 9, 2: 0}), frames(tmp_path / "s", {1: 0, 2: 0})
    known = write(tmp_path / "known", check("timeline", *folders).data)
    assert check("timeline", *folders, "--baseline", known).code == 0
    frames(tmp_path / "c", {2: 7})
    summary = check("timeline", *folders, "--baseline", known).summary
    assert (summary["first_divergent_frame"], summary["baselined"], summary["hidden"]) == (2, 1, 1)


def test_a_frame_that_the_diverged_client_lacks_is_no_match(tmp_path):
    healthy = dict.fromkeys(range(1, 6), 0)
    folders = [
        frames(tmp_path / name, values)
        for name, values in {"a": {1: 0, 3: 9, 5: 9}, "b": healthy, "s": healthy}.items()
    ]
    summary = check("timeline", *folders, "--all").summary
    assert (summary["last_matching_frame"], summary["healed_frames"]) == (1, [])


def test_a_pattern_is_unused_only_if_no_frame_uses_it(tmp_path):
    client = frames(tmp_path / "c", {1: b'{"Gold":0}', 2: b'{"Gold":0,"Debug":1}'})
    result = check(
        "timeline", client, frames(tmp_path / "s", {1: 0, 2: 0}), "--ignore=Debug", "--ignore=Typo"
    )
    assert (result.rules, result.summary["hidden"]) == (["unused-ignore"], 1)
    assert "Typo" in result.findings[0]["message"]
    refused(run("timeline", client, client, "--schema", "absent.json"), "absent.json")
