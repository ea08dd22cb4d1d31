"""A timeline passes only a match that it has compared, and triage says the same."""

import random
import zipfile
from io import BytesIO
from unittest import mock

import pytest

import mbsnap
from synthetic import encode
from synthetic.hunts import zipped
from tests.support import FIXTURES, check, refused, run, write
from tests.support.frames import frames, match_of


def table(ticks, bad=(), heading="Tick,Sum"):
    return heading + "\n" + "".join(f"{at},{at * 7 + (at in bad)}\n" for at in ticks)


def dumps(folder, ticks, bad=()):
    return frames(folder, {at: at + (at in bad) for at in ticks}, "{}.json")


def files_with(result, rule):
    return sorted(one["file"].replace("\\", "/") for one in result.findings if one["rule"] == rule)


@pytest.mark.parametrize("kind", ["logs", "dumps"])
@pytest.mark.parametrize(
    ("client", "server", "rules"),
    [
        (range(1, 21), range(1, 21), []),
        (range(1, 2), range(1, 21), ["frame-missing", "not-compared"]),
        (range(1, 10), range(1, 21), ["frame-missing", "not-compared"]),
        (range(1, 11), range(1, 21), ["frame-missing"]),
        (range(18, 20), range(1, 21), ["frame-missing"]),  # it joins late, and leaves near the end
        (range(11, 14), range(1, 21), ["frame-missing", "not-compared"]),
        ([1, 2, 19, 20], range(1, 21), ["frame-missing"]),
        (range(1, 21), range(1, 4), ["frame-missing", "not-compared"]),
    ],
)
def test_a_peer_that_lacks_frames(kind, client, server, rules, tmp_path):
    for peer, ticks in (("Client", client), ("Server", server)):
        write(tmp_path / f"{peer}.csv", table(ticks)) if kind == "logs" else dumps(
            tmp_path / peer, ticks
        )
    result = check("timeline", tmp_path)
    assert (result.code, sorted(set(result.rules))) == ("not-compared" in rules, rules)


def test_the_advice_and_the_severity_each_let_an_early_end_pass(tmp_path):
    write(tmp_path / "Client.csv", table(range(5)))
    write(tmp_path / "Server.csv", table(range(100)))
    assert "--frames :4" in run("timeline", ".", cwd=tmp_path).out
    assert check("timeline", ".", "--frames", ":4", cwd=tmp_path).findings == []
    write(tmp_path / "mbsnap.toml", '[severity]\nnot-compared = "warning"')
    assert [run(command, ".", cwd=tmp_path).code for command in ("timeline", "triage")] == [0, 0]


def test_a_client_that_is_dropped_for_a_known_desync_hides_nothing(tmp_path):
    dumps(tmp_path / "m/Client", range(1, 6), bad=range(4, 6))
    dumps(tmp_path / "m/Server", range(1, 30))
    run("triage", "m", "--report", "json=known.json", cwd=tmp_path)
    assert run("triage", "m", "--baseline", "known.json", cwd=tmp_path).code == 0


@pytest.mark.parametrize("name", ["{}.csv", "{}/sums.csv"])
def test_the_logs_beside_the_dumps_are_compared(name, tmp_path):
    for peer, bad in (("Client", range(2, 99)), ("Server", ())):
        dumps(tmp_path / peer, range(50, 53))
        write(tmp_path / name.format(peer), table(range(53), bad))
        write(tmp_path / peer / "Profiling/perf.csv", f"Frame,Milliseconds\n1,{peer}\n")
    result = check("timeline", tmp_path)
    assert (result.code, result.summary["first_divergent_frame"]) == (1, 2)
    assert result.places == [("changed", "Sum")]
    assert "Diverges at frame 2" in run("timeline", tmp_path, "--format", "html").out
    assert run("timeline", tmp_path, "--exclude", "*.csv").code == 0


def test_a_bug_in_the_dumps_explains_only_the_logs_desync_that_it_overlaps(tmp_path):
    for name, logged in (("same", range(4, 6)), ("earlier", [2, 4, 5])):
        match_of(tmp_path / name, {"Gold": [1]}, bad=range(4, 6))
        write(tmp_path / name / "Client.csv", table(range(1, 6), logged))
        write(tmp_path / name / "Server.csv", table(range(1, 6)))
    summary = check("triage", "same", "earlier", cwd=tmp_path).summary
    assert [bug["matches"] for bug in summary["bugs"]] == [["same", "earlier"]]
    assert summary["only_checksums"] == ["earlier"]


def test_another_kind_of_dump_is_compared_too(tmp_path):
    for peer in ("Client", "Server"):
        dumps(tmp_path / peer, range(5))
        dumps(tmp_path / f"{peer}.Tasks", range(5), bad=[3, 4] if peer == "Client" else ())
    [episode] = check("timeline", tmp_path).summary["episodes"]
    assert (episode["client"], episode["first_frame"]) == (str(tmp_path / "Client.Tasks"), 3)


def test_logs_that_cannot_be_paired_are_not_passed_over(tmp_path):
    match_of(tmp_path, {})
    write(tmp_path / "Client.csv", table(range(5)))
    write(tmp_path / "Server.csv", table(range(10, 15)))
    [found] = check("timeline", tmp_path).findings
    assert found["rule"] == "not-compared" and "no frame in common" in found["message"]


def test_a_log_without_checksums_beside_others_that_have_them(tmp_path):
    match_of(tmp_path, {})
    write(tmp_path / "Server.csv", table(range(5)))
    assert check("timeline", ".", cwd=tmp_path).findings == []
    write(tmp_path / "Client.csv", table(range(5), heading="Turn,Sum"))
    assert files_with(check("timeline", ".", cwd=tmp_path), "not-compared") == ["./Client.csv"]


def test_one_folder_with_every_peers_log(tmp_path):
    match_of(tmp_path, {})
    write(tmp_path / "Logs/Server.csv", table(range(9)))
    write(tmp_path / "Logs/Client.csv", table(range(9), [7]))
    result = check("timeline", ".", cwd=tmp_path)
    assert (result.rules, files_with(result, "changed")) == (["changed"], ["./Logs/Client.csv"])


def test_a_copy_of_the_saved_folder_holds_much_that_is_no_evidence(tmp_path):
    for peer in ("Client", "Server"):
        write(tmp_path / peer / "Game.mbrec", (FIXTURES / "box2d/Server.mbrec").read_bytes())
        for name in ("Game_SM5.upipelinecache", "Game_SM6.upipelinecache", "Crashes/1/sums.csv"):
            write(tmp_path / peer / name, f"Tick,Sum\n1,{peer}\n")
        frames(tmp_path / peer / "SaveGames", {1: peer, 2: peer})
    assert check("timeline", tmp_path).findings == []
    for peer in ("Client", "Server"):
        frames(tmp_path / peer / "Dumps", {1: 0, 2: peer})
    assert check("timeline", tmp_path).summary["first_divergent_frame"] == 2


def test_peers_that_share_no_evidence_with_the_server(tmp_path):
    match_of(tmp_path, {})
    for peer in ("Bob", "Cy"):
        write(tmp_path / f"{peer}.csv", table(range(5), [3]))
    assert files_with(check("timeline", ".", cwd=tmp_path), "not-compared") == [
        "./Bob.csv",
        "./Cy.csv",
    ]


def test_frames_in_a_zip_in_a_peers_folder(tmp_path):
    match_of(tmp_path, {})
    write(tmp_path / "Client/crash.zip", zipped({"report.txt": ""}))
    write(tmp_path / "Client/rest.zip", zipped({"6.json": "{}"}))
    assert files_with(check("timeline", ".", cwd=tmp_path), "not-compared") == ["./Client/rest.zip"]


@pytest.mark.parametrize(("bad", "expected"), [((), []), (range(15, 20), ["./B.csv"])])
def test_clients_that_go_on_after_the_server(bad, expected, tmp_path):
    write(tmp_path / "Server.csv", table(range(12)))
    write(tmp_path / "A.csv", table(range(20)))
    write(tmp_path / "B.csv", table(range(20), bad))
    assert files_with(check("timeline", ".", cwd=tmp_path), "not-compared") == expected


@pytest.mark.parametrize(("last", "rules"), [("Simulate", ["not-compared"]), ("Sim", [])])
def test_a_tick_whose_end_has_another_name_on_each_peer(last, rules, tmp_path):
    for peer, names in (("Server", ["Input", "Sim"]), ("Client", ["Input", last, "Render"])):
        for order, name in enumerate(names):
            frames(tmp_path / peer, {1: 0, 2: 0}, f"{{}}_{order}_{name}.json")
    assert check("timeline", tmp_path).rules == ["frame-missing", *rules]


def test_a_peer_that_left_early_does_not_stand_in_for_the_server(tmp_path):
    write(tmp_path / "Ann.csv", table(range(60)))
    for peer, bad in (("Bob", ()), ("Cy", range(70, 100)), ("Di", ())):
        write(tmp_path / f"{peer}.csv", table(range(100), bad))
    summary = check("timeline", tmp_path).summary
    assert (summary["reference"], summary["first_divergent_frame"]) == (
        str(tmp_path / "Bob.csv"),
        70,
    )


def test_a_peer_in_a_zip_of_its_own(tmp_path):
    good, bad = table(range(9)), table(range(9), range(5, 9))
    inner = zipped({"Saved/sums.csv": bad})
    write(tmp_path / "m.zip", zipped({"Server.csv": good, "A.csv": good, "B.zip": inner}))
    result = check("timeline", "m.zip", cwd=tmp_path)
    assert files_with(result, "changed") == ["m.zip/B.zip/Saved/sums.csv"]
    assert check("triage", "m.zip", "m.zip/", "-j", 2, cwd=tmp_path).code == 1


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("../Client2.csv", "../Client2.csv"),
        ("Player2.7z", "Player2.7z"),
        ("Player2.mbrec.part", "Player2.mbrec.part"),
        ("Client2.log", "Client2.log"),
        ("Client2/", "Client2"),
        ("Player2/1.json", "Player2"),
        ("Player2.csv.gz", "Player2.csv.gz"),
        ("readme.txt", None),
        ("Client2.png", None),
        ("ClientSettings.ini", None),
        ("Client1.log", None),
        ("Client1-backup-2026.12.30-10.00.00.csv", None),
        ("Shots/1.png", None),
    ],
)
def test_what_may_be_a_peer_is_never_left_out_in_silence(name, left_out, tmp_path):
    with zipfile.ZipFile(data := BytesIO(), "w") as archive:
        for peer in ("Server", "Client1"):
            archive.writestr(f"{peer}.csv", table(range(5)))
        archive.writestr(name, table(range(5), [2]))
    write(tmp_path / "m.zip", data.getvalue())
    result = check("timeline", "m.zip", cwd=tmp_path)
    assert files_with(result, "not-compared") == ([f"m.zip/{left_out}"] if left_out else [])
    assert result.code == bool(left_out)
    excluded = (left_out or name).removeprefix("../")
    assert run("timeline", "m.zip", "--exclude", excluded, cwd=tmp_path).code == 0


def test_a_peer_beside_the_folder_of_the_others(tmp_path):
    match_of(tmp_path / "m/Peers", {})
    write(tmp_path / "m/Late.csv", table(range(5)))
    assert files_with(check("timeline", "m", cwd=tmp_path), "not-compared") == ["m/Late.csv"]


@pytest.mark.parametrize(
    ("bad", "reference", "why"),
    [
        ({"Ann": [], "Bob": [5]}, "Ann", "first by name"),
        ({"Ann": range(5, 9), "Bob": [], "Cy": []}, "Bob", "agree with it"),
        ({"Ann": range(2, 9), "Bob": range(7, 9), "Cy": []}, "Bob", "agree with it"),
    ],
)
def test_a_match_with_no_server(bad, reference, why, tmp_path):
    for peer, ticks in bad.items():
        frames(tmp_path / peer, {at: peer if at in ticks else "" for at in range(9)})
    result = check("timeline", tmp_path)
    assert (result.code, result.summary["reference"]) == (1, str(tmp_path / reference))
    assert why in run("timeline", tmp_path).out
    assert "1 bug in 1 of 1" in run("triage", tmp_path, "--format", "html").out


def test_one_peers_ticks_are_no_peers(tmp_path):
    for tick in (112, 113):
        write(tmp_path / f"{tick}/1_Move.json", {"Gold": tick})
    refused(run("timeline", tmp_path), "one peer's frames")


def test_a_file_that_went_unchecked_begins_no_episode(tmp_path):
    frames(tmp_path / "Client", dict.fromkeys(range(3), 5))
    frames(
        tmp_path / "Server", dict.fromkeys(range(3), encode.modern({"Gold": 5}) + b"keys"), "{}.bin"
    )
    result = check("timeline", tmp_path)
    assert (result.rules, result.summary["episodes"]) == (["not-compared"], [])


def test_a_desync_with_only_logs_is_never_known(tmp_path):
    match_of(tmp_path / "dumps", {"Gold": [1]})
    run("triage", "dumps", "--report", "json=known.json", cwd=tmp_path)
    write(tmp_path / "logs/Client.csv", table(range(5), [2]))
    write(tmp_path / "logs/Server.csv", table(range(5)))
    result = run("triage", "logs", "--baseline", "known.json", cwd=tmp_path)
    assert result.code == 1 and "No longer occurs" not in result.out


def test_a_known_blip_does_not_excuse_a_desync_that_lasts(tmp_path):
    match_of(tmp_path / "blip", {"Gold": [1]}, bad=[2])
    match_of(tmp_path / "lasting", {"Gold": [1]})
    assert "Gold (healed)" in run("triage", "blip", "--report", "json=known.json", cwd=tmp_path).out
    results = [
        check("triage", name, "--baseline", "known.json", cwd=tmp_path)
        for name in ("blip", "lasting")
    ]
    assert [(one.code, one.summary["bugs"][0]["known"]) for one in results] == [
        (0, True),
        (1, False),
    ]


def test_an_episodes_length_counts_in_ticks(tmp_path):
    dumps(tmp_path / "Client", [1, 2, 3, 50, 51], bad=[3, 50])
    dumps(tmp_path / "Server", [1, 2, 3, 50, 51])
    assert check("triage", tmp_path).rules == ["desync"]


def test_a_games_text_has_no_say_in_a_bugs_id(tmp_path):
    for name, text in (("a", "a unit fell"), ("b", "an entity fell")):
        for frame in range(3):
            write(tmp_path / f"{name}/Server/{frame}.json", {"Seed": 1, "Log": ""})
            state = {"Seed": 1103947680, "Log": text} if frame else {"Seed": 1, "Log": ""}
            write(tmp_path / f"{name}/Client/{frame}.json", state)
    [bug] = check("triage", "a", "b", cwd=tmp_path).summary["bugs"]
    assert (bug["diagnosis"], bug["root"], bug["matches"]) == ("rng-diverged", "Seed", ["a", "b"])


def test_an_internal_error_in_one_match_costs_no_other(tmp_path, monkeypatch):
    from mbsnap.commands import triage

    def open_or_fail(paths, *arguments, real=triage.open_match):
        return 1 / 0 if paths[0].endswith("cursed") else real(paths, *arguments)

    monkeypatch.delenv("MBSNAP_TRACEBACK", raising=False)
    matches = [match_of(tmp_path / name, {"Gold": [1]}) for name in ("cursed", "other")]
    with mock.patch.object(triage, "open_match", open_or_fail):
        report = mbsnap.triage(matches)
    assert [bug["matches"] for bug in report.summary["bugs"]] == [[str(matches[1])]]
    assert "internal error: ZeroDivisionError" in report.findings[1].message


def random_match(dice, folder):
    """Dumps, logs or both, with desyncs, blips, gaps, warnings, broken files and stray peers."""
    kinds = dice.choice([["dumps"], ["logs"], ["dumps", "logs"]])
    for peer in ["Server", "Client1", "Client2"][: dice.choice([2, 3])]:
        ticks = range(dice.choice([0, 0, 0, 3]), dice.choice([16, 16, 16, 14, 5]))
        for kind in kinds:
            first = dice.randrange(16)
            bad = range(first, first + dice.choice([0, 0, 0, 0, 2, 99])) if peer != "Server" else ()
            if kind == "logs":
                write(folder / f"{peer}.csv", table(ticks, bad))
                continue
            order = [2, 1] if dice.random() < 0.1 else [1, 2]
            for at in ticks:
                units = [{"UniqueID": uid, "Gold": int(at in bad)} for uid in order]
                write(
                    folder / peer / f"{at}.json", "{" if dice.random() < 0.01 else {"Units": units}
                )
    if dice.random() < 0.1:
        (folder / "Client9").mkdir()


@pytest.mark.parametrize("seed", range(60))
def test_timeline_and_triage_give_one_match_the_same_exit_code(seed, tmp_path):
    dice = random.Random(seed)
    random_match(dice, tmp_path / "m")
    rule = dice.choice(["changed", "not-compared", "frame-missing", "reordered", "cut-off"])
    write(
        tmp_path / "mbsnap.toml", f'severity.{rule} = "{dice.choice(["error", "warning", "off"])}"'
    )
    flags = ["--all"] if dice.random() < 0.3 else []
    for level in ("error", "warning", "never"):
        timeline, triage = (
            run(command, "m", "--fail-on", level, *flags, cwd=tmp_path)
            for command in ("timeline", "triage")
        )
        assert timeline.code == triage.code, (level, timeline.out, triage.out)
