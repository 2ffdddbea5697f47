"""The reachable product of a model and a goal's automaton, as one model, for other tools to check."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ltlcert.automata.minimal import LOST, WON, MinimalDfa
from ltlcert.base.arrays import Ints, gather, ints, marked, offsets, owners
from ltlcert.base.numbers import ONE
from ltlcert.base.options import too_many_states
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.variables import value_texts
from ltlcert.product.explore import explore
from ltlcert.product.regions import LOSES, MEETS, Region


@dataclass(frozen=True)
class _Block:
    """A layer's rows. Each entry has an `outcome`, and leads to a `position` within that outcome's layer."""

    row_counts: Ints
    row_action: Ints
    entry_counts: Ints
    outcome: Ints
    position: Ints
    weight: Ints


class ExplicitProduct:
    """The layers follow each other from the start. One last state each stands for a met and for a lost goal."""

    def __init__(self, model: Model, automaton: MinimalDfa, max_states: int) -> None:
        self._source, self._automaton = model, automaton
        (self._root,) = automaton.root_numbers
        product = explore(model, automaton, max_states)
        number = {layer: state for state, layer in product.layer.items() if isinstance(state, int)}
        # By the automaton's numbers: each layer's region, and what each of its outcomes leads to.
        self._regions = {number[layer]: product.shapes[layer].region for layer in sorted(number, reverse=True)}
        self._after = {
            state: [LOST, WON, *[number[to] for to in product.following[layer]], state]
            for layer, state in number.items()
        }
        taken = {outcome for visit in set(product.shapes) for outcome in np.unique(visit.region.exit_outcomes).tolist()}
        self._ends = [end for end, outcome in ((WON, MEETS), (LOST, LOSES)) if outcome in taken]
        sizes = [len(region.states) for region in self._regions.values()] + [1] * len(self._ends)
        if sum(sizes) > max_states:
            raise too_many_states("the product", max_states)
        self._first = dict(zip([*self._regions, *self._ends], offsets(sizes).tolist(), strict=False))
        self._count = sum(sizes)

    def model(self) -> Model:
        source, block_of = self._source, functools.cache(self._block)
        blocks, targets = [], []
        for layer, region in self._regions.items():
            following = self._after[layer]
            blocks.append(block_of(region, tuple(map(self._regions.get, following))))
            targets.append(ints([self._first.get(f, 0) for f in following])[blocks[-1].outcome] + blocks[-1].position)
        one, zero = ints([1]), ints([0])
        for end in self._ends:
            blocks.append(_Block(one, zero, one, zero, zero, ints([len(source.probabilities)])))
            targets.append(ints([self._first[end]]))
        root = self._regions.get(self._root)
        product = Model(
            first_row=offsets(np.concatenate([block.row_counts for block in blocks])),
            first_entry=offsets(np.concatenate([block.entry_counts for block in blocks])),
            target=np.concatenate(targets),
            weight=np.concatenate([block.weight for block in blocks]),
            probabilities=[*source.probabilities, ONE],
            states=Names(self._count),
            actions=source.actions,
            row_action=np.concatenate([block.row_action for block in blocks]),
            labels={"goal": marked(self._count, [self._first[WON]] if WON in self._ends else [])},
        )
        if root is None:
            return product
        return product.with_starts(
            source.starts._replace(states=tuple(root.positions(ints(source.initial_states)).tolist()))
        )

    def origins(self) -> Iterator[tuple[int | str, ...]]:
        """For each state: its number, model and automaton state, the goal's status and steps left, and variables."""
        columns = [
            list(value_texts(values)) if values.dtype == np.bool_ else values.tolist()
            for values in self._source.variables.values()
        ]
        names, steps = list(self._source.states), self._automaton.steps_left()
        for layer, region in self._regions.items():
            for number, state in enumerate(region.states.tolist(), self._first[layer]):
                yield number, names[state], layer, "open", steps[layer], *[column[state] for column in columns]
        for end in self._ends:
            yield (
                self._first[end],
                "",
                end,
                "met" if end == WON else "lost",
                0 if end == WON else "",
                *[""] * len(columns),
            )

    def _block(self, region: Region, following: tuple[Region | None, ...]) -> _Block:
        source = self._source
        rows, row_outcome = region.played()
        ends = (row_outcome == LOSES) | (row_outcome == MEETS)
        first, entries = gather(source.first_entry, rows)
        # A row that decides the goal keeps one entry, which is sure.
        owner = owners(first)
        kept = ~ends[owner] | marked(len(entries), first[:-1])
        owner, entries = owner[kept], entries[kept]
        outcome, position = row_outcome[owner] % len(following), np.zeros(len(entries), np.int32)
        for index, successor in enumerate(following):
            if successor is not None:
                position[outcome == index] = successor.positions(source.target[entries[outcome == index]])
        weight = ints(np.where(ends[owner], len(source.probabilities), source.weight[entries]))
        row_counts = np.diff(source.first_row)[region.states]
        return _Block(row_counts, source.row_action[rows], ints(np.bincount(owner)), outcome, position, weight)
