"""A Gymnasium environment as a source of steps between named states. Its wrappers count, and no table is read."""

import contextlib
import functools
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, LtlcertError, Place, import_extra
from ltlcert.base.numbers import shorten
from ltlcert.formats.logs.details import END
from ltlcert.formats.logs.log import StepLog
from ltlcert.formats.models import ReaderOptions, source_kind
from ltlcert.gym.labels import LabelFunction, LabelsLike, load_function
from ltlcert.model.fingerprint import file_fingerprint
from ltlcert.model.model import Model
from ltlcert.model.sources.python_values import name_of
from ltlcert.model.variables import LARGEST_VALUE, Valuation

# "gym:NAME", "python:file.py:name", an environment, or a callable that makes one.
EnvironmentLike: TypeAlias = object
KeyLike: TypeAlias = str | Callable[[Any, Any], object]

_FORMS = "write gym:NAME or python:file.py:name"


def takes_options(model: object, environment: EnvironmentLike | None) -> tuple[bool, bool]:
    """Whether --with is for the model, and whether it is for the simulator."""
    if environment is None:
        return True, False
    if not isinstance(model, str | os.PathLike):
        return not isinstance(model, Model | StepLog), True
    takes = source_kind(model) in ("gym", "source", "explicit.numpy_arrays")
    return takes, not takes or model == environment


class Simulator:
    """An environment that steps while it is `running`. Its `name` tells a journal which one it is."""

    # The gymnasium.Env, with its wrappers. It is there only while the simulator is running.
    environment: Any

    def __init__(
        self,
        environment: EnvironmentLike,
        options: ReaderOptions | None,
        key: KeyLike | None,
        labels: LabelsLike | None = None,
    ) -> None:
        check_argument("key", key, str | Callable | None)
        self._given, self._options, self._key = environment, options or {}, key
        self._place = Place(environment) if isinstance(environment, str) else None
        settings = sorted(map(str, self._options.items()))
        self.name = repr((described(environment), settings, key is None or described(key)))
        self.name += "" if labels is None else f" {described(labels)}"
        self._labelling, self.is_labelled = labels, labels is not None
        # The labels after the last reset or step, and what that step earned.
        self.labels: Valuation = {}
        self._reward: Any = 0
        self._name_of = functools.lru_cache(maxsize=2**16)(name_of)
        self.actions: list[str] = []

    @contextlib.contextmanager
    def running(self, seed: int) -> Iterator[None]:
        """Make the environment, and close it unless it was passed in. What it prints goes to standard error."""
        gymnasium = import_extra("gymnasium", "gym", "a simulator")
        path, self._seed = list(sys.path), seed
        with contextlib.ExitStack() as stack:
            stack.callback(sys.path.__setitem__, slice(None), path)
            stack.enter_context(contextlib.redirect_stdout(sys.stderr))
            try:
                self.environment = self._made(gymnasium)
            except LtlcertError:
                raise
            except Exception as error:
                raise self._failure("cannot be made", error) from error
            self._state_of = load_function(self._key, "--key") if isinstance(self._key, str) else self._key
            self._labels_of = None if self._labelling is None else LabelFunction(self._labelling)
            if not isinstance(self.environment, gymnasium.Env):
                raise InputError(f"this gives {shorten(repr(self.environment))}, and no gymnasium.Env", self._place)
            if self.environment is not self._given:
                stack.callback(self._close)
            space = getattr(self.environment, "action_space", None)
            if not isinstance(space, gymnasium.spaces.Discrete):
                hint = "wrap it in a gymnasium.ActionWrapper with a Discrete space"
                raise InputError(f"the actions must be Discrete, not {shorten(str(space))}", self._place, hint)
            self.actions = [str(number) for number in range(int(space.start), int(space.start + space.n))]
            yield

    def reset(self) -> str:
        """Begin an episode, and return its state. Only the first reset is seeded, so that episodes differ."""
        seed, self._seed = self._seed, -1
        try:
            observation, info = self.environment.reset() if seed < 0 else self.environment.reset(seed=seed)
        except Exception as error:
            raise self._failure("failed in reset", error) from error
        self._label(observation, info)
        return self.state_name(observation)

    def step(self, action: str, *, names_end: bool = False) -> tuple[str, bool, bool]:
        """The next state, and whether it is terminal or truncated.

        A terminal observation that has no name is `end`, or with `names_end` an error.
        """
        try:
            observation, self._reward, is_terminal, is_cut_off, info = self.environment.step(int(action))
        except Exception as error:
            raise self._failure("failed in step", error) from error
        self._label(observation, info)
        try:
            successor = self.state_name(observation) or (END if is_terminal else "")
        except InputError:
            if names_end or not is_terminal:
                raise
            successor = END
        return successor, bool(is_terminal), bool(is_cut_off)

    @property
    def reward(self) -> str:
        """What the last step earned, as text. It is empty if that was no finite number."""
        earned = self._reward
        try:
            number = earned if type(earned) is int else float(str(earned) if type(earned) is np.float32 else earned)
            return repr(number).removesuffix(".0") if math.isfinite(number) else ""
        except (TypeError, ValueError, OverflowError):
            return ""

    @property
    def has_table(self) -> bool:
        """Whether its states are those of a transition table."""
        is_numbered = type(getattr(self.environment, "observation_space", None)).__name__ == "Discrete"
        return self._key is None and is_numbered and isinstance(getattr(self.environment.unwrapped, "P", None), Mapping)

    def state_name(self, observation: Any) -> str:
        """The name of the state that the environment is in, which has just given this observation."""
        if self._state_of is None:
            return self._name_of(frozen(observation, takes_floats=False))
        try:
            state = self._state_of(self.environment, observation)
        except Exception as error:
            raise InputError(f"the key raised {type(error).__name__}: {error}") from error
        if state is None:
            raise InputError("the key returned None", hint="it maps (environment, observation) to a state")
        return self._name_of(frozen(state, takes_floats=True))

    def _label(self, observation: Any, info: Any) -> None:
        if self._labels_of:
            self.labels = self._labels_of(self.environment, observation, info)
            for name, value in self.labels.items():
                if abs(value) > LARGEST_VALUE:
                    raise InputError(f'the label "{name}" is no whole number of 64 bits')

    def _made(self, gymnasium: Any) -> Any:
        maker, plain = self._given, {x: float(y) if isinstance(y, Fraction) else y for x, y in self._options.items()}
        if isinstance(maker, gymnasium.Env):
            if plain:
                raise InputError("an environment that is already made takes no options")
            return maker
        if isinstance(maker, str):
            kind, _, target = maker.partition(":")
            if kind == "gym":
                from ltlcert.gym.tables import make_wrapped

                return make_wrapped(target, self._options)
            if kind != "python":
                raise InputError(f'unknown kind of environment "{shorten(kind)}"', hint=_FORMS)
            maker = load_function(target, "python:")
        if not callable(maker):
            raise InputError(f"expected an environment, not {shorten(repr(maker))}", hint=_FORMS)
        return maker(**plain)

    def _close(self) -> None:
        with contextlib.suppress(Exception):
            self.environment.close()

    def _failure(self, what: str, error: Exception) -> InputError:
        return InputError(f"the environment {what} ({type(error).__name__}: {error})", self._place)


def described(given: Any) -> str:
    if not isinstance(given, str):
        named = given if hasattr(given, "__qualname__") else type(getattr(given, "unwrapped", given))
        return f"{named.__module__}.{named.__qualname__}"
    path = Path(given.removeprefix("python:").rpartition(":")[0])
    return f"{given} {file_fingerprint(path)}" if path.suffix == ".py" and path.is_file() else given


def frozen(value: Any, *, takes_floats: bool) -> Any:
    """The value in a hashable form: arrays and lists as tuples, and a dict as its sorted pairs."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if type(value) in (list, tuple):
        return tuple([part if type(part) is int else frozen(part, takes_floats=takes_floats) for part in value])
    if isinstance(value, Mapping):
        return tuple((str(name), frozen(value[name], takes_floats=takes_floats)) for name in sorted(value, key=str))
    if isinstance(value, float) and not takes_floats and not value.is_integer():
        hint = "give --key file.py:name, a function from (environment, observation) to one of finitely many states"
        raise InputError(f"an observation holds the real number {value:.6g}", hint=hint)
    try:
        hash(value)
    except TypeError:
        # Such as a graph, which is a named tuple of arrays.
        if isinstance(value, tuple):
            return frozen(tuple(value), takes_floats=takes_floats)
        hint = "give --key file.py:name, a function from (environment, observation) to a number, text or a tuple"
        raise InputError(f"{shorten(repr(value))} cannot name a state", hint=hint) from None
    return int(value) if isinstance(value, float) and value.is_integer() else value
