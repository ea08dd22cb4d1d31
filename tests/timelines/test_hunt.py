"""From a healthy match and a broken one to the frame, entity and cause."""

import tomllib

import pytest

from synthetic import encode
from synthetic.battle import agent, task, vector
from synthetic.lockstep import draw, play
from synthetic.world import fragment
from tests.support import check, diff, refused, run, schema_of, write
from tests.support.entities import HANDLE, at, entity, of
from tests.support.frames import frames

FRAMES = 14


def record(folder, match, encoder=encode.modern, **fault):
    for peer in ("client", "server"):
        for frame, state in play(match, peer, FRAMES, **(fault if peer == "client" else {})):
            write(folder / peer / f"{frame}.bin", encoder(state))
    return folder / "client", folder / "server"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    result = run("calibrate", *record(folder / "good", 1), cwd=folder)
    assert result.code == 0
    write(folder / "mbsnap.toml", result.data)
    return folder


def diagnoses(result):
    return {one["id"]: one for one in result.summary["diagnosis"]}


def test_calibrate_finds_just_what_the_peers_keep_to_themselves(project):
    text, fragments = (project / "mbsnap.toml").read_text(), "Entities[*].Fragments[_structType="
    assert tomllib.loads(text) == {
        "handle": "Entities[*].Handle",
        "ignore": [
            "Camera",
            f"{fragments}RenderingTag]",
            f"{fragments}Visualizing].Blend",
            f"{fragments}Visualizing].LOD",
        ],
        "ignore_order": ["Entities"],
        "ignore_bits": {f"{fragments}Flagging].Flags": 0x30},
    }
    assert f'"Camera", # {2 * FRAMES} differences, first in frame 1' in text


@pytest.mark.parametrize(
    ("match", "encoder"), [(1, encode.modern), (2, encode.legacy), (3, encode.unreal_json)]
)
def test_a_clean_match_has_no_findings(match, encoder, project, tmp_path):
    result = check("timeline", *record(tmp_path, match, encoder), cwd=project)
    assert (result.findings, result.summary["frames_compared"]) == ([], FRAMES)


@pytest.mark.parametrize(
    ("fault", "path", "diagnosis"),
    [
        ("extra-draw", at(3, "Statistics.RandomStream.Seed"), "rng-diverged"),
        ("wrong-target", at(3, "Tracing.TraceResult"), None),
        ("late-spawn", "Entities[UniqueID=13]", "arrives-late"),
        ("lost-member", at(3, "Health.Armour"), "member-at-default"),
        ("simulation-bit", at(3, "Flagging.Flags"), None),
    ],
)
def test_each_planted_fault(fault, path, diagnosis, project, tmp_path):
    result = check("timeline", *record(tmp_path, 2, fault=fault, at=10, uid=3), cwd=project)
    assert (result.code, result.summary["first_divergent_frame"]) == (1, 10)
    assert path in [one["path"] for one in result.findings]
    assert list(diagnoses(result)) == (diagnosis or "").split()


def calibrate(folder, client, server, *flags):
    return run("calibrate", write(folder / "c", client), write(folder / "s", server), *flags)


HEALTHY = of(entity(1, 1), entity(-1, 2)) | {"Tick": 5, "Match": {"RandomSeed": 7}}
HEALTHY |= {"TaskRecords": [task(1, [agent(1)])]}


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"Tick": 6}, "Tick"),
        ({"Match": {"RandomSeed": 8}}, "Match.RandomSeed"),
        ({"TaskRecords": [task(1, [agent(1, GoalIndex=2)])]}, "GoalIndex"),
        ({"TaskRecords": []}, "MyTaskID=1"),
        ({"Sim": {"Tick": 1}}, "Sim"),
        ({"NextUniqueID": 3}, "NextUniqueID"),
        ({"ById": {"7": entity(7, 7), "8": entity(8, 8)}}, "ById"),
        (of(entity(3, 1), entity(-1, 2)), "Entities[UniqueID=3]"),
        (of(entity(1, 1)), "Entities[1]"),
        (of(entity(1, 1), entity(None, 2)), "Determinism"),
    ],
)
def test_calibrate_refuses_a_match_that_is_not_in_sync(change, place, tmp_path):
    result = calibrate(tmp_path, HEALTHY | change, HEALTHY)
    assert (result.code, result.out) == (1, "")
    assert "not in sync" in result.err and place in result.err


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"Flags": 1}, {"Flags": 0}, {"Flags": 1}),
        ({"Kind": 0x101}, {"Kind": 0x102}, {"Kind": 3}),
        ({"Flags": 0x10}, {}, {"Flags": 0x10}),
        ({"Flags": -(2**63)}, {"Flags": 2**40}, {"Flags": 2**63 + 2**40}),
        ({"Flags": -(2**31)}, {}, {"Flags": 2**31}),
        ({"LOD": 1}, {"LOD": 2}, ["LOD"]),
        ({"LOD": 2}, {}, ["LOD"]),
        ({"Trail": [1, 2]}, {"Trail": [1]}, ["Trail"]),
        ({"Eye": vector(1.5), "Y": 1}, {"Eye": vector(2.5), "Y": 1}, ["Eye"]),
        ({'Odd "näme"': 1.5}, {'Odd "näme"': 2.5}, ['["Odd \\"näme\\""]']),
    ],
)
def test_the_narrowest_setting_and_that_it_works(ours, theirs, expected, tmp_path):
    client, server = (of(entity(1, 1, fragment("Look", **one))) for one in (ours, theirs))
    write(tmp_path / "mbsnap.toml", (result := calibrate(tmp_path, client, server)).data)
    config, lead = tomllib.loads(result.data.decode()), "Entities[*].Fragments[_structType=Look]"
    bits = {
        key.removeprefix(f"{lead}."): mask for key, mask in config.get("ignore_bits", {}).items()
    }
    members = [one.removeprefix(lead).removeprefix(".") for one in config.get("ignore", ())]
    assert (bits or members) == expected
    assert check("diff", "c", "s", cwd=tmp_path).findings == []


def test_calibrate_adds_to_the_settings_that_it_is_given(tmp_path):
    write(tmp_path / "mbsnap.toml", 'ignore = ["RenderFrame"]\n[keys]\nA = "Id"')
    files = (
        write(tmp_path / name, {"RenderFrame": n, "Zoom": n / 3, "A": [{"Id": 1}]})
        for n, name in enumerate("cs")
    )
    config = tomllib.loads(run("calibrate", *files, cwd=tmp_path).out)
    assert config == {"ignore": ["RenderFrame", "Zoom"], "keys": {"A": "Id"}}


def test_calibrate_on_bad_input(tmp_path):
    refused(calibrate(tmp_path, "{", {}), "cut off")
    refused(run("calibrate", tmp_path, tmp_path / "s"), "two files or two folders")


def test_local_handles(tmp_path):
    server = of(entity(1, 1, target=2), entity(2, 2, target=1))
    found = diagnoses(diff(tmp_path, of(entity(1, 5, target=6), entity(2, 6, target=5)), server))
    assert '--handle "Entities[*].Handle"' in found["local-handles"]["message"]
    assert not diagnoses(diff(tmp_path, of(entity(1, 1, target=1), entity(2, 2, target=2)), server))


@pytest.mark.parametrize(("ahead", "behind", "lead"), [(3, 0, 3), (0, 40, -40), (5000, 0, None)])
def test_a_seed_that_is_a_few_draws_away(ahead, behind, lead, tmp_path):
    def payload(draws, seed=-12345):
        for _ in range(draws):
            seed = draw(seed)
        return of(entity(1, 1, fragment("Dice", Stream={"InitialSeed": 1, "Seed": seed})))

    found = diagnoses(diff(tmp_path, payload(ahead), payload(behind)))
    assert found.get("rng-diverged", {}).get("draws") == lead


@pytest.mark.parametrize(
    ("client", "count"),
    [([10, 99, 20, 30, 40], 3), ([10, 20, 30, 40, 99], 0), ([1, 2, 3, 4, 5], 0)],
)
def test_ids_after_an_extra_spawn(client, count, tmp_path):
    ours, theirs = (
        of(*(entity(uid, uid + 1, hp=hp) for uid, hp in enumerate(side)))
        for side in (client, [10, 20, 30, 40])
    )
    found = diagnoses(diff(tmp_path, ours, theirs, *HANDLE)).get("ids-shifted", {})
    assert (found.get("count", 0), found.get("shift", 1)) == (count, 1)


@pytest.mark.parametrize(("last", "expected"), [(100, ["member-at-default"]), (7, [])])
def test_a_fragments_member_at_its_default(last, expected, tmp_path):
    flags = schema_of(tmp_path, "USTRUCT() struct FVitals { UPROPERTY() int32 Hp = 100; };")
    client, server = (
        of(*(entity(uid, uid + 1, hp=hp) for uid, hp in enumerate(side)))
        for side in ([100] * 20 + [last], [*range(1, 21), 7])
    )
    assert list(diagnoses(diff(tmp_path, client, server, *flags))) == expected


def test_likely_causes_come_before_floats(tmp_path):
    client, server = ({"X": n + 0.5, "Count": n, "Stream": {"Seed": n}} for n in (1, 2))
    text = run("diff", write(tmp_path / "c", client), write(tmp_path / "s", server)).out
    assert text.index("  Stream.Seed") < text.index("  Count") < text.index("  X")


def ticking(ticks, first=0):
    states = (encode.plain_json({"Tick": tick, "Gold": tick * 7}) for tick in ticks)
    return dict(enumerate(states, first))


def test_a_shifted_client(tmp_path):
    folders = (
        frames(tmp_path / "c", ticking(range(2, 8))),
        frames(tmp_path / "s", ticking(range(8))),
    )
    assert diagnoses(check("timeline", *folders))["frame-shift"]["shift"] == 2
    result = check("timeline", *folders, "--shift", 2)
    assert (result.code, result.summary["frames_compared"]) == (0, 6)
    assert result.findings == []


@pytest.mark.parametrize(
    ("client", "shift"),
    [([0, 0, 1, 2, 3], -1), ([0, 2, 9, 9, 9], None), ([0, 1, 2, 3, 3], None)],
)
def test_a_shift_needs_more_than_one_frame(client, shift, tmp_path):
    folders = (
        frames(tmp_path / name, dict(enumerate(golds)))
        for name, golds in (("c", client), ("s", range(5)))
    )
    assert diagnoses(check("timeline", *folders)).get("frame-shift", {}).get("shift") == shift


def test_watch_goes_on_past_the_divergence(tmp_path):
    client, server = (
        frames(tmp_path / "c", {1: 5, 2: 6, 3: 8}),
        frames(tmp_path / "s", {1: 5, 2: 7, 3: 8}),
    )
    result = check("timeline", client, server, "--watch", "gold")
    assert result.summary["watch"] == [
        {"frame": frame, "path": "Gold", "file": str(client / f"tick_{frame}.json")}
        | {"client": ours, "server": theirs}
        for frame, ours, theirs in ((1, 5, 5), (2, 6, 7), (3, 8, 8))
    ]
    assert (len(result.findings), result.summary["frames_compared"]) == (1, 3)
    text = run("timeline", client, server, "--watch", "Gold", "--ignore", "Gold").out
    assert [line.split() for line in text.splitlines() if "differs" in line] == [
        ["2", "7", "6", "*", "differs"]
    ]
    refused(run("timeline", client, server, "--watch", "Silver"), "Silver matches nothing")


def test_watch_shows_handles_as_ids_and_an_absent_entity_as_null(tmp_path):
    server = of(entity(1, 1, target=2), entity(2, 2))
    for frame, client in enumerate([of(entity(1, 8, target=9), entity(2, 9)), of(entity(2, 9))]):
        write(tmp_path / f"c/{frame}.json", client)
        write(tmp_path / f"s/{frame}.json", server)
    flags = *HANDLE, "--watch", at(1, "Tracing.TraceResult")
    rows = check("timeline", tmp_path / "c", tmp_path / "s", *flags).summary["watch"]
    assert [(row["client"], row["server"]) for row in rows] == [(2, 2), (None, 2)]


@pytest.mark.parametrize(
    ("span", "first", "compared"), [("3:4", None, 2), (":2", 2, 2), ("4:", 5, 2)]
)
def test_a_span_of_frames(span, first, compared, tmp_path):
    folders = (
        frames(tmp_path / "c", {1: 0, 2: 1, 3: 0, 4: 0, 5: 1}),
        frames(tmp_path / "s", dict.fromkeys(range(1, 6), 0)),
    )
    summary = check("timeline", *folders, "--frames", span).summary
    assert (summary["first_divergent_frame"], summary["frames_compared"]) == (first, compared)
    refused(run("timeline", *folders, "--frames", "8:9"), "--frames")
    refused(run("timeline", *folders, "--frames", "4:3"), "FIRST:LAST")


@pytest.mark.parametrize("flags", [(), ("--all",), ("--watch", "RandomSeed")])
def test_jobs_change_nothing(flags, project, tmp_path):
    folders = *record(tmp_path, 2, fault="extra-draw", at=11, uid=3), "--frames=8:"
    alone, together = (
        check("timeline", *folders, *flags, "--jobs", jobs, cwd=project).report for jobs in (1, 2)
    )
    assert alone == together


def test_the_order_of_spread(tmp_path):
    for frame, (hp, speed) in enumerate([(50, 1.5), (49, 1.5), (48, 2.5)]):
        for name, state in (("c", (hp, speed)), ("s", (50, 1.5))):
            units = (entity(uid, uid, fragment("Pace", V=state[1]), hp=state[0]) for uid in (1, 2))
            write(tmp_path / f"{name}/{frame}.json", of(*units))
    assert check("timeline", tmp_path / "c", tmp_path / "s", "--all").summary["spread"] == [
        {"member": "Entities[*].Fragments[_structType=Vitals].Hp", "first_frame": 1, "count": 4},
        {"member": "Entities[*].Fragments[_structType=Pace].V", "first_frame": 2, "count": 2},
    ]


@pytest.mark.parametrize(("golds", "odd"), [((0, 9, 0), "b"), ((9, 9, 0), "s"), ((8, 9, 0), None)])
def test_the_odd_peer_and_the_frames_to_capture_again(golds, odd, tmp_path):
    for name, gold in zip("abs", golds, strict=True):
        frames(tmp_path / name, {100: 0, 130: gold})
    summary = check("timeline", *"abs", cwd=tmp_path).summary
    assert (summary["odd_one"], summary["recapture"]) == (odd, [101, 130])
    assert "capture frames 101 to 130 again" in run("timeline", *"abs", cwd=tmp_path).out


def test_calibrate_tells_projectiles_apart_by_where_they_are(tmp_path):
    def payload(*glows):
        shots = (fragment("Shot", X=n + 0.5, Lit=lit, Hot=lit) for n, lit in enumerate(glows))
        return of(entity(1, 1), *(entity(-1, 5 + n, shot) for n, shot in enumerate(shots)))

    config = tomllib.loads(calibrate(tmp_path, payload(True, False), payload(False, True)).out)
    assert [one.rpartition(".")[2] for one in config["ignore"]] == ["Hot", "Lit"]


def test_calibrate_takes_no_target_for_the_own_handle(tmp_path):
    units = [entity(1, 0, target=2), entity(2, 2, target=1), entity(3, 3, target=3)]
    assert tomllib.loads(calibrate(tmp_path, of(*units), of(*units)).out) == {"handle": HANDLE[1]}
    bare = of(*({"Fragments": one["Fragments"]} for one in units))
    assert tomllib.loads(calibrate(tmp_path, bare, bare).out) == {}


def test_watch_pairs_entities_that_have_no_id(tmp_path):
    units = [entity(1, 1), entity(-1, 2, hp=7), entity(-1, 3, hp=8)]
    folders = (
        write(tmp_path / f"{name}/1.json", of(*side)).parent
        for name, side in (("c", units[::-1]), ("s", units))
    )
    rows = check("timeline", *folders, "--watch", "Entities[*].**.Hp").summary["watch"]
    assert sorted((row["client"], row["server"]) for row in rows) == [(7, 7), (8, 8), (50, 50)]
