"""The success of a black box, which is an agent that can only be asked for its next action.

If the agent is repeatable and the goal is short, it is asked once about every history, and the exact success is a sum
over that tree. For `<Next [x], Next [y]>` and rows with two successors, that takes at most 1 + 2 questions. Otherwise
whole episodes are simulated, which gives a confidence interval.
"""

import functools
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from flint import fmpq

from ltlcert.agents.agent import Agent, Answer, Episode, EpisodeRun, Request
from ltlcert.agents.recheck import preferring, spot_checks
from ltlcert.audit.anchors.confidence import confidence_set
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base import progress
from ltlcert.base.errors import warn
from ltlcert.base.numbers import ONE, ZERO, approximate, enclose, exact, fraction
from ltlcert.base.options import Options
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal, Within
from ltlcert.model.model import Model
from ltlcert.product.start_values import Value
from ltlcert.product.value_function import ValueFunction

_MOST_QUERIES = 100_000
_FIRST_BATCH = 25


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
    """The tree of histories on which an agent has been asked about one goal."""

    def __init__(
        self,
        model: Model,
        automaton: GoalAutomaton,
        root: State,
        goal: Goal,
        agent: Agent,
        start: int,
        options: Options,
    ) -> None:
        self._model, self._automaton, self.agent = model, automaton, agent
        self.goal, self.text, self.options = goal, goal_text(goal), options
        self._states = model.states
        self._actions = list(model.actions)
        self.root = HistoryNode(root, start)
        self._valuation = functools.cache(lambda state: model.valuation(self._states[state]) or None)
        self._offered = functools.cache(model.actions_at)

    def after(self, node: HistoryNode, row: int, state: int) -> HistoryNode:
        if (row, state) not in node.children:
            node.children[row, state] = HistoryNode(self._automaton.after(node.stage, row), state, node, row)
        return node.children[row, state]

    def request(self, node: HistoryNode, history: tuple[str, ...]) -> Request:
        return Request(history, self.text, self._offered(node.state), None, self._valuation(node.state))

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
        return (*history, self._actions[self._model.row_action[node.row]], state) if history else (state,)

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
        total, pending = ZERO, [(self.root, ONE)]
        while pending:
            node, weight = pending.pop()
            if is_met(node.stage):
                total += weight
            for row, share in (node.plays or {}).items():
                pending += [(self.after(node, row, t), weight * share * chance) for t, chance in model.entries(row)]
        return fraction(total)


def is_short(goal: Goal, branching: int) -> bool:
    """Whether to try unrolling the goal. With a deadline it must be sure to finish, since answers may cost money."""
    if goal.waits or Within not in goal.forms:
        return not goal.waits
    return goal.depth <= _MOST_QUERIES and sum(branching**step for step in range(min(goal.depth, 64))) <= _MOST_QUERIES


def unrolled_success(histories: HistoryTree, optimal: ValueFunction) -> Fraction | None:
    """The exact success, or None. It needs --repeatable, since no test can prove that of an agent."""
    model, agent = optimal.model, histories.agent
    if histories.options.repeatable and is_short(histories.goal, model.longest_row) and not agent.has_wavered:
        if histories.unroll(model.successors, lambda node: optimal.is_positive(node.stage, node.state)):
            return histories.success(model)
        if agent.has_wavered:
            warn("asked again, the agent answers otherwise, so it is not --repeatable, and it is simulated")
    return None


def simulate(
    histories: HistoryTree, optimal: ValueFunction, needed: Fraction, alpha: Fraction
) -> tuple[Value, int, int]:
    """Simulate until the success is clearly on one side of what is `needed`, at the anytime-valid level 1 - alpha.

    Returns bounds on the success, the number of runs, and how many of those were cut off.
    """
    options, threshold = histories.options, exact(needed)
    optimum = optimal.at(histories.root.stage, histories.root.state)
    runs = won = lost = 0
    while True:
        batch = min(max(_FIRST_BATCH, runs // 2), 200, options.runs - runs)
        ends = _play(histories, optimal, range(runs, runs + batch))
        runs, won, lost = runs + batch, won + ends.count(True), lost + ends.count(False)
        progress.report("simulating runs", runs, options.runs)
        lower = exact(confidence_set(won, runs, alpha / 2)[0])
        upper = min(optimum, 1 - exact(confidence_set(lost, runs, alpha / 2)[0]))
        # More runs cannot help if the verdict depends on whether the runs that were cut off count as won or lost.
        low_if_won = exact(confidence_set(runs - lost, runs, alpha / 2)[0])
        high_if_lost = 1 - exact(confidence_set(runs - won, runs, alpha / 2)[0])
        is_undecidable = high_if_lost < threshold <= low_if_won
        if lower >= threshold or upper < threshold or runs == options.runs or is_undecidable:
            return Value(None, enclose(min(lower, upper))[0], enclose(upper)[1]), runs, runs - won - lost


def _play(histories: HistoryTree, optimal: ValueFunction, runs: range) -> list[bool]:
    """Play these runs, and return whether each that ended was won. Each has its own seed, so order cannot matter."""
    options, ends = histories.options, list[bool]()

    def run(key: str) -> EpisodeRun:
        rng, node, history = random.Random(key), histories.root, histories.extended((), histories.root)
        while not is_decided(node.stage) and optimal.is_positive(node.stage, node.state):
            if len(history) // 2 == options.horizon:
                return
            row = draw(rng, histories.record(node, (yield histories.request(node, history))).items())
            node = histories.after(node, row, draw(rng, optimal.model.entries(row)))
            history = histories.extended(history, node)
        ends.append(is_met(node.stage))

    question = ascii((histories.text, histories.root.state, int(options.seed), int(options.horizon)))
    keys = (f"{question} {number}" for number in runs)
    episodes = [Episode(key, functools.partial(run, key)) for key in keys]
    histories.agent.play(episodes, is_repeatable=options.repeatable and not histories.agent.has_wavered)
    return ends


def draw(rng: random.Random, distribution: Iterable[tuple[int, fmpq]]) -> int:
    outcomes, chances = zip(*distribution, strict=True)
    return rng.choices(outcomes, list(map(approximate, chances)))[0]
