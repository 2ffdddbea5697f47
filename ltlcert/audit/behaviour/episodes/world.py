"""A simulator as `check agent` uses it: with its labels, the range of its rewards, and perhaps several copies."""

import contextlib
import functools
import math
import numbers
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ltlcert.base.errors import InputError, Place, import_extra
from ltlcert.base.numbers import shorten
from ltlcert.base.user_code import describe_error
from ltlcert.formats.models import ReaderOptions, source_name
from ltlcert.gym.labels import LabelFunction, LabelsLike, load_function
from ltlcert.gym.simulator import EnvironmentLike, KeyLike, Simulator
from ltlcert.logic.goals.without_model import Vocabulary
from ltlcert.model.names import Names

# As in an environment's table.
REWARD, TERMINAL = "reward", "terminal"

_MOST_NAMED_NUMBERS = 16
_TRIAL_STEPS = 20


class Survey(NamedTuple):
    """What one look at the environment shows. It `has_names` if naming a state is cheap and cannot fail.

    `why_nameless` is set if its first state could not be named.
    """

    vocabulary: Vocabulary
    actions: range
    has_names: bool
    time_limit: int | None
    why_nameless: InputError | None


class World:
    """`name` is what results call it. A pickled copy loads the user's files anew."""

    def __init__(
        self,
        environment: EnvironmentLike,
        labels: LabelsLike | None = None,
        key: KeyLike | None = None,
        options: ReaderOptions | None = None,
        reward_range: Sequence[float] | None = None,
    ) -> None:
        self.given, self.key, self._options = environment, key, options
        self.identity = Simulator(environment, options, key).name
        self.given_labels, self.reward_range = labels, None if reward_range is None else _checked_range(reward_range)
        self.name = source_name(_title(environment), options) or ""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("labels", "_loaded")}

    @functools.cached_property
    def labels(self) -> LabelFunction | None:
        return None if self.given_labels is None else LabelFunction(self.given_labels)

    @functools.cached_property
    def _loaded(self) -> tuple[EnvironmentLike, KeyLike | None]:
        """Each file is run once, however many copies are made."""
        given, key = self.given, self.key
        is_maker = isinstance(given, str) and given.startswith("python:")
        maker = load_function(str(given), "python:") if is_maker else given
        return maker, load_function(key, "--key") if isinstance(key, str) else key

    @contextlib.contextmanager
    def copy(self) -> Iterator[Simulator]:
        simulator = Simulator(self._loaded[0], self._options, self._loaded[1])
        with simulator.running(0):
            yield simulator

    @functools.cached_property
    def survey(self) -> Survey:
        spaces = import_extra("gymnasium", "gym", "a simulator").spaces
        with keeping_generators(), self.copy() as simulator:
            environment = simulator.environment
            try:
                observation, info = environment.reset(seed=0)
            except Exception as error:
                raise self.failure("reset", error) from error
            labels = self.labels(environment, observation, info) if self.labels else {}
            space, states = getattr(environment, "observation_space", None), None
            if self.key is None and isinstance(space, spaces.Discrete) and space.start == 0:
                states = Names(int(space.n))
            vocabulary = Vocabulary({TERMINAL: False, **labels}, Names(simulator.actions), states)
            actions = range(int(simulator.actions[0]), int(simulator.actions[-1]) + 1)
            has_names = self.key is not None or _is_finite(space, spaces)
            why_nameless = None
            try:
                simulator.state_name(observation)
            except InputError as error:
                why_nameless = error
            return Survey(vocabulary, actions, has_names, _time_limit(environment), why_nameless)

    @functools.cached_property
    def has_independent_copies(self) -> bool:
        """Whether it can be made again, and its seed fixes what it does. Copies might otherwise all draw alike."""
        if isinstance(self.given, sys.modules["gymnasium"].Env):
            return False
        with keeping_generators(), self.copy() as simulator:
            return self._trial(simulator.environment) == self._trial(simulator.environment)

    def _trial(self, environment: Any) -> list[str]:
        seed_generators(rng := random.Random(0))
        try:
            seen = [repr(environment.reset(seed=0)[0])]
            for _ in range(_TRIAL_STEPS):
                observation, reward, is_over, is_cut_off, _ = environment.step(rng.choice(self.survey.actions))
                seen.append(repr((observation, reward, environment.reset()[0] if is_over or is_cut_off else None)))
        except Exception as error:
            raise self.failure("step", error) from error
        return seen

    def failure(self, method: str, error: Exception) -> InputError:
        place = Place(self.given) if isinstance(self.given, str) else None
        return InputError(f"the environment failed in {method} ({describe_error(error)})", place)


def seed_generators(rng: random.Random) -> None:
    """Seed the global generators, from which the user's code may draw."""
    random.seed(rng.getrandbits(64))
    np.random.seed(rng.getrandbits(32))
    # It is drawn in any case, so that loading torch changes no other number.
    seed = rng.getrandbits(63)
    if generator := _torch_generator():
        generator.manual_seed(seed)


@contextlib.contextmanager
def keeping_generators() -> Iterator[None]:
    """The global generators are put back as they were."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if generator := _torch_generator():
            stack.callback(generator.set_state, generator.get_state())
        yield


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def _checked_range(given: Any) -> tuple[float, float]:
    is_pair = isinstance(given, Sequence) and len(given) == 2 and all(isinstance(x, numbers.Real) for x in given)
    if not (is_pair and -math.inf < given[0] <= given[1] < math.inf):
        message = f"--reward-range takes the least and the greatest reward of a step, not {shorten(repr(given))}"
        raise InputError(message)
    return float(given[0]), float(given[1])


def _title(environment: Any) -> str:
    if isinstance(environment, str):
        return environment
    if spec := getattr(getattr(environment, "unwrapped", None), "spec", None):
        return f"gym:{spec.id}"
    named = environment if isinstance(environment, Callable) else getattr(environment, "unwrapped", environment)  # type: ignore[arg-type]
    return str(getattr(named, "__name__", type(named).__name__))


def _is_finite(space: Any, spaces: Any) -> bool:
    """Whether an observation is a few whole numbers."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces
        return all(_is_finite(part, spaces) for part in parts)
    is_array = isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box)
    return is_array and space.dtype.kind in "iub" and math.prod(space.shape) <= _MOST_NAMED_NUMBERS


def _time_limit(environment: Any) -> int | None:
    limit_type = sys.modules["gymnasium"].wrappers.TimeLimit
    while not isinstance(environment, limit_type):
        if (environment := vars(environment).get("env")) is None:
            return None
    return int(environment._max_episode_steps)
