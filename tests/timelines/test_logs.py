"""Checksum logs: tables, and lines of a game's log."""

import random

import pytest

from tests.support import both_ways, check, refused, run, write

PATTERN = "--line-pattern", r"Tick=(?P<frame>\d+) (?:(?P<name>\w+) )?Sum=(?P<checksum>\w+)"


def table(ticks, bad=()):
    rows = (f"{at},{at * 7919:08x},{at * 1009 + (at in bad)}\n" for at in ticks)
    return "Tick,Places,Health\n" + "".join(rows)


def timeline(folder, *texts, flags=(), suffix=".csv"):
    names = [name + suffix for name in [*"abc"[: len(texts) - 1], "s"]]
    for name, text in zip(names, texts, strict=True):
        write(folder / name, text)
    return check("timeline", *names, *flags, cwd=folder)


def episodes(result):
    return [
        (one["first_frame"], one["last_frame"], one["healed"]) for one in result.summary["episodes"]
    ]


def test_the_episodes_the_odd_peer_and_the_frames_to_capture(tmp_path):
    every = range(0, 900, 10)
    logs = table(every[3:], range(500, 900)), table(every[:-5]), table(every)
    result = timeline(tmp_path, *logs)
    assert (result.code, episodes(result), result.places) == (
        1,
        [(500, 600, False)],
        [("changed", "Health"), ("frame-missing", ""), ("frame-missing", "")],
    )
    keys = "odd_one", "recapture", "frames_compared", "last_matching_frame"
    assert [*map(result.summary.get, keys)] == ["a.csv", [491, 500], 85, 490]
    summary = timeline(tmp_path, *logs, flags=["--all"]).summary
    assert (summary["divergent_frames"], summary["spread"][0]["count"]) == (40, 40)
    summary = timeline(tmp_path, *logs, flags=["--ignore=health"]).summary
    assert (summary["errors"], summary["hidden"]) == (0, 40)


GOOD = table(range(998, 1004))


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + GOOD.replace(",", ";"),
        "Checksums by tick,,\n,,\n" + GOOD + ",,\n\n",
        GOOD.replace(",", " , ").upper(),
        GOOD.replace(",00", ",0x").replace("Tick", "frame_number"),
        GOOD.replace("1000,", '"1,000",').replace(",1009000", ',"1,009,000.00"'),
        GOOD.replace("1001,", "Tick,Places,Health\n1001,").replace("\n", ",\n"),
        GOOD[:-3],
    ],
)
def test_a_table_as_it_is_really_saved(saved, tmp_path):
    result = timeline(tmp_path, saved, GOOD)
    assert (result.findings, result.summary["frames_compared"]) == ([], 6)
    assert episodes(timeline(tmp_path, saved, table(range(998, 1004), [1000]))) == [
        (1000, 1000, True)
    ]


@pytest.mark.parametrize(
    ("client", "cause"),
    [
        (GOOD.replace("1009000", "1.01E+06"), "Health of frame 1000: a spreadsheet has rounded"),
        (GOOD.replace("1000,", "10.5,"), "line 4: Tick is"),
        (GOOD.replace("1009000", "1,009,000"), "line 4: the row has more cells"),
        (GOOD.replace("Tick", "Time"), "--line-pattern"),
        (GOOD.replace("Places,Health", "A,B"), "no checksum in common"),
        (table([]), "no row"),
        (table([1]), "no frame in common"),
    ],
)
def test_bad_tables(client, cause, tmp_path):
    refused(timeline(tmp_path, client, GOOD), "a.csv", cause)


def test_digits_that_a_spreadsheet_has_dropped(tmp_path):
    tables = (f"Tick,Sum\n1,{one}\n" for one in (12345678901234500000, 12345678901234567890))
    refused(timeline(tmp_path, *tables), "a.csv", "rounded")


def lines(*sums):
    return "".join(f"[12:00] LogSync: Tick={at} Sum={one}\r\nLogTemp: \xe9\r\n" for at, one in sums)


@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [
        ("1a 2b 3X 2b 3c 4d", "1a 2b 3c 4d", [(3, 3, True)]),  # the resync hides nothing
        ("1a 2b 3c 2b 3X 4X", "1a 2b 3c 4d", [(3, 4, False)]),  # and may be the fault
        ("1a 2b 2e 3c", "1a 2b 2e 3c", []),
        ("1a 2b 2b 3c", "1a 2b 2e 3c", [(2, 2, True)]),
        ("2e 3c", "1a 2b 2e 3c", []),
        ("1a 2e 3c", "1a 2b 2e 3c", [(2, 2, True)]),  # it was the server that went wrong
        ("1a 2b 3c", "1a 2b 2e 3c", [(2, 2, True)]),
    ],
)
def test_ticks_that_repeat(client, server, expected, tmp_path):
    logs = (lines(*side.split()).encode("cp1252") for side in (client, server))
    assert episodes(timeline(tmp_path, *logs, flags=PATTERN, suffix=".log")) == expected


def test_a_checksum_that_is_logged_seldom_does_not_heal_in_between(tmp_path):
    def log(bad):
        slow = (f"Tick={at} Ai Sum={at + (at >= bad)}\n" for at in range(0, 40, 10))
        return "".join([*(f"Tick={at} Move Sum=1\n" for at in range(31)), *slow])

    write(tmp_path / "mbsnap.toml", f"line_pattern = '{PATTERN[1]}'")
    result = timeline(tmp_path, log(20), log(99), suffix=".log")
    assert (episodes(result), result.summary["recapture"]) == ([(20, 30, False)], [11, 20])
    assert result.places == [("changed", "Ai")]
    assert timeline(tmp_path, GOOD, GOOD).code == 0


def test_a_log_that_is_a_tick_ahead(tmp_path):
    logs = [lines(*((at, at * 31 + shift) for at in range(9))) for shift in (31, 0)]
    found = timeline(tmp_path, *logs, flags=PATTERN).summary["diagnosis"]
    assert [(one["id"], one["shift"]) for one in found] == [("frame-shift", 1)]
    assert timeline(tmp_path, *logs, flags=[*PATTERN, "--shift=1"]).code == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--line-pattern", r"F(?P<frame>\d+) (?P<checksum>\w+)"), "a.log: no line matches"),
        (("--line-pattern", r"Tick=(\d+)"), "needs the groups"),
        (("--line-pattern", "("), "not a regular expression"),
        (("--line-pattern", r"(?P<frame>\w+)=(?P<checksum>\w+)"), 'takes "Tick" for a frame'),
        ((*PATTERN, "--watch=Gold"), "only checksums"),
        ((*PATTERN, "--report=json=a.log"), "would overwrite"),
    ],
)
def test_bad_options(flags, cause, tmp_path):
    refused(timeline(tmp_path, lines("1a"), lines("1a"), flags=flags, suffix=".log"), cause)


def test_every_format_reports_a_log(tmp_path):
    timeline(tmp_path, table(range(9), [4]), table(range(9)))
    for name in ("text", "markdown", "junit", "github", "html"):
        result = run("timeline", "a.csv", "s.csv", "--format", name, cwd=tmp_path)
        assert result.code == 1 and "Diverges at frame 4" in result.out


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("flags", [[], ["--all"]], ids=["default", "all"])
def test_runs_of_frames_compare_as_each_frame_would(flags, seed, tmp_path):
    dice = random.Random(seed)

    def client():
        starts = dice.sample(range(60), dice.randrange(4))
        bad = {at for start in starts for at in range(start, start + dice.choice([1, 10, 11, 25]))}
        return table(range(dice.randrange(9), 60, dice.choice([1, 1, 3])), bad)

    logs = [client(), client(), table(range(55))]
    quick, plain = both_ways(lambda: timeline(tmp_path, *logs, flags=flags))
    assert (quick.summary, quick.findings) == (plain.summary, plain.findings)
