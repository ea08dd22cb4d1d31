"""Recordings of Box2D: those in fixtures/, whole and damaged, and new ones from the example."""

import re
import subprocess
import zipfile

import pytest

import mbsnap
from tests.recordings.game import EVERY_FORM, compiled, every_form, play
from tests.support import FIXTURES, ROOT, check, refused, run, write

CLIENT, SERVER = (FIXTURES / f"box2d/{peer}.mbrec" for peer in ("Client", "Server"))


@pytest.mark.parametrize(("ticks", "rebuild"), [(50, 40), (200, 61), (200, 0)])
def test_mbsnap_finds_where_two_box2d_worlds_part(ticks, rebuild, tmp_path_factory, tmp_path):
    example = compiled(tmp_path_factory, "examples/box2d.cpp", "-lbox2d")
    said = subprocess.check_output([example, tmp_path, "120", str(ticks), str(rebuild)], text=True)
    assert re.findall(r"at tick (\d+)", said) == ([str(rebuild + 1)] * 2 if rebuild else [])
    result = check("timeline", tmp_path)
    assert result.summary["first_divergent_frame"] == (rebuild + 1 if rebuild else None)
    assert all("client" in found for found in result.findings)  # both have flushed in time


@pytest.mark.parametrize(("ticks", "rebuild"), [(45, 40), (200, 61), (200, 0)])
def test_one_box2d_world_shows_what_a_rebuild_loses(ticks, rebuild, tmp_path_factory, tmp_path):
    example = compiled(tmp_path_factory, "examples/box2d.cpp", "-lbox2d")
    command = [example, tmp_path, "120", str(ticks), str(rebuild), "alone"]
    said = subprocess.check_output(command, text=True)
    assert re.findall(r"at tick (\d+)", said) == ([str(rebuild + 1)] if rebuild else [])
    result = check("validate", tmp_path / "Alone.mbrec")
    faults = {(found["rule"], found["frame"]) for found in result.findings}
    assert (result.code, faults) == (
        (1, {("restore-differs", rebuild + 1)}) if rebuild else (0, set())
    )


def test_version_1_still_opens_whole():
    recording = check("inspect", CLIENT).summary["recording"]
    assert (recording["frames"], recording["whole_frames"]) == (55, list(range(36, 56)))
    assert recording["notes"] == [{"frame": 40, "text": "resync"}]
    assert check("timeline", CLIENT, SERVER).summary["first_divergent_frame"] == 41
    assert check("diff", f"{CLIENT}@40", f"{SERVER}@40").findings == []
    rows = mbsnap.query("select count(*) as n, max(UniqueID) as last from Body", f"{SERVER}@40")
    assert rows == [{"n": 30, "last": 29}]


def test_version_1_with_every_form_of_member_still_opens():
    file = ROOT / "tests/data/released/version1.mbrec"
    world = mbsnap.load(f"{file}@24.Move").to_python()
    assert world["Rules"] == {"Gold": 7}
    assert [{**one, "_structType": ""} for one in world["Entities"][1]["Fragments"]] == [
        {"_structType": ""},
        {"_structType": "", "Target": 4, "Near": [7, 8], "Name": "Archer"},
        {"_structType": "", "Location": {"X": 0.5, "Y": 2.0}},
        {"_structType": "", "Health": 1.5, "_undescribed_4": 24},
    ]


def test_this_recorder_sums_as_version_1_did(program, tmp_path):
    play(program, tmp_path / "a.mbrec", every_form(), keep=0, types=EVERY_FORM)
    result = check("timeline", tmp_path / "a.mbrec", ROOT / "tests/data/released/version1.mbrec")
    assert (result.findings, result.summary["frames_compared"]) == ([], 3)


def test_every_format_and_a_zip(tmp_path):
    with zipfile.ZipFile(match := tmp_path / "m.zip", "w") as archive:
        for file in (CLIENT, SERVER):
            archive.write(file, f"{file.stem}/Saved/Game.mbrec")
    for name in ("text", "markdown", "junit", "github", "html"):
        assert "in frame 40, 1 tick earlier" in run("timeline", match, "--format", name).out
        assert "frames 36 to 55" in run("inspect", CLIENT, "--format", name).out
    assert run("inspect", check("timeline", match).findings[0]["file"]).code == 0


def test_no_damage_reads_as_agreement(tmp_path):
    data = SERVER.read_bytes()
    for at in [*range(0, 300, 7), *range(300, len(data), 401), len(data) - 1]:
        file = write(tmp_path / "a.mbrec", data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :])
        refused(run("timeline", file, SERVER), "a.mbrec: byte ")


@pytest.mark.parametrize("zeros", [0, 5000])
def test_a_recording_that_is_cut_off(zeros, tmp_path):
    data = SERVER.read_bytes()
    for end in range(2500, len(data) - 16, 997):
        file = write(tmp_path / f"{end}.mbrec", data[:end] + bytes(zeros))
        result = check("timeline", file, SERVER)
        expected = {23: ["cut-off", "not-compared"], 47: ["cut-off"], 55: ["cut-off"]}
        assert result.rules == expected[result.summary["frames_compared"]]


def test_a_later_version(tmp_path):
    file = write(tmp_path / "a.mbrec", SERVER.read_bytes().replace(b"\x1a\1", b"\x1a\3", 1))
    refused(run("inspect", file), "version 3", "reads up to 2", "upgrade mbsnap")
    refused(run("inspect", write(tmp_path / "a.bin", SERVER.read_bytes())), "ends in .mbrec")
