"""Models of a class that give the audited transition a chosen probability p, for the search for witnesses."""

import functools
import itertools
import random
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from flint import fmpq

from ltlcert.audit.parametric.specific.model_class import ModelClass
from ltlcert.automata.alphabet import Alphabet
from ltlcert.base.arrays import ints, marked, where
from ltlcert.base.numbers import ONE
from ltlcert.model.graph import search
from ltlcert.model.graph.scc import sccs
from ltlcert.model.model import Model

Rows = Mapping[int, Mapping[int, fmpq]]

_SPREADS = (3, 30, 1000)
_MOST_REWIRED_STATES = 14
# The successors of each row in a simple model, and whether the rows of one state may differ in them.
_SIMPLE_REWIRINGS = ((_MOST_REWIRED_STATES, False), (2, True), (2, False), (2, True))


class Sampler:
    def __init__(self, models: ModelClass, alphabet: Alphabet) -> None:
        self._model, self._everywhere, self._alphabet = models.model, models.everywhere, alphabet
        self._row, self._hit = models.model.locate(models.transition)
        self._rng = random.Random(models.options.seed)

    def simple_models(self, ps: list[fmpq]) -> Iterator[Model]:
        """A few models, first those that are cheap to solve exactly, which short fractions make them."""
        if self._everywhere:
            ring = _ring(self._model, self._rewired_states)
            for p, (width, has_choices) in itertools.product(ps[:2], _SIMPLE_REWIRINGS):
                yield ring.with_rows(self._simple_supports(ring, p, width, has_choices))
            return
        others = [state for state in self._model.successors(self._row) if state != self._hit]
        for model in (_uniform(self._model), self._model):
            for p in dict.fromkeys([ps[0], min(ps), max(ps)]):
                yield model.with_rows({self._row: {state: (1 - p) / len(others) for state in others} | {self._hit: p}})

    def random_rows(self, p: fmpq, attempt: int) -> Rows:
        """The rows in which a random model differs from the given one."""
        if self._everywhere:
            return self._random_supports(p)
        rows, spread = np.flatnonzero(np.diff(self._model.first_entry) > 1).tolist(), _SPREADS[attempt % 3]
        return {row: self._distribution(row, self._model.successors(row), p, spread) for row in rows}

    def _distribution(self, row: int, successors: list[int], p: fmpq, spread: int) -> dict[int, fmpq]:
        """A random distribution, with one weight up to `spread` times the others. The audited transition gets p."""
        is_audited = row == self._row
        weights = {t: self._rng.randint(1, 3) for t in successors if not (is_audited and t == self._hit)}
        if weights:
            weights[self._rng.choice(list(weights))] = self._rng.randint(spread // 2, spread)
        share = (1 - p if is_audited else ONE) / max(1, sum(weights.values()))
        return {t: weight * share for t, weight in weights.items()} | ({self._hit: p} if is_audited else {})

    @functools.cached_property
    def _rewired_states(self) -> list[int]:
        """A few states that the goal can tell apart."""
        model = self._model
        near = [int(model.row_state[self._row]), self._hit, model.initial, *model.successors(self._row)]
        candidates = itertools.chain(near, self._alphabet.telling_states(), range(min(model.state_count, 8)))
        return list(dict.fromkeys(candidates))[:_MOST_REWIRED_STATES]

    def _random_supports(self, p: fmpq) -> Rows:
        states, rng = self._rewired_states, self._rng
        widest, spread = min(len(states), rng.choice((1, 2, 3, 5))), rng.choice(_SPREADS)
        supports = {row: rng.sample(states, rng.randint(1, widest)) for s in states for row in self._model.rows(s)}
        return self._communicating(self._model, supports, p, spread)

    def _simple_supports(self, model: Model, p: fmpq, width: int, has_choices: bool) -> Rows:
        """Unless play `has_choices`, the rows of a state have the same successors, so that no risk can be avoided."""
        states, supports = self._rewired_states, dict[int, list[int]]()
        draw = functools.partial(self._rng.sample, states, min(len(states), width))
        for state in states:
            shared = draw()
            supports |= {row: draw() if has_choices else shared.copy() for row in model.rows(state)}
        return self._communicating(model, supports, p, _SPREADS[0])

    def _communicating(self, model: Model, supports: dict[int, list[int]], p: fmpq, spread: int) -> Rows:
        """Random rows on these supports, with edges added until the model is one SCC."""
        states, rng = self._rewired_states, self._rng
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
