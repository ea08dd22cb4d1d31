"""Containers and tasks that a game has described or written wrongly are never passed over."""

import struct

import pytest

from tests.recordings.raw import records, texts
from tests.recordings.test_recorder import run_example
from tests.recordings.test_records import FILE_HEAD, sound_record
from tests.support import run

TWO_SHOTS_AND_A_BYTE = """
struct FShot { std::uint8_t Bits; double Speed; };
static const FShot Shots[3] = {{4, 1.5}, {1, 2.5}, {}};
using Mbsnap::Member;
const auto Read = [](const void*, std::string& Out)
{
    Mbsnap::Append(Out, reinterpret_cast<const char*>(Shots), 2 * sizeof(FShot) + 1);
};
const std::vector<Member> OfShot{Member::Bit("bHit", 0, 4), {"Speed", Mbsnap::Kind::Double, 8},
    {"Outside", Mbsnap::Kind::Double, 12}, Member::Text("NeedsAReader", 0, 1, Read)};
Mbsnap::FlightRecorder Recorder("Server.mbrec", 1);
const auto Vitals = Recorder.AddType("Vitals", sizeof(FVitals), {
    Member::ListOfStructs("Shots", sizeof(FShot), OfShot, 0, sizeof(FVitals), Read),
    Member::ListOfStructs("Sizeless", 0, OfShot, 0, sizeof(FVitals), Read)});
Recorder.Begin(Tick);
Recorder.Add(Vitals, Ids, Column, Count);
Recorder.Flush();
"""


def test_a_list_of_structs_keeps_whole_items_and_says_what_it_left_out(tmp_path_factory, tmp_path):
    shots = [{"bHit": True, "Speed": 1.5}, {"bHit": False, "Speed": 2.5}]
    frame = run_example(TWO_SHOTS_AND_A_BYTE, tmp_path_factory, tmp_path)
    assert frame == [(37, {"Vitals": {"Shots": shots}})]
    [note] = texts(tmp_path / "Server.mbrec", "NOTE")
    assert "of Vitals" in note and "left out" in note


def int32s(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


@pytest.mark.parametrize(
    ("tag", "sound", "damaged", "message"),
    [
        # The sizes of the three tasks' counts, and then how many Locations each has.
        ("FRAM", int32s(4, 4, 4, 2, 0, 0), int32s(4, 4, 4, 3, 0, 0), "Locations.X has too many or"),
        ("FRAM", int32s(4, 4, 4, 2, 0, 0), int32s(4, 4, 4, -1, 0, 0), "--max-size"),
        # The task of each of the three agents.
        ("FRAM", int32s(50, 50, -7), int32s(50, 51, -7), "_TaskID names no task"),
        ("TYPE", b"_TaskID", b"_Tasked", "lack the int32 _TaskID"),
        ("TYPE", b"Locations.X\x02", b"Locations.X\x00", "is no list, but lies in a container"),
    ],
)
def test_a_frame_that_cannot_be_put_together_is_an_error(
    match, recordings, tag, sound, damaged, message
):
    match("start step record flush")
    file = recordings / "Server.mbrec"
    # The stand-ins' LZ4 leaves the bytes as they are.
    rewritten = [
        sound_record(own.encode(), payload.replace(sound, damaged, 1) if own == tag else payload)
        for _, own, payload in records(file)
    ]
    file.write_bytes(file.read_bytes()[:FILE_HEAD] + b"".join(rewritten))
    result = run("convert", f"{file}@1")
    assert result.code == 2 and message in result.err
