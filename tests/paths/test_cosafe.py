"""Steps and rewards of co-safe formulas, against formula progression with brute force over policies."""

import itertools
import math
import random
from fractions import Fraction

import pytest

import ltlcert
from tests import oracle, reward_oracle
from tests.engine.test_rewards import SOUND, assert_is
from tests.paths import formulas

MOST_POLICIES = 200
MOSTLY_COSAFE = (*"XXXFFFF&&&||UUM!G", "->", "<->", "window")
LINE = {f"s{i}": {"go": {f"s{min(i + 1, 5)}": 1}} for i in range(6)}


def product(table, letters, costs, formula, step=None, memory=None):
    """As `reward_oracle.product`, with what the formula still owes in place of the goal's open sequences."""
    root, graph = (formulas.owing(formula), "s0", memory), {}
    pending = [root]
    while pending:
        if (node := pending.pop()) != oracle.WON and node not in graph:
            owed, state = formulas.progressed(node[0], letters[node[1]]), node[1]
            if owed in (formulas.TRUE, formulas.FALSE):
                graph[node] = [(0, {oracle.WON: Fraction(1)} if owed else {})]
                continue
            moves = [step(node[2], state)] if step else [(action, None) for action in table[state]]
            graph[node] = [
                (costs[state][action], {(owed, to, after): p for to, p in table[state][action].items()})
                for action, after in moves
            ]
            pending += [successor for _, row in graph[node] for successor in row]
    return root, graph


def check_case(seed):
    """Returns the value, or None if the case is of no use."""
    rng = random.Random(seed)
    table, labels = formulas.random_table(rng, rng.randint(2, 4))
    formula, maximize = formulas.random_formula(rng, rng.randint(1, 3), MOSTLY_COSAFE), rng.random() < 0.4
    formula = rng.choice([formula, ("F", None, formula), ("F", None, ("&", None, "c", ("X", None, formula)))])
    costs = {state: {action: rng.choice([0, 1, 2, 5]) for action in offers} for state, offers in table.items()}
    model, letters = (
        ltlcert.model_from_table(table, labels=labels, rewards={"cost": costs}),
        formulas.letters_of(table, labels),
    )
    asked = model, "cost", formulas.goal_text(formula)
    try:
        results = [ltlcert.expected_reward(*asked, maximize=maximize, options=o) for o in (ltlcert.Options(), SOUND)]
    except ltlcert.InputError as error:
        assert "co-safe" in str(error) and any(sign in asked[2] for sign in "!G>")
        return None
    root, graph = product(table, letters, costs, formula)
    policies = list(itertools.islice(reward_oracle.policies(root, graph), MOST_POLICIES + 1))
    if len(policies) > MOST_POLICIES:
        return None
    expected = (max if maximize else min)(reward_oracle.expected(root, policy) for policy in policies)
    assert results[0].value == expected, (seed, asked[2])
    assert_is(results[1], expected)
    if expected < math.inf:
        root, chain = product(table, letters, costs, formula, *oracle.stored_policy(results[0].policy.to_json(), table))
        assert reward_oracle.expected(root, {node: rows[0] for node, rows in chain.items()}) == expected
    return expected


@pytest.mark.filterwarnings("ignore")
def test_values_and_policies_match_progression(quick_spot):
    values = list(map(check_case, range(70)))
    assert sum(0 < value < math.inf for value in values if value is not None) >= 15


@pytest.mark.parametrize(
    ("formula", "steps"),
    [
        ("true", 0),
        ("F odd | F !odd", 0),
        ("X true", 1),
        ("!X false", 1),
        ("!X true", math.inf),
        ("X odd | X !odd", 1),
        ("X odd <-> X odd", 1),
        ("X X (odd | !odd)", 2),
        ("(X X true) U [S = s2]", 3),
        ("F (odd & X X true)", 3),
        ("F (odd & {<Next [true], Next [true]>})", 3),
        ("G<=3 true", 3),
        ("G<=2 (odd -> X !odd)", 2),
        ("!(true U<=4 [S = s5])", 4),
        ("!([S != s3] W [S = s4])", 3),
        ("F [S = s4] & F odd", 4),
    ],
)
def test_every_next_step_is_taken_even_if_it_cannot_fail(quick_spot, formula, steps):
    line = ltlcert.model_from_table(LINE, labels={"odd": ["s1", "s3", "s5"]})
    assert ltlcert.expected_steps(line, f"ltl {{ {formula} }}").value == steps


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("F G odd", r"co-safe formula, and ltl \{ G \[odd\] \} can hold without"),
        ("F odd -> X odd", r"co-safe formula, and ltl \{ !\(F \[odd\]\) \}"),
        ("odd W X odd", "co-safe"),
        ("!{Next [odd]}", "negates a goal"),
    ],
)
def test_other_formulas_are_refused_with_the_part_at_fault(formula, cause):
    with pytest.raises(ltlcert.InputError, match=cause):
        ltlcert.expected_steps(ltlcert.model_from_table(LINE, labels={"odd": ["s1"]}), f"ltl {{ {formula} }}")


@pytest.fixture
def two_heads(tmp_path):
    """Two heads in a row take 6 tosses of a fair coin. The automaton has a cycle, since tails start it anew."""
    toss = {"toss": {"heads": "1/2", "tails": "1/2"}}
    coin = ltlcert.model_from_table({"tails": toss, "heads": toss}, labels={"up": ["heads"]})
    ltlcert.save_model(coin, tmp_path / "coin.json")
    lines = 'model "coin.json"', "goal twice = ltl { F (up & X (up & X true)) }", "check min steps to twice <= 6"
    (tmp_path / "coin.goals").write_text("\n".join(lines))
    return coin, tmp_path / "coin.goals"


def test_a_stored_policy_knows_when_the_formula_is_met(two_heads, tmp_path):
    coin, goals = two_heads
    (result,) = ltlcert.check(goals, out=tmp_path / "out").checks[0].results
    assert result.value == 6 + 1 and result.run.stem[::2][:3] == ("tails", "heads", "heads") and result.run.decided == 3
    controller, statuses = ltlcert.load_policy(tmp_path / "out" / "1-steps.policy.json").controller(coin), []
    for state in ("tails", "heads", "tails", "heads", "heads", "tails"):
        controller.act(state)
        statuses.append(controller.status)
    assert statuses == ["open"] * 5 + ["met"]


def test_storm_finds_the_same_steps_in_the_exported_product(two_heads, tmp_path):
    storm = pytest.importorskip("stormpy")
    ltlcert.export(two_heads[1], "twice", tmp_path / "product.drn")
    product = storm.build_model_from_drn[storm.Rational](str(tmp_path / "product.drn"))
    (query,) = storm.parse_properties('R{"steps"}min=? [F "goal"]')
    assert str(storm.model_checking(product, query).get_value(product.initial_states[0])) == "7"
