"""The basic forms of CTL, on the model's own graph: one X, F, G, U, W or R on conditions, with any bounds.

Each is an until or the negation of one. Some path meets `a U<=k b` if the shortest way along a to b has at most k
steps. Every path does if the longest has, which is found by the same search backwards, when a state waits for all its
successors. So a deadline costs nothing. A delay, as in `F>=k b`, takes a step on sets of states for each of its steps,
until a set comes again.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ltlcert.automata.acceptance import ALWAYS
from ltlcert.automata.omega.ltl import as_condition, split_formula
from ltlcert.base.arrays import Bools, Ints, bits_of, ints, marked, mask_of, where
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.conditions import rows_where
from ltlcert.logic.goals.tree import Condition, Goal, Ltl
from ltlcert.model.graph import search
from ltlcert.model.graph.paths import PathFinder
from ltlcert.model.mdp import Mdp
from ltlcert.model.model import Model
from ltlcert.product.paths.lasso import Path, lasso

_STEP = tree.Step("Next", tree.TRUE)
NO_DEADLINE = np.iinfo(np.int32).max


class Until(NamedTuple):
    """`before` holds at the first `delay` positions. From there `target` comes within the `deadline`, and up to then,
    that position included, `avoided` does not.
    """

    target: Condition
    avoided: Condition = tree.FALSE
    deadline: int = NO_DEADLINE
    delay: int = 0
    before: Condition = tree.TRUE
    is_negated: bool = False


def until_of(goal: Goal) -> Until | None:
    """None unless the goal is one of the basic forms."""
    formula, parts = split_formula(goal, lambda condition: condition)
    until = _part_as_until(parts[formula.mark]) if formula.is_atom else None
    return until and until._replace(is_negated=until.is_negated != (formula.kind == "Fin"))


def _part_as_until(part: Goal) -> Until | None:
    match part:
        case tree.Step("Eventually", target):
            return Until(target)
        case tree.Step(operator, target):
            return Until(target, deadline=0, delay=int(operator == "Next"))
        case tree.Avoiding(tree.Step("Eventually", target), avoided):
            return Until(target, avoided)
        case tree.Within(tree.Step("Eventually") | tree.Avoiding() as body, steps):
            return (until := _part_as_until(body)) and until._replace(deadline=steps)
        case tree.Sequence((tree.Repeat(times, step), rest)):
            before = tree.TRUE if step is _STEP else _checked_before_step(step)
            if before and (until := _part_as_until(rest)) and not until.delay:
                return until._replace(delay=times, before=before)
        case Ltl("X", (operand,)) if following := as_condition(operand):
            return Until(following, deadline=0, delay=1)
        case Ltl("W" | "R" as kind, (first, second)):
            if (left := as_condition(first)) and (right := as_condition(second)):
                if kind == "W":
                    return Until(tree.Not(left), right, is_negated=True)
                return Until(tree.Not(right), tree.And((left, right)), is_negated=True)
    return None


def _checked_before_step(step: Goal) -> Condition | None:
    """The c of `<[c], Next [true]>`."""
    is_such = isinstance(step, tree.Sequence) and step.parts[1:] == (_STEP,)
    return tree.condition_now(step.children[0]) if is_such else None


class UntilSearch:
    """After the delay, each row of the graph meets the until, loses it, or waits."""

    def __init__(self, graph: Model, until: Until) -> None:
        self._graph, self._until, self._finder = graph, until, PathFinder(graph)
        self._passes, self._loses = rows_where(until.before, graph), rows_where(until.avoided, graph)
        self._meets = rows_where(until.target, graph) & ~self._loses
        self._waits = ~(self._meets | self._loses)
        # The rows that settle it as the path should.
        self._ends = self._loses if until.is_negated else self._meets

    def states(self) -> Bools:
        """The states from which some path satisfies it."""
        graph = self._graph
        loses_early = self._finder.states_with(~self._passes & self._until.is_negated)

        def earlier(holds: Bools) -> Bools:
            return search.leading_to(self._passing, holds) | loses_early

        return mask_of(self._during_delay(earlier, self._after_delay())[-1], graph.state_count)

    def path(self, start: int) -> Path:
        """A path that satisfies it, of which there must be one. It is a shortest finite one, if any is finite."""
        graph, until, finder, passes = self._graph, self._until, self._finder, self._passes
        if (
            until.is_negated
            and until.delay
            and 0 < len(early := finder.shortest(start, passes, ~passes)) <= until.delay
        ):
            return Path(early, [])
        reached = self._during_delay(
            lambda states: marked(graph.state_count, search.successors(self._passing, where(states))),
            marked(graph.state_count, [start]),
        )
        arrived, distance = mask_of(reached.pop(), graph.state_count), finder.distances(self._waits, self._ends)
        if len(near := where(arrived & self._is_in_time(distance))):
            state = int(near[distance[near].argmin()])
            rest = Path(finder.shortest(state, self._waits, self._ends), [])
        else:
            state = int((arrived & self._after_delay()).argmax())
            rest = self._waiting_path(state)
        delayed = []
        for earlier in reversed(reached):
            rows = finder.incoming.row[finder.incoming.first[state] : finder.incoming.first[state + 1]]
            is_reached = mask_of(earlier, graph.state_count)[graph.row_state[rows]]
            delayed.append(int(rows[passes[rows] & is_reached][0]))
            state = int(graph.row_state[delayed[-1]])
        return Path(delayed[::-1] + rest.stem, rest.loop)

    @functools.cached_property
    def _passing(self) -> Mdp:
        """For each state, one row with all the successors that it can have during the delay. Only its graph is set."""
        graph, rows = self._graph, where(self._passes)
        first_entry = ints(np.searchsorted(rows, graph.first_row))
        return Mdp(np.arange(graph.state_count + 1, dtype=np.int32), first_entry, graph.target[rows], ints([]), [])

    def _after_delay(self) -> Bools:
        if self._until.is_negated:
            return ~self._is_in_time(self._longest)
        return self._is_in_time(self._finder.distances(self._waits, self._meets))

    def _is_in_time(self, steps: Ints) -> Bools:
        return (steps >= 0) & (steps <= self._until.deadline)

    @functools.cached_property
    def _longest(self) -> Ints:
        """The most steps that a path takes to meet the until, or -1 if one does not."""
        graph, finder = self._graph, self._finder
        usable = self._waits & ~finder.states_with(self._loses)[graph.row_state]
        return search.attractor(graph, finder.incoming, usable, ~finder.states_with(~self._meets), every_row=True)

    def _waiting_path(self, start: int) -> Path:
        """A path that waits past the deadline, from a state that cannot lose before it."""
        if self._until.deadline == NO_DEADLINE:
            return lasso(self._finder, start, self._waits, None, ALWAYS)
        here, there = self._longest[self._graph.row_state], self._longest[self._graph.target]
        slowest = self._waits & (there == np.maximum(here - 1, -1))
        return Path(self._finder.follow(start, slowest, self._until.deadline + 1), [])

    def _during_delay(self, step: Callable[[Bools], Bools], first: Bools) -> list[int]:
        """A set of states, and what each step of the delay makes of it, as bits."""
        after = functools.cache(lambda bits: bits_of(step(mask_of(bits, len(first)))))
        sets = [bits_of(first)]
        for _ in range(self._until.delay):
            sets.append(after(sets[-1]))
        return sets
