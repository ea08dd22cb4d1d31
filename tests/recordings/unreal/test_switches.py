"""The switches of a packaged game, and the folders that the plugin writes."""

import re
import subprocess

import pytest

from tests.recordings.test_trap import in_gdb, line_of, writes_in
from tests.recordings.unreal.plugin import fragments, read
from tests.support import check, run

HURT = "step record step record step hurt record step record"  # in tick 3, on a client


@pytest.mark.parametrize(
    ("switches", "whole_ticks"),
    [
        ("-log -MbsnapRecord", "frames 1 to 4"),
        ("-MbsnapRecord=2 -log", "frames 3 to 4"),
        ("-MbsnapRecord=soon", "frames 1 to 4"),
    ],
)
def test_a_switch_starts_the_recording(match, recordings, switches, whole_ticks):
    log = match(f"{HURT} end", COMMAND_LINE=switches).stderr
    assert f"Whole: {whole_ticks}." in run("inspect", recordings / "Server.mbrec").out
    assert ("Not a number of ticks: soon" in log) == ("soon" in switches)


def test_a_match_name_alone_records_nothing(match, tmp_path):
    match(f"{HURT} end", COMMAND_LINE="-MbsnapMatch=Final")
    assert list(tmp_path.iterdir()) == []


def test_timeline_and_triage_read_the_folders_of_peers_that_start_apart(match, tmp_path):
    for name, fault in (("One", "hurt"), ("Two", ""), ("Three", "skip-goal"), ("Four", "hurt")):
        for second, peer in enumerate(("Server", "Client1", "Client2")):
            actions = f"step record step {fault if peer == 'Client2' else ''} record "
            actions += "step record " * 12 + "end"
            switches = f'-MbsnapRecord -MbsnapMatch="Match/{name}"'
            match(actions, peer, COMMAND_LINE=switches, CLOCK=f"2025.01.02-03.04.0{second}")
    [found] = check("timeline", "Saved/Recordings/MatchOne", cwd=tmp_path).findings
    assert "Client2.mbrec" in found["file"] and found["frame"] == 2
    shown = run("triage", "Saved/Recordings/*", cwd=tmp_path).out
    assert shown.startswith("2 bugs in 3 of 4 matches") and "1 in sync" in shown
    assert re.search(r"(?m)^2 .*Health\.Current", shown) and re.search(r"(?m)^1 .*GoalIndex", shown)


@pytest.mark.parametrize(("name", "folder"), [("", "2025.01.02-03.04.05"), ("Duel", "Duel")])
def test_matches_of_one_name_or_second_keep_their_own_files(match, recordings, name, folder):
    match("start step record mbsnap.Start flush stop start step record flush", MATCH=name)
    match("start step step step record flush", MATCH=name)
    for tick, suffix in enumerate(["", "-2", "-3"], 1):
        frame = read(recordings.parent / f"{folder}{suffix}/Server.mbrec@{tick}")
        assert fragments(frame)[0]["Health"] == {"Current": 100 - tick}


@pytest.mark.parametrize(
    ("peer", "errors"), [("Server", []), ("Client", ["Mismatch in tick 3: Health.Current, id 4"])]
)
def test_a_replay_logs_the_member_that_is_not_as_expected(
    match, recordings, tmp_path, peer, errors
):
    match(f"start {HURT}")
    (recordings / "Server.mbrec").rename(recordings / "a,b.mbrec")
    switches = "-MbsnapExpect=a,b.mbrec -log"
    log = match(HURT, peer, COMMAND_LINE=switches, LAUNCH_DIR=str(recordings)).stderr
    assert re.findall(r"Error: (.*)", log) == errors
    assert [file.name for file in recordings.iterdir()] == ["a,b.mbrec"]
    replay = tmp_path / f"Saved/Replays/Duel/{peer}.mbrec"
    assert run("convert", f"{replay}@3").code == (0 if errors else 2)


@pytest.mark.parametrize(
    ("switch", "message"),
    [
        ("-MbsnapExpect=Missing.mbrec", "-MbsnapExpect names no file"),
        ("-MbsnapTrap=3:4:Health.Typo", "The trap never fired"),
        ("-MbsnapTrap=9:4:Health.Current", "The trap never fired"),
        ("-MbsnapTrap=3:3:TrackedAgents.GoalIndex", "The trap never fired"),
    ],
)
def test_a_replay_that_could_not_do_its_job_logs_an_error(match, switch, message):
    assert f"Error: {message}" in match(HURT, COMMAND_LINE=switch).stderr


def test_a_trap_logs_the_address_and_goes_on_without_a_debugger(match):
    log = match(HURT, COMMAND_LINE="-MbsnapTrap=3:4:Health.Current").stderr
    lines = r"Display: Trap: watch 4 bytes at 0x[0-9a-f]{6,}\nDisplay: Trap: its tick is over\n"
    assert re.fullmatch(f"Display: Recording to .*\n{lines}", log)


@pytest.fixture
def replay_in_gdb(match_program, tmp_path, monkeypatch):
    """Return a function that takes switches, and gives the command of a client that is hurt."""

    def replay(switches):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("COMMAND_LINE", switches)
        monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # which does not work in a debugger
        return match_program, "Client", *HURT.split()

    return replay


def test_the_reports_trap_leads_to_the_line(hunt, replay_in_gdb):
    timeline = hunt(HURT.removeprefix("step record"))
    switches = check(*timeline).summary["next_step"]["switches"]
    assert [
        line.strip() for line in run(*timeline).out.splitlines() if "-Mbsnap" in line
    ] == switches
    command = replay_in_gdb(" ".join(switches))
    *_, (_thread, _old, _new, line) = writes_in(in_gdb(*command))
    assert line == line_of("tests/data/unreal_stand_ins/Match.cpp", "the planted fault")

    # Without the script, the plugin breaks when it has the address, and when the tick is over.
    gdb = "gdb", "-nx", "-batch", "-ex", "run", *["-ex", "continue"] * 2, "--args"
    shown = subprocess.run([*gdb, *command], capture_output=True, text=True, timeout=120).stdout
    assert shown.count("received signal SIGTRAP") == 2 and "exited normally" in shown
