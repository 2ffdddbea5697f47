"""The solver's interface: a `Problem` is prepared once, and gives a `Solution` for any values of its terminals.

In a problem, a state may play one of its rows, or stop and collect the value of its terminal. A state's value is the
greatest or the least expectation of that, plus the rewards of the rows on the way, if there are any. Terminals BOTTOM
and TOP are the least and the greatest value that there can be, and every other terminal lies strictly between.

The graph steps come first, and leave a `ReducedMdp`. Then `exact/values.py` or `sound/interval_iteration.py` solves
that, one strongly connected component (SCC) after another.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Floats, Ints
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.solve.bisimulation import bisimulation
from ltlcert.solve.exact.values import ExactSolver, ExactValues, LinearPiece
from ltlcert.solve.reachability import reduce_reachability
from ltlcert.solve.reduction import TOP
from ltlcert.solve.sound.extrapolation import Extrapolation
from ltlcert.solve.sound.interval_iteration import EnclosedValues, IntervalIteration
from ltlcert.solve.total_reward import reduce_total_reward

# The number of entries from which looking for bisimilar states can save more than it costs.
WORTH_BISIMULATION = 2_000
# The entries times the terminals of a small problem.
_SMALL = 5_000


class OptimalChoices(NamedTuple):
    """Masks of the MDP's rows that are optimal, and of its states in which stopping is."""

    rows: Bools
    stops: Bools


class Problem:
    """`stop` gives each state's terminal, or CANNOT_STOP.

    Each state has a terminal or a row. Without a `reward`, the values are probabilities, and the rows must form no end
    component. With one, TOP is infinite, whatever number is given for it, and so is never stopping.
    `total_reward.py` says when a reward may be negative. BOTTOM is then 0, and values may lie below it.
    `exact` says which of the two methods the problem is prepared for, though both work.

    The value of state s is that of node `node[s]` in a solution. There are `size` nodes, the terminals first.
    """

    def __init__(
        self, mdp: Mdp, stop: Ints, terminals: int, maximize: bool, *, exact: bool, reward: Reward | None = None
    ) -> None:
        if reward is None:
            reduction, self._find_settled_rows = reduce_reachability(mdp, stop, terminals, maximize)
        else:
            reduction, self._find_settled_rows = reduce_total_reward(mdp, reward, stop, terminals, maximize)
        (reduced, node, self._origin), self._stop = reduction, stop
        self._node_before_bisimulation = node
        is_large = len(reduced.mdp.target) > WORTH_BISIMULATION
        is_slow = is_large and (exact or (len(reduced.cycles) > 0 and IntervalIteration(reduced).is_slow()))
        self._bisimulation = bisimulation(reduced) if is_slow else None
        if self._bisimulation is not None:
            reduced, node = self._bisimulation.quotient.reduced, self._bisimulation.quotient.node[node]
        self._reduced, self.node, self.size = reduced, node, reduced.mdp.state_count
        self._extrapolations: dict[tuple[bytes, float], Extrapolation] = {}

    def exact(self, terminal_values: Sequence[fmpq]) -> "Solution":
        return Solution(self, self._exact_solver.solve(terminal_values))

    def linear_piece(self, terminal_values: Sequence[fmpq]) -> LinearPiece:
        """The piece of the probabilities, as a function of the terminals, in which these values lie."""
        return self._exact_solver.linear_piece(terminal_values)

    @property
    def is_small(self) -> bool:
        """Whether a linear piece is cheap to find, and to check."""
        return len(self._reduced.mdp.target) * self._reduced.terminals <= _SMALL

    def enclose(self, terminal_bounds: Floats, tolerance: float, expected_sweeps: int = 0) -> "Solution":
        """Each terminal has a lower and an upper bound. `tolerance` is the relative width that solving may add.

        Raises OverflowError if floats cannot bound the rewards.
        """
        return Solution(self, self._iteration.solve(terminal_bounds, tolerance, expected_sweeps))

    def extrapolation(self, nodes: Ints, tolerance: float) -> Extrapolation:
        """What encloses these nodes for many values of the terminals, more quickly than `enclose` does."""
        if (key := (nodes.tobytes(), tolerance)) not in self._extrapolations:
            self._extrapolations[key] = Extrapolation(self._reduced, self._iteration, nodes, tolerance)
        return self._extrapolations[key]

    @functools.cached_property
    def _exact_solver(self) -> ExactSolver:
        return ExactSolver(self._reduced)

    @functools.cached_property
    def _iteration(self) -> IntervalIteration:
        return IntervalIteration(self._reduced)

    @functools.cached_property
    def _settled_choices(self) -> Bools:
        """The rows and then the stops that the graph alone shows to be optimal."""
        return np.concatenate([self._find_settled_rows(), self._stop == self._node_before_bisimulation])

    def _choices(self, reduced_rows: Bools) -> OptimalChoices:
        """The optimal choices, given the optimal rows of the reduced MDP."""
        if self._bisimulation is not None:
            reduced_rows = self._bisimulation.optimal_rows(reduced_rows)
        is_optimal, states = self._settled_choices.copy(), len(self.node)
        is_optimal[self._origin] = reduced_rows
        return OptimalChoices(is_optimal[:-states], is_optimal[-states:])


class Solution:
    """The value of each node of a problem, exact or enclosed, and the choices that attain it."""

    def __init__(self, problem: Problem, found: ExactValues | EnclosedValues) -> None:
        self._problem, self._found = problem, found

    @property
    def is_exact(self) -> bool:
        return isinstance(self._found, ExactValues)

    def values(self, nodes: Ints) -> Array:
        """An `fmpq` for each node, or else its lower and upper bound. A terminal has what it was given."""
        return self._found.values(nodes)

    def fractions(self, nodes: Ints) -> Array:
        """The values of an exact solution as `Fraction`s. For many long ones, this is far quicker than `values`."""
        assert isinstance(self._found, ExactValues)
        return self._found.fractions(nodes)

    def approximate(self, nodes: Ints) -> Floats:
        """A float for each node: its exact value to a relative 10⁻¹², or else the middle of its bounds."""
        floats = self._found.approximate(nodes)
        return floats if self._found.reduced.reward is None else np.where(nodes == TOP, np.inf, floats)

    def optimal_choices(self) -> OptimalChoices:
        """For exact values, just the choices that attain them. For bounds, at least one choice for each state.

        Any policy of such choices is worth at least the lower bounds of a maximum, and at most the upper bounds of a
        minimum, if the terminals are. The choices of a least reward may go round a free loop, so a policy must take
        those that lead nearer to a stop. An infinite minimum has none.
        """
        return self._problem._choices(self._found.optimal_rows())
