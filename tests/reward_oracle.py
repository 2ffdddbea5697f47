"""Expected rewards by brute force over the memoryless policies of the oracle's product. It imports no ltlcert.

A product is {node: [(reward, distribution), ...]}. A row that loses the goal has an empty distribution.
"""

import math
from fractions import Fraction

from tests import oracle
from tests.oracle import WON


def product(model, start, goal, reward=lambda state, action: 1, step=None, memory=None):
    """The root and the product. With `step`, only a policy's rows are in it."""

    def choices(node):
        open_sequences, state, held = node
        moves = [step(held, state)] if step else [(action, None) for action in model[state]]
        rows = [(action, oracle._row(model, open_sequences, state, action, after)) for action, after in moves]
        return [(0 if WON in row else reward(state, action), row) for action, row in rows]

    root, graph = (oracle.sequences(goal), start, memory), {}
    pending = [root]
    while pending:
        if (node := pending.pop()) != WON and node not in graph:
            graph[node] = choices(node)
            pending += [successor for _, row in graph[node] for successor in row]
    return root, graph


def policies(root, graph, chosen=None):
    """Each as {node: (reward, distribution)}, on the nodes that it reaches."""
    chosen = chosen or {}
    reached = [root, *(successor for _, row in chosen.values() for successor in row)]
    node = next((node for node in reached if node != WON and node not in chosen), None)
    if node is None:
        yield chosen
        return
    for index, choice in enumerate(graph[node]):
        if choice not in graph[node][:index]:
            yield from policies(root, graph, chosen | {node: choice})


def outcome(root, policy):
    """The chance of success, and the expected reward of the runs that succeed, times that chance."""
    chance = oracle.chain_values({node: row for node, (_, row) in policy.items()})
    if not chance[root]:
        return Fraction(0), Fraction(0)
    hopeful = [node for node in policy if chance[node]]
    rows = {node: {t: p for t, p in policy[node][1].items() if t in hopeful} for node in hopeful}
    for node in hopeful:
        rows[node]["earned"] = policy[node][0] * chance[node]
    for node, row in rows.items():
        stay = row.pop(node, 0)
        for key in row:
            row[key] = Fraction(row[key]) / (1 - stay)
        for other in rows.values():
            if share := other.pop(node, 0):
                for key, p in row.items():
                    other[key] = other.get(key, 0) + share * p
    return chance[root], rows[root]["earned"]


def expected(root, policy):
    chance, total = outcome(root, policy)
    return total if chance == 1 else math.inf


def steps_within(model, state, goal, steps, maximize, word=()):
    """The optimal expected steps to `goal within steps`, over the whole tree of histories. It takes any form."""

    def worth(action):
        longer = (*word, (state, action))
        if oracle.ends(goal, longer, 0):
            return 0
        if len(word) == steps:
            return math.inf
        return 1 + sum(
            p * steps_within(model, to, goal, steps, maximize, longer) for to, p in model[state][action].items()
        )

    return (max if maximize else min)(map(worth, model[state]))
