"""The reward to a goal, where it is negative somewhere. The layers are laid end to end, and solved as one MDP.

The backward pass would save little here. It knows one infinity, and its shortcuts need values of one sign.

A row that meets the goal becomes a stop of its state, and one that loses it is left out.
"""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager

import numpy as np

from ltlcert.base.arrays import Bools, Ints, gather, ints, marked, offsets, owners
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.graph.search import all_rows
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.native.iteration import EPSILON
from ltlcert.product.domain.choices import OptimalRows
from ltlcert.product.domain.values import LayerPolicy
from ltlcert.product.explore import Product
from ltlcert.product.objective import Objective
from ltlcert.product.regions import FIRST_LAYER, LOSES, MEETS, WAITS, Region
from ltlcert.product.start_values import StartValues, numbered_by_first_use
from ltlcert.solve.end_components import EndComponents
from ltlcert.solve.problem import Solution
from ltlcert.solve.signed_reward import SignedProblem


def values_at(problem: SignedProblem, solution: Solution, starts: Ints) -> StartValues:
    line, first_place = numbered_by_first_use(problem.key[starts])
    return StartValues(problem.ends(solution, starts[first_place]), line, first_place)


def solve_signed(
    problem: SignedProblem,
    starts: Sequence[Ints],
    options: Options,
    is_enough: Callable[[StartValues], bool],
    if_exact: AbstractContextManager[object] | None = None,
) -> tuple[Solution, list[StartValues]]:
    """A solution, and its values from each array of `starts`. Rationals are worked out in the context `if_exact`.

    Where rewards cancel, the sound engine tries again as finely as floats can, and then turns to rationals.
    """
    if options.engine == "sound" and problem.fits_floats:
        with contextlib.suppress(OverflowError):
            # A tenth of the precision is left for rounding.
            for tolerance in (0.9 * options.precision, EPSILON)[: 1 + problem.is_mixed]:
                solution = problem.enclose(tolerance)
                found = [values_at(problem, solution, states) for states in starts]
                if all(values.are_within(options.precision) and is_enough(values) for values in found):
                    return solution, found
    with if_exact or contextlib.nullcontext():
        solution = problem.exact()
        return solution, [values_at(problem, solution, states) for states in starts]


class FlatProduct:
    """The product as one `problem`, in which the goals begin at the `starts`."""

    def __init__(self, product: Product, objective: Objective, *, exact: bool) -> None:
        assert objective.reward is not None
        self.product, self.objective, self._reward = product, objective, objective.reward
        self._regions = regions = [visit.region for visit in product.shapes]
        sizes = [len(region.states) for region in regions]
        product.budget.charge(max(0, sum(sizes) - sum([len(region.states) for region in set(regions)])))
        self._first = first = offsets(sizes)
        # Thousands of layers may share a few regions.
        block, blocks, targets = functools.cache(self._block), [], []
        for layer, (region, following) in enumerate(zip(regions, product.following, strict=True)):
            arrays, outcome, position = block(region, tuple([regions[to] for to in following]))
            blocks.append(arrays)
            targets.append(first[[0, 0, *following, layer]][outcome] + position)
        row_counts, entry_counts, probability_id, value_id, can_stop = map(np.concatenate, zip(*blocks, strict=True))
        probabilities = [*product.model.probabilities, ONE]
        mdp = Mdp(offsets(row_counts), offsets(entry_counts), np.concatenate(targets), probability_id, probabilities)
        del block, blocks, targets, row_counts, entry_counts
        reward = Reward(value_id, [*self._reward.values, ZERO])
        self._mdp, components = mdp, EndComponents(mdp, -reward if objective.maximize else reward, all_rows(mdp))
        self.problem = SignedProblem(components, can_stop, objective.maximize, exact=exact)
        initial = ints(product.model.initial_states)
        self.starts = [first[root] + regions[root].positions(initial) for root in product.roots]

    def _block(self, region: Region, following: Sequence[Region]) -> tuple[tuple[Ints | Bools, ...], Ints, Ints]:
        """A layer's share of the arrays, each entry's outcome, and its target's position in that outcome's layer."""
        mdp, (rows, outcomes) = region.mdp, region.playable()
        place, size = region.positions(mdp.row_state[rows]), len(region.states)
        can_stop, is_open = marked(size, place[outcomes == MEETS]), _is_open(outcomes)
        rows, outcomes = rows[is_open], outcomes[is_open]
        first_entry, entries = gather(mdp.first_entry, rows)
        outcome, position = outcomes[owners(first_entry)], mdp.target[entries]
        for number, successor in [(WAITS, region), *enumerate(following, FIRST_LAYER)]:
            position[outcome == number] = successor.positions(position[outcome == number])
        if region.is_entrance:
            value_id = np.full_like(rows, len(self._reward.values))
        else:
            value_id = self._reward.value_id[region.copies.origin[rows] if region.copies else rows]
        counts = ints(np.bincount(place[is_open], minlength=size)), np.diff(first_entry)
        return (*counts, mdp.probability_id[entries], value_id, can_stop), outcome, position

    def layer_policies(self, solution: Solution, with_estimates: bool) -> list[LayerPolicy]:
        mdp, (rows, stops) = self._mdp, self.problem.policy(solution, must_stop=True)
        is_played = marked(mdp.row_count, rows)
        estimates = self.problem.approximate(solution) if with_estimates else None

        @functools.cache
        def optimal_rows(region: Region, played: bytes, stopping: bytes) -> OptimalRows:
            listed, outcomes = region.playable()
            place = region.positions(region.mdp.row_state[listed])
            is_optimal = (outcomes == MEETS) & np.frombuffer(stopping, np.bool_)[place]
            is_optimal[_is_open(outcomes)] = np.frombuffer(played, np.bool_)
            chosen = marked(region.mdp.row_count, listed[is_optimal])
            waits = None if region.is_waiting is None else chosen & region.is_waiting
            # Every one of these rows leads nearer to the goal, so no state has to search for a way out.
            nowhere = np.zeros(len(region.states), np.int32)
            return OptimalRows(
                region.uncollapsed, Objective(True, self._reward), nowhere, chosen[region.exit_rows], waits
            )

        policies = []
        for region, start, stop in zip(self._regions, self._first[:-1], self._first[1:], strict=True):
            played = is_played[mdp.first_row[start] : mdp.first_row[stop]]
            found = optimal_rows(region, played.tobytes(), stops[start:stop].tobytes())
            policies.append(LayerPolicy(found, None if estimates is None else estimates[start:stop]))
        return policies


class SolvedFlatProduct:
    def __init__(self, flat: FlatProduct, solution: Solution, goals: Mapping[str, Goal], with_estimates: bool) -> None:
        self.product, self.objective, self.goals = flat.product, flat.objective, goals
        self._layer_policies = functools.cache(lambda: flat.layer_policies(solution, with_estimates))

    def layer_policies(self) -> Sequence[LayerPolicy]:
        return self._layer_policies()


def _is_open(outcomes: Ints) -> Bools:
    return (outcomes != MEETS) & (outcomes != LOSES)
