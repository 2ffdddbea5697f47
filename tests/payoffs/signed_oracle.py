"""The greatest sum of rewards of both signs, by brute force over memoryless policies. It imports no ltlcert.

A graph is {node: [(reward, distribution), ...]}, as in `tests/reward_oracle.py`. A successor that is no node ends the
run, and an empty distribution loses the goal. No memoryless policy that arrives collects an infinite maximum. That
takes one policy's loop of positive gain, and another's way to the goal, so the two are looked for apart.
"""

import itertools
import math
from fractions import Fraction

from tests import reward_oracle
from tests.oracle import WON

ONE = Fraction(1)


def policies(graph):
    return (dict(zip(graph, rows, strict=True)) for rows in itertools.product(*graph.values()))


def reached(graph, start):
    seen, pending = {start}, [start]
    while pending:
        new = {successor for _, row in graph.get(pending.pop(), ()) for successor in row} - seen
        seen |= new
        pending += new
    return seen


def total(policy, start, ends=()):
    """The expected sum until one of the `ends` is entered, or -inf if that may never happen."""

    def cut(row):
        ending = sum(chance for node, chance in row.items() if node in ends or node == WON)
        return {node: p for node, p in row.items() if node not in ends} | ({WON: ending} if ending else {})

    chance, earned = reward_oracle.outcome(start, {node: (paid, cut(row)) for node, (paid, row) in policy.items()})
    return earned if chance == 1 else -math.inf


def fates(policy):
    """What the sum does in each node of a bottom component. It has the sign of the gain from one visit to the next."""
    chain = {node: [row] for node, row in policy.items()}
    reach = {node: reached(chain, node) for node in policy}
    found = {}
    for node in policy:
        if node not in found and policy[node][1] and all(node in reach.get(other, ()) for other in reach[node]):
            gain, is_free = total(policy, node, {node}), not any(policy[other][0] for other in reach[node])
            fate = "rises" if gain > 0 else "falls" if gain < 0 else "settles" if is_free else "oscillates"
            found |= dict.fromkeys(reach[node], fate)
    return found


def total_for_ever(policy, start):
    """None if the sum may oscillate, or tend to either infinity."""
    fate = fates(policy)
    seen = {fate[node] for node in reached({node: [row] for node, row in policy.items()}, start) if node in fate}
    if {"rises", "falls"} <= seen or (seen - {"settles"} and "oscillates" in seen and "falls" not in seen):
        return None
    if seen != {"settles"}:
        return math.inf if "rises" in seen else -math.inf
    return Fraction(0) if start in fate else total(policy, start, set(fate))


def maxima_to_goal(graph):
    every = list(policies(graph))
    best = {node: max(total(policy, node) for policy in every) for node in graph}
    safe = {
        node: [(paid, row) for paid, row in rows if row and all(best.get(to, 0) > -math.inf for to in row)]
        for node, rows in graph.items()
    }
    rising = {node for policy in every for node, fate in fates(policy).items() if fate == "rises"}
    return {node: math.inf if best[node] > -math.inf and rising & reached(safe, node) else best[node] for node in graph}


def maxima_for_ever(graph, starts):
    """None where a policy that has no value might be thought the best, if its sum were broken off at a good time."""
    every = list(policies(graph))
    seen = {pair for policy in every for pair in fates(policy).items()}
    rising, oscillating = ({node for node, fate in seen if fate == wanted} for wanted in ("rises", "oscillates"))
    stopping = {node: rows + [(0, {WON: ONE})] * (node in oscillating) for node, rows in graph.items()}

    def hoped(policy, start):
        """The total, where a stop leads to a sink."""
        rest = {node: (paid, {"sink": ONE} if WON in row else row) for node, (paid, row) in policy.items()}
        return total_for_ever(rest | {"sink": (0, {"sink": ONE})}, start)

    def optimum(start):
        def best(values):
            return max((value for value in values if value is not None), default=-math.inf)

        sure = best(total_for_ever(policy, start) for policy in every)
        if sure == math.inf:
            return sure
        if rising & reached(graph, start):
            return None
        return None if oscillating and best(hoped(policy, start) for policy in policies(stopping)) > sure else sure

    return {node: optimum(node) for node in starts}
