"""The pages of `inspect`, `validate` and `timeline` on recordings."""

import pytest

from tests.recordings.game import frame, play, unit
from tests.recordings.scripts import unchanged
from tests.support import FIXTURES, run
from tests.support.page import (
    HOSTILE,
    MARKUP,
    choose,
    is_in_sight,
    page_of,
    paths,
    red_pixels,
    table,
    values,
)

WORLD = {uid: unit(50.0, x=uid * 10.0) for uid in (3, 4, 9)}


def hurt(uid, health):
    """Return the world with another health for one entity."""
    return WORLD | {uid: unit(health, x=uid * 10.0)}


@pytest.fixture
def page_for(show, program, tmp_path):
    """Return a way to record some lines as Match.mbrec, and to open a command's page on that."""

    def page_for(command, lines, *flags, keep=90):
        play(program, tmp_path / "Match.mbrec", [*lines, "flush"], keep=keep)
        return show(page_of(command, "Match.mbrec", *flags, cwd=tmp_path))

    return page_for


def test_inspect_shows_what_a_recording_holds(page_for):
    lines = [f"fact 0 {MARKUP} {HOSTILE}", "local 0 Vitals.Kills", *frame(1, WORLD)]
    lines += [f"input 2 7 {HOSTILE}", *frame(2, WORLD), f"note 2 {MARKUP}", "resync 2"]
    page = page_for("inspect", [*lines, *frame(3, hurt(4, 8.5))], keep=1)
    overview = dict(table(page, "The recording"))
    assert (overview["Sums"], overview["Whole"]) == ("frames 1 to 3", "frame 3")
    assert overview["Local"] == "Vitals.Kills"
    assert table(page, "Facts") == [[MARKUP, HOSTILE]]
    assert ["Vitals", "3", "Health, Kills"] in table(page, "Types")
    assert table(page, "Events") == [["2", "note", MARKUP], ["2", "resync", ""]]
    assert table(page, "Inputs") == [["2", "7", HOSTILE]] and not page.locator("img").count()
    assert page.inner_text("#map-summary").startswith("Frame 3, the last that is whole: 3 entities")
    choose(page, 4)
    assert ["Health", "8.5"] in values(page) and "could not" not in page.inner_text("body")


def test_inspect_says_why_a_recording_of_sums_has_no_map(page_for):
    page = page_for("inspect", frame(1, WORLD), keep=0)
    assert page.inner_text("#no-map").startswith("No map: no frame is whole")
    assert dict(table(page, "The recording"))["Sums"] == "frame 1"


TWO_FAULTS = [
    *frame(1, WORLD),
    *unchanged(1, hurt(4, 7.0)),
    *frame(2, WORLD),
    *unchanged(2, hurt(9, 6.0)),
]


def test_validate_shows_each_fault_before_and_after(page_for):
    page = page_for("validate", TWO_FAULTS)
    moments = page.get_by_label("Moment")
    assert moments.locator("option").all_inner_texts() == [
        "Frame 1, at Rendering",
        "Frame 2, at Rendering",
    ]
    assert page.inner_text("#map-summary").startswith(
        "Frame 1, at Rendering: 3 entities, 1 diverged. Drag"
    )
    page.get_by_role("button", name="Entity 9").click()
    assert moments.input_value() == "Frame 2, at Rendering" and red_pixels(page)
    assert page.locator("#agent thead th").all_inner_texts() == ["after", "before"]
    assert values(page, ".differs") == [["Health", "6.0", "50.0"]]
    moments.select_option(index=0)
    assert page.inner_text("#agent h3") == "Entity 9: 0 findings"
    assert page.inner_text("#next-step pre") == 'Options.Trap = "2:4:Vitals.Health";'


def test_validate_draws_no_fault_that_a_baseline_hides(page_for, tmp_path):
    page_for("validate", [*TWO_FAULTS[: len(TWO_FAULTS) // 2]])
    run("validate", "Match.mbrec", "--report", "json=known.json", cwd=tmp_path)
    page = page_for("validate", TWO_FAULTS, "--baseline", "known.json")
    assert page.inner_text("#map-summary").startswith(
        "Frame 2, at Rendering: 3 entities, 1 diverged"
    )


@pytest.mark.parametrize(
    ("lines", "why"),
    [
        (TWO_FAULTS, "no fault has both of its moments whole"),
        ([*frame(1, WORLD), *unchanged(1, WORLD)], "only a moment with a fault is drawn"),
    ],
)
def test_validate_says_why_it_has_no_map(page_for, lines, why):
    assert page_for("validate", lines, keep=0).inner_text("#no-map").startswith(f"No map: {why}")


def test_a_bad_restore_is_named(show):
    page = show(page_of("validate", "box2d-alone.mbrec"))
    assert page.inner_text("#map-summary").startswith(
        "Frame 41, after Rewind(40): 5 entities, 5 diverged."
    )


def test_the_next_step_is_the_text_reports_with_the_path_as_given(show):
    page = show(page_of("timeline", "skirmish"))
    text = run("timeline", "skirmish", cwd=FIXTURES).out
    assert page.inner_text("#next-step h2") in text.splitlines()
    assert page.inner_text("#next-step pre").splitlines() == [
        'Options.Expect = "skirmish/Client.mbrec";',
        'Options.Trap = "177:39:Unit.Health";',
    ]
    assert "gdb -x MbsnapTrap.gdb" in page.inner_text("#next-step")
    assert is_in_sight(page, "#next-step pre")
    assert not show(page_of("timeline", "hunt/bad")).locator("#next-step").count()


def test_markup_in_the_next_step_stays_text(show, record, tmp_path):
    name = "a&lt;b$c"
    record(name, [WORLD, hurt(4, 7.0)]), record("server", [WORLD] * 2)
    page = show(page_of("timeline", f"{name}.mbrec", "server.mbrec", cwd=tmp_path))
    assert f'"{name}.mbrec"' in page.inner_text("#next-step pre")


@pytest.mark.parametrize("keeper", ["client", "server"])
def test_the_value_of_the_one_side_that_kept_the_frame_is_shown(show, record, tmp_path, keeper):
    for peer, world in (("client", hurt(4, 49.5)), ("server", WORLD)):
        record(peer, [WORLD, world], keep=2 if peer == keeper else 0)
    page = show(page_of("timeline", "client.mbrec", "server.mbrec", cwd=tmp_path))
    assert paths(page) == ["Entities[UniqueID=4].Fragments[_structType=Vitals].Health"]
    page.get_by_role("button", name="Entity 4").click()
    for part in ("#list", "#agent"):
        assert "client 49.5, server 50.0" in page.inner_text(part)
        assert "is worked out from sums" in page.inner_text(part)
