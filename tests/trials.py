"""Trials against the oracle. The tests draw their cases from strategies, and the benchmarks many more from seeds.

The `rng` of a `confirm_` function only picks the other models on which the oracle tries a claim.
"""

import itertools
import random
from fractions import Fraction

import ltlcert
from ltlcert.policies.policy import load_policy
from tests import oracle
from tests.random_cases import random_goal, random_model, random_row


def table_of(model):
    rows = model.to_json()["transitions"]
    return {s: {a: {t: Fraction(p) for t, p in row.items()} for a, row in own.items()} for s, own in rows.items()}


def supports(table):
    return {(state, action): set(row) for state, rows in table.items() for action, row in rows.items()}


def communicates(table):
    def reached(start):
        return set(oracle.explore(start, lambda state: list(table[state].values())))

    return all(reached(state) == set(table) for state in table)


def _model_of_class(rng, table, transition, p, everywhere):
    state, action, hit = transition
    while True:
        drawn = {s: {} for s in table}
        for (s, a), support in supports(table).items():
            support = rng.sample(list(table), rng.randint(1, len(table))) if everywhere else sorted(support)
            drawn[s][a] = random_row(rng, support)
        if p is not None:
            others = [t for t in drawn[state][action] if t != hit] or [rng.choice([t for t in table if t != hit])]
            drawn[state][action] = {hit: p} | {t: (1 - p) * q for t, q in random_row(rng, others).items()}
        if not everywhere or communicates(drawn):
            return drawn


def trial_of(transition):
    state, action, hit = transition
    return ("seq", ("Eventually", ("and", ("S", state), ("A", action))), ("Next", ("S", hit)))


def specificity(seed, everywhere):
    rng = random.Random(seed)
    table = random_model(rng, 4, traps=0.1)
    transition = ("s0", "a", rng.choice(list(table["s0"]["a"])))
    goal = random_goal(rng, table)
    if seed % 2:
        goal = (rng.choice(["seq", "or"]), *rng.sample([trial_of(transition), random_goal(rng, table, 2)], 2))
    return confirm_specificity(table, goal, transition, everywhere, rng)


def confirm_specificity(table, goal, transition, everywhere, rng):
    """The verdict, once the oracle has confirmed its evidence."""
    result = ltlcert.specific(ltlcert.model_from_table(table), oracle.text(goal), transition, everywhere=everywhere)

    if result.verdict == "pass":
        for _ in range(4):
            p = Fraction(rng.randint(1, 19), 20) if result.curve else None
            other = _model_of_class(rng, table, transition, p, everywhere)
            assert oracle.optimum(other, "s0", goal) == result.formula(p or 1), (table, goal)
    elif result.verdict == "fail":
        witnesses = [table_of(model) for model in result.witnesses]
        assert len({witness["s0"]["a"].get(transition[2], 0) for witness in witnesses}) == 1, (table, goal)
        assert all(communicates(w) if everywhere else supports(w) == supports(table) for w in witnesses), (table, goal)
        optima = tuple(oracle.optimum(witness, "s0", goal) for witness in witnesses)
        assert optima == result.optima and optima[0] != optima[1], (table, goal)
    return result.verdict


def failing_agent(rng, most_states, **goal_options):
    """A random model, a goal, a memoryless agent and a delta at which that agent is not bounded."""
    while True:
        table = random_model(rng, most_states, traps=0.1)
        goal = random_goal(rng, table, 2, **goal_options)
        policy = {state: rng.choice(list(rows)) for state, rows in table.items()}
        delta = rng.choice([Fraction(0), Fraction(1, 20), Fraction(1, 5)])
        if falls_short(table, goal, policy, delta):
            return table, goal, policy, delta


def falls_short(table, goal, policy, delta):
    return oracle.optimum(table, "s0", goal) > 0 and not is_rationalized(table, goal, policy, delta)


def is_rationalized(table, goal, policy, delta):
    best = oracle.optimum(table, "s0", goal)
    return best > 0 and oracle.success(table, "s0", goal, lambda _, state: (policy[state], None)) >= (1 - delta) * best


def gap(table, other):
    return max(abs(table[s][a].get(t, 0) - other[s][a].get(t, 0)) for s, a in supports(table) for t in table)


def _rationalize(table, goal, policy, delta):
    result = ltlcert.rationalized(ltlcert.model_from_table(table), load_policy(policy), oracle.text(goal), delta=delta)
    if result.verdict == "pass":
        believed = table_of(result.model)
        assert is_rationalized(believed, goal, policy, delta)
        assert result.gap == gap(table, believed) >= (result.bound or 0)
        confirm_fewest_rows(result, table, goal, lambda _, state: (policy[state], None), delta)
    return result


def confirm_fewest_rows(result, table, goal, step, delta, memory=None):
    """The model works, it changes just the listed rows, and each is needed by as much as is said."""

    def share_in(other):
        best = oracle.optimum(other, "s0", goal)
        return best and oracle.success(other, "s0", goal, step, memory) / best

    believed, rows = table_of(result.fewest_model), [(row.state, row.action) for row in result.fewest_rows]
    assert share_in(believed) >= 1 - delta and gap(table, believed) >= result.gap
    assert sorted(rows) == sorted((s, a) for s, a in supports(table) if believed[s][a] != table[s][a])
    shares = [share_in(believed | {s: believed[s] | {a: table[s][a]}}) for s, a in rows[:8]]
    assert [row.share_without for row in result.fewest_rows[:8]] == shares == sorted(shares)
    assert all(share < 1 - delta for share in shares)
    assert bool(result.fewest_note) == any(set(believed[s][a]) - set(table[s][a]) for s, a in rows)


def rationalization(seed, finite):
    rng = random.Random(seed)
    case = failing_agent(rng, 4, **({"operators": ("Now", "Next", "Next")} if finite else {}))
    return confirm_rationalization(*case, rng)


def confirm_rationalization(table, goal, policy, delta, rng):
    """The verdict on a failing agent. No model that a random search finds may beat the bound."""
    result = _rationalize(table, goal, policy, delta)
    for _ in range(12):
        weight, other = Fraction(rng.randint(1, 10), 10), {state: {} for state in table}
        for s, a in supports(table):
            far = random_row(rng, rng.sample(list(table), rng.randint(1, 2)))
            other[s][a] = {t: (1 - weight) * table[s][a].get(t, 0) + weight * far.get(t, 0) for t in table}
        if is_rationalized(other, goal, policy, delta):
            assert result.verdict != "fail" and gap(table, other) >= (result.bound or 0), (table, goal)
    return result.verdict


def two_entries(x, y):
    return {"s0": {"a": {"s0": 1 - x, "s1": x}, "b": {"s0": 1 - y, "s1": y}}, "s1": {"a": {"s0": Fraction(1)}}}


def against_grid(seed, steps):
    rng = random.Random(seed)
    while True:
        x, y = (Fraction(rng.randint(1, 19), 20) for _ in range(2))
        goal = random_goal(rng, two_entries(x, y), 2, operators=("Now", "Next", "Next"))
        policy, delta = {"s0": rng.choice("ab"), "s1": "a"}, rng.choice([Fraction(0), Fraction(1, 10)])
        if (ratio := gap_over_grids(x, y, goal, policy, delta, steps)) is not None:
            return ratio


def gap_over_grids(x, y, goal, policy, delta, steps):
    """Our gap over the best on a grid of `two_entries`. None if the agent needs no excuse, or the grid has none."""
    table = two_entries(x, y)
    if not falls_short(table, goal, policy, delta):
        return None
    grid = itertools.product([Fraction(step, steps) for step in range(steps + 1)], repeat=2)
    nearest = sorted(grid, key=lambda point: max(abs(point[0] - x), abs(point[1] - y)))
    best = next((point for point in nearest if is_rationalized(two_entries(*point), goal, policy, delta)), None)
    return best and _rationalize(table, goal, policy, delta).gap / gap(table, two_entries(*best))
