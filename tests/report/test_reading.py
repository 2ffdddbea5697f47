"""The page as people use it: real keys, a real pointer and real widths."""

import io
import re
from fractions import Fraction

import pytest

import ltlcert
from tests.report.browsing import column
from tests.report.stories import door, run_checks

COUNT, SIDE = 24, 6
FOCUS = "document.activeElement.closest('tbody tr')?.sectionRowIndex ?? null"


def lane(believed="1/4"):
    """Numbered states in rows of six, each of which leads to the next. State 13 is the one that may be misjudged."""

    def row(i):
        p = Fraction(believed if i == 13 else "1/4")
        return {"go": {str((i + 1) % COUNT): p, str(i): 1 - p}, "wait": {str(i): 1}}

    return ltlcert.model_from_table(
        {str(i): row(i) for i in range(COUNT)},
        variables={"x": {str(i): i % SIDE for i in range(COUNT)}, "y": {str(i): i // SIDE for i in range(COUNT)}},
    )


@pytest.fixture(scope="module")
def lane_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lane")
    ltlcert.certify(lane(), lane("2/5"), trials=5, delta="0.1", out=folder)
    return ltlcert.write_report(folder)


def states(page):
    return [text.split()[0] for text in column(page, 1)]


def pixels(image):
    import numpy as np
    from PIL import Image

    return np.array(Image.open(io.BytesIO(image.screenshot())).convert("RGB")).astype(int)


def failing_cell(page):
    """The middle of the one coloured cell of the map, found by looking at it."""
    import numpy as np
    from scipy import ndimage

    image = page.locator("#map")
    image.scroll_into_view_if_needed()
    red, _, blue = pixels(image).transpose(2, 0, 1)
    # The bar of colours is too thin to outlast this.
    down, across = np.nonzero(ndimage.binary_erosion(red - blue > 70, np.ones((30, 30))))
    box = image.bounding_box()
    return box["x"] + across.mean(), box["y"] + down.mean()


def test_tab_goes_through_the_rows_and_out_of_the_table(show, lane_page):
    page = show(lane_page)
    page.fill("#state", "3")
    page.focus("th[data-key=deltaStar] button")
    visited = []
    for key in ("Tab", "Tab", "Tab", "Tab", "Shift+Tab", "ArrowUp"):
        page.keyboard.press(key)
        visited.append(page.evaluate(FOCUS))
    assert visited == [0, 1, 2, None, 2, 1]
    for key, picked in (("Enter", "(3, go, 3)"), ("ArrowDown", "(3, go, 3)"), ("Space", "(3, wait, 3)")):
        page.keyboard.press(key)
        assert page.text_content("#picked h3 code") == picked


@pytest.mark.parametrize("width", [400, 700, 900])
def test_a_narrow_window_can_be_read(show, door_page, width):
    page = show(door_page, width)
    page.locator("#table tbody tr").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    sizes = page.evaluate(
        """[...document.images].map(image => {
          const svg = atob(image.currentSrc.split(",")[1]);
          const fonts = [...svg.matchAll(/font(?:-size)?: ([\\d.]+)px/g)].map(found => Number(found[1]));
          return Math.min(...fonts) * image.clientWidth / svg.match(/viewBox="0 0 ([\\d.]+)/)[1];
        })"""
    )
    assert len(sizes) > 10 and 11 <= min(sizes) <= max(sizes) < 20
    heights = page.locator(".entry svg text").evaluate_all(
        "all => all.map(text => text.getBoundingClientRect().height)"
    )
    assert len(heights) > 20 and min(heights) >= 12
    cut = "all => all.filter(td => td.scrollWidth > td.clientWidth || td.getBoundingClientRect().right > innerWidth)"
    assert page.locator("#table td, #table th").evaluate_all(cut) == []


def test_a_state_is_filtered_for_exactly(show, lane_page):
    page = show(lane_page)
    for box, typed, expected in (
        ("#state", "1", ["1"] * 3),
        ("#state", "x=1, y = 2", ["13"] * 3),
        ("#state", "x=1", ["1"] * 3 + ["7"] * 3 + ["13"] * 3 + ["19"] * 3),
        ("#next", "1", ["0", "1", "1"]),
        ("#filter", "1", ["0", "1", "1", "1"]),
    ):
        page.click("#clear")
        page.click(box)
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
        assert states(page) == expected


@pytest.mark.parametrize("width", [400, 1280])
def test_a_click_on_the_map_replaces_the_filters(show, lane_page, width):
    page = show(lane_page, width)
    page.click("#filter")
    page.keyboard.type("wait 5")
    page.select_option("#verdict", "pass")
    page.mouse.dblclick(*failing_cell(page))
    assert states(page) == ["13"] * 3
    assert [page.input_value(box) for box in ("#state", "#filter", "#verdict")] == ["13", "", ""]
    assert page.locator("#picked h3").count() == 0


def test_a_worst_state_leads_to_its_entries(show, lane_page):
    page = show(lane_page)
    page.click("#action")
    page.keyboard.type("wait")
    before = states(page)
    # The second time, the address already ends in the link's target.
    for _ in range(2):
        page.get_by_role("link", name="13 (x=1, y=2)").press("Enter")
        assert states(page) == ["13"] * 3
        assert 0 < page.locator("#table").bounding_box()["y"] < 720
        page.go_back()
        assert (page.input_value("#state"), page.input_value("#action"), states(page)) == ("", "wait", before)
        page.click("nav a[href='#entries']")


def test_going_back_finds_the_controls_and_the_table_as_they_were(show, lane_page, tmp_path):
    def seen():
        controls = page.input_value("#filter"), page.input_value("#verdict"), page.is_checked("#uncertain")
        return controls, states(page), page.text_content("#count"), page.text_content("#picked h3")

    page = show(lane_page)
    page.click("#filter")
    page.keyboard.type("go")
    page.select_option("#verdict", "pass")
    page.check("#uncertain")
    for selector in ("th[data-key=state]", "th[data-key=state]", "#later", "#table tbody tr"):
        page.click(selector)
    before = seen()
    assert (before[0], before[1][0], before[2]) == (("go", "pass", True), "16", "16–30 of 46")
    (tmp_path / "elsewhere.html").write_text('<link rel="icon" href="data:,">')
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()
    assert seen() == before

    page.click("nav a[href='#audit']")
    page.click("#clear")
    page.go_back()
    assert seen() == before


@pytest.mark.parametrize("width", [400, 900, 1280])
def test_a_double_click_picks_that_row_and_moves_nothing(show, lane_page, width):
    page = show(lane_page, width)
    for number, picked in ((5, "(1, wait, 1)"), (12, "(4, go, 5)")):
        row = page.locator("#table tbody tr").nth(number)
        row.evaluate("row => row.scrollIntoView({block: 'end'})")
        box = row.bounding_box()
        page.mouse.dblclick(box["x"] + 20, box["y"] + 10, delay=30)
        assert (page.text_content("#picked h3 code"), row.bounding_box()) == (picked, box)
    if page.is_visible("#onward"):
        page.click("#onward")
    assert -1 < page.locator("#picked h3").bounding_box()["y"] < 700


def test_a_familys_failures_are_in_view(show, tmp_path):
    # Within k steps the room is reached with 1 - (3/5)^k, which is over 0.999 from k = 14 on.
    run_checks(tmp_path, door(), "family soon(k in 1..26) = Eventually [S = room] within k\ncheck max soon <= 0.999")
    rows = show(tmp_path).locator("#check-1 tr:visible th")
    assert rows.all_text_contents() == [f"soon({k})" for k in range(14, 27)]


def test_failures_at_sure_transitions_are_in_the_errors_chart(show, tmp_path):
    table = door().to_json()["transitions"]
    table["room"]["wait"] = {"hall": 1}
    certificate = ltlcert.certify(door(), ltlcert.model_from_table(table), trials=10, delta="0.1", out=tmp_path)
    assert [entry.anchor for entry in certificate.transitions if entry.verdict == "fail"] == [1]
    chart = show(tmp_path).get_by_alt_text("Errors")
    assert "not certified: 1, mean 1<" in chart.evaluate("image => atob(image.src.split(',')[1])")
    assert (pixels(chart) == (0xE6, 0x9F, 0)).all(axis=2).sum() > 300


def test_the_pass_rate_is_a_number_at_any_delta(show, lane_page):
    page = show(lane_page)
    reading = page.locator("#audit output")
    assert reading.text_content() == "all entries: 70 of 72 (97.2%)\n0 < p < 1: 46 of 48 (95.8%)"
    # The agent waits at r = 1, which is worth 4 · 1/4 where going is worth 2 · 3/4, and so loses 1/3.
    for typed, certified in (("0.33", "70 of 72"), ("1/3", "72 of 72"), ("34%", "72 of 72"), ("0.5", "below ½")):
        page.get_by_label("Read it at δ").fill("")
        page.keyboard.type(typed)
        assert certified in reading.text_content()


@pytest.mark.parametrize("trials", [2, 50])
def test_the_map_of_a_perfect_agent_is_pale(show, only_maps, tmp_path, trials):
    ltlcert.certify(lane(), lane(), trials=trials, delta=0, out=tmp_path)
    page = show(tmp_path)
    red, _, blue = pixels(page.locator("#map")).transpose(2, 0, 1)
    # What there is of strong colour is the bar that explains it.
    assert (red - blue > 70).mean() < 0.02 < (red - blue > 15).mean()
    assert "There are none" in page.text_content("#worst")


def test_the_tooltip_goes_with_the_pointer(show, lane_page):
    page = show(lane_page)
    x, y = failing_cell(page)
    box = page.locator("#map").bounding_box()
    for leave in (
        lambda: page.mouse.move(box["x"] + box["width"] + 30, y),
        lambda: page.mouse.move(box["x"] + 5, y),
        lambda: page.mouse.wheel(0, 2000),
    ):
        page.mouse.move(x, y)
        assert page.is_visible("#tip") and re.fullmatch(r"13 \(x=1, y=2\): ε = 0.333", page.text_content("#tip"))
        leave()
        page.locator("#tip").wait_for(state="hidden")
