"""How each kind of agent plays a batch of episodes."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ltlcert.agents.agent import Agent, Episode, EpisodeRun, Recorder, Request
from ltlcert.agents.function import Batched, FunctionAgent
from ltlcert.agents.markov.function import Markov, Message, is_markov, markov_of, running
from ltlcert.agents.planner.agent import Planner
from ltlcert.audit.asking.opening import AgentLike, black_box_kind, open_agent, split_spec
from ltlcert.audit.behaviour.episodes.episode import Act, Episodes, Run
from ltlcert.audit.behaviour.episodes.world import World
from ltlcert.audit.behaviour.evaluation.question import Question, Return
from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import approximate
from ltlcert.base.options import Options
from ltlcert.checking.payoffs.of_policy import plan_payoff
from ltlcert.checking.payoffs.result import payoff_reward
from ltlcert.formats.models import load_model
from ltlcert.gym.simulator import described
from ltlcert.gym.table_policy import TablePolicy
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.label_values import Labels, plain_labels
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.without_model import NO_MODEL
from ltlcert.model.model import Model, Starts
from ltlcert.policies.planning import plan
from ltlcert.policies.policy import Policy, load_policy
from ltlcert.product.objective import Objective

_MOST_SIDE_BY_SIDE = 32


class Player(ABC):
    """An agent on one question. One that `has_own_copies` runs --jobs of them itself."""

    has_own_copies = False

    @abstractmethod
    def identity(self) -> str:
        """Text that differs between two agents, as far as that can be seen from outside."""

    @contextlib.contextmanager
    def seated(self, episodes: Episodes) -> Iterator[None]:
        """Get ready to play these episodes."""
        yield

    def play(self, episodes: Episodes, numbers: range) -> None:
        with running():
            next(episodes.run(numbers, functools.partial(self._begin, episodes)), None)

    def _begin(self, episodes: Episodes, number: int) -> Act:
        """What answers the requests of one episode."""
        raise NotImplementedError


class _MarkovPlayer(Player):
    def __init__(self, given: Any) -> None:
        self._markov = markov_of(given) or given
        if isinstance(self._markov.function, TablePolicy):
            raise InputError("as_markov gives a policy for the table", hint="simulate the wrapped environment instead")
        self._given = self._markov.spec or given
        self._single = self._markov.single

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process cannot import the function of a file by its name, so it loads the file itself.
        return _MarkovPlayer, (self._given,)

    def identity(self) -> str:
        given = self._given
        return described(given.removeprefix("markov:") if isinstance(given, str) else given.function)

    def play(self, episodes: Episodes, numbers: range) -> None:
        markov: Markov = self._markov
        if markov.size == 1 or not episodes.world.copies.are_independent:
            super().play(episodes, numbers)
            return
        waiting = iter(numbers)

        def begun(run: Run) -> tuple[Run, Message, Any] | None:
            """The first request of the run's next episode that has one."""
            return next(((run, request, markov.first_memory()) for request in run if request), None)

        with running():
            runs = [episodes.run(waiting) for _ in range(min(markov.size, _MOST_SIDE_BY_SIDE, len(numbers)))]
            playing = list(filter(None, map(begun, runs)))
            while playing:
                requests, memories = [seat[1] for seat in playing], [seat[2] for seat in playing]
                if markov.has_memory:
                    answers, memories = markov.answers_and_memories(requests, memories)
                else:
                    answers = markov.answers(requests)
                answers = answers.tolist() if hasattr(answers, "tolist") else answers
                playing = [
                    seat
                    for (run, _, _), answer, memory in zip(playing, answers, memories, strict=True)
                    if (seat := (run, ahead, memory) if (ahead := run.send(answer)) else begun(run))
                ]

    def _begin(self, episodes: Episodes, number: int) -> Act:
        ask = self._single
        if self._markov.memory is None:
            return ask
        memory = self._markov.first_memory()

        def act(request: Message) -> Any:
            nonlocal memory
            answer, memory = ask(request, memory)
            return answer

        return act


class _PolicyPlayer(Player):
    """A policy on the states of its own model, which the simulator's are matched to by name."""

    def __init__(self, policy: Policy, start: int, *, is_planner: bool) -> None:
        self._policy, self._start, self._is_planner = policy, start, is_planner
        self._lines: dict[tuple[int, str], tuple[list[tuple[int | str, int]], list[float]]] = {}

    def identity(self) -> str:
        return hashlib.sha256(json.dumps([self._policy.to_json(), self._start]).encode()).hexdigest()

    @contextlib.contextmanager
    def seated(self, episodes: Episodes) -> Iterator[None]:
        episodes.needs_names, self._has_warned = True, False
        yield

    def _begin(self, episodes: Episodes, number: int) -> Act:
        memory, known = self._start, self._lines

        def act(request: Message) -> int | str:
            nonlocal memory
            point = memory, request["state"]
            lines, chances = known.get(point) or known.setdefault(point, self._lines_at(*point, episodes.actions))
            action, memory = episodes.rng.choices(lines, chances)[0] if len(lines) > 1 else lines[0]
            return action

        return act

    def _lines_at(
        self, memory: int, name: str, actions: tuple[str, ...]
    ) -> tuple[list[tuple[int | str, int]], list[float]]:
        machine = self._policy.machine
        if (state := machine.model.states.find(name)) is None and self._is_planner:
            hint = "a planner knows the simulator's states by their names; --key can name them otherwise"
            raise InputError(f'the planner\'s model has no state "{name}"', hint=hint)
        if not (lines := [] if state is None else machine.lines(memory, state)):
            if not (self._is_planner or self._has_warned):
                warn(f'play reaches the state "{name}" where the policy has no action, and takes the first one there')
                self._has_warned = True
            return [(actions[0], memory)], [1]
        named = ((machine.model.action_of(line.row), line.following) for line in lines)
        chances = [approximate(line.chance) for line in lines]
        return [(int(action) if action in actions else action, following) for action, following in named], chances


class _FunctionPlayer(Player):
    """A callable gets the requests of the agent protocol, with the observation too."""

    def __init__(self, function: Act) -> None:
        self._function = function

    def identity(self) -> str:
        return described(self._function)

    @contextlib.contextmanager
    def seated(self, episodes: Episodes) -> Iterator[None]:
        episodes.needs_names, self._ids = True, itertools.count(1)
        try:
            yield
        finally:
            del self._ids

    def _begin(self, episodes: Episodes, number: int) -> Act:
        history, function, allowed = list[str](), self._function, episodes.world.survey.actions
        ids, text = self._ids, episodes.text

        def act(request: Message) -> int:
            history.append(state := request.pop("state"))
            request["id"], request["history"] = next(ids), history.copy()
            request["goal"], request["episode"] = text, number + 1
            if type(action := function(request)) is not int or action not in allowed:
                action = episodes.action(action, state, episodes.rng)
            history.append(f"{action}")
            return action

        return act


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _SeenStates(Model):
    """All that a chat model's prompt reads of a model: the names, and the labels of the states that were seen."""

    seen: dict[str, Labels] = dataclasses.field(default_factory=dict)

    def valuation(self, state: Any) -> Labels:
        return self.seen[state]


class _ProgramPlayer(Player):
    """A program, a chat model or a batched callable. Each copy plays one episode at a time."""

    def __init__(self, agents: "Agents", goal: tree.Goal) -> None:
        self._agents, self._goal = agents, goal
        self.has_own_copies = not callable(agents.given)
        _, actions, states = agents.world.survey.vocabulary
        blank: dict[str, Any] = {field.name: getattr(NO_MODEL, field.name) for field in dataclasses.fields(Model)}
        blank.update(actions=actions, states=states or NO_MODEL.states)
        self._model = _SeenStates(**blank)

    def identity(self) -> str:
        with self._agents.opened(self._model, 1) as agent:
            return agent.identity()

    @contextlib.contextmanager
    def seated(self, episodes: Episodes) -> Iterator[None]:
        agents = self._agents
        episodes.needs_names = True
        copies = agents.jobs if agents.jobs > 1 and agents.world.copies.are_independent else 1
        with agents.opened(self._model, copies) as agent:
            try:
                self._agent, agent.recorder = agent, agents.recorder
                yield
            finally:
                agents.usage.update(agent.usage)
                del self._agent

    def play(self, episodes: Episodes, numbers: range) -> None:
        def asked(number: int) -> EpisodeRun:
            # A run of its own is seeded, so it cannot matter which copy plays it.
            run = episodes.run([number])
            rng, history, seen = (
                random.Random(f"actions {episodes.options.seed} {number}"),
                tuple[str, ...](),
                next(run),
            )
            while seen is not None:
                state, labels = seen["state"], plain_labels(seen["variables"])
                if self._agent.is_chat:
                    self._model.seen[state] = labels
                history += (state,)
                answer = yield Request(history, episodes.text, episodes.actions, variables=labels, tree=self._goal)
                history += (str(action := episodes.action(answer, state, rng)),)
                seen = run.send(action)
            next(run, None)

        self._agent.play([Episode(str(number), functools.partial(asked, number)) for number in numbers])


class Agents:
    """The agent that the user has `given`, which is loaded once, and has a player for each question."""

    def __init__(
        self, given: AgentLike, world: World, options: Options, timeout: float, briefing: str | None, jobs: int
    ) -> None:
        check_argument("agent", given, AgentLike)
        self.given, self.world, self.jobs, self._options = given, world, jobs, options
        self._terms: dict[str, Any] = {"timeout": timeout, "briefing": briefing, "options": options}
        self.is_chat = black_box_kind(given) == "chat"
        self.recorder: Recorder | None = None
        self.usage: collections.Counter[str] = collections.Counter()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"recorder": None, "jobs": 1}

    def opened(self, model: Model, copies: int) -> Agent:
        return open_agent(self.given, model, jobs=copies, **self._terms)

    def stand_in(self) -> Agent:
        """An agent that is never asked. A check's advice depends on whether it is a planner."""
        is_planner = not (is_markov(self.given) or black_box_kind(self.given)) and isinstance(self._source, Model)
        return Planner(NO_MODEL, NO_MODEL, self._options) if is_planner else FunctionAgent(dict)

    def player(self, name: str, question: Question, *, maximize: bool) -> Player:
        """A planner plans for the goal, or else to `maximize` the payoff."""
        given, goal = self.given, None if isinstance(question, Return) else question.goal
        if is_markov(given):
            return self._markov
        if (fault := self.world.survey.why_nameless) and self.world.key is None:
            hint = f"a markov: agent, or ltlcert.Markov, gets the observation itself; or else {fault.hint}"
            raise InputError(f"this agent needs the names of the states, and {fault.message}", hint=hint)
        if black_box_kind(given) == "function" and not isinstance(given, Batched):
            return _FunctionPlayer(given)  # type: ignore[arg-type]
        if black_box_kind(given):
            return _ProgramPlayer(self, goal or tree.Step("Now", tree.TRUE))
        if isinstance(source := self._source, Policy):
            is_named = any(start.name == name for start in source.starts)
            return _PolicyPlayer(source, source.start(name if is_named else goal), is_planner=False)
        policy = _planned(source, name, question, maximize, self._options)
        return _PolicyPlayer(policy, policy.starts[0].memory, is_planner=True)

    @functools.cached_property
    def _markov(self) -> Player:
        return _MarkovPlayer(self.given)

    @functools.cached_property
    def _source(self) -> Model | Policy:
        if isinstance(self.given, Model | Policy):
            return self.given
        kind, target = split_spec(self.given) if isinstance(self.given, str) else ("log", "")
        if kind not in ("planner", "policy"):
            raise InputError(f"a {kind} cannot play in a simulator", hint="give a model, a policy or a function")
        return (
            load_policy(Path(target)) if kind == "policy" else load_model(target, max_states=self._options.max_states)
        )


def _planned(model: Model, name: str, question: Question, maximize: bool, options: Options) -> Policy:
    """The planner's policy from every state, since the simulator may surprise it."""
    try:
        if not isinstance(question, Return):
            goal = parse_goal(goal_text(question.goal), model, is_printed=True)
            return plan(model, model, {name: goal}, options, everywhere=True)
        counted = question.counted
        if isinstance(counted, tree.Condition):
            step = parse_goal(goal_text(tree.Step("Now", counted)), model, is_printed=True)
            counted = tree.condition_now(step)
        objective = Objective(maximize, payoff_reward(model, question.payoff, counted))
    except InputError as error:
        raise InputError(f"in the planner's model: {error.message}", hint=error.hint) from None
    model = model.with_starts(Starts(tuple(range(model.state_count))))
    return plan_payoff(model, model, question.payoff, objective, options)
