"""Lists that have no ids."""

import pytest

from synthetic import encode
from tests.support import check, diff, write

POINTS = [{"Kind": kind % 7, "Weight": kind + 0.5} for kind in range(30)]
NEW = {"Kind": 9, "Weight": 99.5}


@pytest.mark.parametrize("server", [encode.plain_json, encode.modern])
@pytest.mark.parametrize("client", [encode.unreal_json, encode.packed, encode.modern])
def test_an_insertion_is_one_finding(client, server, tmp_path):
    result = diff(tmp_path, client({"A": [*POINTS[:4], NEW, *POINTS[4:]]}), server({"A": POINTS}))
    assert [(rule, path.upper()) for rule, path in result.places] == [("only-on-client", "A[4]")]


@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [
        ([2, 3, 4, 5], [1, 2, 3, 4], [("only-on-client", "A[3]"), ("only-on-server", "A[0]")]),
        (
            [7, 1, 2, 8, 3, 4],
            [1, 2, 3, 4],
            [("only-on-client", "A[0]"), ("only-on-client", "A[3]")],
        ),
        ([7, 1, 2, 0, 4], [1, 2, 3, 4], [("changed", "A[2]"), ("only-on-client", "A[0]")]),
        ([9, 2, 8, 4, 7], [1, 2, 3, 4, 5], [("changed", f"A[{at}]") for at in (0, 2, 4)]),
        ([7, 1, -0.0, 3], [1, 0.0, 3], [("changed", "A[1]"), ("only-on-client", "A[0]")]),
        ([7, 2, True, 3], [2, 1, 3], [("changed", "A[1]"), ("only-on-client", "A[0]")]),
    ],
)
def test_changes_beside_insertions(client, server, expected, tmp_path):
    assert diff(tmp_path, {"A": client}, {"A": server}).places == expected


def test_a_long_list_loses_its_common_ends_and_pairs_by_position(tmp_path):
    server = list(range(1000, 3000))
    assert diff(tmp_path, {"A": [*server[:900], 1, *server[900:]]}, {"A": server}).places == [
        ("only-on-client", "A[900]")
    ]
    far_apart = diff(
        tmp_path, {"A": [*server[:100], 1, *server[100:700], 2, *server[700:]]}, {"A": server}
    )
    assert (far_apart.rules.count("changed"), far_apart.rules.count("only-on-client")) == (600, 2)


def test_drift_within_a_tolerance_is_no_insertion(tmp_path):
    client, server = ({"A": [step / 1000 for step in range(first, first + 5)]} for first in (0, 1))
    assert diff(tmp_path, client, server, "--tolerance", "0.01").findings == []


@pytest.mark.parametrize("config", ['ignore = ["**.Wait"]', '[tolerance]\n"**.Wait" = 2'])
def test_an_excused_member_makes_no_insertion(config, tmp_path):
    write(tmp_path / "mbsnap.toml", config)
    for name, waits in (("client", [0, 0, 1, 2, 3]), ("server", [0, 1, 2, 3, 4])):
        write(tmp_path / name, {"A": [{"Kind": 1, "Wait": wait + 0.5} for wait in waits]})
    result = check("diff", "client", "server", cwd=tmp_path)
    assert (result.findings, result.summary["hidden"]) == ([], 4)


def test_an_insertion_among_items_that_all_differ_in_an_ignored_member(tmp_path):
    client = [point | {"Glow": 1} for point in [*POINTS[:4], NEW, *POINTS[4:]]]
    server = [point | {"Glow": 2} for point in POINTS]
    result = diff(tmp_path, {"A": client}, {"A": server}, "--ignore", "A[*].Glow")
    assert (result.places, result.summary["hidden"]) == ([("only-on-client", "A[4]")], 30)
