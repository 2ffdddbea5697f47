"""What the solvers of a sum are asked, and what they answer. They know rows and numbers, and no names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from ltlcert.base.arrays import Ints
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, Total
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.product.start_values import StartValues

Sum = TypeVar("Sum", bound=Total | Cumulative | Instant, covariant=True)


@dataclass(frozen=True, eq=False)
class Question(Generic[Sum]):
    """The `reward` is by row, or for an `Instant` by state. The payoff has no `until`, and its discount is not 0."""

    mdp: Mdp
    starts: Ints
    payoff: Sum
    reward: Reward
    maximize: bool
    max_states: int


class Answer(NamedTuple):
    """`rows` works out what to play in each state, after 0 steps, after 1, and so on. Its last array holds for ever."""

    values: StartValues
    rows: Callable[[], Sequence[Ints]]
