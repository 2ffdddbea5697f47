"""The least total cost until play stops, where costs may be negative. A greatest reward is minus a least cost.

The optimum ranges over the policies with finite memory that surely stop. It is +∞ where there is none, and −∞ where one
can visit an end component of negative gain, since it can stay there as long as it likes. What is left is a `Problem`.
Its end components of gain 0 need no care: policy iteration leaves a policy that stops only for a better one, and a
better one that never stopped would have a negative gain.

Say that a pays 1 to move to b, that b pays −1 to move back, and that each can stop. Then a is worth 0 and b is worth
−1. If b paid −2, each round would gain 1, and both would be worth −∞.
"""

import math

import numpy as np

from ltlcert.base.arrays import Array, Bools, Floats, Ints, marked, where
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.model.graph import search
from ltlcert.model.graph.prob01 import prob0a, prob1e
from ltlcert.model.quotient import traced_quotient
from ltlcert.solve.end_components import EndComponents
from ltlcert.solve.problem import Problem, Solution
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP, idle_rows
from ltlcert.solve.sound.interval_iteration import fit_floats

# The key of the states that are worth −∞. Those that are worth +∞ have TOP.
_UNBOUNDED = -1
# Signed values are enclosed relative to the greatest of their SCC, which may be this much greater than those wanted.
_SPREAD = 128


class SignedProblem:
    """Play may stop, for nothing, in the states that `can_stop`. States with one `key` have one value.

    If it is to `maximize`, the costs of the `components` are minus the rewards, and the values are those of rewards.
    """

    def __init__(self, components: EndComponents, can_stop: Bools, maximize: bool, *, exact: bool) -> None:
        self._components, self._can_stop, mdp = components, can_stop, components.collapsed
        self._stops = marked(mdp.state_count, components.node[can_stop])
        incoming = search.predecessors(mdp)
        can_arrive = prob1e(mdp, self._stops, incoming=incoming)
        self._usable = ~search.leading_to(mdp, ~can_arrive)
        self._is_unbounded = ~prob0a(mdp, components.is_gaining & can_arrive, self._usable, incoming)
        del incoming

        is_finite = can_arrive & ~self._is_unbounded
        states = np.arange(mdp.state_count, dtype=np.int32)
        kept = self._usable & is_finite[mdp.row_state] & ~idle_rows(mdp, states)
        finite, self._origin = mdp, where(kept)
        if not kept.all():
            finite, _ = traced_quotient(mdp, states, mdp.state_count, kept, None)
        cost = components.cost.of_rows(self._origin)
        has_negative, has_positive = cost.is_negative.any(), cost.is_positive.any()
        self.is_mixed = bool(has_negative and has_positive)
        self.fits_floats = fit_floats([*mdp.probabilities, *cost.values])
        exact = exact or not self.fits_floats
        # If no cost is positive, no end component is left. That is a greatest reward, whose small values stay precise.
        is_mirrored = bool(has_negative and not has_positive)
        stop = np.where(is_finite, np.where(self._stops, BOTTOM, CANNOT_STOP), TOP).astype(np.int32)
        self._problem = Problem(finite, stop, TOP + 1, is_mirrored, exact=exact, reward=-cost if is_mirrored else cost)
        self._is_negated, self._infinity = maximize != is_mirrored, -math.inf if maximize else math.inf
        self.key = np.where(self._is_unbounded, np.int32(_UNBOUNDED), self._problem.node)[components.node]

    def exact(self) -> Solution:
        return self._problem.exact([ZERO, ONE])

    def enclose(self, tolerance: float) -> Solution:
        """Raises OverflowError if floats cannot bound the values. Where costs cancel, the bounds may be far wider."""
        terminals = np.array([[0.0, 0.0], [1.0, 1.0]])
        with np.errstate(over="ignore", invalid="ignore"):
            return self._problem.enclose(terminals, tolerance / _SPREAD if self.is_mixed else tolerance)

    def ends(self, solution: Solution, states: Ints) -> Array:
        """A line for each state, with its value as a `Fraction` or with two bounds. An infinite value is a float."""
        keys = self.key[states]
        nodes = keys.clip(BOTTOM)
        ends = solution.fractions(nodes)[:, None] if solution.is_exact else solution.values(nodes)
        return self._signed(ends[:, ::-1] if self._is_negated else ends, keys)

    def approximate(self, solution: Solution) -> Floats:
        """A float for each state."""
        return self._signed(solution.approximate(self.key.clip(BOTTOM)), self.key)

    def _signed(self, values: Array, keys: Ints) -> Array:
        values = 0 - values if self._is_negated else values
        values[keys == TOP], values[keys == _UNBOUNDED] = self._infinity, -self._infinity
        return values

    def is_unbounded(self, states: Ints) -> Bools:
        return self.key[states] == _UNBOUNDED

    def policy(self, solution: Solution, *, must_stop: bool) -> tuple[Ints, Bools]:
        """The rows of a policy that attains the finite values, or their bounds, and the states in which it stops.

        No policy that `must_stop` attains an unbounded value, and this one then just heads for a stop. Any other heads
        for a negative gain, and keeps it up for ever. A state may have several of the rows, and any of them will do.
        """
        mdp, is_unbounded = self._components.collapsed, self._is_unbounded
        choices, incoming = solution.optimal_choices(), search.predecessors(mdp)
        stops = self._stops & np.where(is_unbounded, must_stop, choices.stops)
        rows = np.concatenate([self._origin[choices.rows], where(self._usable & is_unbounded[mdp.row_state])])
        if must_stop:
            rows = search.nearer_rows(mdp, incoming, rows, stops)
        else:
            gaining, is_far = self._components.gaining_rows(), is_unbounded[mdp.row_state[rows]]
            to_gain = search.nearer_rows(mdp, incoming, rows[is_far], self._components.is_gaining)
            rows = np.concatenate([search.nearer_rows(mdp, incoming, rows[~is_far], stops), to_gain, gaining])
        stops = self._can_stop & stops[self._components.node]
        return self._components.lifted(rows, stops), stops
