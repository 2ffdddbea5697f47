"""Refutes specificity, by finding two models of the class with the same p and different exact optima.

Random models are sampled until two differ in their optima. Bisection over the rows then narrows them to two that differ
in one row. If the way to the audited row risks a trap, for example, they differ in that risk.
"""

import itertools
import random
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.audit.parametric.specific.model_class import ModelClass
from ltlcert.automata.alphabet import Alphabet
from ltlcert.automata.building import minimal_if_small
from ltlcert.automata.counting.minimal import MinimalDfa
from ltlcert.base import progress
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.graph import search
from ltlcert.model.graph.scc import sccs
from ltlcert.model.model import Model, Transition
from ltlcert.product.optimum import exact_optima, exact_values

Rows = Mapping[int, Mapping[int, fmpq]]

_MOST_WORK = 2_000_000
_SPREADS = (3, 30, 1000)
_MOST_REWIRED_STATES = 14


class Refutation(NamedTuple):
    """The two `witnesses` differ in one row, and most at the transition `leak`."""

    witnesses: tuple[Model, Model]
    optima: tuple[Fraction, Fraction]
    leak: Transition


class WitnessSearch:
    """The search, where `row` leads to `hit` with probability p. `everywhere` allows all communicating models."""

    def __init__(self, models: ModelClass) -> None:
        self._model, self._everywhere, self._options = models.model, models.everywhere, models.options
        self._row, self._hit = models.model.locate(models.transition)
        self._rng = random.Random(models.options.seed)

    def refute(self, goals: list[Goal], ps: list[fmpq]) -> dict[Goal, Refutation]:
        """Refutations for those goals for which one is found, at one of the values `ps`."""
        found: dict[Goal, Refutation] = {}
        automaton = minimal_if_small(self._model, goals, self._options.max_states)
        root = dict(zip(goals, automaton.roots, strict=True))

        def optima(rows: Rows) -> dict[Goal, Fraction]:
            left = [goal for goal in goals if goal not in found]
            model = self._model.with_rows(rows)
            return dict(zip(left, exact_values(model, automaton, self._options, [root[g] for g in left]), strict=True))

        # Large jobs get fewer tries, so that `unknown` comes in reasonable time.
        size = len(automaton) if isinstance(automaton, MinimalDfa) else _MOST_WORK
        tries = min(240, max(8, _MOST_WORK // (len(self._model.target) * 20 + size * 30)))
        references: dict[fmpq, tuple[Rows, dict[Goal, Fraction]]] = {}
        for attempt in progress.track(range(tries), "looking for two models that differ", tries):
            p = ps[attempt // 4 % len(ps)]
            rows = (
                self._rewired(p, automaton.alphabet) if self._everywhere else self._reweighted(p, _SPREADS[attempt % 3])
            )
            values = optima(rows)
            reference, expected = references.setdefault(p, (rows, values))
            for goal, value in values.items():
                if goal not in found and value != expected[goal]:
                    # The same pair usually refutes the other goals of a family too.
                    pair = self._narrowed(goal, expected[goal], reference, rows)
                    models, leak = (self._model.with_rows(pair[0]), self._model.with_rows(pair[1])), self._leak(*pair)
                    one, other = map(optima, pair)
                    found |= {g: Refutation(models, (one[g], other[g]), leak) for g in one if one[g] != other[g]}
            if len(found) == len(root):
                break
        return found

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

    def _rewired(self, p: fmpq, alphabet: Alphabet) -> Rows:
        """Random rows for the states that the goal can tell apart, with edges added until the model is one SCC."""
        model, rng = self._model, self._rng
        near = [int(model.row_state[self._row]), self._hit, model.initial, *self._model.successors(self._row)]
        candidates = itertools.chain(near, alphabet.telling_states(), range(min(model.state_count, 8)))
        states = list(dict.fromkeys(candidates))[:_MOST_REWIRED_STATES]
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
                supports.setdefault(row, self._model.successors(row)).append(successor)

    def _narrowed(self, goal: Goal, first_value: Fraction, first: Rows, second: Rows) -> tuple[Rows, Rows]:
        """Two models of the class, between the given ones, that differ in one row and still in their optima."""
        rows = sorted({*first, *second})
        first, second = (
            {row: side.get(row) or dict(self._model.entries(row)) for row in rows} for side in (first, second)
        )
        # Swapping rows could break communication. The average has the transitions of both, so swaps with it cannot.
        if self._everywhere:
            both = {row: _average(first[row], second[row]) for row in rows}
            is_same = exact_optima(self._model.with_rows(both), [goal], self._options)[0] == first_value
            first, second = (both, second) if is_same else (first, both)
        while len(differing := [row for row in rows if first[row] != second[row]]) > 1:
            hybrid = {**first, **{row: second[row] for row in differing[::2]}}
            if exact_optima(self._model.with_rows(hybrid), [goal], self._options)[0] == first_value:
                first = hybrid
            else:
                second = hybrid
        return first, second

    def _leak(self, first: Rows, second: Rows) -> Transition:
        row = next(row for row in first if first[row] != second[row])
        changes = {t: abs(first[row].get(t, ZERO) - second[row].get(t, ZERO)) for t in (*first[row], *second[row])}
        return self._model.transition(row, max(changes, key=changes.__getitem__))


def _average(one: Mapping[int, fmpq], other: Mapping[int, fmpq]) -> dict[int, fmpq]:
    return {successor: (one.get(successor, ZERO) + other.get(successor, ZERO)) / 2 for successor in (*one, *other)}
