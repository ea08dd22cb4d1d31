"""Each client's runs of differing frames, and the summary that follows from them."""

import pytest

from tests.support import check, refused, run, write
from tests.support.frames import frames


def peers(folder, **faults):
    """Clients that differ in the given frames, of 100 to 139, and then the server."""
    for name, bad in (faults | {"s": ()}).items():
        frames(folder / name, {at: at + ord(name) * (at in bad) for at in range(100, 140)})
    return *faults, "s"


def episodes(result):
    keys = "client", "first_frame", "last_frame", "healed"
    return [tuple(map(one.get, keys)) for one in result.summary["episodes"]]


def test_a_blip_hides_no_desync(tmp_path):
    names = peers(tmp_path, a=[104], b=range(112, 140), c=[])
    result = check("timeline", *names, cwd=tmp_path)
    assert episodes(result) == [("a", 104, 104, True), ("b", 112, 122, False)]
    assert [one["frame"] for one in result.findings] == [104, 112]
    assert [result.summary[f"first_{key}_frame"] for key in ("divergent", "lasting")] == [104, 112]
    assert run("timeline", *names, cwd=tmp_path).out.splitlines()[:6] == [
        "Diverges at frame 104 and heals; the first lasting divergence is at frame 112 (2 errors)",
        "a differs in frame 104 and heals at 105; agrees from 105 to 139",
        "b differs from frame 112, and still at 122",
        "c agrees in 40 frames, up to 139",
        "",
        str(tmp_path.joinpath("b/tick_112.json").relative_to(tmp_path)),
    ]


def test_the_summary_counts_every_frame_that_was_compared(tmp_path):
    names = peers(tmp_path, a=[104], b=range(112, 140))
    result = check("timeline", *names, cwd=tmp_path)
    expected = {
        "last_matching_frame": 103,
        "first_divergent_frame": 104,
        "frames_compared": 40,
        "frames_not_compared": 17,  # b is left after frame 122
        "divergent_frames": 12,
        "healed_frames": [105],
        "groups": [["s", "b"], ["a"]],
        "odd_one": "a",
    }
    assert {key: result.summary[key] for key in expected} == expected
    # A row for a later frame would say that nothing differs in it.
    assert [row["frame"] for row in result.report["frames"]] == [*range(100, 123)]
    assert "spread" not in result.summary


@pytest.mark.parametrize(("known", "remark"), [(102, ", but for known faults"), (112, "")])
def test_only_earlier_known_faults_limit_what_matches(known, remark, tmp_path):
    baseline = check("timeline", *peers(tmp_path, a=[known]), cwd=tmp_path).data
    names = peers(tmp_path, a=[known], b=range(110, 140))
    result = run(
        "timeline", *names, "--baseline", write(tmp_path / "known", baseline), cwd=tmp_path
    )
    verdict = (
        f"Diverges at frame 110; frame 109 is the last that matches{remark} (1 error, 1 hidden)"
    )
    assert result.out.splitlines()[0] == verdict


@pytest.mark.parametrize(
    ("bad", "flags", "expected"),
    [
        ([*range(101, 111), 130], (), [(101, 110, True), (130, 130, True)]),
        ([*range(101, 112), 130], (), [(101, 111, False)]),
        ([*range(101, 112), 130], ("--all",), [(101, 111, True), (130, 130, True)]),
        ([138, 139], (), [(138, 139, False)]),
        (range(105, 140), ("--all",), [(105, 139, False)]),
    ],
)
def test_ten_frames_tell_a_blip_from_a_desync(bad, flags, expected, tmp_path):
    result = check("timeline", *peers(tmp_path, a=bad), *flags, cwd=tmp_path)
    assert episodes(result) == [("a", *one) for one in expected]


def test_the_last_of_many_blips_does_not_lead_for_ending_the_match(tmp_path):
    names = peers(tmp_path, a=[at for at in range(111, 140) if at % 5])
    assert run("timeline", *names, cwd=tmp_path).out.startswith("Diverges at frame 111;")


def test_each_episode_has_its_own_spread(tmp_path):
    for frame in range(6):
        write(tmp_path / f"s/{frame}.json", {"A": 0, "B": 0})
        write(tmp_path / f"c/{frame}.json", {"A": int(frame in (1, 5)), "B": int(frame >= 4)})
    summary = check("timeline", "c", "s", "--all", cwd=tmp_path).summary
    spreads = [one["spread"] for one in (*summary["episodes"], summary)]
    assert [[tuple(row.values()) for row in one] for one in spreads] == [
        [("A", 1, 1)],
        [("B", 4, 2), ("A", 5, 1)],
        [("A", 1, 2), ("B", 4, 2)],
    ]


def test_a_bad_file_after_the_fault_is_named_and_is_no_match(tmp_path):
    names = peers(tmp_path, a=range(104, 140))
    write(tmp_path / "a/tick_105.json", "{")
    result = check("timeline", *names, cwd=tmp_path)
    assert (result.code, episodes(result)) == (1, [("a", 104, 115, False)])
    assert "tick_105.json was passed over" in result.summary["caveats"][0]
    refused(run("timeline", *names, "--all", cwd=tmp_path), "tick_105.json")


def test_a_baseline_knows_every_episode(tmp_path):
    names = peers(tmp_path, a=[104], b=[112])
    known = write(tmp_path / "known", check("timeline", *names, cwd=tmp_path).data)
    assert check("timeline", *names, "--baseline", known, cwd=tmp_path).code == 0


STAGES = "Input", "Movement", "Combat2"


def checkpoints(folder, name, bad=(9, 0), stages=STAGES):
    for frame in (8, 9, 10):
        for at, stage in enumerate(stages):
            gold = int((frame, at) >= bad)
            write(folder / (name.format(frame, at + 8, stage) + ".json"), {"Gold": gold})
    return folder


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("{}_{}_{}", ()),
        ("{}/{}_{}", ()),
        ("match2/tick_{:04}-{:02}-{}", ()),
        ("{}_{}_{}", ("--frame-pattern", r"^(\d+)")),
        ("{2}@{0}#{1}", ("--frame-pattern", r"(?P<name>\w+)@(?P<frame>\d+)#(?P<order>\d+)")),
        ("f{}/s{}{}", ("--frame-pattern", r"f(?P<frame>\d+)/s(?P<order>\d+)(?P<name>\w+)")),
    ],
)
def test_checkpoints(name, flags, tmp_path):
    folders = checkpoints(tmp_path / "c", name, (9, 1)), checkpoints(tmp_path / "s", name, (11, 0))
    result = check("timeline", *folders, *flags)
    keys = "last_matching_frame", "first_divergent_frame", "first_divergent_checkpoint"
    assert [*map(result.summary.get, keys), len(result.findings)] == [8, 9, "Movement", 1]
    assert "frame 9, first after Movement;" in run("timeline", *folders, *flags).out


def test_numbers_that_do_not_repeat_stay_frames(tmp_path):
    folders = (frames(tmp_path / name, {1: 0, 2: name}, "7_{}_Dump.json") for name in "cs")
    summary = check("timeline", *folders).summary
    assert (summary["first_divergent_frame"], "first_divergent_checkpoint" in summary) == (2, False)


@pytest.mark.parametrize("name", ["{0}_{2}", "{0}_1_{2}", "match{1}/{0}"])
def test_dumps_without_an_order_are_refused(name, tmp_path):
    folders = (checkpoints(tmp_path / peer, name, stages="ABC") for peer in "cs")
    refused(run("timeline", *folders), "are both frame", "--frame-pattern")


def test_checkpoints_that_differ_between_the_peers(tmp_path):
    server, name = checkpoints(tmp_path / "s", "{}_{}_{}", (11, 0)), "{}_{}_{}"
    fewer = checkpoints(tmp_path / "a", name, (11, 0), STAGES[1:])
    assert "lacks the checkpoint Input" in check("timeline", fewer, server).findings[0]["message"]
    swapped = checkpoints(tmp_path / "b", name, (11, 0), STAGES[::-1])
    assert check("timeline", swapped, server).rules == ["reordered"]
    other = checkpoints(tmp_path / "c", name, (11, 0), "XY")
    refused(run("timeline", other, server), "no checkpoint in common")


def test_a_known_fault_hides_no_later_checkpoint(tmp_path):
    folders = [checkpoints(tmp_path / peer, "{}_{}_{}", (11, 0)) for peer in "cs"]
    write(tmp_path / "c/9_8_Input.json", {"Gold": 5})
    known = write(tmp_path / "known", check("timeline", *folders).data)
    write(tmp_path / "c/9_10_Combat2.json", {"Gold": 6})
    summary = check("timeline", *folders, "--baseline", known).summary
    assert summary["first_divergent_checkpoint"] == "Combat2"


def test_calibrate_sees_every_checkpoint(tmp_path):
    folders = [checkpoints(tmp_path / peer, "{}_{}_{}", (11, 0)) for peer in "cs"]
    write(tmp_path / "c/9_8_Input.json", {"Gold": 0, "Zoom": 1.5})
    assert '"Zoom"' in run("calibrate", *folders).out
