"""Enclose every value of a core: by iteration, and directly wherever that stalls."""

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Floats, ints
from ltlcert.base.kernel import is_compiling
from ltlcert.solve.core import Core
from ltlcert.solve.direct import enclose_block
from ltlcert.solve.iteration import DONE, STALLED, TINY, iterate, longest_chain_of_cycles

_SMALL_BLOCK = 40


class Encloser:
    def __init__(self, core: Core) -> None:
        self._core = core
        sizes = np.diff(core.first_member)
        # About as many sweeps as a direct solution would cost.
        self._patience = ints(np.where(sizes <= _SMALL_BLOCK, 20 * sizes, 2_000 + sizes // 4))
        self._depth = _cycle_depth(core)

    def solve(self, terminals: Floats, tolerance: float) -> Floats | None:
        """Bounds at most `tolerance` wider, relatively, than the terminals', but for rounding on long paths.

        None if the model has a probability too small for floats.
        """
        core, mdp = self._core, self._core.mdp
        if len(mdp.target) and mdp.chances.min() < TINY:
            return None
        bounds = np.zeros((mdp.state_count, 2))
        bounds[:, 1] = 1
        bounds[: core.terminals] = terminals
        tolerance /= self._depth
        arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds)
        component = sweeps = 0
        while True:
            work = 100_000_000 if is_compiling() else 50_000
            status, component, sweeps = iterate(
                *arrays, core.maximize, core.first_member, self._patience, tolerance, component, sweeps, work
            )
            if status == DONE:
                return bounds
            progress.report("iterating over states", int(core.first_member[component]), mdp.state_count)
            if status == STALLED:
                block = core.block(component)
                bounds[block.members] = enclose_block(block, bounds[block.outside], core.maximize, tolerance)
                self._patience[component] = 0
                component, sweeps = component + 1, 0


def _cycle_depth(core: Core) -> int:
    if len(core.cycles) <= 1:
        return 1
    mdp = core.mdp
    return longest_chain_of_cycles(mdp.first_row, mdp.first_entry, mdp.target, core.first_member)
