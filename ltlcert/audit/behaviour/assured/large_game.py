"""The strategy iteration of `game.py` for many states: in arrays, with each chain solved by the compiled loops.

An exact value can have thousands of digits, so exact rounds are dear. Rounds in floats come first, and then rounds in
ever more digits, which only guess. One exact round then usually proves that neither player can gain.

A row's *advantage* is its least expected value, less the value of its state. The adversary can gain if that is negative
for a row that is played, and the agent if it is positive for another.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.audit.behaviour.assured.row_arrays import RowArrays, ranks
from ltlcert.audit.behaviour.assured.uncertain_row import Strategy, UncertainRow, WholeIntervals
from ltlcert.base import progress
from ltlcert.base.arrays import Array, Floats, Ints, gather, ints, objects, offsets, owners
from ltlcert.base.numbers import ZERO, approximate
from ltlcert.model.mdp import Mdp
from ltlcert.native.iteration import look_ahead
from ltlcert.solve.exact.large_scc import LiftingSolver
from ltlcert.solve.linear.digits import UNIT
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.linear.refinement import Approximation, refine
from ltlcert.solve.linear.sparse_lu import Chain, OutOfRangeError
from ltlcert.solve.policy_iteration import best_rows, iterate_policies

_ACCURACIES = (1e-12, 1e-60, 1e-300)
_FLOAT_MARGIN = 1e-12
_MOST_GUESSES = 200
_BITS_AT_ONCE = 10**8
_STOP = WholeIntervals((1,), (0,), 0, 0, 1)


class _Values(NamedTuple):
    """The value of each state and each exit is its numerator over `one`. The numerators are floats or whole numbers.

    Those of a guess have a `margin`, scaled by `UNIT`, within which an advantage may be an error.
    """

    numerators: Array
    one: Any
    margin: Floats | float | None = None


# It gets a strategy's chain, whose targets from its `state_count` on are the exits.
_ChainSolver = Callable[[Mdp], _Values]


class LargeGame:
    """The game on the states of `first`, which are all those of positive value. `stops` are as in `Game.solve`.

    Under `first`, no adversary can keep play from an exit of positive value, and improving a strategy keeps that so.
    """

    def __init__(
        self,
        rows: Mapping[int, Mapping[int, UncertainRow[Any]]],
        stops: Mapping[int, tuple[int, fmpq]],
        first: Strategy,
    ) -> None:
        self._states, size = list(first), len(first)
        node, exits = {state: index for index, state in enumerate(first)}, {ZERO: size}
        numbers: list[int] = []
        wholes, targets, counts, policy = [], [], [], []
        for state, played in first.items():
            options = {n: (row.whole, [node.get(t, size) for t in row.successors]) for n, row in rows[state].items()}
            if state in stops:
                options[stops[state][0]] = _STOP, [exits.setdefault(stops[state][1], size + len(exits))]
            policy.append(len(numbers) + list(options).index(played))
            counts.append(len(options))
            for number, (whole, successors) in options.items():
                numbers.append(number)
                wholes.append(whole)
                targets.append(successors)
        self._exits, self._numbers, self._policy = list(exits), ints(numbers), ints(policy)
        self._rows = arrays = RowArrays(wholes, targets, lost=size)
        self._graph = Mdp(offsets(counts), arrays.first_entry, arrays.target, arrays.target, ())
        # At first the adversary prefers losing, and then the states that were found last.
        self._rank = np.concatenate([np.arange(size, -1, -1), size + ranks(objects(exits))[1:]])
        self._digits: Approximation | None = None
        self._last: Chain | None = None

    def estimate(self) -> tuple[Strategy, dict[int, float]]:
        """A strategy that is about optimal, and its values. Both are empty if floats cannot hold them."""
        try:
            values = self._search(self._in_floats, _MOST_GUESSES)
        except OutOfRangeError:
            return {}, {}
        return self._strategy, dict(zip(self._states, values.numerators.tolist(), strict=False))

    def refined(self) -> Strategy:
        """A strategy that is most likely optimal."""
        with contextlib.suppress(OutOfRangeError):
            for accuracy in _ACCURACIES:
                self._search(functools.partial(self._in_digits, accuracy), _MOST_GUESSES)
        return self._strategy

    def prove(self, first: Strategy) -> tuple[Strategy, Callable[[int], fmpq]]:
        """An optimal strategy, and the exact value of any state. `first` is a strategy of the same kind as above."""
        played = ints([first[state] for state in self._states])
        self._policy = best_rows(self._graph, self._numbers == played[self._graph.row_state])
        values = self._search(self._exactly, None)
        numerators, one = dict(zip(self._states, values.numerators, strict=False)), values.one
        # Lowest terms take a long gcd, and few values are ever asked for.
        return self._strategy, functools.cache(lambda state: fmpq(numerators.get(state, 0), one))

    @property
    def _strategy(self) -> Strategy:
        return dict(zip(self._states, self._numbers[self._policy].tolist(), strict=True))

    def _search(self, solve: _ChainSolver, most_rounds: int | None) -> _Values:
        def evaluate(policy: Ints) -> _Values:
            self._policy = policy
            return self._evaluate(policy, solve, most_rounds)

        return iterate_policies(self._policy, evaluate, self._improve, np.ndarray.tobytes, most_rounds)[1]

    def _evaluate(self, policy: Ints, solve: _ChainSolver, most_rounds: int | None) -> _Values:
        """The strategy's values under the adversary's best reply."""
        first_entry, entries = gather(self._graph.first_entry, policy)
        state, target = owners(first_entry), self._graph.target[entries]

        def values_under(weights: Array) -> _Values:
            progress.report(f"improving a strategy on {len(policy):,} states")
            kept = weights > 0
            ids: dict[tuple[int, int], int] = {}
            pairs = zip(weights[kept].tolist(), self._rows.total[policy[state[kept]]].tolist(), strict=True)
            chance_id = ints([ids.setdefault(pair, len(ids)) for pair in pairs])
            first_row, first_kept = offsets(np.ones(len(policy))), offsets(kept)[first_entry]
            values = solve(Mdp(first_row, first_kept, target[kept], chance_id, list(itertools.starmap(fmpq, ids))))
            self._rank = ranks(values.numerators)
            return values

        def harsher(weights: Array, values: _Values) -> Array:
            worst = self._rows.worst(policy, self._rank)
            changed = ints(np.unique(state[worst != weights]))
            gains = np.zeros(len(policy))
            gains[changed] = self._advantages(policy[changed], values)
            is_harsher = gains < -(0 if values.margin is None else values.margin)
            return np.where(is_harsher[state], worst, weights)

        first = self._rows.worst(policy, self._rank)
        return iterate_policies(first, values_under, harsher, lambda weights: tuple(weights.tolist()), most_rounds)[1]

    def _improve(self, policy: Ints, values: _Values) -> Ints:
        graph = self._graph
        others = ints(np.delete(np.arange(graph.row_count), policy))
        gains = np.zeros(graph.row_count)
        gains[others] = self._advantages(others, values)
        if values.margin is None:
            best = best_rows(graph, gains)
            return np.where(gains[best] > 0, best, policy)
        gains[others] -= np.broadcast_to(values.margin, len(policy))[graph.row_state[others]]
        # A gain is passed on with the lower ends of the intervals, which no adversary can deny.
        arrays = graph.first_row, graph.first_entry, graph.target, self._rows.least_chances()
        return look_ahead(*arrays, gains, len(values.numerators), policy)

    def _advantages(self, rows: Ints, values: _Values) -> Floats:
        """Those of a guess are scaled by `UNIT`. Exact ones keep their signs, and have their bits as their size."""
        graph, numerators, gains = self._graph, values.numerators, [np.zeros(0)]
        step = 1 + _BITS_AT_ONCE // (values.one.bit_length() * graph.longest_row)
        for batch in progress.track([rows[at : at + step] for at in range(0, len(rows), step)], "comparing rows"):
            here, total = numerators[graph.row_state[batch]], self._rows.total[batch].astype(object)
            there = self._rows.expected(batch, numerators, self._rank)
            if numerators.dtype != object:
                gains.append((there - here) * UNIT)
            elif values.margin is None:
                gains.append(
                    np.array([gain.bit_length() * (1.0 if gain > 0 else -1.0) for gain in there - total * here])
                )
            else:
                gains.append(((there - total * here) * int(UNIT) / (total * values.one)).astype(np.float64))
        return np.concatenate(gains)

    def _chain(self, mdp: Mdp) -> Chain:
        """Ordering the states takes longer than factoring, and a new reply seldom changes the graph."""
        last = self._last and self._last.equations.mdp
        is_alike = (
            last and np.array_equal(last.first_entry, mdp.first_entry) and np.array_equal(last.target, mdp.target)
        )
        shared = self._last.elimination if self._last and is_alike else None
        self._last = Chain(Equations(mdp, len(self._exits)), mdp.first_row[:-1], shared=shared)
        return self._last

    def _in_floats(self, mdp: Mdp) -> _Values:
        chain, size = self._chain(mdp), mdp.state_count
        values = np.concatenate([np.zeros(size), list(map(approximate, self._exits))])
        gain = np.add.reduceat(chain.equations.chance * values[mdp.target], mdp.first_entry[:-1])
        values[chain.order] = chain.expected(gain[chain.rows])
        return _Values(values, 1, values[:size] * (UNIT * _FLOAT_MARGIN))

    def _in_digits(self, accuracy: float, mdp: Mdp) -> _Values:
        chain = self._chain(mdp)
        # An advantage is gained at every step, so the longer play lasts, the smaller the ones that matter.
        margin = accuracy * UNIT / chain.steps
        self._digits, radix = refine(chain, self._exits, 0, margin / 8, self._digits), chain.equations.radix
        digits = self._digits.values
        return _Values(objects(map(int, radix.to_integers(digits))), radix.base ** (digits.shape[1] - 1), margin)

    def _exactly(self, mdp: Mdp) -> _Values:
        found = LiftingSolver(mdp, len(self._exits), True).evaluate(mdp.first_row[:-1], self._exits)
        nodes = np.arange(mdp.state_count + len(self._exits), dtype=np.int32)
        batches = found.solved.batches(nodes, "reading the values")
        return _Values(np.concatenate([found.solved.numerators(b, found.weights) for b in batches]), found.denominator)
