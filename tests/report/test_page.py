"""What the page says, for each kind of stored result."""

import os
import sys
from pathlib import Path

import pytest

import ltlcert
from ltlcert.report.maps.terrain import terrain_of
from tests.audit.gamblers import gambler
from tests.known import ROOT
from tests.report.stories import AWKWARD, Page, door, ring, run_checks

MAP = "The world model in pieces"


def test_every_kind_of_check_shows_its_evidence(door_page):
    page = Page(door_page)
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


def test_the_command_gives_the_same_bytes_whatever_the_surroundings(results, door_page, run_ltlcert, tmp_path):
    (tmp_path / "matplotlibrc").write_text("font.size: 30\nsvg.fonttype: path\n")
    done = run_ltlcert("report", results, "--output", "pages/other.html", env=os.environ | {"PYTHONHASHSEED": "7"})
    assert (done.returncode, done.stdout.split()) == (0, ["wrote", os.path.join("pages", "other.html")])
    assert (tmp_path / "pages" / "other.html").read_bytes() == door_page.read_bytes()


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


def test_the_page_leads_with_the_names_the_share_and_the_worst_states(tmp_path):
    names = ["calm", "off", "far"]
    ltlcert.save_model(ring(names), tmp_path / "world.json")
    table = ring(names).to_json()["transitions"]
    table["off"]["go"], table["far"]["go"] = {"far": "7/10", "off": "3/10"}, {"calm": "9/10", "far": "1/10"}
    ltlcert.save_model(ltlcert.model_from_table(table), tmp_path / "belief.json")
    out = tmp_path / "out"
    ltlcert.certify(tmp_path / "world.json", f"planner:{tmp_path / 'belief.json'}", trials=10, delta=0, out=out)
    text = Page(ltlcert.write_report(out)).text
    lead = text[: text.index(MAP)]
    assert "agentplanner:belief.json" in lead and "modelworld.json" in lead and "55.5% certified" in lead
    # The estimates are 9.5/11 and 7.5/11 for a true 1/2, and each error counts for both successors.
    assert "The worst states far 2 fail of 3, ε = 0.727 off 2 fail of 3, ε = 0.364 " in lead
    assert "calm" not in lead and tmp_path.name not in (out / "report.html").read_text(encoding="utf-8")

    # The names were those of the certificate that has now been replaced.
    (out / "certificate.json").write_text(ltlcert.certify(ring(names), ring(names), trials=2, delta=0).json_text)
    assert "belief.json" not in Page(ltlcert.write_report(out)).text


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("chat:https://user:secret@host/v1?key=secret#org/llama", "chat:org/llama"),
        (f"cmd:/usr/bin/node {ROOT / 'examples/agents/optimist.mjs'} --token secret", "cmd:node optimist.mjs"),
        ("python:/home/someone/agent.py:decide", "python:agent.py:decide"),
        (door, "function door"),
    ],
)
def test_an_agents_name_gives_nothing_away(agent, name):
    from ltlcert.audit.asking.opening import agent_name

    assert agent_name(agent) == name


def test_a_recovery_shows_each_belief_beside_the_audited_model(tmp_path):
    ltlcert.recover(door(), door("1/2"), trials=3, delta=0, out=tmp_path)
    page = Page(ltlcert.write_report(tmp_path))
    assert "4 of 4 rows are coherent" in page.text and "audited model" not in page.text
    assert {"hall", "room"} <= set(page.pictures["The moves that the agent believes possible"])
    ltlcert.certify(door(), door("1/2"), trials=3, delta=0, out=tmp_path)
    # At 1/2 both successors are answered as at most 1/2, and the row sums to 1.
    assert "room 0.5; allowed [0.5, 0.5]; audited model 0.4" in Page(ltlcert.write_report(tmp_path)).text


def test_certificates_are_compared(run_ltlcert, tmp_path):
    model = ring(["a", "b"], p="2/5")
    for name, wrong, right in (("early", "a", "b"), ("late", "b", "a")):
        table = model.to_json()["transitions"]
        table[wrong]["go"] = {right: "9/10", wrong: "1/10"}
        ltlcert.certify(model, ltlcert.model_from_table(table), trials=5, delta=0, out=tmp_path / name)
    assert run_ltlcert("report", "early", "late/certificate.json").returncode == 0
    page = Page(tmp_path / "early/report.html")
    assert "2: late 66.6% certified 4 of 6, and 2 by it alone" in page.text
    assert "Pooled, they certify 6; 2 are certified by all." in page.text
    assert "(b, go, a)passfail" in page.text and "(a, go, b)failpass" in page.text and "(a, wait" not in page.text
    assert {"1: early", "2: late"} <= set(page.pictures)

    ltlcert.certify(ring(["a", "b"]), model, trials=5, delta=0, out=tmp_path / "other")
    with pytest.raises(ltlcert.InputError, match="not about one model"):
        ltlcert.write_report(tmp_path / "early", compared_with=tmp_path / "other")


def test_a_formula_that_never_ends_has_a_route_with_a_loop(tmp_path):
    table = {
        "gate": {"stay": {"gate": 1}, "on": {"yard": 1}},
        "yard": {"on": {"shed": 1}, "stay": {"yard": 1}},
        "shed": {"stay": {"shed": 1}, "on": {"yard": 1}},
    }
    text = "goal round = ltl { GF [S = yard] & GF [S = shed] }\ncheck max round\ncheck min round >= 1"
    outcome = run_checks(tmp_path, ltlcert.model_from_table(table), text)
    route = outcome.checks[0].results[0].route
    assert (route.stem[:3], set(route.loop[::2])) == (("gate", "on", "yard"), {"yard", "shed"})
    pictures = Page(ltlcert.write_report(tmp_path)).pictures
    assert {"route: round", "its loop: round"} <= set(pictures["The planned route"])
    assert "run that misses: round" in pictures["The run behind the verdict"]


def test_steps_and_rewards_have_their_own_axis_and_may_be_infinite(tmp_path):
    table = {"0": {"go": {"1": "1/4", "0": "3/4"}}, "1": {"go": {"1": 1}}, "2": {"go": {"2": 1}}}
    model = ltlcert.model_from_table(table, rewards={"fuel": {"0": {"go": 10}}})
    run_checks(tmp_path, model, 'family visit(k in 1..2) = Eventually [S = k]\ncheck min reward "fuel" to visit')
    page = Page(ltlcert.write_report(tmp_path))
    assert "rewardsfuel" in page.text
    assert {'expected "fuel"', "40", "minimum: pass", "infinite: pass"} <= set(page.pictures["Each goal's value"])


def test_sampled_passes_at_sure_transitions_have_their_errors_drawn(tmp_path):
    entries = ltlcert.certify(door(), gambler(door()), trials=3, delta="0.4", samples=300, out=tmp_path).transitions
    passes = [entry for entry in entries if entry.verdict == "pass"]
    assert any(entry.anchor == 1 != entry.estimate for entry in passes)
    mean = sum(abs(entry.estimate - entry.anchor) for entry in passes) / len(passes)
    page = Page(ltlcert.write_report(tmp_path))
    assert f"certified: {len(passes)}, mean {float(mean):.3g}" in page.pictures["Errors"]
    assert "left out" not in page.text


def test_a_value_is_drawn_with_its_range_over_the_initial_states(tmp_path):
    model = ring(["a", "b", "c"], initial=["a", "c"])
    run_checks(tmp_path, model, "family soon(k in 1..2) = Eventually [S = b] within k\ncheck max soon >= 0.4")
    page = Page(ltlcert.write_report(tmp_path))
    assert "over the initial states" in page.pictures["Each goal's value"]
    assert "A mark is the value from the first initial state, and its verdict is on all of them." in page.text


def test_the_moves_of_a_belief_are_drawn_on_a_grid(tmp_path):
    layout = {"a": (0, 0), "b": (1, 0), "c": (2, 0)}
    model = ring(list(layout), layout=layout)
    ltlcert.recover(model, model, trials=3, delta=0, out=tmp_path)
    legend = Page(ltlcert.write_report(tmp_path)).pictures["The moves that the agent believes possible"]
    assert {"move to a neighbour", "move further"} <= set(legend)
