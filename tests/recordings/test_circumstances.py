"""What a timeline makes of the facts, inputs, resyncs and notes in two recordings."""

import random

import pytest

from tests.recordings.game import frame, play, unit
from tests.recordings.scripts import army, wounded
from tests.support import both_ways, check, run

BAD_TICK, LAST_TICK = 30, 45


def script(events=None, bad=(), first=1, last=LAST_TICK):
    """Return a peer's lines. `events` has those that come before each tick's end, by tick."""
    lines = []
    for tick in range(first, last + 1):
        lines += [
            *(events or {}).get(tick, []),
            *frame(tick, (wounded if tick in bad else army)(tick)),
        ]
    return lines


def desynced(events=None, **options):
    return script(events, bad=range(BAD_TICK, LAST_TICK + 1), **options)


def inputs(commands):
    """Return the events for player 1's commands, which are given as words by tick."""
    return {
        tick: [f"input {tick} 1 {text}" for text in texts.split()]
        for tick, texts in commands.items()
    }


def notes(texts):
    return {tick: [f"note {tick} {text}"] for tick, text in texts.items()}


def resync(tick):
    """Return the events for a resync to a tick's end, which is then recorded again."""
    return {tick + 1: [f"resync {tick}", *frame(tick, army(tick))]}


@pytest.fixture
def timeline(program, tmp_path):
    def timeline(client, server, *flags, keep=90):
        for name, lines in (("Client", client), ("Server", server)):
            play(program, tmp_path / f"{name}.mbrec", [*lines, "flush"], keep=keep)
        return check("timeline", "Client.mbrec", "Server.mbrec", *flags, cwd=tmp_path)

    return timeline


@pytest.fixture
def text(tmp_path):
    """Return the remarks at the top of the report on the match that was last recorded."""
    return lambda: (
        run("timeline", "Client.mbrec", "Server.mbrec", cwd=tmp_path)
        .out.partition("\n\n")[0]
        .splitlines()[1:]
    )


def unlike_inputs(result):
    """Return each input that the leading diagnosis lists, with each peer's tick."""
    leads = result.summary["episodes"][-1]["diagnosis"][:1]
    listed = (command for lead in leads for command in lead.get("inputs", ()))
    return [
        (command["text"], command["client_frame"], command["server_frame"]) for command in listed
    ]


def ids(result):
    return [diagnosis["id"] for diagnosis in result.summary["episodes"][-1]["diagnosis"]]


@pytest.mark.parametrize("keep", [0, 90])
@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [
        ({2: "a"}, {2: "a", 30: "b"}, [("b", None, 30)]),
        ({2: "a b"}, {2: "a"}, [("b", 2, None)]),
        ({32: "a"}, {30: "a"}, [("a", 32, 30)]),
        ({29: "a a"}, {29: "a"}, [("a", 29, None)]),
        ({30: "b a"}, {30: "a b"}, [("b", 30, 30)]),
        ({2: "a", 31: "b"}, {2: "a"}, []),  # which is after the first bad tick
        ({}, {30: "a"}, []),  # the client does not record them
    ],
)
def test_inputs_that_differ_lead(client, server, expected, keep, timeline):
    result = timeline(desynced(inputs(client)), script(inputs(server)), keep=keep)
    assert unlike_inputs(result) == expected
    assert ids(result) == (["different-inputs"] if expected else [])
    assert result.summary["next_step"]["id"] == ("different-inputs" if expected else "trap")


def test_the_words_for_inputs(timeline, text):
    timeline(
        desynced(inputs({2: "a", 31: "late"})), script(inputs({2: "a", 9: "lost", 30: "late"}))
    )
    assert text()[0] == (
        'Diagnosis: the peers ran different inputs: only the server ran player 1\'s "lost", in '
        'frame 9; the client ran player 1\'s "late" in frame 31, and the server in 30'
    )
    timeline(desynced(inputs({2: "a b"})), script(inputs({2: "a b"})))
    assert "Both peers ran the same 2 inputs in frames 1 to 30" in text()


def test_inputs_count_only_since_the_last_resync(timeline):
    client = desynced(inputs({2: "a", 25: "d"}) | resync(20))
    server = script(inputs({2: "a", 10: "b", 20: "c", 22: "e", 25: "d"}))
    assert unlike_inputs(timeline(client, server)) == [("e", None, 22)]


def test_a_late_joiner_lacks_no_earlier_input(timeline):
    client = desynced(inputs({15: "c"}), first=10)
    assert ids(timeline(client, script(inputs({2: "a", 10: "b", 15: "c"})))) == []


def test_a_servers_resync_hides_no_input(timeline):
    server = script(inputs({2: "a", 10: "b"}) | {21: ["resync 20"]})
    assert unlike_inputs(timeline(desynced(inputs({2: "a"})), server)) == [("b", None, 10)]


def test_only_the_last_run_of_a_tick_counts_after_a_rollback(timeline):
    guessed = script(inputs({10: "a", 11: "guess"}), last=12)
    again = ["rewind 10", *frame(10, army(10)), *desynced(inputs({11: "b"}), first=11)]
    result = timeline(guessed + again, script(inputs({10: "a", 11: "b"})))
    assert result.summary["episodes"][0]["inputs_compared"] == {"first_frame": 1, "alike": 2}
    assert ids(result) == []


def test_inputs_follow_a_shift(timeline):
    server = [line for tick in range(2, 47) for line in frame(tick, army(tick - 1))]
    client = desynced(inputs({5: "a"}))
    result = timeline(client, ["input 6 1 a", "input 8 1 b", *server], "--shift", 1)
    assert unlike_inputs(result) == [("b", None, 7)]


def test_inputs_that_each_peer_words_in_its_own_way_are_not_blamed(timeline, text):
    client, server = (inputs(dict.fromkeys(range(1, 40), word)) for word in ("0x7f10", "0x55a0"))
    assert ids(timeline(desynced(client), script(server))) == []
    assert any(line.startswith("Some inputs were not judged") for line in text())


def test_facts_that_differ_are_on_top_and_no_error(timeline, text):
    ours, theirs = (
        ["fact 0 build 1042", "fact 0 map Arena", "fact 0 gpu big"],
        ["fact 0 build 1041", "fact 0 map Arena"],
    )
    healthy = timeline(ours + script(), theirs + script())
    assert (healthy.code, healthy.findings, text()) == (0, [], [])
    result = timeline(ours + desynced(), theirs + script())
    assert result.summary["errors"] == 1
    assert result.summary["episodes"][0]["facts"] == [
        {"name": "build", "client": "1042", "server": "1041"},
        {"name": "gpu", "client": "big", "server": None},
    ]
    assert text()[:2] == [
        'The peers differ in build: client "1042", server "1041"',
        'The peers differ in gpu: client "big", server not stated',
    ]


@pytest.mark.parametrize("keep", [0, 90])
@pytest.mark.parametrize(("tick", "is_blamed"), [(29, True), (25, True), (24, False), (2, False)])
def test_a_resync_is_told_however_old_and_blamed_if_recent(tick, is_blamed, keep, timeline, text):
    result = timeline(desynced(resync(tick)), script(), keep=keep)
    assert ids(result) == ["after-resync"] * is_blamed
    assert result.summary["episodes"][0]["last_resync"] == {"file": "Client.mbrec", "frame": tick}
    assert f"Client.mbrec last resynced in frame {tick}, {30 - tick} tick" in "".join(text())


def test_a_server_that_arms_its_check_has_not_been_rebuilt(timeline):
    assert ids(timeline(desynced(), script({30: ["resync 29"]}))) == []


def test_a_fault_that_caused_the_resync_is_not_put_down_to_it(timeline, text):
    client = script({28: ["resync 27"]}, bad=[*range(20, 28), *range(30, 46)])
    result = timeline(client, script())
    assert [episode["first_frame"] for episode in result.summary["episodes"]] == [20, 30]
    assert ids(result) == [] and "heals at 28, by a resync" in text()[0]


def test_what_a_resync_brings_has_not_arrived_late(timeline):
    server = script(bad=range(30, 46))
    client = script({33: ["resync 32"]}, bad=range(33, 46))
    assert ids(timeline(client, server)) == []
    assert ids(timeline(script(bad=range(33, 46)), server)) == ["arrives-late"]


def test_a_handle_is_known_beside_an_entity_that_one_peer_lacks(timeline):
    def linked(target, *uids):
        return {uid: unit(Links=(target, "a")) for uid in uids}

    before = frame(1, linked(2, 1, 2))
    result = timeline(before + frame(2, linked(1, 1, 2, 3)), before + frame(2, linked(2, 1, 2)))
    assert [found.get("is_handle") for found in result.findings if found["rule"] == "changed"] == [
        True
    ] * 2


def test_a_handle_that_a_resync_lost(timeline):
    def linked(target, fall):
        return {uid: unit(kills=fall, Links=(target, "a")) for uid in (1, 2, 3)}

    before = [line for tick in (1, 2) for line in frame(tick, linked(2, 0))]
    result = timeline(
        [*before, "resync 2", *frame(3, linked(-1, 7))], [*before, *frame(3, linked(2, 0))]
    )
    lead, *others = result.summary["diagnosis"]
    assert (lead["id"], lead["side"], lead["member"], others) == (
        "member-at-default",
        "client",
        "Links.Target",
        [],
    )
    assert {found["before"] for found in result.findings if found.get("is_handle")} == {2}


def test_notes_that_one_peer_has_are_shown_however_early(timeline, text):
    moves = notes({tick: f"move-{tick}" for tick in range(2, 45)})
    timeline(desynced(moves), script(moves | notes({1: "BUILD"})))
    assert text()[1:] == ['Only Server.mbrec notes "BUILD" in frame 1, 29 ticks earlier']


def test_shared_notes_are_shown_only_near_the_bad_tick(timeline, text):
    moves = notes({tick: f"move-{tick}" for tick in (26, 27, 30, 31)})
    timeline(desynced(moves), script(moves))
    assert text()[1:] == [
        'Both peers note "move-27" in frame 27, 3 ticks earlier',
        'Both peers note "move-30" in frame 30',
    ]


def test_a_late_joiner_lacks_no_earlier_note(timeline):
    result = timeline(desynced(first=10), script(notes({3: "early", 10: "joins", 12: "lone"})))
    assert [note["text"] for note in result.summary["episodes"][0]["notes"]] == ["lone"]


def test_the_value_before_needs_only_one_peer_to_hold_it(program, tmp_path):
    play(program, tmp_path / "Client.mbrec", [*desynced(), "flush"], keep=90)
    play(program, tmp_path / "Server.mbrec", [*script(), "flush"], keep=1)
    [found] = check("timeline", tmp_path).findings
    assert found["before"] == 100.0


@pytest.mark.parametrize("seed", range(4))
def test_reading_only_some_types_changes_no_report(seed, program, tmp_path):
    dice = random.Random(seed)

    def world():
        return {
            uid: unit(
                dice.choice([1.0, 2.0]),
                dice.randrange(2),
                Links=(dice.randrange(3), "a", dice.randrange(2)),
            )
            for uid in range(6)
            if dice.random() < 0.9
        }

    shared = frame(1, world())
    for name in ("Client", "Server"):
        own = [line for tick in (2, 3, 4) for line in frame(tick, world())]
        play(program, tmp_path / f"{name}.mbrec", [*shared, *own, "flush"])
    quick, plain = both_ways(lambda: check("timeline", tmp_path).report)
    assert quick == plain and any("before" in found for found in quick["findings"])


def test_a_guess_that_was_rolled_back_is_no_cause_of_a_later_desync(timeline):
    guessed = script(inputs({10: "a", 20: "guess"}), bad=[20], last=20)
    again = ["rewind 19", *desynced(inputs({20: "real"}), first=20)]
    result = timeline(guessed + again, script(inputs({10: "a", 20: "real"})))
    assert [episode["first_frame"] for episode in result.summary["episodes"]] == [20, 30]
    assert ids(result) == []


def test_inputs_that_are_recorded_after_their_ticks_end(timeline):
    def ticks(first, last, peer=desynced):
        return [
            line
            for tick in range(first, last + 1)
            for line in (*peer(first=tick, last=tick), f"input {tick} 1 a{tick}")
        ]

    result = timeline([*ticks(1, 12), "rewind 9", *ticks(10, 45)], ticks(1, 45, script))
    assert result.summary["episodes"][0]["inputs_compared"]["alike"] == 30


def test_a_late_input_whose_desync_has_healed_is_settled(timeline):
    client = script(inputs({12: "buy"}), bad=[10, 11, *range(30, 46)])
    result = timeline(client, script(inputs({10: "buy"})))
    leads = [
        [lead["id"] for lead in episode["diagnosis"]] for episode in result.summary["episodes"]
    ]
    assert leads == [["different-inputs"], []]


def test_one_peers_own_inputs_hide_none_of_the_others(timeline):
    client = desynced(inputs(dict.fromkeys(range(1, 20), "camera")))
    assert unlike_inputs(timeline(client, script(inputs({30: "attack"})))) == [("attack", None, 30)]


def test_the_report_says_if_only_one_peer_has_inputs(timeline, text):
    timeline(desynced(), script(inputs({30: "attack"})))
    assert text()[-1].startswith("Only Server.mbrec has inputs")


def test_one_peers_many_notes_hide_none_of_the_others(timeline):
    client = desynced(notes(dict.fromkeys(range(2, 30, 2), "ping")))
    [episode] = timeline(client, script(notes({15: "cheat"}))).summary["episodes"]
    assert [note["frame"] for note in episode["notes"]] == [2, 4, 15, 26, 28]


def test_an_old_blip_does_not_excuse_a_resync(timeline):
    result = timeline(script(resync(29), bad=[5, *range(30, 46)]), script())
    assert ids(result) == ["after-resync"]


def test_the_value_before_a_restore_is_that_of_the_same_tick(timeline):
    spoilt = ["resync 10", *frame(10, army(10) | {5: unit(kills=0)})]
    [found] = timeline([*script(last=10), *spoilt], script(last=10)).findings
    assert (found["client"], found["server"], found["before"]) == (0, 15, 15)


def test_two_bugs_that_follow_a_resync_stay_apart(program, tmp_path):
    for match, health in (("drift", 100.00001), ("loss", 1.0)):
        (tmp_path / match).mkdir()
        worlds = {"Client": army(30) | {37: unit(health, 67)}, "Server": army(30)}
        for peer, world in worlds.items():
            before = script(resync(28) if peer == "Client" else None, last=29)
            play(program, tmp_path / match / f"{peer}.mbrec", [*before, *frame(30, world), "flush"])
    bugs = check("triage", "drift", "loss", cwd=tmp_path).summary["bugs"]
    assert sorted((bug["diagnosis"], bug["matches"]) for bug in bugs) == [
        ("after-resync", ["drift"]),
        ("after-resync", ["loss"]),
    ]


@pytest.mark.parametrize(
    ("later", "lead"), [("c d e", "different-inputs"), ("x y z", "other-match")]
)
def test_inputs_that_stay_unlike_from_the_start_are_of_another_match(
    later, lead, program, tmp_path
):
    types = {"Dice": ("<i", [("RngState", "i", 0)])}
    for peer, state, commands in (
        ("Client", 5, {1: "a", 3: later}),
        ("Server", 9, {1: "b", 3: "c d e"}),
    ):
        events = inputs(commands)
        lines = [
            line
            for tick in range(1, 9)
            for line in (*events.get(tick, []), *frame(tick, {1: {"Dice": (state,)}}, types=types))
        ]
        play(program, tmp_path / f"{peer}.mbrec", lines, types=types)
    assert ids(check("timeline", tmp_path))[0] == lead
