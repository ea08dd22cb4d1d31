"""The battles that score the diagnoses are sound: healthy peers agree, and each fault parts them.

Only a sample of the diagnoses is judged here. `benchmarks/causes.py` measures their rates.
"""

import os
import random
import shutil

import pytest

from synthetic.yardstick.cases import BATTLES, case
from synthetic.yardstick.media import write_match
from synthetic.yardstick.truths import DUMPS, MEDIA, RECORDINGS, SUMS
from tests.support import check, run

FAULTS = [(battle, fault) for battle in BATTLES for fault in BATTLES[battle].faults]
RESTORES = [
    *[(battle, restore) for battle in BATTLES for restore in (None, "resync", "join")],
    ("siege", "rollback"),
]


def timeline(match, medium, folder):
    """Write a match in a medium, and return the result of `timeline` on it."""
    if medium != DUMPS and (not shutil.which("g++") or os.name != "posix"):
        (pytest.fail if os.environ.get("MBSNAP_REQUIRE_TOOLS") else pytest.skip)("it needs g++")
    config = write_match(match, medium, folder)
    return check("timeline", folder, *(["--config", config] if config else []))


@pytest.mark.parametrize("medium", MEDIA)
@pytest.mark.parametrize(("battle", "restore"), RESTORES)
def test_healthy_peers_are_in_sync(battle, restore, medium, tmp_path):
    for seed in range(2):
        match = BATTLES[battle].healthy_match(random.Random(seed), restore)
        result = timeline(match, medium, tmp_path / str(seed))
        assert (result.code, result.summary["first_divergent_frame"]) == (0, None)
        assert result.summary["hidden"] > 0  # or the peers would be twins, and prove nothing


@pytest.mark.parametrize(("battle", "fault"), FAULTS)
def test_each_fault_is_found_where_the_peers_part(battle, fault, tmp_path):
    match = case(battle, fault, 0)
    for medium in BATTLES[battle].faults[fault].media:
        result = timeline(match, medium, tmp_path / medium)
        assert (result.code, result.summary["first_divergent_frame"]) == (1, match.first_bad_tick)


@pytest.mark.parametrize(
    "fault",
    [
        "spawns-late",
        "spawns-twice",
        "trade-settles-late",
        "move-is-lost",
        "resync-skips-cache",
        "resync-loses-handles",
        "effect-draws-pcg",
        "set-of-pointers",
    ],
)
def test_the_planted_cause_usually_leads(fault, tmp_path):
    expected = BATTLES["siege"].faults[fault].truth.expected[RECORDINGS]
    leads = []
    for seed in range(4):
        result = timeline(case("siege", fault, seed), RECORDINGS, tmp_path / str(seed))
        leads += [diagnosis["id"] for diagnosis in result.summary["diagnosis"][:1]]
    assert len(leads) >= 3 and set(leads) == {expected}


@pytest.mark.parametrize(("medium", "is_whole"), [(RECORDINGS, True), (SUMS, False)])
def test_only_an_exchange_of_checksums_keeps_the_bad_frame(medium, is_whole, tmp_path):
    match = case("siege", "console-gives-gold", 0)
    timeline(match, medium, tmp_path)
    for tick in range(match.first_bad_tick - 3, match.first_bad_tick + 6):
        result = run("inspect", f"{tmp_path / 'Client.mbrec'}@{tick}")
        assert (result.code == 0) == is_whole


@pytest.mark.parametrize(("battle", "fault"), [("lockstep", "last-bit"), ("siege", "spawns-late")])
def test_a_seed_always_gives_the_same_match(battle, fault):
    assert case(battle, fault, 1) == case(battle, fault, 1) != case(battle, fault, 2)
