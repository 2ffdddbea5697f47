"""Enclose every value of a reduced MDP: by iteration, and directly wherever that stalls."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints, marked
from ltlcert.native.iteration import DONE, STALLED, greedy_rows, iterate, longest_chain_of_cycles
from ltlcert.solve.direct import enclose_scc
from ltlcert.solve.float_policy import cost_in_sweeps
from ltlcert.solve.reduction import ReducedMdp

_LARGE_SCC = 2_000
_SWEEPS_BEFORE_ESTIMATE = 200
_MOST_SWEEPS = 2_000
_TRIAL_SWEEPS = 10
_ENTRIES_BETWEEN_REPORTS = 20_000_000


@dataclass(frozen=True, eq=False)
class Enclosure:
    """Bounds on each state's value, and the policies that came with the SCCs that were solved directly."""

    reduced: ReducedMdp
    bounds: Floats
    policies: list[tuple[slice, Ints]]

    def proved_rows(self) -> Bools:
        """A row for each state. Together they reach the lower bounds, or keep below the upper ones when minimizing.

        Iteration took each lower bound from some row, when no successor's was higher than it is now. So the greedy
        row is worth at least the bound, and without end components that is true of the greedy policy too.
        """
        mdp = self.reduced.mdp
        policy = greedy_rows(
            mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, self.bounds, self.reduced.maximize
        )
        for members, rows in self.policies:
            policy[members] = rows
        return marked(mdp.row_count, policy[self.reduced.terminals :])


class IntervalIteration:
    def __init__(self, reduced: ReducedMdp) -> None:
        self._reduced = reduced
        mdp, sizes = reduced.mdp, np.diff(reduced.first_member)
        # About as many sweeps as a direct solution would cost. For a large component that is estimated when needed.
        self._patience = ints(
            np.where(sizes > _LARGE_SCC, _SWEEPS_BEFORE_ESTIMATE, np.minimum(20 * sizes, _MOST_SWEEPS))
        )
        self._depth = 1
        if len(reduced.cycles) > 1:
            self._depth = longest_chain_of_cycles(mdp.first_row, mdp.first_entry, mdp.target, reduced.first_member)

    def solve(self, terminals: Floats, tolerance: float) -> Enclosure:
        """Bounds at most `tolerance` wider, relatively, than the terminals', but for rounding on long paths."""
        reduced, bounds = self._reduced, self._widest(terminals)
        tolerance /= self._depth
        policies = []
        for component in self._stalls(bounds, self._patience, tolerance):
            scc = reduced.scc(component)
            bounds[scc.members], policy = enclose_scc(scc, bounds[scc.outside], reduced.maximize, tolerance)
            policies.append((scc.members, policy + reduced.mdp.first_row[scc.members.start]))
            self._patience[component] = 0
        return Enclosure(reduced, bounds, policies)

    def is_slow(self) -> bool:
        """Whether a few sweeps leave the bounds far apart."""
        bounds = self._widest(np.linspace(0, 1, self._reduced.terminals)[:, None])
        stalled = sum(1 for _ in self._stalls(bounds, np.minimum(self._patience, _TRIAL_SWEEPS), 0.01))
        return bool(stalled and np.diff(bounds).mean() > 0.1)

    def _widest(self, terminals: Floats) -> Floats:
        bounds = np.zeros((self._reduced.mdp.state_count, 2))
        bounds[:, 1] = 1
        bounds[: self._reduced.terminals] = terminals
        return bounds

    def _stalls(self, bounds: Floats, patience: Ints, tolerance: float) -> Iterator[int]:
        """Narrow the bounds in order, and hand over each component that runs out of patience."""
        reduced, mdp = self._reduced, self._reduced.mdp
        arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds)
        component = sweeps = 0
        while True:
            status, component, sweeps = iterate(
                *arrays,
                reduced.maximize,
                reduced.first_member,
                patience,
                tolerance,
                component,
                sweeps,
                _ENTRIES_BETWEEN_REPORTS,
            )
            if status == DONE:
                return
            start, stop = reduced.first_member[component : component + 2].tolist()
            progress.report(f"iterating, sweep {sweeps:,}; states done", start, mdp.state_count)
            if status == STALLED and stop - start > _LARGE_SCC and patience[component] == _SWEEPS_BEFORE_ESTIMATE:
                patience[component] += 1 + min(cost_in_sweeps(reduced.scc(component)), 10**9)
            elif status == STALLED:
                yield component
                component, sweeps = component + 1, 0
