"""Whether an environment is as its transition table says: the model has its rows, and the state is all that changes."""

import collections
import copy
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ltlcert.base.errors import InputError
from ltlcert.base.user_code import describe_error
from ltlcert.formats.logs.details import TERMINAL, TWIN
from ltlcert.gym.tables import CHANGING_REWARDS, ONLY_WATCHING
from ltlcert.model.model import Model
from ltlcert.model.validation import SUM_TOLERANCE

_HARMLESS = ONLY_WATCHING | CHANGING_REWARDS | {"stable_baselines3.common.monitor:Monitor"}
_TRIAL_STEPS = 100
# A larger attribute, such as the table itself, is taken to be constant.
_LONGEST_WATCHED = 2_000


def meddling_wrapper(wrappers: Iterable[Any]) -> str | None:
    """The name of the first that may change the observations or the actions."""
    return next((x.__name__ for x in map(type, wrappers) if f"{x.__module__}:{x.__name__}" not in _HARMLESS), None)


def has_states_of(model: Model, world: Any) -> bool:
    """Whether the bare environment has a table, with the model's states."""
    is_numbered = all(type(space).__name__ == "Discrete" for space in (world.observation_space, world.action_space))
    table = getattr(world, "P", ()) if is_numbered and not getattr(world, "fickle_passenger", False) else ()
    names = {name.removesuffix(TWIN) for name in model.states}
    return TERMINAL in model.labels and isinstance(table, Iterable) and names == set(map(str, table))


def has_rows_of(model: Model, state: int, table: Mapping[int, Any]) -> bool:
    """A lake that is read without its options has the same states, and other holes or another slip."""
    for row in model.rows(state):
        surplus: dict[str, float] = collections.defaultdict(float)
        for chance, successor, *_ in table.get(int(model.action_of(row)), ()):
            surplus[str(successor)] += chance
        for successor, chance in model.entries(row):
            surplus[model.states[successor].removesuffix(TWIN)] -= float(chance)
        if max(map(abs, surplus.values())) > float(SUM_TOLERANCE):
            return False
    return True


def changing_attributes(layers: Sequence[Any]) -> list[set[str]]:
    """For each layer of an environment, from the outside in, the attributes that change as a copy of it is played."""
    try:
        copies, rng = copy.deepcopy(list(layers)), random.Random(0)
        copies[-1].render_mode = None
        first = [{name: repr(value) for name, value in vars(layer).items() if name != "env"} for layer in copies]
        changing, space, is_over = [set[str]() for _ in layers], copies[0].action_space, True
        for step in range(_TRIAL_STEPS):
            if is_over:
                copies[0].reset(seed=step)
            is_over = any(copies[0].step(int(space.start) + rng.randrange(space.n))[2:4])
            for layer, before, found in zip(copies, first, changing, strict=True):
                watched = (x for x in vars(layer) if x != "env" and len(before.get(x, "")) <= _LONGEST_WATCHED)
                found.update(name for name in watched if repr(vars(layer)[name]) != before.get(name))
    except Exception as error:
        raise InputError(f"a copy of the environment cannot be played ({describe_error(error)})") from error
    return changing
