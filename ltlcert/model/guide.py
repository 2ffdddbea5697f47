"""Building only what a policy reaches. The policy is the `Guide`, and it walks through a `World`.

A state's actions are known by their *places* among its actions in the whole model, counted from 0.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from flint import fmpq

from ltlcert.base.arrays import Ints
from ltlcert.base.errors import InputError


class World(Protocol):
    """A model whose states may get their numbers as they are found."""

    def request(self, state: int) -> tuple[int, dict[str, Any]] | None:
        """The number of the state's offer, and what the policy is told. None if nothing can happen there any more."""

    def offer(self, number: int) -> tuple[str, ...]:
        """The names of the actions in an offer."""

    def successors(self, state: int, places: tuple[int, ...]) -> list[int]:
        """Where the actions at these rising places can lead."""


class Lines(NamedTuple):
    """A line for each action that is played in a state with a memory, and the memory that follows. Play starts with 0.

    A line is played with the chance `chances[chance_id]`. The lines of one state and memory are next to each other.
    """

    memory: Ints
    state: Ints
    place: Ints
    following: Ints
    chance_id: Ints
    chances: Sequence[fmpq]


class Guidance(NamedTuple):
    """What the `guide` played. `recheck` raises an error if it answers otherwise by now."""

    guide: object
    lines: Lines
    recheck: Callable[[], None] | None = None


class Guide(Protocol):
    def explore(
        self, world: World, starts: Sequence[int], max_states: int, own_actions: Mapping[Hashable, str] | None = None
    ) -> Guidance:
        """Play from the starts. `own_actions` has the names of the actions that are Python values."""


def guide_of(agent: Any) -> Guide | None:
    """The agent, if it is a `Markov`."""
    return agent if getattr(type(agent), "is_guide", False) else None


class NeedsWholeModel(InputError):
    """Something that a guided model cannot tell."""

    purpose = "check this"

    @classmethod
    def to(cls, purpose: str) -> "NeedsWholeModel":
        message = f"this model has only what one policy reaches, and it takes the whole model to {purpose}"
        error = cls(message, hint="build it without `agent`")
        error.purpose = purpose
        return error


class Unreached(InputError):
    """A state or action that a guided model lacks, and the whole model may have. It has a hint if it may be a slip."""
