"""Enclose every value of a core: by iteration, and directly wherever that stalls."""

from collections.abc import Iterator

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Floats, Ints, ints
from ltlcert.native.iteration import DONE, STALLED, iterate, longest_chain_of_cycles
from ltlcert.solve.core import Core
from ltlcert.solve.direct import enclose_block
from ltlcert.solve.float_policy import cost_in_sweeps

_LARGE_BLOCK = 2_000
_SWEEPS_BEFORE_ESTIMATE = 200
_TRIAL_SWEEPS = 10
_ENTRIES_BETWEEN_REPORTS = 20_000_000


class Encloser:
    def __init__(self, core: Core) -> None:
        self._core = core
        mdp, sizes = core.mdp, np.diff(core.first_member)
        # About as many sweeps as a direct solution would cost. For a large component that is estimated when needed.
        self._patience = ints(np.where(sizes > _LARGE_BLOCK, _SWEEPS_BEFORE_ESTIMATE, np.minimum(20 * sizes, 2_000)))
        self._depth = 1
        if len(core.cycles) > 1:
            self._depth = longest_chain_of_cycles(mdp.first_row, mdp.first_entry, mdp.target, core.first_member)

    def solve(self, terminals: Floats, tolerance: float) -> Floats:
        """Bounds at most `tolerance` wider, relatively, than the terminals', but for rounding on long paths."""
        core, bounds = self._core, self._widest(terminals)
        tolerance /= self._depth
        patience = self._patience
        for component in self._stalls(bounds, patience, tolerance):
            block = core.block(component)
            bounds[block.members] = enclose_block(block, bounds[block.outside], core.maximize, tolerance)
            patience[component] = 0
        return bounds

    def is_slow(self) -> bool:
        """Whether a few sweeps leave the bounds far apart."""
        bounds = self._widest(np.linspace(0, 1, self._core.terminals)[:, None])
        stalled = sum(1 for _ in self._stalls(bounds, np.minimum(self._patience, _TRIAL_SWEEPS), 0.01))
        return bool(stalled and np.diff(bounds).mean() > 0.1)

    def _widest(self, terminals: Floats) -> Floats:
        bounds = np.zeros((self._core.mdp.state_count, 2))
        bounds[:, 1] = 1
        bounds[: self._core.terminals] = terminals
        return bounds

    def _stalls(self, bounds: Floats, patience: Ints, tolerance: float) -> Iterator[int]:
        """Narrow the bounds in order, and hand over each component that runs out of patience."""
        core, mdp = self._core, self._core.mdp
        arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds)
        component = sweeps = 0
        while True:
            status, component, sweeps = iterate(
                *arrays,
                core.maximize,
                core.first_member,
                patience,
                tolerance,
                component,
                sweeps,
                _ENTRIES_BETWEEN_REPORTS,
            )
            if status == DONE:
                return
            start, stop = core.first_member[component : component + 2].tolist()
            progress.report(f"iterating, sweep {sweeps:,}; states done", start, mdp.state_count)
            if status == STALLED and stop - start > _LARGE_BLOCK and patience[component] == _SWEEPS_BEFORE_ESTIMATE:
                patience[component] += 1 + min(cost_in_sweeps(core.block(component)), 10**9)
            elif status == STALLED:
                yield component
                component, sweeps = component + 1, 0
