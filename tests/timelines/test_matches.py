"""Zips, and one folder or zip that holds a whole match."""

import json
import zipfile

import pytest

import mbsnap
from synthetic import hunts
from tests.support import check, refused, run, write


def dumps(*peers, bad="Client1"):
    return {
        f"{peer}/{frame}.json": json.dumps({"Gold": int(frame > 1 and peer.endswith(bad))})
        for peer in peers
        for frame in (1, 2, 3)
    }


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    return write(path, hunts.zipped(files, method))


def fault(result):
    [episode] = result.summary["episodes"]
    return episode["client"].replace("\\", "/"), episode["first_frame"]


PEERS = "Client1", "Client2", "Server"
CLUTTER = {"readme.txt": "hi", "__MACOSX/Server/._1.json": "x", "Logs/Game.log": "x"}


@pytest.mark.parametrize("top", ["", "Night 1/"])
@pytest.mark.parametrize("slash", ["/", "\\"])
def test_a_match_in_a_zip(top, slash, tmp_path):
    files = {(top + name).replace("/", slash): data for name, data in dumps(*PEERS).items()}
    zipped(tmp_path / "M[1].zip", files | CLUTTER)
    client, server = (f"M[1].zip/{top}{peer}" for peer in PEERS[::2])
    assert fault(check("timeline", "M[1].zip", cwd=tmp_path)) == (client, 2)
    result = check("timeline", client, server, cwd=tmp_path)
    assert fault(result) == (client, 2)
    assert run("inspect", result.findings[0]["file"], cwd=tmp_path).code == 0
    assert [one.name for one in tmp_path.iterdir()] == ["M[1].zip"]


def test_a_zip_goes_wherever_a_folder_does(tmp_path):
    for peer in PEERS:
        zipped(tmp_path / "Match" / f"{peer}.zip", dumps(peer))
    client, server = (tmp_path / "Match" / f"{peer}.zip" for peer in PEERS[::2])
    assert fault(check("timeline", "Match", "--jobs", 2, cwd=tmp_path)) == ("Match/Client1.zip", 2)
    assert check("diff", client / "Client1", server / "Server").summary["errors"] == 2
    assert '"Gold"' in run("calibrate", client, server).out
    assert mbsnap.query("select sum(Gold) as n from root", client) == [{"n": 2}]
    assert mbsnap.timeline(tmp_path / "Match").summary["first_divergent_frame"] == 2


@pytest.mark.parametrize("names", [("p1.csv", "Host.csv"), ("p1/sums.csv", "host/sums2.csv")])
def test_a_match_of_logs(names, tmp_path):
    zipped(tmp_path / "m.zip", {name: f"Tick,Sum\n1,5\n2,{at}\n" for at, name in enumerate(names)})
    assert fault(check("timeline", "m.zip", cwd=tmp_path)) == ("m.zip/" + names[0].split("/")[0], 2)


@pytest.mark.parametrize(
    ("peers", "flags", "server"),
    [
        (("Client1", "Observer", "Ghost", "DedicatedServer_0"), (), "DedicatedServer_0"),
        (("Client1", "Server", "Server.Tasks", "Client1.Tasks"), (), "Server"),
        (("Client1", "Server", "Host"), ("--server", "host"), "Host"),
        (("Client1", "Alpha"), ("--server", "Alpha"), "Alpha"),
    ],
)
def test_which_peer_is_the_server(peers, flags, server, tmp_path):
    for name, data in dumps(*peers).items():
        write(tmp_path / "M" / name, data)
    result = check("timeline", "M", *flags, cwd=tmp_path)
    assert result.summary["episodes"][0]["client"].replace("\\", "/") == "M/Client1"
    report = check("timeline", "M", *flags, "--frames=1:1", cwd=tmp_path)
    assert report.findings == [] and server not in str(result.summary["episodes"])


def test_no_peer_is_left_out_in_silence(tmp_path):
    files = dumps("PC", "PC.2", "Server", bad="PC.2") | {"Shots/1.png": "", "Shots/2.png": ""}
    files |= {"Late.zip": "", "Other/sums.csv": "Tick,Sum", "PC/Game-backup-1.log": ""}
    zipped(tmp_path / "m.zip", files)
    result = check("timeline", "m.zip", cwd=tmp_path)
    assert fault(result) == ("m.zip/PC.2", 2)
    left_out = [one["file"][6:] for one in result.findings if one["rule"] == "not-compared"]
    assert sorted(left_out) == ["Late.zip", "Other"]


def test_the_server_among_several_paths(tmp_path):
    match = zipped(tmp_path / "m.zip", dumps(*PEERS))
    result = check("timeline", match / "Server", match / "Client1", "--server", "Server")
    assert (result.findings[0]["client"], result.findings[0]["server"]) == (1, 0)


@pytest.mark.parametrize(
    ("peers", "flags", "cause"),
    [
        (("A", "Host", "Server"), (), "more than one peer may be the server (Host, Server)"),
        (PEERS, ("--server", "Main"), "no peer is named Main"),
        (("Server",), (), "two or more peers"),
        (PEERS, ("--max-size", "5"), "larger than the limit"),
    ],
)
def test_bad_matches(peers, flags, cause, tmp_path):
    refused(run("timeline", zipped(tmp_path / "m.zip", dumps(*peers)), *flags), "m.zip", cause)


def encrypted(data):
    """Just the flag, which is all that a reader goes by."""
    return data.replace(b"PK\1\2\x14\3\x14\0\0", b"PK\1\2\x14\3\x14\0\1").replace(
        b"PK\1\2\x14\0\x14\0\0", b"PK\1\2\x14\0\x14\0\1"
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (encrypted, "encrypted"),
        (lambda data: data[:-40], "damaged or cut off"),
        (lambda data: b"\0" * 9 + data[9:], "not a zip"),
        (lambda data: data.replace(b"Gold", b"Mold"), "Bad CRC"),  # on all peers alike
    ],
)
def test_bad_zips(damage, cause, tmp_path):
    match = zipped(tmp_path / "m.zip", dumps("Client", "Server"), zipfile.ZIP_STORED)
    refused(run("timeline", write(match, damage(match.read_bytes()))), "m.zip", cause)


def test_a_zip_is_never_written_to(tmp_path):
    data = (match := zipped(tmp_path / "m.zip", dumps(*PEERS))).read_bytes()
    frame = match / "Server/1.json"
    refused(run("edit", frame, "--set", "Gold=5", "--in-place"), "zip")
    refused(run("convert", frame, "-o", match, "--force"), "zip")
    refused(
        run("timeline", match / "Client1", match / "Server", "--report", f"html={match}"), "zip"
    )
    assert match.read_bytes() == data
