"""The domain of the quickest optimal policy, which picks among the rows that a solved pass found to be optimal.

A layer's values are, for each state, the logarithm of its chance of success, and its expected steps given success.
Logarithms, because 2,000 tosses of a coin are beyond floats. These are guesses, and nothing proved rests on them:
whatever is picked is optimal, and surely leaves the layer. Where floats cannot tell, `OptimalRows.played` stays,
and the steps are NaN.

A layer with one state from which to leave is solved once. Its chances then scale, and its steps add.
"""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Floats, Ints, marked, owners, run_starts, where
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import quotient
from ltlcert.product.backward import Layers, Step, backward
from ltlcert.product.domain.choices import OptimalRows
from ltlcert.product.explore import Product
from ltlcert.product.regions import FIRST_LAYER, LOSES, States, Visit
from ltlcert.product.wiring import wire
from ltlcert.solve.reduction import BOTTOM, idle_rows

# Exits within this share of each other's steps count as equally quick, and the first is taken.
_TIE = 1e-10
# The layers of a deadline are large, and seldom alike. What is prepared for them is not kept.
_MOST_KEPT_EXITS = 1_000
# In place of a waiting row: the state leaves by its exit.
_LEAVES = -1


class QuickestRows(NamedTuple):
    """The rows of each layer, and each root's expected steps from the first initial state, if it can succeed."""

    rows: list[Ints]
    steps: list[float | None]


def quickest(product: Product, optimal: Sequence[OptimalRows]) -> QuickestRows:
    layers = Layers(list(zip(product.shapes, optimal, strict=True)), product.following, product.roots)
    with np.errstate(all="ignore"):
        found = backward(
            layers, _Quickest(product.model.hub, collections.Counter(optimal)), task="finding the quickest policy"
        )
    initial = product.model.initial
    at_start = (found.values[root][np.searchsorted(found.forms[root].members, initial)] for root in product.roots)
    steps = [float(f"{steps:.12g}") if np.isfinite(chance + steps) else None for chance, steps in at_start]
    return QuickestRows(found.choices, steps)


class _OptimalExits:
    """The optimal exits of the states whose value is `positive`. `states` are those that have one."""

    def __init__(self, optimal: OptimalRows, positive: Ints, following: Sequence[States]) -> None:
        region, mdp = optimal.region, optimal.region.mdp
        exits = where(optimal.exits)
        exits = exits[marked(mdp.state_count, positive)[mdp.row_state[region.exit_rows[exits]]]]
        self._rows, outcomes = region.exit_rows[exits], region.exit_outcomes[exits]
        self._groups = run_starts(mdp.row_state[self._rows])
        self._lengths = np.diff(self._groups, append=len(exits))
        self.states = mdp.row_state[self._rows[self._groups]]
        self._decided = np.column_stack([np.where(outcomes == LOSES, -np.inf, 0), np.zeros(len(exits))])
        self._onward = where(outcomes >= FIRST_LAYER)
        first, entries, self._place = wire(region, exits[self._onward], [wanted.members for wanted in following])
        self._starts, self._owner, self._chance = first[:-1], owners(first), np.log(mdp.chances[entries])

    def quickest(self, following: list[Floats]) -> tuple[Ints, Floats]:
        """The quickest exit of each of the states, and its values."""
        values = self._decided.copy()
        if len(self._onward):
            later = np.concatenate(following).take(self._place, 0)
            chance = self._chance + later[:, 0]
            top = np.maximum.reduceat(chance, self._starts).clip(-1e300)
            share = np.exp(chance - top[self._owner])
            total = np.add.reduceat(share, self._starts)
            values[self._onward, 0] = top + np.log(total)
            values[self._onward, 1] = 1 + np.add.reduceat(share * later[:, 1], self._starts) / total.clip(1)
        if len(self._groups) == len(values):
            return self._rows, values
        steps = np.where(np.isfinite(values.sum(axis=1)), values[:, 1], np.inf)
        is_quickest = steps <= np.repeat(np.minimum.reduceat(steps, self._groups), self._lengths) * (1 + _TIE)
        chosen = np.minimum.reduceat(np.where(is_quickest, np.arange(len(steps)), len(steps)), self._groups)
        return self._rows[chosen], values[chosen]


class _Walk:
    """The optimal waiting rows among the `positive` states, and a way out for each of those that can `leave`."""

    def __init__(self, optimal: OptimalRows, positive: Ints, leave: Ints, hub: int | None) -> None:
        from ltlcert.solve.quickest import QuickestSolver

        assert optimal.waits is not None
        mdp, size = optimal.region.mdp, len(positive)
        # The first way out is failure.
        node, jump = np.full(mdp.state_count, size, np.int32), np.full(mdp.state_count, -1, np.int32)
        node[positive], jump[leave] = np.arange(size), size + 1 + np.arange(len(leave))
        kept = optimal.waits & (node < size)[mdp.row_state] & ~idle_rows(mdp, node)
        walk, rows = quotient(mdp, node, size + 1, kept, jump), where(kept)
        self._origin = np.insert(rows, np.searchsorted(mdp.row_state[rows], leave), _LEAVES)
        self._is_step = (self._origin != _LEAVES) & (mdp.row_state[self._origin] != hub)
        walk = Mdp(walk.first_row[:-1], walk.first_entry, walk.target, walk.probability_id, walk.probabilities)
        self._solver = QuickestSolver(walk, 1 + len(leave))
        self._known: dict[bytes, Ints] = {}

    def solve(self, exits: Floats) -> tuple[Ints, Floats] | None:
        """For each positive state, its waiting row or _LEAVES, and its values. None if floats cannot tell."""
        top = max(exits[:, 0].max(), -1e300)
        chances = np.append(0, np.exp(exits[:, 0] - top))
        timed = self._solver.solve(chances, chances * np.append(0, exits[:, 1]), self._is_step)
        if timed is None:
            return None
        steps = np.where(timed.values > 0, timed.totals / timed.values, 0)
        rows = self._known.setdefault(timed.policy.tobytes(), self._origin[timed.policy])
        return rows, np.column_stack([top + np.log(timed.values), steps])

    @functools.cached_property
    def to_the_one_exit(self) -> tuple[Ints, Floats] | None:
        return self.solve(np.zeros((1, 2)))


class _Quickest:
    """`uses` counts the layers that have the same optimal rows. A walk that only one of them needs is not kept."""

    def __init__(self, hub: int | None, uses: Mapping[OptimalRows, int]) -> None:
        self._hub, self._uses = hub, uses
        self._walks: dict[OptimalRows, _Walk] = {}
        self._played: dict[tuple[OptimalRows, bytes, int], Ints] = {}

    def step(self, shape: tuple[Visit, OptimalRows], forms: Sequence[States]) -> Step[Floats, States, Ints]:
        visit, optimal = shape
        if self._uses[optimal] == 1 or (optimal.waits is None and len(optimal.exits) > _MOST_KEPT_EXITS):
            return lambda following: self._prepare(visit, optimal, forms)(following)
        return self._prepare(visit, optimal, forms)

    def _prepare(self, visit: Visit, optimal: OptimalRows, forms: Sequence[States]) -> Step[Floats, States, Ints]:
        region, wanted = visit.region, visit.wanted.members
        is_positive = optimal.qualitative[region.nodes(region.states)] != BOTTOM
        positive = region.states[is_positive]
        exits = _OptimalExits(optimal, positive, forms)
        failing = np.tile((-np.inf, 0), (len(wanted), 1))
        if not len(exits.states):
            first_rows = region.mdp.first_row[region.states]
            return lambda _: (visit.wanted, failing, first_rows)
        can_succeed = is_positive[region.positions(wanted)]
        places = (np.cumsum(is_positive) - 1)[region.positions(wanted)[can_succeed]]
        walk = None
        if optimal.waits is not None and optimal.waits.any():
            walk = self._walks.get(optimal) or _Walk(optimal, positive, exits.states, self._hub)
            if self._uses[optimal] > 1:
                self._walks[optimal] = walk

        def solve_layer(following: list[Floats]) -> tuple[States, Floats, Ints]:
            (leaving, at_exits), values, waiting = exits.quickest(following), failing.copy(), None
            if walk is None:
                values[can_succeed] = at_exits[places]
            elif found := (walk.to_the_one_exit if len(at_exits) == 1 else walk.solve(at_exits)):
                waiting, values[can_succeed] = found[0], found[1][places] + (at_exits if len(at_exits) == 1 else 0)
            else:
                values[can_succeed] = 0, np.nan
                return visit.wanted, values, optimal.played
            if (key := (optimal, leaving.tobytes(), id(waiting))) not in self._played:
                played = self._played[key] = region.mdp.first_row[region.states]
                played[region.positions(exits.states)] = leaving
                if waiting is not None:
                    played[where(is_positive)[waiting != _LEAVES]] = waiting[waiting != _LEAVES]
            return visit.wanted, values, self._played[key]

        return solve_layer
