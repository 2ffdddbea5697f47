"""Refutes specificity, by finding two models of the class with the same p and different exact optima.

An exact solve costs more the longer the model's fractions are, so the search starts from uniform rows. Optimal play
there suggests a row that leaks (`leaks.py`), and one more solve, with that row changed, usually settles it. If the way
to the audited row risks a trap, for example, the two models differ in that risk.

Failing that, and for `everywhere`, random models are sampled until two differ in their optima. Bisection over the rows
then narrows them to two that differ in one row.
"""

import functools
import itertools
import random
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.audit.parametric.specific.leaks import Leak, likely_leaks
from ltlcert.audit.parametric.specific.model_class import ModelClass
from ltlcert.automata.building import minimal_if_small
from ltlcert.automata.counting.minimal import MinimalDfa
from ltlcert.base import progress
from ltlcert.base.arrays import ints, marked, where
from ltlcert.base.numbers import ONE, ZERO, fraction
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.graph import search
from ltlcert.model.graph.scc import sccs
from ltlcert.model.model import Model, Transition
from ltlcert.product.domain.arithmetic import Rationals
from ltlcert.product.explore import explore
from ltlcert.product.solved import SolvedProduct

Rows = Mapping[int, Mapping[int, fmpq]]

_MOST_WORK = 2_000_000
_SPREADS = (3, 30, 1000)
_MOST_REWIRED_STATES = 14
# A changed row divides the odds of its worse successors by this.
_PLUGGING = 9
_MOST_FAILED_GUESSES = 8


class Refutation(NamedTuple):
    """The two `witnesses` differ in one row, and most at the transition `leak`."""

    witnesses: tuple[Model, Model]
    optima: tuple[Fraction, Fraction]
    leak: Transition


class WitnessSearch:
    """The search for some goals' witnesses, at the values `ps` of p."""

    def __init__(self, models: ModelClass, goals: list[Goal], ps: list[fmpq]) -> None:
        self._model, self._everywhere, self._most_states = models.model, models.everywhere, models.options.max_states
        self._row, self._hit = models.model.locate(models.transition)
        self._rng, self._ps = random.Random(models.options.seed), ps
        self._automaton = minimal_if_small(self._model, goals, self._most_states)
        self._unrefuted = dict(zip(goals, self._automaton.roots, strict=True))
        self._found: dict[Goal, Refutation] = {}

    def refutations(self) -> dict[Goal, Refutation]:
        """A refutation for each goal for which one is found."""
        if not self._everywhere:
            audited = self._model.successors(self._row)
            others = [state for state in audited if state != self._hit]
            for model in (_uniform(self._model), self._model):
                for p in dict.fromkeys([self._ps[0], min(self._ps), max(self._ps)]):
                    row = {state: (1 - p) / len(others) for state in others} | {self._hit: p}
                    if self._unrefuted:
                        self._follow_leaks(model.with_rows({self._row: row}))
        if self._unrefuted:
            self._sample()
        return self._found

    def _follow_leaks(self, model: Model) -> None:
        """Solve the model, and change it in the row that seems to leak into each goal."""
        goals, solved = list(self._unrefuted), self._solved(model, self._unrefuted, with_rows=True)
        optima, tried, failures = _optima(solved, goals), set[Leak](), 0
        for goal, root in zip(goals, solved.product.roots, strict=True):
            if goal not in self._unrefuted or failures == _MOST_FAILED_GUESSES:
                continue
            for leak in likely_leaks(solved, root, self._row, self._hit):
                if goal in self._unrefuted and leak not in tried:
                    tried.add(leak)
                    self._compare(model, optima, leak.row, self._plugged(model, leak))
            failures += goal in self._unrefuted

    def _plugged(self, model: Model, leak: Leak) -> dict[int, fmpq]:
        """The row, with its worse successors less likely, and the same p."""
        row = dict(model.entries(leak.row))
        free = {state: chance for state, chance in row.items() if (leak.row, state) != (self._row, self._hit)}
        weights = {state: chance / _PLUGGING if state in leak.worse else chance for state, chance in free.items()}
        scale = sum(free.values(), ZERO) / sum(weights.values(), ZERO)
        return row | {state: weight * scale for state, weight in weights.items()}

    def _sample(self) -> None:
        # Large jobs get fewer tries, so that `unknown` comes in reasonable time.
        size = len(self._automaton) if isinstance(self._automaton, MinimalDfa) else _MOST_WORK
        tries = min(240, max(8, _MOST_WORK // (len(self._model.target) * 20 + size * 30)))
        base = _ring(self._model, self._rewired_states) if self._everywhere else self._model
        references: dict[fmpq, tuple[Rows, dict[Goal, Fraction]]] = {}
        for attempt in progress.track(range(tries), "looking for two models that differ", tries):
            p = self._ps[attempt // 4 % len(self._ps)]
            rows = self._rewired(base, p) if self._everywhere else self._reweighted(p, _SPREADS[attempt % 3])
            values = self._optima(base.with_rows(rows), self._unrefuted)
            reference, expected = references.setdefault(p, (rows, values))
            for goal, value in values.items():
                if goal in self._unrefuted and value != expected[goal]:
                    first, second = self._narrowed(base, goal, expected[goal], reference, rows)
                    row, model = next(row for row in first if first[row] != second[row]), base.with_rows(first)
                    self._compare(model, self._optima(model, self._unrefuted), row, second[row])
            if not self._unrefuted:
                break

    def _compare(self, model: Model, optima: dict[Goal, Fraction], row: int, new: Mapping[int, fmpq]) -> None:
        """Refute each goal whose optimum changes with the row. One pair usually serves a whole family."""
        old, changed = dict(model.entries(row)), model.with_rows({row: new})
        changes = {state: abs(old.get(state, ZERO) - new.get(state, ZERO)) for state in (*old, *new)}
        leak = model.transition(row, max(changes, key=changes.__getitem__))
        for goal, value in self._optima(changed, self._unrefuted).items():
            if value != optima[goal]:
                self._found[goal] = Refutation((model, changed), (optima[goal], value), leak)
                del self._unrefuted[goal]

    def _solved(self, model: Model, goals: Iterable[Goal], *, with_rows: bool = False) -> SolvedProduct:
        roots = [self._unrefuted[goal] for goal in goals]
        product = explore(model, self._automaton, self._most_states, roots=roots)
        return SolvedProduct(product, Rationals(), with_rows=with_rows)

    def _optima(self, model: Model, goals: Collection[Goal]) -> dict[Goal, Fraction]:
        return _optima(self._solved(model, goals), goals)

    def _distribution(self, row: int, successors: list[int], p: fmpq, spread: int) -> dict[int, fmpq]:
        """A random distribution, with one weight up to `spread` times the others. The audited transition gets p."""
        is_audited = row == self._row
        weights = {t: self._rng.randint(1, 3) for t in successors if not (is_audited and t == self._hit)}
        if weights:
            weights[self._rng.choice(list(weights))] = self._rng.randint(spread // 2, spread)
        share = (1 - p if is_audited else ONE) / max(1, sum(weights.values()))
        return {t: weight * share for t, weight in weights.items()} | ({self._hit: p} if is_audited else {})

    def _reweighted(self, p: fmpq, spread: int) -> Rows:
        rows = np.flatnonzero(np.diff(self._model.first_entry) > 1).tolist()
        return {row: self._distribution(row, self._model.successors(row), p, spread) for row in rows}

    @functools.cached_property
    def _rewired_states(self) -> list[int]:
        """A few states that the goal can tell apart."""
        model = self._model
        near = [int(model.row_state[self._row]), self._hit, model.initial, *model.successors(self._row)]
        candidates = itertools.chain(near, self._automaton.alphabet.telling_states(), range(min(model.state_count, 8)))
        return list(dict.fromkeys(candidates))[:_MOST_REWIRED_STATES]

    def _rewired(self, model: Model, p: fmpq) -> Rows:
        """Random rows for those states, with edges added until the model is one SCC."""
        states, rng = self._rewired_states, self._rng
        widest, spread = min(len(states), rng.choice((1, 2, 3, 5))), rng.choice(_SPREADS)
        supports = {row: rng.sample(states, rng.randint(1, widest)) for s in states for row in model.rows(s)}
        supports[self._row].append(rng.choice([state for state in states if state != self._hit]))
        while True:
            rows = {row: self._distribution(row, support, p, spread) for row, support in supports.items()}
            sampled = model.with_rows(rows)
            component, order = sccs(sampled, search.all_rows(sampled))
            if not component.any():
                return rows
            members = {component[state]: state for state in rng.sample(order.tolist(), len(order))}
            ring = list(members.values())
            for state, successor in zip(ring, ring[1:] + ring[:1], strict=True):
                row = rng.choice(model.rows(state))
                supports.setdefault(row, model.successors(row)).append(successor)

    def _narrowed(self, base: Model, goal: Goal, first_value: Fraction, first: Rows, second: Rows) -> tuple[Rows, Rows]:
        """Two models of the class, between the given ones, that differ in one row and still in their optima."""
        rows = sorted({*first, *second})
        first, second = ({row: side.get(row) or dict(base.entries(row)) for row in rows} for side in (first, second))
        # Swapping rows could break communication. The average has the transitions of both, so swaps with it cannot.
        if self._everywhere:
            both = {row: _average(first[row], second[row]) for row in rows}
            is_same = self._optima(base.with_rows(both), [goal])[goal] == first_value
            first, second = (both, second) if is_same else (first, both)
        while len(differing := [row for row in rows if first[row] != second[row]]) > 1:
            hybrid = {**first, **{row: second[row] for row in differing[::2]}}
            if self._optima(base.with_rows(hybrid), [goal])[goal] == first_value:
                first = hybrid
            else:
                second = hybrid
        return first, second


def _optima(solved: SolvedProduct, goals: Iterable[Goal]) -> dict[Goal, Fraction]:
    start, roots = ints([solved.product.model.initial]), zip(goals, solved.product.roots, strict=True)
    return {goal: fraction(solved.numbers_at(root, start)[0]) for goal, root in roots}


def _uniform(model: Model) -> Model:
    """The model in which the successors of each row are equally likely."""
    lengths = np.diff(model.first_entry)
    distinct, length_id = np.unique(lengths, return_inverse=True)
    probabilities = [fmpq(1, length) for length in distinct.tolist()]
    return replace(model, probability_id=ints(np.repeat(length_id, lengths)), probabilities=probabilities)


def _ring(model: Model, skipped: list[int]) -> Model:
    """The model in which every state but the `skipped` ones leads surely to the next such state, in a ring."""
    ring = where(~marked(model.state_count, skipped))
    following = np.arange(model.state_count, dtype=np.int32)
    following[ring] = np.roll(ring, -1)
    first_entry, target = np.arange(model.row_count + 1, dtype=np.int32), following[model.row_state]
    return replace(
        model, first_entry=first_entry, target=target, probability_id=np.zeros_like(target), probabilities=[ONE]
    )


def _average(one: Mapping[int, fmpq], other: Mapping[int, fmpq]) -> dict[int, fmpq]:
    return {successor: (one.get(successor, ZERO) + other.get(successor, ZERO)) / 2 for successor in (*one, *other)}
