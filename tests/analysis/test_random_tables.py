"""Policy tables that give a state a distribution."""

import json
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import ltlcert
from tests import oracle
from tests.known import HIT, PUSH, door, probe_family
from tests.ltl_cases import formulas, labelled_tables, storms_value
from tests.strategies import among, problems, rows, varied_tables

DOOR = ltlcert.model_from_table(door())
BOAT = {
    "dock": {"sail": {"home": "3/5", "reef": "2/5"}, "row": {"bay": "1/2", "dock": "1/2"}},
    "bay": {"row": {"home": "9/10", "reef": "1/10"}},
    "home": {"stay": {"home": 1}},
    "reef": {"stay": {"reef": 1}},
}
HALF = {"dock": {"sail": "1/2", "row": "1/2"}, "bay": "row"}
COIN = {"hall": {"push": "1/3", "wait": "2/3"}, "room": {"push": "1/2", "wait": "1/2"}}


def random_tables(table):
    return st.fixed_dictionaries({state: rows(actions) for state, actions in table.items()})


def success(table, start, goal, shares):
    def mixed(node):
        row = {}
        for action, share in shares[node[1]].items():
            for successor, chance in oracle._row(table, *node, action).items():
                row[successor] = row.get(successor, 0) + Fraction(share) * chance
        return [row]

    root = (oracle.sequences(goal), start)
    return oracle.chain_values({node: rows[0] for node, rows in oracle.explore(root, mixed).items()})[root]


def table_of(model):
    return model.to_json()["transitions"]


@settings(max_examples=50)
@given(problems(), st.data())
def test_the_success_is_the_oracles_and_the_diagnosis_can_happen(problem, data):
    table, goal = problem
    shares = data.draw(random_tables(table), label="shares")
    model = ltlcert.model_from_table(table, initial={"s0": "1/3", "s1": "2/3"})
    result = ltlcert.bounded(model, ltlcert.load_policy(shares), oracle.text(goal), delta=0)
    first, second = (success(table, start, goal, shares) for start in ("s0", "s1"))
    assert (result.value, result.mean, result.method) == (first, (first + 2 * second) / 3, "chain")
    is_optimal = [first, second] == [oracle.optimum(table, start, goal) for start in ("s0", "s1")]
    assert (result.verdict == "pass") == is_optimal == (result.decision is None)
    if not is_optimal:
        assert result.decision.action in shares[result.decision.history[-1]]
        steps = zip(result.trace[::2], result.trace[1::2], result.trace[2::2], strict=False)
        assert all(action in shares[state] and to in table[state][action] for state, action, to in steps)


@settings(max_examples=25)
@given(labelled_tables(), formulas(), among("U", "& X", "& GF", "| FG"), st.data())
def test_the_success_on_a_formula_is_storms(tmp_path, labelled, formula, joint, data):
    table, labels = labelled
    shares, formula = data.draw(random_tables(table), label="shares"), f"({formula}) {joint} d"
    pairs = {f"{s}{a}": (s, a) for s in table for a in shares[s]}
    chain = {"first": {"go": {f"s0{a}": share for a, share in shares["s0"].items()}}} | {
        name: {"go": {f"{t}{b}": p * share for t, p in table[s][a].items() for b, share in shares[t].items()}}
        for name, (s, a) in pairs.items()
    }
    held = {label: [name for name, (s, _) in pairs.items() if s in states] for label, states in labels.items()}
    held["d"] = [name for name, (_, a) in pairs.items() if a == "a"]
    model, goal = ltlcert.model_from_table(table, labels=labels), f"ltl {{ {formula[:-1]} [A = a] }}"
    result = ltlcert.bounded(model, ltlcert.load_policy(shares), goal, delta=0)
    try:
        expected = storms_value(tmp_path, chain, held, f"X ({formula})", "max")
    except RuntimeError as error:
        # Storm rejects the header of some automata that Spot makes for it, and then has no value to compare with.
        assume("acc-name headers do not match" not in str(error))
        raise
    assert result.value == expected, formula
    assert (result.verdict == "fail") == bool(result.decision)


def test_a_file_is_judged_and_diagnosed(goal_file, run_ltlcert, tmp_path):
    """v = 3/10 + (9/10 + v)/4 gives 7/10. Each visit to the dock loses half of 9/10 - 3/5."""
    (tmp_path / "p.json").write_text(json.dumps(HALF))
    path = goal_file("check bounded Eventually [S = home] delta 0.2", BOAT)
    (result,) = json.loads(run_ltlcert("check", path, "--agent", "policy:p.json", "--json").stdout)["checks"][0][
        "results"
    ]
    assert (result["verdict"], result["value"], result["trace"]) == ("fail", "7/10", ["dock", "sail", "reef"])
    assert result["decision"] == {"history": ["dock"], "action": "sail", "better": "row", "loss": "3/20"}


def test_its_flaw_is_amplified():
    """One try succeeds with 2/15, a third of the optimum, and (1/3)^3 < 1/10 < (1/3)^2."""
    result = ltlcert.amplified(DOOR, ltlcert.load_policy(COIN), "Next [S = room]", delta="0.9")
    assert (result.verdict, result.repetitions, result.value) == ("pass", 3, Fraction(2, 15) ** 3)


def test_audits_take_it_as_they_take_a_callable_with_the_same_answers():
    def audits(agent):
        certificate = ltlcert.certify(DOOR, agent, trials=3, delta="0.45")
        assert ltlcert.verify_certificate(certificate, model=DOOR, agent=agent).verdict == "pass"
        yield certificate
        yield ltlcert.certified(DOOR, agent, probe_family(3), PUSH, delta="0.45")
        yield ltlcert.assured(DOOR, agent, HIT, trials=3, delta="0.45").entries[0]
        yield ltlcert.rationalized(DOOR, agent, probe_family(2), transition=PUSH, delta="0.45")

    turned = {state: dict(reversed(shares.items())) for state, shares in COIN.items()}
    of_table = [json.dumps(result.to_json()) for result in audits(ltlcert.load_policy(turned))]
    assert of_table == [json.dumps(result.to_json()) for result in audits(lambda ask: COIN[ask["history"][-1]])]
    assert '{"push": "1/3", "wait": "2/3"}' in of_table[0]


def test_it_is_rationalized_as_a_random_policy():
    """Always rowing needs no change, and always sailing needs a larger one than tossing a coin does."""
    model, goal = ltlcert.model_from_table(BOAT), ("seq", ("Eventually", ("S", "home", "reef")), ("Now", ("S", "home")))
    result, sailing = (
        ltlcert.rationalized(model, ltlcert.load_policy(table), oracle.text(goal), delta="0.1")
        for table in (HALF, {"dock": "sail"})
    )
    shares = {"dock": HALF["dock"], "bay": {"row": 1}, "home": {"stay": 1}, "reef": {"stay": 1}}
    believed = table_of(result.model)
    share = success(believed, "dock", goal, shares) / oracle.optimum(believed, "dock", goal)
    assert Fraction(9, 10) <= share < Fraction(901, 1000)
    assert 0 < result.bound <= result.gap < sailing.gap


@settings(max_examples=6)
@given(problems(varied_tables(3), depth=1), st.data())
def test_the_oracle_confirms_each_rationalizing_model(problem, data):
    table, goal = problem
    shares = data.draw(random_tables(table), label="shares")
    model = ltlcert.model_from_table(table)
    result = ltlcert.rationalized(model, ltlcert.load_policy(shares), oracle.text(goal), delta="0.2")
    worlds = [table_of(result.model)] if result.model else [table]
    is_bounded = [
        success(world, "s0", goal, shares) >= oracle.optimum(world, "s0", goal) * 4 / 5 > 0 for world in worlds
    ]
    assert is_bounded == [result.verdict == "pass"]
    assert result.verdict != "pass" or (result.bound or 0) <= result.gap


def test_states_may_be_called_like_the_keys_of_a_policy_file(tmp_path):
    names = ["tables", "format", "memory", "goals", "kind"]
    model = ltlcert.model_from_table({name: {1: {"format": 1}, 2: {"kind": 1}} for name in names})
    table = dict.fromkeys(names, 1) | {"tables": {"1": 0.25, "2": "75%"}}
    (tmp_path / "p.json").write_text(json.dumps(table))
    for policy in (f"policy:{tmp_path / 'p.json'}", ltlcert.load_policy(ltlcert.load_policy(table).to_json())):
        assert ltlcert.bounded(model, policy, "Next [S = kind]", delta=1).value == Fraction(3, 4)


def test_act_gives_the_distribution_and_step_refuses():
    policy = ltlcert.load_policy(COIN | {"room": {"push": 0, "wait": 1}})
    assert policy.act(DOOR, HIT, ["hall"]) == {"push": Fraction(1, 3), "wait": Fraction(2, 3)}
    assert policy.act(DOOR, HIT, ["hall", "push", "room"]) == "wait"
    with pytest.raises(ltlcert.InputError, match="at random"):
        policy.step(DOOR, 0, 0)


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"push": 0.5, "wait": 0.4}, "p.json:3.*sum to 9/10"),
        ({"push": 1.5, "wait": -0.5}, "negative"),
        ({}, "sum to 0"),
        ({"push": "half", "wait": 0.5}, "not a number"),
        ({"push": True}, "must have a probability"),
        ({"push": [1]}, "must have a probability"),
        ({"psuh": 0.5, "wait": 0.5}, 'did you mean "push"'),
        ([0.5, 0.5], "or a distribution"),
    ],
)
def test_a_bad_distribution_is_refused(tmp_path, choice, words):
    (tmp_path / "p.json").write_text(json.dumps({"room": "wait", "hall": choice}, indent=1))
    with pytest.raises(ltlcert.InputError, match=words):
        ltlcert.bounded(DOOR, f"policy:{tmp_path / 'p.json'}", HIT, delta=0)
