"""Random matches through the real recorder, against their truth."""

import os
import tomllib

import pytest

from tests.recordings.random_match import FAULTS, Match
from tests.support import both_ways, check, run, write

SEEDS = range(int(os.environ.get("MBSNAP_MATCHES", 60)))
# A third of the matches are run with --all.
SEEDS_WITH_ALL = SEEDS[::3]
SCANS = [
    *(pytest.param(seed, ["--all"], id=f"all-{seed}") for seed in SEEDS_WITH_ALL),
    *(pytest.param(seed, [], id=f"default-{seed}") for seed in SEEDS if seed not in SEEDS_WITH_ALL),
]


def assert_true_to(match, result):
    first, must_show = result.summary["first_divergent_frame"], match.ticks_that_must_show()
    for episode in result.summary["episodes"]:
        assert {episode["first_frame"], episode["last_frame"]} <= set(match.bad_ticks)
    differences = [one for one in result.findings if one["rule"].startswith(("changed", "only-on"))]
    for found in differences:
        is_an_entity_without_id = (
            "UniqueID" not in found["path"] and "Fragments" not in found["path"]
        )
        assert f"={FAULTS[match.fault]}]" in found["path"] or is_an_entity_without_id
    if must_show:
        assert first is not None and first <= must_show[0]
    if first is None:
        assert ("not-compared" in result.rules) == match.cannot_be_judged
    assert result.code == (first is not None or match.cannot_be_judged)


@pytest.mark.parametrize(("seed", "flags"), SCANS)
def test_timeline_tells_the_truth_and_triage_agrees(seed, flags, program, tmp_path):
    match = Match.of(seed)
    match.record(program, tmp_path / "match")
    write(tmp_path / "mbsnap.toml", match.config())
    result, plain = both_ways(lambda: check("timeline", "match", *flags, cwd=tmp_path))
    assert_true_to(match, result)
    assert (result.findings, result.summary["episodes"]) == (
        plain.findings,
        plain.summary["episodes"],
    )

    has_warnings = result.summary["warnings"] > 0
    assert has_warnings or not match.damaged_ticks()
    for level, code in (
        ("error", result.code),
        ("warning", result.code or has_warnings),
        ("never", 0),
    ):
        assert run("triage", "match", "--fail-on", level, *flags, cwd=tmp_path).code == code


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_a_calibrated_config_hides_the_cosmetic_and_no_more(seed, program, tmp_path):
    match = Match.of(f"bad {seed}", cosmetics=("blend", "sparks", "bits"))
    healthy = Match.of(f"good {seed}")
    healthy.fault, healthy.bad_ticks, healthy.keep = None, range(0), 4
    healthy.cosmetics, healthy.shot_id = match.cosmetics, match.shot_id
    good = healthy.record(program, tmp_path / "good")
    assert (
        run("calibrate", good / "Client.mbrec", good / "Server.mbrec", "--write", cwd=tmp_path).code
        == 0
    )

    config = tomllib.loads((tmp_path / "mbsnap.toml").read_text())
    lead = "Entities[*].Fragments[_structType="
    ignored = {"blend": f"{lead}Look].Blend", "sparks": f"{lead}Spark]"}
    assert set(config.get("ignore", ())) == {ignored[name] for name in match.cosmetics - {"bits"}}
    masks = {f"{lead}Unit].Flags": 0x20, f"{lead}Shot].Flags": 0x20}
    assert config.get("ignore_bits", {}) == (masks if "bits" in match.cosmetics else {})

    assert_true_to(healthy, check("timeline", good, cwd=tmp_path))
    assert_true_to(match, check("timeline", match.record(program, tmp_path / "bad"), cwd=tmp_path))
