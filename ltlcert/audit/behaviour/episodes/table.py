"""What an environment's transition table says of its episodes, if no wrapper makes the table untrue."""

import math
from typing import Any

from ltlcert.gym.simulator import Simulator
from ltlcert.gym.tables import CHANGING_REWARDS, ONLY_WATCHING, twinned_states


def layers_of(environment: Any) -> list[Any]:
    """The wrappers from the outside in, and last the bare environment."""
    layers = [environment]
    while layers[-1] is not environment.unwrapped and (inner := vars(layers[-1]).get("env")) is not None:
        layers.append(inner)
    return layers


def twins_in(simulator: Simulator) -> list[int]:
    """The states whose endings the table's model calls like `7_end`."""
    is_true = simulator.has_table and _wrappers(simulator.environment) <= ONLY_WATCHING | CHANGING_REWARDS
    return twinned_states(simulator.environment.unwrapped) if is_true else []


def listed_range(environment: Any) -> tuple[float, float] | None:
    """The least and the greatest reward in one of Gymnasium's own tables. A subclass may earn what is not listed."""
    world = environment.unwrapped
    is_own = type(world).__module__.startswith("gymnasium.") and "step" not in vars(world)
    if not (is_own and hasattr(world, "P") and _wrappers(environment) <= ONLY_WATCHING):
        return None
    rewards = {float(earned) for offers in world.P.values() for p, _, earned, _ in _outcomes(offers) if p}
    return (min(rewards), max(rewards)) if all(map(math.isfinite, rewards)) else None


def _outcomes(offers: Any) -> list[Any]:
    return [outcome for row in offers.values() for outcome in row]


def _wrappers(environment: Any) -> set[str]:
    return {f"{type(layer).__module__}:{type(layer).__name__}" for layer in layers_of(environment)[:-1]}
