"""The Python API gives what the commands print."""

import pkgutil
import shutil

import pytest

import mbsnap
from synthetic import encode
from synthetic.upgrade import MOVES, NEW_HEADER, REDIRECTS, release
from tests.support import FIXTURES, ROOT, run, schema_of, write

HANDLE = "Entities[*].Handle"
CHECK = """
[[check]]
id = "low-id"
sql = "select _path from Entities where UniqueID < 2"
"""


@pytest.fixture(autouse=True)
def hunt(tmp_path, monkeypatch):
    """The working folder has a config that no function may read by itself."""
    shutil.copytree(FIXTURES / "hunt", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    shutil.copytree("bad/server", "twin")
    shutil.copy(ROOT / "tests/data/released/second/calibrated.toml", "peers.toml")
    write(tmp_path / "mbsnap.toml", 'ignore = ["**"]')


PAIR = "bad/client/14.bin", "bad/server/14.bin"
CALLS = {
    "diff": (PAIR, {}, PAIR),
    "reconnect": (PAIR, {}, PAIR),
    "validate": (PAIR[:1], {}, PAIR[:1]),
    "timeline": (
        (["bad/client", "twin"], "bad/server"),
        {"all": True, "watch": "Tick", "frames": (10, 12)},
        ("bad/client", "twin", "bad/server", "--all", "--watch=Tick", "--frames=10:12"),
    ),
}


@pytest.mark.parametrize("command", CALLS)
def test_a_report_renders_as_the_command_prints(command, tmp_path):
    arguments, options, words = CALLS[command]
    config = write(tmp_path / "peers.toml", (tmp_path / "peers.toml").read_text() + CHECK)
    report = getattr(mbsnap, command)(*arguments, config=config, **options)
    formats = "text", "junit", "github", "markdown", "html"
    files = (f"--report={one}=report.{one}" for one in formats)
    printed = run(command, *words, "--config", config, "--format", "json", *files)
    assert report.render("json") == printed.out and report.summary == printed.summary
    assert not report.ok and printed.code == 1
    for one in formats:
        assert report.render(one) == (tmp_path / f"report.{one}").read_text(encoding="utf-8")


def test_a_span_of_frames():
    def hunt(frames):
        return mbsnap.timeline("bad/client", "bad/server", config="peers.toml", frames=frames)

    assert hunt((None, 10)).ok and hunt((12, None)).summary["first_divergent_frame"] == 12
    for wrong in (range(9, 15), [9, 10, 11], "9:"):
        with pytest.raises(ValueError, match="first, last"):
            hunt(wrong)


def test_only_the_config_that_is_named_is_read():
    healthy = "good/client/9.bin", "good/server/9.bin"
    assert mbsnap.diff(*healthy, config="peers.toml").findings == []
    [advice, *_] = (bare := mbsnap.diff(*healthy)).summary["diagnosis"]
    assert advice["handle"] == HANDLE and not bare.ok
    paths = [one.path for one in mbsnap.diff(*healthy, handle=HANDLE).findings]
    assert paths and not any("Handle" in path for path in paths)
    with pytest.raises(mbsnap.MbsnapError, match=r"missing\.toml"):
        mbsnap.load(healthy[0], config="missing.toml")


def test_an_argument_replaces_the_configs_value(tmp_path):
    config = write(tmp_path / "loose.toml", 'tolerance = 1.0\n[severity]\nchanged = "warning"')
    files = [write(tmp_path / f"{number}.json", {"Speed": number}) for number in (0.5, 0.75)]
    assert mbsnap.diff(*files, config=config).summary["hidden"] == 1
    [found] = mbsnap.diff(*files, config=config, tolerance=0).findings
    assert (found.path, found.severity) == ("Speed", "warning")


def test_checks_run_on_a_loaded_snapshot_too(tmp_path):
    config = write(tmp_path / "checks.toml", CHECK)
    report = mbsnap.validate(mbsnap.load(PAIR[1]), config=config)
    assert {one.rule for one in report.findings} == {"low-id"}
    assert report == mbsnap.validate(PAIR[1], config=config)


def test_a_snapshot_that_lacks_the_configs_schema_is_refused(tmp_path):
    schema_of(tmp_path, NEW_HEADER)
    config = write(tmp_path / "typed.toml", 'schema = "schema.json"')
    with pytest.raises(mbsnap.MbsnapError, match="give `load` the config"):
        mbsnap.diff(mbsnap.load(PAIR[0]), PAIR[0], config=config)
    assert mbsnap.diff(mbsnap.load(PAIR[0], config=config), PAIR[0], config=config).ok


def test_migrate_takes_moves_and_drops(tmp_path):
    mbsnap.migrate(
        write(tmp_path / "old.bin", encode.modern(release(3, is_new=False))),
        "new.bin",
        schema=schema_of(tmp_path, NEW_HEADER, "--root", "FWorld")[1],
        redirects=write(tmp_path / "renames.ini", REDIRECTS.format("Frags", "Kills")),
        moves=MOVES,
        drop="Entities[*].Legacy",
    )
    assert (tmp_path / "new.bin").read_bytes() == encode.modern(release(3, is_new=True))


def test_query_gives_pythons_values(tmp_path):
    for frame, speed in ((1, 0.5), (2, float("inf"))):
        units = [{"Speed": speed, "Path": [1, 2], "Goal": {"X": 1.0, "Y": 2.0, "Z": 3.0}}]
        write(tmp_path / f"dumps/{frame}.bin", encode.modern({"Units": units}))
    rows = mbsnap.query("select _frame, Speed, Path, Goal, Speed from Units order by 1", "dumps")
    rest = {"Path": [1, 2], "Goal": {"X": 1, "Y": 2, "Z": 3}}
    assert rows == [
        {"_frame": 1, "Speed": 0.5, "Speed_1": 0.5} | rest,
        {"_frame": 2, "Speed": float("inf"), "Speed_1": float("inf")} | rest,
    ]
    with pytest.raises(mbsnap.MbsnapError, match="Nope"):
        mbsnap.query("from Nope", "dumps/1.bin")


def test_misuse_is_a_value_error():
    for call in (
        lambda: mbsnap.diff(*PAIR).render("escape"),
        lambda: mbsnap.timeline([], "bad/server"),
        lambda: mbsnap.query("select 1"),
    ):
        with pytest.raises(ValueError):
            call()


def test_no_module_hides_a_function():
    """Importing a submodule sets the package's attribute of that name."""
    assert {one.name for one in pkgutil.iter_modules(mbsnap.__path__)}.isdisjoint(mbsnap.__all__)


def test_the_first_releases_example(tmp_path):
    server = mbsnap.load(FIXTURES / "server.bin")
    assert server.to_python()["Tick"] == 1200
    assert mbsnap.validate(server).ok
    report = mbsnap.diff(FIXTURES / "client.json", server, tolerance=1e-4, ignore=["**.GoalIndex"])
    assert [finding.rule for finding in report.findings] == ["reordered", "moved"]
    assert mbsnap.migrate(FIXTURES / "old.json", "new.json").summary["notes"] == 3
