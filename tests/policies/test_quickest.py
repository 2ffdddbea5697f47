"""The policy of a maximum is the quickest of the optimal ones, and comes as a table too."""

import csv
import itertools
import json
import random
from fractions import Fraction

import pytest
from hypothesis import assume, given

import ltlcert
from benchmarks.worlds import lake
from tests import oracle, reward_oracle
from tests.engine.test_rewards import ENGINES, ERRANDS, MOST_POLICIES, SOUND, corridor, costed_tables
from tests.strategies import examples


def kept(tmp_path, model, goal, options=None, check="max"):
    """The result, the policy's document, and the lines of its table."""
    (tmp_path / "g.goals").write_text(f"check {check} {goal}")
    (done,) = ltlcert.check(tmp_path / "g.goals", model=model, options=options, out=tmp_path / "out").checks
    stem = tmp_path / "out" / f"1-{done.kind}.policy"
    with open(f"{stem}.csv", newline="", encoding="utf-8") as table, open(f"{stem}.json", encoding="utf-8") as file:
        return done.results[0], json.load(file), list(csv.DictReader(table))


def played(table, goal, document, state="s0", memory=None):
    step, first = oracle.stored_policy(document, table)
    root, chain = reward_oracle.product(table, state, goal, step=step, memory=first)
    return reward_oracle.outcome(root, {node: rows[0] for node, rows in chain.items()})


@examples(130)
@given(costed_tables(), ERRANDS)
def test_no_optimal_policy_is_quicker(tmp_path, costed, goal):
    table = costed[0]
    root, graph = reward_oracle.product(table, "s0", goal)
    policies = list(itertools.islice(reward_oracle.policies(root, graph), MOST_POLICIES + 1))
    assume(len(policies) <= MOST_POLICIES)
    chance, total = max(
        (reward_oracle.outcome(root, policy) for policy in policies), key=lambda pair: (pair[0], -pair[1])
    )
    model = ltlcert.model_from_table(table)

    result, document, lines = kept(tmp_path, model, oracle.text(goal))
    assert played(table, goal, document) == (chance, total)
    assert played(table, goal, ltlcert.optimal_policy(model, oracle.text(goal)).to_json()) == (chance, total)
    assert result.steps == (pytest.approx(float(total / chance)) if chance else None)
    (first,) = (
        line for line in lines if (line["memory"], line["state"]) == (str(document["goals"][0]["memory"]), "s0")
    )
    assert float(first["value"]) == pytest.approx(float(chance), rel=1e-9)

    result, document, _ = kept(tmp_path, model, oracle.text(goal), SOUND)
    its_chance, its_total = played(table, goal, document)
    assert its_chance >= result.lower
    assert result.steps == (pytest.approx(float(its_total / its_chance)) if chance else None)


@ENGINES
@pytest.mark.parametrize("length", [12, 500])
def test_fewest_steps_are_not_fewest_edges(tmp_path, options, length):
    result, _, lines = kept(
        tmp_path, ltlcert.model_from_table(corridor(length)), f"Eventually [S = c{length}]", options
    )
    assert result.steps == 1.25 * length
    assert {line["action"] for line in lines} == {"right", "stay"}


@pytest.mark.parametrize("seed", range(1, 6))
def test_the_sound_engines_policy_does_not_linger_where_that_is_nearly_free(tmp_path, seed):
    world = lake(14, seed, 0.1)
    table, goal = world["transitions"], "Eventually [S = c13_13]"
    model = ltlcert.model_from_table(table)
    (exact, _, _), (sound, _, lines) = (kept(tmp_path, model, goal, options) for options in (ltlcert.Options(), SOUND))
    assert sound.steps <= 1.05 * exact.steps
    chain = {line["state"]: table[line["state"]][line["action"]] for line in lines}
    assert oracle.chain_values(chain | {"c13_13": {oracle.WON: 1}})["c0_0"] >= sound.lower


def test_a_planner_plays_the_quickest_policy_too():
    model, goal = ltlcert.model_from_table(corridor(3)), "Eventually [S = c3]"
    assert ltlcert.optimal_policy(model, goal, belief=model).act(model, goal, ["c0"]) == "right"
    assert ltlcert.optimal_policy(model, goal).act(model, goal, ["c0"]) == "right"


@ENGINES
def test_failures_take_no_part_in_the_steps(tmp_path, options):
    """Both ways succeed half the time. `brisk` then takes 2 steps, but fails slowly, and `slow` takes 3."""
    table = {
        "s": {"slow": {"a": "1/2", "lost": "1/2"}, "brisk": {"b": "1/2", "d0": "1/2"}},
        **{
            state: {"go": {to: 1}} for state, to in {"a": "b", "b": "g", "g": "g", "d9": "lost", "lost": "lost"}.items()
        },
        **{f"d{i}": {"go": {f"d{i + 1}": 1}} for i in range(9)},
    }
    result, _, lines = kept(tmp_path, ltlcert.model_from_table(table), "Eventually [S = g]", options)
    assert (result.steps, lines[0]["action"], lines[0]["value"]) == (2, "brisk", "0.5")


def test_a_chance_too_small_for_floats(tmp_path):
    table = {"s": {"wait": {"s": 1}, "toss": {"h": "1/2", "s": "1/2"}}, "h": {"back": {"s": 1}}}
    goal = "repeat 1500 (<Eventually [A = toss], Next [S = h]>)"
    result, _, _ = kept(tmp_path, ltlcert.model_from_table(table), goal)
    assert (result.value, result.steps) == (Fraction(1, 2**1500), 2999)


def test_a_random_graph_is_not_factored(tmp_path):
    """`slow` does what `fast` does half the time. Any step of `fast` ends with 1/50, so it takes 50."""
    rng, size = random.Random(0), 3000
    table = {"end": {"stay": {"end": 1}}}
    for state in range(size):
        fast = dict.fromkeys(map(str, rng.sample(range(size), 7)), Fraction(7, 50)) | {"end": Fraction(1, 50)}
        slow = {to: chance / 2 for to, chance in fast.items()}
        slow[other] = slow.get(other := str(rng.randrange(size)), 0) + Fraction(1, 2)
        table[str(state)] = {"slow": slow, "fast": fast}
    result, _, _ = kept(tmp_path, ltlcert.model_from_table(table, initial="0"), "Eventually [S = end]")
    assert result.steps == pytest.approx(50)


@pytest.mark.parametrize(
    ("check", "goal", "values"),
    [
        ("min", "Eventually [S = g]", {"=s": "0.25", "g": "1", "x": "0"}),
        ("max", "ltl { G [S != x] & G F [S = g] & G ([S = g] -> X [S = g]) }", {"=s": "0.5", "g": "1", "x": "0"}),
        ("min steps to", "Eventually [S = g]", {"=s": "inf", "g": "0", "x": "inf"}),
        ("max steps to", 'Eventually [S != "=s"]', {"=s": "1", "g": "0", "x": "0"}),
    ],
)
def test_the_table_has_each_line_of_the_policy_with_its_value(tmp_path, check, goal, values):
    table = {
        "=s": {"a": {"g": "1/2", "x": "1/2"}, "b": {"g": "1/4", "x": "3/4"}},
        "g": {"a": {"g": 1}},
        "x": {"a": {"x": 1}},
    }
    _, document, lines = kept(tmp_path, ltlcert.model_from_table(table), goal, check=check)
    listed = [
        (str(number), state.replace("=", "'="), line[0])
        for number, memory in enumerate(document["memory"])
        for state, line in document["tables"][memory["table"]].items()
    ]
    assert sorted((line["memory"], line["state"], line["action"]) for line in lines) == sorted(listed)
    assert {(line["state"].lstrip("'"), line["value"]) for line in lines} == set(values.items())


def test_a_table_too_long_is_left_out(tmp_path):
    model = ltlcert.model_from_table(corridor(1500) | {"c1500": {"back": {"c0": 1}}})
    kept(tmp_path, model, "Eventually [S = c1500]")
    (tmp_path / "g.goals").write_text("check max repeat 1500 (<Eventually [S = c1500], Next [true]>)")
    with pytest.warns(ltlcert.LtlcertWarning, match="over the limit of 2,000,000"):
        (done,) = ltlcert.check(tmp_path / "g.goals", model=model, out=tmp_path / "out").checks
    assert done.results[0].steps == 1500 * 1876
    assert [path.name for path in (tmp_path / "out").glob("1-*")] == ["1-max.policy.json"]


def test_values_and_families_from_python():
    table = {
        "s": {"a": {"g": "1/2", "x": "1/2"}, "b": {"g": "1/3", "x": "2/3"}},
        "g": {"a": {"g": 1}},
        "x": {"a": {"x": 1}},
        "u": {"a": {"s": 1}},
    }
    model, goal = ltlcert.model_from_table(table), "Eventually [S = g]"
    assert ltlcert.values(model, goal) == {"s": Fraction(1, 2), "g": 1, "x": 0, "u": Fraction(1, 2)}
    assert ltlcert.values(model, "ltl { X G [S = x] }")["s"] == Fraction(2, 3)
    lower, upper = ltlcert.values(model, goal, minimize=True, options=SOUND)["u"]
    assert lower < Fraction(1, 3) < upper
    assert [result.value for result in ltlcert.maximum(model, [goal, "[S = s]", goal])] == [0.5, 1, 0.5]
    named = ltlcert.minimum(model, {"win": goal, "lose": "Next [S = x]"})
    assert {name: result.value for name, result in named.items()} == {"win": Fraction(1, 3), "lose": Fraction(1, 2)}
