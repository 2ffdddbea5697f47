"""One problem, prepared once and then solved for any values of its terminals."""

import functools
from collections.abc import Sequence

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Floats, Ints, objects
from ltlcert.base.numbers import enclose
from ltlcert.model.mdp import Mdp
from ltlcert.solve import core
from ltlcert.solve.exact import solve_exactly
from ltlcert.solve.lumping import representatives
from ltlcert.solve.sound import Encloser

# Sizes, in entries, from which looking for equal states saves more than it costs.
_LUMP_BEFORE_RATIONALS = 100_000
_LUMP_BEFORE_ITERATION = 300_000


class Reachability:
    """The value of state s is item `node[s]` of a solution. See `core` for what a problem is."""

    def __init__(self, mdp: Mdp, stop: Ints, terminals: int, maximize: bool, *, exact: bool) -> None:
        self._core, self.node = core.reduce(mdp, stop, terminals, maximize)
        entries = self._core.mdp.first_entry[self._core.mdp.first_row[self._core.first_member]]
        iterated = np.diff(entries)[self._core.cycles].sum()
        is_worth_it = entries[-1] > _LUMP_BEFORE_RATIONALS if exact else iterated > _LUMP_BEFORE_ITERATION
        if is_worth_it and (representative := representatives(self._core)) is not None:
            self._core, moved = core.merged(self._core, representative)
            self.node = moved[self.node]

    @property
    def size(self) -> int:
        return self._core.mdp.state_count

    def exact(self, terminals: Sequence[fmpq]) -> Array:
        return objects(solve_exactly(self._core, terminals))

    def enclose(self, terminals: Floats, tolerance: float) -> Floats:
        bounds = self._encloser.solve(terminals, tolerance)
        if bounds is None:
            # Values only rise with the terminals', so solving at both ends encloses them.
            ends = (self.exact([fmpq(*end.as_integer_ratio()) for end in side]) for side in terminals.T.tolist())
            bounds = np.array([[enclose(low)[0], enclose(high)[1]] for low, high in zip(*ends, strict=True)])
        return bounds

    @functools.cached_property
    def _encloser(self) -> Encloser:
        return Encloser(self._core)
