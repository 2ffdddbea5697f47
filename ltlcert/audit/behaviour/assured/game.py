"""Solves one waiting layer as a game: the agent picks rows, and an adversary picks their probabilities from intervals.

Say that s can exit with value 0.5, or play a row that reaches the goal with [0.3, 0.5], stays in s with [0.4, 0.6] and
loses with [0.1, 0.2]. The adversary replies (0.3, 0.5, 0.2), so the row is worth 0.3 / 0.5 = 0.6, and is played.

The method is strategy iteration (Hoffman and Karp), in floats or in rationals. To evaluate a strategy, the states from
which the adversary can avoid every exit of positive value get 0. Every reply leaves the other states, so policy
iteration finds the best one. The agent then switches only where that is strictly better. The last strategy's value
solves Bellman's equations and is achieved, so it is their least solution: the value of the game.
A game of many states is handed over to `large_game.py`.
"""

import contextlib
from collections.abc import Callable, Mapping
from typing import Generic

from flint import fmpq

from ltlcert.audit.behaviour.assured.uncertain_row import Strategy, UncertainRow, Worth
from ltlcert.product.regions import Region
from ltlcert.solve.linear.elimination import solve_chain
from ltlcert.solve.policy_iteration import iterate_policies

_MOST_FLOAT_ROUNDS = 60
# From so many states of positive value on, arrays and compiled loops are the quicker.
MANY_STATES = 100


class Game(Generic[Worth]):
    """The game on a region's waiting rows. All layers on that region share it, and differ only in their `stops`."""

    def __init__(self, region: Region, row_of: Callable[[int], UncertainRow[Worth]], one: Worth) -> None:
        self._zero: Worth = one * 0
        self._most_rounds: int | None = _MOST_FLOAT_ROUNDS if isinstance(one, float) else None
        self._margin: Worth = 1 + one / 10**12 if isinstance(one, float) else one
        self._solved: dict[object, tuple[Strategy, Callable[[int], Worth]]] = {}
        self._rows: dict[int, dict[int, UncertainRow[Worth]]] = {state: {} for state in region.states.tolist()}
        self._sources: dict[int, list[tuple[int, int]]] = {state: [] for state in self._rows}
        for number in region.waiting_rows.tolist():
            state, row = int(region.mdp.row_state[number]), row_of(number)
            # A row that only stays, or that loses for sure, is never needed.
            if row.successors != (state,) and (row.intervals.spare or any(row.intervals.low)):
                self._rows[state][number] = row
                for successor in row.successors:
                    self._sources[successor].append((state, number))

    def solve(self, stops: Mapping[int, tuple[int, Worth]], guess: Strategy) -> tuple[Strategy, Callable[[int], Worth]]:
        """An optimal strategy for the states of positive value, and every state's value.

        `stops[state]` is the best exit and its value. `guess` is tried first.
        """
        if (key := tuple(stops.items())) not in self._solved:
            self._stops: Mapping[int, tuple[int, Worth]] = stops
            self._values: dict[int, Worth] = dict.fromkeys(self._rows, self._zero)
            first = self._progress(None) | self._progress(guess)
            self._solved[key] = self._solve_small(first) if len(first) < MANY_STATES else self._solve_large(first)
        return self._solved[key]

    def _solve_small(self, first: Strategy) -> tuple[Strategy, Callable[[int], Worth]]:
        # Floats may round a tiny chance of leaving a loop to 0. They only guess, so the guess is then left empty.
        strategy, values = Strategy(), dict[int, Worth]()
        with contextlib.suppress(*[ZeroDivisionError] * isinstance(self._zero, float)):
            strategy, values = iterate_policies(
                first, self._evaluate, self._improve, lambda strategy: tuple(strategy.values()), self._most_rounds
            )
        return strategy, lambda state: values.get(state, self._zero)

    def _solve_large(self, first: Strategy) -> tuple[Strategy, Callable[[int], Worth]]:
        from ltlcert.audit.behaviour.assured.large_game import LargeGame

        if isinstance(self._zero, float):
            stops = {state: (row, fmpq(*worth.as_integer_ratio())) for state, (row, worth) in self._stops.items()}
            strategy, values = LargeGame(self._rows, stops, first).estimate()
            return strategy, lambda state: values.get(state, 0.0)
        game = LargeGame(self._rows, self._stops, first)
        return game.prove(first | self._progress(game.refined()))

    def _improve(self, strategy: Strategy, values: dict[int, Worth]) -> Strategy:
        better = dict(strategy)
        for state in strategy:
            best = values[state] * self._margin
            options: list[tuple[int, Worth]] = [
                (number, row.reply(values.__getitem__)[0]) for number, row in self._rows[state].items()
            ]
            options.append(self._stops.get(state, (-1, self._zero)))
            for number, worth in options:
                if worth > best:
                    better[state], best = number, worth
        return better

    def _progress(self, strategy: Mapping[int, int] | None) -> Strategy:
        """The states of positive value, under `strategy` if it is given, each with a row that leads towards an exit."""

        def is_allowed(state: int, number: int) -> bool:
            return strategy is None or strategy.get(state) == number

        chosen = {state: row for state, (row, worth) in self._stops.items() if worth > 0 and is_allowed(state, row)}
        queue = list(chosen)
        for reached in queue:
            for state, number in self._sources[reached]:
                is_new = state not in chosen and is_allowed(state, number)
                if is_new and self._rows[state][number].reply(lambda t: int(t in chosen))[0] > self._margin - 1:
                    chosen[state] = number
                    queue.append(state)
        return chosen

    def _evaluate(self, strategy: Strategy) -> dict[int, Worth]:
        """The strategy's values under the adversary's best reply."""
        states = list(self._progress(strategy))
        position = {state: index for index, state in enumerate(states)}
        playing = {state: row for state in states if (row := self._rows[state].get(strategy[state]))}

        def values_under(replies: dict[int, list[Worth]]) -> dict[int, Worth]:
            edges: list[dict[int, Worth]] = [{} for _ in states]
            leak = [playing[state].lost if state in playing else self._zero + 1 for state in states]
            gain = [self._zero if state in playing else self._stops[state][1] for state in states]
            for state, row in playing.items():
                for successor, chance in zip(row.successors, replies[state], strict=True):
                    if successor not in position:
                        leak[position[state]] += chance
                    elif successor != state and chance:
                        edges[position[state]][position[successor]] = chance
            solved = zip(states, solve_chain(edges, leak, gain), strict=True)
            return dict.fromkeys(self._rows, self._zero) | dict(solved)

        def harsher(replies: dict[int, list[Worth]], values: dict[int, Worth]) -> dict[int, list[Worth]]:
            best = ((state, row.reply(values.__getitem__)) for state, row in playing.items())
            return replies | {state: reply for state, (worth, reply) in best if worth * self._margin < values[state]}

        # At first the adversary prefers what was worst last time, and then the states that are furthest from an exit.
        ranks = {state: (value, -position.get(state, len(states))) for state, value in self._values.items()}
        order = {state: rank for rank, state in enumerate(sorted(ranks, key=ranks.__getitem__))}
        first = {state: row.reply(order.__getitem__)[1] for state, row in playing.items()}
        _, self._values = iterate_policies(first, values_under, harsher, repr, self._most_rounds)
        return self._values
