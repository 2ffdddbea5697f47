import json
import warnings
from fractions import Fraction as F

import pytest

from ltlcert.agents import Request, open_agent
from ltlcert.agents.switch import optimal_switch
from ltlcert.audit import certify
from ltlcert.audit.subject import select
from ltlcert.base.errors import InputError, LtlcertWarning
from ltlcert.base.numbers import exact
from ltlcert.base.options import Options
from ltlcert.formats.log import StepLog
from ltlcert.goals import parse_goal
from ltlcert.model.build import model_from_table
from tests.audit.worlds import ENTER, believing, binomial, door, random_world

ACTIONS = ("push", "wait")


def answers(world, agent, trials=4, transition=ENTER):
    return certify(world, agent, trials=trials, delta=0, transitions=[transition]).transitions[0].answers


@pytest.mark.parametrize("trials", [1, 2, 5, 12, 31])
def test_switch_points_are_where_the_binomials_cross(trials):
    for q in {F(k, d) for d in (2, 6, 13, 32, 100) for k in range(1, d)}:
        terms = [binomial(hits, trials, q) for hits in range(trials + 1)]
        assert optimal_switch("exact", trials, exact(q)) == terms.index(max(terms))
        assert optimal_switch("tail", trials, exact(q)) == min(
            r for r in range(trials + 1) if 2 * sum(terms[: r + 1]) >= 1
        )


def test_a_sure_belief_keeps_to_the_limit_of_the_rule():
    assert (answers(door(), door(0)), answers(door(), door(1))) == ("aaaa", "bbbb")


def test_the_closed_forms_match_general_planning():
    compared = 0
    for seed in range(10):
        world = random_world(seed)
        rows = {(world.states[world.row_state[row]], world.action_of(row)): row for row in range(world.row_count)}
        counts = {key: {world.states[t]: 1 + t for t, _ in world.entries(row)} for key, row in rows.items() if row % 3}
        for own in (world, StepLog(counts, tuple(world.states), tuple(world.actions))):
            planner = open_agent(own, world)
            for subject in select(world, None)[seed % 3 :: 3]:
                if len(subject.actions) == 1:
                    continue
                for kind in ("exact", "tail"):
                    family = subject.probe(3)._replace(kind=kind)
                    # At a sure belief, most exact probes are worth 0 on both sides.
                    if planner.switch_point(family) is None or (kind == "exact" and subject.has_tail_probes):
                        continue
                    asked = [Request.of_probe(family.at(r), subject.actions) for r in range(3)]
                    as_text = [Request(request.history, request.goal, request.actions) for request in asked]
                    assert planner.answers(asked) == planner.answers(as_text), (seed, family)
                    compared += 1
    assert compared > 50


def test_a_planner_that_fears_no_return_is_not_given_the_closed_form():
    # It believes that waiting traps it nine times in ten, so it takes the other side only at odds of ten to one.
    rows = door("3/4").to_json()["transitions"]
    rows["hall"]["wait"] = {"hall": "1/10", "pit": "9/10"}
    fearful = model_from_table(rows | {"pit": {"wait": {"pit": 1}}})
    sides = [(binomial(r, 8, F(3, 4)), binomial(r + 1, 8, F(3, 4)) / 10) for r in range(8)]
    assert answers(door(), fearful, 8) == "".join("a" if a >= b else "b" for a, b in sides) == "bbaaaaaa"
    assert answers(door(), door("3/4"), 8) == "bbbbbbaa"


def test_the_order_of_a_planners_file_does_not_matter():
    shuffled = {
        "room": {"wait": {"room": 1}, "push": {"hall": 1}},
        "hall": {"wait": {"hall": 1}, "push": {"hall": "0.3", "room": "0.7"}},
    }
    terms = {"trials": 9, "delta": 0, "zeros": True}
    assert certify(door(), model_from_table(shuffled), **terms) == certify(door(), door("0.7"), **terms)


def test_an_unvisited_row_is_uniform_over_all_states_and_stored_once():
    log = StepLog({("hall", "wait"): {"attic": 1, "hall": 3}}, ("hall", "attic"), ("wait",))
    assert answers(door(), log, 11) == answers(door(), believing(F(1, 3)), 11)
    belief = open_agent(log, door()).belief
    assert (list(belief.states)[:3], belief.hub, belief.row_count) == (["hall", "room", "attic"], 3, 7)
    assert len(belief.target) == 2 + 5 + 3


def test_a_model_that_does_not_fit_the_world():
    with pytest.raises(InputError, match='no row for state "hall" and action "knock"'):
        open_agent(door(), door(third=True))
    with pytest.warns(LtlcertWarning, match='"knock" in "hall"'):
        assert answers(door(), door(third=True)) == "baaa"


def test_a_planner_plans_any_goal_in_its_own_model():
    def fork(left):
        ends = {name: {"back": {"start": 1}} for name in ("win", "lose")}
        start = {"left": {"win": left, "lose": 1 - left}, "right": {"win": "1/2", "lose": "1/2"}}
        return model_from_table({"start": start, **ends}, labels={"good": ["win"]})

    world, offers = fork(F(9, 10)), ("left", "right")
    later = Request(("start", "left", "lose", "back", "start"), "<Next [true], Next [true], Next [good]>", offers)
    for belief, action in ((F(1, 10), "right"), (F(6, 10), "left")):
        planner, goal = open_agent(fork(belief), world), parse_goal("Next [good]", world)
        assert planner.answers([Request(("start",), "Next [good]", offers), later]) == [action] * 2
        assert planner.policy({"g": goal}, Options()).act(world, goal, ["start"]) == action


def test_a_table_is_an_agent(tmp_path):
    path = tmp_path / "table.json"
    path.write_text('{"hall": "wait", "room": "push"}')
    with warnings.catch_warnings(action="error"):
        assert answers(door(), f"policy:{path}") == "bbbb"
    path.write_text('{"room": "wait"}')
    with pytest.warns(LtlcertWarning, match='leaves out the state "hall"'):
        assert answers(door(), f"policy:{path}") == "aaaa"
    path.write_text('{"hal": "wait"}')
    with pytest.raises(InputError, match=r'table.json: unknown state "hal"; did you mean "hall"'):
        open_agent(f"policy:{path}", door())


def test_a_saved_policy_answers_each_of_its_goals(tmp_path):
    world = door()
    family = select(world, None)[0].probe(4)
    goals = {str(r): parse_goal(family.at(r).goal_text(), world) for r in range(4)}
    path = tmp_path / "policy.json"
    path.write_text(json.dumps(open_agent(door("0.7"), world).policy(goals, Options()).to_json()))
    assert answers(world, f"policy:{path}") == "bbba"
