"""Sums of rewards in fractions, by recursion and by brute force over memoryless policies. It imports no ltlcert.

A table is {state: {action: {successor: chance}}}, and `earned` is {state: {action: reward}}.
"""

import itertools
import math
from fractions import Fraction

from tests.random_cases import random_row


def random_case(rng, amounts):
    """Rows mostly keep to a block and often move surely, so end components, periods and free loops are common."""
    blocks = [[f"s{block}_{at}" for at in range(rng.randint(1, 2))] for block in range(rng.randint(1, 3))]
    states, table = [state for block in blocks for state in block], {}
    for block in blocks:
        for at, state in enumerate(block):
            table[state] = {"a": random_row(rng, [block[at - 1], *rng.sample(states, rng.random() < 0.3)])}
    for state in rng.sample(states, min(len(states), 3)):
        table[state]["b"] = random_row(rng, rng.sample(states, rng.randint(1, min(3, len(states)))))
    return table, {state: {action: Fraction(rng.choice(amounts)) for action in table[state]} for state in table}


def over_steps(table, earned, last, discount, steps, best, allowed=None):
    """`last` has the values with no step left. `allowed(n, state)` lists the actions after n steps."""
    values = last
    for taken in reversed(range(steps)):
        values = {
            state: best(
                earned[state][action] + discount * sum(p * values[to] for to, p in table[state][action].items())
                for action in (allowed(taken, state) if allowed else table[state])
            )
            for state in table
        }
    return values


def total(table, earned, policy, discount, ends=()):
    """Without a discount no reward may be negative. The sum is then infinite if a recurrent state earns."""
    chain = {state: {} if state in ends else table[state][policy[state]] for state in table}
    gain = {state: 0 if state in ends else earned[state][policy[state]] for state in table}
    ahead = {state: {state, *row} for state, row in chain.items()}
    for middle, state in itertools.product(chain, chain):
        if middle in ahead[state]:
            ahead[state] |= ahead[middle]
    recurrent = {state for state in chain if discount == 1 and all(state in ahead[other] for other in ahead[state])}
    rows = {s: {} if s in recurrent else {to: discount * p for to, p in chain[s].items()} for s in chain}
    for state, row in rows.items():
        row[None] = Fraction(gain[state])
    for state, row in rows.items():
        stay = row.pop(state, 0)
        row |= {key: p / (1 - stay) for key, p in row.items()}
        for other in rows.values():
            if share := other.pop(state, 0):
                other |= {key: other.get(key, 0) + share * p for key, p in row.items()}
    return {s: math.inf if any(gain[t] for t in ahead[s] & recurrent) else rows[s][None] for s in chain}


def best_total(table, earned, discount, best, ends=()):
    policies = (dict(zip(table, actions, strict=True)) for actions in itertools.product(*table.values()))
    each = [total(table, earned, policy, discount, ends) for policy in policies]
    return {state: best(values[state] for values in each) for state in table}
