"""The success of a black box, which is an agent that can only be asked for its next action.

If the agent is repeatable and the goal is short, it is asked once about every history, and the exact success is a sum
over that tree. For `<Next [x], Next [y]>` and rows with two successors, that takes at most 1 + 2 questions. Otherwise
whole episodes are simulated, which gives a confidence interval.
"""

import bisect
import functools
import itertools
import random
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Protocol

from flint import fmpq

from ltlcert.agents.agent import Agent, Answer, Episode, EpisodeRun, Request
from ltlcert.agents.recheck import preferring, spot_checks
from ltlcert.audit.behaviour.tally import LOST, OPEN, WON, Sample, Successes, batches
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base import progress
from ltlcert.base.errors import warn
from ltlcert.base.numbers import ONE, ZERO, approximate, exact, fraction
from ltlcert.base.options import Options
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal, Within
from ltlcert.model.model import Model
from ltlcert.product.start_values import Value
from ltlcert.product.value_function import ValueFunction

_MOST_QUERIES = 100_000

# A simulated run: it yields requests, is sent their answers, and returns what it came to.
Run = Generator[Request, Answer, Sample]


class Stages(Protocol):
    """What follows a run, as a goal's automaton does."""

    def after(self, state: State, row: int) -> State: ...


@dataclass(eq=False, slots=True)
class HistoryNode:
    """One history. It played `row` after `parent`, and ends in the model's `state` and the automaton's state `stage`.

    Once the agent has been asked, `plays` is its answer, as a probability for each row. If it was asked again and the
    answers differ, `plays` is their mean, and the node `has_varied`.
    """

    stage: State
    state: int
    parent: "HistoryNode | None" = None
    row: int = -1
    plays: Mapping[int, fmpq] | None = None
    children: dict[tuple[int, int], "HistoryNode"] = field(default_factory=dict)
    answers: int = 0
    has_varied: bool = False

    def add_answer(self, plays: Mapping[int, fmpq]) -> None:
        self.answers += 1
        if self.plays and self.plays != plays:
            before, self.has_varied = self.plays, True
            plays = {
                row: (before.get(row, ZERO) * (self.answers - 1) + plays.get(row, ZERO)) / self.answers
                for row in {**before, **plays}
            }
        self.plays = plays


class HistoryTree:
    """The tree of histories on which an agent has been asked about one goal. Any `text` is told in the goal's place."""

    def __init__(
        self,
        model: Model,
        automaton: Stages,
        root: State,
        goal: Goal,
        agent: Agent,
        start: int,
        options: Options,
        text: str | None = None,
    ) -> None:
        self._model, self._automaton, self.agent = model, automaton, agent
        self.goal, self.text, self.options = goal, text or goal_text(goal), options
        self._tree = goal if text else None
        self._states = model.states
        self._actions = list(model.actions)
        self.root = HistoryNode(root, start)
        self._valuation = functools.cache(lambda state: model.valuation(self._states[state]) or None)
        self._offered = functools.cache(model.actions_at)
        self._surely, self._successors = functools.cache(self._row_of), functools.cache(self._summed_entries)

    def after(self, node: HistoryNode, row: int, state: int) -> HistoryNode:
        if (row, state) not in node.children:
            node.children[row, state] = HistoryNode(self._automaton.after(node.stage, row), state, node, row)
        return node.children[row, state]

    def request(self, node: HistoryNode, history: tuple[str, ...]) -> Request:
        return Request(
            history, self.text, self._offered(node.state), None, self._valuation(node.state), tree=self._tree
        )

    def record(self, node: HistoryNode, answer: Answer) -> Mapping[int, fmpq]:
        """Store the answer in the node, and return it as a probability for each row."""
        rows, actions = self._model.rows(node.state), self._offered(node.state)
        shares = {answer: ONE} if isinstance(answer, str) else {action: exact(q) for action, q in answer.items()}
        node.add_answer(plays := {rows[actions.index(action)]: share for action, share in shares.items()})
        return plays

    def _history(self, node: HistoryNode) -> tuple[str, ...]:
        path = [node]
        while path[-1].parent:
            path.append(path[-1].parent)
        return functools.reduce(self.extended, reversed(path), ())

    def extended(self, history: tuple[str, ...], node: HistoryNode) -> tuple[str, ...]:
        state = self._states[node.state]
        added = (self._actions[self._model.row_action[node.row]], state) if history else (state,)
        return history + added

    def unroll(self, successors: Callable[[int], Iterable[int]], is_open: Callable[[HistoryNode], bool]) -> bool:
        """Ask about every history that `is_open` and that the answers allow, and ask some again as a spot check.

        Returns False if there are too many, or if the agent `has_wavered`.
        """
        level, asked = [(self.root, self.extended((), self.root))], 0
        choices: list[tuple[HistoryNode, Answer]] = []
        while level := [(node, history) for node, history in level if not is_decided(node.stage) and is_open(node)]:
            asked += len(level)
            progress.report("asking the agent", asked)
            answers = self.agent.answers([self.request(node, history) for node, history in level])
            following = []
            for (node, history), answer in zip(level, answers, strict=True):
                if len(self._offered(node.state)) > 1:
                    choices.append((node, answer))
                for row in self.record(node, answer):
                    is_over = is_decided(self._automaton.after(node.stage, row))
                    for child in () if is_over else (self.after(node, row, state) for state in successors(row)):
                        following.append((child, self.extended(history, child)))
                    if asked + len(following) > _MOST_QUERIES:
                        return False
            level = following
        if not self.agent.has_wavered:
            chosen = [choices[index] for index in preferring([range(len(choices))], spot_checks(self.options))]
            requests = [self.request(node, self._history(node)) for node, _ in chosen]
            self.agent.ask_again(requests, [answer for _, answer in chosen])
        return not self.agent.has_wavered

    def success(self, model: Model) -> Fraction:
        """The agent's exact success in `model`, all of whose histories must have been unrolled."""
        return fraction(sum((chance for node, chance, _ in self.reached(model) if is_met(node.stage)), ZERO))

    def reached(self, model: Model) -> Iterator[tuple[HistoryNode, fmpq, int]]:
        """Each history that the answers allow in `model`, with its probability and its number of steps."""
        pending = [(self.root, ONE, 0)]
        while pending:
            yield (found := pending.pop())
            node, weight, steps = found
            for row, share in (node.plays or {}).items():
                entries = model.entries(row)
                pending += [(self.after(node, row, t), weight * share * chance, steps + 1) for t, chance in entries]

    def draw_after(self, node: HistoryNode, answer: Answer, rng: random.Random) -> HistoryNode:
        """Record the answer, and draw the action and the next state."""
        if isinstance(answer, str):
            node.add_answer(plays := self._surely(node.state, answer))
            # A sure action takes its draw too, so that the runs are those of its distribution.
            (row,), _ = plays, rng.random()
        else:
            row = draw(rng, self.record(node, answer).items())
        states, sums = self._successors(row)
        return self.after(node, row, states[bisect.bisect(sums, rng.random() * sums[-1], 0, len(sums) - 1)])

    def _row_of(self, state: int, action: str) -> dict[int, fmpq]:
        return {self._model.rows(state)[self._offered(state).index(action)]: ONE}

    def _summed_entries(self, row: int) -> tuple[tuple[int, ...], list[float]]:
        states, chances = zip(*self._model.entries(row), strict=True)
        return states, list(itertools.accumulate(map(approximate, chances)))

    def played(self, run: Callable[[random.Random], Run]) -> Iterator[list[Sample]]:
        """The runs, a batch at a time. Each has its own seed, so the order in which they are played cannot matter."""
        options, samples = self.options, list[Sample]()
        question = ascii((self.text, self.root.state, int(options.seed), int(options.horizon)))

        def episode(key: str) -> EpisodeRun:
            samples.append((yield from run(random.Random(key))))

        for batch in batches(options.runs):
            keys = (f"{question} {number}" for number in batch)
            episodes = [Episode(key, functools.partial(episode, key)) for key in keys]
            self.agent.play(episodes, is_repeatable=options.repeatable and not self.agent.has_wavered)
            yield samples.copy()
            samples.clear()


def is_short(goal: Goal, branching: int) -> bool:
    """Whether to try unrolling the goal. With a deadline it must be sure to finish, since answers may cost money."""
    if goal.waits or Within not in goal.forms:
        return not goal.waits
    return goal.depth <= _MOST_QUERIES and sum(branching**step for step in range(min(goal.depth, 64))) <= _MOST_QUERIES


def is_unrolled(histories: HistoryTree, model: Model, is_open: Callable[[HistoryNode], bool]) -> bool:
    """Unroll the tree, if that can be done. It needs --repeatable, since no test can prove that of an agent."""
    agent = histories.agent
    if histories.options.repeatable and is_short(histories.goal, model.longest_row) and not agent.has_wavered:
        if histories.unroll(model.successors, is_open):
            return True
        if agent.has_wavered:
            warn("asked again, the agent answers otherwise, so it is not --repeatable, and it is simulated")
    return False


def unrolled_success(histories: HistoryTree, optimal: ValueFunction) -> Fraction | None:
    """The exact success, or None."""
    is_done = is_unrolled(histories, optimal.model, lambda node: optimal.is_positive(node.stage, node.state))
    return histories.success(optimal.model) if is_done else None


def simulate(
    histories: HistoryTree, optimal: ValueFunction, needed: Fraction, alpha: Fraction
) -> tuple[Value, int, int]:
    """Simulate until the success is clearly on one side of what is `needed`, at the anytime-valid level 1 - alpha.

    Returns bounds on the success, the number of runs, and how many of those were cut off.
    """
    options, root = histories.options, histories.root

    def run(rng: random.Random) -> Run:
        node, history = root, histories.extended((), root)
        while not is_decided(node.stage) and optimal.is_positive(node.stage, node.state):
            if len(history) // 2 == options.horizon:
                return OPEN
            node = histories.draw_after(node, (yield histories.request(node, history)), rng)
            history = histories.extended(history, node)
        return WON if is_met(node.stage) else LOST

    tally = Successes(alpha, (0.0, fraction(optimal.at(root.stage, root.state))))
    tally.gather(histories.played(run), Threshold(">=", needed), options.runs)
    return Value(None, *tally.floats()), tally.runs, tally.cut_off


def draw(rng: random.Random, distribution: Iterable[tuple[int, fmpq]]) -> int:
    outcomes, chances = zip(*distribution, strict=True)
    return rng.choices(outcomes, list(map(approximate, chances)))[0]
