"""Policy iteration on one component, in rationals or in balls. Every policy leaves the component."""

from collections.abc import Sequence

from flint import arb

from ltlcert.base.arrays import Ints
from ltlcert.solve.elimination import Number, solve_chain
from ltlcert.solve.reduction import Scc


class PolicyIteration:
    """`chances` are the SCC's probabilities, and `outside` the values of its other successors, in one number type."""

    def __init__(self, scc: Scc, chances: Sequence[Number], outside: Sequence[Number], maximize: bool) -> None:
        mdp = scc.mdp
        self._first_row, self._first_entry = mdp.first_row.tolist(), mdp.first_entry.tolist()
        self._target = mdp.target.data
        self._weight = mdp.weight.data
        self._chances = chances
        self._outside = list(outside)
        self._size = mdp.state_count
        self._zero = chances[0] * 0
        self._sign = 1 if maximize else -1

    def solve(self, policy: Ints, reward: Number = 0, margin: Number = 0) -> list[Number]:
        """The optimal values with `reward` added at every step. `policy` is improved in place, by over `margin`.

        In rationals each policy is better than the last. In balls, rounding can bring an old one back, which ends
        the search: those values are only a guess.
        """
        tried = {policy.tobytes()}
        while True:
            values = self._evaluate(policy, reward)
            for state, row in enumerate(policy.tolist()):
                best = values[state] - reward + self._sign * margin
                for other in range(self._first_row[state], self._first_row[state + 1]):
                    if other != row:
                        value = self._row_value(other, values)
                        if value > best if self._sign > 0 else value < best:
                            best, policy[state] = value, other
            if policy.tobytes() in tried:
                return values[: self._size]
            tried.add(policy.tobytes())

    def bounds_solution(self, values: list[Number], policy: Ints, *, above: bool) -> bool:
        """Whether a Bellman step surely lowers (or raises) every value, which proves them bounds."""
        known = values + self._outside
        for state, value in enumerate(values):
            rows = range(self._first_row[state], self._first_row[state + 1])
            # The policy's row is enough if the optimum would follow it even further.
            steps = (self._row_value(row, known) for row in (rows if above == (self._sign > 0) else [policy[state]]))
            if not all(step <= value if above else step >= value for step in steps):
                return False
        return True

    def _row_value(self, row: int, values: list[Number]) -> Number:
        start, stop = self._first_entry[row : row + 2]
        if stop - start == 1:
            return values[self._target[start]]
        return sum(self._chances[self._weight[entry]] * values[self._target[entry]] for entry in range(start, stop))

    def _evaluate(self, policy: Ints, reward: Number) -> list[Number]:
        edges: list[dict[int, Number]] = [{} for _ in range(self._size)]
        leak, gain = [self._zero] * self._size, [self._zero + reward] * self._size
        for state, row in enumerate(policy.tolist()):
            for entry in range(self._first_entry[row], self._first_entry[row + 1]):
                successor, chance = self._target[entry], self._chances[self._weight[entry]]
                if successor >= self._size:
                    leak[state] += chance
                    gain[state] += chance * self._outside[successor - self._size]
                elif successor != state:
                    edges[state][successor] = edges[state].get(successor, 0) + chance
        values = solve_chain(edges, leak, gain)
        return [value.mid() if isinstance(value, arb) else value for value in values] + self._outside
