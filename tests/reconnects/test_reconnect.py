"""Each reconnect rule has a case that fires and a near miss that does not."""

import pytest

from synthetic import encode
from synthetic.battle import agent, task, vector, without
from synthetic.fixtures import player
from tests.support import FIXTURES, check, refused, run, write


def reconnect(folder, before, after, *flags):
    return check(
        "reconnect", write(folder / "before", before), write(folder / "after", after), *flags
    )


def errors(result):
    return sorted(finding["rule"] for finding in result.findings if finding["severity"] == "error")


def test_the_fixtures():
    folder = FIXTURES / "reconnect"
    clean = check("reconnect", folder / "before.json", folder / "after-clean.json")
    assert (clean.code, clean.findings) == (0, [])
    faulty = check("reconnect", folder / "before.json", folder / "after-faulty.json")
    assert (faulty.code, faulty.rules) == (
        1,
        ["binding-lost", "latch-reset", "merge-lost", "state-reset", "task-lost"],
    )


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([task(1), task(2)], [task(1)], ["task-lost"]),
        ([task(1)], [], ["task-lost"]),
        ([task(1)], [task(1), task(2)], ["only-on-client"]),
        ([task(1)], [task(1, TemplateKey="/Game/Other")], ["binding-lost"]),
        ([task(1, TemplateKey="/Game/A")], [task(1, TemplateKey="/game/a")], []),
        ([task(1, TemplateKey="None")], [task(1)], ["changed"]),
        (task(1, bSuccessFired=True), task(1), ["latch-reset"]),
        ([task(1)], [task(1, bSuccessFired=True)], ["changed"]),
        ([task(1, bMergedShell=True, ExecutorTaskID=2)], without([task(1)]), ["merge-lost"] * 2),
        ([task(1, ExecutorTaskID=2)], [task(1, ExecutorTaskID=3)], ["changed"]),
        ([task(1, [agent(5, PathDirection=-1)])], [task(1, [agent(5)])], ["state-reset"]),
        ([task(1, AccumulatedFailedUIDs=[1, 2])], [task(1)], ["state-reset"]),
        ([task(1, TargetUID=4)], [task(1, TargetUID=0)], ["changed"]),
        (
            [task(1, [agent(5, ResolvedGoalLocation=vector(1, 2))])],
            [task(1, [agent(5)])],
            ["state-reset"],
        ),
        (
            [task(1, [agent(5, ResolvedGoalLocation=vector(1, 2))])],
            [task(1, [agent(5, ResolvedGoalLocation=vector(1))])],
            ["changed"],
        ),
        ([task(1, [agent(5, StuckCheckTimer=-0.0)])], [task(1, [agent(5)])], ["state-reset"]),
        (
            [task(1)],
            [task(1, FailConditions={"FailRadius": 0, "StuckTimeLimit": 4})],
            ["state-reset"],
        ),
        ([task(1)], [task(1, Locations=[vector(1)])], []),
        ([task(1)], without([task(1)]), []),
    ],
)
def test_task_rules(before, after, expected, tmp_path):
    result = reconnect(tmp_path, before, after)
    assert (result.code, result.rules) == (bool(expected), expected)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([player(2), player(1)], []),
        ([player(2)], ["player-lost"]),
        ([player(1, UniqueId="ACCOUNT-9"), player(2)], ["player-lost"]),
        (
            [
                player(1, PlayerNamePrivate="Renamed", bIsSpectator=False, CompressedPing=0),
                player(2),
            ],
            [],
        ),
        ([player(1, UniqueId="INVALID", PlayerNamePrivate="PLAYER1"), player(2)], []),
        ([player(1, UniqueId="", SavedNetworkAddress="192.0.2.9"), player(2)], ["player-lost"]),
        ([player(1, PlayerId=300, Gold=0), player(2)], ["player-not-restored"]),
        ([player(1, StartTime=99), player(2)], ["player-not-restored"]),
        ([player(1), player(1, UniqueId=""), player(2)], ["player-ambiguous"]),
        ([player(1), player(3), player(2)], []),
        ([player(1, Gold=0), player(2)], ["state-reset"]),
        (without([player(1), player(2)], ["Gold"]), ["state-reset"] * 2),
        ([player(1, Gold=7), player(2)], []),
    ],
)
def test_player_rules(after, expected, tmp_path):
    before = [player(1, bIsSpectator=True, CompressedPing=9), player(2)]
    result = reconnect(tmp_path, before, after)
    assert (result.code, errors(result)) == (bool(expected), expected)


def test_no_id_and_no_address_never_match(tmp_path):
    nobody = player(1, UniqueId="", SavedNetworkAddress="")
    assert errors(reconnect(tmp_path, nobody, nobody)) == ["player-lost"]


def test_a_dumped_object_with_defaults_from_the_schema(tmp_path):
    header = """UCLASS() class AHero : public APlayerState {
        GENERATED_BODY() UPROPERTY() int32 Gold = 100; };"""
    schema = run("schema", "generate", write(tmp_path / "Hero.h", header), "--root", "AHero").data
    flags = "--schema", write(tmp_path / "hero.json", schema)
    before = b"\0" + encode.modern(player(1)) + bytes(4)
    assert errors(reconnect(tmp_path, before, player(1, Gold=100), *flags)) == ["state-reset"]
    assert errors(reconnect(tmp_path, before, player(1, Gold=0), *flags)) == []


def test_doubt_and_nothing_to_check(tmp_path):
    both = {"Active": [player(1)], "Inactive": [player(2)]}
    refused(reconnect(tmp_path, both, both), "--players")
    assert reconnect(tmp_path, both, both, "--players", "Active").findings == []
    refused(reconnect(tmp_path, {"Tick": 1}, {"Tick": 1}), "nothing to check")


def test_entities_that_name_a_player_are_not_players(tmp_path):
    def payload(health):
        return {"Tasks": [task(1)], "Entities": [{"UniqueID": 0, "PlayerId": 1, "Hp": health}]}

    assert errors(reconnect(tmp_path, payload(5), payload(4))) == ["changed"]


@pytest.mark.parametrize("name", ["Score", "Match"])
def test_a_nested_member_that_vanishes_beside_the_players_is_an_error(name, tmp_path):
    before = {"Players": [player(1)], "Match": {"Round": 2, name: 7}}
    after = {"Players": [player(1)], "Match": {"Round": 2}}
    assert errors(reconnect(tmp_path, before, after)) == ["only-on-server"]


def test_a_member_named_like_a_component_can_be_reset(tmp_path):
    assert errors(reconnect(tmp_path, player(1, Roll=6), player(1, Roll=0))) == ["state-reset"]


def test_a_payload_against_its_task_records_alone(tmp_path):
    payload = {"Tick": 5, "TaskRecords": [task(1), task(2)]}
    assert errors(reconnect(tmp_path, payload, payload["TaskRecords"])) == []
    assert errors(reconnect(tmp_path, payload, {"TaskRecords": [task(1)]})) == ["task-lost"]
    assert errors(reconnect(tmp_path, payload, {"Tick": 5})) == ["task-lost"] * 2


def test_a_schema_without_the_player_state_is_pointed_out(tmp_path):
    flags = "--schema", FIXTURES.parent / "schemas/massbattle.schema.json"
    assert "zero" in reconnect(tmp_path, player(1), player(1), *flags).summary["caveats"][0]
