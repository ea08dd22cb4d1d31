"""Compiles MbsnapDump.h against stand-ins for Unreal, and reads what it writes."""

import os
import re
import subprocess
import zlib

import pytest

from tests.recordings.unreal.plugin import compiled_with_example, read
from tests.support import ROOT, check, run, write

MANUAL = (ROOT / "docs/dumps.md").read_text("utf-8")
TASKS = {"TaskRecords": [{"MyTaskID": 5, "TargetUID": -1}]}
EVERY_KIND = {
    "Server/1.bin": {"Current": 99},
    "Server.Team/1.bin": {"index": 3},
    "Server.MbsnapTasks/1.bin": TASKS,
    "Server.PlayerState/1.bin": {"PlayerId": 1},
    "Server.Rival/1.bin": {"PlayerId": 2},
}


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """Return Game.cpp as a program, with the manual's example and nothing else of the plugin."""
    return compiled_with_example(tmp_path_factory, "Game.cpp", "dumps.md", "ManualExample.h")


@pytest.fixture
def play(game, tmp_path):
    """Return a function that runs one peer. It gives a 1 or 0 for each good or failed write."""

    def play(actions, peer="Server", keep=4, **variables):
        command = game, peer, str(keep), *actions.split()
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, text=True)

    return play


@pytest.fixture
def dumps(tmp_path):
    return tmp_path / "Saved/Dumps"


def ticks(folder):
    """Return the ticks that have a dump in the folder, in order."""
    return sorted(int(file.stem) for file in folder.iterdir())


def read_all(folder):
    """Return the contents of every dump below the folder, by relative path."""
    return {file.relative_to(folder).as_posix(): read(file) for file in folder.rglob("*.bin")}


def test_nothing_is_on_disk_until_asked(play, tmp_path):
    play("step world others " * 9)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("keep", "kept"), [(3, [3, 4, 5]), (9, [1, 2, 3, 4, 5]), (1, [5]), (0, [5])]
)
def test_the_last_ticks_are_kept_however_many_kinds_they_have(play, dumps, keep, kept):
    assert play("step health others " * 5 + "flush", keep=keep) == "1"
    assert [ticks(folder) for folder in (dumps / "Match").iterdir()] == [kept] * len(EVERY_KIND)


def test_a_frame_is_one_zlib_stream_of_the_state_at_its_tick(play, dumps):
    play("step health dump-health step heal flush")
    stream, file = zlib.decompressobj(), dumps / "Match/Server/1.bin"
    assert stream.decompress(file.read_bytes()) == (dumps / "Server/1.bin").read_bytes()
    assert stream.eof and not stream.unused_data


def test_a_frame_that_fails_to_compress_is_kept_as_it_is(play, dumps):
    play("step health dump-health flush", FAIL_COMPRESSION="1")
    assert (dumps / "Match/Server/1.bin").read_bytes() == (dumps / "Server/1.bin").read_bytes()


def test_recorded_kinds_do_not_overwrite_each_other(play, dumps):
    play("step health others flush")
    assert read_all(dumps / "Match") == EVERY_KIND


def test_dumped_kinds_do_not_overwrite_each_other(play, dumps):
    assert play("step dump-health dump-others save") == "111111"
    assert read_all(dumps) == EVERY_KIND | {"Server.Custom/1.bin": {"Current": 99}}


def test_whichever_type_comes_first_has_the_peers_folder(play, dumps):
    play("step dump-tasks step dump-health dump-tasks")
    assert read_all(dumps) == {
        "Server/1.bin": TASKS,
        "Server/2.bin": TASKS,
        "Server.Health/2.bin": {"Current": 98},
    }


@pytest.mark.parametrize("between", ["", "step health rewind step"])
def test_a_tick_recorded_again_keeps_its_later_state(play, dumps, between):
    play(f"step health {between} heal health flush")
    assert read(dumps / "Match/Server/1.bin") == {"Current": 500}


def test_a_tick_recorded_again_pushes_no_other_out(play, dumps):
    play("step health " * 3 + "rewind step health step health flush", keep=3)
    assert ticks(dumps / "Match/Server") == [1, 2, 3]


def test_a_flush_does_not_write_a_tick_twice(play, dumps):
    assert play("step health flush delete-saved step health flush") == "11"
    assert ticks(dumps / "Match/Server") == [2]


def test_a_failed_flush_says_so_and_can_be_tried_again(play, dumps):
    write(dumps, "a file where the folder should be")
    assert play("step health step health flush delete-saved flush") == "01"
    assert ticks(dumps / "Match/Server") == [1, 2]


def test_the_manuals_example_lists_every_entity_and_fragment(play, dumps):
    play("step world flush")
    world = read(dumps / "Match/Server/1.bin")
    first = world["Entities"][0]
    assert len(world["Entities"]) == 200 and world["TaskRecords"] == TASKS["TaskRecords"]
    assert first["Handle"] == {"Index": 1, "SerialNumber": 1}
    assert {part.pop("_structType").split(".")[-1]: part for part in first["Fragments"]} == {
        "Determinism": {"UniqueID": 0},
        "Health": {"Current": 99},
        "Tracing": {"TraceResult": {"Index": 2, "SerialNumber": 1}},
        "Team": {"index": 0},
    }


def test_timeline_names_the_planted_fault(play, dumps):
    for peer in ("Client", "Server"):
        play("step world others " * 8 + "flush", peer)
    write(dumps / "mbsnap.toml", re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    arguments = "timeline", "Match/Client", "Match/Server"
    result = run(*arguments, cwd=dumps)
    assert result.code == 1
    assert result.out.startswith("Diverges at frame 7; frame 6 is the last that matches")
    assert check(*arguments, cwd=dumps).places == [
        ("changed", "Entities[UniqueID=4].Fragments[_structType=Health].Current")
    ]
    teams = run("timeline", "Match/Client.Team", "Match/Server.Team", "--no-config", cwd=dumps)
    assert teams.code == 0
