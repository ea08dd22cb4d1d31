"""The quick ways with sorted frame numbers give what plain sets do."""

from itertools import groupby

from hypothesis import given, settings
from hypothesis import strategies as st

from mbsnap.matches.frame_numbers import in_all, in_any, runs_lacking_in

FRAME = st.integers(0, 12)
UNBROKEN = st.builds(lambda first, count: [*range(first, first + count)], FRAME, FRAME)
PEERS = st.lists(UNBROKEN | st.sets(FRAME).map(sorted), min_size=1, max_size=4)


@settings(max_examples=400)
@given(PEERS)
def test_unions_intersections_and_gaps(peers):
    every = sorted(set().union(*peers))
    assert in_any(peers) == every
    assert in_all(peers) == sorted(set(every).intersection(*peers))
    for numbers in filter(None, peers):
        runs = groupby(every, numbers.__contains__)
        assert runs_lacking_in(numbers, every) == [list(run) for has, run in runs if not has]
