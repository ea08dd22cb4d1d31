"""No report holds a value that the user ignores, or a player's network address."""

import json

import pytest

from synthetic import encode
from synthetic.battle import agent, task, vector
from synthetic.fixtures import player
from synthetic.world import fragment
from tests.support import check, diff, run, write
from tests.support.page import data_of, page_of

FORMATS = "text", "json", "html", "junit", "github", "markdown"
SECRET, NUMBER = "HUNTER2", 918273
TOKEN = "**.Token"


def reports(folder, command, *payloads, flags=()):
    """Return every format's report of one run, with what it printed, by name."""
    files = [write(folder / f"peer{at}", payload) for at, payload in enumerate(payloads)]
    wanted = [f"--report={name}={folder / f'report.{name}'}" for name in FORMATS]
    result = run(command, *files, *flags, *wanted, cwd=folder)
    assert result.code in (0, 1), result.err
    written = {name: (folder / f"report.{name}").read_text("utf-8") for name in FORMATS}
    return written | {"printed": result.out + result.err}


def leaking(texts, *secrets):
    return [name for name, text in texts.items() if any(str(word) in text for word in secrets)]


def units(*members):
    usual = {"Location": vector(1, 2)}
    return {"Units": [{"UniqueID": at} | usual | own for at, own in enumerate(members)]}


def with_fragments(*fragments):
    return {"Fragments": [fragment("Body", Mass=1), *fragments]}


CASES = {
    "both have it": (
        units({"Gold": 1, "Token": SECRET}),
        units({"Gold": 2, "Token": SECRET}),
        TOKEN,
    ),
    "a lone record": (units({}, {"Token": SECRET}), units({}), TOKEN),
    "a lone item": ({"L": [{"Token": NUMBER, "A": 1}]}, {"L": []}, TOKEN),
    "a lone member": ({"Login": {"Token": NUMBER, "A": 1}}, {"B": 1}, TOKEN),
    "another kind": ({"Login": {"Token": NUMBER}}, {"Login": 5}, TOKEN),
    "a list for a number": ({"Login": [{"Token": SECRET}]}, {"Login": 5}, TOKEN),
    "a reordered list": ({"L": [NUMBER, 2, 3]}, {"L": [NUMBER, 3, 2]}, "L[0]"),
    "a struct as text": (units({"Login": f'(Token="{SECRET}",A=1)'}), units({}), TOKEN),
    "a map's keys": (units({"Token": {SECRET: 1}, "A": 1}), units({"A": 2}), TOKEN),
    "one key": (units({}, {"M": {"a b": SECRET}}), units({}), 'Units[*].M["a b"]'),
    "one entity": (
        units({"Token": SECRET}, {"A": 1}),
        units({"Token": SECRET}, {"A": 2}),
        "Units[UniqueID=0]",
    ),
    "an id further in": (
        {"Army": units({}, {"Token": SECRET})},
        {"B": 1},
        "Army.Units[UniqueID=1].Token",
    ),
    "a fragment": (
        units(with_fragments(), with_fragments(fragment("Login", Key=SECRET))),
        units(with_fragments()),
        "Units[*].Fragments[_structType=Log*]",
    ),
    "the position": (units({"Location": vector(NUMBER)}), units({"A": 1}), "Units[*].Location"),
    "one axis": (units({"Location": vector(1, 2, NUMBER)}), units({"A": 1}), "**.Z"),
    "a goal": (
        [task(1, [agent(5, ResolvedGoalLocation=vector(NUMBER))])],
        [task(1, [agent(5, GoalIndex=3)])],
        "**.ResolvedGoalLocation",
    ),
}


@pytest.mark.parametrize(("client", "server", "pattern"), CASES.values(), ids=CASES)
def test_an_ignored_value_is_in_no_report(client, server, pattern, tmp_path):
    assert leaking(reports(tmp_path, "diff", client, server), SECRET, NUMBER)
    ignoring = reports(tmp_path, "diff", client, server, flags=["--ignore", pattern])
    assert leaking(ignoring, SECRET, NUMBER) == []


def test_a_map_with_numbers_for_keys(tmp_path):
    logins = encode.keyed({4: {"Token": SECRET}})
    client, server = encode.modern(units({}, {"M": logins})), encode.modern(units({}))
    assert leaking(reports(tmp_path, "diff", client, server), SECRET)
    flags = "--ignore", 'Units[*].M["4"].Token'
    assert leaking(reports(tmp_path, "diff", client, server, flags=flags), SECRET) == []


def test_the_member_is_named_and_its_neighbours_are_shown(tmp_path):
    client, server = units({}, {"Token": SECRET, "Gold": 7}), units({})
    texts = reports(tmp_path, "diff", client, server, flags=["--ignore", TOKEN])
    record = json.loads(texts["json"])["findings"][0]["client"]
    assert (record["Token"], record["Gold"]) == ("<ignored>", 7)
    values = data_of(texts["html"].encode())["scenes"][0]["values"]["entities"]
    shape, cells = values["records"]["0"]
    shown = dict(zip(values["names"][shape], cells, strict=True))
    assert (shown["Token"][0], shown["Gold"][0]) == ("<ignored>", "7")


def test_a_digest_does_not_depend_on_an_ignored_value(tmp_path):
    def evidence(**item):
        return diff(tmp_path, {"L": [item]}, {"L": []}, "--ignore", TOKEN).findings[0]["evidence"]

    assert evidence(Token="a", A=1) == evidence(Token="b", A=1) != evidence(Token="a", A=2)


@pytest.mark.parametrize("command", ["validate", "inspect"])
def test_the_config_keeps_it_out_of_one_file_s_page(command, tmp_path):
    payload = units({"Token": SECRET}) | {"Tasks": [task(1)]}
    assert SECRET in reports(tmp_path, command, payload)["html"]
    write(tmp_path / "mbsnap.toml", f'ignore = ["{TOKEN}"]')
    assert SECRET not in reports(tmp_path, command, payload)["html"]


def test_a_timeline_holds_it_only_under_watch(tmp_path):
    for peer, gold in (("client", 1), ("server", 2)):
        write(tmp_path / peer / "1.json", units({"Gold": gold, "Token": SECRET}))
    words = "timeline", "client", "server", "--ignore", TOKEN, "--format", "html"
    assert SECRET not in run(*words, cwd=tmp_path).out
    assert SECRET in run(*words, "--watch", "Units[*].Token", cwd=tmp_path).out


def test_reconnect_names_no_ignored_value(tmp_path):
    before = [player(1, PlayerNamePrivate=SECRET, StartTime=NUMBER)]
    after = [player(1, PlayerNamePrivate=SECRET)]
    flags = "--ignore", "**.PlayerNamePrivate", "--ignore", "**.StartTime"
    assert leaking(reports(tmp_path, "reconnect", before, after), SECRET)
    assert leaking(reports(tmp_path, "reconnect", before, after, flags=flags), SECRET, NUMBER) == []


HOME, AWAY = "198.51.100.7", "2001:db8::77"


def at(address, number=1, **members):
    return player(number, SavedNetworkAddress=address, **members)


ADDRESS_CASES = {
    "changed": ([at(HOME)], [at(AWAY)]),
    "reset": ([at(HOME)], [at("")]),
    "a new player": ([at(HOME)], [at(HOME), at(AWAY, 2)]),
    "as the name": ([at(HOME, PlayerNamePrivate=HOME), at(AWAY, 2)], [at(AWAY, 2)]),
    "a member of the game's": ([player(1, LastIp=f"{HOME}:7777")], [player(1, LastIp=AWAY)]),
    "as a key": (
        {"Players": [at(HOME)], "Pings": {HOME: 1}} | units({}),
        {"Players": [at(HOME)], "Pings": {HOME: 0}} | units({}),
    ),
    "in an entity": (
        {"Players": [at(HOME)]} | units({"Owner": HOME, "A": 1}),
        {"Players": [at(HOME)]} | units({"Owner": HOME, "A": 2}),
    ),
}


@pytest.mark.parametrize(("before", "after"), ADDRESS_CASES.values(), ids=ADDRESS_CASES)
def test_reconnect_names_no_address(before, after, tmp_path):
    texts = reports(tmp_path, "reconnect", before, after)
    assert leaking(texts, HOME, AWAY) == []
    assert "<address " in texts["json"] or "address 1>" in texts["html"]


def test_reconnect_says_which_addresses_agree(tmp_path):
    def findings(new_address):
        before = write(tmp_path / "before", [at(HOME)])
        after = write(tmp_path / "after", [at(new_address), at(new_address, 2)])
        return check("reconnect", before, after).findings

    changed, joined = findings(AWAY)
    assert changed["message"] == 'before "<address 1>", after "<address 2>"'
    assert joined["client"]["SavedNetworkAddress"] == "<address 2>"
    assert findings("203.0.113.9") == [changed, joined]  # digests included


def test_a_page_says_that_the_positions_are_ignored(show, tmp_path):
    files = [write(tmp_path / f"{gold}.json", units({"Gold": gold})) for gold in (1, 2)]
    page = show(page_of("diff", *files, "--ignore", "**.Location"))
    assert "positions are ignored" in page.inner_text("body")


@pytest.mark.parametrize("member", ["IPv4", "RemoteAddress"])
def test_an_address_under_another_name_or_inside_a_struct(member, tmp_path):
    def player(address):
        held = {"Host": address} if member == "RemoteAddress" else address
        return [
            {"PlayerId": 1, "StartTime": 3, "PlayerNamePrivate": "A", "UniqueId": "7", member: held}
        ]

    files = (
        write(tmp_path / "a", player("203.0.113.5")),
        write(tmp_path / "b", player("203.0.113.6")),
    )
    text = run("reconnect", *files).out
    assert "<address 2>" in text and "203.0.113" not in text
