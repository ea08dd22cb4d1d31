"""--config, --also-ignore, inspect --handle, and the short names that reports print."""

import re

import pytest

from synthetic import encode
from synthetic.world import find_fragment, fragment, world
from tests.support import check, diff, refused, run, write

HANDLE = "Entities[*].Handle"
CURRENT = "Entities[*].Fragments[_structType=Health].Current"


@pytest.fixture
def pair(tmp_path):
    write(tmp_path / "mbsnap.toml", 'ignore = ["A"]')
    return [write(tmp_path / f"{n}.json", dict.fromkeys("ABC", n)) for n in (1, 2)]


def test_also_ignore_adds_to_whichever_list_applies(pair, tmp_path):
    def shown(*flags):
        return "".join(one["path"] for one in check("diff", *pair, *flags, cwd=tmp_path).findings)

    assert (shown(), shown("--ignore", "B"), shown("--also-ignore", "B")) == ("BC", "AC", "C")
    assert shown("--ignore", "B", "--also-ignore", "C") == "A"


def test_config_names_another_file(pair, tmp_path):
    write(tmp_path / "ci/types.json", {"type": "object", "properties": {"C": {"maximum": 1}}})
    config = write(tmp_path / "ci/gate.toml", 'ignore = ["B"]\nschema = "types.json"')
    assert check("diff", *pair, "--config", config, cwd=tmp_path).places == [
        ("changed", "A"),
        ("changed", "C"),
    ]
    assert ("schema", "C") in check("validate", pair[1], "--config", config).places
    refused(run("diff", *pair, "--config", "nope.toml"), "nope.toml")
    refused(run("diff", *pair, "--config", config, "--no-config"), "either")
    refused(run("diff", *pair, "--config", config, "--report", f"json={config}"), "overwrite")


def linked():
    """Entity 10 aims at 11, 11 at nothing, and 12 at one that has gone."""
    targets = [(2, 7), (0, 0), (9, 9)]
    return {
        "Entities": [
            {"UniqueID": 10 + at, "Handle": {"Index": at + 1, "Serial": 7}}
            | {"Target": {"Index": index, "Serial": serial}}
            for at, (index, serial) in enumerate(targets)
        ]
    }


@pytest.mark.parametrize("encoder", [encode.modern, encode.plain_json])
def test_inspect_shows_what_a_handle_names(encoder, tmp_path):
    file, targets = write(tmp_path / "world", encoder(linked())), ("--path", "Entities[*].Target")
    assert "->" not in run("inspect", file, *targets).out
    shown = run("inspect", file, *targets, "--handle", HANDLE).out
    assert re.findall("-> (.*)", shown) == ["entity 11", "unset", "no entity"]
    write(tmp_path / "mbsnap.toml", f'handle = "{HANDLE}"')
    assert (
        "(Index=2, Serial=7) -> entity 11" in run("inspect", file, "--agent=10", cwd=tmp_path).out
    )
    matches = check("inspect", file, *targets, cwd=tmp_path).report["matches"]
    assert [one["entity"] for one in matches] == [11, None, None]


def test_the_configs_handle_never_stops_inspect(tmp_path):
    (payload := linked())["Entities"][1]["Handle"]["Index"] = 1
    file = write(tmp_path / "world", payload)
    refused(run("inspect", file, "--handle", HANDLE), "the same handle")
    write(tmp_path / "mbsnap.toml", f'handle = "{HANDLE}"')
    result = run("inspect", file, "--agent=10", cwd=tmp_path)
    assert result.code == 0 and "handles are shown as numbers" in result.out


def hurt():
    for one in (payload := world(20))["Entities"]:
        find_fragment(one, "Health")["Current"] = 0.5
    return encode.modern(payload), encode.modern(world(20))


@pytest.mark.parametrize(
    "short", ["Health.Current", "health.current", "**.Health.Current", "Current"]
)
def test_a_short_name_in_ignore_gets_its_path(short, tmp_path):
    assert (
        "Health.Current, 20 times"
        in run("diff", *map(write, [tmp_path / "a", tmp_path / "b"], hurt())).out
    )
    [note] = [
        one
        for one in diff(tmp_path, *hurt(), "--ignore", short).findings
        if one["severity"] == "note"
    ]
    assert note["message"].endswith(f"did you mean {CURRENT}?")
    assert diff(tmp_path, *hurt(), "--ignore", CURRENT).code == 0


@pytest.mark.parametrize(
    ("short", "path"),
    [
        ("Health.Current", CURRENT),
        ("Entities[UniqueID=18].Health.Current", CURRENT.replace("*", "UniqueID=18")),
        ("Location.X", "Entities[*].Fragments[_structType=Locating].Location.X"),
    ],
)
def test_a_short_name_in_watch_gets_its_path(short, path, tmp_path):
    for peer, data in zip(("client", "server"), hurt(), strict=True):
        write(tmp_path / peer / "1.bin", data)
    command = "timeline", "client", "server", "--watch"
    refused(run(*command, short, cwd=tmp_path), f"did you mean {path}?")
    assert check(*command, path, cwd=tmp_path).summary["watch"]
    refused(run("inspect", "server/1.bin", "--path", short, cwd=tmp_path), f"mean {path}?")
    refused(run(*command, "Health.Nope", cwd=tmp_path), "see `mbsnap inspect`")


def test_a_short_name_under_an_object_that_is_keyed_by_id(tmp_path):
    def army(health):
        units = ({"Fragments": [fragment("Health", Current=one)]} for one in (5, health))
        return {"Army": dict(enumerate(units))}

    path = "Army.*.Fragments[_structType=Health].Current"
    note = diff(tmp_path, army(1), army(2), "--ignore", "Health.Current").findings[-1]
    assert note["message"].endswith(f"did you mean {path}?")
    assert diff(tmp_path, army(1), army(2), "--ignore", path).code == 0


def test_a_handle_under_an_object_that_is_keyed_by_id(tmp_path):
    file = write(tmp_path / "world", {"Army": {"1": {"Handle": {"Index": 1, "Serial": 1}}}})
    refused(run("diff", file, file, "--handle", "Army.*.Handle"), "a map will not do")
