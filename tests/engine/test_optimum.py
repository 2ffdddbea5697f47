"""The layered product against Storm's recorded answers, the oracle and closed forms."""

import itertools
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from ltlcert.formats.json_model import model_from_json
from tests import oracle
from tests.known import HIT, MISS, ROOT, binomial, cases, door
from tests.strategies import COUNTS, among, examples, problems, steps, varied_tables

SOUND = ltlcert.Options(engine="sound")


@pytest.mark.parametrize("case", cases("optimum"), ids=lambda case: case["goal"][:30])
def test_storms_ltl_answers(case):
    model = model_from_json(case["model"])
    assert ltlcert.maximum(model, case["goal"]).value == Fraction(case["max"])
    assert ltlcert.minimum(model, case["goal"]).value == Fraction(case["min"])


def agree_with_oracle(table, goal):
    model, text = ltlcert.model_from_table(table), oracle.text(goal)
    for solve, maximize in ((ltlcert.maximum, True), (ltlcert.minimum, False)):
        expected = oracle.optimum(table, "s0", goal, maximize)
        assert solve(model, text).value == expected
        enclosed = solve(model, text, options=SOUND)
        assert enclosed.lower <= expected <= enclosed.upper
        assert enclosed.upper - enclosed.lower <= 1e-6 * enclosed.upper
        policy = ltlcert.optimal_policy(model, text, minimize=not maximize).to_json()
        assert oracle.success(table, "s0", goal, *oracle.stored_policy(policy, table)) == expected


@examples(110)
@given(problems(varied_tables(7)))
def test_values_and_policies_agree_with_the_oracle(problem):
    agree_with_oracle(*problem)


@st.composite
def overlapping_counts(draw):
    table = draw(varied_tables(4))

    def step(*operators):
        return draw(steps(table, operators))

    def count(trials, *bodies):
        return (draw(among(*COUNTS)), draw(st.integers(0, trials)), trials, *bodies)

    def body(kind):
        if kind == "ambiguous":
            return ("or", first, ("seq", first, step("Next", "Eventually")))
        if kind == "nested":
            return count(2, step("Next"), step("Next", "Now"))
        return step("Next") if kind == "next" else step("Next", "Now", "Eventually")

    first, kinds = step("Next"), draw(among(*itertools.permutations(("next", "any", "ambiguous", "nested"), 2)))
    trials = 2 if "nested" in kinds else 3 if "ambiguous" in kinds else 5
    return table, ("seq", count(trials, *map(body, kinds)), step("Now", "Next"))


@examples(80)
@given(overlapping_counts())
def test_overlapping_and_nested_counts(problem):
    agree_with_oracle(*problem)


def test_a_body_that_ends_at_two_positions_is_not_its_formula():
    model = ltlcert.model_from_table({"x": {"go": {"x": "1/2", "y": "1/2"}}, "y": {"go": {"x": 1}}})
    assert ltlcert.maximum(model, "repeat 2 (Next [S = x])").value == Fraction(1, 4)
    # x x, or x y x.
    assert ltlcert.maximum(model, "repeat 2 (Next [S = x] | <Next [S = x], Next [S = y]>)").value == Fraction(1, 2)


@pytest.mark.parametrize(("kind", "hits"), [("exactly", [40]), ("at most", range(41)), ("at least", range(40, 101))])
def test_a_hundred_trials_are_binomial(kind, hits):
    expected = sum(binomial(100, k, Fraction(2, 5)) for k in hits)
    assert ltlcert.maximum(ltlcert.model_from_table(door()), f"{kind} 40 of 100 ({HIT} else {MISS})").value == expected


def test_overlapping_bodies_at_depth():
    coin = ltlcert.model_from_table({side: {"toss": {"h": "1/3", "t": "2/3"}} for side in "ht"})
    expected = sum(binomial(100, k, Fraction(1, 3)) for k in range(40, 101))
    assert ltlcert.maximum(coin, "at least 40 of 100 (Next [S = h] else Next [true])").value == expected


def test_a_value_below_every_float_is_still_enclosed():
    result = ltlcert.maximum(ltlcert.model_from_table(door()), f"repeat 1000 ({HIT})", options=SOUND)
    assert result.lower <= Fraction(2, 5) ** 1000 <= result.upper < 1e-300


def test_a_flat_sequence_of_1500_steps():
    goal = "<" + ", ".join(["Eventually [S = hall, A = push], Next [S = room]"] * 750) + ">"
    assert ltlcert.maximum(ltlcert.model_from_table(door()), goal).value == Fraction(2, 5) ** 750


def test_several_exits_of_different_worth_at_depth():
    """Either lever may be pulled, and the way to the better one is risky. The reference is a dynamic program."""
    table = {
        "s0": {"a": {"hit": "1/4", "s0": "3/4"}, "b": {"far": "9/10", "pit": "1/10"}},
        "far": {"a": {"hit": "3/4", "s0": "1/4"}},
        "hit": {"b": {"s0": 1}},
        "pit": {"b": {"pit": 1}},
    }
    value = {(0, 0): Fraction(1)}
    for h in range(13):
        for m in range(h == 0, 9):
            won, lost = value.get((h - 1, m), 0), value.get((h, m - 1), 0)
            value[h, m] = max((won + 3 * lost) / Fraction(4), Fraction(9, 40) * (3 * won + lost))
    goal = "exactly 12 of 20 (<Eventually [A = a], Next [S = hit]> else <Eventually [A = a], Next [S != hit]>)"
    model = ltlcert.model_from_table(table)
    assert ltlcert.maximum(model, goal).value == value[12, 8]
    assert ltlcert.maximum(model, goal, options=SOUND).upper == pytest.approx(float(value[12, 8]), rel=1e-6)


@pytest.mark.parametrize(("name", "value"), [("frozenlake", Fraction(14, 17)), ("taxi", 1)])
def test_gymnasium(name, value):
    pytest.importorskip("gymnasium")
    assert ltlcert.check(ROOT / "examples" / f"{name}.goals").checks[0].results[0].value == value
