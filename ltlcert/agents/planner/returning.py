"""How surely a planner believes that it can come back to a state: maximal reachability in its own model.

The states of a maximal end component (MEC) surely reach each other, so one solution serves them all. A state outside
any needs its own, and on a slippery lake that is nearly every state. So each is first solved in a window, the states
that are fewest steps away. Counting the rest as lost gives a lower bound. Merging the rest into one state, which has
all their rows, only adds choices and gives an upper bound.

For example, take a corridor in which a step towards the state slips back one time in ten. The bounds at its neighbour
differ by about the chance of slipping out of the window, which is 9^-k for a window of k cells.

That settles nearly every probe. A near tie asks for a larger window, then for the whole model, then for exact values.
"""

import contextlib
import functools
from collections.abc import Callable

import numpy as np
from flint import arb, fmpq

from ltlcert.agents.planner.switch import Chance, Returns, TooCloseError
from ltlcert.base.arrays import Floats, Ints, distinct, gather, ints, marked, where
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.mdp import Mdp, without_unused
from ltlcert.model.model import Model
from ltlcert.model.quotient import quotient
from ltlcert.policies.belief import believed_probability
from ltlcert.solve.problem import Problem
from ltlcert.solve.reduction import BOTTOM, TOP

# The size of each window, and its precision. A small window's own gap is wide, so more sweeps would settle little.
_WINDOWS = ((80, 1e-3), (192, 1e-4), (768, 1e-6))
_COARSE, _FINE = 1e-6, 1e-12
_TERMINALS = np.array([[0.0, 0.0], [1.0, 1.0]])
_MOST_KEPT_VALUES = 2**23


class WaysBack:
    """The chances of coming back in a believed model. Each MEC, and each state outside them, is one node."""

    def __init__(self, belief: Model) -> None:
        self._belief = belief
        self._nodes, self._node_of = _collapsed(belief)
        count = self._nodes.state_count
        # The hub leads everywhere, so it leaves nothing to a window, and a solution is wanted at every node.
        windows = [window for window in _WINDOWS if 2 * window[0] < count and belief.hub is None]
        self._attempts = [*windows, (count, _COARSE), (count, _FINE)]
        kept = None if belief.hub is None else 1 + _MOST_KEPT_VALUES // count
        self._enclosures = functools.lru_cache(kept)(self._find_enclosures)
        # The probes of one state ask for the same few chances.
        self._enclosed = functools.lru_cache(256)(self._find_enclosed)
        self._exact = functools.lru_cache(16)(self._find_exact)

    def settle(self, answers: Callable[[Returns], str], row: int, successor: int, other_row: int) -> str:
        """The answers, given the chances of coming back after a hit, a miss, and the other row of the same state."""
        home = int(self._node_of[self._belief.row_state[row]])
        for window, precision in self._attempts:
            with contextlib.suppress(TooCloseError):
                value = functools.partial(self._enclosed, home, window, precision)
                return answers(self._returns(row, successor, other_row, value))
        exact = self._exact(home)
        return answers(self._returns(row, successor, other_row, lambda state: exact[self._node_of[state]]))

    def _returns(self, row: int, successor: int, other_row: int, value: Callable[[int], Chance]) -> Returns:
        belief = self._belief
        believed = believed_probability(belief, row, successor)
        after_other = _mean(belief.entries(other_row), value)
        after_hit = _mean([(successor, believed)] if believed else [], value)
        entries = belief.entries(row)
        if entries[0][0] != belief.hub:
            return Returns(after_hit, _mean([entry for entry in entries if entry[0] != successor], value), after_other)
        # The state itself is one of the hub's successors, so a miss can come back unless that is the hit.
        if successor != belief.row_state[row]:
            return Returns(after_hit, _mean(entries, value) - after_hit, after_other)
        misses = [(state, believed) for state in range(entries[0][0]) if state != successor]
        return Returns(after_hit, _mean(misses, value), after_other)

    def _find_enclosed(self, home: int, window: int, precision: float, state: int) -> Chance:
        if self._node_of[state] == home:
            return ONE
        wanted, bounds = self._enclosures(home, window, precision)
        lower, upper = bounds[wanted.searchsorted(self._node_of[state])].tolist()
        if lower == upper:
            return fmpq(*lower.as_integer_ratio())
        if lower == 0:
            raise TooCloseError
        return arb(lower).union(arb(upper))

    def _find_enclosures(self, home: int, window: int, precision: float) -> tuple[Ints, Floats]:
        nodes, wanted = self._nodes, self._wanted(home)
        if window == nodes.state_count:
            return wanted, _enclose(nodes, home, wanted, precision)
        steps = search.attractor(nodes, self._incoming, search.all_rows(nodes), marked(nodes.state_count, [home]))
        possible = where(steps >= 0)
        inside = possible[np.argsort(steps[possible], kind="stable")[:window]]
        # The window comes first, from home. Then come the rest, and the nodes from which there is no way back.
        merged = ints(np.where(steps >= 0, window, window + 1))
        merged[inside] = np.arange(len(inside))
        window_rows = (merged < window)[nodes.row_state]
        entering = marked(nodes.row_count, self._incoming.row[gather(self._incoming.first, inside)[1]])
        lower = _enclose(quotient(nodes, merged, window + 2, window_rows), 0, merged[wanted], precision)
        # Only merging can make new end components.
        small, node_of = _collapsed(quotient(nodes, merged, window + 2, window_rows | entering))
        upper = _enclose(small, node_of[0], node_of[merged[wanted]], precision)
        return wanted, np.column_stack([lower[:, 0], upper[:, 1]])

    def _find_exact(self, home: int) -> dict[int, fmpq]:
        wanted, problem = self._wanted(home), _reaching(self._nodes, home, exact=True)
        values = problem.exact([ZERO, ONE]).values(problem.node[wanted])
        return dict(zip(wanted.tolist(), values, strict=True)) | {home: ONE}

    def _wanted(self, home: int) -> Ints:
        """The nodes that the rows of `home` can lead to."""
        nodes = self._nodes
        if self._belief.hub is not None:
            return np.arange(nodes.state_count, dtype=np.int32)
        first, stop = nodes.first_entry[nodes.first_row[home : home + 2]]
        return distinct(nodes.target[first:stop], nodes.state_count)

    @functools.cached_property
    def _incoming(self) -> search.Predecessors:
        return search.predecessors(self._nodes)


def _collapsed(mdp: Mdp) -> tuple[Mdp, Ints]:
    """The quotient by the MECs, and each state's node in it."""
    node_of, inside = mecs(mdp, search.all_rows(mdp))
    nodes = quotient(mdp, node_of, int(node_of.max()) + 1, ~inside)
    numbers = without_unused(nodes.probability_id, nodes.probabilities)
    return Mdp(nodes.first_row, nodes.first_entry, nodes.target, *numbers), node_of


def _reaching(nodes: Mdp, home: int, *, exact: bool) -> Problem:
    return Problem(nodes, ints(np.where(marked(nodes.state_count, [home]), TOP, BOTTOM)), 2, True, exact=exact)


def _enclose(nodes: Mdp, home: int, wanted: Ints, precision: float) -> Floats:
    problem = _reaching(nodes, home, exact=False)
    return problem.enclose(_TERMINALS, precision).values(problem.node[wanted])


def _mean(entries: list[tuple[int, fmpq]], value: Callable[[int], Chance]) -> Chance:
    return sum((chance * value(state) for state, chance in entries), ZERO)
