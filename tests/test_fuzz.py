"""The fuzzer's targets still run, and hold on some of their own seeds."""

import pytest

from tests import fuzz


@pytest.mark.parametrize("target", [fuzz.snapshots, fuzz.sources, fuzz.recordings])
def test_a_target_holds_on_its_seeds(target):
    seeds = list(fuzz.seeds(target))
    assert seeds
    for seed in seeds[::8]:
        target(seed)
