"""Long-run averages against brute force over memoryless policies, against derivations, and against Storm."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest

import ltlcert
from ltlcert.base.options import Options
from ltlcert.checking.payoffs import long_run
from ltlcert.product.objective import Objective
from ltlcert.solve.mean_payoff import enclosure, gains
from ltlcert.solve.mean_payoff.gains import Gains
from tests.random_cases import random_row

SEEDS = 40


def solved(matrix, right):
    """Gauss-Jordan elimination in fractions."""
    lines = [[*line, value] for line, value in zip(matrix, right, strict=True)]
    for column in range(len(lines)):
        pivot = next(at for at in range(column, len(lines)) if lines[at][column])
        lines[column], lines[pivot] = lines[pivot], lines[column]
        top = lines[column] = [Fraction(item) / lines[column][column] for item in lines[column]]
        for at, line in enumerate(lines):
            if at != column and line[column]:
                lines[at] = [item - line[column] * above for item, above in zip(line, top, strict=True)]
    return [line[-1] for line in lines]


def averages(table, earned, policy):
    """Each state's long-run average, from the stationary distribution of each bottom component."""
    chain = {state: table[state][action] for state, action in policy.items()}
    ahead = {state: {state, *row} for state, row in chain.items()}
    for middle, state in itertools.product(chain, chain):
        if middle in ahead[state]:
            ahead[state] |= ahead[middle]
    found = {}
    for state in chain:
        if state not in found and all(state in ahead[other] for other in ahead[state]):
            bottom = sorted(ahead[state])
            balance = [[chain[s].get(t, 0) - (s == t) for s in bottom] for t in bottom[1:]]
            shares = solved([[1] * len(bottom), *balance], [1] + [0] * len(balance))
            found |= dict.fromkeys(bottom, sum(p * earned[s][policy[s]] for p, s in zip(shares, bottom, strict=True)))
    rest = [state for state in chain if state not in found]
    matrix = [[(s == t) - chain[s].get(t, 0) for t in rest] for s in rest]
    right = [sum(p * found.get(t, 0) for t, p in chain[s].items()) for s in rest]
    return found | dict(zip(rest, solved(matrix, right), strict=True))


def brute_force(table, earned):
    """For the minimum and the maximum, the value of each state."""
    policies = (dict(zip(table, actions, strict=True)) for actions in itertools.product(*table.values()))
    each = [averages(table, earned, policy) for policy in policies]
    return [{state: best(values[state] for values in each) for state in table} for best in (min, max)]


def random_case(seed):
    """Blocks of states whose rows mostly stay in their block, many of them surely moving, so that cycles are common."""
    rng = random.Random(seed)
    blocks = [[f"s{block}_{at}" for at in range(rng.randint(1, 3))] for block in range(rng.randint(1, 3))]
    states, table = [state for block in blocks for state in block], {}
    amounts = rng.choice([[0, 1], [1, 2, 3], [-1, 0, 1], [-3, -1, 0], [Fraction(-7, 3), 0, Fraction(1, 10), 50]])
    choosing = rng.sample(states, min(len(states), rng.randint(0, 4)))
    for block in blocks:
        for at, state in enumerate(block):
            table[state] = {"a": random_row(rng, [block[at - 1], *rng.sample(block, rng.randint(0, 1))])}
            if state in choosing:
                among = rng.choice([block, states])
                table[state]["b"] = random_row(rng, rng.sample(among, rng.randint(1, min(3, len(among)))))
    table = {"start": {"a": random_row(rng, [block[0] for block in blocks])}} | table
    return table, {state: {action: Fraction(rng.choice(amounts)) for action in table[state]} for state in table}


def model_of(table, earned, initial=None):
    return ltlcert.model_from_table(table, initial=initial or list(table), rewards={"r": earned})


def optimum(model, maximize, engine, is_enough=lambda _: True, **options):
    objective = Objective(maximize, model.find_reward("r"))
    return long_run.long_run_values(model, objective, Options(engine=engine, **options), is_enough)


def check(table, earned, expected, maximize, engine, initial=None):
    """The values are right, and the policy attains them, or their near bounds. Returns them."""
    model = model_of(table, earned, initial)
    values, find_policy = optimum(model, maximize, engine)
    policy = find_policy()
    attained = averages(table, earned, {state: policy.act(model, "any", [state]) for state in table})
    for start, value in zip(model.initial_states, values, strict=True):
        state, (lower, upper) = model.states[start], value.ends
        assert lower <= expected[state] <= upper
        assert upper - lower <= (0 if engine == "exact" else abs(expected[state]) * Fraction(101, 10**8))
        assert attained[state] >= lower if maximize else attained[state] <= upper
    return values


@pytest.fixture
def without_rationals(monkeypatch):
    monkeypatch.delattr(long_run._Collapsed, "exact")


def hurry(monkeypatch):
    """Value iteration gives up at once, and every guess is refined."""
    monkeypatch.setattr(enclosure, "_LEAST_SWEEPS", 1)
    monkeypatch.setattr(enclosure, "_LEAST_ENTRIES", 0)
    monkeypatch.setattr(gains, "_WORTH_REFINING", 0)


def guess_badly(monkeypatch):
    """Policy iteration in rationals starts from each state's first row."""

    def first_rows(components, *_):
        return enclosure.EnclosedGains(None, components.mdp.first_row[:-1])

    monkeypatch.setattr(gains, "enclose_gains", first_rows)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_models_agree_with_brute_force(seed, monkeypatch):
    table, earned = random_case(seed)
    expected = brute_force(table, earned)
    initial = random.Random(seed).sample(list(table), 1) if seed % 4 == 0 else None
    for change, engines in ((None, ("exact", "sound")), (hurry, ("exact", "sound")), (guess_badly, ("exact",))):
        with monkeypatch.context() as patch:
            if change:
                change(patch)
            for maximize, engine in itertools.product((False, True), engines):
                check(table, earned, expected[maximize], maximize, engine, initial)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_signs_and_biases_of_end_components(seed):
    table, earned = random_case(seed)
    model, maximize = model_of(table, earned), seed % 2 == 0
    reward = model.find_reward("r")
    found = Gains(model, reward, maximize)
    gain, bias, keeps = found.bias(np.ones(found.count, np.bool_))
    assert found.signs().tolist() == [(value > 0) - (value < 0) for value in gain]
    # A solution of Bh - h = g proves that g is the gain.
    for state in np.flatnonzero(found.component >= 0).tolist():
        rows = [row for row in model.rows(state) if found.inside[row]]
        steps = [reward[row] + sum(p * bias[t] for t, p in model.entries(row)) - bias[state] for row in rows]
        assert (max if maximize else min)(steps) == gain[found.component[state]]
        assert keeps[rows].tolist() == [step == gain[found.component[state]] for step in steps]
