"""Policies with memory and random choices, and their values by brute force. It imports no ltlcert.

A policy is {(memory, state): {action: (chance, next memory)}}, and starts in the memory "p". Its chain has a state for
each memory, state and action, so that nothing is ever averaged.
"""

import math
from collections import Counter
from fractions import Fraction

from tests import oracle, reward_oracle
from tests.random_cases import random_row


def random_policy(rng, table, memories, is_random):
    def choices(state):
        actions = rng.sample(list(table[state]), rng.randint(1, len(table[state])) if is_random else 1)
        return {action: (chance, rng.choice(memories)) for action, chance in random_row(rng, actions).items()}

    return {(memory, state): choices(state) for memory in memories for state in table}


def write_policy(path, policy):
    lines = (
        f"{memory},{state},{action},{following},{chance}\n"
        for (memory, state), choices in policy.items()
        for action, (chance, following) in choices.items()
    )
    path.write_text("memory,state,action,next_memory,probability\n" + "".join(lines))
    return path


def chain(table, policy):
    """A table whose states are (memory, state, action), and the chance of starting in each."""

    def arrivals(memory, state):
        return {(memory, state, action): chance for action, (chance, _) in policy[memory, state].items()}

    rows = {
        (memory, state, action): {
            action: {node: p * q for to, p in table[state][action].items() for node, q in arrivals(after, to).items()}
        }
        for (memory, state), choices in policy.items()
        for action, (_, after) in choices.items()
    }
    return rows, arrivals("p", "s0")


def _product(table, policy, goal, reward):
    def mixed(node):
        left, state, memory = node
        row, earned = Counter(), Fraction(0)
        for action, (chance, following) in policy[memory, state].items():
            entries = oracle._row(table, left, state, action, following)
            earned += 0 if oracle.WON in entries else chance * reward(state, action)
            row.update({successor: chance * p for successor, p in entries.items()})
        earnings[node] = earned
        return [dict(row)]

    root, earnings = (oracle.sequences(goal), "s0", "p"), {}
    return root, {node: (earnings[node], row) for node, (row,) in oracle.explore(root, mixed).items()}


def success(table, policy, goal):
    return reward_oracle.outcome(*_product(table, policy, goal, lambda *_: 0))[0]


def until(table, policy, goal, reward=lambda state, action: 1):
    return reward_oracle.expected(*_product(table, policy, goal, reward))


def mean(starts, values):
    return (
        math.inf if any(values[node] == math.inf for node in starts) else sum(p * values[n] for n, p in starts.items())
    )
