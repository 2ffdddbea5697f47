"""The domain of the quickest optimal policy, which picks among the rows that a solved pass found to keep the value.

A layer's values are, for each state, the logarithm of its chance of success, and its expected steps given success.
Logarithms, because 2,000 tosses of a coin are beyond floats. All is a guess, and nothing proved rests on it: whatever
is picked is optimal, and surely leaves the layer. Where floats cannot tell, a planner's row stays, with NaN steps.

A layer with one state from which to leave is solved once. Its chances then scale, and its steps add.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ltlcert.base.arrays import Floats, Ints, gather, ints, marked, owners, run_starts, where
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import quotient
from ltlcert.product.backward import Layers, Step, backward
from ltlcert.product.choices import BestRows
from ltlcert.product.regions import FIRST_LAYER, LOSES, Region, States, Visit
from ltlcert.product.values import Optimal, OptimalValues, Plan
from ltlcert.solve.reduction import BOTTOM, idle_rows

# Exits within this share of each other's steps count as equally quick, and the first is taken.
_TIE = 1e-10
# The layers of a deadline are large, and used once each. What is prepared for them is not kept.
_MOST_KEPT_EXITS = 1_000


class Quickest(NamedTuple):
    """The rows of each layer, and each root's expected steps from the first initial state, if it can succeed."""

    rows: list[Ints]
    steps: list[float | None]


def quickest(optimal: Optimal[Any], solution: OptimalValues) -> Quickest:
    product = optimal.product
    shapes = [
        (visit, best, optimal.plan_of(solution, layer))
        for layer, (visit, best) in enumerate(zip(product.shapes, solution.policy, strict=True))
        if best
    ]
    with np.errstate(all="ignore"):
        found = backward(
            Layers(shapes, product.following, product.roots), _Timing(), task="finding the quickest policy"
        )
    at_start = (
        found.values[root][np.searchsorted(found.forms[root].members, product.model.initial)] for root in product.roots
    )
    return Quickest(
        found.policy, [float(f"{steps:.12g}") if np.isfinite(chance + steps) else None for chance, steps in at_start]
    )


class _BestExits:
    """The optimal exits of the `hopeful` states. `leavers` are the states that have one."""

    def __init__(self, region: Region, best: BestRows, hopeful: Ints, following: Sequence[States]) -> None:
        mdp = region.mdp
        exits = where(best.exits & marked(mdp.state_count, hopeful)[mdp.row_state[region.exit_rows]])
        self.rows, outcomes = region.exit_rows[exits], region.exit_outcomes[exits]
        self._groups = run_starts(mdp.row_state[self.rows])
        self._lengths = np.diff(self._groups, append=len(exits))
        self.leavers = mdp.row_state[self.rows[self._groups]]
        self._decided = np.column_stack([np.where(outcomes == LOSES, -np.inf, 0), np.zeros(len(exits))])
        self._onward = where(outcomes >= FIRST_LAYER)
        first, entries = gather(mdp.first_entry, self.rows[self._onward])
        self._starts, self._owner, self._chance = first[:-1], owners(first), np.log(mdp.chances[entries])
        outcome, self._source, before = outcomes[self._onward][self._owner], np.zeros_like(entries), 0
        for own, wanted in enumerate(following, FIRST_LAYER):
            taken = outcome == own
            self._source[taken] = before + np.searchsorted(wanted.members, mdp.target[entries[taken]])
            before += len(wanted.members)

    def quickest(self, following: list[Floats]) -> tuple[Ints, Floats]:
        """The row of each leaver, and its values."""
        values = self._decided.copy()
        if len(self._onward):
            later = np.concatenate(following)[self._source]
            chance = self._chance + later[:, 0]
            top = np.maximum.reduceat(chance, self._starts).clip(-1e300)
            share = np.exp(chance - top[self._owner])
            total = np.add.reduceat(share, self._starts)
            values[self._onward, 0] = top + np.log(total)
            values[self._onward, 1] = 1 + np.add.reduceat(share * later[:, 1], self._starts) / total.clip(1)
        if len(self._groups) == len(values):
            return self.rows, values
        steps = np.where(np.isfinite(values.sum(axis=1)), values[:, 1], np.inf)
        is_quickest = steps <= np.repeat(np.minimum.reduceat(steps, self._groups), self._lengths) * (1 + _TIE)
        chosen = np.minimum.reduceat(np.where(is_quickest, np.arange(len(steps)), len(steps)), self._groups)
        return self.rows[chosen], values[chosen]


class _Walk:
    """The optimal waiting rows among the `hopeful` states, and a way out for each of the `leavers`."""

    def __init__(self, region: Region, best: BestRows, hopeful: Ints, leavers: Ints) -> None:
        from ltlcert.solve.quickest import QuickestSolver

        assert best.waits is not None
        mdp, size = region.mdp, len(hopeful)
        # The first exit is failure.
        node, jump = np.full(mdp.state_count, size, np.int32), np.full(mdp.state_count, -1, np.int32)
        node[hopeful], jump[leavers] = np.arange(size), size + 1 + np.arange(len(leavers))
        kept = best.waits & (node < size)[mdp.row_state] & ~idle_rows(mdp, node)
        own, rows = quotient(mdp, node, size + 1, kept, jump), where(kept)
        self._origin = np.insert(rows, np.searchsorted(mdp.row_state[rows], leavers), -1)
        local = Mdp(own.first_row[:-1], own.first_entry, own.target, own.probability_id, own.probabilities)
        self._solver = QuickestSolver(local, 1 + len(leavers))
        self._known: dict[bytes, Ints] = {}

    def solve(self, exits: Floats) -> tuple[Ints, Floats] | None:
        """For each hopeful state, its waiting row, or -1 if it leaves, and its values."""
        top = max(exits[:, 0].max(), -1e300)
        chances = np.append(0, np.exp(exits[:, 0] - top))
        timed = self._solver.solve(chances, chances * np.append(0, exits[:, 1]), self._origin >= 0)
        if timed is None:
            return None
        steps = np.where(timed.values > 0, timed.totals / timed.values, 0)
        rows = self._known.setdefault(timed.policy.tobytes(), self._origin[timed.policy])
        return rows, np.column_stack([top + np.log(timed.values), steps])

    @functools.cached_property
    def to_the_one_exit(self) -> tuple[Ints, Floats] | None:
        return self.solve(np.zeros((1, 2)))


class _Timing:
    def __init__(self) -> None:
        self._walks: dict[tuple[Region, BestRows], _Walk] = {}
        self._played: dict[tuple[BestRows, bytes, int], Ints] = {}

    def step(self, shape: tuple[Visit, BestRows, Plan], forms: Sequence[States]) -> Step[Floats, States, Ints]:
        visit, best, plan = shape
        prepare: Callable[[], Step[Floats, States, Ints]] = functools.partial(self._prepare, visit, best, plan, forms)
        if best.waits is None and len(best.exits) > _MOST_KEPT_EXITS:
            return lambda following: prepare()(following)
        return prepare()

    def _prepare(self, visit: Visit, best: BestRows, plan: Plan, forms: Sequence[States]) -> Step[Floats, States, Ints]:
        region, wanted = visit.region, visit.wanted.members
        hopeful = region.states[plan.certainties != BOTTOM]
        exits = _BestExits(region, best, hopeful, forms)
        nothing = np.tile((-np.inf, 0), (len(wanted), 1))
        if not len(exits.leavers):
            return lambda _: (visit.wanted, nothing, best.played)
        is_hopeful = np.isin(wanted, hopeful, kind="table")
        places = np.searchsorted(hopeful, wanted[is_hopeful])
        walk = None
        if best.waits is not None and best.waits.any():
            if (region, best) not in self._walks:
                self._walks[region, best] = _Walk(region, best, hopeful, exits.leavers)
            walk = self._walks[region, best]

        def solve_layer(following: list[Floats]) -> tuple[States, Floats, Ints]:
            (leaving, at_exits), values, waiting = exits.quickest(following), nothing.copy(), None
            if walk is None:
                values[is_hopeful] = at_exits[places]
            elif found := (walk.to_the_one_exit if len(at_exits) == 1 else walk.solve(at_exits)):
                waiting, values[is_hopeful] = found[0], found[1][places] + (at_exits if len(at_exits) == 1 else 0)
            else:
                values[is_hopeful] = 0, np.nan
                return visit.wanted, values, best.played
            if (key := (best, leaving.tobytes(), id(waiting))) not in self._played:
                played = self._played[key] = best.played.copy()
                played[region.positions(exits.leavers)] = leaving
                if waiting is not None:
                    played[region.positions(ints(hopeful[waiting >= 0]))] = waiting[waiting >= 0]
            return visit.wanted, values, self._played[key]

        return solve_layer
