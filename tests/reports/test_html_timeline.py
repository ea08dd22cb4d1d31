"""Scrubbing a timeline's page."""

import json

import pytest

from mbsnap.reports import page_scenes
from synthetic import encode
from synthetic.battle import vector
from synthetic.world import fragment
from tests.support import write
from tests.support.page import agent_row, choose, data_of, listed, page_of, paths, red_pixels


def dump(frame, hurt=(), moved=(), count=6, name=None):
    entities = [
        {
            "UniqueID": uid,
            **({"Long" * 100: name} if name else {}),
            "Health": 100 - frame - 50 * (uid in hurt),
            "Location": vector(100 * uid + 7 * (uid in moved), frame),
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


def scrub(page, at):
    page.get_by_role("slider").fill(str(at))


def test_each_frame_has_its_own_findings_and_marks(show, match):
    page = show(match("--all"))
    assert page.inner_text("#findings-title") == "Findings in frame 2"
    assert page.inner_text("#frame-note") == "Also listed: 2 findings from the rest of the run."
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
    page.click("#chart", position={"x": 5, "y": 30})
    assert page.inner_text("#findings-title") == "Findings in frame 0"


def test_missing_and_unreadable_frames_are_gaps(show, match):
    page = show(match("--all"))
    covers = "(bars, x) => bars.isPointInFill(new DOMPoint(x + 0.5, 99))"
    for bars, frames in (("#gaps", [4, 5]), ("#differing", [2, 3, 6]), ("#matching", [0, 1, 7])):
        assert [at for at in range(8) if page.locator(bars).evaluate(covers, at)] == frames
    scrub(page, 4)
    assert page.inner_text("#frame-readout") == "Frame 4: not compared; missing from client"
    assert page.inner_text("#no-map") == "No map: this frame was not compared."
    scrub(page, 5)
    assert "unreadable" in page.inner_text("#frame-readout")
    assert listed(page) == ["error unreadable"] and not page.is_visible("#canvas")


def test_a_drag_along_the_chart_gets_past_a_gap(show, match):
    page = show(match("--all", "--watch", "Entities[UniqueID=1].Health"))
    box = page.locator("#chart").bounding_box()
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


def test_without_all_the_page_ends_at_the_divergence(show, match):
    page = show(match())
    assert page.inner_text("#last-frame") == "2" and "--all" in page.inner_text("#chart-hint")


def test_each_client_of_a_frame_has_a_map(show, tmp_path):
    for peer, hurt in (("a", [1]), ("b", [2, 3]), ("server", [])):
        for frame in range(2):
            write(tmp_path / f"{peer}/{frame}.bin", dump(frame, hurt))
    page = show(page_of("timeline", "a", "b", "server", "--all", cwd=tmp_path))
    page.get_by_label("Client").select_option("b")
    scrub(page, 1)
    assert page.inner_text("#map-summary").startswith("6 entities, 2 diverged.")


def long_match(folder, frames, client, server):
    for frame in range(frames):
        write(folder / f"client/{frame}.bin", client)
        write(folder / f"server/{frame}.bin", server)
    return page_of("timeline", "client", "server", "--all", cwd=folder)


def test_findings_keep_to_their_budget_and_spare_a_rare_member(show, tmp_path):
    sides = dump(0, [499], count=500, name="a"), dump(0, count=500, name="b")
    html = long_match(tmp_path, 40, *sides)
    data = data_of(html)
    kept = [one["findings"] for one in data["timeline"]["frames"][1:]]
    assert len(data["findings"]) == 501 and 5e6 < len(json.dumps(kept)) < 6.1e6
    page = show(html)
    scrub(page, 39)
    assert f"{501 - len(kept[-1])} more findings" in page.inner_text("#frame-note")
    assert "Entities[UniqueID=499].Health" in paths(page)
    assert "at least" in page.inner_text("#map-summary")


def test_maps_keep_to_their_budget_and_spare_the_marks(show, tmp_path, monkeypatch):
    monkeypatch.setattr(page_scenes, "_BUDGET", budget := 600_000)  # the real one needs 80 frames
    html = long_match(tmp_path, 4, dump(0, [2999], count=3000), dump(0, count=3000))
    further = [one["scenes"] for one in data_of(html)["timeline"]["frames"][1:]]
    assert budget / 4 < len(json.dumps(further)) < budget
    page = show(html)
    assert "is drawn" not in page.inner_text("#map-summary")
    scrub(page, 1)
    assert "1 diverged. To keep the page small, 1 in 2 of" in page.inner_text("#map-summary")
    assert red_pixels(page)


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
    assert listed(page) == ["error only-on-client", "warning reordered", "warning reordered"]
    choose(page, 3)
    assert page.inner_text("#agent h3") == "Entity 3: 1 finding"
    page.get_by_role("button", name="Switch to b").click()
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
