"""A payoff says how the rewards along a run make one number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from flint import fmpq

from ltlcert.base.numbers import ONE, decimal_text, parse_number, short_text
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


def payoff_text(payoff: Payoff) -> str:
    """The payoff in the words of a goal file, as far as it has them."""
    if isinstance(payoff, LongRun):
        return "per step"
    discounted = [f"discounted {_discount_text(payoff.discount)}"] * (payoff.discount != 1)
    if isinstance(payoff, Total):
        return " ".join([*(discounted or ["forever"]), *(["until its target"] if payoff.until else [])])
    return " ".join([f"{'over' if isinstance(payoff, Cumulative) else 'at step'} {payoff.steps}", *discounted])


def _discount_text(discount: fmpq) -> str:
    digits = decimal_text(discount, 15)
    return digits if " " not in digits and parse_number(digits) == discount else short_text(discount)


class PayoffValues(NamedTuple):
    """The optimum from each initial state. `policy` works out one that achieves it, or the bound on it."""

    values: StartValues
    policy: "Callable[[], Policy]"
