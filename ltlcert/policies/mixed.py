"""The Markov chain that a random policy table induces, as far as some goals can tell its actions apart.

A node is a state with a letter that is played there. Say that the table pushes or waits in the hall, half the time
each. For `Eventually [S = room]` the hall is one node, whose row is the mean of the two. For `Eventually [A = push]` it
is two, and what led to the hall leads to each with half the chance. So the choice is made on arrival.
"""

import functools
from collections.abc import Sequence

import numpy as np
from flint import fmpq

from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import Automaton, Edges, State
from ltlcert.base.arrays import Ints, ints
from ltlcert.base.numbers import ZERO, exact
from ltlcert.model.mdp import pack_rows
from ltlcert.model.model import Model, Starts
from ltlcert.model.names import Names
from ltlcert.policies.policy import Policy


class _NodeEdges(Edges):
    def __init__(self, origin: Ints, own: Edges) -> None:
        self._origin, self._own = origin, own
        self.roles, self.marks, self.acceptance = own.roles, own.marks, own.acceptance

    def of_rows(self, rows: Ints) -> Ints:
        return self._own.of_rows(self._origin[rows])


class MixedChain(Automaton):
    """The goals' automaton as it reads `chain`. `nodes` has those of each state that is reached, with their chances."""

    def __init__(self, model: Model, automaton: GoalAutomaton, policy: Policy) -> None:
        self._model, self._automaton, self._policy = model, automaton, policy
        self.nodes: dict[int, dict[int, fmpq]] = {}
        self._played: list[dict[int, fmpq]] = []
        starts = tuple([node for state in model.initial_states for node in self._nodes_of(state)])
        # The list grows as it is read.
        first_entry, target, probability_id, probabilities = pack_rows(map(self._row, self._played))
        count = len(self._played)
        arrays = ints(range(count + 1)), first_entry, target, probability_id
        chain = Model(*arrays, probabilities, Names(count), Names(1), np.zeros(count, np.int32))
        self.chain = chain.with_starts(Starts(starts))
        origin = ints([next(iter(shares)) for shares in self._played])
        self._edges = functools.cache(functools.partial(_NodeEdges, origin))

    @property
    def roots(self) -> Sequence[State]:
        return self._automaton.roots

    def moves(self, state: State) -> tuple[Edges, Sequence[State]]:
        edges, successors = self._automaton.moves(state)
        return self._edges(edges), successors

    def rank(self, state: State) -> int:
        return self._automaton.rank(state)

    def _nodes_of(self, state: int) -> dict[int, fmpq]:
        if state not in self.nodes:
            by_letter: dict[int, dict[int, fmpq]] = {}
            for row, share in self._policy.plays(self._model, 0, state)[0].items():
                by_letter.setdefault(int(self._automaton.alphabet.letter_of_row[row]), {})[row] = exact(share)
            self.nodes[state] = {}
            for shares in by_letter.values():
                self.nodes[state][len(self._played)] = total = sum(shares.values(), ZERO)
                self._played.append({row: share / total for row, share in shares.items()})
        return self.nodes[state]

    def _row(self, shares: dict[int, fmpq]) -> dict[int, fmpq]:
        mixed: dict[int, fmpq] = {}
        for row, share in shares.items():
            for state, chance in self._model.entries(row):
                for node, part in self._nodes_of(state).items():
                    mixed[node] = mixed.get(node, ZERO) + share * chance * part
        return mixed
