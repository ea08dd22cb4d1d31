"""The plugin's calls and console commands, and the local state in a game's ini file."""

import re
import struct

import pytest

from tests.recordings.raw import payloads
from tests.recordings.unreal.plugin import FRAGMENT, PLUGIN_MANUAL, paths
from tests.support import check, run, write

TICKS = "step record " * 6  # after which the manual's example sends the first tick's checksum
INI = "Config/DefaultGame.ini"


def errors(done):
    """Return the errors in a peer's log."""
    return re.findall(r"(?m)^Error: (.*)", done.stderr)


def test_the_manuals_wiring_fits_one_screen():
    example = re.search(r"```cpp\n(.*?)```", PLUGIN_MANUAL, re.DOTALL)[1]
    assert len(example.splitlines()) <= 40


def test_nothing_is_recorded_until_asked(match, tmp_path):
    calls = "checkpoint unchanged note fact=x command resync rewind check=1:2 flush failed stop"
    result = match(f"{TICKS} {calls} mbsnap.Flush")
    assert result.stdout == "00" and errors(result) == ["Not recording: run mbsnap.Start"]
    assert list(tmp_path.iterdir()) == []


def test_the_console_starts_and_flushes(match, recordings):
    log = match("step record mbsnap.Start=2 " + "step record " * 3 + "mbsnap.Flush").stderr
    assert log == f"Display: Recording to {recordings / 'Server.mbrec'}\n"
    codes = [run("convert", recordings / f"Server.mbrec@{tick}").code for tick in (2, 3, 4)]
    assert codes == [2, 0, 0]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ("mbsnap.Start=soon", "Not a number of ticks: soon"),
        ("mbsnap.Start=-1", "Not a number of ticks: -1"),
        ("destroy mbsnap.Start mbsnap.Flush", "The game has made no Mbsnap::FMatchRecorder"),
        (
            "give-query=empty start step record",
            "Not recording: the query must require a fragment or a tag",
        ),
    ],
)
def test_the_log_says_why_it_does_not_start(match, tmp_path, actions, message):
    assert errors(match(actions)) == [message]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("sort", "why"), [("empty", "is empty"), ("processor", "of a processor")])
def test_the_stand_ins_assert_on_a_query_that_the_engine_would(match, sort, why):
    result = match(f"run-query={sort}", must_pass=False)
    assert result.returncode != 0 and why in result.stderr


def test_a_processors_query_gives_the_same_recording(match):
    own = match(f"skip-nothing start {TICKS}")
    processors = match(f"give-query=processor start {TICKS}")
    assert own.stdout.startswith("1:") and processors.stdout == own.stdout
    assert errors(processors) == []


def test_a_file_that_does_not_open_is_an_error_at_once(match, tmp_path, recordings):
    write(tmp_path / "Saved", "a file where the folder should be")
    result = match("start")
    assert result.stderr == f"Error: Could not create {recordings / 'Server.mbrec'}\n"
    result = match("start step record flush mbsnap.Flush failed")
    assert result.stdout == "01" and errors(result)[1] == "A write to the recording has failed"


@pytest.mark.parametrize("fault", ["", "hurt", "nudge", "skip-goal"])
def test_a_server_hears_of_a_clients_desync_and_flushes(match, recordings, fault):
    client_sum = match(f"start {fault} {TICKS}", "Client").stdout.strip()
    server = match(f"start listen {TICKS} check={client_sum} failed")
    is_whole = run("convert", recordings / "Server.mbrec@1").code == 0
    if fault:
        assert server.stdout.endswith("\nheard 1\n0") and is_whole
        assert errors(server) == ["Mismatch in tick 1: another peer's checksum differs"]
    else:
        assert server.stdout == f"{client_sum}\n0" and not is_whole and errors(server) == []


def test_a_resync_arms_the_check_again(match):
    actions = (
        "start listen step record check=1:0 step record check=2:0 resync step record check=3:0"
    )
    assert match(actions).stdout == "heard 1\nheard 3\n"


def test_the_game_may_destroy_the_recorder_when_it_hears_of_a_mismatch(match, recordings):
    match("start quit-on-mismatch step record check=1:0 mbsnap.Flush", "Quitter")
    assert run("convert", recordings / "Quitter.mbrec@1").code == 0


@pytest.mark.parametrize(
    ("actions", "logged"),
    [
        ("record unchanged step checkpoint unchanged record rewind step checkpoint record", None),
        ("record hurt unchanged", "tick 1 at Rendering: Health.Current, id 4"),
        ("record skip-goal unchanged", "tick 1 at Rendering: TrackedAgents.GoalIndex, id 3"),
        ("record lose-task unchanged", "tick 1 at Rendering: TaskRecords, id 60"),
        ("record step record rewind nudge step record", "tick 2: Holders.Orders.Delay, id 2"),
    ],
)
def test_one_machine_checks_itself(match, recordings, actions, logged):
    result = match(f"start step {actions}", "Client")
    assert errors(result) == ([f"Mismatch in {logged}"] if logged else [])
    assert run("validate", recordings / "Client.mbrec").code == (1 if logged else 0)


def inputs_of(file):
    """Return the tick, player and text of each input in a recording."""
    return [
        (*struct.unpack_from("<qi", payload, 8), payload[20:].decode())
        for payload in payloads(file, "INPT")
    ]


def test_a_command_has_one_exact_text_on_every_peer(hunt, recordings):
    hunt("command")
    expected = [(1, 2, "move [queue] [0.100000001,-0,nan] [7,8]")]
    assert [inputs_of(file) for file in recordings.iterdir()] == [expected, expected]


def test_long_commands_that_differ_only_at_their_end_have_different_texts(match, recordings):
    match("start command=5 command=5 command=6")
    first, same, other = inputs_of(recordings / "Server.mbrec")
    assert first == same != other and first[2][:4000] == other[2][:4000]


def test_the_facts_are_filled_in(match, recordings):
    match("start fact=none step record", SHIPPING="1", CPU="  Fast CPU ")
    shown = run("inspect", recordings / "Server.mbrec").out
    assert dict(re.findall(r"(?m)^Fact (\w+): (.*)", shown)) == {
        "recorder": "Unreal plugin",
        "engine": "5.8.0-0+UE5",
        "build": "Battle-CL-1042",
        "configuration": "Shipping",
        "cpu": "Fast CPU",
        "mods": "none",
    }


def test_the_section_that_calibrate_prints_makes_the_checksums_agree(match, recordings, tmp_path):
    def play(name):
        actions = f"start skip-nothing flag nudge lengthen reword {TICKS} flush"
        return [match(actions, peer, MATCH=name).stdout for peer in ("Client", "Server")]

    client_sum, server_sum = play("Duel")
    assert client_sum != server_sum
    advice = run("calibrate", "Client.mbrec", "Server.mbrec", cwd=recordings).err
    section = advice[advice.index("[Mbsnap]") :].partition("mbsnap: ")[0]
    assert INI in advice and section.splitlines() == [
        "[Mbsnap]",
        "+Local=Holders.Orders.Delay",
        "+Local=Holders.Path",
        "+Local=Holders.Words",
        "+Local=Numbers.U32 0x30",
        "+Local=Visualizing.Lod",
    ]

    (tmp_path / "Config").mkdir()
    write(tmp_path / INI, section)
    client_sum, server_sum = play("Again")
    assert client_sum == server_sum
    again = recordings.parent / "Again"
    assert check("timeline", again).findings == []
    assert run("calibrate", "Client.mbrec", "Server.mbrec", cwd=again).err == ""


def test_calibrate_comments_out_a_line_that_may_hide_a_desync(hunt, recordings):
    hunt(f"hurt {TICKS} flush")
    advice = run("calibrate", "Client.mbrec", "Server.mbrec", cwd=recordings).err
    assert "\n;+Local=Health.Current" in advice and "\n+Local" not in advice


def test_the_manuals_section_hides_its_own_state_and_no_other(hunt, tmp_path):
    (tmp_path / "Config").mkdir()
    write(tmp_path / INI, re.search(r"```ini\n(.*?)```", PLUGIN_MANUAL, re.DOTALL)[1])
    result = check(*hunt("step hurt record", before="skip-nothing"))
    assert paths(result) == [FRAGMENT.format(4, "Health") + ".Current"]


@pytest.mark.parametrize("flush", ["flush", ""])
def test_a_part_of_a_task_can_be_local(hunt, tmp_path, flush):
    (tmp_path / "Config").mkdir()
    write(tmp_path / INI, "[Mbsnap]\n+Local=TaskRecords.Visualization\n")
    result = check(*hunt(f"step show-task succeed record {flush}"))
    assert paths(result) == ["TaskRecords[MyTaskID=50].bSuccessFired"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Numbers.U32 48", "Not a name and a mask"),
        ("Numbers.U32 0x", "Not a name and a mask"),
        ("Numbers.Typo", "A write or a check has failed"),
    ],
)
def test_a_wrong_line_of_local_state_is_logged(match, tmp_path, line, message):
    (tmp_path / "Config").mkdir()
    write(tmp_path / INI, f"[Mbsnap]\n+Local={line}\n")
    [error] = errors(match("start step record"))
    assert error.startswith(message)
