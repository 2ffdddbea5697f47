"""Among rows that are all optimal, the policy that succeeds in the fewest expected steps. Floats suffice to choose.

Every proper policy of such rows has the same chances of success v. Let a step in state s cost v(s), so that only the
runs that will succeed pay. The expected total cost over v(s) is then the expected number of steps given success, and
policy iteration minimizes it.

Counting edges would not do. In a corridor where `left` slips right one time in ten, it is as few edges from the right
end as `right` is, and takes 5·10⁹ steps for 12.
"""

from typing import NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, gather, owners
from ltlcert.base.errors import LimitError
from ltlcert.model.mdp import Mdp
from ltlcert.solve.approximation import Approximator
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.linear.sparse_lu import OutOfRangeError, TooDearError
from ltlcert.solve.policy_iteration import iterate_policies

# A row must save this share of the total. Less may be rounding.
_LEAST_SAVING = 1e-10
_MOST_ROUNDS = 200
# The operations that factoring may take: for each entry before a Krylov method is tried, and in all if that fails.
_WORK_PER_ENTRY, _MOST_WORK = 1_000, 10**11
_KRYLOV_ROUNDS = 40
# Up to so many states, one order of elimination serves all policies from the start.
_FEW_STATES = 200


class Timed(NamedTuple):
    """A policy, and for each state its chance of success, and that chance times the expected steps given success."""

    policy: Ints
    values: Floats
    totals: Floats


class QuickestSolver:
    """The targets of `mdp` from its `state_count` on are its exits. It starts each search from its last policy."""

    def __init__(self, mdp: Mdp, exits: int) -> None:
        self._mdp, self._equations = mdp, Equations(mdp, exits)
        self._approximator = Approximator(self._equations, False, has_end_components=True)
        moves = mdp.target != self._equations.entry_state
        self._leaving = np.add.reduceat(mdp.chances * moves, mdp.first_entry[:-1])
        self._policy = self._approximator.toward_exit
        self._rounds, self._most_work, self._is_dense = 0, _WORK_PER_ENTRY * len(mdp.target), False

    def solve(self, values: Floats, totals: Floats, is_step: Bools) -> Timed | None:
        """The quickest policy, or None if floats cannot tell.

        The exits have these `values` and `totals`, as in `Timed`. A row takes time if it `is_step`.
        """
        mdp, chance, starts = self._mdp, self._equations.chance, self._mdp.first_entry[:-1]
        nothing = np.zeros(mdp.state_count)

        def averages(states: Floats, exits: Floats) -> Floats:
            return np.add.reduceat(chance * np.concatenate([states, exits]).take(mdp.target), starts)

        def evaluate(policy: Ints) -> Timed:
            self._rounds += 1
            progress.report(f"finding the quickest policy on {len(policy):,} states, round", self._rounds)
            chances = self._expected(policy, won.take(policy))
            cost = chances * duration.take(policy) + spent.take(policy)
            timed = Timed(policy, chances, self._expected(policy, cost))
            if not np.isfinite(timed.totals).all():
                raise OutOfRangeError
            return timed

        def improve(policy: Ints, timed: Timed) -> Ints:
            cost = timed.values.take(mdp.row_state) * duration + averages(timed.totals, totals)
            saving = timed.totals.take(mdp.row_state) * (1 - _LEAST_SAVING) - cost
            saving[policy] = 0
            return self._approximator.look_ahead(saving, policy) if saving.max() > 0 else policy

        with np.errstate(all="ignore"):
            won, spent, duration = averages(nothing, values), averages(nothing, totals), is_step / self._leaving
            try:
                self._policy, timed = iterate_policies(
                    self._policy, evaluate, improve, np.ndarray.tobytes, _MOST_ROUNDS
                )
            except (OutOfRangeError, LimitError, TooDearError):
                return None
        return timed

    def _expected(self, policy: Ints, gain: Floats) -> Floats:
        """The expected sum of the states' gains, until the policy reaches an exit."""
        if self._is_dense:
            if (found := self._by_krylov(policy, gain)) is not None:
                return found
            self._most_work, self._is_dense = _MOST_WORK, False
        try:
            is_one_of_many = self._rounds > 2 or len(policy) <= _FEW_STATES
            chain = self._approximator.chain(policy, self._most_work, is_one_of_many=is_one_of_many)
        except (TooDearError, LimitError):
            if self._most_work == _MOST_WORK:
                raise
            self._is_dense = True
            return self._expected(policy, gain)
        return chain.expected(gain.take(chain.order)).take(chain.position[: len(policy)])

    def _by_krylov(self, policy: Ints, gain: Floats) -> Floats | None:
        """None if it does not converge. It does on a random graph, whose factors would fill up."""
        from scipy import sparse
        from scipy.sparse.linalg import lgmres

        size, (first, entries) = len(policy), gather(self._mdp.first_entry, policy)
        cells = owners(first), self._mdp.target[entries]
        chain = sparse.csr_array((self._equations.chance[entries], cells), (size, size + self._equations.exits))
        found, failed = lgmres(sparse.eye_array(size) - chain[:, :size], gain, rtol=1e-11, maxiter=_KRYLOV_ROUNDS)
        return None if failed else found.clip(0)
