"""The best exit of each node of a region, as a fixed expression in the layer's inputs (see `product/wiring.py`).

An exit is worth a linear form in the inputs, plus its reward. Building the forms does all that does not depend on the
inputs' values, so that it is done once for all the layers that share it.

Say the inputs are (0, 1, x, y), and a node has three exits, worth 0.4·x + 0.6·0, 0.5·x + 0.2·x + 0.3·0 and
0.4·y + 0.6·y. They become 0.4·x, 0.7·x and the *plain* form y. The first can never beat the second, so the node's
*result* is max(0.7·x, y). With only the third exit, the node would be worth the input y itself, and need no result.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, ints, marked, offsets, owners, run_starts, where
from ltlcert.product.domain.arithmetic import Arithmetic, LinearForms, are_best
from ltlcert.product.objective import Objective
from ltlcert.product.regions import FIRST_LAYER, Region
from ltlcert.product.wiring import FIRST_OUTPUT, View, input_count, wire_to_inputs
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP

# The forms of all the exits are needed again only for a policy, so a large region does not keep them.
_MOST_KEPT_EXITS = 100


class Exits:
    """`stop[node]` is the node's best way to leave or to stay for ever: an input, or one of `count` results after them.

    `chances` gives the probabilities of the region's MDP as numbers, and `rewards` those of the objective's reward.
    They are called only if an exit leads into another layer, since a model may have a great many.
    """

    def __init__(
        self,
        region: Region,
        views: Sequence[View],
        objective: Objective,
        numbers: Arithmetic,
        chances: Callable[[], Array],
        rewards: Callable[[], Array],
    ) -> None:
        self._region, self._views, self._objective, self._numbers = region, views, objective, numbers
        self._chances, self._rewards = chances, rewards
        self.inputs = input_count(views)
        self.count = 0
        self._groups: Ints | None = None

        node, worth, onward, forms = classified = self._classify()
        self._classified = classified if len(node) <= _MOST_KEPT_EXITS else None
        self.stop = np.full(region.node_count, CANNOT_STOP, np.int32)
        for terminal in (objective.worst, objective.best):
            self.stop[node[worth == terminal]] = terminal
            if region.waiting is not None:
                self.stop[region.waiting.can_meet if terminal == objective.met else region.waiting.can_lose] = terminal
        if forms and len(contenders := self._contenders(node, worth, onward)):
            self._compile(forms.select(contenders), node[onward[contenders]])

    def results(self, inputs: Array) -> Array:
        return self._numbers.best_sums(self._forms, self._with_one(inputs), self._groups, self._objective.maximize)

    def linear_forms(self) -> tuple[LinearForms, Ints]:
        """The forms of the results, if there are any, and where those of each result start."""
        return self._forms, ints(range(self.count)) if self._groups is None else self._groups

    def best_forms(self, inputs: Array) -> bytes:
        """Which of the forms are the best of their nodes. While that stays the same, so do the optimal exits."""
        return b"" if self._groups is None else self._are_best(self._forms, self._groups, inputs).tobytes()

    def optimal_exits(self, inputs: Array) -> Bools:
        """For each of the region's exit rows, whether it attains its node's `stop`."""
        node, worth, onward, forms = self._classified or self._classify()
        is_optimal = (worth == self.stop[node]) & (worth <= TOP)
        if forms and len(contenders := self._contenders(node, worth, onward)):
            contenders = contenders[np.argsort(node[onward[contenders]], kind="stable")]
            exits = onward[contenders]
            is_optimal[exits] = self._are_best(forms.select(contenders), run_starts(node[exits]), inputs)
        return is_optimal

    def _are_best(self, forms: LinearForms, groups: Ints, inputs: Array) -> Bools:
        return are_best(self._numbers, forms, groups, self._with_one(inputs), self._objective.maximize)

    def _with_one(self, inputs: Array) -> Array:
        """A reward is the coefficient of the number 1, which follows the inputs."""
        return inputs if self._objective.reward is None else np.concatenate([inputs, self._numbers.one])

    def _classify(self) -> tuple[Ints, Ints, Ints, LinearForms | None]:
        """Each exit's node and worth, and then the onward exits and their forms.

        A worth is an index: BOTTOM, TOP, or a greater one for a value between them.
        """
        region = self._region
        node = region.nodes(region.mdp.row_state[region.exit_rows])
        worth = self._objective.terminals_of(region.exit_outcomes)
        if not len(onward := where(region.exit_outcomes >= FIRST_LAYER)):
            return node, worth, onward, None
        forms = self._forms_of(onward)
        worth[onward] = np.where(forms.is_plain, forms.source[forms.starts], FIRST_OUTPUT)
        return node, worth, onward, forms

    def _contenders(self, node: Ints, worth: Ints, onward: Ints) -> Ints:
        """Those of the onward exits that take arithmetic, and that no exit of the best terminal beats."""
        return where((worth[onward] > TOP) & (self.stop[node[onward]] != self._objective.best))

    def _forms_of(self, exits: Ints) -> LinearForms:
        """The value of each of these exits, which lead into following layers."""
        region, numbers, objective = self._region, self._numbers, self._objective
        (first, entries, place), source = wire_to_inputs(region, exits, self._views)
        factor = self._chances()[region.mdp.probability_id[entries]]
        scale, is_scaled = self._scales(place)
        if reward := objective.reward and objective.reward_of(region, region.exit_rows[exits]):
            is_infinite = np.logical_or.reduceat(source == TOP, first[:-1])
            source[np.repeat(is_infinite, np.diff(first))] = TOP
            is_paid = reward.is_earned & ~is_infinite
            ends = first[1:][is_paid]
            source = np.insert(source, ends, self.inputs)
            factor = np.insert(factor, ends, self._rewards()[reward.value_id[is_paid]], axis=0)
            first = offsets(np.diff(first) + is_paid)

        owner, starts = owners(first), first[:-1]
        is_plain = np.minimum.reduceat(source, starts) == np.maximum.reduceat(source, starts)
        if is_scaled is not None:
            is_plain &= ~np.logical_or.reduceat(is_scaled, starts)
        # A plain form keeps one term. The others drop their terms in BOTTOM, which is 0.
        terms = where(np.where(is_plain[owner], marked(len(source), starts), source != BOTTOM))
        terms = terms[np.lexsort((source[terms], owner[terms]))]
        runs = run_starts(owner[terms], source[terms])
        scale = numbers.one if scale is None else scale[terms]
        coefficient = numbers.sums_of_products(factor[terms], scale, runs, int(np.diff(first).max()))
        kept = terms[runs]
        coefficient[is_plain[owner[kept]]] = numbers.one
        return LinearForms(offsets(np.bincount(owner[kept])), source[kept], coefficient, is_plain)

    def _scales(self, place: Ints) -> tuple[Array, Bools] | tuple[None, None]:
        """The scale of each entry's successor, and whether it has one. Only probabilities are ever scaled."""
        if all(view.walk is None for view in self._views):
            return None, None
        scales, is_scaled, start = self._numbers.one.repeat(len(place), 0), np.zeros(len(place), np.bool_), 0
        for view in self._views:
            if view.walked is not None and view.walk is not None:
                entries = where((start <= place) & (place < start + len(view.states)))
                nodes, of_entry = np.unique(view.walk[place[entries] - start], return_inverse=True)
                scales[entries], is_scaled[entries] = view.walked.values(nodes)[of_entry], nodes[of_entry] > TOP
            start += len(view.states)
        return scales, is_scaled

    def _compile(self, forms: LinearForms, node: Ints) -> None:
        """Keep the forms that can be the best of their nodes, and number the nodes that need a result."""
        best = np.maximum if self._objective.maximize else np.minimum
        # Exits of one node and one input share a key, and every other exit has a key of its own.
        key = np.where(np.diff(forms.first_term) == 1, forms.source[forms.starts], -1 - np.arange(len(node)))
        order = ints(np.lexsort((key, node)))
        runs = run_starts(node[order], key[order])
        kept, node = forms.select(order[runs]), node[order[runs]]
        kept.coefficient[kept.starts] = best.reduceat(forms.coefficient[forms.starts[order]], runs)
        # A plain exit has the largest coefficient that there can be.
        kept.is_plain[:] = best.reduceat(forms.is_plain[order], runs)

        passes_on = kept.is_plain & (np.bincount(node)[node] == 1)
        self.stop[node[passes_on]] = kept.source[kept.starts[passes_on]]
        if passes_on.all():
            return
        self._forms, node = kept.select(where(~passes_on)), node[~passes_on]
        groups = run_starts(node)
        self.count = len(groups)
        self._groups = groups if self.count < len(node) else None
        self.stop[node[groups]] = self.inputs + np.arange(self.count)
