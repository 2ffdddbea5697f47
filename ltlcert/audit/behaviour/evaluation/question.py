"""What `check agent` asks of an agent's play."""

from dataclasses import dataclass

from ltlcert.checking.payoffs.payoff import Payoff
from ltlcert.logic.goals.tree import Condition, Goal


@dataclass(frozen=True)
class Success:
    """The probability that the goal is met."""

    goal: Goal


@dataclass(frozen=True)
class Cost:
    """The expected sum of a reward until the goal is met. Without the name of a `reward`, it counts steps."""

    goal: Goal
    reward: str | None


@dataclass(frozen=True)
class Return:
    """A payoff that no goal ends. What is `counted` is a reward's name, None for steps, or a condition for a share."""

    payoff: Payoff
    counted: str | Condition | None


Question = Success | Cost | Return
