"""The best exit of each node of a region, as a fixed expression in the values of the following layers.

A layer's *inputs* are the numbers 0 and 1, and then the outputs of each following layer. An exit is worth a linear form
in them. Building the forms does all that does not depend on the inputs' values, so that it is done once for all the
layers that share it.

Say the inputs are (0, 1, x, y), and a node has three exits, worth 0.4·x + 0.6·0, 0.5·x + 0.2·x + 0.3·0 and
0.4·y + 0.6·y. They become 0.4·x, 0.7·x and the *plain* form y. The first can never beat the second, so the node's
result is max(0.7·x, y). With only the third exit, the node would be worth the input y itself, and cost no arithmetic.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, gather, ints, marked, offsets, owners, run_starts, where
from ltlcert.product.arithmetic import Arithmetic, LinearForms, are_best
from ltlcert.product.regions import FIRST_LAYER, Region
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP


@dataclass(frozen=True, eq=False)
class View:
    """How a layer's values follow from its few outputs. State `states[i]` is worth input `source[i]`, times `scale[i]`.

    The inputs are 0, 1 and then the `size` outputs. `scale` is 1 except where `is_scaled`, and None if that is nowhere.
    """

    states: Ints
    source: Ints
    size: int
    scale: Array | None = None
    is_scaled: Bools | None = None


class Exits:
    """`stop[node]` is the node's best way to leave or to stay for ever: an input, or one of `count` results after them.

    `chances` has the model's probabilities, and then 1.
    """

    def __init__(
        self, region: Region, views: Sequence[View], chances: Array, numbers: Arithmetic[Any], maximize: bool
    ) -> None:
        self._region, self._numbers, self._maximize = region, numbers, maximize
        self._forms_of = functools.partial(_exit_forms, region, views, chances, numbers)
        self._best = np.maximum if maximize else np.minimum
        self.inputs = 2 + sum(view.size for view in views)
        self.count = 0
        self._groups: Ints | None = None
        best, worst = (TOP, BOTTOM) if maximize else (BOTTOM, TOP)

        node, worth, onward, forms = self._classified()
        self.stop = np.full(region.node_count, CANNOT_STOP, np.int32)
        settled = {end: marked(region.node_count, node[worth == end]) for end in (BOTTOM, TOP)}
        if region.waiting is not None:
            settled[BOTTOM] |= region.waiting.can_lose
            settled[TOP] |= region.waiting.can_meet
        self.stop[settled[worst]] = worst
        self.stop[settled[best]] = best
        if forms and len(matters := self._contenders(node, worth, onward)):
            self._compile(forms.select(matters), node[onward[matters]])

    def results(self, inputs: Array) -> Array:
        return self._numbers.best_sums(self._forms, inputs, self._groups, self._maximize)

    def winners(self, inputs: Array) -> bytes:
        """Which of the forms are the best of their nodes. While that stays the same, so do the best rows."""
        if self._groups is None:
            return b""
        return are_best(self._numbers, self._forms, self._groups, inputs, self._maximize).tobytes()

    def best_rows(self, inputs: Array) -> Bools:
        """For each of the region's exit rows, whether it attains its node's `stop`."""
        node, worth, onward, forms = self._classified()
        is_best = (worth == self.stop[node]) & (worth <= TOP)
        if forms and len(matters := self._contenders(node, worth, onward)):
            matters = matters[np.argsort(node[onward[matters]], kind="stable")]
            groups = run_starts(node[onward[matters]])
            is_best[onward[matters]] = are_best(self._numbers, forms.select(matters), groups, inputs, self._maximize)
        return is_best

    def _classified(self) -> tuple[Ints, Ints, Ints, LinearForms | None]:
        """Each exit's node, and its worth: 0, 1, or more if it lies between. Then the onward exits, and their forms."""
        region = self._region
        node, worth = region.nodes(region.mdp.row_state[region.exit_rows]), region.exit_outcomes.copy()
        if not len(onward := where(worth >= FIRST_LAYER)):
            return node, worth, onward, None
        forms = self._forms_of(onward)
        worth[onward] = np.where(forms.is_plain, forms.source[forms.starts], FIRST_LAYER)
        return node, worth, onward, forms

    def _contenders(self, node: Ints, worth: Ints, onward: Ints) -> Ints:
        return where((worth[onward] > TOP) & (self.stop[node[onward]] != (TOP if self._maximize else BOTTOM)))

    def _compile(self, forms: LinearForms, node: Ints) -> None:
        # Exits of one node and one input share a key, and every other exit has a key of its own.
        key = np.where(np.diff(forms.first_term) == 1, forms.source[forms.starts], -1 - np.arange(len(node)))
        order = ints(np.lexsort((key, node)))
        runs = run_starts(node[order], key[order])
        kept, node = forms.select(order[runs]), node[order[runs]]
        kept.coefficient[kept.starts] = self._best.reduceat(forms.coefficient[forms.starts[order]], runs)
        # A plain exit has the largest coefficient that there can be.
        kept.is_plain[:] = self._best.reduceat(forms.is_plain[order], runs)

        passes_on = kept.is_plain & (np.bincount(node)[node] == 1)
        self.stop[node[passes_on]] = kept.source[kept.starts[passes_on]]
        if passes_on.all():
            return
        self._forms, node = kept.select(where(~passes_on)), node[~passes_on]
        groups = run_starts(node)
        self.count = len(groups)
        self._groups = groups if self.count < len(node) else None
        self.stop[node[groups]] = self.inputs + np.arange(self.count)


def _exit_forms(
    region: Region, views: Sequence[View], chances: Array, numbers: Arithmetic[Any], exits: Ints
) -> LinearForms:
    """The value of each of these exits, which lead into following layers."""
    mdp = region.mdp
    first, entries = gather(mdp.first_entry, region.exit_rows[exits])
    owner, target = owners(first), mdp.target[entries]
    outcome = region.exit_outcomes[exits][owner]
    source, is_scaled = np.zeros(len(entries), np.int32), np.zeros(len(entries), np.bool_)
    scale = numbers.constants[np.ones(len(entries), np.int8)]
    before = 0
    for own_outcome, view in enumerate(views, FIRST_LAYER):
        taken = where(outcome == own_outcome)
        position = np.searchsorted(view.states, target[taken])
        own = view.source[position]
        source[taken] = np.where(own > TOP, own + before, own)
        before += view.size
        if view.scale is not None and view.is_scaled is not None:
            scale[taken], is_scaled[taken] = view.scale[position], view.is_scaled[position]

    starts = first[:-1]
    is_single = np.minimum.reduceat(source, starts) == np.maximum.reduceat(source, starts)
    is_plain = is_single & ~np.logical_or.reduceat(is_scaled, starts)
    # A plain form keeps one term. The others drop their terms in the input 0.
    terms = where(np.where(is_plain[owner], marked(len(entries), starts), source != BOTTOM))
    terms = terms[np.lexsort((source[terms], owner[terms]))]
    runs = run_starts(owner[terms], source[terms])
    longest = int(np.diff(first).max())
    coefficient = numbers.sums_of_products(chances[mdp.probability_id[entries[terms]]], scale[terms], runs, longest)
    kept = terms[runs]
    coefficient[is_plain[owner[kept]]] = numbers.constants[1:]
    return LinearForms(offsets(np.bincount(owner[kept])), source[kept], coefficient, is_plain)
