"""A payoff says how the rewards along a run make one number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from flint import fmpq

from ltlcert.base.numbers import ONE
from ltlcert.product.start_values import StartValues

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy


@dataclass(frozen=True)
class Total:
    """The sum over all steps, or over those before a state with the label `until`. Step n counts `discount`ⁿ times."""

    discount: fmpq = ONE
    until: str | None = None


@dataclass(frozen=True)
class Cumulative:
    """The sum over the first `steps` steps."""

    steps: int
    discount: fmpq = ONE


@dataclass(frozen=True)
class Instant:
    """The reward of the state that is reached after so many steps. Those of actions do not count."""

    steps: int
    discount: fmpq = ONE


@dataclass(frozen=True)
class LongRun:
    """The average for each step, in the limit."""


Payoff = Total | Cumulative | Instant | LongRun


class PayoffValues(NamedTuple):
    """The optimum from each initial state. `policy` works out one that achieves it, or the bound on it."""

    values: StartValues
    policy: "Callable[[], Policy]"
