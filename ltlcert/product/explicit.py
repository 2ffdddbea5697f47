"""The reachable product of a model and a goal's automaton, as one model, for other tools to check."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ltlcert.automata.acceptance import ALWAYS, NEVER, Acceptance, listed_marks
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.building import lazy_automaton
from ltlcert.automata.counting.minimal import LOST, WON, minimal_dfa
from ltlcert.automata.export.listing import MarkedStates, omega_listing
from ltlcert.automata.protocol import State, Terminal, is_decided, is_met
from ltlcert.base.arrays import Bools, Ints, gather, ints, marked, offsets, owners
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


@dataclass(frozen=True)
class _Block:
    """A layer's rows. Each entry has an `outcome`, and leads to a `position` within that outcome's layer.

    `earner` is the model's row whose rewards a row has, or one past the last for a row that has none.
    """

    row_counts: Ints
    row_action: Ints
    entry_counts: Ints
    outcome: Ints
    position: Ints
    probability_id: Ints
    earner: Ints


class ExplicitProduct:
    """The automaton's states follow each other from the start. One last state each stands for a met and a lost goal.

    `formula` is a path formula, as Storm and PRISM write it, that holds on just the runs that meet the goal. The
    model's rows earn these `rewards` in it, but not the row that meets the goal: only those before it count.
    """

    def __init__(self, model: Model, goal: Goal, max_states: int, rewards: Rewards) -> None:
        self._source, self._rewards = model, rewards
        automaton: GoalAutomaton
        if isinstance(goal, Ltl):
            automaton = lazy_automaton(model, [goal], max_states)
            listing = omega_listing(automaton, max_states)
            automaton, self._acceptance, self._steps_left = MarkedStates(listing, automaton), listing.acceptance, None
            self._marks_when_met = listing.edges[WON][0].marks
        else:
            automaton = minimal_dfa(model, [goal], max_states, is_timed=bool(rewards))
            self._acceptance, self._steps_left = None, automaton.steps_left()
        (self._root,) = automaton.roots
        found = regions_by_state(model, automaton, max_states)
        order: list[Any] = [state for state in found if not is_decided(state)]
        # They come in the order in which they were found, the root first. A DFA's numbers fall along its edges.
        if not isinstance(goal, Ltl):
            order.sort(reverse=True)
        # For each state of the automaton, its region, and what each of its outcomes leads to.
        self._regions: dict[State, Region] = {state: found[state][0] for state in order}
        self._after = {state: [Terminal.LOST, Terminal.WON, *found[state][1], state] for state in order}
        regions = {region for region, _ in found.values()}
        taken = {outcome for region in regions for outcome in np.unique(region.exit_outcomes).tolist()}
        self._ends = [end for end, outcome in ((Terminal.WON, MEETS), (Terminal.LOST, LOSES)) if outcome in taken]
        self._sizes = [len(region.states) for region in self._regions.values()] + [1] * len(self._ends)
        if sum(self._sizes) > max_states:
            raise too_many_states("the product", max_states)
        self._first: dict[State, int] = dict(zip([*order, *self._ends], offsets(self._sizes).tolist(), strict=False))
        self._count = sum(self._sizes)
        self.formula, self._labels = self._labelled()

    def _labelled(self) -> tuple[str, dict[str, Bools]]:
        if self._acceptance is None:
            return REACH_GOAL, {"goal": np.repeat([state is Terminal.WON for state in self._first], self._sizes)}
        shown = [s[1] if isinstance(s, tuple) else self._marks_when_met * is_met(s) for s in self._first]
        # Storm refuses a label that no state has.
        condition = self._acceptance.among(functools.reduce(int.__or__, shown))
        everywhere = functools.reduce(int.__and__, shown)
        condition = condition.with_meanings(lambda mark: ALWAYS if everywhere >> mark & 1 else Acceptance("Inf", mark))
        if condition in (ALWAYS, NEVER):
            return REACH_GOAL, {"goal": np.full(self._count, condition == ALWAYS)}
        formula = condition.text(lambda own: f'({"G F " if own.kind == "Inf" else "F G !"}"mark{own.mark}")')
        return formula, {
            f"mark{mark}": np.repeat([bool(marks >> mark & 1) for marks in shown], self._sizes)
            for mark in listed_marks(condition.marks())
        }

    def model(self) -> Model:
        source, block_of = self._source, functools.cache(self._block)
        blocks, targets = [], []
        for layer, region in self._regions.items():
            following = self._after[layer]
            blocks.append(block_of(region, tuple(map(self._regions.get, following))))
            targets.append(ints([self._first.get(f, 0) for f in following])[blocks[-1].outcome] + blocks[-1].position)
        one, zero = ints([1]), ints([0])
        for end in self._ends:
            blocks.append(
                _Block(one, zero, one, zero, zero, ints([len(source.probabilities)]), ints([source.row_count]))
            )
            targets.append(ints([self._first[end]]))
        root, earner = self._regions.get(self._root), np.concatenate([block.earner for block in blocks])
        rewards = {
            name: Reward(ints(np.append(own.value_id, [len(own.values)])[earner]), [*own.values, ZERO])
            for name, own in self._rewards.items()
        }
        product = Model(
            first_row=offsets(np.concatenate([block.row_counts for block in blocks])),
            first_entry=offsets(np.concatenate([block.entry_counts for block in blocks])),
            target=np.concatenate(targets),
            probability_id=np.concatenate([block.probability_id for block in blocks]),
            probabilities=[*source.probabilities, ONE],
            states=Names(self._count),
            actions=source.actions,
            row_action=np.concatenate([block.row_action for block in blocks]),
            labels=self._labels,
            rewards=rewards,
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
        names = list(self._source.states)
        for layer, region in self._regions.items():
            own = layer[0] if isinstance(layer, tuple) else cast(int, layer)
            steps = self._steps_left[own] if self._steps_left else ""
            for number, state in enumerate(region.states.tolist(), self._first[layer]):
                yield number, names[state], own, "open", steps, *[column[state] for column in columns]
        for end in self._ends:
            yield self._first[end], "", *((WON, "met", 0) if is_met(end) else (LOST, "lost", "")), *[""] * len(columns)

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
        probability_id = ints(np.where(ends[owner], len(source.probabilities), source.probability_id[entries]))
        row_counts = np.diff(source.first_row)[region.states]
        earner = ints(np.where(row_outcome == MEETS, source.row_count, rows))
        return _Block(
            row_counts, source.row_action[rows], ints(np.bincount(owner)), outcome, position, probability_id, earner
        )
