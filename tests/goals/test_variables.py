"""State variables in conditions."""

import itertools
import json
import operator
import re
from fractions import Fraction as F

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.text import goal_text
from tests.known import ROOT

VALUES = [
    {"x": x, "y": y, "fell": fell} for x, y, fell in itertools.product((-3, 0, 1, 100), (0, 2, 127), (False, True))
]


def model_of(valuations, **parts):
    """Each state is half as likely as the one before it, so that a probability tells a set of states."""
    count = len(valuations)
    chances = {n: F(2 ** (count - 1 - n), 2**count - 1) for n in range(count)}
    variables = {name: {n: values[name] for n, values in enumerate(valuations)} for name in valuations[0]}
    return ltlcert.model_from_table({n: {"go": chances} for n in range(count)}, variables=variables, **parts)


def holding(model, condition):
    count = model.state_count
    bits = ltlcert.maximum(model, f"Next [{condition}]").value * (2**count - 1)
    return [n for n in range(count) if int(bits) >> (count - 1 - n) & 1]


MODEL = model_of(VALUES)
RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
}
# Python reads these texts as the language does, once the numbers are fractions.
QUANTITIES = st.recursive(
    st.sampled_from(["x", "y", "0", "2", "100"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("({}) {} 3".format, inner, st.sampled_from(["/", "//"]))
        | st.builds("-({})".format, inner)
    ),
    max_leaves=5,
)


@pytest.mark.filterwarnings("ignore:.*can never hold")
@given(QUANTITIES, st.sampled_from(list(RELATIONS)), QUANTITIES)
def test_comparisons_are_exact_and_print_as_they_read(left, relation, right):
    def value(text, values):
        return eval(
            re.sub(r"\d+|[xy]", lambda word: f"F({values.get(word[0], word[0])})", text).replace(
                "// F(3)", "// F(3) * F(1)"
            )
        )

    condition = f"{left} {relation} {right}"
    expected = [
        n for n, valuation in enumerate(VALUES) if RELATIONS[relation](value(left, valuation), value(right, valuation))
    ]
    assert holding(MODEL, condition) == expected
    goal = parse_goal(f"[not {condition}]", MODEL)
    assert parse_goal(goal_text(goal), MODEL) is goal


@pytest.mark.parametrize(
    ("condition", "meaning"),
    [
        ("fell", lambda x, y, fell: fell),
        ("not fell and x < 1 or y > 2", lambda x, y, fell: (not fell and x < 1) or y > 2),
        ("fell = false, x in {0, 1}", lambda x, y, fell: not fell and x in (0, 1)),
        ("x * 0.1 <= 0.1", lambda x, y, fell: x <= 1),
        ("y * y * y > 2000000", lambda x, y, fell: y == 127),
        ("(x + 1) * 2 = y", lambda x, y, fell: (x, y) == (0, 2)),
    ],
)
def test_conditions(condition, meaning):
    assert holding(MODEL, condition) == [n for n, values in enumerate(VALUES) if meaning(**values)]


def test_a_variable_called_s_or_a_is_that_variable():
    model = model_of([{"s": 2, "a": 5}, {"s": 0, "a": 5}, {"s": 1, "a": 6}])
    found = [holding(model, condition) for condition in ("s = 1", "S = 1", "a = 5, A = go", "s in {0, 2}")]
    assert found == [[2], [1], [0, 1], [0, 1]]
    assert holding(MODEL, "s = 1, a = go") == [1]


def test_a_variable_called_S_needs_its_quotes():
    model = model_of([{"S": 1}, {"S": 0}])
    with pytest.raises(ltlcert.InputError, match='write "S" for the variable'):
        holding(model, "S = 1")
    assert (holding(model, '"S" = 1'), holding(model, "s = 1")) == ([0], [1])
    assert ltlcert.bounded(model, model, '<Next [s = 1], Next ["S" = 1]>', delta=0).value == F(2, 9)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("x", "compare it"),
        ("fell > 0", "Boolean"),
        ("fell + 1 = 2", "Boolean"),
        ("z = 1", 'unknown variable "z"'),
        ("S < 3", "only"),
        ("x == 1", 'write "=" once'),
        ("x / y > 1", "divides by zero"),
    ],
)
def test_mistakes_are_named(condition, words):
    with pytest.raises(ltlcert.InputError, match=words):
        holding(MODEL, condition)


def test_constants_and_parameters_stand_for_numbers(goal_file, tmp_path):
    ltlcert.save_model(model_of([{"x": 0}, {"x": 1}, {"x": 2}]), tmp_path / "v.json")
    outcome = ltlcert.check(goal_file("const K = 2 family f(k in 0..2) = Next [x + k != K]", "v.json"))
    assert [result.value for result in outcome.checks[0].results] == [F(6, 7), F(5, 7), F(3, 7)]
    with pytest.raises(ltlcert.InputError, match="both a variable"):
        ltlcert.check(goal_file("const x = 2 check max Next [x = 1]", "v.json"))


def test_a_numbered_state_is_shown_and_stored_with_its_values(goal_file, run_ltlcert, tmp_path):
    table = {0: {"go": {1: 1}, "wait": {0: 1}}, 1: {"go": {0: "1/2", 1: "1/2"}, "wait": {1: 1}}}
    variables = {"x": {0: 7, 1: 8}, "fell": {0: False, 1: True}}
    ltlcert.save_model(ltlcert.model_from_table(table, variables=variables), tmp_path / "v.json")
    (tmp_path / "idle.json").write_text('{"0": "wait", "1": "wait"}')
    goal_file("goal g = Next [x = 8] check max g check bounded g delta 0", "v.json")
    shown = run_ltlcert("check", "g.goals", "--agent", "policy:idle.json", "--out", "out").stdout
    assert "state 0: x=7, fell=false" in shown
    first = {"0": {"x": 7, "fell": False}}
    assert json.loads((tmp_path / "out/results.json").read_text())["checks"][1]["valuations"] == first
    assert json.loads((tmp_path / "out/1-max.policy.json").read_text())["valuations"].items() >= first.items()
    run_ltlcert("export", "g.goals", "--goal", "g", "--output", "p.drn")
    header, start, *_ = (tmp_path / "p.states.csv").read_text(encoding="utf-8-sig").splitlines()
    assert header.endswith(",x,fell") and start.endswith(",7,false")
    ltlcert.certify(tmp_path / "v.json", f"planner:{tmp_path / 'v.json'}", trials=3, delta=0, out=tmp_path / "audit")
    assert '"x=7, fell=false"' in (tmp_path / "audit/certificate.csv").read_text()
    pytest.importorskip("matplotlib")
    assert "x=8, fell=true" in ltlcert.write_report(tmp_path / "audit").read_text(encoding="utf-8")


def test_a_policy_for_another_numbering_is_refused_if_the_variables_cannot_match_it():
    one, other = model_of([{"x": 0}, {"x": 1}, {"x": 1}]), model_of([{"x": 1}, {"x": 0}, {"x": 1}])
    with pytest.raises(ltlcert.InputError, match="do not tell the states apart"):
        ltlcert.bounded(other, ltlcert.optimal_policy(one, "Next [x = 1]"), "Next [x = 1]", delta=0)


def test_a_planners_states_are_matched_by_their_values():
    def numbered(start, low, high):
        table = {start: {"up": {high: 1}, "down": {low: 1}}} | {n: {"stay": {n: 1}} for n in (low, high)}
        return ltlcert.model_from_table(dict(sorted(table.items())), variables={"x": {start: 0, low: -1, high: 1}})

    world, belief = (numbered(0, *ends) for ends in ((1, 2), (2, 1)))
    assert ltlcert.bounded(world, belief, "Next [x = 1]", delta=0).value == 1


@pytest.mark.parametrize("suffix", ["prism", "jani"])
@pytest.mark.parametrize("world", ["gym:FrozenLake-v1", ROOT / "models" / "maze.maze"], ids=["numbered", "named"])
def test_a_planner_that_believes_a_converted_copy_is_optimal(tmp_path, world, suffix):
    pytest.importorskip("gymnasium")
    copy = tmp_path / f"copy.{suffix}"
    with pytest.warns(ltlcert.LtlcertWarning) as caught:
        model = ltlcert.convert(world, copy)
    assert any("numbers the states anew" in str(warning.message) for warning in caught)
    model = model.restarting()
    assert ltlcert.certify(model, ltlcert.load_model(copy), trials=9, delta=0, restart=True).share == 1


def test_a_boolean_constant_of_the_model_is_a_condition(tmp_path):
    (tmp_path / "m.prism").write_text("const bool B; module m x : bool; [] true -> true; endmodule")
    models = [ltlcert.load_model(tmp_path / "m.prism", {"B": truth}) for truth in (True, False)]
    assert [ltlcert.minimum(model, "[B]").value for model in models] == [1, 0]


def test_an_amplified_goal_loads_where_variables_are_called_S_and_A(goal_file, tmp_path):
    variables = {"S": {"hall": 0, "room": 1}, "A": {"hall": 0, "room": 0}}
    table = {"hall": {"push": {"room": "1/2", "hall": "1/2"}, "wait": {"room": "1/4", "hall": "3/4"}}}
    model = ltlcert.model_from_table(table | {"room": {"wait": {"hall": 1}}}, variables=variables)
    ltlcert.save_model(model, tmp_path / "m.json")
    path = goal_file('check amplified Next ["S" = 1, a = wait] delta 0.6', "m.json")
    ltlcert.check(path, agent=lambda _: "wait", repeatable=True, out=tmp_path / "out")
    assert ltlcert.check(tmp_path / "out/1-amplified.goals").checks[0].results[0].value == F(1, 4)


def test_an_agent_is_told_the_values():
    seen = []
    ltlcert.bounded(MODEL, lambda request: seen.append(request) or "go", "Next [x > 0]", delta=0)
    assert (seen[0]["variables"], seen[0]["goal"]) == (VALUES[0], "Next [x > 0]")
