import itertools
import json
import os
import random
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.policies.policy import load_policy
from tests import oracle, trials
from tests.known import PUSH, ROOT, door, lower_threshold, probe_family, upper_threshold
from tests.strategies import FINITE, OPERATORS, among, flat_goals, policies, steps, varied_tables

DOOR = ltlcert.model_from_table(door())
P = Fraction(2, 5)


@st.composite
def failing_agents(draw, operators):
    """A table, a goal, a memoryless agent and a delta at which that agent is not bounded."""
    table = draw(varied_tables(4, traps=10))
    policy, delta = draw(policies(table)), draw(among(0, Fraction(1, 20), Fraction(1, 5)))
    goals = flat_goals(steps(table, operators), 2)
    return table, draw(goals.filter(lambda goal: trials.falls_short(table, goal, policy, delta))), policy, delta


@pytest.mark.parametrize("operators", [FINITE, OPERATORS], ids=["finite", "any"])
def test_the_oracle_confirms_every_model_and_bound(operators):
    verdicts = []

    @settings(max_examples=20)
    @given(failing_agents(operators))
    def confirm(case):
        verdicts.append(trials.confirm_rationalization(*case, random.Random(0)))

    confirm()
    assert verdicts.count("unknown") <= 1
    assert verdicts.count("pass") >= 5


COARSE = list(itertools.product([Fraction(step, 4) for step in range(5)], repeat=2))
TWENTIETHS = st.integers(1, 19).map(lambda count: Fraction(count, 20))


@settings(max_examples=6)
@given(TWENTIETHS, TWENTIETHS, flat_goals(steps(("s0", "s1"), FINITE), 2), among("a", "b"), among(0, Fraction(1, 10)))
def test_the_gap_is_near_a_grid_searchs_best(x, y, goal, action, delta):
    policy = {"s0": action, "s1": "a"}
    # A coarse grid soon turns away the goals for which the fine one would be searched to its end.
    assume(any(trials.is_rationalized(trials.two_entries(*at), goal, policy, delta) for at in COARSE))
    ratio = trials.gap_over_grids(x, y, goal, policy, delta, 40)
    assume(ratio is not None)
    assert ratio <= 1.1


def test_a_rationalizing_model_need_not_exist():
    result = ltlcert.rationalized(DOOR, lambda _: "push", "<[A = wait]>", delta="1/2", repeatable=True)
    assert (result.verdict, result.model) == ("fail", None)
    assert "no model exists" in result.reason


def test_one_changed_row_need_not_be_enough():
    """The agent's action leads neither to x nor from x to g, so its success stays 0 until both rows move."""
    table = {"s": {"a": {"s": 1}, "b": {"x": 1}}, "x": {"a": {"x": 1}, "b": {"g": 1}}, "g": {"a": {"g": 1}}}
    result = ltlcert.rationalized(
        ltlcert.model_from_table(table), lambda _: "a", "<Next [S = x], Next [S = g]>", delta=0, repeatable=True
    )
    assert {("s", "a"), ("x", "a")} <= {change[:2] for change in result.moved}
    assert result.bound <= Fraction(1, 2) <= result.gap <= Fraction(51, 100)


def test_a_single_entry_can_move_by_less_than_the_papers_bound():
    """Action a spreads over ten losing states and b over ten winning ones. Moving every entry by 1/20 evens them."""
    good, bad = [f"g{i}" for i in range(10)], [f"b{i}" for i in range(10)]
    table = {"s": {"a": dict.fromkeys(bad, "1/10"), "b": dict.fromkeys(good, "1/10")}}
    table |= {name: {"a": {"s": 1}} for name in good + bad}
    result = ltlcert.rationalized(
        ltlcert.model_from_table(table), lambda _: "a", f"Next [S in {{{', '.join(good)}}}]", delta=0, repeatable=True
    )
    assert result.paper_bound == Fraction(1, 2)
    assert result.bound == Fraction(1, 20) <= result.gap < Fraction(1, 19)


def test_with_eventually_a_small_change_moves_the_value_a_lot():
    """Each action is worth g1 / (g1 + g2). Within r of the truth, a is worth at most (0.01 + r) / 0.04, and b at least
    (0.03 - r) / 0.04. So the least gap is 1/100, far below the theorem's 1/8, and no sound bound is above it.
    """

    def shifted(r):
        stay, low, high = Fraction(96, 100), Fraction(1, 100) + r, Fraction(3, 100) - r
        rows = {"a": {"s0": stay, "g1": low, "g2": high}, "b": {"s0": stay, "g1": high, "g2": low}}
        return {"s0": rows} | {end: {"a": {end: Fraction(1)}} for end in ("g1", "g2")}

    table, least = shifted(0), Fraction(1, 100)
    goal, policy = ("seq", ("Eventually", ("S", "g1", "g2")), ("Now", ("S", "g1"))), dict.fromkeys(table, "a")
    assert oracle.optimum(table, "s0", goal) == Fraction(3, 4)
    assert trials.is_rationalized(shifted(least), goal, policy, 0)
    assert not trials.is_rationalized(shifted(least - Fraction(1, 10**9)), goal, policy, 0)

    result = ltlcert.rationalized(ltlcert.model_from_table(table), load_policy(policy), oracle.text(goal), delta=0)
    believed = trials.table_of(result.model)
    assert trials.is_rationalized(believed, goal, policy, 0)
    assert least * 9 / 10 <= result.bound <= least <= result.gap == trials.gap(table, believed) <= least * 11 / 10
    assert result.bound_source == "interval iteration on a ball"
    assert result.paper_bound == Fraction(1, 8) and "does not apply" in result.paper_bound_note


def test_a_bounded_agent_needs_no_change():
    result = ltlcert.rationalized(DOOR, DOOR, "Next [S = room]", delta=0)
    assert (result.verdict, result.gap, result.moved) == ("pass", 0, ())


def test_several_goals_share_one_model():
    """Waiting must do as well as pushing both at entering and at staying out, so the rows must meet half way."""
    result = ltlcert.rationalized(
        DOOR, lambda _: "wait", ["Next [S = room]", "Next [S = hall]"], delta=0, repeatable=True
    )
    assert result.model.probability(*PUSH) == result.model.probability("hall", "wait", "room")
    assert result.bound <= Fraction(1, 5) <= result.gap <= Fraction(21, 100)


def test_a_black_box_cannot_be_held_fixed_on_an_endless_goal():
    options = ltlcert.Options(horizon=5)
    assert (
        ltlcert.rationalized(
            DOOR, lambda _: "wait", "Eventually [S = room]", delta=0, repeatable=True, options=options
        ).verdict
        == "unknown"
    )


@pytest.mark.parametrize(
    ("believed", "nearest"),
    [("3/4", lower_threshold(10, 7, Fraction(1, 20))), ("1/10", upper_threshold(10, 1, Fraction(1, 20)))],
)
def test_a_probe_family_moves_p_to_the_nearest_admissible_value(believed, nearest):
    agent = ltlcert.model_from_table(door(Fraction(believed)))
    result = ltlcert.rationalized(DOOR, agent, probe_family(10), transition=PUSH, delta="1/20")
    assert result.model.probability(*PUSH) == nearest
    assert result.gap == result.bound == abs(nearest - P)
    assert (result.judged, result.models) == ("first actions", "the same possible transitions")


@pytest.mark.parametrize(("r", "answer"), [(1, "push"), (7, "wait")])
def test_the_sharp_bound_for_probes(r, answer):
    n, delta, gamma = 10, Fraction(1, 20), Fraction(1, 4)
    m = n - r if answer == "push" else r + 1
    probe = probe_family(n)[f"probe({r})"]
    result = ltlcert.rationalized(DOOR, lambda _: answer, probe, transition=PUSH, delta=delta, gamma=gamma)
    assert (
        result.gap > result.bound == (gamma - delta) * (r + 1) * (n - r) / ((n + 1 - gamma * m) * (n + 1 - delta * m))
    )


def test_an_irrational_threshold_gives_a_rational_model_just_inside():
    tail = probe_family(6, ("at most", "at least"))["probe(0)"]
    result = ltlcert.rationalized(DOOR, lambda _: "push", tail, transition=PUSH, delta=0, repeatable=True)
    assert (1 - result.model.probability(*PUSH)) ** 6 > Fraction(1, 2)
    assert 0 < result.gap - result.bound < Fraction(1, 10**11)


def test_contradictory_answers_have_no_model_in_the_class():
    def agent(ask):
        return "push" if "exactly 0" in ask["goal"] else "wait"

    assert ltlcert.rationalized(DOOR, agent, probe_family(3), transition=PUSH, delta=0).verdict == "fail"


def test_outside_the_class_one_cut_edge_excuses_any_answer():
    """After b, the only way back is rare. Without it b is worth 0, so a is optimal whatever p is."""

    def world(rare):
        cellar = {"push": {"hall": rare, "cellar": 1 - rare}}
        return ltlcert.model_from_table(door() | {"hall": door()["hall"] | {"wait": {"cellar": 1}}, "cellar": cellar})

    probe, agent = probe_family(10)["probe(0)"], load_policy({"hall": "push", "room": "push"})
    assert ltlcert.rationalized(world(Fraction(1, 1000)), agent, probe, transition=PUSH, delta=0).gap == P - Fraction(
        1, 11
    )
    assert ltlcert.bounded(world(Fraction(0)), agent, probe, delta=0).verdict == "pass"


def test_policy_iteration_ends_where_rounding_makes_two_policies_beat_each_other(goal_file, run_ltlcert, tmp_path):
    lake = ROOT / "tests" / "cases" / "rationalized_loop.json"
    (tmp_path / "right.json").write_text(json.dumps(dict.fromkeys(ltlcert.load_model(lake).states, "right")))
    path = goal_file("check rationalized Eventually [goal] delta 0.01", lake)
    rounding = os.environ | {"OPENBLAS_CORETYPE": "Haswell"}
    assert run_ltlcert("check", path, "--agent", "policy:right.json", env=rounding).returncode == 0
