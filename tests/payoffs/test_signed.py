"""Negative rewards, to a goal and in total: against brute force over policies, derivations and Storm."""

import base64
import json
import math
import random
import re
from fractions import Fraction

import pytest

import ltlcert
from ltlcert.base.errors import NoValue
from ltlcert.checking.payoffs.optimum import payoff_values
from ltlcert.checking.payoffs.payoff import Total
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import goal_values
from tests import oracle, reward_oracle
from tests.oracle import WON
from tests.payoffs import signed_oracle

EXACT, SOUND = ltlcert.Options(), ltlcert.Options(engine="sound")
ENGINES = pytest.mark.parametrize("options", [EXACT, SOUND], ids=["exact", "sound"])
SEEDS = range(25)
ONE, HALF = Fraction(1), Fraction(1, 2)


def random_problem(rng, size):
    """Most rows are sure, so chains are often periodic. Rewards that follow a potential make loops of gain 0."""
    states = [f"s{number}" for number in range(size)]
    potential = {state: rng.choice([0, 1, 2]) * rng.randrange(2) for state in states}
    extras = rng.choice([[0, 0, 0, -1, -2], [0, 0, 1, 2], [0, 0, -1, 1], [0, -3, -1, 1], [0, 0, 3, -1], [0]])
    is_shaped, table, rewards = rng.random() < 0.5 or extras == [0], {}, {}
    for place, state in enumerate(states):
        table[state], rewards[state] = {}, {}
        for action in "ab"[: rng.choice([1, 2, 2])]:
            chances = rng.choice([[ONE], [ONE], [HALF, HALF], [Fraction(1, 3), Fraction(2, 3)]])
            onward = states[min(place, size - 2) :] if rng.random() < 0.4 else states
            row = table[state][action] = dict(zip(rng.sample(onward, len(chances)), chances, strict=True))
            rise = sum(chance * potential[successor] for successor, chance in row.items()) - potential[state]
            rewards[state][action] = rng.choice(extras) + is_shaped * rise
    # A reward is signed even if no run can earn the negative one.
    return table | {"apart": {"a": {"apart": ONE}}}, rewards | {"apart": {"a": -1}}


def model_of(table, rewards, initial=None):
    return ltlcert.model_from_table(table, rewards={"r": rewards}, initial=initial)


def assert_encloses(found, expected):
    value, lower, upper = found
    if math.isinf(expected):
        assert (value, lower, upper) in [(None, expected, expected), (expected, None, None)]
    else:
        assert value in (None, expected) and lower <= expected <= upper
        assert upper - lower <= 1e-6 * max(upper, -lower)


def numbers_of(result):
    return result.value, result.lower, result.upper


def to_goal(model, goal, maximize, options):
    goals = {"": parse_goal(goal, model)}
    return list(goal_values(model, goals, Objective(maximize, model.rewards["r"]), options)[""].values)


def graph_of(table, rewards, sign):
    return {state: [(sign * rewards[state][a], row) for a, row in rows.items()] for state, rows in table.items()}


def played(table, rewards, goal, document):
    """What a stored policy earns from s0."""
    stored = oracle.stored_policy(document, table)
    root, chain = reward_oracle.product(table, "s0", goal, lambda state, action: rewards[state][action], *stored)
    return signed_oracle.total({node: rows[0] for node, rows in chain.items()}, root)


@pytest.mark.parametrize("maximize", [True, False])
def test_values_from_every_state_match_brute_force(maximize):
    sign, kinds = 1 if maximize else -1, set()
    for seed in SEEDS:
        table, rewards = random_problem(random.Random(seed), 5)
        best = signed_oracle.maxima_to_goal(graph_of(table, rewards, sign) | {"s4": [(0, {WON: ONE})]})
        kinds |= {value if math.isinf(value) else (value > 0) - (value < 0) for value in best.values()}
        for options in (EXACT, SOUND):
            found = to_goal(model_of(table, rewards, list(table)), "Eventually [S = s4]", maximize, options)
            for state, value in zip(table, found, strict=True):
                assert_encloses(value, sign * best[state])
    assert kinds == {-math.inf, -1, 0, 1, math.inf}


def test_layered_goals_and_their_policies_match_brute_force():
    for seed in SEEDS:
        rng = random.Random(seed)
        (table, rewards), sign = random_problem(rng, 3), rng.choice([1, -1])
        first, then = (("S", state) for state in rng.sample(["s0", "s1", "s2"], 2))
        goal = ("seq", ("Eventually", first), (rng.choice(["Eventually", "Eventually", "Next"]), then))
        root, graph = reward_oracle.product(table, "s0", goal, lambda s, a, r=rewards, k=sign: k * r[s][a])
        expected = sign * signed_oracle.maxima_to_goal(graph)[root]
        for options in (EXACT, SOUND):
            model = model_of(table, rewards)
            result = ltlcert.expected_reward(model, "r", oracle.text(goal), maximize=sign > 0, options=options)
            assert_encloses(numbers_of(result), expected)
            earned = played(table, rewards, goal, result.policy.to_json())
            if math.isinf(expected):
                assert math.isinf(earned) == (sign * expected < 0)
            else:
                assert_encloses(numbers_of(result), earned)


def test_totals_and_their_policies_match_brute_force():
    kinds = set()
    for seed in SEEDS:
        rng = random.Random(seed)
        (table, rewards), sign = random_problem(rng, 4), rng.choice([1, -1])
        graph, model = graph_of(table, rewards, sign), model_of(table, rewards)
        best = signed_oracle.maxima_for_ever(graph, ["s0"])["s0"]
        kinds.add(best if best is None or math.isinf(best) else "finite")
        for options in (EXACT, SOUND):
            terms = model, Total(), Objective(sign > 0, model.rewards["r"]), options
            if best is None:
                with pytest.raises(NoValue):
                    payoff_values(*terms)
                continue
            values, policy = payoff_values(*terms)
            assert_encloses(values[0], sign * best)
            step, memory = oracle.stored_policy(policy().to_json(), table)
            chosen = {state: graph[state][list(table[state]).index(step(memory, state)[0])] for state in table}
            assert_encloses(values[0], sign * signed_oracle.total_for_ever(chosen, "s0"))
    assert kinds == {None, "finite", math.inf, -math.inf}


def ring(rng, size, reach, potential):
    """A large SCC whose costs are positive, plus the fall of a potential, so that no loop has a negative gain."""
    table, costs = {"goal": {"a": {"goal": 1}}}, {}
    for state in range(size):
        table[f"s{state}"], costs[f"s{state}"] = {}, {}
        for action in "ab":
            near = sorted({(state + rng.randint(-reach, reach)) % size for _ in range(2)} | {(state + 1) % size})
            row = {f"s{other}": Fraction(1, len(near)) for other in near}
            row = {"goal": HALF, f"s{near[0]}": HALF} if (state, action) == (size // 2, "a") else row
            table[f"s{state}"][action] = row
            rise = sum(chance * potential[successor] for successor, chance in row.items()) - potential[f"s{state}"]
            costs[f"s{state}"][action] = rng.choice([0, 0, 1, 2]), rise
    return table, costs


@pytest.mark.parametrize(("size", "reach"), [(12, 3), (60, 30), (120, 2)])
@pytest.mark.parametrize("has_costs", [1, 0], ids=["costs", "gain 0"])
def test_a_potential_only_shifts_the_values_of_a_large_component(size, reach, has_costs):
    rng = random.Random(size)
    potential = {f"s{state}": rng.randint(-50, 400) for state in range(size)} | {"goal": 0}
    table, pairs = ring(rng, size, reach, potential)

    def least(shaping, options):
        costs = {s: {a: has_costs * c + shaping * rise for a, (c, rise) in row.items()} for s, row in pairs.items()}
        return to_goal(model_of(table, costs, list(table)), "Eventually [S = goal]", False, options)

    plain = least(0, EXACT)
    for options in (EXACT, SOUND):
        for state, before, after in zip(table, plain, least(1, options), strict=True):
            assert_encloses(after, before.value - potential[state])


@pytest.mark.parametrize("maximize", [True, False])
def test_storm_agrees_where_every_policy_arrives(tmp_path, maximize):
    stormpy = pytest.importorskip("stormpy")
    rng, states = random.Random(maximize), [f"s{number}" for number in range(40)]
    leaving = Fraction(1, 10)

    def row():
        return dict.fromkeys(rng.sample(states, 3), (1 - leaving) / 3) | {"end": leaving}

    table = {state: {"a": row(), "b": row()} for state in states} | {"end": {"a": {"end": 1}}}
    rewards = {state: {action: rng.randint(-5, 5) for action in "ab"} for state in states}
    model = ltlcert.model_from_table(table, rewards={"r": rewards}, labels={"goal": ["end"]})
    ltlcert.save_model(model, tmp_path / "m.drn")
    theirs = stormpy.build_model_from_drn[stormpy.Rational](str(tmp_path / "m.drn"))
    (query,) = stormpy.parse_properties(f'R{{"r"}}{"max" if maximize else "min"}=? [F "goal"]')
    expected = Fraction(str(stormpy.model_checking(theirs, query).get_value(theirs.initial_states[0])))
    exact, sound = (to_goal(model, "Eventually [goal]", maximize, options)[0] for options in (EXACT, SOUND))
    assert exact.value == expected and sound.value is None
    assert_encloses(sound, expected)


def coin_chain(step, prize):
    """Five steps on average, and then one for the prize."""
    table = {"try": {"a": {"try": "4/5", "won": "1/5"}}, "won": {"a": {"end": 1}}, "end": {"a": {"end": 1}}}
    return model_of(table, {"try": step, "won": prize})


@ENGINES
@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize("prize", [0, 20, 15, 15 + Fraction(1, 10**5), 15 - Fraction(1, 10**30), 10**200])
def test_precision_is_relative_to_what_is_left_after_cancelling(options, maximize, prize):
    assert_encloses(to_goal(coin_chain(-3, prize), "Eventually [S = end]", maximize, options)[0], prize - 15)


@ENGINES
@pytest.mark.parametrize("goal", ["ltl { F [S = won] & F [S = end] }", "Eventually [S = end]"])
def test_a_formula_counts_up_to_its_good_prefix(options, goal):
    assert_encloses(numbers_of(ltlcert.expected_reward(coin_chain(-3, 20), "r", goal, options=options)), 5)


@ENGINES
def test_the_automaton_may_have_a_cycle(options):
    # Two heads in a row take 6 tosses on average, and the run shows 3 heads, of which the last earns nothing.
    toss = {"toss": {"heads": HALF, "tails": HALF}}
    model = model_of({"tails": toss, "heads": toss}, {"heads": 5, "tails": -1})
    result = ltlcert.expected_reward(model, "r", "ltl { F ([S = heads] & X [S = heads]) }", options=options)
    assert_encloses(numbers_of(result), 2 * 5 - 4)


# From `fork`, `left` gains 1 a round, and `trap` never arrives.
FORK = {
    "fork": {"go": {"end": 1}},
    "left": {"stay": {"left": 1}, "go": {"end": 1}},
    "trap": {"stay": {"trap": 1}},
    "end": {"stay": {"end": 1}},
}
FORK_REWARDS = {"fork": {"go": "-5/2"}, "left": {"stay": 1}}


@pytest.mark.parametrize(
    ("start", "check", "verdict", "value", "words"),
    [
        ("fork", "max >= -5/2", "pass", "-5/2", "-5/2 = -2.5"),
        ("fork", "max > -5/2", "fail", "-5/2", "run of the optimal policy that meets it: fork -go-> end"),
        ("fork", "min <= 0", "pass", "-5/2", "-5/2"),
        ("left", "max <= 9", "fail", "inf", "inf: a policy can earn any amount in a loop"),
        ("trap", "max <= -9", "pass", "-inf", "-inf: every policy may miss the goal"),
        ("trap", "max >= -9", "fail", "-inf", "no policy can meet it from the initial state trap"),
        ("trap", "min >= -9", "pass", "inf", "inf: every policy may miss the goal"),
    ],
)
def test_verdicts_and_their_words(call_ltlcert, goal_file, tmp_path, start, check, verdict, value, words):
    ltlcert.save_model(model_of(FORK, FORK_REWARDS, start), tmp_path / "m.json")
    direction, bound = check.split(" ", 1)
    file = goal_file(f'check {direction} reward "r" to Eventually [S = end] {bound}', "m.json")
    assert words in call_ltlcert("check", file).stdout
    (result,) = json.loads(call_ltlcert("check", file, "--json").stdout)["checks"][0]["results"]
    assert (result["verdict"], result["value"], result["signed"]) == (verdict, value, True)


@pytest.mark.parametrize(
    ("starts", "ends", "mean"),
    [
        (["fork", "end"], ["-5/2", "0"], "-5/4"),
        (["fork", "trap"], ["-inf", "-5/2"], "-inf"),
        (["left", "fork"], ["-5/2", "inf"], "inf"),
        (["trap", "left"], ["-inf", "inf"], None),
    ],
)
def test_the_range_and_the_mean_over_initial_states(starts, ends, mean):
    model = model_of(FORK, FORK_REWARDS, dict.fromkeys(starts, HALF))
    document = ltlcert.expected_reward(model, "r", "Eventually [S = end]", maximize=True).to_json()
    assert (document["range"], document["mean"]) == (ends, mean)


def test_results_are_stored_read_back_and_drawn(tmp_path):
    pytest.importorskip("matplotlib")
    swing = {"up": {"go": {"down": 1}}, "down": {"go": {"up": 1}}}
    table = FORK | swing | {"fork": FORK["fork"] | {"side": {"left": 1}, "swing": {"up": 1}}}
    rewards = {"fork": {"go": "-5/2", "side": -1}, "up": 1, "down": -1}
    (tmp_path / "g.goals").write_text(
        "family reach(s in {end, trap, down}) = Eventually [S = s]\n"
        'check max reward "r" to reach >= -2\n'
        'check max reward "r" forever'
    )
    model, out = model_of(table, rewards), tmp_path / "out"
    family, total = ltlcert.check(tmp_path / "g.goals", model=model, out=out).checks
    assert [result.value for result in family.results] == [-1, -math.inf, 1]
    assert family.to_frame()["value_exact"].tolist() == ["-1", "-inf", "1"]
    assert (total.verdict, numbers_of(total.results[0])) == ("unknown", (None, None, None))
    assert ",fork,side,-1," in (out / "1-reward.policy.csv").read_text()
    page = ltlcert.write_report(out).read_text(encoding="utf-8")
    assert "-inf: every policy may miss the goal" in page and "the sum can oscillate for ever" in page
    charts = [base64.b64decode(text).decode() for text in re.findall(r"svg\+xml;base64,([\w+/=]+)", page)]
    assert any("minus infinity: fail" in chart for chart in charts)


def test_a_large_model_with_rewards_beyond_the_floats():
    """Each state but the last is left by a fair coin, for the next or the last. Only the first two earn."""
    size, huge = 1_100, 10**400
    table = {f"s{at}": {"a": {f"s{(at + 1) % size}": HALF, "end": HALF}} for at in range(size)}
    table["end"] = {"a": {"end": ONE}}
    model = ltlcert.model_from_table(table, rewards={"r": {"s0": huge, "s1": -huge}})
    assert ltlcert.total_reward(model, "r", options=SOUND).value == HALF * huge / (1 - HALF**size)


def test_a_mirrored_policy_has_negative_values(tmp_path):
    (tmp_path / "g.goals").write_text('check max reward "r" to Eventually [S = end]')
    ltlcert.check(tmp_path / "g.goals", model=coin_chain(-3, 0), out=tmp_path / "out")
    assert ",try,a,-15," in (tmp_path / "out" / "1-reward.policy.csv").read_text()


@ENGINES
def test_a_total_may_end_at_a_label(options):
    table = {"a": {"go": {"b": 1}}, "b": {"go": {"c": 1}}, "c": {"go": {"a": 1}}}
    model = ltlcert.model_from_table(table, rewards={"r": {"a": -3, "b": 1, "c": 7}}, labels={"end": ["c"]})
    found = payoff_values(model, Total(until="end"), Objective(True, model.rewards["r"]), options)
    assert_encloses(found.values[0], -2)


def test_a_total_between_both_infinities_is_unknown(call_ltlcert, goal_file, tmp_path):
    table = {"toss": {"a": {"up": HALF, "down": HALF}}, "up": {"a": {"up": 1}}, "down": {"a": {"down": 1}}}
    ltlcert.save_model(model_of(table, {"up": 1, "down": -1}), tmp_path / "m.json")
    shown = call_ltlcert("check", goal_file('check max reward "r" forever >= 0', "m.json")).stdout
    assert shown.startswith("unknown") and "tend to inf, and also to -inf" in shown


@pytest.mark.parametrize(("beyond", "expected"), [("x=2 : -1;", 3), ("x=2 : 1-x;", 3), ("x=2 : x-1;", math.inf)])
def test_a_negative_reward_beyond_the_goal_counts_however_the_model_is_built(tmp_path, beyond, expected):
    commands = "[wait] x=0 -> true; [go] x<2 -> (x'=x+1);"
    (tmp_path / "m.prism").write_text(
        f"mdp module m x:[0..2]; {commands} endmodule rewards [go] x=0 : 3; {beyond} endrewards"
    )
    (tmp_path / "m.props").write_text("Rmax=? [ F x=1 ]; R<=3 [ F x=1 ]")
    for out in (None, tmp_path / "out"):
        done, bounded = ltlcert.check(tmp_path / "m.props", model=tmp_path / "m.prism", out=out).checks
        assert (done.results[0].value, bounded.verdict == "pass") == (expected, expected == 3)


def test_an_export_says_that_other_tools_differ(goal_file, tmp_path):
    ltlcert.save_model(coin_chain(-3, 0), tmp_path / "m.json")
    file = goal_file('goal g = Eventually [S = end]\ncheck max reward "r" to g', "m.json")
    with pytest.warns(ltlcert.LtlcertWarning, match="negative somewhere"):
        ltlcert.export(tmp_path / file, "g", tmp_path / "product.json")
    product = ltlcert.load_model(tmp_path / "product.json")
    assert ltlcert.expected_reward(product, "r", "Eventually [goal]", maximize=True).value == -15
