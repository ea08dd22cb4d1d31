"""What version 2 of a recording adds besides local state, as mbsnap reads and shows it."""

import struct
import tracemalloc

import pytest

import mbsnap
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.ticks import TickMoment, interludes_in
from tests.recordings.game import EVERY_FORM, every_form, frame, play, unit
from tests.recordings.test_records import FILE_HEAD, sound_record
from tests.support import ROOT, check, refused, run, write

VERSION_1, VERSION_2 = (ROOT / f"tests/data/released/version{number}.mbrec" for number in (1, 2))
STOP = sound_record(b"STOP", b"")
SECRET = b"hush"


def with_records(path, *records, base=VERSION_2):
    return write(path, base.read_bytes() + b"".join(records) + STOP)


def an_input(tick, player, text):
    return sound_record(b"INPT", struct.pack("<Qqi", 0, tick, player) + text.encode())


def every_record():
    """The lines that made version2.mbrec, with LZ4 and an Expect file that does not exist."""
    return [
        *("local 0 Dying", "local 0 Links.Name", "fact 0 build old", "fact 0 build 1042 avx2"),
        *("type 4 Mood Flags 6 0", "local 0 Mood.Flags 0x30", "input 22 1 build tower 4,7"),
        *every_form()[:-1],
        *("input 24 -2 retreat", "check 23 1", "rewind 24", "resync 24", "flush"),
    ]


@pytest.mark.parametrize("is_stored", [True, False], ids=["as released", "as written today"])
def test_version_2_opens_whole(is_stored, program, tmp_path):
    file = VERSION_2 if is_stored else tmp_path / "a.mbrec"
    if not is_stored:
        play(program, file, every_record(), "lz4", "expect=Gone.mbrec", types=EVERY_FORM)
    result = check("inspect", file)
    recording = result.summary["recording"]
    assert recording == mbsnap.inspect(file).summary["recording"]
    assert (recording["version"], recording["whole_frames"]) == (2, [22, 23, 24])
    assert recording["facts"] == {"build": "1042 avx2"}
    assert sorted(tuple(row.values()) for row in recording["local"]) == [
        ("Dying", None, None),
        ("Links", "Name", None),
        ("Mood", "Flags", 0x30),
    ]
    assert recording["inputs"] == [
        {"frame": 22, "player": 1, "text": "build tower 4,7"},
        {"frame": 24, "player": -2, "text": "retreat"},
    ]
    assert (recording["resyncs"], recording["rewinds"]) == ([24], [24])
    assert recording["mismatches"] == [
        {"check": "checksum", "frame": 23, "checkpoint": "", "member": "", "id": None}
    ]
    [failure] = recording["failures"]
    assert "Gone.mbrec" in failure["text"] and result.rules == ["recorder-failed"]
    for name in ("text", "markdown", "junit", "github", "html"):
        report = run("inspect", file, "--format", name).out
        for words in ("1042 avx2", "tower 4,7", "Mood.Flags bits 0x30", "1 resync", "1 rewind"):
            assert words in report
        assert "Mismatch at frame 23" in report and "Gone.mbrec" in report

    world = mbsnap.load(f"{file}@24.Move").to_python()
    assert world["Rules"] == {"Gold": 7}
    assert [{**found, "_structType": ""} for found in world["Entities"][1]["Fragments"]] == [
        {"_structType": ""},
        {"_structType": "", "Target": 4, "Near": [7, 8], "Name": "Archer"},
        {"_structType": "", "Location": {"X": 0.5, "Y": 2.0}},
        {"_structType": "", "Health": 1.5},
    ]


def test_version_1_agrees_with_version_2():
    for one, other in ((VERSION_1, VERSION_2), (VERSION_2, VERSION_1)):
        result = check("timeline", one, other, "--all")
        assert (result.rules, result.summary["frames_compared"]) == (["recorder-failed"], 3)
        assert run("diff", f"{one}@24", f"{other}@24").out.startswith("Identical")


def test_a_record_with_a_new_tag_is_unknown_in_version_1(tmp_path):
    file = with_records(tmp_path / "a.mbrec", sound_record(b"LOCL", b"mine"), base=VERSION_1)
    assert check("inspect", file).summary["recording"]["local"] == []


@pytest.mark.parametrize(
    ("tag", "payload"),
    [
        (b"LOCL", struct.pack("<QIIQ", 0, 99, 0, 1)),  # no such type
        (b"LOCL", struct.pack("<QIIQ", 0, 0, 99, 1)),  # no such member
        (b"LOCL", struct.pack("<QIIQ", 0, 0, 0, 1)),  # bits of a float
        (b"LOCL", struct.pack("<QIIQ", 0, 0, 0xFFFFFFFF, 1)),  # bits of a type
        (b"FACT", struct.pack("<I", 1) + b"a" + struct.pack("<I", 99) + b"b"),
        (b"MISM", struct.pack("<BqBiII", 9, 0, 0, 0, 0, 0)),
        *((tag, b"\1") for tag in (b"INPT", b"SYNC", b"RWND", b"FAIL")),
    ],
)
def test_a_record_that_makes_no_sense_is_refused(tag, payload, tmp_path):
    file = with_records(tmp_path / "a.mbrec", sound_record(tag, payload))
    refused(run("inspect", file), f"byte {VERSION_2.stat().st_size}", "a record is damaged")


def test_a_damaged_files_unchanged_moment_with_no_name_is_not_the_ticks_end():
    tick = [TickMoment(0, "", is_unchanged=True, stretch=0), TickMoment(1, "Move", False, 0)]
    assert list(interludes_in(tick)) == ["#2"]


def test_lost_inputs_get_a_warning_and_take_no_frame_away(tmp_path):
    file = with_records(tmp_path / "a.mbrec", sound_record(b"LOST", struct.pack("<Bqq", 5, 22, 24)))
    result = check("timeline", file, VERSION_2)
    [lost] = [found for found in result.findings if found["rule"] == "frame-missing"]
    assert "inputs" in lost["message"] and result.summary["frames_compared"] == 3


def test_many_inputs_flood_neither_the_text_nor_the_memory(tmp_path):
    inputs = [an_input(100 + at // 4, at % 4, f"move {at}") for at in range(40_000)]
    file = write(tmp_path / "a.mbrec", VERSION_2.read_bytes()[:FILE_HEAD] + b"".join(inputs) + STOP)
    tracemalloc.start()
    recording = Recording(str(file), 1 << 20)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 40_000
    # These lie on both sides of the end of an indexed stretch.
    assert [found.text for found in recording.inputs.between(355, 356)] == [
        f"move {at}" for at in range(1020, 1028)
    ]

    text = run("inspect", file).out
    assert "40,000 inputs of 4 players, in frames 100 to 10099" in text
    assert "move 39999" in text and len(text.splitlines()) < 20
    listed = check("inspect", file).summary["recording"]["inputs"]
    assert [row["text"] for row in listed] == [f"move {at}" for at in range(39_000, 40_000)]
    chosen = mbsnap.inspect(file, frames=(200, 200)).summary["recording"]["inputs"]
    assert chosen == [{"frame": 200, "player": at, "text": f"move {400 + at}"} for at in range(4)]
    assert "player 1: move 401" in run("inspect", file, "--frames=200:200").out
    refused(run("inspect", f"{VERSION_2}@24", "--frames=1:2"), "--frames")


def test_the_games_text_stays_text(tmp_path):
    file = with_records(tmp_path / "a.mbrec", an_input(30, 0, "\x1b[2J[red]\n" + "x" * 5000))
    text = run("inspect", file).out
    assert "\x1b" not in text and "[red]" in text and len(text) < 2000


def test_a_resync_is_shown_near_a_desync(record):
    client = record("c", [{1: unit()}] * 7 + [{1: unit(kills=1)}], more=["resync 4"])
    server = record("s", [{1: unit()}] * 8)
    assert "resynced in frame 4, 3 ticks earlier" in run("timeline", client, server).out
    assert check("inspect", client).summary["recording"]["notes"] == []


def test_a_recorders_failure_does_not_pass_unseen(record):
    client = record("c", [{1: unit()}], more=["local 0 Vitals.Helth"])
    server = record("s", [{1: unit()}])
    [found] = check("timeline", client, server).findings
    assert (found["rule"], found["file"]) == ("recorder-failed", str(client))
    assert "Vitals.Helth" in found["message"]
    assert run("timeline", client, server, "--fail-on=warning").code == 1
    assert "Vitals.Helth" in run("inspect", client).out


def record_with_padding(program, file, padding, *options):
    """Record two ticks of a unit and two rows without an id, whose Vitals end in `padding`."""
    hidden = int.from_bytes(padding, "little")
    world = [(1, unit(kills=hidden)), *((-1, {"Vitals": (health, hidden)}) for health in (1, 2))]
    lines = [*frame(0, world, "", EVERY_FORM), *frame(1, world, "", EVERY_FORM), "flush"]
    play(program, file, lines, *options, types=EVERY_FORM)
    return file


def test_a_secret_in_undescribed_bytes_is_in_no_file_by_default(program, tmp_path):
    file = record_with_padding(program, tmp_path / "a.mbrec", SECRET)
    assert SECRET not in file.read_bytes()
    assert "undescribed" not in run("convert", f"{file}@1").out
    assert check("inspect", file).summary["recording"]["types"][0]["undescribed_bytes"] == 4

    kept = record_with_padding(program, tmp_path / "b.mbrec", SECRET, "undescribed")
    assert SECRET in kept.read_bytes()
    assert str(int.from_bytes(SECRET, "little")) in run("convert", f"{kept}@1").out


@pytest.mark.parametrize("servers_options", [[], ["undescribed"]], ids=["neither", "one keeps"])
@pytest.mark.parametrize("servers_padding", [SECRET, b"loud"])
def test_undescribed_bytes_warn_by_their_sums(servers_options, servers_padding, program, tmp_path):
    client = record_with_padding(program, tmp_path / "c.mbrec", SECRET)
    server = record_with_padding(program, tmp_path / "s.mbrec", servers_padding, *servers_options)
    rules = [] if servers_padding == SECRET else ["undescribed-bytes"]
    for one, other in ((client, server), (server, client)):
        for arguments in (["timeline", one, other, "--all"], ["diff", f"{one}@1", f"{other}@1"]):
            result = check(*arguments)
            assert (result.code, result.rules, result.summary["hidden"]) == (0, rules, 0)
        calibrated = run("calibrate", one, other)
        assert ("_undescribed_4" in calibrated.out) == bool(rules)
        assert "SetLocal" not in calibrated.out
