"""The episodes of one question, played a batch at a time.

A *run* plays episodes in one environment. It is a generator that yields a request for each step, is sent the answer,
and yields None at the end of each episode. So one loop also serves an agent that plays many environments at once.

Seeding costs as much as several steps, so a run seeds only its first episode. The batches are always the same, and each
depends on nothing but the seed and its numbers.
"""

import bisect
import collections
import contextlib
import itertools
import math
import random
import sys
from collections.abc import Callable, Collection, Generator, Iterable
from typing import Any, NamedTuple

import numpy as np

from ltlcert.agents.markov.answers import chances_of, plain
from ltlcert.agents.markov.function import Message
from ltlcert.audit.behaviour.episodes.generators import seed_generators
from ltlcert.audit.behaviour.episodes.scoring import Scoring
from ltlcert.audit.behaviour.episodes.world import World
from ltlcert.audit.behaviour.evaluation.sampled import FailingRuns, Trace, request_text
from ltlcert.audit.behaviour.tally import Sample
from ltlcert.automata.counting.minimal import WON
from ltlcert.automata.monitor.labels import MOST_CACHED
from ltlcert.automata.monitor.tables import Reading
from ltlcert.base import progress
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import approximate
from ltlcert.base.options import Options
from ltlcert.expressions.printing import valuation_text
from ltlcert.formats.logs.details import TERMINAL
from ltlcert.gym.labels import LabelFunction, checked_labels
from ltlcert.gym.simulator import Simulator
from ltlcert.logic.goals.label_values import plain_labels
from ltlcert.model.validation import SUM_TOLERANCE

Act = Callable[[Message], Any]
Run = Generator[Message | None, Any, None]

# After so many episodes, each batch keeps the trace of its first failure only.
_MOST_TRACED = 200
# Progress is reported after an episode of so many steps, and after so many episodes.
_LONG_EPISODE = 32
_WHOLE = frozenset({int, np.int64, np.int32})
_NUMPY = np.ndarray, np.integer
_SUM_TOLERANCE = approximate(SUM_TOLERANCE)


class Batch(NamedTuple):
    """What some episodes came to. Of those that were cut off, so many were `truncated`, or had `terminated`.

    In the first batch, `checksum` depends on every action.
    """

    samples: list[Sample]
    failures: list[tuple[Trace, int]]
    truncated: int = 0
    terminated: int = 0
    checksum: int = 0
    warnings: tuple[str, ...] = ()

    def outline(self) -> object:
        """It is the same when the same episodes are played again, or read from a journal."""
        return collections.Counter(self.samples), self.checksum


class Episodes:
    """Environments are made as they are needed, and `stack` closes them. `text` is what a black box is told."""

    def __init__(
        self,
        world: World,
        scoring: Scoring,
        options: Options,
        stack: contextlib.ExitStack,
    ) -> None:
        self.world, self._scoring, self.options, self._stack = world, scoring, options, stack
        self._comparison, question = scoring.comparison, scoring.question
        self.text = request_text(question)
        self.actions = tuple(map(str, world.survey.actions))
        self._numbers = list(world.survey.actions)
        self._by_name = {name: action for action in self._numbers for name in (action, str(action))}
        self.needs_names = world.survey.has_names or scoring.tests_state
        self._free: list[Simulator] = []
        self._readings: dict[Any, Reading] = {}

    def begin(self, numbers: range) -> None:
        """Start a batch. `rng` draws from the agent's distributions."""
        self.rng = random.Random(f"batch {self.options.seed} {numbers.start}")
        seed_generators(self.rng)
        self._samples: list[Sample] = []
        self._failing = FailingRuns(self._comparison)
        self._cut_off: collections.Counter[bool] = collections.Counter()
        self._first, self._checksum = numbers.start, 0
        self._is_tracing = self._comparison is not None or not self._first

    def end(self) -> Batch:
        return Batch(
            self._samples, self._failing.commonest(), self._cut_off[False], self._cut_off[True], self._checksum
        )

    def run(self, numbers: Iterable[int], begin: Callable[[int], Act] | None = None) -> Run:
        """Play these episodes in one environment. Given what `begin`s the agent's play of each, it yields nothing.

        This is the inner loop, so all that it uses is in local names.
        """
        world, scoring, readings = self.world, self._scoring, self._readings
        simulator = self._free.pop() if self._free else self._stack.enter_context(world.copy())
        environment, allowed, actions = simulator.environment, frozenset(world.survey.actions), list(self.actions)
        step, label = environment.step, world.labels and world.labels.function
        name_of = simulator.state_name if self.needs_names else None
        is_numbered, twins = world.survey.vocabulary.states is not None, world.survey.twins
        tables = scoring.monitor and scoring.monitor.tables
        holds, counts_reward = scoring.condition, scoring.counts_reward
        key, root = (tables.values.key, tables.automaton.root) if tables else (None, WON + 1)
        class_of = tables.values.actions.of if tables and tables.values.actions.tests else None
        tests_state, adds_terminal, won = scoring.tests_state, TERMINAL in self.text, WON
        least, most = world.survey.reward_range or (-sys.float_info.max, sys.float_info.max)
        last, discount = min(self.options.horizon, scoring.enough), scoring.discount
        given: Any = {}
        reading: Any = None
        for count, number in enumerate(numbers):
            try:
                observation, info = environment.reset(seed=None) if count else self._seeded(environment, number)
            except Exception as error:
                raise world.failure("reset", error) from error
            act, stage = begin and begin(number), root
            path: list[Any] | None = [] if self._is_tracing else None
            steps, weight, total, size, is_terminal, is_truncated = 0, 1.0, 0.0, 0.0, False, False
            while True:
                if label:
                    try:
                        given = label(environment, observation, info)
                    except Exception as error:
                        raise LabelFunction.failure(error) from error
                    if type(given) is not dict:
                        # The labels function is not called again, since it may count the steps.
                        given = checked_labels(given)
                labels = {TERMINAL: bool(is_terminal), **given} if adds_terminal else given
                if is_numbered and type(observation) in _WHOLE:
                    state: str | None = f"{observation}"
                else:
                    state = name_of(observation) if name_of else None
                if is_terminal and twins:
                    state = twins.get(state, state)
                if path is not None:
                    path.append(state or labels.copy())
                if key:
                    try:
                        reading = readings[(key(labels), state) if tests_state else key(labels)]
                    except (LookupError, TypeError):
                        reading = self._read(labels, state)
                    ahead = (moves := reading[stage])[0][0]
                    if ahead <= won and (not class_of or all(move.to == ahead for move in moves)):
                        stage = ahead
                        break
                if is_terminal or is_truncated or steps == last:
                    break
                # The agent may change its request, and the labels function may use its dict again.
                request = {"state": state, "actions": [*actions], "variables": given.copy(), "observation": observation}
                action = act(request) if act else (yield request)
                if type(action) is not int or action not in allowed:
                    action = self.action(action, state, self.rng)
                if key:
                    if (stage := moves[class_of(action)][0] if class_of else ahead) <= won:
                        break
                elif holds:
                    total += holds(labels, action, state)
                if path is not None:
                    path.append(action)
                try:
                    observation, reward, is_terminal, is_truncated, info = step(action)
                    if counts_reward:
                        reward = float(reward)
                except Exception as error:
                    raise world.failure("step", error) from error
                if counts_reward:
                    if not least <= reward <= most:
                        reward = _as_meant(reward, least, most)
                    total, size, weight = total + weight * reward, size + weight * abs(reward), weight * discount
                steps += 1
            sample = scoring.sample((stage, reading, labels, state), is_terminal, steps, total, size)
            self._samples.append(sample)
            if sample[3] and (is_terminal or is_truncated):
                self._cut_off[bool(is_terminal)] += 1
            if path is not None:
                self._trace(sample, path)
            if steps > _LONG_EPISODE or not number % _LONG_EPISODE:
                progress.report("simulating runs", self._first + len(self._samples), self.options.runs)
            if not act:
                yield None
        self._free.append(simulator)

    def action(self, reply: Any, state: str | None, rng: random.Random) -> int:
        """The action that an answer names, or one that is drawn from it."""
        if type(reply) not in (list, dict):
            reply = reply.tolist() if isinstance(reply, _NUMPY) else plain(reply)
        by_name, actions = self._by_name, self._numbers
        if type(reply) is list:
            if len(reply) == len(actions) and (place := _drawn(reply, rng)) is not None:
                return actions[place]
        elif type(reply) is dict:
            if by_name.keys() >= reply.keys() and (place := _drawn(reply.values(), rng)) is not None:
                return by_name[list(reply)[place]]
        elif type(reply) in (int, str) and reply in by_name:
            return by_name[reply]
        exactly = chances_of(plain(reply), self.actions, state or "without a name", {})
        return by_name[rng.choices(list(exactly), list(map(approximate, exactly.values())))[0]]

    def _seeded(self, environment: Any, number: int) -> Any:
        rng = random.Random(f"episode {self.options.seed} {number}")
        environment.action_space.seed(rng.getrandbits(31))
        return environment.reset(seed=rng.getrandbits(31))

    def _read(self, labels: Any, state: str | None) -> Reading:
        """The monitor's own cache has Python's Booleans, with which numpy's are slow to compare."""
        assert self._scoring.monitor
        tables = self._scoring.monitor.tables
        reading = tables.read(labels, state)
        if len(self._readings) > MOST_CACHED:
            self._readings.clear()
        with contextlib.suppress(LookupError, TypeError):
            key = tables.values.key(labels)
            self._readings[(key, state) if self._scoring.tests_state else key] = reading
        return reading

    def _trace(self, sample: Sample, path: list[Any]) -> None:
        """The `path` is state, action, …, state. A state that has no name is given by its labels."""
        if not self._first:
            self._checksum = (self._checksum + hash(tuple(path[1::2]))) % 2**31
        is_early = self._first < _MOST_TRACED
        if (is_early or not self._failing.counts) and self._failing.fails(sample) and path[0]:
            self._failing.add([(tuple(map(_shown, path)), 1)])
            self._is_tracing = is_early


def _shown(item: Any) -> str:
    return f"{{{valuation_text(plain_labels(item))}}}" if type(item) is dict else str(item)


def _drawn(shares: Collection[Any], rng: random.Random) -> int | None:
    """The place of a share, if they are plainly a distribution in floats, which need not be made exact."""
    try:
        sums = list(itertools.accumulate(shares))
        if isinstance(total := sums[-1], float) and abs(total - 1) <= _SUM_TOLERANCE and min(shares) >= 0:
            return bisect.bisect(sums, rng.random() * total, 0, len(sums) - 1)
    except (TypeError, ValueError, IndexError):
        pass
    return None


def _as_meant(reward: float, least: float, most: float) -> float:
    """A reward outside its range is an error, unless it is an end of the range in single precision."""
    if not math.isfinite(reward):
        raise InputError(f"a step of the environment earned {reward}")
    if float(np.float32(end := min(max(reward, least), most))) == reward:
        return end
    raise InputError(f"a step of the environment earned {reward!r}, outside the --reward-range {least:g} {most:g}")
