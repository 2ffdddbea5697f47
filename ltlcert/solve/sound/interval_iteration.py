"""Enclose every value of a reduced MDP: by interval iteration, and directly wherever that stalls.

An SCC gets about as many sweeps as a direct solution would cost. That is a few hundred for a corridor or a grid, whose
factors stay sparse, and far more for a random graph, whose factors fill up but which soon converges.
"""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints
from ltlcert.native.iteration import DONE, STALLED, iterate, keeping_rows, longest_chain_of_cycles
from ltlcert.solve.reduction import EARNS, ReducedMdp

# A small check does not pay for loading this.
if TYPE_CHECKING:
    from ltlcert.solve.sound.direct import DirectSolver

# A direct solution costs at least as much as so many sweeps, and then as so many more entries.
_LEAST_SWEEPS = 200
_LEAST_ENTRIES = 50_000
# What one operation of a factorization costs in entries of a sweep, given that it is repeated for some policies.
_COST_OF_FACTORING = 3
_TRIAL_SWEEPS = 10
_LARGEST = 1e300
_ENTRIES_BETWEEN_REPORTS = 20_000_000


class Enclosure(NamedTuple):
    """Bounds on each state's value, and what finds a policy for each of the SCCs that were solved directly."""

    reduced: ReducedMdp
    bounds: Floats
    policies: list[tuple[slice, Callable[[], Ints]]]

    def values(self, nodes: Ints) -> Floats:
        return self.bounds[nodes]

    def approximate(self, nodes: Ints) -> Floats:
        return self.bounds[nodes].mean(axis=1)

    def optimal_rows(self) -> Bools:
        """Rows for each state. Any policy on them reaches the lower bounds, or keeps below the upper ones of a minimum.

        Iteration took each lower bound from some row, when no successor's was higher than it is now. So some row is
        worth at least the bound, and as no end component is free, so is a policy of such rows.
        """
        first_row = self.reduced.mdp.first_row
        is_proved = keeping_rows(*_arguments(self.reduced, self.bounds))
        for members, policy in self.policies:
            is_proved[first_row[members.start] : first_row[members.stop]] = False
            is_proved[policy() + first_row[members.start]] = True
        return is_proved


def _arguments(reduced: ReducedMdp, bounds: Floats) -> tuple[Ints, Ints, Ints, Floats, Floats, int, bool]:
    mdp, earning = reduced.mdp, EARNS if reduced.earns else -1
    return mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds, earning, reduced.maximize


class IntervalIteration:
    def __init__(self, reduced: ReducedMdp) -> None:
        self._reduced = reduced
        mdp = reduced.mdp
        self._entries = np.diff(mdp.first_entry[mdp.first_row[reduced.first_member]])
        # The sweeps after which a direct solution is considered.
        self._patience = ints(_LEAST_SWEEPS + _LEAST_ENTRIES // self._entries)
        self._direct = functools.cache(self._direct_solver)
        self._depth = 1
        if len(reduced.cycles) > 1:
            self._depth = longest_chain_of_cycles(mdp.first_row, mdp.first_entry, mdp.target, reduced.first_member)

    def solve(self, terminals: Floats, tolerance: float) -> Enclosure:
        """Bounds at most `tolerance` wider, relatively, than the terminals', but for rounding on long paths.

        Raises OverflowError if rewards add up to more than floats can bound.
        """
        reduced, bounds = self._reduced, self._widest(terminals)
        tolerance /= self._depth
        policies = []
        for component in self._stalls(bounds, self._patience, tolerance):
            work = int(self._patience[component]) * int(self._entries[component]) // _COST_OF_FACTORING
            if 0 < self._patience[component] < 2**28 and not self._direct(component).is_within(work):
                self._patience[component] *= 4
                continue
            scc = reduced.scc(component)
            if not np.isfinite(bounds[scc.exits]).all():
                break
            bounds[scc.members], policy = self._direct(component).enclose(bounds[scc.exits], tolerance)
            policies.append((scc.members, policy))
            self._patience[component] = 0
        if reduced.earns and not bounds.max() < _LARGEST:
            raise OverflowError
        return Enclosure(reduced, bounds, policies)

    def is_slow(self) -> bool:
        """Whether a few sweeps leave the bounds far apart."""
        bounds = self._widest(np.linspace(0, 1, self._reduced.terminals)[:, None])
        stalled = sum(1 for _ in self._stalls(bounds, np.minimum(self._patience, _TRIAL_SWEEPS), 0.01))
        return bool(stalled and (self._reduced.earns or np.diff(bounds).mean() > 0.1))

    def _direct_solver(self, component: int) -> "DirectSolver":
        from ltlcert.solve.sound.direct import DirectSolver

        return DirectSolver(self._reduced.scc(component), self._reduced.maximize)

    def _widest(self, terminals: Floats) -> Floats:
        bounds = np.zeros((self._reduced.mdp.state_count, 2))
        bounds[:, 1] = np.inf if self._reduced.earns else 1
        bounds[: self._reduced.terminals] = terminals
        return bounds

    def _stalls(self, bounds: Floats, patience: Ints, tolerance: float) -> Iterator[int]:
        """Narrow the bounds in order, and hand over each SCC that runs out of patience, to get more or be solved."""
        reduced, mdp = self._reduced, self._reduced.mdp
        component = sweeps = 0
        while True:
            status, component, sweeps = iterate(
                *_arguments(reduced, bounds),
                reduced.first_member,
                patience,
                tolerance,
                component,
                sweeps,
                _ENTRIES_BETWEEN_REPORTS,
            )
            if status == DONE:
                return
            done = int(reduced.first_member[component])
            progress.report(f"iterating, sweep {sweeps:,}; states done", done, mdp.state_count)
            if status == STALLED:
                yield component
                if patience[component] <= sweeps:
                    component, sweeps = component + 1, 0
