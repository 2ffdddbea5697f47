"""The success of an agent that can only be asked: exactly on a finite goal, and otherwise by simulation."""

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from flint import fmpq

from ltlcert.agents import Agent, Answer, Request
from ltlcert.agents.recheck import ask_again, spread_over
from ltlcert.audit.confidence import confidence_set
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base import progress
from ltlcert.base.numbers import ONE, ZERO, approximate, enclose, exact
from ltlcert.base.options import Options
from ltlcert.goals.text import goal_text
from ltlcert.goals.tree import Goal, Within
from ltlcert.model.model import Model
from ltlcert.product.optimum import Value
from ltlcert.product.value_function import ValueFunction

MOST_QUERIES = 100_000
_FIRST_BATCH = 25


@dataclass(eq=False, slots=True)
class Moment:
    """One history, with the automaton's `stage` after it.

    `plays` is the agent's answer to it, as a probability for each row, once it has been asked.
    """

    stage: State
    state: int
    before: "Moment | None" = None
    row: int = -1
    plays: Mapping[int, fmpq] | None = None
    next: dict[tuple[int, int], "Moment"] = field(default_factory=dict)


class Interview:
    """The tree of histories on which an agent has been asked about one goal."""

    def __init__(
        self, model: Model, automaton: GoalAutomaton, root: State, goal: Goal, agent: Agent, start: int
    ) -> None:
        self._model, self._automaton, self._agent = model, automaton, agent
        self._text = goal_text(goal)
        self._states = model.states
        self._actions = list(model.actions)
        self.root = Moment(root, start)
        self._valuation = functools.cache(lambda state: model.valuation(self._states[state]) or None)
        self._asked: list[Moment] = []

    def after(self, moment: Moment, row: int, state: int) -> Moment:
        if (row, state) not in moment.next:
            moment.next[row, state] = Moment(self._automaton.after(moment.stage, row), state, moment, row)
        return moment.next[row, state]

    def ask(self, moments: list[Moment], histories: Iterable[tuple[str, ...]]) -> list[Mapping[int, fmpq]]:
        answered = list(map(self._plays, moments, self._agent.answers(list(map(self._request, moments, histories)))))
        for moment, plays in zip(moments, answered, strict=True):
            moment.plays = moment.plays or plays
        return answered

    def is_repeatable(self, count: int) -> bool:
        """Whether the agent gives `count` of its unrolled answers again. If they are fewer, some are asked twice."""
        if self._agent.has_wavered():
            return False
        chosen = spread_over(self._asked, count)
        moments = list(itertools.islice(itertools.cycle(chosen), count))
        again = ask_again(self._agent, [self._request(moment, self._history(moment)) for moment in moments])
        return all(self._plays(moment, answer) == moment.plays for moment, answer in zip(moments, again, strict=False))

    def _request(self, moment: Moment, history: tuple[str, ...]) -> Request:
        return Request(history, self._text, self._model.actions_at(moment.state), None, self._valuation(moment.state))

    def _plays(self, moment: Moment, answer: Answer) -> Mapping[int, fmpq]:
        shares = {answer: Fraction(1)} if isinstance(answer, str) else answer
        rows, actions = self._model.rows(moment.state), self._model.actions_at(moment.state)
        return {rows[actions.index(action)]: exact(share) for action, share in shares.items()}

    def _history(self, moment: Moment) -> tuple[str, ...]:
        path = [moment]
        while path[-1].before:
            path.append(path[-1].before)
        return functools.reduce(self.longer, reversed(path), ())

    def longer(self, history: tuple[str, ...], moment: Moment) -> tuple[str, ...]:
        state = self._states[moment.state]
        return (*history, self._actions[self._model.row_action[moment.row]], state) if history else (state,)

    def unroll(self, successors: Callable[[int], Iterable[int]], is_open: Callable[[Moment], bool]) -> bool:
        """Ask about every open history that the agent and `successors` allow. False if there are too many."""
        level, asked = [(self.root, self.longer((), self.root))], 0
        while level := [
            (moment, history) for moment, history in level if not is_decided(moment.stage) and is_open(moment)
        ]:
            asked += len(level)
            progress.report("asking the agent", asked)
            self.ask([moment for moment, _ in level], (history for _, history in level))
            self._asked += [moment for moment, _ in level if len(self._model.rows(moment.state)) > 1]
            following = []
            for moment, history in level:
                for row in moment.plays or ():
                    is_over = is_decided(self._automaton.after(moment.stage, row))
                    for child in () if is_over else (self.after(moment, row, state) for state in successors(row)):
                        following.append((child, self.longer(history, child)))
                    if asked + len(following) > MOST_QUERIES:
                        return False
            level = following
        return True

    def success(self, model: Model) -> fmpq:
        """The success of the unrolled answers, in a model whose histories they cover."""
        total, pending = ZERO, [(self.root, ONE)]
        while pending:
            moment, weight = pending.pop()
            if is_met(moment.stage):
                total += weight
            for row, share in (moment.plays or {}).items():
                pending += [(self.after(moment, row, t), weight * share * chance) for t, chance in model.entries(row)]
        return total


def is_worth_unrolling(goal: Goal, branching: int) -> bool:
    """A deadline is, only if all its histories are sure to be few enough: answers may cost money."""
    if goal.waits or Within not in goal.forms:
        return not goal.waits
    return goal.depth <= MOST_QUERIES and sum(branching**step for step in range(min(goal.depth, 64))) <= MOST_QUERIES


@dataclass(frozen=True)
class Simulation:
    found: Value
    runs: int
    cut_off: int


def simulate(
    interview: Interview, optimal: ValueFunction, threshold: fmpq, alpha: Fraction, options: Options
) -> Simulation:
    """Run until the interval lies on one side of `threshold`. It holds at every look, with confidence 1 - alpha."""
    rng = random.Random(options.seed)
    optimum = optimal.at(interview.root.stage, interview.root.state)
    runs = won = lost = 0
    while True:
        batch = min(max(_FIRST_BATCH, runs // 2), 200, options.runs - runs)
        ends = _play(interview, optimal, batch, rng, options.horizon)
        runs, won, lost = runs + batch, won + ends.count(True), lost + ends.count(False)
        progress.report("simulating runs", runs, options.runs)
        lower = exact(confidence_set(won, runs, alpha / 2)[0])
        upper = min(optimum, 1 - exact(confidence_set(lost, runs, alpha / 2)[0]))
        # More runs cannot decide if those that are cut off could go either way.
        most_lost, most_won = (1 - exact(confidence_set(runs - k, runs, alpha / 2)[0]) for k in (lost, won))
        is_hopeless = most_won < threshold <= 1 - most_lost
        if lower >= threshold or upper < threshold or runs == options.runs or is_hopeless:
            found = Value(None, enclose(min(lower, upper))[0], enclose(upper)[1])
            return Simulation(found, runs, runs - won - lost)


def _play(interview: Interview, optimal: ValueFunction, count: int, rng: random.Random, horizon: int) -> list[bool]:
    """Play `count` runs side by side. Returns whether each run that ended was won."""
    ends: list[bool] = []
    going = [(interview.root, interview.longer((), interview.root))] * count
    for step in range(horizon + 1):
        is_open = [not is_decided(moment.stage) and optimal.at(moment.stage, moment.state) > 0 for moment, _ in going]
        ends += [is_met(moment.stage) for (moment, _), goes_on in zip(going, is_open, strict=True) if not goes_on]
        going = [run for run, goes_on in zip(going, is_open, strict=True) if goes_on]
        if not going or step == horizon:
            break
        answers = interview.ask([moment for moment, _ in going], (history for _, history in going))
        for index, ((moment, history), plays) in enumerate(zip(going, answers, strict=True)):
            row = draw(rng, plays.items())
            moment = interview.after(moment, row, draw(rng, optimal.model.entries(row)))
            going[index] = moment, interview.longer(history, moment)
    return ends


def draw(rng: random.Random, distribution: Iterable[tuple[int, fmpq]]) -> int:
    outcomes, chances = zip(*distribution, strict=True)
    return rng.choices(outcomes, list(map(approximate, chances)))[0]
