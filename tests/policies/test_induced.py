"""Policies that have memory and choose at random, against brute force on their chain."""

import json
from collections import Counter
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from tests import oracle
from tests.evaluation.chains import success, write_policy
from tests.known import door
from tests.strategies import examples, problems, rows


@st.composite
def machines(draw, table):
    """By memory and state: each action's chance and next memory."""
    return {
        (memory, state): {
            action: (chance, draw(st.sampled_from("pq"))) for action, chance in draw(rows(tuple(table[state]))).items()
        }
        for memory in "pq"
        for state in table
    }


@examples(120)
@given(problems(), st.data())
def test_the_success_is_that_of_the_chain(tmp_path, problem, data):
    table, goal = problem
    machine, model = data.draw(machines(table)), ltlcert.model_from_table(table)
    policy = ltlcert.load_policy(write_policy(tmp_path / "p.csv", machine))
    for same in (policy, ltlcert.load_policy(json.loads(json.dumps(policy.to_json())))):
        assert ltlcert.bounded(model, same, oracle.text(goal), delta=0).value == success(table, machine, goal)


# In the hall it tosses a coin once: to push for ever, or to wait for ever.
TOSS = {
    ("p", "hall"): {"push": (Fraction(1, 3), "q"), "wait": (Fraction(2, 3), "r")},
    **{("q", state): {"push": (1, "q")} for state in ("hall", "room")},
    ("r", "hall"): {"wait": (1, "r")},
}


def test_a_draw_at_the_start_decides_a_formula(tmp_path):
    model, policy = ltlcert.model_from_table(door()), ltlcert.load_policy(write_policy(tmp_path / "p.csv", TOSS))
    for formula, expected in (("GF [S = room]", Fraction(1, 3)), ("FG [A = wait]", Fraction(2, 3))):
        assert ltlcert.bounded(model, policy, f"ltl {{ {formula} }}", delta=1).value == expected
    assert policy.act(model, "any", ["hall"]) == {"push": Fraction(1, 3), "wait": Fraction(2, 3)}
    assert policy.act(model, "any", ["hall", "wait", "hall"]) == "wait"


def test_a_controller_draws_and_remembers(tmp_path):
    policy = ltlcert.load_policy(write_policy(tmp_path / "p.csv", TOSS))
    controller, runs = policy.controller(ltlcert.model_from_table(door()), seed=1), Counter()
    for _ in range(900):
        controller.reset()
        runs[controller.act("hall"), controller.act("hall")] += 1
    assert runs.keys() == {("push", "push"), ("wait", "wait")} and abs(runs["push", "push"] - 300) < 50


def test_it_is_rationalized_in_a_model_in_which_it_is_bounded(tmp_path):
    table = {"s0": {"a": {"s0": "1/2", "s1": "1/2"}, "b": {"s0": "9/10", "s1": "1/10"}}, "s1": {"a": {"s1": 1}}}
    machine = {("p", "s0"): {"a": (Fraction(1, 4), "q"), "b": (Fraction(3, 4), "p")}, ("q", "s0"): {"b": (1, "q")}}
    machine |= {(memory, "s1"): {"a": (1, memory)} for memory in "pq"}
    goal = ("seq", ("Next", ("true",)), ("Next", ("S", "s1")))
    policy = ltlcert.load_policy(write_policy(tmp_path / "p.csv", machine))
    result = ltlcert.rationalized(ltlcert.model_from_table(table), policy, oracle.text(goal), delta="1/10")
    rows_of = result.model.to_json()["transitions"]
    other = {s: {a: {t: Fraction(p) for t, p in row.items()} for a, row in rows_of[s].items()} for s in rows_of}
    assert result.gap > 0 and success(other, machine, goal) >= Fraction(9, 10) * oracle.optimum(other, "s0", goal, True)
