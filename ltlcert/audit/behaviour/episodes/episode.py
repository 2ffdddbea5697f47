"""The episodes of one question, played a batch at a time.

An episode is a generator. It yields a request for each step, is sent the answer, and yields None at its end. So one
loop serves an agent that is asked about one state, and one that is asked about many environments at once.

Seeding costs as much as several steps, so an environment is seeded only for its first episode of a batch. The batches
are the same in every run, and each depends on nothing but the seed and its first number.
"""

import collections
import contextlib
import math
import random
from collections.abc import Collection, Generator
from typing import Any, NamedTuple

import numpy as np

from ltlcert.agents.markov.answers import chances_of, plain
from ltlcert.agents.markov.function import Message
from ltlcert.audit.behaviour.episodes.scoring import Scoring, Stop
from ltlcert.audit.behaviour.episodes.world import TERMINAL, World, keeping_generators, seed_generators
from ltlcert.audit.behaviour.evaluation.question import Question, Return
from ltlcert.audit.behaviour.evaluation.sampled import FailingRuns, Trace, told_of
from ltlcert.audit.behaviour.tally import Sample
from ltlcert.automata.counting.minimal import WON
from ltlcert.base import progress
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import approximate
from ltlcert.base.options import Options
from ltlcert.expressions.printing import valuation_text
from ltlcert.gym.simulator import Simulator
from ltlcert.logic.goals.label_values import plain_labels
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import goal_text
from ltlcert.model.validation import SUM_TOLERANCE

Run = Generator[Message | None, Any, None]

# After so many episodes, each batch keeps the trace of its first failure only.
_MOST_TRACED = 500
_SUM_TOLERANCE = approximate(SUM_TOLERANCE)


class Batch(NamedTuple):
    """What some episodes came to. Of those that were cut off, so many were `truncated`, or had `terminated`.

    `checksum` depends on every action that was played.
    """

    samples: list[Sample]
    failures: list[tuple[Trace, int]]
    truncated: int = 0
    terminated: int = 0
    checksum: int = 0
    warnings: tuple[str, ...] = ()


class Episodes:
    """Environments are made as they are needed, and `stack` closes them. `text` is what a black box is told.

    With `seeds_each`, every episode is seeded, so that it cannot matter which environment plays it.
    """

    def __init__(
        self,
        world: World,
        question: Question,
        comparison: Threshold | None,
        options: Options,
        stack: contextlib.ExitStack,
    ) -> None:
        self.world, self._comparison, self.options, self._stack = world, comparison, options, stack
        self._scoring = scoring = Scoring(question, comparison, world)
        self.text = told_of(question) if isinstance(question, Return) else goal_text(question.goal)
        self.actions = tuple(map(str, world.survey.actions))
        self._by_name = dict(zip(self.actions, world.survey.actions, strict=True))
        self.needs_names, self.seeds_each = world.survey.has_names or scoring.tests_state, False
        self._made: list[Simulator] = []

    def begin(self, numbers: range) -> None:
        """Start a batch. `rng` draws from the agent's distributions."""
        self.rng = random.Random(f"batch {self.options.seed} {numbers.start}")
        seed_generators(self.rng)
        self._free, self._seeded = self._made[::-1], set[Simulator]()
        self._samples: list[Sample] = []
        self._failing = FailingRuns(self._comparison)
        self._cut_off: collections.Counter[bool] = collections.Counter()
        self._first, self._checksum = numbers.start, 0

    def end(self) -> Batch:
        return Batch(self._samples, self._failing.commonest(), self._cut_off[False], self._cut_off[True], self._checksum)

    def episode(self, number: int) -> Run:
        """This is the inner loop, so all that it uses is in local names."""
        world, scoring = self.world, self._scoring
        simulator, observation, info = self._reset(number)
        environment, allowed, actions = simulator.environment, world.survey.actions, list(self.actions)
        step, label = environment.step, world.labels and world.labels.function
        name_of = simulator.state_name if self.needs_names else None
        is_numbered, adds_terminal = world.survey.vocabulary.states is not None, TERMINAL in self.text
        monitor, holds, counts_reward = scoring.monitor, scoring.condition, scoring.counts_reward
        read, stage = (monitor.tables.read, monitor.tables.automaton.root) if monitor else (None, WON + 1)
        class_of = monitor.tables.values.actions.of if monitor and monitor.tests_action else None
        least, most = world.reward_range or (-math.inf, math.inf)
        last, discount = min(self.options.horizon, scoring.enough), scoring.discount
        steps, weight, total, size, is_terminal, is_truncated = 0, 1.0, 0.0, 0.0, False, False
        labels: Any = {}
        seen, played = list[Any](), list[int]()
        while True:
            if label:
                try:
                    labels = label(environment, observation, info)
                except Exception as error:
                    raise world.labels.failure(error) from error  # type: ignore[union-attr]
                if type(labels) is not dict:
                    labels = world.labels(environment, observation, info)  # type: ignore[misc]
            if adds_terminal:
                labels = {TERMINAL: bool(is_terminal), **(labels if label else {})}
            state = str(observation) if is_numbered and type(observation) is int else name_of and name_of(observation)
            seen.append(state or labels.copy())
            if read:
                moves = read(labels, state)[stage]
                if (ahead := moves[0][0]) <= WON and all(move.to == ahead for move in moves):
                    stage = ahead
                    break
            if is_terminal or is_truncated or steps == last:
                break
            action = yield {"state": state, "actions": actions, "variables": labels, "observation": observation}
            if type(action) is not int or action not in allowed:
                action = self.action(action, state, self.rng)
            if read:
                stage = moves[class_of(action)][0] if class_of else ahead
                if stage <= WON:
                    break
            elif holds:
                total += holds(labels, action, state)
            played.append(action)
            try:
                observation, reward, is_terminal, is_truncated, info = step(action)
                if counts_reward:
                    reward = float(reward)
            except Exception as error:
                raise world.failure("step", error) from error
            steps += 1
            if counts_reward:
                if not least <= reward <= most or reward - reward:
                    raise _out_of_range(reward, least, most)
                total, size, weight = total + weight * reward, size + weight * abs(reward), weight * discount
        self._free.append(simulator)
        sample = scoring.sample(Stop(stage, labels, state, bool(is_terminal), steps, total, size))
        if sample.is_cut_off and (is_terminal or is_truncated):
            self._cut_off[bool(is_terminal)] += 1
        self._note(sample, seen, played)
        yield None

    def action(self, reply: Any, state: str | None, rng: random.Random) -> int:
        """The action that an answer names, or one that is drawn from it."""
        reply, by_name = int(reply) if isinstance(reply, np.integer) else plain(reply), self._by_name
        if type(reply) in (int, str) and (action := by_name.get(str(reply))) is not None:
            return action
        if type(reply) is list and len(reply) == len(by_name) and _are_chances(reply):
            return rng.choices(self.world.survey.actions, reply)[0]
        shares = {str(action): share for action, share in reply.items()} if type(reply) is dict else {}
        if not (_are_chances(shares.values()) and len(shares) == len(reply) and shares.keys() <= by_name.keys()):
            exactly = chances_of(reply, self.actions, state or "without a name", {})
            shares = {action: approximate(share) for action, share in exactly.items()}
        return by_name[rng.choices(list(shares), list(shares.values()))[0]]

    def _reset(self, number: int) -> tuple[Simulator, Any, Any]:
        if not self._free:
            # Whether a batch has to make a copy must not change what it draws.
            with keeping_generators():
                self._made.append(self._stack.enter_context(self.world.copy()))
            self._free.append(self._made[-1])
        simulator = self._free.pop()
        try:
            if simulator in self._seeded:
                observation, info = simulator.environment.reset()
            else:
                rng = random.Random(f"episode {self.options.seed} {number}")
                simulator.environment.action_space.seed(rng.getrandbits(31))
                observation, info = simulator.environment.reset(seed=rng.getrandbits(31))
                self._seeded.update([] if self.seeds_each else [simulator])
        except Exception as error:
            raise self.world.failure("reset", error) from error
        return simulator, observation, info

    def _note(self, sample: Sample, seen: list[Any], played: list[int]) -> None:
        self._samples.append(sample)
        self._checksum += hash(tuple(played))
        if self._failing.fails(sample) and (self._first < _MOST_TRACED or not self._failing.counts) and all(seen):
            names = seen if self.needs_names else [f"{{{valuation_text(plain_labels(x))}}}" for x in seen]
            steps = (name for pair in zip(map(str, played), names[1:], strict=True) for name in pair)
            self._failing.add([((names[0], *steps), 1)])
        progress.report("simulating runs", self._first + len(self._samples), self.options.runs)


def _are_chances(shares: Collection[Any]) -> bool:
    """Whether they are plainly a distribution in floats, which need not be made exact to be drawn from."""
    return all([type(share) is float and share >= 0 for share in shares]) and abs(sum(shares) - 1) <= _SUM_TOLERANCE


def _out_of_range(reward: float, least: float, most: float) -> InputError:
    if not math.isfinite(reward):
        return InputError(f"a step of the environment earned {reward}")
    return InputError(f"a step of the environment earned {reward!r}, outside the --reward-range {least:g} {most:g}")
