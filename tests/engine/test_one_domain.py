"""What rewards share with probabilities: the compiled sweep, explaining runs, the preview, and a policy in Python."""

import contextlib
import math
import pickle
import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from benchmarks.worlds import lake
from ltlcert.base import progress
from ltlcert.product.domain.sweep import Sweep
from tests import oracle, reward_oracle, strategies
from tests.engine.test_rewards import ENGINES, ERRANDS, assert_is, costed_tables, with_costs
from tests.strategies import examples


@pytest.fixture
def sweeps(monkeypatch):
    """Every layer that a sweep can solve gets one."""
    built, build = [], Sweep.__init__
    monkeypatch.setattr("ltlcert.product.domain.sweep._LEAST_INPUTS", 1)
    monkeypatch.setattr(Sweep, "__init__", lambda *arguments: built.append(build(*arguments)))
    return built


@examples(60)
@given(strategies.tables(), strategies.goals, st.booleans(), st.sampled_from(["exact", "sound"]))
def test_swept_steps_match_the_tree_of_histories(sweeps, table, goal, maximize, engine):
    goal, options = ("or", goal, ("repeat", 4, ("Next", ("S", "s0", "s1", "s2")))), ltlcert.Options(engine=engine)
    model, text = ltlcert.model_from_table(table), f"({oracle.text(goal)}) within 4"
    result = ltlcert.expected_steps(model, text, maximize=maximize, options=options)
    assert_is(result, reward_oracle.steps_within(table, "s0", goal, 4, maximize))


def costs_for(table, seed, prices):
    rng = random.Random(seed)
    return {state: {action: rng.choice(prices) for action in offers} for state, offers in table.items()}


@ENGINES
@pytest.mark.parametrize("best", [min, max])
@pytest.mark.parametrize(
    "prices", [(0, 1, Fraction(7, 3)), (0, 10**7, 10**7), (1, 10**30), (0, Fraction(1, 10**400))], ids=str
)
@pytest.mark.parametrize("avoids_traps", [False, True])
def test_the_sweep_of_a_reward_matches_backward_induction(sweeps, options, best, prices, avoids_traps):
    world = lake(9, 3, 0.08)
    table, traps = world["transitions"], set(world["labels"]["trap"] if avoids_traps else ())
    costs, values = costs_for(table, 1, prices), {s: math.inf if s in traps else 0 for s in table}
    for _ in range(steps := 3 if avoids_traps and best is max else 25):
        finite = {
            state: [
                math.inf
                if state in traps or any(values[to] == math.inf for to in row)
                else costs[state][action] + sum(p * values[to] for to, p in row.items())
                for action, row in table[state].items()
            ]
            for state in table
        }
        values = {state: best(worths) for state, worths in finite.items()}
    model = ltlcert.model_from_table(table, labels=world["labels"], rewards={"cost": costs})
    goal = f"repeat {steps} (Next [true])" + " avoiding [trap]" * avoids_traps
    everywhere = model.with_starts(model.starts._replace(states=tuple(range(model.state_count)), chances=None))
    result = ltlcert.expected_reward(everywhere, "cost", goal, maximize=best is max, options=options)
    expected = values["c0_0"]
    if not 0 < expected < 1e-300:
        assert_is(result, expected)
    assert result.value in (None, expected) and sweeps
    assert result.range[0] <= min(values.values()) and max(values.values()) <= result.range[1]
    if expected != math.inf:
        step, memory = oracle.stored_policy(result.policy.to_json(), table)
        achieved = earned(table, costs, step, memory, steps)
        assert achieved == expected if result.value is not None else result.lower <= achieved <= result.upper


def earned(table, costs, step, memory, steps):
    total, chances = 0, {("c0_0", memory): Fraction(1)}
    for _ in range(steps):
        before, chances = chances, {}
        for (state, held), chance in before.items():
            action, following = step(held, state)
            total += chance * costs[state][action]
            for to, p in table[state][action].items():
                chances[to, following] = chances.get((to, following), 0) + chance * p
    return total


@examples(50)
@given(costed_tables(), ERRANDS, st.booleans(), st.sampled_from(["exact", "sound"]))
def test_every_optimum_has_a_policy_that_achieves_it(costed, goal, maximize, engine):
    table, costs = costed
    model, options, text = with_costs(table, costs), ltlcert.Options(engine=engine), oracle.text(goal)
    result = ltlcert.expected_reward(model, "cost", text, maximize=maximize, options=options)
    player = oracle.stored_policy(result.policy.to_json(), table)
    root, chain = reward_oracle.product(table, "s0", goal, lambda state, action: costs[state][action], *player)
    assert_is(result, reward_oracle.expected(root, {node: rows[0] for node, rows in chain.items()}))

    (result,) = (ltlcert.maximum if maximize else ltlcert.minimum)(model, [text], options=options)
    achieved = oracle.success(table, "s0", goal, *oracle.stored_policy(result.policy.to_json(), table))
    assert result.lower <= achieved <= result.upper and result.value in (None, achieved)
    assert pickle.loads(pickle.dumps(result)) == result


FERRY = {
    "bank": {"wade": {"far": "3/4", "river": "1/4"}, "walk": {"pier": 1}},
    "pier": {"wait": {"pier": 1}, "board": {"far": "2/3", "pier": "1/3"}},
    "river": {"drift": {"river": 1}},
    "far": {"rest": {"far": 1}},
}


@pytest.mark.parametrize(
    ("check", "meets", "stem", "loop"),
    [
        ("min steps to Eventually [S = far] <= 2", True, "bank walk pier board far", None),
        ("min steps to Next [S = far] <= 2", False, "bank wade river", None),
        ("max steps to Eventually [S = far or S = river] <= 9", False, "bank walk pier", "pier wait pier"),
    ],
)
def test_a_bound_on_a_reward_that_fails_is_explained_by_a_run(goal_file, check, meets, stem, loop):
    (result,) = (
        ltlcert.check(goal_file(f"check {check}", None), model=ltlcert.model_from_table(FERRY)).checks[0].results
    )
    run = result.run
    assert (result.verdict, run.meets, " ".join(run.stem), run.loop and " ".join(run.loop)) == (
        "fail",
        meets,
        stem,
        loop,
    )


def test_a_slow_exact_reward_is_previewed(monkeypatch):
    previews = []

    def noting(patience, note):
        previews.append(note())
        return contextlib.nullcontext()

    monkeypatch.setattr(progress, "noting_if_slow", noting)
    model = ltlcert.model_from_table(FERRY)
    for maximize, words in ((False, "lie in [2.49999"), (True, "be inf")):
        ltlcert.expected_steps(model, "Eventually [S = far]", maximize=maximize)
        assert f"expectation of Eventually [S = far] is proved to {words}" in previews[-1]
