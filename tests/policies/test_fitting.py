"""A policy on another model than the one that it was made for."""

import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from tests import oracle
from tests.policies.test_quickest import kept
from tests.strategies import examples, problems

WALK = """mdp
const double slip;
module walker
  x : [0..3]; state : [0..1];
  [rest] true -> true;
  [go] x<3 & state=0 -> slip : (state'=1) + 1-slip : (x'=x+1);
  [rise] state=1 -> 0.5 : (state'=0) + 0.5 : (state'=0) & (x'=0);
endmodule
"""


def numbered(table, order):
    """The table with states numbered in this order, and a variable that says which is which."""
    number = {state: order.index(state) for state in table}
    rows = {number[s]: {a: {number[t]: p for t, p in row.items()} for a, row in table[s].items()} for s in order}
    labels = {state: [number[state]] for state in table}
    variables = {"x": {number[state]: int(state[1:]) for state in table}}
    return ltlcert.model_from_table(rows, initial=str(number["s0"]), labels=labels, variables=variables)


@examples(40)
@given(problems(), st.data())
def test_numbered_states_are_matched_by_their_variables(problem, data):
    table, goal = problem
    document = ltlcert.optimal_policy(ltlcert.model_from_table(table), oracle.text(goal)).to_json()
    made, other = (data.draw(st.permutations(list(table))) for _ in range(2))
    renamed = {state: str(made.index(state)) for state in table}
    document["tables"] = [{renamed[s]: line for s, line in lines.items()} for lines in document["tables"]]
    document["valuations"] = {number: {"x": int(state[1:])} for state, number in renamed.items()}
    del document["monitor"]
    controller = ltlcert.load_policy(document).controller(numbered(table, other))

    def step(memory, state):
        controller._memory = memory
        return controller.act(other.index(state)), controller._memory

    assert oracle.success(table, "s0", goal, step, controller._memory) == oracle.optimum(table, "s0", goal, True)


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_policy_made_with_slips_plays_without_them(tmp_path, suffix):
    (tmp_path / "walk.prism").write_text(WALK)
    slippery, dry = (ltlcert.load_model(tmp_path / "walk.prism", {"slip": slip}) for slip in ("0.1", "0"))
    assert dry.state_count < slippery.state_count
    kept(tmp_path, slippery, "Eventually [x = 3]")
    with warnings.catch_warnings(action="error"):
        result = ltlcert.bounded(
            dry, f"policy:{tmp_path}/out/1-max.policy.{suffix}", "Eventually [x = 3] within 3", delta=0
        )
    assert result.value == 1


def test_a_policy_made_without_slips_warns_of_the_states_that_it_lacks(tmp_path):
    (tmp_path / "walk.prism").write_text(WALK)
    slippery, dry = (ltlcert.load_model(tmp_path / "walk.prism", {"slip": slip}) for slip in ("0.1", "0"))
    policy = ltlcert.load_policy(json.loads(json.dumps(ltlcert.optimal_policy(dry, "Eventually [x = 3]").to_json())))
    with pytest.warns(ltlcert.LtlcertWarning, match="where the policy has no action"):
        result = ltlcert.bounded(slippery, policy, "Eventually [x = 3]", delta=0)
    # After a slip it rests for ever.
    assert float(result.value) == pytest.approx(0.9**3)


def corridor(names):
    return ltlcert.model_from_table({a: {"go": {b: 1}} for a, b in zip(names, [*names[1:], names[-1]], strict=True)})


def test_named_states_that_the_model_lacks_are_a_warning_and_bare_numbers_an_error():
    policy = ltlcert.optimal_policy(corridor("abcd"), "Eventually [S = b]")
    with pytest.warns(ltlcert.LtlcertWarning, match='lacks 2 states of the policy, such as "c"'):
        assert ltlcert.bounded(corridor("ab"), policy, "Eventually [S = b]", delta=0).value == 1
    with pytest.raises(ltlcert.InputError, match='unknown state "a"'):
        policy.controller(corridor("xb"))
    with pytest.raises(ltlcert.InputError, match='unknown state "2"'):
        ltlcert.optimal_policy(corridor("0123"), "Eventually [S = 1]").controller(corridor("01"))


def line_of_states(initial, name, goal=2):
    """`a` goes one on, and `b` two. States are numbered from the initial one, as a builder finds them."""
    number = {x: (x - initial) % 3 for x in range(3)}
    table = {
        number[x]: {"a": {number[(x + 1) % 3]: 1}, "b": {number[(x + 2) % 3]: 1}}
        for x in sorted(number, key=number.get)
    }
    return ltlcert.model_from_table(
        table, variables={name: {number[x]: x for x in number}}, labels={"goal": [number[goal]]}
    )


@pytest.mark.parametrize("name", ["state", "state_1", "Value", "next_memory"])
def test_a_variable_that_is_called_like_a_column_still_matches(tmp_path, name):
    kept(tmp_path, line_of_states(0, name), "Next [goal]")
    agent = f"policy:{tmp_path}/out/1-max.policy.csv"
    assert ltlcert.bounded(line_of_states(1, name), agent, "Next [goal]", delta=0).value == 1


def test_matching_by_number_for_want_of_variables_is_a_warning():
    with pytest.warns(ltlcert.LtlcertWarning, match="matched by number"):
        ltlcert.optimal_policy(line_of_states(0, "x"), "Next [goal]").controller(line_of_states(1, "z"))


def test_the_status_goes_by_the_labels_of_the_model_that_is_played():
    controller = ltlcert.optimal_policy(line_of_states(0, "x"), "Eventually [goal]").controller(
        line_of_states(0, "x", 1)
    )
    assert (controller.act(0), controller.act(2), controller.status) == ("b", "a", "open")
    controller.act(0, played="a")
    controller.act(1)
    assert controller.status == "met"


def test_the_policy_of_a_property_fits_the_whole_model(tmp_path):
    (tmp_path / "walk.prism").write_text(WALK)
    (tmp_path / "walk.props").write_text("Pmax=? [ F x=2 ]")
    outcome = ltlcert.check(tmp_path / "walk.props", model=tmp_path / "walk.prism", constants={"slip": "0.1"})
    whole = ltlcert.load_model(tmp_path / "walk.prism", {"slip": "0.1"})
    assert ltlcert.bounded(whole, outcome.checks[0].results[0].policy, "Eventually [x = 2]", delta=0).value == 1


@pytest.mark.parametrize("action", ["", "go"])
def test_a_choice_that_is_named_by_its_place_is_not_taken_for_another(tmp_path, action):
    (tmp_path / "m.prism").write_text(f"""const int fuel; module m x : [0..2];
        [{action}] x=0 & fuel>1 -> 0.5 : (x'=1) + 0.5 : (x'=2);
        [{action}] x=0 -> 0.9 : (x'=1) + 0.1 : (x'=2);
        [{action}] x=0 -> (x'=2); endmodule""")
    low, high, higher = (ltlcert.load_model(tmp_path / "m.prism", {"fuel": fuel}) for fuel in (1, 2, 3))
    policy = ltlcert.optimal_policy(high, "Eventually [x = 1]")
    for agent in (policy, ltlcert.load_policy(json.loads(json.dumps(policy.to_json()))), high):
        assert str(ltlcert.bounded(higher, agent, "Eventually [x = 1]", delta=0).value) == "9/10"
        with pytest.raises(ltlcert.InputError, match="has 2 choices here and 3 in the p"):
            ltlcert.bounded(low, agent, "Eventually [x = 1]", delta=0)
