"""A policy that was trained in our wrappers, as a function with memory on the environment's transition table.

It takes each step as the wrappers do: the monitor reads the state, the policy is asked, the shield replaces what it
forbids, and both follow the action that is really played. So the order of the two wrappers makes no difference.
"""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ltlcert.automata.counting.minimal import LOST, WON
from ltlcert.automata.monitor.cycles import CAN_WIN
from ltlcert.automata.monitor.tables import Reading
from ltlcert.base.errors import AgentError, InputError
from ltlcert.base.numbers import exact, fraction, shorten
from ltlcert.formats.logs.details import TERMINAL, TWIN
from ltlcert.gym.table_checks import changing_attributes, has_rows_of, has_states_of, meddling_wrapper
from ltlcert.model.model import Model
from ltlcert.policies.machine import Episode

_OTHER_TABLE = "the model is not this environment's transition table"
_SAME_OPTIONS = 'read it with load_model("gym:NAME"), and the same options'

# The monitor's state before it reads the present one, and the shield's memory. Each is 0 without its wrapper.
# Then comes the action that is repeated in a terminal state, if that matters to the task.
_Memory = tuple[int, int, int | None]
_Held = _Memory | Episode


class Ruling(NamedTuple):
    """What a shield says at one step. `following` has its next memory after each action that the state offers."""

    mask: Any
    best: int
    following: dict[int, int]


class _Step(NamedTuple):
    """`task` is the monitor's state on arrival. Once the episode `is_over`, the policy has nothing to say."""

    seen: Any
    task: int
    reading: Reading | None
    ruling: Ruling
    repeated: int | None
    is_over: bool

    @property
    def afterwards(self) -> int:
        """The action in a terminal state. Where the task leaves it free, it keeps the shield's guarantee."""
        return self.ruling.best if self.repeated is None else self.repeated


class _Unknown:
    """It stands for an argument of the user's function that the table cannot give, and fails on any use."""

    def __init__(self, what: str) -> None:
        self._what = what

    def _refuse(self, *_: object) -> NoReturn:
        raise LookupError(f"the table has no {self._what}; use only the observation")

    __getattr__ = __getitem__ = __contains__ = __iter__ = __bool__ = __index__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __str__ = _refuse


class TablePolicy:
    """`stack` is the environment and all that is inside it, from the outside in."""

    def __init__(self, stack: Sequence[Any], model: Model, policy: Callable[..., Any], *, is_batched: bool) -> None:
        *wrappers, self._world = stack
        ours = {wrapper.role: wrapper for wrapper in wrappers if hasattr(wrapper, "as_markov")}
        _check_is_table([wrapper for wrapper in wrappers if wrapper not in ours.values()], self._world, model)
        inner = stack[1 + max(map(wrappers.index, ours.values())) :]
        self._changing = list(zip(inner, changing_attributes(inner), strict=True))
        self._model, self._is_batched = model, is_batched
        self._task: Any = ours.get("task")
        self._shield: Any = ours["shield"].detached() if "shield" in ours else None
        self._tests_action = self._task is not None and self._task.monitor.tests_action
        self._is_shield_outside = list(ours) == ["shield", "task"]
        self._policy = _given_masks(policy, has_shield=self._shield is not None)
        space = self._world.action_space
        self._numbers = {str(number): number for number in range(space.start, space.start + space.n)}
        self._states: dict[str, tuple[int, bool, Reading | None]] = {}
        self.first_memory: _Memory = (
            self._task.monitor.tables.automaton.root if self._task else 0,
            self._shield.shield.memory if self._shield else 0,
            None,
        )

    def __call__(self, requests: list[Any], memories: list[_Held]) -> tuple[list[Any], list[_Held]]:
        steps = [None if x is Episode.OVER else self._step(y, x) for x, y in zip(memories, requests, strict=True)]
        answers = iter(self._answers([step for step in steps if step and not step.is_over]))
        plays, following = list[Any](), list[_Held]()
        for request, step in zip(requests, steps, strict=True):
            if step is None:
                plays.append(request["actions"][0])
            else:
                plays.append({step.afterwards: 1} if step.is_over else self._played(next(answers), step))
            following.append(self._following(step, plays[-1]) if step else Episode.OVER)
        return plays, following

    def _step(self, request: Mapping[str, Any], memory: _Memory) -> _Step | None:
        """None if the task has ended the episode in a state from which the model could go on."""
        (task, stage, repeated), name = memory, str(request["state"])
        observation, has_ended, reading = self._states.get(name) or self._look_at(name)
        seen: Any = observation
        if self._task and reading is not None:
            task = reading.on_arrival(task).to
            if task <= WON and not has_ended:
                return None
            seen = self._task.shown(observation, task)
        if self._shield:
            with self._in_state(observation, self._shield) as env:
                ruling = self._shield.ruling(stage, env, seen if self._is_shield_outside else observation, has_ended)
        else:
            offered = dict.fromkeys(map(int, request["actions"]), 0)
            ruling = Ruling(None, min(offered), offered)
        is_settled = reading is not None and task <= WON
        if is_settled or (has_ended and not self._tests_action):
            return _Step(seen, LOST, reading, ruling, None, True)
        if has_ended and repeated is None:
            repeated = self._to_repeat(task, reading, [ruling.best, *ruling.following])
        return _Step(seen, task, reading, ruling, repeated, has_ended)

    def _answers(self, steps: list[_Step]) -> Sequence[Any]:
        columns = [[step.seen for step in steps], [step.ruling.mask for step in steps]]
        if not (self._is_batched and steps):
            return list(map(self._policy, *columns))
        answers: Sequence[Any] = _without_torch(self._policy(*map(_stacked, columns)))
        is_column = isinstance(answers, list) or getattr(answers, "ndim", 0) > 0
        if not is_column or len(answers) != len(steps):
            raise AgentError(f"the policy answered a batch of {len(steps):,} with {shorten(repr(answers))}")
        return answers

    def _played(self, answer: Any, step: _Step) -> dict[int, Any]:
        """The chance of each action. The shield's best action gets those of the forbidden ones."""
        chances, (mask, best, _) = _chances(answer, self._numbers), step.ruling
        if mask is not None:
            forbidden = [x for x, allows in zip(self._numbers.values(), mask, strict=True) if not allows]
            if moved := [chances.pop(action) for action in forbidden if action in chances]:
                chances[best] = sum(moved, chances.get(best, 0))
        return chances

    def _to_repeat(self, task: int, reading: Reading | None, actions: list[int]) -> int:
        """The first of the actions that meets the task if it is repeated for ever, or else just the first."""
        tables = self._task.monitor.tables
        wins = (x for x in actions if tables.outcomes(task, reading, tables.values.actions.of(x)) == CAN_WIN)
        return next(wins, actions[0])

    def _following(self, step: _Step, play: Mapping[int, Any]) -> _Memory:
        def after(action: int) -> _Memory:
            task = step.task
            if self._tests_action and step.reading is not None:
                task = step.reading[task][self._task.monitor.tables.values.actions.of(action)].to
            return task, step.ruling.following.get(action, 0), step.repeated

        memory, *others = set(map(after, play))
        if others:
            message = "a goal tests A, so what its wrapper remembers depends on which action is drawn"
            raise InputError(message, hint="let the policy return one action")
        return memory

    def _look_at(self, name: str) -> tuple[int, bool, Reading | None]:
        state, observation, reading = self._model.state_index(name), int(name.removesuffix(TWIN)), None
        has_ended = bool(self._model.labels[TERMINAL][state])
        if not (has_ended or has_rows_of(self._model, state, self._world.P[observation])):
            raise InputError(f'{_OTHER_TABLE}: they differ in the state "{name}"', hint=_SAME_OPTIONS)
        if self._task:
            with self._in_state(observation, self._task) as env:
                reading = self._task.read(env, observation, _Unknown("info"), has_ended)
        self._states[name] = observation, has_ended, reading
        return self._states[name]

    @contextlib.contextmanager
    def _in_state(self, observation: int, wrapper: Any) -> Iterator[Any]:
        """The wrapper's environment as a function of the user's would find it in this state."""
        world = self._world
        # Gymnasium's own tabular environments keep their whole state in `s`.
        if not (hasattr(world, "s") or type(world).__module__.startswith("gymnasium.envs.toy_text")):
            yield _Unknown("environment in each state")
            return
        present = [(vars(layer), dict(vars(layer))) for layer, _ in self._changing]
        try:
            for layer, names in self._changing:
                vars(layer).update({name: _Unknown(f"`{name}` for each state") for name in names})
            world.s = observation
            yield wrapper.env
        finally:
            for attributes, before in present:
                attributes.clear()
                attributes.update(before)


def _check_is_table(others: Sequence[Any], world: Any, model: Model) -> None:
    if name := meddling_wrapper(others):
        message = f"the wrapper {name} may change the observations or the actions"
        raise InputError(message, hint="for this call, wrap the environment without it")
    if not has_states_of(model, world):
        raise InputError(_OTHER_TABLE, hint=_SAME_OPTIONS)


def _given_masks(policy: Callable[..., Any], *, has_shield: bool) -> Callable[[Any, Any], Any]:
    """The policy as a function of observation and mask. It gets the mask if it needs a second argument, or has an
    optional one with a name such as `action_masks`.
    """
    try:
        others = list(inspect.signature(policy).parameters.values())[1:]
    except ValueError:  # Some compiled functions have no signature.
        others = []
    for other in others:
        is_needed = other.default is other.empty and other.kind not in (other.VAR_POSITIONAL, other.VAR_KEYWORD)
        if is_needed and not has_shield:
            raise InputError("the policy takes a mask, and there is no ShieldWrapper to give one")
        if is_needed and other.kind is not other.KEYWORD_ONLY:
            return policy
        if has_shield and "mask" in (name := other.name):
            return lambda seen, mask: policy(seen, **{name: mask})
    return lambda seen, _: policy(seen)


def _stacked(items: list[Any]) -> Any:
    """Observations or masks as a vector environment gives them."""
    if isinstance(items[0], dict):
        return {key: np.array([item[key] for item in items]) for key in items[0]}
    return np.array(items)


def _without_torch(answer: Any) -> Any:
    return answer.detach().cpu().numpy() if hasattr(answer, "detach") else answer


def _chances(answer: Any, numbers: Mapping[str, int]) -> dict[int, Any]:
    """The positive chances in an action, a dict, or a chance for each action. Floats keep their precision."""
    if isinstance(answer, Mapping):
        pairs = list(answer.items())
    elif isinstance(answer, tuple) and not all(isinstance(item, float | np.floating) for item in answer):
        raise AgentError(f"the policy answered {shorten(repr(answer))}", hint="of a pair, return the action: [0]")
    elif len(items := np.ravel(_without_torch(answer))) == 1:
        pairs = [(items[0], 1)]
    elif len(items) == len(numbers):
        pairs = list(zip(numbers, items, strict=True))
    else:
        raise AgentError(f"the policy gave {len(items):,} probabilities for {len(numbers):,} actions")
    chances = {}
    for action, given in pairs:
        chance: Any = np.asarray(_without_torch(given))[()]
        chance = chance if isinstance(chance, np.floating) else fraction(exact(chance))
        if (number := numbers.get(str(action))) is None or number in chances or not chance >= 0:
            raise AgentError(f"the policy answered {shorten(repr(answer))}, which is no action and no distribution")
        chances[number] = chance
    return {number: chance for number, chance in chances.items() if chance}
