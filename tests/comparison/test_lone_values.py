"""The value of a record that is on one side only."""

import pytest

from synthetic import encode
from tests.support import check, diff, run, write


def units(*ids, gold=5):
    """Return a snapshot with a unit for each id."""
    return {"Units": [{"UniqueID": uid, "Gold": gold, "Bag": {"Keys": [uid]}} for uid in ids]}


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.packed, encode.modern])
def test_each_side_carries_its_own(encoder, tmp_path):
    found = diff(tmp_path, encoder(units(1, 2)), encoder(units(1, 3))).findings
    assert [(entry["rule"], entry.get("client"), entry.get("server")) for entry in found] == [
        ("only-on-client", {"UniqueID": 2, "Gold": 5, "Bag": {"Keys": [2]}}, None),
        ("only-on-server", None, {"UniqueID": 3, "Gold": 5, "Bag": {"Keys": [3]}}),
    ]


def test_the_first_thousand_have_theirs(tmp_path):
    found = diff(tmp_path, units(*range(1003)), units(0)).findings
    assert ["client" in entry for entry in found] == [True] * 1000 + [False] * 2


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.packed, encode.modern])
def test_a_huge_one_has_none(encoder, tmp_path):
    (client := units(1, 2))["Units"][1]["Gold"] = "x" * 70_000
    [found] = diff(tmp_path, encoder(client), encoder(units(1))).findings
    assert "client" not in found


@pytest.mark.parametrize("is_old", [False, True])
def test_a_baseline_knows_it_by_its_id(is_old, tmp_path):
    report = diff(tmp_path, units(1, 2), units(1)).report
    if is_old:
        del report["findings"][0]["client"]
    flags = "--baseline", write(tmp_path / "old.json", report)
    assert diff(tmp_path, units(1, 2, gold=6), units(1, gold=6), *flags).code == 0
    assert diff(tmp_path, units(1, 3), units(1), *flags).code == 1


def test_watching_a_whole_entity_gives_the_members_that_differ(tmp_path):
    for frame in range(1, 6):
        for peer in ("client", "server"):
            unit = {"UniqueID": 1, "Name": "x" * 50, "Look": 0, "Bag": {"Gold": 5, "Wood": 5}}
            if peer == "client" and frame > 2:
                unit["Look"] = frame
                unit["Bag"] = {"Gold": 6, "Wood": 7} if frame == 4 else unit["Bag"]
            held = [] if (peer, frame) == ("client", 5) else [unit]
            write(tmp_path / f"{peer}/{frame}.json", {"Units": [{"UniqueID": 0}, *held]})
    words = "timeline", "client", "server", "--watch", "Units[UniqueID=1]", "--ignore", "**.Look"
    assert (
        """
Units[UniqueID=1]
  frame   differences
  1 to 2  the same
  3       only hidden members differ
  4       Bag.Gold: client 6, server 5
          Bag.Wood: client 7, server 5
  5       client absent, server present
"""
        in run(*words, cwd=tmp_path).out
    )
    rows = check(*words, cwd=tmp_path).summary["watch"]
    assert [row["differs_in"] for row in rows] == [[], [], [], ["Bag.Gold", "Bag.Wood"], []]
