"""Scrubbing a timeline's page."""

import json

import pytest

from mbsnap.reports.page import scenes as page_scenes
from synthetic import encode
from synthetic.battle import vector
from synthetic.world import fragment
from tests.support import FIXTURES, run, write
from tests.support.page import (
    agent_row,
    choose,
    data_of,
    listed,
    page_of,
    paths,
    red_pixels,
    scrub,
    values,
)


def dump(frame, hurt=(), moved=(), count=6, name=None):
    """Return a frame in which the entities with these ids have lost health, or have moved."""
    entities = [
        {
            "UniqueID": uid,
            **({"Long" * 100: name} if name else {}),
            "Health": (50 if uid in hurt else 100) - frame,
            "Location": vector(100 * uid + (7 if uid in moved else 0), frame),
        }
        for uid in range(count)
    ]
    return encode.packed({"Entities": entities})


@pytest.fixture
def match(tmp_path):
    """Frames 0 to 7. The client diverges in 2, lacks 4, has a damaged 5, and heals in 7."""
    clients = {2: dump(2, [1]), 3: dump(3, [1, 2]), 5: b"\x01\x02", 6: dump(6, [1], [4])}
    for frame in range(8):
        write(tmp_path / f"server/{frame}.bin", dump(frame))
        if frame != 4:
            write(tmp_path / f"client/{frame}.bin", clients.get(frame, dump(frame)))
    return lambda *flags: page_of("timeline", "client", "server", *flags, cwd=tmp_path)


def frames_in(page, kind, count, lane=0):
    """Return the places, among the first `count`, that a lane's bars of this kind cover."""
    covers = "(bars, x) => bars.isPointInFill(new DOMPoint(x + 0.5, 99))"
    bars = page.locator(f".strip .{kind}").nth(lane)
    return [at for at in range(count) if bars.evaluate(covers, at)]


def test_each_frame_has_its_own_findings_and_marks(show, match):
    page = show(match("--all"))
    assert page.inner_text("#findings-title") == "Findings in frame 2"
    assert "error unreadable (1), warning frame-missing (1)" in page.inner_text("#others")
    choose(page, 4)
    expected = {
        1: [],
        3: ["Entities[UniqueID=1].Health", "Entities[UniqueID=2].Health"],
        7: [],
        6: ["Entities[UniqueID=1].Health", "Entities[UniqueID=4].Location.X"],
    }
    for frame, found in expected.items():
        scrub(page, frame)
        assert paths(page) == found and bool(red_pixels(page)) == bool(found)
        assert page.inner_text("#map-summary").startswith(f"6 entities, {len(found)} diverged.")
        assert set(agent_row(page, "Position Y")) == {str(frame)}
    assert agent_row(page, "Position X") == ["407", "400"]
    page.click(".strip svg", position={"x": 5, "y": 10})
    assert page.inner_text("#findings-title") == "Findings in frame 0"


def test_missing_and_unreadable_frames_are_gaps(show, match):
    page = show(match("--all"))
    for kind, frames in (("gaps", [4, 5]), ("differing", [2, 3, 6]), ("matching", [0, 1, 7])):
        assert frames_in(page, kind, 8) == frames
    scrub(page, 4)
    assert page.inner_text("#frame-readout") == "Frame 4: missing from client"
    assert page.inner_text("#no-map") == "No map: this frame was not compared; missing from client."
    scrub(page, 5)
    assert "unreadable" in page.inner_text("#frame-readout")
    assert listed(page) == ["error unreadable"] and not page.is_visible("#canvas")


def test_a_drag_along_the_chart_gets_past_a_gap(show, match):
    page = show(match("--all", "--watch", "Entities[UniqueID=1].Health"))
    box = page.locator(".strip svg").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 5)
    page.mouse.down()
    for frame in range(8):
        page.mouse.move(box["x"] + box["width"] * (frame + 0.5) / 8, box["y"] + 5)
        assert page.inner_text("#findings-title") == f"Findings in frame {frame}"
    page.mouse.up()


def test_the_order_of_spread_leads_to_its_frames(show, match):
    page = show(match("--all"))
    assert paths(page, "#spread") == ["Health", "Location.X"]
    page.get_by_role("button", name="From 6").click()
    assert page.inner_text("#frame-readout") == "Frame 6: 2 differences"


def test_watched_values_are_drawn_and_follow_the_frame(show, match):
    page = show(match("--all", "--watch", "Entities[UniqueID=1].Health"))
    assert paths(page, "#watch")[1:] == ["server 98", "client 48"]
    scrub(page, 7)
    assert paths(page, "#watch")[1:] == ["server 93", "client 93"]
    client, server = (line.bounding_box() for line in page.locator("#watch .line").all())
    assert client["height"] > 3 * server["height"] > 0


def test_without_all_a_lane_ends_where_the_comparison_does(show, tmp_path):
    page = show(three_clients(tmp_path))
    assert frames_in(page, "differing", 30, 1) == list(range(12, 23))
    page.get_by_label("Go to frame").fill("23")
    page.keyboard.press("Enter")
    assert page.inner_text("#frame-readout") == "Frame 23: only --all compares it (Clients/b)"


def three_clients(folder, *flags):
    """a has a blip in 4 and lacks 14. b hurts one entity from 12, and moves another from 14."""
    for frame in range(30):
        b = dump(frame, hurt=[2] if frame >= 12 else [], moved=[3] if frame >= 14 else [])
        peers = {"a": dump(frame, moved=[1] if frame == 4 else []), "b": b, "c": dump(frame)}
        for peer, data in peers.items():
            if (peer, frame) != ("a", 14):
                write(folder / f"Clients/{peer}/{frame}.bin", data)
        write(folder / f"server/{frame}.bin", dump(frame))
    names = (f"Clients/{peer}" for peer in "abc")
    return page_of("timeline", *names, "server", *flags, cwd=folder)


def test_choosing_a_lane_sets_the_whole_page_to_that_client(show, tmp_path):
    page = show(three_clients(tmp_path, "--all"))

    def story():
        suspects = page.locator("#suspects button").all_inner_texts()
        return page.inner_text("#story h2"), suspects, paths(page, "#spread"), paths(page)

    assert page.locator(".lane .name").all_inner_texts() == [f"Clients/{name}" for name in "abc"]
    assert story() == (
        "Clients/b differs from frame 12 to the end, at 29",
        ["2"],
        ["Health", "Location.X"],
        ["Entities[UniqueID=2].Health"],
    )
    page.get_by_role("button", name="Clients/a", exact=True).click()
    blip = "Clients/a differs in frame 4 and heals at 5"
    assert story() == (blip, ["1"], [], ["Entities[UniqueID=1].Location.X"])
    page.locator("#suspects button").click()
    assert agent_row(page, "Position X") == ["107", "100"] and red_pixels(page)
    page.get_by_role("button", name="Clients/c", exact=True).click()
    assert story() == ("Clients/c agrees in 30 frames, up to 29", [], [], [])
    assert agent_row(page, "Position X") == ["100"] and not red_pixels(page)
    page.get_by_label("Frame 5: Clients/a heals").click()
    assert page.inner_text("#frame-readout") == "Frame 5: the same (Clients/a)"
    page.get_by_label("Frame 12: Clients/b diverges").click()
    assert page.locator(".name[aria-pressed=true]").all_inner_texts() == ["Clients/b"]


def test_each_episode_has_its_own_diagnosis(show, tmp_path):
    for frame in range(8):
        x = {2: 1.0000000000000002, 5: 2.0}.get(frame, 1.0)
        write(tmp_path / f"client/{frame}.json", {"X": x})
        write(tmp_path / f"server/{frame}.json", {"X": 1.0})
    page = show(page_of("timeline", "client", "server", cwd=tmp_path))
    assert "float drift" in page.inner_text("#story") and not page.inner_text("#remarks")
    page.get_by_label("Frame 5: client diverges").click()
    assert page.inner_text("#story") == "client differs in frame 5 and heals at 6"


def test_a_frame_that_one_client_lacks_is_a_gap_in_its_lane_alone(show, tmp_path):
    page = show(three_clients(tmp_path, "--all"))
    assert [frames_in(page, "gaps", 30, lane) for lane in range(3)] == [[14], [], []]
    scrub(page, 14)
    assert page.inner_text("#frame-readout") == "Frame 14: 2 differences (Clients/b)"


def test_one_bad_frame_in_thousands_can_be_seen_and_reached(show, tmp_path):
    for peer, bad in (("a", (700, 2900)), ("b", (1500,)), ("server", ())):
        rows = (f"{at * 2},{at + (at in bad)}\n" for at in range(3000))
        write(tmp_path / f"{peer}.csv", "tick,sum\n" + "".join(rows))
    page = show(page_of("timeline", "a.csv", "b.csv", "server.csv", cwd=tmp_path))
    strip = page.locator(".strip").nth(1).bounding_box()
    mark = page.get_by_label("Frame 3000: b.csv diverges").bounding_box()
    assert mark["width"] > 8 and abs(mark["x"] + 5 - strip["x"] - strip["width"] / 2) < 2
    for step, frame, peer in (("Next", 3000, "b"), ("Previous", 1400, "a"), ("Last", 5800, "a")):
        page.get_by_label(f"{step} divergence").click()
        assert page.inner_text("#frame-readout") == f"Frame {frame}: 1 difference ({peer}.csv)"
    assert page.get_by_label("Next divergence").is_disabled()
    assert page.inner_text("#no-map") == "No map: only checksums were compared in this frame."
    for typed, lead, frame in (
        ("1,234", "", 1234),
        ("9999", "This timeline has no frame 9999. ", 5998),
    ):
        page.get_by_label("Go to frame").fill(typed)
        page.keyboard.press("Enter")
        assert page.inner_text("#frame-readout") == f"{lead}Frame {frame}: the same (a.csv)"


def test_a_recorders_notes_are_in_the_lane(show):
    page = show(page_of("timeline", "box2d", cwd=FIXTURES))
    assert 'notes "resync" in frame 40, 1 tick earlier' in page.inner_text("#story")
    page.get_by_label("Frame 40: resync").click()
    assert page.inner_text("#frame-readout").startswith("Frame 40: the same; resync")


def test_following_an_entity_past_its_death(show, tmp_path):
    for frame in range(4):
        count = 6 if frame < 3 else 5
        write(
            tmp_path / f"client/{frame}.bin",
            dump(frame, hurt=[1] if frame > 0 else [], count=min(count, 7 - frame)),
        )
        write(tmp_path / f"server/{frame}.bin", dump(frame, count=count))
    page = show(page_of("timeline", "client", "server", cwd=tmp_path))
    choose(page, 5)
    scrub(page, 2)
    assert page.inner_text("#agent h3") == "Entity 5: 1 finding, on the server side only"
    scrub(page, 3)
    assert "No entity has the id 5." in page.inner_text("#agent")
    page.get_by_role("button", name="Last seen in frame 2").click()
    assert ["Health", "absent", "98"] in values(page)


def test_following_an_entity_moves_the_map_alone(show, tmp_path):
    page = show(three_clients(tmp_path, "--all"))
    page.set_viewport_size({"width": 1280, "height": 720})
    parts = [
        page.locator(selector) for selector in ("#frame", "#canvas", "#panel", "#list li >> nth=0")
    ]
    before = [part.bounding_box() for part in parts]
    assert all(box["y"] + box["height"] <= 720 for box in before)
    page.get_by_role("button", name="Entity 2").click()
    assert [part.bounding_box() for part in parts] == before
    for frame in (13, 29):
        scrub(page, frame)
        assert [part.bounding_box() for part in parts[:3]] == before[:3]
        page.locator("#canvas").hover()  # its centre
        assert page.inner_text("#hover") == "Entity 2: 1 finding"


def test_the_address_holds_the_state(show, tmp_path):
    for frame in range(3):
        write(tmp_path / f"client/{frame}.bin", dump(frame, range(250), [9], count=250))
        write(tmp_path / f"server/{frame}.bin", dump(frame, count=250))
    page = show(page_of("timeline", "client", "server", cwd=tmp_path))
    page.get_by_role("button", name="Show all 250").click()
    page.get_by_role("button", name="Next", exact=True).click()
    second = "101 to 200 of 250 findings (1 filtered out)"
    page.locator("#list li:not(.member) button").nth(50).click()
    name, top = page.inner_text("#agent h3"), page.locator("#list").evaluate("it => it.scrollTop")
    scrub(page, 2)
    address = page.url
    page.get_by_role("button", name="Close").click()
    assert page.inner_text("#shown") == second
    assert page.locator("#list").evaluate("it => it.scrollTop") == top > 0
    for again in (lambda: page.goto(address), page.reload):
        again()
        page.wait_for_selector("#agent h3")
        assert (page.inner_text("#shown"), page.inner_text("#agent h3")) == (second, name)
        assert page.inner_text("#findings-title") == "Findings in frame 2"
    page.goto(address.partition("#")[0] + "#frame=x&client=y&id=<b>&page=-4&kind=z")
    page.wait_for_selector("text=No entity has the id <b>.")


def test_a_watched_entity_shows_the_members_that_differ(show, tmp_path):
    page = show(three_clients(tmp_path, "--watch", "Entities[UniqueID=2]"))
    assert "Clients/b Health: client 38, server 88" in page.inner_text("#watch")
    assert "Clients/c present" in page.inner_text("#watch")


def long_match(folder, frames, client, server):
    for frame in range(frames):
        write(folder / f"client/{frame}.bin", client)
        write(folder / f"server/{frame}.bin", server)
    return page_of("timeline", "client", "server", "--all", cwd=folder)


def test_findings_keep_to_their_budget_and_spare_a_rare_member(show, tmp_path):
    sides = dump(0, [499], count=500, name="a"), dump(0, count=500, name="b")
    html = long_match(tmp_path, 40, *sides)
    data = data_of(html)
    first, *kept = [content["findings"] for content in data["timeline"]["contents"]]
    assert len(first) == 501 and 5e6 < len(json.dumps(kept)) < 6.1e6
    page = show(html)
    scrub(page, 39)
    assert f"{501 - len(kept[-1])} more findings" in page.inner_text("#frame-note")
    assert "Entities[UniqueID=499].Health" in paths(page)
    assert "at least" in page.inner_text("#map-summary")


def test_maps_keep_to_their_budget_and_spare_the_marks(show, tmp_path, monkeypatch):
    monkeypatch.setattr(page_scenes, "_BUDGET", budget := 600_000)  # the real one needs 80 frames
    html = long_match(tmp_path, 4, dump(0, [2999], count=3000), dump(0, count=3000))
    further = [
        content["scenes"][0]["layers"] for content in data_of(html)["timeline"]["contents"][1:]
    ]
    assert budget / 4 < len(json.dumps(further)) < budget
    page = show(html)
    assert "is drawn" not in page.inner_text("#map-summary")
    scrub(page, 1)
    assert "1 diverged. To keep the page small, 1 in 2 of" in page.inner_text("#map-summary")
    assert red_pixels(page)
    scrub(page, 0)
    choose(page, 7)
    scrub(page, 1)
    assert "Entity 7 exists, with no finding listed. It is left off" in page.inner_text("#agent")
    choose(page, 3000)
    assert page.inner_text("#agent") == "No entity has the id 3000."


def test_the_entity_at_fault_is_on_the_maps_from_before(show, tmp_path, monkeypatch):
    monkeypatch.setattr(page_scenes, "_BUDGET", 100_000)
    for frame in range(2):
        write(tmp_path / f"client/{frame}.bin", dump(frame, [2999] * frame, count=3000))
        write(tmp_path / f"server/{frame}.bin", dump(frame, count=3000))
    page = show(page_of("timeline", "client", "server", cwd=tmp_path))
    choose(page, 2999)
    scrub(page, 0)
    assert "is drawn" in page.inner_text("#map-summary") and ["Health", "100", "100"] in values(
        page
    )


def ordered(*swapped):
    """Each entity in `swapped` has its two fragments the other way round, which is a warning."""
    fragments = [fragment("Locating", Location=vector(1, 2)), fragment("Team", index=1)]
    entities = [
        {"UniqueID": uid, "Fragments": fragments[:: -1 if uid in swapped else 1]}
        for uid in range(5)
    ]
    return {"Entities": entities}


def test_the_frame_that_the_page_opens_at_has_all_its_warnings(show, tmp_path):
    page = show(long_match(tmp_path, 2, ordered(1, 2, 3), ordered()))
    for frame in range(2):
        scrub(page, frame)
        assert paths(page) == [f"Entities[UniqueID={uid}].Fragments" for uid in (1, 2, 3)]


def test_a_client_with_only_warnings_has_them_and_a_map(show, tmp_path):
    peers = {"a": ordered() | {"Gold": 1}, "b": ordered(2, 3), "server": ordered()}
    for peer, payload in peers.items():
        write(tmp_path / f"{peer}/1.json", payload)
    page = show(page_of("timeline", *peers, cwd=tmp_path))
    assert listed(page) == ["error only-on-client"]
    page.get_by_role("button", name="b", exact=True).click()
    assert listed(page) == ["warning reordered"] * 2
    assert page.inner_text("#map-summary").startswith(
        "5 entities, 2 diverged. No error on 2 of them."
    )


def test_of_many_watched_paths_those_that_differ_lead(show, tmp_path):
    for frame, hurt in enumerate([(), [3], [3, 40]]):
        write(tmp_path / f"client/{frame}.bin", dump(frame, hurt, count=50))
        write(tmp_path / f"server/{frame}.bin", dump(frame, count=50))
    page = show(
        page_of("timeline", "client", "server", "--watch", "Entities[*].Health", cwd=tmp_path)
    )
    names = page.locator("#watch li > code").all_inner_texts()
    assert names[:3] == [f"Entities[UniqueID={uid}].Health" for uid in (3, 40, 0)]
    assert len(names) == 20 and page.inner_text("#watch-note") == "90 more values left out."


def test_a_frame_that_sums_alone_judged_shows_no_entity_as_healthy(show):
    page = show(page_of("timeline", "box2d"))
    assert "30 diverged" in page.inner_text("#map-summary")
    page.get_by_label("Go to frame").fill("45")
    page.keyboard.press("Enter")
    assert not page.is_visible("#canvas") and "--all" in page.inner_text("#frame-note")


def test_both_sides_are_shown_at_one_checkpoint_which_is_named(show, tmp_path):
    """The client differs after Combat, and lacks it in frame 3."""
    for frame in (1, 2, 3):
        for order, name in enumerate(("Move", "Combat", "Spawn")):
            write(tmp_path / f"server/{frame}_{order}_{name}.bin", dump(frame * 10 + order))
            if frame < 3 or not order:
                hurt = [1] if frame > 1 and order > 0 else []
                own = dump(frame * 10 + order, hurt)
                write(tmp_path / f"client/{frame}_{order}_{name}.bin", own)
    arguments = "timeline", "client", "server", "--all", "--watch", "Entities[UniqueID=1].Health"
    summary = run(*arguments, "--format", "json", cwd=tmp_path).summary
    assert [episode["healed"] for episode in summary["episodes"]] == [False]
    page = show(page_of(*arguments, cwd=tmp_path))
    choose(page, 1)
    assert ["Health", "29", "79"] in values(page)
    assert page.inner_text("#frame-note") == (
        "This is the state after Combat. Later checkpoints were not compared."
    )
    scrub(page, 2)
    assert page.inner_text("#frame-readout") == "Frame 3: a checkpoint is missing"
    assert paths(page, "#watch")[1:] == ["server 70", "client 70"]


def test_a_shift_and_a_baseline_are_told_of(show, tmp_path):
    for frame in range(3):
        write(tmp_path / f"client/{frame}.bin", dump(frame, [1] if frame == 1 else []))
        write(tmp_path / f"server/{frame + 100}.bin", dump(frame))
    arguments = "timeline", "client", "server", "--shift", "100"
    run(*arguments, "--report", "json=old.json", cwd=tmp_path)
    page = show(page_of(*arguments, "--baseline", "old.json", cwd=tmp_path))
    scrub(page, 1)
    note = "The baseline hides 1 finding. On the server, this is frame 101."
    assert page.inner_text("#frame-note") == note


def test_the_chosen_lane_is_in_sight(show, tmp_path):
    for peer in (*(f"client{at}" for at in range(12)), "server"):
        write(tmp_path / f"{peer}.csv", f"tick,sum\n1,a\n2,{peer == 'client9'}\n")
    page = show(page_of("timeline", ".", cwd=tmp_path))
    lane = page.locator(".name[aria-pressed=true] + .strip").bounding_box()
    top, scale = (page.locator(selector).bounding_box()["y"] for selector in ("#lanes", "#scale"))
    assert top <= lane["y"] and lane["y"] + lane["height"] <= scale + 1


def test_a_frame_that_is_opened_once_gives_the_same_page():
    arguments = "timeline", "box2d", "--all", "--format=html"
    plain = run(*arguments, cwd=FIXTURES, env={"MBSNAP_NO_SHORTCUTS": "1"})
    quick = run(*arguments, cwd=FIXTURES)
    assert (
        data_of(quick.data)["timeline"]["contents"] == data_of(plain.data)["timeline"]["contents"]
    )
