"""What the page says, for each kind of stored result."""

import os
import sys
from pathlib import Path

import pytest

import ltlcert
from ltlcert.report.html.terrain import terrain_of
from tests.report.stories import AWKWARD, Page, door, ring, run_checks

MAP = "The world model in pieces"


def test_every_kind_of_check_shows_its_evidence(results):
    page = Page(ltlcert.write_report(results))
    for said in (
        "Certified 3 of 5 transitions (60%)",
        "11 checks: 7 passed, 4 failed",
        "2/5 = 0.4",
        "f(p) = max((1 - p)^5, 5*p*(1 - p)^4)",
        # Two of five hits at 2/5 are worth 10 · 4 · 27 / 3125, and three are worth 10 · 8 · 9 / 3125.
        "achieves 144/625 = 0.2304; the optimum is 216/625",
        "from 2/5 = 0.4 to 19/29",
        "certified transitions guarantee 1",
    ):
        assert said in page.text
    assert "route: max enter" in page.pictures[MAP]
    assert {"after push", "after wait", "probe(4)", "true p = 0.4"} <= set(page.pictures["The family's curves"])
    assert {"push", "wait", "widest interval"} <= set(page.pictures["The family's thresholds"])
    assert "(hall, push, room)" in page.pictures["What the rationalizing model changed"]
    assert "(hall, wait, room)" in page.pictures["How the witnesses differ, for <Next [S = room], Next [S = room]>"]
    # The estimate is 7.5/11, for a true 2/5.
    assert "not certified: 2, mean 0.282" in page.pictures["Errors"]


def test_the_command_gives_the_same_bytes_whatever_the_surroundings(results, run_ltlcert, tmp_path):
    (tmp_path / "matplotlibrc").write_text("font.size: 30\nsvg.fonttype: path\n")
    done = run_ltlcert("report", results, "--output", "pages/other.html", env=os.environ | {"PYTHONHASHSEED": "7"})
    assert (done.returncode, done.stdout.split()) == (0, ["wrote", os.path.join("pages", "other.html")])
    assert (tmp_path / "pages" / "other.html").read_bytes() == ltlcert.write_report(results).read_bytes()


def test_names_stay_text(tmp_path):
    model = ring(AWKWARD, actions=AWKWARD[1:3], labels={AWKWARD[2]: [AWKWARD[3]]})
    ltlcert.certify(model, model, trials=3, delta=0, out=tmp_path)
    run_checks(tmp_path, model, f'check max Eventually [S = "{AWKWARD[1]}"]')
    page = Page(ltlcert.write_report(tmp_path))
    assert page.tags.count("script") == 2
    assert page.tags.count("img") == len(page.pictures) == 4
    assert f'max Eventually [S = "{AWKWARD[1]}"]' in page.text
    assert {*AWKWARD[1:4], "部屋", f"[{AWKWARD[2]}]"} <= set(page.pictures[MAP])


def test_a_route_is_drawn_on_the_audit_only_if_it_is_for_the_same_model(tmp_path):
    ltlcert.certify(door(), door(), trials=3, delta=0, out=tmp_path)
    run_checks(tmp_path, door("1/2"), "goal enter = Eventually [S = room]\ncheck max enter")
    page = Page(ltlcert.write_report(tmp_path))
    assert "route: enter" in page.pictures["The planned route"]
    assert not [text for text in page.pictures[MAP] if text.startswith("route")]


def test_a_certificate_alone_is_enough(tmp_path):
    ltlcert.certify(door(), door(), trials=3, delta=0, out=tmp_path)
    (tmp_path / "model.json").unlink()
    page = Page(ltlcert.write_report(tmp_path))
    assert "no copy of the model" in page.text
    assert {"hall", "room"} <= set(page.pictures[MAP])


def test_a_model_file_that_is_not_the_audited_one_is_left_out(tmp_path):
    ltlcert.certify(door(), door(), trials=3, delta=0, out=tmp_path)
    ltlcert.save_model(door("1/2"), tmp_path / "model.json")
    with pytest.warns(ltlcert.LtlcertWarning, match=r"not the audited model.*\(hall, push, room\)"):
        assert "no copy of the model" in Page(ltlcert.write_report(tmp_path)).text


def test_entries_that_are_all_unknown_have_no_errors_to_draw(tmp_path):
    chain = ltlcert.model_from_table({"a": {"go": {"b": 1}}, "b": {"go": {"a": 1}}})
    ltlcert.certify(chain, chain, trials=3, delta=0, out=tmp_path)
    page = Page(ltlcert.write_report(tmp_path))
    assert "2 unknown" in page.text
    assert set(page.pictures) == {"The model", "Pass rate as δ varies"}


def test_a_missing_extra_is_named(results, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ltlcert.InputError, match="the report needs the plot extra"):
        ltlcert.write_report(results)


def test_a_state_is_whole_only_once_all_its_transitions_are_certified():
    model = door("2/5")
    some = [("hall", "push", "room"), ("room", "push", "hall"), ("room", "wait", "room")]
    entries = ltlcert.certify(model, model, trials=4, delta=0, transitions=some).transitions
    assert terrain_of(model, entries).mastered.tolist() == [False, True]


def test_stored_results_of_format_1_still_open(tmp_path):
    stored = Path(__file__).with_name("format_1")
    page = ltlcert.write_report(stored, tmp_path / "page.html").read_text(encoding="utf-8")
    assert "8 checks: 6 passed, 2 failed" in page
    assert "7/95" in page
