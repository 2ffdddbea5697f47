"""The reachable product of a model and a goal's automaton, as one model, for other tools and for deadlines."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ltlcert.automata.acceptance import ALWAYS, NEVER, listed_marks
from ltlcert.automata.counting.minimal import LOST, WON, minimal_dfa
from ltlcert.automata.export.listing import MarkedStates, listing_of
from ltlcert.automata.protocol import Terminal, is_decided, is_met
from ltlcert.base.arrays import Bools, Ints, gather, ints, offsets, owners
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.base.options import too_many_states
from ltlcert.formats.models import REACH_GOAL
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.variables import value_texts
from ltlcert.product.explore import regions_by_state
from ltlcert.product.regions import LOSES, MEETS, Region


class _Rows(NamedTuple):
    """The rows of some of the product's states. `earners` are the rows of the source whose rewards they have."""

    row_counts: Ints
    entry_counts: Ints
    row_action: Ints
    earners: Ints
    probability_id: Ints


class ExplicitProduct:
    """Its states are listed layer by layer from the start. One last state each stands for a met and a lost goal.

    `formula` is a path formula, as Storm and PRISM write it, that holds on just the runs that meet the goal. The
    model's rows earn these `rewards` in it, but not the row that meets the goal: only those before it count.
    With rewards, or if it `counts_steps`, a goal that can no longer fail is not met before it ends.

    A run meets the goal if it comes to the state that `is_met`, or if its `marks` satisfy the `acceptance`, if any.
    """

    def __init__(self, model: Model, goal: Goal, max_states: int, rewards: Rewards, counts_steps: bool = False) -> None:
        self._source, self._rewards, counts_steps = model, rewards, counts_steps or bool(rewards)
        self.variables = model.variables
        listing = listing_of(model, goal, max_states) if isinstance(goal, Ltl) else None
        dfa = MarkedStates(listing) if listing else minimal_dfa(model, [goal], max_states, counts_steps=counts_steps)
        self._steps_left = None if isinstance(dfa, MarkedStates) else dfa.steps_left()
        found = regions_by_state(model, dfa, max_states)
        # For each state of the automaton, its region and the states that follow it. The root is found first.
        self._layers: dict[Any, tuple[Region, list[Any]]] = {s: found[s] for s in found if not is_decided(s)}
        if not listing:
            # A minimal DFA's numbers fall along its edges.
            self._layers = dict(sorted(self._layers.items(), reverse=True))
        regions = {region for region, _ in found.values()}
        ends = (Terminal.WON, MEETS), (Terminal.LOST, LOSES)
        self._ends = [end for end, outcome in ends if any(outcome in region.exit_outcomes for region in regions)]
        self._sizes = [len(region.states) for region, _ in self._layers.values()] + [1] * len(self._ends)
        if sum(self._sizes) > max_states:
            raise too_many_states("the product", max_states)
        self._first = dict(zip([*self._layers, *self._ends], offsets(self._sizes).tolist(), strict=False))
        self.is_met: Bools = np.repeat(list(map(is_met, self._first)), self._sizes)
        self.acceptance = listing and listing.acceptance
        met_marks = listing.edges[WON][0].marks if listing else 0
        self._shown = [state[1] if isinstance(state, tuple) else met_marks * is_met(state) for state in self._first]
        self.formula, self._labels = self._labelled()

    def marks(self) -> Ints:
        """Each state's acceptance marks."""
        return np.repeat(ints(self._shown), self._sizes)

    def source_rows(self) -> Ints:
        """The source's row that each row stands for. Those of the met and the lost goal come last, and are left out."""
        return ints(np.concatenate([ints([]), *(region.playable()[0] for region, _ in self._layers.values())]))

    def _labelled(self) -> tuple[str, dict[str, Bools]]:
        if self.acceptance is None:
            return REACH_GOAL, {"goal": self.is_met}
        # Storm refuses a label that no state has.
        if (condition := self.acceptance.on_edges(self._shown)) in (ALWAYS, NEVER):
            return REACH_GOAL, {"goal": np.full(sum(self._sizes), condition == ALWAYS)}
        formula = condition.text(lambda atom: f'({"G F " if atom.kind == "Inf" else "F G !"}"mark{atom.mark}")')
        return formula, {f"mark{mark}": self.marks() >> mark & 1 == 1 for mark in listed_marks(condition.marks())}

    def model(self) -> Model:
        # The source gets one more row, with one sure entry and no reward. It is the only row of each end, and stands in
        # for each row that decides the goal.
        source, sure = self._source, ints([self._source.row_count])
        first_entry = np.append(source.first_entry, ints([len(source.target) + 1]))
        probability_id = np.append(source.probability_id, ints([len(source.probabilities)]))
        regions = {layer: region for layer, (region, _) in self._layers.items()}

        # Thousands of layers may share a few regions.
        @functools.cache
        def block(region: Region, following: tuple[Region | None, ...]) -> tuple[_Rows, Ints, Ints]:
            """A layer's rows, each entry's outcome, and its target's position in that outcome's layer."""
            rows, outcomes = region.playable()
            first, entries = gather(first_entry, np.where(np.isin(outcomes, (LOSES, MEETS)), sure, rows))
            outcome, position = outcomes[owners(first)] % len(following), np.zeros_like(entries)
            for index, successor in enumerate(following):
                if successor is not None:
                    position[outcome == index] = successor.positions(source.target[entries[outcome == index]])
            counts = np.diff(source.first_row)[region.states], np.diff(first)
            earners = np.where(outcomes == MEETS, sure, rows)
            return _Rows(*counts, source.row_action[rows], earners, probability_id[entries]), outcome, position

        end = _Rows(ints([1]), ints([1]), ints([0]), sure, probability_id[-1:])
        blocks, targets = [], []
        for layer, (region, following) in self._layers.items():
            by_outcome = (Terminal.LOST, Terminal.WON, *following, layer)
            rows, outcome, position = block(region, tuple(map(regions.get, by_outcome)))
            blocks.append(rows)
            targets.append(ints([self._first.get(to, 0) for to in by_outcome])[outcome] + position)
        target = np.concatenate([*targets, ints([self._first[state] for state in self._ends])])
        del targets
        rows = _Rows(*map(np.concatenate, zip(*blocks, *[end] * len(self._ends), strict=True)))
        product = Model(
            first_row=offsets(rows.row_counts),
            first_entry=offsets(rows.entry_counts),
            target=target,
            probability_id=rows.probability_id,
            probabilities=[*source.probabilities, ONE],
            states=Names(len(rows.row_counts)),
            actions=source.actions,
            row_action=rows.row_action,
            labels=self._labels,
            rewards={
                name: Reward(
                    np.append(reward.value_id, ints([len(reward.values)]))[rows.earners], [*reward.values, ZERO]
                )
                for name, reward in self._rewards.items()
            },
        )
        if (root := next(iter(regions.values()), None)) is None:
            return product
        starts = tuple(root.positions(ints(source.initial_states)).tolist())
        return product.with_starts(source.starts._replace(states=starts))

    def origins(self) -> Iterator[tuple[int | str, ...]]:
        """For each state: its number, model and automaton state, the goal's status and steps left, and variables."""
        columns = [
            list(value_texts(values)) if values.dtype == np.bool_ else values.tolist()
            for values in self._source.variables.values()
        ]
        names = list(self._source.states)
        for layer, (region, _) in self._layers.items():
            stage, steps = (layer, self._steps_left[layer]) if self._steps_left else (layer[0], "")
            for number, state in enumerate(region.states.tolist(), self._first[layer]):
                yield number, names[state], stage, "open", steps, *[column[state] for column in columns]
        for end in self._ends:
            yield self._first[end], "", *((WON, "met", 0) if is_met(end) else (LOST, "lost", "")), *[""] * len(columns)
