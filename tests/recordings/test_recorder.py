"""MbsnapRecorder.h under the sanitizers: what it writes, and what it does when it cannot."""

import json
import math
import re
import struct
import subprocess

import pytest

from synthetic import encode
from synthetic.battle import agent, task
from tests.recordings.game import KINDS, SANITIZED, compiled, frame, play, unit
from tests.recordings.raw import payloads
from tests.support import ROOT, check, refused, run, write


def ticks(*numbers, world=None):
    """Return the script lines that record these ticks, of `world` or of one changing unit."""
    return [line for tick in numbers for line in frame(tick, world or {1: unit(kills=tick)})]


def held(file):
    """Return what `inspect` says that a recording holds."""
    return check("inspect", file).summary["recording"]


def fragments(path):
    """Return each entity of the frame at FILE@TICK, as its id and its fragments by type name."""
    entities = []
    for entity in json.loads(run("convert", path).data)["Entities"]:
        by_type = {part.pop("_structType").rpartition(".")[2]: part for part in entity["Fragments"]}
        entities.append((entity["UniqueID"], by_type))
    return entities


@pytest.mark.parametrize("options", [(), ("lz4",), ("zlib",), ("threads", "lz4")])
def test_a_frame_holds_what_was_added(options, program, tmp_path):
    world = {9: unit(1.5, -3, Dying=(), Links=(4, "Bogenschütze", 7, 8)), 4: {"Links": (-1, "B")}}
    tasks = {"TaskRecords": [task(3, [agent(9)])]}
    *lines, end = frame(112, world)
    lines += ["share 0 Vitals x0000804007000000 4 5", f"blob 0 Tasks x{encode.modern(tasks).hex()}"]
    assert play(program, file := tmp_path / "ü/a.mbrec", [*lines, end, "flush"], *options) == "1"
    shared = {"Vitals": {"Health": 4.0, "Kills": 7}}
    archer = {"Dying": {}, "Links": {"Target": 4, "Near": [7, 8], "Name": "Bogenschütze"}}
    archer |= {"Pose": {"Location": {"X": 0.5, "Y": 2.0}}, "Vitals": {"Health": 1.5, "Kills": -3}}
    other = {"Links": {"Target": -1, "Near": [], "Name": "B"}} | shared
    assert fragments(f"{file}@112") == [(4, other), (5, shared), (9, archer)]
    assert check("inspect", f"{file}@112").summary["agents"] == 1
    assert check("validate", f"{file}@112").findings == []


def test_every_kind_a_bit_and_bytes_that_no_member_describes(program, tmp_path):
    values = True, -1, 255, -300, 60000, -(2**31), 2**32 - 1, -(2**63), 2**64 - 1, -0.0, math.pi
    offsets = 0, 1, 2, 3, 5, 7, 11, 15, 23, 31, 35
    members = [*zip("ABCDEFGHIJK", KINDS, offsets, strict=True), ("Bit", -2, 43), ("Out", "d", 50)]
    types = {"All": (f"<{KINDS}BIHB", members)}
    lines = frame(1, {1: {"All": (*values, 0xF4, 0x01020304, 0x0506, 7)}}, types=types)
    play(program, file := tmp_path / "a.mbrec", [*lines, "flush"], "undescribed", types=types)
    rest = {
        "Bit": True,
        "_undescribed_43": 0xF0,
        "_undescribed_44": 0x01020304,
        "_undescribed_48": 0x070506,
    }
    assert fragments(f"{file}@1") == [
        (1, {"All": dict(zip("ABCDEFGHIJK", values, strict=True)) | rest})
    ]
    assert "a member of All lies outside it" in held(file)["notes"][0]["text"]


@pytest.mark.parametrize(("options", "kept"), [((), []), (("undescribed",), [b"PASS"])])
def test_which_bytes_reach_the_file(options, kept, program, tmp_path):
    types = {"Unit": ("<4s4s8s", [("Name", "I", 0), ("Pointer", -3, 8)])}
    lines = frame(1, {1: {"Unit": (b"NAME", b"PASS", b"ADDRESS!")}}, types=types)
    play(program, file := tmp_path / "a.mbrec", [*lines, "flush"], *options, types=types)
    assert re.findall(rb"NAME|PASS|ADDR|ESS!|Pointer", file.read_bytes()) == [b"NAME", *kept]


@pytest.mark.parametrize(("hidden", "rules"), [(b"PASS", []), (b"WORD", ["undescribed-bytes"])])
def test_undescribed_bytes_are_summed_and_skipped_ones_are_not(hidden, rules, program, tmp_path):
    types = {"Unit": ("<i4s8s", [("Kills", "i", 0), ("Pointer", -3, 8)])}
    for peer, values in (("Server", (1, b"PASS", b"here")), ("Client", (1, hidden, b"there"))):
        lines = frame(1, {1: {"Unit": values}}, types=types)
        play(program, tmp_path / f"{peer}.mbrec", lines, types=types)
    assert check("timeline", tmp_path).rules == rules


def test_too_many_inputs_are_dropped_and_the_file_says_so(program, tmp_path):
    flood = [f"input {tick} 1 {'x' * 5000}" for tick in range(300)]
    play(program, file := tmp_path / "a.mbrec", [*flood, "resync 4", *ticks(5)])
    kept = len(payloads(file, "INPT"))
    assert kept * 4096 < 2**20 < (kept + 3) * 4096
    assert payloads(file, "LOST") == [struct.pack("<Bqq", 5, kept, 299)]
    assert payloads(file, "SYNC") == [struct.pack("<Qq", 0, 4)]


@pytest.mark.parametrize(
    ("lines", "options", "whole"),
    [
        ([*ticks(*range(9)), "flush"], (), [6, 7, 8]),
        ([*ticks(*range(9)), "flush", "flush", *ticks(9), "flush", *ticks(10)], (), [6, 7, 8, 9]),
        (ticks(*range(9)), (), []),
        ([*ticks(1, 1, 1, 2, 2, 3, 4, 4), "flush"], (), [2, 3, 4]),
        # The open frame is ended, as by `Begin`.
        ([*ticks(1, 2)[:-1], "flush"], (), [1, 2]),
    ],
)
def test_which_frames_are_kept(lines, options, whole, program, tmp_path):
    play(program, file := tmp_path / "a.mbrec", lines, *options, keep=3)
    assert (held(file)["whole_frames"], check("inspect", file).findings) == (whole, [])


@pytest.mark.parametrize("last", [23, 24, 100, 119])
def test_a_killed_game_loses_little(last, program, tmp_path):
    play(program, file := tmp_path / "a.mbrec", [*ticks(*range(last + 1)), "kill"])
    assert (held(file)["last_frame"] or 0) >= last - 24
    assert check("inspect", file).rules == ["cut-off"]


def test_a_stuck_worker_costs_frames_and_the_file_says_so(program, tmp_path):
    lines = [*ticks(*range(20)), "wait", *ticks(20, 21), "flush"]
    play(program, file := tmp_path / "a.mbrec", lines, "stuck")
    assert held(file)["whole_frames"] == [0, 1, 2, 3, 4, 20, 21]
    play(program, server := tmp_path / "s.mbrec", ticks(*range(22)))
    result = check("timeline", file, server)
    assert "too slow, so it dropped frames 5 to 19" in result.findings[0]["message"]
    assert (result.summary["frames_compared"], result.summary["frames_not_compared"]) == (7, 15)


def test_a_full_disk_costs_frames_and_the_file_says_so(program, tmp_path):
    lines = [*ticks(*range(30)), "disk 1500", *ticks(*range(30, 90)), "flush", "disk -1"]
    file = tmp_path / "a.mbrec"
    assert play(program, file, [*lines, *ticks(*range(90, 99))]) == "0"
    result = check("inspect", file)
    assert result.summary["recording"]["last_frame"] == 98
    assert set(result.rules) == {"frame-missing"} and "frames 24 to 89" in result.out


def test_a_frame_over_the_budget(program, tmp_path):
    lines = [*ticks(1, 2, world=dict.fromkeys(range(40), unit())), "flush"]
    assert play(program, tmp_path / "a.mbrec", lines, "budget=1000") == "0"
    assert (
        "budget, so it lost the values of frames 1 to 2" in run("inspect", tmp_path / "a.mbrec").out
    )


@pytest.mark.parametrize(("keep", "lost"), [(2, None), (3, "frame 7"), (90, "frames 1 to 7")])
def test_the_file_says_which_frames_the_budget_has_cost(keep, lost, program, tmp_path):
    # 15 entities take 496 bytes, of a budget of 1,000.
    lines = [*ticks(*range(1, 10), world=dict.fromkeys(range(15), unit())), "flush", "flush"]
    file = tmp_path / "a.mbrec"
    assert play(program, file, lines, "budget=1000", keep=keep) == "11"
    assert held(file)["whole_frames"] == [8, 9]
    findings = check("inspect", file).findings
    said = [finding["message"].partition("values of ")[2] for finding in findings]
    assert said == ([lost] if lost else [])


@pytest.mark.parametrize("options", [(), ("stuck",)])
def test_the_destructor_ends_an_open_frame(options, program, tmp_path):
    play(program, file := tmp_path / "a.mbrec", ticks(1, 2)[:-1], *options)
    assert (held(file)["last_frame"], check("inspect", file).findings) == (2, [])


def test_an_earlier_recording_is_kept_and_is_no_peer(program, tmp_path):
    for last in (3, 4, 5):
        play(program, tmp_path / "Client.mbrec", ticks(last, world={1: unit(kills=last)}))
    play(program, tmp_path / "Server.mbrec", ticks(5))
    names = "Client-backup-1", "Client-backup-2", "Client"
    assert [held(tmp_path / f"{name}.mbrec")["last_frame"] for name in names] == [3, 4, 5]
    assert check("timeline", tmp_path).findings == []


@pytest.fixture
def throwing(tmp_path_factory):
    return compiled(tmp_path_factory, "tests/recordings/throwing.cpp", "-fexceptions", *SANITIZED)


@pytest.mark.parametrize(("culprit", "dropped"), [("compress", []), ("worker", [7, 8, 9])])
def test_recording_goes_on_after_an_option_throws(culprit, dropped, throwing, tmp_path):
    subprocess.run([throwing, culprit], cwd=tmp_path, check=True)
    recording = held(tmp_path / "Client.mbrec")
    assert recording["whole_frames"] == [tick for tick in range(1, 20) if tick not in dropped]
    assert (recording["last_frame"], len(recording["notes"])) == (20, 7)


def test_a_frame_in_which_the_game_throws_is_dropped(throwing, tmp_path):
    subprocess.run(throwing, cwd=tmp_path, check=True)
    recording = held(tmp_path / "Client.mbrec")
    assert (recording["frames"], recording["whole_frames"]) == (3, [1, 3, 5])
    result = check("timeline", tmp_path)
    assert (result.code, result.rules) == (0, ["frame-missing"])
    assert "an exception" in result.out and "some or all of frames 2 to 6" in result.out


def test_a_file_that_cannot_be_made(program, tmp_path):
    assert play(program, tmp_path, [*ticks(*range(50)), "flush"]) == "0"


def test_a_frame_that_is_not_held(program, tmp_path):
    play(program, file := tmp_path / "a.mbrec", [*ticks(*range(9)), "flush"], keep=3)
    refused(run("inspect", f"{file}@2"), "frame 2", "only its sums", "holds frames 6 to 8")
    refused(run("convert", f"{file}@99"), "frame 99", "not recorded")
    refused(run("diff", file, file), "name one frame", "a.mbrec@8")
    refused(run("convert", f"{file}@8", "-o", file, "--force"), "would overwrite this input")
    play(program, other := tmp_path / "b.mbrec", ticks(1))
    refused(run("convert", f"{file}@8", "-o", other, "--force"), "never writes over a recording")


EXAMPLE_FRAME = [(37, {"Vitals": {"Health": 1.5, "Kills": 2}})]


def run_example(calls, tmp_path_factory, folder):
    """Compile and run C++ calls that record one entity's FVitals, and return that frame."""
    given = "int Tick = 7, Count = 1, Ids[] = {37}; FVitals Column[] = {{1.5F, 2}};"
    given += "std::uint64_t TheirSum = 1; int Player = 2;"
    head = '#include "MbsnapRecorder.h"\nstruct FVitals { float Health; int Kills; };'
    source = write(folder / "main.cpp", f"{head} int main() {{ {given} {calls} }}")
    lenient = "-std=c++20", "-Wno-unused", "-Wno-unused-parameter", "-Wno-shadow"
    subprocess.run(compiled(tmp_path_factory, source, *lenient), cwd=folder, check=True)
    return fragments(folder / "Server.mbrec@7")


def test_the_manuals_example(tmp_path_factory, tmp_path):
    manual = (ROOT / "docs/capturing.md").read_text()
    first, *others = re.findall(r"```cpp\n(.*?)```", manual, re.DOTALL)
    calls = first + "".join(f"{{ {example} }}" for example in others)
    assert run_example(calls, tmp_path_factory, tmp_path) == EXAMPLE_FRAME


def test_the_example_that_opens_the_header(tmp_path_factory, tmp_path):
    opening = (ROOT / "recorder/MbsnapRecorder.h").read_text().partition("#pragma once")[0]
    calls = "".join(re.findall(r"^//     (.*\n)", opening, re.MULTILINE))
    assert run_example(calls, tmp_path_factory, tmp_path) == EXAMPLE_FRAME


def test_a_busy_worker_races_with_nothing(tmp_path_factory, program, tmp_path):
    flags = "-fsanitize=thread", "-llz4", "-lz"
    racing = compiled(tmp_path_factory, "tests/recordings/game.cpp", *flags)
    world = {uid: unit(Links=(uid, "A", 1, 2)) for uid in range(20)}
    flush_ticks, new_type_ticks = range(0, 400, 37), range(0, 400, 90)
    lines = []
    for tick in range(400):
        lines += [*frame(tick, world), f"note {tick} step", f"checksum {tick - 1}"]
        lines += [f"check {tick + tick % 5 - 2} 1", "failed", f"input {tick} 1 go"]
        if tick % 50 == 49:
            lines += [f"resync {tick}", "local 0 Vitals.Kills 1"]
        if tick in flush_ticks:
            lines.append("flush")
        if tick in new_type_ticks:
            lines += [f"type 0 Late{tick}", "wait"]
    play(program, server := tmp_path / "s.mbrec", lines)
    for number, built in enumerate((racing, program)):
        options = "threads", "lz4", f"expect={server}", "trap=90:3:Vitals.Health"
        printed = play(built, file := tmp_path / f"{number}.mbrec", lines, *options, keep=9)
        assert "mismatch" in printed
        result = check("timeline", file, server)
        assert result.code == 0 and result.summary["frames_compared"] > 20
        assert sum(note.endswith(b"step") for note in payloads(file, "NOTE")) == 400
