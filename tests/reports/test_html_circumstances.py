"""What the page says around a desync: facts, inputs, resyncs, notes and the value before."""

import pytest

from synthetic.battle import vector
from tests.recordings.game import frame, play
from tests.recordings.scripts import army, unchanged, wounded
from tests.recordings.test_circumstances import desynced, inputs, notes, resync, script
from tests.support import run, write
from tests.support.page import HOSTILE, MARKUP, choose, is_in_sight, page_of, scrub, table, values


@pytest.fixture
def page_for(show, program, tmp_path):
    """Return a way to record the peers of a match, and to open a command's page on that."""

    def page_for(command, keep=90, **lines_by_peer):
        (tmp_path / "Match").mkdir(exist_ok=True)
        for peer, lines in lines_by_peer.items():
            play(program, tmp_path / f"Match/{peer}.mbrec", [*lines, "flush"], keep=keep)
        return show(page_of(command, "Match", cwd=tmp_path))

    return page_for


@pytest.mark.parametrize(("command", "lines"), [("timeline", "#remarks li"), ("triage", ".fact")])
def test_facts_that_differ_are_shown_with_both_values(page_for, command, lines):
    client = ["fact 0 build 1042", "fact 0 map Ford", f"fact 0 {MARKUP} <b>on</b>", *desynced()]
    page = page_for(
        command, Client=client, Server=["fact 0 build 1041", "fact 0 map Ford", *script()]
    )
    assert sorted(page.locator(f"{lines}:visible").all_inner_texts()) == [
        f'The peers differ in {MARKUP}: client "<b>on</b>", server not stated',
        'The peers differ in build: client "1042", server "1041"',
    ]
    assert is_in_sight(page, f"{lines} >> nth=0") and not page.locator("img").count()


def test_a_fact_names_its_client_whichever_lane_is_chosen(page_for):
    same = "fact 0 build 7"
    peers = {"A": [same, *script(bad=range(5, 46))], "B": ["fact 0 build 8", *desynced()]}
    page = page_for("timeline", **peers, Server=[same, *script()])
    assert page.inner_text("#story h2").startswith("Match/A.mbrec")
    assert 'The peers differ in build: Match/B.mbrec "8", server "7"' in page.inner_text("#remarks")


@pytest.mark.parametrize("command", ["timeline", "triage"])
def test_the_inputs_that_differ_are_listed(page_for, command):
    client = inputs({5: "alike", 12: "extra", 20: "second first", 27: "late"})
    server = inputs({5: "alike", 20: "first second", 25: "late"}) | {30: [f"input 30 4 {HOSTILE}"]}
    page = page_for(command, Client=desynced(client), Server=script(server))
    assert "the peers ran different inputs" in page.inner_text("#story")
    assert table(page, "Inputs that differ") == [
        ["4", "not run", "frame 30", HOSTILE],
        ["1", "frame 27", "frame 25", "late"],
        ["1", "frame 20, sooner", "frame 20", "second"],
        ["1", "frame 12", "not run", "extra"],
    ]
    assert not page.locator("img").count()


def test_the_card_has_the_text_reports_lines_on_inputs_resyncs_and_notes(page_for, tmp_path):
    shared = inputs({25: "move"})
    client = desynced(shared | resync(20) | notes({28: MARKUP}))
    page = page_for("timeline", Client=client, Server=script(shared))
    card = page.inner_text("#story")
    assert "Match/Client.mbrec last resynced in frame 20, 10 ticks earlier" in card
    assert "Both peers ran the same 1 input" in card and not page.locator("#story table").count()
    assert "<img/src=x" in card and not page.locator("img").count()
    _, *remarks = run("timeline", "Match", cwd=tmp_path).out.partition("\n\n")[0].splitlines()
    assert [line for line in remarks if line not in card] == []


def test_a_fault_that_one_recording_shows_alone_is_in_the_card(page_for):
    client = [*script(last=29), *unchanged(29, wounded(29)), *desynced(first=30)]
    page = page_for("timeline", Client=client, Server=script())
    assert "error changed-between-ticks Match/Client.mbrec" in page.inner_text("#own-faults")
    assert "frame 29, at Rendering: before 100.0, after 1.0" in page.inner_text("#own-faults")


@pytest.mark.parametrize("command", ["timeline", "triage"])
def test_a_recorded_value_has_the_one_before(page_for, command):
    start = frame(1, army(1) | {37: army(1)[37] | {"Vitals": (0.1, 38)}})
    client, server = ([*start, *frame(2, world(2))] for world in (wounded, army))
    page = page_for(command, Client=client, Server=server)
    page.get_by_role("button", name="Entity 37").click()
    assert "; was 0.1" in page.inner_text("#list")
    assert values(page, ".differs") == [["Health", "1.0", "100.0"]]
    assert page.inner_text("#values .differs th") == "Health\nwas 0.1"


def test_only_a_first_frame_has_the_value_before(show, tmp_path):
    def dump(name, slots):
        return {"Entities": [{"UniqueID": 1, "Location": vector(), "Name": name, "Slots": slots}]}

    for number, name in enumerate(("<b>old</b>", "new", "newer")):
        write(tmp_path / f"client/{number}.json", dump(name, [4, 5 + number]))
        write(tmp_path / f"server/{number}.json", dump("<b>old</b>", [4, 5]))
    page = show(page_of("timeline", "client", "server", cwd=tmp_path))
    choose(page, 1)
    names = page.locator("#values .differs th")
    assert names.all_inner_texts() == ['Name\nwas "<b>old</b>"', "Slots"]
    scrub(page, 2)
    assert names.all_inner_texts() == ["Name", "Slots"]
