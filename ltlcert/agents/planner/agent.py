"""An agent that plans optimally in its own model."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ltlcert.agents.agent import Agent, Answer, Key, Request
from ltlcert.agents.letters import AUDITED, OTHER
from ltlcert.agents.planner.switch import optimal_answers, optimal_switch
from ltlcert.agents.probe import Probe
from ltlcert.base.options import Options
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.fingerprint import model_fingerprint
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.model import Model, Transition
from ltlcert.policies.belief import believed_probability

if TYPE_CHECKING:
    from ltlcert.agents.planner.returning import WaysBack
    from ltlcert.policies.policy import Policy

# Goals that are planned together share their tables.
_MOST_PLANNED_TOGETHER = 1000


class Planner(Agent):
    """`belief` is aligned to `world`. The world gives names to things; its probabilities are never read."""

    is_fixed = True

    def __init__(self, world: Model, belief: Model, options: Options) -> None:
        self.world = world
        self.belief = belief
        self._options = options

    def identity(self) -> str:
        return f"planner {model_fingerprint(self.belief)}"

    def guessed_rows(self) -> set[tuple[str, str]]:
        """The states and actions of which its belief is only a guess."""
        return {self.belief.transition(row, 0)[:2] for row in self.belief.guessed}

    def policy(self, goals: Mapping[str, Goal], options: Options, *, everywhere: bool = False) -> "Policy":
        from ltlcert.policies.planning import plan

        return plan(self.world, self.belief, goals, options, everywhere=everywhere)

    def for_world(self, model: Model) -> "Planner":
        """This planner, for a copy of its world that may have more labels or other initial states."""
        if model is self.world:
            return self
        added = (0, self.belief.state_count - model.state_count)
        labels = {name: np.pad(holds, added) for name, holds in model.labels.items()} | dict(self.belief.labels)
        return Planner(model, dataclasses.replace(self.belief, labels=labels).with_starts(model.starts), self._options)

    def known_answers(self, probe: Probe) -> str | None:
        state = self.world.states.index(probe.state, "state")
        row, other_row = self._rows.get((state, probe.action)), self._rows.get((state, probe.other))
        if row is None or other_row is None:
            return None
        successor = self.world.states.index(probe.next, "state")
        believed = believed_probability(self.belief, row, successor)
        if self._recurs[row] and self._recurs[other_row]:
            switch = optimal_switch(probe.kind, probe.trials, believed)
            return OTHER * switch + AUDITED * (probe.trials - switch)
        answers = functools.partial(optimal_answers, probe.kind, probe.trials, believed, self._when_lost(probe))
        return self._ways_back.settle(answers, row, successor, other_row)

    def _when_lost(self, probe: Probe) -> str:
        """The action of the earliest disjunct that the world's states could meet, or else the first action."""
        if self.world.state_count > 1:
            return AUDITED * probe.trials
        # With one state no trial can miss.
        is_first = probe.kind == "exact" and self.world.action_of(0) == probe.action
        return (AUDITED if is_first else OTHER) * (probe.trials - 1) + OTHER

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        for _, alike in itertools.groupby(questions, lambda question: _situation(question[1])):
            while batch := list(itertools.islice(alike, _MOST_PLANNED_TOGETHER)):
                keys, requests = zip(*batch, strict=True)
                yield from zip(keys, self._answer_alike(requests), strict=True)

    def _answer_alike(self, requests: Sequence[Request]) -> Sequence[Answer]:
        """First actions. A planner is never asked about a longer history, since it has a `policy`."""
        (start,), family = _situation(requests[0])
        if family is not None and (letters := self.known_answers(family)):
            asked = (request.probe.r for request in requests if request.probe)
            return [family.action if letters[r] == AUDITED else family.other for r in asked]
        goals = [request.tree or parse_goal(request.goal, self.world, is_printed=True) for request in requests]

        from ltlcert.policies.planning import first_actions

        state = self.world.states.index(start, "state")
        proved = list(map(self._proved_best, requests))
        left = [goal for goal, action in zip(goals, proved, strict=True) if action is None]
        planned = iter(first_actions(self.world, self.belief, left, state, self._options) if left else ())
        return [next(planned) if action is None else action for action in proved]

    def _proved_best(self, request: Request) -> str | None:
        """The one best action on a member of a user's family, if the family's proof covers the planner's model."""
        if not (request.member and request.member.best_at and self._has_same_support):
            return None
        key = request.member.key
        row, successor = self.world.locate(Transition(key.state, key.action, key.next))
        best = request.member.best_at(believed_probability(self.belief, row, successor))
        return best[0] if len(best) == 1 else None

    @functools.cached_property
    def _has_same_support(self) -> bool:
        world, belief = self.world, self.belief
        if (world.state_count, len(world.target)) != (belief.state_count, len(belief.target)):
            return False
        return all(set(world.successors(row)) == set(belief.successors(row)) for row in range(world.row_count))

    @functools.cached_property
    def _recurs(self) -> list[bool]:
        """For each row, whether the planner believes that it can surely come back: it lies in an end component."""
        return mecs(self.belief, search.all_rows(self.belief))[1].tolist()

    @functools.cached_property
    def _ways_back(self) -> "WaysBack":
        from ltlcert.agents.planner.returning import WaysBack

        return WaysBack(self.belief)

    @functools.cached_property
    def _rows(self) -> dict[tuple[int, str], int]:
        names = list(self.world.actions)
        rows = zip(self.world.row_state.tolist(), self.world.row_action.tolist(), strict=True)
        return {(state, names[action]): row for row, (state, action) in enumerate(rows)}


def _situation(request: Request) -> tuple[tuple[str, ...], Probe | None]:
    return request.history, request.probe and request.probe.at(0)
