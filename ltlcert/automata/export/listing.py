"""A goal's whole automaton as a numbered list of states, with one acceptance condition, which is what other tools take.

In the automaton of an `ltl` goal, each SCC has an acceptance condition to itself. To get a single one, each distinct
condition C gets a new mark t, which is put on every edge of the states that have C. The result is the "or" of all
`Inf(t) & C`. For `G !lava & GF dock` the only C is Inf(0), so the result is Inf(1) & Inf(0).
"""

from collections.abc import Sequence
from typing import NamedTuple

from ltlcert.automata.acceptance import ALWAYS, NEVER, Acceptance, junction
from ltlcert.automata.alphabet import Alphabet, GoalAutomaton, LetterEdges
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.counting.minimal import LOST, STAY, WON, MinimalDfa, state_of
from ltlcert.automata.omega.ltl import LtlAutomaton
from ltlcert.automata.protocol import STATE_COST, State, Terminal, role_of
from ltlcert.base.options import Budget
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model


class Edge(NamedTuple):
    letters: int
    to: int
    marks: int = 0


class AutomatonListing(NamedTuple):
    """`edges[q]` has the edges of state q, also for LOST and WON. Without an `acceptance`, a run must reach WON."""

    alphabet: Alphabet
    root: int
    edges: Sequence[Sequence[Edge]]
    acceptance: Acceptance | None = None


def listing_of(model: Model, goal: Goal, max_states: int, alphabet: Alphabet | None = None) -> AutomatonListing:
    """The automaton of an `ltl` goal, or the minimal DFA of any other. By default it reads the model's letters."""
    if isinstance(goal, Ltl):
        return _omega_listing(LtlAutomaton(model, [goal], max_states, alphabet), max_states)
    dfa = MinimalDfa(CountingAutomaton(model, [goal], max_states, alphabet))
    edges = [
        [Edge(letters, state if to == STAY else to) for letters, to in zip(partition, successors, strict=True)]
        for state, (partition, successors) in enumerate(zip(dfa.partitions, dfa.successors, strict=True))
    ]
    return AutomatonListing(dfa.alphabet, dfa.root_numbers[0], edges)


def listed_states(automaton: GoalAutomaton, budget: Budget) -> tuple[int, list[list[Edge]], list[Acceptance]]:
    """The root, and the edges and the acceptance of each state. After LOST and WON, the order is breadth first."""
    everything = automaton.alphabet.everything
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
    return root, listed, conditions


def _omega_listing(automaton: GoalAutomaton, max_states: int) -> AutomatonListing:
    root, listed, conditions = listed_states(automaton, Budget("the goal's automaton", max_states))
    if all(condition == NEVER for condition in conditions[WON + 1 :]):
        return AutomatonListing(automaton.alphabet, root, listed)

    if root != WON and all(edge.to != WON for edges in listed[WON + 1 :] for edge in edges):
        conditions[WON] = NEVER
    distinct = [condition for condition in dict.fromkeys(conditions) if condition != NEVER]
    first = max(condition.marks().bit_length() for condition in distinct)
    tags = {condition: mark for mark, condition in enumerate(distinct, first)}
    acceptance = junction("|", (junction("&", (Acceptance("Inf", tag), condition)) for condition, tag in tags.items()))
    tagged = [
        [edge._replace(marks=edge.marks | 1 << tags[condition]) for edge in edges] if condition in tags else edges
        for edges, condition in zip(listed, conditions, strict=True)
    ]
    return AutomatonListing(automaton.alphabet, root, tagged, acceptance)


class MarkedStates(GoalAutomaton):
    """A listed automaton with its marks moved from edges to states, since an exported product can only label states.

    A state is a number of the listing, and the marks of the edge by which it was entered.
    """

    def __init__(self, listing: AutomatonListing) -> None:
        self.alphabet, self._listing = listing.alphabet, listing
        # Any marks will do for the initial state. Those of its first edge often save a state.
        self.roots = [_marked(listing.root, listing.edges[listing.root][0].marks)]

    def moves(self, state: tuple[int, int]) -> tuple[LetterEdges, Sequence[State]]:
        edges = self._listing.edges[state[0]]
        successors = [_marked(edge.to, edge.marks) for edge in edges]
        roles = tuple([role_of(state, successor) for successor in successors])
        return self.alphabet.edges(tuple([edge.letters for edge in edges]), roles), successors

    def rank(self, state: tuple[int, int]) -> int:
        return -state[0]


def _marked(number: int, marks: int) -> State:
    return (number, marks) if number > WON else state_of(number)
