"""Rewrite a formula for Spot: number its conditions as propositions, and expand each goal in it into plain LTL.

The DFA of a goal has no cycles but self-loops. So a state is the formula `stay U (guard & X next | …)`, with one
alternative for each edge that leaves it. `<Eventually [a], Next [b]>` becomes `!a U (a & X b)`.

The result is a list of nodes in the form that `spot_worker` reads. An empty "&" is true, and an empty "|" is false.
"""

import functools
from typing import Any

from ltlcert.automata.alphabet import Alphabet
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.counting.minimal import LOST, STAY, WON, MinimalDfa
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import shorten
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Condition, Goal, Ltl

Nodes = tuple[tuple[Any, ...], ...]

# The share of the limit on states that one goal under a temporal operator may take. Spot could do nothing with more.
_ATOM_SHARE = 25


def propositional(formula: Ltl, alphabet: Alphabet, max_states: int) -> tuple[Nodes, list[Condition]]:
    """The nodes, of which the last is the whole formula, and the condition that each proposition stands for."""
    nodes: dict[tuple[Any, ...], int] = {}
    propositions: dict[Condition, int] = {}

    def node(operator: str, *operands: int, number: int | None = None) -> int:
        return nodes.setdefault((operator, number, *operands), len(nodes))

    def literal(condition: Condition, holds: bool = True) -> int:
        if condition in (tree.TRUE, tree.FALSE):
            return node("&" if (condition is tree.TRUE) == holds else "|")
        proposition = node("proposition", number=propositions.setdefault(condition, len(propositions)))
        return proposition if holds else node("!", proposition)

    @functools.cache
    def guards(partition: tuple[int, ...]) -> list[int]:
        return [
            node("|", *[node("&", *[literal(alphabet.conditions[i], holds) for i, holds in cube]) for cube in cubes])
            for cubes in alphabet.guards(partition)
        ]

    def of_dfa(dfa: MinimalDfa) -> int:
        states = {LOST: node("|"), WON: node("&")}
        for state in range(WON + 1, len(dfa)):
            edges = dict(zip(dfa.successors[state], guards(dfa.partitions[state]), strict=True))
            stay = edges.pop(STAY, None)
            leaves = node("|", *[node("&", guard, node("X", states[to])) for to, guard in edges.items() if to != LOST])
            states[state] = leaves if stay is None else node("U", stay, leaves)
        return states[dfa.root_numbers[0]]

    @functools.cache
    def expanded(goal: Goal) -> int:
        if isinstance(goal, Ltl):
            return node(goal.operator, *map(expanded, goal.operands), number=goal.bound)
        if condition := tree.condition_now(goal):
            return literal(condition)
        if isinstance(goal, tree.Within) and isinstance(goal.body, tree.Step) and goal.body.operator == "Eventually":
            return node("F", literal(goal.body.condition), number=goal.steps)
        try:
            return of_dfa(MinimalDfa(CountingAutomaton(alphabet.model, [goal], max_states // _ATOM_SHARE, alphabet)))
        except LimitError:
            raise too_large(formula, "a goal in it has too many states to be written out for Spot") from None

    expanded(formula)
    return tuple(nodes), list(propositions)


def too_large(formula: Ltl, cause: str) -> LimitError:
    hint = "a goal keeps its counters outside every temporal operator; a higher --max-states allows more"
    return LimitError(f"the automaton of {shorten(goal_text(formula), 120)} explodes: {cause}", hint=hint)
