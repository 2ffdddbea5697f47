"""The best exit of each node of a region, as a fixed expression in the values of the following layers.

The expression is built once and evaluated for every layer that shares it. Building it does all that does not depend
on those values: terms of one input are added up, and of exits that are multiples of one input only the best is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, gather, ints, marked, offsets, owners, run_starts, where
from ltlcert.product.arithmetic import Arithmetic
from ltlcert.product.regions import ONWARD, Region
from ltlcert.solve.reduction import CANNOT_STOP, LOSE, WIN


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


@dataclass(frozen=True, eq=False)
class Forms:
    """Sums of terms, each a coefficient times an input. A sum that `is_plain` is one input as it stands."""

    first_term: Ints
    source: Ints
    coefficient: Array
    is_plain: Bools

    def select(self, chosen: Ints) -> "Forms":
        first, terms = gather(self.first_term, chosen)
        return Forms(first, self.source[terms], self.coefficient[terms], self.is_plain[chosen])


def exit_forms(
    region: Region, rows: Ints, edges: Ints, views: Sequence[tuple[int, View]], chances: Array, numbers: Arithmetic
) -> Forms:
    """The value of each onward exit. The inputs are 0, 1 and then the outputs of each view in turn."""
    model = region.model
    first, entries = gather(model.first_entry, rows)
    owner, target = owners(first), model.target[entries]
    source, is_scaled = np.zeros(len(entries), np.int32), np.zeros(len(entries), np.bool_)
    scale = numbers.constants[np.ones(len(entries), np.int8)]
    before = 0
    for edge, view in views:
        taken = where(edges[owner] == edge)
        position = np.searchsorted(view.states, target[taken])
        own = view.source[position]
        source[taken] = np.where(own > WIN, own + before, own)
        before += view.size
        if view.scale is not None and view.is_scaled is not None:
            scale[taken], is_scaled[taken] = view.scale[position], view.is_scaled[position]

    starts = first[:-1]
    is_single = np.minimum.reduceat(source, starts) == np.maximum.reduceat(source, starts)
    is_plain = is_single & ~np.logical_or.reduceat(is_scaled, starts)
    # A plain row keeps one term, and any other one drops the terms that are worth 0.
    terms = where(np.where(is_plain[owner], marked(len(entries), starts), source != LOSE))
    terms = terms[np.lexsort((source[terms], owner[terms]))]
    runs = run_starts(owner[terms], source[terms])
    longest = int(np.diff(first).max())
    coefficient = numbers.sums_of_products(chances[model.weight[entries[terms]]], scale[terms], runs, longest)
    coefficient[is_plain[owner[terms[runs]]]] = numbers.constants[1:]
    return Forms(offsets(np.bincount(owner[terms[runs]])), source[terms[runs]], coefficient, is_plain)


class Exits:
    """`stop[node]` is the node's best exit: an input, or one of the `count` results that follow the inputs."""

    def __init__(
        self, region: Region, views: Sequence[tuple[int, View]], chances: Array, numbers: Arithmetic, maximize: bool
    ) -> None:
        self._numbers = numbers
        self._best = np.maximum if maximize else np.minimum
        self.inputs = 2 + sum(view.size for _, view in views)
        self.count = 0
        best, worst = (WIN, LOSE) if maximize else (LOSE, WIN)

        node = region.nodes(region.model.row_state[region.exit_rows])
        outcome = ints(region.roles)[region.exit_edges]
        onward = where(outcome == ONWARD)
        if len(onward):
            forms = exit_forms(region, region.exit_rows[onward], region.exit_edges[onward], views, chances, numbers)
            outcome[onward] = np.where(forms.is_plain, np.minimum(forms.source[forms.first_term[:-1]], ONWARD), ONWARD)

        self.stop = np.full(region.node_count, CANNOT_STOP, np.int32)
        settled = {end: marked(region.node_count, node[outcome == end]) for end in (LOSE, WIN)}
        if region.waiting is not None:
            settled[LOSE] |= region.waiting.endless
        self.stop[settled[worst]] = worst
        self.stop[settled[best]] = best
        matters = where((outcome[onward] == ONWARD) & (self.stop[node[onward]] != best))
        if len(matters):
            self._compile(forms.select(matters), node[onward[matters]])

    def options(self, inputs: Array) -> Array:
        """The value of each exit that is in the running, node by node."""
        forms = self._forms
        return self._numbers.sums_of_products(forms.coefficient, inputs[forms.source], self._starts, self._longest)

    def results(self, inputs: Array) -> Array:
        options = self.options(inputs)
        return options if len(options) == self.count else self._best.reduceat(options, self._first_option[:-1])

    def winners(self, inputs: Array) -> bytes:
        """Which exits are the best of their nodes. In rationals only."""
        if not self.count or len(self._starts) == self.count:
            return b""
        return bytes(self.options(inputs) == self.results(inputs)[owners(self._first_option)])

    def _compile(self, forms: Forms, node: Ints) -> None:
        leading = forms.first_term[:-1]
        # Exits of one node and one input share a key, and every other exit has a key of its own.
        key = np.where(np.diff(forms.first_term) == 1, forms.source[leading], -1 - np.arange(len(node)))
        order = ints(np.lexsort((key, node)))
        runs = run_starts(node[order], key[order])
        kept, node = forms.select(order[runs]), node[order[runs]]
        kept.coefficient[kept.first_term[:-1]] = self._best.reduceat(forms.coefficient[leading[order]], runs)
        # A plain exit has the largest coefficient that there can be.
        is_plain = self._best.reduceat(forms.is_plain[order], runs)

        passes_on = is_plain & (np.bincount(node)[node] == 1)
        self.stop[node[passes_on]] = kept.source[kept.first_term[:-1][passes_on]]
        if passes_on.all():
            return
        self._forms, node = kept.select(where(~passes_on)), node[~passes_on]
        self._starts = self._forms.first_term[:-1]
        self._longest = int(np.diff(self._forms.first_term).max())
        self._first_option = ints(np.append(run_starts(node), len(node)))
        self.count = len(self._first_option) - 1
        self.stop[node[self._first_option[:-1]]] = self.inputs + np.arange(self.count)
