"""A problem that is prepared once, and then solved for any values of its terminals, exactly or in enclosures."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Floats, Ints, ints
from ltlcert.solve.bisimulation import IDLES, PASSES_ON, lump
from ltlcert.solve.exact.values import ExactSolver, ExactValues
from ltlcert.solve.reduction import ReducedMdp
from ltlcert.solve.sound.interval_iteration import Enclosure, IntervalIteration

# The number of entries from which looking for equal states can save more than it costs.
_WORTH_LUMPING = 2_000
# In place of a row of the reduced MDP: a choice that the graph alone shows to be optimal, or not to be.
ALWAYS, NEVER = PASSES_ON, IDLES


class Problem(ABC):
    """The value of state s is item `node[s]` of a solution."""

    def __init__(self, reduced: ReducedMdp, node: Ints, *, exact: bool) -> None:
        self._reduced, self.node = reduced, node
        self._before_lumping = (self.node, self._reduced.mdp.first_row)
        self._lumped_row: Ints | None = None
        is_large = len(self._reduced.mdp.target) > _WORTH_LUMPING
        is_dear = is_large and (exact or (len(self._reduced.cycles) > 0 and IntervalIteration(self._reduced).is_slow()))
        if is_dear and (lumping := lump(self._reduced)):
            self._reduced, self.node, self._lumped_row = lumping.reduced, lumping.node[self.node], lumping.row

    @property
    def size(self) -> int:
        return self._reduced.mdp.state_count

    def exact(self, terminals: Sequence[fmpq]) -> "ExactSolution":
        return ExactSolution(self, self._exact_solver.solve(terminals))

    def enclose(self, terminals: Floats, tolerance: float) -> "EnclosedSolution":
        """`terminals` has a lower and an upper bound in each line. `tolerance` is the relative width that is added."""
        return EnclosedSolution(self, self._iteration.solve(terminals, tolerance))

    def original_choices(self, is_chosen: Bools) -> tuple[Bools, Bools]:
        """The rows and the stops of the problem's own MDP that these rows of the reduced one stand for."""
        marks = np.append(is_chosen, (False, True))
        rows, stops = self._reduced_rows
        return marks[rows], marks[stops]

    @functools.cached_property
    def _exact_solver(self) -> ExactSolver:
        return ExactSolver(self._reduced)

    @functools.cached_property
    def _iteration(self) -> IntervalIteration:
        return IntervalIteration(self._reduced)

    @abstractmethod
    def _rows_before_lumping(self) -> tuple[Ints, Ints]:
        """The row of the reduced MDP that each row has become, and each state's stop."""

    @functools.cached_property
    def _reduced_rows(self) -> tuple[Ints, Ints]:
        rows, stops = self._rows_before_lumping()
        if self._lumped_row is not None:
            moved = np.append(self._lumped_row, (NEVER, ALWAYS))
            rows, stops = moved[rows], moved[stops]
        return ints(rows), ints(stops)


class ExactSolution:
    def __init__(self, problem: Problem, values: ExactValues) -> None:
        self._problem, self._values = problem, values

    def values(self, nodes: Ints) -> Array:
        """An array of `fmpq`."""
        return self._values.values(nodes)

    def choices(self) -> tuple[Bools, Bools]:
        """Masks of just those rows, and just those states' stops, that attain their state's value."""
        return self._problem.original_choices(self._values.optimal_rows())


class EnclosedSolution:
    def __init__(self, problem: Problem, enclosure: Enclosure) -> None:
        self._problem, self._enclosure = problem, enclosure

    def values(self, nodes: Ints) -> Floats:
        """A lower and an upper bound in each line."""
        return self._enclosure.bounds[nodes]

    def choices(self) -> tuple[Bools, Bools]:
        """Masks of rows and of states that stop, with at least one choice for each state.

        Any policy made of them is worth at least the lower bounds, if the terminals are. When minimizing, it is worth
        at most the upper bounds, if the terminals are.
        """
        return self._problem.original_choices(self._enclosure.proved_rows())
