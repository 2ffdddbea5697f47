"""A simulator as `check agent` uses it: with its labels, the range of its rewards, and perhaps several copies."""

import contextlib
import functools
import math
import numbers
import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ltlcert.audit.behaviour.episodes.generators import is_repeated, keeping_generators, seed_generators
from ltlcert.audit.behaviour.episodes.table import layers_of, listed_range, twins_in
from ltlcert.base.errors import InputError, Place, import_extra
from ltlcert.base.numbers import shorten
from ltlcert.base.user_code import describe_error
from ltlcert.formats.logs.details import END, TERMINAL, TWIN
from ltlcert.formats.models import ReaderOptions, source_name
from ltlcert.gym.endings import is_named_by_labels
from ltlcert.gym.labels import LabelFunction, LabelsLike, load_function
from ltlcert.gym.simulator import EnvironmentLike, KeyLike, Simulator
from ltlcert.logic.goals.without_model import Vocabulary
from ltlcert.model.names import Names

# As in an environment's table.
REWARD = "reward"

_MOST_NAMED_NUMBERS = 16
_TRIAL_STEPS = 30
_NUMBER = re.compile(r"-?\d+|true|false", re.IGNORECASE)


class Survey(NamedTuple):
    """What one look at the environment shows. It `has_names` if naming a state is cheap and cannot fail.

    `why_nameless` is set if its first state could not be named. `twins` has the name of each ending that is not called
    as its state.
    """

    vocabulary: Vocabulary
    actions: range
    has_names: bool
    time_limit: int | None
    first_state: str
    why_nameless: InputError | None
    twins: dict[str | None, str]
    reward_range: tuple[float, float] | None


class Copies(NamedTuple):
    """Whether each environment that is made is the same, and whether several can be played side by side."""

    are_alike: bool
    are_independent: bool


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
        self.given_labels, self.given_range = labels, None if reward_range is None else _checked_range(reward_range)
        self.name = source_name(_title(environment), options) or ""

    def with_defaults(self, options: ReaderOptions) -> "World":
        """The world that also has these options, unless it sets them itself."""
        return World(self.given, self.given_labels, self.key, {**options, **(self._options or {})}, self.given_range)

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
        with contextlib.ExitStack() as stack:
            # A maker that draws a map always gets the same one, and changes no draw of an episode.
            with keeping_generators():
                seed_generators(random.Random(0))
                stack.enter_context(simulator.running(0))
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
            twins: dict[str | None, str] = {f"{state}": f"{state}{TWIN}" for state in twins_in(simulator)}
            if self.key is None and isinstance(space, spaces.Discrete):
                numbered = map(str, range(int(space.start), int(space.start + space.n)))
                states = Names([*numbered, *twins.values()] if twins or space.start else int(space.n))
            vocabulary = Vocabulary({TERMINAL: False, **labels}, Names(simulator.actions), states)
            actions = range(int(simulator.actions[0]), int(simulator.actions[-1]) + 1)
            has_names = self.key is not None or _is_finite(space, spaces)
            first_state, why_nameless = "", None
            try:
                first_state = simulator.state_name(observation)
            except InputError as error:
                why_nameless = error
            limit, reward_range = _time_limit(environment), self.given_range or listed_range(environment)
            return Survey(vocabulary, actions, has_names, limit, first_state, why_nameless, twins, reward_range)

    @functools.cached_property
    def copies(self) -> Copies:
        """Copies are independent if the seed fixes what each does, and stepping one does not move another."""
        if isinstance(self.given, sys.modules["gymnasium"].Env):
            return Copies(are_alike=True, are_independent=False)
        with keeping_generators(), self.copy() as first, self.copy() as second:
            one, other = first.environment, second.environment
            tables = [getattr(copy.environment.unwrapped, "P", None) for copy in (first, second) if copy.has_table]
            seen_in_other, seen = list(self._trial(other)), list(self._trial(one))
            are_alike = seen == seen_in_other and tables[:1] == tables[1:]
            if not are_alike or one.unwrapped is other.unwrapped:
                return Copies(are_alike, are_independent=False)
            in_turn = zip(self._trial(one), self._trial(other), strict=True)
            return Copies(True, is_repeated(lambda: list(in_turn), list(zip(seen, seen, strict=True))))

    def _trial(self, environment: Any) -> Iterator[str]:
        """What is seen in a few steps. Each is seeded anew, so that what runs between them does not matter."""
        rng, is_over = random.Random(0), True
        for count in range(_TRIAL_STEPS):
            seed_generators(rng)
            try:
                if is_over:
                    (observation, info), reward, is_over = environment.reset(seed=None if count else 0), 0, False
                else:
                    observation, reward, *ends, info = environment.step(rng.choice(self.survey.actions))
                    is_over = any(ends)
            except Exception as error:
                raise self.failure("reset" if is_over else "step", error) from error
            yield repr((observation, reward, self.labels and self.labels(environment, observation, info)))

    def refuse_unknown_states(self, names: Iterable[str]) -> None:
        """Where the states cannot be listed, a name that none can have would silently never hold."""
        first = self.survey.first_state
        for name in names if self.survey.vocabulary.states is None else ():
            if name.endswith(TWIN) or (self.key is None and (name == END or is_named_by_labels(name))):
                hint = f"without a transition table, an ending is called as its state: test `{TERMINAL}` too"
                raise InputError(f'unknown state "{name}"', hint=hint)
            if self.key is None and self.survey.has_names and _NUMBER.sub("", name) != _NUMBER.sub("", first):
                raise InputError(f'unknown state "{name}"', hint=f'states are named like "{first}"')

    def failure(self, method: str, error: Exception) -> InputError:
        place = Place(self.given) if isinstance(self.given, str) else None
        return InputError(f"the environment failed in {method} ({describe_error(error)})", place)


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
    limits = (int(layer._max_episode_steps) for layer in layers_of(environment) if isinstance(layer, limit_type))
    return min(limits, default=None)
