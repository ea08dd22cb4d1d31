"""Every checksum in a log is read, or the report says which was not."""

import pytest

from tests.support import check, refused, write

PATTERN = r"Tick=(?P<frame>\d+) Sum=(?P<checksum>\w+)"


def timeline(folder, client, server, pattern=PATTERN, *flags):
    write(folder / "client.log", "".join(f"{line}\n" for line in client))
    write(folder / "server.log", "".join(f"{line}\n" for line in server))
    return check("timeline", ".", "--line-pattern", pattern, *flags, cwd=folder)


def logged(ticks, salt=0):
    return [f"[10:{at % 60:02}][{at:3}]LogSync: Tick={at} Sum={at * 77 + salt:x}" for at in ticks]


@pytest.mark.parametrize(
    ("line", "is_unread"),
    [
        ("[11:00][  9]LogSync: Tick=1,000 Sum=AB", True),
        ("[11:00][  9]LogSync: Tick=100 Sum=-5", True),
        ("[11:00][  9]LogSync: Tick=50 Ai Sum=AB", True),
        ("[11:00][  9]LogSync: Tick=200 Crc=AB", True),
        ("[11:00][  9]LogSync: Tick=100 Sum=1.5", True),
        ("[11:00][  9]LogSync: Tick=100 Sum=AAAA-BBBB", True),
        ("[11:00][  9]LogSync: Tick=100 Sum=A Sum=B", True),
        ("[11:00][  9]LogSync: Warning: Tick=100 Sum=-5", True),
        ("[11:00][  9]LogSync: Tick=200 connection lost, waiting for 2 peers", False),
        ("[11:00][  9]LogSync: Tick=50 unit 7 has died", False),
        ("[11:00][  9]LogSync: Tick=55 unit 7 has died", False),
        ("[11:00][  9]LogSync: Tick=100 the game is over", False),
        ("[11:00][  9]LogNet: Tick=500 Sum of all pings", False),
    ],
)
def test_a_line_that_nearly_fits(line, is_unread, tmp_path):
    lines = [*logged(range(0, 100, 10)), line]
    result = timeline(tmp_path, lines, lines)
    assert (result.code, result.rules) == (is_unread, ["not-compared"] * 2 if is_unread else [])
    assert all(found["line"] == 11 for found in result.findings)


def test_a_pattern_that_takes_only_the_start_of_a_checksum(tmp_path):
    pattern = PATTERN.replace(r"\w", r"\d")
    assert timeline(tmp_path, ["Tick=1 Sum=12AB"], ["Tick=1 Sum=12CD"], pattern).code == 1


@pytest.mark.parametrize(
    ("pattern", "form", "frame", "path"),
    [
        (PATTERN, "Tick={0} Sum=1 Tick={0} Sum={1}", 17, "checksum"),
        (r"T(?P<frame>\d+)|(?P<name>\w+)=(?P<checksum>\w+)", "T{0} Pos=1 Hp={1}", 17, "Hp"),
        (r"state: (?P<hexframe>\w+); (?P<checksum>\w+)", "state: {0:08x}; {1}", 17, "checksum"),
        (
            r"turn (?P<frame>\d+)|hash (?P<checksum>\w+)",
            "turn {0} 200\nend\nhash {1}",
            17,
            "checksum",
        ),
        ("(?i)" + PATTERN, "TICK={0} SUM={1}", 17, "checksum"),
    ],
)
def test_the_forms_of_a_line(pattern, form, frame, path, tmp_path):
    client, server = ([form.format(at, int(at >= bad)) for at in range(20)] for bad in (17, 99))
    result = timeline(tmp_path, client, server, pattern)
    assert (result.summary["first_divergent_frame"], result.places) == (frame, [("changed", path)])


def test_a_hexadecimal_frame_under_the_wrong_name(tmp_path):
    pattern = PATTERN.replace(r"\d", r"\w")
    refused(timeline(tmp_path, ["Tick=0b Sum=1"], ["Tick=0b Sum=1"], pattern), "hexframe")


def test_a_log_with_an_earlier_match(tmp_path):
    match, earlier = logged(range(1, 21)), ["a new game", *logged(range(1, 40), salt=1)]
    refused(timeline(tmp_path, earlier + match, match), "client.log: line 41", "several matches")
    refused(timeline(tmp_path, match, earlier + match), "server.log: line 41")
    refused(timeline(tmp_path, earlier + match[9:], match), "client.log: line 41", "frame 10")
    assert timeline(tmp_path, earlier + match, earlier + match).findings == []
    assert timeline(tmp_path, match + match, match).findings == []  # a resync that replays it all


def test_unreals_backup_of_an_earlier_log_is_no_peer(tmp_path):
    write(tmp_path / "client-backup-2026.12.30-10.00.00.log", "Tick=1 Sum=0\n")
    assert timeline(tmp_path, logged(range(5)), logged(range(5))).findings == []


def tables(folder, client, server, *flags):
    files = write(folder / "a.csv", client), write(folder / "s.csv", server)
    return check("timeline", *files, *flags)


@pytest.mark.parametrize(
    ("client", "server", "code"),
    [
        (["1.234"], ["1234"], 2),
        (["1234"], ['"1,234"'], 2),
        (["0.234"], ["234"], 1),
        (["1.234"], ["1.235"], 1),
        (["1.234"], ['"1,234"'], 0),
        (['"1,234"', '"1,234,567"'], ["1234", "1234567"], 0),
        (["x5"], ["5"], 1),
    ],
)
def test_a_point_that_may_separate_thousands(client, server, code, tmp_path):
    texts = (
        "Tick,Sum\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells))
        for cells in (client, server)
    )
    assert tables(tmp_path, *texts).code == code


WHOLE = "Tick,A,B\n1,5,6\n2,5,7\n3,5,8\n"


@pytest.mark.parametrize(
    ("client", "places"),
    [
        ("Tick,A,B\n1,5,6\n2,5,\n3,5,\n", [("not-compared", "B")]),
        ("Tick,A,B\n1,5,6\n2,5,\n3,5,8\n", [("frame-missing", "B")]),
        ("Tick,A,C\n1,5,6\n2,5,7\n3,5,8\n", [("not-compared", "B"), ("not-compared", "C")]),
        ("Tick,A,B,\n1,5,6,9\n2,5,7,9\n3,5,8,9\n", [("not-compared", "")]),
        (WHOLE + "#REF!,5,9\n", [("not-compared", "")]),
        (WHOLE + "n/a,5,9\n", [("not-compared", "")]),
        (WHOLE + "Total,15,21\n# saved,by hand\nThe end\n", []),
        (",Tick,A,B\n0,1,5,6\n1,2,5,7\n2,3,5,8\n", []),
    ],
)
def test_a_column_or_row_that_cannot_be_compared(client, places, tmp_path):
    assert tables(tmp_path, client, WHOLE).places == places
    rest = tables(tmp_path, client, WHOLE, "--ignore=B", "--ignore=C").places
    assert rest == [place for place in places if not place[1]]
