"""The best success that can be guaranteed in an interval MDP, whose probabilities an adversary picks at each step.

Say that wading reaches the goal with a certified probability in [0.48, 0.52], and the ferry with 0.9, uncertified. The
ferry gets [0, 1] and so is worth 0, and the guarantee is 0.48. The product is solved backward, one game for each layer.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Generic, cast

import numpy as np

from ltlcert.audit.behaviour.assured.game import MANY_STATES, Game
from ltlcert.audit.behaviour.assured.sweep import LayerValues, Sweep
from ltlcert.audit.behaviour.assured.uncertain_row import Strategy, UncertainRow, WholeIntervals, Worth
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base.arrays import distinct
from ltlcert.product.backward import Step, backward
from ltlcert.product.explore import Product
from ltlcert.product.regions import FIRST_LAYER, Region, Visit
from ltlcert.solve.robust import IntervalRow

# The interval of each certified entry, by row and successor. Every other possible entry has [0, 1].
Intervals = Mapping[tuple[int, int], tuple[Fraction, Fraction]]
_ANY = Fraction(0), Fraction(1)
# From so many exits on, arrays are the quicker.
_MANY_EXITS = 100


@dataclass(frozen=True, eq=False, slots=True)
class _Scaled(Generic[Worth]):
    """A layer's values, as `scale` times `value`. Layers whose exits are in proportion then share one game."""

    scale: Worth
    value: Callable[[int], Worth]

    def at(self, state: int) -> Worth:
        return self.scale * self.value(state)


class Guarantee(Generic[Worth]):
    """The guarantee at every pair of a `stage`, which is a state of the automaton, and a `state` of the model.

    `number` converts to floats or to rationals. In rationals, only the values of the first stage are kept. `unseen`
    gives the most that a row may put on a successor which the model lacks, and which loses. `guess` has a first
    strategy for each layer, and `known_row` the rows that an earlier guarantee has made from the same intervals.
    """

    def __init__(
        self,
        product: Product,
        intervals: Intervals,
        number: Callable[[Fraction], Worth],
        unseen: Callable[[int], Fraction],
        guess: Sequence[Strategy] = (),
        known_row: Callable[[int], UncertainRow[Any] | None] = lambda _: None,
    ) -> None:
        self.product, self.automaton, self.intervals = product, cast(GoalAutomaton, product.automaton), intervals
        self._unseen, self._guesses, self._known_row = unseen, iter(guess), known_row
        self._number: Callable[[Fraction], Worth] = number
        self._one: Worth = number(Fraction(1))
        self._in_numbers: Callable[[WholeIntervals], tuple[IntervalRow[Worth], Worth]]
        self._in_numbers = functools.cache(self._converted)
        self.row: Callable[[int], UncertainRow[Worth]] = functools.cache(self._row)
        self._game: Callable[[Region], Game[Worth]] = functools.cache(lambda region: Game(region, self.row, self._one))
        solution = backward(
            product, self, keep_all=isinstance(self._one, float), task="solving layers against the intervals"
        )
        self._layers: Mapping[int, LayerValues] = solution.values
        self.strategies = solution.choices

    def with_more(self, intervals: Intervals) -> "Guarantee[Worth]":
        """The guarantee if these entries were certified too."""
        changed = {row for row, _ in intervals}
        # Only a large game is worth starting from the old strategy, which decides how ties are broken.
        guess = [strategy if len(strategy) >= MANY_STATES else {} for strategy in self.strategies]
        return Guarantee(
            self.product,
            {**self.intervals, **intervals},
            self._number,
            self._unseen,
            guess,
            lambda row: None if row in changed else self.row(row),
        )

    def _row(self, row: int) -> UncertainRow[Worth]:
        if known := self._known_row(row):
            return self._row_of(known.successors, known.whole)
        return self.row_within(row, self.intervals)

    def row_within(self, row: int, intervals: Intervals) -> UncertainRow[Worth]:
        successors = tuple(self.product.model.successors(row))
        # A single successor that is not certified counts as losing.
        is_lost = len(successors) == 1 and (row, successors[0]) not in intervals
        given = [intervals.get((row, successor), _ANY) for successor in successors]
        whole = WholeIntervals.of(given, _ANY[1] if is_lost else self._unseen(row))
        return self._row_of(successors, whole)

    def _row_of(self, successors: tuple[int, ...], whole: WholeIntervals) -> UncertainRow[Worth]:
        intervals, lost = self._in_numbers(whole)
        return UncertainRow(successors, intervals, lost, whole)

    def _converted(self, whole: WholeIntervals) -> tuple[IntervalRow[Worth], Worth]:
        def number(part: int) -> Worth:
            return self._number(Fraction(part, whole.total))

        low, room = tuple(map(number, whole.low)), tuple(map(number, whole.room))
        return IntervalRow(low, room, number(whole.spare)), number(whole.lost)

    def at(self, stage: State, state: int) -> Worth:
        return self._one * is_met(stage) if is_decided(stage) else self._layers[self.product.layer[stage]].at(state)

    def after(self, stage: State, row: int, intervals: UncertainRow[Worth] | None = None) -> Worth:
        """The guarantee once `row` has been played, with `intervals` in place of the row's if they are given."""
        following = self.automaton.after(stage, row)
        if is_decided(following):
            return self._one * is_met(following)
        return (intervals or self.row(row)).reply(functools.partial(self.at, following))[0]

    def played(self, stage: State, state: int) -> int | None:
        return None if is_decided(stage) else self.strategies[self.product.layer[stage]].get(state)

    @functools.cached_property
    def _sweep(self) -> Sweep[Worth]:
        model, regions = self.product.model, {visit.region for visit in self.product.shapes}
        rows = np.concatenate([region.onward_rows for region in regions if _is_swept(region)])
        return Sweep(distinct(rows, model.row_count), self.row, model.state_count, self._one)

    def step(self, shape: Visit, forms: Sequence[None]) -> Step[LayerValues, None, Strategy]:
        region = shape.region
        if _is_swept(region):

            def sweep_layer(following: list[LayerValues]) -> tuple[None, LayerValues, Strategy]:
                next(self._guesses, None)
                values, strategy = self._sweep.solve(region, following)
                return None, values, strategy

            return sweep_layer
        columns = region.exit_rows, region.mdp.row_state[region.exit_rows], region.exit_outcomes
        exits: list[tuple[int, int, int]] = list(zip(*(column.tolist() for column in columns), strict=True))

        def solve_layer(following: list[LayerValues]) -> tuple[None, LayerValues, Strategy]:
            stops: dict[int, tuple[int, Worth]] = {}
            for row, state, outcome in exits:
                worth = self._one * outcome
                if outcome >= FIRST_LAYER:
                    worth, _ = self.row(row).reply(following[outcome - FIRST_LAYER].at)
                if worth > stops.get(state, (row, 0))[1]:
                    stops[state] = row, worth
            scale = max([worth for _, worth in stops.values()], default=self._one)
            stops = {state: (row, worth / scale) for state, (row, worth) in stops.items()}
            strategy, values = self._game(region).solve(stops, next(self._guesses, {}))
            return None, _Scaled(scale, values), strategy

        return solve_layer


def _is_swept(region: Region) -> bool:
    return region.is_waiting is None and len(region.onward_rows) >= _MANY_EXITS
