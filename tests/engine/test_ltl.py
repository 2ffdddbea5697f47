"""`ltl` goals against Storm, against the laws of LTL, and against values worked out by hand."""

import json
import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from ltlcert.automata.omega import translation
from ltlcert.formats.json_model import model_from_json
from tests import oracle
from tests.known import HIT, MISS, binomial, cases, door
from tests.ltl_cases import formulas, labelled_chain, labelled_tables, storms_value
from tests.strategies import among, examples, for_each_row, goals, tables

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")

SOUND = ltlcert.Options(engine="sound")
PATROL = {
    "hub": {"left": {"a": 1}, "right": {"b": "1/2", "hub": "1/2"}, "rest": {"hub": 1}},
    "a": {"stay": {"a": 1}, "back": {"hub": 1}},
    "b": {"stay": {"b": 1}, "back": {"hub": 1}},
}
BOTH = "ltl { GF [S = a] & GF [S = b] }"


@pytest.mark.parametrize("case", cases("language"), ids=lambda case: case["goals"][-40:])
def test_storms_recorded_answers_and_the_stored_policies(case, goal_file, tmp_path):
    model, expected = model_from_json(case["model"]), [Fraction(case["max"]), Fraction(case["min"])]
    path, judged = (goal_file(f"{case['goals']}\n{checks}", None, name) for name, checks in CHECKS.items())
    for engine in ("exact", "sound"):
        outcome = ltlcert.check(path, model=model, options=ltlcert.Options(engine=engine), out=tmp_path / engine)
        for check, value, name in zip(outcome.checks, expected, ("1-max", "2-min"), strict=True):
            (found,) = check.results
            assert found.lower <= value <= found.upper and (found.value == value or engine == "sound")
            agent = f"policy:{tmp_path / engine / name}.policy.json"
            (achieved,) = ltlcert.check(judged, model=model, agent=agent).checks[0].results
            assert found.lower <= achieved.value <= found.upper and (achieved.value == value or engine == "sound")
            assert (achieved.verdict == "pass") == (achieved.value == expected[0])


CHECKS = {"optima.goals": "check max g check min g", "judged.goals": "check bounded g delta 0"}


@examples(72)
@given(labelled_tables(), formulas())
def test_formulas_and_their_policies_agree_with_storm(tmp_path, labelled, formula):
    table, labels = labelled
    model, goal = ltlcert.model_from_table(table, labels=labels), f"ltl {{ {formula} }}"
    for direction, solve in (("max", ltlcert.maximum), ("min", ltlcert.minimum)):
        expected = storms_value(tmp_path, table, labels, formula, direction)
        assert solve(model, goal).value == expected
        enclosed = solve(model, goal, options=SOUND)
        assert enclosed.lower <= expected <= enclosed.upper <= enclosed.lower + 1e-6
        chain, held = labelled_chain(table, labels, ltlcert.optimal_policy(model, goal, minimize=direction == "min"))
        assert storms_value(tmp_path, chain, held, formula, "max") == expected


@examples(36)
@given(labelled_tables(), formulas())
def test_the_maximum_is_one_less_the_minimum_of_the_negation(labelled, formula):
    table, labels = labelled
    model = ltlcert.model_from_table(table, labels=labels)
    # Under X, all of the formula goes to Spot in one piece.
    shifted = ltlcert.model_from_table({"before": {"go": {"s0": 1}}} | table, labels=labels)
    least = ltlcert.minimum(shifted, f"ltl {{ X !({formula}) }}").value
    assert ltlcert.maximum(model, f"ltl {{ {formula} }}").value == 1 - least


@examples(30)
@given(tables(), goals)
def test_a_goal_is_worth_the_same_as_an_atom(table, goal):
    model, text = ltlcert.model_from_table(table), oracle.text(goal)
    shifted = ltlcert.model_from_table({"before": {"a": {"s0": 1}}} | table)
    for solve, other in ((ltlcert.maximum, ltlcert.minimum), (ltlcert.minimum, ltlcert.maximum)):
        value = solve(model, text).value
        assert solve(model, f"ltl {{ {{{text}}} }}").value == value
        assert other(model, f"ltl {{ !{{{text}}} }}").value == 1 - value
        assert solve(shifted, f"ltl {{ X {{{text}}} }}").value == value


@pytest.mark.parametrize(
    ("formula", "value"),
    [("X a <-> (a <-> GF a)", 1), ("G b xor (b xor GF a)", 1), ("!(a <-> (a xor FG b))", 0), ("a <-> (a <-> GF a)", 1)],
)
def test_nested_equivalences_which_spot_mistranslates(formula, value):
    """On the one word, a always holds and b never does."""
    model = ltlcert.model_from_table({"s": {"go": {"s": 1}}}, labels={"a": ["s"], "b": []})
    assert ltlcert.maximum(model, f"ltl {{ X ({formula}) }}").value == value


def test_a_patrol_needs_memory_and_gets_it():
    model = ltlcert.model_from_table(PATROL)
    policy = ltlcert.optimal_policy(model, BOTH)
    assert ltlcert.bounded(model, policy, BOTH, delta=0).value == 1
    history = ["hub"]
    for _ in range(12):
        action = policy.act(model, BOTH, history)
        history += [action, next(iter(PATROL[history[-1]][action]))]
    assert history[::2].count("a") >= 3 and history[::2].count("b") >= 3


@pytest.mark.parametrize("formula", ["FG [S = s]", "G [S = s]", "GF [S = s] | FG [S = u]"])
def test_the_worst_policy_leaves_a_place_where_staying_would_meet_the_goal(formula):
    table = {"s": {"stay": {"s": 1}, "go": {"u": 1}}, "u": {"stay": {"u": 1}, "go": {"t": 1}}, "t": {"stay": {"t": 1}}}
    model, goal = ltlcert.model_from_table(table), f"ltl {{ {formula} }}"
    assert ltlcert.bounded(model, ltlcert.optimal_policy(model, goal, minimize=True), goal, delta=0).value == 0


def test_a_policy_that_never_loses_anything_can_still_fail(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({"hub": "left", "a": "back", "b": "back"}))
    model, agent = ltlcert.model_from_table(PATROL), f"policy:{tmp_path / 'p.json'}"
    result = ltlcert.bounded(model, agent, BOTH, delta=0)
    assert (result.verdict, result.value, result.optimum, result.decision.better) == ("fail", 0, 1, None)


def test_staying_for_ever_is_not_blamed_where_it_meets_the_goal(tmp_path):
    table = {
        "s": {"go": {"good": "9/10", "fork": "1/10"}},
        "good": {"stay": {"good": 1}},
        "fork": {"bad": {"pit": 1}, "fine": {"good": 1}},
        "pit": {"stay": {"pit": 1}},
    }
    (tmp_path / "p.json").write_text(json.dumps({"fork": "bad"}))
    model, agent = ltlcert.model_from_table(table), f"policy:{tmp_path / 'p.json'}"
    result = ltlcert.bounded(model, agent, "ltl { FG [S = good] }", delta=0)
    assert (result.decision.action, result.decision.better, result.trace[-1]) == ("bad", "fine", "pit")


def test_a_planner_patrols_by_what_it_believes():
    """It takes the bridge for safe. In truth it falls in sooner or later, and the long way round is sure."""
    world = {
        "a": {"bridge": {"b": "9/10", "river": "1/10"}, "round": {"way": 1}},
        "way": {"go": {"b": 1}},
        "b": {"go": {"a": 1}},
        "river": {"go": {"river": 1}},
    }
    model, belief = ltlcert.model_from_table(world), world | {"a": world["a"] | {"bridge": {"b": 1}}}
    assert ltlcert.bounded(model, model, BOTH, delta=0).value == 1
    result = ltlcert.bounded(model, ltlcert.model_from_table(belief), BOTH, delta=0)
    assert (result.value, result.decision.better) == (0, "round")


@examples(20)
@given(labelled_tables(), formulas(), st.data())
def test_a_planner_with_a_wrong_model_or_a_log_is_judged_as_storm_judges_its_policy(tmp_path, labelled, formula, data):
    table, labels = labelled
    model, goal = ltlcert.model_from_table(table, labels=labels), f"ltl {{ {formula} }}"
    seen = data.draw(for_each_row(table, lambda _: among(None, None, *table)), label="where the log saw each row lead")
    steps = [(s, a, to or s) for s in table for a, to in seen[s].items() if to or s == "s0"]
    (tmp_path / "log.csv").write_text("\n".join(["state,action,next", *map(",".join, steps)]))
    log = ltlcert.read_log(tmp_path / "log.csv")
    chain, held = labelled_chain(table, labels, ltlcert.optimal_policy(model, goal, belief=log))
    assert ltlcert.bounded(model, log, goal, delta=0).value == storms_value(tmp_path, chain, held, formula, "max")


def test_a_black_box_can_be_seen_to_fail_a_safety_goal_but_not_to_keep_it():
    model, goal, short = ltlcert.model_from_table(door()), "ltl { G [S = hall] }", ltlcert.Options(horizon=30)
    assert ltlcert.bounded(model, lambda _: "push", goal, delta=0.1, options=short).verdict == "fail"
    waiting = ltlcert.bounded(model, lambda _: "wait", goal, delta=0.1, options=short)
    assert waiting.verdict == "unknown" and "for ever" in waiting.reason


def test_a_count_keeps_its_counters_beside_a_formula():
    goal = f"ltl {{ {{exactly 40 of 100 ({HIT} else {MISS})}} & GF [S = room] & G !([S = room] & [A = wait]) }}"
    assert ltlcert.maximum(ltlcert.model_from_table(door()), goal).value == binomial(100, 40, Fraction(2, 5))


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("F<=3000 [S = room]", 1 - Fraction(3, 5) ** 3000),
        ("G<=2 [S = hall] & G [A = push]", Fraction(9, 25)),
        ("[A = push] U<=2 [S = room]", Fraction(16, 25)),
        ("X ([A = push] U<=2 [S = room])", 1 - Fraction(3, 5) ** 3),
        ("G F<=20 [S = room]", 1 - Fraction(3, 5) ** 20),
        ("FG ([S = hall] -> F<=20 [S = room]) & GF [S = hall]", 0),
        ("GF ([S = hall] & G<=20 [S = hall, A = push])", 1),
    ],
)
def test_bounded_operators(formula, value):
    assert ltlcert.maximum(ltlcert.model_from_table(door()), f"ltl {{ {formula} }}").value == value


def test_twenty_places_for_ever_in_either_direction():
    ring = {f"r{i}": {"stay": {f"r{i}": 1}, "go": {f"r{(i + 1) % 20}": 1}} for i in range(20)}
    model, goal = ltlcert.model_from_table(ring), f"ltl {{ {' & '.join(f'GF [S = {s}]' for s in ring)} }}"
    assert (ltlcert.maximum(model, goal).value, ltlcert.minimum(model, goal).value) == (1, 0)
    assert ltlcert.bounded(model, model, goal, delta=0).value == 1


def test_a_formula_that_explodes_is_stopped(monkeypatch):
    monkeypatch.setattr(translation, "SPOT_SECONDS", 0.5)
    goal = f"ltl {{ F ([S = room] & {'X ' * 40}[A = push] & G ([S = hall] U [A = wait])) }}"
    with pytest.raises(ltlcert.LimitError, match=re.escape("explodes: Spot was stopped after 0.5 s")):
        ltlcert.maximum(ltlcert.model_from_table(door()), goal)


def test_a_long_count_under_an_operator_is_refused():
    with pytest.raises(ltlcert.LimitError, match=r"too many states.*keeps its counters outside"):
        goal = f"ltl {{ GF {{exactly 40 of 100 ({HIT} else {MISS})}} }}"
        ltlcert.maximum(ltlcert.model_from_table(door()), goal, options=ltlcert.Options(max_states=10**5))


@pytest.mark.parametrize("waits", range(1, 4))
@pytest.mark.parametrize("steps", range(2, 7))
def test_a_part_whose_edges_meet_at_one_count_only_keeps_them_apart_at_the_others(steps, waits):
    """On x and on y the goal moves to the same state just when both of its options have as many steps left."""
    table = {state: {"go": dict.fromkeys(("s0", "x", "y"), Fraction(1, 3))} for state in ("s0", "x", "y")}
    no_y = "Next [S != y]"
    goal = f"repeat {steps} ({no_y}) | <Eventually [S = y] avoiding [S = x], repeat {waits} ({no_y})>"
    # Either no y comes within `steps`, or the first does, before any x, and no y follows it.
    no_ys = Fraction(2, 3) ** steps
    first_y_in_time = sum(Fraction(1, 3) ** position for position in range(1, steps + 1))
    expected = no_ys + first_y_in_time * Fraction(2, 3) ** waits
    model = ltlcert.model_from_table(table)
    assert ltlcert.maximum(model, f"ltl {{ {{{goal}}} & {{Next [true]}} }}").value == expected
