"""One waiting layer as a game: the agent picks rows, and an adversary picks each row's distribution from intervals.

Strategy iteration (Hoffman and Karp) solves it. Against a fixed strategy the adversary first gets every state from
which it can avoid all gain for ever; on the rest every reply leaves, so policy iteration finds the best. The agent
then switches only where that is strictly better. At the end the strategy's value solves Bellman's equations, and is
achieved, so it is the least solution: the value of the game. The code works in floats or in rationals.
"""

import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ltlcert.solve.elimination import Number, solve_chain

_MOST_FLOAT_ROUNDS = 60


class Row(NamedTuple):
    """Each successor gets at least its `low`. The `spare` rest is the adversary's to share out, up to each `room`."""

    successors: tuple[int, ...]
    low: tuple[Number, ...]
    room: tuple[Number, ...]
    spare: Number

    def worst(self, value: Callable[[int], Number]) -> tuple[Number, list[Number]]:
        """The least expected value, and the distribution that gives it."""
        values = list(map(value, self.successors))
        chances, spare = list(self.low), self.spare
        for index in sorted(range(len(values)), key=values.__getitem__) if spare else ():
            extra = min(spare, self.room[index])
            chances[index] += extra
            spare -= extra
        return sum(chance * worth for chance, worth in zip(chances, values, strict=True)), chances


class Game:
    """`rows[state]` maps the waiting rows to their intervals; `stops[state]` is the best exit's row and value."""

    def __init__(
        self, rows: Mapping[int, Mapping[int, Row]], stops: Mapping[int, tuple[int, Number]], one: Number
    ) -> None:
        self._rows, self._stops = rows, stops
        self._zero = one * 0
        self._is_rough = isinstance(one, float)
        self._margin = 1 + one / 10**12 if self._is_rough else one
        self._sources: dict[int, list[tuple[int, int]]] = {state: [] for state in rows}
        for state, own in rows.items():
            for number, row in own.items():
                for successor in row.successors:
                    self._sources[successor].append((state, number))

    def solve(self, guess: Mapping[int, int] | None = None) -> tuple[dict[int, Number], dict[int, int]]:
        """Each state's value, and a row that guarantees it for each state where that is positive."""
        strategy = self._progress(None) | self._progress(guess or {})
        values = dict.fromkeys(self._rows, self._zero)
        rounds = 0
        while True:
            values = self._evaluate(strategy, values)
            before = dict(strategy)
            for state in before:
                best = values[state] * self._margin
                options = [(number, row.worst(values.__getitem__)[0]) for number, row in self._rows[state].items()]
                for number, worth in (*options, self._stops.get(state, (-1, self._zero))):
                    if worth > best:
                        strategy[state], best = number, worth
            rounds += 1
            if strategy == before or (self._is_rough and rounds == _MOST_FLOAT_ROUNDS):
                return values, strategy

    def _progress(self, strategy: Mapping[int, int] | None) -> dict[int, int]:
        """The states from which a gain stays possible whatever the adversary does, each with a row that keeps it so."""
        chosen = {
            s: row
            for s, (row, worth) in self._stops.items()
            if worth > 0 and (strategy is None or strategy.get(s) == row)
        }
        queue = list(chosen)
        for reached in queue:
            for state, number in self._sources[reached]:
                is_allowed = state not in chosen and (strategy is None or strategy.get(state) == number)
                if is_allowed and self._rows[state][number].worst(lambda t: int(t in chosen))[0] > self._margin - 1:
                    chosen[state] = number
                    queue.append(state)
        return chosen

    def _evaluate(self, strategy: Mapping[int, int], values: dict[int, Number]) -> dict[int, Number]:
        states = list(self._progress(strategy))
        position = {state: index for index, state in enumerate(states)}
        playing = {
            state: self._rows[state][strategy[state]] for state in states if strategy[state] in self._rows[state]
        }
        # At first the adversary prefers the states that were found last, which are furthest from a gain.
        ranks = {state: (values[state], -position.get(state, len(states))) for state in values}
        order = {state: rank for rank, state in enumerate(sorted(values, key=ranks.__getitem__))}
        reply = {state: row.worst(order.__getitem__)[1] for state, row in playing.items()}
        for _ in range(_MOST_FLOAT_ROUNDS) if self._is_rough else itertools.count():
            edges: list[dict[int, Number]] = [{} for _ in states]
            leak = [self._zero + (state not in playing) for state in states]
            gain = [self._zero if state in playing else self._stops[state][1] for state in states]
            for state, row in playing.items():
                for successor, chance in zip(row.successors, reply[state], strict=True):
                    if successor not in position:
                        leak[position[state]] += chance
                    elif successor != state and chance:
                        edges[position[state]][position[successor]] = chance
            values = dict.fromkeys(values, self._zero) | dict(zip(states, solve_chain(edges, leak, gain), strict=True))
            replies = ((state, row.worst(values.__getitem__)) for state, row in playing.items())
            better = {state: chances for state, (worth, chances) in replies if worth * self._margin < values[state]}
            if not better:
                break
            reply |= better
        return values
