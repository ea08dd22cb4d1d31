"""A peer whose frames are one file of JSON Lines or concatenated MessagePack."""

import gzip
import shutil

import pytest

import mbsnap
from tests.support import check, refused, run, schema_of, write
from tests.support.series import json_lines, packed


def world(tick, harm=0, **extra):
    units = [{"UniqueID": unit, "Health": 900 - tick - harm * unit} | extra for unit in range(3)]
    return {"Tick": tick, "Entities": units}


GOOD = [world(tick) for tick in range(100, 130)]
BAD = [world(tick, harm=int(tick >= 105)) for tick in range(100, 130)]
TELEMETRY = json_lines([{"tick": tick, "fps": 60 - tick} for tick in range(5)])
OTHER_TELEMETRY = json_lines([{"tick": tick, "fps": 30} for tick in range(5)])


def timeline(folder, files, *arguments):
    for name, data in files.items():
        write(folder / name, data)
    return check("timeline", *arguments, cwd=folder)


def dumps(folder, snapshots):
    return {f"{folder}/{snapshot['Tick']}.json": snapshot for snapshot in snapshots}


def start(result):
    return result.code, result.summary["first_divergent_frame"]


@pytest.mark.parametrize("flags", [[], ["--all", "--jobs", "2"]])
@pytest.mark.parametrize(
    "form", [json_lines, packed, lambda snapshots: gzip.compress(json_lines(snapshots))]
)
def test_two_series_diverge_where_their_dumps_do(form, flags, tmp_path):
    files = {"client": form(BAD), "server": form(GOOD), **dumps("C", BAD), **dumps("S", GOOD)}
    result = timeline(tmp_path, files, "client", "server", *flags)
    of_dumps = timeline(tmp_path, {}, "C", "S", *flags)
    assert start(result) == (1, 105) and result.places == of_dumps.places
    assert result.summary["frames_compared"] == of_dumps.summary["frames_compared"]
    assert {found["file"] for found in result.findings} == {"client@105"}
    assert check("diff", "client@105", "server@105", cwd=tmp_path).places == result.places


@pytest.mark.parametrize("peers", [("client.jsonl", "Server"), ("Client", "server.msgpack")])
def test_a_series_meets_a_folder_of_dumps(peers, tmp_path):
    files = {"client.jsonl": json_lines(BAD), "server.msgpack": packed(GOOD)}
    files |= dumps("Client", BAD) | dumps("Server", GOOD)
    assert start(timeline(tmp_path, files, *peers)) == (1, 105)


def test_without_ticks_the_position_is_the_frame(tmp_path):
    files = {
        name: json_lines([snapshot["Entities"] for snapshot in snapshots], end="\n\n")
        for name, snapshots in (("client", BAD), ("server", GOOD))
    }
    assert start(timeline(tmp_path, files, "client", "server")) == (1, 5)


def test_a_snapshot_without_the_tick_of_the_others_is_refused(tmp_path):
    files = {"client": json_lines([*GOOD[:3], {"Entities": []}]), "server": json_lines(GOOD)}
    for name, data in files.items():
        write(tmp_path / name, data)
    refused(run("timeline", "client", "server", cwd=tmp_path), "client: line 4", "has no tick")


def test_a_cut_last_line_is_named_and_the_desync_is_still_found(tmp_path):
    files = {"client": json_lines(BAD)[:-9], "server": json_lines(GOOD)}
    result = timeline(tmp_path, files, "client", "server")
    refused(result, "client: line 30", "cut off")
    assert result.summary["first_divergent_frame"] == 105
    refused(run("calibrate", "client", "server", cwd=tmp_path), "line 30")


def test_a_frame_shift_is_seen_by_looking_back_in_compressed_files(tmp_path):
    states = [snapshot["Entities"] for snapshot in GOOD]
    late = states[:10] + states[9:-1]  # it stands still for one frame
    files = {"client": gzip.compress(packed(late)), "server": gzip.compress(packed(states))}
    result = timeline(tmp_path, files, "client", "server")
    assert start(result) == (1, 10)
    assert result.summary["diagnosis"][0]["id"] == "frame-shift"


RERUNS = {
    "the client ran ticks again alike": (GOOD[:8] + GOOD[5:], GOOD, None),
    "both ran ticks again": (BAD[:8] + GOOD[5:], BAD[:8] + GOOD[5:], None),
    "a resync hides no desync": (BAD[:8] + GOOD[5:], GOOD, "client@105~1"),
    "the last pass is wrong": (GOOD[:8] + BAD[5:], GOOD[:8] + GOOD[5:], "client@105~2"),
    "the server went back for a join": (GOOD[5:], BAD[:8] + GOOD[5:], None),
    "the server's first pass differs": (GOOD, BAD[:8] + GOOD[5:], "client@105"),
}


@pytest.mark.parametrize(("client", "server", "blamed"), RERUNS.values(), ids=RERUNS)
def test_ticks_that_run_again_are_compared_pass_by_pass(client, server, blamed, tmp_path):
    files = {"client": json_lines(client), "server": packed(server)}
    result = timeline(tmp_path, files, "client", "server")
    errors = {found["file"] for found in result.findings if found["severity"] == "error"}
    assert errors == ({blamed} if blamed else set())


def without_entities(snapshots):
    return json_lines([{"Tick": each["Tick"], "Hp": each["Entities"][1]} for each in snapshots])


LOGS = {"client_stats.jsonl": TELEMETRY, "server_stats.jsonl": OTHER_TELEMETRY}
MATCHES = {
    "side by side": {"Client1.jsonl": json_lines(BAD), "Server.jsonl": json_lines(GOOD)},
    "compressed": {"Client1.msgpack.gz": gzip.compress(packed(BAD)), "Server.bin": packed(GOOD)},
    "in a subfolder": {"M/Client1.jsonl": json_lines(BAD), "M/Server.jsonl": json_lines(GOOD)},
    "in peers' folders": {
        "Client1/Saved/state.jsonl": json_lines(BAD),
        "Client1/Saved/stats.jsonl": TELEMETRY,
        "Server/Saved/state.jsonl": json_lines(GOOD),
    },
    "beside dumps": {"Client1.jsonl": json_lines(BAD), **dumps("Server", GOOD)},
    "beside the same peers' dumps": {
        "client1.jsonl": json_lines(BAD),
        "server.jsonl": json_lines(GOOD),
        **dumps("Client1", GOOD[:3]),
        **dumps("Server", GOOD[:3]),
    },
    "own structs": {"M/A.jsonl": without_entities(BAD), "M/Host.jsonl": without_entities(GOOD)},
    "among logs": {"PC.jsonl": json_lines(BAD), "Server.jsonl": json_lines(GOOD), **LOGS},
    "empty at first": {
        "Client1.jsonl": json_lines(GOOD),
        "PC.jsonl": json_lines([{"Tick": 99, "Entities": []}, *BAD]),
        "Server.jsonl": json_lines(GOOD),
    },
}


@pytest.mark.parametrize("files", MATCHES.values(), ids=MATCHES)
def test_series_are_found_in_a_folder_or_a_zip(files, tmp_path):
    result = timeline(tmp_path / "match", files, ".")
    assert start(result) == (1, 105) and "not-compared" not in result.rules
    archive = shutil.make_archive(tmp_path / "match", "zip", tmp_path / "match")
    assert start(check("timeline", archive)) == (1, 105)
    [bug] = check("triage", archive, tmp_path / "match").summary["bugs"]
    assert len(bug["matches"]) == 2


@pytest.mark.parametrize(
    "evidence",
    [
        dumps("Client", GOOD[:3]) | dumps("Server", GOOD[:3]),
        {"Client.csv": "Tick,Sum\n1,a\n", "Server.csv": "Tick,Sum\n1,a\n"},
        {"Client.msgpack": packed(GOOD), "Server.msgpack": packed(GOOD)},
    ],
)
def test_logs_in_json_lines_are_no_peers(evidence, tmp_path):
    logs = {"Client.jsonl": TELEMETRY, "Server.jsonl": OTHER_TELEMETRY, "Logs/a.jsonl": TELEMETRY}
    result = timeline(tmp_path, evidence | logs | {"summary.json": GOOD[0]}, ".")
    assert (result.code, result.findings) == (0, [])
    assert any("Client.jsonl was taken for a log" in line for line in result.summary["caveats"])


@pytest.mark.parametrize(
    ("name", "data"), [("PC.jsonl", b""), ("PC.jsonl", b'{"Ti'), ("Client2.bin", packed(BAD[9:10]))]
)
def test_a_peer_whose_series_is_spoiled_does_not_seem_to_agree(name, data, tmp_path):
    files = {"m/Client1.jsonl": json_lines(GOOD), "m/Server.jsonl": json_lines(GOOD)}
    result = timeline(tmp_path, files | {f"m/{name}": data}, "m")
    [found] = result.findings
    assert found["rule"] == "not-compared" and found["file"].endswith(name)


def test_a_line_pattern_still_reads_checksums_from_json_lines(tmp_path):
    files = {"client.jsonl": TELEMETRY, "server.jsonl": OTHER_TELEMETRY}
    pattern = "--line-pattern", r'"tick": (?P<frame>\d+), "fps": (?P<checksum>\d+)'
    assert timeline(tmp_path, files, *files, *pattern).places == [("changed", "checksum")]
    files = {"client.jsonl": json_lines(BAD), "server.jsonl": json_lines(GOOD)}
    assert start(timeline(tmp_path, files, *files, *pattern)) == (1, 105)


@pytest.mark.parametrize("server", ["server.jsonl", "Server"])
def test_calibrate_learns_from_every_snapshot(server, tmp_path):
    ours = [world(tick, Anim=tick % 2 + 0.5 * (tick == 120)) for tick in range(100, 130)]
    theirs = [world(tick, Anim=float(tick % 2)) for tick in range(100, 130)]
    files = {"client.jsonl": json_lines(ours), "server.jsonl": json_lines(theirs)}
    assert timeline(tmp_path, files | dumps("Server", theirs), "client.jsonl", server).code == 1
    assert run("calibrate", "client.jsonl", server, "--write", cwd=tmp_path).code == 0
    assert timeline(tmp_path, {}, "client.jsonl", server).code == 0


def test_watch_the_page_and_the_api(tmp_path):
    client = write(tmp_path / "client.jsonl", json_lines(BAD))
    server = write(tmp_path / "server.jsonl", json_lines(GOOD))
    report = mbsnap.timeline(client, server, watch=["Entities[UniqueID=1].Health"])
    assert len(report.summary["watch"]) == 30
    assert "client.jsonl@105" in report.render("html")


def test_arrays_without_a_schema_against_ticks_get_advice_that_works(tmp_path):
    arrays = packed([[each["Tick"], each["Entities"]] for each in BAD])
    files = {"client": arrays, "server": json_lines(GOOD)}
    refused(timeline(tmp_path, files, "client", "server"), "counts from 0", "--shift", "--schema")
    header = """
        USTRUCT() struct FUnit { UPROPERTY() int32 UniqueID; UPROPERTY() int32 Health; };
        USTRUCT() struct FState { UPROPERTY() int32 Tick; UPROPERTY() TArray<FUnit> Entities; };
    """
    flags = schema_of(tmp_path, header, "--root", "FState")
    assert start(timeline(tmp_path, files, "client", "server", *flags)) == (1, 105)
