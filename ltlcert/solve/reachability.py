"""One problem, prepared once and then solved for any values of its terminals."""

import functools
from collections.abc import Sequence

from flint import fmpq

from ltlcert.base.arrays import Array, Floats, Ints, objects
from ltlcert.model.mdp import Mdp
from ltlcert.solve import core
from ltlcert.solve.exact import solve_exactly
from ltlcert.solve.lumping import representatives
from ltlcert.solve.sound import Encloser

# The number of entries from which looking for equal states can save more than it costs.
_WORTH_LUMPING = 20_000


class Reachability:
    """The value of state s is item `node[s]` of a solution. See `core` for what a problem is."""

    def __init__(self, mdp: Mdp, stop: Ints, terminals: int, maximize: bool, *, exact: bool) -> None:
        self._core, self.node = core.reduce(mdp, stop, terminals, maximize)
        is_large = len(self._core.mdp.target) > _WORTH_LUMPING
        is_dear = is_large and (exact or (len(self._core.cycles) > 0 and Encloser(self._core).is_slow()))
        if is_dear and (representative := representatives(self._core)) is not None:
            self._core, moved = core.merged(self._core, representative)
            self.node = moved[self.node]

    @property
    def size(self) -> int:
        return self._core.mdp.state_count

    def exact(self, terminals: Sequence[fmpq]) -> Array:
        return objects(solve_exactly(self._core, terminals))

    def enclose(self, terminals: Floats, tolerance: float) -> Floats:
        return self._encloser.solve(terminals, tolerance)

    @functools.cached_property
    def _encloser(self) -> Encloser:
        return Encloser(self._core)
