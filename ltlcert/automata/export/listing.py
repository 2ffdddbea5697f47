"""The whole automaton of a goal, numbered, with one acceptance condition for all its states: what other tools take.

In an `ltl` goal's automaton each SCC has a condition of its own. Here each distinct one gets a further mark, on every
edge of its states, and holds only together with that. For `G !lava & GF dock` that gives Inf(1) & Inf(0).
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from ltlcert.automata.acceptance import ALWAYS, NEVER, Acceptance, junction
from ltlcert.automata.alphabet import GoalAutomaton, LetterEdges
from ltlcert.automata.counting.minimal import LOST, STAY, WON, MinimalDfa
from ltlcert.automata.protocol import STATE_COST, State, Terminal, role_of
from ltlcert.base.options import Budget


class Edge(NamedTuple):
    letters: int
    to: int
    marks: int = 0


class Listing(NamedTuple):
    """`edges` has those of each state, LOST and WON included. Without an `acceptance`, a run must come to WON."""

    root: int
    edges: Sequence[Sequence[Edge]]
    acceptance: Acceptance | None = None


def dfa_listing(dfa: MinimalDfa) -> Listing:
    edges = [
        [Edge(letters, state if to == STAY else to) for letters, to in zip(partition, successors, strict=True)]
        for state, (partition, successors) in enumerate(zip(dfa.partitions, dfa.successors, strict=True))
    ]
    return Listing(dfa.root_numbers[0], edges)


def omega_listing(automaton: GoalAutomaton, max_states: int) -> Listing:
    budget, everything = Budget("the goal's automaton", max_states), automaton.alphabet.everything
    states: list[State] = [Terminal.LOST, Terminal.WON]
    numbers = {state: number for number, state in enumerate(states)}

    def number(state: State) -> int:
        if numbers.setdefault(state, len(states)) == len(states):
            states.append(state)
        return numbers[state]

    root = number(automaton.roots[0])
    listed, conditions = [[Edge(everything, LOST)], [Edge(everything, WON)]], [NEVER, ALWAYS]
    while len(listed) < len(states):
        edges, successors = automaton.moves(states[len(listed)])
        budget.charge(STATE_COST * len(successors))
        listed.append(list(map(Edge, edges.partition, map(number, successors), edges.marks or [0] * len(successors))))
        conditions.append(edges.acceptance)
    if all(condition == NEVER for condition in conditions[WON + 1 :]):
        return Listing(root, listed)

    if root != WON and all(edge.to != WON for edges in listed[WON + 1 :] for edge in edges):
        conditions[WON] = NEVER
    distinct = [condition for condition in dict.fromkeys(conditions) if condition != NEVER]
    first = max(condition.marks().bit_length() for condition in distinct)
    tags = {condition: mark for mark, condition in enumerate(distinct, first)}
    acceptance = junction("|", (junction("&", (Acceptance("Inf", tag), own)) for own, tag in tags.items()))
    tagged = [
        [edge._replace(marks=edge.marks | 1 << tags[condition]) for edge in edges] if condition in tags else edges
        for edges, condition in zip(listed, conditions, strict=True)
    ]
    return Listing(root, tagged, acceptance)


class MarkedStates(GoalAutomaton):
    """A listed automaton whose states, (number, marks), show the marks of the edge into them, as labels must."""

    def __init__(self, listing: Listing, like: GoalAutomaton) -> None:
        self.alphabet, self._listing = like.alphabet, listing
        self._edges = functools.cache(functools.partial(LetterEdges, self.alphabet))

    @property
    def roots(self) -> Sequence[State]:
        # The marks of a first step make no difference, and these spare a state.
        root = self._listing.root
        return [_marked(root, self._listing.edges[root][0].marks)]

    def moves(self, state: tuple[int, int]) -> tuple[LetterEdges, Sequence[State]]:
        own = self._listing.edges[state[0]]
        successors = [_marked(edge.to, edge.marks) for edge in own]
        roles = tuple([role_of(state, successor) for successor in successors])
        return self._edges(tuple([edge.letters for edge in own]), roles), successors

    def rank(self, state: tuple[int, int]) -> int:
        return -state[0]


def _marked(number: int, marks: int) -> State:
    return (number, marks) if number > WON else Terminal.WON if number == WON else Terminal.LOST
