"""The success that can be guaranteed when every row is chosen against the goal, from intervals, anew at each step."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

from ltlcert.analysis.envelope.game import Game, Row
from ltlcert.automata.automaton import LOST, WON, Automaton
from ltlcert.base import progress
from ltlcert.base.arrays import where
from ltlcert.base.numbers import ONE, approximate, exact
from ltlcert.model.model import Model
from ltlcert.product.regions import Region, Visit
from ltlcert.solve.elimination import Number

# The interval of each certified entry, by row and successor. Every other possible entry has [0, 1].
Intervals = Mapping[tuple[int, int], tuple[Fraction, Fraction]]


def interval_row(model: Model, row: int, intervals: Intervals, number: Callable[[Fraction], Number]) -> Row:
    successors = tuple(model.successors(row))
    if len(successors) == 1:
        # A single successor is sure if it is certified. Otherwise the row has none, and loses.
        sure = number(Fraction((row, successors[0]) in intervals))
        return Row(successors, (sure,), (sure * 0,), sure * 0)
    low, high = zip(*(intervals.get((row, t), (Fraction(0), Fraction(1))) for t in successors), strict=True)
    rooms = (number(top - bottom) for bottom, top in zip(low, high, strict=True))
    return Row(successors, tuple(map(number, low)), tuple(rooms), number(Fraction(1 - sum(low))))


class _Layer(NamedTuple):
    """A layer's values are `scale` times `values`, which layers whose exits are in proportion share."""

    scale: Number
    values: dict[int, Number]
    strategy: dict[int, int]


class Guarantee:
    """In rationals, starting from the strategies of a `guess`; without one, in floats."""

    def __init__(
        self,
        model: Model,
        automaton: Automaton,
        visits: Mapping[int, Visit],
        intervals: Intervals,
        guess: "Guarantee | None" = None,
    ) -> None:
        self._model, self._automaton = model, automaton
        self._one = ONE if guess else 1.0
        self.row = functools.cache(lambda row: interval_row(model, row, intervals, exact if guess else approximate))
        self._waiting = functools.cache(self._waiting_rows)
        self.layers: dict[int, _Layer] = {}
        solved: dict[object, tuple[dict[int, Number], dict[int, int]]] = {}
        for layer, visit in progress.track(visits.items(), "solving layers against the intervals", len(visits)):
            stops = self._stops(layer, visit.region)
            scale = max((worth for _, worth in stops.values()), default=0) or self._one
            stops = {state: (row, worth / scale) for state, (row, worth) in stops.items()}
            key = (visit.region, *stops.items())
            if key not in solved:
                solved[key] = {}, {}
                # Floats can lose a tiny chance of leaving altogether. They only guess, so the guess is then empty.
                with contextlib.suppress(*(() if guess else (ZeroDivisionError,))):
                    game = Game(self._waiting(visit.region), stops, self._one)
                    solved[key] = game.solve(guess.layers[layer].strategy if guess else None)
            self.layers[layer] = _Layer(scale, *solved[key])

    def at(self, layer: int, state: int) -> Number:
        if layer <= WON:
            return self._one * layer
        return self.layers[layer].scale * self.layers[layer].values.get(state, 0)

    def after(self, layer: int, row: int, intervals: Row | None = None) -> Number:
        """The guarantee once `row` has been played in this layer, perhaps with other intervals."""
        following = self._automaton.after(layer, row)
        if following in (LOST, WON):
            return self._one * following
        return (intervals or self.row(row)).worst(functools.partial(self.at, following))[0]

    def _stops(self, layer: int, region: Region) -> dict[int, tuple[int, Number]]:
        stops: dict[int, tuple[int, Number]] = {}
        for row, state in zip(region.exit_rows.tolist(), self._model.row_state[region.exit_rows].tolist(), strict=True):
            if (worth := self.after(layer, row)) > stops.get(state, (row, 0))[1]:
                stops[state] = row, worth
        return stops

    def _waiting_rows(self, region: Region) -> dict[int, dict[int, Row]]:
        rows: dict[int, dict[int, Row]] = {state: {} for state in region.states.tolist()}
        for row in [] if region.is_waiting is None else where(region.is_waiting).tolist():
            state = int(self._model.row_state[row])
            # A row that only stays, or that loses, is never needed.
            if self.row(row).successors != (state,) and (self.row(row).spare or any(self.row(row).low)):
                rows[state][row] = self.row(row)
        return rows
