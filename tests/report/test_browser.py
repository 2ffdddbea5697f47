"""The page in a real browser."""

import pytest

import ltlcert
from tests.report.stories import AWKWARD, door, ring

pytest.importorskip("playwright", reason="the browser tests need the dev extra")

from benchmarks.browser import chromium, find_chromium

pytestmark = pytest.mark.skipif(find_chromium() is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def show(browser):
    """Open a folder's report. The test then fails on any console message, dialog or request beyond the page itself."""
    complaints = []
    with browser.new_page(offline=True) as page:
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: complaints.append(happening))

        def opened(folder):
            address = ltlcert.write_report(folder).as_uri()
            page.on("request", lambda sent: sent.url == address or complaints.append(sent.url))
            page.goto(address)
            assert all(image.evaluate("image => image.naturalWidth") for image in page.locator("img").all())
            return page

        yield opened
    assert complaints == []


def column(page, number):
    return page.locator(f"#table tbody td:nth-child({number})").all_text_contents()


def pick(page, row=0):
    page.locator("#table tbody tr").nth(row).click()
    names, texts = (page.locator(f"#picked {tag}").all_text_contents() for tag in ("dt", "dd"))
    return dict(zip(names, texts, strict=True))


def test_filter_the_table_and_pick_an_entry(show, results):
    page = show(results)
    assert len(column(page, 1)) == 5
    page.fill("#filter", "PUSH room")
    assert list(zip(column(page, 1), column(page, 3), strict=True)) == [("hall", "room"), ("room", "hall")]
    page.select_option("#verdict", "fail")
    assert page.text_content("#count") == "1–1 of 1"

    facts = pick(page)
    assert facts["true p"] == "2/5 = 0.4"
    assert facts["answers by probe"] == "0–6: wait; 7–9: push"
    # L(6) = 6.3/10.3 and U(7) = 8/10.7.
    assert facts["they allow"] == "from 63/103 ≈ 0.61165 to 80/107 ≈ 0.747664"
    axis, allowed, truth = (page.locator(f"#picked .{name}").bounding_box() for name in ("axis", "allowed", "truth"))
    edges = allowed["x"], allowed["x"] + allowed["width"], truth["x"] + truth["width"] / 2
    assert [(x - axis["x"]) / axis["width"] for x in edges] == pytest.approx([63 / 103, 80 / 107, 0.4], abs=0.005)
    assert page.locator("#checks .entry svg").count() == 2

    page.fill("#filter", "cellar")
    assert (column(page, 1), page.text_content("#count")) == ([], "no entry matches")


def test_sort_turn_pages_and_click_the_map(show, tmp_path):
    names = [f"s{i}" for i in range(12)]
    model = ring(names, p="1/4", layout={name: (i % 4, i // 4) for i, name in enumerate(names)})
    ltlcert.certify(model, model, trials=5, delta=0, out=tmp_path)
    page = show(tmp_path)
    page.check("#uncertain")
    page.click("th[data-key=p]")
    assert column(page, 5) == ["0.25"] * 12 + ["0.75"] * 3
    page.click("#later")
    assert (column(page, 5), page.is_disabled("#later")) == (["0.75"] * 9, True)
    for _ in range(2):
        page.click("th[data-key=state]")
    assert column(page, 1)[:6:2] == ["s11", "s10", "s9"]

    page.locator("#map").scroll_into_view_if_needed()
    box = page.locator("#map").bounding_box()
    page.mouse.click(box["x"] + 0.55 * box["width"], box["y"] + 0.4 * box["height"])
    assert column(page, 1) == ["s6", "s6"]
    page.click("#chosen")
    assert page.text_content("#count") == "1–15 of 24"


def test_names_stay_text(show, tmp_path):
    model = ring(AWKWARD, actions=AWKWARD[:2])
    ltlcert.certify(model, model, trials=3, delta=0, out=tmp_path)
    page = show(tmp_path)
    assert column(page, 1)[::3] == AWKWARD
    assert pick(page)["answers by probe"] == f"0: {AWKWARD[1]}; 1–2: {AWKWARD[0]}"
    assert page.locator("#entries img").count() == 0


def test_an_anchor_from_a_log_with_bisection(show, tmp_path):
    log = ltlcert.StepLog({("hall", "push"): {"room": 9, "hall": 11}}, ("hall", "room"), ("push",))
    ltlcert.certify(door(), door(), trials=7, delta="0.1", anchor=log, search="bisect", out=tmp_path)
    page = show(tmp_path)
    assert column(page, 5) == ["0.45", "0.55", "–", "–", "–"]
    facts = pick(page)
    assert facts["true p"].endswith("after 9 of 20 logged visits")
    assert facts["answers by probe"] == "0: not asked; 1–2: wait; 3: push; 4–6: not asked"
    assert "more visits" in facts["to decide"]


def test_answers_that_are_distributions(show, tmp_path):
    ltlcert.certify(door(), lambda _: {"push": 0.75, "wait": 0.25}, trials=4, delta="0.1", out=tmp_path)
    facts = pick(show(tmp_path))
    assert facts["answers by probe"] == "0–3: a distribution"
    assert facts["reason"] == "no probability fits all the answers"
    assert "they allow" not in facts
