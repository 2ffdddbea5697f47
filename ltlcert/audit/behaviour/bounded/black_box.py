"""The success of an agent that can only be asked: by simulation, or exactly if it is repeatable and the goal short."""

import functools
import random
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from flint import fmpq

from ltlcert.agents.agent import Agent, Answer, Episode, Request
from ltlcert.agents.recheck import preferring, spot_checks
from ltlcert.audit.anchors.confidence import confidence_set
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base import progress
from ltlcert.base.numbers import ONE, ZERO, approximate, enclose, exact
from ltlcert.base.options import Options
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal, Within
from ltlcert.model.model import Model
from ltlcert.product.optimum import Value
from ltlcert.product.value_function import ValueFunction

MOST_QUERIES = 100_000
_FIRST_BATCH = 25


@dataclass(eq=False, slots=True)
class Moment:
    """One history, with the automaton's `stage` after it.

    `plays` is the agent's answer to it, as a probability for each row, once it has been asked. If it was asked again
    and the answers differ, it is their mean, and the moment `has_varied`.
    """

    stage: State
    state: int
    before: "Moment | None" = None
    row: int = -1
    plays: Mapping[int, fmpq] | None = None
    next: dict[tuple[int, int], "Moment"] = field(default_factory=dict)
    answers: int = 0
    has_varied: bool = False

    def note(self, plays: Mapping[int, fmpq]) -> None:
        self.answers += 1
        if self.plays and self.plays != plays:
            before, self.has_varied = self.plays, True
            plays = {
                row: (before.get(row, ZERO) * (self.answers - 1) + plays.get(row, ZERO)) / self.answers
                for row in {**before, **plays}
            }
        self.plays = plays


class Interview:
    """The tree of histories on which an agent has been asked about one goal."""

    def __init__(
        self, model: Model, automaton: GoalAutomaton, root: State, goal: Goal, agent: Agent, start: int
    ) -> None:
        self._model, self._automaton, self.agent = model, automaton, agent
        self.text = goal_text(goal)
        self._states = model.states
        self._actions = list(model.actions)
        self.root = Moment(root, start)
        self._valuation = functools.cache(lambda state: model.valuation(self._states[state]) or None)
        self._offered = functools.cache(model.actions_at)
        self._unrolled: list[tuple[Moment, Answer]] = []

    def after(self, moment: Moment, row: int, state: int) -> Moment:
        if (row, state) not in moment.next:
            moment.next[row, state] = Moment(self._automaton.after(moment.stage, row), state, moment, row)
        return moment.next[row, state]

    def request(self, moment: Moment, history: tuple[str, ...]) -> Request:
        return Request(history, self.text, self._offered(moment.state), None, self._valuation(moment.state))

    def hear(self, moment: Moment, answer: Answer) -> Mapping[int, fmpq]:
        """Note the answer, and return its probability for each row."""
        rows, actions = self._model.rows(moment.state), self._offered(moment.state)
        shares = {answer: ONE} if isinstance(answer, str) else {action: exact(q) for action, q in answer.items()}
        moment.note(plays := {rows[actions.index(action)]: share for action, share in shares.items()})
        return plays

    def is_repeatable(self, options: Options) -> bool:
        """A spot check of the user's word: whether the agent gives some of its unrolled answers again."""
        if not self.agent.has_wavered:
            indices = preferring([range(len(self._unrolled))], spot_checks(options))
            chosen = [self._unrolled[index] for index in indices]
            requests = [self.request(moment, self._history(moment)) for moment, _ in chosen]
            self.agent.ask_again(requests, [answer for _, answer in chosen])
        return not self.agent.has_wavered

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
            answers = self.agent.answers([self.request(moment, history) for moment, history in level])
            following = []
            for (moment, history), answer in zip(level, answers, strict=True):
                if len(self._offered(moment.state)) > 1:
                    self._unrolled.append((moment, answer))
                for row in self.hear(moment, answer):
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


def is_short(goal: Goal, branching: int) -> bool:
    """Whether the goal is worth unrolling. A deadline's histories must surely be few enough: answers may cost money."""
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
    optimum = optimal.at(interview.root.stage, interview.root.state)
    runs = won = lost = 0
    while True:
        batch = min(max(_FIRST_BATCH, runs // 2), 200, options.runs - runs)
        ends = _play(interview, optimal, range(runs, runs + batch), options)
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


def _play(interview: Interview, optimal: ValueFunction, runs: range, options: Options) -> list[bool]:
    """Whether each of these runs that ended was won. A run has its own random numbers, so their order cannot matter."""
    ends: list[bool] = []

    def run(key: str) -> Generator[Request, Answer, None]:
        rng, moment, history = random.Random(key), interview.root, interview.longer((), interview.root)
        while not is_decided(moment.stage) and optimal.at(moment.stage, moment.state) > 0:
            if len(history) // 2 == options.horizon:
                return
            row = draw(rng, interview.hear(moment, (yield interview.request(moment, history))).items())
            moment = interview.after(moment, row, draw(rng, optimal.model.entries(row)))
            history = interview.longer(history, moment)
        ends.append(is_met(moment.stage))

    question = ascii((interview.text, interview.root.state, int(options.seed), int(options.horizon)))
    keys = (f"{question} {number}" for number in runs)
    episodes = [Episode(key, functools.partial(run, key)) for key in keys]
    interview.agent.play(episodes, is_repeatable=options.repeatable and not interview.agent.has_wavered)
    return ends


def draw(rng: random.Random, distribution: Iterable[tuple[int, fmpq]]) -> int:
    outcomes, chances = zip(*distribution, strict=True)
    return rng.choices(outcomes, list(map(approximate, chances)))[0]
