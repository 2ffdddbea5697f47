"""Enclose every value of a reduced MDP: by interval iteration, and directly wherever that stalls.

An SCC gets about as many sweeps as a direct solution would cost. That is a few hundred for a corridor or a grid, whose
factors stay sparse, and far more for a random graph, whose factors fill up but which soon converges.
"""

import functools
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints
from ltlcert.base.numbers import approximate
from ltlcert.native.iteration import (
    DONE,
    STALLED,
    iterate,
    iterate_signed,
    keeping_rows,
    longest_chain_of_cycles,
    signed_keeping_rows,
)
from ltlcert.solve.reduction import TOP, ReducedMdp

# A small check does not pay for loading this.
if TYPE_CHECKING:
    from ltlcert.solve.sound.direct import DirectSolver

# A direct solution costs at least as much as so many sweeps, and then as so many more entries.
_LEAST_SWEEPS = 200
_LEAST_ENTRIES = 50_000
# What one operation of a factorization costs in entries of a sweep, given that it is repeated for some policies.
_COST_OF_FACTORING = 3
_TRIAL_SWEEPS = 10
# Rewards may add up to this much. But a chance that underflows is off by 10⁻³²³, which must stay below TINY's rounding.
_LARGEST, _LARGEST_WITH_UNDERFLOW = 1e300, 1e15
_ROOMY = fmpq(10**100)
_ENTRIES_BETWEEN_REPORTS = 20_000_000


def fit_floats(numbers: Iterable[fmpq]) -> bool:
    """Whether floats hold these probabilities and rewards with the room that the count of rounding errors needs."""
    sizes = list(map(abs, filter(None, numbers)))
    return min(sizes) > 1 / _ROOMY and max(sizes) < _ROOMY


class EnclosedValues(NamedTuple):
    """Bounds on each state's value. `optimal_rows` marks rows for each state.

    Any policy on those rows reaches the lower bounds, or keeps below the upper ones of a minimum.
    """

    reduced: ReducedMdp
    bounds: Floats
    optimal_rows: Callable[[], Bools]

    def values(self, nodes: Ints) -> Floats:
        return self.bounds[nodes]

    def approximate(self, nodes: Ints) -> Floats:
        return self.bounds[nodes].mean(axis=1)


class IntervalIteration:
    def __init__(self, reduced: ReducedMdp) -> None:
        self._reduced = reduced
        mdp, reward = reduced.mdp, reduced.reward
        self._earned = np.zeros(0)
        if reward is not None:
            # A reward too small for floats must still not look free.
            floats = [approximate(value) or (math.ulp(0) if value else 0.0) for value in reward.values]
            self._earned = np.array(floats)[reward.value_id]
        self._entries = np.diff(mdp.first_entry[mdp.first_row[reduced.first_member]])
        # The sweeps after which a direct solution is considered.
        self._patience = ints(_LEAST_SWEEPS + _LEAST_ENTRIES // self._entries)
        self._direct_solvers: dict[int, DirectSolver] = {}
        self._depth = 1
        if len(reduced.cycles) > 1:
            self._depth = longest_chain_of_cycles(mdp.first_row, mdp.first_entry, mdp.target, reduced.first_member)

    def solve(self, terminals: Floats, tolerance: float, expected_sweeps: int = 0) -> EnclosedValues:
        """Bounds at most `tolerance` wider, relatively, than the terminals', but for rounding on long paths.

        With negative rewards, an SCC may add `tolerance` times the greatest absolute value in it. An SCC that stalls is
        taken to need the `expected_sweeps`, so that a direct solution which costs less is not put off.
        """
        reduced, bounds = self._reduced, self._widest(terminals)
        tolerance /= self._depth
        direct = []
        for component in self._stalls(bounds, self._patience, tolerance):
            sweeps = max(int(self._patience[component]), expected_sweeps)
            work = sweeps * int(self._entries[component]) // _COST_OF_FACTORING
            if 0 < self._patience[component] < 2**28 and not self._direct(component).is_within(work):
                self._patience[component] = min(4 * sweeps, 2**28)
                continue
            scc = self._direct(component).scc
            if not np.isfinite(bounds[scc.exits]).all():
                break
            bounds[scc.members], find_rows = self._direct(component).enclose(bounds[scc.exits], tolerance)
            direct.append((scc.members, find_rows))
            self._patience[component] = 0
        if reduced.reward is not None:
            has_underflow = reduced.mdp.chances.min(initial=1) < sys.float_info.min
            if not abs(np.delete(bounds, TOP, axis=0)).max() < (_LARGEST_WITH_UNDERFLOW if has_underflow else _LARGEST):
                raise OverflowError
        return EnclosedValues(reduced, bounds, functools.partial(self._optimal_rows, bounds, direct))

    def is_slow(self) -> bool:
        """Whether a few sweeps leave the bounds far apart, and as many more would not halve the gap."""
        bounds = self._widest(np.linspace(0, 1, self._reduced.terminals)[:, None])

        def gap_after_trial() -> float:
            if not sum(1 for _ in self._stalls(bounds, np.minimum(self._patience, _TRIAL_SWEEPS), 0.01)):
                return 0
            return float(np.diff(bounds).mean()) if self._reduced.reward is None else math.inf

        gap = gap_after_trial()
        return gap > 0.5 or (gap > 0.1 and gap_after_trial() > gap / 2)

    def _optimal_rows(self, bounds: Floats, direct: list[tuple[slice, Callable[[], Bools]]]) -> Bools:
        """`direct` has, for each SCC that was solved directly, a function that marks its rows.

        Iteration took each lower bound from some row, when no successor's was higher than it is now. So some row is
        worth at least the bound, and as no end component is free, so is a policy of such rows.
        """
        reduced, mdp = self._reduced, self._reduced.mdp
        arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds, self._earned)
        is_proved = signed_keeping_rows(*arrays) if reduced.is_signed else keeping_rows(*arrays, reduced.maximize)
        for members, find_rows in direct:
            is_proved[mdp.first_row[members.start] : mdp.first_row[members.stop]] = find_rows()
        return is_proved

    def _direct(self, component: int) -> "DirectSolver":
        from ltlcert.solve.sound.direct import DirectSolver

        if component not in self._direct_solvers:
            reduced = self._reduced
            self._direct_solvers[component] = DirectSolver(reduced.scc(component), reduced.maximize, reduced.is_signed)
        return self._direct_solvers[component]

    def _widest(self, terminals: Floats) -> Floats:
        bounds = np.zeros((self._reduced.mdp.state_count, 2))
        if not self._reduced.is_signed:
            bounds[:, 1] = 1 if self._reduced.reward is None else np.inf
        bounds[: self._reduced.terminals] = terminals
        return bounds

    def _stalls(self, bounds: Floats, patience: Ints, tolerance: float) -> Iterator[int]:
        """Narrow the bounds, and yield each SCC that runs out of patience. The caller gives it more, or solves it."""
        reduced, mdp = self._reduced, self._reduced.mdp
        arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds, self._earned)
        component, sweeps, share = 0, 0, np.zeros(1)
        while True:
            schedule = (reduced.first_member, patience, tolerance, component, sweeps, _ENTRIES_BETWEEN_REPORTS)
            if reduced.is_signed:
                status, component, sweeps = iterate_signed(*arrays, share, *schedule)
            else:
                status, component, sweeps = iterate(*arrays, reduced.maximize, *schedule)
            if status == DONE:
                return
            done = int(reduced.first_member[component])
            progress.report(f"iterating, sweep {sweeps:,}; states done", done, mdp.state_count)
            if status == STALLED:
                yield component
                if patience[component] <= sweeps:
                    component, sweeps = component + 1, 0
