"""From many matches to their bugs."""

import json
import os
import shlex
import shutil
from collections import defaultdict

import pytest
from junitparser import JUnitXml

import mbsnap
from mbsnap.shell import windows_quote
from synthetic.hunts import CAUSES, CONFIG, hunt, zipped
from tests.support import FIXTURES, ROOT, check, refused, run, write
from tests.support.frames import match_of, night

PLANTED = [fault for fault in CAUSES if fault != "bad-join"]


def bugs(result):
    return [(one["root"], one["matches"]) for one in result.summary["bugs"]]


def test_sixty_matches_with_six_planted_bugs(tmp_path):
    write(tmp_path / "mbsnap.toml", CONFIG)
    for fault in PLANTED:
        for seed in range(10):
            files = hunt(fault, seed, frames=(1, 3 if fault == "late-spawn" else 0))[1]
            write(tmp_path / f"{fault} {seed}.zip", zipped(files))
    summary = check("triage", "*.zip", "--jobs", 2, cwd=tmp_path).summary
    faults = [{name.split()[0] for name in one["matches"]} for one in summary["bugs"]]
    assert len(faults) <= 8 and all(len(one) == 1 for one in faults)
    causes = defaultdict(set)
    for [fault], bug in zip(faults, summary["bugs"], strict=True):
        causes[fault].add((bug["diagnosis"], bug["root"].lower().rpartition("=")[2]))
    assert causes == {
        "late-spawn": {("arrives-late", "entities")},
        "other-order": {("redistributed", "quiver].arrows")},
        "last-bit": {("float-drift", "moving].speed")},
        "extra-draw": {("rng-diverged", "statistics].randomstream.seed")},
        "lost-member": {("member-at-default", "health].armour")},
        "wrong-target": {(None, "tracing].traceresult")},
    }
    grouped = sum(len(one["matches"]) for one in summary["bugs"])
    assert grouped >= 55  # a fault may hit an entity that dies in the same tick
    assert grouped + summary["matches_in_sync"] == 60


def test_the_text_report(tmp_path):
    result = run("triage", *night(tmp_path), cwd=tmp_path)
    assert result.code == 1
    assert result.out == (
        """2 bugs in 4 of 6 matches
Other matches: 1 in sync, 1 desynced with only checksums

Matches  Cause and id          Root
3        undiagnosed-3ab0dbaf  Gold
         mbsnap timeline gold-small
1        undiagnosed-d4ca9639  Wood
         mbsnap timeline wood

Only checksums, which name no cause
  logs  client.csv differs from frame 2
"""
    )


def test_the_summary(tmp_path):
    result = check("triage", *night(tmp_path), cwd=tmp_path)
    assert bugs(result) == [
        ("Units[*].Gold", ["gold-wide", "gold-small", "blip"]),
        ("Units[*].Wood", ["wood"]),
    ]
    summary = result.summary
    assert [one["best_match"] for one in summary["bugs"]] == ["gold-small", "wood"]
    assert (summary["matches_checked"], summary["matches_in_sync"]) == (6, 1)
    assert (summary["only_blips"], summary["only_checksums"]) == (["blip"], ["logs"])
    assert result.rules == ["desync", "desync", "unexplained-desync"]
    assert check("triage", *night(tmp_path), "-j", 2, cwd=tmp_path).report == result.report


def ids(folder, *names):
    return [one["id"] for one in check("triage", *names, cwd=folder).summary["bugs"]]


def test_an_id_follows_from_the_root_alone(tmp_path):
    match_of(tmp_path / "a", {"Gold": [1]})
    match_of(tmp_path / "b", {"Gold": [3, 4], "Height": [2]}, bad=range(4, 6))
    for file in (match_of(tmp_path / "c", {"Gold": [2]})).glob("*/*"):
        file.write_text(file.read_text().replace("Gold", "gold"))
    # Baselines hold it, so it may never change.
    assert (
        ids(tmp_path, "a") == ids(tmp_path, "b") == ids(tmp_path, "c") == ["undiagnosed-3ab0dbaf"]
    )


def played(folder, *changes, last=30):
    """Each change is the frames in which it holds, and what it does to the client's units."""
    for frame in range(1, last + 1):
        for peer in ("Client", "Server"):
            units = [
                {"UniqueID": uid, "Gold": 5, "Wood": 5, "bLit": False, "Threat": {"7": 1, "8": 1}}
                for uid in range(4)
            ]
            for frames, change in changes if peer == "Client" else ():
                if frame in frames:
                    change(units)
            write(folder / peer / f"{frame}.json", {"Units": units})


def sets(**values):
    return lambda units: units[1].update(values)


LATE = range(12, 99)
GOLD, WOOD, FLICKER = (LATE, sets(Gold=6)), (LATE, sets(Wood=6)), ([3, 10, 11], sets(bLit=True))
REVERSED = range(10, 99), list.reverse


@pytest.mark.parametrize(
    ("one", "other", "roots"),
    [
        ([GOLD], [GOLD, WOOD], ["Gold", "Gold or Wood"]),
        ([FLICKER, GOLD], [FLICKER, WOOD], ["bLit then Gold", "bLit then Wood"]),
        ([GOLD, REVERSED], [WOOD, REVERSED], ["Units or Gold", "Units or Wood"]),
        (
            [(LATE, list.pop)],
            [(LATE, lambda units: units.append(units[0] | {"UniqueID": 9}))],
            ["Units only on the server", "Units only on the client"],
        ),
    ],
)
def test_a_known_bug_does_not_hide_one_that_looks_like_it(one, other, roots, tmp_path):
    played(tmp_path / "one", *one)
    played(tmp_path / "other", *other)
    run("triage", "one", "--report", "json=old.json", cwd=tmp_path)
    result = run("triage", "other", "--baseline", "old.json", cwd=tmp_path)
    assert result.code == 1
    lines = result.out.splitlines()
    assert lines[1].endswith(f" {roots[0]}") and lines[4].endswith(f"  {roots[1]}")


def test_an_id_as_a_key_is_no_part_of_the_root(tmp_path):
    played(tmp_path / "a", (LATE, sets(Threat={"7": 2, "8": 1})))
    played(tmp_path / "b", (LATE, sets(Threat={"7": 1, "8": 2})))
    assert bugs(check("triage", "a", "b", cwd=tmp_path)) == [("Units[*].Threat", ["a", "b"])]


def test_a_match_that_ends_in_a_new_member_has_not_healed(tmp_path):
    blips = [2, 3, 5, 6, 8, 9], sets(bLit=True)
    played(tmp_path / "gold", blips, GOLD, last=13)
    played(tmp_path / "lit", blips, (LATE, sets(bLit=True)), last=13)
    result = check("triage", "gold", "lit", cwd=tmp_path)
    assert bugs(result) == [("Units[*].Gold", ["gold"]), ("Units[*].bLit", ["gold", "lit"])]
    assert [bug["healed"] for bug in result.summary["bugs"]] == [False, True]
    assert result.summary["only_blips"] == ["lit"]


def test_a_blip_does_not_excuse_what_could_not_be_seen(tmp_path):
    for name in ("cut", "short", "cut late"):
        played(tmp_path / name, FLICKER, *[GOLD] * (name == "cut late"), last=14)
    write(tmp_path / "cut/Client/13.json", "{")
    write(tmp_path / "cut late/Client/13.json", "{")
    (tmp_path / "short/Client/14.json").unlink()
    result = check("triage", "cut", "short", "cut late", cwd=tmp_path)
    assert result.summary["not_compared"] == ["cut"]
    assert [one["file"][:5] for one in result.findings if one["rule"] == "frame-missing"] == [
        "short"
    ]
    assert result.summary["bugs"][0]["matches"] == ["cut late"]


def test_evidence_that_was_not_compared_fails(tmp_path):
    (match_of(tmp_path / "empty", {}) / "Client2").mkdir()
    files = {"Client2/crash.dmp": "", "Client/1.json": "{}", "Server/1.json": "{}"}
    write(tmp_path / "empty.zip", zipped(files))
    for peer in ("Client", "Server"):
        write(match_of(tmp_path / "beside", {}) / f"{peer}.csv", f"tick,sum\n9,{peer}\n")
        write(match_of(tmp_path / "inside", {}) / f"{peer}/sums.csv", f"tick,sum\n9,{peer}\n")
    summary = check("triage", "empty", "empty.zip", "beside", "inside", cwd=tmp_path).summary
    assert (summary["not_compared"], summary["matches_in_sync"]) == (["empty", "empty.zip"], 0)
    assert summary["only_checksums"] == ["beside", "inside"]


def test_checkpoints_tell_bugs_apart(tmp_path):
    for name in ("Combat", "Supply"):
        for file in [*match_of(tmp_path / name, {"Gold": [1]}).glob("*/*")]:
            shutil.copy(tmp_path / name / "Server" / file.name, f"{file.with_suffix('')}_1_A.json")
            shutil.copy(file, f"{file.with_suffix('')}_2_{name}.json")
        for file in (tmp_path / name).glob("*/?.json"):
            file.unlink()
    found = check("triage", "Combat", "Supply", cwd=tmp_path).summary["bugs"]
    assert sorted((one["checkpoint"], one["matches"]) for one in found) == [
        ("Combat", ["Combat"]),
        ("Supply", ["Supply"]),
    ]


def test_each_clients_bug_counts_once(tmp_path):
    match_of(tmp_path / "m", {"Gold": [1]}, client="Client1")
    match_of(tmp_path / "m", {"Gold": [2]}, client="Client2")
    match_of(tmp_path / "m", {"Wood": [1]}, bad=range(4, 6), client="Client3")
    result = check("triage", "m", "./m", cwd=tmp_path)
    assert sorted(bugs(result)) == [("Units[*].Gold", ["m"]), ("Units[*].Wood", ["m"])]


def test_recordings(tmp_path):
    [bug] = check("triage", FIXTURES / "box2d").summary["bugs"]
    assert bug["root"].startswith("Entities[*].Fragments[_structType=Body].")


def test_known_bugs_stay_known_from_night_to_night(tmp_path):
    night(tmp_path)
    renew = "--baseline", "bugs.json", "--report", "json=bugs.json"
    assert run("triage", "gold-wide", *renew[2:], cwd=tmp_path).code == 1
    second = check("triage", "gold-small", "blip", *renew, cwd=tmp_path)
    assert (second.code, second.summary["baselined"]) == (0, 1)
    assert bugs(second) == [("Units[*].Gold", ["gold-small", "blip"])]
    third = run("triage", "wood", *renew, cwd=tmp_path)
    assert third.code == 1 and "1 new" in third.out
    assert "No longer occurs: undiagnosed-3ab0dbaf Gold" in third.out
    fourth = run("triage", "wood", "gold-wide", *renew, cwd=tmp_path)
    assert fourth.code == 0 and fourth.out.count("(known)") == 2
    assert fourth.out.startswith("2 bugs in 2 of 2 matches, none new\n")
    assert "No longer" not in run("triage", "nope", *renew[:2], cwd=tmp_path).out
    refused(run("triage", "wood", *renew[:3], "html=bugs.json", cwd=tmp_path), "the baseline")


@pytest.mark.parametrize("summary", [{}, {"bugs": [{}]}, {"bugs": ["x"]}, {"bugs": None}])
def test_a_baseline_must_be_of_a_triage(summary, tmp_path):
    write(tmp_path / "old.json", {"summary": summary, "findings": []})
    result = run("triage", *night(tmp_path), "--baseline", "old.json", cwd=tmp_path)
    refused(result, "old.json", "summary.bugs")


def test_a_slip_in_an_edited_baseline_is_placed(tmp_path):
    write(tmp_path / "old.json", '{"summary": {"bugs": [\n{"id": "x"},]}}')
    result = run("triage", *night(tmp_path), "--baseline", "old.json", cwd=tmp_path)
    refused(result, "old.json", "line 2 column")


def test_without_a_baseline_any_desync_fails(tmp_path):
    night(tmp_path)
    codes = [run("triage", name, cwd=tmp_path).code for name in ("fine", "blip", "logs")]
    assert codes == [0, 1, 1]


def test_a_match_that_was_partly_compared_says_so(tmp_path):
    (match_of(tmp_path / "m", {}) / "Client/5.json").unlink()
    assert run("triage", "m", cwd=tmp_path).out.splitlines() == [
        "No divergence in 1 match",
        "",
        os.path.join("m", "Client"),
        "warning frame-missing",
        "  this folder lacks frame 5",
    ]


def test_each_bug_is_a_test_case_and_an_annotation(tmp_path):
    night(tmp_path)
    run("triage", "wood", "--report", "json=old.json", cwd=tmp_path)
    flags = "--baseline", "old.json", "--report", "junit=out.xml", "--report", "markdown=out.md"
    result = run("triage", "gold-*", "wood", *flags, "--format", "github", cwd=tmp_path)
    line = "undiagnosed-3ab0dbaf, in 2 matches; run mbsnap timeline gold-small"
    assert result.out.startswith(f"::error file=gold-small,title=desync::Units[*].Gold: {line}\n2")
    assert line in (tmp_path / "out.md").read_text()
    [suite] = JUnitXml.fromfile(str(tmp_path / "out.xml"))
    assert [(case.name, type(case.result[0]).__name__) for case in suite] == [
        ("undiagnosed-3ab0dbaf", "Failure"),
        ("undiagnosed-d4ca9639", "Skipped"),
    ]


def test_unreadable_matches_leave_the_rest_grouped(tmp_path):
    night(tmp_path)
    write(tmp_path / "cut.zip", zipped({"Server/1.json": "{}"})[:30])
    write(tmp_path / "gold-wide/Client/1.json", "{")
    result = check("triage", "cut.zip", "gold-*", "nope", cwd=tmp_path)
    assert result.code == 2 and bugs(result) == [("Units[*].Gold", ["gold-small"])]
    unread = [one["file"] for one in result.findings if one["rule"] == "unreadable"]
    assert unread == ["cut.zip", "gold-wide", "nope"] and "1.json" in result.err


@pytest.mark.skipif(os.name == "nt", reason="it reads the command as a POSIX shell does")
@pytest.mark.parametrize("name", ["a b", "-x", "it's $(x); y", "M[1]"])
def test_the_command_repeats_the_options_and_can_be_pasted(name, tmp_path):
    match_of(tmp_path / name, {"Gold": [1], "Wood": [1]})
    flags = "--ignore", "Units[*].Gold", "--frames", "3:", "--all", "--tolerance", "0"
    [bug] = run("triage", *flags, "--format", "json", "--", name, cwd=tmp_path).summary["bugs"]
    pasted = check(*shlex.split(bug["command"])[1:], cwd=tmp_path)
    assert pasted.places == [("changed", "Units[UniqueID=1].Wood")]
    assert pasted.summary["frames_compared"] == 3


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"D:\Night\m-1.zip", r"D:\Night\m-1.zip"),
        ("-o", "-o"),
        ("-o.json", '"-o.json"'),
        ("a b&c", '"a b&c"'),
        ("a b\\", '"a b\\\\"'),
        ("it's $x", "'it''s $x'"),
    ],
)
def test_words_for_windows(word, quoted):
    assert windows_quote(word) == quoted


def test_from_python(tmp_path, monkeypatch):
    names = night(tmp_path)
    monkeypatch.chdir(tmp_path)
    report = mbsnap.triage(names, frames=(2, None), ignore="**.Wood")
    expected = check("triage", *names, "--frames", "2:", "--ignore", "**.Wood", "--no-config")
    [ours], [theirs] = report.summary["bugs"], expected.summary["bugs"]
    assert sorted(ours.pop("command").split()) == sorted(theirs.pop("command").split())
    assert ours == theirs and json.loads(report.render("json"))["command"] == "triage"


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    write(folder / "mbsnap.toml", CONFIG)
    for seed in range(3):
        for name, data in hunt("extra-draw", seed, frames=(30, 0))[1].items():
            if int(name[7:-4]) < 3:
                write(folder / f"m{seed}" / name, data)
    shutil.copytree(folder / "m1/Client", folder / "stranger")
    return folder


@pytest.mark.parametrize("peers", ["m*/*", "m0 m1 m2", "m*/Client m2/Server", "."])
def test_a_timeline_of_several_matches_points_to_triage(peers, three):
    result = run("timeline", *peers.split(), cwd=three)
    refused(result, "matches", "mbsnap triage")
    assert result.out == ""


@pytest.mark.parametrize("client", ["m0/Client", "stranger"])
@pytest.mark.parametrize("flags", [[], ["--no-config"]])
def test_one_client_of_another_match_is_diagnosed(client, flags, three):
    [first, *_] = check("timeline", client, "m2/Server", *flags, cwd=three).summary["diagnosis"]
    assert first["id"] == "other-match" and "mbsnap triage" in first["message"]


def test_a_few_entities_are_enough_beside_another_server():
    peers = "match1/client", "match2/client", "match2/server"
    refused(run("timeline", *peers, cwd=FIXTURES / "night"), "match1 and match2", "triage")


def test_peers_of_one_match_are_no_strangers(three, tmp_path):
    causes = check("timeline", "m0", "--no-config", cwd=three).summary["diagnosis"]
    assert [one["id"] for one in causes] == ["local-handles"]
    for name in ("run1", "run2"):  # of one replay
        match_of(tmp_path / name, {})
    assert run("timeline", "run*/*", cwd=tmp_path).code == 0


@pytest.mark.parametrize(("draws", "cause"), [(5000, "never-matched"), (None, "other-match")])
def test_dumps_that_begin_long_after_a_desync_are_of_one_match(draws, cause, tmp_path):
    seed = 1 if draws else 987654321
    for _ in range(draws or 0):
        seed = (seed * 196314165 + 907633515) % 2**32
    for peer, value, own in (("Server", 1, 1), ("Client", 2, seed)):
        units = [{"UniqueID": uid, "Gold": value, "Wood": value, "Ore": value} for uid in range(5)]
        write(tmp_path / peer / "50.json", {"Seed": own, "Units": units})
    assert check("timeline", tmp_path).summary["diagnosis"][0]["id"] == cause


def test_the_third_releases_baseline_still_knows_its_bugs():
    baseline = ROOT / "tests/data/released/third/bugs.json"
    result = check("triage", "match*", "--baseline", baseline, cwd=FIXTURES / "night")
    assert (result.code, [bug["known"] for bug in result.summary["bugs"]]) == (0, [True, True])


def test_a_renewed_baseline_still_excuses_a_lasting_bug_that_only_blipped(tmp_path):
    played(tmp_path / "lasts", (LATE, sets(bLit=True)), last=13)
    played(tmp_path / "heals", ([2], sets(bLit=True)), last=13)
    run("triage", "lasts", "--report", "json=bugs.json", cwd=tmp_path)
    renew = "--baseline", "bugs.json", "--report", "json=bugs.json"
    for match, is_healed in (("heals", True), ("heals", True), ("lasts", False)):
        result = check("triage", match, *renew, cwd=tmp_path)
        assert (result.code, [bug["healed"] for bug in result.summary["bugs"]]) == (0, [is_healed])
