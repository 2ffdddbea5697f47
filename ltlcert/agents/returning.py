"""How surely a planner believes that it can come back to a state.

The states of a maximal end component (MEC) surely reach each other, so one solution of the planner's model serves them
all. A state outside any needs its own, and there may be thousands of those. So the solutions are enclosures, which
settle nearly every probe, and exact ones are found only on request.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from flint import arb, fmpq

from ltlcert.agents.belief import believed_probability
from ltlcert.agents.switch import Chance, Returns
from ltlcert.base.arrays import Floats, Ints, distinct, gather, where
from ltlcert.base.numbers import ONE, ZERO, exact
from ltlcert.base.options import Options
from ltlcert.goals import parse_goal
from ltlcert.goals.text import quote
from ltlcert.model import graph
from ltlcert.model.model import Model, Starts

if TYPE_CHECKING:
    from ltlcert.product.optimum import Probability

_PRECISION = 1e-10
_MOST_KEPT_VALUES = 2**23


class WaysBack:
    def __init__(self, belief: Model, options: Options) -> None:
        self._belief, self._options = belief, options
        self._mec, self.is_recurrent = graph.end_components(belief, graph.all_rows(belief))
        # Only with a hub is a solution wanted at every state.
        kept = None if belief.hub is None else 1 + _MOST_KEPT_VALUES // belief.state_count
        self._enclosures = functools.lru_cache(kept)(self._find_enclosures)
        self._exact = functools.lru_cache(16)(self._find_exact)

    def returns(self, row: int, successor: int, other_row: int, *, exactly: bool) -> Returns:
        """The chances of coming back after a hit, after a miss, and after the other row of the same state."""
        belief = self._belief
        mec = int(self._mec[belief.row_state[row]])
        value = self._exact(mec).__getitem__ if exactly else functools.partial(self._enclosed, mec)
        believed = believed_probability(belief, row, successor)
        after_other = ONE if self.is_recurrent[other_row] else _mean(belief.entries(other_row), value)
        if self.is_recurrent[row]:
            return Returns(believed, 1 - believed, after_other)
        after_hit = _mean([(successor, believed)] if believed else [], value)
        entries = belief.entries(row)
        if entries[0][0] != belief.hub:
            return Returns(after_hit, _mean([entry for entry in entries if entry[0] != successor], value), after_other)
        # The state itself is one of the hub's successors, so a miss can come back unless that is the hit.
        if successor != belief.row_state[row]:
            return Returns(after_hit, _mean(entries, value) - after_hit, after_other)
        misses = [(state, believed) for state in range(entries[0][0]) if state != successor]
        return Returns(after_hit, _mean(misses, value), after_other)

    def _enclosed(self, mec: int, state: int) -> Chance:
        states, bounds = self._enclosures(mec)
        lower, upper = bounds[states.searchsorted(state)].tolist()
        return fmpq(*lower.as_integer_ratio()) if lower == upper else arb(lower).union(arb(upper))

    def _find_enclosures(self, mec: int) -> tuple[Ints, Floats]:
        states, found = self._solve(mec, dataclasses.replace(self._options, engine="sound", precision=_PRECISION))
        return states, np.array([(own.lower, own.upper) for own in found])

    def _find_exact(self, mec: int) -> dict[int, fmpq]:
        states, found = self._solve(mec, dataclasses.replace(self._options, engine="exact"))
        return {state: exact(own.ends[0]) for state, own in zip(states.tolist(), found, strict=True)}

    def _solve(self, mec: int, options: Options) -> tuple[Ints, list["Probability"]]:
        """The states to which the MEC's rows lead, and from each the best chance of reaching it."""
        from ltlcert.product.optimum import optima

        belief, members = self._belief, where(self._mec == mec)
        entries = gather(belief.first_entry, gather(belief.first_row, members)[1])[1]
        states = distinct(belief.target[entries], belief.state_count)
        if states[-1] == belief.hub:
            states = np.arange(belief.state_count, dtype=np.int32)
        goal = parse_goal(f"Eventually [S = {quote(belief.states[members[0]])}]", belief, is_printed=True)
        return states, optima(belief.with_starts(Starts(tuple(states.tolist()))), {"back": goal}, True, options).values[
            "back"
        ]


def _mean(entries: list[tuple[int, fmpq]], value: Callable[[int], Chance]) -> Chance:
    return sum((chance * value(state) for state, chance in entries), ZERO)
