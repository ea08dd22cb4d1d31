"""Following an entity or a watched value through a timeline's frames."""

import pytest

from mbsnap.reports.page import scenes as page_scenes
from synthetic import encode
from synthetic.battle import agent, task, vector
from tests.support import write
from tests.support.frames import match_of
from tests.support.page import choose, page_of, paths, scrub, values


def match_with(folder, ids_by_frame, tasks=(), flags=("--all",)):
    """Return the page of a match whose frames have these entities. The first entity differs."""
    for frame, ids in enumerate(ids_by_frame):
        for peer in ("client", "server"):
            entities = [{"UniqueID": uid, "Location": vector(uid, frame), "Hp": 5} for uid in ids]
            if peer == "client" and entities:
                entities[0]["Hp"] = 4
            payload = {"Entities": entities, **({"TaskRecords": list(tasks)} if tasks else {})}
            write(folder / f"{peer}/{frame}.bin", encode.packed(payload))
    return page_of("timeline", "client", "server", *flags, cwd=folder)


def notice(page):
    """Return what the panel says of an entity that the frame's map lacks."""
    return page.inner_text("#agent .notice").strip()


@pytest.mark.parametrize("survivors", [[0, 1], []])
def test_an_entity_is_last_seen_as_an_entity_though_a_task_lists_it(show, tmp_path, survivors):
    frames = [[0, 1, 2]] * 2 + [survivors] * 3
    page = show(match_with(tmp_path, frames, [task(1, [agent(2)])]))
    choose(page, 2)
    scrub(page, 4)
    assert notice(page) == "No entity has the id 2. Last seen in frame 1"
    page.get_by_role("button", name="Last seen").click()
    assert page.inner_text("#agent h3") == "Entity 2: 0 findings"


@pytest.mark.parametrize("spacing", [1, 3])
def test_thinned_maps_know_an_entitys_last_frame(show, tmp_path, monkeypatch, spacing):
    monkeypatch.setattr(page_scenes, "_BUDGET", 400_000)
    ids = range(0, 3000 * spacing, spacing)
    victim = ids[1001]
    survivors = [uid for uid in ids if uid != victim]
    page = show(match_with(tmp_path, [ids] * 3 + [survivors] * 2))
    choose(page, victim)
    scrub(page, 4)
    assert notice(page) == f"No entity has the id {victim}. Last seen in frame 2"
    page.get_by_role("button", name="Last seen").click()
    assert notice(page).startswith(f"Entity {victim} exists, with no finding listed.")
    assert page.locator("#agent .notice button").all_inner_texts() == ["Show it in frame 0"]


def test_frames_without_a_map_are_not_taken_for_an_absence(show, tmp_path):
    match_with(tmp_path, [[0, 2], [0, 2], [0, 2], [0], [0, 7]])
    (tmp_path / "client/2.bin").unlink()
    page = show(page_of("timeline", "client", "server", "--all", cwd=tmp_path))
    choose(page, 2)
    scrub(page, 2)
    assert page.locator("#agent .notice button").all_inner_texts() == ["Show it in frame 1"]
    scrub(page, 4)
    assert notice(page).endswith("Last seen in frame 1 The page cannot tell for frame 2.")
    choose(page, 7)
    scrub(page, 0)
    assert notice(page) == "No entity has the id 7. First seen in frame 4"


def test_a_recordings_watched_frames_are_labelled_and_lead_there(show):
    watched = "Entities[UniqueID=39].Fragments[_structType=Unit].Health"
    page = show(page_of("timeline", "skirmish", "--watch", watched, "--all"))
    assert page.locator("#watch .frames span span").all_inner_texts() == ["281", "300"]
    assert page.inner_text("#watch li > p:last-child") == "Frame 177 has no watched values."
    chart = page.locator("#watch svg")
    chart.click(position={"x": chart.bounding_box()["width"] * 4.5 / 20, "y": 10})
    assert page.inner_text("#findings-title") == "Findings in frame 285"


def test_a_watched_line_breaks_where_frames_have_no_values(show, tmp_path):
    match_with(tmp_path, [[0]] * 7)
    for frame in (3, 4):
        (tmp_path / f"client/{frame}.bin").unlink()
    flags = "--all", "--watch", "Entities[UniqueID=0].Hp"
    page = show(page_of("timeline", "client", "server", *flags, cwd=tmp_path))
    assert page.locator("#watch .frames span span").all_inner_texts() == ["0", "2", "5", "6"]
    assert page.locator("#watch .line").first.get_attribute("d").count("M") == 2


def test_a_suspect_leads_to_its_findings_on_a_page_without_maps(show):
    page = show(page_of("timeline", "skirmish"))
    page.locator("#suspects button").click()
    assert page.locator("#agent h3").is_visible()
    assert page.inner_text("#agent h3") == "Entity 39: 1 finding"
    assert "later, in frame 281: client 55.5, server 63.0" in page.inner_text("#agent li")
    assert page.locator("#list [aria-current]").count() == 1


def test_an_entity_that_sums_name_is_followed_to_a_frame_with_values(show):
    page = show(page_of("timeline", "skirmish", "--all"))
    page.get_by_role("button", name="Entity 39").click()
    page.get_by_role("button", name="Show it in frame 281").click()
    assert values(page, ".differs")[0] == ["Health", "55.5", "63.0"]


@pytest.mark.parametrize("items", [lambda hp: [{"Hp": hp}], lambda hp: {7: {"Hp": hp}}])
def test_a_suspect_that_is_no_entity_leads_to_its_findings_too(show, tmp_path, items):
    for peer, hp in (("client", 1), ("server", 2)):
        write(tmp_path / f"{peer}/1.bin", encode.packed({"Gold": hp, "Items": items(hp)}))
    page = show(page_of("timeline", "client", "server", cwd=tmp_path))
    page.locator("#suspects button").click()
    assert [path[:5] for path in paths(page, "#agent")] == ["Items"]


def test_a_suspect_of_a_bug_is_selected(show, tmp_path):
    match_of(tmp_path / "one", {"Gold": [3]})
    page = show(page_of("triage", "one", cwd=tmp_path))
    page.locator("#suspects button").click()
    assert values(page, ".differs") == [["Gold", "6", "5"]]
