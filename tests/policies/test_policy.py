"""Planners, and policy files."""

import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from ltlcert.policies.policy import load_policy
from tests import oracle
from tests.known import HIT, ROOT, door
from tests.strategies import examples, flat_goals, problems, steps

STORED = ROOT / "tests" / "policies" / "format_1" / "two_hits.json"


def test_ties_go_to_the_first_action_that_is_fewest_steps_from_leaving():
    table = {
        "s": {"stay": {"s": 1}, "detour": {"far": 1}, "direct": {"g": 1}, "also": {"g": 1}},
        "far": {"go": {"g": 1}},
        "g": {"go": {"g": 1}},
    }
    model, goal = ltlcert.model_from_table(table), "Eventually [S = g]"
    assert ltlcert.optimal_policy(model, goal).act(model, goal, ["s"]) == "direct"


def test_a_surprised_planner_plans_on():
    ends = {"x": {"bad": {"x": 1}, "good": {"g": 1}}, "g": {"go": {"g": 1}}}
    world = ltlcert.model_from_table({"s": {"go": {"x": "1/2", "g": "1/2"}}} | ends)
    belief = ltlcert.model_from_table({"s": {"go": {"g": 1}}} | ends)
    assert ltlcert.bounded(world, belief, "Eventually [S = g]", delta=0).value == 1


def test_a_planner_that_has_given_up_takes_the_first_action():
    ends = {"g": {"go": {"g": 1}}}
    world = ltlcert.model_from_table({"s": {"one": {"g": "1/3", "s": "2/3"}, "two": {"g": 1}}} | ends)
    belief = ltlcert.model_from_table({"s": {"one": {"s": 1}, "two": {"s": 1}}} | ends)
    assert ltlcert.bounded(world, belief, "Next [S = g]", delta=0).value == Fraction(1, 3)


@examples(40)
@given(problems(), st.data())
def test_a_policy_for_one_goal_is_judged_on_another(problem, data):
    table, judged = problem
    model, planned = ltlcert.model_from_table(table), data.draw(flat_goals(steps(table)), label="planned")
    policy = ltlcert.optimal_policy(model, oracle.text(planned))
    expected = oracle.success(table, "s0", judged, *oracle.stored_policy(policy.to_json(), table))
    assert ltlcert.bounded(model, policy, oracle.text(judged), delta=0).value == expected


@examples(20)
@given(problems())
def test_a_written_policy_reads_back_the_same(tmp_path, problem):
    table, goal = problem
    document = ltlcert.optimal_policy(ltlcert.model_from_table(table), oracle.text(goal)).to_json()
    (tmp_path / "p.json").write_text(json.dumps(document))
    assert load_policy(tmp_path / "p.json").to_json() == document


def test_a_stored_policy_of_format_1_still_plays():
    result = ltlcert.bounded(ltlcert.model_from_table(door()), f"policy:{STORED}", f"repeat 2 ({HIT})", delta=0)
    assert result.value == Fraction(4, 25)


@examples(150)
@given(st.data())
def test_a_damaged_policy_gives_our_own_error(tmp_path, data):
    document = holder = json.loads(STORED.read_text())
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not isinstance(holder[key], dict | list) or not holder[key] or data.draw(st.booleans()):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, -1, 0, 3, 99, "x", 0.5, [], {}, [[]], True]))
    (tmp_path / "p.json").write_text(json.dumps(document))
    try:
        result = ltlcert.bounded(ltlcert.model_from_table(door()), f"policy:{tmp_path / 'p.json'}", HIT, delta=0)
    except ltlcert.InputError as error:
        assert "p.json" in str(error)
    else:
        assert result.value in (0, Fraction(2, 5))


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(json.loads(STORED.read_text()) | {"format": 3}))
    with pytest.raises(ltlcert.InputError, match="format 3"):
        load_policy(tmp_path / "p.json")
