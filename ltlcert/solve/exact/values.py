"""The exact values of a reduced MDP, one SCC after another.

A state on no cycle but its own loop takes the best of its rows. A small SCC runs policy iteration in rationals, and a
large one goes to `large_scc.py`.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, Floats, Ints, marked, objects, where
from ltlcert.base.numbers import ONE, ZERO, coprime_fraction
from ltlcert.model.graph.search import first_rows
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import quotient
from ltlcert.model.rewards import Reward
from ltlcert.solve.linear.elimination import is_worth_lifting, solve_chain
from ltlcert.solve.linear.quotients import float_quotient
from ltlcert.solve.policy_iteration import ProperPolicies, iterate_policies
from ltlcert.solve.reduction import BOTTOM, ReducedMdp, Scc

# A small check does not pay for loading these.
if TYPE_CHECKING:
    from ltlcert.solve.exact.large_scc import LiftedValues, LiftingSolver


class _Rows:
    """The rows of an MDP, in the form that is quickest for Python."""

    def __init__(self, mdp: Mdp, reward: Reward | None) -> None:
        self.first_row = mdp.first_row.data
        self._entries = mdp.first_entry.data, mdp.target.data, mdp.probability_id.data, mdp.probabilities
        self._earned: list[fmpq] = []
        if reward is not None:
            self._earned = objects(value or ZERO for value in reward.values)[reward.value_id].tolist()

    def values(self, state: int, known: Sequence[fmpq]) -> list[fmpq]:
        """For each row of the state, the value of playing it until it leaves the state."""
        first_entry, target, probability_id, chances = self._entries
        options = []
        for row in range(self.first_row[state], self.first_row[state + 1]):
            start, stop = first_entry[row], first_entry[row + 1]
            total, leaving = self._earned[row] if self._earned else ZERO, ONE
            if stop - start == 1 and total is ZERO:
                options.append(known[target[start]])
                continue
            for entry in range(start, stop):
                if target[entry] == state:
                    leaving = leaving - chances[probability_id[entry]]
                else:
                    total = total + chances[probability_id[entry]] * known[target[entry]]
            options.append(total if leaving is ONE else total / leaving)
        return options

    def of_policy(self, policy: Sequence[int], exits: Sequence[fmpq]) -> list[fmpq]:
        """The value of each state under the policy."""
        (first_entry, target, probability_id, chances), size = self._entries, len(policy)
        edges: list[dict[int, fmpq]] = [{} for _ in policy]
        leak, gain = [ZERO] * size, [self._earned[row] for row in policy] if self._earned else [ZERO] * size
        for state, row in enumerate(policy):
            for entry in range(first_entry[row], first_entry[row + 1]):
                successor, chance = target[entry], chances[probability_id[entry]]
                if successor >= size:
                    leak[state] += chance
                    gain[state] += chance * exits[successor - size]
                elif successor != state:
                    edges[state][successor] = edges[state].get(successor, ZERO) + chance
        return solve_chain(edges, leak, gain)


class EliminationSolver:
    """Solves a small SCC by policy iteration in rationals. Each search starts from the last policy."""

    def __init__(self, scc: Scc, maximize: bool) -> None:
        self._rows, self._best = _Rows(scc.mdp, scc.reward), max if maximize else min
        has_end_components = scc.reward is not None and not maximize
        first = ProperPolicies(scc.mdp, len(scc.exits)).nearest() if has_end_components else scc.mdp.first_row[:-1]
        self._policy = tuple(first.tolist())

    def solve(self, exits: Sequence[fmpq]) -> list[fmpq]:
        first_row = self._rows.first_row

        def improve(policy: tuple[int, ...], values: list[fmpq]) -> tuple[int, ...]:
            better, known = list(policy), [*values, *exits]
            for state, value in enumerate(values):
                if first_row[state + 1] - first_row[state] > 1:
                    options = self._rows.values(state, known)
                    if (best := self._best(options)) != value:
                        better[state] = first_row[state] + options.index(best)
            return tuple(better)

        self._policy, values = iterate_policies(
            self._policy, lambda policy: self._rows.of_policy(policy, exits), improve, tuple
        )
        return values


class ExactValues(NamedTuple):
    """The values of a reduced MDP. Those of a `lifted` SCC are None in `known` until they are asked for."""

    reduced: ReducedMdp
    rows: _Rows
    known: list[fmpq]
    lifted: list[tuple[slice, "LiftedValues"]]

    def values(self, nodes: Ints) -> Array:
        if self.lifted:
            is_missing = marked(len(self.known), [node for node in nodes.tolist() if self.known[node] is None])
            for members, found in self.lifted:
                _fill(self.known, members, found, where(is_missing[members]))
        return objects([self.known[node] for node in nodes.tolist()])

    def fractions(self, nodes: Ints) -> Array:
        return self._converted(nodes, coprime_fraction, lambda found: found.fractions)

    def approximate(self, nodes: Ints) -> Floats:
        return self._converted(nodes, float_quotient, lambda found: found.approximate).astype(np.float64)

    def _converted(
        self,
        nodes: Ints,
        of_known: Callable[[fmpz, fmpz], object],
        of_lifted: Callable[["LiftedValues"], Callable[[Ints], Sequence[object]]],
    ) -> Array:
        """The nodes' values in another type. Those of a lifted SCC skip `fmpq`, which takes a gcd for each."""
        converted, is_wanted = np.empty(len(self.known), object), marked(len(self.known), nodes)
        for members, found in self.lifted:
            states = where(is_wanted[members])
            converted[members][states], is_wanted[members] = objects(of_lifted(found)(states)), False
        for node in where(is_wanted).tolist():
            converted[node] = of_known(self.known[node].p, self.known[node].q)
        return converted[nodes]

    def optimal_rows(self) -> Bools:
        mdp, rows = self.reduced.mdp, self.rows
        is_optimal, has_choice = np.ones(mdp.row_count, np.bool_), np.diff(mdp.first_row) > 1
        for members, found in self.lifted:
            is_optimal[mdp.first_row[members.start] : mdp.first_row[members.stop]] = found.gains == 0
            has_choice[members] = False
        states = progress.track(where(has_choice).tolist(), "finding the optimal rows")
        is_optimal[has_choice[mdp.row_state]] = [
            value == self.known[state] for state in states for value in rows.values(state, self.known)
        ]
        return is_optimal


class LinearPiece(NamedTuple):
    """One policy's values, as factors of the terminals: each state's `chances` of reaching them.

    The policy is optimal for just those terminals at which none of the `gains` is positive. Each says, for some other
    row, by how much it would be better.
    """

    chances: list[tuple[fmpq, ...]]
    gains: list[tuple[fmpq, ...]]


class ExactSolver:
    def __init__(self, reduced: ReducedMdp) -> None:
        self._reduced, self._rows = reduced, _Rows(reduced.mdp, reduced.reward)
        self._solvers: dict[int, tuple[Scc, EliminationSolver | LiftingSolver]] = {}

    def solve(self, terminals: Sequence[fmpq]) -> ExactValues:
        reduced, first_member = self._reduced, self._reduced.first_member.data
        best = max if reduced.maximize else min
        known, lifted, components = list(terminals), [], len(first_member) - 1
        for component in progress.track(range(components), "solving components exactly", components):
            state = first_member[component]
            if first_member[component + 1] - state == 1:
                known.append(best(self._rows.values(state, known)))
                continue
            if component not in self._solvers:
                scc = reduced.scc(component)
                self._solvers[component] = scc, _solver(scc, reduced.maximize)
            scc, solver = self._solvers[component]
            found = solver.solve([known[node] for node in scc.exits.tolist()])
            if isinstance(found, list):
                known += found
            else:
                known += [None] * scc.mdp.state_count
                _fill(known, scc.members, found, where(self._is_entered[scc.members]))
                lifted.append((scc.members, found))
        return ExactValues(reduced, self._rows, known, lifted)

    def linear_piece(self, terminals: Sequence[fmpq]) -> LinearPiece:
        """That of a policy which is optimal for these terminals. There must be no rewards."""
        reduced, mdp, count = self._reduced, self._reduced.mdp, len(terminals)
        states = np.arange(mdp.state_count, dtype=np.int32)
        policy = first_rows(mdp, where(self.solve(terminals).optimal_rows()), states[count:])
        chain = ExactSolver(replace(reduced, mdp=quotient(mdp, states, len(states), marked(mdp.row_count, policy))))
        # BOTTOM is worth 0, so the chance of reaching it does not count.
        units = ([fmpq(int(BOTTOM < terminal == other)) for other in range(count)] for terminal in range(count))
        columns = [chain.solve(unit).values(states).tolist() for unit in units]
        sign, gains = 1 if reduced.maximize else -1, []
        for state in states[count:].tolist():
            each = [
                [sign * (value - column[state]) for value in self._rows.values(state, column)] for column in columns
            ]
            gains += [gain for gain in zip(*each, strict=True) if max(gain) > 0]
        return LinearPiece(list(zip(*columns, strict=True)), gains)

    @functools.cached_property
    def _is_entered(self) -> Bools:
        """Which states a row of another component leads to."""
        mdp, first_member = self._reduced.mdp, self._reduced.first_member
        start = np.repeat(first_member[:-1], np.diff(mdp.first_entry[mdp.first_row[first_member]]))
        return marked(mdp.state_count, mdp.target[mdp.target < start])


def _solver(scc: Scc, maximize: bool) -> "EliminationSolver | LiftingSolver":
    if not is_worth_lifting(len(scc.mdp.target), scc.mdp.probabilities):
        return EliminationSolver(scc, maximize)
    from ltlcert.solve.exact.large_scc import LiftingSolver

    return LiftingSolver(scc.mdp, len(scc.exits), maximize, scc.reward)


def _fill(known: list[fmpq], members: slice, found: "LiftedValues", states: Ints) -> None:
    for state, value in zip(states.tolist(), found.values(states), strict=True):
        known[members.start + state] = value
