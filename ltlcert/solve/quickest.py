"""Among rows that are all optimal, the policy that succeeds in the fewest expected steps. Floats suffice to choose.

Every policy that surely leaves has the same values v. Let each step cost v(s): only the runs that will succeed then
pay, so the total over v(s) is the expected number of steps given success. Policy iteration minimizes that total.
Counting edges would not do. In a corridor where `left` slips right one time in ten, it is as few edges from the right
end as `right` is, and takes 5·10⁹ steps for 12.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, gather, owners
from ltlcert.base.errors import LimitError
from ltlcert.model.mdp import Mdp
from ltlcert.solve.approximation import Approximator
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.linear.sparse_lu import Chain, OutOfRangeError, TooDearError
from ltlcert.solve.policy_iteration import iterate_policies

# A row must save this share of the total. Less may be rounding.
_LEAST_SAVING = 1e-10
_MOST_ROUNDS = 200
# The operations that factoring may take: for each entry before a Krylov method is tried, and in all if that fails.
_WORK_PER_ENTRY, _MOST_WORK = 1_000, 10**11
_KRYLOV_ROUNDS = 40


class Timed(NamedTuple):
    """A policy, its values, and the totals of the value at each step."""

    policy: Ints
    values: Floats
    totals: Floats


class QuickestSolver:
    """The targets of `mdp` from its `state_count` on are its exits. It starts each search from its last policy."""

    def __init__(self, mdp: Mdp, exits: int) -> None:
        self._mdp, self._equations = mdp, Equations(mdp, exits)
        self._approximator = Approximator(self._equations, False, has_end_components=True)
        moves = mdp.target != mdp.row_state[self._equations.entry_row]
        self._leaving = np.add.reduceat(mdp.chances * moves, mdp.first_entry[:-1])
        self._policy = self._approximator.direct
        self._rounds = 0

    def solve(self, values: Floats, totals: Floats, is_step: Bools) -> Timed | None:
        """For these values and totals of the exits. None if floats cannot tell. A row takes time if it `is_step`."""
        mdp, chance, starts = self._mdp, self._equations.chance, self._mdp.first_entry[:-1]
        nothing = np.zeros(mdp.state_count)

        def averages(states: Floats, exits: Floats) -> Floats:
            return np.add.reduceat(chance * np.concatenate([states, exits])[mdp.target], starts)

        def evaluate(policy: Ints) -> Timed:
            expected = self._expectation(policy)
            chances = expected(won[policy])
            timed = Timed(policy, chances, expected(chances * duration[policy] + spent[policy]))
            if not np.isfinite(timed.totals).all():
                raise OutOfRangeError
            return timed

        def improve(policy: Ints, timed: Timed) -> Ints:
            cost = timed.values[mdp.row_state] * duration + averages(timed.totals, totals)
            saving = timed.totals[mdp.row_state] * (1 - _LEAST_SAVING) - cost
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

    def _expectation(self, policy: Ints) -> Callable[[Floats], Floats]:
        """From each state's gain to its expected sum."""
        self._rounds += 1
        progress.report(f"finding the quickest policy on {len(policy):,} states, round", self._rounds)
        if self._is_dense:
            return functools.partial(self._iterated, policy)
        return functools.partial(self._factored, policy)

    def _factored(self, policy: Ints, gain: Floats) -> Floats:
        chain = self._approximator.chain(policy, is_one_of_many=self._rounds > 2)
        return chain.expected(gain[chain.order])[chain.position[: len(policy)]]

    def _iterated(self, policy: Ints, gain: Floats) -> Floats:
        """For a random graph, whose factors would fill up, and which mixes quickly."""
        from scipy import sparse
        from scipy.sparse.linalg import lgmres

        if self._is_dense:
            size, (first, entries) = len(policy), gather(self._mdp.first_entry, policy)
            cells = owners(first), self._mdp.target[entries]
            chain = sparse.csr_array((self._equations.chance[entries], cells), (size, size + self._equations.exits))
            found, failed = lgmres(sparse.eye_array(size) - chain[:, :size], gain, rtol=1e-11, maxiter=_KRYLOV_ROUNDS)
            if not failed:
                return found.clip(0)
            Chain(self._equations, policy, _MOST_WORK)
            self._is_dense = False
        return self._factored(policy, gain)

    @functools.cached_property
    def _is_dense(self) -> bool:
        try:
            Chain(self._equations, self._policy, _WORK_PER_ENTRY * len(self._mdp.target))
        except (TooDearError, LimitError):
            return True
        return False
